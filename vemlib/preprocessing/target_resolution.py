"""Infer from tied targets whether they were rounded, or censored at a limit."""

import numpy as np

from vemlib._utils.arrays import Array

Limits = tuple[float, float]  # the lower and the upper censoring limit
NO_LIMITS: Limits = (-np.inf, np.inf)

# This fraction of the spacings must be integer multiples of the smallest. The rest may have been entered manually.
MIN_ON_GRID_FRACTION = 0.9
MIN_CENSORED_COUNT = 3
MIN_CENSORED_FRACTION = 0.03
MIN_CENSORING_Z_SCORE = 2  # A false limit would give zero probability to any target beyond it.


def estimate_resolution(y: Array) -> float:
    """Return the step to which the targets were rounded, or 0 if they were not.

    Targets without ties give 0, because an even grid is then the signal itself.
    """
    spacings = np.diff(np.unique(y))
    if not 0 < len(spacings) < len(y) - 1:
        return 0.0
    multiples = spacings / spacings.min()
    on_grid_fraction = np.mean(np.abs(multiples - multiples.round()) < 0.01)
    return float(spacings.min()) if on_grid_fraction >= MIN_ON_GRID_FRACTION else 0.0


def detect_limits(y: Array) -> Limits:
    """Return the minimum and maximum of y where their frequency indicates censoring, and otherwise ∓∞."""
    values, counts = np.unique(y, return_counts=True)
    if len(values) < 3:  # With both values censored, the scale of the noise would be unidentifiable.
        return NO_LIMITS
    lower = values[0] if _is_censoring_limit(values[0], counts[0], counts[1:4], len(y)) else -np.inf
    upper = values[-1] if _is_censoring_limit(values[-1], counts[-1], counts[-4:-1], len(y)) else np.inf
    return float(lower), float(upper)


def _is_censoring_limit(value: float, count: int, neighbour_counts: np.ndarray, row_count: int) -> bool:
    """Return whether an extreme `value` occurs often, and significantly more often than the adjacent values."""
    neighbour_count = neighbour_counts.max()
    # Zero is a natural limit, so it needs no significance test.
    min_excess = 0 if value == 0 else MIN_CENSORING_Z_SCORE * np.sqrt(count + neighbour_count)
    is_frequent = count >= max(MIN_CENSORED_COUNT, MIN_CENSORED_FRACTION * row_count)
    return bool(is_frequent and count - neighbour_count > min_excess)
