"""Incorrect and alternative answers to sheet 14."""

import numpy as np
from scipy import stats

from vemlib.course import checks

ERROR = "delta.std(ddof=1) / np.sqrt(len(delta))"
SPREAD = "rho @ (stds**2 + (means - centre) ** 2)"
SOLVE = "np.linalg.solve(np.eye(len(group)) - block, residuals[group])"

INCORRECT_VARIANTS = [
    ("gap", "first - second", "second - first", "wrong sign"),
    ("gap", "ddof=1", "", "T − 1"),
    ("gap", " / np.sqrt(len(delta))", "", "smaller, by √T"),
    ("gap", "np.sqrt(len(delta))", "len(delta)", "not as T"),
    ("gap", "delta.std", "delta.var", checks.VARIANCE_FOR_STD_HINT),
    ("gap", "delta.mean()", "abs(delta.mean())", "Keep the gap's sign"),
    ("gap", "delta.mean()", "delta.sum()", "not a sum"),
    ("gap", ERROR, "np.sqrt((first.var(ddof=1) + second.var(ddof=1)) / len(delta))", "row by row"),
    ("moments", SPREAD, "rho @ stds**2", "disagreement is missing"),
    ("moments", SPREAD, "rho**2 @ stds**2", "draws from one member"),
    ("moments", SPREAD, "rho @ stds**2 + means.var(axis=0)", "needs the weights"),
    ("moments", f"np.sqrt({SPREAD})", "rho @ stds", "do not average"),
    ("moments", "np.sqrt", "", checks.VARIANCE_FOR_STD_HINT),
    ("moments", "stds**2 + ", "", "its own variance"),
    ("moments", "stds**2", "stds", "Square"),
    ("moments", "(means - centre)", "means", "not from 0"),
    ("columns", 'by_row[""], by_row[name]', 'by_row[name], by_row[""]', "positive number"),
    ("columns", "predict(test), test.", "predict(train), train.", "training rows"),
    ("columns", "by_row[name])", "by_row[name])[::-1]", "gain first"),
    ("columns", '["flipper_length_mm", *extra]', '["flipper_length_mm", "sex", *extra]', "only that column"),
    ("diagnosis", '"b"', '"a"', "pairing is right"),
    ("diagnosis", '.drop_duplicates("bird")', ".drop_duplicates()", "every visit"),
    ("diagnosis", "honest_gap, honest_error =", "honest_error, honest_gap =", "That is the gap"),
    ("group", "- block", "- block.T", "transposed"),
    ("group", "- block", "+ block", "sign of the block"),
    ("group", "np.eye(len(group))", "1", "identity"),
    ("group", "np.ix_(group, group)", "group, group", "only the diagonal"),
    ("group", "np.linalg.solve", "np.matmul", "other direction"),
    ("group", SOLVE, "residuals[group] / (1 - np.diag(block))", "one row at a time"),
    ("group", SOLVE, "np.linalg.solve(np.eye(len(hat)) - hat, residuals)[group]", "every row"),
]
CORRECT_VARIANTS = [
    ("gap", {"paired_gap": lambda first, second: [np.mean(first - second), stats.sem(first - second)]}),
    (
        "group",
        {
            "group_residuals": lambda hat, e, rows: (
                np.linalg.inv((np.eye(len(e)) - hat)[rows][:, rows]) @ e[rows]
            )
        },
    ),
]
