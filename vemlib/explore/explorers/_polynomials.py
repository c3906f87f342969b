"""Code shared by the explorers of lessons 1 to 4: samples of the noisy sine, and plots of polynomial fits."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vemlib import datasets, polynomial
from vemlib._utils.arrays import Array
from vemlib.datasets import Dataset
from vemlib.explore import Axis, Edits, Line, Mark, Panel, Points, palette
from vemlib.explore.controls import MAX_SEED
from vemlib.explore.drawing import TEST_POINT_COUNT, Scene, true_line
from vemlib.polynomial import Polynomial

NOISE_STD = 0.3
RESAMPLE_COUNT = 20
DEGREES = range(10)
DEGREE_AXIS = Axis("M: degree", -0.4, 9.4, ticks={degree: str(degree) for degree in DEGREES})
RMS_AXIS = Axis("RMS error", 0, 1.4, ticks={step * 0.3: f"{step * 0.3:.2g}" for step in range(5)})
# A permutation of `datasets.ten_points` in which the first few points lie far apart.
TEN_POINT_ORDER = [2, 7, 4, 9, 0, 5, 1, 8, 3, 6]


class RmsErrors(NamedTuple):
    """The root-mean-square errors of one fit."""

    train: float
    test: float


def sample_sine(size: int, seed: int, noise_std: float = NOISE_STD, evenly_spread: bool = True) -> Dataset:
    """Return a sample of `datasets.sine`. Unlike a regular grid, a larger sample extends a smaller one.

    Evenly spread inputs are those of `datasets.ten_points`, followed by points that bisect the intervals
    between them. With seed 0, the first ten points also have the noise of `datasets.ten_points`.
    """
    if not evenly_spread:
        return datasets.sine(size, seed, noise=noise_std)
    data = datasets.sine(max(size, 10), seed, noise=noise_std)
    ten_points = datasets.ten_points().take(np.array(TEN_POINT_ORDER))
    x = np.concatenate([ten_points.x, compute_bisecting_inputs(size - 10)])
    noise = data.y - np.sin(2 * np.pi * data.x)
    if seed == 0:
        noise[:10] = (ten_points.y - np.sin(2 * np.pi * ten_points.x)) * noise_std / NOISE_STD
    return replace(data, x=x, y=np.sin(2 * np.pi * x) + noise).take(slice(size))


def compute_bisecting_inputs(count: int) -> Array:
    """Return `count` inputs that repeatedly bisect nine equal intervals of [0, 1], one interval at a time."""
    indices = np.arange(count)
    # Reversing binary digits gives the van der Corput sequence ½, ¼, ¾, ⅛…: one offset for each nine points.
    offsets = np.array([int(f"{1 + index // 9:016b}"[::-1], 2) / 2**16 for index in indices])
    return ((4 + 4 * indices) % 9 + offsets) / 9


def create_sine_scene(
    size: int, seed: int, edits: Edits | None = None, noise_std: float = NOISE_STD, evenly_spread: bool = True
) -> Scene:
    """Return a scene with the training points of `sample_sine`, after `edits`, and random test points."""
    train = sample_sine(size, seed, noise_std, evenly_spread)
    test = datasets.sine(TEST_POINT_COUNT, seed + MAX_SEED + 1, noise=noise_std)
    # The margin keeps the points at x = 0 and x = 1 unclipped, so that they can be dragged.
    return Scene(edits.apply(train) if edits else train, test, Axis("x", -0.02, 1.02), Axis("y", -2.2, 2.8))


def draw_resampled_fits(
    scene: Scene,
    fit_polynomial: Callable[[Dataset], Polynomial],
    size: int,
    seed: int,
    noise_std: float = NOISE_STD,
    evenly_spread: bool = True,
) -> Line:
    """Return the curves that `fit_polynomial` gives on `RESAMPLE_COUNT` other samples of the same size."""
    curves = []
    for index in range(RESAMPLE_COUNT):
        sample = sample_sine(size, (seed + 1) * RESAMPLE_COUNT + index, noise_std, evenly_spread)
        curves.append(fit_polynomial(sample).predict(scene.grid))
    return Line(scene.grid, np.array(curves), label="other fits", colour=palette.SKY, width=1.2, opacity=0.6)


def compute_rms_errors(scene: Scene, model: Polynomial) -> RmsErrors:
    """Return the errors of `model` on the training and test data of `scene`."""
    return RmsErrors(
        train=polynomial.rms(model.predict(scene.train.x), scene.train.y),
        test=polynomial.rms(model.predict(scene.test.x), scene.test.y),
    )


def draw_error_panel(
    axis: Axis, values: Sequence[float], errors: Sequence[RmsErrors], current_value: float, noise_std: float
) -> Panel:
    """Plot the training and test `errors` against the `values` of a hyperparameter.

    A vertical line marks `current_value`, which is one of `values`, and a horizontal line marks `noise_std`.
    """
    train_errors, test_errors = np.transpose(errors)
    current = errors[values.index(current_value)]
    marks: list[Mark] = [
        Line([current_value, current_value], [RMS_AXIS.low, RMS_AXIS.high], colour=palette.MUTED, width=1),
        true_line([axis.low, axis.high], [noise_std, noise_std], "noise level"),
        Line(values, train_errors, label="train", style="dotted"),
        Line(values, test_errors, label="test", colour=palette.TEST),
        Points([current_value], [current.train], colour=palette.FIT, size=10),
        Points([current_value], [current.test], colour=palette.TEST, size=10),
    ]
    return Panel(marks, axis, RMS_AXIS, "Error")


def describe_generalisation(current: RmsErrors, candidates: Sequence[RmsErrors], hyperparameter: str) -> str:
    """Return a phrase that says whether a fit underfits, overfits or matches the best of `candidates`."""
    best = candidates[int(np.argmin([candidate.test for candidate in candidates]))]
    if current.test <= 1.15 * best.test:
        return f"does about as well on new points as the best {hyperparameter}"
    if current.train > best.train:
        return "underfits: more flexibility would lower both errors"
    return "overfits: less flexibility would raise the train error, but lower the test error"


def label_scores(model: Polynomial, errors: RmsErrors) -> dict[str, float | str]:
    """Return a fit's errors and its largest absolute coefficient, by their display labels."""
    return {
        "Train RMS": errors.train,
        "Test RMS": errors.test,
        "Largest coefficient": np.abs(model.unchecked_coefficients).max(),
    }
