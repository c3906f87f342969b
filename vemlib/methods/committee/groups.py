"""Groups of dependent rows, such as duplicates or repeated measurements of one subject.

The rows of a group share a random intercept, which holds the fraction ρ of the noise variance (the intraclass
correlation). A group of n rows then has the information of n / (1 + (n − 1) ρ) independent rows.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

from vemlib._utils.arrays import Array
from vemlib.methods.committee import settings
from vemlib.preprocessing.row_structure import RowGroups, make_row_keys


@dataclass(frozen=True, eq=False)
class GroupStructure:
    """The groups of the training rows, and their intraclass correlation."""

    groups: RowGroups
    correlation: float
    keys: NDArray[np.void] | None = (
        None  # each group's features, if a new row's features can identify its group
    )

    @property
    def effective_weights(self) -> Array:
        """1 / (1 + (n − 1) ρ) for each row, where n is the size of its group."""
        return 1 / (1 + (self.groups.sizes[self.groups.labels] - 1) * self.correlation)


def estimate_intraclass_correlation(groups: RowGroups, residuals: Array) -> float:
    """Return ρ for standardised `residuals`, by a one-way analysis of variance. It is 0 unless it is significant."""
    group_count, row_count = len(groups.sizes), len(residuals)
    centred = residuals - residuals.mean()
    within = np.sum((centred - groups.compute_means(centred)[groups.labels]) ** 2)
    total = centred @ centred
    if group_count in (1, row_count) or total == 0:
        return 0.0
    within_variance = within / (row_count - group_count)
    between_variance = (total - within) / (group_count - 1)
    f_statistic = between_variance / max(within_variance, 1e-300 + 1e-12 * between_variance)
    if fdtrc(group_count - 1, row_count - group_count, f_statistic) > settings.GROUP_SIGNIFICANCE_LEVEL:
        return 0.0
    typical_size = (row_count - groups.sizes @ groups.sizes / row_count) / (group_count - 1)
    return float((f_statistic - 1) / (f_statistic - 1 + typical_size))


def can_identify_group(features: Array) -> bool:
    """Return whether a new row with the same `features` as a training group can be taken to belong to that group.

    That holds for the settings of a designed experiment, and for inputs with so many possible values that a
    coincidence is unlikely. It does not hold for, say, the age in years and the sex of a patient.
    """
    distinct_rows = np.unique(features, axis=0)
    log_combination_count, is_every_value_shared = 0.0, True
    for column in distinct_rows.T:
        values, counts = np.unique(column, return_counts=True)
        if len(values) > 1:
            log_combination_count += np.log(np.ptp(values) / np.diff(values).min() + 1)
        is_every_value_shared &= bool(counts.min() > 1)
    occupied_fraction = np.exp(np.log(len(distinct_rows)) - log_combination_count)
    is_design = is_every_value_shared or occupied_fraction > 1 - settings.MAX_COINCIDENCE_PROBABILITY
    return bool(is_design or occupied_fraction < settings.MAX_COINCIDENCE_PROBABILITY)


@dataclass(frozen=True, eq=False)
class KnownGroups:
    """Predictions at the inputs of the training groups, where the group's own intercept is partly known."""

    keys: NDArray[np.void]  # the distinct rows of the training features, sorted
    moments: Array  # (4, G): a member's moments for a new row of each group

    def update_moments(self, features: Array, moments: Array) -> Array:
        """Return `moments`, (4, T), replaced for the rows of `features` that are a known group's."""
        keys = make_row_keys(features)
        positions = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[positions] == keys, self.moments[:, positions], moments)


def condition_on_groups(groups: RowGroups, y: Array, held_out_moments: Array) -> Array:
    """Return the moments, (4, G), for a new row of each group, given the group's own targets `y`.

    `held_out_moments`, (4, T), are a member's predictions without each row's group. They give the prior of the
    group's level, and its posterior is the best linear unbiased predictor (BLUP).
    """
    curve, curve_variance, g, u_variance = map(groups.compute_means, held_out_moments)
    noise_variance, group_means = np.exp(-g), groups.compute_means(y)
    squared_deviations = (y - group_means[groups.labels]) ** 2 / noise_variance[groups.labels]
    within_fraction = squared_deviations.sum() / (len(y) - len(groups.sizes))
    correlation = np.clip(1 - within_fraction, 0, settings.MIN_DUPLICATE_CORRELATION)
    prior_variance = curve_variance + correlation * noise_variance
    gain = prior_variance / (prior_variance + (1 - correlation) * noise_variance / groups.sizes)
    level = curve + gain * (group_means - curve)
    return np.stack([level, (1 - gain) * prior_variance, g - np.log(1 - correlation), u_variance])
