"""Lesson 12: a posterior sampled by Hamiltonian Monte Carlo (HMC), and its mean-field and Laplace approximations."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np

from vemlib import datasets
from vemlib._utils.arrays import Array
from vemlib._utils.number_format import format_number
from vemlib.datasets import Synthetic
from vemlib.explore import (
    Axis,
    Band,
    Choice,
    Frame,
    Line,
    Mark,
    Panel,
    Picture,
    Preset,
    Slider,
    Timeline,
    explorer,
    palette,
)
from vemlib.explore.controls import MAX_SEED
from vemlib.explore.drawing import Scene, points
from vemlib.explore.explorers._posteriors import (
    FactorisedGaussian,
    Model,
    estimate_elbo,
    find_mode,
    fit_mean_field,
    sample_hmc,
    sample_laplace,
    split_r_hat,
)

SAMPLER_STEP_COUNT = 800
WARM_UP_STEP_COUNT = 150
CHAIN_COUNT = 8
RESTART_COUNT = 4  # of each approximation
MAX_DRAW_COUNT = 1000  # of each method, in one picture
GRID_SIZE = 41  # inputs for plotting and testing; odd, so that one is in the middle
MAX_CONVERGED_R_HAT = 1.05


class Inference(Enum):
    """An inference method. The value is its display label."""

    HMC = "HMC"
    MEAN_FIELD = "mean field"
    LAPLACE = "Laplace"


LINE_STYLES: dict[Inference, dict[str, Any]] = {
    Inference.HMC: {"colour": palette.MUTED, "width": 5},
    Inference.MEAN_FIELD: {"colour": palette.FIT, "style": "solid"},
    Inference.LAPLACE: {"colour": palette.OTHER, "style": "dotted"},
}


@dataclass(frozen=True, eq=False)
class Draws:
    """One method's draws of the mean function μ and the log-precision g, each of shape (draws, GRID_SIZE)."""

    scene: Scene
    mu: Array
    g: Array

    @cached_property
    def credible_interval(self) -> Array:
        """The lower and upper limits of the 95% interval for μ."""
        return np.quantile(self.mu, [0.025, 0.975], axis=0)

    @cached_property
    def curve_std(self) -> Array:
        """The posterior standard deviation of μ."""
        return self.mu.std(0)

    @cached_property
    def noise_std(self) -> Array:
        """The standard deviation of the noise at the posterior median of g."""
        return np.exp(-np.median(self.g, axis=0) / 2)

    @cached_property
    def test_nlpd(self) -> float:
        """The test NLPD of the average of the draws' densities."""
        residual = self.scene.test.y.reshape(-1, 1, GRID_SIZE) - self.mu
        log_density = 0.5 * (self.g - np.exp(self.g) * residual**2 - np.log(2 * np.pi))
        maximum = log_density.max(1, keepdims=True)  # factored out, so that the average cannot underflow
        return -float(np.mean(maximum + np.log(np.exp(log_density - maximum).mean(1, keepdims=True))))


@explorer(
    title="The exact posterior.",
    question="Where is each approximation too sure, and have the chains converged?",
    controls={
        "size": Slider("T: data size", [16, 24, 32, 48, 64, 96, 128], 32),
        "mean_units": Slider("H: mean units", range(1, 7), 4),
        "gap": Slider("Gap", np.arange(6) / 10, 0.0, format=".0%"),
        "steps": Timeline("Sampler steps", SAMPLER_STEP_COUNT),
        "data": Choice("Data", {"goldberg": "Goldberg", "williams": "Williams"}, "goldberg"),
    },
    presets={
        "three-posteriors": Preset("Three answers to one question"),
        "too-sure-in-a-gap": Preset("Mean field in a gap", gap=0.4),
        "short-chains": Preset("Chains stopped too soon", steps=10),
        "stuck-chains": Preset("Steady, but stuck", data="williams", size=128, mean_units=2),
        "less-pruning": Preset("With more data, mean field finds the noise", size=96, seed=2),
    },
)
def posterior(size: int, mean_units: int, gap: float, data: str, seed: int) -> Iterator[Frame]:
    """Yield a frame for each HMC step. The approximations are fitted between steps 1 and 2."""
    scene, rng = create_scene(data, size, gap, seed), np.random.default_rng(seed)
    x, y = scene.train.x, scene.train.y
    model = Model((x - x.mean()) / x.std(), (y - y.mean()) / y.std(), mean_units)
    grid = (scene.test.x[:GRID_SIZE] - x.mean()) / x.std()
    trace: list[Array] = []

    def record_step(theta: Array, approximations: dict[Inference, Draws]) -> Frame:
        """Append the chains' outputs to `trace`, and return the frame of this step."""
        step = len(trace)
        trace.append(unstandardise_outputs(model.compute_outputs(theta, grid), y))
        return Frame(step, partial(draw_frame, scene, trace, step, approximations))

    initial_weights = model.sample_initial_weights(CHAIN_COUNT, rng)
    yield record_step(initial_weights, {})
    chains = sample_hmc(model, initial_weights, WARM_UP_STEP_COUNT, rng)
    first_frame = record_step(next(chains), {})
    outputs = yield from fit_approximations(model, initial_weights[:RESTART_COUNT], grid, rng, first_frame)
    approximations = {
        method: Draws(scene, *unstandardise_outputs(draws, y)) for method, draws in outputs.items()
    }
    for theta in islice(chains, SAMPLER_STEP_COUNT - 1):
        yield record_step(theta, approximations)


def create_scene(name: str, size: int, gap: float, seed: int) -> Scene:
    """Return a scene with no training points in the middle fraction `gap`, and 12 test points per grid input."""
    sample = getattr(datasets, name)(20 * size, seed)
    x_max = sample.x_range[1]
    train = sample.take(np.flatnonzero(np.abs(sample.x / x_max - 0.5) >= gap / 2)[:size])
    inputs = np.tile(np.linspace(0, x_max, GRID_SIZE), 12)
    targets = sample.truth(inputs).rvs(random_state=seed + MAX_SEED + 1)
    test = Synthetic(inputs, targets, law=sample.law, x_range=sample.x_range)
    y_limit = 7 if name == "goldberg" else 3
    return Scene(train, test, Axis("x", 0, x_max), Axis("y", -y_limit, y_limit))


def unstandardise_outputs(outputs: Array, y: Array) -> Array:
    """Convert μ and g, stacked in `outputs`, from standardised units to those of the targets `y`."""
    mu, g = outputs
    return np.array([y.mean() + y.std() * mu, g - 2 * np.log(y.std())])


def fit_approximations(
    model: Model, initial_weights: Array, grid: Array, rng: np.random.Generator, current_frame: Frame
) -> Generator[Frame, None, dict[Inference, Array]]:
    """Fit the mean-field and Laplace approximations, and return each one's draws of μ and g on `grid`.

    Each is restarted from every row of `initial_weights`, and keeps the best restart by its own objective.
    `current_frame` is yielded between the steps of the computation, so that the controls stay responsive.
    """
    modes = []
    for weights in initial_weights:
        yield current_frame
        modes.append(find_mode(model, weights))
    mode_weights = np.array([mode.weights for mode in modes])
    for fitted in fit_mean_field(model, mode_weights, rng):  # noqa: B007 - the last is used
        yield current_frame
    z = rng.standard_normal((MAX_DRAW_COUNT, initial_weights.shape[1]))
    restarts = map(FactorisedGaussian, fitted.mean, fitted.std)
    best_q = max(restarts, key=lambda q: estimate_elbo(model, q, z[:200]))
    yield current_frame
    best_mode = max(modes, key=lambda mode: mode.log_joint)
    return {
        Inference.MEAN_FIELD: model.compute_outputs(best_q.mean + best_q.std * z, grid),
        Inference.LAPLACE: sample_laplace(model, best_mode.weights, grid, MAX_DRAW_COUNT, rng),
    }


def draw_frame(
    scene: Scene, trace: list[Array], step: int, approximations: dict[Inference, Draws]
) -> Picture:
    """Compare the HMC draws up to `step` with the `approximations`, which may be empty."""
    history = np.array(trace[: step + 1])  # shape (steps, 2, CHAIN_COUNT, GRID_SIZE)
    discarded_count = min((step + 1) // 2, WARM_UP_STEP_COUNT + 1)
    retained = history[discarded_count:].transpose(0, 2, 1, 3)
    thinned = retained[:: 1 + len(retained) * CHAIN_COUNT // MAX_DRAW_COUNT].reshape(-1, 2, GRID_SIZE)
    sampled = Draws(scene, thinned[:, 0], thinned[:, 1])
    draws_by_method = {Inference.HMC: sampled, **approximations}
    r_hat = split_r_hat(retained) if len(retained) >= 4 else None  # shape (2, GRID_SIZE), for μ and g

    panels = [
        draw_interval_panel(scene, sampled, approximations),
        *draw_uncertainty_panels(scene, draws_by_method),
        draw_trace_panel(scene, history, r_hat),
    ]
    scores: dict[str, float | str] = {"Largest R-hat": "too early" if r_hat is None else float(r_hat.max())}
    for method, draws in draws_by_method.items():
        scores[f"Test NLPD, {method.value}"] = draws.test_nlpd
    caption = (
        f"{CHAIN_COUNT} chains, and the best of {RESTART_COUNT} starts for each approximation, "
        f"{scene.size_description}."
    )
    return Picture(panels, describe_convergence(draws_by_method, r_hat, step), scores, "AAB;DDC", ran=caption)


def draw_interval_panel(scene: Scene, sampled: Draws, approximations: dict[Inference, Draws]) -> Panel:
    """Plot each method's 95% credible interval for the mean function."""
    grid = scene.test.x[:GRID_SIZE]
    marks: list[Mark] = [
        Band(grid, *sampled.credible_interval, label=Inference.HMC.value, colour=palette.MUTED, opacity=0.45)
    ]
    for method, draws in approximations.items():
        marks.append(Line(grid, draws.credible_interval, label=method.value, **LINE_STYLES[method]))
    marks.append(replace(points(scene.train), label=""))
    return Panel(marks, scene.x, scene.y, "95% band for the curve")


def draw_uncertainty_panels(scene: Scene, draws_by_method: dict[Inference, Draws]) -> list[Panel]:
    """Plot each method's epistemic standard deviation in one panel, and its aleatoric one in another."""
    grid = scene.test.x[:GRID_SIZE]
    epistemic, aleatoric = [], []
    for method, draws in draws_by_method.items():
        epistemic.append(Line(grid, draws.curve_std, **LINE_STYLES[method]))
        aleatoric.append(Line(grid, draws.noise_std, **LINE_STYLES[method]))
    return [
        Panel(epistemic, scene.x, Axis("sd", 0, 0.4 * scene.y.high), "Epistemic: the curve"),
        Panel(aleatoric, scene.x, Axis("sd", 0, 0.35 * scene.y.high), "Aleatoric: the noise"),
    ]


def draw_trace_panel(scene: Scene, history: Array, r_hat: Array | None) -> Panel:
    """Plot each chain's trace of the output (μ or g) and at the grid input that have the largest R-hat."""
    if r_hat is None:
        output_index, grid_index, remark = 0, GRID_SIZE // 2, ""
    else:
        output_index, grid_index = divmod(int(r_hat.argmax()), GRID_SIZE)
        remark = ", where they agree least"
    steps = np.arange(len(history))[:: 1 + len(history) // 150]
    marks = [
        Line(steps, history[steps, output_index, chain, grid_index], colour=colour, width=1)
        for chain, colour in enumerate([palette.DATA, *palette.CYCLE])
    ]
    y_axis = replace(scene.y, label="curve μ") if output_index == 0 else Axis("log-precision g", -4, 6)
    title = f"The chains at x = {scene.test.x[grid_index]:.2f}{remark}"
    return Panel(marks, Axis("sampler step", 0, SAMPLER_STEP_COUNT), y_axis, title)


def describe_convergence(draws_by_method: dict[Inference, Draws], r_hat: Array | None, step: int) -> str:
    """Return sentences on whether the chains have converged and, if so, on the approximations' widths."""
    if r_hat is None:
        return (
            "The chains have only just left their scattered starts. The grey band is not yet the posterior."
        )
    max_r_hat = format_number(r_hat.max(), ".2f")
    if r_hat.max() > MAX_CONVERGED_R_HAT:
        return (
            f"The chains disagree (R-hat {max_r_hat}), so the grey band cannot be trusted as the posterior."
        )
    if step <= WARM_UP_STEP_COUNT:
        return "The chains are still tuning their step sizes. The grey band is not yet the posterior."

    def format_std_ratio_range(method: Inference) -> str:
        ratios = draws_by_method[method].curve_std / draws_by_method[Inference.HMC].curve_std
        return f"{ratios.min():.1f} to {ratios.max():.1f}"

    return (
        f"The chains agree (R-hat {max_r_hat}). Along x, mean field's sd of the curve is "
        f"{format_std_ratio_range(Inference.MEAN_FIELD)} times the sampled one, "
        f"and Laplace's {format_std_ratio_range(Inference.LAPLACE)} times."
    )
