"""Baseline models: least squares, early-stopped networks, and the two baselines of the paper's Table I."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vemlib._utils.arrays import Array
from vemlib._utils.progress import Progress
from vemlib.fitting import FitProblem, Trainer
from vemlib.predictive import Predictive
from vemlib.preprocessing.scaling import Scale
from vemlib.preprocessing.table_encoder import TableEncoder, convert_to_frame
from vemlib.preprocessing.validation import (
    align_targets,
    check_column,
    check_inputs,
    check_integer,
    check_probabilities,
    check_probability,
    check_rows,
)
from vemlib.result import Fit

__all__ = [
    "Histogram",
    "HistogramPredictive",
    "LinearModel",
    "constant_noise_network",
    "early_stopped",
    "histogram",
    "linear",
]

MAX_EARLY_STOPPING_ITERATIONS = 100


def linear(x: ArrayLike, y: ArrayLike) -> "LinearModel":
    """Fit least squares with an intercept. With Gaussian noise of unknown variance, it predicts Student's t.

    Parameters
    ----------
    x, y
        As for `vemlib.fit`.

    Returns
    -------
    LinearModel
        Its `predict(x)` is a frozen `scipy.stats.t`.

    Examples
    --------
    >>> from vemlib import baselines
    >>> baselines.linear([0, 1, 2, 3], [1, 3, 2, 4]).predict([4]).mean().round(1)
    array([4.5])
    """
    encoder, features = TableEncoder.from_table(x, y)
    scale = Scale(features.mean(axis=0), Scale.from_values(features).spread)
    # Centred inputs are orthogonal to the intercept. Directions in which they do not vary are dropped.
    u, singular_values, vt = np.linalg.svd((features - scale.centre) / scale.spread, full_matrices=False)
    is_kept = singular_values > 1e-9 * max(singular_values[0], 1)
    row_count, weight_count = len(u), int(is_kept.sum()) + 1
    degrees_of_freedom = row_count - weight_count
    if degrees_of_freedom < 1:
        raise ValueError(
            f"least squares needs more rows than its {weight_count} weights, but has {row_count}"
        )
    centred_y = encoder.y - encoder.y.mean()
    weights = centred_y @ u[:, is_kept]
    residuals = centred_y - u[:, is_kept] @ weights
    min_variance = (1e-12 * (np.abs(encoder.y).max() or 1)) ** 2  # an exact fit still needs a positive scale
    noise_variance = float(max(np.sum(residuals**2) / degrees_of_freedom, min_variance))
    whitening = vt[is_kept].T / singular_values[is_kept]
    return LinearModel(encoder, scale, whitening, weights, noise_variance, degrees_of_freedom)


@dataclass(frozen=True, eq=False, repr=False)
class LinearModel:
    """A least-squares fit, in coordinates in which the training inputs are orthonormal. `linear` returns it.

    Attributes
    ----------
    encoder, scale
        The encoding of the input columns as N features, and their standardisation.
    whitening : ndarray of shape (N, rank)
        Maps standardised features to the orthonormal coordinates.
    weights : ndarray of shape (rank,)
    variance : float
        The estimated noise variance.
    degrees_of_freedom : int

    Examples
    --------
    >>> from vemlib import baselines
    >>> baselines.linear([0, 1, 2, 3], [1, 3, 2, 4]).degrees_of_freedom
    2
    """

    encoder: TableEncoder
    scale: Scale
    whitening: Array
    weights: Array
    variance: float
    degrees_of_freedom: int

    def predict(self, x: ArrayLike) -> Any:
        """Return the distribution of a new observation at each row of x, as a frozen `scipy.stats.t`."""
        from scipy import stats

        line = self.encoder.predict(self.encoder.parse_rows(x), self._predict_mean_function)
        scale = np.sqrt(self.variance + line.curve_variance[0])
        return stats.t(self.degrees_of_freedom, line.location[0], scale)

    def _predict_mean_function(self, features: Array) -> Predictive:
        """Return a `Predictive` whose `location` and `curve_variance` are the regression line's at `features`."""
        whitened, y = (features - self.scale.centre) / self.scale.spread @ self.whitening, self.encoder.y
        leverage = 1 / len(y) + np.sum(whitened**2, axis=1)[None]
        location = y.mean() + (whitened @ self.weights)[None]
        return Predictive(location, self.variance * leverage, 0 * leverage, 0 * leverage)


def constant_noise_network(
    x: ArrayLike,
    y: ArrayLike,
    validation: tuple[ArrayLike, ArrayLike],
    *,
    mean_units: int = 8,
    restarts: int = 100,
    patience: int = 15,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = True,
) -> Fit:
    """Fit a least-squares network with constant noise and early stopping: "Regression" in the paper's Table I.

    Each restart ends when its validation NLPD has not improved for `patience` iterations.
    The best snapshot of all the restarts is returned.

    Parameters
    ----------
    x : array-like of shape (T,) or (T, N), or data frame
    y : array-like of shape (T,)
    validation : (x, y)
    patience : int
    mean_units, restarts, seed, workers, progress
        As for `vemlib.fit`.

    Returns
    -------
    Fit

    Examples
    --------
    >>> from vemlib import baselines, datasets
    >>> data, held_out = datasets.sine(30), datasets.sine(30, seed=1)
    >>> baselines.constant_noise_network(data.x, data.y, (held_out.x, held_out.y), restarts=1).noise_units
    0
    """
    options: Any = {"patience": patience, "seed": seed, "workers": workers, "progress": progress}
    return early_stopped(x, y, validation, mean_units=mean_units, noise_units=0, restarts=restarts, **options)


def early_stopped(
    x: ArrayLike,
    y: ArrayLike,
    validation: tuple[ArrayLike, ArrayLike],
    *,
    mean_units: int = 8,
    noise_units: int = 5,
    restarts: int = 5,
    patience: int = 15,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = True,
) -> Fit:
    """Fit both networks by maximum likelihood with early stopping. This is the closest baseline for V-EM.

    Parameters
    ----------
    x, y, validation, mean_units, restarts, patience, seed, workers, progress
        As for `constant_noise_network`.
    noise_units : int

    Returns
    -------
    Fit

    Examples
    --------
    >>> from vemlib import baselines, datasets
    >>> data, held_out = datasets.williams(64), datasets.williams(64, seed=1)
    >>> baselines.early_stopped(data.x, data.y, (held_out.x, held_out.y), restarts=1).collapsed
    False
    """
    if validation is None:
        raise ValueError("validation must be a pair (x, y), not None: early stopping needs it")
    problem = FitProblem.from_arguments(
        x,
        y,
        "ml",
        "gaussian",
        mean_units=mean_units,
        noise_units=noise_units,
        iterations=MAX_EARLY_STOPPING_ITERATIONS,
        validation=validation,
        seed=seed,
    )
    run = partial(_iterate_best_snapshots, problem, check_integer(patience, "patience", 1))
    runs = Trainer(problem, workers, progress).run_jobs(run, range(check_integer(restarts, "restarts", 1)))
    return min(runs, key=Fit.get_selection_loss)


def _iterate_best_snapshots(problem: FitProblem, patience: int, restart: int) -> Iterator[Fit]:
    """Yield the snapshot with the best validation NLPD so far, until `patience` iterations bring no improvement."""
    best = None
    for snapshot in problem.iterate_snapshots(restart):
        best = min(best or snapshot, snapshot, key=Fit.get_selection_loss)
        yield best
        if snapshot.iteration - best.iteration >= patience:
            return


@dataclass(frozen=True, eq=False)
class Histogram:
    """A histogram of the targets, which predicts the same density for every x. `histogram` returns it.

    Attributes
    ----------
    edges : ndarray of shape (B + 1,)
        The density is 0 outside them.
    counts : ndarray of shape (B,)
        The number of targets in each bin, plus ½.

    Examples
    --------
    >>> from vemlib import baselines
    >>> baselines.histogram([0.2, 0.4, 1.5], edges=[0, 1, 2]).counts
    array([2.5, 1.5])
    """

    edges: Array
    counts: Array

    def predict(self, x: ArrayLike) -> "HistogramPredictive":
        """Return the histogram's distribution, repeated for each row of x."""
        frame = convert_to_frame(x)
        row_count = len(check_inputs(x) if frame is None else frame)
        return HistogramPredictive(self.edges, self.counts / self.counts.sum(), row_count)


@dataclass(frozen=True, eq=False)
class HistogramPredictive:
    """A piecewise-constant density, the same for each row. Its methods behave like those of `Predictive`.

    Attributes
    ----------
    edges : ndarray of shape (B + 1,)
    probabilities : ndarray of shape (B,)
        The probability of each bin.
    row_count : int

    Examples
    --------
    >>> from vemlib import baselines
    >>> baselines.histogram([0.5, 1.5], edges=[0, 1, 2]).predict([7, 8]).median()
    array([1., 1.])
    """

    edges: Array
    probabilities: Array
    row_count: int

    def __len__(self) -> int:
        return self.row_count

    def pdf(self, y: ArrayLike) -> Array:
        y = align_targets(y, self.row_count)
        density = (self.probabilities / np.diff(self.edges))[np.digitize(y, self.edges[1:-1])]
        return np.where((y < self.edges[0]) | (y > self.edges[-1]), 0.0, density)

    def logpdf(self, y: ArrayLike) -> Array:
        with np.errstate(divide="ignore"):  # −∞ outside the edges
            return np.log(self.pdf(y))

    def cdf(self, y: ArrayLike) -> Array:
        return np.interp(align_targets(y, self.row_count), self.edges, self._compute_cdf_at_edges())

    def ppf(self, q: ArrayLike) -> Array:
        return np.interp(check_probabilities(q, self.row_count), self._compute_cdf_at_edges(), self.edges)

    def median(self) -> Array:
        return self.ppf(0.5)

    def interval(self, confidence: float = 0.95) -> tuple[Array, Array]:
        confidence = check_probability(confidence, "confidence")
        return self.ppf((1 - confidence) / 2), self.ppf((1 + confidence) / 2)

    def mean(self) -> Array:
        return np.full(self.row_count, self.probabilities @ self._compute_bin_centres())

    def var(self) -> Array:
        between, within = (self._compute_bin_centres() - self.mean()[0]) ** 2, np.diff(self.edges) ** 2 / 12
        return np.full(self.row_count, self.probabilities @ (between + within))

    def std(self) -> Array:
        return np.sqrt(self.var())

    def _compute_bin_centres(self) -> Array:
        return (self.edges[:-1] + self.edges[1:]) / 2

    def _compute_cdf_at_edges(self) -> Array:
        return np.concatenate([[0], np.cumsum(self.probabilities[:-1]), [1]])


def histogram(y: ArrayLike, edges: ArrayLike | None = None) -> Histogram:
    """Fit a histogram to the targets, ignoring x: "Histogram" in the paper's Table I.

    Each bin gets a pseudo-count of ½, so that a new target in an empty bin has a positive density. For the same
    reason the default edges, with √T bins across the data, have two increasingly wide bins on either side.

    Parameters
    ----------
    y : array-like of shape (T,)
    edges : array-like of shape (B + 1,), optional

    Returns
    -------
    Histogram
        Its `predict(x)` has the methods of `Predictive` from `mean` to `interval`.

    Examples
    --------
    >>> from vemlib import baselines
    >>> baselines.histogram([0.2, 0.4, 1.5], edges=[0, 1, 2]).predict([7, 8]).pdf([0.5, 1.5])
    array([0.625, 0.375])
    """
    y = check_column(y)
    if edges is None:
        inner_edges = np.histogram_bin_edges(y, "sqrt")
        tail_widths = np.ptp(inner_edges) * np.array([0.25, 3])
        edges = np.concatenate(
            [inner_edges[0] - tail_widths[::-1], inner_edges, inner_edges[-1] + tail_widths]
        )
    edges = check_column(edges, "edges")
    if len(edges) < 2:
        raise ValueError(
            f"edges is {edges.tolist()}, but must hold at least two bin edges, not the number of bins"
        )
    check_rows(np.diff(edges, prepend=-np.inf) > 0, edges, "edges must increase")
    check_rows((y >= edges[0]) & (y <= edges[-1]), y, "y must lie within the edges")
    return Histogram(edges, np.histogram(y, edges)[0] + 0.5)
