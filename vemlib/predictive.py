"""The predictive distribution (the paper's Section III-D): for each row, a mixture over the noise level.

    p(y | x) = ∫ p(y | u) N(u | g(x), σ²) du  ≈  Σ_l π_l p(y | u_l),    u_l = g(x) + σ z_l

The mixture has heavier tails than a Gaussian, so prediction intervals use its quantiles, not mean ± 2 sd.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from vemlib._utils.arrays import Array, iter_blocks
from vemlib.distributions import ComponentDistribution, Rule
from vemlib.likelihoods import LIKELIHOODS
from vemlib.preprocessing import validation
from vemlib.preprocessing.scaling import Data

__all__ = ["Predictive", "gauss_hermite", "gaussian", "paper_grid"]

SINGLE_NODE_RULE: Rule = (np.zeros(1), np.ones(1))
MAX_ABS_LOG_SCALE = 50.0  # of the predicted noise, relative to the scale of y. It prevents overflow.
MAX_BLOCK_ELEMENTS = 16_000  # values × components that are evaluated at once
MAX_QUANTILE_ITERATIONS = 500


@cache
def gauss_hermite(size: int = 20) -> Rule:
    """Return the Gauss–Hermite quadrature rule with `size` nodes for a standard Gaussian.

    It integrates every polynomial of degree below 2 × `size` exactly.

    Parameters
    ----------
    size : int

    Returns
    -------
    nodes, weights : ndarray of shape (size,)

    Examples
    --------
    >>> from vemlib import predictive
    >>> nodes, weights = predictive.gauss_hermite()
    >>> print(round(weights @ nodes**2, 2))
    1.0
    """
    nodes, weights = np.polynomial.hermite_e.hermegauss(size)
    return nodes, weights / weights.sum()


def paper_grid(size: int = 21) -> Rule:
    """Return the paper's quadrature rule, a uniform grid of `size` nodes over ±2σ.

    It omits about a fifth of the variance of u, and therefore underestimates the tails.

    Parameters
    ----------
    size : int

    Returns
    -------
    nodes, weights : ndarray of shape (size,)

    Examples
    --------
    >>> from vemlib import predictive
    >>> nodes, weights = predictive.paper_grid()
    >>> print(round(weights @ nodes**2, 1))
    0.8
    """
    nodes = np.linspace(-2, 2, size)
    weights = np.exp(-(nodes**2) / 2)
    return nodes, weights / weights.sum()


@dataclass(frozen=True, repr=False, eq=False)
class Predictive:
    """A predictive distribution for each of T rows, with the method names of `scipy.stats`.

    It is an equally weighted mixture of R runs (restarts). The arrays are in the original units of y, or in
    those of log(y + offset) for the log-normal likelihood.

    Attributes
    ----------
    location, curve_variance, u_mean, u_std : ndarray of shape (R, T)
        The posterior mean and variance of the mean function, and the mean and standard deviation of the
        log-precision u.
    rule : (nodes, weights)
        The z_l and π_l of the mixture.
    likelihood : str
    offset : float

    Examples
    --------
    >>> from vemlib import predictive
    >>> p = predictive.gaussian([0, 10], [1, 2])  # `fit.predict(x)` gives one too
    >>> print(p.mean(), p.median(), p.var(), p.std(), p.noise_std(), p.curve_std())
    [ 0. 10.] [ 0. 10.] [1. 4.] [1. 2.] [1. 2.] [0. 0.]
    >>> print(p.pdf([0, 10]).round(1), p.logpdf([0, 10]).round(1), p.cdf([0, 10]))
    [0.4 0.2] [-0.9 -1.6] [0.5 0.5]
    >>> p.ppf([[0.1], [0.5], [0.9]]).shape, p.rvs(5, random_state=0).shape
    ((3, 2), (5, 2))
    >>> low, high = p.interval(0.95)
    >>> print(low.round(), high.round(), p.band_probabilities(0.5))
    [-2.  6.] [ 2. 14.] (0.25, 0.75)
    """

    location: Array
    curve_variance: Array  # the posterior variance of `location`
    u_mean: Array  # the log-precision is N(u_mean, u_std²)
    u_std: Array
    rule: Rule = SINGLE_NODE_RULE
    likelihood: str = "gaussian"
    offset: float = 0.0

    is_discrete: ClassVar[bool] = False  # whether y takes only integer values
    _ROW_FIELDS: ClassVar[tuple[str, ...]] = ("location", "curve_variance", "u_mean", "u_std")

    def __len__(self) -> int:
        return self.location.shape[1]

    def __repr__(self) -> str:
        return f"Predictive({self.likelihood}, {len(self)} rows)"

    def __getitem__(self, rows: int | slice | ArrayLike) -> "Predictive":
        """Return the predictive distributions of the selected `rows`."""
        index = rows if isinstance(rows, slice) else np.atleast_1d(rows)
        if isinstance(index, np.ndarray) and index.ndim > 1:
            raise ValueError(
                f"rows must be an integer, a slice or a 1-D array, not an array of shape {index.shape}"
            )
        return replace(self, **{name: getattr(self, name)[..., index] for name in self._ROW_FIELDS})

    def mean(self) -> Array:
        """Return the mean of a new observation, shape (T,)."""
        return self._map_rows(_compute_mixture_mean)

    def var(self) -> Array:
        """Return the variance of a new observation, shape (T,)."""
        return self._map_rows(_compute_mixture_variance)

    def std(self) -> Array:
        """Return the standard deviation of a new observation, shape (T,): std² = noise_std² + curve_std²."""
        return np.sqrt(self.var())

    def noise_std(self) -> Array:
        """Return the aleatoric part of `std`, which would remain if the mean function were known, (T,)."""
        weights, runs = self._split_runs(noise_only=True)
        return np.sqrt(weights @ [run.var() for run in runs])

    def curve_std(self) -> Array:
        """Return the epistemic part of `std`, the uncertainty about the mean function, shape (T,).

        It decreases with more data.
        """
        weights, runs = self._split_runs(noise_only=False)
        _, noise_only_runs = self._split_runs(noise_only=True)
        within_run_variance = weights @ [
            run.var() - noise_only_run.var()
            for run, noise_only_run in zip(runs, noise_only_runs, strict=True)
        ]
        means = np.array([run.mean() for run in runs])
        between_run_variance = weights @ (means - weights @ means) ** 2
        return np.sqrt(np.maximum(within_run_variance, 0) + between_run_variance)

    def logpdf(self, y: ArrayLike) -> Array:
        """Return the log-density log p(y).

        The result has shape (T,) if `y` is a scalar or has one value per row, and (G, T) if it is a grid.
        """
        return self._map_values(_compute_mixture_logpdf, validation.align_targets(y, len(self)))

    def pdf(self, y: ArrayLike) -> Array:
        """Return the density p(y), shape (T,) or (G, T), for `y` as in `logpdf`."""
        return np.exp(self.logpdf(y))

    def atom(self, y: ArrayLike) -> Array:
        """Return the point mass P(Y = y), shape (T,) or (G, T), for `y` as in `logpdf`.

        It is 0 except at a lower or upper limit at which the targets are censored.
        """
        return np.zeros(validation.align_targets(y, len(self)).shape)

    def cdf(self, y: ArrayLike) -> Array:
        """Return P(Y ≤ y), shape (T,) or (G, T), for `y` as in `logpdf`."""
        return np.clip(self._map_values(_compute_mixture_cdf, validation.align_targets(y, len(self))), 0, 1)

    def sf(self, y: ArrayLike) -> Array:
        """Return the survival function P(Y > y), shape (T,) or (G, T), for `y` as in `logpdf`."""
        return 1 - self.cdf(y)

    def ppf(self, q: ArrayLike) -> Array:
        """Return the quantiles at the probabilities `q`.

        The result has shape (T,) if `q` is a scalar or has one value per row, and (Q, T) if it is (Q, 1).
        """
        return self._map_values(_compute_mixture_quantile, validation.check_probabilities(q, len(self)))

    def median(self) -> Array:
        """Return the median of a new observation, shape (T,)."""
        return self.ppf(0.5)

    def band_probabilities(self, confidence: float) -> tuple[float, float]:
        """Return the values of the cdf at the two ends of the prediction interval.

        The interval is central, unless the likelihood has its mode at 0, in which case it starts at 0.
        """
        confidence = validation.check_probability(confidence, "confidence")
        if not LIKELIHOODS[self.likelihood].has_mean:
            return 0.0, confidence
        return (1 - confidence) / 2, (1 + confidence) / 2

    def interval(self, confidence: float = 0.95) -> tuple[Array, Array]:
        """Return the lower and upper ends, each (T,), of the prediction interval with this `confidence`."""
        low, high = self.ppf(np.array(self.band_probabilities(confidence))[:, None])
        return low, high

    def rvs(
        self, size: int | tuple[int, ...] | None = None, random_state: int | np.random.Generator | None = None
    ) -> Array:
        """Draw random samples.

        Their shape is (T,) by default, (size, T) for an integer `size`, and `size` for a tuple ending in T.
        """
        rng = np.random.default_rng(random_state)

        def draw_samples(weights: Array, components: ComponentDistribution, q: Array) -> Array:
            component_indices = rng.choice(len(weights), len(q), p=weights)
            return components.ppf(q)[component_indices, np.arange(len(q))]

        if not isinstance(size, tuple):
            size = (len(self),) if size is None else (size, len(self))
        size = validation.check_array_size(
            tuple(validation.check_integer(length, "size") for length in size), "a sample of this size"
        )
        shape = validation.align_with_rows(np.empty(size), "size", len(self)).shape
        return self._map_values(draw_samples, rng.random(shape))

    def _get_model_moments(self) -> Array:
        """Return `location`, `curve_variance`, `u_mean` and `u_std` on the scale that each run models, (4, R, T)."""
        return np.stack([self.location, self.curve_variance, self.u_mean, self.u_std])

    def _replace_model_moments(self, moments: Array) -> Self:
        """Return a copy with these values of `_get_model_moments`."""
        location, curve_variance, u_mean, u_std = moments
        return replace(self, location=location, curve_variance=curve_variance, u_mean=u_mean, u_std=u_std)

    def _select_run(self, index: int) -> Self:
        """Return the distribution of one run alone."""
        return self._replace_model_moments(self._get_model_moments()[:, index : index + 1])

    def _get_run_weights(self) -> Array:
        return np.full(len(self.location), 1 / len(self.location))

    def _split_runs(self, noise_only: bool) -> tuple[Array, list["Predictive"]]:
        """Return the weights of the runs, and a separate `Predictive` for each run.

        If `noise_only` is true, the posterior variance of the mean function is set to 0.
        """
        moments = self._get_model_moments().copy()
        if noise_only:
            moments[1] = 0
        prediction = self._replace_model_moments(moments)
        return self._get_run_weights(), [prediction._select_run(index) for index in range(len(self.location))]

    def _build_mixture(self) -> tuple[Array, ComponentDistribution]:
        """Return the mixing coefficients, (C,), and the components, whose parameters have shape (C, T)."""
        arrays = self.location, self.curve_variance, self.u_mean, self.u_std
        return LIKELIHOODS[self.likelihood].mixture(*arrays, self.rule, self.offset)

    def _map_values(
        self, function: Callable[[Array, ComponentDistribution, Array], Array], values: Array
    ) -> Array:
        """Return `function(weights, components, value)` for each value, using the mixture of its row.

        The last axis of `values` indexes the rows. They are processed in blocks, to limit memory use.
        """
        flat_values, result = values.ravel(), np.empty(values.size)
        row_indices = np.broadcast_to(np.arange(len(self)), values.shape).ravel()
        component_count = len(self.location) * len(self.rule[0])
        block_size = max(1, MAX_BLOCK_ELEMENTS // component_count)
        # In the extreme tails, a log-density of −∞ and a quantile of ±∞ are the correct results.
        with np.errstate(divide="ignore", over="ignore"):
            for block in iter_blocks(values.size, block_size):
                weights, components = self[row_indices[block]]._build_mixture()
                result[block] = function(weights, components, flat_values[block])
        return result.reshape(values.shape)

    def _map_rows(self, function: Callable[[Array, ComponentDistribution], Array]) -> Array:
        """Return `function(weights, components)` for the mixture of each row, shape (T,)."""
        return self._map_values(
            lambda weights, components, _: function(weights, components), np.empty(len(self))
        )


def gaussian(mean: ArrayLike, std: ArrayLike) -> Predictive:
    """Return a Gaussian `Predictive` for each row, such as the true distribution of a synthetic data set.

    Parameters
    ----------
    mean, std : float or array-like of shape (T,)

    Returns
    -------
    Predictive

    Examples
    --------
    >>> from vemlib import predictive
    >>> predictive.gaussian([0, 1, 2], 0.5)
    Predictive(gaussian, 3 rows)
    """
    mean, std = validation.check_column(mean, "mean"), validation.check_column(std, "std")
    if len(mean) > 1 and len(std) > 1:  # A scalar is broadcast to every row.
        validation.check_column(std, "std", len(mean), "mean")
    mean, std = np.broadcast_arrays(mean, std)
    validation.check_rows(std > 0, std, "std must be positive")
    zeros = np.zeros((1, len(mean)))
    return Predictive(mean[None], zeros, -2 * np.log(std)[None], zeros)


def convert_to_original_units(data: Data, outputs: Array) -> Array:
    """Convert the outputs of one run from standardised units to the original units of y.

    The rows of `outputs`, (4, T), are the mean and variance of the mean function, and the mean and variance
    of u. The rows of the result are the `location`, `curve_variance`, `u_mean` and `u_std` of a `Predictive`.
    """
    location, curve_variance, u_mean, u_variance = outputs
    scale, kappa = data.y_scale, data.likelihood.kappa
    u_mean = (np.clip(kappa * u_mean, -MAX_ABS_LOG_SCALE, MAX_ABS_LOG_SCALE) - np.log(scale.spread)) / kappa
    return np.stack(
        [
            scale.centre + scale.spread * location,
            scale.spread**2 * curve_variance,
            u_mean,
            np.sqrt(u_variance),
        ]
    )


def _compute_mixture_mean(weights: Array, components: ComponentDistribution) -> Array:
    return weights @ components.moments()[0]


def _compute_mixture_variance(weights: Array, components: ComponentDistribution) -> Array:
    """Return the variance of the mixture, by the law of total variance."""
    means, variances = components.moments()
    return weights @ (variances + (means - weights @ means) ** 2)


def _compute_mixture_logpdf(weights: Array, components: ComponentDistribution, y: Array) -> Array:
    """Return the log-density of the mixture at `y`, using the log-sum-exp trick to avoid underflow."""
    log_densities = components.logpdf(y)
    maximum = np.nan_to_num(log_densities.max(axis=0), neginf=0)
    return maximum + np.log(weights @ np.exp(log_densities - maximum))


def _compute_mixture_cdf(weights: Array, components: ComponentDistribution, y: Array) -> Array:
    return weights @ components.cdf(y)


def _compute_mixture_quantile(weights: Array, components: ComponentDistribution, q: Array) -> Array:
    """Solve cdf(y) = q by Newton's method, with bisection whenever a step would leave the bracket."""
    interior_q = np.where((q > 0) & (q < 1), q, 0.5)  # q = 0 and q = 1 are handled after the loop.
    component_quantiles = components.ppf(interior_q)  # They bracket the quantile of the mixture.
    low, high = component_quantiles.min(axis=0), component_quantiles.max(axis=0)
    y = weights @ component_quantiles
    tolerance = 1e-9 * np.minimum(interior_q, 1 - interior_q) + 1e-15 * interior_q
    for _ in range(MAX_QUANTILE_ITERATIONS):
        error = _compute_mixture_cdf(weights, components, y) - interior_q
        converged = (np.abs(error) <= tolerance) | (high - low <= 1e-15 * np.abs(y))
        if converged.all():
            break
        low, high = np.where(error < 0, y, low), np.where(error < 0, high, y)
        newton_y = y - error / np.maximum(weights @ np.exp(components.logpdf(y)), 1e-300)
        next_y = np.where((low < newton_y) & (newton_y < high), newton_y, (low + high) / 2)
        y = np.where(converged, y, next_y)

    is_interior = interior_q == q
    if is_interior.all():
        return y
    # All components have the same support, so the first gives its endpoints.
    return np.where(is_interior, y, components.ppf(q)[0])
