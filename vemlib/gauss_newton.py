"""Damped Gauss–Newton steps on all the weights of one network. Every method except `vem` uses them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from vemlib._utils import lapack
from vemlib._utils.arrays import Array, iter_blocks
from vemlib.network import Network

__all__ = ["Loss", "levenberg_marquardt", "linearise", "noise_error", "squared_error"]

# The damping is divided by the first factor after an accepted step, and multiplied by the second after a
# rejected one. They differ, so that the damping cannot cycle.
DAMPING_DECREASE, DAMPING_INCREASE = 3, 4
MIN_DAMPING, MAX_DAMPING = 1e-9, 1e30
MAX_ATTEMPTS = 12  # per step


@dataclass(frozen=True)
class Loss:
    """A loss that is a sum over the data points. Call it with a network to evaluate it.

    Attributes
    ----------
    x : ndarray of shape (N + 1, T)
        The inputs at which the network is evaluated.
    total : callable
        Maps the network's outputs, (T,), to the value of the loss.
    slope : callable
        Maps the outputs to the derivative of the loss with respect to each output, (T,).
    curvature : ndarray of shape (T,)
        The second derivative with respect to each output, or its expectation.

    Examples
    --------
    >>> import numpy as np
    >>> from vemlib.gauss_newton import squared_error
    >>> loss = squared_error(np.ones((2, 2)), np.array([1.0, 3.0]), np.ones(2))
    >>> loss.total(np.zeros(2)), loss.slope(np.zeros(2))
    (5.0, array([-1., -3.]))
    """

    x: Array  # (N + 1, T)
    total: Callable[[Array], float]
    slope: Callable[[Array], Array]  # (T,)
    curvature: Array  # (T,)

    def __call__(self, network: Network) -> float:
        return self.total(network(self.x))

    def linearise(self, network: Network, outputs: Array | None = None) -> tuple[Array, Array]:
        """Return the gradient, (P,), and the Gauss–Newton matrix, (P, P), of the loss at `network`.

        Pass `outputs`, which is `network(self.x)`, if it has already been computed.
        """
        slope = self.slope(network(self.x) if outputs is None else outputs)
        return linearise(network, self.x, slope, self.curvature)


def squared_error(x: Array, y: Array, weight: Array) -> Loss:
    """Return the mean network's loss, the weighted sum-of-squares error ½ Σ_t w_t (μ_t − y_t)².

    Parameters
    ----------
    x : ndarray of shape (N + 1, T)
    y, weight : ndarray of shape (T,)

    Returns
    -------
    Loss
        Call it with a network.

    Examples
    --------
    >>> import numpy as np
    >>> from vemlib.network import Network
    >>> flat, x = Network(np.zeros((0, 2)), np.zeros(1), np.zeros(1)), np.ones((2, 2))  # only a bias
    >>> from vemlib.gauss_newton import squared_error
    >>> squared_error(x, np.array([1.0, 3.0]), np.ones(2))(flat)
    5.0
    """
    return Loss(x, lambda mu: 0.5 * float(weight @ (mu - y) ** 2), lambda mu: weight * (mu - y), weight)


def noise_error(x: Array, energy: Array, kappa: float, weight: Array | float = 1.0) -> Loss:
    """Return the noise network's loss, the negative log-likelihood Σ_t [E_t exp(g_t) − κ g_t].

    Its second derivative, E_t exp(g_t), is replaced by its expectation κ (Fisher scoring).

    Parameters
    ----------
    x : ndarray of shape (N + 1, T)
    energy : ndarray of shape (T,)
    kappa : float
    weight : float, or ndarray of shape (T,)
        Multiplies each term.

    Returns
    -------
    Loss
        Call it with a network.

    Examples
    --------
    >>> import numpy as np
    >>> from vemlib.network import Network
    >>> flat, x = Network(np.zeros((0, 2)), np.zeros(1), np.zeros(1)), np.ones((2, 2))  # only a bias
    >>> from vemlib.gauss_newton import noise_error
    >>> noise_error(x, np.array([1.0, 3.0]), kappa=0.5)(flat)
    4.0
    """
    return Loss(
        x,
        lambda g: float((weight * energy) @ np.exp(g) - kappa * (weight * g).sum()),
        lambda g: weight * (energy * np.exp(g) - kappa),
        weight * np.full(len(energy), kappa),
    )


def linearise(network: Network, x: Array, slope: Array, curvature: Array) -> tuple[Array, Array]:
    """Return the gradient Σ_t slope_t J_t of a loss, and its Gauss–Newton matrix Σ_t curvature_t J_t J_tᵀ.

    Parameters
    ----------
    network : Network
    x : ndarray of shape (N + 1, T)
    slope, curvature : ndarray of shape (T,)
        The first and second derivative of the loss with respect to each output.

    Returns
    -------
    gradient : ndarray of shape (P,)
    matrix : ndarray of shape (P, P)

    Examples
    --------
    >>> import numpy as np
    >>> from vemlib.network import Network
    >>> flat, x = Network(np.zeros((0, 2)), np.zeros(1), np.zeros(1)), np.ones((2, 2))  # only a bias
    >>> from vemlib.gauss_newton import linearise
    >>> linearise(flat, x, np.array([-1.0, -3.0]), np.ones(2))
    (array([-4.]), array([[2.]]))
    """
    weight_count = len(network.weights)
    gradient, matrix = np.zeros(weight_count), np.zeros((weight_count, weight_count))
    for block in iter_blocks(len(slope)):
        jacobian = network.jacobian(x[:, block])
        gradient += jacobian @ slope[block]
        jacobian *= np.sqrt(curvature[block])
        matrix += jacobian @ jacobian.T
    return gradient, matrix


def take_step(network: Network, loss: Loss, prior: Array, damping: float) -> tuple[Network, float]:
    """Linearise `loss`, and return the network and the damping after one `levenberg_marquardt` step."""
    return levenberg_marquardt(network, loss, *loss.linearise(network), prior, damping)


def levenberg_marquardt(
    network: Network,
    loss: Loss,
    gradient: Array,
    matrix: Array,
    prior: Array,
    damping: float,
    corrections: int = 0,
) -> tuple[Network, float]:
    """Take one step that decreases loss + ½ θᵀAθ:  θ ← θ − (matrix + A + damping I)⁻¹ (gradient + Aθ).

    Parameters
    ----------
    network : Network
    loss : Loss
    gradient, matrix : ndarray of shape (P,) and (P, P)
        From `linearise`.
    prior : ndarray of shape (P,)
        The precisions on the diagonal of A.
    damping : float
        A small value gives Newton's step, and a large one a short gradient descent step. It is increased
        until the step does not increase the objective.
    corrections : int
        The number of extra steps that reuse the Jacobian and the matrix with updated slopes. They are
        cheap, and compensate for the network's nonlinearity.

    Returns
    -------
    network : Network
        The original network, if every attempt was rejected.
    damping : float
        The damping for the next step.

    Examples
    --------
    >>> import numpy as np
    >>> from vemlib.network import Network
    >>> flat, x = Network(np.zeros((0, 2)), np.zeros(1), np.zeros(1)), np.ones((2, 2))  # only a bias
    >>> from vemlib.gauss_newton import levenberg_marquardt, squared_error
    >>> loss = squared_error(x, np.array([1.0, 3.0]), np.ones(2))
    >>> levenberg_marquardt(flat, loss, *loss.linearise(flat), np.zeros(1), 1e-9)[0].output.round(2)
    array([2.])
    """

    def compute_objective(candidate: Network) -> float:
        return loss(candidate) + 0.5 * float(prior @ candidate.weights**2)

    def update_weights(start: Network, gradient: Array, cholesky_factor: Array) -> Network:
        weights = start.weights
        step = lapack.solve_cholesky(cholesky_factor, gradient + prior * weights)
        return start.with_weights(weights - step)

    initial_objective = compute_objective(network)
    for _ in range(MAX_ATTEMPTS):
        # With too little damping, the matrix is singular or the loss overflows after the step.
        with suppress(np.linalg.LinAlgError), np.errstate(over="ignore", invalid="ignore"):
            cholesky_factor = lapack.cholesky(add_to_diagonal(matrix, prior + damping))
            candidate = update_weights(network, gradient, cholesky_factor)
            for _ in range(corrections):
                new_gradient = network.backpropagate(loss.x, loss.slope(candidate(loss.x)))
                candidate = update_weights(candidate, new_gradient, cholesky_factor)
            if compute_objective(candidate) <= initial_objective:
                return candidate, max(damping / DAMPING_DECREASE, MIN_DAMPING)
        damping = min(damping * DAMPING_INCREASE, MAX_DAMPING)
    return network, damping


def add_to_diagonal(matrix: Array, diagonal: Array | float) -> Array:
    """Return a copy of `matrix`, (P, P), with `diagonal` added to its diagonal."""
    result = matrix.copy()
    result.ravel()[:: len(matrix) + 1] += diagonal
    return result


def build_output_prior(network: Network, precision: float) -> Array:
    """Return the prior precision of each weight, (P,): `precision` in the output layer, and 0 in the first.

    The paper has no prior on the first layer.
    """
    return np.concatenate([np.zeros(network.first.size), np.full(network.output.size, precision)])
