"""Evaluate the default fit on non-Gaussian noise, discrete and bounded targets, and dependent rows.

python benchmarks/structured_cases.py [FIRST_SEED]

Each case has a known true distribution. The excess is the test score minus the true model's.
"""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from report import print_table
from scipy import special, stats
from synthetic_cases import TEST_POINT_COUNT, compute_binned_score

import vemlib


class Sample(NamedTuple):
    """Inputs and targets, with the true cdf of each row's target."""

    x: Any
    y: np.ndarray
    true_cdf: Callable


class Case(NamedTuple):
    """A problem whose `generate(rng)` returns a training and a test `Sample`."""

    generate: Callable
    bin_width: float  # about 1% of the noise, or 1 for an integer target
    max_excess: float
    seed_count: int = 8


def sample_rare_large_values(rng, size):
    y = np.where(rng.random(size) < 0.05, rng.uniform(2000, 8000, size), rng.normal(100, 10, size))
    return Sample(
        rng.random(size),
        y,
        lambda y: 0.95 * stats.norm.cdf(y, 100, 10) + 0.05 * stats.uniform.cdf(y, 2000, 6000),
    )


def sample_bimodal_noise(rng, size):
    x = rng.random(size)
    y = 2 * x + rng.normal(0, 0.3, size) + 3 * (rng.random(size) < 0.4)
    return Sample(
        x, y, lambda y: 0.6 * stats.norm.cdf(y, 2 * x, 0.3) + 0.4 * stats.norm.cdf(y, 2 * x + 3, 0.3)
    )


def sample_distribution(rng, x, distribution):
    """Draw one target for each row of x from a frozen SciPy `distribution`."""
    return Sample(x, distribution.rvs(random_state=rng).astype(float), distribution.cdf)


def sample_skewed_noise(rng, size):
    x = rng.random(size)
    return sample_distribution(rng, x, stats.expon(-5 + 10 * x))


def sample_counts(rng, size):
    x = rng.uniform(-1, 1, (size, 2))
    return sample_distribution(rng, x, stats.poisson(np.exp(1.5 * x[:, 0])))


def sample_binary(rng, size):
    x = rng.standard_normal((size, 2))
    return sample_distribution(rng, x, stats.bernoulli(special.expit(2 * x[:, 0] - 1)))


def sample_ratings(rng, size):
    x, cuts = rng.standard_normal((size, 2)), np.array([-np.inf, -2, -1.6, 0.3, 1, np.inf])
    y = np.searchsorted(cuts, x[:, 0] + rng.standard_normal(size)).astype(float)
    return Sample(x, y, lambda y: stats.norm.cdf(cuts[np.floor(y).astype(int)], x[:, 0]))


def sample_proportions(rng, size):
    x = rng.uniform(-1, 1, size)
    mean = special.expit(1.5 + 2.5 * x)
    return sample_distribution(rng, x, stats.beta(30 * mean, 30 * (1 - mean)))


def sample_linear(rng, size):
    x = rng.standard_normal((size, 3))
    return sample_distribution(rng, x, stats.norm(x[:, 0]))


def make_independent_generator(sample, row_count):
    """Return a `Case.generate` that draws the training and the test rows with `sample(rng, size)`."""
    return lambda rng: (sample(rng, row_count), sample(rng, TEST_POINT_COUNT))


def generate_duplicated_rows(rng):
    x, y, true_cdf = sample_linear(rng, 60)
    return Sample(np.tile(x, (2, 1)), np.tile(y, 2), true_cdf), sample_linear(rng, TEST_POINT_COUNT)


def generate_repeated_measures(rng):
    def sample_subjects(subject_count, reading_count):
        x = np.column_stack([rng.uniform(20, 70, subject_count), rng.normal(26, 4, subject_count)])
        subject_means = 100 + x[:, 0] / 2 + rng.normal(0, 10, subject_count)
        x, y = x.repeat(reading_count, axis=0), rng.normal(subject_means.repeat(reading_count), 2)
        return Sample(x, y, stats.norm(100 + x[:, 0] / 2, np.hypot(10, 2)).cdf)

    return sample_subjects(30, 5), sample_subjects(TEST_POINT_COUNT, 1)


def generate_random_walk(rng):
    levels = np.cumsum(rng.standard_normal(330))
    x, y = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=330)}), rng.normal(levels, 0.3)
    truth = stats.norm(levels[299], np.sqrt(np.arange(1, 31) + 0.3**2))
    return Sample(x[:300], y[:300], truth.cdf), Sample(x[300:], y[300:], truth.cdf)


CASES = {
    "Rare large values": Case(make_independent_generator(sample_rare_large_values, 500), 0.1, 0.10),
    "Bimodal noise": Case(make_independent_generator(sample_bimodal_noise, 400), 0.003, 0.15),
    "Skewed noise": Case(make_independent_generator(sample_skewed_noise, 400), 0.01, 0.15),
    "Counts": Case(make_independent_generator(sample_counts, 300), 1, 0.03),
    "Binary": Case(make_independent_generator(sample_binary, 300), 1, 0.03),
    "Ratings": Case(make_independent_generator(sample_ratings, 300), 1, 0.05),
    "Proportions": Case(make_independent_generator(sample_proportions, 300), 0.0005, 0.05),
    "Duplicated rows": Case(generate_duplicated_rows, 0.01, 0.10),
    "Repeated measures": Case(generate_repeated_measures, 0.1, 0.15),
    "Random walk": Case(generate_random_walk, 0.01, 0.20, seed_count=30),
}


def evaluate_case(case, seed):
    """Return the mean excess test score over the true model, capped at 15 per row, and the coverage."""
    train, test = case.generate(np.random.default_rng(seed))
    prediction = vemlib.fit(train.x, train.y, workers=1, progress=False).predict(test.x)
    scores, is_covered = compute_binned_score(prediction.cdf, test.y, case.bin_width)
    true_scores, _ = compute_binned_score(test.true_cdf, test.y, case.bin_width)
    return np.minimum(scores - true_scores, 15).mean(), is_covered.mean()


def report_cases(first_seed):
    rows = []
    for name, case in CASES.items():
        seeds = range(first_seed, first_seed + case.seed_count)
        excesses, coverages = np.transpose(Parallel(-1)(delayed(evaluate_case)(case, seed) for seed in seeds))
        excess = f"{excesses.mean():.3f} ± {stats.sem(excesses):.3f}"
        rows.append([name, excess, case.max_excess, f"{coverages.mean():.1%}"])
    print_table("Structured data", ["Case", "Excess", "Target", "Coverage"], rows)


if __name__ == "__main__":
    report_cases(int(sys.argv[1]) if sys.argv[1:] else 0)
