"""Styles and display functions for the lecture slides, which jupyterlab-slideshow presents."""

import matplotlib.pyplot as plt
from IPython.display import HTML, Markdown, display

from vemlib import explore
from vemlib.explore.widgets.inputs import read_asset
from vemlib.explore.widgets.view import View

__all__ = ["demonstrate", "heading", "use_style"]


def use_style() -> None:
    """Enlarge fonts for projection, and bind PageDown and PageUp, which presentation remotes send.

    Call it in the first cell of a slide deck.

    Examples
    --------
    >>> from vemlib.explore import slides
    >>> slides.use_style()
    <IPython.core.display.HTML object>
    """
    explore.use_style()
    plt.rc("figure", figsize=(12, 5))
    plt.rc("savefig", dpi=66)  # the explorers' static images are never projected, so they can be small
    plt.rc("font", size=17)
    plt.rc("axes", titlesize=17)
    plt.rc("legend", fontsize=16)
    plt.rc("lines", linewidth=3, markersize=8)
    display(
        HTML(
            f"<style>{read_asset('slides.css')}</style><script>{read_asset('slide_key_bindings.js')}</script>"
        )
    )


# Advancing past a cell takes a key press, even if the cell is already visible.
# The two functions below let a slide consist of a single cell.


def heading(text: str) -> None:
    """Display a slide heading from a code cell that also draws a figure.

    Parameters
    ----------
    text : str

    Examples
    --------
    >>> from vemlib.explore import slides
    >>> slides.heading("Four degrees")
    <IPython.core.display.Markdown object>
    """
    display(Markdown(f"## {text}"))


def demonstrate(view: View, cue: str) -> None:
    """Display an explorer, with a one-line instruction below it.

    Parameters
    ----------
    view : View
        The widget that calling an explorer returns.
    cue : str
        The instruction.

    Examples
    --------
    >>> from vemlib import explore
    >>> from vemlib.explore import slides
    >>> slides.demonstrate(explore.curve_fitting(), "Raise the degree to 9.")  # doctest: +ELLIPSIS
    View(...Markdown object>
    """
    display(view, Markdown(f"###### {cue}"))
