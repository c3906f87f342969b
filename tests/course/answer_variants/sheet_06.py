"""Incorrect and alternative answers to sheet 6."""

import numpy as np
from scipy import stats

from vemlib.course import checks

SQUARES = "np.mean(residuals**2)"
HELD_OUT = "scores.nlpd(fit.predict(x_held), y_held)"

INCORRECT_VARIANTS = [
    ("best_u", "-np.log", "np.log", checks.SIGN_OF_U_HINT),
    ("best_u", "-np.log", "", "That is the variance"),
    ("best_u", "-np.log", "1 / ", "That is the precision"),
    ("best_u", "np.log", "np.log10", "natural logarithm"),
    ("best_u", "np.mean", "np.sum", "not their sum"),
    ("best_u", SQUARES, f"0.5 * {SQUARES}", "cancels"),
    ("best_u", SQUARES, f"np.sqrt({SQUARES})", "not the standard deviation"),
    ("best_u", SQUARES, "np.var(residuals)", "do not subtract"),
    ("best_u", SQUARES, "np.mean(residuals) ** 2", "Square the residuals first"),
    ("best_u", SQUARES, "np.mean(abs(residuals)) ** 2", "not absolute"),
    ("gain", "0.5 * ", "", checks.MISSING_HALF_HINT),
    ("gain", " - 1 / std**2", "", "before the dip too"),
    ("gain", " * np.log(10)", "", "natural logarithm"),
    ("gain", "0.5 * ", "0 * ", "charge for the residual is missing"),
    ("gain", "    narrow =", "    depth = -depth; narrow =", "do not multiply"),
    ("gain", "    narrow =", "    depth = depth / 2; narrow =", "not the variance"),
    ("gain", "    narrow =", "    depth = np.log10(10 * depth); narrow =", "10**depth"),
    ("early_stopping", "min(", "max(", "worst on the held-out"),
    ("early_stopping", HELD_OUT, "scores.nlpd(fit.predict(x), y)", "training points"),
    ("early_stopping", "best.iteration", "best.iteration + 1", "iteration 0"),
    ("early_stopping", "best.iteration", HELD_OUT.replace("fit", "best"), "Return the iteration"),
    ("early_stopping", "(x, y, x_held, y_held)", "(x_held, y_held, x, y)", "Learn from x and y"),
    ("diagnosis", "noise.argmin()", "noise.argmax()", "least sure"),
    ("diagnosis", "= noise.argmin()", "= noise.min()", "should be the index"),
    ("evidence", " - 0.5 * np.log(T)", "", "log T is missing"),
    ("evidence", "(T - 1) / 2", "T / 2", "leaves T − 1"),
    ("evidence", "1 + std**2 / T", "1 + std**2", "noise variance σ²/T"),
    ("evidence", "1 + std**2 / T", "1", "the prior's plus"),
    ("evidence", " - scatter / (2 * std**2)", "", "scatter"),
    ("evidence", "np.sum", "np.mean", "do not average"),
    ("evidence", "std**2", "std", "its square"),
    ("evidence", "return about_mean", "return about_mean  #", "prior of μ is missing"),
]
CORRECT_VARIANTS = [
    (
        "evidence",
        {
            "log_evidence": lambda y, std: stats.multivariate_normal(
                0 * y, 1 + std**2 * np.eye(len(y))
            ).logpdf(y)
        },
    ),
]
