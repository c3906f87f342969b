"""One member of a committee: a model that `vem-full` fits to one transform of the target."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from vemlib._utils.arrays import Array, iter_blocks
from vemlib.distributions import Rule
from vemlib.methods.committee import settings
from vemlib.methods.committee.basis_functions import Basis, ModelSpec
from vemlib.methods.committee.discrete import DiscretePredictive
from vemlib.methods.committee.groups import GroupStructure, KnownGroups, condition_on_groups
from vemlib.methods.committee.leave_one_out import predict_leave_one_out_moments
from vemlib.methods.committee.mixture import MixturePredictive
from vemlib.methods.committee.mixture_regression import compute_mixture_targets
from vemlib.methods.committee.noise_mixture import NoiseMixture
from vemlib.methods.committee.transforms import TransformedTarget
from vemlib.methods.vem_full import algorithm
from vemlib.methods.vem_full.laplace import LaplaceNetwork
from vemlib.methods.vem_full.skip_network import add_skip_connections
from vemlib.network import Network
from vemlib.predictive import convert_to_original_units, gauss_hermite
from vemlib.preprocessing.scaling import Data
from vemlib.preprocessing.target_resolution import Limits
from vemlib.preprocessing.target_support import TargetSupport
from vemlib.state import State, initialize_state


class MemberJob(NamedTuple):
    """The specification of one member to fit."""

    model: ModelSpec
    target: TransformedTarget
    restart: int = 0  # selects the random initial weights


@dataclass(frozen=True, eq=False)
class Member:
    """One fitted model of a committee, available as `fit.data.committee.members[i]`.

    Attributes
    ----------
    densities : ndarray of shape (T,)
        The approximate leave-one-out density of each training target, which `stacking.weights` takes. It is per
        standard unit of y for every transform, so members are comparable. It includes a penalty for the effective
        number of parameters and a small constant background density.
    pits : ndarray of shape (T,)
        The leave-one-out probability integral transform of each training target.
    state : State
        The fitted weights and posteriors, in standard units.
    iteration : int
        The last iteration of the member's run.
    model, target, residuals, noise_mixture, known_groups
        Internal. `fit.members` gives the names of the model and of the target's transform.

    Examples
    --------
    >>> import vemlib
    >>> data = vemlib.datasets.williams(32)
    >>> vemlib.fit(data.x, data.y).data.committee.members[0].densities.shape
    (32,)
    """

    model: ModelSpec
    target: TransformedTarget
    state: State
    iteration: int
    densities: Array
    pits: Array
    residuals: Array  # (T,): of the leave-one-out predictions, in units of the noise level
    noise_mixture: NoiseMixture | None = None
    known_groups: KnownGroups | None = None

    def count_effective_parameters(self) -> float:
        """Return the effective number of parameters, Σγ, of the mean and noise networks together."""
        networks = (self.state.mean, self.state.noise)
        noise_parameter_count = self.noise_mixture.parameter_count if self.noise_mixture else 0
        return noise_parameter_count + sum(
            network.determined().sum() for network in networks if isinstance(network, LaplaceNetwork)
        )

    def predict_moments(self, x: Array) -> Array:
        """Return the mean and variance of the mean function and of u, (4, T), for an `InputTransform`'s output."""
        designs = (self.model.build_design_matrix(x[:, block]) for block in iter_blocks(x.shape[1]))
        return np.hstack([algorithm.predict_moments(self.state, design) for design in designs])

    def predict_target_moments(self, x: Array, features: Array) -> Array:
        """Return the `model_moments`, (4, T), of a prediction. x is an `InputTransform`'s output for `features`."""
        moments = self.predict_moments(x)
        if self.known_groups is not None:
            moments = self.known_groups.update_moments(features, moments)
        moments = convert_to_original_units(self.target.data, moments)
        return self.target.trend.add_to_moments(moments, x, features) if self.target.trend else moments

    def build_training_data(self) -> Data:
        """Return the target's data, with this member's design matrix as x."""
        return replace(self.target.data, x=self.model.build_design_matrix(self.target.data.x))

    def compute_input_evidence(self) -> Array:
        """Return, for each transformed input, the χ² statistic of its contribution to the mean and the noise."""
        data, state = self.target.data, self.state
        evidence = np.zeros(len(data.x) - 1)
        evidence += _compute_chi_squared(state.mean, self.model.mean_bases, data.x, state.precision)
        evidence += _compute_chi_squared(state.noise, self.model.noise_bases, data.x, data.likelihood.kappa)
        return evidence


# Returns the last item of run(job) for each job, in order. It may compute them in parallel.
JobRunner = Callable[[Callable[[MemberJob], Iterator[Member]], Sequence[MemberJob]], Iterable[Member]]


@dataclass(frozen=True, eq=False)
class MemberFitter:
    """Fits members with the settings that they share, and builds their predictive mixture."""

    y: Array  # (T,), in the user's units
    spread: float  # the standard unit of y
    limits: Limits  # of the predictive distribution
    iterations: int
    seed: int
    support: TargetSupport
    group_structure: GroupStructure | None = None

    def iterate_fit(self, job: MemberJob) -> Iterator[Member]:
        """Yield the member after each iteration. Only the last item has its `densities` and `pits`."""
        model, target, restart = job
        data = replace(target.data, x=model.build_design_matrix(target.data.x))
        states = algorithm.run(
            data,
            _initialize_member_state(model, data, self.seed, restart),
            [basis.feature_group for basis in model.mean_bases],
            [basis.feature_group for basis in model.noise_bases],
        )
        for iteration, state in enumerate(islice(states, self.iterations + 1)):
            member = Member(model, target, state, iteration, np.empty(0), np.empty(0), np.empty(0))
            yield member
        yield self.add_leave_one_out_scores(member, data)

    def add_leave_one_out_scores(self, member: Member, data: Data, is_refitted: bool = False) -> Member:
        """Return `member` with its `densities`, `pits` and `residuals`. `data.x` is its design matrix.

        `is_refitted` says that the mean function was fitted under the member's noise mixture.
        """
        structure = self.group_structure
        working_targets = None
        if member.noise_mixture is not None and is_refitted:
            working_targets = compute_mixture_targets(data, member.state, member.noise_mixture)
        moments = predict_leave_one_out_moments(
            data, member.state, structure.groups if structure else None, working_targets
        )
        target_moments = convert_to_original_units(data, moments)
        if member.target.trend:
            target_moments[0] += member.target.trend.training_forecasts
        prediction = self.make_mixture([member], [target_moments], np.ones(1))
        bin_width = max(data.resolution / self.spread, settings.MIN_BIN_WIDTH)
        lower_cdf, upper_cdf = prediction.cdf(self.y + bin_width * self.spread * np.array([[-0.5], [0.5]]))
        probabilities = upper_cdf - lower_cdf
        penalty = settings.OPTIMISM_PENALTY * member.count_effective_parameters() / data.sample_weight.sum()
        densities = probabilities / bin_width * np.exp(-min(penalty, 100)) + settings.BACKGROUND_DENSITY
        pits = lower_cdf + probabilities * np.random.default_rng(0).random(len(self.y))

        residuals = (data.y - moments[0]) * np.exp(np.clip(moments[2], -100, 100) / 2)
        # The residual of a target at a limit is unknown, so it is drawn from the member's own distribution.
        residuals = np.where(data.censored != 0, ndtri(np.clip(pits, 1e-9, 1 - 1e-9)), residuals)
        member = replace(member, densities=densities, pits=pits, residuals=residuals)
        if structure is not None and structure.keys is not None:
            group_moments = condition_on_groups(structure.groups, data.y, moments)
            member = replace(member, known_groups=KnownGroups(structure.keys, group_moments))
        return member

    def make_mixture(
        self, members: Sequence[Member], moments: Sequence[Array], weights: Array, rule: Rule | None = None
    ) -> MixturePredictive:
        """Return the weighted mixture of `members`, given each one's moments, (4, T), in its target's units."""
        data = members[0].target.data
        fields: dict[str, Any] = {
            "transforms": [member.target.transform for member in members],
            "rule": rule or gauss_hermite(settings.QUADRATURE_NODE_COUNT),
            "likelihood": data.likelihood.name,
            "offset": data.offset,
            "weights": weights,
            "noise_mixtures": tuple(member.noise_mixture for member in members),
            "limits": self.limits,
            "resolution": data.resolution,
        }
        if self.support.is_discrete:
            return DiscretePredictive.from_model_moments(
                np.stack(moments, axis=1), bounds=self.support.bounds, **fields
            )
        return MixturePredictive.from_model_moments(np.stack(moments, axis=1), **fields)


def _compute_chi_squared(
    network: Network | None, bases: Sequence[Basis], x: Array, information: Array | float
) -> Array:
    """Return Σ_t information_t (c_t − mean c)² for each input, where c is its bases' contribution to the output."""
    if not isinstance(network, LaplaceNetwork) or not bases:
        return np.zeros(len(x) - 1)
    contributions = np.zeros_like(x[:-1])
    boundaries = np.cumsum([basis.feature_group.size for basis in bases])[:-1]
    for basis, weights in zip(bases, np.split(network.skip_weights, boundaries), strict=True):
        contributions[basis.input_index] += weights @ basis(x[basis.input_index])
    return np.sum(information * (contributions - contributions.mean(axis=1, keepdims=True)) ** 2, axis=1)


def _initialize_member_state(model: ModelSpec, data: Data, seed: int, restart: int) -> State:
    """Return random initial networks with skip connections to their features. `data.x` is the design matrix."""
    mean_start = len(model.input_indices) + 1  # after the inputs and the row of ones
    noise_start = mean_start + sum(basis.feature_group.size for basis in model.mean_bases)
    input_data = replace(data, x=data.x[:mean_start])
    state = initialize_state(input_data, model.mean_units, model.noise_units, seed, restart)
    mean = None
    if state.mean:
        mean = add_skip_connections(_move_units_to_extremes(state.mean, data), slice(mean_start, noise_start))
    return replace(state, mean=mean, noise=add_skip_connections(state.noise, slice(noise_start, len(data.x))))


def _move_units_to_extremes(network: Network, data: Data) -> Network:
    """Return `network` with a few hidden units centred on the extreme targets, unless those count as outliers.

    A unit that starts far from a narrow peak would not converge to it.
    """
    extreme_x = data.x[: network.first.shape[1] - 1, np.abs(data.y) > 1]
    if data.allows_outliers or extreme_x.shape[1] < 2:
        return network
    first = network.first.copy()
    slopes, biases = first[: settings.PEAK_UNIT_COUNT, :-1], first[: settings.PEAK_UNIT_COUNT, -1]
    slopes /= np.linalg.norm(slopes, axis=1, keepdims=True) * np.maximum(extreme_x.std(axis=1), 0.01)
    # The units' centres span one standard deviation on either side of the mean of `extreme_x`.
    biases[:] = np.linspace(-1, 1, len(biases)) * np.sign(slopes[:, 0]) - slopes @ extreme_x.mean(axis=1)
    return replace(network, first=first)
