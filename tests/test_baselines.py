"""The baseline models, against closed forms and SciPy."""

import numpy as np
import pytest
from scipy import stats

from vemlib import baselines, datasets, scores

DATA, HELD_OUT = datasets.williams(80, seed=0), datasets.williams(2000, seed=99)
X, Y = DATA.x, np.abs(DATA.y)


def test_linear_baseline_matches_closed_form_student_t():
    x = np.random.default_rng(1).normal(size=(12, 2)) * [1e-6, 1e6] + [0, 1e9]
    design = np.column_stack([np.ones(12), (x - x.mean(axis=0)) / x.std(axis=0)])
    train, test = design[:8], design[8:]
    weights, [residual_sum], *_ = np.linalg.lstsq(train, Y[:8])
    scale = np.sqrt(residual_sum / 5 * (1 + np.diag(test @ np.linalg.inv(train.T @ train) @ test.T)))
    for equivalent_x in (x, np.column_stack([x, x[:, 0] * 3, np.ones(12)])):
        prediction = baselines.linear(equivalent_x[:8], Y[:8]).predict(equivalent_x[8:])
        np.testing.assert_allclose(
            prediction.logpdf(Y[8:12]), stats.t(5, test @ weights, scale).logpdf(Y[8:12])
        )
    with pytest.raises(ValueError, match="more rows than its 3 weights"):
        baselines.linear(x[:3], Y[:3])


def test_constant_noise_network_fits_mean_with_one_noise_level():
    train, validation = datasets.sine(200, seed=0), datasets.sine(100, seed=1)
    fit = baselines.constant_noise_network(train.x, train.y, (validation.x, validation.y), restarts=3)
    p = fit.predict(validation.x)
    assert np.ptp(p.std()) == 0 and p.std()[0] == pytest.approx(0.3, abs=0.05)
    assert np.std(p.mean() - np.sin(2 * np.pi * validation.x)) < 0.1
    assert 0 < fit.iteration < 100


def test_histogram_adds_half_a_count_to_each_bin():
    p = baselines.histogram([0.2, 0.4, 2.5], edges=[0, 1, 2, 4]).predict([10, 20, 30])
    assert p.pdf([0.5, 1.5, 3]) == pytest.approx(np.array([2.5, 0.5, 1.5 / 2]) / 4.5)
    assert np.isfinite(scores.nlpd(baselines.histogram(DATA.y).predict(HELD_OUT.x), HELD_OUT.y))


def test_histogram_agrees_with_scipy():
    histogram = baselines.histogram(DATA.y)
    actual, expected = (
        histogram.predict(X),
        stats.rv_histogram((histogram.counts, histogram.edges), density=False),
    )
    y, q = np.linspace(-30, 30, len(X)), np.linspace(0, 1, len(X))
    for name, argument in [("pdf", y), ("logpdf", y), ("cdf", y), ("ppf", q)]:
        assert getattr(actual, name)(argument) == pytest.approx(getattr(expected, name)(argument))
    for name in ["mean", "median", "std"]:
        assert getattr(actual, name)() == pytest.approx(np.full(len(X), getattr(expected, name)()))
    assert np.array(actual.interval(0.9))[:, 0] == pytest.approx(expected.interval(0.9))
    assert actual.logpdf(y[:, None]).shape == y.shape


def test_target_on_last_histogram_edge_has_positive_density():
    assert baselines.histogram([0, 2], edges=[0, 1, 2]).predict([0]).pdf(2) == 0.5


def test_histogram_rejects_bin_count_as_edges():
    with pytest.raises(ValueError, match="not the number of bins"):
        baselines.histogram(Y, edges=10)
