"""Infer which values a target can take: any real number, a proportion, an integer, a rating, or 0 and 1."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import numpy as np

from vemlib._utils.arrays import Array
from vemlib.preprocessing import validation
from vemlib.preprocessing.scaling import Data
from vemlib.preprocessing.target_resolution import (
    MIN_CENSORED_COUNT,
    MIN_CENSORED_FRACTION,
    NO_LIMITS,
    Limits,
)

MAX_ORDINAL_RANGE = 10  # between the lowest and the highest rating, as on a scale from 0 to 10
MAX_INTEGER_STD = 1000  # With a larger spread, a step of 1 is negligible.
MAX_COARSE_STD = 10  # Up to this spread, the likelihood of an integer is that of its whole rounding interval.
MIN_ROW_COUNT_FOR_BOUNDS = 20  # A smaller sample often lies between 0 and 1 by chance.


class TargetType(StrEnum):
    """The values of the `target_type` option of `vemlib.fit`."""

    CONTINUOUS = "continuous"
    PROPORTION = "proportion"
    INTEGER = "integer"
    COUNT = "count"
    ORDINAL = "ordinal"
    BINARY = "binary"


IMPLIED_BOUNDS = {
    TargetType.PROPORTION: (0.0, 1.0),
    TargetType.COUNT: (0.0, np.inf),
    TargetType.BINARY: (0.0, 1.0),
}


@dataclass(frozen=True)
class TargetSupport:
    """The type of a target, and the `bounds` outside which its probability is exactly 0."""

    type: TargetType = TargetType.CONTINUOUS
    bounds: Limits = NO_LIMITS

    @property
    def is_discrete(self) -> bool:
        return self.type not in (TargetType.CONTINUOUS, TargetType.PROPORTION)


def resolve_support(y: Array, target_type: str | None, bounds: Any) -> TargetSupport:
    """Return the support of y, given the options of `vemlib.fit`. Raise a `ValueError` if y lies outside it."""
    if target_type is None:
        resolved_type = infer_target_type(y)
        if bounds is not None and resolved_type is TargetType.PROPORTION:
            resolved_type = TargetType.CONTINUOUS
    else:
        names = [member.value for member in TargetType]
        resolved_type = TargetType(validation.check_choice(target_type, "target_type", names))
    low, high = IMPLIED_BOUNDS.get(resolved_type, NO_LIMITS) if bounds is None else _parse_bounds(bounds)
    validation.check_rows(
        (low <= y) & (y <= high), y, f"y must be within its bounds, from {low:g} to {high:g}"
    )
    support = TargetSupport(resolved_type, (low, high))
    if not support.is_discrete:
        return support

    validation.check_rows(
        y == np.round(y), y, f"y must be an integer for target_type={resolved_type.value!r}"
    )
    if resolved_type is TargetType.ORDINAL and np.ptp(y) > 10 * MAX_ORDINAL_RANGE:
        raise ValueError(
            f"y has a range of {np.ptp(y):g}, but target_type='ordinal' allows at most {10 * MAX_ORDINAL_RANGE}"
        )
    if bounds is None and y.min() >= 0 and resolved_type is TargetType.ORDINAL:
        low = 0.0
    return TargetSupport(resolved_type, (float(np.ceil(low)), float(np.floor(high))))


def apply_support(data: Data, y: Array, support: TargetSupport) -> Data:
    """Return `data` with the limits, the censoring and the rounding that `support` implies. y is in original units."""
    low, high = max(data.limits[0], support.bounds[0]), min(data.limits[1], support.bounds[1])
    if support.type is TargetType.ORDINAL:
        # An end of the scale is the declared bound, or else the extreme rating.
        low = support.bounds[0] if np.isfinite(support.bounds).all() else float(y.min())
        high = support.bounds[1] if np.isfinite(support.bounds[1]) else float(y.max())
    data = replace(data, limits=(low, high), censored=1.0 * (y == high) - (y == low))
    if not support.is_discrete:
        return data
    intervals = None
    if data.y_scale.spread <= MAX_COARSE_STD:
        intervals = data.y_scale.standardise(y + np.array([[-0.5], [0.5]]))
    return replace(data, resolution=1.0, rounding_intervals=intervals)


def infer_target_type(y: Array) -> TargetType:
    """Return the most specific `TargetType` that the values of y justify."""
    values, counts = np.unique(y, return_counts=True)
    if np.array_equal(values, [0, 1]):
        return TargetType.BINARY
    has_enough_rows = len(y) >= MIN_ROW_COUNT_FOR_BOUNDS
    if not _is_on_integer_grid(y, values):
        is_proportion = has_enough_rows and 0 <= values[0] < values[-1] <= 1
        return TargetType.PROPORTION if is_proportion else TargetType.CONTINUOUS
    min_end_count = max(MIN_CENSORED_COUNT, MIN_CENSORED_FRACTION * len(y))
    if has_enough_rows and np.ptp(values) <= MAX_ORDINAL_RANGE and counts[[0, -1]].min() >= min_end_count:
        return TargetType.ORDINAL
    return TargetType.COUNT if values[0] >= 0 else TargetType.INTEGER


def _is_on_integer_grid(y: Array, values: Array) -> bool:
    """Return whether y, with the distinct `values`, has ties and is on a grid of integers with step 1."""
    if not 1 < len(values) < len(y) or (values != np.round(values)).any() or y.std() > MAX_INTEGER_STD:
        return False
    return bool(np.gcd.reduce(np.diff(values).astype(np.int64)) == 1)


def _parse_bounds(bounds: Any) -> Limits:
    """Return `bounds` as two floats. None stands for no bound on that side."""
    try:
        low, high = bounds
        low, high = float(-np.inf if low is None else low), float(np.inf if high is None else high)
    except (TypeError, ValueError):
        raise ValueError(
            f"bounds must be a pair (low, high) of numbers or None, not {bounds!r:.100}"
        ) from None
    if not low < high:
        raise ValueError(f"bounds must have low < high, but is {bounds!r}")
    return low, high
