"""Interval-censored targets: a target that only bounds its latent value, as in Tobit and probit regression.

A target at a limit bounds it on one side, and an integer on both.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from vemlib._utils.arrays import Array
from vemlib.distributions import LOG_ROOT_2PI
from vemlib.preprocessing.scaling import Data

MAX_INSIDE_Z_SCORE = 30  # The Gaussian density underflows a little further out.
MAX_OUTSIDE_Z_SCORE = 1e3


class WorkingTargets(NamedTuple):
    """A weighted least-squares problem for the mean function, as in IRLS. Each array has shape (T,)."""

    targets: Array
    weights: Array  # relative to the weight of an ordinary observation, which is 1
    energy: Array  # E_t in the log likelihood κ u − E exp(u)


def compute_censored_targets(
    data: Data, curve: Array, curve_variance: Array, precision: Array
) -> WorkingTargets:
    """Return the working targets, given the mean function's mean and variance and the noise precision.

    An uncensored point has the target y_t, the weight 1 and the likelihood's energy. For a censored point, the
    target and weight give a Newton step on the log probability of its interval, and the energy is the expectation
    under the Gaussian truncated to that interval.
    """
    targets, weights = data.y.copy(), np.ones_like(data.y)
    energy = data.likelihood.energy(data.y, curve, curve_variance)
    rows = np.flatnonzero(data.is_interval_censored)
    if rows.size:
        std = 1 / np.sqrt(precision[rows])
        mean, second_moment, information = compute_truncated_moments(
            *(data.get_intervals(rows) - curve[rows]) / std
        )
        weights[rows] = information
        targets[rows] = curve[rows] + std * mean / information
        energy[rows] = 0.5 * (std**2 * second_moment + information * curve_variance[rows])
    return WorkingTargets(targets, weights, energy)


def compute_truncated_moments(lower: Array, upper: Array) -> Array:
    """Return ⟨z⟩, ⟨z²⟩ and 1 − var z, with shape (3, T), for a standard Gaussian z truncated to [lower, upper]."""
    # An interval that is extremely far from 0 is moved closer, and a very wide one is narrowed.
    shift = np.maximum(lower - MAX_OUTSIDE_Z_SCORE, 0) + np.minimum(upper + MAX_OUTSIDE_Z_SCORE, 0)
    lower, upper = lower - shift, upper - shift
    lower, upper = (
        np.maximum(lower, np.minimum(upper, 0) - MAX_INSIDE_Z_SCORE),
        np.minimum(upper, np.maximum(lower, 0) + MAX_INSIDE_Z_SCORE),
    )
    log_normaliser = compute_log_interval_probability(lower, upper) + LOG_ROOT_2PI
    lower_density, upper_density = (np.exp(-(z**2) / 2 - log_normaliser) for z in (lower, upper))
    mean = lower_density - upper_density
    excess = lower * lower_density - upper * upper_density
    return np.stack([mean, 1 + excess, np.clip(mean**2 - excess, 1e-250, 1)])


def compute_log_interval_probability(lower: Array, upper: Array) -> Array:
    """Return log(Φ(upper) − Φ(lower)), accurately in both tails."""
    is_upper_tail = lower > -upper
    near, far = np.where(is_upper_tail, -lower, upper), np.where(is_upper_tail, -upper, lower)
    log_near = log_ndtr(near)
    return log_near + np.log(-np.expm1(log_ndtr(far) - log_near))
