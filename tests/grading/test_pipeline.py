"""Grading a directory of submissions of the sheet in format_1."""

import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import Future

import nbformat
import psutil
import pytest
from helpers.course import (
    BLANK_CELLS,
    CHECK_HALVE,
    COMPLETED_CELLS,
    COMPLETED_SHEET,
    DOUBLE,
    FORMAT_1,
    HALVE,
    SHEET_SOURCE,
    TIMEOUT_SECONDS,
    UNINTERRUPTIBLE_LOOP,
    read_marks_table,
    replace_cell,
    run_nbval,
    run_vemlib,
)

from vemlib.course.authoring import sheet
from vemlib.grading import grade_table, reports
from vemlib.grading.batch_grading import get_worker_result
from vemlib.grading.grade_store import GradeStore
from vemlib.grading.models import StudentRecord
from vemlib.grading.question_extraction import extract_questions


def write_notebook(path, cells):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"cells": [{"cell_type": "code", "source": code} for code in cells]}), "utf-8")


@pytest.mark.integration
def test_a_sheet_filled_in_under_format_1_still_validates(tmp_path):
    shutil.copy(FORMAT_1 / "heights.csv", tmp_path)
    assert run_nbval(COMPLETED_SHEET, tmp_path) == [None] * len(COMPLETED_CELLS)


@pytest.mark.integration
def test_every_file_gets_a_row_and_feedback(tmp_path):
    shutil.copy(COMPLETED_SHEET, tmp_path / "Zoë Müller.ipynb")
    write_notebook(tmp_path / "late" / "=1+1.ipynb", replace_cell(DOUBLE, "def double(x):\n    return x * x"))
    write_notebook(tmp_path / "007.ipynb", BLANK_CELLS)
    write_notebook(tmp_path / ".ipynb_checkpoints" / "007-checkpoint.ipynb", COMPLETED_CELLS)
    (tmp_path / "007.pdf").write_bytes(b"%PDF\xff")
    (tmp_path / "=truncated.ipynb").write_bytes(COMPLETED_SHEET.read_bytes()[:500])
    (tmp_path / "marks.csv").write_text("edited by hand", encoding="utf-8")

    run = run_vemlib("grade", SHEET_SOURCE, ".", "--out", "marks.csv", "--timeout", 120, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert (tmp_path / "marks.old1.csv").read_text(encoding="utf-8") == "edited by hand"
    table = read_marks_table(tmp_path / "marks.csv")
    totals = {student: row["total"] for student, row in table.items()}
    assert totals == {"'007": "0", "'=truncated": "0", "late/=1+1": "2.5", "Zoë Müller": "7.5"}
    assert list(table["late/=1+1"].items())[:4] == [
        ("double", "0"),
        ("halve", "2"),
        ("tallest", "0"),
        ("letter", "0.5"),
    ]
    assert "broken file" in table["'=truncated"]["note"] and "no answers" in table["'007"]["note"]
    feedback = tmp_path / "marks_feedback"
    assert len(list(feedback.rglob("*.txt"))) == 4
    assert "That is the square." in (feedback / "late" / "=1+1.txt").read_text(encoding="utf-8")


@pytest.mark.integration
@pytest.mark.parametrize(
    ("old", "new", "expected_message"),
    [
        ("x * 0.5", "x * 0.4", "solution does not get full marks"),
        (
            '### BEGIN SOLUTION\nletter = "c"\n### END SOLUTION',
            'letter = "c"',
            "would get the marks for: letter",
        ),
    ],
)
def test_an_invalid_sheet_is_rejected_before_any_grading(
    tmp_path, run_grade_command, capsys, old, new, expected_message
):
    source = shutil.copytree(FORMAT_1, tmp_path / "sheet") / "line.py"
    source.write_text(source.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    write_notebook(tmp_path / "class" / "anna.ipynb", COMPLETED_CELLS)
    assert run_grade_command(source, "class") == 1
    assert expected_message in capsys.readouterr().err
    assert not (tmp_path / "marks.csv").exists()


@pytest.mark.integration
@pytest.mark.parametrize("stop_method", ["terminate", "kill"])
def test_an_interrupted_run_keeps_its_marks_and_leaves_no_kernel(tmp_path, stop_method):
    started_marker, table = tmp_path / "started", tmp_path / "marks.csv"
    write_notebook(tmp_path / "class" / "anna.ipynb", COMPLETED_CELLS)
    write_notebook(
        tmp_path / "class" / "bo.ipynb", [f"open({str(started_marker)!r}, 'w').close()", UNINTERRUPTIBLE_LOOP]
    )
    command = [sys.executable, "-m", "vemlib", "grade", SHEET_SOURCE, "class", "--timeout=900", "--jobs=1"]
    with psutil.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as run:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while (
            not (started_marker.exists() and read_marks_table(table))
            and run.poll() is None
            and time.monotonic() < deadline
        ):
            time.sleep(0.1)
        descendants = run.children(recursive=True)
        getattr(run, stop_method)()
    assert {student: row["total"] for student, row in read_marks_table(table).items()} == {"anna": "7.5"}
    _, remaining_processes = psutil.wait_procs(descendants, timeout=15)
    assert descendants
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in remaining_processes)


def test_a_failure_of_the_grader_is_not_a_mark_of_zero(tmp_path):
    failed_future = Future()
    failed_future.set_exception(OSError("no space left"))
    anna = StudentRecord("anna", "anna", files=("anna.ipynb",), digest="a")
    store = GradeStore(
        tmp_path / "marks.csv", "line", extract_questions(sheet.load_sheet(SHEET_SOURCE)), [anna]
    )
    store.save_result("a", get_worker_result(failed_future))
    reports.ReportWriter(store).export()
    row = read_marks_table(tmp_path / "marks.csv")["anna"]
    assert row["total"] == "" and "NOT MARKED" in row["note"] and not store.has_result("a")


@pytest.mark.integration
def test_an_old_copy_is_graded_on_the_questions_that_it_had(tmp_path, run_grade_command):
    source = shutil.copytree(FORMAT_1, tmp_path / "sheet") / SHEET_SOURCE.name
    source.write_text(
        SHEET_SOURCE.read_text("utf-8").replace('question="halve"', 'question="halve" added=true'), "utf-8"
    )
    old_cells = [cell for cell in COMPLETED_CELLS if cell not in (HALVE, CHECK_HALVE)]
    write_notebook(tmp_path / "in" / "old.ipynb", old_cells)
    write_notebook(tmp_path / "in" / "unchecked.ipynb", replace_cell(CHECK_HALVE))
    deleted = nbformat.v4.new_notebook(
        cells=list(map(nbformat.v4.new_code_cell, old_cells)),
        metadata=sheet.load_sheet(source).solution.metadata,
    )
    nbformat.write(deleted, tmp_path / "in" / "deleted.ipynb")
    assert run_grade_command(source, "in", "--out", "marks.csv") == 0
    table = read_marks_table(tmp_path / "marks.csv")
    assert (table["old"]["halve"], table["deleted"]["halve"]) == ("", "0")
    assert float(table["unchecked"]["halve"]) > 0
    assert [name for name, row in table.items() if "earlier edition" in row["note"]] == ["old"]


@pytest.mark.parametrize(
    "name", ["=cmd()", "+1", "-x", "@a", "\t=a", "007", "1e5", "3-4", "mar-3", "TRUE", "123456789012345678"]
)
def test_a_name_that_a_spreadsheet_would_convert_is_escaped(name):
    assert grade_table.escape_identifier(name) == f"'{name}"


@pytest.mark.parametrize("name", ["anna", "s1234567", "20231234", "May", "marta2", "O'Neill"])
def test_an_ordinary_name_is_not_escaped(name):
    assert grade_table.escape_identifier(name) == name
