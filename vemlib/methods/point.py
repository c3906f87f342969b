"""The methods `ml` and `map`: point estimates of the same two networks, with u_t = g_t.

The likelihood is unbounded: if the mean interpolates a point and the noise variance there tends to 0, it
tends to infinity. Second-order steps converge fast enough to reach such a singularity. `map` adds the
paper's prior on the output weights, which is too broad to prevent this.
"""

from collections.abc import Iterator

import numpy as np

from vemlib import bound
from vemlib.gauss_newton import build_output_prior, noise_error, squared_error, take_step
from vemlib.network import PRIOR_PRECISION
from vemlib.preprocessing.scaling import Data
from vemlib.state import State

__all__ = ["run"]


def run(data: Data, state: State, prior_precision: float = 0.0) -> Iterator[State]:
    """Maximise the likelihood or the posterior, alternating Gauss–Newton steps on the two networks.

    Parameters
    ----------
    data : Data
    state : State
        Its networks are the initial values.
    prior_precision : float
        The precision of the Gaussian prior on the output weights. 0 gives maximum likelihood.

    Yields
    ------
    State
        The initial state, then the state after each iteration, indefinitely.

    Examples
    --------
    >>> import vemlib
    >>> from vemlib.methods import point
    >>> fit = vemlib.fit([0, 1, 2], [1, 3, 2], "vem", iterations=1)
    >>> next(point.run(fit.data, fit.state)).v
    array([0., 0., 0.])
    """
    x, y, kappa = data.x, data.y, data.likelihood.kappa
    mean, noise = state.mean, state.noise
    # The first steps are short, so that the mean function changes gradually.
    mean_damping = noise_damping = float(len(y))
    while True:
        g = noise(x)
        yield State(mean, noise, m=g, v=np.zeros_like(g), tau=None)

        if mean is not None:
            loss = squared_error(x, y, np.exp(g))
            mean, mean_damping = take_step(
                mean, loss, build_output_prior(mean, prior_precision), mean_damping
            )

        loss = noise_error(x, data.likelihood.energy(y, mean(x) if mean else 0.0), kappa)
        noise, noise_damping = take_step(
            noise, loss, build_output_prior(noise, prior_precision), noise_damping
        )


def run_map(data: Data, state: State) -> Iterator[State]:
    """Return the iterator of `run` with the paper's prior on the output weights (MAP estimation)."""
    return run(data, state, PRIOR_PRECISION)


def compute_log_likelihood(data: Data, state: State) -> float:
    """Return log p(Y | weights), in the original units of y."""
    return bound.compute_expected_log_likelihood(data, state, bound.compute_energy(data, state.mean))


def compute_log_joint(data: Data, state: State) -> float:
    """Return log p(Y | weights) + log p(output weights)."""
    weights = np.concatenate([network.output for network in (state.mean, state.noise) if network])
    log_prior = 0.5 * np.sum(np.log(PRIOR_PRECISION / (2 * np.pi)) - PRIOR_PRECISION * weights**2)
    return compute_log_likelihood(data, state) + float(log_prior)
