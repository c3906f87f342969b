"""Lesson 7: a factorised Gaussian approximation Q to a posterior that is known exactly.

The model is one tanh unit with known noise, y = a tanh(x + d) + b + noise, and the paper's prior on a and b.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vemlib import scores
from vemlib._utils.arrays import Array
from vemlib._utils.number_format import format_number
from vemlib.explore import (
    Axis,
    Band,
    Bars,
    Choice,
    Line,
    Panel,
    Picture,
    Points,
    Preset,
    Slider,
    Toggle,
    explorer,
    palette,
)
from vemlib.explore.controls import Values
from vemlib.explore.drawing import true_line
from vemlib.network import PRIOR_PRECISION
from vemlib.predictive import gaussian

TRAIN_X = np.linspace(-2, 2, 8)
TEST_X = np.linspace(-2, 2, 500)
NOISE_STD = 0.5
Q_STD_STOPS = [0.001, 0.003, 0.01, 0.03, 0.05, 0.1, 0.15, 0.18, 0.21, 0.25, 0.3, 0.4, 0.5, 0.7, 1.0]
ELBO_AXIS = Axis("nats", -40, -5)
KL_DIRECTION_LABELS = {"reverse": "KL(Q ‖ posterior)", "forward": "KL(posterior ‖ Q)"}


def sample_targets(x: Array, seed: int) -> Array:
    """Draw targets from the model with a = 2, b = −1 and d = 1.5."""
    return 2 * np.tanh(x + 1.5) - 1 + NOISE_STD * np.random.default_rng(seed).standard_normal(len(x))


def compute_features(x: Array, shift: float) -> Array:
    """Return the basis functions that multiply a and b, of shape (2, T), for d = `shift`."""
    return np.stack([np.tanh(x + shift), np.ones_like(x)])


class Approximation(NamedTuple):
    """The factorised Gaussian Q(a, b). Both fields have shape (2,)."""

    mean: Array
    variance: Array


@dataclass(frozen=True)
class Posterior:
    """The exact posterior p(a, b | Y), which is Gaussian."""

    features: Array
    y: Array

    @cached_property
    def precision(self) -> Array:
        return self.features @ self.features.T / NOISE_STD**2 + PRIOR_PRECISION * np.eye(2)

    @cached_property
    def covariance(self) -> Array:
        return np.linalg.inv(self.precision).astype(float)

    @cached_property
    def mean(self) -> Array:
        return self.covariance @ self.features @ self.y / NOISE_STD**2

    @cached_property
    def log_evidence(self) -> float:
        """The log marginal likelihood log p(Y). With a and b marginalised, Y is one Gaussian vector."""
        covariance = self.features.T @ self.features / PRIOR_PRECISION + NOISE_STD**2 * np.eye(len(self.y))
        squared_distance = self.y @ np.linalg.solve(covariance, self.y)
        return -0.5 * float(squared_distance + np.linalg.slogdet(2 * np.pi * covariance)[1])

    def compute_elbo(self, q: Approximation) -> float:
        """Return the evidence lower bound L = ⟨log-likelihood⟩ − KL(Q ‖ prior)."""
        squared_errors = (self.y - q.mean @ self.features) ** 2 + q.variance @ self.features**2
        log_likelihood = -0.5 * np.sum(squared_errors / NOISE_STD**2 + np.log(2 * np.pi * NOISE_STD**2))
        kl_terms = PRIOR_PRECISION * (q.mean**2 + q.variance) - 1 - np.log(PRIOR_PRECISION * q.variance)
        return float(log_likelihood - 0.5 * kl_terms.sum())

    def compute_reverse_kl(self, q: Approximation) -> float:
        """Return KL(Q ‖ posterior), which is the log evidence minus the ELBO."""
        return max(self.log_evidence - self.compute_elbo(q), 0.0)  # rounding can make an exact 0 negative

    def compute_forward_kl(self, q: Approximation) -> float:
        """Return KL(posterior ‖ Q), the direction that the ELBO does not measure."""
        squared_errors = (self.mean - q.mean) ** 2 + self.covariance.diagonal()
        log_determinant_ratio = np.log(q.variance).sum() - np.linalg.slogdet(self.covariance)[1]
        return max(0.5 * float(np.sum(squared_errors / q.variance - 1) + log_determinant_ratio), 0.0)

    def find_best_approximation(self, direction: str) -> Approximation:
        """Return the Q that minimises the "reverse" or the "forward" KL divergence."""
        if direction == "reverse":
            return Approximation(self.mean, 1 / self.precision.diagonal())  # the conditional variances
        return Approximation(self.mean, self.covariance.diagonal())  # the marginal variances


def is_manual(values: Values) -> bool:
    """Return whether Q is set with the sliders, as opposed to being optimised."""
    return not values["best"]


@explorer(
    title="Mean field.",
    question="Drag Q over the posterior and change its widths. How small can you make the gap?",
    controls={
        "a": Slider("Q: mean of a", np.linspace(0, 6, 121).round(2), 1.5, when=is_manual),
        "b": Slider("Q: mean of b", np.linspace(-5, 1, 121).round(2), -1.5, when=is_manual),
        "a_std": Slider("Q: width of a", Q_STD_STOPS, 0.4, when=is_manual),
        "b_std": Slider("Q: width of b", Q_STD_STOPS, 0.4, when=is_manual),
        "shift": Slider("d: shift of the unit", np.linspace(0, 2.2, 12).round(1), 2.0),
        "best": Toggle("Use the best Q"),
        "direction": Choice("Best by", KL_DIRECTION_LABELS, "reverse", when=lambda values: values["best"]),
    },
    presets={
        "best-factorised": Preset("The best factorised Q is too narrow", best=True),
        "other-direction": Preset(
            "The other direction of KL: Q covers it all", best=True, direction="forward"
        ),
        "uncorrelated": Preset("No correlation: the gap closes", best=True, shift=0.0),
        "spike": Preset("A spike: the bound dives", a=3.0, b=-1.9, a_std=0.001, b_std=0.001),
    },
)
def mean_field(
    a: float, b: float, a_std: float, b_std: float, shift: float, best: bool, direction: str, seed: int
) -> Picture:
    """Compare the exact posterior with Q, which is either given or, if `best`, optimised."""
    posterior = Posterior(compute_features(TRAIN_X, shift), sample_targets(TRAIN_X, seed))
    if best:
        q = posterior.find_best_approximation(direction)
    else:
        q = Approximation(np.array([a, b]), np.array([a_std, b_std]) ** 2)
    elbo = posterior.compute_elbo(q)

    def compute_nlpd(x: Array, y: Array) -> float:
        return scores.nlpd(gaussian(q.mean @ compute_features(x, shift), NOISE_STD), y)

    panels = [
        draw_weight_panel(posterior, q, draggable=not best),
        draw_curve_panel(posterior, q, shift),
        draw_elbo_panel(elbo, posterior.log_evidence),
    ]
    labelled_scores = {
        "Bound": elbo,
        "Gap (KL)": posterior.compute_reverse_kl(q),
        "Train NLPD": compute_nlpd(TRAIN_X, posterior.y),
        "Test NLPD": compute_nlpd(TEST_X, sample_targets(TEST_X, seed + 1)),
    }
    caption = (
        f"The exact posterior of y = a tanh(x + d) + b, on {len(TRAIN_X)} points; "
        f"tested on {len(TEST_X)} others."
    )
    return Picture(panels, describe_approximation(posterior, q), labelled_scores, "AAABB;AAACC", ran=caption)


def compute_ellipses(mean: Array, covariance: Array) -> tuple[Array, Array]:
    """Return the x and y coordinates of a Gaussian's contours at one and two standard deviations."""
    angle = np.append(np.linspace(0, 2 * np.pi, 61), np.nan)
    unit_contour = np.linalg.cholesky(covariance) @ [np.cos(angle), np.sin(angle)]
    x, y = mean[:, None] + np.hstack([unit_contour, 2 * unit_contour])
    return x, y


def draw_weight_panel(posterior: Posterior, q: Approximation, draggable: bool) -> Panel:
    """Plot the contours of Q and of the posterior in the plane of a and b."""
    marks = [
        Line(*compute_ellipses(q.mean, np.diag(q.variance)), label="Q"),
        true_line(*compute_ellipses(posterior.mean, posterior.covariance), label="posterior"),
        Points(q.mean[:1], q.mean[1:], colour=palette.FIT, size=11, moves=("a", "b") if draggable else None),
    ]
    return Panel(marks, Axis("a", 0, 6), Axis("b", -5, 1), "The weights, at 1 and 2 sd")


def draw_curve_panel(posterior: Posterior, q: Approximation, shift: float) -> Panel:
    """Plot the mean function ± 2 standard deviations, under Q and under the posterior."""
    x = np.linspace(-2.2, 2.2, 60)
    features = compute_features(x, shift)
    q_curve = q.mean @ features
    q_radius = 2 * np.sqrt(q.variance @ features**2)
    exact_radius = 2 * np.sqrt(np.sum(features * (posterior.covariance @ features), axis=0))
    marks = [
        Band(x, q_curve - q_radius, q_curve + q_radius, label="Q", opacity=0.3),
        true_line(x, posterior.mean @ features + [[-1], [1]] * exact_radius, "posterior"),
        Line(x, q_curve, width=1),
        Points(TRAIN_X, posterior.y),
    ]
    return Panel(marks, Axis("x", -2.2, 2.2), Axis("y", -4, 3), "The curve, ± 2 sd")


def draw_elbo_panel(elbo: float, log_evidence: float) -> Panel:
    """Plot the ELBO and the KL divergence as one stacked bar, which ends at the log evidence."""
    start, divergence = min(elbo, ELBO_AXIS.low), log_evidence - elbo
    marks = [
        Bars((start + elbo) / 2, 0.75, width=elbo - start, bottom=0.25, label="bound (ELBO)"),
        Bars(elbo + divergence / 2, 0.75, width=divergence, bottom=0.25, label="gap", colour=palette.ACCENT),
        true_line([log_evidence, log_evidence], [0, 1], "log evidence"),
    ]
    return Panel(marks, ELBO_AXIS, Axis("", 0, 1, ticks={}), "The bound")


def describe_approximation(posterior: Posterior, q: Approximation) -> str:
    """Return sentences on both KL divergences, the relative width of Q, and the posterior correlation."""
    covariance = posterior.covariance
    width_percent = format_number(100 * np.sqrt(q.variance[0] / covariance[0, 0]), ",.2g")
    correlation = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
    rounded_correlation = round(correlation, 2) + 0  # adding 0 turns −0.0 into 0.0
    sentence = (
        f"The gap, KL(Q ‖ posterior), is {posterior.compute_reverse_kl(q):,.2f} nats, "
        f"and KL(posterior ‖ Q) is {posterior.compute_forward_kl(q):,.2f}. "
        f"Q's width for a is {width_percent}% of the posterior's, "
        f"in which a and b have a correlation of {rounded_correlation:.2f}."
    )
    return sentence.replace("-", "−")
