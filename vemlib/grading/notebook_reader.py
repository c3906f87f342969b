"""Read the cells of a submitted notebook, or of its export as a Python script."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jupytext

from vemlib.course.authoring import statements
from vemlib.grading.submitted_files import MAX_FILE_BYTES

# A cell in the JSON form of a notebook. Its "source" is always a string. Any other key may be missing or malformed.
NotebookCell = dict[str, Any]

MAX_CODE_CHARACTERS = 1_000_000
MAX_STATEMENT_FRAGMENTS = 8  # the cells into which blank lines may have split one statement of a script
CELL_MARKER_PATTERN = re.compile(r"^# ?(%%(\s|$)|In\[[\d ]*\])", re.MULTILINE)
# A paragraph that consists only of comment lines, which is how a script export writes a Markdown cell.
COMMENT_PARAGRAPH_PATTERN = re.compile(r"(?:\A|(?<=\n\n))((?:#.*(?:\n|\Z))+)(?=\n|\Z)")


@dataclass(frozen=True)
class SubmittedNotebook:
    """A student's copy of a sheet."""

    cells: list[NotebookCell]
    listed_questions: list[str] = field(default_factory=list)  # the question names in the notebook's metadata

    @property
    def code_by_cell_number(self) -> dict[int, str]:
        """The source of each code cell, by its number among all cells, starting at 1."""
        numbered_cells = enumerate(self.cells, start=1)
        return {number: cell["source"] for number, cell in numbered_cells if is_code_cell(cell)}


def is_code_cell(cell: NotebookCell) -> bool:
    return cell.get("cell_type") == "code"


def read_notebook(path: Path) -> SubmittedNotebook:
    """Read a notebook or a script. Raise a `ValueError` if the file is invalid or too large.

    The message does not name the file, because the caller adds the name that the student gave it.
    """
    check_file(path)
    is_script = path.suffix.lower() == ".py"
    try:
        document = parse_script(path) if is_script else json.loads(path.read_bytes())
        cells = [{**cell, "source": "".join(cell.get("source") or "")} for cell in document["cells"]]
    except OSError as error:
        raise ValueError(f"it cannot be read ({error.strerror})") from None
    except Exception:
        raise ValueError("it is empty, truncated or not a notebook") from None
    code_length = sum(len(cell["source"]) for cell in cells if is_code_cell(cell))
    if code_length > MAX_CODE_CHARACTERS:
        raise ValueError(
            f"it has {code_length:,} characters of code, which exceeds the limit of {MAX_CODE_CHARACTERS:,}"
        )
    if is_script:
        join_split_statements(cells)
    return SubmittedNotebook(cells, get_listed_questions(document))


def check_file(path: Path) -> None:
    """Raise a `ValueError` unless `path` is a regular file of at most `MAX_FILE_BYTES`."""
    if path.is_symlink() or not path.is_file():
        raise ValueError("it is a link or a device, not a regular file")
    size = path.stat().st_size
    if size > MAX_FILE_BYTES:
        raise ValueError(
            f"it is {size / 10**6:g} MB, which exceeds the limit of {MAX_FILE_BYTES // 10**6} MB"
        )


def get_listed_questions(document: dict[str, Any]) -> list[str]:
    """Return the question names in a notebook's metadata, ignoring metadata that is malformed."""
    names = []
    for key in ("questions", "written"):
        match document.get("metadata"):
            case {"vemlib": dict(settings)} if isinstance(settings.get(key), list):
                names += settings[key]
    return names


def parse_script(path: Path) -> dict[str, Any]:
    """Split a script into cells at its cell markers, or else at blank lines. No comment becomes a magic."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    # Without an explicit format, jupytext takes two lines of hashes for a format in which strings are Markdown.
    format_name = "percent" if CELL_MARKER_PATTERN.search(text) else "light"
    return jupytext.reads(text, fmt={"extension": ".py", "format_name": format_name, "comment_magics": False})


def join_split_statements(cells: list[NotebookCell]) -> None:
    """Join, in place, code cells that are valid Python only together, as when a blank line precedes `else`.

    The first cell of each group gets the joined source, and the others become empty.
    """
    code_cells = [cell for cell in cells if cell["cell_type"] == "code"]
    for index, cell in enumerate(code_cells):
        if not is_valid_python(cell["source"]) and (fragments := find_statement_fragments(code_cells, index)):
            fragments[0]["source"] = join_sources(fragments)
            for fragment in fragments[1:]:
                fragment["source"] = ""


def find_statement_fragments(code_cells: list[NotebookCell], index: int) -> list[NotebookCell]:
    """Return the first run of cells around `index` whose joined source is valid Python, or an empty list.

    A run starts at `index` or at the previous non-empty cell. Shorter runs are tried first.
    """
    earlier_cells = code_cells[max(index - MAX_STATEMENT_FRAGMENTS, 0) : index]
    previous_cell = [cell for cell in earlier_cells if cell["source"]][-1:]
    for length in range(1, MAX_STATEMENT_FRAGMENTS):
        following_cells = code_cells[index : index + length]
        for fragments in (following_cells, previous_cell + following_cells):
            if is_valid_python(join_sources(fragments)):
                return fragments
    return []


def join_sources(cells: list[NotebookCell]) -> str:
    """Return the source text of `cells`, separated by blank lines."""
    return "\n\n".join(cell["source"] for cell in cells)


def is_valid_python(code: str) -> bool:
    """Return whether `code` can be split into statements without a `SyntaxError`."""
    try:
        statements.split_statements(code)
    except SyntaxError:
        return False
    return True


def restore_markdown_cells(script_cells: list[NotebookCell]) -> list[NotebookCell]:
    """Return the cells of a script, with each paragraph of comments converted back to a Markdown cell."""
    cells = []
    for cell in script_cells:
        source = cell["source"].strip("\n")
        parts = COMMENT_PARAGRAPH_PATTERN.split(source) if cell["cell_type"] == "code" else [source]
        for index, part in enumerate(parts):
            if index % 2:  # `split` returns the captured paragraphs at the odd indices
                cells.append({"cell_type": "markdown", "source": re.sub(r"(?m)^# ?", "", part).strip()})
            elif part.strip():
                cells.append(cell | {"source": part.strip("\n")})
    return cells
