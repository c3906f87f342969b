"""The parameters that an inference method updates, in standardised units."""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, gammaln

from vemlib._utils.arrays import Array
from vemlib.network import Network, initialize_network
from vemlib.preprocessing.scaling import Data

__all__ = ["Gamma", "State"]


@dataclass(frozen=True)
class Gamma:
    """A gamma distribution: the variational posterior Q(τ), or the prior of τ.

    Attributes
    ----------
    shape, rate : float
        α and β.

    Examples
    --------
    >>> from vemlib.state import Gamma
    >>> Gamma(shape=3.0, rate=2.0).mean
    1.5
    """

    shape: float
    rate: float

    @property
    def mean(self) -> float:
        """The expectation ⟨τ⟩."""
        return self.shape / self.rate

    @property
    def mean_log(self) -> float:
        """The expectation ⟨log τ⟩."""
        return float(digamma(self.shape) - np.log(self.rate))

    def compute_kl_divergence(self, prior: "Gamma") -> float:
        """Return the Kullback–Leibler divergence KL(self ‖ prior)."""
        return float(
            (self.shape - prior.shape) * digamma(self.shape)
            - gammaln(self.shape)
            + gammaln(prior.shape)
            + prior.shape * np.log(self.rate / prior.rate)
            + (prior.rate - self.rate) * self.mean
        )


TAU_PRIOR = Gamma(shape=1.0, rate=1e-4)


def create_tau_posterior(mean: float, point_count: int) -> Gamma:
    """Return the Q(τ) with ⟨τ⟩ = `mean` for T = `point_count`. Its shape is always α = T/2 + 1."""
    shape = TAU_PRIOR.shape + point_count / 2
    return Gamma(shape, shape / mean)


@dataclass(frozen=True)
class State:
    """The weights of both networks, and the variational posteriors Q(u) and Q(τ).

    Attributes
    ----------
    mean, noise : Network
        The mean network (None if the likelihood has its mode at 0), and the noise network.
    m, v : ndarray of shape (T,)
        The mean and variance of each log-precision: Q(u_t) = N(m_t, v_t).
    tau : Gamma or None
        Q(τ), or None for a point estimate.
    mean_step, noise_step : float
        The initial step size of each network's next line search.

    Examples
    --------
    >>> import vemlib
    >>> vemlib.fit([0, 1, 2], [1, 3, 2], "vem", iterations=1).state.precision.shape
    (3,)
    """

    mean: Network | None  # None for a likelihood whose mode is 0
    noise: Network  # its output g_t is the expected log-precision
    m: Array  # (T,): Q(u_t) = N(m_t, v_t)
    v: Array  # (T,)
    tau: Gamma | None  # u_t ~ N(g_t, 1/τ); None for point estimates, where u_t = g_t
    mean_step: float = 1e-3
    noise_step: float = 1e-3

    @property
    def precision(self) -> Array:
        """⟨exp u_t⟩ = exp(m_t + v_t/2), shape (T,): the weight of each point in the fit of the mean network."""
        return np.exp(self.m + self.v / 2)


def initialize_state(data: Data, mean_units: int, noise_units: int, seed: int = 0, restart: int = 0) -> State:
    """Return the initial state of every method: a nearly constant mean, and noise as wide as the data.

    ⟨τ⟩ starts at 1. At its prior mean, 10⁴, each u_t would be so tightly coupled to the noise network that
    neither could change.
    """
    point_count = len(data.y)
    mean = initialize_network(data.x, mean_units, (seed, restart, 0)) if data.likelihood.has_mean else None
    noise = initialize_network(data.x, noise_units, (seed, restart, 1))
    m, v = np.zeros(point_count), np.full(point_count, 0.5)
    return State(mean, noise, m, v, create_tau_posterior(1.0, point_count))
