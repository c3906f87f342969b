"""Polynomial curve fitting: least squares, ridge, cross-validation and Bayesian linear regression.

The model is μ(x) = w₀ + w₁x + … + w_M x^M. Its coefficients, and any penalty or prior on them, refer to
the original x. The computation uses z = (x − centre) / scale, which lies in [−1, 1], because the powers
of an x far from 0, such as a year, are collinear to within floating-point precision.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import qr, solve_triangular
from scipy.special import comb

from vemlib._utils.arrays import Array
from vemlib.predictive import Predictive, gaussian
from vemlib.preprocessing.validation import check_array_size, check_column, check_integer, check_numbers

__all__ = [
    "Polynomial",
    "Posterior",
    "Selection",
    "bayesian",
    "fit",
    "hold_out",
    "leave_one_out",
    "rms",
    "s_fold",
    "select",
    "validation_rms",
]

MAX_DEGREE = 20

RowIndices = NDArray[np.intp]  # row indices


@dataclass(frozen=True)
class Basis:
    """The basis functions z⁰ to z^M, where z = (x − centre) / scale and M is `degree`."""

    degree: int
    centre: float
    scale: float

    def build_design_matrix(self, x: ArrayLike) -> Array:
        """Return the basis functions evaluated at `x`, shape (T, M + 1)."""
        z = (check_column(x, "x") - self.centre) / self.scale
        return np.vander(z, self.degree + 1, increasing=True)

    def build_conversion_matrix(self) -> Array:
        """Return the matrix that maps coefficients of z to coefficients of x, by the binomial theorem."""
        j, k = np.indices((self.degree + 1, self.degree + 1))
        return comb(k, j) * (-self.centre / self.scale) ** np.maximum(k - j, 0) / self.scale**j


@dataclass(frozen=True, eq=False, repr=False)
class Polynomial:
    """A fitted polynomial. Its `coefficients` are w₀ to w_M for the original x.

    Attributes
    ----------
    unchecked_coefficients : ndarray of shape (M + 1,)
        `coefficients` without the check for rounding error. Their magnitudes are always valid.
    weights : ndarray of shape (M + 1,)
        The coefficients in `basis`, which `predict` uses.
    basis : Basis
    x : ndarray of shape (T,)
        The distinct training inputs.

    Examples
    --------
    >>> from vemlib import polynomial
    >>> line = polynomial.fit([0, 1], [1, 3], degree=1)
    >>> print(line.coefficients.round(2), line.predict([2]).round(2))
    [1. 2.] [5.]
    """

    unchecked_coefficients: Array
    weights: Array
    basis: Basis
    x: Array

    @property
    def coefficients(self) -> Array:
        """The coefficients w₀ to w_M, shape (M + 1,).

        For x far from 0, the terms of the polynomial nearly cancel. A ValueError is raised if rounding
        error then prevents the coefficients from reproducing the fitted values.
        """
        w, fitted_values = self.unchecked_coefficients, self.predict(self.x)
        rounding_error = np.finfo(float).eps * polyval(np.abs(self.x), np.abs(w))
        max_error = (np.abs(polyval(self.x, w) - fitted_values) + rounding_error).max()
        tolerance = 1e-3 * np.ptp(fitted_values) + 1e-6 * np.abs(fitted_values).max()
        if max_error > tolerance:
            raise ValueError(
                f"at degree {self.basis.degree}, the coefficients for this x have a rounding error of up to "
                f"{max_error:.2g} in the fitted values, above the tolerance of {tolerance:.2g}. "
                f"Fit to x − {self.x.mean():g} or lower the degree. `predict` is not affected"
            )
        return w

    def __repr__(self) -> str:
        try:  # Show every digit, because reproducing the fitted values may require them all.
            return f"Polynomial(coefficients={self.coefficients.tolist()})"
        except ValueError:
            z = f"(x − {self.basis.centre}) / {self.basis.scale}"
            return f"Polynomial(weights={self.weights.tolist()} of the powers of z = {z})"

    def predict(self, x: ArrayLike) -> Array:
        """Return the value μ(x) of the polynomial at `x`, shape (T,)."""
        return self.basis.build_design_matrix(x) @ self.weights


def fit(x: ArrayLike, y: ArrayLike, degree: int, ridge: float = 0.0) -> Polynomial:
    """Minimise ½ Σ (μ(x_t) − y_t)² + ½ λ ‖w‖², where λ is `ridge` and w₀ is penalised too.

    With `ridge=0` and fewer than M + 1 distinct inputs, many polynomials fit equally well. The
    result is then the one with the smallest ‖w‖.

    Parameters
    ----------
    x, y : array-like of shape (T,)
    degree : int
        M, at most 20.
    ridge : float

    Returns
    -------
    Polynomial

    Examples
    --------
    >>> from vemlib import datasets, polynomial
    >>> ten = datasets.ten_points()
    >>> polynomial.fit(ten.x, ten.y, degree=1).coefficients.round(2)
    array([ 0.82, -1.27])
    """
    model, _ = _solve_ridge(x, y, degree, _check_positive_scalar(ridge, "ridge", allow_zero=True))
    return model


def rms(predicted: ArrayLike, y: ArrayLike) -> float:
    """Return the root-mean-square error. It never includes a penalty.

    Parameters
    ----------
    predicted, y : array-like of shape (T,)

    Returns
    -------
    float

    Examples
    --------
    >>> from vemlib import polynomial
    >>> polynomial.rms([1, 5], [3, 3])
    2.0
    """
    predicted = check_column(predicted, "predicted")
    y = check_column(y, "y", len(predicted), "predicted")
    return float(np.sqrt(np.mean((predicted - y) ** 2)))


# Model selection. A split is a list of folds: arrays of row indices, which are held out one at a time.


def hold_out(size: int, held: int, seed: int = 0) -> list[RowIndices]:
    """Return a split with one validation set of `held` random row indices, out of `size` rows.

    Parameters
    ----------
    size, held, seed : int

    Returns
    -------
    list of one ndarray of shape (held,)

    Examples
    --------
    >>> from vemlib import polynomial
    >>> [len(rows) for rows in polynomial.hold_out(10, held=3)]
    [3]
    """
    return [_shuffle_indices(size, seed)[: check_integer(held, "held", minimum=1, maximum=size - 1)]]


def s_fold(size: int, folds: int, seed: int = 0) -> list[RowIndices]:
    """Partition `size` row indices at random into S = `folds` folds of nearly equal size.

    Parameters
    ----------
    size, folds, seed : int

    Returns
    -------
    list of S ndarrays of row indices

    Examples
    --------
    >>> from vemlib import polynomial
    >>> [len(rows) for rows in polynomial.s_fold(10, folds=3)]
    [4, 3, 3]
    """
    return np.array_split(
        _shuffle_indices(size, seed), check_integer(folds, "folds", minimum=2, maximum=size)
    )


def leave_one_out(size: int) -> list[RowIndices]:
    """Return a split of `size` rows in which each fold is a single row.

    Parameters
    ----------
    size : int

    Returns
    -------
    list of `size` ndarrays of shape (1,)

    Examples
    --------
    >>> from vemlib import polynomial
    >>> polynomial.leave_one_out(3)
    [array([0]), array([1]), array([2])]
    """
    return list(np.arange(check_integer(size, "size", minimum=2))[:, None])


def validation_rms(
    x: ArrayLike, y: ArrayLike, split: Sequence[RowIndices], degree: int, ridge: float = 0.0
) -> float:
    """Return the RMS error over all held-out rows. Each fold is predicted by a fit to the other rows.

    Parameters
    ----------
    x, y : array-like of shape (T,)
    split : list of ndarrays of row indices
        From `hold_out`, `s_fold` or `leave_one_out`.
    degree, ridge
        As for `fit`.

    Returns
    -------
    float

    Examples
    --------
    >>> from vemlib import polynomial
    >>> round(polynomial.validation_rms([0, 1], [1, 3], polynomial.leave_one_out(2), degree=0), 2)
    2.0
    """
    x = check_column(x, "x")
    y = check_column(y, "y", len(x))
    _check_split(split, len(x))
    predictions = []
    for fold in split:
        model = fit(np.delete(x, fold), np.delete(y, fold), degree, ridge)
        predictions.append(model.predict(x[fold]))
    return rms(np.concatenate(predictions), y[np.concatenate(split)])


@dataclass(frozen=True, eq=False)
class Selection:
    """The result of `select`.

    Attributes
    ----------
    degree : int
    ridge : float
        With `degree`, the pair that has the lowest validation RMS.
    model : Polynomial
        The fit to all rows with that pair.
    errors : ndarray of shape (D, L)
        The validation RMS for each of the D degrees and L ridges.

    Examples
    --------
    >>> from vemlib import polynomial
    >>> selection = polynomial.select([0, 1, 2], [1, 3, 5], polynomial.leave_one_out(3), degrees=[0, 1])
    >>> selection.degree, selection.errors.shape
    (1, (2, 1))
    """

    degree: int
    ridge: float
    model: Polynomial
    errors: Array


def select(
    x: ArrayLike,
    y: ArrayLike,
    split: Sequence[RowIndices],
    degrees: Iterable[int],
    ridges: Iterable[float] = (0.0,),
) -> Selection:
    """Select the degree and ridge with the lowest validation RMS, by grid search.

    Parameters
    ----------
    x, y : array-like of shape (T,)
    split : list of ndarrays of row indices
        From `hold_out`, `s_fold` or `leave_one_out`.
    degrees : D ints
    ridges : L floats

    Returns
    -------
    Selection
        The best `degree` and `ridge`, their `model` refitted to all rows, and the `errors`, (D, L).

    Examples
    --------
    >>> from vemlib import datasets, polynomial
    >>> ten = datasets.ten_points()
    >>> polynomial.select(ten.x, ten.y, polynomial.leave_one_out(10), degrees=range(6)).degree
    3
    """
    if not (np.iterable(degrees) and np.iterable(ridges)):
        raise ValueError(
            "degrees and ridges must each be an iterable, such as [3] or range(10), "
            f"not degrees={degrees!r:.40} and ridges={ridges!r:.40}"
        )
    degrees, ridges = list(degrees), list(ridges)
    pairs = list(product(degrees, ridges))
    if not pairs:
        raise ValueError(
            f"degrees and ridges must each have at least 1 value, but have {len(degrees)} and {len(ridges)}"
        )
    errors = np.array([validation_rms(x, y, split, *pair) for pair in pairs])
    degree, ridge = pairs[errors.argmin()]
    return Selection(degree, ridge, fit(x, y, degree, ridge), errors.reshape(len(degrees), len(ridges)))


@dataclass(frozen=True, eq=False)
class Posterior:
    """A Gaussian posterior distribution over the coefficients of a polynomial.

    Attributes
    ----------
    mean : Polynomial
        Also the MAP fit.
    root : ndarray of shape (M + 1, M + 1)
        `root @ root.T` is the covariance of the weights in the basis of `mean`.
    noise_std : float
    effective_parameters : float
        The effective number of parameters: the directions in w that are determined by the data.

    Examples
    --------
    >>> from vemlib import polynomial
    >>> posterior = polynomial.bayesian([0, 1], [1, 3], degree=1, prior_std=10, noise_std=0.3)
    >>> print(posterior.curve([0.5]).std().round(1), posterior.predict([0.5]).std().round(1))
    [0.2] [0.4]
    >>> posterior.covariance.shape, posterior.sample_curves([0, 1, 2], size=5).shape
    ((2, 2), (5, 3))
    """

    mean: Polynomial
    root: Array
    noise_std: float
    effective_parameters: float

    @property
    def covariance(self) -> Array:
        """The covariance of w₀ to w_M, for the original x."""
        root = self.mean.basis.build_conversion_matrix() @ self.root
        return root @ root.T

    def curve(self, x: ArrayLike) -> Predictive:
        """Return the posterior distribution of the mean function μ(x)."""
        std = np.linalg.norm(self.mean.basis.build_design_matrix(x) @ self.root, axis=1)
        return gaussian(self.mean.predict(x), std)

    def predict(self, x: ArrayLike) -> Predictive:
        """Return the predictive distribution of a new observation at `x`: μ(x) plus noise."""
        curve = self.curve(x)
        return replace(gaussian(curve.mean(), self.noise_std), curve_variance=curve.var()[None])

    def sample_curves(self, x: ArrayLike, size: int, seed: int = 0) -> Array:
        """Draw `size` polynomials from the posterior, and return their values at `x`, shape (size, T)."""
        design_matrix = self.mean.basis.build_design_matrix(x)
        size = check_integer(size, "size")
        check_array_size((size, max(design_matrix.shape)), "a sample of this size")
        draws = np.random.default_rng(check_integer(seed, "seed")).standard_normal((size, len(self.root)))
        return (self.mean.weights + draws @ self.root.T) @ design_matrix.T


def bayesian(x: ArrayLike, y: ArrayLike, degree: int, prior_std: float, noise_std: float) -> Posterior:
    """Return the posterior for the prior w_j ~ N(0, prior_std²) and the noise N(0, noise_std²).

    Its mean is the ridge fit with λ = (noise_std / prior_std)², and its covariance noise_std² (ΦᵀΦ + λI)⁻¹.

    Parameters
    ----------
    x, y : array-like of shape (T,)
    degree : int
    prior_std, noise_std : float

    Returns
    -------
    Posterior

    Examples
    --------
    >>> from vemlib import polynomial
    >>> polynomial.bayesian([0], [2], degree=0, prior_std=1, noise_std=1).mean.coefficients.round(2)
    array([1.])
    """
    prior_std = _check_positive_scalar(prior_std, "prior_std")
    noise_std = _check_positive_scalar(noise_std, "noise_std")
    mean, root = _solve_ridge(x, y, degree, (noise_std / prior_std) ** 2)
    effective_parameters = float(np.sum((mean.basis.build_design_matrix(x) @ root) ** 2))
    return Posterior(mean, noise_std * root, noise_std, effective_parameters)


def _solve_ridge(x: ArrayLike, y: ArrayLike, degree: int, ridge: float) -> tuple[Polynomial, Array]:
    """Return the ridge fit, and a square root of (ΦᵀΦ + λI)⁻¹ in its basis."""
    # Points with the same x are equivalent to one point at their mean y, weighted by their count.
    x, group_indices, counts = np.unique(check_column(x, "x"), return_inverse=True, return_counts=True)
    y = np.bincount(group_indices, check_column(y, "y", len(group_indices))) / counts
    basis = _choose_basis(x, check_integer(degree, "degree", maximum=MAX_DEGREE))
    conversion = basis.build_conversion_matrix()

    # The penalty adds M + 1 equations to the least-squares problem, √λ w_j = 0.
    penalty = np.sqrt(ridge)
    if ridge == 0 and len(x) <= degree:  # underdetermined: a negligible penalty selects the smallest ‖w‖
        penalty = 1e-30 / np.abs(conversion).max()
    matrix = np.vstack([np.sqrt(counts)[:, None] * basis.build_design_matrix(x), penalty * conversion])
    targets = np.concatenate([np.sqrt(counts) * y, np.zeros(len(conversion))])

    # With row sorting and column pivoting, QR is accurate even for a badly scaled matrix.
    row_order = np.argsort(-np.abs(matrix).max(axis=1))
    q, r, column_order = qr(matrix[row_order], mode="economic", pivoting=True)
    q, inverse_column_order = q[np.argsort(row_order)], np.argsort(column_order)
    projection = q.T @ targets
    weights = solve_triangular(r, projection)[inverse_column_order]
    root = solve_triangular(r, np.eye(len(r)))[inverse_column_order]

    # The fitted values of the penalty rows are √λ w, which avoids the cancellation in conversion @ weights.
    coefficients = q[len(x) :] @ projection / penalty if penalty else conversion @ weights
    return Polynomial(coefficients, weights, basis, x), root


def _choose_basis(x: Array, degree: int) -> Basis:
    """Return a well-conditioned basis for the inputs `x`, which must be distinct and ascending."""
    if len(x) <= degree and np.abs(x).min() <= np.ptp(x):
        # The penalty determines an underdetermined fit, and for x near 0 it is simplest in powers of x.
        return Basis(degree, centre=0.0, scale=1.0)
    basis = Basis(degree, centre=(x[0] + x[-1]) / 2, scale=np.ptp(x) / 2 or 1.0)
    with np.errstate(all="ignore"):
        conversion = basis.build_conversion_matrix()
    if not 1e-150 < np.diag(conversion).min() <= np.abs(conversion).max() < 1e150:
        raise ValueError(
            f"x ranges from {x[0]:g} to {x[-1]:g}, which is too large or too small for its powers "
            f"up to degree {degree}: change its units so that it is closer to 1"
        )
    return basis


def _shuffle_indices(size: int, seed: int) -> RowIndices:
    """Return a random permutation of `range(size)`."""
    rng = np.random.default_rng(check_integer(seed, "seed"))
    return rng.permutation(check_integer(size, "size", minimum=2))


def _check_split(split: Sequence[RowIndices], row_count: int) -> None:
    """Raise a ValueError unless `split` is a list of folds for a data set with `row_count` rows."""
    if not isinstance(split, Sequence | np.ndarray) or {np.ndim(fold) for fold in split} != {1}:
        raise ValueError(f"split must be a list of arrays of row indices, as from s_fold, not {split!r:.40}")
    indices = np.concatenate(split)
    if indices.max() >= row_count or (len(split) > 1 and len(indices) != row_count):
        raise ValueError(
            f"split must be made for the {row_count} rows of x, "
            f"but has {len(indices)} row indices, of which the largest is {indices.max()}"
        )


def _check_positive_scalar(value: float, name: str, allow_zero: bool = False) -> float:
    """Return `value` as a float. It must be a single positive number, or 0 if `allow_zero` is true."""
    number = check_numbers(value, name)
    if number.ndim or number < 0 or (number == 0 and not allow_zero):
        expected = "of at least 0" if allow_zero else "above 0"
        raise ValueError(f"{name} must be one number {expected}, not {value!r}")
    return float(number)
