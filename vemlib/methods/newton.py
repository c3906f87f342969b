"""The method `vem-newton`: maximise the paper's bound by second-order steps. No iteration decreases it.

The paper's algorithm converges slowly for three reasons, and this module addresses each: the first layer
is updated by plain gradient ascent; the noise network and Q(u) are strongly coupled but updated in turn;
and so are τ and Q(u).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from vemlib import bound, gauss_newton, log_precision
from vemlib._utils import lapack
from vemlib._utils.arrays import Array, iter_blocks
from vemlib.gauss_newton import Loss, add_to_diagonal, build_output_prior, noise_error, squared_error
from vemlib.methods import vem
from vemlib.network import PRIOR_PRECISION, Network
from vemlib.preprocessing.scaling import Data
from vemlib.state import TAU_PRIOR, State, create_tau_posterior

__all__ = ["jump_tau", "run", "solve_output_layer", "step", "variance_term"]


def solve_output_layer(network: Network, x: Array, target: Array, weight: Array) -> Network:
    """Return `network` with its output layer at the fixed point of `vem.update_output_layer`.

    The fixed point is the solution of one linear system.

    Parameters
    ----------
    network : Network
    x : ndarray of shape (N + 1, T)
    target, weight : ndarray of shape (T,)

    Returns
    -------
    Network

    Examples
    --------
    >>> import vemlib
    >>> from vemlib.methods import newton
    >>> fit = vemlib.fit([0, 1, 2], [1, 3, 2], "vem", iterations=1)
    >>> net, x, y, w = fit.state.mean, fit.data.x, fit.data.y, fit.state.precision
    >>> newton.solve_output_layer(net, x, y, w).output.shape
    (9,)
    """
    f = network.hidden(x)
    precision = add_to_diagonal((f * weight) @ f.T, PRIOR_PRECISION)
    return Network(network.first, lapack.solve(precision, f @ (weight * target)), 1 / precision.diagonal())


def variance_term(network: Network, x: Array, weight: Array) -> tuple[Array, Array]:
    """Return the gradient, (P,), and the Gauss–Newton matrix, (P, P), of ½ Σ_t w_t s·f_t².

    The matrix is block diagonal, with one block for the input weights of each hidden unit.

    Parameters
    ----------
    network : Network
    x : ndarray of shape (N + 1, T)
    weight : ndarray of shape (T,)

    Returns
    -------
    gradient : ndarray of shape (P,)
    matrix : ndarray of shape (P, P)

    Examples
    --------
    >>> import vemlib
    >>> from vemlib.methods import newton
    >>> fit = vemlib.fit([0, 1, 2], [1, 3, 2], "vem", iterations=1)
    >>> gradient, matrix = newton.variance_term(fit.state.mean, fit.data.x, fit.state.precision)
    >>> gradient.shape, matrix.shape
    ((25,), (25, 25))
    """
    f = network.hidden(x)[:-1]
    tanh_derivative = 1 - f * f
    weighted_variance = network.variance[:-1, None] * weight
    weight_count = network.first.size + network.output.size

    gradient = np.zeros(weight_count)
    gradient[: network.first.size] = ((weighted_variance * f * tanh_derivative) @ x.T).ravel()

    curvature = (weighted_variance * tanh_derivative**2)[:, None]
    unit_matrices = sum(
        (curvature[..., block] * x[:, block]) @ x[:, block].T for block in iter_blocks(len(weight))
    )
    indices = np.arange(network.first.size).reshape(-1, len(x))  # row i: the input weights of unit i
    matrix = np.zeros((weight_count, weight_count))
    matrix[indices[:, :, None], indices[:, None]] = unit_matrices
    return gradient, matrix


@dataclass(frozen=True)
class LossWithVariance(Loss):
    """A loss plus ½ Σ_t w_t s·f_t², the weighted posterior variance of the network's output."""

    weight: Array

    def __call__(self, network: Network) -> float:
        return super().__call__(network) + 0.5 * float(self.weight @ network.compute_output_variance(self.x))

    def linearise(self, network: Network, outputs: Array | None = None) -> tuple[Array, Array]:
        gradient, matrix = super().linearise(network, outputs)
        variance_gradient, variance_matrix = variance_term(network, self.x, self.weight)
        return gradient + variance_gradient, matrix + variance_matrix


def step(network: Network, loss: Loss, weight: Array, damping: float) -> tuple[Network, float]:
    """Return the network and the damping after one Gauss–Newton step on all weights.

    The step decreases the terms of −L that depend on the network: `loss` + ½ Σ_t w_t s·f_t² + the prior.

    Parameters
    ----------
    network : Network
    loss : Loss
    weight : ndarray of shape (T,)
    damping : float

    Returns
    -------
    network : Network
    damping : float
        The damping for the next step.

    Examples
    --------
    >>> import vemlib
    >>> from vemlib.methods import newton
    >>> fit = vemlib.fit([0, 1, 2], [1, 3, 2], "vem", iterations=1)
    >>> net, x, y, w = fit.state.mean, fit.data.x, fit.data.y, fit.state.precision
    >>> from vemlib.gauss_newton import squared_error
    >>> net, damping = newton.step(net, squared_error(x, y, w), w, damping=1.0)
    >>> net.weights.shape
    (25,)
    """
    full_loss = LossWithVariance(**vars(loss), weight=weight)
    return gauss_newton.take_step(network, full_loss, build_output_prior(network, PRIOR_PRECISION), damping)


def jump_tau(data: Data, state: State, energy: Array, g: Array) -> State:
    """Move τ towards its fixed point, and re-optimise Q(u) for the new τ.

    Use the paper's update instead if it gives a higher bound.

    Parameters
    ----------
    data : Data
    state : State
    energy, g : ndarray of shape (T,)
        E_t, and the noise network's output.

    Returns
    -------
    State

    Examples
    --------
    >>> import vemlib
    >>> from vemlib.methods import newton
    >>> fit = vemlib.fit([0, 1, 2], [1, 3, 2], "vem", iterations=1)
    >>> x, y, mean = fit.data.x, fit.data.y, fit.state.mean
    >>> energy = fit.data.likelihood.energy(y, mean(x), mean.compute_output_variance(x))
    >>> newton.jump_tau(fit.data, fit.state, energy, fit.state.noise(x)).tau.shape
    2.5
    """
    assert state.tau is not None
    g_variance = state.noise.compute_output_variance(data.x)

    deviation = log_precision.compute_deviation(state.m, state.v, g, g_variance)
    paper_state = replace(state, tau=vem.update_tau(deviation))
    paper_bound = bound.compute_bound_from_terms(data, paper_state, energy, deviation)

    tau = log_precision.update_tau_by_fixed_point(
        state.tau.mean, state.m - g, state.v + g_variance, TAU_PRIOR.rate
    )
    m, v = log_precision.solve(energy, g, tau, data.likelihood.kappa, state.m, state.v)
    deviation = log_precision.compute_deviation(m, v, g, g_variance)
    accelerated_state = replace(state, m=m, v=v, tau=create_tau_posterior(tau, len(g)))
    accelerated_bound = bound.compute_bound_from_terms(data, accelerated_state, energy, deviation)

    return accelerated_state if accelerated_bound >= paper_bound else paper_state


def run(data: Data, state: State) -> Iterator[State]:
    """Yield the initial state, then the state after each `vem-newton` iteration, indefinitely.

    Parameters
    ----------
    data : Data
    state : State
        The initial values.

    Yields
    ------
    State

    Examples
    --------
    >>> import vemlib
    >>> from vemlib.methods import newton
    >>> fit = vemlib.fit([0, 1, 2], [1, 3, 2], "vem", iterations=1)
    >>> next(newton.run(fit.data, fit.state)).m.shape
    (3,)
    """
    x, y, kappa = data.x, data.y, data.likelihood.kappa
    state = vem.initialize_variances(data, state)
    mean_damping = noise_damping = 1.0
    g = state.noise(x)
    while True:
        yield state
        assert state.tau is not None
        mean, noise, tau = state.mean, state.noise, state.tau.mean

        if mean is not None:
            w = state.precision
            # With output weights near 0, as they are initially, a step would prune the units permanently.
            mean = solve_output_layer(mean, x, y, w)
            mean, mean_damping = step(mean, squared_error(x, y, w), w, mean_damping)

        energy = bound.compute_energy(data, mean)
        m, v = log_precision.solve(energy, g, tau, kappa, state.m, state.v)

        # Hold δ_t = m_t − g_t fixed, not m_t, so that Q(u) moves along with the noise network.
        delta, w = m - g, np.full(len(y), tau)
        noise = vem.update_output_variance(noise, x, w)
        loss = noise_error(x, energy * np.exp(delta + v / 2), kappa)
        noise, noise_damping = step(noise, loss, w, noise_damping)

        g = noise(x)
        state = jump_tau(data, State(mean, noise, g + delta, v, state.tau), energy, g)
