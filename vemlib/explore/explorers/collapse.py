"""Lesson 6: variance collapse in maximum-likelihood and MAP fits."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

import vemlib
from vemlib import Fit
from vemlib._utils.arrays import Array
from vemlib._utils.number_format import format_number
from vemlib.explore import (
    Axis,
    Choice,
    Edits,
    Frame,
    Line,
    Panel,
    Picture,
    Points,
    Preset,
    Slider,
    Timeline,
    explorer,
    palette,
)
from vemlib.explore.code_snippet import Experiment
from vemlib.explore.drawing import History, Scene

ITERATION_COUNT = 300
# A point is highlighted if its predicted noise is below this: a hundredth of the minimum true noise.
COLLAPSED_NOISE_STD = 1e-3


@explorer(
    title="Collapse.",
    question="What happens if the optimiser keeps raising the likelihood?",
    controls={
        "iterations": Timeline("Iterations", ITERATION_COUNT, seconds=5, every=True),
        "method": Choice("Method", {"ml": "Max. likelihood", "map": "MAP"}, "ml"),
        "noise_units": Slider("K: noise units", range(9), 5),
        "size": Slider("Data size", [16, 24, 32, 48, 64, 96, 128, 256, 512], 32),
    },
    presets={
        "collapse": Preset("Maximum likelihood collapses"),
        "map-collapses": Preset("A prior on the weights is no cure", method="map"),
        "stopped-early": Preset("Stopped after 5 iterations", iterations=5),
        "no-noise-units": Preset("Constant noise: overfits, but does not collapse", noise_units=0),
    },
)
def collapse(method: str, noise_units: int, size: int, seed: int, edits: Edits) -> Iterator[Frame]:
    """Fit the Williams data with a point-estimate `method`, and yield a frame for each iteration."""
    experiment = Experiment(Scene.of, "williams", size, seed, edits, seed=seed)
    scene = experiment.scene
    snapshots = vemlib.learn(
        scene.train.x, scene.train.y, method, noise_units=noise_units, iterations=ITERATION_COUNT, seed=seed
    )
    history = History(snapshots, scene, ITERATION_COUNT)
    for fit in history:
        yield Frame(fit.iteration, partial(draw_frame, experiment, history, fit))


def draw_frame(experiment: Experiment, history: History, fit: Fit) -> Picture:
    """Plot one snapshot's prediction and noise level, and the NLPD up to its iteration."""
    scene = experiment.scene
    train_noise_std = fit.predict(scene.train.x).std()
    panels = [
        draw_prediction_panel(scene, fit, train_noise_std),
        draw_noise_panel(scene, fit, train_noise_std),
        draw_nlpd_panel(history, fit),
    ]
    prefix = "Collapsed. " if fit.collapsed else ""
    sentence = (
        f"{prefix}At iteration {fit.iteration}, the least noise at a training point is "
        f"{format_number(train_noise_std.min(), '.2g')}. The true noise is never below 0.1."
    )
    return Picture(
        panels, sentence, scene.scores(fit.predict), "AAABB;AAACC", **experiment.describe_fits([fit])
    )


def draw_prediction_panel(scene: Scene, fit: Fit, train_noise_std: Array) -> Panel:
    """Plot the prediction, and circle the training points at which the noise has collapsed."""
    is_collapsed = train_noise_std < COLLAPSED_NOISE_STD
    circles = Points(
        scene.train.x[is_collapsed],
        scene.train.y[is_collapsed],
        label=f"noise below {COLLAPSED_NOISE_STD:g}",
        colour=palette.ACCENT,
        size=18,
        hollow=True,
    )
    return scene.panel([*scene.bands(fit.predict), circles], "Prediction", editable=True)


def draw_noise_panel(scene: Scene, fit: Fit, train_noise_std: Array) -> Panel:
    """Plot the predicted noise on a log scale, on a grid that includes the training point with the least."""
    grid = np.union1d(scene.grid, scene.train.x[train_noise_std.argmin()])
    panel = scene.noise_panel(Line(grid, fit.predict(grid).std(), label="learnt"))
    return replace(panel, y=Axis("standard deviation", 1e-8, 100, log=True))


def draw_nlpd_panel(history: History, fit: Fit) -> Panel:
    """Plot the train and test NLPD by iteration, up to the snapshot `fit`."""
    panel = history.nlpd_panel(
        history.line(fit, "train", label="train", style="dotted"),
        history.line(fit, "test", label="test", colour=palette.TEST),
    )
    return replace(panel, y=Axis("nats per point", -3, 4))
