"""Grade one student's files: select the notebook, run the autograder on it, and extract its answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from vemlib.course.authoring.sheet import Sheet
from vemlib.grading import answer_extraction, autograder, notebook_reader, submitted_files
from vemlib.grading.autograder import AutogradeResult
from vemlib.grading.cell_matching import CellMatcher, defines_any, remove_whitespace
from vemlib.grading.execution.kernel_client import Limits
from vemlib.grading.models import AnswerCell, SubmissionResult
from vemlib.grading.notebook_reader import NotebookCell, SubmittedNotebook

UNANSWERED_HINT = "There is no answer."
CODE_AND_DATA_SUFFIXES = (".py", ".pyc", ".csv", ".npy", ".npz")  # any other file may hold a written answer


class CandidateRank(NamedTuple):
    """The sort key of a file that may be the student's copy of the sheet. The greatest is graded."""

    matches_sheet: bool
    has_edited_cells: bool
    is_notebook: bool  # and not a script
    answer_count: int
    stem_length: int  # so that "hw (1).ipynb" is preferred to "hw.ipynb"
    stem: str


@dataclass(frozen=True)
class NotebookSelection:
    """The best-ranked file of a submission."""

    file_name: str  # empty if no candidate could be read
    notebook: SubmittedNotebook
    matches_sheet: bool
    candidate_count: int  # of the files that may be the sheet, including the unreadable ones
    read_errors: dict[str, ValueError]  # by file name


def grade_submission(
    sheet: Sheet, files: Mapping[str, Path], limits: Limits, on_wait: Callable[[], None]
) -> SubmissionResult:
    """Grade the submission `files`, whose keys are the relative names that the student gave them.

    `on_wait` is called periodically while the student's code runs, and may raise to cancel the grading.
    """
    selection = select_notebook(sheet, files)
    other_files = {name: path for name, path in files.items() if name != selection.file_name}
    if selection.read_errors and not selection.matches_sheet:  # a helper module does not replace the notebook
        notebook = SubmittedNotebook([], [question.name for question in sheet.written_questions])
        result = make_unreadable_result(sheet, selection.read_errors)
    else:
        notebook = selection.notebook
        distributed_sheet = autograder.select_distributed_questions(
            sheet, notebook.code_by_cell_number, notebook.listed_questions
        )
        working_files = get_working_files(selection.file_name, other_files)
        result = autograder.grade_code(
            distributed_sheet, notebook.code_by_cell_number, limits, on_wait, working_files
        )
    if notebook.cells and selection.candidate_count > 1:
        count, name = selection.candidate_count, selection.file_name
        result.notes.insert(0, f"of {count} files that may be the sheet, the one marked is {name}")

    code_answers = {
        question.name: answer_extraction.extract_code_answer(notebook.cells, question.answer_names)
        for question in sheet.questions
        if question.name in result.hints
    }
    authored_cells = get_authored_cells(selection.file_name, notebook)
    written_answers = answer_extraction.extract_written_answers(
        sheet, authored_cells, notebook.listed_questions
    )
    attachment_hashes = hash_attachments(other_files)
    if not attachment_hashes:
        fail_unanswered_questions(result, written_answers)
    return SubmissionResult(
        code_answers | written_answers, result.hints, result.notes, result.details, attachment_hashes
    )


def select_notebook(sheet: Sheet, files: Mapping[str, Path]) -> NotebookSelection:
    """Read the notebooks and scripts in `files`, or every file if there are none, and select the best."""
    candidate_names = [name for name in files if is_notebook_name(name) or is_script_name(name)]
    notebooks, read_errors = {}, {}
    for name in candidate_names or files:
        try:
            notebooks[name] = notebook_reader.read_notebook(files[name])
        except ValueError as error:
            read_errors[name] = error
    if not notebooks:
        return NotebookSelection("", SubmittedNotebook([]), False, len(read_errors), read_errors)
    ranks = {name: rank_candidate_file(sheet, name, notebook) for name, notebook in notebooks.items()}
    best_name = max(ranks, key=ranks.__getitem__)
    readable_count = sum(is_notebook_name(name) or rank.matches_sheet for name, rank in ranks.items())
    return NotebookSelection(
        file_name=best_name,
        notebook=notebooks[best_name],
        matches_sheet=ranks[best_name].matches_sheet,
        candidate_count=readable_count + len(read_errors),
        read_errors=read_errors,
    )


def is_notebook_name(file_name: str) -> bool:
    """Return whether `file_name` contains ".ipynb" anywhere, as in hw.ipynb.txt."""
    return ".ipynb" in file_name.lower()  # also matches a name such as "hw.ipynb.txt"


def is_script_name(file_name: str) -> bool:
    return file_name.lower().endswith(".py")


def rank_candidate_file(sheet: Sheet, file_name: str, notebook: SubmittedNotebook) -> CandidateRank:
    """Return the sort key that says how likely a file is to be the student's completed copy of `sheet`."""
    blank_cells = sheet.make_blank_notebook(with_instructions=False).cells
    cells = answer_extraction.remove_answer_instructions(get_authored_cells(file_name, notebook))
    blank_sources = {"", *(remove_whitespace(cell.source) for cell in blank_cells)}
    edited_cells = [cell for cell in cells if remove_whitespace(cell["source"]) not in blank_sources]
    code_answer_count = count_defined_names(edited_cells, sheet.answer_names)
    written_answers = answer_extraction.find_written_answers(sheet, cells, notebook.listed_questions)
    matched_indices = set(map(CellMatcher(blank_cells, sheet.answer_names).find_blank_index, cells)) - {None}
    is_mostly_unedited = len(edited_cells) < len(cells) / 2
    has_most_sheet_cells = len(matched_indices) > len(blank_cells) / 2
    stem = file_name.partition(".")[0]
    return CandidateRank(
        matches_sheet=code_answer_count > 0 or is_mostly_unedited or has_most_sheet_cells,
        has_edited_cells=bool(edited_cells),
        is_notebook=not is_script_name(file_name),
        answer_count=code_answer_count + sum(bool(answer.cells) for answer in written_answers.values()),
        stem_length=len(stem),
        stem=stem,
    )


def count_defined_names(cells: list[NotebookCell], names: set[str]) -> int:
    """Return how many of `names` are defined in at least one of `cells`."""
    return sum(any(defines_any(cell, (name,)) for cell in cells) for name in names)


def get_authored_cells(file_name: str, notebook: SubmittedNotebook) -> list[NotebookCell]:
    """Return the cells as the student wrote them: for a script export, with its Markdown cells restored."""
    if is_script_name(file_name):
        return notebook_reader.restore_markdown_cells(notebook.cells)
    return notebook.cells


def make_unreadable_result(sheet: Sheet, read_errors: dict[str, ValueError]) -> AutogradeResult:
    """Return a result in which every code question fails, and which reports the first of `read_errors`."""
    file_name, error = next(iter(read_errors.items()))
    return AutogradeResult(
        hints={question.name: "Not run." for question in sheet.questions},
        notes=[f"broken file: {error}"],
        details=[f"{file_name} could not be marked: {error}."],
    )


def get_working_files(notebook_name: str, files: Mapping[str, Path]) -> dict[str, Path]:
    """Return the files that are safe to read, with names relative to the notebook's directory.

    A file outside that directory keeps its name, unless a file inside has the same one.
    """
    prefix = notebook_name[: notebook_name.rfind("/") + 1]
    inside = {name.removeprefix(prefix): path for name, path in files.items() if name.startswith(prefix)}
    outside = {name: path for name, path in files.items() if not name.startswith(prefix)}
    return {name: path for name, path in (outside | inside).items() if submitted_files.is_safe_to_read(path)}


def hash_attachments(files: Mapping[str, Path]) -> dict[str, str]:
    """Return the hash of each file that may hold a written answer, by file name."""
    return {
        name: submitted_files.hash_file(path)
        for name, path in files.items()
        if not name.lower().endswith(CODE_AND_DATA_SUFFIXES)
    }


def fail_unanswered_questions(result: AutogradeResult, written_answers: dict[str, list[AnswerCell]]) -> None:
    """Add to `result` a failure for each written question whose answer is empty."""
    if unanswered_names := [name for name, cells in written_answers.items() if not cells]:
        result.hints.update(dict.fromkeys(unanswered_names, UNANSWERED_HINT))
        result.notes.append(f"no written answer to {', '.join(unanswered_names)}")
