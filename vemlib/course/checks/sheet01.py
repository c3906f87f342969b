"""Checks for sheet 1: polynomial curve fitting."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.polynomial.polynomial import polyvander

from vemlib import datasets, polynomial
from vemlib._utils.arrays import Array
from vemlib.course import choose, compare, expect
from vemlib.course.checks import MISSING_HALF_HINT, Mistakes


def design_matrix(design_matrix: Callable) -> None:
    """Check `design_matrix(x, degree)`, whose column j is x to the power j."""
    rng = np.random.default_rng(1)
    cases = [(rng.normal(size=size), degree) for size, degree in [(5, 2), (4, 3), (7, 1), (3, 5)]]
    mistakes: Mistakes = {
        "A column is missing: degree M has M + 1 coefficients.": lambda x, M: polyvander(x, M - 1),
        "The first column should be x to the power 0.": lambda x, M: polyvander(x, M)[:, 1:],
        "The powers should rise from left to right.": lambda x, M: polyvander(x, M)[:, ::-1],
        "x is the base, and j the exponent.": lambda x, M: np.arange(M + 1) ** x[:, None],
        "Each column is a power of x, not a multiple.": lambda x, M: np.arange(M + 1) * x[:, None],
        "Each point needs a row, and each power a column.": lambda x, M: polyvander(x, M).T,
    }
    compare(design_matrix, polyvander, cases, mistakes)


def errors(errors: Callable) -> None:
    """Check `errors(predicted, y)`, which returns the sum-of-squares error and the RMS error."""

    def compute_expected(
        predicted: Array, y: Array, sum_factor: float = 0.5, rms_power: float = 0.5, flatten_y: bool = True
    ) -> tuple:
        """Return half the sum of the squared residuals, and their root mean square."""
        squares = (predicted - (y.ravel() if flatten_y else y)) ** 2
        return sum_factor * squares.sum(), squares.mean() ** rms_power

    rng = np.random.default_rng(2)
    cases = [(rng.normal(size=size), rng.normal(size=size)) for size in (3, 8, 20)]
    mistakes: Mistakes = {
        MISSING_HALF_HINT: partial(compute_expected, sum_factor=1),
        "The RMS needs its root.": partial(compute_expected, rms_power=1),
        "E is a sum over the points, not a mean.": lambda predicted, y: compute_expected(
            predicted, y, sum_factor=0.5 / len(y)
        ),
        "The RMS averages the squares: divide by T before the root.": lambda predicted, y: (
            compute_expected(predicted, y)[0],
            np.linalg.norm(y - predicted),
        ),
        "Square, then average, and take the root last.": lambda predicted, y: (
            compute_expected(predicted, y)[0],
            abs(y - predicted).mean(),
        ),
    }
    compare(errors, compute_expected, cases, mistakes)
    broadcast_hint = (
        "A (T, 1) column was broadcast against a (T,) array, which gives T × T residuals. Flatten y."
    )
    compare(
        errors,
        compute_expected,
        [(predicted, y[:, None]) for predicted, y in cases],
        {broadcast_hint: partial(compute_expected, flatten_y=False)},
    )


def least_squares(least_squares: Callable) -> None:
    """Check `least_squares(x, y, degree)`, which returns polynomial coefficients in ascending order."""

    def compute_expected(x: Array, y: Array, degree: int) -> Array:
        """Return the least-squares coefficients of the polynomial."""
        return polynomial.fit(x, y, degree).coefficients

    samples = [(datasets.sine(size, seed=size), degree) for size, degree in [(6, 1), (12, 3), (30, 4)]]
    mistakes: Mistakes = {
        "The coefficients are in reverse: w₀ comes first.": lambda *case: compute_expected(*case)[::-1],
        "A coefficient is missing: degree M has M + 1.": lambda x, y, degree: compute_expected(
            x, y, degree - 1
        ),
        "x and y have changed places: the powers are those of x.": lambda x, y, degree: compute_expected(
            y, x, degree
        ),
    }
    compare(
        least_squares,
        compute_expected,
        [(data.x, data.y, degree) for data, degree in samples],
        mistakes,
        tolerance=1e-5,
    )


def data_size(typical_rms: list) -> None:
    """Check the median test RMS of degree-9 fits to 15, 30, 100 and 300 points."""
    test = datasets.sine(1000, seed=100)

    def compute_rms_table(on_test: bool) -> Array:
        """Return the test or training RMS, with a row per sample size and a column per seed."""

        def compute_rms(size: int, seed: int) -> float:
            """Fit a degree-9 polynomial to `size` points, and return its RMS error."""
            data = datasets.sine(size, seed)
            evaluation_data = test if on_test else data
            return polynomial.rms(
                polynomial.fit(data.x, data.y, 9).predict(evaluation_data.x), evaluation_data.y
            )

        return np.array([[compute_rms(size, seed) for seed in range(21)] for size in (15, 30, 100, 300)])

    test_rms_table = compute_rms_table(on_test=True)
    mistakes = {
        "Those are training errors. Score each fit on `test`.": np.median(
            compute_rms_table(on_test=False), axis=1
        ),
        "Take the median: a few wild fits dominate the mean.": test_rms_table.mean(axis=1),
    }
    hint = "Check the degree, sizes and seeds. At degree 9 a fit can lose many digits: try `polynomial.fit`."
    expect(typical_rms, np.median(test_rms_table, axis=1), hint, mistakes, tolerance=0.02)


def diagnosis(diagnosis: str, better_degree: int) -> None:
    """Check the choice that identifies underfitting, and that `better_degree` has a low test RMS."""
    hints = {
        "a": "An overfitted curve has a training error far below its test error. Compare the two.",
        "c": "Noise would scatter the points on both sides of the curve. Do the residuals have a pattern?",
    }
    choose(diagnosis, "b", hints)
    assert better_degree in range(21), "`better_degree` should be a whole number from 0 to 20."
    data, test = datasets.sine(30, seed=3, noise=0.1), datasets.sine(1000, seed=101, noise=0.1)
    test_rms = polynomial.rms(polynomial.fit(data.x, data.y, int(better_degree)).predict(test.x), test.y)
    assert test_rms < 0.13, (
        f"The diagnosis is right, but degree {better_degree} has a test RMS of {test_rms:.2f}."
    )
