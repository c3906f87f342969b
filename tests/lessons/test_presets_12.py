"""The correctness of the inference methods of lesson 12, and the claims of its presets."""

from itertools import islice

import numpy as np
import pytest
from preset_helpers import assert_mostly_true, get_panel, get_picture, get_pictures
from scipy import stats
from scipy.special import softmax

from vemlib import explore
from vemlib.explore.explorer_spec import Recording
from vemlib.explore.explorers._posteriors import (
    Model,
    find_mode,
    fit_mean_field,
    sample_hmc,
    sample_laplace,
    split_r_hat,
)
from vemlib.explore.explorers.posterior import GRID_SIZE, MAX_CONVERGED_R_HAT

X, Y = np.array([-1.2, -0.7, 0.1, 0.8, 1.3]), np.array([0.9, 1.1, -0.2, -1.6, 0.3])


def get_posterior_pictures(preset, **values):
    return get_pictures(explore.posterior, preset, range(3), **values)


def get_std_curves(picture, title):
    """Return the curves of HMC, mean field and Laplace in the "Epistemic" or "Aleatoric" panel."""
    return np.array([mark.y for mark in get_panel(picture, title).marks])


def compute_epistemic_ratios(picture):
    """Return the epistemic standard deviations of mean field and of Laplace, divided by that of HMC."""
    stds = get_std_curves(picture, "Epistemic")
    return stds[1:] / stds[0]


def compute_noise_ratios(picture):
    """Return each method's noise level near the right end of the inputs, divided by that near the left end."""
    noise = get_std_curves(picture, "Aleatoric")
    return noise[:, -6] / noise[:, 5]


def get_nlpd_above_hmc(picture, method):
    return picture.scores[f"Test NLPD, {method}"] - picture.scores["Test NLPD, HMC"]


def test_log_joint_matches_scipy_and_gradient_matches_finite_differences():
    model = Model(X, Y, 3)
    theta = model.sample_initial_weights(3, np.random.default_rng(0))
    mu, g = model.compute_outputs(theta, X)
    log_joint, gradient = model.log_joint(theta)
    C, d, a, b = np.split(theta[0, :10], [3, 6, 9])
    np.testing.assert_allclose(mu[0], np.tanh(X[:, None] * C + d) @ a + b)
    log_likelihood = stats.norm(mu, np.exp(-g / 2)).logpdf(Y).sum(1)
    log_prior = stats.norm(0, model.prior_std).logpdf(theta).sum(1)
    assert np.ptp(log_joint - (log_likelihood + log_prior)) < 1e-9
    perturbed, _ = model.log_joint(theta[0] + 1e-7 * np.eye(theta.shape[1]))
    np.testing.assert_allclose((perturbed - log_joint[0]) / 1e-7, gradient[0], atol=1e-4)


@pytest.mark.statistical
def test_hmc_matches_importance_sampling_from_prior():
    model, rng, inputs = Model(X, Y, 2), np.random.default_rng(0), np.array([-2.0, 0.4])
    prior_draws = model.prior_std * rng.standard_normal((200_000, len(model.prior_std)))
    mu, g = model.compute_outputs(prior_draws, X)
    weights = softmax(0.5 * (g - np.exp(g) * (Y - mu) ** 2).sum(1))
    outputs = model.compute_outputs(prior_draws, inputs)
    mean = weights @ outputs
    chains = sample_hmc(model, model.sample_initial_weights(16, rng), 100, rng)
    sampled = model.compute_outputs(np.vstack(list(islice(chains, 100, 500))), inputs)
    np.testing.assert_allclose(sampled.mean(1), mean, atol=0.08)
    np.testing.assert_allclose(sampled.std(1), np.sqrt(weights @ outputs**2 - mean**2), rtol=0.07)


@pytest.mark.statistical
def test_all_methods_agree_on_factorised_gaussian_posterior():
    rng = np.random.default_rng(0)
    model = Model(np.zeros(200), rng.normal(1, 0.5, 200), 0, 0)  # two biases, and many points
    initial_weights = model.sample_initial_weights(8, rng)
    sampled = np.vstack(list(islice(sample_hmc(model, initial_weights, 100, rng), 100, 400)))
    *_, q = fit_mean_field(model, initial_weights[:1], rng)
    mode = find_mode(model, initial_weights[0])
    laplace = sample_laplace(model, mode.weights, np.zeros(1), 4000, rng)[..., 0]
    np.testing.assert_allclose([q.mean[0], laplace.mean(1)], [sampled.mean(0)] * 2, atol=0.03)
    np.testing.assert_allclose([q.std[0], laplace.std(1)], [sampled.std(0)] * 2, rtol=0.12)


def test_split_r_hat_detects_offset_chains_and_common_drift():
    draws = np.random.default_rng(0).standard_normal((1000, 4))
    assert split_r_hat(draws) == pytest.approx(1, abs=0.01)
    assert split_r_hat(draws + np.arange(4)) > 1.3
    assert split_r_hat(draws + np.linspace(0, 4, 1000)[:, None]) > 1.3


@pytest.mark.statistical
@pytest.mark.parametrize("preset", ["three-posteriors", "too-sure-in-a-gap"])
def test_chains_converge_and_mean_field_prunes_noise_network(preset):
    pictures = get_posterior_pictures(preset)
    for picture in pictures:
        assert picture.scores["Largest R-hat"] < MAX_CONVERGED_R_HAT and "chains agree" in picture.sentence
    assert_mostly_true(
        abs(mean_field - 1) < 0.1 and hmc > 1.3 for hmc, mean_field, _ in map(compute_noise_ratios, pictures)
    )
    assert_mostly_true(get_nlpd_above_hmc(picture, "mean field") > 0.05 for picture in pictures)


@pytest.mark.statistical
def test_without_gap_laplace_is_closer_than_mean_field_and_predicts_as_well_as_hmc():
    pictures = get_posterior_pictures("three-posteriors")
    errors = [np.abs(np.log(compute_epistemic_ratios(picture))).mean(1) for picture in pictures]
    assert_mostly_true(laplace < mean_field for mean_field, laplace in errors)
    assert_mostly_true(get_nlpd_above_hmc(picture, "Laplace") < 0.01 for picture in pictures)


@pytest.mark.statistical
def test_mean_field_is_too_narrow_and_laplace_too_wide_in_gap_and_conversely_near_data():
    ratios = [compute_epistemic_ratios(picture) for picture in get_posterior_pictures("too-sure-in-a-gap")]
    middle = GRID_SIZE // 2
    assert_mostly_true(mean_field[middle] < 0.8 and laplace[middle] > 1.3 for mean_field, laplace in ratios)
    assert_mostly_true(mean_field[5] > 1.3 and laplace[5] < 1 for mean_field, laplace in ratios)


def test_two_frames_are_ready_before_approximations_are_fitted():
    recording = Recording(explore.posterior, explore.posterior.resolve_values())
    for _ in range(2):
        recording.advance()
    assert [frame.step for frame in recording.frames] == [0, 1]
    assert "not yet the posterior" in recording.frames[1].draw().sentence


@pytest.mark.statistical
def test_short_chains_are_reported_as_unconverged_until_run_to_completion():
    for picture in get_posterior_pictures("short-chains"):
        assert "cannot be trusted" in picture.sentence
    assert "chains agree" in get_picture(explore.posterior, "short-chains", steps=None).sentence


@pytest.mark.statistical
def test_stuck_chains_disagree_long_after_warm_up():
    pictures = get_posterior_pictures("stuck-chains")
    assert_mostly_true(
        picture.scores["Largest R-hat"] > 1.2 and "disagree" in picture.sentence for picture in pictures
    )


@pytest.mark.statistical
def test_mean_field_detects_increasing_noise_with_more_data():
    ratios = map(compute_noise_ratios, get_posterior_pictures("less-pruning", steps=2))
    assert_mostly_true(mean_field > 1.15 for _, mean_field, _ in ratios)
