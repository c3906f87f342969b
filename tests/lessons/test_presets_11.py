"""The claims of the presets and prompts of lesson 11."""

import numpy as np
import pytest
from preset_helpers import assert_mostly_true, get_mark, get_panel, get_picture, get_pictures

import vemlib
from vemlib import datasets, explore
from vemlib.explore.drawing import Scene
from vemlib.explore.explorers.remedy import describe_failures, scene_with_gap, summarise_fit


def get_final_elbo(picture, method):
    return get_mark(picture, "The bound", method).y[-1]


def get_final_nlpd(picture, method):
    return get_mark(picture, "Test NLPD", method).y[-1]


def get_prediction_band(picture, method):
    return get_panel(picture, method).marks[0]


def compute_truth_coverage(picture, method, select_inputs):
    """Return the fraction of the true mean function inside the prediction interval, where `select_inputs(x)`."""
    band, truth = get_prediction_band(picture, method), get_mark(picture, "vem", "truth")
    mask = select_inputs(band.x)
    assert mask.any()
    return np.mean(((band.lower[0] < truth.y) & (truth.y < band.upper[0]))[mask])


def get_curve_std(picture, x):
    """Return vem-full's posterior standard deviation of the mean function at `x`."""
    band = get_mark(picture, "vem-full", "curve ± 2 sd")
    return np.interp(x, band.x, band.upper - band.lower) / 4


def test_explorer_matches_library_fit_of_vem_full():
    scene = scene_with_gap("sine", 64, 0.4, 0, seed=2)
    fit = vemlib.fit(scene.train.x, scene.train.y, "vem-full", seed=2, workers=1)
    band = get_prediction_band(get_picture(explore.remedy, "gap", iterations=120), "vem-full")
    np.testing.assert_allclose(
        [band.lower[0], band.upper[0]], fit.predict(scene.grid).interval(0.95), atol=1e-6
    )


@pytest.mark.parametrize("name", ["sine", "williams", "bump"])
def test_gap_is_empty_and_larger_sample_extends_smaller_sample(name):
    small, large = (scene_with_gap(name, size, 0.6, 0, seed=0).train for size in (16, 256))
    assert len(large.y) == 256 and np.abs(large.x / large.x_range[1] - 0.5).min() >= 0.3
    np.testing.assert_allclose([small.x, small.y], [large.x[:16], large.y[:16]])


@pytest.mark.statistical
def test_newton_beats_vem_after_ten_iterations():
    for picture in get_pictures(explore.remedy, "newton-is-fast"):
        assert get_final_elbo(picture, "vem-newton") > get_final_elbo(picture, "vem") + 0.3
        assert get_final_nlpd(picture, "vem-newton") < get_final_nlpd(picture, "vem") - 0.2


@pytest.mark.statistical
def test_method_with_highest_elbo_has_worst_test_nlpd():
    def has_worst_nlpd(picture):
        other_nlpds = [get_final_nlpd(picture, method) for method in ("vem", "vem-full")]
        return get_final_nlpd(picture, "vem-newton") > max(other_nlpds)

    pictures = get_pictures(explore.remedy, "vem-overfits", iterations=500)
    assert_mostly_true(
        get_final_elbo(picture, "vem-newton") > get_final_elbo(picture, "vem") for picture in pictures
    )
    assert_mostly_true(map(has_worst_nlpd, pictures))
    assert_mostly_true(
        "vem-newton" in picture.sentence.partition("although not collapsed:")[2] for picture in pictures
    )


@pytest.mark.statistical
def test_vem_slightly_beats_vem_full_on_default_sample():
    picture = get_picture(explore.remedy, "vem-overfits")
    assert 0 < get_final_nlpd(picture, "vem-full") - get_final_nlpd(picture, "vem") < 0.2
    assert picture.sentence.endswith("although not collapsed: vem-newton.")
    assert "Collapsed" not in picture.sentence


@pytest.mark.statistical
def test_newton_does_not_collapse_on_every_sample_of_12_points():
    train = datasets.williams(12, seed=1)
    *_, fit = vemlib.learn(train.x, train.y, "vem-newton", mean_units=8, iterations=1000)
    assert not fit.collapsed


def test_sentence_reports_no_failure_for_good_fits():
    sentence = get_picture(explore.remedy, size=128, iterations=200).sentence
    assert "The lowest NLPD" in sentence and "collapsed" not in sentence.lower()


def test_sentence_reports_collapsed_fit():
    scene = Scene.of("williams", 12, seed=0)
    *_, fit = vemlib.learn(scene.train.x, scene.train.y, "vem-newton", iterations=1000)
    assert describe_failures([summarise_fit(scene, fit)]) == " Collapsed: vem-newton."


@pytest.mark.statistical
def test_epistemic_std_increases_in_gap():
    def satisfies_claim(picture):
        return get_curve_std(picture, 0.5) > 2 * max(
            get_curve_std(picture, 0.15), get_curve_std(picture, 0.85)
        )

    assert_mostly_true(map(satisfies_claim, get_pictures(explore.remedy, "gap", iterations=120)))


@pytest.mark.statistical
def test_only_vem_full_covers_truth_when_extrapolating():
    pictures = get_pictures(explore.remedy, "beyond")

    def compute_coverages(method):
        return np.array(
            [compute_truth_coverage(picture, method, lambda x: abs(x - 0.5) > 0.5) for picture in pictures]
        )

    assert_mostly_true(compute_coverages("vem-full") > 0.85)
    assert_mostly_true(np.maximum(compute_coverages("vem"), compute_coverages("vem-newton")) < 0.75)
    for method in ("vem", "vem-newton"):
        assert_mostly_true(
            get_final_nlpd(picture, method) > get_final_nlpd(picture, "vem-full") + 1 for picture in pictures
        )


@pytest.mark.statistical
def test_every_method_misses_bump_inside_gap():
    def satisfies_claim(picture):
        return all(
            compute_truth_coverage(picture, method, lambda x: abs(x - 0.5) < 0.02) == 0
            for method in ("vem", "vem-newton", "vem-full")
        )

    assert_mostly_true(map(satisfies_claim, get_pictures(explore.remedy, "hidden-bump", iterations=300)))
