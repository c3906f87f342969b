"""Incorrect and alternative answers to sheet 2."""

import pytest


def fit_ridge_with_scikit_learn(Phi, y, lam):
    return pytest.importorskip("sklearn.linear_model").Ridge(lam, fit_intercept=False).fit(Phi, y).coef_


INCORRECT_VARIANTS = [
    ("ridge", "lam * identity", "lam", "diagonal"),
    ("valley", "ridge=np.exp(log_ridge)", "ridge=10.0**log_ridge", "Another is better"),
    ("penalised_error", "0.5 * lam", "lam", "penalty has a factor ½"),
    ("penalised_error", "0.5 * residuals", "residuals", "sum of squares has a factor ½"),
    ("penalised_error", "+ 0.5 * lam", "- 0.5 * lam", "not subtracted"),
    ("penalised_error", "lam * w @ w", "w @ w", "not multiplied by λ"),
    ("penalised_error", " + 0.5 * lam * w @ w", "", "penalty is missing"),
    ("penalised_error", "lam * w @ w", "lam * np.linalg.norm(w)", "squared length"),
    ("penalised_error", "lam * w @ w", "lam * w * w", "one number"),
    ("penalised_error", "residuals @ residuals", "np.mean(residuals**2)", "not averaged"),
    ("ridge", "+ lam", "- lam", "not subtracted"),
    ("ridge", "+ lam", "+ 2 * lam", "cancels"),
    ("ridge", "lam * identity", "lam**2 * identity", "argument 3 were squared"),
    ("ridge", "lam * identity", "identity", "argument 3 were 1"),
    ("ridge", "Phi.shape[1]", "Phi.shape[0]", "raised ValueError"),
    ("bias_variance", "(curves - average)", "(curves - truth)", "around the average fit"),
    ("bias_variance", "(average - truth) ** 2)", "(curves - truth) ** 2)", "Average the curves first"),
    ("bias_variance", "(average - truth) ** 2)", "average - truth) ** 2", "Square the bias at each x"),
    ("bias_variance", "(average - truth) ** 2)", "average - truth)", "not squared"),
    ("bias_variance", "np.mean((curves - average) ** 2)", "curves.var()", "axis=0"),
    ("valley", "(test.x), test.y", "(data.x), data.y", "training points"),
    (
        "valley",
        "= min(test_rms, key=test_rms.get)",
        "= np.exp(-8); test_rms[np.exp(-8)] = 0",
        "Give its logarithm",
    ),
]
CORRECT_VARIANTS = [
    ("ridge", {"ridge_weights": fit_ridge_with_scikit_learn}),
]
