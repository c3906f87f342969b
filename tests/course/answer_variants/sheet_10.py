"""Incorrect and alternative answers to sheet 10."""

import numpy as np
from scipy import stats

from vemlib.course import checks

INCORRECT_VARIANTS = [
    ("rectified", "np.log(2) + ", "", "factor 2"),
    ("thresholds", "scale=np.exp(-u))", "scale=np.exp(u))", checks.RATE_FOR_SCALE_HINT),
    ("rectified", " - 0.5 * np.log(2 * np.pi)", "", "constant"),
    ("rectified", " + 0.5 * u", "", "½ u is missing"),
    ("rectified", "0.5 * u", "u", "½ u, not u"),
    ("rectified", "y**2", "y", "y², not y"),
    ("rectified", "0.5 * np.exp(u)", "np.exp(u)", checks.MISSING_HALF_HINT),
    ("rectified", "y**2", "y[:, None] ** 2", "has shape (3, 3)"),
    ("thresholds", "(1 + level) / 2", "level", "one side"),
    ("thresholds", "-u / 2", "-u", checks.VARIANCE_FOR_STD_HINT),
    ("thresholds", "exp(-u", "exp(u", "Both thresholds"),
    ("thresholds", "scale=np.exp(-u))", "scale=np.exp(-u / 2))", "with no ½"),
    ("thresholds", "return rectified, exponential", "return exponential, rectified", "wrong order"),
    ("likelihoods", "validation", "train", "score on `train`"),
    ("diagnosis", ".cdf(0)", ".pdf(0)", "density at 0"),
    ("weibull", " + np.log(n) + (n - 1) * np.log(y)", "", "density of yⁿ"),
    ("weibull", "+ np.log(n) + (n", "- np.log(n) - (n", "Do not divide"),
    ("weibull", " + np.log(n)", "", "factor n"),
    ("weibull", "(n - 1)", "n", "power n − 1"),
    ("weibull", " + (n - 1) * np.log(y)", "", "term in log y"),
    ("weibull", "return m", "return m / 2", "κ is ½"),
    ("weibull", " + v / 2", "", checks.EXP_OF_MEAN_HINT),
    ("weibull", "v / 2", "v", "with a ½"),
    ("weibull", "v / 2", "v**2 / 2", "already a variance"),
]
CORRECT_VARIANTS = [
    ("rectified", {"rectified_logpdf": lambda y, u: stats.halfnorm.logpdf(y, scale=np.exp(-u / 2))}),
]
