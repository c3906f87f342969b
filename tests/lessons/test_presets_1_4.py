"""The claims of the presets and prompts of lessons 1 to 4, except those that the lessons assert themselves."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from preset_helpers import assert_mostly_true, get_coverage_percent, get_mark, get_picture, get_pictures

from vemlib import datasets, explore, polynomial
from vemlib.explore import Edits
from vemlib.explore.explorers._polynomials import sample_sine


def get_test_rms(picture):
    return picture.scores["Test RMS"]


def compute_fit_std(picture):
    """Return the standard deviation of the fits to other samples, pooled over 0 ≤ x ≤ 1."""
    fits = get_mark(picture, "Degree", "other fits")
    is_in_range = (fits.x >= 0) & (fits.x <= 1)
    return np.sqrt(fits.y[:, is_in_range].var(axis=0).mean())


def compute_fit_bias(picture):
    """Return the RMS distance between the mean of the fits to other samples and the true function."""
    fits = get_mark(picture, "Degree", "other fits")
    is_in_range = (fits.x >= 0) & (fits.x <= 1)
    return polynomial.rms(fits.y[:, is_in_range].mean(axis=0), np.sin(2 * np.pi * fits.x[is_in_range]))


def compute_credible_width(picture):
    """Return the median width of the 95% credible interval for the mean function."""
    band = get_mark(picture, "Degree", "95% for the curve")
    return np.median(band.upper - band.lower)


def get_selected_degree(picture):
    return get_mark(picture, "Error", "validation").y.argmin()


# Each claim takes `draw`, which returns the preset's picture for one seed, with optional control overrides.
CLAIMS = {
    "curve_fitting": {
        "underfit": lambda draw: (
            "underfits" in draw().sentence and get_test_rms(draw()) > get_test_rms(draw(degree=3))
        ),
        "overfit": lambda draw: (
            draw().scores["Train RMS"] < 1e-6 and get_test_rms(draw()) > get_test_rms(draw(degree=3))
        ),
        "more-data": lambda draw: get_test_rms(draw()) < min(0.35, get_test_rms(draw(size=10))),
        "resamples": lambda draw: compute_fit_std(draw()) > 2 * compute_fit_std(draw(degree=3)),
        "random-inputs": lambda draw: get_test_rms(draw()) > 5 * get_test_rms(draw(inputs="even")),
    },
    "regularisation": {
        "weak-penalty": lambda draw: compute_fit_std(draw()) > 2 * compute_fit_bias(draw()),
        "strong-penalty": lambda draw: (
            compute_fit_bias(draw()) > 2 * compute_fit_std(draw()) and "underfits" in draw().sentence
        ),
        "big-model": lambda draw: (
            get_test_rms(draw()) < min(0.42, get_test_rms(draw(degree=9, log_ridge=-40)))
        ),
    },
    "cross_validation": {
        "one-fold": lambda draw: (
            "After 1 of 4" in draw().sentence and len(get_mark(draw(), "Fold", "held out").x) == 5
        ),
        "two-folds": lambda draw: draw().scores["Validation RMS"] > 10 * get_test_rms(draw()),
        "leave-one-out": lambda draw: get_mark(draw(), "Error", "test").y[get_selected_degree(draw())] < 0.42,
    },
    "bayesian": {
        "few-points": lambda draw: (
            compute_credible_width(draw()) > 1.4 * compute_credible_width(draw(size=10))
        ),
        "many-points": lambda draw: (
            compute_credible_width(draw()) < 0.15 and 92 <= get_coverage_percent(draw()) <= 98
        ),
        "narrow-prior": lambda draw: (
            compute_credible_width(draw()) < compute_credible_width(draw(prior_std=30))
            and get_coverage_percent(draw()) < 80
        ),
        "wrong-noise": lambda draw: (
            40 < get_coverage_percent(draw()) < 60 and get_coverage_percent(draw(size=500)) < 60
        ),
    },
}
for_each_preset = pytest.mark.parametrize(
    ("name", "preset"), [(name, preset) for name in CLAIMS for preset in getattr(explore, name).presets]
)


def evaluate_claim(name, preset, seed):
    return CLAIMS[name][preset](partial(get_picture, getattr(explore, name), preset, seed=seed))


@for_each_preset
def test_preset_claim_holds_for_default_seed(name, preset):
    assert evaluate_claim(name, preset, seed=0)


@pytest.mark.statistical
@for_each_preset
def test_preset_claim_holds_for_most_other_seeds(name, preset):
    assert_mostly_true((evaluate_claim(name, preset, seed) for seed in range(1, 21)), max_failure_count=6)


@pytest.mark.parametrize("evenly_spread", [True, False])
def test_larger_sample_extends_smaller_sample(evenly_spread):
    large = sample_sine(500, 3, evenly_spread=evenly_spread)
    assert len(np.unique(large.x)) == 500
    for size in [1, 4, 10, 11, 30]:
        small = sample_sine(size, 3, evenly_spread=evenly_spread)
        assert_allclose([small.x, small.y], [large.x[:size], large.y[:size]])


def test_default_sample_equals_ten_points_dataset():
    sample = sample_sine(10, 0)
    assert_allclose(sample.y[sample.x.argsort()], datasets.ten_points().y)


@pytest.mark.parametrize("folds", [3, 40])
def test_validation_curve_matches_polynomial_select(folds):
    data = sample_sine(20, 2)
    expected = polynomial.select(data.x, data.y, polynomial.s_fold(20, min(folds, 20), 2), range(10)).errors
    picture = get_picture(explore.cross_validation, folds=folds, seed=2)
    assert_allclose(get_mark(picture, "Error", "validation").y, expected[:, 0])


def test_degree_three_gives_largest_drop_in_test_error():
    improvements = -np.diff(get_mark(get_picture(explore.curve_fitting), "Error", "test").y)
    assert improvements.argmax() == 2 and abs(improvements[1]) < 0.02


@pytest.mark.parametrize(("degree", "min_change", "max_change"), [(3, 0, 0.3), (9, 3, 5)])
def test_sensitivity_to_dragged_point_grows_with_degree(degree, min_change, max_change):
    sample = sample_sine(10, 0)
    edits = Edits({2: (sample.x[2], sample.y[2] + 1)})
    before = get_mark(get_picture(explore.curve_fitting, degree=degree), "Degree", "fit")
    after = get_mark(get_picture(explore.curve_fitting, degree=degree, edits=edits), "Degree", "fit")
    is_in_range = (before.x >= 0) & (before.x <= 1)
    assert min_change < np.abs(after.y - before.y)[is_in_range].max() < max_change


def test_lesson_2_prompts():
    draw = partial(get_picture, explore.regularisation)
    for log_ridge in (-22, -8):
        assert 10 < draw(log_ridge=log_ridge).scores["Largest coefficient"] < 5000
    assert get_test_rms(draw(log_ridge=-40, degree=20)) > 2


@pytest.mark.statistical
def test_selected_degree_varies_by_sample_but_is_nearly_optimal():
    pictures = get_pictures(explore.cross_validation, seeds=range(20))
    test_errors = np.array([get_mark(picture, "Error", "test").y for picture in pictures])
    selected_degrees = [get_selected_degree(picture) for picture in pictures]
    assert len(set(selected_degrees)) > 2
    assert np.median(test_errors[range(20), selected_degrees] - test_errors.min(axis=1)) < 0.015


def test_lesson_4_prompts():
    draw = partial(get_picture, explore.bayesian)
    band = get_mark(draw(prior_std=0.3), "Degree", "95% for the curve")
    truth = np.sin(2 * np.pi * band.x)
    assert np.mean((band.lower < truth) & (truth < band.upper)) < 0.3
    assert np.ptp([draw(prior_std=std).scores["Test NLPD"] for std in (10, 100, 1e4)]) < 0.06
    epistemic = get_mark(draw(prior_std=1e5), "Uncertainty", "epistemic: curve")
    is_in_range = (epistemic.x >= 0) & (epistemic.x <= 1)
    assert abs(epistemic.x[is_in_range][epistemic.y[is_in_range].argmax()] - 0.5) > 0.5 - 1 / 9
