"""The explorers on the site, used in Chromium and compared with those of Python."""

import numpy as np
import pytest
from helpers.http_server import READY_SELECTOR

from vemlib import explore
from vemlib._utils.number_format import format_score
from vemlib.explore import Slider, Text

pytestmark = [pytest.mark.site, pytest.mark.browser]

# What Chart.js has put on each canvas, with its pixels as shares of the plotting area.
READ_CANVASES = """player => player.player.figure.plots.filter(plot => plot.root.isConnected).map(({chart}) => {
    const {left, bottom, width, height} = chart.chartArea;
    const share = {x: pixel => (pixel - left) / width, y: pixel => (bottom - pixel) / height};
    const ticks = name => chart.scales[name].ticks.map(
        (tick, index) => [tick.label, share[name](chart.scales[name].getPixelForTick(index))]);
    const marks = chart.data.datasets.map((_, index) => chart.getDatasetMeta(index).data
        .filter(point => !point.skip).map(point => [share.x(point.x), share.y(point.y)]));
    return {marks, x: ticks("x"), y: ticks("y")};
})"""
# How opaque the first canvas is at a point.
READ_OPACITY = """(player, [x, y]) => {
    const {ctx, scales} = player.player.figure.plots[0].chart;
    return ctx.getImageData(scales.x.getPixelForValue(x), scales.y.getPixelForValue(y), 1, 1).data[3] / 255;
}"""


def assert_shows(page, picture):
    player = page.locator(READY_SELECTOR)
    assert player.locator(".vem-sentence").inner_text() == picture.sentence
    scores = [text.split("\n") for text in player.locator(".vem-scores div").all_inner_texts()]
    assert scores == [[name, format_score(score)] for name, score in picture.scores.items()]
    for drawn, panel in zip(player.evaluate(READ_CANVASES), picture.drawn, strict=True):
        for points, mark in zip(drawn["marks"], panel.marks, strict=True):
            coordinates = np.stack(
                np.broadcast_arrays(*panel.compute_axes_coordinates(mark)), axis=-1
            ).reshape(-1, 2)
            expected = coordinates[np.isfinite(coordinates).all(axis=1)]
            np.testing.assert_allclose(np.reshape(points, (-1, 2)), expected, atol=1e-3)
        for name, axis in zip("xy", panel.axes, strict=True):
            ticks = [
                (text, pytest.approx(axis.to_axes_coordinates(position), abs=1e-3))
                for position, text in axis.compute_tick_labels().items()
            ]
            assert all(tuple(tick) in ticks for tick in drawn[name]) and bool(drawn[name]) == bool(ticks)
        marks = [mark for mark in panel.marks if mark.label and not isinstance(mark, Text)]
        labels = {mark.label for mark in marks}
        assert labels <= set(player.locator(".vem-heading span").all_inner_texts())


def locate_slider(page, label):
    return page.get_by_role("slider", name=label, exact=True)


def press_keys(page, label, *keys):
    for key in keys:
        locate_slider(page, label).press(key)
    page.locator(READY_SELECTOR).wait_for()
    return locate_slider(page, label).get_attribute("aria-valuetext")


def test_the_front_page_through_a_sequence_of_actions(checked_page, site_url):
    checked_page.goto(site_url)
    assert_shows(checked_page, explore.vem.picture())
    assert checked_page.locator(".vem-player input[type=range]").count() == 4
    assert press_keys(checked_page, "Data size", "Home", "ArrowRight") == "32"
    assert press_keys(checked_page, "Iterations", "Home", *["ArrowRight"] * 10) == "10"
    assert press_keys(checked_page, "H: mean units", "ArrowLeft") == "4"
    assert press_keys(checked_page, "K: noise units", "End") == "10"
    values = {"size": 32, "mean_units": 4, "noise_units": 10}
    assert_shows(checked_page, explore.vem.picture(iterations=10, **values))

    checked_page.get_by_role("combobox", name="Method").select_option("Max. likelihood")
    assert_shows(checked_page, explore.vem.picture(iterations=10, method="ml", **values))
    checked_page.get_by_role("button", name="Step").click()
    assert_shows(checked_page, explore.vem.picture(iterations=11, method="ml", **values))
    checked_page.get_by_role("button", name="Play").click()
    checked_page.get_by_role("button", name="Play").wait_for()
    assert_shows(checked_page, explore.vem.picture(method="ml", **values))

    checked_page.get_by_role("combobox", name="Method").select_option(
        "V-EM"
    )  # the end of one run is the end of any
    assert_shows(checked_page, explore.vem.picture(**values))
    checked_page.get_by_role("button", name="Play").click()
    checked_page.get_by_role("button", name="Pause").click()
    paused = int(press_keys(checked_page, "Iterations").replace(",", ""))
    assert paused < 5000
    assert_shows(checked_page, explore.vem.picture(iterations=paused, **values))
    checked_page.get_by_role("button", name="Reset").click()
    assert [press_keys(checked_page, label) for label in ("H: mean units", "Iterations", "Data size")] == [
        "8",
        "5,000",
        "256",
    ]


def test_the_band_is_painted_where_it_lies(checked_page, site_url):
    checked_page.goto(f"{site_url}#constant-noise")
    panel = explore.vem.picture("constant-noise").drawn[0]
    x, y = panel.compute_axes_coordinates(
        next(mark for mark in panel.marks if isinstance(mark, explore.Band))
    )
    position = -x.shape[1] // 8  # on the upper edge, where the data are quiet
    *_, inner, outer = sorted(y[:, position])
    opacities = [
        checked_page.locator(READY_SELECTOR).evaluate(READ_OPACITY, [x[0, position], up])
        for up in (outer + 0.03, (inner + outer) / 2)
    ]
    assert opacities == pytest.approx([0, 0.18], abs=0.02)


@pytest.mark.parametrize("name", explore.names())
def test_each_preset_shows_and_the_last_one_has_pythons_numbers(checked_page, site_url, name):
    explorer = getattr(explore, name)
    checked_page.goto(f"{site_url}explorers/{name}.html")
    for preset in explorer.presets.values():
        checked_page.get_by_role("combobox", name="Show me").select_option(label=preset.label)
        checked_page.locator(READY_SELECTOR).wait_for()
        assert checked_page.locator(".vem-scores div").count()
    checked_page.reload()  # the address has kept the preset
    key = list(explorer.presets)[-1]
    checked_page.locator(READY_SELECTOR).wait_for()
    sliders = {
        control.label: control_name
        for control_name, control in explorer.controls.items()
        if isinstance(control, Slider)
    }
    main = explorer.timeline or sliders[checked_page.get_by_role("slider").first.get_attribute("aria-label")]
    control = explorer.controls[main]
    press_keys(checked_page, control.label, "Home", "ArrowRight", "ArrowRight")
    stops = control.steps(explorer.resolve_values(key)) if explorer.timeline else control.stops
    stops = sorted({*stops, explorer.resolve_values(key)[main]} - {None})
    assert_shows(checked_page, explorer.picture(key, **{main: stops[2]}))


READ_PANEL_AREAS = """player => player.player.figure.plots.map(({chart, canvas}) => {
    const {top, height} = canvas.parentElement.getBoundingClientRect();
    return [top - player.getBoundingClientRect().top, height, chart.chartArea.left];
})"""


def test_panels_side_by_side_are_equally_tall_whatever_their_legends(checked_page, site_url):
    checked_page.set_viewport_size({"width": 1280, "height": 720})
    checked_page.goto(f"{site_url}explorers/updates.html")
    left, right, _ = checked_page.locator(READY_SELECTOR).evaluate(READ_PANEL_AREAS)
    assert left[:2] == right[:2]


@pytest.mark.parametrize(
    ("name", "label"), [("collapse", "Iterations"), ("cross_validation", "Folds held out")]
)
def test_the_panels_do_not_move_when_a_run_restarts(checked_page, site_url, name, label):
    checked_page.set_viewport_size({"width": 390, "height": 800})
    checked_page.goto(f"{site_url}explorers/{name}.html")
    final_areas = checked_page.locator(READY_SELECTOR).evaluate(READ_PANEL_AREAS)
    press_keys(checked_page, label, "Home")
    np.testing.assert_allclose(
        checked_page.locator(READY_SELECTOR).evaluate(READ_PANEL_AREAS), final_areas, atol=1
    )


# The count rises in a later task, so the player has handled the decoded sequence by then.
COUNT_DECODED_SEQUENCES = """() => {
    const decode = Response.prototype.json;
    window.decodedSequenceCount = 0;
    Response.prototype.json = function () {
        return decode.call(this).finally(() => setTimeout(() => window.decodedSequenceCount++));
    };
}"""


def test_a_slow_frame_file_does_not_overwrite_a_later_one(checked_page, site_url):
    checked_page.goto(f"{site_url}explorers/curve_fitting.html")
    checked_page.locator(READY_SELECTOR).wait_for()
    checked_page.evaluate(COUNT_DECODED_SEQUENCES)
    pending_routes = []
    checked_page.route("**/frames/*", lambda route: pending_routes.append(route))
    locate_slider(checked_page, "Noise level").press("Home")
    assert checked_page.locator(READY_SELECTOR).count() == 0
    press_keys(checked_page, "Noise level", "End")
    while not pending_routes:
        checked_page.evaluate("new Promise(requestAnimationFrame)")
    pending_routes[0].continue_()
    checked_page.wait_for_function("window.decodedSequenceCount > 0")
    assert_shows(checked_page, explore.curve_fitting.picture())


def test_a_lost_connection_is_reported_and_can_be_retried(checked_page, site_url):
    checked_page.goto(f"{site_url}explorers/curve_fitting.html")
    checked_page.locator(READY_SELECTOR).wait_for()
    checked_page.route("**/frames/*", lambda route: route.abort())
    press_keys(checked_page, "Noise level", "Home")
    assert "did not load" in checked_page.locator(".vem-sentence").inner_text()
    assert checked_page.locator(".vem-player canvas").count() == 0
    checked_page.unroute("**/frames/*")
    press_keys(checked_page, "Noise level", "End", "Home")
    assert_shows(checked_page, explore.curve_fitting.picture(noise=0.05))


def test_it_plays_from_a_disk_too(checked_page, site):
    checked_page.goto((site / "notebooks/00_start_here.html").as_uri())
    assert_shows(checked_page, explore.curve_fitting.picture(degree=1))
