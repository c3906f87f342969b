"""The widget that renders a `Picture`: its panels, caption, scores and code snippet."""

from html import escape

import ipywidgets as widgets

from vemlib._utils.number_format import format_score
from vemlib.explore.explorer_spec import Unsuitable
from vemlib.explore.widgets.inputs import create_box, format_alert
from vemlib.explore.widgets.plot import Plot, PointCallback
from vemlib.plotting.figure_spec import Picture


class Display(widgets.Box):
    """A widget that renders pictures. `picture` is the current one, or None after `clear` or `show_error`."""

    def __init__(self, on_point_move: PointCallback = lambda *_: None) -> None:
        self.picture: Picture | None = None
        self.plots: list[Plot] = []
        self.caption = widgets.HTML(_dom_classes=["vem-caption"])
        self.footnote = widgets.HTML()
        self.code = widgets.HTML(_dom_classes=["vem-code"])
        self._canvas = widgets.GridBox(_dom_classes=["vem-canvas"])
        self._on_point_move = on_point_move
        # style.css displays the code while this button is pressed.
        code_toggle = widgets.ToggleButton(description="The same in Python")
        footer = create_box("footer", self.footnote, code_toggle, self.code)
        super().__init__([self._canvas, self.caption, footer], _dom_classes=["vem-picture"])

    def show(self, picture: Picture) -> None:
        """Render every part of `picture`."""
        for letter in picture.panel_letters[len(self.plots) :]:
            self.plots.append(Plot(letter, self._on_point_move))
        for plot, panel in zip(self.plots, picture.drawn, strict=False):
            plot.show(panel)
        self._canvas.layout.grid_template_areas = " ".join(f'"{" ".join(row)}"' for row in picture.grid)
        self._canvas.children = self.plots[: len(picture.panels)]
        self.show_caption(picture)
        self.code.value = f"<pre>{escape(picture.code)}</pre>"
        self.remove_class("vem-blank")

    def show_largest_panels(self, picture: Picture, update_large_scatters: bool) -> None:
        """Redraw only the largest panels, which is faster. `picture` must have the same layout as the current one."""
        areas = ["".join(picture.grid).count(letter) for letter in picture.panel_letters]
        for plot, panel, area in zip(self.plots, picture.drawn, areas, strict=False):
            if area == max(areas):
                plot.show(panel, update_large_scatters)

    def clear(self) -> None:
        """Hide the picture."""
        self._replace_picture("<p></p>")

    def show_error(self, error: Exception) -> None:
        """Display the message of `error` instead of the picture."""
        message = str(error) if isinstance(error, Unsuitable) else f"No picture: {error}"
        self._replace_picture(format_alert(message))

    def show_caption(self, picture: Picture) -> None:
        """Render the sentence, scores and footnote of `picture`, and make it the current picture."""
        scores = "".join(
            f"<div><small>{escape(name)}</small><b>{escape(format_score(score))}</b></div>"
            for name, score in picture.scores.items()
        )
        self.picture = picture
        self.caption.value = f'<p>{escape(picture.sentence)}</p><div class="vem-scores">{scores}</div>'
        self.footnote.value = escape(picture.footnote)

    def _replace_picture(self, html: str) -> None:
        """Hide the panels and display `html` instead, so that a stale plot is never visible."""
        self.picture, self.caption.value = None, html
        self.add_class("vem-blank")
