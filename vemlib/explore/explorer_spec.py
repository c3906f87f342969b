"""The specification of an explorer: its controls, and a function from their values to a picture."""

import inspect
import sys
from bisect import bisect_left, insort
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from vemlib.explore.controls import SEED, Control, Edits, Timeline, Values
from vemlib.plotting.figure_spec import Picture
from vemlib.preprocessing.validation import check_choice


class Unsuitable(ValueError):
    """Raised by an explorer for incompatible control values. The message tells the user what to change.

    Examples
    --------
    >>> from vemlib.explore import Unsuitable
    >>> raise Unsuitable("Use fewer folds than points.")
    Traceback (most recent call last):
    vemlib.explore.explorer_spec.Unsuitable: Use fewer folds than points.
    """


@dataclass(frozen=True)
class Frame:
    """One step of an iterative fit. Its picture is computed lazily, only if the step is displayed.

    Attributes
    ----------
    step : int
    draw : callable
        Returns the `Picture`. Its keyword arguments are the controls that have `refit=False`.

    Examples
    --------
    >>> from vemlib.explore import Frame, Picture
    >>> Frame(0, lambda: Picture([], "The start.")).draw().sentence
    'The start.'
    """

    step: int
    draw: Callable[..., Picture]


class Preset:
    """A named set of control values.

    Parameters
    ----------
    label : str
        Its entry in the menu.
    **values
        The values of the controls, or of the seed, that it sets.

    Examples
    --------
    >>> from vemlib.explore import Preset
    >>> Preset("Too flexible", degree=9).values
    {'degree': 9}
    """

    def __init__(self, label: str, /, **values: Any) -> None:
        self.label, self.values = label, values


@dataclass(frozen=True, repr=False)
class ExplorerSpec:
    """An explorer's function, controls and presets, without the code that displays them."""

    function: Callable[..., Any]
    title: str
    question: str
    controls: Mapping[str, Control]
    presets: Mapping[str, Preset]

    def picture(self, preset: str | None = None, **values: Any) -> Picture:
        """Compute the picture for `preset` and the control `values`, without creating widgets."""
        resolved_values = self.resolve_values(preset, **values)
        recording = Recording(self, resolved_values)
        frame_index = recording.compute_up_to(recording.find_frame_index(resolved_values.get(self.timeline)))
        return recording.get_picture(frame_index, resolved_values)

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def module_name(self) -> str:
        """The module from which the explorer can be imported, or "" if there is none, as in a notebook."""
        module = self.function.__module__
        if module == "__main__" or getattr(sys.modules.get(module), self.name, None) is not self:
            return ""
        return "vemlib.explore" if module.startswith("vemlib.") else module

    @property
    def timeline(self) -> str:
        """The name of the `Timeline` control, or "" if there is none."""
        return next((name for name, control in self.controls.items() if isinstance(control, Timeline)), "")

    @property
    def view_controls(self) -> list[str]:
        """The names of the controls that change how a frame is drawn, without restarting the fit."""
        if not self.timeline:
            return []
        return [
            name
            for name, control in self.controls.items()
            if not isinstance(control, Timeline) and not control.refit
        ]

    def format_code(self, values: Values) -> str:
        """Return Python source code that prints the picture's scores for the control `values`."""
        defaults = self.resolve_values()
        arguments = ", ".join(
            f"{name}={value!r}" for name, value in values.items() if value != defaults[name]
        )
        names_by_module = {"vemlib.explore": ["Edits"]} if values.get("edits") else {}
        if self.module_name:
            names_by_module.setdefault(self.module_name, []).append(self.name)
        imports = "".join(
            f"from {module} import {', '.join(names)}\n" for module, names in names_by_module.items()
        )
        return f"{imports}\nprint({self.name}.picture({arguments}).scores)".lstrip()

    def find_matching_preset(self, values: Values) -> str:
        """Return the name of the preset that matches `values` and sets the most controls, or "" if none matches."""
        matches = [name for name in self.presets if self._matches_preset(name, values)]
        return max(matches, key=lambda name: len(self.presets[name].values), default="")

    def _matches_preset(self, preset: str, values: Values) -> bool:
        """Return whether `values` equal the preset's, ignoring the timeline and view controls that it does not set."""
        ignored_names = {self.timeline, *self.view_controls} - self.presets[preset].values.keys()
        return all(
            values[name] == value
            for name, value in self.resolve_values(preset).items()
            if name not in ignored_names
        )

    def resolve_values(self, preset: str | None = None, **overrides: Any) -> Values:
        """Return the validated value of every control: from `overrides`, else from `preset`, else its default."""
        values = {name: control.value for name, control in self.controls.items()} | {"seed": 0}
        if "edits" in inspect.signature(self.function).parameters:
            values["edits"] = Edits()
        if preset is not None:
            overrides = self.presets[check_choice(preset, "preset", self.presets)].values | overrides
        for name, value in overrides.items():
            check_choice(name, "a control", values)
            values[name] = self.controls[name].validate(name, value) if name in self.controls else value
        SEED.validate("seed", values["seed"])
        return values


class Recording:
    """The frames of one run of an explorer, computed on demand and stored for playback.

    An explorer without a timeline has a single frame.

    Attributes
    ----------
    steps : list of int
        The steps whose frames are to be stored, in increasing order.
    frames : list of Frame
        The frames stored so far. `frames[i]` belongs to `steps[i]`.
    """

    def __init__(self, explorer: ExplorerSpec, values: Values) -> None:
        timeline = explorer.controls.get(explorer.timeline)
        self._view_controls = explorer.view_controls
        excluded_names = {explorer.timeline, *self._view_controls}
        arguments = {name: value for name, value in values.items() if name not in excluded_names}
        self._frame_iterator: Iterator[Frame]
        if isinstance(timeline, Timeline):
            self._stops = timeline.steps(values)
            self.steps = list(range(self._stops[-1] + 1) if timeline.every else self._stops)
            self._frame_iterator = explorer.function(**arguments)
        else:
            self._stops, self.steps = [0], [0]
            self._frame_iterator = iter([Frame(0, lambda: explorer.function(**arguments))])
        self.frames: list[Frame] = []
        self._latest_frame: Frame | None = None
        self._cached_view_values: Values = {}
        self._picture_cache: dict[int, Picture] = {}

    @property
    def stops(self) -> list[int]:
        """The subset of `steps` that the slider can select and playback displays."""
        return [step for step in self._stops if step < self.steps[-1]] + self.steps[-1:]

    def find_frame_index(self, step: int | None) -> int:
        """Return the index of the frame at `step`, or of the last frame if `step` is None or past the end.

        A step that the run has not reached yet is inserted into `steps`, so that its frame will be stored.
        """
        if step is None or step >= self.steps[-1]:
            return len(self.steps) - 1
        latest_step = self._latest_frame.step if self._latest_frame else -1
        if step not in self.steps and step > latest_step:
            insort(self.steps, step)
        return bisect_left(self.steps, step)

    def has_frame(self, index: int) -> bool:
        """Return whether the frame at `index` has been computed. An index past the end means the last frame."""
        return len(self.frames) > min(index, len(self.steps) - 1)

    def advance(self) -> None:
        """Compute one step of the fit. If the run ends early, truncate `steps`."""
        frame = next(self._frame_iterator, None)
        if frame is None:
            self._truncate_steps()
            return
        self._latest_frame = frame
        while len(self.frames) < len(self.steps) and frame.step >= self.steps[len(self.frames)]:
            self.frames.append(frame)

    def _truncate_steps(self) -> None:
        """Make the most recently computed frame the last one of the recording."""
        if self._latest_frame is None:
            raise ValueError(
                "the explorer yielded no frame, but a function with a Timeline must yield at least one"
            )
        if not self.frames or self.frames[-1] is not self._latest_frame:
            self.frames.append(self._latest_frame)
        self.steps = [frame.step for frame in self.frames]

    def compute_up_to(self, index: int) -> int:
        """Compute the frames up to `index`. Return `index`, or the last index if the run ended early."""
        while not self.has_frame(index):
            self.advance()
        return min(index, len(self.frames) - 1)

    def get_picture(self, index: int, values: Values) -> Picture:
        """Return the picture of the frame at `index`. It is cached until a view control in `values` changes."""
        view_values = {name: values[name] for name in self._view_controls}
        if view_values != self._cached_view_values:
            self._cached_view_values, self._picture_cache = view_values, {}
        if index not in self._picture_cache:
            self._picture_cache[index] = self.frames[index].draw(**view_values)
        return self._picture_cache[index]
