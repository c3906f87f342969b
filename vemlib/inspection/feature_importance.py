"""Permutation feature importance. It uses only predictions, so it applies to every method."""

from dataclasses import dataclass

import numpy as np

from vemlib._utils.arrays import Array
from vemlib.inspection.protocols import FittedModel

MIN_SAMPLE_SIZE, MAX_SAMPLE_SIZE = 20, 300  # rows that are predicted for each input
PREDICTION_BUDGET = 10_000  # rows that are predicted for all inputs together
MIN_MEAN_SHIFT = 0.15  # in noise standard deviations: a smaller effect on the mean is not reported
MIN_NOISE_FACTOR = 1.1  # a smaller effect on the noise is not reported


@dataclass(frozen=True, eq=False)
class FeatureImportance:
    """The typical effect of each of C input columns on the predictive mean and on the noise."""

    mean_shifts: Array  # (C,): the change in the mean, in the units of y
    noise_factors: Array  # (C,): the factor by which the noise standard deviation changes
    noise_std: float  # the mean aleatoric standard deviation
    curve_std: float  # the median epistemic standard deviation

    @classmethod
    def from_model(cls, model: FittedModel) -> "FeatureImportance":
        """Permute each input in a sample of the training rows, and measure the change in the predictions."""
        values = model.encoder.values
        row_count, input_count = values.shape
        sample_size = np.clip(PREDICTION_BUDGET // input_count, MIN_SAMPLE_SIZE, MAX_SAMPLE_SIZE)
        rng = np.random.default_rng(0)
        rows = values[np.resize(rng.permutation(row_count), sample_size)]
        permuted_rows = values[np.resize(rng.permutation(row_count), sample_size)]

        baseline = model.predict_new_groups(rows)
        mean, noise_std = baseline.mean(), baseline.noise_std()
        # Near a lower limit of y the noise is almost 0, and an unregularised ratio would be meaningless.
        regulariser = noise_std.mean() / 20
        changes = []
        for is_permuted in np.eye(input_count, dtype=bool):
            prediction = model.predict_new_groups(np.where(is_permuted, permuted_rows, rows))
            noise_ratio = (prediction.noise_std() + regulariser) / (noise_std + regulariser)
            changes.append([prediction.mean() - mean, np.log(noise_ratio)])
        # The difference between two independent draws has twice the variance of one draw.
        mean_shifts, log_factors = np.sqrt(np.mean(np.square(changes), axis=2) / 2).T
        curve_std = float(np.median(baseline.curve_std()))
        return cls(mean_shifts, np.exp(log_factors), float(noise_std.mean()), curve_std)

    @property
    def mean_inputs(self) -> list[int]:
        """The indices of the inputs that affect the mean, in decreasing order of effect."""
        # An effect that is small relative to the epistemic uncertainty may be due to chance.
        threshold = max(MIN_MEAN_SHIFT * self.noise_std, self.curve_std / 2)
        return _rank_above(self.mean_shifts, threshold)

    @property
    def noise_inputs(self) -> list[int]:
        """The indices of the inputs that affect the noise, in decreasing order of effect."""
        return _rank_above(self.noise_factors, MIN_NOISE_FACTOR)

    @property
    def ranking(self) -> list[int]:
        """The indices of all inputs, in decreasing order of their effect on the prediction interval's ends."""
        return np.argsort(-(self.mean_shifts + 2 * self.noise_std * np.log(self.noise_factors))).tolist()


def _rank_above(effects: Array, threshold: float) -> list[int]:
    """Return the indices of the `effects` that exceed `threshold`, largest first."""
    return [index for index in np.argsort(-effects).tolist() if effects[index] > threshold]
