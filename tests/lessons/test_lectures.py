"""The lecture decks, presented in JupyterLab on screens of several sizes, and the teaching guide."""

import re
import shutil
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import nbformat
import pytest

from vemlib import explore
from vemlib._utils.paths import NOTEBOOKS_DIRECTORY

DECKS = sorted((NOTEBOOKS_DIRECTORY / "lectures").glob("*.ipynb"))
LECTURES = [deck for deck in DECKS if deck.stem.startswith("lecture_")]  # the other decks reuse their slides
TEACHING_GUIDE = (Path(__file__).parents[2] / "docs" / "teaching.md").read_text(encoding="utf-8")
ACTIVE_CELL_INDEX_JS = "jupyterapp.shell.currentWidget.content.activeCellIndex"
VISIBLE_CELL_SELECTOR = ".jp-deck-mod-visible"
LINE_ELEMENTS_JS = f"document.querySelectorAll('{VISIBLE_CELL_SELECTOR} .vem-plot path.line')"
LINE_PATHS_JS = f"[...{LINE_ELEMENTS_JS}].map(path => path.getAttribute('d')).join()"

# Returns a message for each element of the visible slide that is clipped, too small or an invalid formula.
FIND_LAYOUT_ERRORS_JS = """() => [...document.querySelectorAll('.jp-deck-mod-visible')].flatMap(cell => {
    const right = Math.min(...[cell, cell.closest('.jp-Deck')].map(frame => frame.getBoundingClientRect().right));
    const elements = [...cell.querySelectorAll('p, li, h1, h2, h6, table, pre, img, mjx-math, .vem-explorer')];
    return elements.filter(element => element.checkVisibility()).flatMap(element => {
        const box = element.getBoundingClientRect(), name = element.outerHTML.slice(0, 80);
        const clipped = box.top < 0 || box.bottom > innerHeight || box.left < 0 || box.right > right + 1;
        const prose = element.matches('p, li') && !element.closest('.vem-explorer');
        const fontSize = parseFloat(getComputedStyle(element).fontSize) * element.currentCSSZoom;
        const small = prose && fontSize < innerWidth / 50;
        const invalid = element.querySelector('mjx-merror');
        return [clipped && 'clipped: ' + name, small && 'too small: ' + name, invalid && 'invalid formula: ' + name]
            .filter(Boolean);
    });
})"""

# Returns the size of each element of the visible slide, divided by the viewport width. Text is measured by height.
MEASURE_RELATIVE_SIZES_JS = """() => [...document.querySelectorAll('.jp-deck-mod-visible')].flatMap(cell => [
    ...[...cell.querySelectorAll('img, select, button, .plotarea_background')].map(element => [element, 'width']),
    ...[...cell.querySelectorAll('h2, h6, .vem-axis b, .vem-heading b, .vem-scores b')]
        .map(element => [element, 'height']),
]).filter(([element]) => element.checkVisibility())
    .map(([element, side]) => element.getBoundingClientRect()[side] / innerWidth)"""
# bqplot updates a figure's layout asynchronously after its frame is resized.
IS_LAID_OUT_JS = """() => [...document.querySelectorAll('.jp-deck-mod-visible .vem-plot')].every(plot => {
    const frame = plot.querySelector('.vem-frame'), area = plot.querySelector('.plotarea_background');
    return area && Math.abs(frame.getBoundingClientRect().width - area.getBoundingClientRect().width) < 2;
})"""
SMALL_DECK_CELLS = [
    ("slide", "plt.plot([0, 1])\nslides.heading('A figure')"),
    ("slide", "slides.demonstrate(explore.curve_fitting(), 'Drag a point.')"),
    ("slide", "slides.heading('The end')"),
]


class Slide(NamedTuple):
    text: str
    minutes: int | None  # None if the slide has no notes


def read_cells(deck):
    return nbformat.read(deck, as_version=4).cells


def get_slide_type(cell):
    return cell.metadata.slideshow.slide_type


def read_timed_slides(deck):
    """Return the slides with the durations in their notes, except the last, which stays up after the class."""
    slides = []
    for cell in read_cells(deck):
        if get_slide_type(cell) == "slide":
            slides.append(Slide(cell.source, None))
        elif notes := re.match(r"\*\*Notes \((\d+) min\)\.\*\* \S", cell.source):
            # A presentation that starts on a cell of the type "notes" is blank and unresponsive.
            assert get_slide_type(cell) == "skip"
            slides[-1] = slides[-1]._replace(minutes=int(notes[1]))
    return slides[:-1]


def get_min_minutes(text):
    """Return the minimum duration of a slide, which depends on the kind of content in its `text`."""
    for marker, minutes in [
        ("## In pairs", 6),
        ("# Break", 5),
        ("## Poll", 4),
        ("demonstrate(", 4),
        ("$$", 3),
    ]:
        if marker in text:
            return minutes
    return 1 if text.startswith("# ") else 2


def read_guide_rows(heading):
    """Return the rows of the guide's tables under a heading, as lists of cells."""
    section = TEACHING_GUIDE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return [
        [cell.strip() for cell in row.split("|")[1:-1]]
        for row in re.findall(r"^\| \d.*", section, re.MULTILINE)
    ]


def find_demonstrations(deck):
    """Return each explorer of a deck, with its cell's code."""
    matches = [
        (re.search(r"demonstrate\(\s*explore\.(\w+)", cell.source), cell.source) for cell in read_cells(deck)
    ]
    return [(getattr(explore, match[1]), code) for match, code in matches if match]


@pytest.mark.parametrize("deck", DECKS, ids=lambda deck: deck.stem)
def test_slides_have_sufficient_durations_and_guide_states_total(deck):
    slides = read_timed_slides(deck)
    assert slides
    for text, minutes in slides:
        assert minutes and minutes >= get_min_minutes(text), text
    total = sum(slide.minutes for slide in slides)
    assert total <= 80  # of 90: the rest is for questions
    assert re.search(rf"/{deck.name}\) \|[^|]*\| {total} \|", TEACHING_GUIDE), total


def test_six_lectures_demonstrate_explorer_from_every_lesson():
    def find_explorer_names(notebook):
        code = "\n".join(cell.source for cell in read_cells(notebook) if cell.cell_type == "code")
        return set(re.findall(r"explore\.(\w+)\(", code))

    demonstrated = set().union(*map(find_explorer_names, LECTURES))
    lessons = sorted(NOTEBOOKS_DIRECTORY.glob("[01][0-9]_*.ipynb"))[1:]
    assert len(LECTURES) == 6 and lessons
    assert not [lesson.name for lesson in lessons if not demonstrated & find_explorer_names(lesson)]


def test_labs_fit_time_limit_and_reference_existing_exercises():
    labs = read_guide_rows("Labs")
    assert len(labs) == 6
    for _, exercises, _ in labs:
        entries = re.findall(r"(\d+)\.(\d+) \((\d+)\)", exercises)
        assert 0 < sum(int(minutes) for *_, minutes in entries) <= 80
        for sheet, exercise, _ in entries:
            [path] = (NOTEBOOKS_DIRECTORY / "exercises").glob(f"{int(sheet):02}_*.ipynb")
            assert any(cell.source.startswith(f"## {exercise}. ") for cell in read_cells(path))


@pytest.mark.parametrize("deck", DECKS, ids=lambda deck: deck.stem)
def test_demonstration_instructions_quote_existing_labels(deck):
    quoted_count = 0
    for explorer, code in find_demonstrations(deck):
        quoted = set(re.findall("“(.+?)”", code))
        assert quoted <= {preset.label for preset in explorer.presets.values()} | {"New sample"}
        quoted_count += len(quoted)
    assert quoted_count > 0


@pytest.mark.parametrize("deck", LECTURES, ids=lambda deck: deck.stem)
def test_poll_answer_is_separate_fragment(deck):
    polls = [
        (poll, answer) for poll, answer in pairwise(read_cells(deck)) if poll.source.startswith("## Poll")
    ]
    assert polls
    for poll, answer in polls:
        assert re.findall(r"^- \*\*(\w)\.", poll.source, re.MULTILINE) == ["A", "B", "C"]
        assert get_slide_type(answer) == "fragment" and re.match(r"> \*\*[ABC]\.", answer.source)


@contextmanager
def present_deck(page, jupyterlab, deck, width=1920):
    """Run a deck in JupyterLab's root directory, and present its first slide in a 16:9 viewport."""
    from helpers import browser_utils
    from playwright.sync_api import expect

    page.set_viewport_size({"width": width, "height": width * 9 // 16})
    browser_utils.run_in_lab(page, jupyterlab, deck.name)
    expect(page.locator(".vem-explorer")).to_have_count(len(find_demonstrations(deck)), timeout=180_000)
    page.wait_for_function("jupyterapp.shell.currentWidget.sessionContext.session.kernel.status === 'idle'")
    page.locator(".jp-Cell h1").first.click()
    page.locator('[data-command="deck:toggle"]').click()
    expect(page.locator("body")).to_have_attribute("data-jp-deck-mode", "presenting")
    try:
        yield
    finally:
        # JupyterLab remembers that it is presenting, and would open the next notebook as a deck.
        page.locator(".jp-Cell.jp-mod-active").focus()
        with page.expect_response(lambda reply: reply.request.method == "PUT" and "slideshow" in reply.url):
            page.keyboard.press("Escape")
    expect(page.locator("#jp-top-panel")).to_be_visible()


def press_and_wait(page, key, index):
    """Press a key, and wait until the deck is at the cell with this index."""
    page.keyboard.press(key)
    page.wait_for_function(f"{ACTIVE_CELL_INDEX_JS} === {index}")


@pytest.fixture
def small_deck(page, jupyterlab):
    """Present a deck with a title, a skipped cell, a figure, an explorer and an end. Load its style twice."""
    imports = "import matplotlib.pyplot as plt\nfrom vemlib import explore\nfrom vemlib.explore import slides"
    notebook = nbformat.read(DECKS[0], as_version=4)
    notebook.cells[1:] = [
        nbformat.v4.new_code_cell(code, metadata={"slideshow": {"slide_type": slide_type}})
        for slide_type, code in [("skip", imports + "\nslides.use_style()" * 2), *SMALL_DECK_CELLS]
    ]
    nbformat.write(notebook, deck := jupyterlab.directory / "small.ipynb")
    with present_deck(page, jupyterlab, deck):
        yield


@pytest.mark.browser
@pytest.mark.parametrize("deck", LECTURES, ids=lambda deck: deck.stem)
def test_page_keys_show_every_slide_unclipped_without_notes_offline(page, jupyterlab, deck):
    from helpers import browser_utils
    from playwright.sync_api import expect

    shutil.copy(deck, jupyterlab.directory)
    presented_cells = [
        (index, cell) for index, cell in enumerate(read_cells(deck)) if get_slide_type(cell) != "skip"
    ]
    layout_errors = []
    with present_deck(page, jupyterlab, deck, width=1280):
        for index, cell in presented_cells:
            if index:
                press_and_wait(page, "PageDown", index)
            expect(page.locator(VISIBLE_CELL_SELECTOR)).to_have_count(
                1 if get_slide_type(cell) == "slide" else 2
            )
            if "demonstrate" in cell.source:
                expect(page.locator(f"{VISIBLE_CELL_SELECTOR} .vem-plot path.line[d]").first).to_be_attached()
                page.wait_for_function(IS_LAID_OUT_JS)
            if "explore.curve_fitting(" in cell.source or "explore.vem(" in cell.source:
                before = page.evaluate(LINE_PATHS_JS)
                browser_utils.drag_slider(
                    page, "M: degree" if "curve_fitting" in cell.source else "Iterations", 0.5
                )
                page.wait_for_function(f"before => {LINE_PATHS_JS} !== before", arg=before)
            expect(page.locator(VISIBLE_CELL_SELECTOR).last).not_to_contain_text(
                "$", use_inner_text=True
            )  # typeset
            layout_errors += [
                f"{cell.source[:60]}: {error}" for error in page.evaluate(FIND_LAYOUT_ERRORS_JS)
            ]
            assert "Notes (" not in page.locator(".jp-Deck").inner_text()
        for index, _ in reversed(presented_cells[-5:-1]):
            press_and_wait(page, "PageUp", index)
    assert not layout_errors, "\n".join(layout_errors)


@pytest.mark.browser
def test_slide_scales_proportionally_with_viewport(page, small_deck):
    for index in (2, 3):
        press_and_wait(page, "Space", index)
        sizes = []
        for width, height in [(1280, 720), (1920, 1080), (1024, 768), (3840, 2160)]:
            page.set_viewport_size({"width": width, "height": height})
            page.wait_for_function(
                f"Math.abs(document.querySelector('.jp-Deck').offsetHeight - {height}) < 2"
            )
            page.wait_for_function(IS_LAID_OUT_JS)
            page.wait_for_function(f"!({FIND_LAYOUT_ERRORS_JS})().length")  # resizing is asynchronous
            sizes.append(page.evaluate(MEASURE_RELATIVE_SIZES_JS))
            assert sizes[0] and sizes[-1] == pytest.approx(sizes[0], rel=0.1), width


@pytest.mark.browser
def test_slide_navigation_works_after_explorer_interaction_and_preserves_controls(page, small_deck):
    from helpers import browser_utils
    from playwright.sync_api import expect

    press_and_wait(page, "PageDown", 2)
    press_and_wait(page, "PageDown", 3)
    page.wait_for_function(IS_LAID_OUT_JS)
    controls = page.locator(".vem-controls")

    def get_centre(element):
        box = element.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def read_control_values():
        fields = page.locator(".vem-explorer :is(input, select)")
        return controls.inner_text(), fields.evaluate_all("fields => fields.map(field => field.value)")

    def assert_navigation_preserves_controls():
        before = read_control_values()
        press_and_wait(page, "PageDown", 4)
        press_and_wait(page, "PageUp", 3)
        assert read_control_values() == before

    point = page.locator(".vem-plot").first.locator(".object_grp .dot").nth(4)
    before, (x, y) = page.evaluate(LINE_PATHS_JS), get_centre(point)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 30, y + 120, steps=4)
    page.mouse.up()
    page.wait_for_function(f"before => {LINE_PATHS_JS} !== before", arg=before)
    assert get_centre(point) == pytest.approx((x + 30, y + 120), abs=3)
    assert_navigation_preserves_controls()

    browser_utils.drag_slider(page, "M: degree", 7 / 9)
    expect(page.locator(".vem-heading b").first).to_have_text("Degree 7")
    assert_navigation_preserves_controls()
    for field in (".vem-question select", ".vem-sample input"):
        page.locator(field).focus()
        assert_navigation_preserves_controls()
    page.evaluate("document.activeElement.blur()")  # as after a click beside the slide
    assert_navigation_preserves_controls()
