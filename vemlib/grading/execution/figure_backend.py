"""The matplotlib backend of a student's kernel. Like Jupyter's, it closes the figures in `plt.show()`."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.backends.backend_agg import FigureCanvasAgg

FigureCanvas = FigureCanvasAgg


def show(*_: Any, **__: Any) -> None:
    """Close all figures. matplotlib calls this function for `plt.show()`."""
    plt.close("all")
