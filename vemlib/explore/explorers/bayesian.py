"""Lesson 4: Bayesian linear regression, with its credible interval and its prediction interval."""

import numpy as np

from vemlib import polynomial
from vemlib._utils.arrays import Array
from vemlib.explore import (
    Axis,
    Band,
    Edits,
    Line,
    Mark,
    Panel,
    Picture,
    Preset,
    Slider,
    Toggle,
    explorer,
    palette,
)
from vemlib.explore.drawing import Scene
from vemlib.explore.explorers import _polynomials
from vemlib.scores import coverage

DEGREE = 9


@explorer(
    title="Bayesian curve fitting.",
    question="Which of the two bands shrinks to nothing with more data, and which never will?",
    controls={
        "prior_std": Slider("Prior width", [0.1, 0.3, 1, 3, 10, 30, 100, 1e3, 1e4, 1e5], 30, format=",g"),
        "size": Slider("T: data size", [1, 2, 3, 4, 6, 8, 10, 15, 25, 50, 100, 250, 500], 10),
        "noise_std": Slider("σ: assumed noise", np.arange(1, 17) / 20, _polynomials.NOISE_STD),
        "draws": Toggle("Draw 20 curves"),
    },
    presets={
        "few-points": Preset("Four points leave many curves", size=4, draws=True),
        "many-points": Preset("Many points: only the noise is left", size=500),
        "narrow-prior": Preset("A narrow prior: sure, and wrong", prior_std=0.3),
        "wrong-noise": Preset("Too little noise assumed", noise_std=0.1, size=100),
    },
)
def bayesian(prior_std: float, size: int, noise_std: float, draws: bool, seed: int, edits: Edits) -> Picture:
    """Fit a Bayesian polynomial to the noisy sine, and plot its epistemic and aleatoric uncertainty."""
    scene = _polynomials.create_sine_scene(size, seed, edits)
    grid = scene.grid
    posterior = polynomial.bayesian(scene.train.x, scene.train.y, DEGREE, prior_std, noise_std)
    curve, prediction = posterior.curve(grid), posterior.predict(grid)

    marks: list[Mark] = [
        Band(grid, *prediction.interval(0.95), label="95% for a new point"),
        Band(grid, *curve.interval(0.95), label="95% for the curve", colour=palette.ACCENT, opacity=0.4),
    ]
    if draws:
        curves = posterior.sample_curves(grid, _polynomials.RESAMPLE_COUNT, seed)
        marks.append(Line(grid, curves, label="posterior draws", colour=palette.MUTED, width=1, opacity=0.7))
    marks.append(Line(grid, curve.mean(), label="mean"))

    scores = scene.scores(posterior.predict)
    credible_interval_coverage = coverage(posterior.curve(scene.test.x), scene.test.y)
    return Picture(
        [
            scene.panel(marks, f"Degree {DEGREE}", editable=True),
            draw_uncertainty_panel(scene, prediction.std(), noise_std, curve.std()),
        ],
        f"{scores['In 95% band']} of the test points lie in the band meant for them, "
        f"and {credible_interval_coverage:.0%} in the curve's.",
        scores | {"Effective parameters": f"{posterior.effective_parameters:.1f}"},
        layout="AAABB",
        ran=f"Bayesian linear regression, {scene.size_description}.",
    )


def draw_uncertainty_panel(scene: Scene, total_std: Array, noise_std: float, curve_std: Array) -> Panel:
    """Plot the total, aleatoric and epistemic standard deviations on the scene's grid."""
    grid = scene.grid
    aleatoric_std = np.full(len(grid), noise_std)
    lines = [
        Line(grid, total_std, label="total"),
        Line(grid, aleatoric_std, label="aleatoric: noise", colour=palette.MUTED, style="dotted"),
        Line(grid, curve_std, label="epistemic: curve", colour=palette.ACCENT, style="dashed"),
    ]
    return Panel(lines, scene.x, Axis("standard deviation", 0, 1.2), "Uncertainty")
