"""Checks for sheet 14: comparing and combining models in a project."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

import vemlib
from vemlib import baselines, datasets, scores
from vemlib._utils.arrays import Array
from vemlib.course import choose, compare, expect
from vemlib.course.checks import VARIANCE_FOR_STD_HINT, Mistakes

UNPAIRED_HINT = (
    "That treats the two scores as independent. Subtract row by row, and take the spread of the differences."
)
STD_FOR_STANDARD_ERROR_HINT = (
    "That is the spread of one row's difference. The error of a mean is smaller, by √T."
)
VISITS_PER_BIRD = 9


def _compute_paired_difference(
    first: Array, second: Array, ddof: int = 1, power: float = 0.5
) -> tuple[float, float]:
    """Return the mean of `first - second` and its standard error. Other `ddof` or `power` values are mistakes."""
    return first.mean() - second.mean(), np.std(first - second, ddof=ddof) / len(first) ** power


def _compute_unpaired_difference(first: Array, second: Array) -> tuple[float, float]:
    """Return the difference of the means, and the standard error that treats the samples as independent."""
    return first.mean() - second.mean(), np.sqrt((first.var(ddof=1) + second.var(ddof=1)) / len(first))


def gap(paired_gap: Callable) -> None:
    """Check `paired_gap(first, second)`, the mean difference of paired scores and its standard error."""
    rng = np.random.default_rng(0)
    cases = [tuple(rng.exponential(size=size) + rng.normal([[1], [0]], 0.3, (2, size))) for size in (5, 12)]
    cases.append(cases[0][::-1])
    mistakes: Mistakes = {
        UNPAIRED_HINT: _compute_unpaired_difference,
        STD_FOR_STANDARD_ERROR_HINT: partial(_compute_paired_difference, power=0),
        "The error of a mean falls as √T, not as T.": partial(_compute_paired_difference, power=1),
        "Divide by T − 1 in the variance: `ddof=1`.": partial(_compute_paired_difference, ddof=0),
        "The gap has the wrong sign: it is `first` less `second`.": lambda first, second: (
            _compute_paired_difference(second, first)
        ),
        "Keep the gap's sign, which says who is ahead.": lambda first, second: tuple(
            np.abs(_compute_paired_difference(first, second))
        ),
        "The gap is a mean over the rows, not a sum.": lambda first, second: (
            np.sum(first - second),
            _compute_paired_difference(first, second)[1],
        ),
        VARIANCE_FOR_STD_HINT: lambda first, second: (
            _compute_paired_difference(first, second)[0],
            np.var(first - second, ddof=1) / np.sqrt(len(first)),
        ),
    }
    compare(paired_gap, _compute_paired_difference, cases, mistakes)


def moments(mixture_moments: Callable) -> None:
    """Check `mixture_moments(rho, means, stds)`, for a Gaussian mixture with the weights `rho`."""

    def compute_expected(rho: Array, means: Array, stds: Array, power: int = 2) -> tuple[Array, Array]:
        """Return the mean and the standard deviation of the mixture at each input."""
        return rho @ means, np.sqrt(rho @ (stds**power + means**2) - (rho @ means) ** 2)

    def replace_std(compute_std: Callable) -> Callable:
        """Return an answer with the correct mean, and the standard deviation from `compute_std`."""
        return lambda rho, means, stds: (rho @ means, compute_std(rho, means, stds))

    rng = np.random.default_rng(0)
    cases = [
        (
            rng.dirichlet(np.ones(member_count)),
            rng.normal(size=(member_count, 4)),
            rng.uniform(0.2, 2, (member_count, 4)),
        )
        for member_count in (2, 3)
    ]
    mistakes: Mistakes = {
        "The members' disagreement is missing: the spread of their means adds to the variance.": replace_std(
            lambda rho, means, stds: np.sqrt(rho @ stds**2)
        ),
        "Standard deviations do not average. Work with variances, and add that of the means.": replace_std(
            lambda rho, means, stds: rho @ stds
        ),
        "That is the spread of an average of the members' draws. A mixture draws from one member.": replace_std(
            lambda rho, means, stds: np.sqrt(rho**2 @ stds**2)
        ),
        "That is only the members' disagreement. Each has its own variance too.": replace_std(
            lambda rho, means, stds: compute_expected(rho, means, 0 * stds)[1]
        ),
        "The spread of the means needs the weights too.": replace_std(
            lambda rho, means, stds: np.sqrt(rho @ stds**2 + means.var(axis=0))
        ),
        "Measure the members' means from the mixture's mean, not from 0.": replace_std(
            lambda rho, means, stds: np.sqrt(rho @ (stds**2 + means**2))
        ),
        VARIANCE_FOR_STD_HINT: replace_std(lambda *arguments: compute_expected(*arguments)[1] ** 2),
        "Square `stds`: it is variances that add.": partial(compute_expected, power=1),
        "The members do not count equally. Use `rho`.": lambda rho, *rest: compute_expected(
            0 * rho + 1 / len(rho), *rest
        ),
    }
    compare(mixture_moments, compute_expected, cases, mistakes)


def _split_penguins_by_year() -> tuple[Any, Any]:
    """Return the measured penguins as two data frames: before 2009 for training, and 2009 for testing."""
    measured = datasets.penguins().dropna(subset="bill_length_mm")
    return measured[measured.year < 2009], measured[measured.year == 2009]


@cache
def _compute_bill_length_nlpds(*extra_columns: str) -> tuple[Array, Array]:
    """Predict bill length from flipper length and `extra_columns`. Return the training and test NLPDs by row."""
    train, test = _split_penguins_by_year()
    fit = vemlib.fit(
        train[["flipper_length_mm", *extra_columns]], train.bill_length_mm, workers=1, progress=False
    )
    training_nlpds, test_nlpds = (
        scores.nlpd(fit.predict(table), table.bill_length_mm, each=True) for table in (train, test)
    )
    return training_nlpds, test_nlpds


def columns(worth: dict) -> None:
    """Check the gain in test NLPD, and its standard error, from adding the island or the species column."""
    names = ["island", "species"]
    assert isinstance(worth, dict) and set(worth) == set(names), (
        f"`worth` should be a dict with the keys {names}."
    )
    sign_hint = "A column that helps should get a positive number: the NLPD without it, less that with it."
    for name in names:
        (train_without, test_without), (train_with, test_with) = (
            _compute_bill_length_nlpds(),
            _compute_bill_length_nlpds(name),
        )
        mistakes = {
            sign_hint: _compute_paired_difference(test_with, test_without),
            UNPAIRED_HINT: _compute_unpaired_difference(test_without, test_with),
            STD_FOR_STANDARD_ERROR_HINT: _compute_paired_difference(test_without, test_with, power=0),
            "Those are the training rows' scores. Score on `test`.": _compute_paired_difference(
                train_without, train_with
            ),
            "Give the gain first, and then its error.": _compute_paired_difference(test_without, test_with)[
                ::-1
            ],
        }
        hint = f"The pair for {name!r} is off. Add only that column to the flipper, and score on `test`."
        expect(
            worth[name], _compute_paired_difference(test_without, test_with), hint, mistakes, tolerance=0.03
        )


def survey() -> Any:
    """Return a data frame of two linear models' NLPDs on the penguins of 2009, with a row per visit."""
    train, test = _split_penguins_by_year()
    table = test[["species"]].assign(bird=np.arange(len(test)) + 101)
    old_inputs = ["species", "flipper_length_mm", "bill_depth_mm"]
    for name, inputs in {"old_nlpd": old_inputs, "new_nlpd": [*old_inputs, "bill_length_mm"]}.items():
        prediction = baselines.linear(train[inputs], train.body_mass_g).predict(test)
        table[name] = scores.nlpd(prediction, test.body_mass_g, each=True)
    visits = table.loc[table.index.repeat(VISITS_PER_BIRD)].assign(
        visit=np.tile(np.arange(VISITS_PER_BIRD) + 1, len(table))
    )
    return visits.sample(frac=1, random_state=0, ignore_index=True)


def diagnosis(fault: str, honest_error: float) -> None:
    """Check the choice that identifies repeated measurements, and the standard error with one row per bird."""
    hints = {
        "a": "Both models were scored on the same birds, so pairing is right. How many birds are there?",
        "c": "These birds were not trained on, so overfitting could not flatter it. How many birds are there?",
    }
    choose(fault, "b", hints)
    rows = survey()
    per_bird, per_visit = (
        table[["old_nlpd", "new_nlpd"]].to_numpy().T for table in (rows[rows.visit == 1], rows)
    )
    mistakes = {
        "That still counts every visit as new evidence. Keep one row for each bird.": _compute_paired_difference(
            *per_visit
        )[1],
        UNPAIRED_HINT: _compute_unpaired_difference(*per_bird)[1],
        STD_FOR_STANDARD_ERROR_HINT: _compute_paired_difference(per_bird[0], per_bird[1], power=0)[1],
        "That is the gap. Give its standard error.": _compute_paired_difference(*per_bird)[0],
    }
    hint = "Keep one row for each bird, and find the standard error of the mean difference."
    expect(honest_error, _compute_paired_difference(*per_bird)[1], hint, mistakes, tolerance=0.02)


def group(group_residuals: Callable) -> None:
    """Check `group_residuals(hat, residuals, rows)`, the leave-group-out residuals from the hat matrix."""
    rng = np.random.default_rng(0)
    Phi, y, omega = rng.normal(size=(9, 3)), rng.normal(size=9), rng.uniform(0.5, 6, 9)

    def compute_solution_matrix(precisions: Array) -> np.ndarray:
        """Return the matrix that maps the targets to the posterior mean weights, given each row's precision."""
        return np.linalg.solve(Phi.T * precisions @ Phi + np.eye(3), Phi.T * precisions)

    def compute_by_refitting(hat: Array, residuals: Array, rows: np.ndarray) -> Array:
        """Return the residuals of `rows` under a fit that excludes them."""
        # A row with zero precision does not affect the fit.
        masked_precisions = np.where(np.isin(np.arange(len(y)), rows), 0, omega)
        return (y - Phi @ compute_solution_matrix(masked_precisions) @ y)[rows]

    def make_block_answer(function: Callable) -> Callable:
        """Return an answer that is `function(identity, the group's block of hat, the group's residuals)`."""
        return lambda hat, residuals, rows: function(np.eye(len(rows)), hat[rows][:, rows], residuals[rows])

    solve = np.linalg.solve
    single_row_hint = (
        "That leaves out one row at a time. The group's rows also pull on each other's fitted values."
    )
    mistakes: Mistakes = {
        single_row_hint: make_block_answer(
            lambda identity, block, group_part: group_part / (1 - np.diag(block))
        ),
        "The block is transposed. With unequal precisions, Λ is not symmetric.": make_block_answer(
            lambda identity, block, group_part: solve(identity - block.T, group_part)
        ),
        "Check the sign of the block: leaving a row out should enlarge its residual.": make_block_answer(
            lambda identity, block, group_part: solve(identity + block, group_part)
        ),
        "That goes from the left-out residuals to the full fit's. Solve for the other direction.": make_block_answer(
            lambda identity, block, group_part: (identity - block) @ group_part
        ),
        "`1 - block` subtracts every entry from 1. You need the identity matrix.": make_block_answer(
            lambda identity, block, group_part: solve(1 - block, group_part)
        ),
        "Those residuals are from the full fit, which has seen the group.": make_block_answer(
            lambda identity, block, group_part: group_part
        ),
        "Take the group's block first, and then invert.": lambda hat, residuals, rows: (
            np.linalg.inv(np.eye(len(hat)) - hat)[rows][:, rows] @ residuals[rows]
        ),
        "That undoes the fit to every row. Use only the group's block.": lambda hat, residuals, rows: solve(
            np.eye(len(hat)) - hat, residuals
        )[rows],
        "`hat[group, group]` is only the diagonal. For the block, use `np.ix_(group, group)`.": make_block_answer(
            lambda identity, block, group_part: solve(identity - np.diag(block), group_part)
        ),
    }
    hat = Phi @ compute_solution_matrix(omega)
    cases = [(hat, y - hat @ y, np.array(rows)) for rows in ([1, 4, 5], [7, 2], [3])]
    compare(group_residuals, compute_by_refitting, cases, mistakes)
