"""Checks for sheet 12: Hamiltonian Monte Carlo, and the accuracy of the variational approximation."""

from collections.abc import Callable
from functools import partial

import numpy as np

from vemlib._utils.arrays import Array
from vemlib.course import choose, compare, expect
from vemlib.course.checks import MISSING_HALF_HINT, VARIANCE_FOR_STD_HINT, Mistakes


def acceptance(acceptance: Callable) -> None:
    """Check `acceptance`, the Metropolis acceptance probability of a Hamiltonian Monte Carlo proposal."""

    def compute_expected(
        log_density: float,
        momentum: Array,
        new_log_density: float,
        new_momentum: Array,
        kinetic_factor: float = 0.5,
        max_probability: float = 1,
    ) -> float:
        """Return min(1, exp(−ΔH)), where the Hamiltonian H is ½‖momentum‖² minus the log density."""
        return min(
            max_probability,
            np.exp(new_log_density - log_density - kinetic_factor * np.sum(new_momentum**2 - momentum**2)),
        )

    rng = np.random.default_rng(1)
    log_densities = [(-3.0, -4.5), (2.0, 1.2), (-7.0, -2.0), (-1.0, -3.1), (0.5, 0.3)]
    cases = [(old, rng.normal(size=3), new, rng.normal(size=3)) for old, new in log_densities]
    mistakes: Mistakes = {
        "The momentum counts too: it is the pair whose density is compared.": partial(
            compute_expected, kinetic_factor=0
        ),
        MISSING_HALF_HINT: partial(compute_expected, kinetic_factor=1),
        "Check the momentum's sign: a faster puck has a lower density.": partial(
            compute_expected, kinetic_factor=-0.5
        ),
        "A probability cannot exceed 1.": partial(compute_expected, max_probability=np.inf),
        "The ratio is upside down. It is after over before.": lambda *case: compute_expected(
            *case[2:], *case[:2]
        ),
        "A height is a log density. The energy is its negative.": lambda log_p, momentum, new_log_p, new_momentum: (
            compute_expected(-log_p, momentum, -new_log_p, new_momentum)
        ),
        "That is the log of the probability.": lambda *case: np.log(compute_expected(*case)),
    }
    compare(acceptance, compute_expected, cases, mistakes)


def prediction(sampled_nlpd: Callable) -> None:
    """Check `sampled_nlpd(mu, g, y)`, where `mu` and the log-precision `g` have a row per posterior draw."""

    def compute_densities(mu: Array, g: Array, y: Array) -> Array:
        """Return the density of each `y` under each draw's N(μ, exp(−g))."""
        std = np.exp(-g / 2)
        return np.exp(-(((y - mu) / std) ** 2) / 2) / (std * np.sqrt(2 * np.pi))

    def compute_expected(mu: Array, g: Array, y: Array, axis: int = 0) -> float:
        """Return the NLPD of the mixture of the draws."""
        return -np.log(compute_densities(mu, g, y).mean(axis)).mean()

    rng = np.random.default_rng(2)
    cases = [
        (*rng.normal(0, 0.7, (2, draw_count, T)), rng.normal(size=T))
        for draw_count, T in [(6, 3), (4, 4), (3, 7)]
    ]
    mistakes: Mistakes = {
        "That is the mean NLPD of single draws. Average their densities, and then take the log.": lambda *case: (
            -np.log(compute_densities(*case)).mean()
        ),
        "That predicts with the mean μ and g, and loses their uncertainty. Average densities.": lambda mu, g, y: (
            compute_expected(mu.mean(0)[None], g.mean(0)[None], y)
        ),
        "The draws run along axis 0.": partial(compute_expected, axis=1),
        "Check the sign of g. It is the log-precision: the variance is exp(−g).": lambda mu, g, y: (
            compute_expected(mu, -g, y)
        ),
        "exp(−g) is the variance, not the standard deviation.": lambda mu, g, y: compute_expected(
            mu, 2 * g, y
        ),
        "Average over the draws. You have their sum.": lambda mu, g, y: (
            compute_expected(mu, g, y) - np.log(len(mu))
        ),
        "Average over the test points. You have their sum.": lambda mu, g, y: (
            compute_expected(mu, g, y) * len(y)
        ),
        "The density's factor 1/√(2π) is missing.": lambda *case: (
            compute_expected(*case) - np.log(2 * np.pi) / 2
        ),
    }
    compare(sampled_nlpd, compute_expected, cases, mistakes)


def energy(errors: list) -> None:
    """Check leapfrog's largest energy errors on a standard Gaussian, for the step sizes 0.4, 0.2 and 0.1."""
    # Leapfrog conserves ζ² + (1 − η²/4) θ² exactly. The energy error therefore peaks at θ = 0, at η²/8.
    eta = np.array([0.4, 0.2, 0.1])
    expected = eta**2 / 8
    final_phase = 1000 * np.arccos(1 - eta**2 / 2)
    mistakes = {
        MISSING_HALF_HINT: 2 * expected,
        "Take the absolute difference.": -expected,
        "Give them in the order of the question, with the largest step first.": expected[::-1],
        "That is the error after the last step. Take the largest over all steps.": expected
        * np.sin(final_phase) ** 2,
        "Those are energies. Subtract the starting energy.": np.full(3, 0.5),
    }
    hint = "Follow the puck from θ = 1 and ζ = 0 for each η. The gradient is that of the log density, −θ."
    expect(errors, expected, hint, mistakes, tolerance=0.02)


def diagnosis(diagnosis: str, scattered_r_hat: float) -> None:
    """Check the choice that identifies chains stuck in one mode, and R-hat for overdispersed starts."""
    hints = {
        "a": "The Metropolis rule removes leapfrog's error. Too large a step would show as rejections.",
        "c": "A drift would make each chain's halves disagree, and raise R-hat. Plot `mystery` from −6 to 6.",
    }
    choose(diagnosis, "b", hints)
    # Sixteen half-chains lie at ±4, each with the variance ¼.
    expected = np.sqrt(1 + 4**2 * (16 / 15) / 0.25)
    mistakes = {"Those chains all sit on one peak. Start them on both sides of 0.": 1.0}
    hint = "The diagnosis is right. Now give `r_hat` the draws from eight starts between −6 and 6."
    expect(scattered_r_hat, expected, hint, mistakes, tolerance=0.1)


def largest_step(largest_step: Callable) -> None:
    """Check `largest_step(Sigma)`, the largest stable leapfrog step size for the target N(0, Σ)."""

    def compute_expected(Sigma: Array) -> float:
        """Return the largest step size whose leapfrog matrix has a spectral radius of 1, by bisection."""
        identity, zero = np.eye(len(Sigma)), 0 * Sigma
        low, high = 0.0, 100.0
        for _ in range(30):
            eta = (low + high) / 2
            momentum_update = np.block([[identity, zero], [-eta / 2 * np.linalg.inv(Sigma), identity]])
            leapfrog_matrix = (
                momentum_update @ np.block([[identity, eta * identity], [zero, identity]]) @ momentum_update
            )
            if np.abs(np.linalg.eigvals(leapfrog_matrix)).max() < 1 + 1e-6:
                low = eta
            else:
                high = eta
        return low

    rng = np.random.default_rng(3)
    cases = [(np.array([[0.09]]),), *((np.cov(rng.normal(0, 2, (P, 6))),) for P in (2, 3, 4))]
    mistakes: Mistakes = {
        "The widest direction is stable long after another has blown up.": lambda Sigma: (
            2 * np.linalg.norm(Sigma, 2) ** 0.5
        ),
        "With correlations, the narrowest direction is not along an axis.": lambda Sigma: (
            2 * Sigma.diagonal().min() ** 0.5
        ),
        VARIANCE_FOR_STD_HINT: lambda Sigma: compute_expected(Sigma) ** 2 / 2,
        "That is half the limit. The trace may fall as far as −2.": lambda Sigma: compute_expected(Sigma) / 2,
        "That is where the trace is 0. It may fall as far as −2.": lambda Sigma: (
            compute_expected(Sigma) / np.sqrt(2)
        ),
        "`Sigma` is a covariance, and you have used it as a precision.": lambda Sigma: compute_expected(
            np.linalg.inv(Sigma)
        ),
    }
    compare(largest_step, compute_expected, cases, mistakes, tolerance=1e-4)


def totals(total_variances: Callable) -> None:
    """Check `total_variances(diagonal, eigenvalues, A)`, for the data's precision matrix and the prior precision A."""
    rng = np.random.default_rng(4)
    # Each column is √ω_t f_t. The shared term makes the weights correlated.
    features = {P: rng.normal(size=(P, T)) + rng.normal(size=T) for P, T in [(2, 5), (3, 8), (5, 3)]}

    def compute_expected(diagonal: Array, eigenvalues: Array, A: float) -> tuple:
        """Return the sum of ω_t times the output variance under the mean-field and the exact posterior."""
        f = features[len(diagonal)]
        precision = f @ f.T + A * np.eye(len(f))
        return np.sum(f.T**2 / precision.diagonal()), np.sum(f * np.linalg.solve(precision, f))

    cases = [
        (np.sum(f**2, axis=1), np.linalg.eigvalsh(f @ f.T), A)
        for f, A in zip(features.values(), [0.5, 3.0, 2.0], strict=True)
    ]
    mistakes: Mistakes = {
        "Those are the weights' variances, summed. Carry them to the curve.": lambda diagonal, eigenvalues, A: (
            np.sum(1 / (diagonal + A)),
            np.sum(1 / (eigenvalues + A)),
        ),
        "A is a precision, and you have used it as a variance.": lambda diagonal, eigenvalues, A: (
            compute_expected(diagonal, eigenvalues, 1 / A)
        ),
        "That is the prior's share of each weight. The data's share is the rest.": lambda diagonal, eigenvalues, A: (
            np.sum(A / (diagonal + A)),
            np.sum(A / (eigenvalues + A)),
        ),
        "Sum over the weights. You have their mean.": lambda diagonal, eigenvalues, A: tuple(
            np.divide(compute_expected(diagonal, eigenvalues, A), len(diagonal))
        ),
    }
    compare(total_variances, compute_expected, cases, mistakes)
