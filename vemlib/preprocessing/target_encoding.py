"""Target encoding of a high-cardinality column: each level's effect on y, its uncertainty, and the level's noise.

The effects are those of a linear model with a random intercept for each level. The training rows are encoded by
cross-fitting, because a row's own target would leak into its features and make the prediction intervals too narrow.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from vemlib._utils.arrays import Array
from vemlib.preprocessing.column_encoders import MIN_EXAMPLE_COUNT, UNSEEN_LEVEL, CategoryEncoder

# A column with at most this many levels is always one-hot encoded.
MAX_LOW_CARDINALITY = 15
# A column with more levels is one-hot encoded only within both of these limits.
MIN_ROWS_PER_LEVEL = 3
MAX_ONE_HOT_COST = 2.5e7  # rows × levels²

FOLD_COUNT = 10
BACKFITTING_ITERATIONS = 12
KNOT_QUANTILES = (0.2, 0.4, 0.6, 0.8)  # of the linear spline in each other feature
MAX_DESIGN_SIZE = 10_000_000  # elements of the design matrix; a larger one has no spline terms

# The columns of a lookup table.
FEATURE_COUNT = 3
EFFECT, EFFECT_STD, NOISE = range(FEATURE_COUNT)


@dataclass(frozen=True, eq=False)
class TargetEncoder(CategoryEncoder):
    """The encoder of a high-cardinality column.

    `lookup_table` has shape (at least levels + 2, 3). It has a row of features for each level, then a row for a
    missing cell. Its last row is for an unseen level.
    """

    lookup_table: Array = field(default_factory=lambda: np.zeros((0, FEATURE_COUNT)))
    singleton_count: int = 0  # Levels with one training row act as examples of an unseen level.

    def encode(self, values: Array) -> Array:
        """Return the row of the lookup table for each of `values`, with shape (T, 3)."""
        return self.lookup_table[_compute_lookup_indices(self, values)]

    def needs_imputation(self, values: Array) -> NDArray[np.bool_]:
        """Return a mask of the `values` that did not occur in training, unless enough singleton levels did."""
        is_unseen = (values == UNSEEN_LEVEL) | (np.isnan(values) & (self.missing_count == 0))
        return is_unseen & (self.singleton_count < MIN_EXAMPLE_COUNT)


class RandomInterceptFit(NamedTuple):
    """The result of backfitting."""

    lookup_tables: Array  # (columns, table size, 3)
    residual_variance: float


def needs_target_encoding(encoder: CategoryEncoder, row_count: int) -> bool:
    """Return whether the column has too many levels for one-hot encoding.

    One-hot encoding is more expressive, but it needs several rows per level, and its cost is quadratic in them.
    """
    level_count = len(encoder.levels)
    if level_count <= MAX_LOW_CARDINALITY:
        return False
    return row_count < MIN_ROWS_PER_LEVEL * level_count or row_count * level_count**2 > MAX_ONE_HOT_COST


def fit_target_encoders(
    encoders: list[CategoryEncoder], values: Array, other_features: Array, y: Array, target_ranks: Array
) -> list[tuple[TargetEncoder, Array]]:
    """Return a target encoder and its cross-fitted training features, of shape (T, 3), for each of `encoders`.

    `values` has shape (T, len(encoders)), and `other_features`, of shape (T, F), encodes the remaining columns.
    `target_ranks` are the ranks of y, scaled to the range from 0 to 1.
    """
    levels = np.array(
        [_compute_lookup_indices(encoder, column) for encoder, column in zip(encoders, values.T, strict=True)]
    )
    basis = _build_spline_basis(other_features)
    table_size = max(len(encoder.levels) for encoder in encoders) + 2
    # The effects may be additive in y or in its normal scores. The smaller residual variance decides.
    responses = [response / (response.std() or 1) for response in (y - y.mean(), ndtri(target_ranks))]
    fits = [_backfit(response, basis, levels, table_size) for response in responses]
    response, best_fit = min(zip(responses, fits, strict=True), key=lambda pair: pair[1].residual_variance)
    features = _cross_fit_features(response, basis, levels, table_size)

    results = []
    for index, encoder in enumerate(encoders):
        singleton_count = int(np.sum(np.bincount(levels[index]) == 1))
        target_encoder = TargetEncoder(
            **vars(encoder), lookup_table=best_fit.lookup_tables[index], singleton_count=singleton_count
        )
        results.append((target_encoder, features[index]))
    return results


def _cross_fit_features(response: Array, basis: Array, levels: NDArray[np.intp], table_size: int) -> Array:
    """Return features of shape (columns, T, 3), in which each row is encoded by a fit to the other folds."""
    folds = np.random.default_rng(0).permutation(len(response)) % FOLD_COUNT
    features = np.empty((len(levels), len(response), FEATURE_COUNT))
    for fold in range(FOLD_COUNT):
        held_out = folds == fold
        fit = _backfit(response[~held_out], basis[~held_out], levels[:, ~held_out], table_size)
        features[:, held_out] = np.take_along_axis(fit.lookup_tables, levels[:, held_out, None], axis=1)
    return features


def _compute_lookup_indices(encoder: CategoryEncoder, values: Array) -> NDArray[np.intp]:
    """Convert `values` to row indices of the lookup table, in which a missing cell follows the last level."""
    return np.nan_to_num(values, nan=len(encoder.levels)).astype(int)


def _build_spline_basis(features: Array) -> Array:
    """Return orthonormal columns that span a constant and a linear spline in each column of `features`."""
    row_count = len(features)
    hinges = []
    if features.size * (1 + len(KNOT_QUANTILES)) < MAX_DESIGN_SIZE:
        hinges = [
            np.maximum(feature, knot)
            for feature in features.T
            for knot in np.unique(np.quantile(feature, KNOT_QUANTILES))
            if feature.min() < knot < feature.max()
        ]
    design = np.column_stack([features, *hinges])
    design -= design.mean(axis=0)
    standardised = design / np.maximum(design.std(axis=0), 1e-300)
    vectors, singular_values, _ = np.linalg.svd(standardised, full_matrices=False)
    retained = vectors[:, singular_values > 1e-6 * np.sqrt(row_count)][:, : row_count // 4]
    return np.column_stack([np.full(row_count, row_count**-0.5), retained])


def _backfit(response: Array, basis: Array, levels: NDArray[np.intp], table_size: int) -> RandomInterceptFit:
    """Fit fixed effects on `basis` and random intercepts for each row of `levels`, in turn, to partial residuals."""
    tables = np.zeros((len(levels), table_size, FEATURE_COUNT))
    inverse_gram = np.linalg.pinv(basis.T @ basis, 1e-9, hermitian=True)
    residual = response
    for _ in range(BACKFITTING_ITERATIONS):
        residual = residual - basis @ (inverse_gram @ (residual @ basis))
        for table, level in zip(tables, levels, strict=True):
            partial_residual = residual + table[level, EFFECT]
            table[:, EFFECT], table[:, EFFECT_STD] = _estimate_level_means(
                partial_residual, level, table_size
            )
            residual = partial_residual - table[level, EFFECT]
    for table, level in zip(tables, levels, strict=True):
        studentised = np.abs(residual) / (1 - table[level, EFFECT_STD] ** 2) ** 0.5
        log_magnitudes = np.log(studentised + np.abs(residual).mean() / 4 + 1e-12)
        table[:, NOISE] = _estimate_level_means(log_magnitudes - log_magnitudes.mean(), level, table_size)[0]
    return RandomInterceptFit(tables, float(residual.var()))


def _estimate_level_means(residual: Array, level: NDArray[np.intp], table_size: int) -> tuple[Array, Array]:
    """Return each level's posterior mean of `residual`, and its standard deviation relative to the noise.

    Both have shape (table_size,). `level` holds the level index of each row.
    """
    counts, sums = np.bincount(level, minlength=table_size), np.bincount(level, residual, table_size)
    sum_of_squares = np.sum((residual - (sums / np.maximum(counts, 1))[level]) ** 2)
    within_variance = sum_of_squares / max(len(level) - int(np.count_nonzero(counts)), 1) + 1e-12
    # This is the method-of-moments estimate.
    between_variance = np.maximum(residual.var() - within_variance, within_variance / 100)
    precision = counts + np.maximum(within_variance / between_variance, 1e-6)
    return sums / precision, precision**-0.5
