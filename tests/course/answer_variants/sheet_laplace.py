"""Incorrect and alternative answers to the Laplace homework."""

INCORRECT_VARIANTS = [
    ("density", "u - np.log(2)", "u", "½ is missing"),
    ("density", "u - np.log(2) - np.exp(u)", "-u - np.log(2) - np.exp(-u)", "sign of u"),
    ("miss", "    residual, std", "    return np.abs(y - mu)\n    residual, std", "does not pass through"),
    ("miss", "    residual, std", "    return np.sqrt((y - mu) ** 2 + variance)\n    residual, std", "root"),
    ("bound", "m + v / 2", "m", "not exp(m)"),
]
CORRECT_VARIANTS = []
