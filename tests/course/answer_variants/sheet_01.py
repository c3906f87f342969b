"""Incorrect and alternative answers to sheet 1."""

import numpy as np

from vemlib.course import checks


def solve_normal_equations(x, y, degree):
    Phi = np.vander(x, degree + 1, increasing=True)
    return list(np.linalg.inv(Phi.T @ Phi) @ Phi.T @ y)


INCORRECT_VARIANTS = [
    ("errors", "np.ravel(y)", "y", "broadcast"),
    ("errors", "0.5 * np.sum", "np.sum", checks.MISSING_HALF_HINT),
    ("least_squares", "return solution", "return np.polyfit(x, y, degree)", "reverse"),
    ("diagnosis", "better_degree = 5", "better_degree = 20", "test RMS"),
    ("design_matrix", "degree + 1", "degree", "column is missing"),
    ("design_matrix", "range(degree", "range(1, degree", "power 0"),
    ("design_matrix", "axis=1", "axis=0", "needs a row"),
    ("design_matrix", "x**j", "j**x", "the base"),
    ("design_matrix", "x**j", "x * j", "not a multiple"),
    ("errors", "0.5 * np.sum", "0.5 * np.mean", "a sum over the points"),
    ("errors", "np.sqrt(np.mean", "np.sqrt(np.sum", "divide by T"),
    ("errors", "np.sqrt(np.mean", "np.mean(np.sqrt", "root last"),
    ("errors", "np.sqrt(", "(", "needs its root"),
    (
        "errors",
        "np.sqrt(np.mean",
        "np.sqrt(0.5 * np.mean",
        "result 2 of 2, where it is off by a constant factor",
    ),
    ("errors", "- predicted", "+ predicted", "opposite sign"),
    ("least_squares", "(x, degree), y)", "(y, degree), x)", "changed places"),
    ("least_squares", "(x, degree), y)", "(x, degree - 1), y)", "coefficient is missing"),
    ("least_squares", "(x, degree), y)", "(x, degree), y[:, None])", "has shape (2, 1)"),
    ("data_size", "np.median", "np.mean", "Take the median"),
    (
        "data_size",
        "test.x), test.y) for fit in fits",
        "s.x), s.y) for fit, s in zip(fits, samples)",
        "training",
    ),
]
CORRECT_VARIANTS = [
    ("design_matrix", {"design_matrix": lambda x, M: [[z**j for j in range(M + 1)] for z in x]}),
    ("least_squares", {"least_squares": solve_normal_equations}),
    ("data_size", {"typical_rms": (5.73, 0.47, 0.32, 0.31)}),
    ("diagnosis", {"diagnosis": "B", "better_degree": np.int64(6)}),
]
