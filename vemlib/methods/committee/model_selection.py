"""Choose and fit the members of a committee. Cheap models decide where the expensive networks are fitted."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle

import numpy as np

from vemlib._utils.arrays import Array
from vemlib.methods.committee import settings, stacking, transforms
from vemlib.methods.committee.basis_functions import ModelFactory, ModelKind
from vemlib.methods.committee.dependence import apply_group_weights, find_group_structure, remove_trends
from vemlib.methods.committee.ensemble import Committee
from vemlib.methods.committee.members import JobRunner, Member, MemberFitter, MemberJob
from vemlib.methods.committee.noise_mixture import find_isolated_outliers
from vemlib.methods.committee.noise_selection import add_noise_mixtures
from vemlib.methods.committee.transforms import InputTransform, TransformedTarget
from vemlib.methods.config import FitConfig
from vemlib.methods.vem_full.settings import DEFAULT_RESTART_COUNT, choose_default_sizes
from vemlib.preprocessing.target_support import TargetType

FitMembers = Callable[[Sequence[MemberJob]], Iterable[Member]]


def fit_committee(config: FitConfig, run_jobs: JobRunner) -> Committee:
    """Fit linear, additive, constant and network members, and weight them by stacking."""
    data, y = config.data, config.y
    allow_box_cox = config.likelihood is None
    input_transform = InputTransform.fit(data, config.features, y)
    targets = transforms.make_candidate_targets(input_transform.data, y, config.support, allow_box_cox)
    targets = remove_trends(config, targets)
    spread = float(1 / np.median(data.jacobian))
    fitter = MemberFitter(y, spread, data.limits, config.iterations, config.seed, config.support)
    is_heteroscedastic = config.noise_units != 0 and config.support.type is not TargetType.BINARY
    factory = ModelFactory(
        input_transform.data, input_transform.sources, range(len(data.x) - 1), is_heteroscedastic
    )
    if structure := find_group_structure(config, targets, factory, fitter, run_jobs):
        fitter = replace(fitter, group_structure=structure)
        targets = apply_group_weights(targets, structure)
    fit_members = partial(run_jobs, fitter.iterate_fit)

    members = _fit_basis_models(factory, targets, fit_members)
    factory, reduced_members = _select_inputs(factory, members, fit_members)
    members += reduced_members

    defaults = choose_default_sizes(len(y), len(factory.input_indices))
    mean_units = defaults.mean_units if config.mean_units is None else config.mean_units
    noise_units = defaults.noise_units if config.noise_units is None else config.noise_units
    noise_units = noise_units if is_heteroscedastic else 0

    def fit_networks(restarts: range) -> Iterable[Member]:
        """Fit one network for each restart index, alternating between the best target transforms so far."""
        jobs = [
            MemberJob(factory.make_network(target, mean_units, noise_units), target, restart)
            for target, restart in zip(cycle(_select_targets(members, targets)), restarts)
        ]
        return fit_members(jobs)

    restart_count = config.restarts or DEFAULT_RESTART_COUNT
    initial_count = min(settings.INITIAL_NETWORK_COUNT, restart_count)
    members += fit_networks(range(initial_count))
    weights = compute_member_weights(members)
    if config.restarts or weights[-initial_count:].sum() > settings.MIN_WEIGHT_FOR_RESTARTS:
        members += fit_networks(range(initial_count, restart_count))
        weights = compute_member_weights(members)

    if allow_box_cox and config.support.type not in (TargetType.BINARY, TargetType.ORDINAL):
        members = add_noise_mixtures(members, weights, fitter)
        weights = compute_member_weights(members)

    if allow_box_cox and not config.support.is_discrete and _is_target_nonnegative(y, members, weights):
        fitter = replace(fitter, limits=(max(data.limits[0], 0.0), data.limits[1]))
    members, weights = _prune_members(members, weights)
    outlier_rows = config.row_indices[find_isolated_outliers(members[0].residuals)]
    return Committee(input_transform, fitter, members, weights, mean_units, noise_units, outlier_rows)


def compute_member_weights(members: Sequence[Member]) -> Array:
    """Return the stacking weight of each member."""
    is_linear = np.array([member.model.name is ModelKind.LINEAR for member in members], dtype=float)
    return stacking.weights(
        np.array([member.densities for member in members]), is_linear, members[0].target.data.sample_weight
    )


def _compute_score(member: Member) -> float:
    """Return the member's mean leave-one-out log density. Higher is better."""
    return float(np.average(np.log(member.densities), weights=member.target.data.sample_weight))


def _fit_basis_models(
    factory: ModelFactory, targets: Sequence[TransformedTarget], fit_members: FitMembers
) -> list[Member]:
    """Fit a linear and an additive model to each target, and then a constant model to the best target."""
    jobs = [
        MemberJob(model, target)
        for target in targets
        for model in (factory.make_linear(target), factory.make_additive(target))
    ]
    members = list(fit_members(jobs))
    best_target = max(members, key=_compute_score).target
    return [*members, *fit_members([MemberJob(factory.make_constant(), best_target)])]


def _select_inputs(
    factory: ModelFactory, members: Sequence[Member], fit_members: FitMembers
) -> tuple[ModelFactory, list[Member]]:
    """If most inputs are irrelevant, which costs every member accuracy, refit the best additive model without them.

    Return the factory for further members, and the new member if one was fitted. The factory is restricted to the
    relevant inputs if that clearly improved the score.
    """
    best = max((member for member in members if member.model.name is ModelKind.ADDITIVE), key=_compute_score)
    evidence = np.bincount(factory.sources, best.compute_input_evidence())
    relevant = np.flatnonzero(evidence > 2 * np.log(len(evidence)) + settings.MIN_INPUT_EVIDENCE).tolist()
    if not 0 < len(relevant) <= settings.MAX_RELEVANT_INPUT_FRACTION * len(evidence):
        return factory, []
    reduced_factory = replace(factory, input_indices=relevant)
    [member] = fit_members([MemberJob(reduced_factory.make_additive(best.target), best.target)])
    is_better = _compute_score(member) > _compute_score(best) + settings.SCORE_MARGIN
    return (reduced_factory if is_better else factory), [member]


def _select_targets(
    members: Sequence[Member], targets: Sequence[TransformedTarget]
) -> list[TransformedTarget]:
    """Return the target with the best score so far, and the second best if it is within `SCORE_MARGIN`."""
    score = partial(_score_target, members)
    best, *others = sorted(targets, key=score, reverse=True)
    if others and score(others[0]) > score(best) - settings.SCORE_MARGIN:
        return [best, others[0]]
    return [best]


def _score_target(members: Sequence[Member], target: TransformedTarget) -> float:
    """Return the best score among the members that were fitted to `target`."""
    fitted = [member for member in members if member.target.name is target.name]
    score = max(map(_compute_score, fitted))
    # Only a network can fit a narrow peak, so the target that keeps its extremes has a bonus until one is tried.
    has_network = any(member.model.name is ModelKind.NETWORK for member in fitted)
    if not target.data.allows_outliers and not has_network:
        score += settings.SCORE_MARGIN
    return score


def _is_target_nonnegative(y: Array, members: Sequence[Member], weights: Array) -> bool:
    """Return whether predictions should have a lower limit of 0, because y is non-negative and right-skewed.

    A small sample is often skewed by chance, so the skewness must be significant, or the members on √y and log y
    must have most of the weight.
    """
    inliers = transforms.remove_outliers(y)
    if y.min() < 0 or len(np.unique(inliers)) < 3:
        return False
    skewness = transforms.compute_skewness(inliers)
    if skewness <= settings.MIN_NONNEGATIVE_SKEWNESS:
        return False
    is_significant = skewness > settings.MIN_SKEWNESS_Z_SCORE * np.sqrt(6 / len(inliers))
    box_cox_weight = weights @ [member.target.name in transforms.BOX_COX_KINDS for member in members]
    return bool(is_significant or box_cox_weight > settings.MIN_BOX_COX_WEIGHT)


def _prune_members(members: Sequence[Member], weights: Array) -> tuple[list[Member], Array]:
    """Drop members of negligible weight. Return the others by decreasing weight, and their renormalised weights."""
    threshold = min(
        settings.MIN_MEMBER_WEIGHT, weights.max() / 10
    )  # with many restarts, every weight is small
    retained = [index for index in np.argsort(-weights, kind="stable") if weights[index] >= threshold]
    return [members[index] for index in retained], weights[retained] / weights[retained].sum()
