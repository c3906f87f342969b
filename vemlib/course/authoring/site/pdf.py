"""Print the site's lessons as one PDF, with Chromium."""

import io
import shutil

from playwright.sync_api import Error, Page, sync_playwright
from pypdf import PdfReader

from vemlib.course.authoring.site.paths import PDF_NAME, SITE_DIRECTORY
from vemlib.course.authoring.site.print_layout import write_print_html

SET_PAGE_NUMBERS = "(links, indices) => links.forEach(a => a.dataset.page = indices[a.hash.slice(1)] + 1)"


def write_pdf() -> int:
    """Write the PDF into the built site, and return its page count."""
    with sync_playwright() as playwright:
        executable = (
            shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
        )
        try:
            browser = playwright.chromium.launch(executable_path=executable)
        except Error:
            raise ValueError("the book needs Chromium: run `.venv/bin/playwright install chromium`") from None
        page = browser.new_page()
        page.goto(write_print_html().as_uri())
        page.evaluate("document.fonts.ready")
        # Chromium's CSS cannot refer to the page of a heading, so a draft provides the page numbers.
        draft = PdfReader(io.BytesIO(render_pdf(page)))
        page_indices = {
            name.lstrip("/"): draft.get_destination_page_number(destination)
            for name, destination in draft.named_destinations.items()
        }
        page.eval_on_selector_all("nav a", SET_PAGE_NUMBERS, page_indices)
        (SITE_DIRECTORY / PDF_NAME).write_bytes(render_pdf(page))
    return len(draft.pages)


def render_pdf(page: Page) -> bytes:
    """Return the browser page as a tagged PDF with bookmarks."""
    return page.pdf(prefer_css_page_size=True, print_background=True, outline=True, tagged=True)
