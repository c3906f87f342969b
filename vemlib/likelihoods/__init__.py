"""The likelihoods, one per module. Each has the form  log p(y | u) = κ u − E exp(u) + constant.

u is the log-precision: the noise has scale exp(−κ u). E, the *energy*, is the only term that depends on y.
Because all likelihoods have this form, they share every update of u.
"""

from importlib import import_module
from pkgutil import iter_modules

from vemlib.likelihoods.base import Likelihood

__all__ = ["LIKELIHOODS", "Likelihood"]


def _discover_likelihoods() -> dict[str, Likelihood]:
    """Import the `LIKELIHOOD` of each module in this package, and return them by name in menu order."""
    likelihoods = [
        import_module(f"{__name__}.{module.name}").LIKELIHOOD
        for module in iter_modules(__path__)
        if module.name != "base"
    ]
    # The Gaussian is first, then those with their mode at 0, then the other non-negative ones.
    likelihoods.sort(key=lambda likelihood: (likelihood.positive, likelihood.has_mean, likelihood.kappa))
    return {likelihood.name: likelihood for likelihood in likelihoods}


LIKELIHOODS = _discover_likelihoods()
