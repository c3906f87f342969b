"""The component distributions of a predictive mixture, in the original units of y.

They have the method names of `scipy.stats`, but are implemented directly, because the overhead of
`scipy.stats` is too high for interactive use.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import erf, erfinv, log_ndtr, ndtr, ndtri, ndtri_exp

from vemlib._utils.arrays import Array

__all__ = ["HalfNormal", "LogNormal"]

LOG_ROOT_2PI = 0.5 * float(np.log(2 * np.pi))

# A quadrature rule for a standard Gaussian: the nodes z_l, and their weights π_l.
Rule = tuple[Array, Array]


class ComponentDistribution(Protocol):
    """The interface of a mixture component. `moments` returns the mean and the variance."""

    def logpdf(self, y: Array) -> Array: ...
    def cdf(self, y: Array) -> Array: ...
    def ppf(self, q: Array) -> Array: ...
    def moments(self) -> tuple[Array, Array]: ...


@dataclass(frozen=True)
class Normal:
    """The Gaussian distribution, y ~ N(location, scale²)."""

    location: Array
    scale: Array

    def logpdf(self, y: Array) -> Array:
        return -0.5 * ((y - self.location) / self.scale) ** 2 - (np.log(self.scale) + LOG_ROOT_2PI)

    def cdf(self, y: Array) -> Array:
        return ndtr((y - self.location) / self.scale)

    def ppf(self, q: Array) -> Array:
        return self.location + self.scale * ndtri(q)

    def moments(self) -> tuple[Array, Array]:
        """Return the mean and the variance."""
        return self.location, self.scale**2


@dataclass(frozen=True)
class HalfNormal:
    """The paper's rectified Gaussian with its mode at zero: the right half of N(0, scale²), doubled.

    Attributes
    ----------
    scale : ndarray
        Of any shape that broadcasts with y.

    Examples
    --------
    >>> from vemlib.distributions import HalfNormal
    >>> print(HalfNormal(scale=1.0).cdf(1.96).round(2))
    0.95
    """

    scale: Array

    def logpdf(self, y: Array) -> Array:
        return np.where(y < 0, -np.inf, np.log(2 / self.scale) - LOG_ROOT_2PI - 0.5 * (y / self.scale) ** 2)

    def cdf(self, y: Array) -> Array:
        return erf(np.maximum(y, 0) / (np.sqrt(2) * self.scale))

    def ppf(self, q: Array) -> Array:
        return np.sqrt(2) * self.scale * erfinv(q)

    def moments(self) -> tuple[Array, Array]:
        """Return the mean and the variance."""
        return np.sqrt(2 / np.pi) * self.scale, (1 - 2 / np.pi) * self.scale**2


@dataclass(frozen=True)
class Exponential:
    """The exponential distribution, p(y) = exp(−y / scale) / scale for y ≥ 0."""

    scale: Array

    def logpdf(self, y: Array) -> Array:
        return np.where(y < 0, -np.inf, -y / self.scale - np.log(self.scale))

    def cdf(self, y: Array) -> Array:
        return -np.expm1(-np.maximum(y, 0) / self.scale)

    def ppf(self, q: Array) -> Array:
        return -self.scale * np.log1p(-q)

    def moments(self) -> tuple[Array, Array]:
        """Return the mean and the variance."""
        return self.scale, self.scale**2


@dataclass(frozen=True)
class LogNormal:
    """The distribution with log(y + offset) ~ N(location, scale²), truncated to y ≥ 0.

    The offset allows y to be exactly 0.

    Attributes
    ----------
    location, scale : ndarray
        Of any shape that broadcasts with y.
    offset : float

    Examples
    --------
    >>> from vemlib.distributions import LogNormal
    >>> print(LogNormal(location=0.0, scale=1.0, offset=1e-6).cdf(1.0).round(2))
    0.5
    """

    location: Array
    scale: Array
    offset: float

    def _log_survival(self, y: Array | float, shift: Array | float = 0.0) -> Array:
        """Return log P(Y > y) before truncation, with the Gaussian raised by `shift` standard deviations."""
        return log_ndtr((self.location - np.log(y + self.offset)) / self.scale + shift)

    def logpdf(self, y: Array) -> Array:
        log_y = np.log(np.maximum(y, 0) + self.offset)
        log_density = Normal(self.location, self.scale).logpdf(log_y) - log_y - self._log_survival(0)
        return np.where(y < 0, -np.inf, log_density)

    def cdf(self, y: Array) -> Array:
        return -np.expm1(self._log_survival(np.maximum(y, 0)) - self._log_survival(0))

    def ppf(self, q: Array) -> Array:
        log_y = self.location - self.scale * ndtri_exp(np.log1p(-q) + self._log_survival(0))
        return np.where(q > 0, np.maximum(np.exp(log_y) - self.offset, 0), 0.0)

    def moments(self) -> tuple[Array, Array]:
        # Truncation multiplies the k-th moment of y + offset by exp(log_factors[k]).
        """Return the mean and the variance."""
        log_factors = [self._log_survival(0, k * self.scale) - self._log_survival(0) for k in range(3)]
        mean = np.exp(self.location + self.scale**2 / 2 + log_factors[1])
        variance = mean**2 * np.expm1(self.scale**2 + log_factors[2] - 2 * log_factors[1])
        return np.maximum(mean - self.offset, 0), np.maximum(variance, 0)
