"""Describe the fits that a picture shows, as a caption and as Python code that reproduces their scores."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypedDict

import numpy as np

import vemlib
from vemlib import Fit, baselines
from vemlib.datasets import Dataset
from vemlib.explore.controls import Edits
from vemlib.explore.drawing import Scene

# The user's equivalent of `Experiment.split_training_data`.
SPLIT_CODE = """import numpy as np

held = np.arange(len(train.y)) % 3 == 2
seen, unseen = train.take(~held), train.take(held)
"""


class HoldoutSplit(NamedTuple):
    """A training set, split for early stopping."""

    train: Dataset
    validation: Dataset


class FitDescription(TypedDict):
    """The keyword arguments of `Picture` that say how its fits were computed."""

    ran: str
    code: str


class Experiment:
    """A scene together with the call that created it, so that code can be generated to reproduce its fits.

    The scene is `create_scene(*arguments)`, and `seed` is the seed of the fits. The generated code imports
    `create_scene` by name, so renaming that function breaks the snippets that users have copied.
    """

    def __init__(self, create_scene: Callable[..., Scene], *arguments: Any, seed: int) -> None:
        self.scene = create_scene(*arguments)
        self._seed = seed
        self._setup_lines = _generate_setup_lines(create_scene, arguments)
        self._stopping_iteration: int | None = None  # set by `iterate_early_stopping`

    def split_training_data(self) -> HoldoutSplit:
        """Hold out every third training point for early stopping."""
        train = self.scene.train
        is_held_out = np.arange(len(train.y)) % 3 == 2
        return HoldoutSplit(train.take(~is_held_out), train.take(is_held_out))

    def iterate_early_stopping(self, mean_units: int, noise_units: int) -> Iterator[Fit]:
        """Yield the snapshots of one run of `baselines.early_stopped`, up to the iteration that it selects."""
        train, validation = self.split_training_data()
        options: dict[str, Any] = {
            "mean_units": mean_units,
            "noise_units": noise_units,
            "seed": self._seed,
            "validation": (validation.x, validation.y),
        }
        selected = baselines.early_stopped(train.x, train.y, restarts=1, progress=False, **options)
        self._stopping_iteration = selected.iteration
        yield from vemlib.learn(train.x, train.y, "ml", iterations=selected.iteration, **options)

    def uses_early_stopping(self, fit: Fit) -> bool:
        """Return whether `fit` is one of the snapshots of `iterate_early_stopping`."""
        return self._stopping_iteration is not None and fit.validation is not None

    def is_at_stopping_iteration(self, fit: Fit) -> bool:
        """Return whether `fit` is the snapshot that early stopping selects."""
        return self.uses_early_stopping(fit) and fit.iteration == self._stopping_iteration

    def describe_fits(self, fits: Sequence[Fit]) -> FitDescription:
        """Return the caption and the code snippet for a picture of `fits`."""
        runs = _join_phrases([self._describe_runs(fit) for fit in fits])
        return FitDescription(
            ran=f"{runs[0].upper()}{runs[1:]}, {self.scene.size_description}.",
            code="\n".join([*self._setup_lines, *map(self._generate_fit_code, fits)]),
        )

    def _describe_runs(self, fit: Fit) -> str:
        """Return a phrase with the method and the number of restarts, such as "one run of vem"."""
        restart_count = len(fit.states)
        runs = "one run" if restart_count == 1 else f"{restart_count} mixed runs"
        remark = " (a third held out to stop it)" if self.uses_early_stopping(fit) else ""
        return f"{runs} of {fit.method}{remark}"

    def _generate_fit_code(self, fit: Fit) -> str:
        """Return code that recomputes `fit` and prints its test NLPD."""
        if self.uses_early_stopping(fit):
            split_code, data = SPLIT_CODE, "seen.x, seen.y"
        else:
            split_code, data = "", "train.x, train.y"
        units = f"mean_units={fit.mean_units}, noise_units={fit.noise_units}"
        if self.is_at_stopping_iteration(fit):
            function, arguments = "baselines.early_stopped", f"(unseen.x, unseen.y), {units}"
        else:
            function = "fit"
            arguments = f"{fit.method!r}, {fit.likelihood!r}, {units}, iterations={fit.iteration}"
        return (
            f"{split_code}"
            f"fit = vemlib.{function}({data}, {arguments}, restarts={len(fit.states)}, seed={self._seed})\n"
            "print(vemlib.scores.nlpd(fit.predict(test.x), test.y))"
        )


def _generate_setup_lines(create_scene: Callable[..., Scene], arguments: Sequence[Any]) -> list[str]:
    """Return lines of code that call `create_scene(*arguments)` and define `train` and `test`."""
    name, module = create_scene.__qualname__, create_scene.__module__
    if module == Scene.__module__:
        module = "vemlib.explore.drawing"  # the public import path of `Scene`
    arguments = [argument for argument in arguments if argument != Edits()]  # empty edits are the default
    lines = ["import vemlib"]
    if any(isinstance(argument, Edits) for argument in arguments):
        lines.append("from vemlib.explore import Edits")
    return [
        *lines,
        f"from {module} import {name.partition('.')[0]}\n",
        f"scene = {name}({', '.join(map(repr, arguments))})",
        "train, test = scene.train, scene.test",
    ]


def _join_phrases(phrases: Sequence[str]) -> str:
    """Join one or more phrases in the form "a, b and c"."""
    *leading, last = phrases
    return f"{', '.join(leading)} and {last}" if leading else last
