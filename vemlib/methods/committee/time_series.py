"""Serial correlation: a structural time series model, whose forecast is an offset for a committee's members.

    y_t = x_tᵀ β + s(t) + ε_t

x_t has the inputs and smooth functions of them, a linear trend and seasonal harmonics. s is a Gaussian process: a
random walk, plus an integrated random walk (a drifting slope), plus a damped cycle, which is an AR(1) process at
frequency 0. The variances maximise the marginal likelihood. Members learn what remains after the one-step-ahead
forecast, so their leave-one-out scores are scores of forecasts.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.optimize import minimize

from vemlib._utils.arrays import Array, iter_blocks
from vemlib.methods.committee import settings
from vemlib.preprocessing.row_structure import RowGroups, TimeAxis

MIN_TIME_COUNT = 12  # distinct times
MAX_BIN_COUNT = 300  # The cost is cubic in the number of bins.
MAX_HARMONIC_COUNT = 6  # enough for any pattern of monthly values
# A nonlinear effect that the regressors miss would count as noise, and hide the serial correlation.
SIGMOID_CENTRES = (-2, -0.7, 0.7, 2)
MAX_NONLINEAR_INPUT_COUNT = 20
MIN_AUTOCORRELATION_Z_SCORE = 2
RIDGE_PENALTY = 1e-6
MIN_RESIDUAL_STD = 1e-6  # Smaller residuals are rounding errors.
HYPERPRIOR_STD = 4  # of the logarithm of each hyperparameter


class Hyperparameters(NamedTuple):
    """The variances and scales of the model. The target is standardised, and the training times run from 0 to 1."""

    noise_variance: float
    level_variance: float  # of the random walk, after a time of 1
    slope_variance: float
    cycle_variance: float
    cycle_duration: float  # the time in which its correlation falls by a factor e
    seasonal_variance: float  # of the first harmonic's coefficients
    cycle_frequency: float = 0.0  # angular

    def compute_covariance(self, first: Array, second: Array) -> Array:
        """Return the prior covariance of s between times, which broadcast. Both walks start at time 0."""
        lag = np.abs(first - second)
        shared = np.where(first * second > 0, np.minimum(np.abs(first), np.abs(second)), 0)
        cycle = self.cycle_variance * np.exp(-lag / self.cycle_duration)
        if self.cycle_frequency:
            cycle *= np.cos(self.cycle_frequency * lag)
        return cycle + shared * (self.level_variance + self.slope_variance * shared * (shared / 3 + lag / 2))


@dataclass(frozen=True, eq=False)
class Regressors:
    """Builds x_t from standardised inputs, (N + 1, T), and times."""

    start: float
    duration: float
    frequencies: Array  # angular, in the user's unit of time
    harmonic_numbers: Array
    nonlinear_rows: list[int]  # of x, which also get sigmoid basis functions

    @classmethod
    def from_time_axis(cls, time_axis: TimeAxis, times: Array, input_count: int) -> "Regressors":
        """Choose the harmonics of each calendar period that the spacing of `times` can resolve."""
        spacing = np.median(np.diff(np.unique(times)))
        harmonics = [
            (2 * np.pi * number / period, number)
            for period in time_axis.periods
            for number in range(1, MAX_HARMONIC_COUNT + 1)
            if period / number > 1.9 * spacing
        ]
        frequencies, numbers = np.reshape(harmonics, (-1, 2)).T
        time_rows = range(time_axis.feature_index, time_axis.feature_index + 1 + len(time_axis.periods))
        other_rows = [row for row in range(input_count) if row not in time_rows]
        nonlinear_rows = other_rows if len(other_rows) <= MAX_NONLINEAR_INPUT_COUNT else []
        return cls(times.min(), np.ptp(times), frequencies, numbers, nonlinear_rows)

    def scale_times(self, times: Array) -> Array:
        return (times - self.start) / self.duration

    def build_matrix(self, x: Array, times: Array) -> Array:
        """Return the regressors, (T, P): the harmonics, sigmoids of the other inputs, and the rows of x."""
        angles = np.outer(times - self.start, self.frequencies)
        sigmoids = [np.tanh(x[self.nonlinear_rows].T - centre) for centre in SIGMOID_CENTRES]
        return np.hstack([np.sin(angles), np.cos(angles), *sigmoids, x.T])

    def compute_prior_variances(self, seasonal_variance: float, regressor_count: int) -> Array:
        """Return the prior variance of each coefficient. Higher harmonics are smaller, and the intercept is free."""
        variances = np.ones(regressor_count)
        variances[: 2 * len(self.frequencies)] = seasonal_variance / np.tile(self.harmonic_numbers, 2)
        variances[-1] = 100
        return variances


@dataclass(frozen=True, eq=False)
class BinnedSeries:
    """Sufficient statistics of the rows, for an s that is constant within each of B bins of time."""

    regressors: Regressors
    bins: RowGroups
    times: Array  # (B,), scaled
    means: Array  # (B, P + 1): of the regressors, and in the last column of y
    scatter: Array  # (P + 1, P + 1): the sums of squares and products of the deviations from those means


@dataclass(frozen=True, eq=False)
class TimeSeriesModel:
    """The posterior of β and s for given hyperparameters."""

    series: BinnedSeries
    hyperparameters: Hyperparameters
    factor: Array  # (B, B): the Cholesky factor L of the covariance of the bin means, given β
    whitened_means: Array  # L⁻¹ series.means
    coefficients: Array  # the posterior mean of β
    precision_factor: Array  # the Cholesky factor of its posterior precision
    log_evidence: float  # up to a constant

    @classmethod
    def from_hyperparameters(
        cls, series: BinnedSeries, hyperparameters: Hyperparameters
    ) -> "TimeSeriesModel":
        """Condition on `series` by generalised least squares, and evaluate the marginal likelihood."""
        sizes, noise_variance = series.bins.sizes, hyperparameters.noise_variance
        covariance = hyperparameters.compute_covariance(series.times[:, None], series.times)
        covariance[np.diag_indices(len(sizes))] += noise_variance / sizes + 1e-12 * covariance.max()
        factor = cholesky(covariance, lower=True, check_finite=False)
        whitened = solve_triangular(factor, series.means, lower=True, check_finite=False)
        products = whitened.T @ whitened + series.scatter / noise_variance
        prior_variances = series.regressors.compute_prior_variances(
            hyperparameters.seasonal_variance, len(products) - 1
        )
        precision = products[:-1, :-1] + np.diag(1 / prior_variances + 1e-12 * products.diagonal()[:-1])
        precision_factor = cholesky(precision, lower=True)
        coefficients = cho_solve((precision_factor, True), products[:-1, -1])
        deviance = products[-1, -1] - coefficients @ products[:-1, -1]
        deviance += 2 * np.log(factor.diagonal()).sum() + (sizes - 1).sum() * np.log(noise_variance)
        deviance += 2 * np.log(precision_factor.diagonal()).sum() + np.log(prior_variances).sum()
        return cls(series, hyperparameters, factor, whitened, coefficients, precision_factor, -deviance / 2)

    @property
    def innovations(self) -> Array:
        """The standardised one-step-ahead forecast errors of the bin means, (B,)."""
        return self.whitened_means @ np.append(-self.coefficients, 1)

    @property
    def one_step_variance(self) -> float:
        """The typical variance of s, given all earlier bins."""
        noise_variances = self.hyperparameters.noise_variance / self.series.bins.sizes
        return float(np.median(self.factor.diagonal() ** 2 - noise_variances))

    def forecast_training_rows(self, x: Array, times: Array) -> Array:
        """Return xᵀβ + s for each training row, with s predicted from the earlier bins alone."""
        residual_means = self.series.means @ np.append(-self.coefficients, 1)
        forecasts = residual_means - self.factor.diagonal() * self.innovations
        return (
            self.series.regressors.build_matrix(x, times) @ self.coefficients
            + forecasts[self.series.bins.labels]
        )

    def predict_moments(self, x: Array, times: Array) -> Array:
        """Return the posterior mean and variance of xᵀβ + s for new rows, with shape (2, T)."""
        return np.hstack([self._predict_block(x[:, rows], times[rows]) for rows in iter_blocks(len(times))])

    def _predict_block(self, x: Array, times: Array) -> Array:
        regressors = self.series.regressors.build_matrix(x, times)
        times = self.series.regressors.scale_times(times)
        cross_covariance = self.hyperparameters.compute_covariance(self.series.times[:, None], times)
        projection = solve_triangular(self.factor, cross_covariance, lower=True)
        mean = regressors @ self.coefficients + self.innovations @ projection
        variance = self.hyperparameters.compute_covariance(times, times) - np.sum(projection**2, axis=0)
        sensitivity = regressors.T - self.whitened_means[:, :-1].T @ projection  # of the mean, to β
        coefficient_variance = np.sum(
            solve_triangular(self.precision_factor, sensitivity, lower=True) ** 2, axis=0
        )
        return np.stack([mean, np.maximum(variance, 0) + coefficient_variance])


def fit_time_series(x: Array, y: Array, time_axis: TimeAxis, times: Array) -> TimeSeriesModel:
    """Return the model with the highest marginal likelihood, for standardised inputs x and targets y."""
    series = summarise_rows(x, y, time_axis, times)
    residuals = compute_regression_residuals(series)
    step_variance = np.mean(np.diff(residuals) ** 2) + 1e-10
    bin_count = len(residuals)
    within_count = len(y) - bin_count
    noise_variance = step_variance / 4 + series.scatter[-1, -1] / max(within_count, 1) / 2
    start = Hyperparameters(
        noise_variance=noise_variance,
        level_variance=step_variance * bin_count / 4,
        slope_variance=step_variance * bin_count,
        cycle_variance=step_variance,
        cycle_duration=5 / bin_count,
        seasonal_variance=step_variance,
    )
    best = _maximise_evidence(series, start)
    if frequency := _find_cycle_frequency(series.times, residuals):
        cyclic_start = start._replace(
            cycle_variance=residuals.var(), cycle_duration=2 * np.pi / frequency, cycle_frequency=frequency
        )
        cyclic = _maximise_evidence(series, cyclic_start)
        if cyclic.log_evidence > best.log_evidence + np.log(bin_count):
            return cyclic
    return best


def has_serial_correlation(x: Array, y: Array, time_axis: TimeAxis, times: Array) -> bool:
    """Return whether the residuals of a linear regression with seasons are significantly autocorrelated in time."""
    if len(np.unique(times)) < MIN_TIME_COUNT:
        return False
    residuals = compute_regression_residuals(summarise_rows(x, y, time_axis, times))
    residuals = np.clip(residuals, *np.quantile(residuals, [0.02, 0.98]))
    if residuals.std() < MIN_RESIDUAL_STD:
        return False
    autocorrelation = np.corrcoef(residuals[1:], residuals[:-1])[0, 1]
    return bool(autocorrelation * np.sqrt(len(residuals)) > MIN_AUTOCORRELATION_Z_SCORE)


def summarise_rows(x: Array, y: Array, time_axis: TimeAxis, times: Array) -> BinnedSeries:
    """Group the rows into at most MAX_BIN_COUNT bins, each with the same number of consecutive distinct times."""
    regressors = Regressors.from_time_axis(time_axis, times, len(x) - 1)
    distinct_times, time_indices = np.unique(times, return_inverse=True)
    times_per_bin = -(-len(distinct_times) // MAX_BIN_COUNT)
    bins = RowGroups.from_labels(
        (time_indices - len(distinct_times)) // times_per_bin
    )  # the last bin is full
    columns = np.column_stack([regressors.build_matrix(x, times), y])
    means = np.column_stack([bins.compute_means(column) for column in columns.T])
    columns -= means[bins.labels]
    return BinnedSeries(
        regressors, bins, bins.compute_means(regressors.scale_times(times)), means, columns.T @ columns
    )


def compute_regression_residuals(series: BinnedSeries) -> Array:
    """Return the mean residual in each bin, (B,), of a ridge regression on all rows."""
    products = series.scatter + series.means.T @ (series.bins.sizes[:, None] * series.means)
    coefficients = np.linalg.solve(
        products[:-1, :-1] + RIDGE_PENALTY * np.eye(len(products) - 1), products[:-1, -1]
    )
    return series.means @ np.append(-coefficients, 1)


def _find_cycle_frequency(times: Array, residuals: Array) -> float:
    """Return the angular frequency at the periodogram's peak, or 0 if that has too few cycles in the data."""
    frequencies = np.pi / 2 * np.arange(1, 2 * len(times))
    peak = frequencies[np.abs(np.exp(1j * np.outer(frequencies, times)) @ residuals).argmax()]
    return float(peak) if peak >= 2 * np.pi * settings.MIN_CYCLE_COUNT else 0.0


def _maximise_evidence(series: BinnedSeries, start: Hyperparameters) -> TimeSeriesModel:
    """Optimise the non-zero hyperparameters in `start`, under a weak log-normal prior that is centred on them."""
    initial = np.array(start)

    def build_model(log_ratios: Array) -> TimeSeriesModel:
        return TimeSeriesModel.from_hyperparameters(series, Hyperparameters(*initial * np.exp(log_ratios)))

    def compute_loss(log_ratios: Array) -> float:
        return 0.5 * float(log_ratios @ log_ratios) / HYPERPRIOR_STD**2 - build_model(log_ratios).log_evidence

    options = {"ftol": 1e-4, "eps": 1e-4, "maxiter": 25}
    bounds = [(-12, 12)] * len(initial)
    result = minimize(compute_loss, np.zeros(len(initial)), method="L-BFGS-B", bounds=bounds, options=options)
    return build_model(result.x)
