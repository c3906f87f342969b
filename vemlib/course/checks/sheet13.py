"""Checks for sheet 13: Gaussian processes, conformal prediction and ensembles."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import integrate, special, stats

from vemlib import datasets, polynomial
from vemlib._utils.arrays import Array
from vemlib.course import choose, compare, expect
from vemlib.course.checks import MISSING_HALF_HINT, Mistakes
from vemlib.datasets import Synthetic


def evidence(log_evidence: Callable) -> None:
    """Check `log_evidence(gram, noise_std, y)`, the log marginal likelihood of a Gaussian process."""

    def compute_expected(gram: Array, noise_std: float, y: Array) -> float:
        """Return the log density of `y` under N(0, V), where V is `gram` plus the noise variance times I."""
        return stats.multivariate_normal(cov=gram + noise_std**2 * np.eye(len(y))).logpdf(y)

    def make_term_mistake(combine_terms: Callable) -> Callable:
        """Return an answer that is `combine_terms(yᵀV⁻¹y, log det V, T log 2π)`."""

        def compute_incorrect(gram: Array, noise_std: float, y: Array) -> float:
            V = gram + noise_std**2 * np.eye(len(y))
            return combine_terms(
                y @ np.linalg.solve(V, y), np.linalg.slogdet(V)[1], len(y) * np.log(2 * np.pi)
            )

        return compute_incorrect

    def make_inverse_mistake(invert: Callable) -> Callable:
        """Return an answer that uses `invert(V)` instead of the inverse of V."""

        def compute_incorrect(gram: Array, noise_std: float, y: Array) -> float:
            return (
                compute_expected(gram, noise_std, 0 * y)
                - y @ invert(gram + noise_std**2 * np.eye(len(y))) @ y / 2
            )

        return compute_incorrect

    rng = np.random.default_rng(1)
    cases = [
        (np.cov(rng.normal(size=(T, 12))), std, rng.normal(size=T)) for T, std in [(2, 0.5), (5, 2), (7, 0.3)]
    ]
    mistakes: Mistakes = {
        "V needs the noise's variance: square `noise_std`.": lambda gram, std, y: compute_expected(
            gram, std**0.5, y
        ),
        "The noise is missing from V.": lambda gram, std, y: compute_expected(gram, 0, y),
        "The noise belongs on the diagonal only.": lambda gram, std, y: compute_expected(gram + std**2, 0, y),
        "The first term needs the inverse of V, not V.": make_inverse_mistake(lambda V: V),
        "`1 / V` inverts each entry. Use `np.linalg.solve`.": make_inverse_mistake(lambda V: 1 / V),
        "The log determinant is missing.": make_term_mistake(
            lambda quadratic, log_det, constant: -(quadratic + constant) / 2
        ),
        "Check the sign of the log determinant.": make_term_mistake(
            lambda quadratic, log_det, constant: -(quadratic - log_det + constant) / 2
        ),
        "`slogdet` returns the sign first, and then the log.": make_term_mistake(
            lambda quadratic, log_det, constant: -(quadratic + 1 + constant) / 2
        ),
        "The term in log 2π is missing.": make_term_mistake(
            lambda quadratic, log_det, constant: -(quadratic + log_det) / 2
        ),
        "Each of the T points adds its own ½ log 2π.": make_term_mistake(
            lambda quadratic, log_det, constant: -(quadratic + log_det + np.log(2 * np.pi)) / 2
        ),
        "The log determinant has a factor ½ too.": make_term_mistake(
            lambda quadratic, log_det, constant: -(quadratic + 2 * log_det + constant) / 2
        ),
        MISSING_HALF_HINT: make_term_mistake(
            lambda quadratic, log_det, constant: -(quadratic + log_det + constant)
        ),
    }
    compare(log_evidence, compute_expected, cases, mistakes)


def conformal_quantiles(margin: Callable) -> None:
    """Check `margin(low, high, y, percent)`, the correction of conformalised quantile regression."""

    def compute_expected(
        low: Array,
        high: Array,
        y: Array,
        percent: int,
        compute_score: Callable = np.maximum,
        compute_rank: Callable = lambda n, percent: np.ceil((n + 1) * percent / 100),
        out_of_range_value: float = np.inf,
    ) -> float:
        """Return the nonconformity score of rank ⌈(n + 1) percent / 100⌉, or infinity if that exceeds n."""
        scores, j = sorted(compute_score(low - y, y - high)), int(compute_rank(len(y), percent))
        return scores[j - 1] if j <= len(y) else max(scores[-1], out_of_range_value)

    def compute_interpolated_quantile(low: Array, high: Array, y: Array, percent: int) -> float:
        """Return the interpolated quantile of the scores, which has no coverage guarantee."""
        return np.quantile(np.maximum(low - y, y - high), percent / 100)

    rng = np.random.default_rng(2)
    cases = [
        (-width * rng.uniform(0.5, 1.5, n), width * rng.uniform(0.5, 1.5, n), rng.normal(size=n), percent)
        for n, width, percent in [(30, 0.5, 90), (50, 4, 80), (21, 1, 30), (19, 1, 75), (10, 1, 95)]
    ]
    mistakes: Mistakes = {
        "The rank counts the new point too: use n + 1.": partial(
            compute_expected, compute_rank=lambda n, p: np.ceil(n * p / 100)
        ),
        "Round the rank up, not down.": partial(
            compute_expected, compute_rank=lambda n, p: (n + 1) * p // 100
        ),
        "The j-th smallest has the index j − 1.": partial(
            compute_expected, compute_rank=lambda n, p: np.ceil((n + 1) * p / 100) + 1
        ),
        "A rank that is already whole is not rounded up.": partial(
            compute_expected, compute_rank=lambda n, p: (n + 1) * p // 100 + 1
        ),
        "`np.quantile` interpolates, and has no guarantee. Take the error of rank j.": compute_interpolated_quantile,
        "When j exceeds n, even the largest error is not enough.": partial(
            compute_expected, out_of_range_value=-np.inf
        ),
        "A point inside the band has a negative error, so that a wide band can shrink.": partial(
            compute_expected, compute_score=lambda below, above: np.maximum(np.maximum(below, above), 0)
        ),
        "Keep the error's sign: it is negative inside the band.": partial(
            compute_expected, compute_score=lambda below, above: np.abs(np.maximum(below, above))
        ),
        "A point can escape below the band, as well as above.": partial(
            compute_expected, compute_score=lambda below, above: above
        ),
        "The band must hold the point at both ends: take the larger of the two errors.": partial(
            compute_expected, compute_score=np.minimum
        ),
        "Check the signs: an error is positive where y is below `low` or above `high`.": partial(
            compute_expected, compute_score=lambda below, above: np.maximum(-below, -above)
        ),
    }
    compare(margin, compute_expected, cases, mistakes)


def _generate_datasets() -> list[Synthetic]:
    """Return the sheet's training, calibration and test sets."""
    return [datasets.williams(size, seed) for seed, size in enumerate([40, 399, 4000])]


def _compute_conformal_coverage(predict: Callable, calibration: Synthetic, test: Synthetic) -> float:
    """Return the coverage of `test` by the 95% split-conformal interval of `predict` on `calibration`."""
    absolute_residuals = np.sort(np.abs(calibration.y - predict(calibration.x)))
    radius = absolute_residuals[int(np.ceil((len(absolute_residuals) + 1) * 95 / 100)) - 1]
    return float(np.mean(np.abs(test.y - predict(test.x)) <= radius))


def one_region(shares: list) -> None:
    """Check the coverage of 1.5 < x < 2.3 after calibrating on all points, and on that region's only."""
    train, calibration, test = _generate_datasets()
    compute_coverage = partial(
        _compute_conformal_coverage, polynomial.fit(train.x, train.y, degree=6).predict
    )
    region_calibration, region_test = (
        data.take((data.x > 1.5) & (data.x < 2.3)) for data in (calibration, test)
    )
    expected, overall_coverages, calibration_coverages = (
        np.array([compute_coverage(calibration, evaluated), compute_coverage(region_calibration, evaluated)])
        for evaluated in (region_test, test, region_calibration)
    )
    mistakes = {
        "Give the band from all the calibration points first.": expected[::-1],
        "Count only the test points in the region.": overall_coverages,
        "Those are coverages of the calibration points. Count the points of `test`.": calibration_coverages,
        "Give shares from 0 to 1, not percentages.": 100 * expected,
        "Those are the shares outside the bands.": 1 - expected,
    }
    hint = "Take each radius from absolute residuals of `calibration`, and count `test` in the region."
    expect(shares, expected, hint, mistakes, tolerance=0.002)


def diagnosis(diagnosis: str, repaired_share: float) -> None:
    """Check the choice that identifies calibration on training data, and the coverage after the fix."""
    hints = {
        "a": "The proof never asks for a good model. Which points does it ask the model not to have seen?",
        "b": "Varying noise spoils the coverage of a region, but not the overall coverage.",
        "d": "Nineteen points are enough for a finite band. Print `their_radius`: why is it so small?",
    }
    choose(diagnosis, "c", hints)
    train, calibration, test = _generate_datasets()
    compute_coverage = partial(
        _compute_conformal_coverage, lambda x: train.y[np.abs(np.subtract.outer(x, train.x)).argmin(axis=1)]
    )
    expected = compute_coverage(calibration, test)
    in_sample_coverage = (
        compute_coverage(test, test) + compute_coverage(calibration, calibration)
    ) / 2  # close to both
    mistakes = {
        "That radius still comes from the training points.": compute_coverage(train, test),
        "The points that set the radius cannot also test it. Use two separate sets.": in_sample_coverage,
        "Give a share from 0 to 1, not a percentage.": 100 * expected,
    }
    hint = (
        "The diagnosis is right. Now take the radius from the residuals of `nearest_target` on `calibration`."
    )
    expect(repaired_share, expected, hint, mistakes, tolerance=0.002)


def ensemble_crps(ensemble_crps: Callable) -> None:
    """Check `ensemble_crps(means, stds, y)`, the CRPS of an equally weighted Gaussian mixture."""

    def compute_expected(means: Array, stds: Array, y: float) -> float:
        """Return the CRPS by numerical integration of its definition."""
        below = integrate.quad(lambda z: special.ndtr((z - means) / stds).mean() ** 2, -np.inf, y)
        above = integrate.quad(lambda z: special.ndtr((means - z) / stds).mean() ** 2, y, np.inf)
        return below[0] + above[0]

    def compute_mean_absolute(mean: Array, std: Array) -> Array:
        """Return the expectation of abs(X) for a Gaussian X."""
        return stats.foldnorm.mean(np.abs(mean) / std, scale=std)

    def compute_closed_form(
        means: Array,
        stds: Array,
        y: float,
        factor: float = 0.5,
        combine_stds: Callable = np.hypot,
        compute_mean_absolute: Callable = compute_mean_absolute,
        average: Callable = np.mean,
    ) -> float:
        """Return E abs(X − y) − ½ E abs(X − X′), for independent draws X and X′ from the mixture."""
        pair_distances = compute_mean_absolute(means - means[:, None], combine_stds(stds, stds[:, None]))
        return compute_mean_absolute(means - y, stds).mean() - factor * average(pair_distances)

    def compute_with_half_density_term(mean: Array, std: Array) -> Array:
        """Return the incorrect expectation of abs(X) whose density term lacks its factor 2."""
        return compute_mean_absolute(mean, std) - std * stats.norm.pdf(mean / std)

    rng = np.random.default_rng(5)
    cases = [(rng.normal(size=n), rng.uniform(0.3, 2, n), y) for n, y in [(2, 0.4), (3, -1.5), (5, 2.0)]]
    mistakes: Mistakes = {
        "The term in |X − X′| is missing.": partial(compute_closed_form, factor=0),
        MISSING_HALF_HINT: partial(compute_closed_form, factor=1),
        "The term in |X − X′| is subtracted.": partial(compute_closed_form, factor=-0.5),
        "For X − X′, variances add, not standard deviations.": partial(
            compute_closed_form, combine_stds=np.add
        ),
        "The variance of X − X′ is the sum of two variances. Pass its square root.": partial(
            compute_closed_form, combine_stds=lambda a, b: a**2 + b**2
        ),
        "X and X′ can come from different members. This is the mean of the members' own scores.": partial(
            compute_closed_form, average=lambda pair_distances: pair_distances.diagonal().mean()
        ),
        "X and X′ can come from the same member, and still differ.": partial(
            compute_closed_form,
            average=lambda pair_distances: pair_distances[~np.eye(len(pair_distances), dtype=bool)].mean(),
        ),
        "Each pair of members has the probability 1 / members²: average over the pairs.": partial(
            compute_closed_form, average=np.sum
        ),
        "The expected absolute value is more than the absolute value of the mean.": partial(
            compute_closed_form, compute_mean_absolute=lambda mean, std: np.abs(mean)
        ),
        "The positive and the negative part each give a term in the density.": partial(
            compute_closed_form, compute_mean_absolute=compute_with_half_density_term
        ),
        "A mixture is not one Gaussian with the same mean and variance.": lambda means, stds, y: (
            compute_expected(means.mean(keepdims=True), np.sqrt(np.mean(stds**2) + means.var()), y)
        ),
    }
    compare(ensemble_crps, compute_expected, cases, mistakes, tolerance=1e-5)


def luck(chance_below: Callable) -> None:
    """Check `chance_below(n, j, q)`, the probability that a conformal interval's coverage is below q."""

    def compute_expected(n: int, j: int, q: float) -> float:
        """Return the Beta CDF at q of the j-th smallest of n uniform random numbers."""
        return special.betainc(j, n + 1 - j, q)

    cases = [(39, 38, 0.9), (19, 18, 0.8), (99, 95, 0.93), (10, 5, 0.6), (199, 180, 0.9)]
    mistakes: Mistakes = {
        "That is the chance that the coverage is above q.": lambda *case: 1 - compute_expected(*case),
        "At least j residuals must fall below, and that includes exactly j.": lambda n, j, q: (
            compute_expected(n, j + 1, q)
        ),
        "More than j residuals may fall below, too.": lambda n, j, q: stats.binom.pmf(j, n, q),
        "That is the chance of at most j residuals below. You need at least j.": lambda n, j, q: (
            1 - compute_expected(n, j + 1, q)
        ),
        "Only the n calibration residuals count here, not the new point's.": lambda n, j, q: compute_expected(
            n + 1, j, q
        ),
        "There are n residuals, not n − 1. A Beta's second parameter would be n + 1 − j.": lambda n, j, q: (
            compute_expected(n - 1, j, q)
        ),
        "A residual falls below with the probability q, not 1 − q.": lambda n, j, q: compute_expected(
            n, j, 1 - q
        ),
        "That is the mean coverage. You need the chance that it is below q.": lambda n, j, q: j / (n + 1),
    }
    compare(chance_below, compute_expected, cases, mistakes)
