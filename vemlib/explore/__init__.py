"""Interactive figures (explorers). `explore.vem()` displays one; docs/explorers.md explains how to write one."""

import pkgutil
from importlib import import_module

from vemlib.explore import explorers, palette
from vemlib.explore._explorer import Explorer, explorer
from vemlib.explore.controls import Choice, Edits, Slider, Timeline, Toggle
from vemlib.explore.explorer_spec import Frame, Preset, Unsuitable
from vemlib.plotting.axis import Axis
from vemlib.plotting.figure_spec import Band, Bars, Line, Mark, Panel, Picture, Points, Text

__all__ = [
    "Axis",
    "Band",
    "Bars",
    "Choice",
    "Edits",
    "Explorer",
    "Frame",
    "Line",
    "Mark",
    "Panel",
    "Picture",
    "Points",
    "Preset",
    "Slider",
    "Text",
    "Timeline",
    "Toggle",
    "Unsuitable",
    "explorer",
    "names",
    "palette",
    "use_style",
]


def names() -> list[str]:
    """Return the names of the course's explorers.

    Returns
    -------
    list of str

    Examples
    --------
    >>> from vemlib import explore
    >>> "vem" in explore.names()
    True
    """
    return [
        module.name for module in pkgutil.iter_modules(explorers.__path__) if not module.name.startswith("_")
    ]


def use_style() -> None:
    """Apply the course's colours and style to matplotlib's `rcParams`.

    Examples
    --------
    >>> from vemlib import explore
    >>> explore.use_style()
    """
    import matplotlib.pyplot as plt

    from vemlib.explore.still import STYLE

    plt.rcParams.update(STYLE)


def __getattr__(name: str) -> Explorer:
    """Import the explorer called `name` on first access."""
    if name not in names():
        raise AttributeError(f"there is no explorer {name!r}: expected one of {', '.join(names())}")
    return getattr(import_module(f"{explorers.__name__}.{name}"), name)


def __dir__() -> list[str]:
    return [*__all__, *names()]
