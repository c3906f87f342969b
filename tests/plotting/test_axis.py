"""Axes with overflow margins, number formatting, and explorer settings in a query string."""

from urllib.parse import parse_qsl

import numpy as np
import pytest
from helpers import dom_snapshot
from hypothesis import given, settings
from hypothesis import strategies as st

from vemlib import explore
from vemlib._utils.number_format import format_number, format_score
from vemlib.explore import Axis, Edits, Line, Panel, Picture, Timeline
from vemlib.explore.widgets import query_string

fast_settings = settings(max_examples=150, derandomize=True, deadline=None)


@fast_settings
@given(
    st.floats(1e-6, 1e6),
    st.floats(1.01, 1e4),
    st.booleans(),
    st.lists(st.floats(allow_nan=False), min_size=1),
)
def test_extended_axis_contains_values_in_order_and_keeps_its_interior(low, ratio, log, values):
    original = Axis("x", low, low * ratio, log=log)
    axis = original.extend_to(np.array([*values, np.nan]))
    coordinates = axis.to_axes_coordinates(sorted(values))
    assert np.all(np.abs(coordinates - 0.5) <= 0.503) and np.all(np.diff(coordinates) >= -1e-12)
    middle = [original.to_data_value(fraction) for fraction in (0.13, 0.5, 0.87)]
    assert list(axis.to_axes_coordinates(middle)) == list(original.to_axes_coordinates(middle))
    assert all(
        axis.to_axes_coordinates(axis.to_data_value(coordinate)) == pytest.approx(coordinate)
        for coordinate in (0.02, 0.5, 0.95)
    )
    for value, text in axis.compute_tick_labels().items():
        assert dom_snapshot.parse_displayed_number(text) == pytest.approx(value, rel=1e-6, abs=1e-9 * low)


def test_margin_appears_only_on_overflow_and_has_tick_at_its_end():
    axis = Axis("y", -2, 3)
    assert axis.extend_to(np.array([-2.0, 3.0])) == axis
    extended = axis.extend_to(np.array([0.0, 763.0]))
    assert list(extended.compute_tick_labels().values()) == ["−2", "−1", "0", "1", "2", "800"]
    assert extended.margins == [(0.88, 1)] and extended.to_axes_coordinates(800) == pytest.approx(1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (format_number(160_123.0), "160,100"),
        (format_number(1.23e-7, ".2g"), "1.2×10⁻⁷"),
        (format_number(-1e12), "−10¹²"),
        (format_score(160_123.4), "160,123"),
        (format_score(4.6e10), "4.6×10¹⁰"),
        (format_score(-1e-9), "0.000"),
        (format_score(np.inf), "∞"),
    ],
)
def test_number_formatting(text, expected):
    assert text == expected


@pytest.mark.parametrize("name", explore.names())
@settings(max_examples=20, derandomize=True, deadline=None)
@given(data=st.data())
def test_settings_round_trip_through_query_string(name, data):
    explorer, point = getattr(explore, name), st.tuples(st.floats(-1e9, 1e9), st.floats(-1e9, 1e9))
    defaults = explorer.resolve_values()
    values = defaults | {"seed": data.draw(st.integers(0, 999_999))}
    for key, control in explorer.controls.items():
        values[key] = data.draw(
            st.sampled_from([None, 0, 77] if isinstance(control, Timeline) else control.stops)
        )
    if "edits" in values:
        values["edits"] = Edits(data.draw(st.dictionaries(st.integers(0, 99), point)), (data.draw(point),))
    fields = dict(parse_qsl(query_string.format_query(name, values, defaults), keep_blank_values=True))
    assert query_string.parse_query(fields | {"theme": "dark"}, explorer.controls, defaults) == values


@pytest.mark.parametrize(
    "field",
    [
        "seed=2.7",
        "size=many",
        "size=1e9",
        "method=best",
        "iterations=-1",
        "edits=1",
        "edits=a:b",
        "place=NaN",
    ],
)
def test_invalid_query_error_names_the_setting(field):
    with pytest.raises(ValueError, match=field.partition("=")[0]):
        query_string.parse_query(dict(parse_qsl(field)), explore.vem.controls, explore.vem.resolve_values())


def test_panels_with_equal_axes_share_margins():
    axis = Axis("y", 0, 1)
    picture = Picture(
        [Panel([Line([0, 1], [0, maximum])], Axis("x", 0, 1), axis) for maximum in (1, 7.5, 40)], ""
    )
    assert {panel.axes[1].ends for panel in picture.drawn} == {(None, 40)}
