"""Test an explorer's widgets on an asyncio event loop, as in a kernel, without a browser."""

import asyncio
import base64
import functools
import time
from functools import partial

import numpy as np
import pytest
from ipywidgets.widgets import widget

from vemlib import explore
from vemlib.explore import Axis, Choice, Frame, Line, Panel, Picture, Preset, Slider, Timeline, explorer
from vemlib.explore.widgets import view as view_module


def run_on_event_loop(test):
    """Turn an async test function into a synchronous one."""

    @functools.wraps(test)
    def run(*args, **kwargs):
        asyncio.run(test(*args, **kwargs))

    return run


def make_counting_explorer(last, log):
    """Return an explorer that counts to `last`, and appends (a, step) to `log` for each step that it computes.

    Its sentence is "A STEP COLOUR". With a=3 drawing fails, and with a=9 the run ends early, at step 4.
    """

    def draw(a, step, colour):
        if a == 3:
            raise ArithmeticError("<three> is unlucky")
        axis = Axis("x", 0, 1)
        return Picture([Panel([Line([0, 1], [a, step])], axis, axis)], f"{a} {step} {colour}")

    @explorer(
        title="Count.",
        question="?",
        controls={
            "a": Slider("A", range(10), 1),
            "steps": Timeline("Steps", last, seconds=0),
            "colour": Choice("Colour", ["red", "blue"], "red", refit=False),
        },
        presets={"seven": Preset("Seven", a=7, steps=2, seed=5)},
    )
    def count(a, seed):
        for step in range(5 if a == 9 else last + 1):
            log.append((a, step))
            yield Frame(step, partial(draw, a, step))

    return count


async def set_inputs(view, /, **values):
    """Set the input widgets, and return the result of `wait_for_sentence`."""
    for name, value in values.items():
        view.inputs[name].value = value
    return await wait_for_sentence(view)


async def wait_for_sentence(view):
    """Wait until the view is idle, and return its sentence, or None if it displays an error."""
    await view.task.wait_until_idle()
    return view.picture and view.picture.sentence


def iter_descendants(parent):
    for child in getattr(parent, "children", ()):
        yield child
        yield from iter_descendants(child)


async def click_button(view, label):
    """Click the button with this label, and let the event loop run its callback."""
    (button,) = [child for child in iter_descendants(view) if getattr(child, "description", "") == label]
    button.click()
    await asyncio.sleep(0)


async def wait_until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.001)


@run_on_event_loop
async def test_new_value_cancels_running_fit_and_pause_stops_it():
    log = []
    view = make_counting_explorer(10**12, log)(steps=0)
    view.inputs["steps"].value = 10**12
    await wait_until(lambda: view.is_playing)
    view.inputs["a"].value, view.inputs["a"].value = 5, 6
    await wait_until(lambda: view.picture.sentence.startswith("6"))
    assert [a for a, _ in log] == sorted(a for a, _ in log) and (5, 0) not in log

    await click_button(view, "Pause")
    paused_sentence, step_count = view.picture.sentence, len(log)
    await view.task.wait_until_idle()
    await view._prefetch_task.wait_until_idle()
    assert (view.picture.sentence, len(log), view.play_button.description) == (
        paused_sentence,
        step_count,
        "Play",
    )
    assert paused_sentence == f"6 {view.inputs['steps'].value} red"


@run_on_event_loop
async def test_seeking_playback_and_view_controls_do_not_refit(monkeypatch):
    monkeypatch.setattr(view_module, "CAPTION_INTERVAL_SECONDS", -1)  # so that the slider follows every frame
    log = []
    view = make_counting_explorer(12, log)()
    assert await set_inputs(view, steps=4) == "1 4 red"
    assert await set_inputs(view, colour="blue") == "1 4 blue"
    await click_button(view, "Step")
    assert await wait_for_sentence(view) == "1 5 blue"
    slider_values = []
    view.inputs["steps"].observe(lambda change: slider_values.append(change.new), "value")
    for _ in range(2):  # to the end, and then again from the start
        await click_button(view, "Play")
        await view.task.wait_until_idle()
    assert slider_values == [*range(6, 13), *range(13)] and len(log) == 13


@run_on_event_loop
async def test_new_fit_runs_to_selected_step_or_ends_early():
    view = make_counting_explorer(12, [])()
    assert await set_inputs(view, a=9) == "9 4 red" and len(view.inputs["steps"].stops) == 5
    assert await set_inputs(view, a=2) == "2 12 red"
    await set_inputs(view, steps=7)
    assert await set_inputs(view, a=9) == "9 4 red"
    assert await set_inputs(view, a=4) == "4 7 red"


@run_on_event_loop
async def test_an_error_replaces_the_picture_until_the_setting_changes():
    view = make_counting_explorer(2, [])()
    assert await set_inputs(view, a=3) is None
    assert (
        "&lt;three&gt; is unlucky" in view.display.caption.value and "vem-blank" in view.display._dom_classes
    )
    assert await set_inputs(view, a=1) == "1 2 red" and "vem-blank" not in view.display._dom_classes


def test_error_in_first_picture_is_raised_to_caller():
    with pytest.raises(ArithmeticError):
        make_counting_explorer(2, [])(a=3)


@run_on_event_loop
async def test_presets_new_sample_and_reset():
    view = make_counting_explorer(12, [])(a=2)
    view.presets.value = "seven"
    assert await wait_for_sentence(view) == "7 2 red" and view.presets.value == "seven"
    await click_button(view, "New sample")
    await wait_for_sentence(view)
    assert view.values["seed"] == 6 and view.presets.value == ""
    await click_button(view, "Reset")
    assert await wait_for_sentence(view) == "2 12 red" and view.inputs["seed"].value == 0


@run_on_event_loop
async def test_views_of_one_explorer_have_independent_state():
    count = make_counting_explorer(2, [])
    first, second = count(), count()
    assert await set_inputs(first, a=5) == "5 2 red" and await wait_for_sentence(second) == "1 2 red"
    assert count().picture.sentence == "1 2 red"


@run_on_event_loop
async def test_edited_points_trigger_refit_and_are_discarded_when_data_changes():
    view = explore.vem(method="vem-newton", size=20)
    scatter, initial_nlpd = view.display.plots[0].figure.marks[-1], view.picture.scores["Train NLPD"]
    y_max = view.picture.drawn[0].axes[1].to_data_value(1)
    scatter._handle_custom_msgs(None, {"event": "drag_end", "index": 3, "point": {"x": 0.5, "y": 1.5}})
    for x in (0.25, 0.75):  # two clicks, before either is drawn
        scatter.x, scatter.y = np.append(scatter.x, x), np.append(scatter.y, 0.5)
    await wait_for_sentence(view)
    panel = view.picture.panels[0]
    assert list(panel.marks[-1].x[[3, 20, 21]] / np.pi) == pytest.approx([0.5, 0.25, 0.75], abs=1e-4)
    assert (
        panel.marks[-1].y[3] == pytest.approx(y_max, abs=1e-4)
        and view.picture.scores["Train NLPD"] != initial_nlpd
    )
    await set_inputs(view, data="sine")
    assert len(view.picture.panels[0].marks[-1].x) == 20


@run_on_event_loop
async def test_changing_controls_does_not_leak_widgets():
    view = explore.vem(method="vem-newton", size=16)

    async def cycle_controls_and_count_widgets():
        for values in [{"compare": "vem-newton"}, {"view": "checks"}, {"compare": ""}, {"view": "learning"}]:
            await set_inputs(view, **values)
        return len(widget._instances)

    assert await cycle_controls_and_count_widgets() == await cycle_controls_and_count_widgets()


def test_output_includes_static_image_with_alt_text_except_in_voila(monkeypatch):
    view, outputs = make_counting_explorer(2, [])(), []
    monkeypatch.setattr(view_module, "display", lambda data, **options: outputs.append((data, options)))
    view._ipython_display_()
    (widget_data, _), (image_data, options) = outputs
    assert any("widget" in mime_type for mime_type in widget_data)
    assert base64.b64decode(image_data["image/png"]).startswith(b"\x89PNG")
    assert options["metadata"]["image/png"]["alt"] == "Count. 1 2 red"
    monkeypatch.setenv("VOILA_KERNEL_ID", "1")
    view._ipython_display_()
    assert len(outputs) == 3
    assert "image/png" not in outputs[-1][0]


@run_on_event_loop
async def test_step_button_shows_every_update_counts_rapid_clicks_and_stops_at_end():
    view = explore.updates(update=162)
    for update in (163, 164):
        await click_button(view, "Step")
        assert await wait_for_sentence(view) == explore.updates.picture(update=update).sentence
    for _ in range(3):
        await click_button(view, "Step")
    await wait_for_sentence(view)
    assert view.inputs["update"].value == 167
    view = make_counting_explorer(12, [])(steps=11)
    for _ in range(2):
        await click_button(view, "Step")
        assert await wait_for_sentence(view) == "1 12 red"


@run_on_event_loop
async def test_invalid_seed_displays_error_message():
    view = make_counting_explorer(2, [])()
    for seed in (2.7, -1, 1e7):
        assert await set_inputs(view, seed=seed) is None and "the seed" in view.display.caption.value
    await click_button(view, "New sample")
    assert await wait_for_sentence(view) == "1 2 red"


@run_on_event_loop
async def test_preset_menu_tracks_matching_preset():
    view = explore.collapse(preset="stopped-early")
    assert view.presets.value == "stopped-early"
    await click_button(view, "Step")
    await wait_for_sentence(view)
    assert view.presets.value == "collapse"  # which sets no iteration
    await set_inputs(view, size=16)
    assert view.presets.value == ""


@run_on_event_loop
async def test_caption_matches_timeline_on_every_slider_update():
    view, pairs = make_counting_explorer(12, [])(), []
    slider = view.inputs["steps"]
    slider.observe(lambda change: pairs.append((change.new, view.display.caption.value)), "value")
    await click_button(view, "Play")
    await view.task.wait_until_idle()
    assert pairs[-1][0] == 12 and all(f">1 {step} red<" in caption for step, caption in pairs)


@run_on_event_loop
async def test_view_control_change_during_last_playback_frame_is_applied():
    view = make_counting_explorer(3, [])(steps=2)
    view.inputs["steps"].observe(lambda _: view.inputs["colour"].set_trait("value", "blue"), "value")
    await wait_until(
        lambda: time.perf_counter() > view._next_full_redraw_time
    )  # the next frame is drawn in full
    await click_button(view, "Play")
    assert await wait_for_sentence(view) == "1 3 blue"


@run_on_event_loop
async def test_prefetch_caches_pictures_without_advancing_fit():
    log = []
    view = make_counting_explorer(12, log)(steps=8)
    await wait_until(lambda: len(view._recording._picture_cache) == 9)
    await view._prefetch_task.wait_until_idle()
    assert len(log) == 9 and view.picture.sentence == "1 8 red"


@run_on_event_loop
async def test_large_scatter_is_updated_after_band():
    view = explore.vem(method="vem-newton")
    band, *_, scatter = view.display.plots[0].figure.marks
    updated_marks = []
    for mark in (band, scatter):
        mark.observe(lambda change: updated_marks.append(change.owner), "y")
    await set_inputs(view, size=512)
    assert updated_marks[0] is band
    assert len(scatter.y) == 512
