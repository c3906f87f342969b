"""Incorrect and alternative answers to sheet 11."""

INCORRECT_VARIANTS = [
    ("curve_variance", "axis=0", "axis=1", "Sum over the weights"),
    ("curve_variance", "np.sum(J * (Sigma @ J), axis=0)", "J.T @ Sigma @ J", "Only its diagonal"),
    ("curve_variance", "Sigma @ J", "np.linalg.solve(Sigma, J)", "Do not invert"),
    ("curve_variance", "J * (Sigma @ J)", "(Sigma @ J) ** 2", "Σ twice"),
    ("curve_variance", "J * (Sigma @ J)", "Sigma @ J", "both sides"),
    ("mixture", "within + between", "within", "disagreement"),
    ("mixture", "np.sqrt(within + between)", "np.sqrt(within) + np.sqrt(between)", "square root last"),
    ("mixture", "np.sqrt(within + between)", "within + between", "square root"),
    ("mixture", "np.var(means, axis=0)", "np.var(means, axis=0, ddof=1)", "ddof=0"),
    ("mixture", "stds**2", "stds", "Square them"),
    ("mixture", "axis=0", "axis=1", "axis 0"),
    ("gap", "curve_std", "noise_std", "aleatoric"),
    ("gap", "curve_std", "std", "includes the noise"),
    ("gap", '"vem-full"', '"vem", iterations=5', "one curve"),
    ("diagnosis", "test.", "few.", "training points"),
    ("one_more_point", "1 / omega", "omega", "is a precision"),
    ("one_more_point", " + 1 / omega", "", "without noise"),
    ("one_more_point", "variance_2 + 1", "1", "own variance"),
    ("one_more_point", "variance_2 + 1", "variance_1 + 1", "denominator"),
    ("one_more_point", "variance_1 - ", "variance_1 + ", "sign"),
    ("one_more_point", "variance_1 - ", "", "reduction"),
    ("one_more_point", "covariance**2", "covariance", "twice"),
    ("one_more_point", "variance_2 + 1 / omega", "1 + omega * variance_2", "factor ω"),
]
CORRECT_VARIANTS = [
    ("one_more_point", {"variance_after": lambda v1, v2, c, omega: v1 - omega * c * c / (1 + omega * v2)}),
]
