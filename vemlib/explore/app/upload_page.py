"""The dashboard page that fits the default model to an uploaded table."""

import asyncio
from collections.abc import Callable, Mapping, Set
from enum import Enum
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import ipywidgets as widgets

from vemlib.datasets.real import DATA_DIRECTORY
from vemlib.explore.app.column_selection import MAX_FILE_BYTES, MAX_ROW_COUNT, UploadedTable
from vemlib.explore.app.report import MAX_COMPARISON_ROW_COUNT, Report
from vemlib.explore.controls import SEED, Choice, Values
from vemlib.explore.explorer_spec import Unsuitable
from vemlib.explore.widgets import query_string
from vemlib.explore.widgets.display import Display
from vemlib.explore.widgets.file_widgets import Checklist, UploadButton, format_download_link
from vemlib.explore.widgets.inputs import (
    SeedInput,
    create_box,
    create_control_widget,
    create_header,
    format_alert,
)
from vemlib.explore.widgets.tasks import CancellableThreadCall, LatestTaskRunner, create_loop_dispatcher
from vemlib.likelihoods import LIKELIHOODS

EXAMPLE_PATH = DATA_DIRECTORY / "mcycle.csv"
LIKELIHOOD = Choice("Likelihood", {"": "Automatic"} | {name: name.capitalize() for name in LIKELIHOODS}, "")
# The URL stores these settings, but never the table.
DEFAULT_VALUES: Values = {"likelihood": LIKELIHOOD.value, "seed": SEED.value}
# The menus that resolve an ambiguous number or date format, keyed by the `read_table` option that each one sets.
FORMAT_CHOICES = {
    "decimal": Choice("1,234 is", {None: "Choose…", ".": "over a thousand", ",": "a little over 1"}, None),
    "dayfirst": Choice("01/02 is", {None: "Choose…", True: "1 February", False: "January 2"}, None),
}
UPLOAD_LIMITS_HTML = (
    f"<small>A CSV or Excel file of up to {MAX_FILE_BYTES // 10**6} MB and {MAX_ROW_COUNT:,} rows. "
    "It is sent to the computer that serves this page, and not saved there.</small>"
)
MAX_DISPLAYED_PARSE_ERRORS = 5
PROGRESS_BAR_MAX = 5


class Phase(Enum):
    """A phase of the page's computation, with its value on the progress bar and its status text."""

    READING = 0, "Reading the file"
    FITTING = 1, "Fitting"
    COMPUTING_EFFECTS = 2, "Finding what each input does"
    PREDICTING = 3, "Predicting every row"
    RENDERING = 3, "Drawing the figure"
    COMPARING = 4, "Comparing it with other models"

    def __init__(self, progress: int, label: str) -> None:
        self.progress, self.label = progress, label


class FitSettings(NamedTuple):
    """The user's selections, which determine a `Report` together with the file."""

    target: str | None
    inputs: list[str]
    likelihood: str | None
    seed: Any  # as typed; `Report` validates it


class UploadPage(widgets.Box):
    """A page to upload a table, select its columns, and view and download the fit. It starts with an example file.

    Attributes
    ----------
    task : LatestTaskRunner
        Runs the parsing of the file, and then the computation of the report.
    on_change : callable
        Called when a setting changes, with whether to add a browser history entry.
    """

    def __init__(self) -> None:
        self.on_change: Callable[[bool], None] = lambda add_history_entry: None
        self.task = LatestTaskRunner(self._show_error)
        self._file: UploadedTable | None = None
        self._reader_options: dict[str, Any] = {}
        # This may include the target, which becomes an input if another target is selected.
        self._checked_columns: set[str] = set()
        self._settings: FitSettings | None = None  # of the report that is displayed or being computed
        self._dispatch = create_loop_dispatcher()
        header = create_header(
            "Your data.", "Does the 95% band hold 95% of the rows that the model has never seen?"
        )
        super().__init__(
            [header, self._create_controls(), self._create_report_area()],
            _dom_classes=["vem-explorer", "vem-upload-page"],
        )
        self._dispatch(lambda: self.load_file(EXAMPLE_PATH.name, EXAMPLE_PATH.read_bytes()))()

    def format_query(self, page_name: str) -> str:
        """Return the URL query string that opens the page `page_name` with the current settings."""
        values = {"likelihood": self.likelihood.value, "seed": self.seed.number}
        return query_string.format_query(page_name, values, DEFAULT_VALUES)

    def apply_query(self, preset: None, fields: Mapping[str, str]) -> None:
        """Set the likelihood and the seed from the `fields` of a URL query string. This page has no presets."""
        values = query_string.parse_query(fields, {"likelihood": LIKELIHOOD}, DEFAULT_VALUES)
        self.likelihood.value, self.seed.value = values["likelihood"], values["seed"]

    def load_file(self, name: str, content: bytes | None) -> None:
        """Discard the previous file and start parsing this one. `content` is None if it was too large to send."""
        self._file_name, self._file_content = name, content
        self._reader_options = {}
        self._file_label.value = f"<b>{escape(name)}</b>"
        for menu in self.format_menus.values():
            menu.value, menu.layout.display = None, "none"
        self._start_parsing()

    # Layout

    def _create_controls(self) -> widgets.Box:
        """Create the input widgets, connect their callbacks, and return their container."""
        dispatch = self._dispatch
        self.upload = UploadButton(
            MAX_FILE_BYTES, lambda name, content: dispatch(lambda: self.load_file(name, content))()
        )
        self._file_label = widgets.HTML()
        self.format_menus = {
            option: create_control_widget(choice, None) for option, choice in FORMAT_CHOICES.items()
        }
        self.target = widgets.Dropdown(description="Predict")
        self.columns = Checklist(description="From")
        self.likelihood = create_control_widget(LIKELIHOOD, LIKELIHOOD.value)
        self.seed = SeedInput(0)
        for widget in (self.target, self.columns, self.likelihood, self.seed):
            widget.observe(dispatch(self._on_settings_change), "value")
        for menu in self.format_menus.values():
            menu.observe(dispatch(self._on_format_change), "value")
        return create_box(
            "controls",
            self.upload,
            widgets.HTML(UPLOAD_LIMITS_HTML),
            self._file_label,
            *self.format_menus.values(),
            self.target,
            self.columns,
            self.likelihood,
            self.seed.create_button_row(on_reset=dispatch(lambda: self.apply_query(None, {}))),
        )

    def _create_report_area(self) -> widgets.Box:
        """Create the output widgets, and return their container."""
        self.display, self.effects = Display(), Display()
        self.status = widgets.HTML(_dom_classes=["vem-status"])
        self.notes = widgets.HTML(_dom_classes=["vem-notes"])
        self.downloads = widgets.HTML(_dom_classes=["vem-downloads"])
        self.comparison = widgets.HTML(_dom_classes=["vem-comparison"])
        status_row = create_box("row", self.status, self.downloads)
        return create_box("report", status_row, self.notes, self.display, self.comparison, self.effects)

    # Event handlers

    def _on_format_change(self) -> None:
        """Parse the file again with the selected number and date formats, keeping the column selection."""
        options = {option: menu.value for option, menu in self.format_menus.items() if menu.value is not None}
        if options != self._reader_options:
            self._reader_options = options
            usable_columns = {item["name"] for item in self.columns.items if item["usable"]}
            self._start_parsing(self.target.value, usable_columns - set(self.columns.value))

    def _on_settings_change(self) -> None:
        """Update the list of inputs, and start a new report if the settings differ from the current report's."""
        self.on_change(False)
        if not self._file:
            return
        target, previous_target = self.target.value, None
        if self._settings:
            previous_target = self._settings.target
            # The checklist never has the target checked, so the target's state is carried over.
            self._checked_columns = set(self.columns.value) | (self._checked_columns & {previous_target})
        if target != previous_target:
            self.columns.items = _make_checklist_items(self._file, target)
        inputs = [name for name in self._file.columns if name in self._checked_columns and name != target]
        self.columns.value = inputs
        settings = FitSettings(target, inputs, self.likelihood.value or None, self.seed.number)
        if settings != self._settings:
            self._settings = settings
            self._clear_results()
            self.task.start(self._compute_report(self._file, settings))

    # Background tasks

    def _start_parsing(self, target: str | None = None, unchecked_columns: Set[str] = frozenset()) -> None:
        """Clear the page, and run `_parse_file` in place of the current task."""
        self._file = self._settings = None
        self.notes.value = ""
        self.target.options, self.columns.items = (), []
        self._clear_results()
        self.task.start(self._parse_file(target, unchecked_columns))

    async def _parse_file(self, target: str | None, unchecked_columns: Set[str]) -> None:
        """Parse the file, select `target` if possible and the default inputs except `unchecked_columns`, then fit."""
        self._show_progress(Phase.READING)
        file = await CancellableThreadCall().run(
            lambda: UploadedTable.from_bytes(self._file_name, self._file_content, **self._reader_options)
        )
        for option in file.table.doubts.values():
            self.format_menus[option].layout.display = None
        errors = [f"{name!r} is not used: {error}." for name, error in file.table.faults.items()]
        notes = [*file.table.notes, *errors[:MAX_DISPLAYED_PARSE_ERRORS]]
        self.notes.value = "".join(f"<p>{escape(note)}</p>" for note in notes)
        self.target.options = file.target_candidates
        self.target.value = target if target in file.target_candidates else file.default_target
        default_inputs = {*file.select_default_inputs(self.target.value), *file.select_default_inputs(None)}
        self._checked_columns = default_inputs - set(unchecked_columns)
        self._file = file
        asyncio.get_running_loop().call_soon(self._on_settings_change)

    async def _compute_report(self, file: UploadedTable, settings: FitSettings) -> None:
        """Compute the parts of the report on a worker thread, and display each as soon as it is ready."""
        if settings.target is None:
            raise Unsuitable("A column of numbers is needed to predict, but the file has none.")
        call = CancellableThreadCall()
        report = Report(
            file, settings.inputs, settings.target, settings.likelihood, settings.seed, call.check_cancelled
        )

        async def run_phase(phase: Phase, compute: Callable[[], Any]) -> Any:
            return await call.run(compute, lambda: self._show_progress(phase, call.check_count))

        self.display.show(await run_phase(Phase.FITTING, lambda: report.evaluation_picture))
        effects = await run_phase(Phase.COMPUTING_EFFECTS, lambda: report.effects_picture)
        self.effects.layout.display = None
        self.effects.show(effects)

        predictions = await run_phase(Phase.PREDICTING, lambda: report.predictions_csv)
        image = await run_phase(Phase.RENDERING, lambda: report.image_file)
        stem = Path(file.name).stem
        links = [
            format_download_link("Download predictions", f"{stem}-predictions.csv", predictions),
            format_download_link("Download figure", f"{stem}-fit.{image.extension}", image.content),
        ]
        self.downloads.value = "".join(links)

        try:
            table_html = (await run_phase(Phase.COMPARING, lambda: report.comparison))._repr_html_()
        except ValueError as error:  # the other results remain valid
            table_html = format_alert(f"No comparison: {error}")
        title = "Beside other models"
        if len(report.labelled_rows) > MAX_COMPARISON_ROW_COUNT:
            title += f", on a random {MAX_COMPARISON_ROW_COUNT:,} rows"
        self.comparison.value = f"<b>{title}</b>{table_html}"
        self.status.value = ""

    def _show_progress(self, phase: Phase, iteration_count: int = 0) -> None:
        text = phase.label
        if phase in (Phase.FITTING, Phase.COMPARING) and iteration_count > 0:
            text += f": {iteration_count:,} iterations so far"
        bar = f'<progress aria-label="Progress" value="{phase.progress}" max="{PROGRESS_BAR_MAX}"></progress>'
        self.status.value = f"{bar} {text}…"

    def _clear_results(self) -> None:
        self.downloads.value = self.comparison.value = self.status.value = ""
        self.effects.layout.display = "none"
        self.display.clear()

    def _show_error(self, error: Exception) -> None:
        self._clear_results()
        self.display.show_error(error)


def _make_checklist_items(file: UploadedTable, target: str | None) -> list[dict[str, Any]]:
    """Return a `Checklist` item for each column of `file`. The item of `target` is disabled."""
    return [
        {
            "name": name,
            "usable": column.usable and name != target,
            "note": f"the target: {column.note}" if name == target else column.note,
        }
        for name, column in file.columns.items()
    ]
