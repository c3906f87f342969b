"""Find a student's copy of an exercise sheet, and list the questions that it should contain."""

import os
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from vemlib.course.authoring import sources

MAX_SEARCH_DEPTH = 3  # reaches a checkout's notebooks/exercises from the checkout's parent directory


def find_sheet(name: str) -> Path:
    """Return the path of the sheet with the path, file name or number `name`.

    The name of a lesson resolves to the lesson's sheet. Raise `ValueError` unless exactly one sheet matches.
    """
    path = Path(name).resolve()
    if path.is_file():
        candidate_groups = [[path], list(path.parent.glob(f"exercises/*{path.suffix}"))]
        name = path.name
    else:
        candidate_groups = list_candidate_groups(Path.cwd())
    for candidates in candidate_groups:
        matches = sorted(
            candidate
            for candidate in candidates
            if matches_name(candidate, name) and has_questions(read_notebook(candidate))
        )
        if len(matches) > 1:
            heading = f"{name!r} matches {len(matches)} sheets. Give the path of one:"
            raise ValueError("\n  ".join([heading, *map(str, matches)]))
        if matches:
            return matches[0]
    raise ValueError(f"found no exercise sheet called {name!r}. Give its path, such as exercises/NAME.ipynb")


def list_candidate_groups(directory: Path) -> list[list[Path]]:
    """Return groups of notebooks in search order: those under `directory`, then each ancestor's exercises."""
    ancestor_groups = [list(ancestor.glob("exercises/*.ipynb")) for ancestor in directory.parents]
    return [list(walk_notebooks(directory)), *ancestor_groups]


def walk_notebooks(root: Path) -> Iterator[Path]:
    """Yield the notebooks down to `MAX_SEARCH_DEPTH` under `root`, except in hidden or solutions directories."""
    for directory, subdirectory_names, file_names in os.walk(root):
        if len(Path(directory).relative_to(root).parts) == MAX_SEARCH_DEPTH:
            subdirectory_names.clear()
        subdirectory_names[:] = [name for name in subdirectory_names if not name.startswith(".")]
        if Path(directory).name != "solutions":
            yield from (Path(directory, name) for name in file_names if name.endswith(".ipynb"))


def matches_name(path: Path, name: str) -> bool:
    """Return whether `name` is the number of the notebook at `path`, or the trailing components of `path`."""
    path_suffix = f"/{Path(name).as_posix().removesuffix('.ipynb')}.ipynb"
    return path.as_posix().endswith(path_suffix) or (name.isdigit() and path.name.startswith(f"{name:0>2}_"))


def read_notebook(path: Path) -> NotebookNode:
    """Read the notebook at `path`, or raise `ValueError` if it is malformed."""
    try:
        return nbformat.read(path, as_version=4)
    except (ValueError, AttributeError, TypeError, nbformat.ValidationError):
        raise ValueError(f"{path} is not a notebook that Jupyter can read") from None


def has_questions(notebook: NotebookNode) -> bool:
    """Return whether `notebook` has a checked or a written question. A lesson has neither."""
    return bool(
        get_expected_questions(notebook)
        or sources.list_checked_questions(notebook)
        or get_written_questions(notebook)
    )


def get_written_questions(notebook: NotebookNode) -> list[str]:
    """Return the names of the manually graded questions that the metadata of `notebook` lists."""
    return notebook.metadata.get("vemlib", {}).get("written", [])


def get_expected_questions(notebook: NotebookNode) -> list[str] | None:
    """Return the names of the checked questions that `notebook` had when distributed, or None if unknown."""
    listed_questions = notebook.metadata.get("vemlib", {}).get("questions")
    if listed_questions is not None:
        return listed_questions
    # Sheets built by vemlib 0.1.0 lack that metadata, but a course sheet can be identified by its title.
    original = find_course_sheet_by_title(notebook)
    if original is None:
        return None
    added_later = {cell.metadata.get("question") for cell in original.cells if cell.metadata.get("added")}
    never_distributed = added_later.difference(sources.list_checked_questions(notebook))
    return [
        name for name in sources.list_checked_questions(original) if name not in never_distributed
    ] or None


def find_course_sheet_by_title(notebook: NotebookNode) -> NotebookNode | None:
    """Return the source of the course sheet whose first line starts a cell of `notebook`, or None."""
    first_lines = {sources.quote_first_line(cell.source) for cell in notebook.cells}
    for course_sheet in map(sources.read_source, sources.list_sources(sources.SHEET_DIRECTORY)):
        if sources.quote_first_line(course_sheet.cells[0].source) in first_lines:
            return course_sheet
    return None
