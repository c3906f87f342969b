"""The style sheets and the script that all explorers on a page share."""

import os

import ipywidgets as widgets
from anywidget import AnyWidget

from vemlib.explore import palette
from vemlib.explore.widgets.inputs import read_asset


class PageMonitor(AnyWidget):
    """An invisible widget that runs page.js and replies to its heartbeat messages."""

    _esm = read_asset("page.js")

    def __init__(self) -> None:
        super().__init__()
        self.on_msg(lambda *_: self.send("heartbeat-reply"))


def to_css_colour(colour: str) -> str:
    """Return the theme-dependent CSS variable of a palette colour, or any other `colour` unchanged."""
    return f"var(--vem-{colour[1:]})" if colour in palette.DARK_THEME_COLOURS else colour


def create_assets_widget() -> widgets.Box:
    """Return an invisible widget that carries the styles and the script."""
    light = "".join(f"--vem-{colour[1:]}:{colour};" for colour in palette.DARK_THEME_COLOURS)
    dark = "".join(
        f"--vem-{colour[1:]}:{dark_colour};" for colour, dark_colour in palette.DARK_THEME_COLOURS.items()
    )
    styles = widgets.HTML(
        f'<style>body{{{light}--vem-accent:{to_css_colour(palette.FIT)}}} body[data-jp-theme-light="false"]{{{dark}}}'
        f"{read_asset('style.css')}{read_asset('upload_page.css')}{read_asset('formulas.css')}</style>"
    )
    return widgets.Box([styles, PageMonitor()], layout={"display": "none"})


def is_running_in_voila() -> bool:
    return "VOILA_KERNEL_ID" in os.environ
