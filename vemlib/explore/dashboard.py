"""The dashboard: one page per explorer, grouped into tabs called stages, and a page for uploaded data."""

import asyncio
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

import ipywidgets as widgets
from anywidget import AnyWidget

from vemlib import explore
from vemlib._utils.paths import NOTEBOOKS_DIRECTORY
from vemlib.explore._explorer import Explorer
from vemlib.explore.app.plugin_loader import EXPLORERS_ENVIRONMENT_VARIABLE, Stages, load_plugin_stages
from vemlib.explore.widgets.inputs import create_box, create_button, format_alert, read_asset
from vemlib.explore.widgets.page_assets import create_assets_widget, is_running_in_voila
from vemlib.explore.widgets.tasks import create_loop_dispatcher
from vemlib.explore.widgets.view import View

__all__ = ["Dashboard"]

DEFAULT_PAGE = "vem"  # the page that opens by default
UPLOAD_PAGE = "your_data"

# For each stage, the names of its pages and the number of each page's lesson.
STAGES = {
    "V-EM": {"vem": 9},
    "Curve fitting": {"curve_fitting": 1, "regularisation": 2, "cross_validation": 3},
    "Probability": {"bayesian": 4, "two_networks": 5},
    "Collapse": {"pinned_point": 6, "collapse": 6},
    "The bound": {"mean_field": 7, "updates": 8, "tails": 8},
    "Real data": {"real_data": 10},
    "Remedy": {"remedy": 11, "posterior": 12},
    "Rivals": {"rivals": 13, "committee": 14},
    "Your data": {UPLOAD_PAGE: 14},
}
LESSON_NUMBER_BY_PAGE = {name: lesson for pages in STAGES.values() for name, lesson in pages.items()}

RESERVED_QUERY_FIELDS = {"demo", "theme"}
# Browsers ignore a page that replaces its URL on every animation frame.
URL_UPDATE_INTERVAL_SECONDS = 0.2


class Route(NamedTuple):
    """The page, and the preset if any, that the `demo` field of a URL selects."""

    page: str
    preset: str | None = None


class LessonLink(NamedTuple):
    """The link from a page to its lesson's notebook. Both fields are empty if the page has no lesson."""

    label: str = ""
    file_name: str = ""


class AddressBar(AnyWidget):
    """A widget that reads and writes the query string of the browser's URL.

    `on_navigate` receives the query string when the page loads, and after the Back or Forward button.
    """

    _esm = read_asset("query_string.js")

    def __init__(self, on_navigate: Callable[[str], None]) -> None:
        super().__init__()
        self.on_msg(lambda _widget, query, _buffers: on_navigate(query))
        self._pending_message: dict[str, Any] | None = None

    def set_query(self, query: str, lesson_link: LessonLink, add_history_entry: bool) -> None:
        """Update the URL and the lesson link. Updates that add no history entry are throttled."""
        message = {"query": query, "lesson": tuple(lesson_link), "addHistoryEntry": add_history_entry}
        if add_history_entry:
            self.flush()
            self.send(message)
            return
        if not self._pending_message:
            asyncio.get_running_loop().call_later(URL_UPDATE_INTERVAL_SECONDS, self.flush)
        self._pending_message = message

    def flush(self) -> None:
        """Send the pending throttled update, if there is one."""
        if self._pending_message:
            self.send(self._pending_message)
        self._pending_message = None


class Dashboard(widgets.Box):
    """The dashboard widget. Each page is created when it is first opened, and keeps its settings afterwards.

    Parameters
    ----------
    stages : dict of lists of Explorer, optional
        Additional tabs, keyed by label, which follow the course's. By default, those of `vemlib app --explorers`.

    Examples
    --------
    >>> from vemlib.explore.dashboard import Dashboard
    >>> dashboard = Dashboard().visit()  # as a cell's last line, it appears
    >>> list(dashboard.pages)
    ['vem']
    """

    def __init__(self, stages: Stages | None = None) -> None:
        if stages is None:
            plugin_path = os.environ.get(EXPLORERS_ENVIRONMENT_VARIABLE)
            stages = load_plugin_stages(Path(plugin_path)) if plugin_path else {}
        self._plugins = validate_plugin_pages(stages)
        self._page_names_by_stage = {stage: list(names) for stage, names in STAGES.items()}
        for stage, explorers in stages.items():
            self._page_names_by_stage[stage] = [explorer.name for explorer in explorers]
        self.pages: dict[str, Any] = {}
        self._dispatch = create_loop_dispatcher()
        self._stage_tabs = {
            stage: self._create_tab(stage, names[0]) for stage, names in self._page_names_by_stage.items()
        }
        self._page_tabs: dict[str, widgets.Button] = {}
        self._address_bar = AddressBar(lambda query: self._dispatch(partial(self.apply_query, query))())
        self._stage_tab_row = create_box("bar", widgets.HTML("<b>vemlib</b>"), *self._stage_tabs.values())
        self._alert = widgets.HTML()
        self._page_tab_row = create_box("topics")
        self._page_container = create_box("pages")
        super().__init__(
            [
                create_assets_widget(),
                self._stage_tab_row,
                self._alert,
                self._page_tab_row,
                self._page_container,
            ]
        )
        self.add_class("vem-dashboard")
        self._show_page(DEFAULT_PAGE, blocking=True)  # a preheated kernel does this before the first request

    def visit(self) -> "Dashboard":
        """Return the dashboard. Under Voilà, also synchronise its page and settings with the browser's URL."""
        if is_running_in_voila():  # JupyterLab manages its own URL
            self._page_container.add_class("vem-unvisited")
            self._stage_tab_row.children += (create_box("links", self._address_bar),)
        return self

    def apply_query(self, query: str) -> None:
        """Open the page and apply the settings that a URL query string specifies. Display an alert if it is invalid."""
        fields = dict(parse_qsl(query.removeprefix("?"), keep_blank_values=True))
        demo = fields.get("demo", DEFAULT_PAGE)
        route = find_route(demo, self._plugins)
        page_name = route.page if route else DEFAULT_PAGE
        self._show_page(page_name)
        try:
            if route is None:
                raise ValueError(f"there is no demonstration called {demo!r}")
            self.pages[page_name].apply_query(route.preset, fields)
        except ValueError as error:
            self._alert.value = format_alert(f"This link cannot be followed: {error!s:.200}.")
        self._page_container.remove_class("vem-unvisited")
        self._update_url(page_name, add_history_entry=False)
        self._address_bar.flush()  # a delayed update could overwrite the next history entry after Forward

    def open_page(self, name: str) -> None:
        """Display the page called `name`, and add it to the browser's history."""
        self._show_page(name)
        self._update_url(name, add_history_entry=True)

    def _show_page(self, name: str, blocking: bool = False) -> None:
        """Display a page, creating it if necessary. If `blocking`, compute a new page's picture before returning."""
        if name not in self.pages:
            self.pages[name] = _create_page(name, blocking, self._plugins)
            self.pages[name].on_change = partial(self._update_url, name)
        self._current_page_name = name
        for other_name in self.pages.keys() - {name}:
            self.pages[other_name].layout.display = "none"
        self.pages[name].layout.display = None  # last, or the browser would briefly display two pages
        self._page_container.children = list(self.pages.values())
        self._update_tabs(name)
        self._lesson_link = _find_lesson_link(name)
        self._alert.value = ""

    def _update_tabs(self, page_name: str) -> None:
        """Highlight the tabs of `page_name`. A stage with several pages has a second row of tabs."""
        stage = next(stage for stage, names in self._page_names_by_stage.items() if page_name in names)
        stage_pages = self._page_names_by_stage[stage]
        tab_names = stage_pages if len(stage_pages) > 1 else []
        for name in tab_names:
            if name not in self._page_tabs:
                label = _get_explorer(name, self._plugins).title.rstrip(".")
                self._page_tabs[name] = self._create_tab(label, name)
        self._page_tab_row.children = [self._page_tabs[name] for name in tab_names]
        active_tabs = (self._stage_tabs[stage], self._page_tabs.get(page_name))
        for tab in [*self._stage_tabs.values(), *self._page_tabs.values()]:
            if tab in active_tabs:
                tab.add_class("vem-open")
            else:
                tab.remove_class("vem-open")

    def _update_url(self, page_name: str, add_history_entry: bool) -> None:
        """Write the settings of `page_name` to the URL, if it is the current page."""
        if page_name == self._current_page_name:
            query = self.pages[page_name].format_query(page_name)
            self._address_bar.set_query(query, self._lesson_link, add_history_entry)

    def _create_tab(self, label: str, page_name: str) -> widgets.Button:
        return create_button(label, self._dispatch(lambda: self.open_page(page_name)))


def find_route(demo: str, plugins: Mapping[str, Explorer] | None = None) -> Route | None:
    """Return the route for `demo`, which is the name of a page or of a preset, or None if it is neither."""
    plugins = plugins or {}
    page_names = [*LESSON_NUMBER_BY_PAGE, *plugins]
    normalised_name = demo.replace("-", "_")
    is_page_name = normalised_name in page_names
    for page in [normalised_name] if is_page_name else page_names:
        if page != UPLOAD_PAGE and demo in _get_explorer(page, plugins).presets:
            return Route(page, demo)
    return Route(normalised_name) if is_page_name else None


def validate_plugin_pages(stages: Stages) -> dict[str, Explorer]:
    """Return the explorers of custom `stages` by name. Raise a ValueError if one is invalid or a name conflicts."""
    if not isinstance(stages, Mapping) or not all(_is_valid_stage(*stage) for stage in stages.items()):
        raise ValueError(
            f'stages must map labels to lists of explorers, as in {{"Growth": [heights]}}, not {stages!r:.200}'
        )
    plugins: dict[str, Explorer] = {}
    for label in stages:
        if label in STAGES:
            raise ValueError(f"the dashboard already has a stage called {label!r}: choose another label")
    for explorers in stages.values():
        for explorer in explorers:
            _check_url_names(explorer, plugins)
            _check_presets(explorer)
            plugins[explorer.name] = explorer
    return plugins


def _is_valid_stage(label: object, explorers: object) -> bool:
    """Return whether `label` is a string and `explorers` is a non-empty sequence of explorers."""
    return (
        isinstance(label, str) and isinstance(explorers, Sequence) and set(map(type, explorers)) == {Explorer}
    )


def _check_url_names(explorer: Explorer, plugins: Mapping[str, Explorer]) -> None:
    """Raise a ValueError if the name of `explorer`, or of one of its presets or controls, is ambiguous in a URL."""
    page_by_demo_name = {
        name: page for page in [*LESSON_NUMBER_BY_PAGE, *plugins] for name in _get_demo_names(page, plugins)
    }
    new_names = _get_demo_names(explorer.name, {explorer.name: explorer})
    if conflicts := new_names & page_by_demo_name.keys():
        name = min(conflicts)
        raise ValueError(
            f"the explorer {explorer.name} or one of its presets is called {name!r}, "
            f"but that name already selects the page {page_by_demo_name[name]}: rename it"
        )
    if reserved_names := explorer.controls.keys() & RESERVED_QUERY_FIELDS:
        raise ValueError(
            f"{explorer.name} has a control called {min(reserved_names)!r}, "
            "which is a reserved field of the URL query string: rename it"
        )


def _check_presets(explorer: Explorer) -> None:
    """Raise a ValueError if a preset of `explorer` has an invalid control value."""
    for preset in explorer.presets:
        try:
            explorer.resolve_values(preset)
        except ValueError as error:
            raise ValueError(f"in the preset {preset!r} of {explorer.name}, {error}") from None


def _get_demo_names(page: str, plugins: Mapping[str, Explorer]) -> set[str]:
    """Return the values of the URL field `demo` that select `page`, with hyphens replaced by underscores."""
    is_upload_page = page == UPLOAD_PAGE and page not in plugins
    presets = [] if is_upload_page else _get_explorer(page, plugins).presets
    return {name.replace("-", "_") for name in [page, *presets]}


def _get_explorer(name: str, plugins: Mapping[str, Explorer]) -> Explorer:
    """Return the custom or built-in explorer called `name`."""
    return plugins[name] if name in plugins else getattr(explore, name)


def _find_lesson_link(page_name: str) -> LessonLink:
    """Return the link to a page's lesson. A custom page has none."""
    if page_name not in LESSON_NUMBER_BY_PAGE:
        return LessonLink()
    number = LESSON_NUMBER_BY_PAGE[page_name]
    file_name = "".join(path.name for path in NOTEBOOKS_DIRECTORY.glob(f"{number:02}_*.ipynb"))
    return LessonLink(f"Lesson {number}", file_name)


def _create_page(name: str, blocking: bool, plugins: Mapping[str, Explorer]) -> Any:
    """Return the widget of the page `name`: an `UploadPage`, or a `View`, to which `blocking` is passed."""
    if name == UPLOAD_PAGE:
        from vemlib.explore.app.upload_page import UploadPage  # deferred, because it imports matplotlib

        return UploadPage()
    explorer = _get_explorer(name, plugins)
    return View(explorer, explorer.resolve_values(), blocking)
