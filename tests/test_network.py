"""Tests of derivatives against finite differences, and of the Laplace posterior against a dense inverse."""

import numpy as np
import pytest
from scipy import optimize, stats

from vemlib import gauss_newton
from vemlib.methods import newton
from vemlib.methods.vem_full import laplace
from vemlib.methods.vem_full.skip_network import add_skip_connections
from vemlib.network import Network, initialize_network

POINT_COUNT = 1100  # more than one block


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def x(rng):
    return np.vstack([rng.normal(size=(2, POINT_COUNT)), np.ones(POINT_COUNT)])


@pytest.fixture(params=[0, 3])
def network(request, rng):
    unit_count = request.param
    return Network(
        rng.normal(size=(unit_count, 3)), rng.normal(size=unit_count + 1), rng.random(unit_count + 1)
    )


def differentiate_numerically(function, network):
    """Return the finite-difference derivative of `function(network)` with respect to the weights."""
    return optimize.approx_fprime(
        network.weights, lambda weights: function(network.with_weights(weights)), 1e-7
    )


def test_jacobian_matches_finite_differences(network, x):
    assert (
        pytest.approx(differentiate_numerically(lambda perturbed: perturbed(x), network), abs=1e-5)
        == network.jacobian(x).T
    )


def test_loss_gradients_match_finite_differences(network, x, rng):
    y, w = rng.normal(size=POINT_COUNT), rng.random(POINT_COUNT)
    for loss, slope in [
        (gauss_newton.squared_error(x, y, w), w * (network(x) - y)),
        (gauss_newton.noise_error(x, w, 0.5), w * np.exp(network(x)) - 0.5),
    ]:
        gradient, matrix = gauss_newton.linearise(network, x, slope, w)
        assert gradient == pytest.approx(differentiate_numerically(loss, network), rel=1e-4, abs=1e-3)
        assert network.backpropagate(x, slope) == pytest.approx(gradient)
        assert matrix == pytest.approx(network.jacobian(x) @ np.diag(w) @ network.jacobian(x).T)


def test_variance_term_gradient_matches_finite_differences(network, x, rng):
    w = rng.random(POINT_COUNT)
    numerical = differentiate_numerically(
        lambda perturbed: 0.5 * w @ perturbed.compute_output_variance(x), network
    )
    assert newton.variance_term(network, x, w)[0] == pytest.approx(numerical, abs=1e-4)


def test_variance_term_matrix_matches_finite_differences(network, x, rng):
    w, jacobians = (
        rng.random(POINT_COUNT),
        differentiate_numerically(lambda perturbed: perturbed.hidden(x).ravel(), network),
    )
    expected = jacobians.T @ (np.outer(network.variance, w).reshape(-1, 1) * jacobians)
    assert newton.variance_term(network, x, w)[1] == pytest.approx(expected, abs=1e-3)


def test_laplace_posterior_matches_dense_gaussian(network, x, rng):
    jacobian, prior = network.jacobian(x), 1 + rng.random(network.weights.size)
    covariance = np.linalg.inv(jacobian @ jacobian.T + np.diag(prior))
    q = laplace.posterior(add_skip_connections(network), jacobian @ jacobian.T, prior)
    assert q.compute_output_variance(x) == pytest.approx(
        np.einsum("pt,pq,qt->t", jacobian, covariance, jacobian)
    )
    assert q.determined() == pytest.approx(1 - prior * covariance.diagonal())

    gaussian = stats.multivariate_normal(network.weights, covariance)
    draws = gaussian.rvs(50_000, random_state=rng).reshape(50_000, -1)
    log_ratio = gaussian.logpdf(draws) - stats.norm(0, prior**-0.5).logpdf(draws).sum(axis=1)
    assert q.compute_kl_divergence() == pytest.approx(log_ratio.mean(), abs=4 * stats.sem(log_ratio))


def test_initial_units_are_centred_on_points_and_independent_of_unit_count(x):
    small_network, large_network = initialize_network(x, 3, (0,)), initialize_network(x, 12, (0,))
    assert large_network.first[:3] == pytest.approx(small_network.first)
    assert np.abs(large_network.first @ x).min(axis=1) == pytest.approx(0, abs=1e-12)
