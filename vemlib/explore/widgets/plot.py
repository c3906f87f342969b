"""Render a panel with bqplot, sending the browser only what differs from the previous panel.

The bqplot scales always run from 0 to 1, and marks are converted to axes coordinates, so any axes can be drawn.
"""

from collections.abc import Callable
from html import escape
from typing import Any

import bqplot as bq
import ipywidgets as widgets
import numpy as np

from vemlib._utils.number_format import measure_text_width
from vemlib.explore.widgets.inputs import create_box
from vemlib.explore.widgets.page_assets import to_css_colour
from vemlib.plotting.axis import Axis
from vemlib.plotting.figure_spec import Band, Bars, Line, Mark, Panel, Points, Text

MAX_SMALL_SCATTER_SIZE = 32  # points
# Called with the points, the row that was dragged (one past the last for a new point) and its new position.
PointCallback = Callable[[Points, int, tuple[float, float]], None]

EDIT_HINT = " (drag, or click to add)"


class Plot(widgets.VBox):
    """The widget of one panel. The title and legend are above the axes, where they cover no data."""

    def __init__(self, letter: str, on_point_move: PointCallback) -> None:
        self._on_point_move = on_point_move
        self._scales = {name: bq.LinearScale(min=0, max=1, allow_padding=False) for name in "xy"}
        self._heading = widgets.HTML(_dom_classes=["vem-heading"])
        self._axes = widgets.HTML(_dom_classes=["vem-axes"])
        no_margin = dict.fromkeys(["top", "right", "bottom", "left"], 0)
        self.figure = bq.Figure(fig_margin=no_margin, padding_y=0, display_toolbar=False)
        self._frame = create_box("frame", self._axes, self.figure)
        self._panel: Panel | None = None
        self._mark_cache: dict[tuple[type, int], Any] = {}
        self._dragged_mark: Any = None  # the mark that the user is dragging, which must not be redrawn
        super().__init__(
            [self._heading, self._frame], layout={"grid_area": letter}, _dom_classes=["vem-plot"]
        )

    def show(self, panel: Panel, update_large_scatters: bool = True) -> None:
        """Render `panel`. Large scatter marks, which are slow, are skipped unless `update_large_scatters`."""
        before, self._panel = self._panel, panel
        if before is None or before.axes != panel.axes:
            self._show_axes(*panel.axes)
        legend = "".join(_format_legend_entry(mark) for mark in panel.marks if mark.label)
        self._heading.value = f"<b>{escape(panel.title)}</b>{legend}" if panel.title else legend
        bqplot_marks = []
        for position, mark in enumerate(panel.marks):
            mark_class, state = _convert_mark(mark, panel)
            if (mark_class, position) not in self._mark_cache:
                self._mark_cache[mark_class, position] = self._create_mark(mark_class, position, state)
            bqplot_marks.append(self._mark_cache[mark_class, position])
            is_deferred = not update_large_scatters and _is_large_scatter(mark_class, state)
            if bqplot_marks[-1] is not self._dragged_mark and not is_deferred:
                _update_traits(bqplot_marks[-1], state)
        self.figure.marks = bqplot_marks

    def _show_axes(self, x: Axis, y: Axis) -> None:
        """Draw both axes from one piece of HTML, so that a tick and its label can only change together.

        bqplot's own axes redraw after each trait, and then again from a timer with stale labels.
        """
        y_tick_width = 12 + 8 * max([3, *map(measure_text_width, y.compute_tick_labels().values())])  # pixels
        # The right margin has room for half of the last tick label.
        right_margin = 4 * max([5.5, *map(measure_text_width, x.compute_tick_labels().values())])
        left_margin = y_tick_width + (14 if y.label else 0)
        self._frame.layout.margin = f"8px {right_margin}px 36px {left_margin}px"
        axes_html = _format_axis(x, "x", "left") + _format_axis(y, "y", "bottom")
        self._axes.value = f'<div style="--tick-label-width:{y_tick_width}px">{axes_html}</div>'

    def _create_mark(self, mark_class: type, position: int, state: dict[str, Any]) -> Any:
        """Create the bqplot mark at index `position` of the panel. A scatter mark reports drags and clicks."""
        widget = mark_class(scales=self._scales, enable_hover=False, **state)
        if mark_class is not bq.Scatter:
            return widget

        def report_position(row: int, x: float, y: float) -> None:
            assert self._panel is not None
            points, (x, y) = self._panel.marks[position], np.clip([x, y], 0, 1).tolist()
            if isinstance(points, Points):
                x_axis, y_axis = self._panel.axes
                self._on_point_move(points, row, (_to_data_value(x_axis, x), _to_data_value(y_axis, y)))

        def on_drag(_: Any, event: dict[str, Any]) -> None:
            self._dragged_mark = widget if event["event"] == "drag" else None
            if None not in event["point"].values():  # a click without movement has no coordinates
                report_position(event["index"], **event["point"])

        def on_y_change(change: Any) -> None:
            assert self._panel is not None
            # bqplot appends the new point itself, so the widget then has more than the picture.
            if len(widget.y) > (row := np.size(getattr(self._panel.marks[position], "y", ()))):
                report_position(row, widget.x[-1], widget.y[-1])

        widget.on_drag(on_drag)
        widget.on_drag_end(on_drag)
        widget.observe(on_y_change, "y")
        return widget


def _format_axis(axis: Axis, name: str, side: str) -> str:
    """Return the HTML of an axis's margins, ticks and label, positioned by the CSS property `side`."""
    margins = "".join(
        f'<i style="{side}:{start:.0%};--length:{end - start:.0%}"></i>' for start, end in axis.margins
    )
    ticks = "".join(
        f'<div style="{side}:{float(axis.to_axes_coordinates(tick)):.2%}"><span>{escape(text)}</span></div>'
        for tick, text in axis.compute_tick_labels().items()
    )
    return f'<div class="vem-axis vem-{name}">{margins}{ticks}<b>{escape(axis.label)}</b></div>'


def _to_data_value(axis: Axis, coordinate: float) -> float:
    """Convert an axes coordinate to a data value, rounded to the pointer's precision to keep URLs short."""
    value = axis.to_data_value(coordinate)
    return round(value, 4 - int(np.log10(value if axis.log else axis.high - axis.low)))


def _update_traits(widget: Any, state: dict[str, Any]) -> None:
    """Set the traits of `widget` that differ from `state`, in one message."""
    with widget.hold_sync():
        for name, new in state.items():
            old = getattr(widget, name)
            if not (np.array_equal(old, new, equal_nan=True) if name in "xy" else np.array_equal(old, new)):
                setattr(widget, name, new)


def _convert_mark(mark: Mark, panel: Panel) -> tuple[type, dict[str, Any]]:
    """Return the bqplot class that draws a mark, and its trait values."""
    x, y = panel.compute_axes_coordinates(mark)
    y = np.where(np.isnan(x), np.nan, y)  # bqplot leaves a gap only for a missing y
    curve_count = max(len(y), 1) if y.ndim == 2 else 1
    if curve_count == 1:  # bqplot takes a matrix only for several curves
        x, y = (x.ravel(), y.ravel()) if y.size else (np.empty(0), np.empty(0))
    state = {
        "x": x,
        "y": y,
        "colors": [to_css_colour(mark.colour)] * curve_count,
        "opacities": [mark.opacity] * curve_count,
    }
    match mark:
        case Line():
            return bq.Lines, state | {"fill": "none", "stroke_width": mark.width, "line_style": mark.style}
        case Band() | Bars():
            return bq.Lines, state | {"fill": "inside", "stroke_width": 0}
        case Text():
            return bq.Label, state | {"text": np.array([mark.text]), "align": "middle", "default_size": 13}
        case Points():
            return bq.Scatter, state | _make_scatter_traits(mark)
    raise TypeError(f"a panel cannot hold {mark!r}: expected a Line, Band, Bars, Points or Text")


def _make_scatter_traits(mark: Points) -> dict[str, Any]:
    """Return the trait values that only a `bq.Scatter` has: its markers, and how they can be moved or added."""
    moves_x, moves_y = mark.moves or (True, True)
    return {
        "default_size": round(np.pi / 4 * mark.size**2),
        "fill": not mark.hollow,
        "stroke_width": 1.5 if mark.hollow else 0,
        "enable_move": mark.editable or mark.moves is not None,
        "restrict_x": not moves_y,
        "restrict_y": not moves_x,
        "interactions": {"click": "add"} if mark.editable else {},
    }


def _is_large_scatter(mark_class: type, state: dict[str, Any]) -> bool:
    """Return whether the mark is a scatter of more than `MAX_SMALL_SCATTER_SIZE` points."""
    return mark_class is bq.Scatter and len(state["y"]) > MAX_SMALL_SCATTER_SIZE


def _format_legend_entry(mark: Mark) -> str:
    """Return the HTML of a mark's legend entry."""
    default_symbol = "hollow" if getattr(mark, "hollow", False) else type(mark).__name__.lower()
    symbol = getattr(mark, "style", default_symbol)
    style = escape(f"color:{to_css_colour(mark.colour)};opacity:{min(1, mark.opacity + 0.15):.2f}")
    hint = EDIT_HINT if getattr(mark, "editable", False) else ""
    return f'<span><i class="vem-{symbol}" style="{style}"></i>{escape(mark.label)}{hint}</span>'
