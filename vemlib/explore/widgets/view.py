"""The widget of an explorer: its controls, its picture, and the task that keeps them synchronised."""

import asyncio
import time
from collections.abc import Callable, Mapping
from dataclasses import replace

import ipywidgets as widgets
import numpy as np
from IPython.display import display

from vemlib.explore.controls import SEED, Choice, Edits, Slider, Timeline, Values
from vemlib.explore.explorer_spec import ExplorerSpec, Recording
from vemlib.explore.widgets import query_string
from vemlib.explore.widgets.display import Display
from vemlib.explore.widgets.inputs import (
    SeedInput,
    create_box,
    create_button,
    create_control_widget,
    create_header,
    set_widget_value,
)
from vemlib.explore.widgets.page_assets import create_assets_widget, is_running_in_voila
from vemlib.explore.widgets.static_fallback import create_static_output
from vemlib.explore.widgets.tasks import LatestTaskRunner, create_loop_dispatcher
from vemlib.plotting.figure_spec import Picture, Points

FIRST_TIME_SLICE_SECONDS = 0.006  # computation between a control change and the first frame
TIME_SLICE_SECONDS = 0.025  # computation between later frames
FIRST_PAINT_SECONDS = 0.045  # the time that a slow browser needs to paint the first frame
YIELD_SECONDS = 0.002  # long enough for the event loop to receive pending messages
MIN_FRAME_SECONDS = 1 / 64
# During an animation, the largest panels are updated on every frame. The browser is too slow to update the
# caption and the small panels as often, so they are throttled to these intervals.
CAPTION_INTERVAL_SECONDS = 0.1
FULL_REDRAW_INTERVAL_SECONDS = 0.35


class View(widgets.Box):
    """The widget that calling an explorer returns. If `blocking`, the constructor computes the first picture.

    Attributes
    ----------
    inputs : dict
        The widget of each control, by name.
    values : dict
        The control values from which the picture is computed.
    task : LatestTaskRunner
        `await view.task.wait_until_idle()` returns when the picture matches the controls.
    is_playing : bool
        Whether the timeline is advancing, either in playback or while a slow fit is computed.
    on_change : callable
        Called when `values` changes, with whether to add a browser history entry, as for a preset.
    """

    def __init__(self, explorer: ExplorerSpec, values: Values, blocking: bool = True) -> None:
        super().__init__(_dom_classes=["vem-explorer"])
        self.explorer = explorer
        self.values = dict(values)
        self.task = LatestTaskRunner(self._show_error)
        self.is_playing = False
        self.on_change: Callable[[bool], None] = lambda add_history_entry: None
        self._initial_values = values
        # Errors can be ignored here: a picture that fails raises its error again when it is displayed.
        self._prefetch_task = LatestTaskRunner(lambda _: None)
        self._edits = values.get("edits")
        self._displayed_added_count = 0  # user-added points in the displayed picture
        self._recording: Recording | None = None
        self._slider_step = 0  # the last value written to or read from the timeline's slider
        self._displayed_step = 0
        self._next_caption_time = self._next_full_redraw_time = 0.0
        self._partial_picture: Picture | None = None  # the current picture, until all its panels are drawn
        self._create_widgets()
        self._on_values_change()
        if blocking:
            recording = self._ensure_recording()
            self._show_frame(recording.compute_up_to(self._get_target_index()))
            create_loop_dispatcher()(lambda: self._prefetch_task.start(self._prefetch_pictures(recording)))()
        else:
            self.task.start(self._seek())

    @property
    def picture(self) -> Picture | None:
        """The displayed picture, or None after an error."""
        return self.display.picture

    def format_query(self, page_name: str) -> str:
        """Return the URL query string that opens the page `page_name` with the current values."""
        preset, defaults = self.presets.value, self.explorer.resolve_values()
        if preset and self.values == self.explorer.resolve_values(preset) and self.values != defaults:
            return query_string.format_query(preset, {}, {})
        return query_string.format_query(page_name, self.values, defaults)

    def apply_query(self, preset: str | None, fields: Mapping[str, str]) -> None:
        """Set the controls from `preset`, overridden by the `fields` of a URL query string."""
        defaults = self.explorer.resolve_values(preset)
        values = query_string.parse_query(fields, self.explorer.controls, defaults)
        if values != self.values:
            self.set_values(values, add_history_entry=False)

    def set_values(self, values: Values, add_history_entry: bool = True) -> None:
        """Set every control, and start computing the new picture."""
        self.values = dict(values)
        self._edits = values.get("edits")
        self._recording = None
        self.inputs["seed"].value = values["seed"]
        for name, control in self.explorer.controls.items():
            if isinstance(control, Timeline):
                self._slider_step = self.inputs[name].value
            else:
                set_widget_value(self.inputs[name], control, values[name])
        self._on_values_change(add_history_entry)
        self.task.start(self._seek())

    def pause(self) -> None:
        """Stop playback at the displayed step. Later fits then run up to this step."""
        if self.is_playing:
            self.values[self.explorer.timeline] = self._displayed_step
            self._on_values_change()
            self.task.start(self._seek())

    def _create_widgets(self) -> None:
        """Create the child widgets, and connect their callbacks."""
        explorer, dispatch = self.explorer, create_loop_dispatcher()
        self.inputs = {
            name: create_control_widget(control, self.values[name])
            for name, control in explorer.controls.items()
        }
        self.play_button = create_button("Play", dispatch(self._toggle_playback), "vem-primary")
        self._step_button = create_button("Step", dispatch(self._step_forward))
        controls = list(self.inputs.values())
        if explorer.timeline:
            controls.insert(0, create_box("row", self.play_button, self._step_button))
        self.inputs["seed"] = SeedInput(self.values["seed"])
        for widget in self.inputs.values():
            widget.observe(dispatch(self._on_input_change), "value")

        options = [(preset.label, name) for name, preset in explorer.presets.items()]
        self._current_preset = ""  # differs from the menu's value until the user's selection is handled
        self.presets = widgets.Dropdown(options=[("Choose…", ""), *options], description="Show me")
        self.presets.observe(dispatch(self._on_preset_change), "value")
        self.display = Display(lambda *event: dispatch(lambda: self._on_point_move(*event))())
        seed_row = self.inputs["seed"].create_button_row(
            dispatch(lambda: self.set_values(self._initial_values))
        )
        self.children = [
            create_assets_widget(),
            create_header(explorer.title, explorer.question, self.presets if options else None),
            create_box("controls", *controls, seed_row),
            self.display,
        ]

    def _set_playing(self, is_playing: bool) -> None:
        """Set `is_playing`, and the label of the play button with it."""
        self.is_playing = is_playing
        self.play_button.description = "Pause" if is_playing else "Play"

    # Event handlers

    def _on_input_change(self) -> None:
        """Copy changed inputs into `values`, and update the picture, with a new fit only if necessary."""
        timeline = self.explorer.timeline
        changes = self._read_changed_inputs()
        if not changes:
            return
        if timeline in changes:
            self._slider_step = changes[timeline]
            last_step, _ = self.inputs[timeline].stops[-1]
            if self._slider_step == last_step:
                changes[timeline] = None
        self.values |= changes
        self._on_values_change()
        if changes.keys() - {timeline, *self.explorer.view_controls}:
            self._recording = None
        elif timeline not in changes and self.is_playing:
            return  # the running task applies the view controls to its next frame
        self.task.start(self._seek())

    def _read_changed_inputs(self) -> Values:
        """Return the inputs that differ from `values`. Discard edited points if the data set has changed."""
        current = {name: widget.value for name, widget in self.inputs.items()}
        current["seed"] = self.inputs["seed"].number
        previous = self.values | {self.explorer.timeline: self._slider_step}
        changes = {name: value for name, value in current.items() if value != previous[name]}
        if self._edits and any(map(self._selects_data, changes)):
            self._edits = Edits()
        if self._edits is not self.values.get("edits"):
            changes["edits"] = self._edits
        return changes

    def _selects_data(self, control_name: str) -> bool:
        """Return whether changing the control replaces the data set."""
        return control_name == "seed" or getattr(self.explorer.controls[control_name], "new_data", False)

    def _on_values_change(self, add_history_entry: bool = False) -> None:
        """Update the visibility of the controls and the preset menu, and call `on_change`."""
        for name, control in self.explorer.controls.items():
            if isinstance(control, Slider | Choice) and control.when:
                self.inputs[name].layout.display = None if control.when(self.values) else "none"
        if self.presets.value == self._current_preset:  # otherwise the user has just selected another
            self.presets.value = self._current_preset = self.explorer.find_matching_preset(self.values)
        self.on_change(add_history_entry)

    def _on_point_move(self, points: Points, row: int, position: tuple[float, float]) -> None:
        """Apply a dragged or added point to the sliders that it controls, or to the edits of the data."""
        for name, value in zip(points.moves or (), position, strict=False):
            if name is not None:
                self.inputs[name].snap_to(value)
        if points.editable and self._edits is not None:
            # Points that were added since the last picture are not among `points` yet.
            point_count = np.size(points.y) + len(self._edits.added) - self._displayed_added_count
            is_new_point = row == np.size(points.y)
            self._edits = self._edits.move_point(point_count if is_new_point else row, point_count, position)
            self._on_input_change()
        elif self.picture:
            self.display.show(self.picture)  # a released drag handle snaps to the values of its sliders

    def _on_preset_change(self) -> None:
        if self.presets.value != self._current_preset:
            self._current_preset = self.presets.value
            if self._current_preset:
                self.set_values(self.explorer.resolve_values(self._current_preset))

    def _toggle_playback(self) -> None:
        if self.is_playing:
            self.pause()
        else:
            self.values[self.explorer.timeline] = None
            self._set_playing(True)
            self._on_values_change()
            self.task.start(self._play())

    def _step_forward(self) -> None:
        """Move the timeline to the next stored step."""
        if self._recording:
            # Count from the previously requested step, even if its frame has not been drawn yet.
            current_step = self.values[self.explorer.timeline]
            if self.is_playing or current_step is None:
                current_step = self._displayed_step
            later_steps = [step for step in self._recording.steps if step > current_step]
            self.values[self.explorer.timeline] = later_steps[0] if len(later_steps) > 1 else None
            self._on_values_change()
            self.task.start(self._seek())

    # Computing and displaying frames

    def _ensure_recording(self) -> Recording:
        """Return the recording for the current values, creating it if necessary."""
        if self._recording is None:
            SEED.validate("the seed", self.values["seed"])
            self._recording = Recording(self.explorer, self.values)
        return self._recording

    def _get_target_index(self) -> int:
        """Return the index of the frame that `values` selects."""
        return self._ensure_recording().find_frame_index(self.values.get(self.explorer.timeline))

    async def _seek(self) -> None:
        """Compute and display the frame that `values` selects, then start prefetching."""
        if self._recording is None:
            await asyncio.sleep(YIELD_SECONDS)  # a newer value may already be pending
        now = time.perf_counter()  # delay everything but the largest panels, to minimise their latency
        self._next_caption_time = now + CAPTION_INTERVAL_SECONDS / 2
        self._next_full_redraw_time = now + FULL_REDRAW_INTERVAL_SECONDS
        await self._advance_to_frame(self._get_target_index(), FIRST_TIME_SLICE_SECONDS)
        self._set_playing(False)
        if self._partial_picture:
            await asyncio.sleep(FULL_REDRAW_INTERVAL_SECONDS / 6)  # a further slider move cancels this task
            self._finish_redraw()
        self._prefetch_task.start(self._prefetch_pictures(self._ensure_recording()))

    async def _prefetch_pictures(self, recording: Recording) -> None:
        """While the view is idle, cache the pictures of the computed frames, to speed up playback and seeking."""
        await asyncio.sleep(FULL_REDRAW_INTERVAL_SECONDS)
        for index in map(recording.find_frame_index, recording.stops):
            if recording is not self._recording or self.task.is_running or not recording.has_frame(index):
                return
            recording.get_picture(index, self.values)
            await asyncio.sleep(YIELD_SECONDS)

    async def _play(self) -> None:
        """Animate the frames after the displayed one, or all frames if the last one is displayed."""
        recording, timeline = self._ensure_recording(), self.explorer.controls[self.explorer.timeline]
        assert isinstance(timeline, Timeline)
        step = self._displayed_step if self._displayed_step < recording.stops[-1] else -1
        deadline = time.perf_counter()
        while later_steps := [stop for stop in recording.stops if stop > step]:
            step = later_steps[0]
            frame_seconds = max(timeline.seconds / len(recording.stops), MIN_FRAME_SECONDS)
            # Counting from the previous deadline compensates for a late timer, but not for a slow frame.
            deadline = max(deadline + frame_seconds, time.perf_counter())
            await self._advance_to_frame(recording.find_frame_index(step), TIME_SLICE_SECONDS)
            await asyncio.sleep(max(deadline - time.perf_counter(), YIELD_SECONDS))
        self._show_frame(
            recording.find_frame_index(None)
        )  # a view control may have changed during the last sleep
        self._finish_redraw()
        self._set_playing(False)

    async def _advance_to_frame(self, index: int, slice_seconds: float) -> None:
        """Display the frame at `index`. If it takes over `slice_seconds` to compute, display intermediate frames."""
        recording = self._ensure_recording()
        while True:
            deadline = time.perf_counter() + slice_seconds
            while not recording.has_frame(index) and (
                len(recording.frames) < 2 or time.perf_counter() < deadline
            ):
                recording.advance()
            start_time = time.perf_counter()
            self._show_frame(min(index, len(recording.frames) - 1))
            draw_seconds = time.perf_counter() - start_time
            if recording.has_frame(index):
                return
            # Leave the CPU to the server and the browser until the first frame has been painted.
            await asyncio.sleep(FIRST_PAINT_SECONDS if slice_seconds < TIME_SLICE_SECONDS else YIELD_SECONDS)
            self._set_playing(True)
            slice_seconds = max(TIME_SLICE_SECONDS, 3 * draw_seconds)  # spend most of the time on the fit

    def _show_frame(self, index: int) -> None:
        """Display a computed frame. Its caption and small panels are updated only if their intervals have elapsed."""
        recording, timeline = self._ensure_recording(), self.explorer.timeline
        picture, step = recording.get_picture(index, self.values), recording.steps[index]
        code = picture.code or self.explorer.format_code(self.values | ({timeline: step} if timeline else {}))
        self._partial_picture = picture = replace(picture, code=code)
        self._displayed_added_count = len(self.values.get("edits", Edits()).added)
        self._displayed_step = step
        now = time.perf_counter()
        if now > self._next_full_redraw_time or not self.picture or self.picture.grid != picture.grid:
            self._finish_redraw()
        else:
            is_caption_due = now > self._next_caption_time
            self.display.show_largest_panels(picture, update_large_scatters=is_caption_due)
            if is_caption_due:
                self._update_caption_and_timeline(picture)

    def _update_caption_and_timeline(self, picture: Picture) -> None:
        """Update the sentence, the scores and the timeline's slider together, so that they always agree."""
        self.display.show_caption(picture)
        self._next_caption_time = time.perf_counter() + CAPTION_INTERVAL_SECONDS
        slider = self.inputs.get(self.explorer.timeline)
        # If the user has moved the slider in the meantime, that value takes precedence.
        if slider and slider.value == self._slider_step and self._recording:
            self._slider_step = self._displayed_step
            slider.set_stops(self._recording.stops, self._slider_step)
            # Grey the button out at the end. Disabling it would remove the keyboard focus.
            if self._slider_step == self._recording.stops[-1]:
                self._step_button.add_class("vem-inactive")
            else:
                self._step_button.remove_class("vem-inactive")

    def _finish_redraw(self) -> None:
        """Draw all panels and the caption of a partially drawn picture."""
        if self._partial_picture:
            self.display.show(self._partial_picture)
            self._update_caption_and_timeline(self._partial_picture)
            self._partial_picture = None
            self._next_full_redraw_time = time.perf_counter() + FULL_REDRAW_INTERVAL_SECONDS

    def _show_error(self, error: Exception) -> None:
        self._recording = self._partial_picture = None
        self._set_playing(False)
        self.display.show_error(error)

    def _ipython_display_(self) -> None:
        """Display the widget, and then a static image that replaces it when the notebook has no kernel."""
        display(self._repr_mimebundle_() | {"text/plain": ""}, raw=True)
        if self.picture and not is_running_in_voila():  # a Voilà page always has a kernel
            data, metadata = create_static_output(self.explorer.title, self.picture)
            display(data, metadata=metadata, raw=True)
