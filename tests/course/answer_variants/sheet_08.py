"""Incorrect and alternative answers to sheet 8."""

import numpy as np
from scipy import optimize, stats

from vemlib.course import checks


def optimize_q_with_bounds(E, g, tau):
    def F(q):
        return -q[0] / 2 + tau / 2 * ((q[0] - g) ** 2 + q[1]) + E * np.exp(q[0] + q[1] / 2) - np.log(q[1]) / 2

    return optimize.minimize(F, [0, 1], method="SLSQP", bounds=[(None, None), (1e-9, None)]).x


def optimize_q_in_paper_notation(E, g, tau):
    M, V = -0.5 - tau * g, tau / 2

    def F(q):
        return M * q[0] + V * (q[0] ** 2 + np.exp(q[1])) + E * np.exp(q[0] + np.exp(q[1]) / 2) - q[1] / 2

    m, log_v = optimize.minimize(F, [g, 0.0]).x
    return m, np.exp(log_v)


def compute_moments_from_lognormal(g, tau):
    variance = stats.lognorm(tau**-0.5, scale=np.exp(-g))
    return variance.mean(), 3 * variance.moment(2) / variance.mean() ** 2


INCORRECT_VARIANTS = [
    ("energy", " + s @ f**2", "", checks.MISSING_WEIGHT_VARIANCE_HINT),
    ("energy", "(y - a @ f)", "(y[:, None] - a @ f)", "broadcast"),
    ("energy", "0.5 * ", "", checks.MISSING_HALF_HINT),
    ("energy", "s @ f**2", "(s @ f) ** 2", "square each f"),
    ("energy", "s @ f**2", "s @ f", "by f²"),
    ("energy", "+ s @", "- s @", "not subtracted"),
    ("weights", "np.exp(m + v / 2)", "np.exp(m)", checks.EXP_OF_MEAN_HINT),
    ("weights", "np.exp(m + v / 2)", "np.exp(-m + v / 2)", checks.SIGN_OF_U_HINT),
    ("weights", "np.exp(m + v / 2)", "np.ones(len(y))", "its own ω"),
    ("weights", "0.01", "100", "precision is 10⁻²"),
    ("weights", " - a[i] * f[i]", "", "own share"),
    ("weights", "range(len(a))", "reversed(range(len(a)))", "first weight to the last"),
    ("weights", "return a, s", "return a, np.sqrt(s)", "not the standard deviations"),
    ("weights", "return a, s", "return s, a", "wrong order"),
    ("log_precision", "np.exp(m + v / 2)", "np.exp(m)", checks.EXP_OF_MEAN_HINT),
    ("log_precision", "-m / 2 + ", "", "is missing"),
    ("log_precision", "-m / 2", "m / 2", "Check its sign"),
    ("log_precision", "(m - g)", "(m + g)", "not −g"),
    ("log_precision", "tau / 2 *", "tau *", "½ τ"),
    ("log_precision", "tau / 2 *", "0.5 / tau *", "multiply by it"),
    ("log_precision", "E * np.exp", "E / 2 * np.exp", "½ already"),
    ("log_precision", "return m, np.exp(log_v)", "return m, log_v", "log v"),
    ("log_precision", "ceiling, _ =", "_, ceiling =", "Take its m"),
    ("bound", "special.digamma(alpha)", "np.log(alpha)", "digamma"),
    ("bound", "alpha / beta", "alpha * beta", "divided by the rate"),
    ("bound", "np.log(v) + 1", "np.log(v)", "+ 1"),
    ("bound", "= m / 2", "= m", "½ m"),
    ("bound", "* E", "* E / 2", "½ already"),
    ("bound", "+ 1) / 2", "+ 1)", "second sum"),
    ("bound", "np.sum", "np.mean", "Do not average"),
    ("settled", " - H - 1", "", "maximum likelihood"),
    ("settled", " - H - 1", " - H", "bias"),
    ("settled", " - H - 1", " - 1", "Every output weight"),
    ("settled", " - H - 1", " + H + 1", "raise the noise"),
    ("settled", " - H - 1", " - 3 * H - 1", "first layer"),
    ("settled", "residuals**2", "residuals**2 / 2", "Double it"),
    ("settled", "np.sum(residuals**2)", "np.var(residuals) * len(residuals)", "centring"),
    ("moments", "-g + ", "g + ", checks.SIGN_OF_U_HINT),
    ("moments", " + 0.5 / tau", "", "does not pass through"),
    ("moments", "+ 0.5 / tau", "- 0.5 / tau", "not 1 / the average"),
    ("moments", "0.5 / tau", "1 / tau", checks.MISSING_HALF_HINT),
    ("moments", "/ tau", "* tau", "τ is a precision"),
    ("moments", "3 * np.exp(1 / tau)", "3", "by 4"),
    ("moments", "3 * np.exp(1 / tau)", "3 * np.exp(-2 * g + 2 / tau)", "square of the variance"),
    ("moments", "3 * np.exp(1 / tau)", "3 * np.expm1(1 / tau)", "excess"),
    ("moments", "3 * np", "np", "3 times"),
]
CORRECT_VARIANTS = [
    ("log_precision", {"best_q": optimize_q_with_bounds}),
    ("log_precision", {"best_q": optimize_q_in_paper_notation}),
    (
        "settled",
        {"settled_variance": lambda residuals, H: np.mean(residuals**2) / (1 - (H + 1) / residuals.size)},
    ),
    ("moments", {"mixture_moments": compute_moments_from_lognormal}),
]
