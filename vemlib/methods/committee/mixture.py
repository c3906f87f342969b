"""The predictive distribution of a committee: a weighted mixture of its members, each with its own transform.

Where the targets have a lower or upper limit, all probability beyond it forms an *atom* (a point mass) at the limit.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_ndtr, ndtr

from vemlib._utils.arrays import Array
from vemlib.distributions import LOG_ROOT_2PI, ComponentDistribution, Normal
from vemlib.likelihoods import LIKELIHOODS
from vemlib.methods.committee.bijections import TargetTransform
from vemlib.methods.committee.noise_mixture import NoiseMixture
from vemlib.predictive import Predictive
from vemlib.preprocessing import validation
from vemlib.preprocessing.target_resolution import NO_LIMITS, Limits

MAX_Z_SCORE = 7.0  # moments are integrated over this many standard deviations on either side
LEGENDRE_NODES, LEGENDRE_WEIGHTS = np.polynomial.legendre.leggauss(
    28
)  # enough for a Gaussian over that range


@dataclass(frozen=True)
class TransformedNormal:
    """Mixture components in which a transform of y is Gaussian, censored at the `limits`.

    Each limit receives all the probability beyond its threshold.
    """

    latent: Normal  # (C, T)
    transforms: Sequence[TargetTransform]  # the distinct ones
    transform_indices: NDArray[np.intp]  # (C,)
    limits: Limits
    thresholds: Limits

    def _stack_by_component(self, by_transform: list[Array]) -> Array:
        """Return a row for each of the C components, given a scalar or an array of T for each transform."""
        return np.reshape(by_transform, (len(by_transform), -1))[self.transform_indices]

    def _to_latent(self, y: Array | float) -> Array:
        """Return each component's transform of y, which is a scalar, (T,), or (C, T) for one row per component."""
        if np.ndim(y) == 2:
            return self._map_components(lambda transform, rows: transform(rows), np.asarray(y))
        return self._stack_by_component([transform(y) for transform in self.transforms])

    def _from_latent(self, z: Array) -> Array:
        """Return the y whose transform is z, (C, T)."""
        return self._map_components(lambda transform, rows: transform.inverse_transform(rows), z)

    def _map_components(self, function: Callable[[TargetTransform, Array], Array], values: Array) -> Array:
        """Apply `function` to each transform, with the rows of `values`, (C, T), whose components use it."""
        result = np.empty(values.shape)
        for index, transform in enumerate(self.transforms):
            rows = self.transform_indices == index
            result[rows] = function(transform, values[rows])
        return result

    def _standardise(self, z: Array) -> Array:
        """Return the z-scores of the latent values `z`."""
        return (z - self.latent.location) / self.latent.scale

    def compute_z_scores(self, y: Array | float) -> Array:
        """Return the z-score of y under each component, before censoring."""
        return self._standardise(self._to_latent(y))

    def logpdf(self, y: Array) -> Array:
        """Return the log density or, at a limit, the log probability of its atom."""
        is_in_support = (y >= self.thresholds[0]) & (y <= self.thresholds[1])
        log_jacobians = [np.log(transform.compute_derivative(y)) for transform in self.transforms]
        log_jacobian = np.where(is_in_support, self._stack_by_component(log_jacobians), -np.inf)
        log_density = self.latent.logpdf(self._to_latent(y)) + log_jacobian
        for limit, threshold, sign in zip(self.limits, self.thresholds, (1, -1), strict=True):
            if np.isfinite(limit) and (y == limit).any():
                log_mass = log_ndtr(sign * self.compute_z_scores(threshold))
                log_density = np.where(y == limit, log_mass, log_density)
        return log_density

    def cdf(self, y: Array) -> Array:
        uncensored = np.where(y >= self.limits[1], np.inf, np.clip(y, *self.thresholds))
        uncensored = np.where(y < self.limits[0], -np.inf, uncensored)
        return self.latent.cdf(self._to_latent(uncensored))

    def ppf(self, q: Array) -> Array:
        return _censor(self._from_latent(self.latent.ppf(q)), self.limits, self.thresholds)

    def moments(self) -> tuple[Array, Array]:
        """Return the mean and variance, as sums over the atoms and the transform's linear and nonlinear segments."""
        floor, ceiling = (self._to_latent(threshold) for threshold in self.thresholds)
        breakpoints = np.array([transform.breakpoints for transform in self.transforms])[
            self.transform_indices
        ]
        edges = [
            self._standardise(np.clip(z, floor, ceiling))
            for z in (floor, *breakpoints.T[:, :, None], ceiling)
        ]
        median = self.ppf(np.array(0.5))  # moments about the median avoid cancellation
        lowest, start, end, highest = np.clip(edges, -MAX_Z_SCORE, MAX_Z_SCORE)
        sums = self._integrate_linear(lowest, start, median) + self._integrate_linear(end, highest, median)
        for limit, mass in zip(self.limits, (ndtr(edges[0]), ndtr(-edges[-1])), strict=True):
            if np.isfinite(limit):
                sums += np.stack([mass * (limit - median), mass * (limit - median) ** 2])
        for index, transform in enumerate(self.transforms):
            mask = (end > start) & (self.transform_indices == index)[:, None]
            if mask.any():  # the identity has no nonlinear segment
                latent = Normal(self.latent.location[mask], self.latent.scale[mask])
                sums[:, mask] += _integrate_nonlinear(transform, latent, start[mask], end[mask], median[mask])
        return median + sums[0], np.maximum(sums[1] - sums[0] ** 2, 0)

    def _integrate_linear(self, start: Array, end: Array, centre: Array) -> Array:
        """Return ∫ (y − centre)ᵏ N(t) dt for k = 1, 2, over z-scores t in which y − centre = a + b t is linear."""
        first, last = (
            self._from_latent(self.latent.location + self.latent.scale * t) - centre for t in (start, end)
        )
        b = (last - first) / np.maximum(end - start, 1e-9)
        a = first - b * start
        start_density, end_density = _normal_pdf(start), _normal_pdf(end)
        # m_k = ∫ tᵏ N(t) dt
        m0, m1 = ndtr(end) - ndtr(start), start_density - end_density
        m2 = m0 + start * start_density - end * end_density
        return np.stack([a * m0 + b * m1, a**2 * m0 + 2 * a * b * m1 + b**2 * m2])


def _integrate_nonlinear(
    transform: TargetTransform, latent: Normal, start: Array, end: Array, centre: Array
) -> Array:
    """Return ∫ (y − centre)ᵏ N(t) dt for k = 1, 2, over z-scores t from `start` to `end`, by quadrature."""
    midpoint, half_width = (start + end) / 2, (end - start) / 2
    sums = np.zeros((2, len(centre)))
    for node, weight in zip(LEGENDRE_NODES, LEGENDRE_WEIGHTS, strict=True):
        t = midpoint + half_width * node
        deviation = transform.inverse_transform(latent.location + latent.scale * t) - centre
        term = weight * _normal_pdf(t) * deviation
        sums += term, term * deviation
    return half_width * sums


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class MixturePredictive(Predictive):
    """A `Predictive` whose R runs have unequal `weights`, and their own transforms of y and shapes of noise.

    `model_moments` define the distribution. `location` is each run's mean function, transformed back to the units
    of y. `curve_variance` and `u_mean` are converted with the derivative of the transform there (the delta method).
    """

    model_moments: (
        Array  # (4, R, T): location, curve_variance, u_mean and u_std on each run's transformed scale
    )
    weights: Array
    transforms: tuple[TargetTransform, ...]  # one for each run; only the Gaussian likelihood uses them
    noise_mixtures: tuple[NoiseMixture | None, ...]  # one for each run; None is the scale mixture over u
    limits: Limits = NO_LIMITS
    resolution: float = 0.0  # the step to which the targets are rounded

    _ROW_FIELDS = (*Predictive._ROW_FIELDS, "model_moments")

    @classmethod
    def from_model_moments(cls, moments: Array, transforms: Sequence[TargetTransform], **fields: Any) -> Self:
        """Return the prediction with these `model_moments` and `transforms`, and the other `fields`."""
        location = np.array(
            [transform.inverse_transform(z) for transform, z in zip(transforms, moments[0], strict=True)]
        )
        slope = np.array(
            [transform.compute_derivative(y) for transform, y in zip(transforms, location, strict=True)]
        )
        fields |= {
            "location": location,
            "curve_variance": moments[1] / slope**2,
            "u_mean": moments[2] + 2 * np.log(slope),
            "u_std": moments[3],
            "model_moments": moments,
            "transforms": tuple(transforms),
        }
        return cls(**fields)

    @property
    def thresholds(self) -> Limits:
        """The values beyond which y would be rounded to a limit, and so belongs to its atom."""
        return self.limits[0] + self.resolution / 2, self.limits[1] - self.resolution / 2

    def atom(self, y: ArrayLike) -> Array:
        """Return P(Y = y), which is 0 except at a limit."""
        y = validation.align_targets(y, len(self))
        at_limit = np.isin(y, self.limits)
        return np.where(at_limit, self.pdf(y), 0.0) if at_limit.any() else np.zeros(y.shape)

    def ppf(self, q: ArrayLike) -> Array:
        return _censor(Predictive.ppf(replace(self, limits=NO_LIMITS), q), self.limits, self.thresholds)

    def _get_model_moments(self) -> Array:
        return self.model_moments

    def _replace_model_moments(self, moments: Array) -> Self:
        return self.from_model_moments(moments, **vars(self))

    def _select_run(self, index: int) -> Self:
        run = slice(index, index + 1)
        single = replace(
            self, weights=np.ones(1), transforms=self.transforms[run], noise_mixtures=self.noise_mixtures[run]
        )
        return single._replace_model_moments(self.model_moments[:, run])

    def _get_run_weights(self) -> Array:
        return self.weights

    def _build_mixture(self) -> tuple[Array, ComponentDistribution]:
        """Return the weights, (C,), and the components, with parameters of shape (C, T)."""
        location, curve_variance, u_mean, u_std = self.model_moments
        weights, components = LIKELIHOODS[self.likelihood].mixture(
            location, curve_variance, u_mean, u_std, self.rule, self.offset
        )
        runs = np.arange(len(weights)) % len(self.weights)
        weights = weights * (self.weights * len(self.weights))[runs]
        if not isinstance(components, Normal):
            return weights, components

        locations, scales = components.location, components.scale
        for run, noise in enumerate(self.noise_mixtures):
            if noise is not None:
                others, noise_std = runs != run, np.exp(-u_mean[run] / 2)
                locations = np.vstack([locations[others], location[run] + np.outer(noise.means, noise_std)])
                new_scales = np.sqrt(np.outer(noise.stds, noise_std) ** 2 + curve_variance[run])
                scales = np.vstack([scales[others], new_scales])
                weights = np.append(weights[others], self.weights[run] * noise.weights)
                runs = np.append(runs[others], np.full(len(noise.weights), run))
        transforms = list(dict.fromkeys(self.transforms))
        transform_indices = np.array([transforms.index(transform) for transform in self.transforms])[runs]
        return weights, TransformedNormal(
            Normal(locations, scales), transforms, transform_indices, self.limits, self.thresholds
        )


def _censor(y: Array, limits: Limits, thresholds: Limits) -> Array:
    """Replace each value of y that is at or beyond a threshold by the corresponding limit."""
    return np.where(y <= thresholds[0], limits[0], np.where(y >= thresholds[1], limits[1], y))


def _normal_pdf(t: Array) -> Array:
    return np.exp(-(t**2) / 2 - LOG_ROOT_2PI)
