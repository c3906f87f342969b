"""The rendering of the lessons in a browser, at a phone's width and in the dark theme."""

import nbformat
import pytest

from vemlib._utils.paths import NOTEBOOKS_DIRECTORY

pytestmark = pytest.mark.browser

PHONE_VIEWPORT = {"width": 390, "height": 800}
EXPAND_DETAILS_JS = "document.querySelectorAll('details').forEach(answer => answer.open = true)"
IS_TYPESET_JS = """() => document.querySelector('mjx-container') && document.fonts.status === 'loaded'
    && [...document.querySelectorAll('.jp-RenderedMarkdown')].every(cell => !cell.textContent.includes('$'))"""

# Returns the formulas that overflow the text column, or that MathJax could not parse.
FIND_CLIPPED_FORMULAS_JS = """() => [...document.querySelectorAll('.jp-RenderedMarkdown mjx-math')].filter(formula => {
    const column = formula.closest('.jp-RenderedMarkdown').getBoundingClientRect();
    const boxes = [...formula.querySelectorAll('mjx-mi, mjx-mo, mjx-mn, mjx-mtext')]
        .map(symbol => symbol.getBoundingClientRect());
    return formula.querySelector('mjx-merror')
        || boxes.some(box => box.left < column.left - 1 || box.right > Math.min(column.right, innerWidth) + 1);
}).map(formula => formula.parentElement.textContent)"""
FIND_HORIZONTAL_OVERFLOW_JS = """() => [...document.querySelectorAll('html, body, .jp-RenderedMarkdown:has(mjx-math)')]
    .filter(element => element.scrollWidth > element.clientWidth + 1).map(element => element.innerText.slice(0, 60))"""


def assert_formulas_fit(page):
    page.evaluate(EXPAND_DETAILS_JS)
    page.wait_for_function(IS_TYPESET_JS)
    assert page.evaluate(FIND_CLIPPED_FORMULAS_JS) == []
    assert page.evaluate(FIND_HORIZONTAL_OVERFLOW_JS) == []


def test_formulas_fit_phone_viewport_in_voila(page, voila):
    page.set_viewport_size(PHONE_VIEWPORT)
    page.goto(f"{voila.url}08_vem_step_by_step.ipynb")
    assert_formulas_fit(page)


def test_formulas_of_all_lessons_fit_phone_viewport_in_jupyterlab(page, jupyterlab):
    from helpers import browser_utils

    # Put all lessons' prose in one cell, so that it renders at once. The explorer loads the style sheet.
    lessons = [
        nbformat.read(path, as_version=4) for path in sorted(NOTEBOOKS_DIRECTORY.glob("[0-9][0-9]_*.ipynb"))
    ]
    prose = [cell.source for lesson in lessons for cell in lesson.cells if cell.cell_type == "markdown"]
    cells = [
        nbformat.v4.new_markdown_cell("\n\n".join(prose)),
        nbformat.v4.new_code_cell("from vemlib import explore\nexplore.curve_fitting()"),
    ]
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": lessons[0].metadata.kernelspec})
    nbformat.write(notebook, jupyterlab.directory / "prose.ipynb")
    page.set_viewport_size(PHONE_VIEWPORT)
    browser_utils.run_in_lab(page, jupyterlab, "prose.ipynb")
    page.locator(".vem-scores").wait_for(state="attached")
    page.locator(".jp-RenderedMarkdown").scroll_into_view_if_needed()
    assert_formulas_fit(page)


def test_theme_persists_after_following_link_to_next_lesson(page, voila):
    page.goto(f"{voila.url}01_curve_fitting.ipynb?theme=dark")
    page.locator('a[href^="02_regularisation"]').last.click()
    page.wait_for_url("**/02_regularisation*", wait_until="commit")  # the lesson need not finish running
    assert page.locator("body").get_attribute("data-jp-theme-light") == "false"
