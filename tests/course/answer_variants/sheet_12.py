"""Incorrect and alternative answers to sheet 12."""

import numpy as np

INCORRECT_VARIANTS = [
    ("acceptance", "after - before", "before - after", "upside down"),
    ("acceptance", "after - before", "new_height - height", "momentum counts"),
    ("acceptance", "min(0, after - before)", "after - before", "exceed 1"),
    ("acceptance", " / 2", "", "½"),
    ("acceptance", "height - ", "height + ", "momentum's sign"),
    ("acceptance", "np.exp(", "(", "log of the probability"),
    ("prediction", "np.log(densities.mean(axis=0))", "np.log(densities)", "single draws"),
    ("prediction", "axis=0", "axis=1", "axis 0"),
    ("prediction", "densities.mean", "densities.sum", "over the draws"),
    ("prediction", "-np.mean", "-np.sum", "over the test points"),
    ("prediction", "-np.mean", "np.mean", "wrong sign"),
    ("prediction", "g / 2 - np.exp(g)", "-g / 2 - np.exp(-g)", "sign of g"),
    ("prediction", " / np.sqrt(2 * np.pi)", "", "2π"),
    ("energy", "- 0.5).max()", "- 0.5)[-1]", "last step"),
    ("energy", "[0.4, 0.2, 0.1]", "[0.1, 0.2, 0.4]", "order"),
    ("energy", " - 0.5)", ")", "Subtract"),
    ("diagnosis", "-6, 6", "2, 6", "one peak"),
    ("diagnosis", '"b"', '"a"', "Metropolis"),
    ("largest_step", ".min()", ".max()", "widest"),
    ("largest_step", "np.linalg.eigvalsh(Sigma)", "np.diag(Sigma)", "not along an axis"),
    ("largest_step", "np.sqrt(", "(", "square root"),
    ("largest_step", "2 * ", "", "half the limit"),
    ("largest_step", "eigvalsh(Sigma)", "eigvalsh(np.linalg.inv(Sigma))", "as a precision"),
    ("totals", "+ A", "+ 1 / A", "as a variance"),
    ("totals", "np.sum", "np.mean", "their mean"),
    ("totals", "(diagonal, eigenvalues, A)", "(eigenvalues, diagonal, A)", "wrong order"),
]
CORRECT_VARIANTS = [
    ("largest_step", {"largest_step": lambda Sigma: 2 / np.linalg.norm(np.linalg.inv(Sigma), 2) ** 0.5}),
    ("energy", {"errors": [0.02, 0.005, 0.00125]}),
]
