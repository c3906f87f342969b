"""Scores of a predictive distribution: a `Predictive`, or a continuous distribution from `scipy.stats`."""

from collections.abc import Callable, Sized
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, roots_legendre

from vemlib._utils.arrays import Array, iter_blocks
from vemlib.likelihoods import LIKELIHOODS
from vemlib.predictive import Predictive, gauss_hermite
from vemlib.preprocessing import validation

__all__ = ["coverage", "crps", "nlpd", "pit"]

MIN_FAST_CRPS_ROW_COUNT = 1024  # With this many rows, `crps` uses a faster approximation.
CRPS_BLOCK_SIZE = 1024  # rows
# The largest increase of the cdf between two nodes that the approximation accepts. A Gaussian's is at most 0.2.
MAX_CDF_INCREMENT = 0.35
NODES_PER_SEGMENT = 5
DISCRETE_TAIL_PROBABILITY = 1e-4  # Its square bounds the integrand that the sum over integers omits.
MAX_SUMMED_INTEGER_COUNT = 100


class Distribution(Protocol):
    """One distribution per row, or one for all rows. It must also have a `ppf` or an `icdf` method."""

    def logpdf(self, y: ArrayLike, /) -> Array: ...
    def cdf(self, y: ArrayLike, /) -> Array: ...


def nlpd(prediction: Distribution, y: ArrayLike, *, each: bool = False) -> Any:
    """Return the negative log predictive density, −mean log p(y_t), in nats. Lower is better.

    Parameters
    ----------
    prediction : Distribution
        One distribution for each of the T rows, or one for all rows.
    y : array-like of shape (T,)
    each : bool
        If True, return the score of each row instead of their mean.

    Returns
    -------
    float, or ndarray of shape (T,)

    Examples
    --------
    >>> from vemlib import predictive, scores
    >>> round(scores.nlpd(predictive.gaussian(0, 1), [0, 1]), 2)
    1.17
    """
    p, y = validate_score_arguments(prediction, y)
    return _reduce_scores(-p.logpdf(y), each)


def pit(prediction: Distribution, y: ArrayLike) -> Array:
    """Return the probability integral transform, P(Y ≤ y_t). It is uniform for a calibrated prediction.

    If the cdf is discontinuous at y_t, the value is drawn uniformly from the jump, with a fixed seed.

    Parameters
    ----------
    prediction : Distribution
        One distribution for each of the T rows, or one for all rows.
    y : array-like of shape (T,)

    Returns
    -------
    ndarray of shape (T,)

    Examples
    --------
    >>> from vemlib import predictive, scores
    >>> scores.pit(predictive.gaussian(0, 1), [0, 1]).round(2)
    array([0.5 , 0.84])
    """
    p, y = validate_score_arguments(prediction, y)
    return p.cdf(y) - _get_point_mass(p, y) * np.random.default_rng(0).random(len(y))


def coverage(prediction: Distribution, y: ArrayLike, level: float = 0.95, *, each: bool = False) -> Any:
    """Return the fraction of targets inside the prediction interval `prediction.interval(level)`.

    Parameters
    ----------
    prediction : Distribution
        One distribution for each of the T rows, or one for all rows.
    y : array-like of shape (T,)
    level : float
    each : bool
        If True, return the score of each row instead of their mean.

    Returns
    -------
    float, or ndarray of shape (T,)

    Examples
    --------
    >>> from vemlib import predictive, scores
    >>> scores.coverage(predictive.gaussian(0, 1), [0, 1, -1, 3], level=0.95)
    0.75
    """
    level = validation.check_probability(level, "level")
    p, y = validate_score_arguments(prediction, y)
    if isinstance(p, Predictive):
        low, high = p.band_probabilities(level)
    else:
        low, high = 0.5 - level / 2, 0.5 + level / 2
    cdf = p.cdf(y)  # This is much faster than computing the endpoints of the interval.
    is_covered = (low <= cdf) & (cdf - _get_point_mass(p, y) <= high)
    if low == 0:  # The cdf is 0 both at the lower end of the support and below it.
        is_covered &= p.logpdf(y) > -np.inf
    return _reduce_scores(is_covered, each)


def crps(prediction: Distribution, y: ArrayLike, *, each: bool = False) -> Any:
    """Return the continuous ranked probability score, mean ∫ (cdf(z) − [z ≥ y_t])² dz. Lower is better.

    It has the units of y. The integrand is discontinuous at y_t and varies fastest where the density is high.
    The integral is therefore split at y_t and at several quantiles, with Gauss–Legendre quadrature on each
    segment.

    Parameters
    ----------
    prediction : Distribution
        One distribution for each of the T rows, or one for all rows.
    y : array-like of shape (T,)
    each : bool
        If True, return the score of each row instead of their mean.

    Returns
    -------
    float, or ndarray of shape (T,)

    Examples
    --------
    >>> from vemlib import predictive, scores
    >>> round(scores.crps(predictive.gaussian(0, 1), [0]), 2)
    0.23
    """
    p, y = validate_score_arguments(prediction, y)
    if isinstance(p, Predictive) and p.is_discrete:
        return _reduce_scores(_compute_discrete_crps(p, y), each)
    if not isinstance(p, Predictive) or len(p) < MIN_FAST_CRPS_ROW_COUNT or len(p.rule[0]) == 1:
        return _reduce_scores(_compute_accurate_crps(p, y), each)
    blocks = [_compute_fast_crps(p[rows], y[rows]) for rows in iter_blocks(len(y), CRPS_BLOCK_SIZE)]
    return _reduce_scores(np.concatenate(blocks), each)


def _compute_discrete_crps(p: Predictive, y: Array) -> Array:
    """Return the CRPS of each row of an integer-valued prediction.

    The cdf is constant between integers, so the integral is a sum. A very wide distribution uses quadrature.
    """
    p = p if len(p) == len(y) else p[np.zeros(len(y), dtype=int)]
    low, high = p.ppf([[DISCRETE_TAIL_PROBABILITY], [1 - DISCRETE_TAIL_PROBABILITY]])
    is_wide = high - low > MAX_SUMMED_INTEGER_COUNT
    scores = np.abs(y - np.clip(y, low, high))
    for offset in range(int((high - low)[~is_wide].max(initial=0))):
        rows = np.flatnonzero(~is_wide & (low + offset < high))
        k = low[rows] + offset
        cdf, fraction_below_y = p[rows].cdf(k), np.clip(y[rows] - k, 0, 1)
        scores[rows] += fraction_below_y * cdf**2 + (1 - fraction_below_y) * (1 - cdf) ** 2
    if is_wide.any():
        scores[is_wide] = _compute_accurate_crps(p[is_wide], y[is_wide])
    return scores


def _compute_accurate_crps(p: Any, y: Array) -> Array:
    """Return the CRPS of each row, by quadrature between 11 exact quantiles of the prediction `p`."""
    quantiles = [np.broadcast_to(p.ppf(q), y.shape) for q in ndtr(np.linspace(-5, 5, 11))]
    nodes, weights = _build_composite_rule([y, *quantiles])
    terms = (weight * (p.cdf(z) - (z >= y)) ** 2 for z, weight in zip(nodes, weights, strict=True))
    return sum(terms, np.zeros(len(y)))


def _compute_fast_crps(p: Predictive, y: Array) -> Array:
    """Return the CRPS of each row to three or four digits, an error far below that of sampling."""
    p = _coarsen_rule(p)
    weights, components = p._build_mixture()

    # The quantiles of the components locate the mass well enough, and require no root finding.
    quantiles = [components.ppf(np.array(q)) for q in ndtr([-4.5, -2, 0, 2, 4.5])]
    minimum, maximum = quantiles[0].min(axis=0), quantiles[-1].max(axis=0)
    low, centre, high = weights @ quantiles[1:-1]
    clipped_y = np.clip(y, minimum, maximum)

    # Integrate over t = arcsinh((z − centre) / scale), which compresses long tails.
    scale = (high - low) / 6 + 1e-6 * (maximum - minimum) + 1e-300
    t_of_y, *breakpoints = np.arcsinh(
        (np.array([clipped_y, minimum, low, centre, high, maximum]) - centre) / scale
    )
    t, t_weights = _build_composite_rule([t_of_y, *breakpoints])
    cdfs = np.array([weights @ components.cdf(z) for z in centre + scale * np.sinh(t)])
    integral = scale * np.sum(t_weights * np.cosh(t) * (cdfs - (t >= t_of_y)) ** 2, axis=0)
    scores = integral + np.abs(y - clipped_y)

    # Where the runs disagree, the cdf can increase too much between two nodes.
    inaccurate_rows = np.flatnonzero(np.diff(cdfs, axis=0).max(axis=0) > MAX_CDF_INCREMENT)
    if inaccurate_rows.size:
        scores[inaccurate_rows] = _compute_accurate_crps(p[inaccurate_rows], y[inaccurate_rows])
    return scores


def _coarsen_rule(p: Predictive) -> Predictive:
    """Return `p` with a Gauss–Hermite rule sized for the CRPS, which is insensitive to the tails of u.

    A rule of any other kind is left unchanged.
    """
    if not np.array_equal(p.rule, gauss_hermite(len(p.rule[0]))):
        return p
    node_count = 3 + int(7 * LIKELIHOODS[p.likelihood].kappa * p.u_std.mean())
    return replace(p, rule=gauss_hermite(node_count))


def _build_composite_rule(breakpoints: list[Array]) -> tuple[Array, Array]:
    """Return the ascending nodes and the weights of Gauss–Legendre rules between the `breakpoints`.

    Each breakpoint has shape (T,), and they may be in any order. Both results have shape (nodes, T).
    """
    edges = np.sort(breakpoints, axis=0)[:, None]
    nodes, weights = np.array(roots_legendre(NODES_PER_SEGMENT))[:, :, None]
    half_widths = np.diff(edges, axis=0) / 2
    return np.vstack(edges[:-1] + half_widths * (nodes + 1)), np.vstack(half_widths * weights)


def _reduce_scores(scores: np.ndarray, each: bool) -> Any:
    """Return `scores` unchanged if `each` is true, and otherwise their mean."""
    return scores if each else float(np.mean(scores))


def _get_point_mass(p: Any, y: Array) -> Array | float:
    """Return P(Y = y) under the prediction `p`. It is 0 for a continuous SciPy distribution."""
    return p.atom(y) if isinstance(p, Predictive) else 0.0


def validate_score_arguments(prediction: Any, y: ArrayLike) -> tuple[Any, Array]:
    """Validate the arguments of a score. Return a prediction whose last axis is the rows, and y as (T,)."""
    if not hasattr(prediction, "cdf") or not (hasattr(prediction, "ppf") or hasattr(prediction, "icdf")):
        type_name = type(prediction).__name__
        raise ValueError(
            f"prediction must be a distribution, such as fit.predict(x), not of type {type_name}"
        )
    p = prediction if isinstance(prediction, Sized) else _ScipyAdapter(prediction)
    return p, validation.check_column(y, "y", len(p) if len(p) > 1 else None, "the prediction")


class _ScipyAdapter:
    """A SciPy distribution, flattened to T rows.

    Without this, parameters of shape (T, 1) would broadcast against y and pair each row with every target.
    """

    def __init__(self, distribution: Any) -> None:
        self.distribution = distribution
        self.quantile = distribution.ppf if hasattr(distribution, "ppf") else distribution.icdf
        self.median = np.atleast_1d(self.quantile(0.5))
        if len(self) not in self.median.shape:
            raise ValueError(f"prediction has shape {self.median.shape}, expected (T,), (T, 1) or (1, T)")
        median = self.median.ravel()
        validation.check_rows(
            ~np.isnan(median), median, "prediction must have valid parameters, and a median that is not NaN"
        )
        if hasattr(distribution, "pmf") and np.any(distribution.pmf(self.median) > 0):
            raise ValueError("prediction must be a continuous distribution, but it is discrete")

    def __len__(self) -> int:
        return self.median.size

    def logpdf(self, y: Array) -> Array:
        return self._apply_by_row(self.distribution.logpdf, y)

    def cdf(self, y: Array) -> Array:
        return self._apply_by_row(self.distribution.cdf, y)

    def ppf(self, q: float) -> Array:
        return np.ravel(self.quantile(q))

    def _apply_by_row(self, function: Callable[[Array], Array], y: Array) -> Array:
        """Return `function(y)`, with `y` reshaped so that each target is paired with the distribution of its row."""
        return function(y.reshape(-1, *self.median.shape)).reshape(y.shape)
