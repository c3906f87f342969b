"""A network with a skip connection: some rows of x connect directly to the output, each with its own weight."""

from dataclasses import dataclass

import numpy as np

from vemlib._utils.arrays import Array
from vemlib.network import Network


@dataclass(frozen=True)
class SkipNetwork(Network):
    """a · tanh(C x + d) + b + skip_weights · φ. The fixed features φ are further rows of x, below its row of ones."""

    skip_weights: Array  # (F,)
    feature_rows: slice  # the rows of x that hold φ

    def hidden(self, x: Array) -> Array:
        return super().hidden(x[: self.first.shape[1]])

    def __call__(self, x: Array) -> Array:
        return super().__call__(x) + self.skip_weights @ x[self.feature_rows]

    @property
    def weights(self) -> Array:
        return np.concatenate([self.first.ravel(), self.output, self.skip_weights])

    def with_weights(self, weights: Array) -> "SkipNetwork":
        first_end, output_end = self.first.size, self.first.size + self.output.size
        first = weights[:first_end].reshape(self.first.shape)
        return SkipNetwork(
            first, weights[first_end:output_end], self.variance, weights[output_end:], self.feature_rows
        )

    def jacobian(self, x: Array) -> Array:
        layer_jacobian = super().jacobian(x[: self.first.shape[1]])
        return (
            np.concatenate([layer_jacobian, x[self.feature_rows]])
            if self.skip_weights.size
            else layer_jacobian
        )

    def backpropagate(self, x: Array, slope: Array) -> Array:
        return np.concatenate(
            [super().backpropagate(x[: self.first.shape[1]], slope), x[self.feature_rows] @ slope]
        )


def add_skip_connections(network: Network, rows: slice = slice(0, 0)) -> SkipNetwork:
    """Return `network` with skip connections from these `rows` of x. Their weights are initially 0."""
    return SkipNetwork(
        network.first, network.output, network.variance, np.zeros(rows.stop - rows.start), rows
    )
