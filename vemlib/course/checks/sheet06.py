"""Checks for sheet 6: maximum likelihood overfits the variance."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import special, stats

import vemlib
from vemlib import datasets, predictive, scores
from vemlib._utils.arrays import Array
from vemlib.course import choose, compare
from vemlib.course.checks import MISSING_HALF_HINT, SIGN_OF_U_HINT, Mistakes


def best_u(best_u: Callable) -> None:
    """Check `best_u(residuals)`, the maximum-likelihood estimate of a constant log-precision."""

    def compute_expected(residuals: Array) -> Array:
        """Return minus the logarithm of the mean squared residual."""
        return np.log(len(residuals) / (residuals @ residuals))

    rng = np.random.default_rng(1)
    cases = [(rng.normal(0.1, std, size),) for std, size in [(0.3, 5), (4, 12), (0.01, 3)]]
    mistakes: Mistakes = {
        SIGN_OF_U_HINT: lambda residuals: -compute_expected(residuals),
        "exp(−u) is the variance, not the standard deviation.": lambda residuals: (
            compute_expected(residuals) / 2
        ),
        "The residuals are measured from the curve: do not subtract their mean.": lambda residuals: (
            compute_expected(residuals - residuals.mean())
        ),
        "That is the precision. u is its logarithm.": lambda residuals: np.exp(compute_expected(residuals)),
        "That is the variance, which is exp(−u).": lambda residuals: np.exp(-compute_expected(residuals)),
        "Every point brings its own ½u: use the mean of the squares, not their sum.": lambda residuals: (
            -np.log(residuals @ residuals)
        ),
        "Both terms have a factor ½, so it cancels.": lambda residuals: (
            compute_expected(residuals) + np.log(2)
        ),
        "Square the residuals first, and then take the mean.": lambda residuals: (
            -np.log(residuals.mean() ** 2)
        ),
        "The likelihood holds squared residuals, not absolute ones.": lambda residuals: (
            -2 * np.log(abs(residuals).mean())
        ),
        "Use the natural logarithm.": lambda residuals: compute_expected(residuals) / np.log(10),
    }
    compare(best_u, compute_expected, cases, mistakes, tolerance=1e-4)


def gain(gain: Callable) -> None:
    """Check `gain(residual, std, depth)`, the change in a point's log-likelihood when `std` shrinks."""

    def compute_expected(residual: float, std: float, depth: float, base: float = 10) -> float:
        """Return the change in the log density of `residual` when `std` is divided by `base**depth`."""
        before, after = predictive.gaussian(np.zeros(2), np.array([std, std / base**depth])).logpdf(residual)
        return after - before

    cases = [(0.0, 0.3, 4), (0.01, 0.5, 1), (0.002, 2.0, 3), (0.2, 0.3, 1), (0.001, 0.3, 6)]
    mistakes: Mistakes = {
        "It is the standard deviation that shrinks tenfold, not the variance.": partial(
            compute_expected, base=10**0.5
        ),
        "The charge for the residual is missing.": lambda residual, std, depth: compute_expected(
            0, std, depth
        ),
        "Subtract the other way round: after minus before.": lambda *case: -compute_expected(*case),
        "Divide the standard deviation by ten, do not multiply it.": partial(compute_expected, base=0.1),
        "Dividing by ten `depth` times is dividing by 10**depth.": lambda residual, std, depth: (
            compute_expected(residual, std, 1, 10 * depth)
        ),
        f"{MISSING_HALF_HINT} Look at the charge for the residual.": lambda residual, *rest: compute_expected(
            2**0.5 * residual, *rest
        ),
        "The residual was charged for before the dip too. Only the extra charge counts.": lambda residual, std, depth: (
            compute_expected(residual, std, depth) - 0.5 * (residual / std) ** 2
        ),
        "Nats need the natural logarithm: a power of ten earns log 10.": lambda residual, std, depth: (
            compute_expected(residual, std, depth) - depth * (np.log(10) - 1)
        ),
        "That is the log-likelihood after the dip. Subtract the one before.": lambda residual, std, depth: (
            stats.norm.logpdf(residual, 0, std / 10**depth)
        ),
    }
    compare(gain, compute_expected, cases, mistakes)


def early_stopping(stop_at: Callable) -> None:
    """Check `stop_at(x, y, x_held, y_held)`, the iteration with the lowest held-out NLPD."""

    def compute_expected(
        x: Array, y: Array, x_held: Array, y_held: Array, select: Callable = np.argmin
    ) -> float:
        """Train by maximum likelihood, and apply `select` to the held-out NLPDs of all iterations."""
        iterates = vemlib.learn(x, y, "ml", mean_units=8, noise_units=5, iterations=30)
        return float(select([scores.nlpd(fit.predict(x_held), y_held) for fit in iterates]))

    samples = [datasets.williams(size + 100, seed) for size, seed in [(32, 1), (48, 2), (96, 3)]]
    cases = [(data.x[100:], data.y[100:], data.x[:100], data.y[:100]) for data in samples]
    training_data_hint = (
        "That snapshot is the best on the training points, and the worst on the held-out ones. "
        "Find the lowest NLPD on the held-out ones."
    )
    mistakes: Mistakes = {
        training_data_hint: lambda x, y, *_: compute_expected(x, y, x, y),
        "The first snapshot is iteration 0.": lambda *case: compute_expected(*case) + 1,
        "That is the lowest NLPD. Return the iteration at which it came.": partial(
            compute_expected, select=np.min
        ),
        "Learn from x and y, and score on the held-out points.": lambda x, y, *held_out: compute_expected(
            held_out[0], held_out[1], x, y
        ),
    }
    compare(stop_at, compute_expected, cases, mistakes)


def diagnosis(diagnosis: str, pinned_row: int) -> None:
    """Check the choice that identifies variance collapse, and that the variance collapses at `pinned_row`."""
    hints = {
        "b": "Too few units would make the training NLPD poor as well.",
        "c": "The training NLPD fell at every iteration. Would more of the same help the test NLPD?",
    }
    choose(diagnosis, "a", hints)
    data = datasets.williams(24, seed=5)
    assert pinned_row in range(24), "`pinned_row` should be the index of a training point, from 0 to 23."
    *_, fit = vemlib.learn(data.x, data.y, "ml", mean_units=8, noise_units=5)
    std = fit.predict(data.x).std()
    assert pinned_row != std.argmax(), (
        "The diagnosis is right, but not the row: the fit is least sure of that one."
    )
    # Which of several collapsed points is the lowest can differ between machines.
    assert std[int(pinned_row)] < max(1e-4, 2 * std.min()), "The diagnosis is right, but not the row."


def evidence(log_evidence: Callable) -> None:
    """Check `log_evidence(y, std)`, the log marginal likelihood of Gaussian data whose mean has a N(0, 1) prior."""
    # The integral is a sum over a grid, so that the check shares no algebra with the answer.
    mu, step = np.linspace(-8, 8, 4001, retstep=True)

    def compute_expected(y: Array, std: float, include_prior: bool = True) -> float:
        """Return the logarithm of the likelihood times the prior, integrated over μ."""
        log_likelihood = stats.norm.logpdf(y[:, None], mu, std).sum(axis=0)
        log_prior = stats.norm.logpdf(mu) if include_prior else 0
        return float(special.logsumexp(log_likelihood + log_prior) + np.log(step))

    def compute_with_sample_mean_variance(y: Array, std: float, variance: float) -> float:
        """Return the log evidence if the sample mean had the marginal variance `variance`."""
        return compute_expected(y, std, include_prior=False) + stats.norm.logpdf(y.mean(), 0, variance**0.5)

    samples = [([0.5], 0.3), ([0.2, 1.1, -0.4], 0.8), ([0.7] * 4, 0.05), ([2.0, 1.2, 3.1, 0.9, 1.5], 1.7)]
    mistakes: Mistakes = {
        "That uses the best μ. Average over μ instead.": lambda y, std: stats.norm.logpdf(
            y, y.mean(), std
        ).sum(),
        "The points share one μ, so they are not independent once it is averaged out.": lambda y, std: (
            stats.norm.logpdf(y, 0, np.hypot(1, std)).sum()
        ),
        "The prior of μ is missing.": lambda y, std: round(compute_expected(y, std, include_prior=False), 9),
        "The mean of T observations has the noise variance σ²/T.": lambda y, std: (
            compute_with_sample_mean_variance(y, std, 1 + std**2)
        ),
        "The variance of the observations' mean is the prior's plus σ²/T.": lambda y, std: (
            compute_with_sample_mean_variance(y, std, 1)
        ),
        "A term −½ log T is missing: the peak in μ narrows as T grows.": lambda y, std: (
            compute_expected(y, std) + 0.5 * np.log(len(y))
        ),
        "The peak's width cancels one of the T factors 1/σ, which leaves T − 1.": lambda y, std: (
            compute_expected(y, std) - 0.5 * np.log(2 * np.pi * std**2)
        ),
        "The scatter of the observations about their mean is missing.": lambda y, std: compute_expected(
            0 * y + y.mean(), std
        ),
        "Sum the squared distances from the mean, do not average them.": lambda y, std: (
            compute_expected(y, std) + (len(y) - 1) * y.var() / (2 * std**2)
        ),
        "`std` is σ, and the variance is its square.": lambda y, std: compute_expected(y, std**0.5),
        "That is the evidence. Return its logarithm.": lambda *case: np.exp(compute_expected(*case)),
    }
    compare(
        log_evidence, compute_expected, [(np.array(y), std) for y, std in samples], mistakes, tolerance=1e-4
    )
