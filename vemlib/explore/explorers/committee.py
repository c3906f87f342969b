"""Lesson 14: the members of the default committee, their leave-one-out scores, and their weights."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

import vemlib
from vemlib import datasets
from vemlib._utils.arrays import Array
from vemlib.datasets import Dataset
from vemlib.explore import (
    Axis,
    Bars,
    Choice,
    Line,
    Panel,
    Picture,
    Points,
    Preset,
    Slider,
    explorer,
    palette,
)
from vemlib.explore.drawing import DATA_SETS, Scene
from vemlib.methods.committee import Committee
from vemlib.methods.committee.transforms import TargetKind

DATASET_LABELS = {name: DATA_SETS[name] for name in ("williams", "sine", "goldberg", "motorcycle", "engel")}
WEIGHTING_LABELS = {"stacking": "Stacking", "winner": "All on the winner", "equal": "Equal"}
NLPD_DIFFERENCE_AXIS = Axis("NLPD above the winner's", -0.6, 0.6)
WEIGHT_AXIS = Axis("weight", 0, 1, ticks={0: "0", 0.5: "50%", 1: "100%"})


class MemberLabel(NamedTuple):
    """The display names of a member's regression model and of its target transform."""

    model: str
    transform: str


@explorer(
    title="The committee.",
    question="Should you trust the member with the best leave-one-out score, or mix them all?",
    controls={
        "data": Choice("Data", DATASET_LABELS | {"penguins": "Penguins (real)"}, "williams"),
        "size": Slider("T: data size", [16, 24, 32, 48, 64, 96, 128], 32),
        "weights": Choice("Weights", WEIGHTING_LABELS, "stacking"),
    },
    presets={
        "lucky-winner": Preset("The winner is seldom the best", weights="winner", seed=2),
        "mixing-insures": Preset("Mixing insures against a bad winner", seed=2),
        "mixing-costs": Preset("Insurance has a price", data="goldberg"),
        "lines-suffice": Preset("Lines suffice for Engel's households", data="engel"),
        "curves-take-over": Preset("More data vote the line out", size=128),
        "too-close-to-call": Preset("Penguins: too close to call", data="penguins", size=64, seed=1),
    },
)
def committee(data: str, size: int, weights: str, seed: int) -> Picture:
    """Fit the default committee, and compare its members with their mixture under the weighting `weights`."""
    scene = create_penguin_scene(size, seed) if data == "penguins" else Scene.of(data, size, seed)
    stacked = fit_ranked_committee(scene, seed)
    mixture = replace(stacked, weights=compute_member_weights(stacked, weights))
    single_models = [replace(stacked, members=[member], weights=np.ones(1)) for member in stacked.members]
    labels = get_member_labels(stacked)

    loo_densities = np.array([member.densities for member in stacked.members]) / stacked.fitter.spread
    test_densities = np.array(
        [model.predict(scene.test.x, None).pdf(scene.test.y) for model in single_models]
    )
    loo_nlpds = compute_pointwise_nlpds(loo_densities, mixture.weights)
    test_nlpds = compute_pointwise_nlpds(test_densities, mixture.weights)

    is_mixed = weights != "winner"
    panels = [
        draw_prediction_panel(scene, mixture if is_mixed else single_models[0], single_models),
        draw_score_panel(loo_nlpds, test_nlpds, labels),
        draw_weight_panel(mixture.weights, labels),
    ]
    scores: dict[str, float | str] = {
        "Leave-one-out NLPD": loo_nlpds[-1].mean(),
        "Test NLPD": test_nlpds[-1].mean(),
        "Winner's test NLPD": test_nlpds[0].mean(),
    }
    if scene.true_model_nlpd is not None:
        scores["True model"] = scene.true_model_nlpd
    return Picture(
        panels,
        describe_selection(labels[0], test_nlpds, is_mixed),
        scores,
        layout="AAAAA;BBBCC",
        ran=f"The default committee, {scene.size_description}. Members with under 2% of the weight are left out.",
    )


def create_penguin_scene(size: int, seed: int) -> Scene:
    """Return a scene of the penguins' body mass against their flipper length."""
    table = datasets.penguins().dropna(subset="body_mass_g")
    x, y = table[["flipper_length_mm", "body_mass_g"]].to_numpy().T
    scene = Scene.of(Dataset(x, y, ("flipper length (mm)",), "body mass (g)"), size, seed)
    return replace(scene, y=replace(scene.y, low=1500, high=7500))  # wide enough for the prediction interval


def fit_ranked_committee(scene: Scene, seed: int) -> Committee:
    """Fit the default committee, and sort its members by leave-one-out NLPD, best first."""
    fit = vemlib.fit(scene.train.x, scene.train.y, seed=seed, workers=1, progress=False)
    fitted: Committee = fit.data.committee  # type: ignore[attr-defined]
    order = np.argsort([-np.log(member.densities).mean() for member in fitted.members])
    return replace(fitted, members=[fitted.members[index] for index in order], weights=fitted.weights[order])


def compute_member_weights(ranked: Committee, weighting: str) -> Array:
    """Return the members' mixture weights for `weighting`, which is a key of `WEIGHTING_LABELS`."""
    member_count = len(ranked.members)
    if weighting == "winner":
        return np.eye(member_count)[0]
    if weighting == "equal":
        return np.full(member_count, 1 / member_count)
    return ranked.weights


def get_member_labels(ranked: Committee) -> list[MemberLabel]:
    """Return each member's label. The target that keeps its extremes is labelled like the untransformed one."""
    short_names = {TargetKind.WITH_EXTREMES: TargetKind.IDENTITY}
    return [
        MemberLabel(member.model.name, short_names.get(member.target.name, member.target.name))
        for member in ranked.members
    ]


def compute_pointwise_nlpds(densities: Array, weights: Array) -> Array:
    """Return −log of `densities`, of shape (members, points), with an extra last row for their mixture."""
    return -np.log(np.vstack([densities, weights @ densities]) + 1e-300)


def compute_paired_differences(nlpds: Array) -> tuple[Array, Array]:
    """Return each row's mean difference from the first row, and the standard error of that mean."""
    differences = nlpds - nlpds[0]
    return differences.mean(axis=1), differences.std(axis=1, ddof=1) / np.sqrt(nlpds.shape[1])


def draw_prediction_panel(scene: Scene, model: Committee, single_models: list[Committee]) -> Panel:
    """Plot the prediction of `model`, and the median of each of `single_models`, which are sorted best first."""
    medians = np.array([single.predict(scene.grid, None).median() for single in single_models])
    marks = [
        *scene.bands(lambda x: model.predict(x, None)),
        Line(scene.grid, medians, label="members", colour=palette.MUTED, width=1),
        Line(scene.grid, medians[0], label="winner", colour=palette.OTHER, style="dotted"),
    ]
    return scene.panel(marks)


def create_member_axis(labels: list[MemberLabel], label_mixture: bool) -> Axis:
    """Return a vertical axis with a row for each member, from the top, and a last row for the mixture."""
    names = [f"{label.model}, {label.transform}" for label in labels]
    if label_mixture:
        names.append("mixture")
    row_count = len(labels) + 1
    return Axis("", 0.4 - row_count, 0.6, ticks={-index: name for index, name in enumerate(names)})


def draw_score_panel(loo_nlpds: Array, test_nlpds: Array, labels: list[MemberLabel]) -> Panel:
    """Plot each row's leave-one-out NLPD, with error bars, and test NLPD, relative to the first row's."""
    axis = create_member_axis(labels, label_mixture=True)
    loo_differences, errors = compute_paired_differences(loo_nlpds)
    test_differences, _ = compute_paired_differences(test_nlpds)
    positions = -np.arange(len(loo_nlpds), dtype=float)
    bar_x = np.column_stack([loo_differences - 2 * errors, loo_differences + 2 * errors, loo_differences])
    bar_y = np.column_stack([positions, positions, np.full(len(positions), np.nan)])  # NaN breaks the line
    marks = [
        Line([0, 0], [axis.low, axis.high], colour=palette.MUTED, width=1),
        Line(bar_x.ravel(), bar_y.ravel(), width=1.5),
        Points(loo_differences, positions, label="left out, ± 2 standard errors", colour=palette.FIT),
        Points(test_differences, positions, label="test", colour=palette.TEST, size=10, hollow=True),
    ]
    return Panel(marks, NLPD_DIFFERENCE_AXIS, axis, "Scores")


def draw_weight_panel(weights: Array, labels: list[MemberLabel]) -> Panel:
    """Plot each member's weight as a horizontal bar."""
    positions = -np.arange(len(weights))
    bars = Bars(weights / 2, positions + 0.35, width=weights, bottom=positions - 0.35, colour=palette.FIT)
    return Panel([bars], WEIGHT_AXIS, create_member_axis(labels, label_mixture=False), "Weights")


def describe_selection(selected: MemberLabel, test_nlpds: Array, is_mixed: bool) -> str:
    """Return a sentence on the selected member's test rank and, if `is_mixed`, on the mixture's test NLPD."""
    differences, errors = compute_paired_differences(test_nlpds)
    member_differences, mixture_difference = differences[:-1], differences[-1]
    rank = 1 + np.sum(member_differences < 0)
    sentence = (
        f"Leave-one-out picks the {selected.model} on {selected.transform}. "
        f"On the test points it is number {rank} of {len(member_differences)}"
    )
    if not is_mixed:
        return f"{sentence}."
    comparison = "better" if mixture_difference < 0 else "worse"
    return (
        f"{sentence}, and the mixture is {abs(mixture_difference):.3f} nats {comparison} "
        f"(standard error {errors[-1]:.3f})."
    )
