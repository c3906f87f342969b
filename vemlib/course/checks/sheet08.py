"""Checks for sheet 8: the updates of V-EM."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import optimize, special

from vemlib import predictive
from vemlib._utils.arrays import Array
from vemlib.course import choose, compare, expect
from vemlib.course.checks import (
    EXP_OF_MEAN_HINT,
    MISSING_HALF_HINT,
    MISSING_WEIGHT_VARIANCE_HINT,
    RATE_FOR_SCALE_HINT,
    SIGN_OF_U_HINT,
    Mistakes,
)

CASE_SHAPES = [(2, 5), (4, 9), (3, 3)]  # (hidden unit count, point count)


def energy(energy: Callable) -> None:
    """Check `energy(y, f, a, s)`, for activations `f` and output weights with means `a` and variances `s`."""

    def compute_expected(y: Array, f: Array, a: Array, s: Array, power: int = 2) -> Array:
        """Return half the expected squared error at each point."""
        squares = [
            (target - a @ activations) ** 2 + s @ activations**power
            for target, activations in zip(y, f.T, strict=True)
        ]
        return np.array(squares) / 2

    rng = np.random.default_rng(1)
    cases = [
        (rng.normal(size=T), rng.uniform(-1, 1, (H, T)), rng.normal(size=H), rng.random(H))
        for H, T in CASE_SHAPES
    ]
    mistakes: Mistakes = {
        MISSING_WEIGHT_VARIANCE_HINT: lambda y, f, a, s: compute_expected(y, f, a, 0 * s),
        MISSING_HALF_HINT: lambda *case: 2 * compute_expected(*case),
        "The ½ applies to the weights' variance too.": lambda y, f, a, s: compute_expected(y, f, a, 2 * s),
        "Scaling a weight by f scales its variance by f².": partial(compute_expected, power=1),
        "s holds variances already: do not square it.": lambda y, f, a, s: compute_expected(y, f, a, s**2),
        "The weights' variance adds to the error. It is not subtracted.": lambda y, f, a, s: compute_expected(
            y, f, a, -s
        ),
        "Variances add: square each f, and only then sum over the units.": lambda y, f, a, s: (
            compute_expected(y, f, a, 0 * s) + (s @ f) ** 2 / 2
        ),
    }
    compare(energy, compute_expected, cases, mistakes)


def weights(update_weights: Callable) -> None:
    """Check `update_weights(y, f, a, m, v)`, one coordinate-ascent pass over the output weights."""

    def compute_expected(
        y: Array,
        f: Array,
        a: Array,
        m: Array,
        v: Array,
        prior_precision: float = 0.01,
        select_entries: Callable = np.tril,
    ) -> tuple:
        """Return the updated means and variances of the weights, given log-precisions u ~ N(m, v)."""
        # Updating one weight after another is a Gauss–Seidel step, which solves with the lower triangle.
        weighted = f * np.exp(m + v / 2)
        system = weighted @ f.T + prior_precision * np.eye(len(a))
        means = np.linalg.solve(select_entries(system), weighted @ y - (system - select_entries(system)) @ a)
        return means, 1 / system.diagonal()

    rng = np.random.default_rng(2)
    cases = [
        (
            rng.normal(size=T),
            rng.uniform(-1, 1, (H, T)),
            rng.normal(size=H),
            rng.normal(size=T),
            rng.random(T),
        )
        for H, T in CASE_SHAPES
    ]

    def compute_with_own_term_subtracted(y: Array, f: Array, a: Array, m: Array, v: Array) -> tuple:
        """Return the incorrect update whose residual also subtracts the term of the weight being updated."""
        a, s = a.copy(), compute_expected(y, f, a, m, v)[1]
        for i in range(len(a)):
            a[i] = s[i] * (f[i] * np.exp(m + v / 2)) @ (y - a @ f)
        return a, s

    simultaneous_update_hint = (
        "Each weight must see the new values of those before it. All at once, the updates can diverge."
    )
    mistakes: Mistakes = {
        EXP_OF_MEAN_HINT: lambda y, f, a, m, v: compute_expected(y, f, a, m, 0 * v),
        MISSING_HALF_HINT: lambda y, f, a, m, v: compute_expected(y, f, a, m, 2 * v),
        SIGN_OF_U_HINT: lambda y, f, a, m, v: compute_expected(y, f, a, -m, v),
        "The prior's precision is missing.": partial(compute_expected, prior_precision=0),
        "The prior's variance is 10², so its precision is 10⁻².": partial(
            compute_expected, prior_precision=100
        ),
        simultaneous_update_hint: partial(
            compute_expected, select_entries=lambda system: np.diag(system.diagonal())
        ),
        "That is where many passes would end. Make just one pass.": partial(
            compute_expected, select_entries=np.copy
        ),
        "Go from the first weight to the last.": partial(compute_expected, select_entries=np.triu),
        "The sum is over the other weights. Leave out weight i's own share.": compute_with_own_term_subtracted,
        "Return the variances, not the standard deviations.": lambda *case: (
            compute_expected(*case)[0],
            np.sqrt(compute_expected(*case)[1]),
        ),
        "Each point counts with its own ω, which is missing.": lambda y, f, a, m, v: compute_expected(
            y, f, a, 0 * m, 0 * v
        ),
    }
    compare(update_weights, compute_expected, cases, mistakes)


def log_precision(best_q: Callable, ceiling: float) -> None:
    """Check `best_q(E, g, tau)`, the optimal Q of one log-precision, and its mean `ceiling` when E = 0."""

    def compute_expected(
        E: float, g: float, tau: float, v_factor: float = 0.5, m_factor: float = 0.5
    ) -> tuple:
        """Return the mean m and the variance v that minimise the point's free energy F."""

        # Both derivatives of F are 0 when P = E exp(m + v/2) is consistent with the m and v that it implies.
        def compute_implied_moments(P: float) -> tuple[float, float]:
            """Return the m and v at which the derivatives of F vanish for a given P."""
            return g + (m_factor - P) / tau, 1 / (tau + 2 * v_factor * P)

        return compute_implied_moments(
            optimize.brentq(
                lambda P: E * np.exp(compute_implied_moments(P) @ np.array([1, v_factor])) - P, 0, 1e3
            )
        )

    mistakes: Mistakes = {
        EXP_OF_MEAN_HINT: partial(compute_expected, v_factor=0),
        "The exponent is m + v/2.": partial(compute_expected, v_factor=1),
        "The term −½ m, the reward for a high precision, is missing.": partial(compute_expected, m_factor=0),
        "That is log v. Return v itself.": lambda *case: (
            compute_expected(*case)[0],
            np.log(compute_expected(*case)[1]),
        ),
        "The term in m alone is −½ m. Check its sign.": partial(compute_expected, m_factor=-0.5),
        "The prior pulls m towards g, not −g.": lambda E, g, tau: compute_expected(E, -g, tau),
        "The prior's term has ½ τ, not τ.": lambda E, g, tau: compute_expected(E, g, 2 * tau),
        "τ is a precision: multiply by it.": lambda E, g, tau: compute_expected(E, g, 1 / tau),
        "E has its ½ already.": lambda E, g, tau: compute_expected(E / 2, g, tau),
    }
    compare(
        best_q,
        compute_expected,
        [(0.05, 1.0, 1.0), (3.0, -0.5, 2.0), (0.4, 2.0, 0.5)],
        mistakes,
        tolerance=5e-3,
    )
    hint = "`best_q` is right. For `ceiling`, take the m of a point with E = 0."
    ceiling_mistakes = {"That is 1 / τ, the point's v. Take its m.": 10, "That is for τ = 1. Use 0.1.": 0.5}
    expect(ceiling, 5, hint, ceiling_mistakes, tolerance=0.02)


def bound(point_terms: Callable) -> None:
    """Check `point_terms(E, D, m, v, alpha, beta)`, the sum of the ELBO's per-point terms."""

    def compute_expected(
        E: Array, D: Array, m: Array, v: Array, alpha: float, beta: float, v_factor: float = 0.5
    ) -> float:
        """Return the sum over the points of the expected log-likelihood, log prior and entropy of u."""
        likelihood_terms = m - 2 * E * np.exp(m + v_factor * v) - np.log(2 * np.pi)
        return (
            np.sum(likelihood_terms + special.digamma(alpha) - alpha / beta * D + np.log(np.e * v / beta)) / 2
        )

    rng = np.random.default_rng(3)
    cases = [
        (*rng.random((2, T)), rng.normal(size=T), rng.random(T), 1 + T / 2, 0.3 * T) for _, T in CASE_SHAPES
    ]

    def add_point_term(term: Callable) -> Callable:
        """Return an answer that adds `term(v, alpha)` for each point to the correct result."""
        return lambda E, D, m, v, alpha, beta: (
            compute_expected(E, D, m, v, alpha, beta) + np.sum(term(v, alpha) + 0 * m)
        )

    digamma_hint = "⟨log τ⟩ is not log⟨τ⟩: it needs the digamma function."
    entropy_hint = "The terms log v + 1, which charge for certainty, are missing."
    mistakes: Mistakes = {
        EXP_OF_MEAN_HINT: partial(compute_expected, v_factor=0),
        RATE_FOR_SCALE_HINT: lambda E, D, m, v, alpha, beta: compute_expected(E, D, m, v, alpha, 1 / beta),
        digamma_hint: add_point_term(lambda v, alpha: (np.log(alpha) - special.digamma(alpha)) / 2),
        entropy_hint: add_point_term(lambda v, alpha: -(np.log(v) + 1) / 2),
        "Keep the constants: each point has a −½ log 2π.": add_point_term(
            lambda v, alpha: np.log(2 * np.pi) / 2
        ),
        "Keep the constants: each log v comes with a + 1.": add_point_term(lambda v, alpha: -0.5),
        "The first sum has ½ m, not m.": lambda E, D, m, *rest: (
            compute_expected(E, D, m, *rest) + m.sum() / 2
        ),
        "E has its ½ already.": lambda E, *rest: compute_expected(E / 2, *rest),
        "The ½ applies to the whole of the second sum.": lambda E, D, m, v, alpha, beta: (
            compute_expected(E, D, m, v, alpha, beta)
            + np.sum(special.digamma(alpha) - alpha / beta * D + np.log(np.e * v / beta)) / 2
        ),
        "Sum over the points. Do not average.": lambda E, *rest: compute_expected(E, *rest) / len(E),
        "The mean of τ is the shape divided by the rate.": lambda E, D, m, v, alpha, beta: compute_expected(
            E, D * beta**2, m, v, alpha, beta
        ),
    }
    compare(point_terms, compute_expected, cases, mistakes)


def diagnosis(diagnosis: str) -> None:
    """Check the choice that locates the bug which makes the ELBO decrease."""
    hints = {
        "a": "D enters the updates of the noise network and of τ. Do those lower the bound?",
        "b": "No correct update lowers the bound, however few the points.",
    }
    choose(diagnosis, "c", hints)


def settled(settled_variance: Callable) -> None:
    """Check `settled_variance(residuals, H)`, the fixed point of the noise variance with H hidden units."""

    def compute_expected(residuals: Array, H: int) -> float:
        """Return the noise variance to which the updates converge."""
        # Iterate the weight and precision updates, with arbitrary activations.
        f, omega = np.random.default_rng(6).uniform(-1, 1, (H + 1, len(residuals))), 1.0
        for _ in range(200):
            s = 1 / (omega * np.sum(f**2, axis=1))
            omega = 1 / np.mean(residuals**2 + s @ f**2)
        return 1 / omega

    def make_variance_estimator(count_parameters: Callable) -> Callable:
        """Return an answer that divides the sum of squared residuals by T − `count_parameters(H)`."""
        return lambda residuals, H: np.sum(residuals**2) / (len(residuals) - count_parameters(H))

    rng = np.random.default_rng(4)
    cases = [(rng.normal(0.2, 0.5, T), H) for T, H in [(6, 0), (12, 3), (40, 8)]]
    mistakes: Mistakes = {
        "That is maximum likelihood's answer. Put the weights' variance into E_t.": make_variance_estimator(
            lambda H: 0
        ),
        "The bias is an output weight too.": make_variance_estimator(lambda H: H),
        "Every output weight adds to the expected squared error, not only the bias.": make_variance_estimator(
            lambda H: 1
        ),
        "The weights' variance must raise the noise, not lower it.": make_variance_estimator(
            lambda H: -H - 1
        ),
        "The first layer has no variance under Q, so it does not count.": make_variance_estimator(
            lambda H: 3 * H + 1
        ),
        "That is the precision ω. Return the variance.": lambda *case: 1 / compute_expected(*case),
        "That is the standard deviation. Return the variance.": lambda *case: np.sqrt(
            compute_expected(*case)
        ),
        "E_t is half of the expected squared error. Double it.": lambda *case: compute_expected(*case) / 2,
        "Square the residuals as they are, without centring them.": lambda residuals, H: compute_expected(
            residuals - residuals.mean(), H
        ),
        "That is one round of the updates. Find where they settle.": lambda residuals, H: (
            np.mean(residuals**2) * (1 + (H + 1) / len(residuals))
        ),
    }
    compare(settled_variance, compute_expected, cases, mistakes)


def moments(mixture_moments: Callable) -> None:
    """Check `mixture_moments(g, tau)`, for a zero-mean Gaussian whose log-precision is u ~ N(g, 1/τ)."""

    def compute_expected(g: float, tau: float) -> tuple:
        """Return the variance and the kurtosis of the scale mixture."""
        # Use quadrature over both variables, with a row for each u and a column for each y.
        z, weights = predictive.gauss_hermite(60)
        y = np.outer(np.exp(-(g + z / np.sqrt(tau)) / 2), z)
        second_moment, fourth_moment = (weights @ y**power @ weights for power in (2, 4))
        return second_moment, fourth_moment / second_moment**2

    def replace_variance(compute_incorrect: Callable) -> Callable:
        """Return an answer whose variance is `compute_incorrect(g, tau)`."""
        return lambda g, tau: (compute_incorrect(g, tau), compute_expected(g, tau)[1])

    def replace_kurtosis(compute_incorrect: Callable) -> Callable:
        """Return an answer whose kurtosis is `compute_incorrect` of the correct variance and kurtosis."""
        return lambda g, tau: (compute_expected(g, tau)[0], compute_incorrect(*compute_expected(g, tau)))

    mistakes: Mistakes = {
        SIGN_OF_U_HINT: lambda g, tau: compute_expected(-g, tau),
        "τ is a precision: the variance of u is 1 / τ.": lambda g, tau: compute_expected(g, 1 / tau),
        "That is the Gaussian with u = g. Average over u as well.": lambda g, tau: (np.exp(-g), 3),
        "In the variance, the expectation does not pass through the exponential.": replace_variance(
            lambda g, tau: np.exp(-g)
        ),
        "The variance is the average of exp(−u), not 1 / the average of exp(u).": replace_variance(
            lambda g, tau: np.exp(-g - 0.5 / tau)
        ),
        MISSING_HALF_HINT: replace_variance(lambda g, tau: np.exp(-g + 1 / tau)),
        "That is the standard deviation. Return the variance.": replace_variance(
            lambda *case: np.sqrt(compute_expected(*case)[0])
        ),
        "The mixture is no Gaussian. Doubling u multiplies its variance by 4.": replace_kurtosis(
            lambda v, k: 3
        ),
        "Divide the fourth moment by the square of the variance.": replace_kurtosis(lambda v, k: k * v**2),
        "That is the excess kurtosis. Do not subtract 3.": replace_kurtosis(lambda v, k: k - 3),
        "For a given u, the fourth moment is 3 times the variance squared.": replace_kurtosis(
            lambda v, k: k / 3
        ),
    }
    compare(mixture_moments, compute_expected, [(0.0, 1.0), (1.5, 0.6), (-0.7, 4.0)], mistakes)
