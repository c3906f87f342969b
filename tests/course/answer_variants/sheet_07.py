"""Incorrect and alternative answers to sheet 7."""

import numpy as np
from scipy import special, stats

from vemlib.course import checks


def compute_interval_by_chi_squared(E):
    return stats.chi2.ppf([0.025, 0.975], 2 + len(E)) / (2e-4 + 2 * sum(E))


def compute_interval_by_inverse_gamma(E):
    return [special.gammainccinv(1 + len(E) / 2, tail) / (E.sum() + 0.0001) for tail in (0.975, 0.025)]


def compute_divergences_from_correlations(Sigma):
    def compute_half_log_det(matrix):
        scale = np.sqrt(matrix.diagonal())
        return np.linalg.slogdet(matrix / np.outer(scale, scale))[1] / 2

    return [-compute_half_log_det(np.linalg.inv(Sigma)), -compute_half_log_det(Sigma)]


INTERVAL = "stats.gamma(alpha, scale=1 / beta).interval(0.95)"
INCORRECT_VARIANTS = [
    ("expectations", "-m + v / 2", "-m", checks.EXP_OF_MEAN_HINT),
    ("expectations", "-m + v / 2", "m + v / 2", checks.SIGN_OF_U_HINT),
    ("expectations", "-m + v / 2", "-m - v / 2", "keeps its sign"),
    ("expectations", "-m + v / 2", "-m + v", checks.MISSING_HALF_HINT),
    ("expectations", "** 2 + v,", "** 2,", "plus the variance"),
    ("expectations", "** 2 + v,", "** 2 - v,", "not subtracted"),
    ("expectations", "** 2 + v,", "** 2 + v**2,", "a variance already"),
    ("expectations", "(m - g)", "m", "g is missing"),
    ("kl", "0.5 * ", "", checks.MISSING_HALF_HINT),
    ("kl", " - 1 - ", " - ", "constant is missing"),
    ("kl", "- np.log", "+ np.log", "logarithm has the wrong sign"),
    ("kl", " - np.log(v / prior_variance)", "", "ratio is missing"),
    ("kl", "** 2 + v)", "** 2)", "Q's variance is missing"),
    ("kl", "(m - prior_mean)", "m", "need not be 0"),
    ("kl", "(m, v, prior_mean, prior_variance)", "(prior_mean, prior_variance, m, v)", "KL(prior ‖ Q)"),
    ("bound", "** 2 + s)", "** 2)", "variance of b is missing"),
    ("bound", "** 2 + s)", "** 2 + s / len(y))", "not once in all"),
    ("bound", "E = 0.5 * ", "E = ", checks.MISSING_HALF_HINT),
    ("bound", "np.log(omega /", "np.log(1 /", "½ log ω"),
    (
        "bound",
        "np.sum(0.5 * np.log(omega / (2 * np.pi)) - ",
        "0.5 * np.log(omega / (2 * np.pi)) - np.sum(",
        "once for each",
    ),
    ("bound", "np.sum", "np.mean", "Do not average"),
    ("bound", "- kl(", "+ kl(", "subtract it"),
    ("bound", "kl(b_mean, s, 0, 1)", "kl(0, 1, b_mean, s)", "KL(prior ‖ Q)"),
    ("precision", "scale=1 / beta", "scale=beta", checks.RATE_FOR_SCALE_HINT),
    ("precision", "scale=1 / beta", "1 / beta", "`scale=`"),
    ("precision", "1e-4 + ", "", "prior's rate"),
    ("precision", "1 + len", "len", "prior's shape"),
    ("precision", "len(E) / 2", "len(E)", "adds ½"),
    ("precision", "np.sum(E)", "np.sum(E) / 2", "½ already"),
    ("precision", "np.sum(E)", "np.mean(E)", "not their mean"),
    ("precision", "0.95", "0.9", "2.5%"),
    ("precision", INTERVAL, "stats.norm(alpha / beta, alpha**0.5 / beta).interval(0.95)", "lopsided"),
    ("diagnosis", "np.linalg.inv(precision)", "(1 / precision)", "whole matrix"),
    ("diagnosis", "np.sqrt", "float", checks.VARIANCE_FOR_STD_HINT),
    ("factorising", "return from_q, from_posterior", "return from_posterior, from_q", "swapped"),
    ("factorising", "return from_q, from_posterior", "return from_q, from_q", "not for more"),
    ("factorising", "0.5 * ", "", checks.MISSING_HALF_HINT),
    ("factorising", "+ log_det", "- log_det", "In the first"),
    ("factorising", "- log_det", "+ log_det", "In the second"),
    ("factorising", "np.log(np.linalg.det(Sigma))", "0", "normalising constant"),
    ("factorising", "np.linalg.inv(Sigma)", "1 / Sigma", "whole matrix"),
    ("factorising", "log_det)", "log_det + len(Sigma))", "constant is missing"),
]
CORRECT_VARIANTS = [
    ("precision", {"precision_interval": compute_interval_by_chi_squared}),
    ("precision", {"precision_interval": compute_interval_by_inverse_gamma}),
    ("factorising", {"least_divergences": compute_divergences_from_correlations}),
]
