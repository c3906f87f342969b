"""The variational lower bound L on log p(Y | first layers), including every constant.

The paper does not state it explicitly. It is

    L = Σ_t [κ m_t − E_t exp(m_t + v_t/2) + constant]        the expected log-likelihood
      + Σ_t ½ [⟨log τ⟩ − ⟨τ⟩ D_t + log v_t + 1]              −KL of each Q(u_t) from its prior
      − KL(mean weights) − KL(noise weights) − KL(τ)
"""

import numpy as np

from vemlib import log_precision
from vemlib._utils.arrays import Array
from vemlib.network import Network
from vemlib.preprocessing.scaling import Data
from vemlib.state import TAU_PRIOR, Gamma, State

__all__ = ["bound"]


def compute_energy(data: Data, mean: Network | None) -> Array:
    """Return the likelihood's energy E_t for the mean network `mean`, shape (T,).

    For the Gaussian, E_t = ½ [(y_t − a·f_t)² + s·f_t²], half the expected squared error.
    """
    if mean is None:
        return data.likelihood.energy(data.y)
    return data.likelihood.energy(data.y, mean(data.x), mean.compute_output_variance(data.x))


def compute_deviation(data: Data, state: State) -> Array:
    """Return D_t = ⟨(u_t − g_t)²⟩, the expected squared error of the noise network, shape (T,)."""
    return log_precision.compute_deviation(
        state.m, state.v, state.noise(data.x), state.noise.compute_output_variance(data.x)
    )


def compute_expected_log_likelihood(data: Data, state: State, energy: Array) -> float:
    """Return the expected log-likelihood under Q, the first line of L, in the original units of y."""
    kappa, constant = data.likelihood.kappa, data.likelihood.constant
    return float((kappa * state.m - energy * state.precision + constant + np.log(data.jacobian)).sum())


def compute_bound_from_terms(
    data: Data, state: State, energy: Array, deviation: Array, tau_prior: Gamma = TAU_PRIOR
) -> float:
    """Return the lower bound L from precomputed `energy` E_t and `deviation` D_t, each of shape (T,)."""
    assert state.tau is not None, "state.tau is None, but the bound requires Q(τ)"
    u_term = 0.5 * (state.tau.mean_log - state.tau.mean * deviation + np.log(state.v) + 1).sum()
    weight_divergence = state.noise.compute_kl_divergence() + (
        state.mean.compute_kl_divergence() if state.mean else 0
    )
    likelihood_term = compute_expected_log_likelihood(data, state, energy)
    return float(likelihood_term + u_term - weight_divergence - state.tau.compute_kl_divergence(tau_prior))


def bound(data: Data, state: State) -> float:
    """Return the variational lower bound L, in nats and in the original units of y.

    Parameters
    ----------
    data : Data
    state : State
        It must have a Q(τ), because a point estimate has no bound.

    Returns
    -------
    float

    Examples
    --------
    >>> import vemlib
    >>> from vemlib.bound import bound
    >>> start, after = vemlib.learn([0, 1, 2], [1, 3, 2], "vem", iterations=1)
    >>> bound(after.data, after.state) > bound(start.data, start.state)
    True
    """
    return compute_bound_from_terms(
        data, state, compute_energy(data, state.mean), compute_deviation(data, state)
    )
