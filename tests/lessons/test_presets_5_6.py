"""The claims of the presets and prompts of lessons 5 and 6, except those that the lessons assert themselves."""

import numpy as np
import pytest
from preset_helpers import (
    TEN_SEEDS,
    assert_holds_for_most_seeds,
    assert_mostly_true,
    get_excess_nlpd,
    get_mark,
    get_panel,
    get_picture,
    get_pictures,
    get_test_nlpds,
)

import vemlib
from vemlib import datasets, explore
from vemlib.explore.explorers import pinned_point


def get_miscoverage(picture):
    """Return the fraction of test points outside the 95% prediction interval in each region."""
    return get_panel(picture, "Outside").marks[0].top


def get_learnt_noise(picture):
    return get_mark(picture, "Noise", "learnt")


def compute_mean_function_error(picture):
    learnt, true = (get_mark(picture, "Prediction", label).y for label in ("median", "true curve"))
    return np.sqrt(np.mean((learnt - true) ** 2))


def get_log_likelihood_gains(picture):
    """Return the gain over the true model at each of `pinned_point.DEPTHS`."""
    return np.array(get_panel(picture, "Log-likelihood").marks[1].y)


def fit_williams(method, size, seed):
    """Return the inputs of a sample of the Williams data, and the fit to it after up to 300 iterations."""
    data = datasets.williams(size, seed)
    *_, fit = vemlib.learn(data.x, data.y, method, iterations=300, seed=seed)
    return data.x, fit


@pytest.mark.statistical
def test_two_networks_are_calibrated_in_every_region():
    def satisfies_claim(picture):
        return get_excess_nlpd(picture) < 0.08 and get_miscoverage(picture).max() < 0.12

    assert_holds_for_most_seeds(explore.two_networks, satisfies_claim, "both-networks")


@pytest.mark.statistical
def test_constant_noise_is_calibrated_only_on_average():
    def satisfies_claim(picture):
        miscoverage = get_miscoverage(picture)
        return 0.04 < miscoverage.mean() < 0.1 and miscoverage.max() > 0.15 and miscoverage.min() < 0.01

    assert_holds_for_most_seeds(explore.two_networks, satisfies_claim, "right-on-average")


@pytest.mark.statistical
def test_predicted_noise_absorbs_underfitting_of_one_mean_unit():
    def satisfies_claim(picture):
        noise_ratio = get_learnt_noise(picture).y / get_mark(picture, "Noise", "true").y
        return (
            noise_ratio.max() > 1.8
            and get_miscoverage(picture).mean() < 0.1
            and get_excess_nlpd(picture) > 0.25
        )

    assert_holds_for_most_seeds(explore.two_networks, satisfies_claim, "misfit-as-noise")


@pytest.mark.statistical
def test_noise_network_underfits_ripples_that_constant_noise_fits():
    varying = get_pictures(explore.two_networks, "written-off", TEN_SEEDS, noise_units=5)
    constant = get_pictures(explore.two_networks, "written-off", TEN_SEEDS, noise_units=0)
    varying_errors = np.array([compute_mean_function_error(picture) for picture in varying])
    constant_errors = np.array([compute_mean_function_error(picture) for picture in constant])
    assert_mostly_true(varying_errors > 2 * constant_errors, max_failure_count=2)
    assert np.median([get_miscoverage(picture).mean() for picture in varying]) < 0.1
    noise_lines = [get_learnt_noise(picture) for picture in varying]
    assert_mostly_true((line.y.max() > 0.5 for line in noise_lines), max_failure_count=2)
    assert np.ptp([line.x[line.y.argmax()] for line in noise_lines]) > 1  # the location varies by sample


@pytest.mark.parametrize("mean_units", [0, 1, 8])
def test_hidden_unit_terms_sum_to_centred_mean_function(mean_units):
    picture = get_picture(explore.two_networks, mean_units=mean_units)
    curve, total = get_mark(picture, "Prediction", "median").y, get_mark(picture, "Units", "sum").y
    assert total == pytest.approx(curve - curve.mean(), abs=1e-6)


def test_nlpd_stops_improving_at_three_mean_units():
    nlpds = get_test_nlpds(get_picture(explore.two_networks, mean_units=count) for count in (1, 3, 8, 12))
    assert nlpds[0] > nlpds[1] + 0.2 and np.ptp(nlpds[1:]) < 0.03


def test_one_noise_unit_is_monotonic_and_two_form_a_bump():
    sigmoid, bump = (
        get_learnt_noise(get_picture(explore.two_networks, noise_units=count)).y for count in (1, 2)
    )
    assert sigmoid.max() == max(sigmoid[0], sigmoid[-1])
    assert bump.max() > 2 * max(bump[0], bump[-1])


@pytest.mark.statistical
def test_two_networks_overfit_64_points():
    assert_holds_for_most_seeds(explore.two_networks, lambda picture: get_excess_nlpd(picture) > 0.1, size=64)
    pictures = get_pictures(explore.two_networks, seeds=TEN_SEEDS, size=64)
    assert sum(picture.scores["Train NLPD"] < 0.34 for picture in pictures) >= 5


@pytest.mark.statistical
def test_interpolated_point_gains_log_10_per_power_of_ten_and_ruins_test_nlpd():
    def satisfies_claim(picture):
        gains = get_log_likelihood_gains(picture)
        return abs(gains[-1] - gains[0] - 10 * np.log(10)) < 0.5 and get_excess_nlpd(picture) > 1e6

    assert_holds_for_most_seeds(explore.pinned_point, satisfies_claim, "pinned")


@pytest.mark.parametrize("seed", TEN_SEEDS)
def test_optimal_noise_at_a_point_equals_its_residual(seed):
    train = datasets.williams(pinned_point.TRAINING_POINT_COUNT, seed)
    true_noise = train.truth(train.x).std()[pinned_point.find_most_isolated_point(train.x)]
    gains = get_log_likelihood_gains(get_picture(explore.pinned_point, "near-miss", seed=seed))
    assert pinned_point.DEPTHS[gains.argmax()] == pytest.approx(np.log10(true_noise / 1e-3), abs=0.25)


@pytest.mark.statistical
def test_shrinking_noise_over_wide_interval_lowers_likelihood():
    def satisfies_claim(picture):
        return get_log_likelihood_gains(picture)[pinned_point.DEPTHS >= 1].max() < -10

    assert_holds_for_most_seeds(explore.pinned_point, satisfies_claim, "wide-dip")


@pytest.mark.statistical
@pytest.mark.parametrize("preset", ["collapse", "map-collapses"])
def test_point_estimates_collapse(preset):
    def satisfies_claim(picture):
        beats_true_model = picture.scores["Train NLPD"] < picture.scores["True model"] - 0.3
        return (
            picture.sentence.startswith("Collapsed") and get_excess_nlpd(picture) > 1e6 and beats_true_model
        )

    assert_holds_for_most_seeds(explore.collapse, satisfies_claim, preset)


@pytest.mark.statistical
def test_early_stopping_avoids_collapse():
    assert_holds_for_most_seeds(
        explore.collapse, lambda picture: get_excess_nlpd(picture) < 1, "stopped-early"
    )


@pytest.mark.statistical
def test_constant_noise_overfits_but_does_not_collapse():
    def satisfies_claim(picture):
        return get_learnt_noise(picture).y.min() > 0.1 and get_excess_nlpd(picture) > 1

    assert_holds_for_most_seeds(explore.collapse, satisfies_claim, "no-noise-units")


@pytest.mark.statistical
def test_constant_noise_can_collapse_with_more_weights_than_points():
    pictures = (get_picture(explore.collapse, "no-noise-units", size=16, seed=seed) for seed in range(30))
    assert any(picture.sentence.startswith("Collapsed") for picture in pictures)


def test_test_nlpd_is_lowest_near_iteration_seven():
    nlpds = get_test_nlpds(get_picture(explore.collapse, iterations=count) for count in range(13))
    assert 6 <= nlpds.argmin() <= 8


@pytest.mark.statistical
def test_collapse_usually_occurs_at_isolated_point():
    def collapses_at_isolated_point(seed):
        x, fit = fit_williams("map", 32, seed)
        neighbour_distances = np.sort(np.abs(x[:, None] - x))[:, 1]
        return neighbour_distances[fit.predict(x).std().argmin()] > np.median(neighbour_distances)

    assert_mostly_true(map(collapses_at_isolated_point, TEN_SEEDS), max_failure_count=3)


@pytest.mark.statistical
def test_some_samples_of_256_points_collapse():
    assert 0 < sum(fit_williams("ml", 256, seed)[1].collapsed for seed in range(20)) < 15
