"""Checks for sheet 9: prediction and model selection with V-EM."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import optimize, stats

import vemlib
from vemlib import datasets, scores
from vemlib._utils.arrays import Array
from vemlib.course import choose, compare, expect
from vemlib.course.checks import (
    MISSING_HALF_HINT,
    SCORED_ON_TRAINING_HINT,
    SIGN_OF_U_HINT,
    VARIANCE_FOR_STD_HINT,
    Mistakes,
)
from vemlib.course.numeric_comparison import is_close


def density(predictive_density: Callable) -> None:
    """Check `predictive_density(y, mu, g, tau, nodes, weights)`, which marginalises u ~ N(g, 1/τ)."""

    def compute_expected(
        y: Array, mu: Array, g: Array, tau: float, nodes: Array, weights: Array, power: float = 0.5
    ) -> Array:
        """Return the density at each `y`, by Gauss–Hermite quadrature over the log-precision."""
        inverse_stds = np.exp(power * np.add.outer(g, nodes / np.sqrt(tau)))
        return inverse_stds * np.exp(-((inverse_stds.T * (y - mu)).T ** 2) / 2) @ weights / np.sqrt(2 * np.pi)

    def compute_unnormalised(
        y: Array, mu: Array, g: Array, tau: float, nodes: Array, weights: Array
    ) -> Array:
        """Return the incorrect density whose Gaussian components lack their normalising constants."""
        return np.exp(-np.exp(np.add.outer(g, nodes / np.sqrt(tau))) * (y - mu)[:, None] ** 2 / 2) @ weights

    rng = np.random.default_rng(1)
    quadrature_rules = [np.polynomial.hermite_e.hermegauss(size) for size in (5, 4, 9)]
    cases = [
        (*rng.normal(size=(3, T)), tau, nodes, weights / weights.sum())
        for T, tau, (nodes, weights) in zip((3, 4, 1), (0.5, 4.0, 2.0), quadrature_rules, strict=True)
    ]
    node_scale_hint = "The nodes are scaled by the standard deviation of u, which is 1 / √τ."
    single_gaussian_hint = "That is one Gaussian. Average the densities, not u."
    node_weights_hint = "The nodes have unequal weights."
    mistakes: Mistakes = {
        SIGN_OF_U_HINT: partial(compute_expected, power=-0.5),
        VARIANCE_FOR_STD_HINT: partial(compute_expected, power=1),
        node_scale_hint: lambda y, mu, g, tau, *rule: compute_expected(y, mu, g, tau**2, *rule),
        "τ is a precision, not a variance.": lambda y, mu, g, tau, *rule: compute_expected(
            y, mu, g, 1 / tau, *rule
        ),
        single_gaussian_hint: lambda y, mu, g, _, *rule: compute_expected(y, mu, g, np.inf, *rule),
        node_weights_hint: lambda y, mu, g, tau, z, _: compute_expected(
            y, mu, g, tau, z, np.full(len(z), 1 / len(z))
        ),
        MISSING_HALF_HINT: lambda y, mu, *rest: compute_expected(2**0.5 * y, 2**0.5 * mu, *rest),
        "Each Gaussian lacks its factor 1 / √(2π).": lambda *case: (
            compute_expected(*case) * np.sqrt(2 * np.pi)
        ),
        "Divide each Gaussian by its own standard deviation.": lambda *case: (
            compute_unnormalised(*case) / np.sqrt(2 * np.pi)
        ),
        "Each Gaussian must be normalised, to have an area of 1.": compute_unnormalised,
        "The weights sum to 1, so add the terms up. Do not take their mean.": (
            lambda *case: compute_expected(*case) / len(case[-1])
        ),
        "That is the log density. Return the density.": lambda *case: np.log(compute_expected(*case)),
    }
    compare(predictive_density, compute_expected, cases, mistakes)


def restarts(best_seed: Callable) -> None:
    """Check `best_seed(x, y, x_held, y_held, seeds)`, the random restart with the lowest held-out NLPD."""

    def compute_expected(
        x: Array,
        y: Array,
        x_held: Array,
        y_held: Array,
        seeds: list,
        use_elbo: bool = False,
        select: Callable = min,
    ) -> int:
        """Return the seed whose fit has the lowest selection loss."""

        def compute_selection_loss(seed: int) -> float:
            """Fit with `seed`, and return the held-out NLPD, or the negative ELBO if `use_elbo` is true."""
            fit = vemlib.fit(x, y, "vem", mean_units=8, noise_units=5, iterations=50, seed=seed)
            return -fit.objective if use_elbo else scores.nlpd(fit.predict(x_held), y_held)

        return select(seeds, key=compute_selection_loss)

    samples = [datasets.williams(48, seed) for seed in (0, 1, 2)]
    cases = [
        (data.x[:24], data.y[:24], data.x[24:], data.y[24:], list(range(9 * number, 9 * number + 5)))
        for number, data in enumerate(samples, 1)
    ]
    mistakes: Mistakes = {
        "That seed has the highest ELBO, which need not predict best.": partial(
            compute_expected, use_elbo=True
        ),
        SCORED_ON_TRAINING_HINT: lambda x, y, _x, _y, seeds: compute_expected(x, y, x, y, seeds),
        "That is the worst seed. A lower NLPD is better.": partial(compute_expected, select=max),
        "That is the best NLPD. Return its seed.": partial(
            compute_expected, select=lambda seeds, key: min(map(key, seeds))
        ),
        "That is the place in the list. Return the seed itself.": lambda *case: case[-1].index(
            compute_expected(*case)
        ),
    }
    compare(best_seed, compute_expected, cases, mistakes)


def _fit_vem(noise_unit_count: int, iterations: int) -> vemlib.Fit:
    """Fit V-EM with 8 mean units and `noise_unit_count` noise units to the sheet's training data."""
    train = datasets.williams(256, seed=1)
    return vemlib.fit(
        train.x,
        train.y,
        "vem",
        mean_units=8,
        noise_units=noise_unit_count,
        iterations=iterations,
        progress=False,
    )


def _compute_excess_nlpd(fit: vemlib.Fit, data: datasets.Synthetic) -> float:
    """Return the NLPD of `fit` on `data` minus that of the true model."""
    return scores.nlpd(fit.predict(data.x), data.y) - scores.nlpd(data.truth(data.x), data.y)


def noise_units(excess: list) -> None:
    """Check the excess test NLPDs of fits with 0, 1 and 5 noise units."""
    train, test = datasets.williams(256, seed=1), datasets.williams(2000, seed=100)
    fits = [_fit_vem(K, 300) for K in (0, 1, 5)]
    expected = np.array([_compute_excess_nlpd(fit, test) for fit in fits])
    mistakes = {
        "Those are plain NLPDs. Subtract the true model's.": expected
        + scores.nlpd(test.truth(test.x), test.y),
        "Subtract the true model's NLPD from the fit's, not the other way round.": -expected,
        "Give them in the order K = 0, 1, 5.": expected[::-1],
    }
    # The training scores are within the tolerance of the test scores, so detect them with a tighter one.
    training_excess = [_compute_excess_nlpd(fit, train) for fit in fits]
    assert not is_close(excess, training_excess, 1e-6), "Those are the scores on `train`. Use `test`."
    expect(
        excess, expected, "Check each option of the fits, and score them on `test`.", mistakes, tolerance=0.1
    )


def diagnosis(diagnosis: str, better_iterations: int) -> None:
    """Check the choice that identifies an unconverged fit, and that `better_iterations` suffices."""
    hints = {
        "a": "In a collapse the band pinches shut at training points. Does it?",
        "c": "Eight units can draw this curve, as the lesson showed. Look at the end of the ELBO's trace.",
    }
    choose(diagnosis, "b", hints)
    assert better_iterations in range(5001), "`better_iterations` should be a whole number, at most 5,000."
    excess_nlpd = _compute_excess_nlpd(_fit_vem(5, int(better_iterations)), datasets.williams(2000, seed=100))
    assert excess_nlpd < 0.15, (
        f"The diagnosis is right, but that run still has an excess NLPD of {excess_nlpd:.2f}."
    )


def one_level(best_constant_noise: Callable) -> None:
    """Check `best_constant_noise(noise_std, bias)`, the best homoscedastic model of heteroscedastic data."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(5)

    def compute_expected(noise_std: Array, bias: Array) -> tuple:
        """Return the constant standard deviation that minimises the excess NLPD, and that minimum."""
        noise = np.outer(nodes, noise_std)

        def compute_excess(log_std: float) -> float:
            """Return the expected excess NLPD of the constant standard deviation exp(`log_std`)."""
            log_density_ratio = stats.norm.logpdf(noise, 0, noise_std) - stats.norm.logpdf(
                noise, bias, np.exp(log_std)
            )
            return float(np.average(log_density_ratio.mean(axis=1), weights=weights))

        optimum = optimize.minimize_scalar(compute_excess)
        return np.exp(optimum.x), optimum.fun

    def evaluate_at_std(std: float, noise_std: Array) -> tuple:
        """Return `std`, and the excess NLPD that the closed form would give if `std` were optimal."""
        return std, np.log(std) - np.log(noise_std).mean()

    def replace_excess(compute_excess: Callable) -> Callable:
        """Return an answer with the correct σ, and the excess `compute_excess(correct_excess, noise_std)`."""
        return lambda noise_std, bias: (
            compute_expected(noise_std, bias)[0],
            compute_excess(compute_expected(noise_std, bias)[1], noise_std),
        )

    rng = np.random.default_rng(9)
    cases = [(rng.uniform(0.1, 2, T), rng.normal(0.3, 0.7, T)) for T in (4, 7, 2)]
    mistakes: Mistakes = {
        "The curve's bias adds to the expected squared residual.": lambda noise_std, bias: compute_expected(
            noise_std, 0 * bias
        ),
        "Square the bias at each input before you average.": lambda noise_std, bias: compute_expected(
            noise_std, bias.mean()
        ),
        "Average the variances, not the standard deviations.": lambda noise_std, bias: evaluate_at_std(
            np.hypot(noise_std, bias).mean(), noise_std
        ),
        "Square the noise and the bias separately: their cross term has expectation 0.": (
            lambda noise_std, bias: evaluate_at_std(np.sqrt(np.mean((noise_std + bias) ** 2)), noise_std)
        ),
        "Average over the inputs. That is a sum.": lambda noise_std, bias: evaluate_at_std(
            compute_expected(noise_std, bias)[0] * len(noise_std) ** 0.5, noise_std
        ),
        VARIANCE_FOR_STD_HINT: lambda *case: (compute_expected(*case)[0] ** 2, compute_expected(*case)[1]),
        MISSING_HALF_HINT: lambda noise_std, bias: (
            compute_expected(noise_std, bias)[0],
            compute_expected(noise_std, bias)[1] + np.log(compute_expected(noise_std, bias)[0]),
        ),
        "Both models pay ½ for their squared residuals, so that term cancels.": replace_excess(
            lambda excess_nlpd, _: excess_nlpd + 0.5
        ),
        "The true model pays the mean of log σ_t, not the logarithm of their mean.": (
            replace_excess(
                lambda excess_nlpd, noise_std: (
                    excess_nlpd + np.log(noise_std).mean() - np.log(noise_std.mean())
                )
            )
        ),
        "That is the plain NLPD. Subtract the true model's.": (
            replace_excess(
                lambda excess_nlpd, noise_std: excess_nlpd + stats.norm.entropy(scale=noise_std).mean()
            )
        ),
        "Subtract the true model's NLPD from the model's, not the other way round.": replace_excess(
            lambda excess_nlpd, _: -excess_nlpd
        ),
    }
    compare(best_constant_noise, compute_expected, cases, mistakes, tolerance=1e-4)
