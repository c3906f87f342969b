"""The candidate models of a committee (constant, linear, additive and network), and their basis functions.

As everywhere in the model, a point is a column of x. Each row of x is one input, and the last row is all ones.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from vemlib._utils.arrays import Array
from vemlib.methods.committee import settings
from vemlib.methods.committee.transforms import BOX_COX_KINDS, TransformedTarget
from vemlib.methods.vem_full.priors import FeatureGroup
from vemlib.preprocessing.scaling import Data


@dataclass(frozen=True)
class Basis(ABC):
    """Fixed basis functions of one input, whose weights share a prior precision."""

    input_index: int  # a row of x
    initial_precision: float
    kind: int  # bases of the same kind share a hyperprior

    @property
    def feature_group(self) -> FeatureGroup:
        """The size and prior of this basis, as `vem-full` takes them."""
        return FeatureGroup(len(self(np.zeros(0))), self.initial_precision, self.kind)

    @abstractmethod
    def __call__(self, values: Array) -> Array:
        """Evaluate the F basis functions at the input's `values`, (T,). Return shape (F, T)."""


@dataclass(frozen=True)
class LinearBasis(Basis):
    """The input itself, clipped to `bounds`."""

    bounds: Array  # (2,)

    def __call__(self, values: Array) -> Array:
        return np.clip(values, *self.bounds)[None]


@dataclass(frozen=True)
class SigmoidBasis(Basis):
    """A fixed tanh function for each interval between consecutive `knots`, centred on it and as wide as it."""

    knots: Array

    def __call__(self, values: Array) -> Array:
        centres, widths = (self.knots[1:] + self.knots[:-1]) / 2, np.diff(self.knots)
        return np.tanh((values - centres[:, None]) / widths[:, None])


@dataclass(frozen=True)
class FourierBasis(Basis):
    """A sine and a cosine."""

    angular_frequency: float

    def __call__(self, values: Array) -> Array:
        angles = self.angular_frequency * values
        return np.stack([np.sin(angles), np.cos(angles)])


class ModelKind(StrEnum):
    """The family of a member's model. The values are public, through `Fit.members`."""

    CONSTANT = "constant"
    LINEAR = "line"
    ADDITIVE = "additive"
    NETWORK = "network"


@dataclass(frozen=True, eq=False)
class ModelSpec:
    """The basis functions and the hidden units of a member's mean network and noise network."""

    name: ModelKind
    input_indices: Sequence[int]  # the rows of x that the hidden units read
    mean_bases: Sequence[Basis]
    noise_bases: Sequence[Basis]
    mean_units: int = 0
    noise_units: int = 0

    def build_design_matrix(self, x: Array) -> Array:
        """Stack the selected inputs, the row of ones, the mean's basis functions and the noise's, as rows."""
        features = [basis(x[basis.input_index]) for basis in (*self.mean_bases, *self.noise_bases)]
        return np.concatenate([x[[*self.input_indices, -1]], *features])


@dataclass(frozen=True, eq=False)
class ModelFactory:
    """Builds each kind of `ModelSpec` for the training `data`, using only the inputs `input_indices`."""

    data: Data
    sources: NDArray[np.intp]  # the original input from which each row of x is derived
    input_indices: Sequence[int]
    is_heteroscedastic: bool

    def make_constant(self) -> ModelSpec:
        """Return a model with a constant mean and constant noise, for inputs that are uninformative."""
        return ModelSpec(ModelKind.CONSTANT, self.input_indices, [], [])

    def make_linear(self, target: TransformedTarget) -> ModelSpec:
        """Return a model with a linear mean and constant noise."""
        return ModelSpec(ModelKind.LINEAR, self.input_indices, self._make_mean_linear_bases(target), [])

    def make_additive(self, target: TransformedTarget) -> ModelSpec:
        """Return a model whose mean and log precision are each a sum of functions of one input."""
        x, indices = self.data.x, self.input_indices
        mean_bases = self._make_mean_linear_bases(target)
        if self.data.likelihood.has_mean:
            mean_bases += make_sigmoid_bases(x, indices, settings.MEAN_SIGMOID_COUNTS, 1.0)
            mean_bases += make_fourier_bases(x, indices, (target.data if target.trend else self.data).y)
        noise_bases = self._make_noise_linear_bases()
        if self.is_heteroscedastic:
            resolution_count = 2 if len(indices) <= settings.MAX_FINE_NOISE_INPUT_COUNT else 1
            sizes = settings.NOISE_SIGMOID_COUNTS[:resolution_count]
            noise_bases += make_sigmoid_bases(x, indices, sizes, settings.NOISE_PRIOR_PRECISION)
        return ModelSpec(ModelKind.ADDITIVE, indices, mean_bases, noise_bases)

    def make_network(self, target: TransformedTarget, mean_units: int, noise_units: int) -> ModelSpec:
        """Return a model of two networks, each with linear skip connections from the inputs."""
        mean_bases, noise_bases = self._make_mean_linear_bases(target), self._make_noise_linear_bases()
        return ModelSpec(
            ModelKind.NETWORK, self.input_indices, mean_bases, noise_bases, mean_units, noise_units
        )

    def _make_mean_linear_bases(self, target: TransformedTarget) -> list[Basis]:
        """Return a linear basis for each selected row of x, so that a trend is extrapolated beyond the data."""
        if not self.data.likelihood.has_mean:
            return []
        rows = np.flatnonzero(np.isin(self.sources, self.input_indices)).tolist()
        bounds = np.tile([-np.inf, np.inf], (len(self.sources), 1))
        if target.name in BOX_COX_KINDS:
            # With log y, y would grow exponentially in a skewed input, so only its logarithm is extrapolated.
            input_count = self.sources.max() + 1
            skewed_inputs = self.data.x[input_count:-1]
            bounds[input_count:] = np.column_stack([skewed_inputs.min(axis=1), skewed_inputs.max(axis=1)])
        return [LinearBasis(row, len(rows), 0, bounds[row]) for row in rows]

    def _make_noise_linear_bases(self) -> list[Basis]:
        """Return linear bases that are constant beyond the data, where a trend in u would give a degenerate noise."""
        if not self.is_heteroscedastic:
            return []
        x, precision = self.data.x, settings.NOISE_PRIOR_PRECISION * len(self.input_indices)
        return [
            LinearBasis(row, precision, 0, np.array([x[row].min(), x[row].max()]))
            for row in self.input_indices
        ]


def make_sigmoid_bases(
    x: Array, input_indices: Sequence[int], sizes: Sequence[int], precision: float
) -> list[Basis]:
    """Return sigmoid bases of increasing `sizes` for each non-binary input, with knots at its quantiles.

    The sizes are limited by the number of points and by the cost. `precision` scales the initial prior precisions.
    """
    point_count = x.shape[1]
    nonbinary_indices = [index for index in input_indices if len(np.unique(x[index])) > 2]
    max_total_size = min(settings.MAX_SIGMOID_COUNT, np.sqrt(settings.MAX_SIGMOID_COST / point_count))
    max_size = min(point_count / 2, max_total_size / max(len(nonbinary_indices), 1))
    bases: list[Basis] = []
    for index in nonbinary_indices:
        sorted_values, previous_size = np.sort(x[index]), 0
        for kind, requested_size in enumerate(sizes, start=1):
            ranks = (
                np.linspace(0, point_count - 1, int(min(requested_size, max_size)) + 1).round().astype(int)
            )
            knots = np.unique(sorted_values[ranks])
            size = len(knots) - 1
            if size >= max(2, settings.MIN_REFINEMENT_RATIO * previous_size):
                initial_precision = precision * len(input_indices) * size**settings.ROUGHNESS_EXPONENT
                bases.append(SigmoidBasis(index, initial_precision, kind, knots))
                previous_size = size
    return bases


def make_fourier_bases(x: Array, input_indices: Sequence[int], y: Array) -> list[Basis]:
    """Return the first harmonics for each input along which the linearly detrended y has a significant period."""
    residuals = y - np.linalg.lstsq(x.T, y)[0] @ x
    residuals = np.clip(
        residuals, *np.quantile(residuals, [0.02, 0.98])
    )  # an outlier has power at all frequencies
    bases: list[Basis] = []
    for index in input_indices:
        frequency = _detect_frequency(x[index], residuals)
        if frequency is not None:
            for harmonic in settings.HARMONICS:
                kind = len(settings.MEAN_SIGMOID_COUNTS) + harmonic  # after the kinds of the sigmoid bases
                bases.append(FourierBasis(index, float(harmonic**3), kind, harmonic * frequency))
    return bases


def _detect_frequency(values: Array, residuals: Array) -> float | None:
    """Return the angular frequency of the periodogram's peak along `values`, or None if it is not significant."""
    distinct_count, span = len(np.unique(values)), np.ptp(values)
    if distinct_count < settings.MIN_PERIODIC_VALUE_COUNT or not residuals.any():
        return None
    # The periodogram is a zero-padded FFT of the residuals, summed in narrow bins. Index i has i / padding cycles
    # over the span, and the last index has just over one cycle per two distinct values.
    bin_count, padding = 8 * min(distinct_count, 4096), 16
    bin_indices = ((values - values.min()) / span * bin_count).round().astype(int)
    spectrum = np.fft.rfft(np.bincount(bin_indices, residuals - residuals.mean()), padding * bin_count)
    power = np.abs(spectrum[: padding * bin_count // 14]) ** 2 / (residuals @ residuals)
    peak_index = int(power.argmax())
    # Each power is exponentially distributed. Its mean is 1 under white noise, and higher at low frequencies if the
    # residuals are autocorrelated. The median power near the peak estimates that mean.
    radius = padding * settings.PERIODOGRAM_NEIGHBOUR_COUNT
    local_mean = np.median(power[max(peak_index - radius, 0) : peak_index + radius]) / np.log(2)
    is_significant = power[peak_index] > max(1, 2 * local_mean) * (
        np.log(distinct_count) + settings.MIN_PERIOD_EVIDENCE
    )
    if is_significant and peak_index >= padding * settings.MIN_CYCLE_COUNT:
        return 2 * np.pi * peak_index / padding / span
    return None
