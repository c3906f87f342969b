"""Checks for sheet 4: likelihood and Bayesian linear regression."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import stats

from vemlib import datasets, polynomial, predictive, scores
from vemlib._utils.arrays import Array
from vemlib.course import CheckFailed, choose, compare, expect
from vemlib.course.checks import MISSING_HALF_HINT, SCORED_ON_TRAINING_HINT, VARIANCE_FOR_STD_HINT, Mistakes


def nlpd(nlpd: Callable) -> None:
    """Check `nlpd(y, mean, variance)`, the mean Gaussian negative log predictive density."""

    def compute_expected(y: Array, mean: Array, variance: Array) -> float:
        """Return the mean negative log density of `y` under N(`mean`, `variance`)."""
        return scores.nlpd(predictive.gaussian(mean, np.sqrt(variance)), y)

    rng = np.random.default_rng(1)
    cases = [(*rng.normal(size=(2, size)), rng.uniform(0.2, 3, size)) for size in (2, 7, 30)]
    denominator_hint = "The squared residual is divided by twice the variance."
    mistakes: Mistakes = {
        VARIANCE_FOR_STD_HINT: lambda y, mean, variance: compute_expected(y, mean, variance**2),
        MISSING_HALF_HINT: lambda *case: 2 * compute_expected(*case),
        denominator_hint: lambda y, mean, variance: compute_expected(y * 2**0.5, mean * 2**0.5, variance),
        "The constant ½ log 2π is missing.": lambda *case: compute_expected(*case) - np.log(2 * np.pi) / 2,
        "The NLPD is a mean over the points, not a sum.": lambda *case: (
            len(case[0]) * compute_expected(*case)
        ),
        "The term in log σ is missing: without it, a wider density always wins.": lambda y, mean, v: (
            compute_expected(y, mean, v) - np.log(v).mean() / 2
        ),
        "log σ is half the log of the variance.": lambda y, mean, v: (
            compute_expected(y, mean, v) + np.log(v).mean() / 2
        ),
        "The last argument is the variance already: it needs no root.": lambda y, mean, v: compute_expected(
            y, mean, v**0.5
        ),
        "Average the logarithms, and not the densities.": lambda y, mean, v: (
            -np.log(stats.norm.pdf(y, mean, v**0.5).mean())
        ),
        "The N in NLPD is for negative.": lambda *case: -compute_expected(*case),
    }
    compare(nlpd, compute_expected, cases, mistakes)
    underflow_hint = "Far from the mean the density rounds to 0. Work with its logarithm from the start."
    compare(
        nlpd,
        compute_expected,
        [(np.array([50.0, 1]), np.zeros(2), np.ones(2))],
        {underflow_hint: lambda *_: np.inf},
    )


def posterior(posterior: Callable) -> None:
    """Check `posterior(Phi, y, prior_std, noise_std)`, the posterior of Bayesian linear regression."""

    def compute_expected(Phi: Array, y: Array, prior_std: float, noise_std: float) -> tuple:
        """Return the posterior mean and covariance of the coefficients."""
        # The prior is M + 1 more observations, each of one coefficient, with the value 0.
        pseudo_inverse = np.linalg.pinv(np.vstack([Phi / noise_std, np.eye(Phi.shape[1]) / prior_std]))
        return pseudo_inverse[:, : len(y)] @ y / noise_std, pseudo_inverse @ pseudo_inverse.T

    def compute_with_elementwise_inverse(Phi: Array, y: Array, prior_std: float, noise_std: float) -> tuple:
        """Return the incorrect posterior that results from inverting the precision matrix elementwise."""
        Sigma = 1 / np.linalg.inv(compute_expected(Phi, y, prior_std, noise_std)[1])
        return Sigma @ Phi.T @ y / noise_std**2, Sigma

    rng = np.random.default_rng(2)
    cases = [
        (rng.normal(size=(T, M)), rng.normal(size=T), *stds)
        for T, M, *stds in [(5, 2, 2, 0.3), (8, 4, 0.4, 1.5)]
    ]
    unsquared_hint = "The arguments are standard deviations: square them."
    uninverted_hint = "That is the precision matrix. Σ is its inverse."
    mistakes: Mistakes = {
        unsquared_hint: lambda Phi, y, prior_std, noise_std: compute_expected(
            Phi, y, prior_std**0.5, noise_std**0.5
        ),
        "The prior's precision is missing.": lambda Phi, y, _, noise_std: compute_expected(
            Phi, y, np.inf, noise_std
        ),
        "The two standard deviations have changed places.": lambda Phi, y, prior_std, noise_std: (
            compute_expected(Phi, y, noise_std, prior_std)
        ),
        "A precision is 1 over a variance: divide by the prior's.": lambda Phi, y, prior_std, noise_std: (
            compute_expected(Phi, y, 1 / prior_std, noise_std)
        ),
        "The mean is right. Σ is σ² times the inverse of ridge's matrix.": lambda *case: (
            compute_expected(*case)[0],
            compute_expected(*case)[1] / case[3] ** 2,
        ),
        "Σ is the matrix inverse of the precision, not 1 over each entry.": compute_with_elementwise_inverse,
        uninverted_hint: lambda *case: (
            compute_expected(*case)[0],
            np.linalg.inv(compute_expected(*case)[1]),
        ),
        "The mean is also divided by the noise variance.": lambda Phi, y, prior_std, noise_std: (
            compute_expected(Phi, y * noise_std**2, prior_std, noise_std)
        ),
    }
    compare(posterior, compute_expected, cases, mistakes)


def predictive_std(predictive_std: Callable) -> None:
    """Check `predictive_std(phi, Sigma, noise_std)`, where `phi` has a row of features per input."""

    def compute_expected(phi: Array, Sigma: Array, noise_std: float, power: int = 1) -> Array:
        """Return √(φᵀΣφ + σ²) for each row φ of `phi`."""
        return np.hypot(np.linalg.norm(phi @ np.linalg.cholesky(Sigma), axis=1), noise_std) ** power

    rng = np.random.default_rng(3)
    cases = [(rng.normal(size=(T, M)), np.cov(rng.normal(size=(M, 6))), 0.2 * M) for T, M in [(4, 2), (3, 3)]]
    diagonal_only_hint = "Use all of Σ: the coefficients vary together."
    full_matrix_hint = (
        "`phi @ Sigma @ phi.T` has the covariance of every pair of inputs. The variances are its diagonal."
    )
    row_sum_hint = (
        "That adds up a whole row of `phi @ Sigma @ phi.T`. Each input needs only its own, diagonal entry."
    )
    mistakes: Mistakes = {
        full_matrix_hint: lambda phi, Sigma, noise_std: np.sqrt(phi @ Sigma @ phi.T + noise_std**2),
        row_sum_hint: lambda phi, Sigma, noise_std: np.sqrt(
            np.sum(phi @ Sigma @ phi.T, axis=1) + noise_std**2
        ),
        VARIANCE_FOR_STD_HINT: partial(compute_expected, power=2),
        "That is the epistemic part alone. Add the noise.": lambda phi, Sigma, _: compute_expected(
            phi, Sigma, 0
        ),
        "Variances add; standard deviations do not.": lambda phi, Sigma, noise_std: (
            compute_expected(phi, Sigma, 0) + noise_std
        ),
        "`noise_std` must be squared before it is added.": lambda phi, Sigma, noise_std: compute_expected(
            phi, Sigma, noise_std**0.5
        ),
        diagonal_only_hint: lambda phi, Sigma, noise_std: compute_expected(
            phi, np.diag(np.diag(Sigma)), noise_std
        ),
    }
    compare(predictive_std, compute_expected, cases, mistakes)


def prior_width(best_prior_std: float) -> None:
    """Check the prior standard deviation that minimises the test NLPD of a degree-9 Bayesian fit."""
    data, test = datasets.sine(12, seed=2), datasets.sine(1000, seed=100)
    prior_stds = 10.0 ** np.arange(-1, 6)
    posteriors = [polynomial.bayesian(data.x, data.y, 9, prior_std, 0.3) for prior_std in prior_stds]
    best_on_test, best_on_train = (
        prior_stds[np.argmin([scores.nlpd(model.predict(dataset.x), dataset.y) for model in posteriors])]
        for dataset in (test, data)
    )
    hint = "Another width is better. Score `.predict(test.x)`, and remember that lower is better."
    expect(best_prior_std, best_on_test, hint, {SCORED_ON_TRAINING_HINT: best_on_train})


def diagnosis(diagnosis: str) -> None:
    """Check the explanation of why a predictive band covers too few points."""
    hints = {
        "a": "The mean follows the points well. Is it the curve that is wrong, or the band?",
        "c": "This band gets thinner with more data, and would hold even fewer points. What does it describe?",
    }
    choose(diagnosis, "b", hints)


def one_more_point(add_point: Callable) -> None:
    """Check `add_point(w_bar, Sigma, phi, y, noise_std)`, which updates a posterior with one observation."""

    def compute_expected(w_bar: Array, Sigma: Array, phi: Array, y: float, noise_std: float) -> tuple:
        """Return the posterior mean and covariance after observing `y` at the features `phi`."""
        # Apply Bayes' rule to the standard Gaussian z in w = w_bar + root @ z, which needs no inverse of Σ.
        eigenvalues, eigenvectors = np.linalg.eigh(Sigma)
        root = eigenvectors * np.sqrt(eigenvalues.clip(0))
        row = phi @ root / noise_std
        covariance = root @ np.linalg.inv(np.eye(len(row)) + np.outer(row, row)) @ root.T
        return w_bar + covariance @ phi * (y - phi @ w_bar) / noise_std**2, covariance

    def make_mean_mistake(step: Callable) -> Callable:
        """Return an update with the correct Σ, whose mean moves by `step(correct_step, residual, y)`."""

        def compute_incorrect(w_bar: Array, Sigma: Array, phi: Array, y: float, noise_std: float) -> tuple:
            mean, covariance = compute_expected(w_bar, Sigma, phi, y, noise_std)
            return w_bar + step(mean - w_bar, y - phi @ w_bar, y), covariance

        return compute_incorrect

    def make_covariance_mistake(transform: Callable) -> Callable:
        """Return an update with the correct mean, whose Σ changes by `transform(correct_change)`."""
        return lambda *case: (
            compute_expected(*case)[0],
            case[1] + transform(compute_expected(*case)[1] - case[1]),
        )

    def make_noise_mistake(transform: Callable) -> Callable:
        """Return an update that uses `transform(noise_std)` instead of `noise_std`."""
        return lambda w_bar, Sigma, phi, y, noise_std: compute_expected(
            w_bar, Sigma, phi, y, transform(noise_std)
        )

    def compute_without_epistemic_variance(
        w_bar: Array, Sigma: Array, phi: Array, y: float, noise_std: float
    ) -> tuple:
        """Return the incorrect update whose gain divides by the noise variance alone."""
        gain = Sigma @ phi / noise_std**2
        return w_bar + gain * (y - phi @ w_bar), Sigma - np.outer(gain, Sigma @ phi)

    rng = np.random.default_rng(4)
    cases = [
        (rng.normal(size=M), np.cov(rng.normal(size=(M, 8))), rng.normal(size=M), rng.normal(), noise_std)
        for M, noise_std in [(2, 0.3), (4, 1.5), (3, 0.7)]
    ]
    mistakes: Mistakes = {
        "`noise_std` must be squared before it is added.": make_noise_mistake(np.sqrt),
        "The noise is missing: your curve goes right through the point.": make_noise_mistake(lambda _: 1e-4),
        "Divide by the total variance of y: the epistemic part is missing.": compute_without_epistemic_variance,
        "The mean moves away from the point. The residual is y less the curve.": make_mean_mistake(
            lambda step, *_: -step
        ),
        "The mean moves with the residual, not with y.": make_mean_mistake(
            lambda step, residual, y: step * y / residual
        ),
        "A point cannot add uncertainty: Σ shrinks.": make_covariance_mistake(np.negative),
        "Σ changes by an outer product. `@` between two vectors gives one number.": make_covariance_mistake(
            np.trace
        ),
        "Σ changes by an outer product. `*` between two vectors gives a vector.": make_covariance_mistake(
            np.diag
        ),
    }
    compare(add_point, compute_expected, cases, mistakes)
    singular_case = (np.array([1.0, -2.0]), np.diag([0.0, 2.0]), np.array([1.0, 0.5]), 0.4, 0.3)
    try:
        compare(add_point, compute_expected, [singular_case])
    except CheckFailed:
        raise CheckFailed(
            "That is right while Σ has an inverse, but fails if a coefficient is known exactly. "
            "Find the form that inverts no matrix."
        ) from None


def proper_scores(expected_scores: Callable) -> None:
    """Check `expected_scores(mean, std, true_mean, true_std)` for a Gaussian prediction and target."""

    def compute_expected(mean: float, std: float, true_mean: float, true_std: float) -> tuple:
        """Return the expected negative log density and the expected negative density, by quadrature."""
        y = true_mean + true_std * np.linspace(-10, 10, 2001)
        weights = stats.norm.pdf(y, true_mean, true_std)
        log_density = stats.norm.logpdf(y, mean, std)
        return -np.average(log_density, weights=weights), -np.average(np.exp(log_density), weights=weights)

    def replace_log_score(compute_log_score: Callable) -> Callable:
        """Return an answer whose first result is `compute_log_score` of the arguments."""
        return lambda *case: (compute_log_score(*case), compute_expected(*case)[1])

    def replace_linear_score(combine_stds: Callable) -> Callable:
        """Return an answer whose second result uses the standard deviation `combine_stds(std, true_std)`."""
        return lambda mean, std, true_mean, true_std: (
            compute_expected(mean, std, true_mean, true_std)[0],
            -stats.norm.pdf(mean, true_mean, combine_stds(std, true_std)),
        )

    cases = [(0.0, 0.3, 0.0, 0.3), (0.5, 0.2, -0.1, 0.6), (-1.0, 2.0, 0.4, 0.5), (0.3, 0.8, 1.0, 1.3)]
    mistakes: Mistakes = {
        "The first is the score of the average target. The targets' variance adds to the square.": replace_log_score(
            lambda mean, std, true_mean, _: -stats.norm.logpdf(true_mean, mean, std)
        ),
        "The first leaves out the squared bias.": replace_log_score(
            lambda _, *rest: compute_expected(rest[1], *rest)[0]
        ),
        "The first lacks the constant ½ log 2π.": replace_log_score(
            lambda *case: compute_expected(*case)[0] - np.log(2 * np.pi) / 2
        ),
        "An expectation does not pass through log: the first is not the log of the second.": replace_log_score(
            lambda *case: -np.log(-compute_expected(*case)[1])
        ),
        "An expectation does not pass through exp: the second is not exp of the first.": lambda *case: (
            compute_expected(*case)[0],
            -np.exp(-compute_expected(*case)[0]),
        ),
        "The second score is minus the density.": lambda *case: (
            compute_expected(*case)[0],
            -compute_expected(*case)[1],
        ),
        "In the second, variances add; standard deviations do not.": replace_linear_score(np.add),
        "The second leaves out the targets' variance.": replace_linear_score(lambda std, _: std),
        "The second leaves out the predicted variance.": replace_linear_score(lambda _, true_std: true_std),
        "The truth and the prediction have changed places.": lambda *case: compute_expected(
            *case[2:], *case[:2]
        ),
    }
    compare(expected_scores, compute_expected, cases, mistakes)
