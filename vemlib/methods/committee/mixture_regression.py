"""Refit a mean function under mixture noise, by EM.

    y_t = f(x_t) + σ_t ε_t,    ε_t ~ Σ_k π_k N(μ_k, s_k²)

The E-step assigns each residual to the components. That leaves a weighted least-squares problem for f, in which a
target is shifted by its components' means and weighted by their precisions. The noise level σ_t is held fixed.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vemlib._utils.arrays import Array
from vemlib.gauss_newton import squared_error
from vemlib.methods.committee import settings
from vemlib.methods.committee.noise_mixture import NoiseMixture, find_isolated_outliers, update_components
from vemlib.methods.vem_full import algorithm
from vemlib.methods.vem_full.censoring import WorkingTargets
from vemlib.methods.vem_full.priors import FeatureGroup
from vemlib.preprocessing.scaling import Data
from vemlib.state import State


def compute_standardised_residuals(data: Data, state: State) -> Array:
    """Return (y_t − f(x_t)) / σ_t for the training rows."""
    assert state.mean is not None
    return (data.y - state.mean(data.x)) * np.exp(state.noise(data.x) / 2)


def compute_mixture_targets(data: Data, state: State, mixture: NoiseMixture) -> WorkingTargets:
    """Return the E-step's targets and weights. The weights are relative to `state.precision`.

    An isolated outlier has the weight 0. The energy is at its expectation, so it does not move the noise level.
    """
    residuals, noise_std = compute_standardised_residuals(data, state), np.exp(-state.noise(data.x) / 2)
    precisions = mixture.compute_responsibilities(residuals)[0] / mixture.stds[:, None] ** 2
    total_precision = precisions.sum(axis=0)
    is_outlier = find_isolated_outliers(residuals)
    shift = np.where(is_outlier, residuals, mixture.means @ precisions / total_precision)
    weights = np.where(is_outlier, 0, total_precision / noise_std**2 / state.precision)
    return WorkingTargets(data.y - noise_std * shift, weights, data.likelihood.kappa / state.precision)


def refit_mean(
    data: Data, state: State, mixture: NoiseMixture, features: Sequence[FeatureGroup], min_std: float
) -> tuple[State, NoiseMixture]:
    """Return `state` and `mixture` after EM on the mean function, its priors and the mixture.

    `features` group the mean network's skip connections, and no component gets narrower than `min_std`.
    """
    assert state.mean is not None
    optimiser = algorithm.initialize_mean_optimiser(state.mean, features)
    for _ in range(settings.MIXTURE_REGRESSION_ITERATIONS):
        targets, weights, _ = compute_mixture_targets(data, state, mixture)
        loss = squared_error(data.x, targets, weights * state.precision * data.sample_weight)
        system = loss.linearise(optimiser.network)
        optimiser = optimiser.reestimate_prior(
            optimiser.compute_posterior(system[1]), data.sample_weight.sum()
        )
        optimiser = optimiser.take_step(loss, system)
        state = replace(state, mean=optimiser.compute_posterior(system[1]))

        residuals = compute_standardised_residuals(data, state)
        is_inlier = ~find_isolated_outliers(residuals)
        assignments = (
            mixture.compute_responsibilities(residuals[is_inlier])[0] * data.sample_weight[is_inlier]
        )
        mixture = update_components(residuals[is_inlier], assignments, min_std)
    return state, mixture
