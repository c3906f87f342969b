"""The claims of the presets and prompts of lesson 13."""

import numpy as np
import pytest
from preset_helpers import assert_mostly_true, get_mark, get_picture, get_pictures

import vemlib
from vemlib import explore, scores
from vemlib.explore.explorers import _baseline_methods
from vemlib.explore.explorers.rivals import create_scene, standardise


def parse_score_pair(picture, label):
    """Return the score `label` of the left method and of the right one."""
    left, right = picture.scores[label].replace("−", "-").split(" | ")
    return float(left), float(right)


def compute_crps_ratios(preset, **values):
    """Return the left method's CRPS divided by the right method's, for each seed."""
    pictures = get_pictures(explore.rivals, preset, **values)
    return np.array([np.divide(*parse_score_pair(picture, "Test CRPS")) for picture in pictures])


def get_regional_coverages(preset, method):
    """Return the coverage of `method`, with a row for each seed and a column for each region."""
    return np.array(
        [get_mark(picture, "Coverage", method).y for picture in get_pictures(explore.rivals, preset)]
    )


def count_turning_points(picture, method):
    """Count the median's turning points in the outer quarters of the inputs, where the truth is monotonic."""
    curve = get_mark(picture, method, "median").y
    quarter = len(curve) // 4
    return np.count_nonzero(np.diff(np.diff([curve[:quarter], curve[-quarter:]]) > 0))


@pytest.mark.statistical
def test_explorer_matches_library_fit_in_original_units():
    scene = create_scene("motorcycle", 128, 0)
    fit = vemlib.fit(scene.train.x, scene.train.y, "vem-full", workers=1)
    picture, prediction = get_picture(explore.rivals, data="motorcycle"), fit.predict(scene.test.x)
    band = picture.panels[0].marks[0]
    np.testing.assert_allclose([band.lower, band.upper], fit.predict(scene.grid).interval(), atol=0.5)
    nlpd, _ = parse_score_pair(picture, "Test NLPD")
    crps, _ = parse_score_pair(picture, "Test CRPS")
    assert nlpd == pytest.approx(scores.nlpd(prediction, scene.test.y), abs=0.01)
    assert crps == pytest.approx(scores.crps(prediction, scene.test.y), rel=0.01)


@pytest.mark.parametrize("method", ["quantiles", "conformal", "scaled conformal"])
def test_method_without_density_has_no_nlpd(method):
    picture = get_picture(explore.rivals, left=method, size=32, steps=20)
    assert picture.scores["Test NLPD"].startswith("no density | ")
    assert min(parse_score_pair(picture, "Test CRPS")) > 0


@pytest.mark.statistical
def test_heteroscedastic_gp_corrects_regional_coverage_of_plain_gp():
    assert_mostly_true(compute_crps_ratios("one-noise-level") < 0.93)
    assert_mostly_true(
        row[0] > 0.98 and row[2] < 0.88 for row in get_regional_coverages("one-noise-level", "GP")
    )
    assert get_regional_coverages("one-noise-level", "two GPs").mean(axis=0).min() > 0.89


@pytest.mark.statistical
def test_gp_beats_ensemble_on_few_points_with_constant_noise():
    assert_mostly_true(compute_crps_ratios("gp-at-home") > 1)


@pytest.mark.statistical
def test_beta_nll_beats_gaussian_loss_on_waves():
    assert_mostly_true(compute_crps_ratios("waves-as-noise") > 1.1)


@pytest.mark.statistical
def test_gp_beats_beta_nll_on_waves():
    assert_mostly_true(compute_crps_ratios("waves-as-noise", left="GP") < 0.9)


@pytest.mark.statistical
def test_vem_full_beats_vem_on_waves():
    picture = get_picture(explore.rivals, data="waves", left="vem", right="vem-full")
    vem_nlpd, vem_full_nlpd = parse_score_pair(picture, "Test NLPD")
    assert vem_nlpd > vem_full_nlpd + 1


@pytest.mark.statistical
def test_longer_training_reduces_advantage_of_beta_nll(monkeypatch):
    train = _baseline_methods.generate_dataset("waves", 128, 0)
    test = _baseline_methods.generate_dataset("waves", 1024, 1000)
    x, y = standardise(train.x, train.x), standardise(train.y, train.y)

    def compute_crps(method):
        *_, predict = _baseline_methods.COMPARED_METHODS[method](x, y)
        return scores.crps(predict(standardise(test.x, train.x)), standardise(test.y, train.y))

    default_advantage = compute_crps("ensemble") - compute_crps("β-NLL ensemble")
    assert default_advantage > 0
    monkeypatch.setattr(_baseline_methods, "TRAINING_STEP_COUNT", 2000)
    assert compute_crps("ensemble") - compute_crps("β-NLL ensemble") < 0.75 * default_advantage


@pytest.mark.statistical
def test_gp_oscillates_far_from_discontinuity():
    assert_mostly_true(
        count_turning_points(picture, "GP") >= 2 and count_turning_points(picture, "vem-full") == 0
        for picture in get_pictures(explore.rivals, "sharp-jump")
    )


@pytest.mark.statistical
def test_networks_beat_gp_on_discontinuity():
    assert_mostly_true(compute_crps_ratios("sharp-jump") < 0.95)


@pytest.mark.statistical
def test_quantile_regression_is_slightly_better_on_skewed_noise():
    assert_mostly_true(1 < ratio < 1.08 for ratio in compute_crps_ratios("skewed-noise"))


@pytest.mark.statistical
def test_conformal_coverage_is_only_marginal_unless_scaled():
    plain = get_regional_coverages("marginal-coverage", "conformal")
    scaled = get_regional_coverages("marginal-coverage", "scaled conformal")
    assert abs(plain.mean() - 0.95) < 0.03 and abs(scaled.mean() - 0.95) < 0.03
    assert np.ptp(plain.mean(axis=1)) > 0.02
    assert_mostly_true(row[0] > 0.99 and row[2] < 0.93 for row in plain)
    assert np.ptp(scaled.mean(axis=0)) < np.ptp(plain.mean(axis=0)) / 2
