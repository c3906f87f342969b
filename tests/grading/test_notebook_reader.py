"""Reading notebooks and scripts, and splitting their cells into statements."""

import ast
import json

import jupytext
import nbformat
import pytest
from helpers.course import (
    COMPLETED_CELLS,
    COMPLETED_SHEET,
    DOUBLE,
    LETTER,
    SHEET_SOURCE,
    replace_cell,
)
from helpers.grading import DEFAULT_LIMITS
from hypothesis import given, settings
from hypothesis import strategies as st
from nbconvert import PythonExporter

from vemlib.course.authoring import sheet, sources, statements
from vemlib.grading import autograder, code_cells, notebook_reader

SHEET = sheet.load_sheet(SHEET_SOURCE)


def test_code_is_read_despite_malformed_outputs_and_from_a_script(tmp_path):
    notebook = nbformat.read(COMPLETED_SHEET, as_version=4)
    malformed = {
        "cells": [
            {"cell_type": cell.cell_type, "source": cell.source, "outputs": 3} for cell in notebook.cells
        ]
    }
    (tmp_path / "a.ipynb.txt").write_text(json.dumps(malformed), encoding="utf-8-sig")
    assert (
        list(notebook_reader.read_notebook(tmp_path / "a.ipynb.txt").code_by_cell_number.values())
        == COMPLETED_CELLS
    )
    (tmp_path / "b.py").write_text(f"# %%\n{DOUBLE}\n\n# %%\n{LETTER}\n", encoding="utf-8")
    assert list(notebook_reader.read_notebook(tmp_path / "b.py").code_by_cell_number.values()) == [
        DOUBLE,
        LETTER,
    ]


MAGIC_LIKE_COMMENTS = [
    "# copy the array",
    "# cd",
    "# ls",
    "# what?",
    "# ?why",
    "# !important",
    "# %d is",
    "# x = !y",
]
EXPORTERS = {
    "jupytext": lambda notebook: jupytext.writes(notebook, fmt="py:percent"),
    "light": lambda notebook: jupytext.writes(notebook, fmt="py:light"),
    "nbconvert": lambda notebook: PythonExporter().from_notebook_node(notebook)[0],
    "VS Code": lambda notebook: "".join(f"# %%\n{cell.source}\n\n" for cell in notebook.cells),
    "Colab": lambda notebook: "\n\n".join(
        ['"""a.ipynb\n\nMade by Colab.\n"""', "!pip install x", *(cell.source for cell in notebook.cells)]
    ),
}


@pytest.mark.integration
@pytest.mark.parametrize("exporter", EXPORTERS)
def test_a_script_export_keeps_comments_and_confines_a_syntax_error_to_its_cell(tmp_path, exporter):
    letter = "\n".join([*MAGIC_LIKE_COMMENTS, "if False:\n    pass\n\nelse:\n    letter = [\n\n'c',\n\n][0]"])
    cells = replace_cell(LETTER, "print(this is not Python", letter)
    notebook = nbformat.v4.new_notebook(
        cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=sources.KERNEL_METADATA
    )
    (tmp_path / "a.py").write_bytes(EXPORTERS[exporter](notebook).encode() + "\n# Größe".encode("latin-1"))
    code = notebook_reader.read_notebook(tmp_path / "a.py").code_by_cell_number
    result = autograder.grade_code(SHEET, code, DEFAULT_LIMITS, lambda: None)
    assert list(result.hints.values()) == [None] * 4
    assert [note.split()[-1] for note in result.notes] == ["SyntaxError"]


SCRIPT_COMMENTS = ["# %%", "# In[1]:", "# + 1", "# -", "# ---", "#" * 30, "# region", "# a: b: c"]
SCRIPT_STATEMENTS = [
    "x = 1",
    "def f():\n\n# cd\n    pass",
    "try:\n    x\n\nfinally:\n    y",
    "s = '''\n\n# ls\n'''",
]
SCRIPT_LINES = [*MAGIC_LIKE_COMMENTS, "", "", *SCRIPT_COMMENTS, *SCRIPT_STATEMENTS]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(SCRIPT_LINES), max_size=12))
def test_a_script_has_the_statements_that_python_finds(tmp_path_factory, lines):
    path = tmp_path_factory.getbasetemp() / "script.py"
    path.write_text("\n".join(lines), encoding="utf-8")
    parsed = [
        statement
        for code in notebook_reader.read_notebook(path).code_by_cell_number.values()
        for statement in statements.split_statements(code)
    ]
    assert parsed == list(map(ast.unparse, ast.parse("\n".join(lines)).body))


def test_a_script_keeps_its_written_answers(tmp_path):
    (tmp_path / "a.py").write_text('# %% [markdown] question="why"\n# copy it\n# %d\n', encoding="utf-8")
    [cell] = notebook_reader.read_notebook(tmp_path / "a.py").cells
    assert (cell["source"], cell["metadata"]["question"]) == ("copy it\n%d", "why")


@pytest.mark.parametrize(
    "content", ["", "[]", "null", '{"cells": 3}', '{"cells": [3]}', pytest.param("[" * 100_000, id="deep")]
)
def test_a_file_that_is_not_a_notebook_is_rejected(tmp_path, content):
    (tmp_path / "a.ipynb").write_text(content, encoding="utf-8")
    with pytest.raises(ValueError, match="not a notebook"):
        notebook_reader.read_notebook(tmp_path / "a.ipynb")


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(max_size=30))
def test_any_cell_source_yields_valid_statements_or_an_error(text):
    [cell] = code_cells.parse_code_cells(SHEET, {1: text})
    assert not (cell.errors and cell.statements)
    code_cells.find_bound_names(cell.statements)  # raises unless the statements are valid Python
