"""A diagram of the model: the counterpart of the paper's Fig. 1, with N = 4, H = 3 and K = 2."""

from itertools import product
from typing import NamedTuple

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

from vemlib.explore import palette

__all__ = ["model_diagram"]

Position = tuple[float, float]

INPUT_POSITIONS = [(0.0, height) for height in (4.2, 3.2, 2.2, 1.2)]
TARGET_POSITION = (7.6, 4.1)
LOG_PRECISION_POSITION = (7.6, 0.95)
TAU_POSITION = (9.4, 0.95)


class NetworkLayout(NamedTuple):
    """The node positions and the labels of one network."""

    unit_positions: list[Position]
    output_position: Position
    unit_symbol: str
    first_layer_label: str
    output_layer_label: str
    label_direction: int  # 1 puts the labels above the arrows, and -1 below them


MEAN_NETWORK = NetworkLayout(
    unit_positions=[(2.6, height) for height in (5.0, 4.1, 3.2)],
    output_position=(5.2, 4.1),
    unit_symbol="f",
    first_layer_label=r"$\mathbf{C}, \mathbf{d}$",
    output_layer_label=r"$\mathbf{a}$",
    label_direction=1,
)
NOISE_NETWORK = NetworkLayout(
    unit_positions=[(2.6, height) for height in (1.4, 0.5)],
    output_position=(5.2, 0.95),
    unit_symbol="h",
    first_layer_label=r"$\mathbf{C}', \mathbf{d}'$",
    output_layer_label=r"$\mathbf{c}$",
    label_direction=-1,
)


def model_diagram(variational: bool = True) -> None:
    """Show the two networks, in the course's notation. Primes mark the noise network's first layer.

    Parameters
    ----------
    variational : bool
        Whether to add u_t and τ, and to highlight the variables that have a posterior distribution.

    Examples
    --------
    >>> from vemlib.explore.diagram import model_diagram
    >>> model_diagram(variational=False)
    """
    _, axes = plt.subplots(figsize=(8.5, 4.6))
    axes.set(xlim=(-0.7, 10.3), ylim=(-0.6, 6.1), aspect="equal")
    axes.axis("off")
    _draw_inputs(axes)
    _draw_hidden_layer(axes, MEAN_NETWORK, variational)
    _draw_hidden_layer(axes, NOISE_NETWORK, variational)
    axes.text(2.6, 5.75, "mean network: $H = 3$ tanh units", ha="center", va="center")
    axes.text(2.6, -0.4, "noise network: $K = 2$ tanh units", ha="center", va="center")
    _draw_outputs(axes, variational)
    if variational:
        _draw_latent_variables(axes)
    plt.show()


def _draw_inputs(axes: Axes) -> None:
    """Draw the input nodes, with an arrow from each to every hidden unit."""
    for start, end in product(INPUT_POSITIONS, MEAN_NETWORK.unit_positions + NOISE_NETWORK.unit_positions):
        _draw_arrow(axes, start, end, palette.MUTED, 0.8)
    for number, position in enumerate(INPUT_POSITIONS, 1):
        _draw_node(axes, position, f"$x_{{{number}t}}$", palette.DATA, observed=True)


def _draw_hidden_layer(axes: Axes, network: NetworkLayout, variational: bool) -> None:
    """Draw one network's hidden units, their arrows to its output, and the labels of its weights."""
    if variational:
        arrow_colour, arrow_width, label_colour = palette.FIT, 2.2, palette.FIT
    else:
        arrow_colour, arrow_width, label_colour = palette.MUTED, 0.8, palette.DATA
    for number, position in enumerate(network.unit_positions, 1):
        _draw_node(axes, position, f"${network.unit_symbol}_{{{number}t}}$", palette.MUTED)
        _draw_arrow(axes, position, network.output_position, arrow_colour, arrow_width)
    first_y = 2.65 + 2.3 * network.label_direction
    output_y = network.output_position[1] + 0.7 * network.label_direction
    axes.text(1.15, first_y, network.first_layer_label, ha="center", va="center", size=14)
    axes.text(
        4.0, output_y, network.output_layer_label, ha="center", va="center", size=16, color=label_colour
    )


def _draw_outputs(axes: Axes, variational: bool) -> None:
    """Draw both networks' outputs and the target, with the arrows into the target."""
    if variational:
        noise_label, variance_source, variance_label_x = "$g_t$", LOG_PRECISION_POSITION, 7.75
    else:
        noise_label, variance_source, variance_label_x = "$u_t$", NOISE_NETWORK.output_position, 6.6
    _draw_node(axes, MEAN_NETWORK.output_position, r"$\mu_t$", palette.MUTED)
    _draw_node(axes, NOISE_NETWORK.output_position, noise_label, palette.MUTED)
    _draw_node(axes, TARGET_POSITION, "$y_t$", palette.DATA, observed=True)
    _draw_arrow(axes, MEAN_NETWORK.output_position, TARGET_POSITION, palette.DATA, label="mean")
    _draw_arrow(axes, variance_source, TARGET_POSITION, palette.DATA)
    axes.text(variance_label_x, 2.4, "variance $e^{-u_t}$", va="center")


def _draw_latent_variables(axes: Axes) -> None:
    """Draw u_t and τ, and the legend that explains the colours."""
    _draw_node(axes, LOG_PRECISION_POSITION, "$u_t$", palette.FIT)
    _draw_node(axes, TAU_POSITION, r"$\tau$", palette.FIT)
    _draw_arrow(axes, NOISE_NETWORK.output_position, LOG_PRECISION_POSITION, palette.DATA, label="mean")
    _draw_arrow(axes, TAU_POSITION, LOG_PRECISION_POSITION, palette.DATA)
    axes.text(8.5, 0.25, "precision", ha="center", va="center")
    axes.text(6.6, 5.75, "blue: gets a distribution", color=palette.FIT, va="center", weight="bold")
    axes.text(6.6, 5.3, "grey arrows: point estimates", color="#566070", va="center")


def _draw_node(axes: Axes, position: Position, label: str, colour: str, observed: bool = False) -> None:
    """Draw a labelled circle, which is shaded if its variable is observed."""
    fill = "#e3e7ec" if observed else "white"
    width = 2.5 if colour == palette.FIT else 1.4
    axes.add_patch(plt.Circle(position, 0.37, facecolor=fill, edgecolor=colour, linewidth=width, zorder=3))
    axes.text(*position, label, ha="center", va="center", size=13, zorder=4)


def _draw_arrow(
    axes: Axes, start: Position, end: Position, colour: str, width: float = 1.4, label: str = ""
) -> None:
    """Draw an arrow between the nodes that are centred at `start` and `end`."""
    style = {"arrowstyle": "-|>", "color": colour, "linewidth": width, "shrinkA": 18, "shrinkB": 18}
    axes.annotate("", end, start, arrowprops=style)
    axes.text((start[0] + end[0]) / 2, start[1] + 0.15, label, ha="center")
