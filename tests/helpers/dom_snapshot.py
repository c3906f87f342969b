"""Read the state of an explorer from the DOM, and assert that it matches a picture and control values."""

import re
from itertools import combinations
from pathlib import Path

import numpy as np

from vemlib.explore import Choice, Slider, Toggle
from vemlib.explore.widgets.plot import EDIT_HINT

SNAPSHOT_SCRIPT = (
    Path(__file__).with_suffix(".js").read_text(encoding="utf-8").partition("export default ")[2]
)
TO_ASCII_NUMBER = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹−", "-0123456789-", ",")
POSITION_TOLERANCE_PIXELS = 1.5
X_DIMENSION, Y_DIMENSION = 0, 1


def take_snapshot(page):
    """Return the state of the visible explorer as a dictionary (see dom_snapshot.js), or None if there is none."""
    return page.evaluate(SNAPSHOT_SCRIPT)


def parse_displayed_number(text):
    """Parse a number that is formatted for display, such as 1,000, −2.5, 40%, 10⁶ or 1.6×10⁻⁷."""
    if match := re.fullmatch("(.*?)×?10([⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+)", text):
        mantissa = {"": "1", "−": "-1"}.get(match[1], match[1])
        return float(f"{mantissa}e{match[2]}".translate(TO_ASCII_NUMBER))
    number = float(text.translate(TO_ASCII_NUMBER).replace("∞", "inf").rstrip("%"))
    return number / 100 if "%" in text else number


def get_option_label(choice, value):
    return choice.options[value] if isinstance(choice.options, dict) else str(value)


def get_legend_text(mark):
    if mark.label and getattr(mark, "editable", False):
        return mark.label + EDIT_HINT
    return mark.label


def assert_slider_matches(slider, stops, value):
    assert np.isclose(parse_displayed_number(slider["readout"]), value, rtol=1e-3), (slider, value)
    assert slider["ariaValueText"] == slider["readout"]
    assert slider["index"] == stops.index(value), (slider, value)
    assert slider["maxIndex"] == len(stops) - 1, (slider, stops[-1])


def assert_controls_match(snapshot, explorer, values):
    """Assert that the controls display `values`. The timeline is not checked, because it depends on the run."""
    assert snapshot["title"] == explorer.title
    expected_checkboxes = []
    for name, control in explorer.controls.items():
        if getattr(control, "when", None) and not control.when(values):
            assert control.label not in snapshot["sliders"] | snapshot["menus"]
        elif isinstance(control, Slider):
            assert_slider_matches(snapshot["sliders"][control.label], control.stops, values[name])
        elif isinstance(control, Choice):
            expected_label = get_option_label(control, values[name])
            assert snapshot["menus"][control.label] == expected_label, (name, snapshot["menus"])
        elif isinstance(control, Toggle):
            expected_checkboxes.append(values[name])
    assert snapshot["checkboxes"] == expected_checkboxes
    assert float(snapshot["seed"]) == values["seed"]
    assert_preset_menu_matches(snapshot["menus"]["Show me"], explorer, values)
    assert not snapshot["clipped"], snapshot["clipped"]


def assert_preset_menu_matches(selected_label, explorer, values):
    """Assert that the selected preset agrees with `values`, and that one is selected if `values` equal a preset."""
    for name, preset in explorer.presets.items():
        if selected_label == preset.label:
            assert preset.values.items() <= values.items(), f"the menu still selects {name}"
        if explorer.resolve_values(name) == values:
            assert selected_label != "Choose…"


def assert_picture_matches(snapshot, picture):
    assert_text_matches(snapshot, picture)
    assert len(snapshot["plots"]) == len(picture.panels)
    for plot, panel in zip(snapshot["plots"], picture.drawn, strict=True):
        assert min(plot["size"]) > 40, f"{panel.title} is only {plot['size']} pixels"
        assert plot["heading"].strip() == panel.title + "".join(map(get_legend_text, panel.marks))
        assert_marks_match(plot, panel)
        for dimension, axis in [(X_DIMENSION, panel.x), (Y_DIMENSION, panel.y)]:
            values = np.concatenate([mark.get_outlines()[dimension].ravel() for mark in panel.marks])
            assert_axis_matches(plot, dimension, axis, values[~np.isnan(values)])
            assert_tick_labels_are_legible(plot, dimension, axis)


def assert_text_matches(snapshot, picture):
    """Assert that the sentence, scores, footnote and code are those of `picture`."""
    assert snapshot["sentence"] == picture.sentence, (snapshot["sentence"], picture.sentence)
    assert [name for name, _ in snapshot["scores"]] == list(picture.scores)
    for name, text in snapshot["scores"]:
        score = picture.scores[name]
        if isinstance(score, str):
            assert text == score, name
        else:
            relative_tolerance = 5e-3 if abs(score) < 1e7 else 0.05
            assert np.isclose(parse_displayed_number(text), score, atol=5e-4, rtol=relative_tolerance), name
    assert picture.ran
    assert snapshot["footnote"] == picture.footnote
    assert snapshot["code"] == picture.code or (not picture.code and ".picture(" in snapshot["code"])
    caption = f"{snapshot['sentence']} {snapshot['scores']}"
    assert not re.search(r"\de[+-]\d|\bnan\b|\binf\b", caption), caption


def assert_marks_match(plot, panel):
    """Assert that every vertex of every mark is drawn at its expected position, inside the axes."""
    assert len(plot["marks"]) == len(panel.marks), f"{panel.title} has {len(plot['marks'])} marks"
    for index, (vertices, mark) in enumerate(zip(plot["marks"], panel.marks, strict=True)):
        actual = np.reshape(vertices, (-1, 2))
        expected = np.stack(np.broadcast_arrays(*panel.compute_axes_coordinates(mark)), axis=-1).reshape(
            -1, 2
        )
        expected = expected[~np.isnan(expected).any(axis=1)]
        description = f"mark {index} of {panel.title}"
        assert actual.shape == expected.shape, (description, actual.shape, expected.shape)
        error_pixels = np.abs(actual - expected) * plot["size"]
        assert (error_pixels < POSITION_TOLERANCE_PIXELS).all(), f"{description} is misplaced"
        assert (np.abs(actual - 0.5) < 0.503).all(), f"{description} is clipped by an axis"


def assert_axis_matches(plot, dimension, axis, values):
    """Assert that each tick is at the position of its label's value, computed independently from the axis limits.

    `values` are the data coordinates of the panel's marks in this dimension.
    """
    displayed_axis = plot["axes"][dimension]
    assert displayed_axis["label"] == axis.label
    custom_ticks = sorted((axis.ticks or {}).items())
    scale = np.log if axis.log else float
    margin_count = 0
    for tick in displayed_axis["ticks"]:
        value = pop_tick_value(custom_ticks, tick["text"])
        position = (scale(value) - scale(axis.low)) / (scale(axis.high) - scale(axis.low))
        # A tick beyond the limits labels the end of a margin, which must extend as far as the marks.
        if position > 1 + 1e-9:
            position, margin_count = 1.0, margin_count + 1
            assert value >= values.max() * (1 - 1e-9)
        elif position < -1e-9:
            position, margin_count = 0.0, margin_count + 1
            assert value <= max(values.min(), 1e-299)
        error_pixels = abs(tick["position"][dimension] - position) * plot["size"][dimension]
        assert error_pixels < POSITION_TOLERANCE_PIXELS, (axis, tick)
    assert displayed_axis["margins"] == margin_count or axis.ticks == {}


def pop_tick_value(custom_ticks, text):
    """Remove the first (value, label) pair with the label `text` and return its value, or else parse `text`."""
    for index, (value, label) in enumerate(custom_ticks):
        if label == text:
            del custom_ticks[index]
            return value
    return parse_displayed_number(text)


def assert_tick_labels_are_legible(plot, dimension, axis):
    """Assert that at least two tick labels are visible, and that none overlaps another or is clipped."""
    boxes = [tick["box"] for tick in plot["axes"][dimension]["ticks"] if tick["box"]]
    assert len(boxes) >= 2 or axis.ticks == {}, f"the axis {axis.label!r} has fewer than two tick labels"
    start, end = ("left", "right") if dimension == X_DIMENSION else ("top", "bottom")
    min_distance = 2 if dimension == X_DIMENSION else -3
    for first, second in combinations(boxes, 2):
        distance = max(first[start] - second[end], second[start] - first[end])
        assert distance > min_distance, f"tick labels overlap on {axis.label!r}"
    for box in boxes:
        is_inside = plot["box"]["left"] - 1 <= box["left"] and box["right"] <= plot["box"]["right"] + 1
        assert is_inside, f"a tick label of {axis.label!r} is clipped"
