"""Checks for sheet 2: regularisation."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from vemlib import datasets, polynomial
from vemlib._utils.arrays import Array
from vemlib.course import choose, compare, expect
from vemlib.course.checks import MISSING_HALF_HINT, SCORED_ON_TRAINING_HINT, Mistakes

UNPENALISED_BIAS_HINT = "In this course w₀ is penalised too."


class _RidgeProblem(NamedTuple):
    """A design matrix, its targets, and the regularisation strength λ."""

    Phi: Array
    y: Array
    lam: float


def _generate_ridge_problems() -> list[_RidgeProblem]:
    """Return three random ridge regression problems. The last has more coefficients than points."""
    rng = np.random.default_rng(1)
    shapes = [(6, 3, 0.5), (10, 4, 3.0), (3, 5, 0.1)]
    return [_RidgeProblem(rng.normal(size=(T, M)), rng.normal(size=T), lam) for T, M, lam in shapes]


def penalised_error(penalised_error: Callable) -> None:
    """Check `penalised_error(w, Phi, y, lam)`, the objective of ridge regression."""

    def compute_expected(
        w: Array,
        Phi: Array,
        y: Array,
        lam: float,
        divisors: tuple = (2, 2),
        norm_power: int = 2,
        first_penalised_index: int = 0,
    ) -> float:
        """Return ½‖Φw − y‖² + ½λ‖w‖². `divisors` holds the denominators of the two terms."""
        error_term = np.linalg.norm(Phi @ w - y) ** 2 / divisors[0]
        penalty_term = lam * np.linalg.norm(w[first_penalised_index:]) ** norm_power / divisors[1]
        return error_term + penalty_term

    cases = [(np.cos(np.arange(Phi.shape[1])), Phi, y, lam) for Phi, y, lam in _generate_ridge_problems()]
    mistakes: Mistakes = {
        MISSING_HALF_HINT: partial(compute_expected, divisors=(1, 1)),
        "The penalty has a factor ½ too.": partial(compute_expected, divisors=(2, 1)),
        "The sum of squares has a factor ½ too.": partial(compute_expected, divisors=(1, 2)),
        "The penalty is added, not subtracted.": partial(compute_expected, divisors=(2, -2)),
        "The penalty is missing.": partial(compute_expected, divisors=(2, np.inf)),
        "The penalty is not multiplied by λ.": lambda w, Phi, y, _: compute_expected(w, Phi, y, 1),
        "The squared residuals are summed, not averaged.": lambda w, Phi, y, lam: compute_expected(
            w, Phi, y, lam, divisors=(2 * len(y), 2)
        ),
        "The penalty is the squared length of w.": partial(compute_expected, norm_power=1),
        UNPENALISED_BIAS_HINT: partial(compute_expected, first_penalised_index=1),
    }
    compare(penalised_error, compute_expected, cases, mistakes)


def ridge(ridge_weights: Callable) -> None:
    """Check `ridge_weights(Phi, y, lam)`, the closed-form solution of ridge regression."""

    def compute_expected(Phi: Array, y: Array, lam: float, penalty_matrix: Callable = np.eye) -> Array:
        """Return (ΦᵀΦ + λP)⁻¹Φᵀy, where P is `penalty_matrix` applied to the number of coefficients."""
        return np.linalg.pinv(Phi.T @ Phi + lam * penalty_matrix(Phi.shape[1])) @ Phi.T @ y

    mistakes: Mistakes = {
        "λ has been added to every entry. It belongs on the diagonal.": partial(
            compute_expected, penalty_matrix=lambda n: 1
        ),
        "The penalty's ½ cancels when you differentiate.": partial(
            compute_expected, penalty_matrix=lambda n: np.eye(n) / 2
        ),
        "The 2 from the square cancels the penalty's ½.": lambda Phi, y, lam: compute_expected(
            Phi, y, 2 * lam
        ),
        "λ is added to the diagonal, not subtracted.": lambda Phi, y, lam: compute_expected(Phi, y, -lam),
        "That is plain least squares: λ has no effect.": partial(
            compute_expected, penalty_matrix=lambda n: 0
        ),
        UNPENALISED_BIAS_HINT: partial(compute_expected, penalty_matrix=lambda n: np.diag(np.arange(n) > 0)),
    }
    compare(ridge_weights, compute_expected, _generate_ridge_problems()[:2], mistakes)
    compare(ridge_weights, compute_expected, _generate_ridge_problems())


def bias_variance(bias_variance: Callable) -> None:
    """Check `bias_variance(curves, truth)`, where `curves` has a row of predictions per fit."""

    def compute_expected(curves: Array, truth: Array, axis: int = 0, power: int = 2, ddof: int = 0) -> tuple:
        """Return the squared bias and the variance of the fits, each averaged over the inputs."""
        return np.mean((curves.mean(0) - truth) ** 2), np.mean(curves.std(axis, ddof=ddof) ** power)

    rng = np.random.default_rng(2)
    cases = [
        (rng.normal(0, 2, (fit_count, point_count)), rng.normal(size=point_count))
        for fit_count, point_count in [(4, 6), (5, 5)]
    ]
    mistakes: Mistakes = {
        "The variance is over the fits at each x, which is axis 0.": partial(compute_expected, axis=1),
        "That is the standard deviation. The variance is its square.": partial(compute_expected, power=1),
        "Divide by the number of fits, not by one less.": partial(compute_expected, ddof=1),
        "Square the bias at each x, and then average over the grid.": lambda curves, truth: (
            np.mean(curves - truth) ** 2,
            compute_expected(curves, truth)[1],
        ),
        "The bias is not squared.": lambda curves, truth: (
            np.mean(curves - truth),
            compute_expected(curves, truth)[1],
        ),
        "The variance is the scatter around the average fit, not around the truth.": lambda curves, truth: (
            compute_expected(curves, truth)[0],
            np.mean((curves - truth) ** 2),
        ),
        "Take the variance at each x, with axis=0, and not of all the numbers.": lambda curves, truth: (
            compute_expected(curves, truth)[0],
            curves.var(),
        ),
        "Average the curves first, and then compare with the truth.": lambda curves, truth: (
            np.mean((curves - truth) ** 2),
            compute_expected(curves, truth)[1],
        ),
    }
    compare(bias_variance, compute_expected, cases, mistakes)


def valley(best_log_ridge: float) -> None:
    """Check the value of ln λ that minimises the test RMS of a degree-12 ridge fit."""
    data, test = datasets.sine(15, seed=4), datasets.sine(1000, seed=100)
    log_ridges = np.arange(-30, 5, 2)
    fits = [polynomial.fit(data.x, data.y, 12, np.exp(log_ridge)) for log_ridge in log_ridges]
    best_index = np.argmin([polynomial.rms(fit.predict(test.x), test.y) for fit in fits])
    mistakes = {
        SCORED_ON_TRAINING_HINT: log_ridges[0],
        "That is the place in the list. Give ln λ itself.": best_index,
        "That is λ. Give its logarithm.": np.exp(log_ridges[best_index]),
    }
    expect(
        best_log_ridge,
        log_ridges[best_index],
        "Another is better. Is your `ridge` λ, and not ln λ?",
        mistakes,
    )


def diagnosis(diagnosis: str) -> None:
    """Check the explanation of why rescaling x changes a ridge fit."""
    hints = {
        "a": "Rescaling x loses nothing: with no penalty, the two fits would be the same curve.",
        "b": "An overfitted curve follows the points too closely. Does this one?",
    }
    choose(diagnosis, "c", hints)
