"""Checks for sheet 10: likelihoods for non-negative targets, on real data."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import special, stats

import vemlib
from vemlib import datasets, scores
from vemlib._utils.arrays import Array
from vemlib.course import choose, compare, expect
from vemlib.course.checks import (
    EXP_OF_MEAN_HINT,
    MISSING_HALF_HINT,
    RATE_FOR_SCALE_HINT,
    SIGN_OF_U_HINT,
    VARIANCE_FOR_STD_HINT,
    Mistakes,
)
from vemlib.course.numeric_comparison import is_close

TARGET_AND_U_CASES = [
    (np.array([0.0, 0.4, 3]), np.array([1.0, 2.5, -1])),
    (np.array([1.5, 6]), np.array([0.3, -3])),
]


def rectified(rectified_logpdf: Callable) -> None:
    """Check `rectified_logpdf(y, u)`, the log density of a half-normal with the log-precision `u`."""

    def compute_expected(y: Array, u: Array, factor: float = 2) -> Array:
        """Return the logarithm of twice the density of N(0, exp(−u)) at `y`."""
        return np.log(factor * np.sqrt(np.exp(u) / (2 * np.pi))) - np.exp(u) * y**2 / 2

    mistakes: Mistakes = {
        "The factor 2 is missing: half a Gaussian has only half the area.": partial(
            compute_expected, factor=1
        ),
        SIGN_OF_U_HINT: lambda y, u: compute_expected(y, -u),
        VARIANCE_FOR_STD_HINT: lambda y, u: compute_expected(y, 2 * u),
        MISSING_HALF_HINT: lambda y, u: compute_expected(y * 2**0.5, u),
        "That is the density. Return its logarithm.": lambda y, u: np.exp(compute_expected(y, u)),
        "The Gaussian's constant, −½ log 2π, is missing.": lambda y, u: (
            compute_expected(y, u) + np.log(2 * np.pi) / 2
        ),
        "The term ½ u is missing: a narrower density is taller.": lambda y, u: compute_expected(y, u) - u / 2,
        "The density is proportional to 1 / σ, which gives ½ u, not u.": lambda y, u: (
            compute_expected(y, u) + u / 2
        ),
        "The Gaussian's exponent holds y², not y.": lambda y, u: compute_expected(np.sqrt(y), u),
        "Doubling a density adds log 2 to its logarithm.": lambda y, u: 2 * compute_expected(y, u, factor=1),
    }
    compare(rectified_logpdf, compute_expected, TARGET_AND_U_CASES, mistakes)


def thresholds(thresholds: Callable) -> None:
    """Check `thresholds(u, level)`, the quantiles of a half-normal and of an exponential distribution."""

    def compute_expected(
        u: Array,
        level: float,
        exponential_power: float = -1,
        gaussian_power: float = -0.5,
        is_half_normal: bool = True,
    ) -> tuple:
        """Return the `level` quantiles for the precision exp(u) and for the rate exp(u)."""
        z = np.sqrt(2) * special.erfinv(level) if is_half_normal else special.ndtri(level)
        return z * np.exp(gaussian_power * u), -np.log1p(-level) * np.exp(exponential_power * u)

    half_normal_hint = "Half a Gaussian has all its mass on one side, so its quantiles lie further out."
    mistakes: Mistakes = {
        half_normal_hint: partial(compute_expected, is_half_normal=False),
        RATE_FOR_SCALE_HINT: partial(compute_expected, exponential_power=1),
        SIGN_OF_U_HINT: partial(compute_expected, gaussian_power=0.5),
        VARIANCE_FOR_STD_HINT: partial(compute_expected, gaussian_power=-1),
        f"Both thresholds should fall as u rises. {SIGN_OF_U_HINT}": partial(
            compute_expected, exponential_power=1, gaussian_power=0.5
        ),
        "The exponential's scale is exp(−u), with no ½: there u is not a log-precision.": partial(
            compute_expected, exponential_power=-0.5
        ),
        "`level` is the probability below the threshold, not above it.": lambda u, level: compute_expected(
            u, 1 - level
        ),
    }
    compare(
        thresholds,
        compute_expected,
        [(u, level) for _, u in TARGET_AND_U_CASES for level in (0.95, 0.6)],
        mistakes,
    )


def _load_training_data() -> datasets.Dataset:
    """Return every 20th row of the SO₂ training data."""
    return datasets.so2("train", "so2").take(slice(None, None, 20))


def _fit_vem(likelihood: str) -> vemlib.Fit:
    """Fit V-EM with `likelihood` to the sheet's training data."""
    train = _load_training_data()
    return vemlib.fit(train.x, train.y, "vem", likelihood, mean_units=3, noise_units=3, iterations=100)


def likelihoods(nlpds: dict) -> None:
    """Check the validation NLPD of each likelihood, given as a dictionary by name."""
    names = ["gaussian", "rectified", "exponential"]
    assert isinstance(nlpds, dict) and set(nlpds) == set(names), (
        f"`nlpds` should be a dict with the keys {names}."
    )
    validation = datasets.so2("validation", "so2")
    for name in names:
        fit = _fit_vem(name)
        expected = scores.nlpd(fit.predict(validation.x), validation.y)
        training_nlpd = scores.nlpd(fit.predict(_load_training_data().x), _load_training_data().y)
        assert not is_close(nlpds[name], training_nlpd, 1e-6), (
            "That is the score on `train`. Use `validation`."
        )
        mistakes = {"The NLPD is minus the mean log density.": -expected}
        hint = f"The score of {name!r} is off. Check the fit's options, and score it on `validation`."
        expect(nlpds[name], expected, hint, mistakes, tolerance=0.005)


def diagnosis(diagnosis: str, wasted: float) -> None:
    """Check the choice that identifies negative predictions, and their mean probability `wasted`."""
    hints = {
        "b": "The mean follows the trend. What about the band is impossible?",
        "c": "This band does widen with x. What about it is impossible?",
    }
    choose(diagnosis, "a", hints)
    prediction = _fit_vem("gaussian").predict(datasets.so2("validation", "so2").x)
    expected = prediction.cdf(0).mean()
    mistakes = {
        "Give a probability from 0 to 1.": 100 * expected,
        "That is the probability above 0.": 1 - expected,
        "That is the density at 0. The probability below 0 is `cdf(0)`.": prediction.pdf(0).mean(),
    }
    expect(
        wasted,
        expected,
        "Average the probability below 0 over the validation inputs.",
        mistakes,
        tolerance=0.05,
    )


def weibull(expected_weibull_logpdf: Callable) -> None:
    """Check `expected_weibull_logpdf(y, m, v, n)`, for the Weibull shape n and the log-rate u ~ N(m, v)."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(30)

    def compute_expected(y: Array, m: Array, v: Array, n: float) -> Array:
        """Return the expected log density at each `y`, by Gauss–Hermite quadrature."""
        u = m + np.outer(nodes, np.sqrt(v))
        return np.average(stats.weibull_min.logpdf(y, n, scale=np.exp(-u / n)), axis=0, weights=weights)

    def add_term(term: Callable) -> Callable:
        """Return an answer that adds `term(y, m, n)` to the correct result."""
        return lambda y, m, v, n: compute_expected(y, m, v, n) + term(y, m, n)

    rng = np.random.default_rng(10)
    cases = [
        (rng.uniform(0.3, 3, T), rng.normal(size=T), rng.uniform(0.2, 1.5, T), n)
        for T, n in [(3, 1.5), (4, 3.0), (2, 0.7)]
    ]
    mistakes: Mistakes = {
        "That is the density of yⁿ. For that of y, multiply by the derivative of yⁿ.": (
            lambda y, m, v, n: compute_expected(y**n, m, v, 1)
        ),
        "Multiply by the derivative of yⁿ. Do not divide.": add_term(
            lambda y, _, n: -2 * np.log(n * y ** (n - 1))
        ),
        "The derivative of yⁿ has a factor n, which gives log n.": add_term(lambda y, _, n: -np.log(n)),
        "The derivative of yⁿ has the power n − 1.": add_term(lambda y, _, n: np.log(y)),
        "The derivative of yⁿ also gives a term in log y.": add_term(lambda y, _, n: (1 - n) * np.log(y)),
        "κ is ½ for a Gaussian, but this is an exponential.": add_term(lambda y, m, n: -m / 2),
        EXP_OF_MEAN_HINT: lambda y, m, v, n: compute_expected(y, m, 0 * v, n),
        "The expectation of exp(u) is exp(m + v/2), with a ½.": lambda y, m, v, n: compute_expected(
            y, m, 2 * v, n
        ),
        "v is already a variance. Do not square it.": lambda y, m, v, n: compute_expected(y, m, v**2, n),
        RATE_FOR_SCALE_HINT: lambda y, m, v, n: compute_expected(y, -m, v, n),
    }
    compare(expected_weibull_logpdf, compute_expected, cases, mistakes)
