"""Approximate leave-one-out and leave-one-group-out predictions from a single fit of `vem-full`."""

import numpy as np

from vemlib._utils.arrays import Array, iter_blocks
from vemlib.methods.committee import settings
from vemlib.methods.vem_full import algorithm
from vemlib.methods.vem_full.censoring import WorkingTargets
from vemlib.methods.vem_full.laplace import LaplaceNetwork
from vemlib.preprocessing.row_structure import RowGroups
from vemlib.preprocessing.scaling import Data
from vemlib.state import State


def predict_leave_one_out_moments(
    data: Data, state: State, groups: RowGroups | None = None, working_targets: WorkingTargets | None = None
) -> Array:
    """Return the mean and variance of the mean function and of u at each point, without that point. Shape (4, T).

    A linear model needs no refit: with the leverage h_t = w_t J_tᵀ Σ J_t, the residual and the variance are each
    divided by 1 − h_t. Both networks are linearised at their current weights. With `groups`, the point's whole group
    is left out. `working_targets` replace those of `vem-full`, for a member with another noise distribution.
    """
    assert state.tau is not None
    x, kappa, tau = data.x, data.likelihood.kappa, state.tau.mean
    g, g_variance = state.noise(x), state.noise.compute_output_variance(x)
    curve, curve_variance = algorithm.predict_curve_moments(state, x)
    targets, weights, energy = working_targets or algorithm.compute_working_targets(
        data, curve, curve_variance, g, state.precision
    )
    row_precision = weights * state.precision * data.sample_weight
    leverage = np.minimum(row_precision * curve_variance, 1 - settings.MIN_LEVERAGE_COMPLEMENT)

    left_out_weight = data.sample_weight
    noise_gradient = data.sample_weight * (energy * state.precision - kappa)
    if groups is not None:
        left_out_weight, noise_gradient = map(groups.compute_group_totals, (left_out_weight, noise_gradient))
    g_leverage = algorithm.compute_noise_information(kappa, tau, leverage) * g_variance * left_out_weight
    g_variance = g_variance / np.maximum(1 - g_leverage, settings.MIN_LEVERAGE_COMPLEMENT)
    g = g + g_variance * noise_gradient  # a Newton step that removes the point's influence

    if groups is not None and isinstance(state.mean, LaplaceNetwork):
        shift, curve_variance = _remove_groups(state.mean, x, groups, row_precision, targets - curve)
        curve = curve - shift
    else:
        curve, curve_variance = targets + (curve - targets) / (1 - leverage), curve_variance / (1 - leverage)
    return np.stack([curve, curve_variance, g, algorithm.compute_log_precision_variance(state, g_variance)])


def _remove_groups(
    network: LaplaceNetwork, x: Array, groups: RowGroups, precision: Array, residuals: Array
) -> Array:
    """Return each group's contribution to the mean function at its rows, and the variance without it. Shape (2, T).

    With Σ = Rᵀ R, Z = J Rᵀ for the group's rows and W = diag(precision), the weights' covariance without the group
    is Rᵀ (I − Zᵀ W Z)⁻¹ R. The singular values of W^½ Z give that inverse, for all groups of one size at once.
    """
    result = np.empty((2, len(residuals)))
    order = np.argsort(groups.labels, kind="stable")
    for size in np.unique(groups.sizes):
        rows_by_group = order[groups.sizes[groups.labels[order]] == size].reshape(-1, size)
        for block in iter_blocks(len(rows_by_group), max(1, 2048 // size)):
            rows = rows_by_group[block]
            z = (network.covariance_factor @ network.jacobian(x[:, rows.ravel()])).T.reshape(*rows.shape, -1)
            _, singular_values, directions = np.linalg.svd(
                z * np.sqrt(precision[rows, None]), full_matrices=False
            )
            leverages = np.minimum(singular_values**2, 1 - settings.MIN_LEVERAGE_COMPLEMENT)
            projections = z @ directions.transpose(0, 2, 1)
            gradient = np.einsum("gnk,gn->gk", projections, precision[rows] * residuals[rows])
            result[0, rows] = np.einsum("gnk,gk->gn", projections, gradient / (1 - leverages))
            added_variance = np.einsum("gnk,gk->gn", projections**2, leverages / (1 - leverages))
            result[1, rows] = np.sum(z**2, axis=2) + added_variance
    return result
