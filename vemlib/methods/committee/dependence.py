"""Decide whether the training rows are dependent, in time or in groups, and prepare the targets accordingly."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vemlib._utils.arrays import Array
from vemlib.methods.committee import settings
from vemlib.methods.committee.basis_functions import ModelFactory
from vemlib.methods.committee.groups import (
    GroupStructure,
    can_identify_group,
    estimate_intraclass_correlation,
)
from vemlib.methods.committee.members import JobRunner, Member, MemberFitter, MemberJob
from vemlib.methods.committee.time_series import has_serial_correlation
from vemlib.methods.committee.transforms import TransformedTarget
from vemlib.methods.committee.trend import remove_trend
from vemlib.methods.config import FitConfig
from vemlib.methods.vem_full import algorithm
from vemlib.preprocessing.row_structure import group_identical_rows, make_row_keys


def remove_trends(config: FitConfig, targets: list[TransformedTarget]) -> list[TransformedTarget]:
    """If the rows are serially correlated, replace each target by the errors of its one-step forecasts."""
    if config.time_axis is None:
        return targets
    times, data = config.features[:, config.time_axis.feature_index], targets[0].data
    if not has_serial_correlation(data.x, data.y, config.time_axis, times):
        return targets
    detrended = []
    for target in targets:
        errors, trend = remove_trend(target.data, config.time_axis, times)
        detrended.append(replace(target, data=errors, trend=trend))
    return detrended


def find_group_structure(
    config: FitConfig,
    targets: Sequence[TransformedTarget],
    factory: ModelFactory,
    fitter: MemberFitter,
    run_jobs: JobRunner,
) -> GroupStructure | None:
    """Return the user's groups or, if their rows are correlated, the groups of rows with identical inputs.

    The correlation is that of the residuals of a pilot model, in which each group counts as one row.
    """
    groups = config.groups or group_identical_rows(config.features)
    if groups is None:
        return None
    pilot_structure = GroupStructure(groups, correlation=1.0)
    jobs = [
        MemberJob(factory.make_additive(target), target)
        for target in apply_group_weights(targets, pilot_structure)
    ]
    pilots = run_jobs(replace(fitter, group_structure=pilot_structure).iterate_fit, jobs)
    pilot = max(pilots, key=lambda member: np.log(member.densities).sum())
    correlation = estimate_intraclass_correlation(groups, _compute_generalised_residuals(pilot))
    if config.groups is not None:
        return GroupStructure(groups, correlation)
    if correlation == 0:
        return None
    data = pilot.target.data
    is_plain_regression = (
        data.likelihood.has_mean and data.rounding_intervals is None and pilot.target.trend is None
    )
    if (
        correlation > settings.MIN_DUPLICATE_CORRELATION
        or not is_plain_regression
        or not can_identify_group(config.features)
    ):
        return GroupStructure(groups, correlation)
    return GroupStructure(groups, correlation, np.unique(make_row_keys(config.features)))


def apply_group_weights(
    targets: Sequence[TransformedTarget], structure: GroupStructure
) -> list[TransformedTarget]:
    """Return the targets with each row's weight reduced to its share of its group's information."""
    sample_weight = targets[0].data.sample_weight * structure.effective_weights
    return [replace(target, data=replace(target.data, sample_weight=sample_weight)) for target in targets]


def _compute_generalised_residuals(member: Member) -> Array:
    """Return each training row's expected latent residual, in units of the noise level. An outlier's is near 0."""
    data = member.build_training_data()
    curve, curve_variance, g, _ = algorithm.predict_moments(member.state, data.x)
    targets, weights, _ = algorithm.compute_working_targets(data, curve, curve_variance, g, np.exp(g))
    return weights * (targets - curve) * np.exp(data.likelihood.kappa * g)
