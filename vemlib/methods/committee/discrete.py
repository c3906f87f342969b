"""Predictions of an integer target: a continuous latent variable, rounded to the nearest integer.

A limit of the latent variable is the end of a rating scale, or a value at which counts are capped. Unless it is
also a bound of the target, a small part of its probability lies beyond it, in a geometric tail.
"""

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import ArrayLike

from vemlib._utils.arrays import Array
from vemlib.distributions import ComponentDistribution
from vemlib.methods.committee.mixture import MixturePredictive, TransformedNormal
from vemlib.methods.vem_full.censoring import compute_log_interval_probability
from vemlib.preprocessing import validation
from vemlib.preprocessing.target_resolution import NO_LIMITS, Limits

TAIL_FRACTION = (
    0.005  # of the probability of a limit that is not a bound. Each further integer gets half the last.
)
MAX_SUMMED_STD = (
    2  # The moments of a wider component are those of the latent variable, with Sheppard's correction.
)
SUMMED_HALF_WIDTH = 15  # integers on either side of the median


@dataclass(frozen=True)
class RoundedComponents:
    """The components of a mixture, rounded to integers. `logpdf` is the log probability mass."""

    continuous: TransformedNormal
    bounds: Limits

    def _compute_tail_fractions(self, k: Array) -> tuple[Array, Array]:
        """Return the fraction of the lower limit's probability that is ≤ k, and of the upper limit's that is > k."""
        (low, high), (low_bound, high_bound) = self.continuous.limits, self.bounds
        below = np.where(k >= low_bound, TAIL_FRACTION * 2 ** np.minimum(k + 1 - low, 0), 0)
        above = np.where(k < high_bound, TAIL_FRACTION * 2 ** np.minimum(high - k, 0), 0)
        return np.where(k < low, below, 1), np.where(k >= high, above, 1)

    def _compute_edge_scores(self, k: Array) -> tuple[Array, Array]:
        """Return the z-scores between which the latent variable is rounded to k, or to the limit nearest to k."""
        low, high = self.continuous.limits
        k = np.clip(k, low, high)
        lower, upper = (self.continuous.compute_z_scores(k + shift) for shift in (-0.5, 0.5))
        return np.where(k == low, -np.inf, lower), np.where(k == high, np.inf, upper)

    def cdf(self, y: Array) -> Array:
        k = np.floor(np.clip(y, -1e300, 1e300))
        low, high = self.continuous.limits
        below, above = self._compute_tail_fractions(k)
        inner_cdf = self.continuous.cdf(np.clip(k, low, high - 1) + 0.5)
        return np.where(k < low, below * inner_cdf, 1 - above * (1 - inner_cdf))

    def logpdf(self, y: Array) -> Array:
        k = np.asarray(np.round(np.clip(y, -1e15, 1e15)), dtype=float)
        (below, above), (previous_below, previous_above) = map(self._compute_tail_fractions, (k, k - 1))
        low, high = self.continuous.limits
        fraction = np.where(k <= low, below - previous_below, np.where(k >= high, previous_above - above, 1))
        log_mass = compute_log_interval_probability(*self._compute_edge_scores(k))
        return np.where(k == y, log_mass + np.log(fraction), -np.inf)

    def ppf(self, q: Array) -> Array:
        low, high = self.continuous.limits
        k = np.ceil(self.continuous.ppf(q) - 0.5)
        return extend_into_tails(k, q, self.cdf(np.array(low - 1)), 1 - self.cdf(np.array(high)), self.bounds)

    def moments(self) -> tuple[Array, Array]:
        """Return the mean and the variance."""
        mean, variance = self.continuous.moments()
        median = np.round(self.continuous.ppf(np.array(0.5)))
        # Summation by parts: E f(Y) = f(last) − Σ_k (f(k + 1) − f(k)) P(Y ≤ k), for f = d and d², with d = Y − median.
        first, second = np.full_like(mean, SUMMED_HALF_WIDTH), np.full_like(mean, SUMMED_HALF_WIDTH**2)
        for deviation in range(-SUMMED_HALF_WIDTH, SUMMED_HALF_WIDTH):
            cdf = self.cdf(median + deviation)
            first -= cdf
            second -= (2 * deviation + 1) * cdf
        is_summed = variance < MAX_SUMMED_STD**2
        return (
            np.where(is_summed, median + first, mean),
            np.where(is_summed, np.maximum(second - first**2, 0), variance + 1 / 12),
        )


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class DiscretePredictive(MixturePredictive):
    """A `Predictive` on the integers. `logpdf` and `pdf` give the probability mass."""

    bounds: Limits = NO_LIMITS

    is_discrete = True

    def __repr__(self) -> str:
        return f"Predictive(discrete, {len(self)} rows)"

    def pmf(self, y: ArrayLike) -> Array:
        """Return P(Y = y), shape (T,) or (G, T), for `y` as in `logpdf`."""
        return self.pdf(y)

    def atom(self, y: ArrayLike) -> Array:
        return self.pdf(y)

    def ppf(self, q: ArrayLike) -> Array:
        """Return the smallest integer whose cdf is at least `q`."""
        q = validation.check_probabilities(q, len(self))
        continuous = MixturePredictive(
            **{field.name: getattr(self, field.name) for field in fields(MixturePredictive)}
        )
        k = np.ceil(replace(continuous, limits=NO_LIMITS).ppf(q) - 0.5)
        k = np.clip(
            k - (self.cdf(np.clip(k - 1, -1e99, 1e99)) >= q), *self.limits
        )  # q may equal a value of the cdf
        low, high = np.clip(self.limits, -1e99, 1e99)
        return extend_into_tails(k, q, self.cdf(low - 1), self.sf(high), self.bounds) + 0.0

    def _build_mixture(self) -> tuple[Array, ComponentDistribution]:
        weights, components = super()._build_mixture()
        assert isinstance(components, TransformedNormal)
        return weights, RoundedComponents(components, self.bounds)


def extend_into_tails(k: Array, q: Array, mass_below: Array, mass_above: Array, bounds: Limits) -> Array:
    """Correct the quantiles `k`, which are clipped to the limits, for the probability in the geometric tails."""
    with np.errstate(divide="ignore", invalid="ignore"):
        steps_down = np.where((q <= mass_below) & (mass_below > 0), 1 + np.floor(np.log2(mass_below / q)), 0)
        steps_up = np.where(1 - q < mass_above, np.ceil(np.log2(mass_above / (1 - q))), 0)
    return np.clip(k - steps_down + steps_up, *bounds)
