"""Lesson 3: S-fold cross-validation of a polynomial's degree, one fold at a time."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from vemlib import polynomial
from vemlib._utils.arrays import Array
from vemlib.explore import (
    Axis,
    Bars,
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
from vemlib.explore.drawing import Scene
from vemlib.explore.explorers import _polynomials
from vemlib.explore.explorers._polynomials import DEGREES, RmsErrors
from vemlib.polynomial import Polynomial, RowIndices


class Progress(NamedTuple):
    """The state of the cross-validation after some of its runs."""

    run_count: int  # the number of folds that have been held out so far
    models: list[
        Polynomial
    ]  # for each degree: the latest run's fit or, before any run, the fit to all points
    residuals: Array  # for each degree: the residual at each point that has been held out so far

    @property
    def validation_rms(self) -> Array:
        """The validation error of each degree."""
        return np.sqrt(np.mean(self.residuals**2, axis=1))


@explorer(
    title="Cross-validation.",
    question="Can the training points alone tell which degree will predict new points best?",
    controls={
        "folds": Slider("S: folds", [2, 3, 4, 5, 10, 20, 40], 4),
        "run": Timeline("Folds held out", lambda values: min(values["folds"], values["size"]), seconds=4),
        "degree": Slider("M: degree", DEGREES, 3, refit=False),
        "size": Slider("T: data size", [10, 12, 16, 20, 30, 40], 20),
    },
    presets={
        "one-fold": Preset("One fold alone is a hold-out", run=1),
        "two-folds": Preset("Two folds starve degree 9", folds=2, degree=9),
        "leave-one-out": Preset("Leave-one-out on ten points", folds=10, size=10),
    },
)
def cross_validation(folds: int, size: int, seed: int) -> Iterator[Frame]:
    """Yield a frame for the fits to all points, and then one for each held-out fold."""
    scene = _polynomials.create_sine_scene(size, seed)
    x, y = scene.train.x, scene.train.y
    fold_rows = polynomial.s_fold(size, min(folds, size), seed)
    models = [polynomial.fit(x, y, degree) for degree in DEGREES]
    errors = [_polynomials.compute_rms_errors(scene, model) for model in models]
    draw_progress = partial(draw_frame, scene, fold_rows, errors)

    residuals = np.empty((len(models), 0))
    yield Frame(0, partial(draw_progress, Progress(0, models, residuals)))
    for run_count, rows in enumerate(fold_rows, 1):
        models = [polynomial.fit(np.delete(x, rows), np.delete(y, rows), degree) for degree in DEGREES]
        residuals = np.hstack([residuals, [y[rows] - model.predict(x[rows]) for model in models]])
        yield Frame(run_count, partial(draw_progress, Progress(run_count, models, residuals)))


def draw_frame(
    scene: Scene, fold_rows: list[RowIndices], errors: list[RmsErrors], progress: Progress, degree: int
) -> Picture:
    """Plot the latest fit of `degree`, the errors by degree, and the folds. `errors` are of the full fits."""
    panels = [
        draw_fit_panel(scene, fold_rows, progress, degree),
        draw_validation_panel(errors, progress, degree),
        draw_fold_diagram(fold_rows, progress.run_count),
    ]
    scores: dict[str, float | str] = {
        "Train RMS": errors[degree].train,
        "Validation RMS": progress.validation_rms[degree] if progress.run_count else "not yet",
        "Test RMS": errors[degree].test,
    }
    return Picture(
        panels,
        describe_progress(fold_rows, errors, progress, degree),
        scores,
        layout="AABB;AABB;AABB;AACC;AACC",
        ran=f"Least squares in {len(fold_rows)} folds. Train and test RMS are for all {len(scene.train.y)} points.",
    )


def draw_fit_panel(scene: Scene, fold_rows: list[RowIndices], progress: Progress, degree: int) -> Panel:
    """Plot the latest fit of `degree`, with its residuals on the held-out fold."""
    model = progress.models[degree]
    curve = Line(scene.grid, model.predict(scene.grid), label="fit")
    if not progress.run_count:
        return scene.panel([curve], "All points")
    rows = fold_rows[progress.run_count - 1]
    held_out = scene.train.take(rows)
    remaining = scene.train.take(np.delete(np.arange(len(scene.train.y)), rows))
    segment_y = np.column_stack([held_out.y, model.predict(held_out.x), np.full(len(rows), np.nan)])
    marks = [
        curve,
        Line(np.repeat(held_out.x, 3), segment_y.ravel(), colour=palette.OTHER, width=1.5),
        Points(held_out.x, held_out.y, label="held out", colour=palette.OTHER, size=11, hollow=True),
    ]
    return replace(scene, train=remaining).panel(marks, f"Fold {progress.run_count} held out")


def draw_validation_panel(errors: list[RmsErrors], progress: Progress, degree: int) -> Panel:
    """Plot the train and test errors by degree and, after the first run, the validation errors."""
    panel = _polynomials.draw_error_panel(
        _polynomials.DEGREE_AXIS, DEGREES, errors, degree, _polynomials.NOISE_STD
    )
    if not progress.run_count:
        return panel
    marks: list[Mark] = [
        *panel.marks,
        Line(DEGREES, progress.validation_rms, label="validation", colour=palette.OTHER, width=1.5),
        Points(DEGREES, progress.validation_rms, colour=palette.OTHER, size=8, hollow=True),
    ]
    return replace(panel, marks=marks)


def describe_progress(
    fold_rows: list[RowIndices], errors: list[RmsErrors], progress: Progress, degree: int
) -> str:
    """Return a sentence on the degree that the runs so far select."""
    if not progress.run_count:
        return "No point is held out yet. Press Play, or Step."
    selected_degree = progress.validation_rms.argmin()
    test_errors = np.array([error.test for error in errors])
    sentence = (
        f"After {progress.run_count} of {len(fold_rows)} folds, validation picks degree {selected_degree}. "
        f"Its test RMS is {test_errors[selected_degree]:,.2f}, and the best degree's is {test_errors.min():.2f}."
    )
    training_point_count = sum(map(len, fold_rows)) - len(fold_rows[progress.run_count - 1])
    if degree >= training_point_count:
        sentence += " Many curves fit so few points: this one has the smallest coefficients."
    return sentence


def draw_fold_diagram(fold_rows: list[RowIndices], run_number: int) -> Panel:
    """Plot a row for each run and a block for each fold. Highlight run `run_number`, which counts from 1."""
    fold_sizes = np.array([len(rows) for rows in fold_rows])
    centres = np.cumsum(fold_sizes) - fold_sizes / 2
    point_count, fold_count = fold_sizes.sum(), len(fold_rows)
    run_index, fold_index = np.indices((fold_count, fold_count)).reshape(2, -1)

    def draw_blocks(mask: np.ndarray, colour: str, opacity: float) -> Bars:
        x, y = centres[fold_index[mask]], -1 - run_index[mask]
        width = fold_sizes[fold_index[mask]] - 0.008 * point_count
        return Bars(x, y + 0.4, bottom=y - 0.4, width=width, colour=colour, opacity=opacity)

    is_current, is_held_out = run_index == run_number - 1, run_index == fold_index
    marks = [
        draw_blocks(~is_held_out & ~is_current, palette.MUTED, 0.2),
        draw_blocks(is_held_out & ~is_current, palette.OTHER, 0.35),
        draw_blocks(~is_held_out & is_current, palette.DATA, 0.8),
        draw_blocks(is_held_out & is_current, palette.OTHER, 1),
    ]
    run_axis = Axis("run", -fold_count - 0.5, -0.5, ticks={-1: "1", -fold_count: str(fold_count)})
    return Panel(marks, Axis("points, shuffled", 0, point_count), run_axis, "Each run holds out one fold")
