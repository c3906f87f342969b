"""The matplotlib back end: draw a `Picture` as a static image, and define the style of all figures."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from vemlib._utils.number_format import format_score, measure_text_width
from vemlib.plotting import fonts, palette
from vemlib.plotting.axis import Axis
from vemlib.plotting.figure_spec import Band, Bars, Line, Mark, Panel, Picture, Points, Text

STYLE: Any = {
    "figure.figsize": (7.5, 3.8),
    "figure.dpi": 90,
    "figure.facecolor": "white",
    "figure.constrained_layout.use": True,
    "font.size": 11,
    "text.color": palette.DATA,
    "axes.prop_cycle": cycler(color=palette.CYCLE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": palette.MUTED,
    "axes.labelcolor": palette.DATA,
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#eceff3",
    "xtick.color": "#566070",
    "ytick.color": "#566070",
    "lines.linewidth": 2,
    "lines.markersize": 5,
    "legend.fontsize": 9.5,
    "legend.edgecolor": "none",
    "legend.framealpha": 0.85,
}
OVERFLOW_MARGIN_STYLE: Any = {
    "facecolor": (1, 1, 1, 0.6),
    "edgecolor": "#c5cad0",
    "hatch": "///",
    "linewidth": 0.8,
    "zorder": 99,
}
CHARACTERS_PER_INCH = 13
CAPTION_WIDTH = 115  # characters


def render_png(picture: Picture) -> bytes:
    """Return the picture, with its sentence and scores, as the bytes of a PNG file."""
    buffer = io.BytesIO()
    create_figure(picture).savefig(buffer, format="png", metadata={"Software": None})
    return buffer.getvalue()


def render_svg(picture: Picture) -> bytes:
    """Return the picture as the bytes of an SVG file. Text is stored as text, so the viewer's fonts render it."""
    buffer = io.BytesIO()
    with mpl.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        create_figure(picture).savefig(buffer, format="svg")
    return buffer.getvalue()


def create_figure(picture: Picture, figure_factory: Callable[..., Figure] = Figure) -> Figure:
    """Draw the picture and its caption on the figure `figure_factory(figsize=...)`, and return that figure."""
    caption_lines = _format_caption(picture)
    row_count = len(set(picture.grid))
    panels_height = 4.3 if row_count == 1 else 1.2 + 2.7 * row_count
    # Labels may be a user's column names: they can be in any script, and a dollar sign does not start a formula.
    text_style = {"text.parse_math": False, "font.family": fonts.select_fonts(picture).families}
    with mpl.rc_context(STYLE | text_style):
        figure = figure_factory(figsize=(10, panels_height + 0.2 * len(caption_lines)))
        axes_by_letter = figure.subplot_mosaic(";".join(picture.grid))
        for letter, panel in zip(picture.panel_letters, picture.drawn, strict=True):
            draw(panel, axes_by_letter[letter])
        figure.supxlabel("\n".join(caption_lines), x=0.01, ha="left", fontsize=11)
    return figure


def draw(panel: Panel, axes: Axes) -> None:
    """Draw one panel on matplotlib axes, whose limits are set to the panel's.

    Parameters
    ----------
    panel : Panel
    axes : matplotlib.axes.Axes

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from vemlib.explore import Axis, Panel, still
    >>> still.draw(Panel([], Axis("age", 0, 18), Axis("height", 0, 2)), plt.gca())
    >>> plt.gca().get_xlabel()
    'age'
    """
    width = CHARACTERS_PER_INCH * axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi
    x_axis, y_axis = panel.axes
    _draw_axis(x_axis, axes, "x", max_label_width=max(width, 40))
    _draw_axis(y_axis, axes, "y", max_label_width=np.inf)
    axes.minorticks_off()
    legend_entries = []
    for z_order, mark in enumerate(panel.marks, start=2):
        artist = _draw_mark(mark, panel, axes, z_order)
        if artist and mark.label:
            legend_entries.append((artist, mark.label))
    legend_row_count = _draw_legend(legend_entries, axes, width) if legend_entries else 0
    title_lines = _wrap_text(panel.title, max(0.95 * width, 30))
    axes.set_title("\n".join(title_lines), pad=6 + 15 * legend_row_count)


def _format_caption(picture: Picture) -> list[str]:
    """Return the picture's sentence, scores and footnote as wrapped lines."""
    scores = "     ".join(
        f"{name}: {format_score(score)}".replace(" ", "\N{NO-BREAK SPACE}")
        for name, score in picture.scores.items()
    )
    paragraphs = (picture.sentence, scores, picture.footnote)
    return [line for paragraph in paragraphs for line in _wrap_text(paragraph, CAPTION_WIDTH)]


def _draw_axis(axis: Axis, axes: Axes, name: Literal["x", "y"], max_label_width: float) -> None:
    """Set the scale, ticks, label and limits of one matplotlib axis, and hatch its overflow margins.

    Every second tick is dropped if the labels together are wider than `max_label_width` characters.
    """
    uncompressed = replace(axis, ends=(None, None))  # matplotlib's scale has no overflow margins
    ticks = {
        uncompressed.to_data_value(float(axis.to_axes_coordinates(value))): label
        for value, label in axis.compute_tick_labels().items()
    }
    if sum(measure_text_width(label) + 2 for label in ticks.values()) > max_label_width:
        ticks = dict(list(ticks.items())[::-2])
    axes.set(**{f"{name}scale": "log" if axis.log else "linear"})
    axes.set(**{f"{name}ticks": list(ticks), f"{name}ticklabels": list(ticks.values())})
    axes.set(**{f"{name}label": axis.label, f"{name}lim": (axis.low, axis.high)})
    draw_span = axes.axvspan if name == "x" else axes.axhspan
    for start, end in axis.margins:
        draw_span(uncompressed.to_data_value(start), uncompressed.to_data_value(end), **OVERFLOW_MARGIN_STYLE)


def _draw_legend(entries: list[tuple[Artist, str]], axes: Axes, max_width: float) -> int:
    """Draw a legend above the axes, in as many columns as fit in `max_width` characters. Return its row count."""
    artists, labels = zip(*entries, strict=True)
    column_count = len(labels)
    while column_count > 1 and _estimate_legend_width(labels, column_count) > max_width:
        column_count -= 1
    placement: Any = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0, "columnspacing": 1}
    axes.legend(artists, labels, ncols=column_count, handletextpad=0.4, **placement)
    return math.ceil(len(labels) / column_count)


def _estimate_legend_width(labels: Sequence[str], column_count: int) -> int:
    """Return the approximate width of a legend, in characters."""
    columns = np.array_split([len(label) for label in labels], column_count)
    return sum(6 + label_lengths.max() for label_lengths in columns)


def _wrap_text(text: str, width: float) -> list[str]:
    """Split `text` into lines about as wide as `width` Latin characters, allowing for double-width scripts."""
    return textwrap.wrap(text, max(int(width * len(text) / max(measure_text_width(text), 1)), 1))


def _draw_mark(mark: Mark, panel: Panel, axes: Axes, z_order: int) -> Artist | None:
    """Draw one mark of `panel`, and return its legend handle, or None for a `Line` with no curves."""
    style: Any = {"color": mark.colour, "alpha": mark.opacity, "zorder": z_order, "transform": axes.transAxes}
    x, y = panel.compute_axes_coordinates(mark)
    match mark:
        case Line():
            x, y = np.broadcast_arrays(x, np.atleast_2d(y))
            lines = axes.plot(x.T, y.T, linestyle=mark.style, linewidth=0.8 * mark.width, **style)
            return lines[0] if lines else None
        case Band() | Bars():
            corners: Any = np.stack([x, y], axis=-1)
            return axes.add_collection(PolyCollection(corners, linewidth=0, **style), autolim=False)
        case Points():
            face_colour = "none" if mark.hollow else mark.colour
            edge_width = 1.2 if mark.hollow else 0
            return axes.plot(x, y, "o", markersize=0.8 * mark.size, mfc=face_colour, mew=edge_width, **style)[
                0
            ]
        case Text():
            return axes.text(float(x), float(y), mark.text, ha="center", va="center", clip_on=True, **style)
    raise TypeError(f"a panel cannot hold {mark!r}: expected a Line, Band, Bars, Points or Text")
