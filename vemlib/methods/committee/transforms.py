"""Transforms of a committee's training data: candidate transforms of the target, and logarithms of skewed inputs."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from vemlib._utils.arrays import Array
from vemlib.methods.committee import settings
from vemlib.methods.committee.bijections import (
    BoxCoxTransform,
    LogitTransform,
    TargetTransform,
    ThresholdTransform,
)
from vemlib.methods.committee.trend import Trend
from vemlib.preprocessing import validation
from vemlib.preprocessing.scaling import Data, Scale, standardise
from vemlib.preprocessing.target_support import TargetSupport, TargetType


class TargetKind(StrEnum):
    """The transform of a member's target. The values are public, through `Fit.members`."""

    IDENTITY = "y"
    SQUARE_ROOT = "√y"
    LOGARITHM = "log y"
    LOGIT = "logit y"
    THRESHOLDS = "ordered thresholds"
    WITH_EXTREMES = "y with its extremes"  # the identity, with extreme targets treated as signal


BOX_COX_KINDS = (TargetKind.SQUARE_ROOT, TargetKind.LOGARITHM)


@dataclass(frozen=True, eq=False)
class TransformedTarget:
    """The training data with y transformed, and then standardised."""

    name: TargetKind
    transform: TargetTransform
    data: Data
    trend: Trend | None = None  # in a time series: the forecast that has been subtracted from `data.y`


def compute_skewness(values: Array) -> Array:
    """Return the third standardised moment along axis 0. It is 0 for a constant."""
    centred = values - values.mean(axis=0)
    centred = centred / np.maximum(np.abs(centred).max(axis=0), 1e-300)  # or the cube could overflow
    return np.mean(centred**3, axis=0) / np.maximum(np.mean(centred**2, axis=0), 1e-100) ** 1.5


def remove_outliers(y: Array) -> Array:
    """Return y without the few values at either end that are many times further from the median than the rest."""
    max_outlier_count = max(1, int(settings.MAX_OUTLIER_FRACTION * len(y)))
    median, is_inlier = np.median(y), np.full(len(y), True)
    for distances in (y - median, median - y):
        largest = np.sort(distances)[-max_outlier_count - 1 :]
        is_jump = (largest[1:] > settings.OUTLIER_DISTANCE_RATIO * largest[:-1]) & (largest[:-1] > 0)
        if is_jump.any():
            is_inlier &= distances <= largest[is_jump.argmax()]
    return y[is_inlier]


def make_candidate_targets(
    data: Data, y: Array, support: TargetSupport, allow_box_cox: bool
) -> list[TransformedTarget]:
    """Return the untransformed target, and each `TargetKind` that suits y, which is in the user's units."""
    targets = [TransformedTarget(TargetKind.IDENTITY, BoxCoxTransform(), data)]
    if allow_box_cox:
        for kind, transform in _fit_transforms(y, support, data.limits).items():
            targets.append(_transform_target(kind, data, y, transform, Scale.from_values(transform(y))))
    # Robust standardisation ignores extreme targets, and the priors then treat them as outliers. But they may be
    # a narrow peak of the mean function.
    rms = np.sqrt(np.mean(data.y**2))
    if not data.likelihood.positive and settings.MIN_EXTREME_RMS < rms < settings.MAX_EXTREME_RMS:
        scale = Scale(data.y_scale.centre, data.y_scale.spread * rms)
        data = replace(data, allows_outliers=False)
        targets.append(_transform_target(TargetKind.WITH_EXTREMES, data, y, BoxCoxTransform(), scale))
    return targets


def _fit_transforms(
    y: Array, support: TargetSupport, limits: tuple[float, float]
) -> dict[TargetKind, TargetTransform]:
    """Return the nonlinear transforms that suit a target with this support."""
    if support.type in (TargetType.ORDINAL, TargetType.BINARY):
        # With two levels, every transform is affine.
        return {TargetKind.THRESHOLDS: _fit_thresholds(y, limits)} if limits[1] - limits[0] > 1 else {}
    transforms: dict[TargetKind, TargetTransform] = {
        TargetKind.LOGARITHM if transform.power == 0 else TargetKind.SQUARE_ROOT: transform
        for transform in _fit_box_cox_transforms(y)
    }
    low, high = support.bounds
    if np.isfinite(support.bounds).all() and (low < y).any(where=y < high):
        inner = y[(low < y) & (y < high)]
        nearest_distance = min(inner.min() - low, high - inner.max()) / (high - low)
        margin = nearest_distance / (settings.EXTRAPOLATION_FACTOR if len(inner) == len(y) else 1.01)
        transforms[TargetKind.LOGIT] = LogitTransform(low, high - low, max(float(margin), 1e-12))
    return transforms


def _fit_thresholds(y: Array, limits: tuple[float, float]) -> ThresholdTransform:
    """Return the thresholds at which a standard Gaussian gives each rating its observed frequency."""
    low, high = map(int, limits)
    counts = np.bincount((y - low).astype(int), minlength=high - low + 1) + 0.5  # Every rating is possible.
    return ThresholdTransform(
        np.arange(low, high, dtype=float) + 0.5, ndtri(np.cumsum(counts)[:-1] / counts.sum())
    )


def _fit_box_cox_transforms(y: Array) -> list[BoxCoxTransform]:
    """Return a transform for each of `BOX_COX_POWERS` if y is positive with a wide range, or skewed, else none."""
    inliers = remove_outliers(y)  # one gross outlier must not determine the range of a transform
    minimum, maximum = inliers.min(), inliers.max()
    if minimum >= 0:
        is_suitable = maximum > settings.MIN_TARGET_RATIO * minimum
    else:
        is_suitable = compute_skewness(inliers) > settings.SKEWNESS_THRESHOLD
    if not is_suitable or len(np.unique(inliers)) <= 2:  # every transform of two values is affine
        return []
    offset = 0.0
    if minimum <= 0:
        offset = float(np.quantile(inliers[inliers > minimum], settings.OFFSET_QUANTILE) - 2 * minimum)
    unit = float(np.median(inliers + offset))
    low = (minimum + offset) / unit / settings.EXTRAPOLATION_FACTOR
    high = (maximum + offset) / unit * settings.EXTRAPOLATION_FACTOR
    return [BoxCoxTransform(power, offset, unit, low, high) for power in settings.BOX_COX_POWERS]


def _transform_target(
    kind: TargetKind, data: Data, y: Array, transform: TargetTransform, scale: Scale
) -> TransformedTarget:
    """Return `data` with the target `transform(y)`, standardised by `scale`, and with the matching Jacobian."""
    jacobian = transform.compute_derivative(y) / scale.spread
    data = replace(data, y=scale.standardise(transform(y)), y_scale=scale, jacobian=jacobian)
    if data.rounding_intervals is not None:
        data = replace(data, rounding_intervals=scale.standardise(transform(y + np.array([[-0.5], [0.5]]))))
    return TransformedTarget(kind, transform, data)


@dataclass(frozen=True, eq=False)
class InputTransform:
    """Replaces each skewed, non-negative input by its logarithm, and appends its original values as a new input.

    The logarithm is arcsinh(x / scale), which is linear near 0.
    """

    original_data: Data  # as the other methods use it
    log_indices: NDArray[np.intp]  # the inputs that are transformed
    log_scales: Array
    data: Data  # the transformed training data

    @classmethod
    def fit(cls, data: Data, features: Array, y: Array) -> "InputTransform":
        """Select the inputs to transform. `features`, (T, N), and y are `data` in the user's units."""
        is_skewed = (features.min(axis=0) >= 0) & (compute_skewness(features) > settings.SKEWNESS_THRESHOLD)
        indices = np.flatnonzero(is_skewed & (data.basis is None))
        scales = np.array(
            [np.quantile(column[column > 0], settings.LOG_SCALE_QUANTILE) for column in features.T[indices]]
        )
        # The transform does not reduce the skewness of some inputs, such as a binary one.
        new_skewness = compute_skewness(np.arcsinh(features[:, indices] / scales))
        is_improved = np.abs(new_skewness) < 0.95 * compute_skewness(features[:, indices])
        transform = cls(data, indices[is_improved], scales[is_improved], data)
        if not is_improved.any():
            return transform
        new = standardise(transform._add_logarithms(features), y, data.likelihood)
        return replace(transform, data=replace(data, x=new.x, x_scale=new.x_scale, basis=new.basis))

    @property
    def sources(self) -> NDArray[np.intp]:
        """The index of the original input from which each transformed input is derived."""
        return np.append(np.arange(len(self.original_data.x) - 1), self.log_indices)

    def __call__(self, x: ArrayLike, name: str = "x") -> Array:
        """Transform and standardise x, (T, N). Return a row for each transformed input, and a row of ones."""
        standardised = self.original_data.standard_inputs(x, name)  # this also validates x, as `name`
        if not self.log_indices.size:
            return standardised
        return self.data.standard_inputs(self._add_logarithms(validation.check_inputs(x)))

    def _add_logarithms(self, features: Array) -> Array:
        """Return `features`, (T, N), with the skewed columns transformed and their original values appended."""
        extended = np.hstack([features, features[:, self.log_indices]])
        extended[:, self.log_indices] = np.arcsinh(features[:, self.log_indices] / self.log_scales)
        return extended
