"""The default fit is accurate and calibrated, and robust to degenerate data. Any NumPy warning fails a test."""

import numpy as np
import pytest
from scipy import stats
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import vemlib
from vemlib import datasets, scores
from vemlib.likelihoods import LIKELIHOODS
from vemlib.sklearn import VEMRegressor, negative_nlpd

TRAIN, TEST = datasets.williams(256, seed=0), datasets.williams(4000, seed=99)
X, Y = TRAIN.x[:100], TRAIN.y[:100]
RNG = np.random.default_rng(0)

pytestmark = pytest.mark.statistical


@pytest.mark.parametrize(
    "generator", [datasets.williams, datasets.sine, datasets.goldberg, datasets.yuan_wahba]
)
def test_nlpd_and_coverage_are_close_to_true_model(generator):
    test = generator(4000, seed=99)
    predictions = [
        vemlib.fit(train.x, train.y).predict(test.x)
        for train in (generator(384, seed=seed) for seed in range(5))
    ]
    assert (
        np.mean([scores.nlpd(p, test.y) for p in predictions])
        < scores.nlpd(test.truth(test.x), test.y) + 0.04
    )
    assert 0.93 < np.mean([scores.coverage(p, test.y) for p in predictions]) < 0.97


def test_lognormal_likelihood_recovers_lognormal_data():
    p = vemlib.fit(TRAIN.x, np.exp(TRAIN.y), likelihood="lognormal").predict(TEST.x)
    truth = stats.lognorm(TEST.truth(TEST.x).std(), scale=np.exp(TEST.truth(TEST.x).mean()))
    assert scores.nlpd(p, np.exp(TEST.y)) < scores.nlpd(truth, np.exp(TEST.y)) + 0.08


def test_epistemic_uncertainty_grows_in_regions_without_data():
    data = datasets.sine(300, seed=0)
    kept = np.abs(data.x - 0.5) > 0.25
    p = vemlib.fit(data.x[kept], data.y[kept]).predict([0.12, 0.45, 2.0])
    inside, gap, beyond = p.curve_std()
    assert inside < 0.08 and gap > 2 * inside and beyond > 4 * inside
    assert p.noise_std()[0] == pytest.approx(0.3, abs=0.06)


def test_fit_converges_before_iteration_limit():
    assert vemlib.fit(TRAIN.x, TRAIN.y, iterations=1000).iteration < 200


@pytest.mark.parametrize(("point_count", "input_count"), [(100, 5), (30, 60), (40, 2000)])
def test_fit_does_not_overfit_pure_noise(point_count, input_count):
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(point_count + 500, input_count)), rng.normal(size=point_count + 500)
    p = vemlib.fit(x[:point_count], y[:point_count]).predict(x[point_count:])
    assert scores.nlpd(p, y[point_count:]) < scores.nlpd(stats.norm(), y[point_count:]) + 0.2


DEGENERATE_DATA = {
    "constant y": (X, np.full(100, 3.0)),
    "all zero": (X, np.zeros(100)),
    "constant x": (np.ones(100), Y),
    "a constant input": (np.c_[X, np.full(100, 0.1)], Y),
    "a duplicated input": (np.c_[X, X], Y),
    "no noise": (X, np.sin(X)),
    "one point": (X[:1], Y[:1]),
    "five points": (X[:5], Y[:5]),
    "more inputs than points": (RNG.random((15, 30)), Y[:15]),
    "rounded targets": (X, np.round(Y)),
    "half zeros": (X, Y * (RNG.random(100) < 0.5)),
    "huge x": (X + 1e9, Y),
    "tiny y": (X, 1e-9 * Y),
    "an outlier in x": (np.r_[1e6, X[1:]], Y),
}


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
@pytest.mark.parametrize("name", DEGENERATE_DATA)
def test_degenerate_data_give_finite_predictions(name, likelihood):
    x, y = DEGENERATE_DATA[name]
    y = y if likelihood == "gaussian" else np.abs(y)
    fit = vemlib.fit(x, y, likelihood=likelihood, restarts=1)
    near, far = fit.predict(x), fit.predict(np.concatenate([1e3 * x + 50, -1e30 * x]))
    assert np.isfinite(fit.objective) and np.isfinite(near.logpdf(y)).all()
    assert np.isfinite([far.mean(), far.std(), *far.interval()]).all()
    assert np.mean(y <= near.ppf(0.975)) >= 0.9
    assert np.median(near.interval(0.5)[1]) <= 3 * np.abs(y).max() + 1e-3


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
@pytest.mark.parametrize("zero_fraction", [0.3, 0.5, 0.7, 0.9])
def test_many_zeros_do_not_turn_the_other_targets_into_outliers(zero_fraction, likelihood):
    rng = np.random.default_rng(0)
    x, y = rng.random(1300), np.abs(rng.normal(size=1300)) * (rng.random(1300) > zero_fraction)
    upper_quantile = (
        vemlib.fit(x[:300], y[:300], likelihood=likelihood, restarts=1).predict(x[300:]).ppf(0.975)
    )
    assert np.mean(y[300:] <= upper_quantile) > 0.88 and np.median(upper_quantile) < 5


def test_rounded_targets_do_not_collapse_the_noise():
    assert vemlib.fit(X, np.round(Y)).predict(X).std().min() > 0.25  # rounding alone has sd 0.29


@pytest.mark.parametrize("size", [20 * TRAIN.y.std(), -1e3, 1e6])
def test_one_outlier_barely_changes_predictions(size):
    contaminated = TRAIN.y + size * (np.arange(256) == 17)
    clean, p = vemlib.fit(TRAIN.x, TRAIN.y).predict(TEST.x), vemlib.fit(TRAIN.x, contaminated).predict(TEST.x)
    assert scores.nlpd(p, TEST.y) < scores.nlpd(clean, TEST.y) + 0.1
    assert np.abs(p[:300].median() - clean[:300].median()).mean() < 0.03


def test_adapter_passes_scikit_learn_estimator_checks():
    reason = "repeated rows are dependent observations, so a weight of 2 is not the same as a copy"
    expected_failures = {"check_sample_weight_equivalence_on_dense_data": reason}
    results = check_estimator(VEMRegressor(), on_skip=None, expected_failed_checks=expected_failures)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_grid_search_over_pipeline_selects_heteroscedastic_noise():
    pipeline = make_pipeline(StandardScaler(), VEMRegressor(restarts=1))
    search = GridSearchCV(pipeline, {"vemregressor__noise_units": [0, 4]}, scoring=negative_nlpd, cv=3)
    search.fit(TRAIN.x[:, None], TRAIN.y)
    assert search.best_params_ == {"vemregressor__noise_units": 4}
