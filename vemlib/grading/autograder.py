"""Grade the code of one submission: run it in a kernel, and run the instructor's checks outside that kernel."""

import re
import tempfile
from collections.abc import Callable, Collection, Mapping
from contextlib import chdir, closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from vemlib.course import check_runner
from vemlib.course.authoring import sources
from vemlib.course.authoring.sheet import Question, Sheet
from vemlib.grading.code_cells import (
    CodeCell,
    collect_checked_questions,
    find_bound_names,
    find_function_names,
    parse_code_cells,
)
from vemlib.grading.execution.kernel_client import ExecutionAborted, Limits, StudentKernel
from vemlib.grading.models import Hints

MAX_ABORTED_CELLS = 10  # after this many, the remaining cells of a submission are skipped
TOTAL_TIMEOUT_FACTOR = 20  # the time for all of a submission's cells, as a multiple of the timeout for one
MAX_LISTED_MODULES = 10
HIDDEN_FAILURE_HINT = "It does not pass the further tests that are used in marking."


@dataclass
class AutogradeResult:
    """The autograder's result for one submission.

    `hints` has None for each question that passed, and omits a question that the student's notebook did not
    have. If it is empty, the submission has no automatic marks.
    """

    hints: Hints = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # for the instructor, with none of the student's text
    details: list[str] = field(default_factory=list)  # for the student


@dataclass(frozen=True)
class CheckFailure:
    """Why a question did not pass."""

    hint: str
    is_answer_missing: bool = False


def select_distributed_questions(
    sheet: Sheet, code: Mapping[int, str], listed_questions: Collection[str]
) -> Sheet:
    """Return `sheet` without the code questions that were added after the student's copy was distributed.

    The copy had a question if its metadata lists it (`listed_questions`), or `code` has its check or an answer.
    """
    checked_questions = collect_checked_questions(parse_code_cells(sheet, code))
    source = "\n".join(code.values())

    def was_distributed(question: Question) -> bool:
        """Return whether the student's copy of the sheet contained `question`."""
        if not question.is_added_later or question.name in listed_questions or question in checked_questions:
            return True
        return any(
            re.search(rf"^(def {name}\(|{name} *=)", source, re.MULTILINE) for name in question.answer_names
        )

    return replace(sheet, questions=tuple(filter(was_distributed, sheet.questions)))


def grade_code(
    sheet: Sheet,
    code: Mapping[int, str],
    limits: Limits,
    on_wait: Callable[[], None],
    files: Mapping[str, Path] = {},
) -> AutogradeResult:
    """Run `code`, the source of each code cell by cell number, in a new kernel, and check the answers.

    `on_wait` is called periodically, and may raise to cancel the grading. `files` has the student's other files,
    by the relative names that their code uses.
    """
    if not sheet.questions:
        return AutogradeResult()
    with tempfile.TemporaryDirectory(prefix="vemlib-", ignore_cleanup_errors=True) as directory:
        checks_directory = Path(directory, "checks")
        checks_directory.mkdir()
        sheet.copy_files(checks_directory)
        kernel = StudentKernel(sheet, Path(directory, "student"), limits, on_wait, files)
        with chdir(checks_directory), closing(kernel):
            return Autograder(sheet, parse_code_cells(sheet, code), kernel).grade_all_questions()


def find_missing_modules(error_message: str) -> set[str]:
    """Return the module names in any `ModuleNotFoundError` that `error_message` quotes."""
    return set(re.findall(r"No module named '([\w.]{1,60})'", error_message))


class Autograder:
    """Runs a submission's cells in `kernel`, and checks each question.

    A question passes if its checks pass either at their position in the student's notebook, or after the last cell.
    """

    def __init__(self, sheet: Sheet, cells: list[CodeCell], kernel: StudentKernel) -> None:
        self.sheet = sheet
        self.cells = cells
        self.kernel = kernel
        self.visible_checks = sheet.collect_checks(hidden=False)
        self.questions_with_hidden_checks = {
            question for question in sheet.questions if question.code != question.visible_code
        }
        self.hidden_checks = sheet.collect_checks(hidden=True) if self.questions_with_hidden_checks else {}
        # By question name, for the latest check of each question. None means that it passed.
        self.failures: dict[str, CheckFailure | None] = {}
        self.abort_reasons: dict[Question, str] = {}  # for the questions whose latest check was aborted
        self.skipped_cells: list[CodeCell] = []
        self.missing_modules: set[str] = set()  # that the student's code could not import

    @property
    def hints(self) -> Hints:
        """The hint for each question that has been checked, or None if it passed."""
        return {name: failure.hint if failure else None for name, failure in self.failures.items()}

    def grade_all_questions(self) -> AutogradeResult:
        """Run all cells, check all questions, and return the result."""
        self._run_cells_in_order()
        passed_names = {name for name, failure in self.failures.items() if failure is None}
        remaining_questions = [
            question for question in self.sheet.questions if question.name not in passed_names
        ]
        if remaining_questions:
            self._rerun_out_of_order_cells()
        for question in remaining_questions:
            self.check_question(question)
        return self._build_result()

    def check_question(self, question: Question) -> None:
        """Run the question's visible checks and then its hidden checks, and record the outcome."""
        self.abort_reasons.pop(question, None)
        failure = self._run_checks(question, self.visible_checks[question.name])
        if failure is None and question in self.questions_with_hidden_checks:
            hidden_failure = self._run_checks(question, self.hidden_checks[question.name])
            if hidden_failure and hidden_failure.hint:
                failure = CheckFailure(HIDDEN_FAILURE_HINT)
        self.failures[question.name] = failure

    def _run_checks(self, question: Question, checks: list[check_runner.Check]) -> CheckFailure | None:
        """Run `checks` within one timeout. Return the first failure, or None if all pass."""
        self.kernel.reset_timeout()
        try:
            for check in checks:
                check_runner.run_check(check, self.kernel.evaluate_answer)
        except check_runner.CheckFailed as error:
            self.missing_modules |= find_missing_modules(str(error))
            return CheckFailure(str(error), error.is_answer_missing)
        except ExecutionAborted as reason:
            self.abort_reasons[question] = str(reason)
            return CheckFailure(f"Your answer {reason}.")
        return None

    def _run_cells_in_order(self) -> None:
        """Run each cell once, and check a question after the last cell that contains its check."""
        last_check_cells = {question: cell for cell in self.cells for question in cell.checked_questions}
        for cell in self.cells:
            self._run_statements(cell, cell.statements)
            for question in cell.checked_questions:
                if last_check_cells[question] is cell and not self._is_checked_only_once(question):
                    self.check_question(question)

    def _is_checked_only_once(self, question: Question) -> bool:
        """Return whether an answer is a value with a hidden check, so that two checks would allow two guesses."""
        if question not in self.questions_with_hidden_checks:
            return False
        solution = [cell.source for cell in sources.get_code_cells(self.sheet.solution)]
        return not set(question.answer_names) <= find_function_names(solution)

    def _run_statements(self, cell: CodeCell, statements: list[str]) -> None:
        """Run statements of `cell` within one timeout. An exception in one does not stop those after it."""
        if self._is_budget_exhausted():
            if statements:
                self.skipped_cells.append(cell)
            return
        self.kernel.reset_timeout()
        try:
            for statement in statements:
                if error := self.kernel.run_statement(statement):
                    cell.errors.append(error)
                    self.missing_modules |= find_missing_modules(error.message)
            if statements:
                self.kernel.end_cell()
        except ExecutionAborted as reason:
            cell.abort_reason = str(reason)

    def _is_budget_exhausted(self) -> bool:
        """Return whether the submission has too many aborted cells, or has used its total time."""
        aborted_count = sum(bool(cell.abort_reason) for cell in self.cells)
        total_timeout = TOTAL_TIMEOUT_FACTOR * self.kernel.limits.seconds
        return aborted_count >= MAX_ABORTED_CELLS or self.kernel.seconds_used > total_timeout

    def _rerun_out_of_order_cells(self) -> None:
        """Rerun each failed cell once a name that it needed is defined. A misspelt name never is."""
        resolved_names: set[str] = set()
        while new_names := self._find_newly_defined_names(resolved_names):
            resolved_names |= new_names
            for cell in self.cells:
                # After an error other than `NameError`, any name in the cell may have had an incomplete value.
                required_names = cell.undefined_names or re.findall(r"\w+", " ".join(cell.statements))
                if cell.errors and not cell.abort_reason and new_names.intersection(required_names):
                    self._rerun_cell(cell)
                    new_names |= find_bound_names(cell.statements)

    def _find_newly_defined_names(self, ignored_names: set[str]) -> set[str]:
        """Return the names that caused a `NameError` and are now defined, other than `ignored_names`."""
        return {
            name
            for cell in self.cells
            for name in cell.undefined_names - ignored_names
            if self.kernel.is_defined(name)
        }

    def _rerun_cell(self, cell: CodeCell) -> None:
        """Run `cell` again, except statements that bind an answer or a function that a later cell redefines."""
        later_cells = [other for other in self.cells if other.number > cell.number and not other.errors]
        later_code = [statement for other in later_cells for statement in other.statements]
        protected_names = (find_bound_names(later_code) & self.sheet.answer_names) | find_function_names(
            later_code
        )
        statements = [
            statement
            for statement in cell.statements
            if protected_names.isdisjoint(find_bound_names([statement]))
        ]
        cell.errors = []
        self._run_statements(cell, statements)

    def _build_result(self) -> AutogradeResult:
        """Return the hints, with notes on every error, exceeded limit and missing answer."""
        hints = self.hints
        result = AutogradeResult({question.name: hints[question.name] for question in self.sheet.questions})
        for cell in self.cells:
            add_cell_problems(result, cell)
        for question, reason in self.abort_reasons.items():
            result.notes.append(f"the answer to {question.name} {reason}")
        if self.skipped_cells:
            number = self.skipped_cells[0].number
            result.notes.append(f"too many slow or stopped cells: not run from cell {number}")
            result.details.append(f"Cells from {number} on were not run: time had run out.")
        if self.missing_modules:
            module_names = sorted(self.missing_modules)[:MAX_LISTED_MODULES]
            result.notes.append(f"missing package or module: {', '.join(module_names)}")
        failures = [failure for failure in self.failures.values() if failure and failure.hint]
        checked_count = len(collect_checked_questions(self.cells))
        if description := describe_missing_answers(failures, len(self.failures), checked_count):
            result.notes.append(description)
            result.details.append(f"About the file that was marked: {description}.")
        return result


def add_cell_problems(result: AutogradeResult, cell: CodeCell) -> None:
    """Add the first error of `cell`, and the reason why it was aborted, to the notes and details of `result`."""
    location = f"Cell {cell.number}, which starts {cell.quoted_first_line},"
    if cell.errors:
        type_name, message = cell.errors[0]
        error_name = type_name[:40] if type_name.isidentifier() else "an error"
        result.notes.append(f"cell {cell.number} raised {error_name}")
        result.details.append(f"{location} raised {type_name[:40]}: {message[:200]}")
    if cell.abort_reason:
        result.notes.append(f"cell {cell.number} {cell.abort_reason}")
        result.details.append(f"{location} {cell.abort_reason}.")


def describe_missing_answers(failures: list[CheckFailure], question_count: int, checked_count: int) -> str:
    """Return why no question passed, or that the file may not be this sheet, or else an empty string.

    `checked_count` is the number of questions whose checks are in the file. A lesson or another sheet may define
    some of the same names, so the checks are what identifies this sheet.
    """
    unanswered_count = sum(failure.is_answer_missing for failure in failures)
    wrong_count = len(failures) - unanswered_count
    lacks_most_checks = 2 * checked_count < question_count
    wrong_file_hint = "it may be the lesson, or another sheet"
    if len(failures) < question_count:
        if unanswered_count and not checked_count:
            return f"no checks, and only some answers: {wrong_file_hint}"
        return ""
    if lacks_most_checks and unanswered_count:
        qualifier = " (only names that fail their checks)" if wrong_count else ""
        return f"no answers found: none of this sheet's answers is there{qualifier}, so {wrong_file_hint}"
    if not wrong_count:
        return "no answers found: the sheet is blank, or its cells did not run"
    counts = f"no answer passes: {wrong_count} failed, {unanswered_count} unanswered"
    return f"{counts}; {wrong_file_hint}" if lacks_most_checks else counts
