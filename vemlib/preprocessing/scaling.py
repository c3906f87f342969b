"""Standardise training data. The priors depend on scale, so models are fitted in standard units."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vemlib._utils.arrays import Array
from vemlib.likelihoods import Likelihood
from vemlib.preprocessing import validation
from vemlib.preprocessing.target_resolution import NO_LIMITS, Limits, detect_limits, estimate_resolution

MAX_STANDARD_INPUT = 1e12  # Standardised inputs are clipped to this, far beyond the saturation of tanh.
MAX_UNPROJECTED_INPUT_COUNT = 300
MAX_PROJECTED_ROW_COUNT = 2000  # A wide problem with more rows exceeds the memory limit in any case.


@dataclass(frozen=True)
class Scale:
    """An affine transform: value = centre + spread × standardised value."""

    centre: Array
    spread: Array

    @classmethod
    def from_values(cls, values: Array, centred: bool = True) -> "Scale":
        """Estimate the mean and standard deviation of `values` along axis 0, ignoring extreme outliers.

        If `centred` is false, the centre is 0 and the spread is the root mean square.
        """
        ordered = np.sort(values, axis=0)
        tail_count = max(1, len(values) // 20) if len(values) >= 8 else 0
        low, high = ordered[tail_count], ordered[-1 - tail_count]
        margin = np.where(high > low, 3 * (high - low), np.inf)
        is_inlier = (ordered >= low - margin) & (ordered <= high + margin)
        # Summing differences from `low` preserves the precision of values such as 10⁹ + t.
        centre = low + np.mean(ordered - low, axis=0, where=is_inlier) if centred else np.zeros_like(low)
        spread = np.sqrt(np.mean((ordered - centre) ** 2, axis=0, where=is_inlier))
        # The spread of a constant is only rounding error, so its magnitude is used instead.
        is_constant = spread <= 1e-14 * np.abs(centre)
        return cls(centre, np.where(is_constant, np.where(centre == 0, 1.0, np.abs(centre)), spread))

    def standardise(self, values: Array) -> Array:
        """Return `values` in standard units, rounded to 8 decimals.

        A change of the original unit alters the last digits, which thousands of line searches would amplify.
        """
        return np.round((values - self.centre) / self.spread, 8)


@dataclass(frozen=True)
class Data:
    """Training data in standard units, with one column per observation, as in the paper."""

    x: Array  # (N + 1, T); the last row is all 1, for the biases
    y: Array  # (T,)
    likelihood: Likelihood
    x_scale: Scale
    y_scale: Scale
    offset: float  # what the likelihood adds to y before it transforms it
    jacobian: Array  # (T,): d(standard y) / d(original y), which converts densities between the two
    resolution: float  # the step to which the targets were rounded, in original units; or 0
    limits: Limits  # the censoring limits in original units, which the paper's methods ignore
    censored: Array  # (T,): -1 at the lower limit, 1 at the upper limit, and 0 between them
    basis: Array | None  # (N, T): for very wide data, a basis of the span of the training inputs
    sample_weight: (
        Array  # (T,): multiplies each point's log likelihood. Only `vem-full` and the committee use it.
    )
    # (2, T): for a coarse integer target, the values in standard units between which each y is rounded to itself
    rounding_intervals: Array | None = field(default=None, kw_only=True)
    allows_outliers: bool = field(default=True, kw_only=True)  # whether an extreme target may be an error

    @property
    def is_interval_censored(self) -> NDArray[np.bool_]:
        """Whether each target is known only to lie in an interval, (T,)."""
        return (self.censored != 0) | (self.rounding_intervals is not None)

    def get_intervals(self, rows: NDArray[np.intp]) -> Array:
        """Return the lower and upper bounds, (2, len(rows)), of the latent values of these targets."""
        if self.rounding_intervals is None:
            lower, upper = self.y[rows] + np.array([[-0.5], [0.5]]) * self.resolution * self.jacobian[rows]
        else:
            lower, upper = self.rounding_intervals[:, rows]
        side = self.censored[rows]
        return np.stack([np.where(side < 0, -np.inf, lower), np.where(side > 0, np.inf, upper)])

    def standard_inputs(self, x: ArrayLike, name: str = "x") -> Array:
        """Convert new features, (T,) or (T, N) in original units, to shape (N + 1, T) in standard units."""
        inputs = validation.check_inputs(x, name)
        if inputs.shape[1] != len(self.x_scale.centre):
            raise ValueError(f"{name} must have shape (T, {len(self.x_scale.centre)}), not {np.shape(x)}")
        return _build_input_matrix(self.x_scale.standardise(inputs), self.basis)


def standardise(x: ArrayLike, y: ArrayLike, likelihood: Likelihood) -> Data:
    """Validate x, of shape (T,) or (T, N), and y, of shape (T,) or (T, 1), and convert them to standard units."""
    inputs = validation.check_inputs(x)
    targets = validate_targets(y, len(inputs), likelihood)
    resolution = estimate_resolution(targets)
    # The likelihoods for positive targets model zeros themselves.
    limits = NO_LIMITS if likelihood.positive else detect_limits(targets)
    lower_limit, upper_limit = limits
    censored = 1.0 * (targets == upper_limit) - (targets == lower_limit)
    targets, transform_derivative, offset = likelihood.transform(targets)
    x_scale, y_scale = Scale.from_values(inputs), Scale.from_values(targets, centred=likelihood.has_mean)
    inputs = x_scale.standardise(inputs)
    basis = _compute_row_space_basis(inputs)
    return Data(
        x=_build_input_matrix(inputs, basis),
        y=y_scale.standardise(targets),
        likelihood=likelihood,
        x_scale=x_scale,
        y_scale=y_scale,
        offset=offset,
        jacobian=transform_derivative / y_scale.spread,
        resolution=resolution,
        limits=limits,
        censored=censored,
        basis=basis,
        sample_weight=np.ones(len(targets)),
    )


def validate_targets(y: ArrayLike, row_count: int, likelihood: Likelihood, name: str = "y") -> Array:
    """Return y with shape (row_count,). Raise a `ValueError` if it is outside the support of `likelihood`."""
    targets = validation.check_column(y, name, row_count)
    if likelihood.positive:
        requirement = f"{name} must not be negative for the {likelihood.name} model"
        validation.check_rows(targets >= 0, targets, requirement)
    return targets


def _compute_row_space_basis(inputs: Array) -> Array | None:
    """Return a scaled orthogonal basis of the row space of `inputs` if N is much larger than T, or else None.

    T rows span at most T dimensions, and fitting in that subspace is much cheaper.
    """
    row_count, input_count = inputs.shape
    if input_count <= max(2 * row_count, MAX_UNPROJECTED_INPUT_COUNT) or row_count > MAX_PROJECTED_ROW_COUNT:
        return None
    return np.linalg.svd(inputs, full_matrices=False)[2].T * np.sqrt(row_count / input_count)


def _build_input_matrix(inputs: Array, basis: Array | None) -> Array:
    """Project standardised `inputs` onto any `basis`, clip and transpose them, and append a row of ones."""
    inputs = inputs if basis is None else inputs @ basis
    x = np.ones((inputs.shape[1] + 1, len(inputs)))
    x[:-1] = np.clip(inputs.T, -MAX_STANDARD_INPUT, MAX_STANDARD_INPUT)
    return x
