"""Lesson 8: V-EM, one update at a time."""

from collections.abc import Iterator
from dataclasses import replace
from enum import Enum
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

import vemlib
from vemlib import Fit
from vemlib._utils.number_format import format_number
from vemlib.explore import (
    Axis,
    Band,
    Choice,
    Edits,
    Frame,
    Line,
    Mark,
    Panel,
    Picture,
    Points,
    Preset,
    Slider,
    Timeline,
    Toggle,
    Unsuitable,
    explorer,
    palette,
)
from vemlib.explore.controls import compute_log_spaced_steps
from vemlib.explore.drawing import Scene, bands, true_line
from vemlib.methods import vem

ITERATION_COUNT = 300
MAX_UPDATE_COUNT = 6 * ITERATION_COUNT  # an iteration of the paper's algorithm has six updates
PLOTTED_UPDATE_NUMBERS = set(compute_log_spaced_steps(MAX_UPDATE_COUNT, 60))
INTERPOLATION_PRECISION = 1e8  # a point with a higher precision, in standardised units, is interpolated


class Update(Enum):
    """A kind of update. The values of the paper's six are the names that `vem.sweep` yields."""

    INITIALISATION = "initialisation"
    MEAN_WEIGHTS = "mean weights"
    LOG_PRECISIONS = "log-precisions"
    NOISE_WEIGHTS = "noise weights"
    TAU = "tau"
    MEAN_FIRST_LAYER = "mean first layer"
    NOISE_FIRST_LAYER = "noise first layer"
    NEWTON = "newton"  # one iteration of vem-newton, which updates all parameters


UPDATE_DESCRIPTIONS = {
    Update.INITIALISATION: "The start: a flat curve, and noise as wide as the data.",
    Update.MEAN_WEIGHTS: "E-step: the mean network's output weights fit the curve to the points.",
    Update.LOG_PRECISIONS: "E-step: each Q(u) weighs its own point against the noise network.",
    Update.NOISE_WEIGHTS: "E-step: the noise network's output weights fit its line to the dots.",
    Update.TAU: "E-step: Q(τ) measures how far the dots stray from the noise network.",
    Update.MEAN_FIRST_LAYER: "M-step: the mean network's units shift and turn.",
    Update.NOISE_FIRST_LAYER: "M-step: the noise network's units shift and turn.",
    Update.NEWTON: "by vem-newton: everything moves, in second-order steps on the same bound.",
}


class Step(NamedTuple):
    """One update, with the fits before and after it."""

    number: int  # 0 for the initialisation
    update: Update
    previous_fit: Fit
    fit: Fit


@explorer(
    title="One update at a time.",
    question="Go back to the start, and press Step. What moves, and does the bound ever fall?",
    controls={
        "update": Timeline(
            "Updates",
            lambda values: MAX_UPDATE_COUNT if values["method"] == "vem" else ITERATION_COUNT,
            seconds=8,
            every=True,
        ),
        "size": Slider("Data size", [12, 16, 24, 32, 48, 64, 96, 128], 32),
        "weight_variance": Toggle("Keep the weight variance", True),
        "method": Choice("Steps", {"vem": "The paper's", "vem-newton": "Faster: vem-newton"}, "vem"),
    },
    presets={
        "first-update": Preset("The first update: now press Step", update=1),
        "with-weight-variance": Preset("16 points: the noise holds up", size=16),
        "no-weight-variance": Preset("The same without the weight variance", size=16, weight_variance=False),
        "outnumbered": Preset(
            "12 points, faster steps: the price is paid", size=12, method="vem-newton", seed=0
        ),
    },
)
def updates(size: int, weight_variance: bool, method: str, seed: int, edits: Edits) -> Iterator[Frame]:
    """Fit the Williams data, and yield a frame for each update until the last one or a variance collapse."""
    if method == "vem-newton" and not weight_variance:
        raise Unsuitable("vem-newton always keeps the weight variance. Tick it, or choose the paper's steps.")
    scene = Scene.of("williams", size, seed, edits)
    snapshots = vemlib.learn(scene.train.x, scene.train.y, method, iterations=ITERATION_COUNT, seed=seed)
    initial_fit = next(snapshots)
    if method == "vem":
        updated_fits = iterate_vem_updates(initial_fit, weight_variance)
    else:
        updated_fits = ((Update.NEWTON, fit) for fit in snapshots)

    plotted_fits: dict[int, Fit] = {}
    previous_fit = initial_fit
    for number, (update, fit) in enumerate(chain([(Update.INITIALISATION, initial_fit)], updated_fits)):
        if number in PLOTTED_UPDATE_NUMBERS:
            plotted_fits[number] = fit
        yield Frame(number, partial(draw_frame, scene, plotted_fits, Step(number, update, previous_fit, fit)))
        if number == MAX_UPDATE_COUNT or fit.collapsed:
            return
        previous_fit = fit


def iterate_vem_updates(fit: Fit, weight_variance: bool) -> Iterator[tuple[Update, Fit]]:
    """Yield each of the paper's updates with the fit after it, indefinitely."""
    while True:
        iteration = fit.iteration + 1
        for name, state in vem.sweep(fit.data, fit.state, weight_variance):
            fit = replace(fit, states=(state,), iteration=iteration)
            yield Update(name), fit


def draw_frame(scene: Scene, plotted_fits: dict[int, Fit], step: Step) -> Picture:
    """Plot the prediction, the log-precisions and the ELBO after `step`."""
    fit = step.fit
    panels = [
        draw_prediction_panel(scene, fit, step.update),
        draw_log_precision_panel(scene, fit, step.update),
        draw_elbo_panel(scene, plotted_fits, step),
    ]
    scores = {"Bound": fit.objective, **scene.scores(fit.predict)}
    del scores["In 95% band"]
    sentence = describe_collapse(step) if fit.collapsed else describe_update(step)
    caption = (
        f"One run of {fit.method}, with H = {fit.mean_units} and K = {fit.noise_units}, "
        f"{scene.size_description}."
    )
    return Picture(panels, sentence, scores, "AB;AB;AB;AB;CC;CC", ran=caption)


def choose_colour(is_updated: bool, default: str = palette.FIT) -> str:
    """Return the highlight colour for a quantity that has just been updated, or else `default`."""
    return palette.ACCENT if is_updated else default


def draw_prediction_panel(scene: Scene, fit: Fit, update: Update) -> Panel:
    """Plot the 95% prediction interval and the mean function, highlighted if `update` changed it."""
    band, curve = bands(scene.grid, fit.predict(scene.grid), [0.95])
    colour = choose_colour(update in (Update.MEAN_WEIGHTS, Update.MEAN_FIRST_LAYER))
    curve = replace(curve, label="mean network", colour=colour)
    return scene.panel([band, curve], "Prediction (orange: just updated)", editable=True)


def draw_log_precision_panel(scene: Scene, fit: Fit, update: Update) -> Panel:
    """Plot each Q(u_t), and its prior from the noise network and τ, in the original units of the data."""
    prediction, x = fit.predict(scene.grid), scene.train.x
    g, prior_std = prediction.u_mean[0], prediction.u_std[0]
    m, q_std = fit.state.m - 2 * np.log(fit.data.y_scale.spread), np.sqrt(fit.state.v)
    error_bars = np.column_stack([m - q_std, m + q_std, np.full_like(m, np.nan)]).ravel()
    tau_colour = choose_colour(update is Update.TAU)
    network_colour = choose_colour(update in (Update.NOISE_WEIGHTS, Update.NOISE_FIRST_LAYER))
    q_colour = choose_colour(update is Update.LOG_PRECISIONS, palette.DATA)
    assert scene.truth is not None
    marks: list[Mark] = [
        Band(scene.grid, g - prior_std, g + prior_std, label="± 1/√τ", colour=tau_colour, opacity=0.25),
        true_line(scene.grid, -2 * np.log(scene.truth.std()), "true"),
        Line(scene.grid, g, label="noise network", colour=network_colour),
        Line(np.repeat(x, 3), error_bars, colour=q_colour, width=1, opacity=0.6),
        Points(x, m, label="m ± √v", colour=q_colour, size=5),
    ]
    return Panel(marks, scene.x, Axis("log-precision u", -3, 10), "Each Q(u)")


def draw_elbo_panel(scene: Scene, plotted_fits: dict[int, Fit], step: Step) -> Panel:
    """Plot the ELBO up to `step`. `plotted_fits` holds a subset of the fits, by their update numbers."""
    current_number = max(step.number, 1)  # the axis is logarithmic
    elbos = {number: fit.objective for number, fit in plotted_fits.items() if 0 < number < step.number}
    elbos[current_number] = step.fit.objective
    initial_elbo = plotted_fits[0].objective
    expected_increase = 25 + 0.9 * len(scene.train.y)
    height_factor = 1 if step.fit.method == "vem" else 2  # vem-newton reaches a much higher ELBO
    y_axis = Axis(
        "nats", initial_elbo - expected_increase / 3, initial_elbo + expected_increase * height_factor
    )
    marks = [
        Line(list(elbos), list(elbos.values())),
        Points([current_number], [step.fit.objective], colour=palette.FIT),
    ]
    return Panel(marks, Axis("update", 1, MAX_UPDATE_COUNT, log=True), y_axis, "The bound")


def describe_update(step: Step) -> str:
    """Return sentences on what `step` updates, and on the resulting change in the ELBO."""
    description = UPDATE_DESCRIPTIONS[step.update]
    if step.update is Update.INITIALISATION:
        return description
    change = step.fit.objective - step.previous_fit.objective
    direction = "fell" if change < -1e-9 else "rose"
    return (
        f"Iteration {step.fit.iteration}, {description} "
        f"The bound {direction} by {format_number(abs(change), '.2g')}."
    )


def describe_collapse(step: Step) -> str:
    """Return sentences on the cause of the variance collapse at `step`."""
    fit = step.fit
    if step.update is not Update.NEWTON:
        return (
            f"Collapsed in iteration {fit.iteration}: one point's own noise has shrunk to nothing. "
            "Its u has run away, which drags τ down and so widens the band for new points."
        )
    assert fit.state.mean is not None
    interpolated_count = np.sum(fit.state.precision > INTERPOLATION_PRECISION)
    active_weight_count = np.sum(fit.state.mean.variance < 1 / INTERPOLATION_PRECISION)
    return (
        f"Collapsed in iteration {fit.iteration}, in spite of the weight variance: "
        f"{interpolated_count} pinned points, against {active_weight_count} output weights that pay for them."
    )
