"""The claims of the presets and prompts of lessons 9 and 10, except those that the lessons assert themselves."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest
from preset_helpers import (
    FOUR_SEEDS,
    assert_mostly_true,
    get_coverage_percent,
    get_excess_nlpd,
    get_mark,
    get_picture,
    get_pictures,
    get_test_nlpds,
)

import vemlib
from vemlib import baselines, datasets, explore, scores
from vemlib.explore import Edits, Unsuitable
from vemlib.explore.drawing import Scene
from vemlib.explore.explorers._fit_diagnostics import Diagnosis, FitScores, diagnose_fit
from vemlib.explore.explorers.real_data import so2_scene


class ExcessNlpds(NamedTuple):
    """Each method's test NLPD minus the true model's, with one value per sample."""

    short_vem: np.ndarray  # 600 iterations
    long_vem: np.ndarray  # 5,000 iterations
    early_stopping: np.ndarray


class TroughFit(NamedTuple):
    """Properties of a fit around the minimum of the motorcycle data, at 21 ms."""

    min_prediction: float
    fraction_below: float  # of the nearby training points that lie below the median prediction
    interval_width: float


def get_test_nlpd_curve(picture):
    return get_mark(picture, "NLPD", "test")


def get_increase_over_best_nlpd(picture):
    """Return the final test NLPD minus the lowest one during training."""
    return picture.scores["Test NLPD"] - min(get_test_nlpd_curve(picture).y)


def get_gain_over_histogram(picture):
    return picture.scores["Histogram"] - picture.scores["Test NLPD"]


def get_paired_nlpds(size):
    """Return the test NLPDs of V-EM and of early stopping on six samples, with shape (2, 6)."""
    pictures = get_pictures(explore.vem, "fair-rival", range(6), size=size)
    return np.array(
        [picture.scores["Test NLPD"].replace(",", "").split(" | ") for picture in pictures], float
    ).T


def compute_excess_nlpds(size, sample_count):
    """Repeat lesson 9's comparison of V-EM with early stopping, on samples of `size` points."""
    test, rows = datasets.williams(2000, seed=100), []
    for seed in range(sample_count):
        train, validation = datasets.williams(size, seed), datasets.williams(size // 2, seed + 50)
        options = {"validation": (validation.x, validation.y), "restarts": 2, "workers": 1, "progress": False}
        fits = [vemlib.fit(train.x, train.y, "vem", iterations=count, **options) for count in (600, 5000)]
        fits.append(baselines.early_stopped(train.x, train.y, **options))
        rows.append([scores.nlpd(fit.predict(test.x), test.y) for fit in fits])
    return ExcessNlpds(*(np.transpose(rows) - scores.nlpd(test.truth(test.x), test.y)))


def run_code_snippet(picture):
    """Execute the picture's code snippet, and return the values that it prints."""
    printed = []
    exec(picture.code, {"print": printed.append})
    return printed


def measure_trough(picture):
    band, curve, points, _ = picture.panels[0].marks
    is_below = points.y < np.interp(points.x, curve.x, curve.y)
    width = np.interp(21, band.x, (band.upper - band.lower)[-1])
    return TroughFit(curve.y.min(), is_below[abs(points.x - 21) < 3].mean(), width)


@pytest.mark.statistical
def test_most_improvement_occurs_in_first_hundred_iterations():
    for picture in get_pictures(explore.vem, seeds=range(2)):
        curve = get_test_nlpd_curve(picture)
        early_nlpd = np.interp(100, curve.x, curve.y)
        assert curve.y[0] - early_nlpd > early_nlpd - curve.y[-1]


@pytest.mark.statistical
def test_zero_noise_units_score_like_regression_baseline():
    pictures = get_pictures(explore.vem, "constant-noise", iterations=500)
    assert_mostly_true(0.3 < get_excess_nlpd(picture) < 0.75 for picture in pictures)


@pytest.mark.statistical
def test_one_mean_unit_keeps_coverage_with_wider_interval():
    pictures = get_pictures(explore.vem, "too-few-units", iterations=500)
    assert_mostly_true(
        get_excess_nlpd(picture) > 0.12 and get_coverage_percent(picture) >= 92 for picture in pictures
    )


@pytest.mark.statistical
def test_16_points_overfit_while_elbo_increases():
    pictures = get_pictures(explore.vem, size=16, iterations=2000)
    assert_mostly_true(get_increase_over_best_nlpd(picture) > 0.05 for picture in pictures)
    for picture in pictures:
        assert np.diff(get_mark(picture, "Objective", "higher is better").y).min() > 0


@pytest.mark.statistical
def test_validation_selects_better_restart_than_elbo():
    test, advantages = datasets.williams(1000, seed=100), []
    for seed in FOUR_SEEDS:
        train, validation = datasets.williams(32, seed), datasets.williams(16, seed + 50)
        options = {"iterations": 500, "validation": (validation.x, validation.y), "progress": False}
        fits = [vemlib.fit(train.x, train.y, "vem", seed=restart, **options) for restart in range(6)]
        selected = max(fits, key=lambda fit: fit.objective), min(fits, key=lambda fit: fit.validation_nlpd)
        elbo_nlpd, validation_nlpd = (scores.nlpd(fit.predict(test.x), test.y) for fit in selected)
        advantages.append(elbo_nlpd - validation_nlpd)
    assert np.median(advantages) > 0


@pytest.mark.statistical
def test_early_stopping_is_accurate_on_many_points_and_worse_than_vem_on_few():
    pictures = get_pictures(explore.vem, method="ml-stopped")
    assert np.median([get_excess_nlpd(picture) for picture in pictures]) < 0.15
    early_stopping = get_test_nlpds(get_pictures(explore.vem, method="ml-stopped", size=32))
    variational = get_test_nlpds(get_pictures(explore.vem, size=32, iterations=1000))
    assert_mostly_true(variational < early_stopping)


@pytest.mark.statistical
def test_vem_and_early_stopping_are_comparable_on_many_points():
    differences = np.subtract(*get_paired_nlpds(256))
    assert differences.min() < 0 < differences.max() and np.abs(differences).max() < 0.15


@pytest.mark.statistical
def test_vem_usually_beats_early_stopping_on_few_points_and_has_better_worst_case():
    variational, early_stopping = get_paired_nlpds(32)
    assert_mostly_true(variational < early_stopping)
    assert early_stopping.max() > variational.max() + 0.5


@pytest.mark.statistical
def test_long_vem_run_on_few_points_has_worse_median_but_better_worst_case():
    excess = compute_excess_nlpds(32, 10)
    assert np.median(excess.short_vem) < np.median(excess.early_stopping) < np.median(excess.long_vem)
    assert excess.long_vem.max() < excess.early_stopping.max()


@pytest.mark.statistical
def test_long_vem_run_on_many_points_halves_deficit_to_early_stopping():
    short_vem, long_vem, early_stopping = np.mean(compute_excess_nlpds(256, 4), axis=1)
    assert 0 < long_vem - early_stopping < (short_vem - early_stopping) / 2


@pytest.mark.parametrize(
    ("values", "expected_call"),
    [
        ({}, "early_stopped("),
        ({"iterations": 2}, "iterations=2,"),
        ({"size": 8, "data": "motorcycle"}, "early_stopped("),
        (
            {"size": 32, "seed": 3, "noise_units": 2, "edits": Edits({1: (1.0, 1.5)}, ((2.0, 0.0),))},
            "early_stopped(",
        ),
    ],
)
def test_early_stopping_snippet_reproduces_displayed_score(values, expected_call):
    picture = get_picture(explore.vem, method="ml-stopped", **values)
    assert run_code_snippet(picture) == [picture.scores["Test NLPD"]]
    assert expected_call in picture.code
    assert "from vemlib.explore.drawing import Scene" in picture.code
    assert picture.sentence.startswith("Stopped at") == (expected_call == "early_stopped(")


def test_only_early_stopping_holds_out_points():
    picture = get_picture(explore.vem, "fair-rival", size=48, iterations=100)
    assert picture.scores["Test NLPD"] == " | ".join(f"{score:.3f}" for score in run_code_snippet(picture))
    assert len(get_mark(picture, "ML, stopped early", "held out").x) == 16
    assert "held out" not in [mark.label for mark in picture.panels[0].marks]


def test_early_stopping_rejects_non_gaussian_likelihood():
    with pytest.raises(Unsuitable, match="Early stopping is offered for the Gaussian"):
        explore.vem.picture("fair-rival", data="engel", likelihood="lognormal")


@pytest.mark.statistical
def test_overconfidence_is_reported_without_collapse():
    pictures = get_pictures(explore.vem, "overconfident")
    assert_mostly_true(
        "overconfident" in picture.sentence and "collapsed" not in picture.sentence for picture in pictures
    )
    assert_mostly_true(get_increase_over_best_nlpd(picture) > 0.2 for picture in pictures)
    assert_mostly_true(curve.x[np.argmin(curve.y)] < 600 for curve in map(get_test_nlpd_curve, pictures))
    comparison = get_picture(explore.vem, "overconfident", seed=2, compare="ml-stopped")
    vem_sentence, _ = comparison.sentence.split("Stopped")
    assert "overconfident" in vem_sentence


def test_poor_fit_to_real_data_is_compared_with_histogram():
    picture = get_picture(explore.vem, data="engel", likelihood="exponential", iterations=100)
    assert "worse than a histogram" in picture.sentence


@pytest.mark.parametrize(
    ("overrides", "test_point_count", "expected"),
    [
        ({}, 500, None),
        ({"coverage_percent": 90}, 500, None),
        ({"coverage_percent": 88}, 500, Diagnosis.OVERCONFIDENT),
        ({"coverage_percent": 88}, 33, None),
        ({"coverage_percent": 70}, 33, Diagnosis.OVERCONFIDENT),
        ({"test_nlpd": 1.0}, 500, Diagnosis.HIGH_EXCESS_NLPD),
        ({"test_nlpd": np.inf}, 500, Diagnosis.HIGH_EXCESS_NLPD),
        ({"test_nlpd": 1.0, "true_model_nlpd": None}, 500, None),
        ({"train_nlpd": -1.0}, 500, Diagnosis.OVERFITTED),
    ],
)
def test_diagnose_fit_applies_thresholds(overrides, test_point_count, expected):
    good_scores = FitScores(train_nlpd=0.4, test_nlpd=0.5, true_model_nlpd=0.4, coverage_percent=95)
    assert diagnose_fit(replace(good_scores, **overrides), test_point_count) is expected


@pytest.mark.parametrize("data", ["williams", "motorcycle"])
def test_fit_scores_match_scene_scores(data):
    scene = Scene.of(data, 32, seed=0)
    predict = baselines.linear(scene.train.x, scene.train.y).predict
    assert list(FitScores.compute(scene, predict).to_dict().items()) == list(scene.scores(predict).items())


@pytest.mark.statistical
def test_only_gaussian_likelihood_predicts_negative_so2():
    for picture in get_pictures(explore.real_data, "below-zero"):
        density = get_mark(picture, "Shape", "predicted")
        negative_probability = np.trapezoid(density.y[density.x <= 0], density.x[density.x <= 0])
        assert negative_probability > 0.04 and "below zero" in picture.sentence
    for preset in ("rectified", "log-normal"):
        for picture in get_pictures(explore.real_data, preset):
            assert np.min(picture.panels[0].marks[0].lower) >= 0 and "below zero" not in picture.sentence


@pytest.mark.statistical
def test_positive_likelihoods_beat_gaussian_and_histogram():
    gaussian, rectified, log_normal = (
        get_pictures(explore.real_data, preset) for preset in ("below-zero", "rectified", "log-normal")
    )
    assert_mostly_true(get_test_nlpds(rectified) < get_test_nlpds(gaussian))
    assert_mostly_true(get_gain_over_histogram(picture) > 0 for picture in rectified)
    assert_mostly_true(get_test_nlpds(log_normal) < get_test_nlpds(rectified) - 0.03)


@pytest.mark.statistical
def test_pit_histograms_and_nlpd_rank_likelihoods_alike():
    pictures = [
        get_picture(explore.real_data, likelihood=likelihood)
        for likelihood in ("lognormal", "rectified", "gaussian", "exponential")
    ]
    bar_height_stds = np.array([get_mark(picture, "Calibration", "").top.std() for picture in pictures])
    for best, *middle, worst in (bar_height_stds, get_test_nlpds(pictures)):
        assert best < min(middle) and max(middle) < worst and np.ptp(middle) < (worst - best) / 3


def test_histogram_score_matches_library_baseline():
    scene = so2_scene("so2", seed=0)
    prediction = baselines.histogram(scene.train.y, np.arange(101)).predict(scene.test.x)
    picture = get_picture(explore.real_data, "rectified", iterations=0)
    assert picture.scores["Histogram"] == pytest.approx(scores.nlpd(prediction, scene.test.y))


@pytest.mark.statistical
def test_hour_predicts_so2_better_than_wind_speed():
    hour, wind = (
        get_test_nlpds(get_pictures(explore.real_data, "log-normal", input=name, iterations=200))
        for name in ("hour_cos", "wind_speed")
    )
    assert_mostly_true(hour < wind)


@pytest.mark.statistical
def test_twelve_inputs_overfit():
    early, late = (get_pictures(explore.real_data, "all-inputs", iterations=count) for count in (30, 600))
    assert_mostly_true(get_test_nlpds(late) > get_test_nlpds(early) + 0.05)
    assert_mostly_true(
        after.scores["Train NLPD"] < before.scores["Train NLPD"]
        for before, after in zip(early, late, strict=True)
    )


@pytest.mark.statistical
def test_motorcycle_noise_is_low_before_impact():
    def satisfies_claim(picture):
        band = picture.panels[0].marks[0]
        early_width, late_width = np.interp([8, 30], band.x, (band.upper - band.lower)[-1])
        return late_width > 5 * early_width and get_gain_over_histogram(picture) > 0.2

    assert_mostly_true(map(satisfies_claim, get_pictures(explore.real_data, "crash", iterations=1000)))


@pytest.mark.statistical
def test_local_optimum_underfits_motorcycle_trough_and_widens_interval():
    local_optimum, *others = map(measure_trough, get_pictures(explore.real_data, "crash"))
    assert -80 < local_optimum.min_prediction < -30 and local_optimum.fraction_below == 1
    assert_mostly_true(
        trough.min_prediction < -110
        and 0.3 < trough.fraction_below < 0.7
        and trough.interval_width < local_optimum.interval_width / 2
        for trough in others
    )


@pytest.mark.statistical
def test_rectified_likelihood_is_worse_than_histogram_on_engel():
    pictures = get_pictures(explore.real_data, "wrong-mode", iterations=1000)
    assert_mostly_true(get_gain_over_histogram(picture) < 0 for picture in pictures)


def test_positive_likelihood_rejects_motorcycle_data():
    with pytest.raises(Unsuitable, match="negative"):
        explore.real_data.picture("crash", likelihood="lognormal")
