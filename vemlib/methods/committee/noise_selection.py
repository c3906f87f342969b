"""Add members whose noise is a learnt Gaussian mixture, where that clearly improves the leave-one-out score."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vemlib._utils.arrays import Array
from vemlib.methods.committee import settings
from vemlib.methods.committee.basis_functions import ModelKind
from vemlib.methods.committee.members import Member, MemberFitter
from vemlib.methods.committee.mixture_regression import refit_mean
from vemlib.methods.committee.noise_mixture import find_isolated_outliers, select_noise_mixture
from vemlib.methods.committee.transforms import TargetKind


def add_noise_mixtures(members: Sequence[Member], weights: Array, fitter: MemberFitter) -> list[Member]:
    """Return `members`, and a variant with mixture noise of each candidate for which the data support one."""
    variants = [
        variant
        for member in _select_candidates(members, weights)
        if (variant := _fit_variant(member, fitter))
    ]
    if not variants:
        return list(members)
    # The background density hides extreme targets from stacking. Those that a mixture explains must count.
    background = np.min([_compute_background(variant) for variant in variants], axis=0)
    return [_replace_background(member, background) for member in [*members, *variants]]


def _select_candidates(members: Sequence[Member], weights: Array) -> list[Member]:
    """Return the member of highest weight, and of those on untransformed y, the best and the linear one."""
    ranked = [members[index] for index in np.argsort(-weights, kind="stable")]
    untransformed = [member for member in ranked if member.target.name is TargetKind.IDENTITY]
    linear = next(member for member in untransformed if member.model.name is ModelKind.LINEAR)
    return list(dict.fromkeys([ranked[0], untransformed[0], linear]))


def _fit_variant(member: Member, fitter: MemberFitter) -> Member | None:
    """Return `member` with a mixture fitted to its residuals, or None if that gains too little."""
    data = member.target.data
    is_inlier = ~find_isolated_outliers(member.residuals)
    if is_inlier.sum() < 2 * settings.MIN_COMPONENT_ROW_COUNT:
        return None
    rounding_std = float(np.median(data.resolution * data.jacobian * np.sqrt(member.state.precision))) / 2
    min_std = max(settings.MIN_COMPONENT_STD, rounding_std)
    mixture = select_noise_mixture(member.residuals[is_inlier], data.sample_weight[is_inlier], min_std)
    if mixture is None:
        return None
    design_data = member.build_training_data()
    variant = fitter.add_leave_one_out_scores(replace(member, noise_mixture=mixture), design_data)
    if _compute_gain(variant, member) < settings.MIN_MIXTURE_GAIN:
        return None
    if data.censored.any():  # The refit needs every residual.
        return variant
    features = [basis.feature_group for basis in member.model.mean_bases]
    state, mixture = refit_mean(design_data, member.state, mixture, features, min_std)
    refitted = replace(member, state=state, noise_mixture=mixture)
    refitted = fitter.add_leave_one_out_scores(refitted, design_data, is_refitted=True)
    return refitted if _compute_gain(refitted, variant) > settings.MIN_MIXTURE_GAIN else variant


def _compute_gain(variant: Member, member: Member) -> float:
    """Return the total leave-one-out log score of `variant`, which has mixture noise, minus that of `member`."""
    background = _compute_background(variant)
    new, old = (_replace_background(candidate, background).densities for candidate in (variant, member))
    return float(member.target.data.sample_weight @ np.log(new / old))


def _compute_background(variant: Member) -> Array:
    """Return each row's background density: the usual one for an isolated outlier, else well below the variant's."""
    densities = np.maximum(variant.densities - settings.BACKGROUND_DENSITY, 1e-15)
    reduced = np.minimum(densities / 1000, settings.BACKGROUND_DENSITY)
    return np.where(find_isolated_outliers(variant.residuals), settings.BACKGROUND_DENSITY, reduced)


def _replace_background(member: Member, background: Array) -> Member:
    return replace(
        member, densities=np.maximum(member.densities - settings.BACKGROUND_DENSITY, 0) + background
    )
