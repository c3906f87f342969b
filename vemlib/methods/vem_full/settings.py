"""Every constant of `vem-full` that was tuned by experiment, with its reason. Data are in standard units."""

from typing import NamedTuple

import numpy as np

from vemlib.state import Gamma

# Network sizes. The priors prune spare units, so H only has to be sufficient and affordable.
UNITS_PER_CUBE_ROOT = 2.5  # of T: more points can resolve more detail
MIN_SUFFICIENT_UNIT_COUNT = 12  # enough for a few oscillations of the mean function
MAX_SUFFICIENT_UNIT_COUNT = 20  # more did not improve the fit
WEIGHTS_PER_FOURTH_ROOT = 35  # of T: a step costs T × weights², so many inputs allow fewer units
MIN_UNIT_COUNT = 2  # for any number of inputs
MEAN_UNITS_PER_NOISE_UNIT = 3  # the data carry much less information about the noise than about the mean
MAX_NOISE_UNIT_COUNT = 5
MAX_ITERATIONS = 100
MAX_ITERATIONS_LARGE_PROBLEM = 40  # large problems improve little after this
LARGE_PROBLEM_COST = 1e7  # T × weights²
DEFAULT_RESTART_COUNT = 4  # the first few restarts give most of the gain from mixing

# Initialisation. The mean is fitted alone at first, or the predicted variance would absorb the signal.
WARM_UP_ITERATIONS = 6
WARM_UP_PRECISION = 30  # of the noise, with one input
WARM_UP_PRECISION_MANY_INPUTS = 10  # with many inputs, a higher precision mostly overfits
INITIAL_TAU = 4.0  # light tails, until the data support heavy ones
NOISE_PRIOR_DELAY = 3  # iterations after the warm-up, or the prior would prune units that have not yet grown
MEAN_SLOPE_PRECISION = 0.3  # × √N: the more inputs, the smaller each first-layer weight
NOISE_SLOPE_PRECISION = 0.5  # × N: smaller still

# Learning the priors
MAX_PRIOR_CHANGE_FACTOR = 2  # in one iteration, so that the weights can follow
HYPERPRIOR_PSEUDO_COUNT = (
    0.1  # the initial precision counts as this many weights: an empty group stays finite
)
POOLING_PSEUDO_COUNT = (
    0.3  # the same for a group of fixed features, which is shrunk towards others of its kind
)
POINTS_PER_GROUP = 4  # needed to estimate a group's precision without pooling
COUPLING_PER_WEIGHT = 1.5  # × P/T: see `Prior.reestimate`
MAX_COUPLING = 0.5  # × √N
# The noise prior is tightened by the factor T / NOISE_SHRINKAGE_POINT_COUNT, from 1 to MAX_NOISE_SHRINKAGE.
# That prunes spurious variation once there are enough points to support real variation.
NOISE_SHRINKAGE_POINT_COUNT = 100
MAX_NOISE_SHRINKAGE = 2

# Robustness
TAU_PRIOR = Gamma(shape=1.0, rate=0.05)  # the paper's rate lets τ reach 10⁴, where no outlier is tolerated
MIN_TAU = 0.5
TAU_PER_TIE = 60  # or many equal targets would be fitted as the mode, and all others as tails
MIN_RESOLUTION = 1e-4  # no target is assumed to be more exact than this
MIN_LATENT_RESOLUTION = (
    0.3  # × the step of an interval-censored target: perfect separation has no finite optimum
)
OUTLIER_ENERGY = 18.0  # E exp(g) of a point 6 standard deviations from the mean
MIN_RESIDUAL_FRACTION = 0.05  # degrees of freedom per point left for the noise, even if the mean interpolates
JITTER = 1e-12  # relative to the diagonal: with almost no noise, the prior would be lost in rounding error
MAX_U_VARIANCE = 4  # far from the data a linearised network's variance is unbounded, unlike a tanh network's

# Cost and convergence
CORRECTIONS_PER_STEP = 2  # of the mean network, which then needs fewer iterations
VARIANCE_UPDATE_INTERVAL = 3  # iterations: the variance of the mean function is expensive and changes slowly
PATIENCE = 8  # stop when this many iterations change the loss by less than TOLERANCE
TOLERANCE = 4e-3  # nats per point
# A model without hidden units takes exact steps, and has no plateaus.
LINEAR_WARM_UP_ITERATIONS = 2
LINEAR_PATIENCE = 3


class DefaultSizes(NamedTuple):
    """The default hidden-unit counts H and K, and the maximum number of iterations."""

    mean_units: int
    noise_units: int
    iterations: int


def choose_default_sizes(point_count: int, input_count: int) -> DefaultSizes:
    """Return the default network sizes and iteration limit for training data of this shape."""
    weights_per_unit = input_count + 2
    sufficient = np.clip(
        UNITS_PER_CUBE_ROOT * point_count ** (1 / 3), MIN_SUFFICIENT_UNIT_COUNT, MAX_SUFFICIENT_UNIT_COUNT
    )
    affordable = max(WEIGHTS_PER_FOURTH_ROOT * point_count**0.25 / weights_per_unit, MIN_UNIT_COUNT)
    mean_units = round(min(sufficient, affordable))
    noise_units = min(MAX_NOISE_UNIT_COUNT, round(mean_units / MEAN_UNITS_PER_NOISE_UNIT))
    is_large = point_count * (mean_units * weights_per_unit) ** 2 >= LARGE_PROBLEM_COST
    return DefaultSizes(mean_units, noise_units, MAX_ITERATIONS_LARGE_PROBLEM if is_large else MAX_ITERATIONS)
