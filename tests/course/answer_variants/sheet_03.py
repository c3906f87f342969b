"""Incorrect and alternative answers to sheet 3."""

import numpy as np


def make_folds_as_lists(size, S, rng):
    labels = rng.permutation(np.arange(size) % S)
    return [[row for row in range(size) if labels[row] == fold] for fold in range(S)]


INCORRECT_VARIANTS = [
    ("folds", "rng.permutation(size)", "np.arange(size)", "Shuffle"),
    ("folds", "rng.permutation(size)", "rng.choice(size, size)", "lost or repeated"),
    (
        "cross_validate",
        "y[held] - fit.predict(x[held])",
        "y[rest] - fit.predict(x[rest])",
        "scored on its training rows",
    ),
    ("cross_validate", "fit(x[rest], y[rest]", "fit(x, y", "has seen the fold"),
    ("folds", "[start::S]", "[start * (size // S) : (start + 1) * (size // S)]", "lost or repeated"),
    ("cross_validate", "np.concatenate(residuals)", "residuals[-1]", "last fold"),
    ("cross_validate", "    return np.sqrt", "        return np.sqrt", "first fold"),
    ("cross_validate", "np.mean(", "np.sum(", "Divide by T"),
    ("cross_validate", "np.sqrt(", "(", "root is missing"),
    ("winner", "validation.argmin", "test.argmin", "not by test"),
    ("winner", "argmin", "argmax", "lowest error"),
    ("winner", "[studies, winners]", "[:, winners]", "its own winner"),
    ("winner", "test[studies, winners]", "test.min(axis=1)", "no part in the choice"),
    ("luck", "real - claimed", "claimed - real", "other way round"),
]
CORRECT_VARIANTS = [
    ("folds", {"make_folds": make_folds_as_lists}),
]
