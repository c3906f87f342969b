"""The committee learns skewed, heavy-tailed and multimodal noise, and still down-weights an isolated error."""

import numpy as np
import pytest
from scipy import integrate, stats

import vemlib
from vemlib import scores
from vemlib.methods.committee.noise_mixture import find_isolated_outliers, select_noise_mixture


def test_em_recovers_a_known_mixture_and_bic_rejects_a_second_component_for_gaussian_noise():
    rng = np.random.default_rng(0)
    residuals = np.where(rng.random(2000) < 0.3, rng.normal(4, 0.5, 2000), rng.normal(0, 1, 2000))
    mixture = select_noise_mixture(residuals, np.ones(2000), 0.05)
    order = np.argsort(mixture.means)
    parameters = np.array([mixture.weights, mixture.means, mixture.stds])[:, order]
    np.testing.assert_allclose(parameters, [[0.7, 0.3], [0, 4], [1, 0.5]], atol=0.06)
    assert select_noise_mixture(rng.standard_normal(2000), np.ones(2000), 0.05) is None


def test_only_extreme_residuals_without_similar_ones_are_outliers():
    residuals = np.array([0.1, -2, 5, 40, 50, 90, 1e4, -45, -50])
    assert residuals[find_isolated_outliers(residuals)].tolist() == [1e4, -45, -50]


@pytest.mark.statistical
def test_rare_large_values_are_modelled_and_an_isolated_error_is_listed():
    rng = np.random.default_rng(1)
    x, y = rng.random(500), rng.normal(100, 10, 500)
    y[:25] = rng.uniform(2000, 8000, 25)
    expected_mean = y.mean()
    y[77] = 1e7
    fit = vemlib.fit(x, y)
    prediction = fit.predict([0.3, 0.7])
    np.testing.assert_allclose(prediction.sf(1000), 0.05, atol=0.015)
    np.testing.assert_allclose(prediction.mean(), expected_mean, rtol=0.2)
    assert "isolated outliers (rows counted from 0): 77." in fit.summary()


@pytest.mark.statistical
def test_bimodal_noise_is_calibrated_and_consistent_with_quadrature():
    rng = np.random.default_rng(2)
    x = rng.random(2400)
    y = 2 * x + rng.normal(0, 0.3, 2400) + 3 * (rng.random(2400) < 0.4)
    fit = vemlib.fit(x[:400], y[:400])
    assert stats.kstest(scores.pit(fit.predict(x[400:]), y[400:]), "uniform").statistic < 0.07

    prediction, grid = fit.predict([0.5]), np.linspace(-6, 12, 4001)
    density = prediction.pdf(grid[:, None])[:, 0]
    mean = integrate.trapezoid(grid * density, grid)
    assert prediction.pdf(2.5) < prediction.pdf(1) / 20
    assert prediction.mean() == pytest.approx(mean, abs=1e-3)
    assert prediction.var() == pytest.approx(
        integrate.trapezoid((grid - mean) ** 2 * density, grid), rel=1e-2
    )
    assert prediction.curve_std() < 0.2 * prediction.noise_std()  # The distance between the modes is noise.


@pytest.mark.statistical
def test_a_curve_is_recovered_under_bimodal_noise():
    rng, grid = np.random.default_rng(0), np.linspace(-0.9, 0.9, 7)
    x = rng.uniform(-1, 1, 400)
    p = vemlib.fit(x, 2 * np.sin(3 * x) + rng.normal(0, 0.3, 400) + 3 * (rng.random(400) < 0.5)).predict(grid)
    np.testing.assert_allclose(p.ppf(0.25), 2 * np.sin(3 * grid), atol=0.2)  # the centre of the lower mode


def test_public_attributes_are_in_the_units_of_y():
    rng = np.random.default_rng(3)
    x = rng.uniform(0, 2, 150)
    fit = vemlib.fit(x, 500 * np.exp(x + rng.normal(0, 0.08, 150)))
    prediction = fit.predict([1.0])
    assert {transform for _, transform, _ in fit.members} - {"y"}
    np.testing.assert_allclose(prediction.location, 500 * np.e, rtol=0.1)  # A line in √y is 8% too high.
    np.testing.assert_allclose(np.exp(-prediction.u_mean / 2), 0.08 * 500 * np.e, rtol=0.35)
    assert (np.sqrt(prediction.curve_variance) > 1).all() and (np.sqrt(prediction.curve_variance) < 60).all()
