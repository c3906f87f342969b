"""`vemlib build`: build each notebook from its jupytext source."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import nbformat
from nbformat import NotebookNode

from vemlib.course.authoring import execution, sheet, sources

MAX_NOTEBOOK_BYTES = 600_000  # a lesson must load quickly in a repository's web view


@dataclass(frozen=True)
class Target:
    """A notebook to build: its output path, and its contents before execution."""

    path: Path
    notebook: NotebookNode
    stores_outputs: bool  # whether the build executes the notebook
    exercise_sheet: sheet.Sheet | None = None  # set for a blank sheet and for its solution

    @property
    def is_blank_sheet(self) -> bool:
        """Whether this is the version of a sheet that students fill in."""
        return self.exercise_sheet is not None and not self.stores_outputs


class CellInputs(NamedTuple):
    """The properties of a code cell that determine its stored outputs."""

    source: str
    alt_text: str | None
    tags: set[str]


def build_all(names: Sequence[str], force: bool = False) -> int:
    """Build the sources in `names`, or all of the course's if it is empty, and return an exit status."""
    if names:
        selected_sources = [source for name in names for source in sources.find_sources(name)]
    else:
        selected_sources = sources.list_sources()
    exit_status = 0
    for source in dict.fromkeys(selected_sources):
        try:
            build_source(source, force)
        except ValueError as error:
            exit_status = 1
            print(f"{source}: {error}", file=sys.stderr)
    return exit_status


def build_source(source: Path, force: bool) -> None:
    """Build the notebooks of `source`, and print the paths that were written."""
    written_paths = [target.path for target in list_targets(source) if build_notebook(target, force)]
    print("\n".join(f"wrote {path}" for path in written_paths) or f"up to date: {source}", flush=True)


def list_targets(source: Path) -> list[Target]:
    """Return the notebooks to build from `source`: one for a lesson, or a sheet's solution and blank version."""
    notebook = sources.read_source(source)
    directory = get_output_directory(source)
    file_name = f"{source.stem}.ipynb"
    if not sheet.is_sheet(notebook):
        is_dashboard = source == sources.SOURCE_DIRECTORY / "dashboard.py"
        return [Target(directory / file_name, notebook, stores_outputs=not is_dashboard)]
    exercise_sheet = sheet.load_sheet(source)
    solution, blank = exercise_sheet.make_solution_notebook(), exercise_sheet.make_blank_notebook()
    # The solution is built first, so that no blank sheet is written if the solution fails its own checks.
    return [
        Target(
            directory / "solutions" / file_name, solution, stores_outputs=True, exercise_sheet=exercise_sheet
        ),
        Target(
            directory / "exercises" / file_name, blank, stores_outputs=False, exercise_sheet=exercise_sheet
        ),
    ]


def get_output_directory(source: Path) -> Path:
    """Return the directory to build `source` into: under `notebooks` for the course's, or else its own."""
    directory = source.parent
    if directory == sources.SHEET_DIRECTORY:
        return sources.NOTEBOOKS_DIRECTORY
    if directory.is_relative_to(sources.SOURCE_DIRECTORY):
        return sources.NOTEBOOKS_DIRECTORY / directory.relative_to(sources.SOURCE_DIRECTORY)
    return directory


def build_notebook(target: Target, force: bool = False) -> bool:
    """Write the notebook of `target` if it is out of date or `force` is true, and return whether it was written.

    The outputs of the previous build are reused if the code is unchanged, unless `force` is true.
    """
    notebook = nbformat.from_dict(target.notebook)
    previous = read_previous_build(target, force)
    target.path.parent.mkdir(parents=True, exist_ok=True)
    if target.exercise_sheet:
        target.exercise_sheet.copy_files(target.path.parent)
    if previous and is_up_to_date(previous, notebook):
        return False
    if target.stores_outputs:
        if previous and can_reuse_outputs(previous, notebook):
            copy_outputs(previous, notebook)
        else:
            execution.execute_notebook(notebook, target.path.parent)
    byte_count = target.path.write_bytes(f"{nbformat.writes(notebook)}\n".encode())
    if byte_count >= MAX_NOTEBOOK_BYTES:
        warning = f"{target.path} is {byte_count // 1000} kB: keep it under {MAX_NOTEBOOK_BYTES // 1000} kB"
        print(warning, file=sys.stderr)
    return True


def read_previous_build(target: Target, force: bool) -> NotebookNode | None:
    """Return the notebook at `target.path`, or None if there is none or `force` is true.

    Raise `ValueError` if it is unreadable or was edited after it was built. `force` suppresses that error
    except for a blank sheet, which may contain a student's work.
    """
    if not target.path.exists() or (force and not target.is_blank_sheet):
        return None
    try:
        previous = nbformat.read(target.path, as_version=4)
        is_edited = sources.is_edited(previous)
    except (ValueError, AttributeError, nbformat.ValidationError):
        is_edited = True
    if is_edited:
        remedy = "Move it" if target.is_blank_sheet else "Move it, or discard the edits with --force"
        raise ValueError(f"{target.path} was edited after it was built, so it is not overwritten. {remedy}")
    return None if force else previous


def is_up_to_date(previous: NotebookNode, notebook: NotebookNode) -> bool:
    """Return whether two notebooks are equal apart from their outputs and execution counts."""

    def get_cell_contents(cells: list[NotebookNode]) -> list[dict]:
        return [{key: cell.get(key) for key in ("id", "cell_type", "source", "metadata")} for cell in cells]

    has_equal_cells = get_cell_contents(previous.cells) == get_cell_contents(notebook.cells)
    return has_equal_cells and previous.metadata == notebook.metadata


def can_reuse_outputs(previous: NotebookNode, notebook: NotebookNode) -> bool:
    """Return whether the outputs of the `previous` build are valid for `notebook`."""
    # Jupyter rewrites `language_info` when it saves a notebook, and the outputs are then not the build's.
    if previous.metadata.get("language_info") != notebook.metadata.get("language_info"):
        return False
    return list_cell_inputs(previous) == list_cell_inputs(notebook)


def list_cell_inputs(notebook: NotebookNode) -> list[CellInputs]:
    """Return the properties that determine the outputs of each code cell."""
    return [
        CellInputs(cell.source, cell.metadata.get("alt"), sources.get_tags(cell))
        for cell in sources.get_code_cells(notebook)
    ]


def copy_outputs(previous: NotebookNode, notebook: NotebookNode) -> None:
    """Copy the outputs and execution counts from the code cells of `previous` to those of `notebook`."""
    cell_pairs = zip(sources.get_code_cells(previous), sources.get_code_cells(notebook), strict=True)
    for previous_cell, cell in cell_pairs:
        cell.update(outputs=previous_cell.outputs, execution_count=previous_cell.execution_count)
