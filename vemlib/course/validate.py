"""`vemlib validate`: run a student's sheet in a new kernel, and report which questions pass."""

import math
import re
from itertools import takewhile
from pathlib import Path

from nbformat import NotebookNode

from vemlib.course import sheet_discovery
from vemlib.course.authoring import solution_regions, sources
from vemlib.course.notebook_runner import NotebookResults, run_notebook

SHELL_OR_MAGIC_PATTERN = re.compile(r"^\s*(\w+\s*=\s*)?[!%]", re.MULTILINE)


def validate_sheet(name: str, grading_timeout: float = math.inf) -> int:
    """Run the sheet with the path, file name or number `name`, print a report, and return an exit status.

    The status is 0 if every checked question passes and no cell fails, and 1 otherwise.
    A cell that takes more than `grading_timeout` seconds gets a warning.
    """
    path = sheet_discovery.find_sheet(name)
    notebook = sheet_discovery.read_notebook(path)
    expected_questions = sheet_discovery.get_expected_questions(notebook)
    questions = sources.list_checked_questions(notebook) if expected_questions is None else expected_questions
    print(f"Running {path} as it was last saved.", flush=True)
    results = run_notebook(path)

    report_failures(questions, results)
    if expected_questions is None:
        print("\nThis sheet has no list of its questions, so one whose check was deleted is not counted.")
    report_grading_rules(notebook, results, grading_timeout)
    report_written_answers(notebook)
    pass_count = len((results.passed - results.failed).intersection(questions))
    has_failed_cell = bool(results.problems)
    print(f"\n{format_summary(path, pass_count, len(questions), has_failed_cell)}")
    return 0 if pass_count == len(questions) and not has_failed_cell else 1


def report_failures(questions: list[str], results: NotebookResults) -> None:
    """Print the error of each failed cell, and name each of `questions` whose check did not run."""
    for problem in results.problems:
        print(f"\n{problem}")
    for question in questions:
        if question not in results.passed | results.failed:
            print(f"\nQuestion {question}: its check did not run. Copy its cell from a blank sheet.")


def format_summary(path: Path, pass_count: int, question_count: int, has_failed_cell: bool) -> str:
    """Return the last line of the report on the sheet at `path`."""
    if question_count == 0:
        return f"{'A' if has_failed_cell else 'No'} cell failed in {path}, which has no checks"
    summary = f"{pass_count} of {question_count} questions passed in {path}"
    if has_failed_cell and pass_count == question_count:
        return f"{summary}, but a cell failed"
    return summary


def report_grading_rules(notebook: NotebookNode, results: NotebookResults, grading_timeout: float) -> None:
    """Print the grading rules that may make `notebook` fail although it works in Jupyter."""
    code_cells = sources.get_code_cells(notebook)
    if results.problems and any(SHELL_OR_MAGIC_PATTERN.search(cell.source) for cell in code_cells):
        print("\nAs in grading, shell commands (!command) and most magics were ignored.")
    for location, seconds in results.durations:
        if seconds > grading_timeout:
            print(f"\n{location} took {seconds:.0f} s.", end=" ")
            print(f"By default, grading stops a cell after {grading_timeout:g} s.")


def report_written_answers(notebook: NotebookNode) -> None:
    """Print the number of manually graded questions, and name those that are unanswered or have no cell."""
    questions = sheet_discovery.get_written_questions(notebook)
    if not questions:
        return
    unanswered = [question for question in questions if not is_question_answered(notebook, question)]
    status = f"Still blank: {', '.join(unanswered)}." if unanswered else "None is blank."
    noun = "answers" if len(questions) > 1 else "answer"
    print(f"\nA person will mark {len(questions)} written {noun}. {status}")
    for question in questions:
        if not find_question_cell_indices(notebook, question):
            print(f"Question {question}: its cell is missing. Copy it from a blank sheet, and answer there.")


def find_question_cell_indices(notebook: NotebookNode, question: str) -> list[int]:
    """Return the indices of the cells whose metadata assigns them to `question`."""
    return [index for index, cell in enumerate(notebook.cells) if cell.metadata.get("question") == question]


def is_question_answered(notebook: NotebookNode, question: str) -> bool:
    """Return whether the student has written in a cell of `question`, or in new cells directly below one."""
    return any(
        contains_student_text(notebook.cells[index]) or has_student_text_below(notebook, index)
        for index in find_question_cell_indices(notebook, question)
    )


def contains_student_text(cell: NotebookNode) -> bool:
    """Return whether `cell` was edited after the build, and is neither empty nor only the placeholder."""
    is_unedited = cell.get("id") == next(sources.generate_cell_ids([cell]))
    return not is_unedited and cell.source.strip() not in ("", solution_regions.ANSWER_PLACEHOLDER)


def has_student_text_below(notebook: NotebookNode, cell_index: int) -> bool:
    """Return whether the student has inserted a non-empty cell between `cell_index` and the sheet's next cell."""
    if not any(map(sources.has_generated_id, notebook.cells)):
        return False  # an editor has replaced all IDs, so inserted cells cannot be identified
    inserted_cells = takewhile(is_inserted_cell, notebook.cells[cell_index + 1 :])
    return any(cell.source.strip() for cell in inserted_cells)


def is_inserted_cell(cell: NotebookNode) -> bool:
    """Return whether `cell` was created by the student, as opposed to `vemlib build`."""
    return not sources.has_generated_id(cell) and "question" not in cell.metadata
