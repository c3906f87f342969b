"""An axis: the mapping from data values to axes coordinates, and the ticks.

The limits stay fixed while a control changes, yet no mark is clipped. When a mark exceeds a limit, that end of the
axis becomes a hatched *overflow margin*, into which all values beyond it are compressed logarithmically. Marks are
faded there, because they are not to scale.
"""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vemlib._utils.arrays import Array
from vemlib._utils.number_format import format_number, format_scientific

MARGIN_WIDTH = 0.12  # as a fraction of the axis length
OVERFLOW_TOLERANCE = 0.002  # a mark that exceeds a limit by at most this fraction of the axis needs no margin
MAX_MAGNITUDE = 1e300  # replaces infinity


class _Margin(NamedTuple):
    """The parameters of the compression within one overflow margin."""

    start: float  # the axes coordinate of its inner edge
    direction: int  # −1 at the low end of the axis, and 1 at the high end
    log_extent: float  # log(1 + the uncompressed length that it contains / MARGIN_WIDTH)


@dataclass(frozen=True)
class Axis:
    """An axis from `low` to `high`. Values beyond these limits are compressed into hatched overflow margins.

    Attributes
    ----------
    label : str
    low, high : float
    log : bool
    ticks : dict, optional
        Maps values to tick labels. By default the ticks are at round numbers.
    ends : (float or None, float or None)
        The outermost value of the low and the high overflow margin, or None without one. Set by `extend_to`.

    Examples
    --------
    >>> from vemlib.explore import Axis
    >>> print(Axis("λ", 1, 100, log=True).to_axes_coordinates(10).round(2))
    0.5
    """

    label: str
    low: float
    high: float
    _: KW_ONLY
    log: bool = False
    ticks: Mapping[float, str] | None = None
    ends: tuple[float | None, float | None] = (None, None)

    def __post_init__(self) -> None:
        lower_bound = 0 if self.log else -np.inf
        if not lower_bound < self.low < self.high < np.inf:
            raise ValueError(
                f"the axis {self.label!r} has low={self.low:g} and high={self.high:g}, "
                f"but must satisfy {lower_bound:g} < low < high < inf"
            )

    def extend_to(self, values: Array) -> "Axis":
        """Return this axis with an overflow margin at each limit that `values` exceed. NaN is ignored."""
        values = np.append(values, [end for end in self.ends if end is not None])
        minimum, maximum = np.fmin.reduce(values, initial=self.low), np.fmax.reduce(values, initial=self.high)
        min_coordinate, max_coordinate = self._normalise([minimum, maximum])
        low_end = high_end = None
        if min_coordinate < -OVERFLOW_TOLERANCE:
            low_end = self._round_outwards(minimum, self.low, direction=-1)
        if max_coordinate > 1 + OVERFLOW_TOLERANCE:
            high_end = self._round_outwards(maximum, self.high, direction=1)
        return replace(self, ends=(low_end, high_end))

    @property
    def margins(self) -> list[tuple[float, float]]:
        """The interval of axes coordinates that each overflow margin occupies."""
        intervals = [(0, MARGIN_WIDTH), (1 - MARGIN_WIDTH, 1)]
        return [interval for interval, end in zip(intervals, self.ends, strict=True) if end is not None]

    def to_axes_coordinates(self, values: ArrayLike) -> Array:
        """Convert data values to axes coordinates, which run from 0 at the low end to 1 at the high end.

        Values in an overflow margin (see `extend_to`) are compressed logarithmically.
        """
        coordinates = self._normalise(values)
        for start, direction, log_extent in self._iterate_margins():
            depth = np.log1p(np.maximum(direction * (coordinates - start), 0) / MARGIN_WIDTH)
            coordinates = np.where(
                depth > 0, start + direction * MARGIN_WIDTH * depth / log_extent, coordinates
            )
        return coordinates

    def to_data_value(self, coordinate: float) -> float:
        """Convert an axes coordinate to a data value. This is the inverse of `to_axes_coordinates`."""
        for start, direction, log_extent in self._iterate_margins():
            depth = direction * (coordinate - start) / MARGIN_WIDTH
            if depth > 0:
                coordinate = start + direction * MARGIN_WIDTH * float(np.expm1(depth * log_extent))
                break
        if self.log:
            return float(np.exp(np.log(self.low) + coordinate * np.log(self.high / self.low)))
        return self.low + (self.high - self.low) * coordinate

    def compute_tick_labels(self) -> Mapping[float, str]:
        """Return the label of each tick value: `ticks` if given, and otherwise up to seven round numbers.

        An overflow margin has a single tick, at its outer end.
        """
        ticks = self._compute_default_ticks() if self.ticks is None else self.ticks
        inner_ticks = {value: label for value, label in ticks.items() if not self._is_in_margin(value)}
        end_ticks = {end: self._format_tick(end) for end in self.ends if end is not None}
        return dict(sorted((inner_ticks | end_ticks).items()))

    def _is_in_margin(self, value: float) -> bool:
        """Return whether the uncompressed position of `value` overlaps an overflow margin."""
        return any(
            start - OVERFLOW_TOLERANCE < self._normalise(value) < end + OVERFLOW_TOLERANCE
            for start, end in self.margins
        )

    def _iterate_margins(self) -> Iterator[_Margin]:
        """Yield the compression parameters of each overflow margin that the axis has."""
        for end, start, direction in zip(self.ends, (MARGIN_WIDTH, 1 - MARGIN_WIDTH), (-1, 1), strict=True):
            if end is not None:
                extent = direction * (self._normalise(end) - start) / MARGIN_WIDTH
                yield _Margin(start, direction, float(np.log1p(extent)))

    def _normalise(self, values: ArrayLike) -> Array:
        """Map `low` to 0 and `high` to 1, without compressing the margins. Only NaN gives a non-finite result."""
        array = self._clip_to_finite(np.asarray(values, dtype=float))
        if self.log:
            return (np.log(array) - np.log(self.low)) / np.log(self.high / self.low)
        span = self.high - self.low
        max_offset = MAX_MAGNITUDE * min(span, 1)
        return np.clip(array - self.low, -max_offset, max_offset) / span

    def _clip_to_finite(self, values: Array | float) -> Array:
        """Clip `values` to finite numbers, which are positive on a logarithmic axis."""
        return np.clip(values, 1 / MAX_MAGNITUDE if self.log else -MAX_MAGNITUDE, MAX_MAGNITUDE)

    @property
    def _tick_step(self) -> float:
        """The smallest step of 1, 2 or 5 times a power of ten that gives at most seven ticks."""
        min_step = (self.high - self.low) / 6.5
        candidates = 10 ** np.floor(np.log10(min_step)) * np.array([1, 2, 5, 10])
        return next(float(step) for step in candidates if step >= min_step)

    def _round_outwards(self, value: float, limit: float, direction: int) -> float:
        """Round `value`, which exceeds `limit`, down (direction −1) or up (1), so that a margin seldom changes."""
        value = float(self._clip_to_finite(value))
        if self.log:
            return float(10 ** (direction * np.ceil(direction * np.log10(value) - 1e-9)))
        unit = max(self._tick_step, 10 ** np.floor(np.log10(abs(value - limit))))
        return float(direction * np.ceil(direction * value / unit - 1e-9) * unit) + 0.0  # turns −0.0 into 0.0

    def _compute_default_ticks(self) -> Mapping[float, str]:
        """Return labelled ticks at multiples of `_tick_step`, or at powers of ten if a log axis spans several."""
        if self.log:
            powers = range(int(np.ceil(np.log10(self.low))), int(np.floor(np.log10(self.high))) + 1)
            if len(powers) > 1:
                stride = len(powers) // 7 + 1
                return {10.0**power: self._format_tick(10.0**power) for power in powers[::stride]}
        step = self._tick_step
        first, last = int(np.ceil(self.low / step - 1e-9)), int(np.floor(self.high / step + 1e-9))
        return {index * step: self._format_tick(index * step) for index in range(first, last + 1)}

    def _format_tick(self, value: float) -> str:
        """Return the label of a tick, in scientific notation if `value` is extreme for this axis."""
        is_far_from_limits = abs(value) > max(1e6, 1e3 * abs(self.low), 1e3 * abs(self.high))
        if is_far_from_limits or (self.log and not 1e-3 <= value <= 1e3):
            return format_scientific(value)
        return format_number(value, ",.12g")
