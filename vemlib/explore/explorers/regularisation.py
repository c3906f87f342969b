"""Lesson 2: ridge regularisation of a high-degree polynomial."""

import numpy as np

from vemlib import polynomial
from vemlib._utils.number_format import format_score
from vemlib.datasets import Dataset
from vemlib.explore import Axis, Bars, Edits, Line, Panel, Picture, Preset, Slider, Toggle, explorer
from vemlib.explore.explorers import _polynomials

LOG_RIDGES = range(-40, 5)
MAX_DEGREE = 20
PENALTY_AXIS = Axis("ln λ: penalty", LOG_RIDGES[0] - 1, LOG_RIDGES[-1] + 1)
MAGNITUDE_AXIS = Axis("size", 0.01, 1e7, log=True, ticks={0.01: "0.01", 1: "1", 1e3: "10³", 1e6: "10⁶"})


@explorer(
    title="Regularisation.",
    question="Can a polynomial with more coefficients than points predict well?",
    controls={
        "log_ridge": Slider("ln λ: penalty", LOG_RIDGES, -10),
        "degree": Slider("M: degree", range(MAX_DEGREE + 1), 9),
        "size": Slider("T: data size", [10, 11, 12, 15, 20, 30, 50, 100], 10),
        "resamples": Toggle("20 other samples"),
    },
    presets={
        "weak-penalty": Preset("Too little penalty: variance", log_ridge=-40, resamples=True),
        "strong-penalty": Preset("Too much penalty: bias", log_ridge=0, resamples=True),
        "big-model": Preset("21 coefficients for 10 points", degree=20, log_ridge=-8),
    },
)
def regularisation(
    log_ridge: int, degree: int, size: int, resamples: bool, seed: int, edits: Edits
) -> Picture:
    """Fit a polynomial with the penalty exp(`log_ridge`), and plot it beside the errors of other penalties."""
    scene = _polynomials.create_sine_scene(size, seed, edits)

    def fit_sample(sample: Dataset, log_penalty: int = log_ridge) -> polynomial.Polynomial:
        return polynomial.fit(sample.x, sample.y, degree, np.exp(log_penalty))

    model = fit_sample(scene.train)
    candidates = sorted({*LOG_RIDGES[::2], log_ridge})
    errors = [_polynomials.compute_rms_errors(scene, fit_sample(scene.train, value)) for value in candidates]
    model_errors = errors[candidates.index(log_ridge)]

    curves = []
    if resamples:
        curves.append(_polynomials.draw_resampled_fits(scene, fit_sample, size, seed))
    curves.append(Line(scene.grid, model.predict(scene.grid), label="fit"))
    generalisation = _polynomials.describe_generalisation(model_errors, errors, "λ")
    return Picture(
        [
            scene.panel(curves, f"Degree {degree}", editable=True),
            _polynomials.draw_error_panel(
                PENALTY_AXIS, candidates, errors, log_ridge, _polynomials.NOISE_STD
            ),
            draw_coefficient_panel(model),
        ],
        f"With ln λ = {format_score(log_ridge)}, degree {degree} {generalisation}.",
        _polynomials.label_scores(model, model_errors),
        layout="AAABB;AAABB;AAABB;AAACC;AAACC",
        ran=f"Least squares with a ridge penalty, {scene.size_description}.",
    )


def draw_coefficient_panel(model: polynomial.Polynomial) -> Panel:
    """Plot the absolute value of each coefficient on a log scale."""
    magnitudes = np.maximum(np.abs(model.unchecked_coefficients), MAGNITUDE_AXIS.low)
    bars = Bars(np.arange(len(magnitudes)), magnitudes, bottom=MAGNITUDE_AXIS.low)
    return Panel([bars], Axis("power of x", -0.8, MAX_DEGREE + 0.8), MAGNITUDE_AXIS, "Coefficients")
