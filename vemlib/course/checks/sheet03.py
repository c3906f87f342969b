"""Checks for sheet 3: cross-validation."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from vemlib import datasets, polynomial
from vemlib._utils.arrays import Array
from vemlib.course import choose, compare, expect
from vemlib.course.checks import Mistakes


def folds(make_folds: Callable) -> None:
    """Check that `make_folds(size, S, rng)` randomly partitions `size` rows into S folds of similar size."""
    for size, S in [(20, 4), (23, 5), (17, 2), (12, 12)]:
        partition = [list(fold) for fold in make_folds(size, S, np.random.default_rng(size))]
        rows, fold_sizes = sum(partition, []), list(map(len, partition))
        assert len(partition) == S, f"{len(partition)} folds came back when {S} were asked for."
        assert sorted(rows) == list(range(size)), f"With {size} rows in {S} folds, some are lost or repeated."
        assert max(fold_sizes) - min(fold_sizes) <= 1, f"The sizes {fold_sizes} differ by more than one."
    first_partition, second_partition = (
        {frozenset(fold) for fold in make_folds(40, 4, np.random.default_rng(seed))} for seed in (0, 1)
    )
    assert first_partition != second_partition, (
        "The folds are always the same. Shuffle the rows with `rng` first."
    )


def cross_validate(cross_validate: Callable) -> None:
    """Check `cross_validate(x, y, folds, degree)`, the RMS of the pooled held-out residuals."""

    def compute_fold_residuals(
        fit_rows: str, score_rows: str, x: Array, y: Array, folds: list, degree: int
    ) -> list[Array]:
        """Return the residuals of each fold's fit.

        `fit_rows` and `score_rows` each select a subset: "held_out" (the fold), "training" (the rest) or "all".
        """
        all_rows = np.arange(len(x))
        splits = [
            {"held_out": held_out, "training": np.delete(all_rows, held_out), "all": all_rows}
            for held_out in folds
        ]
        fits = [polynomial.fit(x[rows[fit_rows]], y[rows[fit_rows]], degree) for rows in splits]
        return [
            fit.predict(x[rows[score_rows]]) - y[rows[score_rows]]
            for fit, rows in zip(fits, splits, strict=True)
        ]

    def compute_pooled_rms(*case: Any, fit_rows: str = "training", score_rows: str = "held_out") -> float:
        """Return the RMS of the residuals of all folds together."""
        return np.sqrt(np.mean(np.concatenate(compute_fold_residuals(fit_rows, score_rows, *case)) ** 2))

    def compute_fold_mses(*case: Any) -> Array:
        """Return the held-out mean squared error of each fold."""
        return np.array([np.mean(fold**2) for fold in compute_fold_residuals("training", "held_out", *case)])

    samples = [(datasets.sine(size, seed=size), S, M) for size, S, M in [(14, 4, 1), (23, 5, 3), (17, 3, 2)]]
    cases = [(data.x, data.y, polynomial.s_fold(len(data.x), S), M) for data, S, M in samples]
    training_rows_hint = "Each fit is scored on its training rows. Score it on the fold it left out."
    single_root_hint = "Pool the residuals of all folds, and take one root at the end."
    fold_weighting_hint = "These folds differ in size: average over points, not folds."
    mistakes: Mistakes = {
        training_rows_hint: partial(compute_pooled_rms, score_rows="training"),
        "Each fit has seen the fold that scores it. Leave that fold out.": partial(
            compute_pooled_rms, fit_rows="all"
        ),
        "Fit to the other rows, and score on the fold.": partial(
            compute_pooled_rms, fit_rows="held_out", score_rows="training"
        ),
        single_root_hint: lambda *case: np.sqrt(compute_fold_mses(*case)).mean(),
        fold_weighting_hint: lambda *case: np.sqrt(compute_fold_mses(*case).mean()),
        "Only the last fold counts. Keep the residuals of every fold.": lambda *case: (
            compute_fold_mses(*case)[-1] ** 0.5
        ),
        "Only the first fold counts. Is `return` inside the loop?": lambda *case: (
            compute_fold_mses(*case)[0] ** 0.5
        ),
        "Divide by T before the root.": lambda *case: compute_pooled_rms(*case) * len(case[0]) ** 0.5,
        "The root is missing.": lambda *case: compute_pooled_rms(*case) ** 2,
    }
    compare(cross_validate, polynomial.validation_rms, cases, mistakes)


def winner(winner_scores: Callable) -> None:
    """Check `winner_scores(validation, test)`, whose tables have a row per study and a column per model."""

    def compute_expected(validation: Array, test: Array, select: Callable = np.argmin) -> tuple:
        """Return the mean validation and test errors of the model that validation selects in each study."""
        selected_indices = np.arange(len(test)), select(validation, axis=1)
        return validation[selected_indices].mean(), test[selected_indices].mean()

    rng = np.random.default_rng(1)
    cases = [tuple(rng.uniform(0.2, 1, (2, *shape))) for shape in [(6, 4), (3, 9), (8, 8)]]
    mistakes: Mistakes = {
        "The test scores must play no part in the choice.": lambda *tables: tuple(
            table.min(1).mean() for table in tables
        ),
        "The winner is picked by validation, not by test.": lambda validation, test: compute_expected(
            test, validation
        )[::-1],
        "Each study has its own winner: take one entry from each row.": lambda *tables: tuple(
            table[:, tables[0].argmin(axis=1)].mean() for table in tables
        ),
        "The winner has the lowest error, not the highest.": partial(compute_expected, select=np.argmax),
        "Pick a winner in each row: the candidates run along axis 1.": lambda validation, test: (
            compute_expected(validation.T, test.T)
        ),
    }
    compare(winner_scores, compute_expected, cases, mistakes)


def luck(optimism: list) -> None:
    """Check the mean selection bias (test minus validation RMS) when choosing among 1, 5 and 40 models."""
    validation, test = simulated_scores()
    selected_indices = np.stack([validation[:, :n].argmin(axis=1) for n in (1, 5, 40)], axis=1)
    differences = np.take_along_axis(test - validation, selected_indices, axis=1)
    mistakes = {"Subtract the other way round: test minus validation.": -differences.mean(axis=0)}
    expect(
        optimism,
        differences.mean(axis=0),
        "Use the first 1, 5 and 40 columns of both tables.",
        mistakes,
        tolerance=0.02,
    )


def simulated_scores() -> tuple[Array, Array]:
    """Return the RMS of 40 equally good candidates on 5 validation and 200 test points, in 300 studies."""
    residuals = np.random.default_rng(0).normal(0, 0.3, (300, 40, 205))
    validation_rms = np.sqrt(np.mean(residuals[..., :5] ** 2, axis=2))
    test_rms = np.sqrt(np.mean(residuals[..., 5:] ** 2, axis=2))
    return validation_rms, test_rms


def diagnosis(diagnosis: str, better_degree: int) -> None:
    """Check the choice that identifies unshuffled folds, and that `better_degree` does not underfit."""
    hints = {
        "b": "Each fit did leave its fold out. Look at which rows a fold holds.",
        "c": "Three folds are enough when they are well made. Look at which rows a fold holds.",
    }
    choose(diagnosis, "a", hints)
    assert better_degree in range(10), "`better_degree` should be a whole number from 0 to 9."
    assert better_degree >= 3, "The diagnosis is right, but that degree still underfits. Repair the folds."
