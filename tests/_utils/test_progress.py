"""A progress bar is shown in a terminal or a notebook, but not in redirected output."""

import io
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from vemlib.course.kernels import create_kernel_manager

# The mock clock advances 1 s per call, so the fit exceeds the progress bar's delay.
SLOW_FIT_SCRIPT = """
import itertools, unittest.mock, vemlib
with unittest.mock.patch("tqdm.std.time", itertools.count().__next__):
    vemlib.fit([1, 2, 3, 4], [1, 3, 2, 5], "vem", iterations=20)
"""


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_bar_is_written_only_to_terminal(terminal, monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    sys.stderr.isatty = lambda: terminal
    exec(SLOW_FIT_SCRIPT, {})
    assert bool(sys.stderr.getvalue()) == terminal


@pytest.mark.integration
def test_progress_bar_is_shown_in_notebook():
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(SLOW_FIT_SCRIPT)])
    NotebookClient(notebook, km=create_kernel_manager()).execute(cleanup_kc=True)
    assert "%|" in "".join(output.get("text", "") for output in notebook.cells[0].outputs)
