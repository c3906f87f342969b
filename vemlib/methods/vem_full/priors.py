"""Priors that are learnt from the data: automatic relevance determination (ARD), by MacKay's update."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from vemlib._utils.arrays import Array
from vemlib.methods.vem_full import settings
from vemlib.methods.vem_full.laplace import LaplaceNetwork
from vemlib.network import PRIOR_PRECISION, Network


@dataclass(frozen=True)
class FeatureGroup:
    """Fixed features whose weights share a prior precision. Groups of the same `kind` share a hyperprior."""

    size: int
    initial_precision: float
    kind: int


@dataclass(frozen=True)
class Prior:
    """θ_i ~ N(0, 1 / A_i), with one precision for each of G groups of weights.

    The groups are, in order: the first-layer weights of each input (its relevance), the hidden biases, the output
    weights, the output bias, and each `FeatureGroup`.
    """

    group_indices: NDArray[np.intp]  # (P,): the group of each weight
    precisions: Array  # (G,)
    initial_precisions: Array  # (G,): they act as a weak hyperprior
    feature_kinds: NDArray[np.intp]  # the kind of each `FeatureGroup`
    shrinkage: float  # a factor on the re-estimated precisions

    @classmethod
    def from_network(
        cls,
        network: Network,
        first_layer_precision: float,
        features: Sequence[FeatureGroup],
        shrinkage: float,
    ) -> "Prior":
        """Return the initial prior over the weights of `network` and of its fixed `features`."""
        unit_count, column_count = network.first.shape
        output_sizes = [unit_count, 1, *(group.size for group in features)]
        first_layer_groups = np.tile(np.arange(column_count), unit_count)
        output_groups = column_count + np.repeat(np.arange(len(output_sizes)), output_sizes)
        output_precisions = [1, PRIOR_PRECISION, *(group.initial_precision for group in features)]
        precisions = np.array([first_layer_precision] * column_count + output_precisions)
        kinds = np.array([group.kind for group in features], dtype=np.intp)
        return cls(np.append(first_layer_groups, output_groups), precisions, precisions, kinds, shrinkage)

    @property
    def diagonal(self) -> Array:
        """The diagonal of the prior precision matrix A, shape (P,)."""
        return self.precisions[self.group_indices]

    def reestimate(self, posterior: LaplaceNetwork, point_count: float) -> "Prior":
        """Return the prior after MacKay's update A ← shrinkage × Σγ / Σθ² of each group.

        γ is the effective number of parameters. The output bias keeps the paper's fixed prior.
        """
        output_group = posterior.first.shape[1]
        gamma = np.bincount(self.group_indices, posterior.determined()).astype(float)
        squares = np.bincount(self.group_indices, posterior.weights**2).astype(float)

        # MacKay holds J fixed, but a larger output weight also makes its unit's first layer more sensitive to noise.
        # So part of the first layer's γ is added to the output weights' γ: more, the fewer points per weight.
        coupling = settings.COUPLING_PER_WEIGHT * (posterior.first.size + posterior.output.size) / point_count
        coupling = min(coupling, settings.MAX_COUPLING * np.sqrt(output_group - 1))
        gamma[output_group] += coupling * gamma[:output_group].sum()
        gamma *= self.shrinkage

        pseudo_counts, variances = self._compute_hyperprior(gamma, squares, point_count)
        precisions = (gamma + pseudo_counts) / (squares + pseudo_counts * variances)
        precisions[output_group + 1] = PRIOR_PRECISION
        factor = settings.MAX_PRIOR_CHANGE_FACTOR
        return replace(
            self, precisions=np.clip(precisions, self.precisions / factor, self.precisions * factor)
        )

    def _compute_hyperprior(self, gamma: Array, squares: Array, point_count: float) -> tuple[Array, Array]:
        """Return a number of pseudo-weights for each group and their variance, given each group's Σγ and Σθ².

        The variance is the initial one or, for a `FeatureGroup`, the estimate pooled over all groups of its kind.
        """
        pseudo_counts = np.full(len(gamma), settings.HYPERPRIOR_PSEUDO_COUNT)
        variances = 1 / self.initial_precisions
        kinds = self.feature_kinds
        if kinds.size:
            features = slice(-kinds.size, None)
            pooled_gamma = np.bincount(kinds, gamma[features])[kinds] + pseudo_counts[features]
            pooled_squares = np.bincount(kinds, squares[features])[kinds]
            variances[features] = (
                pooled_squares + pseudo_counts[features] * variances[features]
            ) / pooled_gamma
            # With few points per group, some groups would fit the noise by chance, so the pooling is stronger.
            scarcity = settings.POINTS_PER_GROUP * np.bincount(kinds)[kinds] / point_count
            pseudo_counts[features] = settings.POOLING_PSEUDO_COUNT * np.maximum(scarcity, 1) ** 2
        return pseudo_counts, variances
