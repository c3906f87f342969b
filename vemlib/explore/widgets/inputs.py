"""The widget of each control type, and factories for the common elements of a page."""

from collections.abc import Callable, Sequence
from html import escape
from importlib.resources import files
from typing import Any

import ipywidgets as widgets
import traitlets
from anywidget import AnyWidget

from vemlib._utils.number_format import format_number
from vemlib.explore.controls import MAX_SEED, SEED, Choice, Control, Slider, Toggle
from vemlib.explore.widgets.tasks import create_loop_dispatcher


def read_asset(name: str) -> str:
    """Return the text of a script or style sheet in the assets directory."""
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


class DiscreteSlider(AnyWidget):
    """A native range input over a list of values (stops), which may change while the user drags it.

    The slider of ipywidgets loses its range when its options change, and has no accessible name.
    """

    _esm = read_asset("slider.js")
    description = traitlets.Unicode().tag(sync=True)
    stops: Any = traitlets.List().tag(sync=True)  # of (value, text)
    # Each side writes only its own trait. `sequence` counts the user's moves, so that a stale reply is ignored.
    kernel_state: Any = traitlets.Dict().tag(sync=True)
    browser_state: Any = traitlets.Dict({"sequence": 0}).tag(sync=True, echo_update=False)
    value: Any = traitlets.Any(0)

    def __init__(self, description: str) -> None:
        super().__init__(
            description=description,
            _dom_classes=["vem-slider"],
            stops=[(0, "0")],
            kernel_state={"value": 0, "sequence": 0},
        )
        self._sequence = 0  # of the user's last move
        self._browser_value = 0  # the value that the browser is known to display
        self.observe(create_loop_dispatcher()(self._on_browser_change), "browser_state")
        self.observe(self._send_value, "value")

    def set_stops(self, stops: Sequence[float], value: float, format_spec: str = ",") -> None:
        """Set the stops and the value in one message. A `value` that is not among `stops` is inserted."""
        stops = sorted({*stops, value})
        with self.hold_sync():
            if stops != [stop for stop, _ in self.stops]:
                self.stops = [(stop, format_number(stop, format_spec)) for stop in stops]
            self.value = value

    def snap_to(self, value: float) -> None:
        """Move to the stop nearest to `value`."""
        self.value = min((stop for stop, _ in self.stops), key=lambda stop: abs(stop - value))

    def _on_browser_change(self) -> None:
        state = self.browser_state
        self._sequence, self._browser_value = state["sequence"], state["value"]
        self.snap_to(self._browser_value)
        self._send_value()

    def _send_value(self, *_: object) -> None:
        """Send `value` to the browser, unless the browser already displays it."""
        if self.value != self._browser_value:
            value = self.value
            self.kernel_state = {"value": value, "sequence": self._sequence}
            self._browser_value = value


class SeedInput(widgets.FloatText):
    """The seed field. It accepts any number, so that an invalid one can be reported: `IntText` reads 2.7 as 27."""

    value: float

    def __init__(self, value: int) -> None:
        super().__init__(value, step=1, description=SEED.label)

    @property
    def number(self) -> float:
        """The value, as an int if it is integral."""
        return int(self.value) if self.value.is_integer() else self.value

    def create_button_row(self, on_reset: Callable[[], None]) -> widgets.Box:
        """Return a row with this field, a button that increments the seed, and a button that calls `on_reset`."""

        def increment_seed() -> None:
            self.value = (int(self.value) + 1) % (MAX_SEED + 1)

        return create_box(
            "sample", self, create_button("New sample", increment_seed), create_button("Reset", on_reset)
        )


def create_control_widget(control: Control, value: Any) -> Any:
    """Return the widget for `control`, set to `value`. A timeline's slider receives its stops and value later."""
    if isinstance(control, Toggle):
        return widgets.Checkbox(value, description=control.label, indent=False)
    if isinstance(control, Choice):
        options = [(control.get_option_label(option), option) for option in control.options]
        return widgets.Dropdown(options=options, value=value, description=control.label)
    slider = DiscreteSlider(control.label)
    if isinstance(control, Slider):
        set_widget_value(slider, control, value)
    return slider


def set_widget_value(widget: Any, control: Slider | Choice | Toggle, value: Any) -> None:
    """Set the value of a widget that `create_control_widget` returned for `control`."""
    if isinstance(control, Slider):
        widget.set_stops(control.stops, value, control.format)
    else:
        widget.value = value


def create_button(label: str, on_click: Callable[[], None], *css_classes: str) -> widgets.Button:
    button = widgets.Button(description=label, _dom_classes=css_classes)
    button.on_click(lambda _: on_click())
    return button


def create_box(name: str, *children: widgets.Widget) -> widgets.Box:
    """Return a container with the CSS class `vem-NAME`, which style.css lays out."""
    return widgets.Box(children, _dom_classes=[f"vem-{name}"])


def format_alert(message: str) -> str:
    """Return the HTML of an error message, with `message` escaped."""
    return f'<p class="vem-error" role="alert">{escape(message)}</p>'


def create_header(title: str, question: str, menu: widgets.Widget | None = None) -> widgets.Box:
    """Return the top row of a page: its title and question, followed by `menu` if there is one."""
    children = [widgets.HTML(f"<b>{escape(title)}</b> {escape(question)}")]
    if menu is not None:
        children.append(menu)
    return create_box("question", *children)
