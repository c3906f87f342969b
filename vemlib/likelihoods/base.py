"""The base class of the likelihoods. Its methods implement the Gaussian likelihood."""

from dataclasses import dataclass

import numpy as np

from vemlib._utils.arrays import Array
from vemlib.distributions import ComponentDistribution, Normal, Rule


@dataclass(frozen=True)
class Likelihood:
    """A likelihood log p(y | u) = κ u − E exp(u) + constant, and its predictive distribution.

    Attributes
    ----------
    name : str
    kappa, constant : float
    has_mean : bool
        If False, the mode is 0, and there is no mean network.
    positive : bool
        If True, y must not be negative.

    Examples
    --------
    >>> import numpy as np
    >>> from vemlib.likelihoods import LIKELIHOODS
    >>> gaussian = LIKELIHOODS["gaussian"]
    >>> gaussian.kappa, gaussian.energy(np.array([1.0, 3.0]), mean=1.0)
    (0.5, array([0., 2.]))
    """

    name: str
    kappa: float
    constant: float
    has_mean: bool
    positive: bool

    def energy(self, y: Array, mean: Array | float = 0.0, variance: Array | float = 0.0) -> Array:
        """Return E_t = ½ [(y_t − mean_t)² + variance_t]. All shapes are (T,).

        `variance` is the posterior variance of the mean. It keeps E positive where the mean interpolates a point.
        """
        return 0.5 * ((y - mean) ** 2 + variance)

    def rounding_energy(self, step: Array) -> Array:
        """Return the mean of E over the values that round to the mode, for y rounded to multiples of `step`."""
        return step**2 / 24

    def transform(self, y: Array) -> tuple[Array, Array, float]:
        """Return the transformed targets, their derivative with respect to y, and the offset added to y.

        The model is fitted to the transformed targets. Both arrays have shape (T,).
        """
        return y, np.ones_like(y), 0.0

    def component(self, location: Array, curve_variance: Array, scale: Array) -> ComponentDistribution:
        """Return the distribution of y given u, where `scale` is the noise scale exp(−κ u).

        `location` and `curve_variance` are the posterior mean and variance of the mean function.
        """
        return Normal(location, np.sqrt(scale**2 + curve_variance))

    def mixture(
        self, location: Array, curve_variance: Array, u_mean: Array, u_std: Array, rule: Rule, offset: float
    ) -> tuple[Array, ComponentDistribution]:
        """Return the mixing coefficients, (C,), and the components, (C, T), of the predictive distribution.

        The arrays have shape (R, T), for R runs. There is one component for each combination of a run and a
        node of the quadrature `rule` for u.
        """
        nodes, weights = rule
        run_count, repetitions = len(location), (len(nodes), 1)
        u = (u_mean + u_std * nodes[:, None, None]).reshape(len(nodes) * run_count, -1)
        components = self.component(
            np.tile(location, repetitions), np.tile(curve_variance, repetitions), np.exp(-self.kappa * u)
        )
        return np.repeat(weights / run_count, run_count), components
