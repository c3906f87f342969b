"""Incorrect and alternative answers to sheet 9."""

import numpy as np
from scipy import stats

from vemlib.course import checks

INCORRECT_VARIANTS = [
    ("density", "-u / 2", "u / 2", checks.SIGN_OF_U_HINT),
    ("density", "-u / 2", "-u", checks.VARIANCE_FOR_STD_HINT),
    ("density", "np.sqrt(tau)", "tau", "1 / √τ"),
    ("density", "/ np.sqrt(tau)", "* np.sqrt(tau)", "τ is a precision"),
    ("density", "-0.5 * ", "-", checks.MISSING_HALF_HINT),
    ("density", "std * np.sqrt(2 * np.pi)", "std", "1 / √(2π)"),
    ("density", "std * np.sqrt(2 * np.pi)", "np.sqrt(2 * np.pi)", "its own standard deviation"),
    ("density", " / (std * np.sqrt(2 * np.pi))", "", "area of 1"),
    ("density", "weights @ gaussians", "gaussians.mean(axis=0)", "unequal weights"),
    ("density", "weights @ gaussians", "np.mean(weights[:, None] * gaussians, axis=0)", "add the terms up"),
    ("density", "weights @ gaussians", "np.log(weights @ gaussians)", "log density"),
    ("density", "weights @ gaussians", "weights[:, None] * gaussians", "where (3,) is needed"),
    ("restarts", "min(seeds", "max(seeds", "worst seed"),
    ("restarts", "min(seeds, key=held_out_nlpd)", "min(map(held_out_nlpd, seeds))", "Return its seed"),
    ("restarts", "(x_held), y_held", "(x), y", checks.SCORED_ON_TRAINING_HINT),
    ("noise_units", " - unavoidable", "", "plain NLPDs"),
    ("noise_units", "test", "train", "scores on `train`"),
    ("diagnosis", "= 2000", "= 50", "still has an excess"),
    ("one_level", " + bias**2", "", "bias adds"),
    ("one_level", "bias**2", "bias.mean() ** 2", "before you average"),
    ("one_level", "noise_std**2 + bias**2", "(noise_std + bias) ** 2", "cross term"),
    ("one_level", "np.mean(noise_std**2", "np.sum(noise_std**2", "a sum"),
    ("one_level", "np.sqrt(variance)", "variance", checks.VARIANCE_FOR_STD_HINT),
    ("one_level", "0.5 * ", "", checks.MISSING_HALF_HINT),
    ("one_level", "0.5 * ", "0.5 + 0.5 * ", "cancels"),
    ("one_level", "np.mean(np.log(noise_std))", "np.log(np.mean(noise_std))", "logarithm of their mean"),
]


def compute_constant_noise_from_entropies(noise_std, bias):
    std = np.linalg.norm([noise_std, bias]) / np.sqrt(len(bias))
    return [std, stats.norm.entropy(scale=std) - stats.norm.entropy(scale=noise_std).mean()]


CORRECT_VARIANTS = [("one_level", {"best_constant_noise": compute_constant_noise_from_entropies})]
