"""Lesson 1: the effect of a polynomial's degree, the data size and the noise level on its errors."""

import numpy as np

from vemlib import polynomial
from vemlib.datasets import Dataset
from vemlib.explore import Choice, Edits, Line, Picture, Preset, Slider, Toggle, explorer
from vemlib.explore.explorers import _polynomials
from vemlib.explore.explorers._polynomials import DEGREES


@explorer(
    title="Curve fitting.",
    question="Which degree predicts new points best, and does the answer change with more data?",
    controls={
        "degree": Slider("M: degree", DEGREES, 3),
        "size": Slider("T: data size", [10, 11, 12, 15, 20, 30, 50, 100, 200], 10),
        "noise": Slider("Noise level", np.arange(1, 13) / 20, _polynomials.NOISE_STD),
        "inputs": Choice("Inputs", {"even": "Evenly spread", "random": "Random"}, "even", new_data=True),
        "resamples": Toggle("20 other samples"),
    },
    presets={
        "underfit": Preset("A straight line is too stiff", degree=1),
        "overfit": Preset("Degree 9 hits every point", degree=9),
        "more-data": Preset("More data tame degree 9", degree=9, size=100),
        "resamples": Preset("Twenty samples, twenty curves", degree=9, resamples=True),
        "random-inputs": Preset("Random inputs leave gaps", degree=9, inputs="random"),
    },
)
def curve_fitting(
    degree: int, size: int, noise: float, inputs: str, resamples: bool, seed: int, edits: Edits
) -> Picture:
    """Fit a polynomial of `degree` to the noisy sine, and plot it beside the errors of every degree."""
    evenly_spread = inputs == "even"
    scene = _polynomials.create_sine_scene(size, seed, edits, noise, evenly_spread)
    models = [polynomial.fit(scene.train.x, scene.train.y, candidate) for candidate in DEGREES]
    errors = [_polynomials.compute_rms_errors(scene, model) for model in models]

    def fit_sample(sample: Dataset) -> polynomial.Polynomial:
        return polynomial.fit(sample.x, sample.y, degree)

    curves = []
    if resamples:
        curves.append(_polynomials.draw_resampled_fits(scene, fit_sample, size, seed, noise, evenly_spread))
    curves.append(Line(scene.grid, models[degree].predict(scene.grid), label="fit"))
    generalisation = _polynomials.describe_generalisation(errors[degree], errors, "degree")
    return Picture(
        [
            scene.panel(curves, f"Degree {degree}", editable=True),
            _polynomials.draw_error_panel(_polynomials.DEGREE_AXIS, DEGREES, errors, degree, noise),
        ],
        f"On {len(scene.train.y)} points, degree {degree} {generalisation}.",
        _polynomials.label_scores(models[degree], errors[degree]),
        layout="AAABB",
        ran=f"Least squares, {scene.size_description}.",
    )
