"""Incorrect and alternative answers to sheet 4."""

import numpy as np
from scipy import stats

from vemlib.course import checks


def add_point_by_conditioning(w_bar, Sigma, phi, y, noise_std):
    """The coefficients and the new target are jointly Gaussian."""
    cross, total = Sigma @ phi[:, None], phi @ Sigma @ phi + noise_std**2
    return w_bar + cross[:, 0] * (y - phi @ w_bar) / total, Sigma - cross @ cross.T / total


UPDATE_BY_INVERSION = """\
    old = np.linalg.{0}(Sigma)
    new = np.linalg.{0}(old + np.outer(phi, phi) / noise_std**2)
    return new @ (old @ w_bar + phi * y / noise_std**2), new
"""

INCORRECT_VARIANTS = [
    ("nlpd", "0.5 * np.mean", "np.mean", checks.MISSING_HALF_HINT),
    ("predictive_std", "np.sqrt(", "(", checks.VARIANCE_FOR_STD_HINT),
    ("nlpd", "0.5 * np.mean", "-0.5 * np.mean", "negative"),
    ("nlpd", "np.mean", "np.sum", "not a sum"),
    ("nlpd", "2 * np.pi * variance", "variance", "constant"),
    ("nlpd", "2 * np.pi * variance", "2 * np.pi", "log σ is missing"),
    ("nlpd", "2 * np.pi * variance", "2 * np.pi * variance**2", "half the log"),
    ("nlpd", "    return", "    variance = np.sqrt(variance)\n    return", "needs no root"),
    ("posterior", "_std**2", "_std", "square them"),
    ("posterior", "prior_std, noise_std", "noise_std, prior_std", "changed places"),
    ("posterior", "/ prior_std", "* prior_std", "1 over a variance"),
    ("posterior", "np.linalg.inv(precision)", "1 / precision", "each entry"),
    ("posterior", "y / noise_std**2", "y", "also divided"),
    ("posterior", "**2, Sigma", "**2, precision", "precision matrix"),
    ("posterior", "**2, Sigma", "**2, Sigma / noise_std**2", "ridge's matrix"),
    ("predictive_std", "np.sum((phi @ Sigma) * phi, axis=1)", "phi @ Sigma @ phi.T", "are its diagonal"),
    ("predictive_std", "(phi @ Sigma) * phi", "phi @ Sigma @ phi.T", "whole row"),
    ("predictive_std", "axis=1", "axis=0", "has shape (2,), where (4,)"),
    ("predictive_std", " + noise_std**2", "", "epistemic part alone"),
    ("predictive_std", "noise_std**2", "noise_std", "squared"),
    ("predictive_std", " + noise_std**2)", ") + noise_std", "Variances add"),
    ("prior_width", "min(on_test", "max(on_test", "lower is better"),
    ("one_more_point", "noise_std**2", "noise_std", "squared"),
    ("one_more_point", " + noise_std**2", "", "noise is missing"),
    ("one_more_point", "phi @ Sigma @ phi + ", "", "epistemic part is missing"),
    ("one_more_point", "y - phi @ w_bar", "phi @ w_bar - y", "moves away"),
    ("one_more_point", "y - phi @ w_bar", "y", "not with y"),
    ("one_more_point", "Sigma - np", "Sigma + np", "shrinks"),
    ("one_more_point", "np.outer", "np.dot", "one number"),
    ("one_more_point", "np.outer", "np.multiply", "gives a vector"),
    ("one_more_point", "    gain =", UPDATE_BY_INVERSION.format("inv") + "    gain =", "inverts no matrix"),
    ("one_more_point", "    gain =", UPDATE_BY_INVERSION.format("pinv") + "    gain =", "inverts no matrix"),
    ("proper_scores", "bias**2 + true_std**2", "bias**2", "variance adds to the square"),
    ("proper_scores", "bias**2 + true_std**2", "true_std**2", "squared bias"),
    ("proper_scores", " + 0.5 * np.log(2 * np.pi)", "", "constant"),
    ("proper_scores", "log_score, -density", "log_score, density", "minus the density"),
    ("proper_scores", "log_score, -density", "-density, log_score", "wrong order"),
    ("proper_scores", "log_score, -density", "-log_score, -density", "1 of 2, where it has the wrong sign"),
    ("proper_scores", "log_score, -density", "log_score, -np.exp(-log_score)", "through exp"),
    ("proper_scores", "log_score, -density", "-np.log(density), -density", "through log"),
    ("proper_scores", "true_std**2 + std**2", "(true_std + std) ** 2", "variances add"),
    ("proper_scores", "true_std**2 + std**2", "std**2", "targets' variance"),
    ("proper_scores", "mean, std, true_mean, true_std", "true_mean, true_std, mean, std", "changed places"),
]
CORRECT_VARIANTS = [
    ("predictive_std", {"predictive_std": lambda phi, S, noise: np.diag(phi @ S @ phi.T + noise**2) ** 0.5}),
    ("one_more_point", {"add_point": add_point_by_conditioning}),
    ("nlpd", {"nlpd": lambda y, mean, v: -stats.norm(mean, np.sqrt(v)).logpdf(y).mean()}),
]
