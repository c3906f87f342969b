"""Synthetic problems with a known distribution, cross-validation folds of real tables, and their scores."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from benchmark_datasets import Split
from scipy import stats

TEST_POINT_COUNT = 1000


def compute_binned_score(cdf, y, step):
    """Return −log([F(y + ρ/2) − F(y − ρ/2)] / ρ), and whether that bin overlaps the central 95% interval.

    F is `cdf`, and ρ is the bin width `step`. Unlike the NLPD, it is bounded below for tied targets.
    """
    low, high = cdf(y - step / 2), cdf(y + step / 2)
    return -np.log(np.maximum(high - low, 1e-300) / step), (high >= 0.025) & (low <= 0.975)


def make_uniform_sampler(low, high):
    return lambda rng, size: rng.uniform(low, high, (size, 1))


def make_normal_sampler(input_count):
    return lambda rng, size: rng.standard_normal((size, input_count))


@dataclass(frozen=True)
class Case:
    """A synthetic problem: y = clip(mean(x) + Gaussian noise), or the exponential of that."""

    row_count: int
    sample_inputs: Callable  # (rng, size) → x
    mean: Callable  # takes one argument per input
    noise_std: float
    max_excess: float  # the goal for the excess score over the true model
    limits: tuple = (-np.inf, np.inf)
    is_lognormal: bool = False
    sample_test_inputs: Callable | None = None  # if it differs from `sample_inputs`
    outlier_offset: float = 0.0  # added to the first training target

    def sample(self, rng, size, sample_inputs):
        """Return `size` inputs drawn by `sample_inputs`, and their targets."""
        x = sample_inputs(rng, size)
        z = np.clip(self.mean(*x.T) + self.noise_std * rng.standard_normal(size), *self.limits)
        return x, np.exp(z) if self.is_lognormal else z

    def compute_true_cdf(self, x, y):
        cdf = stats.norm.cdf(np.log(y) if self.is_lognormal else y, self.mean(*x.T), self.noise_std)
        return np.where(y < self.limits[0], 0, np.where(y >= self.limits[1], 1, cdf))

    def evaluate(self, fit_model, seed):
        """Return the mean excess test score over the true model, capped at 15 per row, and the coverage."""
        rng = np.random.default_rng(seed)
        x, y = self.sample(rng, self.row_count, self.sample_inputs)
        predict = fit_model(x, y + self.outlier_offset * (np.arange(len(y)) == 0), 0)
        x, y = self.sample(rng, TEST_POINT_COUNT, self.sample_test_inputs or self.sample_inputs)
        step = 0.01 * self.noise_std * (y if self.is_lognormal else 1)
        model_scores, covered = compute_binned_score(predict(x).cdf, y, step)
        true_scores, _ = compute_binned_score(lambda y: self.compute_true_cdf(x, y), y, step)
        return np.minimum(model_scores - true_scores, 15).mean(), covered.mean()

    @property
    def seeds(self):
        return range(20 if self.row_count <= 40 else 8)


def sample_grid(rng, size):
    return np.linspace(0, 10, size)[:, None]


def sample_with_small_group(rng, size):
    """Return a uniform input, and an indicator of a group with 3% of the rows."""
    return np.column_stack([rng.random(size), rng.random(size) < 0.03])


CASES = {
    "Precise, on an even grid": Case(
        40, sample_grid, lambda x: 2 * x, 0.01, 0.08, sample_test_inputs=make_uniform_sampler(0, 10)
    ),
    "A line of ten": Case(10, make_uniform_sampler(0, 10), lambda x: 1 + 2 * x, 1, 0.30),
    "Five normal inputs": Case(
        20, make_normal_sampler(5), lambda a, b, c, d, _: 2 * a - b + c + d / 2, 1, 0.28
    ),
    "Beyond the data": Case(
        100,
        make_uniform_sampler(0, 10),
        lambda x: 1 + 2 * x,
        1,
        0.20,
        sample_test_inputs=make_uniform_sampler(10, 15),
    ),
    "A floor": Case(300, make_uniform_sampler(-2, 2), lambda x: x, 0.5, 0.03, limits=(0, np.inf)),
    "A ceiling": Case(300, make_uniform_sampler(0, 10), lambda x: 60 + 6 * x, 8, 0.03, limits=(-np.inf, 100)),
    "A small group": Case(300, sample_with_small_group, lambda x, group: x + 20 * group, 0.1, 0.03),
    "A narrow peak": Case(
        400, make_uniform_sampler(0, 10), lambda x: 10 * np.exp(-100 * (x - 5) ** 2), 0.1, 0.12
    ),
    "A skewed target": Case(400, make_uniform_sampler(0, 2), lambda x: x, 1.5, 0.03, is_lognormal=True),
    "Six decades": Case(
        200, lambda rng, size: 10 ** make_uniform_sampler(0, 6)(rng, size), np.log10, 0.1, 0.06
    ),
    "Seasons": Case(240, make_uniform_sampler(0, 20), lambda x: x / 4 + np.sin(2 * np.pi * x), 0.1, 0.50),
    "48 idle normal inputs": Case(
        200, make_normal_sampler(50), lambda a, b, *_: np.sin(2 * a) + b, 0.3, 0.40
    ),
}


# These have no `max_excess`. They exercise particular components of the committee in the ablation study.
DIFFICULT_CASES = {
    "Pure noise, ten inputs": Case(40, make_normal_sampler(10), lambda a, *_: 0 * a, 1, np.nan),
    "A skewed target with a gross error": Case(
        100, make_uniform_sampler(0, 2), lambda x: x, 1, np.nan, is_lognormal=True, outlier_offset=-1e6
    ),
    "Ever faster waves": Case(400, make_uniform_sampler(0, 1), lambda x: np.sin(120 * x**2), 0.2, np.nan),
    "A short line with a gross error": Case(
        30, make_uniform_sampler(0, 10), lambda x: 1 + 2 * x, 1, np.nan, outlier_offset=50
    ),
    "A step": Case(300, make_uniform_sampler(0, 1), lambda x: 1.0 * (x > 0.4), 0.1, np.nan),
}


def load_folds(path, encode=True):
    """Yield five cross-validation splits of the CSV file `path`, whose last column is the target.

    If `encode` is true, categories are one-hot encoded, and missing values are imputed with the training
    median and get an indicator column. Otherwise x is the data frame as pandas reads it.
    """
    table = pd.read_csv(path)
    y, inputs = table.iloc[:, -1].to_numpy(float), pd.get_dummies(table.iloc[:, :-1]).astype(float)
    for fold in range(5):
        is_test = np.arange(len(y)) % 5 == fold
        if encode:
            x = np.hstack([inputs.fillna(inputs[~is_test].median()), inputs.isna()])
            x = x[:, np.ptp(x[~is_test], axis=0) > 0]
        else:
            x = table.iloc[:, :-1]
        yield Split(x[~is_test], y[~is_test], x[is_test], y[is_test])


def score_folds(splits, predictions):
    """Return the mean score and the coverage over `splits`, given a prediction for each test set."""
    y = np.concatenate([split.y_test for split in splits])
    step = max(np.diff(np.unique(y)).min(), 1e-3 * y.std())
    scores, covered = np.hstack(
        [
            compute_binned_score(prediction.cdf, split.y_test, step)
            for split, prediction in zip(splits, predictions, strict=True)
        ]
    )
    return np.minimum(scores, np.log(y.std()) + 12).mean(), covered.mean()
