"""The public `Explorer` class and its decorator. Widget and plotting libraries are imported on first use."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vemlib.explore.controls import Control
from vemlib.explore.explorer_spec import ExplorerSpec, Preset

if TYPE_CHECKING:
    from vemlib.explore.widgets.view import View


class Explorer(ExplorerSpec):
    """An interactive figure with controls. Call it to create its widget.

    Keyword arguments of the call set its controls, its `seed`, or a `preset`.

    Examples
    --------
    >>> from vemlib import explore
    >>> view = explore.curve_fitting(degree=9)  # as a cell's last line, it appears
    >>> "Test RMS" in explore.curve_fitting.picture(degree=9).scores  # with no widgets
    True
    """

    def __call__(self, preset: str | None = None, **values: Any) -> "View":
        """Return a widget that starts from `preset`, with the controls in `values` overridden."""
        from vemlib.explore.widgets.view import View

        return View(self, self.resolve_values(preset, **values))

    def __repr__(self) -> str:
        return f"<explorer {self.function.__name__}: call it, with any of {', '.join(self.resolve_values())}>"

    def still(self, path: str | Path, preset: str | None = None, **values: Any) -> None:
        """Save the picture for `preset` and the control `values` as a PNG file at `path`."""
        from vemlib.explore.still import render_png

        Path(path).write_bytes(render_png(self.picture(preset, **values)))


def explorer(
    *, title: str, question: str, controls: Mapping[str, Control], presets: Mapping[str, Preset] | None = None
) -> Callable[[Callable[..., Any]], Explorer]:
    """Return a decorator that turns a function of the control values and `seed` into an `Explorer`.

    The function returns a `Picture`. If a control is a `Timeline`, it yields a `Frame` for each step.

    Parameters
    ----------
    title, question : str
    controls : dict of Slider, Choice, Toggle or Timeline
        Keyed by the names of the function's parameters.
    presets : dict of Preset, optional
        Keyed by the names that dashboard URLs use.

    Returns
    -------
    decorator
        Takes the function and returns an `Explorer`.

    Examples
    --------
    >>> from vemlib.explore import Picture, Slider, explorer
    >>> @explorer(title="Squares.", question="How large?", controls={"n": Slider("n", range(9), 2)})
    ... def squares(n, seed):
    ...     return Picture([], f"{n}² is {n * n}.")
    >>> squares.picture(n=3).sentence
    '3² is 9.'
    """
    return lambda function: Explorer(function, title, question, controls, presets or {})
