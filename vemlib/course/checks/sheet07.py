"""Checks for sheet 7: marginalisation and variational inference."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import optimize, special, stats

from vemlib._utils.arrays import Array
from vemlib.course import choose, compare, expect
from vemlib.course.checks import (
    EXP_OF_MEAN_HINT,
    MISSING_HALF_HINT,
    RATE_FOR_SCALE_HINT,
    SIGN_OF_U_HINT,
    VARIANCE_FOR_STD_HINT,
    Mistakes,
)

QUADRATURE_NODES, QUADRATURE_WEIGHTS = np.polynomial.hermite_e.hermegauss(40)


def _compute_expectation(function: Callable, m: float, v: float) -> float:
    """Return the expectation of `function` under N(m, v), by quadrature."""
    return QUADRATURE_WEIGHTS @ function(m + np.sqrt(v) * QUADRATURE_NODES) / QUADRATURE_WEIGHTS.sum()


def _compute_gaussian_logpdf(z: Array | float, m: Array | float, v: float) -> Array:
    """Return the log density of N(m, v) at `z`."""
    return -((z - m) ** 2 / v + np.log(2 * np.pi * v)) / 2


def _compute_kl(m: float, v: float, prior_mean: float, prior_variance: float) -> float:
    """Return the KL divergence KL(N(m, v) ‖ N(`prior_mean`, `prior_variance`)), by quadrature."""
    return _compute_expectation(
        lambda z: _compute_gaussian_logpdf(z, m, v) - _compute_gaussian_logpdf(z, prior_mean, prior_variance),
        m,
        v,
    )


def expectations(expectations: Callable) -> None:
    """Check `expectations(m, v, g)`, two expectations under u ~ N(m, v)."""

    def compute_expected(
        m: float, v: float, g: float, v_scale_in_square: float = 1, v_scale_in_exp: float = 1, sign: int = -1
    ) -> tuple:
        """Return the expectations of (u − g)² and of exp(−u)."""
        return _compute_expectation(lambda u: (u - g) ** 2, m, v_scale_in_square * v), np.exp(
            sign * m + v_scale_in_exp * v / 2
        )

    mistakes: Mistakes = {
        EXP_OF_MEAN_HINT: partial(compute_expected, v_scale_in_exp=0),
        "The expectation of a square is the square of the mean plus the variance.": partial(
            compute_expected, v_scale_in_square=0
        ),
        "Expectations pass through neither squares nor exponentials.": partial(
            compute_expected, v_scale_in_square=0, v_scale_in_exp=0
        ),
        "−u has the same variance as u, so v keeps its sign.": partial(compute_expected, v_scale_in_exp=-1),
        MISSING_HALF_HINT: partial(compute_expected, v_scale_in_exp=2),
        SIGN_OF_U_HINT: partial(compute_expected, sign=1),
        "The variance adds to the expected square. It is not subtracted.": lambda m, v, g: (
            (m - g) ** 2 - v,
            compute_expected(m, v, g)[1],
        ),
        "v is a variance already: do not square it.": lambda m, v, g: compute_expected(m, v**2, g),
        "In the expected square, v is a variance already.": lambda m, v, g: (
            compute_expected(m, v**2, g)[0],
            compute_expected(m, v, g)[1],
        ),
        "g is missing: the mean of u − g is m − g.": lambda m, v, g: compute_expected(m, v, 0),
    }
    compare(expectations, compute_expected, [(1.0, 4.0, 0.0), (-0.5, 0.3, 2.0), (2.0, 1.5, 2.0)], mistakes)


def kl(kl: Callable) -> None:
    """Check `kl(m, v, prior_mean, prior_variance)`, the KL divergence between two univariate Gaussians."""
    mistakes: Mistakes = {
        MISSING_HALF_HINT: lambda *case: 2 * _compute_kl(*case),
        "That is KL(prior ‖ Q). The average is under Q.": lambda m, v, *prior: _compute_kl(
            prior[0], prior[1], m, v
        ),
        "Both spreads are variances already.": lambda m, v, mean, variance: _compute_kl(
            m, v**2, mean, variance**2
        ),
        "A constant is missing: the result must be 0 when Q is the prior.": lambda *case: (
            _compute_kl(*case) + 0.5
        ),
        "The prior's mean need not be 0.": lambda m, v, _, variance: _compute_kl(m, v, 0, variance),
        "The logarithm has the wrong sign: a narrow Q must cost more.": lambda m, v, mean, variance: (
            _compute_kl(m, v, mean, variance) + np.log(v / variance)
        ),
        "The logarithm of the variances' ratio is missing.": lambda m, v, mean, variance: (
            _compute_kl(m, v, mean, variance) + np.log(v / variance) / 2
        ),
        "Q's variance is missing from the expected square.": lambda m, v, mean, variance: (
            _compute_kl(m, v, mean, variance) - v / variance / 2
        ),
    }
    compare(kl, _compute_kl, [(1.0, 0.5, 0.0, 100.0), (-2.0, 3.0, 1.0, 0.4), (0.7, 0.1, 0.2, 2.0)], mistakes)


def bound(bound: Callable) -> None:
    """Check `bound(y, omega, b, s)`, the ELBO for a constant mean with Q = N(b, s) and the noise precision ω."""

    def compute_expected(
        y: Array, omega: float, b: float, s: float, variance_scale: float = 1, kl_weight: float = 1
    ) -> float:
        """Return the expected log-likelihood minus the KL divergence from the N(0, 1) prior."""
        expected_log_likelihood = sum(
            _compute_expectation(
                partial(_compute_gaussian_logpdf, m=target, v=1 / omega), b, variance_scale * s
            )
            for target in y
        )
        return expected_log_likelihood - kl_weight * _compute_kl(b, s, 0, 1)

    def add_term(term: Callable) -> Callable:
        """Return an answer that adds `term` of the arguments to the correct result."""
        return lambda *case: compute_expected(*case) + term(*case)

    rng = np.random.default_rng(1)
    cases = [
        (rng.normal(1, 1, T), *rest)
        for T, *rest in [(1, 4.0, 0.5, 0.2), (6, 0.5, -1.0, 2.0), (9, 2.0, 1.2, 0.05)]
    ]
    mistakes: Mistakes = {
        "The variance of b is missing: it adds to each expected squared error.": partial(
            compute_expected, variance_scale=0
        ),
        "The KL divergence from the prior is missing.": partial(compute_expected, kl_weight=0),
        "The KL divergence is a charge: subtract it.": partial(compute_expected, kl_weight=-1),
        "Keep the constants: each point has a −½ log 2π.": lambda y, *rest: (
            compute_expected(y, *rest) + len(y) * np.log(2 * np.pi) / 2
        ),
        "ω is the precision, not the variance.": lambda y, omega, b, s: compute_expected(y, 1 / omega, b, s),
        "The variance of b counts once for each point, not once in all.": lambda y, omega, b, s: (
            compute_expected(y, omega, b, s, variance_scale=1 / len(y))
        ),
        "Each point also has a ½ log ω.": add_term(lambda y, omega, b, s: -len(y) * np.log(omega) / 2),
        "The term ½ log(ω / 2π) counts once for each point.": add_term(
            lambda y, omega, b, s: (1 - len(y)) * np.log(omega / (2 * np.pi)) / 2
        ),
        MISSING_HALF_HINT: add_term(lambda y, omega, b, s: -omega * np.sum((y - b) ** 2 + s) / 2),
        "Sum over the points. Do not average.": lambda y, omega, b, s: (
            compute_expected(y, omega, b, s, kl_weight=len(y)) / len(y)
        ),
        "That is KL(prior ‖ Q). The average is under Q.": add_term(
            lambda y, omega, b, s: _compute_kl(b, s, 0, 1) - _compute_kl(0, 1, b, s)
        ),
    }
    compare(bound, compute_expected, cases, mistakes)


def precision(precision_interval: Callable) -> None:
    """Check `precision_interval(E)`, the central 95% credible interval of a Gamma posterior on the precision."""

    def compute_expected(
        E: Array,
        rate_power: int = -1,
        shape_per_point: float = 0.5,
        tail_probability: float = 0.025,
        prior_shape: float = 1,
        prior_rate: float = 1e-4,
    ) -> tuple:
        """Return the two quantiles of the posterior, given the expected half squared errors `E`."""
        return tuple(
            special.gammaincinv(
                prior_shape + shape_per_point * len(E), [tail_probability, 1 - tail_probability]
            )
            * (prior_rate + E.sum()) ** rate_power
        )

    def compute_normal_approximation(E: Array) -> tuple:
        """Return the posterior mean ∓ 1.96 standard deviations."""
        alpha, beta = 1 + len(E) / 2, 1e-4 + E.sum()
        return tuple((alpha + np.array([-1.96, 1.96]) * np.sqrt(alpha)) / beta)

    cases = [(np.random.default_rng(T).exponential(0.2 * T, T),) for T in (3, 8, 50)]
    cases.append((np.array([0.004, 0.006, 0.01]),))  # small enough for the prior's rate to affect the result
    mistakes: Mistakes = {
        RATE_FOR_SCALE_HINT: partial(compute_expected, rate_power=1),
        "Each point adds ½ to the shape, not 1.": partial(compute_expected, shape_per_point=1),
        "A central 95% interval leaves 2.5% at each end.": partial(compute_expected, tail_probability=0.05),
        "The prior's rate, 10⁻⁴, is missing. It matters when the errors are small.": partial(
            compute_expected, prior_rate=0
        ),
        "The prior's shape, 1, is missing.": partial(compute_expected, prior_shape=0),
        "Each E_t has its ½ already.": lambda E: compute_expected(E / 2),
        "The rate holds the sum of the E_t, not their mean.": lambda E: compute_expected(E / len(E)),
        "A Gamma is lopsided. Take its quantiles, not its mean ± 1.96 sd.": compute_normal_approximation,
        "SciPy's second argument shifts a Gamma. Name yours: `scale=`.": lambda E: tuple(
            compute_expected(E, rate_power=0) + 1 / (1e-4 + E.sum())
        ),
    }
    compare(precision_interval, compute_expected, cases, mistakes, tolerance=1e-3)


def diagnosis(diagnosis: str, width_ratio: float) -> None:
    """Check the explanation of why a mean-field Q is too narrow, and its standard deviation over the posterior's."""
    hints = {
        "a": "Q is centred, and its variances take a single update. More rounds would change nothing.",
        "c": "The posterior has the same prior as Q, and it is wide.",
    }
    choose(diagnosis, "b", hints)
    ratio = np.sqrt(1 - 19**2 / (20 * 19.5))
    mistakes = {
        VARIANCE_FOR_STD_HINT: ratio**2,
        "Divide Q's width by the posterior's.": 1 / ratio,
        "The posterior's variance is not 1 / its diagonal entry. Invert the whole matrix first.": 1.0,
    }
    hint = "The posterior's variances are on the diagonal of the inverse."
    expect(width_ratio, ratio, hint, mistakes, tolerance=0.02)


def _compute_multivariate_kl(p_covariance: Array, q_covariance: Array) -> float:
    """Return KL(N(0, `p_covariance`) ‖ N(0, `q_covariance`)), by an exact quadrature."""
    root = np.linalg.cholesky(len(p_covariance) * p_covariance).T
    # The nodes have the covariance `p_covariance`, so their mean of any quadratic is its exact expectation.
    nodes = np.vstack([root, -root])
    log_p, log_q = (
        stats.multivariate_normal.logpdf(nodes, cov=covariance) for covariance in (p_covariance, q_covariance)
    )
    return float(np.mean(log_p - log_q))


def factorising(least_divergences: Callable) -> None:
    """Check `least_divergences(Sigma)`, the minimum KL in each direction between N(0, Σ) and a factorised Q."""

    def compute_expected(Sigma: Array) -> tuple:
        """Return the minima of KL(Q ‖ posterior) and KL(posterior ‖ Q), by numerical optimisation."""
        initial_log_s = np.log(Sigma.diagonal())
        reverse_kl = optimize.minimize(
            lambda log_s: _compute_multivariate_kl(np.diag(np.exp(log_s)), Sigma), initial_log_s
        )
        forward_kl = optimize.minimize(
            lambda log_s: _compute_multivariate_kl(Sigma, np.diag(np.exp(log_s))), initial_log_s
        )
        return reverse_kl.fun, forward_kl.fun

    def fit_by_reverse_kl(Sigma: Array) -> Array:
        """Return the diagonal covariance that minimises KL(Q ‖ posterior)."""
        return np.diag(1 / np.linalg.inv(Sigma).diagonal())

    def fit_by_forward_kl(Sigma: Array) -> Array:
        """Return the diagonal covariance that minimises KL(posterior ‖ Q)."""
        return np.diag(Sigma.diagonal())

    def compute_divergences(
        Sigma: Array, fit_first: Callable = fit_by_reverse_kl, fit_second: Callable = fit_by_forward_kl
    ) -> Array:
        """Return KL(Q ‖ posterior) for the Q of `fit_first`, and KL(posterior ‖ Q) for that of `fit_second`."""
        return np.array(
            [
                _compute_multivariate_kl(fit_first(Sigma), Sigma),
                _compute_multivariate_kl(Sigma, fit_second(Sigma)),
            ]
        )

    def add_log_det(*factors: float) -> Callable:
        """Return an answer that adds `factors` times log det Σ to the two correct results."""
        return lambda Sigma: tuple(
            compute_divergences(Sigma) + np.array(factors) * np.linalg.slogdet(Sigma)[1]
        )

    rng = np.random.default_rng(6)
    cases = [(np.cov(rng.normal(size=(P, P + 2)) + rng.normal(size=P + 2)),) for P in (2, 3, 4)]
    mistakes: Mistakes = {
        "The directions are swapped. The first averages under Q.": lambda S: tuple(
            compute_divergences(S)[::-1]
        ),
        MISSING_HALF_HINT: lambda S: tuple(2 * compute_divergences(S)),
        "The two are equal for two unknowns, but not for more.": lambda S: (compute_divergences(S)[0],) * 2,
        "The second is right. The first equals it only for two unknowns.": lambda S: (
            (compute_divergences(S)[1],) * 2
        ),
        "Each direction has its own best Q. The second's is wider.": lambda S: tuple(
            compute_divergences(S, fit_second=fit_by_reverse_kl)
        ),
        "Each direction has its own best Q. The first's is narrower.": lambda S: tuple(
            compute_divergences(S, fit_first=fit_by_forward_kl)
        ),
        "In the first, log det Σ has the wrong sign.": add_log_det(-1, 0),
        "In the second, log det Σ has the wrong sign.": add_log_det(0, 1),
        "The posterior's normalising constant, with log det Σ, is missing.": add_log_det(-0.5, 0.5),
        "The diagonal of the inverse is not 1 / the diagonal. Invert the whole matrix.": lambda S: (
            -compute_divergences(S)[1],
            compute_divergences(S)[1],
        ),
        "A constant is missing: both must be 0 when Σ is diagonal.": lambda S: tuple(
            compute_divergences(S) + len(S) / 2
        ),
    }
    compare(least_divergences, compute_expected, cases, mistakes, tolerance=1e-4)
