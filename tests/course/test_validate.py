"""`vemlib validate` finds the sheet from anywhere, and counts only the checks that ran and passed."""

import io
import os
import shutil
import sys
from pathlib import Path

import nbformat
import pytest
from helpers.course import FORMAT_1, HOMEWORK, run_vemlib

from vemlib import cli
from vemlib._utils.paths import NOTEBOOKS_DIRECTORY
from vemlib.course import notebook_runner, sheet_discovery, validate
from vemlib.course.authoring import sheet, sources

FILE_NAME = "01_curve_fitting.ipynb"
PASSING_CHECK = "from vemlib.course import check; answer = 1; check(lambda answer: None)"


@pytest.fixture
def course(tmp_path):
    """A checkout's notebooks, with Jupyter's checkpoint copies."""
    directory = tmp_path / "checkout" / "notebooks"
    for subdirectory in ["", "exercises", "solutions"]:
        for destination in (directory / subdirectory, directory / subdirectory / ".ipynb_checkpoints"):
            destination.mkdir(parents=True)
            shutil.copy(NOTEBOOKS_DIRECTORY / subdirectory / FILE_NAME, destination)
    return directory


@pytest.mark.parametrize("name", ["1", "01", "01_curve_fitting", FILE_NAME, f"exercises/{FILE_NAME}"])
@pytest.mark.parametrize("working_directory", [".", "exercises", "..", "../.."])
def test_sheet_is_found_from_any_nearby_directory(course, monkeypatch, working_directory, name):
    monkeypatch.chdir(course / working_directory)
    assert sheet_discovery.find_sheet(name) == course / "exercises" / FILE_NAME


def test_search_ignores_lessons_and_solutions(course, monkeypatch):
    monkeypatch.chdir(course / "solutions")
    assert (
        sheet_discovery.find_sheet("01")
        == sheet_discovery.find_sheet(f"../{FILE_NAME}")
        == course / "exercises" / FILE_NAME
    )
    (course / "exercises" / FILE_NAME).unlink()
    for name in ["01", f"../{FILE_NAME}", "elsewhere/01", ""]:
        with pytest.raises(ValueError, match="no exercise sheet"):
            sheet_discovery.find_sheet(name)


def test_error_names_ambiguous_or_malformed_sheets(course, monkeypatch):
    monkeypatch.chdir(course.parent)
    shutil.copytree(course / "exercises", "mine/exercises")
    with pytest.raises(ValueError, match=r"(?s)mine.*notebooks"):
        sheet_discovery.find_sheet("01")
    for text in ["", "[]", "{}", '{"nbformat": 4}']:
        (course / "bad.ipynb").write_text(text, encoding="utf-8")
        with pytest.raises(ValueError, match="bad.ipynb is not a notebook"):
            sheet_discovery.find_sheet("bad")


@pytest.mark.integration
def test_blank_sheet_fails_with_a_hint_per_question(course):
    run = run_vemlib("validate", FILE_NAME, cwd=course)
    assert run.returncode == 1 and run.stdout.count("Not yet.") == 5
    assert run.stdout.splitlines()[-1] == f"0 of 5 questions passed in {course / 'exercises' / FILE_NAME}"


@pytest.mark.integration
def test_format_1_sheet_passes_despite_pytest_configuration_and_brackets_in_its_path(tmp_path):
    directory = shutil.copytree(FORMAT_1, tmp_path / "week [1]")
    (directory / "filled_in.ipynb").rename(directory / "Zoë [2].ipynb")
    (directory / "pytest.ini").write_text("[pytest]\naddopts = --unknown", encoding="utf-8")
    for name in ["conftest.py", "test_other.py"]:
        (directory / name).write_text("1 / 0", encoding="utf-8")
    run = run_vemlib("validate", "Zoë [2]", cwd=tmp_path)
    assert run.returncode == 0 and "4 of 4 questions passed" in run.stdout, run.stdout + run.stderr
    assert "deleted" in run.stdout  # the sheet has no metadata that lists its questions


def get_question_cells(notebook):
    """Return the cells that have a question header, by question name."""
    return {cell.metadata.question: cell for cell in notebook.cells if "question" in cell.metadata}


def run_validate(notebook, directory):
    """Save a notebook and its data file in `directory`, and return the exit status of `vemlib validate`."""
    shutil.copy(FORMAT_1 / "heights.csv", directory)
    nbformat.write(notebook, directory / "mine.ipynb")
    return cli.main(["validate", str(directory / "mine.ipynb")])


@pytest.mark.integration
def test_deleted_skipped_empty_or_expected_to_raise_check_does_not_pass(tmp_path, capsys):
    notebook = sheet.load_sheet(FORMAT_1 / "line.py").solution
    cells = get_question_cells(notebook)
    notebook.cells.remove(cells["double"])
    cells["halve"].source += "\n# NBVAL_SKIP"
    cells["tallest"].source = ""
    cells["letter"].source += "\n# NBVAL_RAISES_EXCEPTION\ncheck(lambda missing: None)"
    assert run_validate(notebook, tmp_path) == 1
    assert "0 of 4 questions passed" in capsys.readouterr().out


def test_deleted_check_is_detected_in_a_course_sheet_without_question_metadata(tmp_path, monkeypatch, capsys):
    notebook = nbformat.read(NOTEBOOKS_DIRECTORY / "exercises" / FILE_NAME, as_version=4)
    notebook.metadata.vemlib = {"sheet_format": 1}
    notebook.cells.remove(get_question_cells(notebook)["errors"])
    results = notebook_runner.NotebookResults(passed=set(get_question_cells(notebook)))
    monkeypatch.setattr(validate, "run_notebook", lambda path: results)
    assert run_validate(notebook, tmp_path) == 1
    output = capsys.readouterr().out
    assert "Question errors: its check did not run" in output and "4 of 5 questions passed" in output


@pytest.mark.integration
def test_question_passes_by_its_check_and_not_by_printed_text(tmp_path):
    code_by_question = {
        "printed": "print('Passed: printed.')",
        "checked": PASSING_CHECK,
        "silenced": f"import contextlib, io\nwith contextlib.redirect_stdout(io.StringIO()):\n    {PASSING_CHECK}",
    }
    cells = [
        nbformat.v4.new_code_cell(code, metadata={"question": question})
        for question, code in code_by_question.items()
    ]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "mine.ipynb")
    results = notebook_runner.run_notebook(tmp_path / "mine.ipynb")
    assert results.passed == {"checked", "silenced"} and not results.problems


@pytest.mark.parametrize(("code", "pass_count"), [("1 / 0", 4), ("import os; os._exit(1)", 0)])
@pytest.mark.integration
def test_error_outside_a_question_is_reported_and_fails(tmp_path, monkeypatch, capsys, code, pass_count):
    monkeypatch.setattr(notebook_runner, "CELL_TIMEOUT_SECONDS", 30 if pass_count else 1)
    notebook = sheet.load_sheet(FORMAT_1 / "line.py").solution
    notebook.cells.insert(0, nbformat.v4.new_code_cell(code))
    assert run_validate(notebook, tmp_path) == 1
    output = capsys.readouterr().out
    assert code in output and f"{pass_count} of 4 questions passed" in output


def test_course_sheet_without_question_metadata_need_not_have_later_questions():
    notebook = nbformat.read(NOTEBOOKS_DIRECTORY / "exercises" / "04_probability.ipynb", as_version=4)
    notebook.metadata.vemlib = {"sheet_format": 1}
    notebook.cells = [cell for cell in notebook.cells if not cell.metadata.get("added")]
    assert sheet_discovery.get_expected_questions(notebook) == [
        "nlpd",
        "posterior",
        "predictive_std",
        "prior_width",
        "diagnosis",
    ]


def test_blank_written_answer_is_reported_but_does_not_fail(tmp_path, monkeypatch, capsys):
    exercises = sheet.load_sheet(HOMEWORK)
    notebook = exercises.solution
    get_question_cells(notebook)["miss_derivation"].source = get_question_cells(
        exercises.make_blank_notebook()
    )["miss_derivation"].source
    results = notebook_runner.NotebookResults(passed={question.name for question in exercises.questions})
    monkeypatch.setattr(validate, "run_notebook", lambda path: results)
    assert run_validate(sources.create_notebook(notebook.cells, notebook.metadata), tmp_path) == 0
    output = capsys.readouterr().out
    assert "A person will mark 1 written answer. Still blank: miss_derivation." in output
    assert "4 of 4 questions passed" in output


@pytest.mark.parametrize(("code", "status"), [(None, 0), ("1 / 1", 0), ("1 / 0", 1)])
@pytest.mark.integration
def test_sheet_without_checks_is_found_and_run(tmp_path, capsys, code, status):
    notebook = nbformat.read(NOTEBOOKS_DIRECTORY / "exercises" / "project.ipynb", as_version=4)
    if code:
        notebook.cells.append(nbformat.v4.new_code_cell(code))
    assert run_validate(notebook, tmp_path) == status
    output = capsys.readouterr().out
    assert ("A cell failed" if status else "No cell failed") in output
    assert "8 written answers" in output and "This sheet has no list" not in output


def test_written_answer_includes_cells_inserted_below_it(capsys):
    notebook = nbformat.read(NOTEBOOKS_DIRECTORY / "exercises" / "project.ipynb", as_version=4)
    cells = get_question_cells(notebook)
    cells["question"].source += " A baker."
    inserted_code = {"look": ["", "plot()"], "test": [" "], "report": ["print(page)"]}
    for name, cell_sources in inserted_code.items():
        index = notebook.cells.index(cells[name]) + 1
        notebook.cells[index:index] = map(nbformat.v4.new_code_cell, cell_sources)
    cells["fit"].source = ""
    notebook.cells.remove(cells["meaning"])
    validate.report_written_answers(notebook)
    output = capsys.readouterr().out
    assert "Still blank: test, fit, compare, calibration, meaning.\n" in output
    assert output.count("is missing") == 1 and "Question meaning: its cell is missing" in output


@pytest.mark.parametrize("are_ids_replaced", [False, True])
def test_next_cell_of_the_sheet_does_not_count_as_an_answer(capsys, are_ids_replaced):
    notebook = nbformat.read(NOTEBOOKS_DIRECTORY / "exercises" / "04_probability.ipynb", as_version=4)
    for number, cell in enumerate(notebook.cells if are_ids_replaced else []):
        cell.id = f"cell-{number}"
    get_question_cells(notebook)["one_more_point_derivation"].source = "By Bayes' rule."
    validate.report_written_answers(notebook)
    assert "2 written answers. Still blank: proper_scores_derivation.\n" in capsys.readouterr().out


def write_sheet(path, code):
    """Write a sheet whose only cell is `code`, as the check of a question."""
    cell = nbformat.v4.new_code_cell(code, metadata={"question": "only"})
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), path)
    return path


@pytest.mark.integration
def test_parent_directory_need_not_be_listable(tmp_path, monkeypatch):
    parent = tmp_path / "home"
    write_sheet(parent / "student" / "exercises" / "mine.ipynb", PASSING_CHECK)
    (parent / "student" / "notes").mkdir()
    monkeypatch.chdir(parent / "student" / "notes")
    scandir = os.scandir

    def deny_parent(path="."):  # chmod would not stop root, and does nothing on Windows
        if not isinstance(path, int) and Path(path) == parent:
            raise PermissionError(13, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", deny_parent)
    assert validate.validate_sheet("mine") == 0
    with pytest.raises(ValueError, match="no exercise sheet"):
        sheet_discovery.find_sheet("absent")


@pytest.mark.integration
def test_hint_is_printed_as_plain_text_in_any_encoding(tmp_path, monkeypatch):
    hint = "\x1b[2K\x1b[31mHalve λ\x1b[0m, see \x1b]8;;file:notes\x1b\\the notes\x1b]8;;\x07."
    code = f"import vemlib.course\nraise vemlib.course.CheckFailed({hint!r})"
    path = write_sheet(tmp_path / "mine.ipynb", code)
    stdout = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", stdout)
    assert cli.main(["validate", str(path)]) == 1
    assert rb"Not yet. Halve \u03bb, see the notes." in stdout.buffer.getvalue()


@pytest.mark.integration
def test_ignored_commands_and_slow_cells_are_reported(tmp_path, capsys):
    path = write_sheet(tmp_path / "mine.ipynb", "!echo 1 > data.txt\nopen('data.txt')")
    assert validate.validate_sheet(str(path), grading_timeout=0) == 1
    output = capsys.readouterr().out
    assert "shell commands" in output and "grading stops a cell after 0 s" in output
