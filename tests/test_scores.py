"""A score is either correct or raises an error, for any shape or type of distribution."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import vemlib
from vemlib import polynomial, predictive, scores
from vemlib.predictive import Predictive, gauss_hermite

parametrize_score = pytest.mark.parametrize("score", [scores.nlpd, scores.pit, scores.coverage, scores.crps])


def make_gaussian_problem(row_count):
    rng = np.random.default_rng(row_count)
    mean, std = rng.normal(0, 3, row_count), rng.uniform(0.2, 1, row_count)
    return mean, std, rng.normal(mean, 1.5 * std)


def make_normal_with_icdf(mean, std):
    """Return a Gaussian with SciPy's newer distribution interface, which SciPy 1.13 lacks."""
    frozen = stats.norm(mean, std)
    return SimpleNamespace(logpdf=frozen.logpdf, cdf=frozen.cdf, icdf=frozen.ppf)


NORMAL_FACTORIES = {"frozen": stats.norm, "icdf": make_normal_with_icdf}
SCALAR_DISTRIBUTIONS = {"frozen": stats.norm(1, 2)}
DISCRETE_DISTRIBUTIONS = {"poisson": stats.poisson([1, 2, 3]), "scalar binomial": stats.binom(5, 0.3)}
if hasattr(stats, "Normal"):
    STANDARD_NORMAL = stats.make_distribution(stats.norm)()  # slow, so it is created only once
    NORMAL_FACTORIES["Normal"] = lambda mean, std: stats.Normal(mu=mean, sigma=std)
    NORMAL_FACTORIES["make_distribution"] = lambda mean, std: STANDARD_NORMAL * std + mean
    SCALAR_DISTRIBUTIONS["Mixture"] = stats.Mixture([stats.Normal(mu=1, sigma=2)] * 2, weights=[0.3, 0.7])
if hasattr(stats, "Binomial"):
    DISCRETE_DISTRIBUTIONS["Binomial"] = stats.Binomial(n=5, p=0.3)


@parametrize_score
@pytest.mark.parametrize("factory_name", NORMAL_FACTORIES)
@pytest.mark.parametrize(
    "row_count", [1, 2, 11]
)  # The 11 segments of the CRPS must not be confused with rows.
def test_parameters_may_be_flat_a_column_or_a_row(score, factory_name, row_count):
    mean, std, y = make_gaussian_problem(row_count)
    expected = score(predictive.gaussian(mean, std), y)
    for shape in [(-1,), (-1, 1), (1, -1), (-1, 1, 1)]:
        for targets in (y, y[:, None]):
            actual = score(NORMAL_FACTORIES[factory_name](mean.reshape(shape), std.reshape(shape)), targets)
            np.testing.assert_allclose(actual, expected, rtol=1e-6, strict=True)


@parametrize_score
@pytest.mark.parametrize(
    "distribution",
    [*SCALAR_DISTRIBUTIONS.values(), stats.norm([[1]], 2)],
    ids=[*SCALAR_DISTRIBUTIONS, "1 by 1"],
)
def test_scalar_distribution_broadcasts_to_every_row(score, distribution):
    y = make_gaussian_problem(11)[2]
    np.testing.assert_allclose(
        score(distribution, y), score(predictive.gaussian(1, 2), y), rtol=1e-6, strict=True
    )


@parametrize_score
@pytest.mark.parametrize(
    ("prediction", "row_count", "message"),
    [
        (stats.norm(np.zeros((2, 1)), np.ones(2)), 2, r"shape \(2, 2\)"),
        (stats.norm(np.zeros((2, 1)), np.ones(2)), 4, r"shape \(2, 2\)"),
        (stats.norm(np.zeros((3, 1))), 1, "has 3"),
        (stats.norm(0, [1, -1, 1]), 3, "row 1"),
        (stats.multivariate_normal(np.zeros(3)), 3, "must be a"),
        *[(distribution, 3, "continuous") for distribution in DISCRETE_DISTRIBUTIONS.values()],
    ],
)
def test_invalid_prediction_is_rejected(score, prediction, row_count, message):
    with pytest.raises(ValueError, match=message):
        score(prediction, np.ones(row_count))


def test_column_vectors_are_flattened_by_predictive_and_rms():
    mean, std, y = make_gaussian_problem(5)
    prediction = predictive.gaussian(mean[:, None], std[:, None])
    np.testing.assert_allclose(prediction.logpdf(y[:, None]), stats.norm(mean, std).logpdf(y), strict=True)
    assert polynomial.rms(mean[:, None], y) == polynomial.rms(mean, y[:, None]) == polynomial.rms(mean, y)
    with pytest.raises(ValueError, match="rows"):
        prediction[np.argwhere(y > 0)]


def test_rows_are_sampled_independently_when_the_size_broadcasts():
    samples = predictive.gaussian([0, 0], 1).rvs((2000, 1), random_state=0)
    assert abs(np.corrcoef(samples.T)[0, 1]) < 0.1


def make_mixture(likelihood, row_count):
    zeros, u = np.zeros((1, row_count)), np.linspace(-1, 1, row_count)[None]
    return Predictive(zeros, zeros, u, zeros + 0.5, gauss_hermite(), likelihood, offset=0.1)


@pytest.mark.parametrize("likelihood", ["rectified", "exponential"])
def test_interval_starts_at_mode_at_zero(likelihood):
    prediction = make_mixture(likelihood, 4)
    assert scores.coverage(prediction, [0, 0, 0, -0.01], 0.5) == 0.75
    assert not prediction.interval(0.5)[0].any()


@pytest.mark.parametrize("likelihood", ["gaussian", "rectified", "exponential", "lognormal"])
@pytest.mark.parametrize("level", [0.5, 0.95, 1])
def test_coverage_agrees_with_interval_of_same_level(likelihood, level):
    prediction = make_mixture(likelihood, 500)
    low, high = prediction.interval(level)
    assert prediction.cdf(high) - prediction.cdf(low) == pytest.approx(level)
    y = np.random.default_rng(0).normal(1, 2, 500).round(1)
    assert scores.coverage(prediction, y, level) == np.mean((low <= y) & (y <= high))


@pytest.mark.statistical
@pytest.mark.parametrize("transform", [np.positive, np.exp, lambda z: np.maximum(z, 0), np.sinh])
def test_fast_crps_agrees_with_accurate_crps(transform):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 1400)
    y = transform(x + 1.2 * rng.standard_normal(1400))
    p, y = vemlib.fit(x[:200], y[:200]).predict(x[200:]), y[200:]
    assert len(y) / 2 < scores.MIN_FAST_CRPS_ROW_COUNT <= len(y)
    accurate_scores = np.concatenate(
        [scores.crps(p[rows], y[rows], each=True) for rows in (slice(600), slice(600, None))]
    )
    assert scores.crps(p, y) == pytest.approx(accurate_scores.mean(), rel=1e-3)
    np.testing.assert_allclose(
        scores.crps(p, y, each=True), accurate_scores, rtol=5e-3, atol=1e-3 * accurate_scores.mean()
    )
