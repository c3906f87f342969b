"""The site's pages in Chromium: on a phone, from the keyboard, and to axe-core."""

import pytest

from vemlib.course.authoring.site.paths import BUILD_DIRECTORY, ROOT

pytestmark = [pytest.mark.site, pytest.mark.browser]

PHONE = {"width": 390, "height": 800}
EXPAND_ANSWERS = "document.querySelectorAll('details').forEach(answer => answer.open = true)"
IS_LOADED = """document.fonts.status === 'loaded'
    && [...document.querySelectorAll('.vem-player')].every(player => player.ariaBusy === 'false')"""
FIND_OVERFLOW = """selector => [...document.querySelectorAll(selector)]
    .filter(box => box.scrollWidth > box.clientWidth + 2).map(box => box.textContent.slice(0, 200))"""
FIND_SERIOUS_VIOLATIONS = """async () => (await axe.run({resultTypes: ['violations']})).violations
    .filter(violation => ['serious', 'critical'].includes(violation.impact))
    .map(({id, nodes}) => [id, nodes.slice(0, 3).map(node => node.html.slice(0, 150) + node.failureSummary)])"""
SAMPLE_PAGES = [
    "index",
    "notebooks/08_vem_step_by_step",
    "notebooks/14_a_project",
    "notebooks/notation",
    "sheets",
]
SAMPLE_PAGES += ["explorers/rivals", "docs/grading", "reference/vemlib", "search"]


def load_page(page, url):
    page.goto(url)
    page.evaluate(EXPAND_ANSWERS)
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.wait_for_function(IS_LOADED)


def test_no_page_and_no_formula_overflows_on_a_phone(checked_page, site, site_url):
    checked_page.set_viewport_size(PHONE)
    overflow_by_page = {}
    for path in sorted(site.rglob("*.html")):
        load_page(checked_page, site_url + path.relative_to(site).as_posix())
        overflow_by_page[path.name] = checked_page.evaluate(FIND_OVERFLOW, "html, .katex-display")
    assert len(overflow_by_page) > 50
    assert not any(overflow_by_page.values()), str(
        {name: texts for name, texts in overflow_by_page.items() if texts}
    )


@pytest.mark.parametrize(("scheme", "size"), [("light", {"width": 1280, "height": 720}), ("dark", PHONE)])
@pytest.mark.parametrize("name", SAMPLE_PAGES)
def test_axe_finds_nothing_serious(checked_page, site_url, name, scheme, size):
    checked_page.emulate_media(color_scheme=scheme)
    checked_page.set_viewport_size(size)
    load_page(checked_page, f"{site_url}{name}.html" + ("?q=collapse" if name == "search" else ""))
    checked_page.add_script_tag(path=ROOT / "node_modules/axe-core/axe.min.js")
    findings = checked_page.evaluate(FIND_SERIOUS_VIOLATIONS)
    assert not findings, str(findings)


def test_the_plot_follows_the_theme(checked_page, site_url):
    load_page(checked_page, site_url)
    colour = "getComputedStyle(document.querySelector('.vem-heading .vem-points')).color"
    light = checked_page.evaluate(colour)
    checked_page.locator(".theme-toggle:visible").click()
    assert (light, checked_page.evaluate(colour)) == ("rgb(43, 52, 64)", "rgb(230, 234, 240)")


def test_a_phones_menu_opens_from_the_keyboard_and_search_finds_a_lesson(checked_page, site_url):
    checked_page.set_viewport_size(PHONE)
    load_page(checked_page, site_url)
    search = checked_page.locator("input[name=q]")
    assert not search.is_visible()
    checked_page.keyboard.press("Tab")
    checked_page.keyboard.press("Space")
    for _ in range(8):
        checked_page.keyboard.press("Tab")
        if search.evaluate("input => input === document.activeElement"):
            break
    checked_page.keyboard.type("conformal\n")
    checked_page.locator("#search-results a", has_text="13. The rivals").first.click()
    assert checked_page.locator("h1").inner_text().startswith("13. The rivals")


def test_nothing_overflows_a_page_of_the_book(checked_page, site):
    checked_page.emulate_media(media="print")
    checked_page.set_viewport_size({"width": 650, "height": 900})  # A4, less its margins
    load_page(checked_page, (BUILD_DIRECTORY / "book.html").as_uri())
    assert checked_page.locator(".katex-display").count() > 50
    assert checked_page.evaluate(FIND_OVERFLOW, "article, .katex-display, pre") == []
