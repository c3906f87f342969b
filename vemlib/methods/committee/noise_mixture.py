"""Learn the shape of the noise: a Gaussian mixture, fitted by EM to a member's standardised residuals.

The mixture can represent skewness, heavy tails or several modes.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vemlib._utils.arrays import Array
from vemlib.distributions import Normal
from vemlib.methods.committee import settings


@dataclass(frozen=True, eq=False)
class NoiseMixture:
    """A mixture of K Gaussians, in units of a member's noise level. Each array has shape (K,)."""

    weights: Array
    means: Array
    stds: Array

    @property
    def parameter_count(self) -> int:
        """The number of free parameters beyond those of one Gaussian."""
        return 3 * (len(self.weights) - 1)

    def compute_responsibilities(self, residuals: Array) -> tuple[Array, Array]:
        """Return each component's posterior probability for each residual, (K, T), and the log densities, (T,)."""
        log_joint = np.log(self.weights)[:, None] + Normal(self.means[:, None], self.stds[:, None]).logpdf(
            residuals
        )
        maximum = log_joint.max(axis=0)
        joint = np.exp(log_joint - maximum)
        total = joint.sum(axis=0)
        return joint / total, maximum + np.log(total)


def find_isolated_outliers(residuals: Array) -> NDArray[np.bool_]:
    """Return a mask of the standardised residuals that are extreme, with too few others of a similar size and sign."""
    ordered = np.sort(residuals)
    low, high = np.sort(
        [residuals / settings.SIMILAR_RESIDUAL_RATIO, residuals * settings.SIMILAR_RESIDUAL_RATIO], axis=0
    )
    similar_count = np.searchsorted(ordered, high, "right") - np.searchsorted(ordered, low)
    return (np.abs(residuals) > settings.MIN_OUTLIER_Z_SCORE) & (
        similar_count < settings.MIN_COMPONENT_ROW_COUNT
    )


def select_noise_mixture(residuals: Array, sample_weight: Array, min_std: float) -> NoiseMixture | None:
    """Return the mixture with the best BIC, or None if that is one Gaussian. No component is narrower than `min_std`.

    Components are added one at a time, by splitting an existing one, until the BIC stops improving.
    """
    penalty = 0.5 * np.log(max(sample_weight.sum(), 2))
    best = update_components(residuals, sample_weight[None], min_std)
    best_score = sample_weight @ best.compute_responsibilities(residuals)[1]
    while len(best.weights) < settings.MAX_NOISE_COMPONENT_COUNT:
        mixture, log_likelihood = _run_em(
            _split_component(best, residuals, sample_weight, min_std), residuals, sample_weight, min_std
        )
        score = log_likelihood - penalty * mixture.parameter_count
        if (
            score <= best_score
            or mixture.weights.min() * len(residuals) < settings.MIN_COMPONENT_ROW_COUNT - 0.5
        ):
            break
        best, best_score = mixture, score
    return best if len(best.weights) > 1 else None


def update_components(residuals: Array, assignments: Array, min_std: float) -> NoiseMixture:
    """Return the M-step's mixture, given the weight, (K, T), with which each residual belongs to each component."""
    totals = assignments.sum(axis=1) + 1e-12
    means = assignments @ residuals / totals
    variances = np.sum(assignments * (residuals - means[:, None]) ** 2, axis=1) / totals
    return NoiseMixture(totals / totals.sum(), means, np.sqrt(np.maximum(variances, min_std**2)))


def _split_component(
    mixture: NoiseMixture, residuals: Array, sample_weight: Array, min_std: float
) -> NoiseMixture:
    """Return the best of the mixtures in which one component is split in two, after a few iterations of EM.

    A component is split into its lower and upper halves, or into its centre and its tails.
    """
    assignments = mixture.compute_responsibilities(residuals)[0] * sample_weight
    candidates = []
    for index, (mean, std) in enumerate(zip(mixture.means, mixture.stds, strict=True)):
        for is_first in (residuals < mean, np.abs(residuals - mean) < 1.5 * std):
            halves = assignments[index] * np.stack([is_first, ~is_first])
            split = update_components(
                residuals, np.vstack([np.delete(assignments, index, axis=0), halves]), min_std
            )
            candidates.append(_run_em(split, residuals, sample_weight, min_std, max_iterations=3))
    return max(candidates, key=lambda candidate: candidate[1])[0]


def _run_em(
    mixture: NoiseMixture, residuals: Array, sample_weight: Array, min_std: float, max_iterations: int = 100
) -> tuple[NoiseMixture, float]:
    """Improve `mixture` by EM until it has converged, and return it with its weighted log likelihood."""
    responsibilities, log_densities = mixture.compute_responsibilities(residuals)
    log_likelihood = float(sample_weight @ log_densities)
    for _ in range(max_iterations):
        mixture = update_components(residuals, responsibilities * sample_weight, min_std)
        responsibilities, log_densities = mixture.compute_responsibilities(residuals)
        previous, log_likelihood = log_likelihood, float(sample_weight @ log_densities)
        if log_likelihood - previous < 1e-4 * sample_weight.sum():
            break
    return mixture, log_likelihood
