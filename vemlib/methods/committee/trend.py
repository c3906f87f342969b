"""Subtract a time series model's forecast from a target before the members are fitted, and add it to predictions."""

from dataclasses import dataclass, replace

import numpy as np

from vemlib._utils.arrays import Array
from vemlib.methods.committee.time_series import TimeSeriesModel, fit_time_series
from vemlib.preprocessing.row_structure import TimeAxis
from vemlib.preprocessing.scaling import Data, Scale

MAX_STANDARD_TARGET = 10  # The time series model is Gaussian, so a gross error is clipped for it.
MIN_VARIANCE_RATIO = 0.1  # of the noise at a training time to the error of a one-step forecast


@dataclass(frozen=True, eq=False)
class Trend:
    """A fitted time series model of a target, which `scale` standardised."""

    model: TimeSeriesModel
    time_axis: TimeAxis
    scale: Scale
    training_forecasts: Array  # (T,): one step ahead, in the target's units

    def add_to_moments(self, moments: Array, x: Array, features: Array) -> Array:
        """Return a member's `moments`, (4, T), in the target's units, with the forecast for these rows added.

        `x` has their standardised inputs. A member's noise is the error of a one-step forecast. Further ahead, the
        additional variance is added to that of the mean function. Between training times, the noise is reduced.
        """
        mean, variance = self.model.predict_moments(x, features[:, self.time_axis.feature_index])
        extra_variance = variance - self.model.one_step_variance
        error_variance = self.model.one_step_variance + self.model.hyperparameters.noise_variance
        noise_ratio = np.clip(1 + extra_variance / error_variance, MIN_VARIANCE_RATIO, 1)
        location, curve_variance, u_mean, u_std = moments
        return np.stack(
            [
                location + self.scale.centre + self.scale.spread * mean,
                curve_variance + self.scale.spread**2 * np.maximum(extra_variance, 0),
                u_mean - np.log(noise_ratio),
                u_std,
            ]
        )


def remove_trend(data: Data, time_axis: TimeAxis, times: Array) -> tuple[Data, Trend]:
    """Fit a time series model. Return `data` with the standardised errors of its one-step forecasts as y."""
    inliers = np.clip(data.y, -MAX_STANDARD_TARGET, MAX_STANDARD_TARGET)
    model = fit_time_series(data.x, inliers, time_axis, times)
    forecasts = model.forecast_training_rows(data.x, times)
    error_scale = Scale.from_values(data.y - forecasts)
    intervals = data.rounding_intervals
    errors = replace(
        data,
        y=error_scale.standardise(data.y - forecasts),
        y_scale=Scale(data.y_scale.spread * error_scale.centre, data.y_scale.spread * error_scale.spread),
        jacobian=data.jacobian / error_scale.spread,
        rounding_intervals=None if intervals is None else error_scale.standardise(intervals - forecasts),
    )
    return errors, Trend(
        model, time_axis, data.y_scale, data.y_scale.centre + data.y_scale.spread * forecasts
    )
