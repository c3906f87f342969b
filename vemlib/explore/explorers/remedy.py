"""Lesson 11: the three V-EM methods on the same data, tested in regions without training points."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

import vemlib
from vemlib import Fit, datasets
from vemlib._utils.arrays import Array
from vemlib._utils.number_format import format_number
from vemlib.datasets import Synthetic
from vemlib.explore import (
    Axis,
    Band,
    Choice,
    Frame,
    Mark,
    Panel,
    Picture,
    Preset,
    Slider,
    Timeline,
    explorer,
    palette,
)
from vemlib.explore.code_snippet import Experiment
from vemlib.explore.controls import MAX_SEED
from vemlib.explore.drawing import TEST_POINT_COUNT, History, Scene, bands, iterate_runs_together
from vemlib.explore.explorers._fit_diagnostics import FitScores
from vemlib.methods import METHODS

MAX_ITERATION_COUNT = 5000
# A fit is reported as inaccurate if it violates either of these limits.
MAX_EXCESS_NLPD = 1.0  # test NLPD above the true model's, in nats
MIN_COVERAGE_PERCENT = 85  # of the 95% prediction interval
LINE_STYLES: dict[str, dict[str, Any]] = {
    "vem": {"colour": palette.FIT, "style": "solid"},
    "vem-newton": {"colour": palette.OTHER, "style": "dotted"},
    "vem-full": {"colour": palette.SKY, "style": "dashed"},
}


class FitSummary(NamedTuple):
    """A snapshot of one method, with its prediction panel and its scores."""

    fit: Fit
    panel: Panel
    scores: FitScores


@explorer(
    title="A remedy.",
    question="Which method knows what it has not seen?",
    controls={
        "gap": Slider("Gap", np.arange(13) / 20, 0.0, format=".0%"),
        "beyond": Slider("Look beyond the data", [0, 0.1, 0.2, 0.3, 0.5, 1, 2], 0.0, format=".0%"),
        "size": Slider("Data size", [16, 24, 32, 48, 64, 96, 128, 256], 64),
        "newton": Slider("Most Newton iterations", [3, 5, 10, 30, 100, 300], 10),
        "iterations": Timeline("Iterations", MAX_ITERATION_COUNT),
        "data": Choice("Data", {"sine": "Sine", "williams": "Williams", "bump": "A narrow bump"}, "sine"),
    },
    presets={
        "newton-is-fast": Preset("Ten iterations each", data="williams", size=256, iterations=10),
        "vem-overfits": Preset("The bound, raised too well", data="williams", size=24, newton=300),
        "gap": Preset("A gap in the data", gap=0.4, seed=2),
        "beyond": Preset("Beyond the data", beyond=0.3),
        "hidden-bump": Preset("A surprise in the gap fools them all", data="bump", gap=0.3),
    },
)
def remedy(gap: float, beyond: float, size: int, newton: int, data: str, seed: int) -> Iterator[Frame]:
    """Run vem, vem-newton (for at most `newton` iterations) and vem-full, and yield a frame per iteration."""
    experiment = Experiment(scene_with_gap, data, size, gap, beyond, seed, seed=seed)
    scene = experiment.scene
    learn = partial(vemlib.learn, scene.train.x, scene.train.y, seed=seed)
    restarts = [learn("vem-full", restart=restart) for restart in range(METHODS["vem-full"].restarts)]
    mixed_restarts = map(Fit.from_restarts, iterate_runs_together(restarts))
    histories = [
        History(snapshots, scene, MAX_ITERATION_COUNT)
        for snapshots in (learn("vem"), learn("vem-newton", iterations=newton), mixed_restarts)
    ]
    get_summary = cache(partial(summarise_fit, scene))  # a method that has finished is not drawn again

    def draw_fits(fits: list[Fit]) -> Picture:
        return draw_frame(experiment, histories, [get_summary(fit) for fit in fits])

    for iteration, fits in enumerate(iterate_runs_together(histories)):
        yield Frame(iteration, partial(draw_fits, fits))


def compute_bump_moments(x: Array) -> tuple[Array, Array]:
    """Return the true mean, a line with a narrow bump in the middle, and the constant standard deviation."""
    return x - 0.5 + 1.8 * np.exp(-(((x - 0.5) / 0.08) ** 2)), np.full_like(x, 0.2)


def scene_with_gap(name: str, size: int, gap: float, beyond: float, seed: int) -> Scene:
    """Return a scene with no training points in the middle, and with test points along the whole x axis.

    `gap` is the width of the empty region, and `beyond` is how far the axis extends past the data on each side.
    Both are fractions of the input range. Users' code snippets import this function by name.
    """
    generate = datasets.williams if name == "williams" else datasets.sine
    sample = generate(20 * size, seed)
    if name == "bump":
        truth = sample.truth(sample.x)
        standardised_noise = (sample.y - truth.mean()) / truth.std()
        mean, std = compute_bump_moments(sample.x)
        sample = replace(sample, y=mean + std * standardised_noise, law=compute_bump_moments)
    x_max = sample.x_range[1]
    train = sample.take(np.flatnonzero(np.abs(sample.x / x_max - 0.5) >= gap / 2)[:size])
    x_axis = Axis("x", -beyond * x_max, (1 + beyond) * x_max)
    inputs = np.linspace(x_axis.low, x_axis.high, TEST_POINT_COUNT)
    targets = sample.truth(inputs).rvs(random_state=seed + MAX_SEED + 1)
    test = Synthetic(inputs, targets, law=sample.law, x_range=sample.x_range)
    return Scene(train, test, x_axis, Axis("y", -3, 3))


def summarise_fit(scene: Scene, fit: Fit) -> FitSummary:
    """Plot and score one snapshot."""
    return FitSummary(fit, draw_prediction_panel(scene, fit), FitScores.compute(scene, fit.predict))


def draw_prediction_panel(scene: Scene, fit: Fit) -> Panel:
    """Plot the 95% prediction interval and, if the method estimates it, the mean function's uncertainty."""
    prediction = fit.predict(scene.grid)
    band, median = bands(scene.grid, prediction, [0.95], LINE_STYLES[fit.method]["colour"])
    intervals: list[Mark]
    if prediction.curve_variance.any():
        mean, radius = prediction.mean(), 2 * prediction.curve_std()
        intervals = [
            replace(band, opacity=0.28, label=""),  # the legend has room for only one interval
            Band(
                scene.grid,
                mean - radius,
                mean + radius,
                label="curve ± 2 sd",
                colour=palette.ACCENT,
                opacity=0.5,
            ),
        ]
    else:
        intervals = [replace(band, opacity=0.28, label="95% of new y")]
    truth, points = scene.panel([]).marks
    marks = [
        *intervals,
        replace(median, label=""),
        replace(truth, label="truth" if fit.method == "vem" else ""),
        replace(points, label=""),
    ]
    return Panel(marks, scene.x, scene.y, fit.method)


def draw_frame(experiment: Experiment, histories: list[History], summaries: list[FitSummary]) -> Picture:
    """Plot the three methods' predictions, above their learning curves."""
    fits = [summary.fit for summary in summaries]
    return Picture(
        [*(summary.panel for summary in summaries), *draw_learning_curves(histories, fits)],
        describe_comparison(summaries) + describe_failures(summaries),
        label_scores([summary.scores for summary in summaries]),
        "AABBCC;AABBCC;AABBCC;DDDEEE;DDDEEE",
        **experiment.describe_fits(fits),
    )


def draw_learning_curves(histories: list[History], fits: list[Fit]) -> list[Panel]:
    """Plot the ELBO and the test NLPD by iteration, in one panel each."""
    elbo_lines, nlpd_lines = [], []
    for history, fit in zip(histories, fits, strict=True):
        style = LINE_STYLES[fit.method]
        nlpd_lines.append(history.line(fit, "test", label=fit.method, **style))
        if fit.method != "vem-full":  # its objective is not a bound, so it is not comparable
            elbo_lines.append(history.line(fit, "objective", label=fit.method, **style))
    return [
        replace(
            histories[0].objective_panel(*elbo_lines), title="The bound", y=Axis("nats per point", -4.5, 0.5)
        ),
        replace(histories[0].nlpd_panel(*nlpd_lines), title="Test NLPD", y=Axis("nats per point", -0.5, 4)),
    ]


def describe_comparison(summaries: Sequence[FitSummary]) -> str:
    """Return sentences on the three methods' coverage, and on which has the lowest test NLPD."""
    first, second, third = (summary.scores.coverage_percent for summary in summaries)
    best = min(summaries, key=lambda summary: summary.scores.test_nlpd)
    return (
        f"The 95% bands hold {first}%, {second}% and {third}% of test points from the whole view. "
        f"The lowest NLPD is that of {best.fit.method}."
    )


def is_inaccurate(scores: FitScores) -> bool:
    """Return whether the test NLPD is far above the true model's, or the coverage is far too low."""
    assert scores.true_model_nlpd is not None
    has_high_nlpd = scores.test_nlpd > scores.true_model_nlpd + MAX_EXCESS_NLPD
    return has_high_nlpd or scores.coverage_percent < MIN_COVERAGE_PERCENT


def describe_failures(summaries: Sequence[FitSummary]) -> str:
    """Return sentences, each with a leading space, that list the collapsed fits and the other inaccurate ones."""
    collapsed, inaccurate = [], []
    for summary in summaries:
        if summary.fit.collapsed:
            collapsed.append(summary.fit.method)
        elif is_inaccurate(summary.scores):
            inaccurate.append(summary.fit.method)
    sentences = ""
    if collapsed:
        sentences += f" Collapsed: {', '.join(collapsed)}."
    if inaccurate:
        sentences += f" Far off on new points, although not collapsed: {', '.join(inaccurate)}."
    return sentences


def label_scores(method_scores: Sequence[FitScores]) -> dict[str, float | str]:
    """Return the methods' NLPDs side by side, by their display labels."""

    def format_nlpd(nlpd: float) -> str:
        return format_number(nlpd, ".2f" if nlpd < 1e3 else ".2g")

    true_model_nlpd = method_scores[0].true_model_nlpd
    assert true_model_nlpd is not None
    return {
        "Train NLPD": " | ".join(format_nlpd(scores.train_nlpd) for scores in method_scores),
        "Test NLPD": " | ".join(format_nlpd(scores.test_nlpd) for scores in method_scores),
        "True model": format_number(true_model_nlpd, ".2f"),
    }
