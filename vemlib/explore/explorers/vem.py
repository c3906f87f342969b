"""Lesson 9 and the dashboard's first page: the training of one method, or of two side by side."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np

import vemlib
from vemlib import Fit, baselines, scores
from vemlib._utils.number_format import format_number, format_score
from vemlib.datasets import Synthetic
from vemlib.explore import (
    Axis,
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
    Unsuitable,
    explorer,
    palette,
)
from vemlib.explore.code_snippet import Experiment
from vemlib.explore.controls import Values
from vemlib.explore.drawing import (
    DATA_SETS,
    History,
    Scene,
    calibration_panel,
    iterate_runs_together,
    true_line,
)
from vemlib.explore.explorers._fit_diagnostics import Diagnosis, FitScores, diagnose_fit
from vemlib.likelihoods import LIKELIHOODS
from vemlib.methods import METHODS

METHOD_LABELS = {
    "vem": "V-EM",
    "vem-newton": "V-EM, Newton",
    "vem-full": "V-EM, full",
    "ml": "Max. likelihood",
    "map": "MAP",
}
EARLY_STOPPING = "ml-stopped"  # not one of `METHODS`: it runs `baselines.early_stopped`
MENU_LABELS = METHOD_LABELS | {EARLY_STOPPING: "ML, stopped early"}
SHORT_LABELS = METHOD_LABELS | {EARLY_STOPPING: "ML"}
VIEW_LABELS = {"learning": "Noise and learning", "checks": "Density, calibration", "nothing": "The fit alone"}
COLOURS = (palette.FIT, palette.OTHER)  # of the first method and of the second
LAYOUT_COLUMN_COUNT = 6  # divisible by one, two and three panels


@dataclass(frozen=True)
class Run:
    """The training run of one method."""

    method: str  # a key of `MENU_LABELS`
    scene: Scene  # its training data exclude the points that early stopping holds out
    history: History

    @property
    def label(self) -> str:
        return MENU_LABELS[self.method]


class Snapshot(NamedTuple):
    """A run at one iteration, with its scores."""

    run: Run
    fit: Fit
    scores: FitScores


def get_last_iteration(values: Values) -> int:
    """Return the largest default iteration count among the methods that the controls' `values` select."""
    iteration_counts = []
    for method in (values["method"], values["compare"]):
        if method == EARLY_STOPPING:
            iteration_counts.append(100)
        elif method:
            _, _, iteration_count = METHODS[method].defaults(256, 1)
            iteration_counts.append(iteration_count)
    return max(iteration_counts)


@explorer(
    title="V-EM at work.",
    question="How many units, iterations and points does it take to learn the noise?",
    controls={
        "mean_units": Slider(
            "H: mean units", range(21), 8, when=lambda values: LIKELIHOODS[values["likelihood"]].has_mean
        ),
        "noise_units": Slider("K: noise units", range(13), 5),
        "iterations": Timeline("Iterations", get_last_iteration),
        "size": Slider("Data size", [8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024], 256),
        "data": Choice("Data", DATA_SETS, "williams", new_data=True),
        "method": Choice("Method", MENU_LABELS, "vem"),
        "compare": Choice("Beside it", {"": "Nothing"} | MENU_LABELS, ""),
        "likelihood": Choice("Likelihood", {name: name.capitalize() for name in LIKELIHOODS}, "gaussian"),
        "view": Choice("Also show", VIEW_LABELS, "learning", refit=False),
        "place": Slider(
            "Place of the slice",
            np.linspace(0, 1, 51),
            0.4,
            format=".0%",
            refit=False,
            when=lambda values: values["view"] == "checks",
        ),
    },
    presets={
        "ml-beside-vem": Preset("Maximum likelihood beside V-EM", size=32, compare="ml"),
        "fair-rival": Preset("The fair rival: ML, stopped early", compare=EARLY_STOPPING),
        "overconfident": Preset("Overconfident, with no collapse", size=12, mean_units=10, noise_units=10),
        "constant-noise": Preset("No noise units: one width for all", noise_units=0),
        "too-few-units": Preset("One mean unit: misfit looks like noise", mean_units=1),
        "calibration": Preset("Density and calibration", view="checks"),
        "motorcycle-crash": Preset(
            "Real data: a motorcycle crash", data="motorcycle", size=96, mean_units=16
        ),
        "positive": Preset(
            "Positive data: SO₂", data="so2", likelihood="rectified", size=1024, view="checks"
        ),
    },
)
def vem(
    mean_units: int,
    noise_units: int,
    size: int,
    data: str,
    method: str,
    compare: str,
    likelihood: str,
    seed: int,
    edits: Edits,
) -> Iterator[Frame]:
    """Train `method`, and also `compare` unless it is "", and yield a frame for each iteration."""
    methods = [method, compare] if compare else [method]
    applied_edits = edits.clip_below(0.0) if LIKELIHOODS[likelihood].positive else edits
    experiment = Experiment(Scene.of, data, size, seed, applied_edits, seed=seed)
    scene = experiment.scene
    check_likelihood(likelihood, methods, scene)

    remark = ""
    available_count = len(scene.train.y) - len(edits.added)
    if applied_edits != edits:
        remark = f" The {likelihood} likelihood allows no y below 0, so points put there are held at 0."
    elif available_count < size:
        remark = f" These data have only {available_count} training points."

    last_iteration = get_last_iteration({"method": method, "compare": compare})

    def start_run(name: str) -> Run:
        if name == EARLY_STOPPING:
            run_scene = replace(scene, train=experiment.split_training_data().train)
            fits = experiment.iterate_early_stopping(mean_units, noise_units)
        else:
            run_scene, x, y = scene, scene.train.x, scene.train.y
            fits = vemlib.learn(
                x, y, name, likelihood, mean_units=mean_units, noise_units=noise_units, seed=seed
            )
        return Run(name, run_scene, History(fits, run_scene, last_iteration))

    runs = [start_run(name) for name in methods]
    for iteration, fits in enumerate(iterate_runs_together([run.history for run in runs])):
        yield Frame(iteration, partial(draw_frame, experiment, runs, fits, remark))


def check_likelihood(likelihood: str, methods: list[str], scene: Scene) -> None:
    """Raise `Unsuitable` if `likelihood` does not support the targets of `scene`, or one of `methods`."""
    if LIKELIHOODS[likelihood].positive and min(scene.train.y.min(), scene.test.y.min()) < 0:
        raise Unsuitable(
            f"The {likelihood} likelihood allows no negative targets, and these data have some. "
            "Choose the Gaussian likelihood, or the Engel or SO₂ data."
        )
    if EARLY_STOPPING in methods and likelihood != "gaussian":
        raise Unsuitable(
            "Early stopping is offered for the Gaussian likelihood. Choose that, or another method."
        )


def draw_frame(
    experiment: Experiment, runs: list[Run], fits: list[Fit], remark: str, view: str, place: float
) -> Picture:
    """Plot each run's prediction, above the detail panels of `view`, and append `remark` to the sentence.

    `place` is the input at which the "checks" view plots the density, as a fraction of the x axis.
    """
    scene = experiment.scene
    snapshots = [
        Snapshot(run, fit, FitScores.compute(run.scene, fit.predict))
        for run, fit in zip(runs, fits, strict=True)
    ]
    slice_x, detail_panels = None, []
    if view == "learning":
        detail_panels = draw_learning_panels(scene, snapshots)
    elif view == "checks":
        slice_x = scene.x.to_data_value(place)
        detail_panels = draw_check_panels(scene, snapshots, slice_x)
    prediction_panels = [
        draw_prediction_panel(experiment, snapshot, colour, slice_x)
        for snapshot, colour in zip(snapshots, COLOURS, strict=False)
    ]
    is_comparison = len(snapshots) > 1
    sentence = " ".join(describe_snapshot(experiment, snapshot, is_comparison) for snapshot in snapshots)
    return Picture(
        [*prediction_panels, *detail_panels],
        sentence + remark,
        label_scores(snapshots),
        create_layout(len(prediction_panels), len(detail_panels)),
        **experiment.describe_fits(fits),
    )


def create_layout(prediction_count: int, detail_count: int) -> str:
    """Return a mosaic layout with three rows for the prediction panels, and two for any detail panels."""

    def create_row(letters: str) -> str:
        return "".join(letter * (LAYOUT_COLUMN_COUNT // len(letters)) for letter in letters)

    letters = ascii_uppercase[: prediction_count + detail_count]
    rows = [create_row(letters[:prediction_count])] * 3
    if detail_count:
        rows += [create_row(letters[prediction_count:])] * 2
    return ";".join(rows)


def label_scores(snapshots: list[Snapshot]) -> dict[str, float | str]:
    """Return the scores by their display labels. Those of two runs are formatted side by side."""
    run_scores = [snapshot.scores.to_dict() for snapshot in snapshots]
    if len(run_scores) == 1:
        return run_scores[0]
    combined: dict[str, float | str] = {
        label: " | ".join(format_score(labelled[label]) for labelled in run_scores) for label in run_scores[0]
    }
    true_model_nlpd = snapshots[0].scores.true_model_nlpd
    if true_model_nlpd is not None:
        combined["True model"] = true_model_nlpd  # the same for both runs
    return combined


def draw_prediction_panel(
    experiment: Experiment, snapshot: Snapshot, colour: str, slice_x: float | None
) -> Panel:
    """Plot a prediction, with a vertical line at `slice_x` and a circle around each held-out point."""
    scene = experiment.scene
    marks = scene.bands(snapshot.fit.predict, colour)
    if slice_x is not None:
        marks.append(
            Line([slice_x, slice_x], [scene.y.low, scene.y.high], colour=palette.ACCENT, style="dotted")
        )
    if experiment.uses_early_stopping(snapshot.fit):
        held_out = experiment.split_training_data().validation
        size = 14 if len(held_out.y) <= 32 else 8
        marks.append(
            Points(held_out.x, held_out.y, label="held out", colour=palette.TEST, size=size, hollow=True)
        )
    return scene.panel(marks, snapshot.run.label, editable=True)


def get_line_styles(snapshots: list[Snapshot], single_run_label: str) -> list[dict[str, Any]]:
    """Return the keyword arguments of each run's `Line` in the detail panels."""
    if len(snapshots) == 1:
        return [{"label": single_run_label}]
    return [
        {"label": snapshot.run.label, "colour": colour, "style": style}
        for snapshot, colour, style in zip(snapshots, COLOURS, ["solid", "dotted"], strict=True)
    ]


def draw_learning_panels(scene: Scene, snapshots: list[Snapshot]) -> list[Panel]:
    """Plot the predicted and true noise levels, the objective by iteration, and the NLPD by iteration."""
    is_comparison = len(snapshots) > 1
    noise_lines, objective_lines, nlpd_lines = [], [], []
    for (run, fit, _), style in zip(snapshots, get_line_styles(snapshots, "learnt"), strict=True):
        noise_lines.append(Line(scene.grid, fit.predict(scene.grid).noise_std(), **style))
        if is_comparison:
            unlabelled_style = style | {"label": ""}
            objective_lines.append(run.history.line(fit, "objective", **unlabelled_style))
            nlpd_lines.append(run.history.line(fit, "test", **unlabelled_style))
        else:
            objective_lines.append(run.history.line(fit, "objective", label="higher is better"))
            nlpd_lines.append(run.history.line(fit, "train", label="train", style="dotted"))
            nlpd_lines.append(run.history.line(fit, "test", label="test", colour=palette.TEST))
    history = snapshots[0].run.history
    return [
        scene.noise_panel(*noise_lines),
        history.objective_panel(*objective_lines),
        replace(history.nlpd_panel(*nlpd_lines), title="Test NLPD" if is_comparison else "NLPD"),
    ]


def draw_check_panels(scene: Scene, snapshots: list[Snapshot], slice_x: float) -> list[Panel]:
    """Plot the predictive density at the input `slice_x`, and the histogram of the test points' PIT values."""
    y = np.linspace(scene.y.low, scene.y.high, 241)
    densities: list[Mark] = []
    if isinstance(scene.test, Synthetic):
        densities.append(true_line(y, scene.test.truth([slice_x]).pdf(y), "true"))
    pit_values = []
    for snapshot, style in zip(snapshots, get_line_styles(snapshots, "predicted"), strict=True):
        densities.append(Line(y, snapshot.fit.predict([slice_x]).pdf(y), **style))
        pit_values.append(scores.pit(snapshot.fit.predict(scene.test.x), scene.test.y))
    density_axis = Axis("density", 0, 11 / (scene.y.high - scene.y.low))
    return [
        Panel(densities, scene.y, density_axis, f"Slice at x = {format_number(slice_x)}"),
        calibration_panel(pit_values),
    ]


def describe_snapshot(experiment: Experiment, snapshot: Snapshot, is_comparison: bool) -> str:
    """Return sentences on a run's progress and test scores. They are shorter if `is_comparison`."""
    run, fit, fit_scores = snapshot
    has_stopped = experiment.is_at_stopping_iteration(fit)
    if fit.collapsed:
        return f"{run.label} collapsed at iteration {fit.iteration:,}: its band has no width at a training point."
    if fit.iteration == 0 and not has_stopped:
        hint = "" if is_comparison else " Press Play to watch it learn."
        return f"{run.label} starts from random weights.{hint}"

    progress = describe_progress(fit.iteration, has_stopped)
    diagnosis = diagnose_against_baselines(experiment.scene, fit_scores)
    if is_comparison:
        ending = f": it is {diagnosis.value}." if diagnosis else "."
        return f"{progress}, {SHORT_LABELS[run.method]} covers {fit_scores.coverage_percent}%{ending}"
    ending = f". The fit is {diagnosis.value}." if diagnosis else "."
    return f"{progress}, {describe_test_scores(fit_scores)}{ending}"


def describe_progress(iteration: int, has_stopped: bool) -> str:
    """Return a phrase such as "After 3 iterations" or, after early stopping, "Stopped at iteration 3"."""
    if has_stopped:
        return f"Stopped at iteration {iteration}"
    return "After 1 iteration" if iteration == 1 else f"After {iteration:,} iterations"


def describe_test_scores(fit_scores: FitScores) -> str:
    """Return a clause on the coverage and, for synthetic data, on the NLPD relative to the true model's."""
    clause = f"the 95% band holds {fit_scores.coverage_percent}% of the test points"
    if fit_scores.true_model_nlpd is None:
        return clause
    excess = fit_scores.test_nlpd - fit_scores.true_model_nlpd
    direction = "above" if excess > 0 else "below"
    return f"{clause}, and the test NLPD is {format_score(abs(excess))} {direction} the true model's"


def diagnose_against_baselines(scene: Scene, fit_scores: FitScores) -> Diagnosis | None:
    """Return the result of `diagnose_fit`. Real data have no true model, so also compare with a histogram."""
    diagnosis = diagnose_fit(fit_scores, len(scene.test.y))
    if diagnosis is not None or fit_scores.true_model_nlpd is not None:
        return diagnosis
    histogram_nlpd = scores.nlpd(baselines.histogram(scene.train.y).predict(scene.test.x), scene.test.y)
    return Diagnosis.WORSE_THAN_HISTOGRAM if fit_scores.test_nlpd > histogram_nlpd + 0.1 else None
