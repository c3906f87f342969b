"""The algorithm of `vem-full`.

The paper's first layers have no prior, so its algorithm eventually overfits. Here each network has one Gaussian
posterior over all its weights (`laplace`), whose output variance J_tᵀ Σ J_t replaces s·f_t² and r·h_t².
The objective is the formula of the ELBO with those terms. It is an approximation, and need not rise at every step.
"""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

import numpy as np

from vemlib import bound, log_precision
from vemlib._utils.arrays import Array
from vemlib.gauss_newton import Loss, levenberg_marquardt, noise_error, squared_error
from vemlib.methods.vem_full import settings
from vemlib.methods.vem_full.censoring import WorkingTargets, compute_censored_targets
from vemlib.methods.vem_full.laplace import LaplaceNetwork, posterior
from vemlib.methods.vem_full.priors import FeatureGroup, Prior
from vemlib.methods.vem_full.skip_network import SkipNetwork, add_skip_connections
from vemlib.network import Network
from vemlib.preprocessing.scaling import Data
from vemlib.state import State, create_tau_posterior


@dataclass(frozen=True)
class Optimiser:
    """The state of the Levenberg–Marquardt search for the mode of one network's posterior."""

    network: SkipNetwork
    prior: Prior
    damping: float = 1.0

    @classmethod
    def from_network(
        cls,
        network: Network,
        first_layer_precision: float,
        features: Sequence[FeatureGroup],
        shrinkage: float = 1.0,
    ) -> "Optimiser":
        """Return an optimiser that starts at `network`, with the initial `Prior` for the other arguments."""
        if not isinstance(network, SkipNetwork):
            network = add_skip_connections(network)
        return cls(network, Prior.from_network(network, first_layer_precision, features, shrinkage))

    def compute_posterior(self, curvature: Array) -> LaplaceNetwork:
        """Return the Laplace posterior at the current weights, given the loss's Gauss–Newton matrix."""
        return posterior(self.network, curvature, self.prior.diagonal)

    def reestimate_prior(self, q: LaplaceNetwork, point_count: float) -> "Optimiser":
        """Return the optimiser with its prior re-estimated from the posterior `q`."""
        return Optimiser(self.network, self.prior.reestimate(q, point_count), self.damping)

    def take_step(self, loss: Loss, system: tuple[Array, Array], corrections: int = 0) -> "Optimiser":
        """Return the optimiser after one step on loss + ½ θᵀAθ. `system` is the gradient and Gauss–Newton matrix."""
        if len(self.network.first) == 0:
            corrections = 0  # without hidden units, the first step is exact
        network, damping = levenberg_marquardt(
            self.network, loss, *system, self.prior.diagonal, self.damping, corrections
        )
        assert isinstance(network, SkipNetwork)
        return Optimiser(network, self.prior, damping)


class WarmUpResult(NamedTuple):
    """Both optimisers after the warm-up, and the last posterior of the mean network."""

    mean: Optimiser
    noise: Optimiser
    q_mean: LaplaceNetwork


def compute_working_targets(
    data: Data, curve: Array, curve_variance: Array, g: Array, precision: Array
) -> WorkingTargets:
    """Return working targets for the mean function that are robust to censoring, rounding and outliers.

    `curve` and `g` are the outputs of the mean and noise networks, and `precision` is ⟨exp u⟩. All are (T,).

    E_t is winsorised. From below: a rounded target is never fitted exactly, so ties cannot cause variance collapse.
    From above: an outlier counts as 6 standard deviations away, so it cannot inflate the noise everywhere.
    Its weight falls by the same factor, so that its influence on the mean redescends to 0, as under Student's t.
    """
    targets, weights, energy = compute_censored_targets(data, curve, curve_variance, precision)
    resolution = data.resolution * data.jacobian
    if (
        data.rounding_intervals is not None
    ):  # The likelihood includes the rounding, so the noise can be smaller.
        resolution = resolution * settings.MIN_LATENT_RESOLUTION
    resolution = np.maximum(resolution, settings.MIN_RESOLUTION)
    min_energy = data.likelihood.rounding_energy(resolution)
    max_energy = settings.OUTLIER_ENERGY * np.exp(-g) if data.allows_outliers else np.inf
    return WorkingTargets(
        targets,
        weights / np.maximum(1, (targets - curve) ** 2 / 2 / max_energy),
        np.minimum(np.maximum(energy, min_energy), max_energy),
    )


def compute_noise_information(kappa: float, tau: float, leverage: Array) -> float:
    """Return the mean Fisher information of one point about the noise network's output g_t.

    The latent u_t lies between g_t and the point, so the variances 1/κ and 1/τ add. κ is reduced by the mean
    `leverage`, which is the degrees of freedom per point that the mean function has used.
    """
    kappa = kappa * max(1 - float(leverage.mean()), settings.MIN_RESIDUAL_FRACTION)
    return kappa * tau / (tau + kappa)


def compute_min_tau(data: Data) -> float:
    """Return the lower bound on τ, which limits heavy tails. It rises with the fraction of tied targets."""
    _, counts = np.unique(data.y[~data.is_interval_censored], return_counts=True)
    tied_fraction = (counts.max(initial=1) - 1) / len(data.y)
    return float(settings.MIN_TAU + settings.TAU_PER_TIE * data.likelihood.kappa**2 * tied_fraction)


def compute_objective(data: Data, state: State) -> float:
    """Evaluate the formula of the ELBO, with the energies E_t and the prior on τ that `run` uses."""
    curve, curve_variance, g, _ = predict_moments(state, data.x)
    energy = compute_working_targets(data, curve, curve_variance, g, state.precision).energy
    return bound.compute_bound_from_terms(
        data, state, energy, bound.compute_deviation(data, state), settings.TAU_PRIOR
    )


def compute_log_precision_variance(state: State, g_variance: Array) -> Array:
    """Return the variance of u at new points: the noise network's output variance, capped, plus 1/τ."""
    assert state.tau is not None
    return np.minimum(g_variance, settings.MAX_U_VARIANCE) + 1 / state.tau.mean


def predict_curve_moments(state: State, x: Array) -> tuple[Array, Array]:
    """Return the posterior mean and variance of the mean function at x. Both are 0 without a mean network."""
    if state.mean is None:
        return np.zeros(x.shape[1]), np.zeros(x.shape[1])
    return state.mean(x), state.mean.compute_output_variance(x)


def predict_moments(state: State, x: Array) -> Array:
    """Return the mean and variance of the mean function and of the log-precision u at x, shape (4, T).

    Both variances include the uncertainty of the weights.
    """
    u_variance = compute_log_precision_variance(state, state.noise.compute_output_variance(x))
    return np.stack([*predict_curve_moments(state, x), state.noise(x), u_variance])


def has_converged(losses: list[float], patience: int) -> bool:
    """Return whether the last `patience` iterations changed the loss by less than the tolerance."""
    recent = losses[-1 - patience :]
    return len(recent) > patience and max(recent) - min(recent) < settings.TOLERANCE


def run_warm_up(
    data: Data, state: State, mean: Optimiser, noise: Optimiser
) -> Generator[State, None, WarmUpResult]:
    """Fit the mean network alone, with a small constant noise. Yield the state before each step."""
    x, zeros = data.x, np.zeros_like(data.y)
    unit_count, column_count = mean.network.first.shape
    has_one_input = column_count == 2  # the other column holds the biases
    precision = zeros + (
        settings.WARM_UP_PRECISION if has_one_input else settings.WARM_UP_PRECISION_MANY_INPUTS
    )
    g = np.log(precision)
    noise = replace(noise, network=replace(noise.network, output=np.append(noise.network.output[:-1], g[0])))
    _, noise_curvature = noise_error(x, zeros, data.likelihood.kappa, data.sample_weight).linearise(
        noise.network
    )
    q_noise = noise.compute_posterior(noise_curvature)
    for _ in range(settings.WARM_UP_ITERATIONS if unit_count else settings.LINEAR_WARM_UP_ITERATIONS):
        curve = mean.network(x)
        targets, weights, _ = compute_working_targets(data, curve, zeros, g, precision)
        loss = squared_error(x, targets, weights * precision * data.sample_weight)
        system = loss.linearise(mean.network, curve)
        q_mean = mean.compute_posterior(system[1])
        yield replace(state, mean=q_mean, noise=q_noise, m=g)
        mean = mean.take_step(loss, system, settings.CORRECTIONS_PER_STEP)
    return WarmUpResult(mean, noise, q_mean)


def initialize_mean_optimiser(network: Network, features: Sequence[FeatureGroup]) -> Optimiser:
    """Return the optimiser of a mean network, with its initial priors."""
    input_count = network.first.shape[1] - 1
    return Optimiser.from_network(network, settings.MEAN_SLOPE_PRECISION * np.sqrt(input_count), features)


def _initialize_noise_optimiser(
    network: Network, features: Sequence[FeatureGroup], point_count: float
) -> Optimiser:
    input_count = network.first.shape[1] - 1
    shrinkage = np.clip(point_count / settings.NOISE_SHRINKAGE_POINT_COUNT, 1, settings.MAX_NOISE_SHRINKAGE)
    return Optimiser.from_network(network, settings.NOISE_SLOPE_PRECISION * input_count, features, shrinkage)


def _choose_schedule(state: State) -> tuple[int, int]:
    """Return the iterations between updates of the mean function's variance, and the stopping rule's patience."""
    if any(len(network.first) for network in (state.mean, state.noise) if network):
        return settings.VARIANCE_UPDATE_INTERVAL, settings.PATIENCE
    return 1, settings.LINEAR_PATIENCE


def run(
    data: Data,
    state: State,
    mean_features: Sequence[FeatureGroup] = (),
    noise_features: Sequence[FeatureGroup] = (),
) -> Iterator[State]:
    """Run `vem-full` from `state`, and yield the state of each iteration until the loss has converged.

    If the networks of `state` have skip connections, `mean_features` and `noise_features` group their weights.
    """
    x, kappa, point_count = data.x, data.likelihood.kappa, len(data.y)
    sample_weight, total_weight = data.sample_weight, float(data.sample_weight.sum())
    variance_interval, patience = _choose_schedule(state)
    tau, min_tau = settings.INITIAL_TAU, compute_min_tau(data)
    delta, v = np.zeros(point_count), np.full(point_count, 1 / tau)  # Q(u_t) = N(g_t + δ_t, v_t)
    noise = _initialize_noise_optimiser(state.noise, noise_features, total_weight)
    mean = q_mean = None
    if state.mean:
        mean = initialize_mean_optimiser(state.mean, mean_features)
        initial_state = replace(state, v=v, tau=create_tau_posterior(tau, point_count))
        mean, noise, q_mean = yield from run_warm_up(data, initial_state, mean, noise)

    curve_variance, losses = np.zeros(point_count), []
    for iteration in count():
        curve = mean.network(x) if mean else np.zeros(point_count)
        g = noise.network(x)
        if q_mean and iteration % variance_interval == 0:
            curve_variance = q_mean.compute_output_variance(x)
        targets, weights, energy = compute_working_targets(
            data, curve, curve_variance, g, np.exp(g + delta + v / 2)
        )

        # E-step: Q(u) and Q(τ), then each network's Laplace posterior at its current weights.
        m, v = log_precision.solve(energy, g, tau, kappa, g + delta, v)
        delta, precision = m - g, np.exp(m + v / 2)
        tau = max(
            log_precision.update_tau_by_fixed_point(tau, delta, v, settings.TAU_PRIOR.rate, sample_weight),
            min_tau,
        )
        if mean:
            mean_loss = squared_error(x, targets, weights * precision * sample_weight)
            mean_system = mean_loss.linearise(mean.network, curve)
            q_mean = mean.compute_posterior(mean_system[1])
        # As in `vem-newton`, δ is held fixed, so that Q(u) moves with the noise network.
        noise_loss = noise_error(x, energy * np.exp(delta + v / 2), kappa, sample_weight)
        noise_system = noise_loss.linearise(noise.network, g)
        leverage = np.minimum(weights * precision * curve_variance, 1)
        information = compute_noise_information(kappa, tau, leverage)
        q_noise = noise.compute_posterior(information / kappa * noise_system[1])
        yield State(q_mean, q_noise, m, v, create_tau_posterior(tau, point_count))

        losses.append(
            float((sample_weight * energy) @ precision - kappa * (sample_weight * g).sum()) / total_weight
        )
        if has_converged(losses, patience):
            return

        # M-step: the priors, then the weights.
        if mean and q_mean:
            mean = mean.reestimate_prior(q_mean, total_weight)
            mean = mean.take_step(mean_loss, mean_system, settings.CORRECTIONS_PER_STEP)
        if iteration >= settings.NOISE_PRIOR_DELAY:
            noise = noise.reestimate_prior(q_noise, total_weight)
        noise = noise.take_step(noise_loss, noise_system)
