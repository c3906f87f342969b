"""`vemlib lab`, used in Chromium as a student would."""

import os
import secrets
import shutil
import sys
import time
from pathlib import Path

import nbformat
import pytest
from helpers import browser_utils

from vemlib._utils.paths import NOTEBOOKS_DIRECTORY
from vemlib.course.authoring import sheet, solution_regions, sources
from vemlib.grading import answer_extraction

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def lab(chromium, tmp_path_factory):
    """`vemlib lab`, started from an environment that is not activated, in a directory with other sheets."""
    working_directory = tmp_path_factory.mktemp("clone")
    shutil.copytree(NOTEBOOKS_DIRECTORY / "exercises", working_directory / "exercises")
    search_path = [entry for entry in os.get_exec_path() if Path(entry) != Path(sys.executable).parent]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", os.pathsep.join(search_path))
        with browser_utils.run_jupyterlab(tmp_path_factory.mktemp("lab"), working_directory) as server:
            yield server


@pytest.fixture
def expect():
    from playwright.sync_api import expect  # here, so that this module can skip without Playwright

    return expect


def assert_oversized_upload_is_rejected(page, expect):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload a table").click()
    chooser.value.set_files({"name": "big.csv", "mimeType": "text/csv", "buffer": b"x" * 12_000_000})
    expect(page.get_by_text("limit of 10 MB")).to_be_visible()


def test_oversized_upload_shows_an_error_message(page, lab, expect):
    browser_utils.run_in_lab(page, lab, "dashboard.ipynb")
    page.locator(".vem-bar").get_by_text("Your data").click()
    assert_oversized_upload_is_rejected(page, expect)


def test_voila_extension_rejects_an_oversized_upload_and_shuts_down_its_kernel(page, lab, expect):
    page.goto(f"{lab.url}voila/render/dashboard.ipynb?demo=your-data&token={lab.token}")
    assert_oversized_upload_is_rejected(page, expect)
    with page.expect_response(lambda response: "api/shutdown" in response.url) as response_info:
        page.evaluate("dispatchEvent(new Event('beforeunload'))")
    assert response_info.value.status == 204


def test_voila_extension_typesets_math_and_hides_collapsed_cells(page, lab, expect):
    collapsed = nbformat.v4.new_code_cell("plotting = 2", metadata={"jupyter": {"source_hidden": True}})
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_markdown_cell("$x^2$"), nbformat.v4.new_code_cell("shown = 1"), collapsed]
    )
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, lab.directory / "page.ipynb")
    page.goto(f"{lab.url}voila/render/page.ipynb?token={lab.token}")
    expect(page.locator("mjx-container").first).to_be_visible()
    text = page.locator("body").inner_text()
    assert "shown" in text and "plotting" not in text


def open_workspace(page, lab, path=""):
    page.goto(f"{lab.url}lab/workspaces/{secrets.token_hex(4)}{path}?token={lab.token}")
    page.wait_for_function("window.jupyterapp?.restored.then(() => true)")


def open_terminal_from_launcher(page):
    page.locator(".jp-LauncherCard", has_text="Terminal").click()


def open_terminal_from_menu(page):
    page.get_by_role("menuitem", name="File", exact=True).click()
    page.locator(".lm-Menu").get_by_text("New", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Terminal", exact=True).click()


def run_in_terminal(page, command, output_directory):
    """Return the output of `command`. The terminal is drawn on a canvas, so it is redirected to a file."""
    partial_path, output_path = output_directory / "output.partial", output_directory / "output.txt"
    page.locator(".jp-Terminal .xterm-screen").click()
    page.keyboard.type(f"{command} > '{partial_path}' 2>&1; mv '{partial_path}' '{output_path}'\n")
    deadline = time.monotonic() + browser_utils.TIMEOUT_SECONDS
    while not output_path.exists() and time.monotonic() < deadline:
        page.wait_for_timeout(100)
    return output_path.read_text(encoding="utf-8")


def test_validate_in_the_terminal_runs_the_sheet_instead_of_the_lesson(page, lab, tmp_path):
    open_workspace(page, lab)
    open_terminal_from_launcher(page)
    output = run_in_terminal(page, "vemlib validate 01_curve_fitting.ipynb", tmp_path)
    assert f"0 of 5 questions passed in {lab.directory / 'exercises' / '01_curve_fitting.ipynb'}" in output


def test_a_terminal_from_the_menu_opens_in_the_course_directory(page, lab, tmp_path):
    open_workspace(page, lab)
    open_terminal_from_menu(page)
    assert lab.directory.samefile(run_in_terminal(page, "pwd", tmp_path).strip())


def test_a_terminal_opens_in_the_subdirectory_that_the_file_browser_shows(page, lab, tmp_path):
    open_workspace(page, lab)
    page.locator(".jp-DirListing-item", has_text="exercises").dblclick()
    page.locator(".jp-Launcher-cwd", has_text="exercises").wait_for()
    open_terminal_from_launcher(page)
    assert (lab.directory / "exercises").samefile(run_in_terminal(page, "pwd", tmp_path).strip())


def test_answer_instructions_work_for_consecutive_answers(page, lab, expect):
    project = sheet.load_sheet(sources.SHEET_DIRECTORY / "project.py")
    answers = {
        question.name: f"A bad model adds {question.name}." for question in project.written_questions[:3]
    }
    open_workspace(page, lab, "/tree/exercises/project.ipynb")
    expect(page.locator(".jp-RenderedMarkdown").first).to_contain_text("click its cell once and press Enter")

    placeholder = solution_regions.ANSWER_PLACEHOLDER.strip("*")
    for index, answer in enumerate(answers.values(), start=1):
        cell = page.locator(f'.jp-Cell[data-windowed-list-index="{index}"]')
        cell.locator("em", has_text=placeholder).click()
        page.keyboard.press("Enter")
        expect(cell.locator(".cm-content")).to_be_focused()
        cell.locator(".cm-line", has_text=placeholder).click(click_count=3)
        page.keyboard.type(answer)
        page.keyboard.press("Shift+Enter")
        expect(cell.locator(".jp-RenderedMarkdown")).to_contain_text(answer)

    cells = page.evaluate("jupyterapp.shell.currentWidget.model.toJSON().cells")
    expected_sources = [
        cell.source.replace(
            solution_regions.ANSWER_PLACEHOLDER,
            answers.get(cell.metadata.get("question"), solution_regions.ANSWER_PLACEHOLDER),
        )
        for cell in project.make_blank_notebook().cells
    ]
    assert [cell["source"] for cell in cells] == expected_sources
    extracted = answer_extraction.extract_written_answers(project, cells, [])
    assert {name: extracted[name][0]["source"] for name in answers} == answers
