"""Specifications of an explorer's controls, independent of any widget library."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from vemlib.preprocessing.validation import check_integer

if TYPE_CHECKING:
    from vemlib.datasets import Dataset

Values = dict[str, Any]  # control values, keyed by control name

MAX_SEED = 999_999


@dataclass(frozen=True)
class Slider:
    """A slider over a sequence of numbers.

    Attributes
    ----------
    label : str
    values : increasing sequence
        The selectable values, such as `range(10)` or `[8, 16, 32]`.
    value : float
        The default value.
    format : str
        The format specification of the displayed value.
    when : callable, optional
        Takes the dictionary of control values. The control is hidden while it returns False.
    refit : bool
        In an explorer with a `Timeline`, a control with `refit=False` does not restart the fit:
        it is passed to `Frame.draw` instead.

    Examples
    --------
    >>> from vemlib.explore import Slider
    >>> Slider("Degree", range(4), 3).stops
    [0, 1, 2, 3]
    """

    label: str
    values: Any
    value: float
    _: KW_ONLY
    format: str = ",.4g"
    when: Callable[[Values], bool] | None = None
    refit: bool = True

    @property
    def stops(self) -> list[float]:
        """The selectable values."""
        return np.asarray(self.values).tolist()

    def validate(self, name: str, value: Any) -> float:
        """Return `value` as a number in the slider's range, or raise a ValueError that mentions `name`."""
        minimum, maximum = self.stops[0], self.stops[-1]
        if isinstance(minimum, int) and isinstance(maximum, int):
            return check_integer(value, name, minimum, maximum)
        if not isinstance(value, Real) or not minimum <= float(value) <= maximum:
            raise ValueError(f"{name} must be a number from {minimum:g} to {maximum:g}, not {value!r}")
        return float(value)


@dataclass(frozen=True)
class Choice:
    """A drop-down menu.

    Attributes
    ----------
    label : str
    options : sequence or dict
        Values, or a mapping from each value to its label.
    value : one of the options
    when, refit
        As for `Slider`.
    new_data : bool
        Whether the control selects the data set. If so, changing it discards dragged and added points.

    Examples
    --------
    >>> from vemlib.explore import Choice
    >>> Choice("Method", {"ml": "Maximum likelihood", "vem": "V-EM"}, "vem").stops
    ['ml', 'vem']
    """

    label: str
    options: Sequence[Any] | Mapping[Any, str]
    value: Any
    _: KW_ONLY
    when: Callable[[Values], bool] | None = None
    refit: bool = True
    new_data: bool = False

    @property
    def stops(self) -> list[Any]:
        """The selectable values."""
        return list(self.options)

    def get_option_label(self, option: Any) -> str:
        """Return the label that the menu displays for `option`."""
        return str(self.options[option] if isinstance(self.options, Mapping) else option)

    def validate(self, name: str, value: Any) -> Any:
        """Return `value` if it is one of the options, or raise a ValueError that mentions `name`."""
        if value not in self.stops:
            raise ValueError(f"{name} must be one of {', '.join(map(repr, self.stops))}, not {value!r}")
        return value


@dataclass(frozen=True)
class Toggle:
    """A checkbox.

    Attributes
    ----------
    label : str
    value : bool
    refit : bool
        As for `Slider`.

    Examples
    --------
    >>> from vemlib.explore import Toggle
    >>> Toggle("Show the truth").value
    False
    """

    label: str
    value: bool = False
    _: KW_ONLY
    refit: bool = True

    @property
    def stops(self) -> list[bool]:
        """The selectable values."""
        return [False, True]

    def validate(self, name: str, value: Any) -> bool:
        """Return `value` as a bool, or raise a ValueError that mentions `name`."""
        if value not in self.stops:
            raise ValueError(f"{name} must be True or False, not {value!r}")
        return bool(value)


@dataclass(frozen=True)
class Timeline:
    """A slider over the steps of an iterative fit, from 0 to `last`, with Play and Step buttons.

    Attributes
    ----------
    label : str
    last : int, or a function of the dictionary of the controls' values
    value : int, optional
        The default step. None means the last step.
    seconds : float
        The duration of playback, at no more than 60 frames per second.
    every : bool
        Whether to store the frame of every step, so that the Step button skips none.

    Examples
    --------
    >>> from vemlib.explore import Timeline
    >>> Timeline("Iterations", lambda values: values["size"]).steps({"size": 3})
    [0, 1, 2, 3]
    """

    label: str
    last: int | Callable[[Values], int]
    value: int | None = None
    _: KW_ONLY
    seconds: float = 3.0
    every: bool = False

    @property
    def stops(self) -> list[int | None]:
        """The two extreme values: the first step, and None for the last."""
        return [0, None]

    def validate(self, name: str, value: Any) -> int | None:
        """Return `value` if it is a step number or None, or raise a ValueError that mentions `name`."""
        return None if value is None else check_integer(value, name)

    def steps(self, values: Values) -> list[int]:
        """Return the steps that the slider can select and playback displays, given the control `values`."""
        return compute_log_spaced_steps(self.last(values) if callable(self.last) else self.last)


Control = Slider | Choice | Toggle | Timeline

SEED = Slider("Seed", [0, MAX_SEED], 0)  # every explorer has this control, displayed as a number field


def compute_log_spaced_steps(last: int, max_count: int = 200) -> list[int]:
    """Return at most `max_count` integers from 0 to `last`: consecutive at first, then geometrically spaced."""
    steps = [0]
    while steps[-1] < last:
        if len(steps) == max_count - 1:
            steps.append(last)
        else:
            min_next_step = steps[-1] + 1
            ratio = (last / min_next_step) ** (1 / (max_count - len(steps)))
            steps.append(max(min_next_step, round(steps[-1] * ratio)))
    return steps


@dataclass(frozen=True)
class Edits:
    """The data points that the user has dragged or added in a plot.

    Attributes
    ----------
    moved : dict from a row index to its new (x, y)
    added : tuple of (x, y)

    Examples
    --------
    >>> from vemlib import datasets
    >>> from vemlib.explore import Edits
    >>> Edits(added=((0.5, 2.0),)).apply(datasets.ten_points()).x.shape
    (11,)
    """

    moved: Mapping[int, tuple[float, float]] = field(default_factory=dict)
    added: tuple[tuple[float, float], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.moved or self.added)

    def apply(self, data: "Dataset") -> "Dataset":
        """Return `data`, which must have one input column, with these edits applied."""
        if not self:
            return data
        points = [self.moved.get(row, point) for row, point in enumerate(zip(data.x, data.y, strict=True))]
        x, y = np.array([*points, *self.added]).T
        return replace(data, x=x, y=y)

    def clip_below(self, floor: float) -> "Edits":
        """Return these edits with every point below y = `floor` raised to it."""
        moved = {row: (x, max(y, floor)) for row, (x, y) in self.moved.items()}
        return Edits(moved, tuple((x, max(y, floor)) for x, y in self.added))

    def move_point(self, row: int, point_count: int, point: tuple[float, float]) -> "Edits":
        """Return these edits with the point at index `row` moved to `point`.

        `point_count` includes the added points, which come last. `row == point_count` appends a new point.
        """
        added_index = row - (point_count - len(self.added))
        if added_index < 0:
            return replace(self, moved={**self.moved, row: point})
        return replace(self, added=(*self.added[:added_index], point, *self.added[added_index + 1 :]))
