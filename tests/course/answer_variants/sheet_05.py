"""Incorrect and alternative answers to sheet 5."""

import numpy as np
from scipy import stats

from vemlib.course import checks

UNITS = "np.tanh(x @ C.T + d)"
INSIDE = "(low <= y) & (y <= high)"
STANDARDISED = "np.std((test.y - suspect.mean()) / suspect.std())"
EXCESS, PULL = "0.5 * np.log(variance / std**2)", "error / variance"

INCORRECT_VARIANTS = [
    ("network", " + b", "", "bias b is missing"),
    ("network", " + d", "", "biases d are missing"),
    ("network", " + d", " - d", "not subtracted"),
    ("network", "np.tanh", "", "tanh is missing"),
    ("network", UNITS, "(np.tanh(x @ C.T) + d)", "inside the tanh"),
    ("network", " @ a", ".sum(axis=1)", "Weight each unit"),
    ("network", " @ a", " * a", "has shape (5, 3)"),
    ("network", " @ a", " @ a[:, None]", "has shape (5, 1)"),
    ("network", "C.T", "C", "matmul"),
    ("band", "-u / 2", "u / 2", checks.SIGN_OF_U_HINT),
    ("band", "-u / 2", "-u", checks.VARIANCE_FOR_STD_HINT),
    ("band", "-u / 2", "u", "is the precision"),
    ("band", "1.96", "1", "only 68%"),
    ("band", "1.96", "2", "reaches 1.96"),
    ("band", "1.96", "1.6449", "holds 90%"),
    ("band", "1.96", "-1.96", "wrong order"),
    ("band", "mu - 1.96 * std, mu + ", "-1.96 * std, ", "Centre the band"),
    ("coverage", INSIDE, "y <= high", "below the band"),
    ("coverage", INSIDE, "low <= y", "above the band"),
    ("coverage", INSIDE, "(y < low) | (y > high)", "share outside"),
    ("coverage", ".mean()", ".sum()", "counts"),
    ("coverage", ".mean()", ".sum() / len(x)", "not by all of them"),
    ("coverage", "region == i].mean()", "region + 1 == i].sum() / np.sum(region + 1 == i)", "off by one"),
    ("misfit", ".std()", ".var()", checks.VARIANCE_FOR_STD_HINT),
    ("misfit", ".std()", ".mean()", "the means"),
    ("misfit", "[0, 1, 8]", "[8, 1, 0]", "in the order"),
    ("diagnosis", "stretch = np.std", "stretch = np.var", checks.VARIANCE_FOR_STD_HINT),
    ("diagnosis", "stretch = np.std", "stretch = 1 / np.std", "upside down"),
    ("diagnosis", STANDARDISED, "np.std(test.y - suspect.mean())", "Divide each residual"),
    ("diagnosis", STANDARDISED, "2", "covers"),
    ("written_off", "0.5 * ", "", checks.MISSING_HALF_HINT),
    ("written_off", "variance / std**2", "std**2 / variance", "never negative"),
    ("written_off", "variance / std**2", "2 * np.pi * np.e * variance", "Subtract the true model's"),
    ("written_off", PULL, f"-{PULL}", "pull's sign"),
    ("written_off", PULL, f"0.5 * {PULL}", "cancels the ½"),
    ("written_off", PULL, "error / std**2", "not the pull"),
    ("written_off", f"{EXCESS}, {PULL}", "error**2 / std**2 / 2, error / std**2", "holds the noise at σ"),
    ("written_off", f"{EXCESS}, {PULL}", f"{PULL}, {EXCESS}", "wrong order"),
    ("written_off", "std**2 + error**2", "error**2", "as well as Δ²"),
    ("written_off", "std**2", "std", "its square"),
]
CORRECT_VARIANTS = [
    ("band", {"band": lambda mu, u: np.array(stats.norm(mu, np.exp(u) ** -0.5).interval(0.95))}),
    ("written_off", {"excess_and_pull": lambda e, s: [np.log(np.hypot(1, e / s)), 1 / (e + s * s / e)]}),
]
