"""Incorrect and alternative answers to sheet 13."""

from math import comb

import numpy as np
from scipy import linalg

from vemlib.course import checks


def compute_evidence_by_cholesky(gram, noise_std, y):
    root = np.linalg.cholesky(gram + noise_std**2 * np.eye(len(y)))
    white = linalg.solve_triangular(root, y, lower=True)
    return -white @ white / 2 - np.log(root.diagonal()).sum() - len(y) / 2 * np.log(2 * np.pi)


def compute_margin_with_infinite_score(low, high, y, percent):
    errors = np.append(np.maximum(low - y, y - high), np.inf)
    return np.sort(errors)[-(-len(errors) * percent // 100) - 1]


def compute_binomial_tail(n, j, q):
    return sum(comb(n, i) * q**i * (1 - q) ** (n - i) for i in range(j, n + 1))


INCORRECT_VARIANTS = [
    ("evidence", "noise_std**2", "noise_std", "square"),
    ("evidence", " * np.eye(len(y))", "", "diagonal"),
    ("evidence", "np.linalg.solve(V, y)", "V @ y", "inverse"),
    ("evidence", "np.linalg.solve(V, y)", "(1 / V) @ y", "each entry"),
    ("evidence", "(V)[1]", "(V)[0]", "sign first"),
    ("evidence", "+ np.linalg.slogdet", "- np.linalg.slogdet", "sign of the log determinant"),
    ("evidence", "len(y) * np.log", "np.log", "Each of the T"),
    ("evidence", "return -(", "return (", "wrong sign"),
    ("evidence", " / 2", "", checks.MISSING_HALF_HINT),
    ("conformal_quantiles", "(len(y) + 1)", "len(y)", "n + 1"),
    ("conformal_quantiles", "np.ceil", "np.floor", "Round the rank up"),
    ("conformal_quantiles", "[j - 1] if j <=", "[j] if j <", "index j − 1"),
    ("conformal_quantiles", "np.inf", "outside.max()", "exceeds n"),
    ("conformal_quantiles", "np.sort(outside)", "np.sort(outside.clip(0))", "can shrink"),
    ("conformal_quantiles", "low - y, y - high", "y - low, high - y", "signs"),
    ("conformal_quantiles", "np.maximum", "np.minimum", "larger"),
    ("one_region", "new[new_there]", "new", "in the region"),
    ("one_region", "new[new_there]", "held[held_there]", "calibration points"),
    ("one_region", "(held, held[held_there])", "(held[held_there], held)", "first"),
    ("one_region", "<= radius", "> radius", "outside"),
    ("diagnosis", '"c"', '"a"', "good model"),
    ("diagnosis", "calibration.", "train.", "training points"),
    ("diagnosis", "calibration.", "test.", "cannot also test"),
    ("diagnosis", "test.", "calibration.", "cannot also test"),
    ("ensemble_crps", " / 2", "", checks.MISSING_HALF_HINT),
    ("ensemble_crps", "np.hypot", "np.add", "variances add"),
    ("ensemble_crps", "[:, None]", "", "different members"),
    ("ensemble_crps", "between.mean()", "between.sum()", "average over the pairs"),
    ("ensemble_crps", "- between", "+ between", "subtracted"),
    ("ensemble_crps", "2 * std", "std", "negative part"),
    ("luck", "j - 1", "j", "exactly j"),
    ("luck", "binom.sf", "binom.cdf", "above q"),
    ("luck", "n, q)  #", "n + 1, q)  #", "new point"),
    ("luck", "n, q)  #", "n, 1 - q)  #", "not 1 − q"),
    ("luck", "binom.sf(j - 1, n, q)", "beta.cdf(q, j, n - j)", "second parameter"),
]
CORRECT_VARIANTS = [
    ("evidence", {"log_evidence": compute_evidence_by_cholesky}),
    ("conformal_quantiles", {"margin": compute_margin_with_infinite_score}),
    ("luck", {"chance_below": compute_binomial_tail}),
]
