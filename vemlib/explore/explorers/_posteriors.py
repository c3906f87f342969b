"""Lesson 12: the posterior over all the weights of two small networks, and three ways to approximate it.

    y_t ~ N(μ(x_t), exp(−g(x_t))),    every weight ~ N(0, 1/A_ii)

θ holds the mean network's slopes, biases, output weights and output bias, and then the noise network's.
An array of weights has shape (rows, P), with a row for each chain, restart or draw. Data are standardised.

Lesson 12 imports `Model`, with its `log_joint`, and `split_r_hat`, so those names are public.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from vemlib._utils.arrays import Array

FIRST_LAYER_PRIOR_STD = 2.0  # that of the output layers is 1
LEAPFROG_STEP_COUNT = 25  # in one trajectory
TARGET_ACCEPTANCE_RATE = 0.8  # for the step-size adaptation during the warm-up
MEAN_FIELD_STEP_COUNT = 1200
MEAN_FIELD_DRAW_COUNT = 8  # Monte Carlo draws for each estimate of the gradient


class NetworkOutput(NamedTuple):
    """A network's outputs, and their derivatives with respect to its weights."""

    values: Array  # shape (rows, T)
    jacobian: Array  # shape (rows, 3H + 1, T)


class Mode(NamedTuple):
    """A local maximum of the posterior."""

    log_joint: float
    weights: Array  # shape (P,)


class FactorisedGaussian(NamedTuple):
    """Independent Gaussian distributions over the weights."""

    mean: Array
    std: Array


def evaluate_network(weights: Array, x: Array) -> NetworkOutput:
    """Evaluate a network with H tanh units at the inputs `x`, for each row of `weights`, (rows, 3H + 1)."""
    H = weights.shape[1] // 3
    C, d, a = weights[:, :H, None], weights[:, H : 2 * H, None], weights[:, 2 * H : -1, None]
    f = np.tanh(C * x + d)
    bias_derivative = a * (1 - f * f)
    J = np.concatenate([bias_derivative * x, bias_derivative, f, np.ones((len(f), 1, len(x)))], axis=1)
    return NetworkOutput((weights[:, None, 2 * H :] @ J[:, 2 * H :])[:, 0], J)


@dataclass(frozen=True, eq=False)
class Model:
    """The training data, and the numbers of hidden units in the mean network (H) and the noise network (K)."""

    x: Array
    y: Array
    H: int
    K: int = 2

    @cached_property
    def prior_std(self) -> Array:
        """The prior standard deviation of each weight, of shape (P,)."""
        return np.concatenate(
            [np.repeat([FIRST_LAYER_PRIOR_STD, 1], [2 * units, units + 1]) for units in (self.H, self.K)]
        )

    def evaluate_networks(self, theta: Array, x: Array) -> tuple[NetworkOutput, NetworkOutput]:
        """Evaluate the mean network and the noise network at the inputs `x`."""
        boundary = 3 * self.H + 1
        return evaluate_network(theta[:, :boundary], x), evaluate_network(theta[:, boundary:], x)

    def compute_outputs(self, theta: Array, x: Array) -> Array:
        """Return μ and g at the inputs `x`, as one array of shape (2, rows, T)."""
        mean, noise = self.evaluate_networks(theta, x)
        return np.array([mean.values, noise.values])

    def log_joint(self, theta: Array) -> tuple[Array, Array]:
        """Return log p(Y, θ) up to a constant, of shape (rows,), and its gradient, of shape (rows, P)."""
        (mu, J_mu), (g, J_g) = self.evaluate_networks(theta, self.x)
        residual = self.y - mu
        mu_gradient = np.exp(g) * residual
        scaled_squared_error = mu_gradient * residual
        g_gradient = 0.5 - 0.5 * scaled_squared_error
        penalty_gradient = theta / self.prior_std**2
        likelihood_gradient = np.concatenate(
            [J_mu @ mu_gradient[..., None], J_g @ g_gradient[..., None]], axis=1
        )
        value = 0.5 * ((g - scaled_squared_error).sum(1) - (theta * penalty_gradient).sum(1))
        return value, likelihood_gradient[..., 0] - penalty_gradient

    def sample_initial_weights(self, row_count: int, rng: np.random.Generator) -> Array:
        """Return draws from the prior, halved so that no initial network is extremely steep."""
        return 0.5 * self.prior_std * rng.standard_normal((row_count, len(self.prior_std)))


def sample_hmc(model: Model, theta: Array, warm_up_steps: int, rng: np.random.Generator) -> Iterator[Array]:
    """Run Hamiltonian Monte Carlo from each row of `theta`, and yield the weights after each trajectory.

    The generator is infinite. Each chain adapts its step size during the first `warm_up_steps` trajectories.
    """
    step_size = np.full((len(theta), 1), 0.02)
    log_joint, gradient = model.log_joint(theta)
    for iteration in count():
        # Jittered to avoid periodic trajectories, and longer for the weights that have a wider prior.
        step = step_size * rng.uniform(0.5, 1.5, step_size.shape) * model.prior_std
        initial_momentum = rng.standard_normal(theta.shape)
        with np.errstate(all="ignore"):  # a divergent trajectory is rejected
            proposal, momentum = theta, initial_momentum + step * gradient / 2
            for _ in range(LEAPFROG_STEP_COUNT):
                proposal = proposal + step * momentum
                proposal_log_joint, proposal_gradient = model.log_joint(proposal)
                momentum = momentum + step * proposal_gradient
            momentum = momentum - step * proposal_gradient / 2
            log_ratio = proposal_log_joint - log_joint - 0.5 * (momentum**2 - initial_momentum**2).sum(1)
        is_accepted = np.log(rng.random(len(theta))) < log_ratio
        theta = np.where(is_accepted[:, None], proposal, theta)
        gradient = np.where(is_accepted[:, None], proposal_gradient, gradient)
        log_joint = np.where(is_accepted, proposal_log_joint, log_joint)
        if iteration < warm_up_steps:
            step_size *= np.exp((is_accepted[:, None] - TARGET_ACCEPTANCE_RATE) / np.sqrt(1 + iteration))
        yield theta


def split_r_hat(draws: Array) -> Array:
    """Return the split R-hat convergence diagnostic for `draws` of shape (length, chains, ...)."""
    n = len(draws) // 2
    halves = np.concatenate([draws[:n], draws[n : 2 * n]], axis=1)
    within, between = halves.var(0, ddof=1).mean(0), halves.mean(0).var(0, ddof=1)
    return np.sqrt((n - 1) / n + between / np.maximum(within, 1e-12))


def find_mode(model: Model, initial_weights: Array) -> Mode:
    """Maximise the posterior density with L-BFGS, from `initial_weights` of shape (P,)."""
    from scipy.optimize import minimize

    def compute_loss_and_gradient(theta: Array) -> tuple[float, Array]:
        with np.errstate(all="ignore"):
            log_joint, gradient = model.log_joint(theta[None])
        return -log_joint[0], -gradient[0]

    result = minimize(compute_loss_and_gradient, initial_weights, jac=True, method="L-BFGS-B")
    return Mode(-result.fun, result.x)


def sample_laplace(
    model: Model, mode_weights: Array, x: Array, draw_count: int, rng: np.random.Generator
) -> Array:
    """Draw μ and g at `x` from the linearised Laplace approximation. The shape is (2, draw_count, T)."""
    train_mean, train_noise = model.evaluate_networks(mode_weights[None], model.x)
    new_mean, new_noise = model.evaluate_networks(mode_weights[None], x)
    mean_prior, noise_prior = np.split(model.prior_std**-2, [train_mean.jacobian.shape[1]])

    def sample_outputs(train: NetworkOutput, new: NetworkOutput, fisher: Array | float, A: Array) -> Array:
        """Draw one network's outputs, given each point's Fisher information and the prior precisions `A`."""
        J = train.jacobian[0]
        cholesky = np.linalg.cholesky(np.linalg.inv((J * fisher) @ J.T + np.diag(A)))
        return new.values[0] + rng.standard_normal((draw_count, len(J))) @ cholesky.T @ new.jacobian[0]

    mu = sample_outputs(train_mean, new_mean, np.exp(train_noise.values[0]), mean_prior)
    g = sample_outputs(train_noise, new_noise, 0.5, noise_prior)
    return np.array([mu, g])


def fit_mean_field(
    model: Model, initial_means: Array, rng: np.random.Generator
) -> Iterator[FactorisedGaussian]:
    """Maximise the ELBO with Adam from each row of `initial_means`, and yield all rows after each step."""
    q = np.array([initial_means, np.full_like(initial_means, -3)])  # means and log standard deviations
    first_moment, second_moment = np.zeros_like(q), np.zeros_like(q)
    for step in range(1, MEAN_FIELD_STEP_COUNT + 1):
        offsets = np.exp(q[1]) * rng.standard_normal((MEAN_FIELD_DRAW_COUNT, *initial_means.shape))
        _, draw_gradients = model.log_joint((q[0] + offsets).reshape(-1, initial_means.shape[1]))
        draw_gradients = draw_gradients.reshape(offsets.shape)
        gradient = np.array([draw_gradients.mean(0), (draw_gradients * offsets).mean(0) + 1])
        first_moment = 0.9 * first_moment + 0.1 * gradient
        second_moment = 0.99 * second_moment + 0.01 * gradient**2
        learning_rate = 0.05 * (1 - step / MEAN_FIELD_STEP_COUNT)
        q = q + learning_rate * first_moment / np.sqrt(second_moment / (1 - 0.99**step))
        yield FactorisedGaussian(q[0], np.exp(q[1]))


def estimate_elbo(model: Model, q: FactorisedGaussian, z: Array) -> float:
    """Estimate the ELBO of `q` up to a constant, from standard Gaussian draws `z` of shape (rows, P)."""
    log_joint, _ = model.log_joint(q.mean + q.std * z)
    return float(log_joint.mean() + np.log(q.std).sum())
