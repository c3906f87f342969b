"""The exponential likelihood, with rate exp(u)."""

from vemlib import distributions
from vemlib._utils.arrays import Array
from vemlib.likelihoods.base import Likelihood


class Exponential(Likelihood):
    """The likelihood log p(y | u) = u − y exp(u), whose energy is y."""

    def energy(self, y: Array, mean: Array | float = 0.0, variance: Array | float = 0.0) -> Array:
        return y

    def rounding_energy(self, step: Array) -> Array:
        return step / 4

    def component(self, location: Array, curve_variance: Array, scale: Array) -> distributions.Exponential:
        return distributions.Exponential(scale)


LIKELIHOOD = Exponential("exponential", kappa=1.0, constant=0.0, has_mean=False, positive=True)
