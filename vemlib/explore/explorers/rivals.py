"""Lesson 13: any two methods on the same data, with their scores and their coverage by region."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import zip_longest
from typing import Literal

import numpy as np

from vemlib._utils.arrays import Array
from vemlib._utils.number_format import format_number
from vemlib.datasets import Dataset
from vemlib.explore import (
    Axis,
    Band,
    Choice,
    Frame,
    Line,
    Mark,
    Panel,
    Picture,
    Points,
    Preset,
    Slider,
    Timeline,
    explorer,
    palette,
)
from vemlib.explore.controls import MAX_SEED
from vemlib.explore.drawing import Scene, true_line
from vemlib.explore.explorers._baseline_methods import (
    COMPARED_METHODS,
    Predictor,
    generate_dataset,
    score_prediction,
)
from vemlib.predictive import Predictive

TEST_POINT_COUNT = 1024
DATASET_LABELS = {
    "williams": "Williams",
    "sine": "Sine",
    "waves": "Fast waves",
    "jump": "A jump",
    "skewed": "Skewed noise",
    "motorcycle": "Motorcycle (real)",
}
Y_LIMITS = {"williams": (-4, 4), "sine": (-3, 3), "waves": (-2, 2), "jump": (-2, 1.5), "skewed": (-4, 7)}
# Of the left method and of the right one.
COLOURS = (palette.FIT, palette.OTHER)
LINE_STYLES: tuple[Literal["solid", "dotted"], ...] = ("solid", "dotted")
COVERAGE_AXIS = Axis("in the 95% band", 0.6, 1.02, ticks={n / 10: f"{n / 10:.0%}" for n in range(6, 11)})


@dataclass(frozen=True)
class FitSummary:
    """The curves and test scores of one fit, in the original units of the data."""

    quantiles: Array  # the 2.5%, 50% and 97.5% quantiles on the scene's grid
    nlpd: float | None  # None if the method has no density
    crps: float
    coverage: float
    coverage_by_region: Array


@explorer(
    title="The rivals.",
    question="Which method predicts these data best, and where does its band fail?",
    controls={
        "data": Choice("Data", DATASET_LABELS, "williams"),
        "size": Slider("T: data size", [32, 48, 64, 96, 128, 192, 256], 128),
        "left": Choice("Left method", list(COMPARED_METHODS), "vem-full"),
        "right": Choice("Right method", list(COMPARED_METHODS), "GP"),
        "steps": Timeline("Steps", 5000),
    },
    presets={
        "one-noise-level": Preset("A GP has one noise level", left="two GPs", right="GP"),
        "gp-at-home": Preset("Few points, constant noise", data="sine", size=32, left="ensemble"),
        "waves-as-noise": Preset(
            "Waves written off as noise", data="waves", left="ensemble", right="β-NLL ensemble"
        ),
        "sharp-jump": Preset("A jump is hard for a GP", data="jump"),
        "skewed-noise": Preset("Quantiles follow skewed noise", data="skewed", size=256, right="quantiles"),
        "marginal-coverage": Preset(
            "95% overall, not everywhere", size=256, left="conformal", right="scaled conformal", seed=2
        ),
    },
)
def rivals(data: str, size: int, left: str, right: str, seed: int) -> Iterator[Frame]:
    """Fit the methods `left` and `right` to the same data, and yield a frame for each step."""
    scene = create_scene(data, size, seed)
    x, y = standardise(scene.train.x, scene.train.x), standardise(scene.train.y, scene.train.y)
    get_summary = cache(partial(summarise_fit, scene))  # a method that has finished is not scored again

    def draw_predictors(predictors: list[Predictor]) -> Picture:
        return draw_frame(scene, [left, right], [get_summary(predict) for predict in predictors])

    predictors: list[Predictor] = []
    for step, latest in enumerate(zip_longest(COMPARED_METHODS[left](x, y), COMPARED_METHODS[right](x, y))):
        # A method that has finished keeps its last predictor.
        predictors = [predict or predictors[index] for index, predict in enumerate(latest)]
        yield Frame(step, partial(draw_predictors, predictors))


def standardise(values: Array, reference: Array) -> Array:
    """Standardise `values` with the mean and the standard deviation of `reference`."""
    return (values - reference.mean()) / reference.std()


def create_scene(name: str, size: int, seed: int) -> Scene:
    """Return a scene of the data set `name`, which is a key of `DATASET_LABELS`."""
    if name == "motorcycle":
        return Scene.of(name, size, seed)
    train = generate_dataset(name, size, seed)
    test = generate_dataset(name, TEST_POINT_COUNT, seed + MAX_SEED + 1)
    return Scene(train, test, Axis("x", 0, np.pi if name == "williams" else 1), Axis("y", *Y_LIMITS[name]))


def split_into_regions(test: Dataset) -> list[np.ndarray]:
    """Return the row indices of each quarter of the points, in order of increasing x."""
    return np.array_split(np.argsort(test.x, kind="stable"), 4)


def summarise_fit(scene: Scene, predict: Predictor) -> FitSummary:
    """Evaluate `predict`, which works in standardised units, on the scene's grid and test data."""
    x, y = scene.train.x, scene.train.y
    prediction = predict(standardise(scene.grid, x))
    if isinstance(prediction, Predictive):
        quantiles = prediction.ppf([[0.025], [0.5], [0.975]])
    else:
        quantiles = np.array([prediction[0], np.median(prediction, axis=0), prediction[-1]])
    scores = score_prediction(predict(standardise(scene.test.x, x)), standardise(scene.test.y, y))
    return FitSummary(
        quantiles=y.mean() + y.std() * quantiles,
        nlpd=None if scores.nlpd is None else scores.nlpd + np.log(y.std()),
        crps=scores.crps * y.std(),
        coverage=scores.is_covered.mean(),
        coverage_by_region=np.array(
            [scores.is_covered[rows].mean() for rows in split_into_regions(scene.test)]
        ),
    )


def draw_frame(scene: Scene, names: list[str], summaries: list[FitSummary]) -> Picture:
    """Plot the two methods' predictions, above their coverage by region."""
    panels = [
        draw_prediction_panel(scene, name, summary, colour)
        for name, summary, colour in zip(names, summaries, COLOURS, strict=True)
    ]
    return Picture(
        [*panels, draw_coverage_panel(scene, names, summaries)],
        describe_comparison(names, summaries),
        label_scores(summaries),
        "AB;AB;AB;CC;CC",
        ran=f"One fit each of {names[0]} and {names[1]}, {scene.size_description}.",
    )


def draw_prediction_panel(scene: Scene, name: str, summary: FitSummary, colour: str) -> Panel:
    """Plot one method's median and 95% prediction interval."""
    lower, median, upper = summary.quantiles
    band = Band(scene.grid, lower, upper, label="95% of new y", colour=colour, opacity=0.25)
    panel = scene.panel([band, Line(scene.grid, median, label="median", colour=colour)], name)
    *marks, training_points = panel.marks
    return replace(panel, marks=[*marks, replace(training_points, label="")])


def draw_coverage_panel(scene: Scene, names: list[str], summaries: list[FitSummary]) -> Panel:
    """Plot each method's coverage in each region, at the region's median x."""
    x = [np.median(scene.test.x[rows]) for rows in split_into_regions(scene.test)]
    marks: list[Mark] = [true_line([scene.x.low, scene.x.high], [0.95, 0.95], "95%")]
    for name, summary, colour, style in zip(names, summaries, COLOURS, LINE_STYLES, strict=True):
        marks.append(Line(x, summary.coverage_by_region, label=name, colour=colour, style=style))
        marks.append(Points(x, summary.coverage_by_region, colour=colour))
    return Panel(marks, scene.x, COVERAGE_AXIS, "Coverage in each quarter of the test points")


def describe_comparison(names: list[str], summaries: list[FitSummary]) -> str:
    """Return sentences on which method has the lower CRPS, and on each method's lowest regional coverage."""
    left, right = summaries
    improvement = 1 - min(left.crps, right.crps) / max(left.crps, right.crps)
    if improvement < 0.01:
        crps_sentence = "The two CRPS are within 1% of each other."
    else:
        better_name = names[1] if right.crps < left.crps else names[0]
        crps_sentence = f"On this sample the lower CRPS, by {improvement:.0%}, is that of {better_name}."
    return (
        f"{crps_sentence} In their worst regions the bands hold "
        f"{left.coverage_by_region.min():.0%} and {right.coverage_by_region.min():.0%}."
    )


def label_scores(summaries: list[FitSummary]) -> dict[str, float | str]:
    """Return the methods' scores side by side, by their display labels."""

    def format_nlpd(nlpd: float | None) -> str:
        return "no density" if nlpd is None else format_number(nlpd, ".2f")

    return {
        "Test NLPD": " | ".join(format_nlpd(summary.nlpd) for summary in summaries),
        "Test CRPS": " | ".join(format_number(summary.crps, "#.3g") for summary in summaries),
        "In 95% band": " | ".join(f"{summary.coverage:.0%}" for summary in summaries),
    }
