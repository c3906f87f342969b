"""Lesson 10: the choice of a likelihood for real data."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import vemlib
from vemlib import Fit, baselines, datasets, scores
from vemlib.explore import (
    Axis,
    Bars,
    Choice,
    Frame,
    Line,
    Panel,
    Picture,
    Points,
    Preset,
    Timeline,
    Unsuitable,
    explorer,
    palette,
)
from vemlib.explore.code_snippet import Experiment
from vemlib.explore.drawing import Scene, axis_for, bands, calibration_panel
from vemlib.explore.explorers._fit_diagnostics import Diagnosis, FitScores, diagnose_fit
from vemlib.likelihoods import LIKELIHOODS

ITERATION_COUNTS = {"so2": 1000, "motorcycle": 5000, "engel": 5000}
SO2_TRAINING_POINT_COUNT = 1500
HOURS_PER_WEEK = 168
SO2_AXIS = Axis("SO₂ 24 hours later (ppb)", -6, 24)
SO2_INPUT_LABELS = {
    "so2": "SO₂ now (ppb)",
    "nox": "NOₓ (ppb)",
    "no2": "NO₂ (ppb)",
    "o3": "Ozone (ppb)",
    "pm10": "Particles (µg/m³)",
    "co": "CO (ppm)",
    "wind_speed": "Wind speed (m/s)",
    "wind_sin": "Wind: sine",
    "wind_cos": "Wind: cosine",
    "hour_sin": "Hour: sine",
    "hour_cos": "Hour: cosine",
    "weekday": "Weekday (Monday is 0)",
    "all": "All twelve",
}


@explorer(
    title="Real data.",
    question="Which likelihood suits these data, and how can you tell?",
    controls={
        "data": Choice("Data", {"so2": "SO₂", "motorcycle": "Motorcycle", "engel": "Engel"}, "so2"),
        "input": Choice("Input", SO2_INPUT_LABELS, "so2", when=lambda values: values["data"] == "so2"),
        "likelihood": Choice("Likelihood", {name: name.capitalize() for name in LIKELIHOODS}, "gaussian"),
        "iterations": Timeline("Iterations", lambda values: ITERATION_COUNTS[values["data"]]),
    },
    presets={
        "below-zero": Preset("A Gaussian forecasts negative SO₂"),
        "rectified": Preset("The paper's rectified Gaussian", likelihood="rectified"),
        "log-normal": Preset("A mode away from zero", likelihood="lognormal"),
        "all-inputs": Preset("Twelve inputs overfit 1,500 hours", input="all", likelihood="lognormal"),
        "crash": Preset("A motorcycle crash", data="motorcycle", seed=1),
        "wrong-mode": Preset("Positive, but far from zero", data="engel", likelihood="rectified"),
    },
)
def real_data(data: str, input: str, likelihood: str, seed: int) -> Iterator[Frame]:
    """Fit V-EM with `likelihood` to a real data set, and yield a frame for each iteration."""
    if data == "so2":
        experiment = Experiment(so2_scene, input, seed, seed=seed)
    else:
        experiment = Experiment(Scene.of, data, 1000, seed, seed=seed)
    scene = experiment.scene
    has_positive_targets = data != "motorcycle"
    if LIKELIHOODS[likelihood].positive and not has_positive_targets:
        raise Unsuitable("An acceleration can be negative. Choose the Gaussian likelihood, or other data.")
    # Bins narrower than 1 ppb would score well only by modelling the rounding of the measurements.
    histogram = baselines.histogram(scene.train.y, np.arange(101) if data == "so2" else None)
    histogram_nlpd = scores.nlpd(histogram.predict(scene.test.x), scene.test.y)
    for fit in vemlib.learn(
        scene.train.x, scene.train.y, "vem", likelihood, iterations=ITERATION_COUNTS[data], seed=seed
    ):
        yield Frame(fit.iteration, partial(draw_frame, experiment, fit, histogram_nlpd, has_positive_targets))


def so2_scene(input_name: str, seed: int) -> Scene:
    """Return a scene that trains on random hours of 2001 and 2002, and tests on every eleventh hour of 2003.

    `input_name` is a key of `SO2_INPUT_LABELS`. Users' code snippets import this function by name.
    """
    inputs = None if input_name == "all" else input_name
    train, test = datasets.so2("learn", inputs), datasets.so2("test", inputs)
    rows = np.random.default_rng(seed).choice(len(train.y), SO2_TRAINING_POINT_COUNT, replace=False)
    if input_name == "all":
        x_axis = Axis("test hours, in order", 0, HOURS_PER_WEEK)
    else:
        x_axis = axis_for(SO2_INPUT_LABELS[input_name], train.x, 0.02, 0.005)
    return Scene(train.take(rows), test.take(slice(None, None, 11)), x_axis, SO2_AXIS)


def draw_frame(
    experiment: Experiment, fit: Fit, histogram_nlpd: float, has_positive_targets: bool
) -> Picture:
    """Plot one snapshot's prediction, marginal density and calibration."""
    scene = experiment.scene
    test_prediction = fit.predict(scene.test.x)
    fit_scores = FitScores.compute(scene, fit.predict)

    gain = histogram_nlpd - fit_scores.test_nlpd
    comparison = "better" if gain > 0 else "worse"
    sentence = f"The fit is {abs(gain):.2f} nats {comparison} than a histogram of the targets."
    if has_positive_targets and (negative_probability := test_prediction.cdf(0).mean()) > 0.005:
        sentence += f" It puts {negative_probability:.0%} of its probability below zero."
    sentence += describe_diagnosis(fit, fit_scores, len(scene.test.y))

    panels = [
        draw_prediction_panel(scene, fit),
        draw_marginal_density_panel(scene, fit),
        calibration_panel([scores.pit(test_prediction, scene.test.y)]),
    ]
    return Picture(
        panels,
        sentence,
        fit_scores.to_dict() | {"Histogram": histogram_nlpd},
        "AAAA;AAAA;AAAA;BBCC;BBCC",
        **experiment.describe_fits([fit]),
    )


def describe_diagnosis(fit: Fit, fit_scores: FitScores, test_point_count: int) -> str:
    """Return a sentence, with a leading space, on variance collapse or poor generalisation, or else ""."""
    if fit.collapsed:
        return " It has collapsed: its band has no width at a training point."
    diagnosis = diagnose_fit(fit_scores, test_point_count)
    if fit.iteration == 0 or diagnosis is None:
        return ""
    if diagnosis is Diagnosis.OVERCONFIDENT:
        return f" It is {diagnosis.value}: its 95% band holds only {fit_scores.coverage_percent}%."
    return f" It is {diagnosis.value}."


def draw_prediction_panel(scene: Scene, fit: Fit) -> Panel:
    """Plot the prediction and the test points against the input or, with several inputs, against time."""
    if scene.train.x.ndim == 1:
        test = scene.test
        x, marks = test.x, scene.bands(fit.predict)
    else:
        test = datasets.so2("test").take(slice(HOURS_PER_WEEK))
        x = np.arange(HOURS_PER_WEEK, dtype=float)
        marks = bands(x, fit.predict(test.x))
    if len(scene.train.y) < SO2_TRAINING_POINT_COUNT:  # more points would hide the intervals
        marks.append(Points(scene.train.x, scene.train.y, label="training data", size=5, opacity=0.6))
    marks.append(Points(x, test.y, label="test data", colour=palette.TEST, size=5, opacity=0.6))
    return Panel(marks, scene.x, scene.y)


def draw_marginal_density_panel(scene: Scene, fit: Fit) -> Panel:
    """Plot a histogram of the test targets, and the predictive density averaged over their inputs."""
    test_count = len(scene.test.y)
    counts, edges = np.histogram(scene.test.y, 30 if test_count > 100 else 10, (scene.y.low, scene.y.high))
    bin_width = edges[1] - edges[0]
    centres, heights = edges[:-1] + bin_width / 2, counts / (bin_width * test_count)
    y = np.linspace(scene.y.low, scene.y.high, 121)
    subsampled_x = scene.test.x[:: max(1, test_count // 40)]  # enough for a smooth average
    marks = [
        Bars(centres, heights, width=0.9 * bin_width, label="test data", colour=palette.TEST, opacity=0.4),
        Line(y, fit.predict(subsampled_x).pdf(y[:, None]).mean(axis=1), label="predicted"),
    ]
    return Panel(marks, scene.y, Axis("density", 0, 2 * heights.max()), "Shape")
