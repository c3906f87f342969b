"""Tests of the predictive mixture and the scores, against quadrature, sampling and SciPy."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from vemlib import baselines, polynomial, predictive, scores
from vemlib.likelihoods import LIKELIHOODS
from vemlib.predictive import Predictive, gauss_hermite, paper_grid

parametrize_likelihood = pytest.mark.parametrize("likelihood", LIKELIHOODS)


def make_mixture(likelihood, row_count=1, run_count=3, u_std=0.7, seed=0):
    rng = np.random.default_rng(seed)
    location, variance, u = rng.normal(size=(3, run_count, row_count))
    return Predictive(
        location,
        variance**2 / 5,
        u + 1,
        np.full((run_count, row_count), u_std),
        gauss_hermite(),
        likelihood,
        0.3,
    )


def compute_expectation(p, function, upper=np.inf):
    """Return ∫ function(y) p(y) dy for one row, on a grid that is dense near 0 and covers the tails."""
    t = np.linspace(-12 if p.likelihood == "gaussian" else 0, min(np.arcsinh(upper * 10), 18), 20_001)
    y = np.sinh(t) / 10
    return integrate.simpson(function(y) * p.pdf(y) * np.cosh(t) / 10, x=t)


@parametrize_likelihood
def test_density_moments_and_cdf_agree_with_quadrature(likelihood):
    p = make_mixture(likelihood)
    assert compute_expectation(p, np.ones_like) == pytest.approx(1, abs=1e-6)
    assert compute_expectation(p, lambda y: y) == pytest.approx(p.mean()[0], rel=1e-5)
    assert compute_expectation(p, lambda y: (y - p.mean()) ** 2) == pytest.approx(p.std()[0] ** 2, rel=1e-4)
    assert compute_expectation(p, np.ones_like, upper=0.8) == pytest.approx(p.cdf(0.8)[0], abs=1e-6)
    assert p.noise_std() ** 2 + p.curve_std() ** 2 == pytest.approx(p.var())


@parametrize_likelihood
def test_single_run_without_curve_variance_has_only_noise(likelihood):
    p = replace(make_mixture(likelihood, row_count=3, run_count=1), curve_variance=np.zeros((1, 3)))
    assert p.noise_std() == pytest.approx(p.std())
    assert p.curve_std() == pytest.approx(0, abs=1e-6)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(list(LIKELIHOODS)), st.floats(1e-6, 1 - 1e-6), st.floats(0, 4), st.integers(0, 1000))
def test_ppf_inverts_cdf(likelihood, q, u_std, seed):
    p = make_mixture(likelihood, row_count=5, u_std=u_std, seed=seed)
    assert p.cdf(p.ppf(q)) == pytest.approx(q, rel=1e-6)


@parametrize_likelihood
def test_endpoints_of_support(likelihood):
    p = make_mixture(likelihood)
    lower_limit = -np.inf if likelihood == "gaussian" else 0
    assert p.interval(1) == (lower_limit, np.inf)
    assert p.cdf([-np.inf, np.inf]) == pytest.approx([0, 1])
    assert (p.logpdf(-1.0) == -np.inf) == (lower_limit == 0)


@parametrize_likelihood
def test_samples_follow_the_cdf(likelihood):
    p = make_mixture(likelihood, row_count=2)
    samples = p.rvs(3000, random_state=0)
    assert samples.shape == (3000, 2)
    assert stats.kstest(p.cdf(samples).ravel(), "uniform").pvalue > 0.01
    assert np.array_equal(p.rvs((3000, 2), random_state=0), samples)


def test_gauss_hermite_is_accurate_in_tails_unlike_paper_grid():
    exact, _ = integrate.quad(lambda u: stats.norm.pdf(u) * stats.norm.pdf(8, scale=np.exp(-u / 2)), -12, 12)
    zeros, ones = np.zeros((1, 1)), np.ones((1, 1))
    assert Predictive(zeros, zeros, zeros, ones, gauss_hermite()).logpdf(8) == pytest.approx(
        np.log(exact), abs=0.01
    )
    assert Predictive(zeros, zeros, zeros, ones, paper_grid()).logpdf(8) < np.log(exact) - 1


def test_arguments_broadcast_against_rows():
    p, y = make_mixture("gaussian", row_count=4), np.arange(4.0)
    assert np.array_equal(p.logpdf(y[:, None]), p.logpdf(y))
    assert p.pdf(np.zeros((7, 1))).shape == p.ppf(np.full((7, 1), 0.3)).shape == (7, 4)
    assert p[2].cdf(2.0) == pytest.approx(p.cdf(y)[2])
    with pytest.raises(ValueError, match=r"y has shape \(3,\), but the prediction has 4 rows"):
        p.logpdf(y[:3])
    with pytest.raises(ValueError, match="q must be between 0 and 1"):
        p.ppf(95)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: scores.nlpd(p.mean(), np.zeros(4)), "prediction must be a distribution"),
        (lambda p: scores.coverage(np.zeros(4), p), "prediction must be a distribution"),
        (lambda p: scores.crps(p, np.zeros(3)), "y has 3 rows but the prediction has 4"),
        (lambda p: scores.coverage(p, np.zeros(4), 95), "level must be a number between 0 and 1"),
        (lambda p: p.interval([0.5, 0.9]), "confidence must be a number between 0 and 1"),
        (lambda p: p.rvs(2.5), "size must be a whole number"),
        (lambda p: predictive.gaussian(p.mean(), [1, 2]), "std has 2 rows but mean has 4"),
    ],
)
def test_invalid_argument_is_named_in_error(call, message):
    with pytest.raises(ValueError, match=message):
        call(make_mixture("gaussian", row_count=4))


@pytest.mark.parametrize("make_gaussian", [predictive.gaussian, stats.norm])
def test_scores_match_the_closed_forms_for_a_gaussian(make_gaussian):
    mean, std, y = np.array([0, 1, -3, 2.0]), np.array([1, 0.1, 5, 1.0]), np.array([0.3, 1.25, -3, 30])
    p, z = make_gaussian(mean, std), (y - mean) / std
    crps = std * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - 1 / np.sqrt(np.pi))
    for targets in (y, y[:, None], list(y)):
        assert scores.nlpd(p, targets) == pytest.approx(np.mean(z**2 / 2 + np.log(std * np.sqrt(2 * np.pi))))
        assert scores.crps(p, targets) == pytest.approx(crps.mean(), rel=1e-6)
        assert scores.pit(p, targets) == pytest.approx(stats.norm.cdf(z))
        assert scores.coverage(p, targets, 0.95) == 0.5
    with pytest.raises(ValueError, match="y has 1 rows"):
        scores.nlpd(p, [0.0])


@parametrize_likelihood
def test_crps_agrees_with_quadrature(likelihood):
    p = make_mixture(likelihood)
    below, _ = integrate.quad(lambda z: p.cdf(z)[0] ** 2, -np.inf if likelihood == "gaussian" else 0, 1.5)
    above, _ = integrate.quad(lambda z: (1 - p.cdf(z)[0]) ** 2, 1.5, np.inf)
    assert scores.crps(p, [1.5]) == pytest.approx(below + above, rel=1e-4)


LARGE_PREDICTION = predictive.gaussian(np.zeros(10**5), 1)
LARGE_GRID = np.full((10**6, 1), 0.5)


@pytest.mark.parametrize(
    "call",
    [
        lambda: LARGE_PREDICTION.rvs(10**6),
        lambda: LARGE_PREDICTION.rvs((10**6, 1)),
        lambda: LARGE_PREDICTION.rvs((10**30, 10**5)),
        lambda: LARGE_PREDICTION.pdf(LARGE_GRID),
        lambda: LARGE_PREDICTION.cdf(LARGE_GRID),
        lambda: LARGE_PREDICTION.ppf(LARGE_GRID),
        lambda: baselines.histogram([0, 1]).predict(LARGE_PREDICTION.location[0]).pdf(LARGE_GRID),
        lambda: baselines.histogram([0, 1]).predict(LARGE_PREDICTION.location[0]).ppf(LARGE_GRID),
        lambda: polynomial.bayesian([0, 1], [0, 1], 1, 1, 1).sample_curves(
            LARGE_PREDICTION.location[0], 10**6
        ),
        lambda: polynomial.bayesian([0, 1], [0, 1], 1, 1, 1).sample_curves([0], 10**12),
    ],
)
def test_result_above_size_limit_is_rejected(call):
    with pytest.raises(ValueError, match="above the limit of 100,000,000"):
        call()
