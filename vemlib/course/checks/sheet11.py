"""Checks for sheet 11: the limits of V-EM, and epistemic uncertainty."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

import vemlib
from vemlib import datasets, scores
from vemlib._utils.arrays import Array
from vemlib.course import CheckFailed, choose, compare, expect
from vemlib.course.checks import VARIANCE_FOR_STD_HINT, Mistakes


def curve_variance(curve_variance: Callable) -> None:
    """Check `curve_variance(J, Sigma)`, the posterior variance of a linearised network's output."""

    def compute_expected(J: Array, Sigma: Array) -> Array:
        """Return jᵀΣj for each column j of the Jacobian `J`."""
        return np.array([column @ Sigma @ column for column in J.T])

    rng = np.random.default_rng(1)
    cases = [(rng.normal(size=(P, T)), np.cov(rng.normal(size=(P, 8)))) for T, P in [(5, 2), (3, 3), (2, 6)]]
    mistakes: Mistakes = {
        "That is the mean-field answer. Use all of Σ.": lambda J, Sigma: Sigma.diagonal() @ J**2,
        "That is the covariance of every pair of points. Only its diagonal is wanted.": lambda J, Sigma: (
            J.T @ Sigma @ J
        ),
        "That is the standard deviation. The variance is its square.": lambda *case: np.sqrt(
            compute_expected(*case)
        ),
        "That sums over the inputs. Sum over the weights, on axis 0.": lambda J, Sigma: np.sum(
            J * (Sigma @ J), 1
        ),
        "`Sigma` is the covariance already. Do not invert it.": lambda J, Sigma: compute_expected(
            J, np.linalg.inv(Sigma)
        ),
        "J stands on both sides of Σ, and you have it once.": lambda J, Sigma: np.sum(Sigma @ J, axis=0),
        "That has Σ twice. Multiply ΣJ by J, not by itself.": lambda J, Sigma: compute_expected(
            J, Sigma @ Sigma
        ),
    }
    compare(curve_variance, compute_expected, cases, mistakes)


def mixture(mix: Callable) -> None:
    """Check `mix(means, stds)`, whose arguments have a row per component and a column per input."""

    def compute_expected(means: Array, stds: Array) -> tuple:
        """Return the mean and the standard deviation of an equally weighted Gaussian mixture."""
        return means.mean(0), np.sqrt(np.mean(means**2 + stds**2, axis=0) - means.mean(0) ** 2)

    rng = np.random.default_rng(2)
    cases = [(rng.normal(size=shape), rng.uniform(0.1, 2, shape)) for shape in [(2, 4), (5, 5), (6, 3)]]
    mistakes: Mistakes = {
        "The restarts' disagreement about the mean is missing.": lambda means, stds: (
            means.mean(0),
            compute_expected(0 * means, stds)[1],
        ),
        "The restarts' own spread is missing.": lambda means, stds: compute_expected(means, 0 * stds),
        "Average variances, not standard deviations.": lambda means, stds: compute_expected(
            means, 0 * stds + stds.mean(0)
        ),
        VARIANCE_FOR_STD_HINT: lambda means, stds: (means.mean(0), compute_expected(means, stds)[1] ** 2),
        "The restarts run along axis 0.": lambda means, stds: compute_expected(means.T, stds.T),
        "Add the two variances, and take the square root last.": lambda means, stds: (
            means.mean(0),
            compute_expected(0 * means, stds)[1] + means.std(0),
        ),
        "The restarts are the whole mixture, not a sample of it: use ddof=0.": lambda means, stds: (
            means.mean(0),
            np.hypot(compute_expected(0 * means, stds)[1], means.std(0, ddof=1)),
        ),
        "`stds` holds standard deviations. Square them first.": lambda means, stds: compute_expected(
            means, np.sqrt(stds)
        ),
    }
    compare(mix, compute_expected, cases, mistakes)


# The sheet of release 0.1.0 asks for "the default fit". Its code now gets the committee, and a number that was
# typed into it came from that release's `vem-full`. Both are accepted.
ACCEPTED_METHODS = ("vem-full", "committee")
RELEASED_EPISTEMIC_STDS = [0.0343, 0.4421, 1.0418]
RELEASED_NLPD = 0.7798


def _select_matching_value(answer: Any, candidates: list) -> Any:
    """Return the first of `candidates` that is within 5% of `answer`, or else `candidates[0]`."""
    for candidate in candidates:
        with suppress(CheckFailed):
            expect(answer, candidate, "", {}, tolerance=0.05)
            return candidate
    return candidates[0]


def gap(doubt: list) -> None:
    """Check the epistemic standard deviations at x = 0.6, 1.3 and 4 of a fit with no data in 0.9 ≤ x ≤ 1.7."""
    full_data = datasets.williams(200, seed=2)
    data = full_data.take((full_data.x < 0.9) | (full_data.x > 1.7))
    predictions = [vemlib.fit(data.x, data.y, method).predict([0.6, 1.3, 4.0]) for method in ACCEPTED_METHODS]
    expected = _select_matching_value(
        doubt, [*(prediction.curve_std() for prediction in predictions), np.array(RELEASED_EPISTEMIC_STDS)]
    )
    total_stds = _select_matching_value(doubt, [prediction.std() for prediction in predictions])
    mistakes = {
        "That includes the noise. Ask for the epistemic part alone.": total_stds,
        "That is the aleatoric part, the noise. Ask for `.curve_std()`.": predictions[0].noise_std(),
        "Those zeros come from a method that predicts with one curve. Use `vem-full`.": np.zeros(3),
        VARIANCE_FOR_STD_HINT: expected**2,
    }
    expect(
        doubt, expected, "Use the `vem-full` fit to `gapped`, at the three inputs.", mistakes, tolerance=0.05
    )


def diagnosis(diagnosis: str, repaired_nlpd: float) -> None:
    """Check the explanation of why V-EM overfits 32 points, and the test NLPD of the `vem-full` fit."""
    hints = {
        "a": "The bound has risen a long way, and the test NLPD got worse meanwhile. Would a higher one help?",
        "b": "The weight variance is there: this is the paper's bound. Which weights does it not cover?",
    }
    choose(diagnosis, "c", hints)
    train, test = datasets.williams(32, seed=6), datasets.williams(2000, seed=100)
    fits = [vemlib.fit(train.x, train.y, method) for method in ACCEPTED_METHODS]
    test_nlpds, training_nlpds = (
        [scores.nlpd(fit.predict(data.x), data.y) for fit in fits] for data in (test, train)
    )
    hint = "The diagnosis is right. Now score the `vem-full` fit to `few` on `test`."
    mistakes = {
        "That is the NLPD of the training points. Score on `test`.": _select_matching_value(
            repaired_nlpd, training_nlpds
        ),
        "That is the mean log density. The NLPD is its negative.": -test_nlpds[0],
    }
    expect(
        repaired_nlpd,
        _select_matching_value(repaired_nlpd, [*test_nlpds, RELEASED_NLPD]),
        hint,
        mistakes,
        tolerance=0.05,
    )


def one_more_point(variance_after: Callable) -> None:
    """Check `variance_after(variance_1, variance_2, covariance, omega)`, a Gaussian conditional variance."""

    def compute_expected(variance_1: float, variance_2: float, covariance: float, omega: float) -> float:
        """Return the variance at input 1 after observing input 2 with precision ω, by matrix inversion."""
        prior_covariance = np.array([[variance_1, covariance], [covariance, variance_2]])
        return np.linalg.inv(np.linalg.inv(prior_covariance) + np.diag([0, omega]))[0, 0]

    cases = [(1.5, 0.8, 0.6, 4.0), (0.3, 2.0, -0.7, 0.5), (2.0, 0.4, 0.2, 25.0), (0.7, 1.1, 0.0, 3.0)]
    mistakes: Mistakes = {
        "ω is a precision. The new point's noise variance is 1/ω.": lambda v1, v2, c, omega: compute_expected(
            v1, v2, c, 1 / omega
        ),
        "That is for a measurement without noise. Where is ω?": lambda v1, v2, c, omega: v1 - c**2 / v2,
        "The curve's own variance at the new point is missing.": lambda v1, v2, c, omega: v1 - c**2 * omega,
        "Check the sign: a new point cannot add variance.": lambda *case: (
            2 * case[0] - compute_expected(*case)
        ),
        "That is the reduction. Return what remains.": lambda *case: case[0] - compute_expected(*case),
        "The covariance enters twice, once from each side.": lambda v1, v2, c, omega: (
            v1 - c / (v2 + 1 / omega)
        ),
        "That is the variance at the measured input. Return it at the other.": lambda v1, v2, c, omega: (
            1 / (1 / v2 + omega)
        ),
        "The denominator has the variance at the measured input.": lambda v1, v2, c, omega: (
            v1 - c**2 / (v1 + 1 / omega)
        ),
        "Precisions add like that only if the two inputs are the same.": lambda v1, v2, c, omega: (
            1 / (1 / v1 + omega)
        ),
        "A factor ω is missing from the reduction.": lambda v1, v2, c, omega: v1 - c**2 / (1 + omega * v2),
    }
    compare(variance_after, compute_expected, cases, mistakes)
