"""Draw an explorer's panels as static images, with matplotlib."""

from vemlib.plotting.matplotlib_backend import STYLE as STYLE
from vemlib.plotting.matplotlib_backend import draw
from vemlib.plotting.matplotlib_backend import render_png as render_png
from vemlib.plotting.matplotlib_backend import render_svg as render_svg

__all__ = ["draw"]
