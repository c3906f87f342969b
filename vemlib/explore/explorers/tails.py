"""Lesson 8: the prediction is a mixture of Gaussians over the log-precision u, and τ sets its tails."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vemlib import predictive, scores
from vemlib._utils.arrays import Array
from vemlib.explore import (
    Axis,
    Bars,
    Choice,
    Line,
    Mark,
    Panel,
    Picture,
    Points,
    Preset,
    Slider,
    explorer,
    palette,
)
from vemlib.explore.drawing import true_line
from vemlib.predictive import Predictive, Rule

QUADRATURE_RULES: dict[str, Callable[[int], Rule]] = {
    "hermite": predictive.gauss_hermite,
    "paper": predictive.paper_grid,
}
SAMPLE_SIZE = 2000
MIN_PLOTTED_DENSITY = 1e-10


class Distributions(NamedTuple):
    """The predictive distribution and two approximations of it."""

    exact: Predictive  # integrated over u on a fine grid
    quadrature: Predictive  # integrated over u with the selected rule
    gaussian: Predictive  # with the variance of `exact`


@explorer(
    title="Tails.",
    question="How surprising is a far-off point, when the noise level is itself uncertain?",
    controls={
        "tau": Slider(
            "τ: precision of u", [0.5, 0.7, 1.0, 1.5, 2.0, 3.0, 5.0, 10.0, 30.0, 100.0, 1000.0], 1.0
        ),
        "outlier": Slider("The outlier's y", np.linspace(0, 12, 49), 8.0),
        "rule": Choice("Nodes", {"hermite": "Gauss–Hermite", "paper": "Paper's grid"}, "hermite"),
        "nodes": Slider("Number of nodes", [3, 5, 7, 10, 15, 20, 30, 50], 20),
    },
    presets={
        "heavy-tails": Preset("Small τ: heavy tails"),
        "nearly-gaussian": Preset("Large τ: nearly Gaussian", tau=1000.0, outlier=4.0),
        "paper-grid": Preset("The paper's grid cuts the tails", rule="paper", nodes=50, outlier=10.0),
    },
)
def tails(tau: float, outlier: float, rule: str, nodes: int, seed: int) -> Picture:
    """Compare the exact predictive distribution with a quadrature approximation and with a Gaussian."""
    u_std = 1 / np.sqrt(tau)
    quadrature_rule = QUADRATURE_RULES[rule](nodes)
    distributions = create_distributions(u_std, quadrature_rule)
    rng = np.random.default_rng(seed)
    u = rng.normal(0, u_std, SAMPLE_SIZE)
    sample = rng.normal(0, np.exp(-u / 2))

    panels = [
        draw_tail_panel(distributions, outlier),
        draw_centre_panel(distributions, sample),
        draw_node_panel(u_std, quadrature_rule),
    ]
    standard_nodes, weights = quadrature_rule
    labelled_scores: dict[str, float | str] = {
        "Test NLPD": scores.nlpd(distributions.quadrature, sample),
        "Gaussian": scores.nlpd(distributions.gaussian, sample),
        "True model": scores.nlpd(distributions.exact, sample),
        "Variance of u kept": f"{weights @ standard_nodes**2:.0%}",
    }
    caption = (
        f"No fit: a mixture over {nodes} nodes for u, tested on {SAMPLE_SIZE:,} draws from the exact model."
    )
    return Picture(
        panels, describe_outlier(distributions, outlier), labelled_scores, "AAABB;AAACC", ran=caption
    )


def create_mixture(u_std: float, rule: Rule) -> Predictive:
    """Return y ~ N(0, exp(−u)) with u ~ N(0, u_std²), marginalised over u with the quadrature `rule`."""
    zero = np.zeros((1, 1))
    return Predictive(location=zero, curve_variance=zero, u_mean=zero, u_std=zero + u_std, rule=rule)


def create_distributions(u_std: float, rule: Rule) -> Distributions:
    """Return the distribution of `create_mixture`: exactly, under `rule`, and as a Gaussian."""
    fine_nodes = np.linspace(-10, 10, 201)
    fine_weights = np.exp(-(fine_nodes**2) / 2)
    exact = create_mixture(u_std, (fine_nodes, fine_weights / fine_weights.sum()))
    return Distributions(exact, create_mixture(u_std, rule), predictive.gaussian(0.0, exact.std()))


def draw_densities(distributions: Distributions, y: Array) -> list[Line]:
    """Return a line for each distribution's density at `y`."""
    exact, quadrature, gaussian = distributions
    return [
        Line(y, gaussian.pdf(y), label="Gaussian, same variance", colour=palette.OTHER, style="dotted"),
        Line(y, quadrature.pdf(y), label="mixture over the nodes"),
        true_line(y, exact.pdf(y), "exact integral"),
    ]


def draw_tail_panel(distributions: Distributions, outlier: float) -> Panel:
    """Plot the right tails on a log scale, with a draggable point at y = `outlier`."""
    marks: list[Mark] = []
    for line in draw_densities(distributions, np.linspace(0, 12, 241)):
        # End the line at the axis limit. Compressed into the margin, a light tail would look like a heavy one.
        _, densities = line.get_outlines()
        marks.append(replace(line, y=np.where(densities < MIN_PLOTTED_DENSITY, np.nan, line.y)))
    outlier_density = distributions.quadrature.pdf(outlier)
    marks.append(Points([outlier], outlier_density, colour=palette.ACCENT, size=12, moves=("outlier", None)))
    density_axis = Axis("density (log scale)", MIN_PLOTTED_DENSITY, 1, log=True)
    return Panel(marks, Axis("y", 0, 12), density_axis, "The tail")


def draw_centre_panel(distributions: Distributions, sample: Array) -> Panel:
    """Plot the densities around zero, over a histogram of `sample`."""
    counts, edges = np.histogram(sample, 40, (-5, 5))
    bin_width = 0.25
    heights = counts / (SAMPLE_SIZE * bin_width)
    histogram = Bars(edges[:-1] + bin_width / 2, heights, width=0.23, colour=palette.MUTED, opacity=0.4)
    lines = [replace(line, label="") for line in draw_densities(distributions, np.linspace(-5, 5, 151))]
    title = f"The centre, and {SAMPLE_SIZE:,} draws"
    return Panel([histogram, *lines], Axis("y", -5, 5), Axis("density", 0, 0.6), title)


def draw_node_panel(u_std: float, rule: Rule) -> Panel:
    """Plot the quadrature weights against their nodes, scaled to values of u."""
    standard_nodes, weights = rule
    u = u_std * standard_nodes
    marks = [Bars(u, weights, width=0.06), Points(u, weights, colour=palette.FIT, size=5)]
    return Panel(marks, Axis("log-precision u", -6, 6), Axis("weight", -0.02, 0.8), "The nodes")


def describe_outlier(distributions: Distributions, outlier: float) -> str:
    """Return a sentence with the negative log density of `outlier` under each distribution."""
    exact, quadrature, gaussian = (-float(distribution.logpdf(outlier)[0]) for distribution in distributions)
    return (
        f"A point at y = {outlier:g} costs {quadrature:.1f} nats under the mixture, {exact:.1f} under the "
        f"exact integral, and {gaussian:.1f} under a Gaussian of the same variance."
    )
