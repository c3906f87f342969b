"""Lesson 6: modify the true model to interpolate one training point, and shrink the noise at that point."""

from functools import partial

import numpy as np

from vemlib._utils.arrays import Array
from vemlib._utils.number_format import format_number, format_scientific, format_score
from vemlib.datasets import Synthetic
from vemlib.explore import Axis, Choice, Line, Panel, Picture, Points, Preset, Slider, explorer, palette
from vemlib.explore.drawing import Scene, bands, true_line
from vemlib.predictive import Predictive, gaussian

TRAINING_POINT_COUNT = 32
DEPTHS = np.linspace(0, 10, 41)  # the noise at the point is divided by 10^depth
RESIDUAL_LABELS = {0.0: "0: pinned", 1e-6: "0.000001", 1e-3: "0.001", 0.1: "0.1"}


@explorer(
    title="A pinned point.",
    question="How much likelihood can a model gain from a single training point?",
    controls={
        "depth": Slider("Depth: powers of ten", DEPTHS, 1.0),
        "miss": Choice("Residual at the point", RESIDUAL_LABELS, 0.0),
        "width": Slider("Width of the dip", [0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 0.8], 0.1),
    },
    presets={
        "pinned": Preset("Pinned: the gain has no end", depth=10.0),
        "near-miss": Preset("A miss of 0.001 sets a limit", depth=3.0, miss=1e-3),
        "wide-dip": Preset("A wide dip catches the neighbours", depth=1.0, width=0.8),
    },
)
def pinned_point(depth: float, miss: float, width: float, seed: int) -> Picture:
    """Plot the model of `predict_modified_model`, with the residual `miss`, and its gain in log-likelihood."""
    scene = Scene.of("williams", TRAINING_POINT_COUNT, seed)
    train = scene.train
    assert isinstance(train, Synthetic)
    index = find_most_isolated_point(train.x)
    predict_at_depth = partial(predict_modified_model, train, index, miss, width)
    predict = partial(predict_at_depth, depth)

    gain = compute_log_likelihood_gain(train, predict(train.x))
    gains = np.array(
        [compute_log_likelihood_gain(train, predict_at_depth(value, train.x)) for value in DEPTHS]
    )

    x = np.union1d(scene.grid, train.x[index] + width * np.linspace(-1, 1, 41))
    prediction = predict(x)
    circle = Points(
        [train.x[index]], [train.y[index]], label="chosen point", colour=palette.ACCENT, size=18, hollow=True
    )
    noise_lines = [true_line(x, train.truth(x).std(), "true"), Line(x, prediction.std(), label="model")]
    panels = [
        scene.panel([*bands(x, prediction, [0.95]), circle], "The true model, with one dip"),
        Panel(noise_lines, scene.x, Axis("standard deviation", 1e-12, 10, log=True), "Noise"),
        draw_gain_panel(gains, depth, gain),
    ]
    sentence = describe_gain(predict(train.x[[index]]).std()[0], gain)
    caption = f"No fit: the true model, with a dip put in, {scene.size_description}."
    return Picture(panels, sentence, scene.scores(predict), "AAABB;AAACC", ran=caption)


def find_most_isolated_point(x: Array) -> int:
    """Return the index of the point that is farthest from its nearest neighbour.

    Only the middle of the input range is searched, because a local change is most visible there.
    """
    neighbour_distances = np.sort(np.abs(x[:, None] - x))[:, 1]
    return int(np.argmax(neighbour_distances * (np.abs(x - 1.8) < 0.7)))


def predict_modified_model(
    train: Synthetic, index: int, residual: float, width: float, depth: float, x: Array
) -> Predictive:
    """Predict at `x` with the true model, modified in an interval of `width` around training point `index`.

    At that point, the model has the given `residual`, and its noise is divided by 10^`depth`.
    """
    offset = 8 * (x - train.x[index]) / width
    # Two tanh units, whose difference is 1 at the point and 0 far from it.
    bump = (np.tanh(offset + 4) - np.tanh(offset - 4)) / (2 * np.tanh(4))
    mean, std = train.law(x)
    mean_shift = train.y[index] - residual - train.law(train.x[[index]])[0]
    return gaussian(mean + mean_shift * bump, std * 10 ** (-depth * bump))


def compute_log_likelihood_gain(train: Synthetic, prediction: Predictive) -> float:
    """Return the training log-likelihood of `prediction`, minus that of the true model."""
    return float(np.sum(prediction.logpdf(train.y) - train.truth(train.x).logpdf(train.y)))


def draw_gain_panel(gains: Array, depth: float, gain: float) -> Panel:
    """Plot the log-likelihood `gains` at each of `DEPTHS`, and mark the current `depth` and `gain`."""
    axis = Axis("nats", -10, 35)
    if gains.max() < axis.low:  # such losses span many orders of magnitude, so use a log scale
        gains, gain = -np.log10(1 - gains), -np.log10(1 - gain)
        loss_ticks = {-float(power): format_scientific(-(10.0**power)) for power in range(6, 25, 6)}
        axis = Axis("nats", -24, 2, ticks={0: "0"} | loss_ticks)
    marks = [
        true_line([0, 10], [0, 0], "true model"),
        Line(DEPTHS, gains),
        Points([depth], [gain], colour=palette.ACCENT, size=12, moves=("depth", None)),
    ]
    return Panel(marks, Axis("depth: powers of ten", 0, 10), axis, "Log-likelihood gained")


def describe_gain(noise_std: float, gain: float) -> str:
    """Return sentences on the noise at the modified point and on the gain in log-likelihood."""
    direction = "above" if gain >= 0 else "below"
    return (
        f"The noise at the chosen point is {format_number(noise_std, '.2g')}. "
        f"The training log-likelihood is {format_score(abs(gain))} nats {direction} the true model's."
    )
