"""The Gaussian likelihood, y ~ N(μ, exp(−u))."""

from vemlib.distributions import LOG_ROOT_2PI
from vemlib.likelihoods.base import Likelihood

LIKELIHOOD = Likelihood("gaussian", kappa=0.5, constant=-LOG_ROOT_2PI, has_mean=True, positive=False)
