"""The committee on typical data, and its components against refits, SciPy and Monte Carlo."""

import pickle
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import vemlib
from vemlib import scores
from vemlib.likelihoods import LIKELIHOODS
from vemlib.methods.committee import stacking
from vemlib.methods.committee.bijections import BoxCoxTransform
from vemlib.methods.committee.leave_one_out import predict_leave_one_out_moments
from vemlib.methods.vem_full import censoring
from vemlib.preprocessing import target_resolution
from vemlib.preprocessing.scaling import standardise

each_robust_method = pytest.mark.parametrize("method", ["committee", "vem-full"])


def sample_inputs_and_noise(size, low=0.0, high=1.0, seed=0):
    """Return uniform inputs on [low, high] and standard normal noise."""
    rng = np.random.default_rng(seed)
    return rng.uniform(low, high, size), rng.standard_normal(size)


@each_robust_method
def test_uniform_grid_is_not_detected_as_rounding(method):
    x = np.linspace(0, 10, 40)
    p = vemlib.fit(x, 2 * x + 0.01 * sample_inputs_and_noise(40)[1], method).predict(x[1:-1])
    assert 0.005 < np.median(p.std()) < 0.02


@each_robust_method
@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.statistical
def test_censored_targets_get_tobit_probability_and_bounded_intervals(method, side):
    x, z = sample_inputs_and_noise(300, -2, 1)
    y, x_test = np.maximum(x + 0.5 * z, 0), np.array([-1, 0, 0.5])

    def compute_negative_log_likelihood(
        parameters,
    ):  # of Tobit regression, whose fit to these data is the reference
        line = stats.norm(parameters[0] + parameters[1] * x, np.exp(parameters[2]))
        return -np.where(y > 0, line.logpdf(y), line.logcdf(0)).sum()

    intercept, slope, log_std = optimize.minimize(compute_negative_log_likelihood, [0, 1, 0]).x
    p = vemlib.fit(x, 100 + side * y, method).predict(x_test)
    assert p.atom(100) == pytest.approx(
        stats.norm.cdf(0, intercept + slope * x_test, np.exp(log_std)), abs=0.04
    )
    assert (side * (np.array(p.interval(0.999)) - 100) >= 0).all() and (p.logpdf(100 - side) == -np.inf).all()


@each_robust_method
@pytest.mark.statistical
def test_small_group_effect_is_learnt(method):
    x, z = sample_inputs_and_noise(300)
    group = np.arange(300) < 9
    p = vemlib.fit(np.c_[x, group], x + 20 * group + 0.1 * z, method).predict([[0.5, 0], [0.5, 1]])
    assert p.mean() == pytest.approx([0.5, 20.5], abs=0.15) and p.std().max() < 0.3


@pytest.mark.statistical
def test_narrow_peak_seasonality_and_linear_trend_are_learnt():
    x, z = sample_inputs_and_noise(400, 0, 10)
    for level in (0, 5):
        peak = vemlib.fit(x, level + 10 * np.exp(-100 * (x - 5) ** 2) + 0.1 * z)
        assert peak.predict([5]).median() > level + 8
    seasons = vemlib.fit(x, np.sin(4 * np.pi * x) + 0.1 * z)
    assert seasons.predict([10.125, 10.375]).median() == pytest.approx([1, -1], abs=0.15)
    assert vemlib.fit(x, 1 + 2 * x + z).predict([15]).mean() == pytest.approx(31, abs=1)


@pytest.mark.statistical
def test_interval_from_five_points_is_calibrated():
    covered = []
    for seed in range(30):
        x, z = sample_inputs_and_noise(205, seed=seed)
        covered.append(scores.coverage(vemlib.fit(x[:5], (3 * x + z)[:5]).predict(x[5:]), (3 * x + z)[5:]))
    assert np.mean(covered) > 0.88


@pytest.mark.statistical
def test_mean_is_accurate_for_skewed_and_zero_inflated_targets():
    skewed, claims = [], []
    for seed in range(5):
        x, z = sample_inputs_and_noise(400, 0, 2, seed)
        p = vemlib.fit(x, np.exp(x + 1.5 * z)).predict([0, 1.5])
        assert p.ppf(1e-6).min() >= 0
        skewed.append(p.mean()[1] / np.exp(1.5 + 1.5**2 / 2))
        y = np.exp(z) * (sample_inputs_and_noise(400, seed=seed + 9)[0] < 0.2)
        claims.append(vemlib.fit(x, y).predict(x[:50]).mean().mean() / y.mean())
    assert np.median([skewed, claims], axis=1) == pytest.approx([1, 1], abs=0.2)


class CensoredCase(NamedTuple):
    fit: vemlib.Fit
    x_test: np.ndarray
    y_test: np.ndarray


@pytest.fixture(scope="module")
def censored_case():
    """Return a fit with an atom at 0 and members on several target transforms, and test data."""
    x, z = sample_inputs_and_noise(2300, -1, 2)
    y = np.maximum(x + 0.7 * z, 0) ** 1.5
    return CensoredCase(vemlib.fit(x[:300], y[:300]), x[300:], y[300:])


def test_predictive_distribution_agrees_with_its_samples(censored_case):
    p = censored_case.fit.predict([-0.5, 0.3, 1.8])
    assert len({scale for _, scale, _ in censored_case.fit.members}) > 1
    samples = p.rvs(100_000, random_state=0)
    assert p.mean() == pytest.approx(samples.mean(axis=0), abs=0.015)
    assert p.std() == pytest.approx(samples.std(axis=0), rel=0.03)
    assert p.var() == pytest.approx(p.noise_std() ** 2 + p.curve_std() ** 2)
    assert p.atom(0) == pytest.approx((samples == 0).mean(axis=0), abs=0.005)
    assert p.cdf(0) == pytest.approx(p.pdf(0)) and not p.cdf(-1e-9).any()
    assert p.ppf(0.9) == pytest.approx(np.quantile(samples, 0.9, axis=0), abs=0.03)
    assert p.pdf(0.8) == pytest.approx((p.cdf(0.8001) - p.cdf(0.7999)) / 2e-4, rel=1e-4)
    for y in ([0, 0, 0], [0.5, 1, 2]):
        crps = np.abs(samples - y).mean() - np.abs(samples - samples[::-1]).mean() / 2
        assert scores.crps(p, y) == pytest.approx(crps, abs=0.01)


def test_coverage_and_pit_account_for_atom(censored_case):
    fit, x, y = censored_case
    p = fit.predict(x)
    low, high = p.interval(0.8)
    assert scores.coverage(p, y, 0.8) == np.mean((low <= y) & (y <= high))
    assert stats.kstest(scores.pit(p, p.rvs(random_state=1)), "uniform").pvalue > 0.01


def test_committee_fit_has_all_fit_attributes(censored_case):
    fit, x, y = censored_case
    assert (fit.method, fit.likelihood) == ("committee", "gaussian")
    assert not fit.collapsed and fit.validation_nlpd is None
    assert fit.mean_units > 0 and fit.iteration > 0
    assert sum(weight for *_, weight in fit.members) == pytest.approx(1)
    assert fit.state.mean(fit.data.standard_inputs(x)).shape == x.shape
    assert len(fit.state.m) == len(fit.data.y)
    assert np.array_equal(pickle.loads(pickle.dumps(fit)).predict(x).cdf(y), fit.predict(x).cdf(y))


@pytest.mark.statistical
def test_objective_approximates_test_score_and_options_apply():
    data, test = vemlib.datasets.goldberg(300, seed=0), vemlib.datasets.goldberg(3000, seed=1)
    validation, y = (test.x, np.exp(test.y)), np.exp(data.y)
    fit = vemlib.fit(data.x, y, validation=validation)
    assert fit.objective == vemlib.fit(data.x, y, workers=2).objective
    assert -fit.objective / 300 == pytest.approx(fit.validation_nlpd, abs=0.25)
    gaussian_fit = vemlib.fit(data.x, y, likelihood="gaussian", noise_units=0, mean_units=3)
    assert {scale[0] for _, scale, _ in gaussian_fit.members} == {"y"} and gaussian_fit.mean_units == 3
    assert np.ptp(gaussian_fit.predict(test.x).noise_std()) < 1e-5 * y.std()


def test_committee_is_equivariant_under_change_of_units():
    x, z = sample_inputs_and_noise(80, 1, 3)
    y = np.exp(x + 0.3 * z)
    original, scaled = vemlib.fit(x, y).predict(x), vemlib.fit(1e-9 * x, 1e12 * y).predict(1e-9 * x)
    assert scaled.median() == pytest.approx(1e12 * original.median(), rel=1e-5)
    assert scaled.std() == pytest.approx(1e12 * original.std(), rel=1e-5)


@pytest.mark.parametrize("size", [20, 1e6])
@pytest.mark.statistical
def test_gross_outlier_changes_neither_mean_nor_standard_deviation(size):
    x, z = sample_inputs_and_noise(200)
    y = 10 + x + 0.3 * z
    clean, p = (
        vemlib.fit(x, y + error_size * y.std() * (np.arange(200) == 7)).predict(x) for error_size in (0, size)
    )
    assert np.abs(p.mean() - clean.mean()).mean() < 0.04 and np.median(p.std() / clean.std()) < 1.3


def test_leave_one_out_moments_equal_refit_of_linear_member():
    x, z = sample_inputs_and_noise(12)
    fit = vemlib.fit(x, 2 * x + z - 1)
    member = next(member for member in fit.data.committee.members if member.model.name == "line")
    data, state = (
        replace(member.target.data, x=member.model.build_design_matrix(member.target.data.x)),
        member.state,
    )
    design, w = state.mean.jacobian(data.x), state.precision
    curve, variance, _, _ = predict_leave_one_out_moments(data, state)
    for t in range(12):
        weighted = design * (w * (np.arange(12) != t))
        covariance = np.linalg.inv(weighted @ design.T + np.diag(state.mean.prior))
        assert curve[t] == pytest.approx(design[:, t] @ covariance @ weighted @ data.y, abs=0.02)
        assert variance[t] == pytest.approx(design[:, t] @ covariance @ design[:, t])


def test_members_expose_the_densities_that_stacking_takes():
    x, z = sample_inputs_and_noise(30)
    fit = vemlib.fit(x, 2 * x + z)
    densities = np.array([member.densities for member in fit.data.committee.members])
    assert densities.shape == (len(fit.members), 30)
    assert {(type(model), type(transform)) for model, transform, _ in fit.members} == {(str, str)}
    is_linear = np.array([model == "line" for model, _, _ in fit.members])
    assert stacking.weights(densities, is_linear) == pytest.approx(
        [weight for *_, weight in fit.members], abs=0.05
    )


def test_stacking_finds_the_weights_of_a_known_mixture():
    rng = np.random.default_rng(0)
    y = rng.normal(np.where(rng.random(5000) < 0.3, 0, 3))
    densities = stats.norm.pdf(y, [[0], [3]])
    best = optimize.minimize_scalar(lambda w: -np.log([w, 1 - w] @ densities).sum(), bounds=(0, 1)).x
    assert stacking.weights(densities, np.zeros(2)) == pytest.approx([best, 1 - best], abs=0.002)


def test_censored_targets_match_truncated_gaussian():
    data = standardise(np.arange(7), [0, 0, 0, 0, 0.31, 1.7, 2.13], LIKELIHOODS["gaussian"])
    curve, limit, std = np.linspace(-3, 2, 7), data.y[0], 0.5
    target, weight, energy = censoring.compute_censored_targets(data, curve, np.zeros(7), np.full(7, std**-2))
    before, at, after = (stats.norm.logcdf(limit, curve[:4] + h, std) for h in (-1e-4, 0, 1e-4))
    assert (weight * (target - curve))[:4] / std**2 == pytest.approx((after - before) / 2e-4, rel=1e-5)
    assert weight[:4] / std**2 == pytest.approx((2 * at - before - after) / 1e-8, rel=1e-3)
    below = stats.truncnorm(-np.inf, (limit - curve[:4]) / std, scale=std)
    assert energy[:4] == pytest.approx(below.moment(2) / 2)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.sampled_from([0, 0.5]), st.floats(0, 5), st.floats(0.1, 10), st.floats(-100, 100))
def test_box_cox_inverse_and_derivative_are_consistent(power, offset, unit, y):
    transform = BoxCoxTransform(power, offset, unit, 0.2, 6.0)
    assert transform.inverse_transform(transform(y)) == pytest.approx(y, abs=1e-9)
    assert transform.compute_derivative(y) == pytest.approx(
        (transform(y + 1e-6) - transform(y - 1e-6)) / 2e-6, rel=1e-3
    )


def test_rounding_and_limits_are_detected_with_few_false_positives():
    z = sample_inputs_and_noise(200)[1]
    estimate_resolution, detect_limits = (
        target_resolution.estimate_resolution,
        target_resolution.detect_limits,
    )
    assert [estimate_resolution(y) for y in (z, np.arange(9.0), z.round(), np.maximum(z, 0))] == [0, 0, 1, 0]
    assert detect_limits(np.clip(z, -1, 1.2)) == (-1, 1.2)
    assert detect_limits(np.maximum(z, 0).round()) == (0, np.inf)
    dice = [np.random.default_rng(seed).integers(1, 7, 60).astype(float) for seed in range(100)]
    false_positive_count = sum(detect_limits(y) != target_resolution.NO_LIMITS for y in [z, z.round(), *dice])
    assert false_positive_count <= 2


@pytest.mark.statistical
def test_one_outlier_barely_changes_moments_of_skewed_target():
    x, z = sample_inputs_and_noise(200)
    y = np.exp(x + z)
    clean = vemlib.fit(x, y).predict([0.5])
    for outlier in (1e7, -0.01):
        p = vemlib.fit(x, np.r_[outlier, y[1:]]).predict([0.5])
        assert p.mean() == pytest.approx(clean.mean(), rel=0.3) and p.std() < 3 * clean.std()


def test_chance_skewness_does_not_impose_lower_limit_of_zero():
    x, z = sample_inputs_and_noise(30, 0, 1, seed=0)
    x = 10 * (1 - x**2.5)
    y = 20 - 1.5 * x + z
    assert 0.5 < stats.skew(y) < 0.89
    assert scores.coverage(vemlib.fit(x, y).predict([20]), [-10]) == 1


@pytest.mark.parametrize("draw", [lambda rng: rng.poisson(0.5, 400), lambda rng: rng.random(400) < 0.05])
@pytest.mark.statistical
def test_mean_is_accurate_for_counts_and_rare_events(draw):
    x, y = sample_inputs_and_noise(400)[0], 1.0 * draw(np.random.default_rng(1))
    p = vemlib.fit(x, y).predict(x[:50])
    assert p.mean().mean() == pytest.approx(y.mean(), abs=0.04)
    assert y.max() == 1 or p.atom(0).mean() == pytest.approx(np.mean(y == 0), abs=0.04)


def test_power_law_is_extrapolated():
    _, z = sample_inputs_and_noise(400)
    x = np.exp(1.5 * z[:200])
    p = vemlib.fit(x, np.sqrt(x) * np.exp(0.3 * z[200:])).predict([3 * x.max()])
    assert p.mean() == pytest.approx(np.sqrt(3 * x.max()), rel=0.4)
