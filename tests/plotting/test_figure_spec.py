"""Axis ticks, timeline steps, edits, contours, and the validation of explorer arguments."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vemlib import datasets, explore
from vemlib.explore import Axis, Edits, Line, Panel, Picture
from vemlib.explore.controls import compute_log_spaced_steps
from vemlib.explore.drawing import contours
from vemlib.explore.widgets.display import Display

fast_settings = settings(derandomize=True, max_examples=150, deadline=None)


@fast_settings
@given(st.floats(1e-9, 1e9), st.floats(1.001, 1e12), st.booleans(), st.floats(0, 1))
def test_axis_mapping_is_invertible_and_ticks_are_distinct_and_in_range(low, ratio, log, coordinate):
    axis = Axis("x", low, low * ratio, log=log)
    assert axis.to_axes_coordinates(axis.to_data_value(coordinate)) == pytest.approx(coordinate, abs=1e-9)
    ticks = axis.compute_tick_labels()
    assert 2 <= len(set(ticks.values())) == len(ticks) <= 7
    assert np.all(np.abs(axis.to_axes_coordinates(list(ticks)) - 0.5) <= 0.5 + 1e-6)


def test_values_far_outside_an_axis_stay_finite():
    assert np.isfinite(Axis("y", 0, 1e-9).to_axes_coordinates([1e308, -np.inf, np.inf])).all()
    assert Axis("y", 1, 10, log=True).to_axes_coordinates(0) < 0


@fast_settings
@given(st.integers(0, 100_000), st.integers(3, 200))
def test_log_spaced_steps_increase_from_zero_to_last(last, max_count):
    steps = compute_log_spaced_steps(last, max_count)
    assert steps == sorted(set(steps)) and (steps[0], steps[-1]) == (0, last)
    assert len(steps) == min(max_count, last + 1)


def test_edits_keep_their_rows_when_sample_grows():
    edits = (
        Edits().move_point(10, 10, (0.5, 5.0)).move_point(2, 11, (0.1, -5.0)).move_point(10, 11, (0.6, 6.0))
    )
    data = edits.apply(datasets.sine(20))
    assert len(data.y) == 21 and (data.y[2], data.y[20]) == (-5.0, 6.0)
    assert data.y[10] == datasets.sine(20).y[10]


def test_contours_of_paraboloid_are_circles():
    grid = np.linspace(-3, 3, 121)
    line = contours(grid, grid, grid**2 + grid[:, None] ** 2, [1, 4])
    assert set(np.hypot(line.x, line.y)[~np.isnan(line.x)].round(2)) == {1, 2}


def test_display_escapes_html():
    text, display, axis = "<img src=x>", Display(), Axis("x", 0, 1)
    display.show(Picture([Panel([Line([0, 1], [0, 1], label=text)], axis, axis, text)], text, {text: text}))
    html = display.caption.value + display.plots[0].children[0].value
    assert html.count("&lt;img src=x&gt;") == 5 and "<img" not in html


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"units": 3}, "'mean_units'.*not 'units'"),
        ({"mean_units": 2.5}, "mean_units must be a whole number"),
        ({"size": 10**6}, "size is 1000000, above the limit"),
        ({"method": "best"}, "method must be one of"),
        ({"preset": "none"}, "preset must be one of"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_invalid_explorer_argument_error_names_it(values, message):
    with pytest.raises(ValueError, match=message):
        explore.vem(**values)
