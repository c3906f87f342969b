"""Perform seeded random actions on the dashboard in Chromium, and verify the page after each one.

Usage: python tests/helpers/random_ui_driver.py SEED ACTION_COUNT [EXPLORER ...]

It performs ACTION_COUNT actions on each explorer's page, in a kernel with PYTHONHASHSEED=SEED.
"""

import os
import random
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock
from urllib.parse import parse_qsl, urlsplit

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from helpers import browser_utils, dom_snapshot
from vemlib import explore
from vemlib.explore import Choice, Edits, Points, Slider, Timeline, Toggle, Unsuitable
from vemlib.explore.dashboard import STAGES, UPLOAD_PAGE, find_route
from vemlib.explore.explorer_spec import Recording
from vemlib.explore.widgets import query_string

STAGE_AND_INDEX_BY_PAGE = {
    name: (stage, index) for stage, names in STAGES.items() for index, name in enumerate(names)
}
VIEWPORT_SIZES = [(1280, 720), (1920, 1080), (1024, 768), (820, 1180), (390, 844)]
# Records the value to which the user moves a slider, before a running fit changes it.
RECORD_INPUT_SCRIPT = "addEventListener('input', event => { window.lastInput = event.target.ariaValueText })"
DEFAULT_TIMEOUT_SECONDS = 240  # the MCMC explorer is slow on a loaded machine
STABLE_SECONDS = 1.5  # a page that has not changed for this long is considered idle


class RandomUiDriver:
    """Perform actions on the dashboard, and independently track the control values that should result."""

    def __init__(self, page, url, seed, timeout_seconds=DEFAULT_TIMEOUT_SECONDS):
        self.page = page
        self.random = random.Random(seed)
        self.timeout_seconds = timeout_seconds
        self.page_name = "vem"
        self.values_by_page = {}
        self.action_log = []
        self.page_errors = []
        self.snapshot = None
        self.current_step = self.timeline_stops = None
        self._recording = self._recording_key = None
        page.on("pageerror", lambda error: self.page_errors.append(error.stack))
        page.add_init_script(RECORD_INPUT_SCRIPT)
        page.goto(url)
        self.wait_for_expected_state()

    @property
    def explorer(self):
        return getattr(explore, self.page_name)

    @property
    def values(self):
        """The expected control values of the current page."""
        return self.values_by_page.setdefault(self.page_name, self.explorer.resolve_values())

    @property
    def recent_actions(self):
        return self.action_log[-12:]

    def exercise_pages(self, page_names, action_count):
        """Open the pages in random order, and perform and verify `action_count` random actions on each."""
        for name in self.random.sample(page_names, len(page_names)):
            self.open_page(name)
            self.wait_for_expected_state()
            for _ in range(action_count):
                self.perform_random_action()
                self.wait_for_expected_state()

    def perform_random_action(self):
        # Repeating an action in the list increases its probability.
        actions = [self.select_preset, self.change_control] * 3 + [self.change_controls_rapidly] * 2
        actions += [self.click_new_sample, self.click_reset]
        actions.append(self.random.choice([self.reload, self.resize_viewport, self.navigate_away_and_back]))
        if not self.snapshot["error"]:
            if self.explorer.timeline:
                actions += [self.move_timeline, self.click_step, self.click_play] * 2
            if "edits" in self.values:
                actions.append(self.add_point)
        action = self.random.choice(actions)
        self.action_log.append(action.__name__)
        previous_values = dict(self.values)
        action()
        if self.values == previous_values:  # the old picture would pass, although the page may be refitting
            self.wait_until_stable()

    # Verification

    def wait_for_expected_state(self):
        """Wait until the page matches `values`. On timeout, raise the last mismatch."""
        deadline = time.monotonic() + self.timeout_seconds
        while True:
            try:
                self.snapshot = dom_snapshot.take_snapshot(self.page)
                assert self.snapshot, "no explorer is visible"
                self._assert_snapshot_matches()
                break
            except (AssertionError, LookupError, ValueError) as mismatch:
                if time.monotonic() > deadline:
                    mismatch.add_note(f"On {self.page_name}, with {self.values}, after {self.recent_actions}")
                    raise
                self.page.wait_for_timeout(1000 * browser_utils.POLL_INTERVAL_SECONDS)
        assert not self.page_errors, (self.page_errors, self.recent_actions)

    def _assert_snapshot_matches(self):
        explorer, values, snapshot = self.explorer, self.values, self.snapshot
        dom_snapshot.assert_controls_match(snapshot, explorer, values)
        assert self.parse_url() == (self.page_name, values), self.page.url
        assert snapshot["playLabel"] in (None, "Play")
        try:
            recording = self.get_recording()
            index = recording.compute_up_to(recording.find_frame_index(values.get(explorer.timeline)))
        except Unsuitable as error:
            self._recording = self._recording_key = None
            assert snapshot["error"] == str(error)
            assert not snapshot["plots"]
            return
        dom_snapshot.assert_picture_matches(snapshot, recording.get_picture(index, values))
        if explorer.timeline:
            self.current_step = recording.steps[index]
            self._assert_timeline_matches(recording)

    def _assert_timeline_matches(self, recording):
        """Assert that the timeline's slider is at `current_step`, and store its stops in `timeline_stops`."""
        timeline = self.explorer.controls[self.explorer.timeline]
        slider = self.snapshot["sliders"][timeline.label]
        stops = sorted({*timeline.steps(self.values), self.current_step})
        if slider["maxIndex"] != len(stops) - 1 or self.values[self.explorer.timeline] is None:
            # The page has reached the end of the run, which may have stopped early.
            last_index = recording.compute_up_to(len(recording.steps))
            last_step = recording.steps[last_index]
            stops = [stop for stop in stops if stop < last_step] + [last_step]
        dom_snapshot.assert_slider_matches(slider, stops, self.current_step)
        self.timeline_stops = stops

    def get_recording(self):
        """Return a cached recording for `values`, computed in this process and not in the page's kernel."""
        explorer = self.explorer
        excluded_names = {explorer.timeline, *explorer.view_controls}
        key = (
            self.page_name,
            {name: value for name, value in self.values.items() if name not in excluded_names},
        )
        if key != self._recording_key or self._recording_skips(self.values.get(explorer.timeline)):
            self._recording, self._recording_key = Recording(explorer, self.values), key
        return self._recording

    def _recording_skips(self, step):
        return step is not None and step < self._recording.steps[-1] and step not in self._recording.steps

    def parse_url(self):
        """Return the page name and the control values that the browser's URL specifies."""
        fields = dict(parse_qsl(urlsplit(self.page.url).query, keep_blank_values=True))
        route = find_route(fields["demo"])
        explorer = getattr(explore, route.page)
        defaults = explorer.resolve_values(route.preset)
        return route.page, query_string.parse_query(fields, explorer.controls, defaults)

    def get_url_value(self, name):
        _, values = self.parse_url()
        return values[name]

    def wait_until(self, condition):
        description = f"a response to {self.recent_actions}"
        browser_utils.wait_until(self.page, condition, description, self.timeout_seconds)

    def wait_until_stable(self):
        """Wait until the page has not been playing, and its URL has not changed, for `STABLE_SECONDS`."""
        previous_state, last_change_time = None, time.monotonic()

        def is_stable():
            nonlocal previous_state, last_change_time
            snapshot = dom_snapshot.take_snapshot(self.page)
            play_label = snapshot and snapshot["playLabel"]
            state = play_label, self.page.url
            if state != previous_state or not snapshot or play_label == "Pause":
                previous_state, last_change_time = state, time.monotonic()
            return time.monotonic() - last_change_time > STABLE_SECONDS

        self.wait_until(is_stable)

    def adopt_final_step(self):
        """Wait until the timeline stops, and accept its position as the expected value."""
        self.wait_until_stable()
        self.values[self.explorer.timeline] = self.get_url_value(self.explorer.timeline)

    # Actions

    def locate(self, role, name):
        return self.page.locator(".vem-explorer:visible").get_by_role(role, name=name, exact=True)

    def open_page(self, name):
        self.action_log.append(f"open {name}")
        stage, index = STAGE_AND_INDEX_BY_PAGE[name]
        browser_utils.open_page(self.page, stage)
        if index:
            browser_utils.open_page(self.page, stage, index)
        self.page_name = name

    def select_preset(self, name=None):
        """Select the preset `name`, or a random one that is not already selected."""
        presets = self.explorer.presets
        if name is None:
            selected_label = self.snapshot["menus"]["Show me"]
            name = self.random.choice(
                [key for key, preset in presets.items() if preset.label != selected_label]
            )
        self.action_log.append(name)
        self.locate("combobox", "Show me").select_option(label=presets[name].label)
        self.values_by_page[self.page_name] = self.explorer.resolve_values(name)

    def change_control(self, unconditional_only=False):
        """Change a random visible control other than the timeline. If `unconditional_only`, it has no `when`."""

        def is_eligible(control):
            if isinstance(control, Slider | Choice) and control.when:
                return not unconditional_only and control.when(self.values)
            return not isinstance(control, Timeline)

        controls = self.explorer.controls
        name = self.random.choice([name for name, control in controls.items() if is_eligible(control)])
        control = controls[name]
        if isinstance(control, Slider):
            displayed_value = self.move_slider(control.label)
            self.values[name] = min(control.stops, key=lambda stop: abs(stop - displayed_value))
        elif isinstance(control, Toggle):
            self.locate("checkbox", control.label).click()
            self.values[name] = not self.values[name]
        else:
            other_options = [option for option in control.stops if option != self.values[name]]
            self.select_option(name, self.random.choice(other_options))
        self.action_log.append(f"{name}={self.values[name]}")

    def select_option(self, name, value):
        control = self.explorer.controls[name]
        self.locate("combobox", control.label).select_option(
            label=dom_snapshot.get_option_label(control, value)
        )
        self.values[name] = value
        if control.new_data:
            self.clear_expected_edits()

    def change_controls_rapidly(self):
        """Change several controls without waiting for the page to respond."""
        for _ in range(self.random.randint(2, 5)):
            self.change_control(unconditional_only=True)

    def move_slider(self, label):
        """Move a slider by a random click, drag or key sequence, and return the value that this selected."""
        slider = self.locate("slider", label)
        slider.evaluate("slider => { window.lastInput = slider.ariaValueText }")
        method = self.random.choice(["click", "drag", "keys"])
        if method == "keys":
            for key in self.random.choices(["ArrowLeft", "ArrowRight", "Home", "End"], [4, 4, 1, 1], k=3):
                slider.press(key)
        else:
            fractions = [self.random.random() for _ in range(1 if method == "click" else 3)]
            browser_utils.drag_slider(self.page, label, *fractions)
        return dom_snapshot.parse_displayed_number(self.page.evaluate("lastInput"))

    def move_timeline(self):
        step = int(self.move_slider(self.explorer.controls[self.explorer.timeline].label))
        self.action_log.append(f"to {step}")
        if step == self.current_step:  # the slider may have moved away and back
            self.adopt_final_step()
        else:
            self.set_expected_step(step)

    def set_expected_step(self, step):
        self.values[self.explorer.timeline] = None if step == self.timeline_stops[-1] else step

    def click_step(self):
        """Click the Step button one to three times."""
        timeline, last_step = self.explorer.controls[self.explorer.timeline], self.timeline_stops[-1]
        steps = range(last_step + 1) if timeline.every else self.timeline_stops
        for _ in range(self.random.randint(1, 3)):
            self.locate("button", "Step").click()
            self.current_step = next((step for step in steps if step > self.current_step), last_step)
            if (
                self.current_step > 500
            ):  # late steps are slow, and a click would count from an intermediate frame
                self.wait_until(self._has_finished_step)
        self.set_expected_step(self.current_step)

    def _has_finished_step(self):
        is_requested = self.get_url_value(self.explorer.timeline) in (self.current_step, None)
        return is_requested and dom_snapshot.take_snapshot(self.page)["playLabel"] == "Play"

    def click_play(self):
        """Start playback. After a random delay, let it finish, pause it, or change a control."""
        timeline = self.explorer.timeline
        self.locate("button", "Play").click()
        self.values[timeline] = None
        self.wait_until(lambda: self.get_url_value(timeline) is None)
        self.page.wait_for_timeout(self.random.uniform(200, 600))
        next_action = self.random.choice(["wait", "pause", "pause", "control"])
        self.action_log.append(next_action)
        if next_action == "control":
            self.change_control(unconditional_only=True)
        elif next_action == "pause":  # if playback has already ended, this restarts it
            self.page.locator(".vem-explorer:visible .vem-primary").click()
        self.adopt_final_step()
        assert next_action == "pause" or self.values[timeline] is None

    def add_point(self):
        """Click far from the existing points, and assert that a point is added at the pointer's position."""
        recording = self.get_recording()
        index = recording.find_frame_index(self.values.get(self.explorer.timeline))
        panel = recording.get_picture(index, self.values).panels[0]
        [points] = [mark for mark in panel.marks if isinstance(mark, Points) and mark.editable]
        x, y = panel.compute_axes_coordinates(points)
        candidates = [(self.random.uniform(0.15, 0.85), self.random.uniform(0.15, 0.85)) for _ in range(20)]
        click_x, click_y = max(
            candidates, key=lambda point: ((x - point[0]) ** 2 + (y - point[1]) ** 2).min()
        )
        plot_area = self.page.locator(".vem-explorer:visible .plotarea_events").first
        box = plot_area.bounding_box()
        plot_area.click(
            position={"x": click_x * box["width"], "y": (1 - click_y) * box["height"]}, force=True
        )
        self.wait_until(lambda: self.get_url_value("edits") != self.values["edits"])
        self.values["edits"] = self.get_url_value("edits")
        added_x, added_y = self.values["edits"].added[-1]
        assert abs(panel.x.to_axes_coordinates(added_x) - click_x) < 0.02
        assert abs(panel.y.to_axes_coordinates(added_y) - click_y) < 0.02

    def clear_expected_edits(self):
        if "edits" in self.values:
            self.values["edits"] = Edits()

    def click_new_sample(self):
        self.locate("button", "New sample").click()
        self.values["seed"] += 1
        self.clear_expected_edits()

    def click_reset(self):
        self.locate("button", "Reset").click()
        del self.values_by_page[self.page_name]

    def reload(self):
        self.page.reload()
        self.values_by_page = {self.page_name: self.values}

    def resize_viewport(self):
        width, height = self.random.choice(VIEWPORT_SIZES)
        self.page.set_viewport_size({"width": width, "height": height})

    def navigate_away_and_back(self):
        """Open the first page of another stage, and return with the browser's Back button."""
        original_page = self.page_name
        other_pages = [
            next(iter(names))
            for names in STAGES.values()
            if original_page not in names and UPLOAD_PAGE not in names
        ]
        self.open_page(self.random.choice(other_pages))
        self.wait_for_expected_state()
        self.page.go_back()
        self.page_name = original_page


@contextmanager
def start_driver(browser, directory, seed, **options):
    """Start a dashboard with PYTHONHASHSEED=`seed`, and yield a driver on it. On failure, save a screenshot."""
    with (
        mock.patch.dict(os.environ, PYTHONHASHSEED=str(seed)),
        browser_utils.run_dashboard(directory, "--pool_size=1") as server,
    ):
        page, _ = browser_utils.create_page(browser)
        try:
            yield RandomUiDriver(page, server.url, seed, **options)
        except Exception:
            page.screenshot(path=Path(tempfile.gettempdir(), f"vemlib-random-ui-{seed}.png"))
            raise
        finally:
            page.context.close()


def main():
    from playwright.sync_api import sync_playwright

    seed, action_count = map(int, sys.argv[1:3])
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as directory:
        browser = browser_utils.launch_chromium(playwright)
        with start_driver(browser, Path(directory), seed, timeout_seconds=30) as driver:
            driver.exercise_pages(sys.argv[3:] or explore.names(), action_count)
    print(f"Seed {seed}: {action_count} actions on each page, with no mismatch.")


if __name__ == "__main__":
    main()
