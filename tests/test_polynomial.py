"""Tests of polynomial fits against the slides' tables, exact arithmetic and scikit-learn."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict

from vemlib import datasets, polynomial

TEN_POINTS = datasets.ten_points()
DEGREE_9_COEFFICIENTS = [
    0.35,
    232.37,
    -5321.83,
    48568.31,
    -231639.30,
    640042.26,
    -1061800.52,
    1042400.18,
    -557682.99,
    125201.43,
]


def build_design_matrix(x, degree):
    return np.vander(x, degree + 1, increasing=True)


@pytest.mark.parametrize(
    ("degree", "ridge", "expected"),
    [
        (0, 0, [0.19]),
        (1, 0, [0.82, -1.27]),
        (3, 0, [0.31, 7.99, -25.43, 17.37]),  # headed "M = 6"
        (9, 0, DEGREE_9_COEFFICIENTS),
        # These two are headed ln λ = −18 and ln λ = 0.
        (9, np.exp(-16.08135), [0.35, 4.74, -0.77, -31.97, -3.89, 55.28, 41.32, -45.95, -91.53, 72.68]),
        (9, 10, [0.13, -0.05, -0.06, -0.05, -0.03, -0.02, -0.01, -0.00, 0.00, 0.01]),
    ],
)
def test_coefficients_match_slide_tables(degree, ridge, expected):
    assert_allclose(
        polynomial.fit(TEN_POINTS.x, TEN_POINTS.y, degree, ridge).coefficients,
        expected,
        rtol=1e-5,
        atol=0.006,
    )


def fit_exactly(x, y, degree, ridge):
    """Solve the normal equations in exact rational arithmetic."""
    design = np.array([[Fraction(value) ** j for j in range(degree + 1)] for value in x])
    matrix = design.T @ design + Fraction(ridge) * np.eye(degree + 1, dtype=object)
    system = np.column_stack([matrix, design.T @ [Fraction(value) for value in y]])
    for j in range(degree + 1):
        pivot = system[j] / system[j, j]
        system -= np.outer(system[:, j], pivot)
        system[j] = pivot
    return system[:, -1]


@pytest.mark.parametrize(("start", "step"), [(0, 1 / 16), (1990, 2), (0, 64), (1e9, 8), (0, 2**-14)])
@pytest.mark.parametrize(
    ("size", "degree", "ridge"), [(16, 3, 0), (16, 9, 0), (16, 9, 2**-20), (16, 9, 1), (6, 9, 2**-20)]
)
def test_any_x_agrees_with_exact_arithmetic(start, step, size, degree, ridge):
    x, y = start + step * np.arange(size, dtype=float), datasets.sine(size).y
    midpoints = x[:-1] + step / 2
    w = fit_exactly(x, y, degree, ridge)
    expected = [float(sum(c * Fraction(value) ** j for j, c in enumerate(w))) for value in midpoints]
    model = polynomial.fit(x, y, degree, ridge)
    assert_allclose(model.predict(midpoints), expected, atol=1e-7 * np.abs(expected).max())
    assert_allclose(model.unchecked_coefficients, w.astype(float), atol=1e-7 * float(np.abs(w).max()))


@pytest.mark.parametrize(
    "x",
    [TEN_POINTS.x[1:], TEN_POINTS.x[:5], np.repeat(TEN_POINTS.x[:4], 3), np.full(3, 0.5), [2.0, 2.5, 3.0]],
)
def test_underdetermined_fit_has_minimum_norm(x):
    y = datasets.sine(len(x)).y
    expected = np.linalg.pinv(build_design_matrix(x, 9), rcond=1e-12) @ y
    assert_allclose(polynomial.fit(x, y, 9).coefficients, expected, atol=1e-6 * np.abs(expected).max())


def test_underdetermined_fit_interpolates_inputs_far_from_zero():
    years, y = np.arange(2000, 2006), TEN_POINTS.y[:6]
    assert_allclose(polynomial.fit(years, y, 9).predict(years), y, atol=1e-9)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6), st.integers(0, 6), st.floats(-1e4, 1e4), st.floats(0.01, 1e3))
def test_least_squares_is_invariant_to_affine_transform_of_x(seed, degree, shift, scale):
    data = datasets.sine(30, seed)
    transformed_x = shift + scale * data.x
    expected = polynomial.fit(data.x, data.y, degree).predict(data.x)
    assert_allclose(polynomial.fit(transformed_x, data.y, degree).predict(transformed_x), expected, atol=1e-6)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(0, 20), st.floats(-10, 4))
def test_ridge_agrees_with_scikit_learn(seed, size, degree, log_ridge):
    data = datasets.sine(size, seed)
    x = data.x.round(1)  # with ties
    reference = Ridge(np.exp(log_ridge), fit_intercept=False, solver="svd").fit(
        build_design_matrix(x, degree), data.y
    )
    assert_allclose(
        polynomial.fit(x, data.y, degree, np.exp(log_ridge)).coefficients, reference.coef_, atol=1e-5
    )


def test_rms_does_not_broadcast_a_column():
    assert polynomial.rms([1, 2], [[4], [6]]) == pytest.approx(np.sqrt(12.5))


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(2, 50), st.integers(0, 50), st.integers(0, 99))
def test_folds_partition_rows_evenly(folds, extra_row_count, seed):
    split = polynomial.s_fold(folds + extra_row_count, folds, seed)
    assert len(split) == folds and np.ptp([len(fold) for fold in split]) <= 1
    assert sorted(np.concatenate(split)) == list(range(folds + extra_row_count))


@pytest.mark.parametrize("split", [polynomial.s_fold(23, 4), polynomial.leave_one_out(23)])
def test_cross_validation_agrees_with_scikit_learn(split):
    data = datasets.sine(23)
    pairs = [(np.delete(np.arange(23), fold), fold) for fold in split]
    predicted = cross_val_predict(
        Ridge(0.01, fit_intercept=False), build_design_matrix(data.x, 5), data.y, cv=pairs
    )
    expected = np.sqrt(np.mean((predicted - data.y) ** 2))
    assert polynomial.validation_rms(data.x, data.y, split, 5, 0.01) == pytest.approx(expected)


def test_hold_out_scores_only_unseen_rows():
    (fold,) = polynomial.hold_out(10, 3, seed=4)
    expected = np.sqrt(np.mean((np.delete(TEN_POINTS.y, fold).mean() - TEN_POINTS.y[fold]) ** 2))
    assert len(set(fold)) == 3
    assert polynomial.validation_rms(TEN_POINTS.x, TEN_POINTS.y, [fold], degree=0) == pytest.approx(expected)


def test_selection_refits_the_best_pair_to_all_rows():
    selection = polynomial.select(
        TEN_POINTS.x, TEN_POINTS.y, polynomial.leave_one_out(10), range(10), [1.0, 0.0]
    )
    assert (selection.degree, selection.ridge) == (3, 0) and selection.errors[3, 1] == selection.errors.min()
    assert_allclose(selection.model.coefficients, np.polyfit(TEN_POINTS.x, TEN_POINTS.y, 3)[::-1])


@pytest.mark.parametrize("size", [1, 4, 40])
def test_the_posterior_agrees_with_a_gaussian_process(size):
    data, grid = datasets.sine(size), np.linspace(-0.2, 1.2, 9)
    posterior = polynomial.bayesian(data.x, data.y, 6, prior_std=3, noise_std=0.3)
    reference = GaussianProcessRegressor(DotProduct(1e-12, "fixed"), alpha=0.3**2).fit(
        3 * build_design_matrix(data.x, 6), data.y
    )
    mean, covariance = reference.predict(3 * build_design_matrix(grid, 6), return_cov=True)
    std = np.sqrt(np.diag(covariance))

    assert_allclose(posterior.curve(grid).mean(), mean, atol=1e-8)
    assert_allclose(posterior.curve(grid).std(), std)
    assert_allclose(
        build_design_matrix(grid, 6) @ posterior.covariance @ build_design_matrix(grid, 6).T,
        covariance,
        atol=1e-8,
    )
    prediction = posterior.predict(grid)
    assert_allclose(
        [prediction.std(), prediction.curve_std(), prediction.noise_std()],
        [np.hypot(std, 0.3), std, np.full(9, 0.3)],
    )
    assert posterior.effective_parameters == pytest.approx(7 - np.trace(posterior.covariance) / 3**2)
    curves = posterior.sample_curves(grid, 20_000)
    assert_allclose((curves.mean(axis=0) - mean) / std, 0, atol=0.03)
    assert_allclose(curves.std(axis=0), std, rtol=0.03)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: polynomial.fit([0, np.nan], [1, 2], 1), "x must.*row 1"),
        (lambda: polynomial.fit([0, 1], [1, 2, 3], 1), "y has 3 rows"),
        (lambda: polynomial.fit([], [], 1), "x is empty"),
        (lambda: polynomial.fit(np.ones((3, 2)), [1, 2, 3], 1), "x must have shape"),
        (lambda: polynomial.fit(TEN_POINTS.x, TEN_POINTS.y, 1.5), "degree"),
        (lambda: polynomial.fit(TEN_POINTS.x, TEN_POINTS.y, 21), "limit of 20"),
        (lambda: polynomial.fit(TEN_POINTS.x, TEN_POINTS.y, 3, ridge=-18), "ridge"),
        (lambda: polynomial.fit(TEN_POINTS.x * 1e-60, TEN_POINTS.y, 9), "change its units"),
        (lambda: polynomial.s_fold(10, 11), "folds"),
        (lambda: polynomial.hold_out(10, 10), "held"),
        (lambda: polynomial.validation_rms(TEN_POINTS.x, TEN_POINTS.y, polynomial.s_fold(8, 2), 1), "split"),
        (lambda: polynomial.validation_rms(TEN_POINTS.x, TEN_POINTS.y, 4, 1), "split"),
        (lambda: polynomial.validation_rms(TEN_POINTS.x, TEN_POINTS.y, [], 1), "split"),
        (lambda: polynomial.validation_rms(TEN_POINTS.x, TEN_POINTS.y, [0, 1, 2], 1), "split"),
        (
            lambda: polynomial.select(TEN_POINTS.x, TEN_POINTS.y, polynomial.s_fold(10, 2), 9, [0.1]),
            "degrees",
        ),
        (lambda: polynomial.rms(TEN_POINTS.y, TEN_POINTS.y[:4]), "y has 4 rows but predicted has 10"),
        (lambda: polynomial.select(TEN_POINTS.x, TEN_POINTS.y, polynomial.s_fold(10, 2), []), "degrees"),
        (lambda: polynomial.bayesian(TEN_POINTS.x, TEN_POINTS.y, 3, prior_std=0, noise_std=1), "prior_std"),
    ],
)
def test_invalid_argument_is_named_in_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("ridge", [0, 1e-30, 1])
@pytest.mark.parametrize("degree", range(13))
def test_coefficients_for_years_reproduce_fit_or_raise(degree, ridge):
    years, y = np.arange(1950.0, 2021), datasets.sine(71, even=True).y
    model = polynomial.fit(years, y, degree, ridge)
    curve, representation = model.predict(years), repr(model)
    numbers = np.array(
        representation[representation.index("[") + 1 : representation.index("]")].split(","), dtype=float
    )
    try:
        assert model.coefficients.tolist() == numbers.tolist()
        inputs = years
    except ValueError as error:
        assert degree > 4 and "x − 1985" in str(error) and "z = (x − 1985.0) / 35.0" in representation
        inputs = (years - 1985) / 35
    assert_allclose(np.polyval(numbers[::-1], inputs), curve, atol=1e-3 * np.ptp(y))
    assert np.isfinite(polynomial.fit(years - 1985, y, degree, ridge).coefficients).all()
