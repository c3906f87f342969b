"""Lesson 5: one network for the mean and one for the noise, and the resulting coverage by region."""

from collections import deque
from dataclasses import replace

import numpy as np

import vemlib
from vemlib import Fit, datasets, scores
from vemlib._utils.arrays import Array
from vemlib.datasets import Dataset, Synthetic
from vemlib.explore import Axis, Bars, Choice, Edits, Line, Panel, Picture, Preset, Slider, explorer, palette
from vemlib.explore.code_snippet import Experiment
from vemlib.explore.controls import MAX_SEED
from vemlib.explore.drawing import Scene, share_axis, true_line
from vemlib.predictive import Predictive

# Maximum likelihood overfits with more iterations: see `collapse`. The ripples need more to be fitted.
ITERATION_COUNTS = {"williams": 15, "ripples": 60}
DATASET_LABELS = {"williams": "Varying noise", "ripples": "Ripples, even noise"}
TEST_POINT_COUNT = 2500  # so that the standard error of a region's coverage is about 1%
REGION_COUNT = 5
REGION_EDGES = np.linspace(0, np.pi, REGION_COUNT + 1)


@explorer(
    title="Two networks.",
    question="When is the band right in every region, and not only on average?",
    controls={
        "data": Choice("Data", DATASET_LABELS, "williams", new_data=True),
        "mean_units": Slider("H: mean units", range(13), 8),
        "noise_units": Slider("K: noise units", range(9), 5),
        "size": Slider("Data size", [64, 96, 128, 192, 256, 384, 512, 768, 1024], 512),
        "units": Choice("Show units of", {"mean": "Mean network", "noise": "Noise network"}, "mean"),
    },
    presets={
        "both-networks": Preset("Both networks: the band follows the noise"),
        "right-on-average": Preset("K = 0: right only on average", noise_units=0),
        "misfit-as-noise": Preset("H = 1: misfit passes for noise", mean_units=1),
        "written-off": Preset("Ripples are written off as noise", data="ripples", mean_units=12, size=256),
    },
)
def two_networks(
    data: str, mean_units: int, noise_units: int, size: int, units: str, seed: int, edits: Edits
) -> Picture:
    """Fit both networks by maximum likelihood, and plot the prediction, hidden units, noise and coverage."""
    create_scene = ripples_scene if data == "ripples" else well_tested_scene
    experiment = Experiment(create_scene, size, seed, edits, seed=seed)
    scene = experiment.scene
    x, y = scene.train.x, scene.train.y
    snapshots = vemlib.learn(
        x,
        y,
        "ml",
        mean_units=mean_units,
        noise_units=noise_units,
        iterations=ITERATION_COUNTS[data],
        seed=seed,
    )
    [fit] = deque(snapshots, maxlen=1)
    coverages = compute_coverage_by_region(fit.predict(scene.test.x), scene.test)
    labelled_scores = scene.scores(fit.predict)
    panels = [
        scene.panel(scene.bands(fit.predict), "Prediction", editable=True),
        draw_unit_panel(scene, fit, units),
        scene.noise_panel(Line(scene.grid, fit.predict(scene.grid).std(), label="learnt")),
        draw_miscoverage_panel(coverages),
    ]
    sentence = (
        f"The 95% band holds {labelled_scores['In 95% band']} of the test points overall: "
        f"from {coverages.min():.0%} to {coverages.max():.0%}, depending on the region."
    )
    return Picture(panels, sentence, labelled_scores, "AAA;BCD", **experiment.describe_fits([fit]))


def well_tested_scene(size: int, seed: int, edits: Edits | None = None) -> Scene:
    """Return a scene of the Williams data with a large test set. Users' code snippets import it by name."""
    scene = Scene.of("williams", size, seed, edits)
    return replace(scene, test=datasets.williams(TEST_POINT_COUNT, seed + MAX_SEED + 1))


def ripples_scene(size: int, seed: int, edits: Edits | None = None) -> Scene:
    """Return a scene of the data of `sample_ripples`. Users' code snippets import it by name."""
    train, test = sample_ripples(size, seed), sample_ripples(TEST_POINT_COUNT, seed + MAX_SEED + 1)
    return Scene(edits.apply(train) if edits else train, test, Axis("x", 0, np.pi), Axis("y", -3.5, 3.5))


def sample_ripples(size: int, seed: int) -> Synthetic:
    """Sample six periods of a sine with small constant noise, so that a wide interval indicates underfitting."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, np.pi, size)
    y = rng.normal(*compute_ripple_moments(x))
    return Synthetic(x, y, law=compute_ripple_moments, x_range=(0.0, np.pi))


def compute_ripple_moments(x: Array) -> tuple[Array, Array]:
    """Return the true mean and standard deviation of the data of `sample_ripples`."""
    return np.sin(12 * x), np.full(len(x), 0.1)


def compute_coverage_by_region(prediction: Predictive, test: Dataset) -> Array:
    """Return the coverage of the 95% prediction interval in each fifth of the input range."""
    regions = np.digitize(test.x, REGION_EDGES[1:-1])
    masks = [regions == region for region in range(REGION_COUNT)]
    return np.array([scores.coverage(prediction[mask], test.y[mask]) for mask in masks])


def draw_miscoverage_panel(coverages: Array) -> Panel:
    """Plot the fraction of test points outside the 95% prediction interval in each region."""
    centres = (REGION_EDGES[1:] + REGION_EDGES[:-1]) / 2
    marks = [
        Bars(centres, 1 - coverages, width=0.55, colour=palette.TEST),
        true_line([0, np.pi], [0.05, 0.05], "calibrated: 5%"),
    ]
    return Panel(marks, Axis("x", 0, np.pi), share_axis("test points", 1 - coverages), "Outside the 95% band")


def draw_unit_panel(scene: Scene, fit: Fit, network_name: str) -> Panel:
    """Plot each hidden unit's term a_i tanh(C_i x + d_i) in the "mean" or "noise" network, and their sum.

    Each term is centred on zero, because the output bias determines the vertical offset.
    """
    network = getattr(fit.state, network_name)
    terms = network.output[:-1, None] * network.hidden(fit.data.standard_inputs(scene.grid))[:-1]
    terms -= terms.mean(axis=1, keepdims=True)
    if network_name == "mean":
        terms, axis = fit.data.y_scale.spread * terms, Axis("part of μ", -2.5, 2.5)
    else:
        axis = Axis("part of u", -6, 6)
    marks = [
        Line(scene.grid, terms, label="one unit" if len(terms) else "", colour=palette.OTHER, width=1.2),
        Line(scene.grid, terms.sum(axis=0), label="sum"),
    ]
    return Panel(marks, scene.x, axis, f"Units ({network_name})")
