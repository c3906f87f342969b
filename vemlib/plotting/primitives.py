"""Axes, marks and panels that many pictures share. `vemlib.explore.drawing` is their public path."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vemlib._utils.arrays import Array
from vemlib.plotting import palette
from vemlib.plotting.axis import Axis
from vemlib.plotting.figure_spec import Band, Bars, Line, Mark, Panel
from vemlib.predictive import Predictive

PERCENTAGE_TICK_STEPS = {0.3: 0.1, 0.6: 0.2, 1: 0.25}  # by the upper limit of the axis


def axis_for(label: str, values: ArrayLike, margin: float = 0.06, trim: float = 0) -> Axis:
    """Return an axis that covers `values`, except for the fraction `trim` at each end.

    Parameters
    ----------
    label : str
    values : array-like of shape (T,)
    margin, trim : float
        `margin` is the padding at each end, as a fraction of the values' range.

    Returns
    -------
    Axis

    Examples
    --------
    >>> from vemlib.explore.drawing import axis_for
    >>> axis_for("y", [0, 10], margin=0.1).high
    11.0
    """
    low, high = np.quantile(np.asarray(values), [trim, 1 - trim]).tolist()
    padding = margin * (high - low or abs(high) or 1)
    return Axis(label, low - padding, high + padding)


def true_line(x: ArrayLike, y: ArrayLike, label: str = "true curve") -> Line:
    """Return a line in the style that is reserved for the data-generating model.

    Parameters
    ----------
    x, y : array-like of shape (G,)
    label : str

    Returns
    -------
    Line

    Examples
    --------
    >>> from vemlib.explore.drawing import true_line
    >>> true_line([0, 1], [0, 1]).style
    'dashed'
    """
    return Line(x, y, label=label, colour=palette.TRUTH, style="dashed", width=2)


def bands(
    x: Array, prediction: Predictive, levels: Sequence[float] = (0.5, 0.8, 0.95), colour: str = palette.FIT
) -> list[Mark]:
    """Return nested prediction intervals along x, and the predictive median.

    Parameters
    ----------
    x : ndarray of shape (G,)
    prediction : Predictive
        With G rows.
    levels : sequence of float
        The probability of each interval.
    colour : str

    Returns
    -------
    [Band, Line]

    Examples
    --------
    >>> from vemlib import predictive
    >>> from vemlib.explore.drawing import bands
    >>> band, median = bands([0, 1], predictive.gaussian([0, 1], 0.3))
    >>> band.lower.shape
    (3, 2)
    """
    probabilities = np.array([prediction.band_probabilities(level) for level in levels])
    quantiles = prediction.ppf(np.append(probabilities.T, 0.5)[:, None])
    label = ", ".join(f"{100 * level:g}" for level in levels) + "% of new observations"
    lower, upper = np.split(quantiles[:-1], 2)
    return [
        Band(x, lower, upper, label=label, colour=colour, opacity=0.16),
        Line(x, quantiles[-1], label="median", colour=colour),
    ]


def share_axis(label: str, shares: ArrayLike) -> Axis:
    """Return a percentage axis that covers the fractions `shares`. An overflow margin would distort bars.

    Parameters
    ----------
    label : str
    shares : array-like of any shape, from 0 to 1

    Returns
    -------
    Axis

    Examples
    --------
    >>> from vemlib.explore.drawing import share_axis
    >>> share_axis("test points", [0.1, 0.5]).high
    0.6
    """
    high = next(limit for limit in PERCENTAGE_TICK_STEPS if np.max(shares) <= limit)
    step = PERCENTAGE_TICK_STEPS[high]
    tick_values = [index * step for index in range(round(high / step) + 1)]
    return Axis(label, 0, high, ticks={value: f"{value:.0%}" for value in tick_values})


def calibration_panel(
    pits: Sequence[Array], colours: Sequence[str] = (palette.FIT, palette.OTHER), label: str = "test points"
) -> Panel:
    """Return the histogram of one or two models' PIT values, which is uniform for a calibrated model.

    Parameters
    ----------
    pits : one or two ndarrays of shape (T,)
        Probability integral transforms, from `scores.pit`.
    colours : sequence of str
    label : str
        The label of the vertical axis.

    Returns
    -------
    Panel

    Examples
    --------
    >>> from vemlib.explore.drawing import calibration_panel
    >>> calibration_panel([[0.1, 0.4, 0.8]]).title
    'Calibration'
    """
    marks: list[Bars] = []
    width = 0.09 / len(pits)
    for index, (pit, colour) in enumerate(zip(pits, colours, strict=False)):
        counts, edges = np.histogram(pit, 10, (0, 1))
        centres = edges[:-1] + 0.005 + width * (index + 0.5)
        marks.append(Bars(centres, counts / len(pit), width=width, colour=colour))
    x = Axis("predicted probability of a lower value (PIT)", 0, 1)
    y = share_axis(label, np.array([bars.top for bars in marks]))
    return Panel([*marks, true_line([0, 1], [0.1, 0.1], "level if calibrated")], x, y, "Calibration")


def contours(x: Array, y: Array, z: Array, levels: Sequence[float], **line_options: Any) -> Line:
    """Return the contours of z as one `Line`, whose segments are separated by NaN.

    Parameters
    ----------
    x, y, z : ndarray of shape (X,), (Y,) and (Y, X)
    levels : sequence of float
    **line_options
        Passed to `Line`.

    Returns
    -------
    Line

    Examples
    --------
    >>> import numpy as np
    >>> from vemlib.explore.drawing import contours
    >>> x = np.linspace(-2, 2, 21)
    >>> circle = contours(x, x, np.hypot(x, x[:, None]), [1.0], style="dotted")
    """
    from contourpy import contour_generator

    generator: Any = contour_generator(x, y, z, line_type="Separate")
    vertices: list[ArrayLike] = [np.empty((0, 2))]
    for level in levels:
        for segment in generator.lines(level):
            vertices += [segment, [np.nan, np.nan]]
    x, y = np.vstack(vertices).T
    return Line(x, y, **line_options)
