"""Checks for sheet 5: input-dependent (heteroscedastic) noise."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import optimize, stats

import vemlib
from vemlib import datasets
from vemlib._utils.arrays import Array
from vemlib.course import choose, compare, expect
from vemlib.course.checks import MISSING_HALF_HINT, SIGN_OF_U_HINT, VARIANCE_FOR_STD_HINT, Mistakes


def network(network: Callable) -> None:
    """Check `network(x, C, d, a, b)`, the forward pass of a network with one tanh hidden layer."""

    def compute_expected(x: Array, C: Array, d: Array, a: Array, b: float) -> Array:
        """Return a · tanh(Cx + d) + b for each row of `x`."""
        return np.array([a @ np.tanh(C @ point + d) + b for point in x])

    rng = np.random.default_rng(1)
    shapes = [[(T, N), (H, N), (H,), (H,)] for T, N, H in [(5, 1, 3), (4, 2, 6), (3, 3, 3)]]
    cases = [(*(rng.normal(size=shape) for shape in case), rng.normal()) for case in shapes]
    mistakes: Mistakes = {
        "The bias b is missing.": lambda x, C, d, a, b: compute_expected(x, C, d, a, 0),
        "b is added once, not once for each unit.": lambda x, C, d, a, b: compute_expected(
            x, C, d, a, b * len(a)
        ),
        "d belongs inside the tanh.": lambda x, C, d, a, b: compute_expected(x, C, 0 * d, a, b + a @ d),
        "The units' biases d are missing.": lambda x, C, d, a, b: compute_expected(x, C, 0 * d, a, b),
        "d is added, not subtracted.": lambda x, C, d, a, b: compute_expected(x, C, -d, a, b),
        "The tanh is missing.": lambda x, C, d, a, b: (x @ C.T + d) @ a + b,
        "Weight each unit by its a.": lambda x, C, d, a, b: compute_expected(x, C, d, np.ones_like(a), b),
        "a belongs outside the tanh.": lambda x, C, d, a, b: np.tanh((x @ C.T + d) * a).sum(axis=1) + b,
        "The output has no tanh of its own.": lambda *case: np.tanh(compute_expected(*case)),
    }
    compare(network, compute_expected, cases, mistakes)


def band(band: Callable) -> None:
    """Check `band(mu, u)`, the 95% prediction interval for the mean `mu` and the log-precision `u`."""

    def compute_expected(mu: Array, u: Array, power: float = -0.5, z: float = 1.96) -> tuple:
        """Return the lower and upper limits, μ ∓ z exp(−u/2)."""
        return mu - z * np.exp(u) ** power, mu + z * np.exp(u) ** power

    cases = [(np.array([5.0, -4, 0]), np.array([1.0, 3, -2])), (np.array([0.1, 7]), np.array([-1.0, 0.5]))]
    mistakes: Mistakes = {
        SIGN_OF_U_HINT: partial(compute_expected, power=0.5),
        VARIANCE_FOR_STD_HINT: partial(compute_expected, power=-1),
        "exp(u) is the precision. The standard deviation is 1 over its root.": partial(
            compute_expected, power=1
        ),
        "A 95% band reaches 1.96 standard deviations each way.": partial(compute_expected, z=2),
        "One standard deviation each way holds only 68%.": partial(compute_expected, z=1),
        "That band holds 90%. Leave 2.5% in each tail.": partial(compute_expected, z=1.645),
        "That is half the width: the band reaches 1.96 standard deviations to each side.": partial(
            compute_expected, z=0.98
        ),
        "Centre the band on mu.": lambda mu, u: compute_expected(0 * mu, u),
    }
    compare(band, compute_expected, cases, mistakes, tolerance=1e-3)


def coverage(coverage_by_region: Callable) -> None:
    """Check `coverage_by_region(x, y, low, high, edges)`, the interval coverage in each bin of x."""

    def compute_expected(x: Array, y: Array, low: Array, high: Array, edges: Array) -> Array:
        """Return the fraction of the points in each bin for which `low < y < high`."""
        return np.histogram(x[(low < y) & (y < high)], edges)[0] / np.histogram(x, edges)[0]

    rng = np.random.default_rng(2)
    cases = [
        (
            rng.uniform(0, 3, T),
            rng.normal(size=T),
            -rng.uniform(0, 2, T),
            rng.uniform(0, 2, T),
            np.array(edges),
        )
        for T, edges in [(40, [0.0, 1, 3]), (90, [0, 0.5, 1.2, 2, 3])]
    ]
    mistakes: Mistakes = {
        "A point can also fall below the band.": lambda x, y, low, *rest: compute_expected(
            x, y, low - 99, *rest
        ),
        "A point can also fall above the band.": lambda x, y, low, high, edges: compute_expected(
            x, y, low, high + 99, edges
        ),
        "Those are counts. Divide each by the number of points in its region.": lambda x, *rest: (
            compute_expected(x, *rest) * np.histogram(x, rest[-1])[0]
        ),
        "The regions are off by one: with all the edges, np.digitize calls the first region 1.": lambda *case: (
            np.append(np.nan, compute_expected(*case)[:-1])
        ),
        "That is the share outside the band.": lambda *case: 1 - compute_expected(*case),
        "Give shares from 0 to 1, not percentages.": lambda *case: 100 * compute_expected(*case),
        "Divide by the number of points in the region, not by all of them.": lambda x, *rest: (
            compute_expected(x, *rest) * np.histogram(x, rest[-1])[0] / len(x)
        ),
    }
    compare(coverage_by_region, compute_expected, cases, mistakes)


def misfit(learnt_noise: list) -> None:
    """Check the predicted standard deviations at x = 0.6 of fits with 0, 1 and 8 mean units."""
    train = datasets.williams(512, seed=1)
    fits = [vemlib.fit(train.x, train.y, "ml", mean_units=H, noise_units=5, iterations=15) for H in (0, 1, 8)]
    expected = np.array([fit.predict([0.6]).std()[0] for fit in fits])
    hint = "Check each option of the fits, and x = 0.6."
    mistakes = {
        VARIANCE_FOR_STD_HINT: expected**2,
        "Put them in the order H = 0, 1, 8.": expected[::-1],
        "Those are the means. Ask for the standard deviations.": np.array(
            [fit.predict([0.6]).mean()[0] for fit in fits]
        ),
    }
    expect(learnt_noise, expected, hint, mistakes, tolerance=0.05)


def diagnosis(diagnosis: str, stretch: float) -> None:
    """Check the choice that identifies too narrow intervals, and that scaling them by `stretch` covers 95%."""
    hints = {
        "a": "Bands that are too wide leave the tails empty, and the histogram has a hump.",
        "b": "A mean that is too low makes a histogram that climbs to one side. This one is symmetric.",
    }
    choose(diagnosis, "c", hints)
    test = datasets.williams(2000, seed=100)
    truth = test.truth(test.x)
    covered_fraction = np.mean(np.abs(test.y - truth.mean()) < 1.96 * stretch * 0.4 * truth.std())
    residuals = test.y - truth.mean()
    expected = np.std(residuals / (0.4 * truth.std()))
    mistakes = {
        VARIANCE_FOR_STD_HINT: expected**2,
        "That is upside down: narrow bands need a stretch above 1.": 1 / expected,
        "Divide each residual by its predicted standard deviation first.": np.std(residuals),
    }
    advice = "".join(
        f" {hint}" for hint, mistake in mistakes.items() if np.allclose(stretch, mistake, rtol=0.05)
    )
    assert 0.93 <= covered_fraction <= 0.97, (
        f"The diagnosis is right, but with that stretch the band covers {covered_fraction:.1%}.{advice}"
    )


def written_off(excess_and_pull: Callable) -> None:
    """Check `excess_and_pull(error, std)`, for a model whose noise variance absorbs an error in its mean."""
    # Use quadrature, optimisation and finite differences, so that the check shares no algebra with the answer.
    z, weights = np.polynomial.hermite_e.hermegauss(3)

    def compute_expected(error: float, std: float) -> tuple[float, float]:
        """Return the excess NLPD at the optimal log-precision, and its negative derivative with respect to μ."""

        def compute_expected_nlpd(mu: float, u: float) -> float:
            """Return the expected NLPD of a prediction with the mean `mu` and the log-precision `u`."""
            return -np.average(stats.norm.logpdf(error + std * z, mu, np.exp(-u / 2)), weights=weights)

        u = optimize.minimize_scalar(
            partial(compute_expected_nlpd, 0), bounds=(-10, 10), options={"xatol": 1e-7}
        ).x
        excess_nlpd = compute_expected_nlpd(0, u) - compute_expected_nlpd(error, -2 * np.log(std))
        negative_derivative = (compute_expected_nlpd(-0.01, u) - compute_expected_nlpd(0.01, u)) / 0.02
        return excess_nlpd, negative_derivative

    def make_mistake(excess: Callable | None = None, gradient: Callable | None = None) -> Callable:
        """Return an answer that applies `excess` or `gradient` to (the correct result, error, std)."""
        return lambda *case: tuple(
            transform(result, *case) if transform else result
            for transform, result in zip((excess, gradient), compute_expected(*case), strict=True)
        )

    fixed_noise_hint = "That holds the noise at σ. Let u take its best value, which depends on Δ."
    mistakes: Mistakes = {
        fixed_noise_hint: lambda error, std: (0.5 * error**2 / std**2, error / std**2),
        f"The excess is right, but not the pull. {fixed_noise_hint}": make_mistake(
            gradient=lambda _, error, std: error / std**2
        ),
        f"{MISSING_HALF_HINT} Look at the excess.": make_mistake(excess=lambda excess, *_: 2 * excess),
        "Subtract the true model's expected loss.": make_mistake(
            excess=lambda excess, _, std: excess + stats.norm.entropy(scale=std)
        ),
        "The excess is the model's loss less the true model's, so it is never negative.": make_mistake(
            excess=lambda excess, *_: -excess
        ),
        "Check the pull's sign: a curve that is too low is pulled up.": make_mistake(
            gradient=lambda gradient, *_: -gradient
        ),
        "The square's derivative cancels the ½ in the pull.": make_mistake(
            gradient=lambda gradient, *_: gradient / 2
        ),
        "The expected squared error holds the noise's variance as well as Δ².": lambda error, std: (
            np.log(abs(error) / std),
            1 / error,
        ),
        "`std` is σ, and the variance is its square.": lambda error, std: compute_expected(error, std**0.5),
    }
    compare(
        excess_and_pull, compute_expected, [(0.7, 0.1), (-0.3, 0.5), (4.0, 2.5)], mistakes, tolerance=1e-4
    )
