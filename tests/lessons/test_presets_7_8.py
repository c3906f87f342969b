"""The claims of the presets and prompts of lessons 7 and 8, except those that the lessons assert themselves."""

from collections import deque
from dataclasses import replace

import numpy as np
import pytest
from preset_helpers import TEN_SEEDS, assert_holds_for_most_seeds, get_mark, get_panel, get_picture
from scipy import integrate, optimize, stats
from sklearn.datasets import load_diabetes

import vemlib
from vemlib import bound, datasets, explore, scores
from vemlib.explore.explorer_spec import Recording
from vemlib.explore.explorers import mean_field
from vemlib.methods import vem
from vemlib.network import Network


def get_kl_divergence(picture):
    return picture.scores["Gap (KL)"]


def get_elbo_history(picture):
    return get_panel(picture, "The bound").marks[0].y


def get_negative_log_density(picture, label, y):
    """Return −log of the density at `y`, interpolated from the line `label` in the tail panel."""
    line = get_mark(picture, "The tail", label)
    return -np.interp(y, line.x, np.log(line.y))


def compute_quadrature_error(picture, y):
    """Return the quadrature's negative log density at `y`, minus the exact one."""
    approximate = get_negative_log_density(picture, "mixture over the nodes", y)
    return approximate - get_negative_log_density(picture, "exact integral", y)


@pytest.mark.parametrize("shift", [0.0, 1.0, 2.2])
def test_elbo_and_kl_divergences_match_numerical_integration(shift):
    picture = get_picture(explore.mean_field, shift=shift, a=2.0, b=-1.0, a_std=0.3, b_std=0.5)
    a, b = np.meshgrid(np.arange(-3, 9, 0.04), np.arange(-8, 4, 0.04))
    cell_area = 0.04**2
    curves = a[..., None] * np.tanh(mean_field.TRAIN_X + shift) + b[..., None]
    log_joint = stats.norm.logpdf(mean_field.sample_targets(mean_field.TRAIN_X, 0), curves, 0.5).sum(axis=-1)
    log_joint += stats.norm.logpdf(a, 0, 10) + stats.norm.logpdf(b, 0, 10)
    log_q = stats.norm.logpdf(a, 2, 0.3) + stats.norm.logpdf(b, -1, 0.5)
    elbo = np.sum(np.exp(log_q) * (log_joint - log_q)) * cell_area
    log_evidence = np.log(np.exp(log_joint).sum() * cell_area)
    log_posterior = log_joint - log_evidence
    forward_kl = np.sum(np.exp(log_posterior) * (log_posterior - log_q)) * cell_area
    assert f"KL(posterior ‖ Q) is {forward_kl:.2f}." in picture.sentence
    assert picture.scores["Bound"] == pytest.approx(elbo)
    assert get_kl_divergence(picture) == pytest.approx(log_evidence - elbo)


def test_best_factorised_q_is_less_than_half_as_wide_as_posterior():
    def satisfies_claim(picture):
        q, posterior = (np.nanstd(get_mark(picture, "The weights", label).x) for label in ("Q", "posterior"))
        return q < posterior / 2 and 0.8 < get_kl_divergence(picture) < 1

    assert_holds_for_most_seeds(explore.mean_field, satisfies_claim, "best-factorised")


def test_forward_kl_matches_marginal_widths_and_lowers_elbo():
    def satisfies_claim(picture):
        contours = (get_mark(picture, "The weights", label) for label in ("Q", "posterior"))
        extents = [[np.nanmax(line.x), np.nanmax(line.y)] for line in contours]
        return np.allclose(*extents, atol=0.01) and get_kl_divergence(picture) > 4

    assert_holds_for_most_seeds(explore.mean_field, satisfies_claim, "other-direction")


def test_kl_divergence_is_zero_without_correlation():
    assert_holds_for_most_seeds(
        explore.mean_field, lambda picture: get_kl_divergence(picture) < 1e-9, "uncorrelated"
    )


def test_very_narrow_q_has_large_kl_divergence():
    assert_holds_for_most_seeds(explore.mean_field, lambda picture: get_kl_divergence(picture) > 10, "spike")


def test_lesson_7_prompts():
    best = get_picture(explore.mean_field, best=True)
    manual = get_picture(explore.mean_field, a=3.25, b=-2.1, a_std=0.21, b_std=0.18)
    assert 0.9 < get_kl_divergence(best) < get_kl_divergence(manual)
    q, posterior = (get_mark(best, "The curve", label) for label in ("Q", "posterior"))
    left_ratio, right_ratio = np.interp([-2, 2], q.x, (q.upper - q.lower) / np.ptp(posterior.y, axis=0))
    assert left_ratio < 0.5 and right_ratio > 1.2


def test_stepping_shows_each_update_in_order_and_elbo_increases():
    values = explore.updates.resolve_values("first-update")
    recording = Recording(explore.updates, values)
    pictures = [recording.get_picture(recording.compute_up_to(index), values) for index in range(13)]
    assert recording.steps[:13] == list(range(13))
    assert ["E-step" in picture.sentence for picture in pictures[1:]] == 2 * ([True] * 4 + [False] * 2)
    assert np.all(np.diff([picture.scores["Bound"] for picture in pictures]) > 0)


@pytest.mark.statistical
def test_16_points_do_not_collapse_with_weight_variance():
    def satisfies_claim(picture):
        log_precisions = get_mark(picture, "Each Q(u)", "m ± √v").y
        return np.diff(get_elbo_history(picture)).min() >= 0 and log_precisions.max() < 10

    assert_holds_for_most_seeds(explore.updates, satisfies_claim, "with-weight-variance")


@pytest.mark.statistical
def test_16_points_collapse_without_weight_variance():
    def satisfies_claim(picture):
        return picture.sentence.startswith("Collapsed")

    assert_holds_for_most_seeds(explore.updates, satisfies_claim, "no-weight-variance")


def test_newton_collapses_on_default_sample_of_12_points():
    sentence = get_picture(explore.updates, "outnumbered").sentence
    assert sentence.startswith("Collapsed")
    assert "10 pinned points" in sentence and "5 output weights" in sentence


@pytest.mark.statistical
def test_newton_overfits_most_samples_of_12_points():
    def satisfies_claim(picture):
        is_monotonic = np.diff(get_elbo_history(picture)).min() > -1e-9
        return is_monotonic and picture.scores["Test NLPD"] > picture.scores["Train NLPD"] + 1

    assert_holds_for_most_seeds(explore.updates, satisfies_claim, "outnumbered")


def test_newton_requires_weight_variance():
    with pytest.raises(explore.Unsuitable, match="always keeps"):
        explore.updates.picture("outnumbered", weight_variance=False)


@pytest.mark.statistical
@pytest.mark.parametrize(
    ("H", "k"), [(1, 1), (1, 2), (1, 5), (2, 1), (2, 3), (2, 4), (2, 9), (4, 3), (4, 16)]
)
@pytest.mark.parametrize("seed", range(3))
def test_elbo_slope_depends_on_interpolated_points_minus_output_weights(H, k, seed):
    """A network with 10 inputs and H hidden units interpolates the first k of T random targets."""
    T, rng = 20, np.random.default_rng(seed)
    initial_fit = next(
        vemlib.learn(rng.normal(size=(T, 10)), rng.normal(size=T), "vem", mean_units=H, noise_units=0)
    )
    data = initial_fit.data
    network = replace(initial_fit.state.mean, output=np.append(np.full(H, 4.0), 0))

    def compute_residuals(first_layer):
        return (
            Network(first_layer.reshape(H, -1), network.output, network.variance)(data.x[:, :k]) - data.y[:k]
        )

    solution = optimize.least_squares(
        compute_residuals, network.first.ravel(), xtol=1e-15, ftol=None, gtol=None
    )
    assert np.abs(compute_residuals(solution.x)).max() < 1e-13
    network = replace(network, first=solution.x.reshape(H, -1))

    def compute_elbo(log_precision):
        state = replace(initial_fit.state, m=np.where(np.arange(T) < k, log_precision, 0.0))
        state = replace(state, mean=vem.update_output_variance(network, data.x, state.precision))
        return bound.bound(data, replace(state, tau=vem.update_tau(bound.compute_deviation(data, state))))

    expected = (k - H - 1) / 2 * (50 - 40) - (T + 2) * np.log(50 / 40)
    assert compute_elbo(50) - compute_elbo(40) == pytest.approx(expected, abs=0.1)


@pytest.mark.statistical
def test_vem_collapses_on_diabetes_data():
    x, y = load_diabetes(return_X_y=True)
    [fit] = deque(vemlib.learn(x, y, "vem", iterations=20_000), maxlen=1)
    assert x.shape == (442, 10) and (fit.state.mean.first.size, fit.state.mean.output.size) == (88, 9)
    assert fit.collapsed and fit.iteration > 2000
    assert np.sum(fit.state.precision > 1e8) > 9


@pytest.mark.statistical
def test_test_nlpd_can_increase_during_training():
    def has_nlpd_increase(seed):
        train, test = datasets.williams(32, seed), datasets.williams(500, 100)
        fits = list(vemlib.learn(train.x, train.y, "vem", iterations=300, seed=seed))
        return np.diff([scores.nlpd(fit.predict(test.x), test.y) for fit in fits[::10]]).max() > 0.001

    assert any(map(has_nlpd_increase, TEN_SEEDS))


# With τ = 30, the line ends before y = 8.
@pytest.mark.parametrize(("tau", "y"), [(0.5, 8), (1.0, 8), (30.0, 7)])
def test_exact_tail_matches_adaptive_quadrature(tau, y):
    def integrand(u):
        return stats.norm.pdf(y, 0, np.exp(-u / 2)) * stats.norm.pdf(u, 0, tau**-0.5)

    expected = -np.log(integrate.quad(integrand, -15, 5, points=[-3, -1], epsabs=0)[0])
    actual = get_negative_log_density(get_picture(explore.tails, tau=tau), "exact integral", y)
    assert actual == pytest.approx(expected, rel=1e-4)


def test_small_tau_gives_heavy_tails():
    def satisfies_claim(picture):
        gaussian = get_negative_log_density(picture, "Gaussian, same variance", 8)
        mixture = get_negative_log_density(picture, "mixture over the nodes", 8)
        return gaussian - mixture > 10 and picture.scores["Test NLPD"] < picture.scores["Gaussian"]

    assert_holds_for_most_seeds(explore.tails, satisfies_claim, "heavy-tails")


def test_large_tau_is_nearly_gaussian():
    def satisfies_claim(picture):
        return abs(picture.scores["Test NLPD"] - picture.scores["Gaussian"]) < 1e-3

    assert_holds_for_most_seeds(explore.tails, satisfies_claim, "nearly-gaussian")


def test_paper_grid_truncates_tails_and_gauss_hermite_does_not():
    assert compute_quadrature_error(get_picture(explore.tails, "paper-grid"), 10) > 3
    hermite = get_picture(explore.tails, "paper-grid", rule="hermite", nodes=20)
    assert abs(compute_quadrature_error(hermite, 10)) < 0.05


def test_five_nodes_approximate_tail_and_three_do_not():
    three_node_error, five_node_error = (
        abs(compute_quadrature_error(get_picture(explore.tails, nodes=count), 8)) for count in (3, 5)
    )
    assert five_node_error < 0.5 < three_node_error
