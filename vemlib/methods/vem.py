"""The method `vem`: variational EM, as in the paper's Section III.

Both networks solve the same weighted regression. The mean network fits y_t with weights ⟨exp u_t⟩, and the
noise network fits m_t with weight ⟨τ⟩. They therefore share one E-step and one M-step.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from vemlib import log_precision
from vemlib._utils.arrays import Array
from vemlib.network import PRIOR_PRECISION, Network, compute_activations
from vemlib.preprocessing.scaling import Data
from vemlib.state import TAU_PRIOR, Gamma, State

__all__ = [
    "first_layer_gradient",
    "line_search",
    "sweep",
    "update_first_layer",
    "update_output_layer",
    "update_tau",
]

MAX_LINE_SEARCH_ITERATIONS = 40

# E-step (Section III-B)


def update_output_layer(network: Network, f: Array, target: Array, weight: Array) -> Network:
    """Update Q(a_i) = N(μ, σ²) for one output weight at a time, the bias last.

        σ² = 1 / (10⁻² + Σ_t w_t f_it²)
        μ  = σ² Σ_t w_t f_it (target_t − Σ_{k≠i} ⟨a_k⟩ f_kt)

    Applied to all weights simultaneously, these updates would diverge.

    Parameters
    ----------
    network : Network
    f : ndarray of shape (H + 1, T)
        The hidden activations.
    target, weight : ndarray of shape (T,)
        `weight` is w.

    Returns
    -------
    Network

    Examples
    --------
    >>> import numpy as np
    >>> from vemlib.network import Network
    >>> flat, x = Network(np.zeros((0, 2)), np.zeros(1), np.zeros(1)), np.ones((2, 2))  # only a bias
    >>> from vemlib.methods import vem
    >>> vem.update_output_layer(flat, flat.hidden(x), np.array([1.0, 3.0]), np.ones(2)).output.round(2)
    array([1.99])
    """
    weighted = f * weight
    gram_matrix, projection = weighted @ f.T, weighted @ target  # the sums over t, computed once
    variance = 1 / (PRIOR_PRECISION + gram_matrix.diagonal())
    a = network.output.copy()
    for i in range(len(a)):
        a[i] = 0  # restricts the sum to k ≠ i
        a[i] = variance[i] * (projection[i] - gram_matrix[i].dot(a))
    return Network(network.first, a, variance)


def update_tau(deviation: Array) -> Gamma:
    """Return the optimal Q(τ) = Gamma(α = T/2 + 1, β = ½ Σ_t D_t + 10⁻⁴).

    Parameters
    ----------
    deviation : ndarray of shape (T,)
        D_t = ⟨(u_t − g_t)²⟩.

    Returns
    -------
    Gamma

    Examples
    --------
    >>> import numpy as np
    >>> from vemlib.methods import vem
    >>> round(vem.update_tau(np.full(100, 0.25)).mean, 1)
    4.1
    """
    return Gamma(TAU_PRIOR.shape + len(deviation) / 2, TAU_PRIOR.rate + float(deviation.sum()) / 2)


# M-step (Section III-C)


def compute_first_layer_objective(network: Network, f: Array, target: Array, weight: Array) -> float:
    """Return F = −Σ_t w_t [(a·f_t − target_t)² + s·f_t²], for activations `f` of shape (H + 1, T)."""
    error = network.output.dot(f) - target
    return -float(weight.dot(error * error + network.variance.dot(f * f)))


def first_layer_gradient(network: Network, x: Array, f: Array, target: Array, weight: Array) -> Array:
    """Return the gradient of the M-step objective F with respect to the first-layer weights.

        ∂F/∂[C, d]_i = −2 Σ_t w_t [(a·f_t − target_t) a_i + s_i f_it] (1 − f_it²) x_t

    Parameters
    ----------
    network : Network
    x, f : ndarray of shape (N + 1, T) and (H + 1, T)
        The inputs, and the hidden activations.
    target, weight : ndarray of shape (T,)

    Returns
    -------
    ndarray of shape (H, N + 1)

    Examples
    --------
    >>> import vemlib
    >>> from vemlib.methods import vem
    >>> fit = vemlib.fit([0, 1, 2], [1, 3, 2], "vem", iterations=1)
    >>> net, x, y = fit.state.mean, fit.data.x, fit.data.y
    >>> vem.first_layer_gradient(net, x, net.hidden(x), y, fit.state.precision).shape
    (8, 2)
    """
    error = network.output @ f - target
    backpropagated_error = network.output[:, None] * error + network.variance[:, None] * f
    return -2 * (backpropagated_error * (1 - f * f))[:-1] @ (x * weight).T


def line_search(objective: Callable[[float], float], at_zero: float, step: float) -> float:
    """Return a step size that increases `objective`, or 0 if none is found.

    Double `step` while the objective increases. If doubling does not increase it, halve `step` instead.

    Parameters
    ----------
    objective : callable
        Maps a step size to the value of the objective.
    at_zero, step : float
        objective(0), and the initial step size.

    Returns
    -------
    float

    Examples
    --------
    >>> from vemlib.methods import vem
    >>> vem.line_search(lambda step: -((step - 4) ** 2), at_zero=-16, step=1.0)
    4.0
    """
    value, factor = objective(step), 2.0
    next_value = objective(2 * step) if value > at_zero else -np.inf
    if next_value <= value:
        factor, next_value = 0.5, objective(step / 2)
    for _ in range(MAX_LINE_SEARCH_ITERATIONS):
        if next_value <= value and value > at_zero:
            break
        step, value = factor * step, next_value
        next_value = objective(factor * step)
    return step if value > at_zero else 0.0


def update_first_layer(
    network: Network, x: Array, f: Array, target: Array, weight: Array, step: float
) -> tuple[Network, float]:
    """Take the step [C, d] ← [C, d] + α ∇F, with α from a line search that starts at `step`.

    Parameters
    ----------
    network : Network
    x, f : ndarray of shape (N + 1, T) and (H + 1, T)
        The inputs, and the hidden activations.
    target, weight : ndarray of shape (T,)
    step : float

    Returns
    -------
    network : Network
    alpha : float
        The step size, or `step` if no step increased F.

    Examples
    --------
    >>> import vemlib
    >>> from vemlib.methods import vem
    >>> fit = vemlib.fit([0, 1, 2], [1, 3, 2], "vem", iterations=1)
    >>> net, x, y = fit.state.mean, fit.data.x, fit.data.y
    >>> vem.update_first_layer(net, x, net.hidden(x), y, fit.state.precision, 1e-3)[0].first.shape
    (8, 2)
    """
    gradient = first_layer_gradient(network, x, f, target, weight)
    if not gradient.any():
        return network, step

    def evaluate_step(alpha: float) -> float:
        new_f = compute_activations(network.first + alpha * gradient, x)
        return compute_first_layer_objective(network, new_f, target, weight)

    alpha = line_search(evaluate_step, compute_first_layer_objective(network, f, target, weight), step)
    return Network(network.first + alpha * gradient, network.output, network.variance), alpha or step


# The algorithm


def sweep(data: Data, state: State, weight_variance: bool = True) -> Iterator[tuple[str, State]]:
    """Run one iteration of variational EM, and yield the state after each update.

    No update decreases the bound.

    Parameters
    ----------
    data : Data
    state : State
    weight_variance : bool
        False omits s·f², the term that penalises variance collapse. This deliberately breaks the method.

    Yields
    ------
    name : str
    state : State
        The state after the update called `name`.

    Examples
    --------
    >>> import vemlib
    >>> from vemlib.methods import vem
    >>> fit = vemlib.fit([0, 1, 2], [1, 3, 2], "vem", iterations=1)
    >>> [name for name, state in vem.sweep(fit.data, fit.state)]
    ['mean weights', 'log-precisions', 'noise weights', 'tau', 'mean first layer', 'noise first layer']
    """
    assert state.tau is not None
    x, y, tau = data.x, data.y, state.tau.mean
    mean, noise = state.mean, state.noise

    if mean is None:
        energy = data.likelihood.energy(y)
    else:
        f = mean.hidden(x)
        mean = update_output_layer(mean, f, y, state.precision)
        state = replace(state, mean=mean)
        yield "mean weights", state
        if not weight_variance:
            mean = replace(mean, variance=0 * mean.variance)
        energy = data.likelihood.energy(y, mean.output @ f, mean.variance @ f**2)

    h = noise.hidden(x)
    m, v = log_precision.solve(energy, noise.output @ h, tau, data.likelihood.kappa, state.m, state.v)
    state = replace(state, m=m, v=v)
    yield "log-precisions", state

    noise = update_output_layer(noise, h, m, np.full(len(y), tau))
    state = replace(state, noise=noise)
    yield "noise weights", state

    q_tau = update_tau(log_precision.compute_deviation(m, v, noise.output @ h, noise.variance @ h**2))
    state = replace(state, tau=q_tau)
    yield "tau", state

    if mean is not None and state.mean is not None:
        mean, step = update_first_layer(mean, x, f, y, state.precision, state.mean_step)
        state = replace(state, mean=replace(state.mean, first=mean.first), mean_step=step)
        yield "mean first layer", state

    noise, step = update_first_layer(noise, x, h, m, np.full(len(y), q_tau.mean), state.noise_step)
    yield "noise first layer", replace(state, noise=noise, noise_step=step)


def initialize_variances(data: Data, state: State) -> State:
    """Return `state` with optimal variances for the output weights. With variances of 0, the bound is −∞."""
    assert state.tau is not None
    mean = update_output_variance(state.mean, data.x, state.precision) if state.mean else None
    noise = update_output_variance(state.noise, data.x, np.full(len(data.y), state.tau.mean))
    return replace(state, mean=mean, noise=noise)


def update_output_variance(network: Network, x: Array, weight: Array) -> Network:
    """Update the variances σ² as `update_output_layer` does, and leave the means unchanged."""
    return Network(network.first, network.output, 1 / (PRIOR_PRECISION + network.hidden(x) ** 2 @ weight))


def run(data: Data, state: State) -> Iterator[State]:
    """Yield the initial state, then the state after each `sweep`, indefinitely."""
    state = initialize_variances(data, state)
    while True:
        yield state
        _, state = list(sweep(data, state))[-1]
