"""The dashboard in Voilà and an explorer in JupyterLab, tested end to end in Chromium."""

import re

import pytest
from helpers import browser_utils
from helpers.browser_actions import (
    assert_band_changes,
    expect,
    locate_button,
    locate_caption,
    locate_readout,
    open_url,
    run_new_notebook,
)
from helpers.browser_utils import drag_slider, locate_slider

from vemlib.explore.dashboard import STAGES

pytestmark = pytest.mark.browser

# Lists the containers whose content overflows. The upload page's report is excluded, because it is meant to scroll.
FIND_OVERFLOW_SCRIPT = """[...document.querySelectorAll(".vem-dashboard, .vem-dashboard .widget-box")]
    .filter(box => getComputedStyle(box).overflowY != "visible" && !box.matches(".vem-report"))
    .filter(box => box.scrollHeight > box.clientHeight + 1 || box.scrollWidth > box.clientWidth + 1)
    .map(box => box.className)"""


def exercise_sliders_and_playback(page):
    expect(locate_caption(page)).to_contain_text("After 5,000 iterations")
    assert_band_changes(page, lambda: drag_slider(page, "Iterations", 0.1))
    step = locate_readout(page, "Iterations").inner_text()
    for label in ["H: mean units", "K: noise units", "Data size"]:
        expect(locate_caption(page)).to_contain_text(f"After {step} iterations")
        assert_band_changes(page, lambda: drag_slider(page, label, 0.25))  # noqa: B023
    locate_button(page, "Play").click()
    expect(locate_caption(page)).to_contain_text("After 5,000 iterations")
    expect(locate_button(page, "Play")).to_be_visible()


@pytest.mark.smoke
def test_moving_a_dashboard_slider_changes_the_band(page, voila):
    open_url(page, voila)
    expect(locate_caption(page)).to_contain_text("After 5,000 iterations")  # the initial fit is complete
    assert_band_changes(page, lambda: drag_slider(page, "H: mean units", 0.25))


def test_each_slider_changes_the_band_and_timeline_range_depends_on_method(page, voila):
    open_url(page, voila)
    exercise_sliders_and_playback(page)
    readout = locate_readout(page, "Iterations")
    for method, last in [("V-EM, Newton", "10"), ("V-EM", "5,000")]:
        page.get_by_label("Method").select_option(label=method)
        expect(locate_caption(page)).to_contain_text(f"After {last} iterations")
        expect(readout).to_have_text(last)


def test_keyboard_input_point_editing_and_error_recovery(page, voila):
    open_url(page, voila, "?demo=too-few-units")
    expect(locate_readout(page, "H: mean units")).to_have_text("1")
    page.get_by_label("Method").select_option(label="V-EM, Newton")
    expect(locate_caption(page)).to_contain_text("After 10 iterations")
    locate_button(page, "Step").focus()
    page.keyboard.press("Tab")
    assert_band_changes(page, lambda: page.keyboard.press("ArrowRight"))

    points, area = page.locator(".vem-plot .dot"), page.locator(".plotarea_events").first.bounding_box()
    x, y = area["x"] + 40, area["y"] + area["height"] - 30
    assert_band_changes(page, lambda: page.mouse.click(x, y))
    expect(points).to_have_count(257)
    page.mouse.down()
    assert_band_changes(
        page, lambda: page.mouse.move(x + 100, y - 20, steps=5)
    )  # before the button is released
    page.mouse.up()
    assert_band_changes(page, lambda: drag_slider(page, "Data size", 0.01))
    expect(points).to_have_count(9)
    point_box = points.last.bounding_box()
    assert point_box["x"] + point_box["width"] / 2 == pytest.approx(x + 100, abs=3)

    page.get_by_label("Likelihood").select_option(label="Rectified")
    expect(page.get_by_role("alert")).to_contain_text("no negative targets")
    expect(page.locator(".vem-canvas")).to_have_css("opacity", "0")
    locate_button(page, "Reset").click()
    expect(points).to_have_count(256)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_pages_are_created_lazily_and_fit_a_720p_viewport(page, voila):
    open_url(page, voila, "?demo=no-such-thing")
    expect(page.get_by_role("alert")).to_contain_text("no demonstration called 'no-such-thing'")
    page_count = 1
    expect(page.locator(".vem-explorer")).to_have_count(page_count)
    for stage, names in list(STAGES.items())[1:]:
        for index, name in enumerate(names):
            browser_utils.open_page(page, stage, index)
            page_count += 1
            expect(page.locator(".vem-explorer")).to_have_count(page_count)
            assert page.evaluate(FIND_OVERFLOW_SCRIPT) == [], name


def test_url_opens_preset_with_dark_theme_in_tablet_viewport(page, voila):
    page.set_viewport_size({"width": 820, "height": 1180})
    open_url(page, voila, "?demo=collapse&theme=dark")
    expect(locate_caption(page)).to_contain_text(re.compile("collapsed", re.IGNORECASE))
    expect(page.locator(".vem-explorer:visible .dot").last).to_have_css("fill", "rgb(230, 234, 240)")
    assert page.evaluate(FIND_OVERFLOW_SCRIPT) == []


def test_lesson_page_renders_formulas_and_interactive_explorer(page, voila):
    open_url(page, voila, "01_curve_fitting.ipynb")
    expect(page.locator("mjx-container").first).to_be_visible()
    expect(page.locator(".jp-RenderedText[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)
    assert_band_changes(page, lambda: drag_slider(page, "M: degree", 0.75))


def test_unloading_a_page_shuts_down_its_kernel(page, voila):
    open_url(page, voila)
    with page.expect_response(re.compile("api/shutdown")) as response_info:
        page.evaluate("dispatchEvent(new Event('beforeunload'))")
    assert response_info.value.status == 204


def test_explorer_works_in_jupyterlab_after_rerunning_its_cell(page, jupyterlab):
    cells = ["from vemlib import explore", "explore.vem()", "explore = size = None"]
    run_new_notebook(page, jupyterlab, "rerun.ipynb", cells)
    expect(page.locator(".jp-InputPrompt").last).to_have_text("[3]:")
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    expect(page.locator(".jp-InputPrompt").last).to_have_text("[6]:")
    exercise_sliders_and_playback(page)
    assert_band_changes(page, lambda: locate_slider(page, "H: mean units").press("ArrowLeft"))
