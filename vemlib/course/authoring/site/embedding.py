"""Embed an explorer in a page of the site, where no kernel runs: each preset has a few precomputed controls."""

from collections.abc import Mapping
from html import escape
from itertools import product
from typing import Any

from vemlib import explore
from vemlib._utils.number_format import format_number
from vemlib.course.authoring.site.frame_cache import FrameSequence
from vemlib.course.authoring.site.frame_serialization import to_compact_json
from vemlib.course.authoring.site.paths import FRAME_DIRECTORY_NAME
from vemlib.explore import Choice, Explorer, Slider, Timeline, Toggle
from vemlib.explore.controls import Control, Values

ControlValues = Mapping[str, list | None]  # the values to precompute for each control, or None for all

# In every preset, the main control is interactive: the timeline, or else the first slider. An explorer's
# initial view has these controls too. Each combination of their values is a run to compute and to store.
ALSO_LIVE: Mapping[str, ControlValues] = {
    "vem": {
        "mean_units": [1, 2, 4, 8, 16],
        "noise_units": [0, 2, 5, 10],
        "size": [16, 32, 64, 128, 256, 512],
        "method": ["vem", "ml"],
    },
    "curve_fitting": {
        "size": [10, 15, 30, 100, 200],
        "noise": [0.05, 0.3],
        "inputs": None,
        "resamples": None,
    },
    "regularisation": {"degree": [3, 9, 20], "size": [10, 100], "resamples": None},
    "cross_validation": {"folds": [2, 4, 10, 20], "degree": None},
    "bayesian": {"size": [1, 2, 4, 10, 25, 100, 500], "noise_std": [0.1, 0.3], "draws": None},
    "two_networks": {"noise_units": [0, 1, 2, 5], "size": [64, 512], "units": None},
    "pinned_point": {"miss": None, "width": [0.1, 0.3, 0.8]},
    "collapse": {"method": None, "noise_units": [0, 5], "size": [32, 64, 256]},
    "mean_field": {"b": [-2.0, -1.5, -1.0], "a_std": [0.01, 0.15, 0.4]},
    "tails": {"rule": None, "nodes": [3, 5, 10, 20, 50]},
    "real_data": {"likelihood": None},
    "committee": {"weights": None},
}


class EmbeddedExplorer:
    """The explorer `name`, with the initial values that `explore.name(preset, **values)` would have.

    `views` describes each entry of its menu for assets/player.js, and `sequences` lists the frames that they need.
    """

    def __init__(self, name: str, preset: str | None = None, **values: Any) -> None:
        self.name = name
        self.explorer: Explorer = getattr(explore, name)
        self.sequences: list[FrameSequence] = []
        self.views: list[dict[str, Any]] = []
        initial_values = self.explorer.resolve_values(preset, **values)
        presets = self.explorer.presets
        preset_values = {key: self.explorer.resolve_values(key) for key in presets}
        initial_key = next((key for key in presets if preset_values[key] == initial_values), "")
        initial_label = presets[initial_key].label if initial_key else "The opening view"
        self._add_view(initial_key, initial_label, initial_values, ALSO_LIVE.get(name, {}))
        for key in presets:
            if key != initial_key:
                self._add_view(key, presets[key].label, preset_values[key], {})

    def _add_view(self, key: str, label: str, values: Values, extra_controls: ControlValues) -> None:
        """Add one entry to the menu. Its sequences are listed with the last control changing fastest."""
        controls = {
            name: control for name, control in self.explorer.controls.items() if is_visible(control, values)
        }
        slider_names = (name for name, control in controls.items() if isinstance(control, Slider))
        main_control = self.explorer.timeline or next(slider_names, "")
        options = {
            name: select_control_values(control, extra_controls[name], values[name])
            for name, control in controls.items()
            if name in extra_controls
        }
        sequences = []
        for combination in product(*options.values()):
            run_values = self.explorer.resolve_values(**values | dict(zip(options, combination, strict=True)))
            sequences.append(FrameSequence(self.name, run_values, main_control))
        self.sequences += sequences
        self.views.append(
            {"key": key, "label": label, "files": [sequence.file_name for sequence in sequences]}
            | describe_controls(controls, values, main_control, options)
        )

    def format_html(self, root_prefix: str, fallback_html: str = "") -> str:
        """Return the element that assets/player.js makes interactive. `fallback_html` shows without JavaScript."""
        config = {"title": self.explorer.title, "question": self.explorer.question, "views": self.views}
        return (
            f'<div class="vem-player" data-frames-url="{root_prefix}{FRAME_DIRECTORY_NAME}/" '
            f'data-config="{escape(to_compact_json(config))}"><div class="vem-stage">'
            f"<noscript><p>{escape(self.explorer.question)} </p></noscript>{fallback_html}</div>"
            '<p class="vem-kernel">These pictures were computed ahead. Other values, new samples, dragging and your '
            f'own data need a kernel: <a href="{root_prefix}docs/deployment.html">start one</a> with '
            "<code>make app</code>, or on Binder.</p></div>"
        )


def describe_controls(
    controls: Mapping[str, Control], values: Values, main_control: str, options: Mapping[str, list]
) -> dict[str, list]:
    """Return a view's interactive `controls` as JSON objects, and its `fixed` ones as labels with their values."""
    interactive, fixed = [], []
    for name, control in controls.items():
        entry = {"label": control.label, "kind": type(control).__name__}
        if name == main_control:
            interval = compute_frame_interval(control, values)
            interactive.append(entry | {"main": True, "start": values[name], "frameInterval": interval})
        elif name in options:
            readouts = [format_control_value(control, value) for value in options[name]]
            interactive.append(entry | {"readouts": readouts, "start": options[name].index(values[name])})
        else:
            fixed.append([control.label, format_control_value(control, values[name])])
    return {"controls": interactive, "fixed": fixed}


def is_visible(control: Control, values: Values) -> bool:
    """Return whether `control` is displayed when the explorer's controls have `values`."""
    condition = getattr(control, "when", None)
    return condition is None or condition(values)


def select_control_values(control: Control, requested: list | None, initial_value: Any) -> list:
    """Return the `requested` values (None means all) and `initial_value`, in the control's own order."""
    selected = {*(control.stops if requested is None else requested), initial_value}
    return sorted(selected, key=None if isinstance(control, Slider) else control.stops.index)


def format_control_value(control: Control, value: Any) -> str:
    """Return `value` as `control` displays it."""
    if isinstance(control, Toggle):
        return "yes" if value else "no"
    if isinstance(control, Choice):
        return control.get_option_label(value)
    return format_number(value, getattr(control, "format", ","))


def compute_frame_interval(control: Control, values: Values) -> float | None:
    """Return the milliseconds for which Play shows each frame, or None if `control` is not a timeline."""
    if not isinstance(control, Timeline):
        return None
    return round(1000 * control.seconds / len(control.steps(values)))
