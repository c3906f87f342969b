"""Tests of the lower bound and its updates, against sampling, finite differences and SciPy."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import vemlib
from vemlib import datasets, log_precision
from vemlib.bound import bound
from vemlib.likelihoods import LIKELIHOODS
from vemlib.methods import newton, vem

hypothesis_settings = settings(max_examples=30, derandomize=True, deadline=None, database=None)
problems = st.fixed_dictionaries(
    {
        "seed": st.integers(0, 1000),
        "point_count": st.integers(12, 80),
        "input_count": st.integers(1, 4),
        "likelihood": st.sampled_from(list(LIKELIHOODS)),
        "mean_units": st.integers(0, 6),
        "noise_units": st.integers(0, 4),
    }
)


def fit_random_problem(
    method, iterations, seed=0, point_count=30, input_count=2, likelihood="gaussian", **unit_counts
):
    """Return random positive targets, and the fit to them after each iteration of `method`."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(point_count, input_count))
    y = 3 * np.abs(np.sin(2 * x[:, 0]) + np.exp(x[:, -1] / 2) * rng.normal(size=point_count))
    return y, list(vemlib.learn(x, y, method, likelihood, iterations=iterations, seed=seed, **unit_counts))


@hypothesis_settings
@given(problems)
def test_no_single_update_lowers_the_bound(problem):
    _, (start,) = fit_random_problem("vem", 0, **problem)
    state, value = start.state, start.objective
    for _ in range(15):
        for name, updated in vem.sweep(start.data, state):
            previous_value, value, state = value, bound(start.data, updated), updated
            assert value >= previous_value - 1e-9, name
    assert value > start.objective


@hypothesis_settings
@given(problems)
def test_no_newton_iteration_lowers_the_bound(problem):
    _, fits = fit_random_problem("vem-newton", 25, **problem)
    assert np.diff([fit.objective for fit in fits]).min() > -1e-7
    assert fits[-1].objective > fits[0].objective


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
def test_the_bound_agrees_with_monte_carlo(likelihood):
    y, fits = fit_random_problem(
        "vem", 30, point_count=15, likelihood=likelihood, mean_units=3, noise_units=2
    )
    data, state, draw_count = fits[-1].data, fits[-1].state, 100_000
    rng = np.random.default_rng(0)

    def sample_outputs(network):
        """Return samples of the network's outputs under Q, and log p − log Q of its weights."""
        q = stats.norm(network.output, np.sqrt(network.variance))
        a = q.rvs((draw_count, len(network.output)), random_state=rng)
        outputs = a[:, :-1] @ np.tanh(network.first @ data.x) + a[:, -1:]
        return outputs, (stats.norm(0, 10).logpdf(a) - q.logpdf(a)).sum(axis=1)

    q_u, q_tau = stats.norm(state.m, np.sqrt(state.v)), stats.gamma(state.tau.shape, scale=1 / state.tau.rate)
    u, tau = q_u.rvs((draw_count, len(y)), random_state=rng), q_tau.rvs(draw_count, random_state=rng)
    g, log_ratio = sample_outputs(state.noise)
    log_ratio += stats.gamma(1, scale=1e4).logpdf(tau) - q_tau.logpdf(tau)
    log_ratio += (stats.norm(g, tau[:, None] ** -0.5).logpdf(u) - q_u.logpdf(u)).sum(axis=1)
    y_scale = data.y_scale.spread
    if state.mean:
        mean, weight_log_ratio = sample_outputs(state.mean)
        mean, log_ratio = data.y_scale.centre + y_scale * mean, log_ratio + weight_log_ratio
    density = {
        "gaussian": lambda: stats.norm(mean, y_scale * np.exp(-u / 2)),
        "rectified": lambda: stats.halfnorm(0, y_scale * np.exp(-u / 2)),
        "exponential": lambda: stats.expon(0, y_scale * np.exp(-u)),
        "lognormal": lambda: stats.lognorm(y_scale * np.exp(-u / 2), -data.offset, np.exp(mean)),
    }[likelihood]()
    log_ratio += density.logpdf(y).sum(axis=1)
    assert stats.sem(log_ratio) < 0.02
    assert fits[-1].objective == pytest.approx(log_ratio.mean(), abs=4 * stats.sem(log_ratio))


@hypothesis_settings
@given(
    log_energy=st.floats(-20, 25),
    g=st.floats(-8, 8),
    log_tau=st.floats(-3, 8),
    kappa=st.sampled_from([0.5, 1.0]),
)
@example(log_energy=23.625, g=0.0, log_tau=-2.125, kappa=1.0)
def test_q_u_agrees_with_a_scipy_optimiser(log_energy, g, log_tau, kappa):
    energy, tau = np.exp(log_energy), np.exp(log_tau)

    def evaluate_equation_3(point):
        m, v = point[0], np.exp(point[1])
        return (-kappa - tau * g) * m + tau / 2 * (m**2 + v) + energy * np.exp(m + v / 2) - point[1] / 2

    m, v = log_precision.solve(np.array([energy]), np.array([g]), tau, kappa, np.zeros(1), np.ones(1))
    options = {"xatol": 1e-7, "fatol": 1e-9, "maxiter": 2000, "initial_simplex": [[0, -1], [1, -1], [0, -2]]}
    with np.errstate(over="ignore"):  # exp may overflow at a trial point of the simplex
        best = optimize.minimize(evaluate_equation_3, [0, -1], method="Nelder-Mead", options=options)
    assert [m[0], np.log(v[0])] == pytest.approx(best.x, abs=1e-3)


def test_the_m_step_follows_the_gradient_of_the_bound():
    _, fits = fit_random_problem("vem", 5, mean_units=3, noise_units=2)
    data, state = fits[-1].data, fits[-1].state
    regressions = {"mean": (data.y, state.precision), "noise": (state.m, np.full(30, state.tau.mean))}
    for name, (target, weight) in regressions.items():
        network = getattr(state, name)

        def compute_bound(first, name=name, network=network):
            perturbed = replace(network, first=first.reshape(network.first.shape))
            return bound(data, replace(state, **{name: perturbed}))

        gradient = vem.first_layer_gradient(network, data.x, network.hidden(data.x), target, weight)
        numerical = optimize.approx_fprime(network.first.ravel(), compute_bound, 1e-7)
        assert gradient.ravel() / 2 == pytest.approx(numerical, abs=1e-4)  # the paper's F is twice L


def test_one_weight_at_a_time_reaches_the_joint_solution():
    _, (start,) = fit_random_problem("vem", 0, mean_units=3)
    data, network, weight = start.data, start.state.mean, np.linspace(1, 3, 30)
    for _ in range(2000):
        network = vem.update_output_layer(network, network.hidden(data.x), data.y, weight)
    joint = newton.solve_output_layer(start.state.mean, data.x, data.y, weight)
    assert network.output == pytest.approx(joint.output, abs=1e-6)
    assert network.variance == pytest.approx(joint.variance)


@pytest.mark.parametrize("start", [1e-6, 0.3, 1e5])
def test_line_search_ends_within_factor_two_of_maximum(start):
    assert 0.5 <= vem.line_search(lambda step: -((step - 1) ** 2), -1.0, start) <= 2


def test_line_search_returns_zero_without_improvement():
    assert vem.line_search(lambda step: -step, 0.0, 1.0) == 0


def test_10_newton_iterations_exceed_bound_of_1000_vem_iterations():
    data = datasets.williams(128, seed=1)
    vem_bound = vemlib.fit(data.x, data.y, "vem", iterations=1000).objective
    assert any(fit.objective > vem_bound for fit in islice(vemlib.learn(data.x, data.y, "vem-newton"), 11))
