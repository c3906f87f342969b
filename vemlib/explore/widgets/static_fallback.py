"""The static image that replaces an explorer when its notebook is opened without a kernel."""

import base64
from html import escape
from typing import Any

from vemlib.plotting.figure_spec import Picture

# The image is a separate output, after the widget's. In one MIME bundle, JupyterLab would prefer the widget even
# when it has no model, and display an error. This rule hides that error; style.css hides the image of a live widget.
HIDE_DISCONNECTED_WIDGET_STYLE = (
    "<style>.jp-OutputArea-child:not(:has(.vem-explorer)):has(+ .jp-OutputArea-child .vem-still)"
    " { display: none; }</style>"
)


def create_static_output(title: str, picture: Picture) -> tuple[dict[str, str], dict[str, Any]]:
    """Return the data and metadata of a notebook output that shows `picture` as a PNG image with alt text."""
    # matplotlib is slow to import, and the dashboard never calls this function.
    from vemlib.explore.still import render_png

    image, description = base64.b64encode(render_png(picture)).decode(), f"{title} {picture.sentence}"
    tag = f'<img class="vem-still" alt="{escape(description)}" src="data:image/png;base64,{image}">'
    data = {"image/png": image, "text/html": HIDE_DISCONNECTED_WIDGET_STYLE + tag, "text/plain": description}
    return data, {"image/png": {"alt": description}}
