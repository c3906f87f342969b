"""A network with one hidden layer of tanh units:  a · tanh(C x + d) + b.

A row of ones is appended to the inputs and to the hidden activations, so that the biases d and b are
ordinary weights. As in the paper, each data point is a column.
"""

from dataclasses import dataclass

import numpy as np

from vemlib._utils.arrays import Array, apply_in_blocks, iter_blocks

__all__ = ["Network"]

PRIOR_PRECISION = 1e-2  # the paper's N(0, 10²) on every output weight
INVERSE_GOLDEN_RATIO = (np.sqrt(5) - 1) / 2  # the increment of a low-discrepancy sequence


@dataclass(frozen=True)
class Network:
    """The paper's network: a point estimate of the first layer, and Q(a_i) = N(output_i, variance_i).

    Attributes
    ----------
    first : ndarray of shape (H, N + 1)
        The first-layer weights and biases [C, d].
    output, variance : ndarray of shape (H + 1,)
        The output weights and bias [a, b], and their variances, which are all 0 for a point estimate.

    Examples
    --------
    >>> import numpy as np
    >>> from vemlib.network import Network
    >>> net = Network(np.array([[1.0, 0.0]]), np.array([2.0, 1.0]), np.ones(2))  # 2 tanh(x) + 1
    >>> x = np.array([[-9.0, 0.0, 9.0], [1, 1, 1]])
    >>> print(net(x).round(), net.compute_output_variance(x).round(), round(net.compute_kl_divergence(), 1))
    [-1.  1.  3.] [2. 1. 2.] 3.6
    >>> net.hidden(x).shape, net.jacobian(x).shape, net.backpropagate(x, np.ones(3)).shape
    ((2, 3), (4, 3), (4,))
    >>> net.with_weights(2 * net.weights).output
    array([4., 2.])
    """

    first: Array  # (H, N + 1): [C, d]
    output: Array  # (H + 1,): [a, b]
    variance: Array  # (H + 1,); all 0 for a point estimate

    def hidden(self, x: Array) -> Array:
        """Return the hidden activations f = [tanh(C x + d), 1], (H + 1, T), for `x` of shape (N + 1, T)."""
        return compute_activations(self.first, x)

    def __call__(self, x: Array) -> Array:
        """Return the output a · f, shape (T,)."""
        return apply_in_blocks(lambda x: self.output @ self.hidden(x), x)

    def compute_output_variance(self, x: Array) -> Array:
        """Return the variance of the output under Q, s · f², shape (T,)."""
        return apply_in_blocks(lambda x: self.variance @ self.hidden(x) ** 2, x)

    def compute_kl_divergence(self) -> float:
        """Return KL(Q ‖ prior) = ½ Σ_i [A (a_i² + s_i) − 1 − log(A s_i)], where A is the prior precision."""
        second_moment = PRIOR_PRECISION * (self.output**2 + self.variance)
        return 0.5 * float((second_moment - 1 - np.log(PRIOR_PRECISION * self.variance)).sum())

    @property
    def weights(self) -> Array:
        """θ: all P weights in one vector, the first layer unit by unit, then the output layer."""
        return np.concatenate([self.first.ravel(), self.output])

    def with_weights(self, weights: Array) -> "Network":
        """Return a copy of the network with the weight vector θ = `weights`, shape (P,)."""
        first_size = self.first.size
        return Network(weights[:first_size].reshape(self.first.shape), weights[first_size:], self.variance)

    def jacobian(self, x: Array) -> Array:
        """Return the Jacobian J = ∂ output / ∂θ, shape (P, T)."""
        f = self.hidden(x)
        slope = self.output[:-1, None] * (1 - f[:-1] ** 2)  # tanh′ = 1 − tanh²
        jacobian = np.empty((self.first.size + len(f), x.shape[1]))
        np.multiply(slope[:, None], x, out=jacobian[: self.first.size].reshape(len(slope), *x.shape))
        jacobian[self.first.size :] = f
        return jacobian

    def backpropagate(self, x: Array, slope: Array) -> Array:
        """Return the gradient J @ `slope` of a loss, shape (P,), without forming the Jacobian J.

        `slope`, shape (T,), is the derivative of the loss with respect to each output.
        """
        first, output = np.zeros_like(self.first), np.zeros_like(self.output)
        for block in iter_blocks(len(slope)):
            f = self.hidden(x[:, block])
            first += (1 - f[:-1] ** 2) @ (x[:, block] * slope[block]).T
            output += f @ slope[block]
        return np.concatenate([(self.output[:-1, None] * first).ravel(), output])


def compute_activations(first: Array, x: Array) -> Array:
    """Return the hidden activations [tanh(first @ x), 1] for first-layer weights `first`, (H + 1, T)."""
    f = np.empty((len(first) + 1, x.shape[1]))
    np.tanh(first @ x, out=f[:-1])
    f[-1] = 1
    return f


def initialize_network(x: Array, unit_count: int, seed: tuple[int, ...]) -> Network:
    """Return a network with random input weights, each unit centred on a data point, and outputs near 0.

    The paper specifies no initialisation. Here the centres are spread evenly through the data, and adding
    a unit leaves the others unchanged, so that the fit changes smoothly with the number of units.
    """
    input_count, point_count = len(x) - 1, x.shape[1]
    rng = np.random.default_rng(seed)
    quantiles = (rng.random() + INVERSE_GOLDEN_RATIO * np.arange(unit_count)) % 1
    draws = rng.standard_normal((unit_count, input_count + 1))
    if input_count == 1:
        # Units after the eighth start with increasing slopes, so that they can fit fine detail.
        weight_scale = 2.5 + np.maximum(np.arange(unit_count) - 7, 0)[:, None]
    else:
        weight_scale = 1 / np.sqrt(input_count)
    input_weights = draws[:, :-1] * weight_scale
    centres = np.sort(input_weights @ x[:-1])[np.arange(unit_count), (quantiles * point_count).astype(int)]
    output = np.append(0.01 * draws[:, -1], 0.0)
    return Network(np.column_stack([input_weights, -centres]), output, np.zeros(unit_count + 1))
