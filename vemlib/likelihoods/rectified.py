"""The paper's rectified Gaussian: the right half of N(0, exp(−u)), doubled."""

from math import log

from vemlib._utils.arrays import Array
from vemlib.distributions import LOG_ROOT_2PI, HalfNormal
from vemlib.likelihoods.base import Likelihood


class Rectified(Likelihood):
    """A likelihood with the energy of a zero-mean Gaussian, and half-normal components."""

    def component(self, location: Array, curve_variance: Array, scale: Array) -> HalfNormal:
        return HalfNormal(scale)


LIKELIHOOD = Rectified("rectified", kappa=0.5, constant=log(2) - LOG_ROOT_2PI, has_mean=False, positive=True)
