"""The log-normal likelihood, log(y + y₀) ~ N(μ, exp(−u)). The offset y₀ allows y to be exactly 0."""

import numpy as np

from vemlib import distributions
from vemlib._utils.arrays import Array
from vemlib.distributions import LOG_ROOT_2PI, ComponentDistribution, Rule
from vemlib.likelihoods.base import Likelihood

# Limits on the mean and standard deviation of log y. Beyond them, the moments of y overflow.
MAX_ABS_LOCATION = 240
MAX_SCALE = 10


class LogNormal(Likelihood):
    """The Gaussian likelihood applied to log(y + y₀)."""

    def transform(self, y: Array) -> tuple[Array, Array, float]:
        """Return log(y + y₀), its derivative with respect to y, and y₀.

        y₀ is the median positive target if `y` contains zeros, and otherwise a tenth of the minimum.
        """
        positive = y[y > 0] if y.any() else np.ones(1)
        offset = float(positive.min() / 10 if y.all() else np.median(positive))
        return np.log(y + offset), 1 / (y + offset), offset

    def mixture(
        self, location: Array, curve_variance: Array, u_mean: Array, u_std: Array, rule: Rule, offset: float
    ) -> tuple[Array, ComponentDistribution]:
        """Return one log-normal component per run, with the variance that log y has after marginalising u.

        The exact mixture over u would have an infinite mean.
        """
        scale = np.sqrt(curve_variance + np.exp(-u_mean + u_std**2 / 2))
        weights = np.full(len(location), 1 / len(location))
        return weights, distributions.LogNormal(
            np.clip(location, -MAX_ABS_LOCATION, MAX_ABS_LOCATION), np.minimum(scale, MAX_SCALE), offset
        )


LIKELIHOOD = LogNormal("lognormal", kappa=0.5, constant=-LOG_ROOT_2PI, has_mean=True, positive=True)
