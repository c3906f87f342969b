"""Predictions lie on the support of the target: integers, ratings, 0 and 1, or an interval."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit

import vemlib
from vemlib import scores
from vemlib.methods.committee.bijections import LogitTransform, ThresholdTransform
from vemlib.methods.vem_full.censoring import compute_truncated_moments
from vemlib.preprocessing.target_support import infer_target_type

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, 120)
TARGETS = {
    "binary": RNG.binomial(1, expit(3 * X)),
    "ordinal": 1 + np.searchsorted([-1, -0.7, 0.2, 1], X + RNG.normal(0, 0.7, 120)),
    "count": RNG.poisson(np.exp(1 + 2 * X)),
    "integer": np.round(20 * X + RNG.normal(0, 5, 120)),
    "proportion": RNG.beta(20 * expit(1 + 3 * X), 20 * expit(-1 - 3 * X)),
    "continuous": RNG.normal(X),
}
INTEGERS = np.arange(-150.0, 400)[:, None]


@pytest.fixture(scope="module", params=["binary", "ordinal", "count", "integer"])
def discrete_prediction(request):
    return vemlib.fit(X, TARGETS[request.param], iterations=15, restarts=1).predict([-0.9, 0.1, 0.9])


@pytest.mark.parametrize("name", TARGETS)
def test_target_type_is_inferred(name):
    assert infer_target_type(TARGETS[name].astype(float)) == name


@pytest.mark.parametrize("y", [[1, 3, 2], [0.1, 0.5, 0.5], [10, 20, 20, 40], [1, 2, 2, 10**5], [4, 4, 4]])
def test_small_samples_coarse_grids_and_wide_ranges_are_continuous(y):
    assert infer_target_type(np.array(y, dtype=float)) == "continuous"


def test_mass_cdf_and_moments_agree_with_sums_over_the_integers(discrete_prediction):
    p = discrete_prediction
    mass = p.pmf(INTEGERS)
    np.testing.assert_allclose(mass.cumsum(axis=0), p.cdf(INTEGERS + 0.7), atol=1e-6)
    np.testing.assert_allclose(mass.sum(axis=0), 1, atol=1e-6)
    np.testing.assert_allclose(p.sf(1), mass[INTEGERS[:, 0] > 1].sum(axis=0), atol=1e-6)
    assert not p.pmf(0.5).any() and scores.nlpd(p, [1, 1, 1]) == pytest.approx(-np.log(p.pmf(1)).mean())
    mean = (INTEGERS * mass).sum(axis=0)
    np.testing.assert_allclose(p.mean(), mean, atol=2e-3)
    np.testing.assert_allclose(p.var(), ((INTEGERS - mean) ** 2 * mass).sum(axis=0), rtol=0.01)
    crps = np.sum((p.cdf(INTEGERS) - (INTEGERS >= 2)) ** 2, axis=0)
    np.testing.assert_allclose(scores.crps(p, [2, 2, 2], each=True), crps, rtol=1e-3)


def test_quantiles_and_samples_are_integers_that_follow_the_cdf(discrete_prediction):
    p = discrete_prediction
    for q in [1e-5, 1e-3, 0.025, 0.4, 0.975, 0.999, 1 - 1e-5]:
        assert p.ppf(q).tolist() == INTEGERS[(p.cdf(INTEGERS) >= q).argmax(axis=0), 0].tolist()
    samples = p.rvs(2000, random_state=0)
    assert (samples == samples.round()).all()
    np.testing.assert_allclose((samples <= p.median()).mean(axis=0), p.cdf(p.median()), atol=0.04)


def test_a_rating_scale_is_soft_unless_bounds_are_given():
    fit = vemlib.fit(X, TARGETS["ordinal"], iterations=15, restarts=1)
    p = fit.predict([-3, 3])
    assert "a rating from 1 to 5" in fit.summary()
    assert np.min(p.interval(0.95)) == 1 and np.max(p.interval(0.95)) == 5
    assert 0 < p.pmf(6)[1] < 0.01 and 0 < p.pmf(0)[0] < 0.01 and not p.pmf(-1).any()
    bounded = vemlib.fit(X, TARGETS["ordinal"], iterations=15, restarts=1, bounds=(1, 5)).predict([-3, 3])
    assert bounded.ppf([[0], [1]]).tolist() == [[1, 1], [5, 5]] and not bounded.pmf([0, 6]).any()


@pytest.mark.statistical
def test_probabilities_are_close_to_the_true_ones_and_counts_exceed_the_training_range():
    rng, grid = np.random.default_rng(1), np.linspace(-0.8, 0.8, 5)
    x = rng.uniform(-1, 1, 600)
    binary = vemlib.fit(x, rng.random(600) < expit(3 * x)).predict(grid)
    np.testing.assert_allclose(binary.pmf(1), expit(3 * grid), atol=0.07)
    assert binary.ppf([[0], [1]]).tolist() == [[0] * 5, [1] * 5]
    y = rng.poisson(np.exp(1 + 1.5 * x))
    counts = vemlib.fit(x, y)
    np.testing.assert_allclose(
        counts.predict(grid).sf(2), stats.poisson.sf(2, np.exp(1 + 1.5 * grid)), atol=0.06
    )
    assert counts.predict([2]).interval(0.95)[1] > y.max()


@pytest.mark.parametrize(("scale", "options"), [(1, {}), (100, {"bounds": (0, 100)})])
def test_a_bounded_target_stays_within_its_bounds(scale, options):
    p = vemlib.fit(X, scale * TARGETS["proportion"], iterations=15, restarts=1, **options).predict(
        [-5, 0, 1, 5]
    )
    low, high = p.interval(0.9999)
    assert low.min() >= 0 and high.max() <= scale and (p.cdf(scale) == pytest.approx(1))


def test_target_type_overrides_the_inference():
    p = vemlib.fit(X, TARGETS["binary"], iterations=5, restarts=1, target_type="continuous").predict([0])
    assert not p.is_discrete and p.pdf(0.5) > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target_type": "count"}, "y must be within its bounds, from 0 to inf"),
        ({"target_type": "integer"}, "y must be an integer for target_type='integer'"),
        ({"target_type": "rating"}, "target_type must be one of"),
        ({"bounds": (0, 1)}, "y must be within its bounds, from 0 to 1"),
        ({"bounds": (1, 0)}, "bounds must have low < high"),
        ({"bounds": 3}, "bounds must be a pair"),
        ({"bounds": (-9, 9), "method": "vem"}, "bounds needs the method 'committee', not 'vem'"),
        ({"bounds": (0, 9), "likelihood": "lognormal"}, "bounds needs the likelihood None or 'gaussian'"),
    ],
)
def test_invalid_option_raises_descriptive_error(options, message):
    with pytest.raises(ValueError, match=message):
        vemlib.fit(X, TARGETS["continuous"], **options)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.floats(-25, 25), st.floats(0.01, 10) | st.just(np.inf), st.sampled_from([-1, 1]))
def test_truncated_moments_match_scipy(start, width, sign):
    lower, upper = sorted([sign * start, sign * (start + width)])
    mean, second_moment, information = compute_truncated_moments(np.array(lower), np.array(upper))
    expected_mean, expected_variance = stats.truncnorm.stats(lower, upper)
    assert (mean, second_moment - mean**2, 1 - information) == pytest.approx(
        (expected_mean, expected_variance, expected_variance), abs=1e-6
    )


@pytest.mark.parametrize(
    "transform",
    [LogitTransform(-1, 7, 0.01), ThresholdTransform(np.arange(1.5, 5), np.array([-2, -1.6, 0.3, 1]))],
)
def test_transform_is_invertible_and_has_the_derivative_of_finite_differences(transform):
    y = np.linspace(-3.03, 9.03, 50)
    np.testing.assert_allclose(transform.inverse_transform(transform(y)), y, atol=1e-9)
    slopes = (transform(y + 1e-6) - transform(y - 1e-6)) / 2e-6
    np.testing.assert_allclose(transform.compute_derivative(y), slopes, rtol=1e-5)
