"""Find the notebooks' sources, which are jupytext files in the percent format, and read them."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import jupytext
import nbformat
from nbformat import NotebookNode

from vemlib._utils.paths import NOTEBOOKS_DIRECTORY

SOURCE_DIRECTORY = NOTEBOOKS_DIRECTORY / "src"
SHEET_DIRECTORY = SOURCE_DIRECTORY / "sheets"

CELL_ID_LENGTH = 12
GENERATED_ID_PATTERN = re.compile(rf"[0-9a-f]{{{CELL_ID_LENGTH}}}")
COLLAPSED_TAGS = {"claim", "figure"}
JUPYTEXT_LAYOUT_KEYS = ("lines_to_next_cell", "lines_to_end_of_cell_marker", "cell_marker")
KERNEL_METADATA = {
    "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


def find_sources(name: str, directory: Path = SOURCE_DIRECTORY) -> list[Path]:
    """Return the sources that match `name`: a path, or a file stem or number (such as 03) under `directory`."""
    path = Path(name)
    if path.suffix == ".py" and path.is_file():
        return [path.resolve()]
    candidates = list_sources(directory)
    matches = [source for source in candidates if name in (source.stem, source.stem.partition("_")[0])]
    if not matches:
        valid_names = ", ".join(sorted({source.stem for source in candidates}))
        raise ValueError(f"{name} is neither the path of a source (a .py file) nor one of: {valid_names}")
    return matches


def list_sources(directory: Path = SOURCE_DIRECTORY) -> list[Path]:
    """Return the sorted paths of the sources in `directory` and its subdirectories."""
    return sorted(path for path in directory.rglob("*.py") if ".ipynb_checkpoints" not in path.parts)


def read_source(source: Path) -> NotebookNode:
    """Return the notebook that `source` defines, with its includes expanded and without outputs."""
    parsed = parse_source(source)
    cells: list[NotebookNode] = []
    for cell in parsed.cells:
        if "include" in cell.metadata:
            cells.extend(expand_include(cell, source.parent))
        else:
            cells.append(cell)
    return create_notebook(cells, parsed.metadata)


def expand_include(include_cell: NotebookNode, directory: Path) -> list[NotebookNode]:
    """Return the cells of the sections that the text of `include_cell` lists by name.

    Its `include` metadata names their source: a file in `directory`, or else one of the course's sources.
    """
    source_name = include_cell.metadata["include"]
    local_source = directory / f"{source_name}.py"
    source = local_source if local_source.is_file() else find_sources(str(source_name))[0]
    sections = read_named_sections(source)
    requested_names = include_cell.source.replace("#", " ").split()
    unknown_names = [name for name in requested_names if name not in sections]
    if unknown_names or not requested_names:
        request = ", ".join(unknown_names) or "nothing"
        raise ValueError(f"cannot include {request} from {source.name}, which has: {', '.join(sections)}")
    return [cell for name in requested_names for cell in sections[name]]


def read_named_sections(source: Path) -> dict[str, list[NotebookNode]]:
    """Return the sections of `source` by name. A section is a named cell and the unnamed cells after it."""
    sections: dict[str, list[NotebookNode]] = {}
    current_section: list[NotebookNode] = []
    for cell in parse_source(source).cells:
        if "name" in cell.metadata:
            # Remove the name from the cell, because the including source may use the same name.
            current_section = sections.setdefault(cell.metadata.pop("name"), [])
        if "include" in cell.metadata:
            current_section = []  # includes are not transitive, so one ends the section
        else:
            current_section.append(cell)
    return sections


def parse_source(source: Path) -> NotebookNode:
    """Parse `source` with jupytext, without expanding its includes."""
    notebook = jupytext.reads(source.read_text(encoding="utf-8-sig"), fmt="py:percent")
    notebook.metadata.pop("jupytext", None)
    for cell in notebook.cells:
        if header := cell.metadata.get("incorrectly_encoded_metadata"):
            raise ValueError(f'cannot read the cell header `# %% {header}`: write key="value", as in JSON')
        for key in JUPYTEXT_LAYOUT_KEYS:
            cell.metadata.pop(key, None)
        if COLLAPSED_TAGS & get_tags(cell):
            cell.metadata["jupyter"] = {"source_hidden": True}
    return notebook


def create_notebook(cells: Sequence[NotebookNode], metadata: dict) -> NotebookNode:
    """Return a notebook of copies of `cells`. A cell's ID depends only on its text, so diffs stay small."""
    notebook = nbformat.v4.new_notebook(metadata=nbformat.from_dict({**metadata, **KERNEL_METADATA}))
    notebook.cells = [
        nbformat.from_dict({**cell, "id": cell_id})
        for cell, cell_id in zip(cells, generate_cell_ids(cells), strict=True)
    ]
    return notebook


def generate_cell_ids(cells: Sequence[NotebookNode]) -> Iterator[str]:
    """Yield an ID for each cell: a hash of its text and of how often that text has occurred so far."""
    occurrence_counts: Counter[str] = Counter()
    for cell in cells:
        occurrence_counts[cell.source] += 1
        digest = hashlib.sha256(f"{occurrence_counts[cell.source]} {cell.source}".encode()).hexdigest()
        yield digest[:CELL_ID_LENGTH]


def has_generated_id(cell: NotebookNode) -> bool:
    """Return whether the ID of `cell` has the format of `generate_cell_ids`, which Jupyter's IDs do not."""
    return bool(GENERATED_ID_PATTERN.fullmatch(cell.get("id", "")))


def is_edited(notebook: NotebookNode) -> bool:
    """Return whether a built notebook has a non-empty cell whose ID no longer matches its text."""
    pairs = zip(notebook.cells, generate_cell_ids(notebook.cells), strict=True)
    return any(cell.source.strip() and cell.get("id") != expected_id for cell, expected_id in pairs)


def get_tags(cell: NotebookNode) -> set[str]:
    """Return the tags in the metadata of `cell`."""
    return set(cell.metadata.get("tags", []))


def get_code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    """Return the code cells of `notebook`, in order."""
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def list_checked_questions(notebook: NotebookNode) -> list[str]:
    """Return the distinct question names in the metadata of the code cells of `notebook`, in order."""
    names = (cell.metadata.get("question") for cell in get_code_cells(notebook))
    return list(dict.fromkeys(filter(None, names)))


def quote_first_line(code: str) -> str:
    """Return a cell's first line in backticks, truncated to 60 characters, to identify the cell in a message."""
    line = code.strip().partition("\n")[0]
    return f"`{line}`" if len(line) <= 60 else f"`{line[:57]}...`"
