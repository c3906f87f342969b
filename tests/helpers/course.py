"""Fixture paths and helper functions for the course and grading tests."""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from vemlib.course.authoring import sheet, sources
from vemlib.grading import notebook_reader

FORMAT_1 = Path(__file__).parents[1] / "course" / "format_1"
HOMEWORK = Path(__file__).parents[2] / "docs" / "homework" / "laplace.py"
TIMEOUT_SECONDS = 900  # only a hang should reach it

SHEET_SOURCE, COMPLETED_SHEET = FORMAT_1 / "line.py", FORMAT_1 / "filled_in.ipynb"
# The code cells of the completed sheet, and a name for each.
COMPLETED_CELLS = list(notebook_reader.read_notebook(COMPLETED_SHEET).code_by_cell_number.values())
SETUP, DOUBLE, CHECK_DOUBLE, HALVE, CHECK_HALVE, TALLEST, CHECK_TALLEST, LETTER, CHECK_LETTER = (
    COMPLETED_CELLS
)
BLANK_CELLS = [
    cell.source for cell in sources.get_code_cells(sheet.load_sheet(SHEET_SOURCE).make_blank_notebook())
]

UNINTERRUPTIBLE_LOOP = (
    "import time\nwhile True:\n    try:\n        time.sleep(99)\n    except BaseException:\n        pass"
)


def replace_cell(old, *new):
    """Return the code cells of the completed sheet, with the cell `old` replaced by the cells `new`."""
    index = COMPLETED_CELLS.index(old)
    return [*COMPLETED_CELLS[:index], *new, *COMPLETED_CELLS[index + 1 :]]


def run_vemlib(*arguments, cwd=None):
    """Run the `vemlib` command in a subprocess, and return its `CompletedProcess` with the captured output."""
    command = [sys.executable, "-X", "utf8", "-m", "vemlib", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", timeout=TIMEOUT_SECONDS)


def run_nbval(notebook_path, directory):
    """Run a copy of a notebook in `directory` under plain nbval. Return each code cell's failure, or None."""
    shutil.copy(notebook_path, directory)
    command = [sys.executable, "-m", "pytest", "-p", "nbval.plugin", "--nbval-lax", "--nbval-current-env"]
    command += ["--color=no", "--junitxml=report.xml", notebook_path.name]
    environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}  # the other plugins only slow startup
    process = subprocess.run(
        command,
        cwd=directory,
        env=environment,
        capture_output=True,
        errors="replace",
        timeout=TIMEOUT_SECONDS,
    )
    assert process.returncode in (0, 1), process.stdout + process.stderr
    test_cases = ElementTree.parse(directory / "report.xml").iter("testcase")
    return [next((child.text or child.tag for child in test_case), None) for test_case in test_cases]


def read_marks_table(path):
    """Return the rows of the CSV table of marks at `path`, keyed by student."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row.pop("student"): row for row in csv.DictReader(file)}
