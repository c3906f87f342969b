"""The figure specification, as plain data: panels of points, lines, bands and bars, a sentence and some scores.

`vemlib.explore.widgets` renders a `Picture` in the browser, and `matplotlib_backend` as a static image.
"""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from string import ascii_uppercase
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from vemlib._utils.arrays import Array
from vemlib.plotting import palette
from vemlib.plotting.axis import Axis


@dataclass(frozen=True, eq=False)
class Mark:
    """The base class of the graphical elements of a panel. A mark with a label appears in its panel's legend.

    Attributes
    ----------
    label, colour : str
    opacity : float

    Examples
    --------
    >>> from vemlib.explore import Line, palette
    >>> Line([0, 1], [0, 1], label="test", colour=palette.TEST, opacity=0.5).label
    'test'
    """

    _: KW_ONLY
    label: str = ""
    colour: str = palette.FIT
    opacity: float = 1.0

    def get_outlines(self) -> tuple[Array, Array]:
        """Return the x and y coordinates of the vertices of the mark."""
        mark: Any = self  # each subclass declares its own x and y
        return np.asarray(mark.x, dtype=float), np.asarray(mark.y, dtype=float)


@dataclass(frozen=True, eq=False)
class Line(Mark):
    """One curve, or one for each row of a two-dimensional y. NaN leaves a gap.

    Attributes
    ----------
    x : array-like of shape (G,)
    y : array-like of shape (G,) or (curves, G)
    style : {"solid", "dashed", "dotted"}
    width : float

    Examples
    --------
    >>> from vemlib.explore import Line
    >>> two_curves = Line([0, 1, 2], [[0, 1, 2], [0, 1, 4]], style="dashed")
    """

    x: ArrayLike
    y: ArrayLike
    _: KW_ONLY
    style: Literal["solid", "dashed", "dotted"] = "solid"
    width: float = 2.5


@dataclass(frozen=True, eq=False)
class Band(Mark):
    """The area between two curves. Several rows give nested bands, darker where they overlap.

    Attributes
    ----------
    x : array-like of shape (G,)
    lower, upper : array-like of shape (G,) or (bands, G)
    opacity : float

    Examples
    --------
    >>> from vemlib.explore import Band
    >>> widening = Band([0, 1], lower=[-1, -2], upper=[1, 2])
    """

    x: ArrayLike
    lower: ArrayLike
    upper: ArrayLike
    _: KW_ONLY
    opacity: float = 0.18

    def get_outlines(self) -> tuple[Array, Array]:
        """Return the x and y of the corners, one row for each band."""
        x, lower, upper = np.broadcast_arrays(np.atleast_2d(self.x), self.lower, self.upper)
        return np.hstack([x, x[:, ::-1]]), np.hstack([lower, upper[:, ::-1]])


@dataclass(frozen=True, eq=False)
class Bars(Mark):
    """Rectangles centred on x, from `bottom` up to `top`.

    Attributes
    ----------
    x, top, width, bottom : float or array-like of shape (B,)
    opacity : float

    Examples
    --------
    >>> from vemlib.explore import Bars
    >>> counts = Bars([1, 2, 3], top=[5, 8, 2])
    """

    x: ArrayLike
    top: ArrayLike
    _: KW_ONLY
    width: ArrayLike = 0.8
    bottom: ArrayLike = 0.0
    opacity: float = 0.8

    def get_outlines(self) -> tuple[Array, Array]:
        """Return the x and y of the corners, one row for each bar."""
        x, top, width, bottom = np.broadcast_arrays(np.atleast_1d(self.x), self.top, self.width, self.bottom)
        left, right = x - width / 2, x + width / 2
        return np.column_stack([left, right, right, left]), np.column_stack([bottom, bottom, top, top])


@dataclass(frozen=True, eq=False)
class Points(Mark):
    """The markers of a scatter plot.

    Attributes
    ----------
    x, y : array-like of shape (T,)
    colour : str
    size : float
        The diameter in pixels.
    hollow : bool
    editable : bool
        Whether points can be dragged, and added by a click. The explorer receives the changes as `edits`.
    moves : (str or None, str or None), optional
        Makes a single point a handle, whose x and y set the two sliders named (None fixes that coordinate).

    Examples
    --------
    >>> from vemlib.explore import Points
    >>> handle = Points([0.5], [0], size=14, moves=("centre", None))
    """

    x: ArrayLike
    y: ArrayLike
    _: KW_ONLY
    colour: str = palette.DATA
    size: float = 7.0
    hollow: bool = False
    editable: bool = False
    moves: tuple[str | None, str | None] | None = None


@dataclass(frozen=True, eq=False)
class Text(Mark):
    """A short annotation, centred on (x, y).

    Attributes
    ----------
    x, y : float
    text, colour : str

    Examples
    --------
    >>> from vemlib.explore import Text
    >>> note = Text(0.5, 1.0, "λ = 0")
    """

    x: float
    y: float
    text: str
    _: KW_ONLY
    colour: str = palette.DATA


@dataclass(frozen=True, eq=False)
class Panel:
    """One plot. Later marks are drawn on top of earlier ones.

    Attributes
    ----------
    marks : sequence of Mark
    x, y : Axis
    title : str

    Examples
    --------
    >>> from vemlib.explore import Axis, Line, Panel
    >>> panel = Panel([Line([0, 1], [0, 1])], Axis("x", 0, 1), Axis("y", 0, 1), "A line")
    """

    marks: Sequence[Mark]
    x: Axis
    y: Axis
    title: str = ""

    @cached_property
    def axes(self) -> tuple[Axis, Axis]:
        """The x and y axes as drawn, with the overflow margins that are needed to contain every mark."""
        outlines = [mark.get_outlines() for mark in self.marks]
        x = np.concatenate([[], *(mark_x.ravel() for mark_x, _ in outlines)])
        y = np.concatenate([[], *(mark_y.ravel() for _, mark_y in outlines)])
        return self.x.extend_to(x), self.y.extend_to(y)

    def compute_axes_coordinates(self, mark: Mark) -> tuple[Array, Array]:
        """Return a mark's vertices in axes coordinates, from (0, 0) at the bottom left to (1, 1) at the top right."""
        (x_axis, y_axis), (x, y) = self.axes, mark.get_outlines()
        return x_axis.to_axes_coordinates(x), y_axis.to_axes_coordinates(y)


@dataclass(frozen=True, eq=False)
class Picture:
    """A figure: panels, a caption that describes them, and named scores.

    Attributes
    ----------
    panels : sequence of Panel
    sentence : str
    scores : dict of numbers or text
    layout : str
        Places the panels A, B, C… on a grid whose rows end in semicolons: "AAB;AAC" is one large panel
        with two small ones on its right. By default they form one row.
    ran, code : str
        A description of the computation, and Python code that reproduces its numbers.

    Examples
    --------
    >>> from vemlib.explore import Axis, Panel, Picture
    >>> empty = Panel([], Axis("x", 0, 1), Axis("y", 0, 1))
    >>> Picture([empty] * 3, "Nothing yet.", {"Points": 0}, layout="AAB;AAC").grid
    ['AAB', 'AAC']
    """

    panels: Sequence[Panel]
    sentence: str
    scores: Mapping[str, float | str] = field(default_factory=dict)
    layout: str = ""
    _: KW_ONLY
    ran: str = ""
    code: str = ""

    def __post_init__(self) -> None:
        if set("".join(self.grid)) != set(self.panel_letters) or len({len(row) for row in self.grid}) > 1:
            raise ValueError(
                f"layout is {self.layout!r}, but must contain exactly the panel letters {self.panel_letters!r}, "
                "in rows of equal length"
            )

    @cached_property
    def drawn(self) -> list[Panel]:
        """The panels as drawn. Panels with equal y axes get the same overflow margins, so that they are comparable."""
        return [self._share_y_margins(panel) for panel in self.panels]

    def _share_y_margins(self, panel: Panel) -> Panel:
        """Return `panel`, with its y margins extended to those of every panel that has an equal y axis."""
        _, y_axis = panel.axes
        all_ends = {end for other in self.panels if other.y == panel.y for end in other.axes[1].ends}
        other_ends = all_ends - {None, *y_axis.ends}
        return replace(panel, y=y_axis.extend_to(np.array([*other_ends]))) if other_ends else panel

    @property
    def footnote(self) -> str:
        """The description `ran`, followed by an explanation of overflow margins if any axis has one."""
        has_margin = any(axis.margins for panel in self.panels for axis in panel.axes)
        footnote = f"{self.ran} A hatched margin is not to scale." if has_margin else self.ran
        return footnote.strip()

    @property
    def panel_letters(self) -> str:
        """The letter that identifies each panel in `layout`."""
        return ascii_uppercase[: len(self.panels)]

    @property
    def grid(self) -> list[str]:
        """The rows of the layout, each as a string of panel letters."""
        return (self.layout or self.panel_letters).split(";")
