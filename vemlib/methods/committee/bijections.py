"""Increasing functions that map a target to the scale on which a member models it.

Each is linear beyond its `breakpoints`, so it is invertible everywhere, and all predicted moments are finite.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import boxcox, expit, inv_boxcox, logit

from vemlib._utils.arrays import Array


class TargetTransform(Protocol):
    """An increasing function z(y), with its derivative and its inverse."""

    def __call__(self, y: Array | float) -> Array: ...
    def compute_derivative(self, y: Array) -> Array: ...
    def inverse_transform(self, z: Array) -> Array: ...
    @property
    def breakpoints(self) -> tuple[Array, Array]: ...


@dataclass(frozen=True)
class BoxCoxTransform:
    """z = (sᵖ − 1) / p, or log s for p = 0, where s = (y + offset) / unit. The default is the identity.

    Outside `low` ≤ s ≤ `high` it is extrapolated linearly. So it is invertible for every z, and its inverse does
    not grow exponentially beyond the data, which would give y an infinite mean.
    """

    power: float = 1.0
    offset: float = 1.0
    unit: float = 1.0
    low: float = 1.0
    high: float = 1.0

    def __call__(self, y: Array | float) -> Array:
        """Return the transformed values z."""
        s = self._scale_and_clip(y)
        excess = (y + (self.offset - s * self.unit)) / self.unit  # this order keeps the precision of a tiny y
        return boxcox(s, self.power) + excess * s ** (self.power - 1)

    def compute_derivative(self, y: Array) -> Array:
        """Return dz/dy."""
        return self._scale_and_clip(y) ** (self.power - 1) / self.unit

    @property
    def breakpoints(self) -> tuple[Array, Array]:
        """The transformed values beyond which the transform is extrapolated linearly."""
        return boxcox(self.low, self.power), boxcox(self.high, self.power)

    def inverse_transform(self, z: Array) -> Array:
        """Return the y whose transformed value is z."""
        clipped = np.clip(z, *self.breakpoints)
        s = inv_boxcox(clipped, self.power)
        return (s * self.unit - self.offset) + (z - clipped) * s ** (1 - self.power) * self.unit

    def _scale_and_clip(self, y: Array | float) -> Array:
        """Return s = (y + offset) / unit, clipped to [low, high]."""
        return np.clip((y + self.offset) / self.unit, self.low, self.high)


@dataclass(frozen=True)
class LogitTransform:
    """z = logit s, where s = (y − start) / width, for a target with two bounds.

    It is linear outside `margin` ≤ s ≤ 1 − `margin`.
    """

    start: float
    width: float
    margin: float

    def __call__(self, y: Array | float) -> Array:
        """Return the transformed values z."""
        s = self._scale_and_clip(y)
        return logit(s) + ((y - self.start) / self.width - s) / (s * (1 - s))

    def compute_derivative(self, y: Array) -> Array:
        """Return dz/dy."""
        s = self._scale_and_clip(y)
        return 1 / (s * (1 - s) * self.width)

    @property
    def breakpoints(self) -> tuple[Array, Array]:
        return logit(self.margin), logit(1 - self.margin)

    def inverse_transform(self, z: Array) -> Array:
        """Return the y whose transformed value is z."""
        clipped = np.clip(z, *self.breakpoints)
        s = expit(clipped)
        return self.start + self.width * (s + (z - clipped) * s * (1 - s))

    def _scale_and_clip(self, y: Array | float) -> Array:
        return np.clip((y - self.start) / self.width, self.margin, 1 - self.margin)


@dataclass(frozen=True, eq=False)
class ThresholdTransform:
    """A piecewise linear map from the `boundaries` between ratings to the `thresholds` of an ordered probit."""

    boundaries: Array  # 1 apart
    thresholds: Array

    def __call__(self, y: Array | float) -> Array:
        """Return the transformed values z."""
        clipped = np.clip(y, self.boundaries[0], self.boundaries[-1])
        return np.interp(clipped, self.boundaries, self.thresholds) + (y - clipped) * self._mean_slope

    def compute_derivative(self, y: Array) -> Array:
        """Return dz/dy."""
        slopes = np.concatenate([[self._mean_slope], np.diff(self.thresholds), [self._mean_slope]])
        return slopes[np.searchsorted(self.boundaries, y)]

    @property
    def breakpoints(self) -> tuple[Array, Array]:
        return self.thresholds[0], self.thresholds[-1]

    def inverse_transform(self, z: Array) -> Array:
        """Return the y whose transformed value is z."""
        clipped = np.clip(z, *self.breakpoints)
        return np.interp(clipped, self.thresholds, self.boundaries) + (z - clipped) / self._mean_slope

    @property
    def _mean_slope(self) -> float:
        return float(np.diff(self.thresholds).mean())
