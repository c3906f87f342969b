"""Split a student's code cells into the statements to run and the checks that they contain."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from nbformat import NotebookNode

from vemlib.course.authoring import sources, statements
from vemlib.course.authoring.sheet import Question, Sheet
from vemlib.grading.execution.kernel_process import ExecutionError


@dataclass
class CodeCell:
    """A student's code cell, and what happened when it last ran."""

    number: int  # among all cells of the notebook, starting at 1
    quoted_first_line: str
    statements: list[str] = field(default_factory=list)  # without the sheet's checks and placeholders
    checked_questions: list[Question] = field(default_factory=list)  # whose checks the cell contained
    errors: list[ExecutionError] = field(default_factory=list)
    abort_reason: str = ""  # set if the cell exceeded a limit or killed the kernel

    @property
    def undefined_names(self) -> set[str]:
        """The names for which the cell raised a `NameError` when it last ran."""
        messages = " ".join(error.message for error in self.errors if error.type_name == "NameError")
        return set(re.findall(r"name '(\w+)' is not defined", messages))


def parse_code_cells(sheet: Sheet, code: Mapping[int, str]) -> list[CodeCell]:
    """Parse each source in `code`, whose keys are cell numbers. A syntax error is recorded in its cell."""
    # Placeholders are dropped, so that a duplicate of an unanswered cell does not overwrite the answer.
    placeholders = collect_statements(sheet.make_blank_notebook()) - collect_statements(sheet.solution)
    checks_by_question = {
        question: set(filter(statements.is_check, statements.split_statements(question.visible_code)))
        for question in sheet.questions
    }
    dropped_statements = placeholders.union(*checks_by_question.values())
    cells = []
    for number, source in code.items():
        cell = CodeCell(number, sources.quote_first_line(source))
        try:
            parsed = statements.split_statements(source)
        except SyntaxError as error:
            cell.errors.append(ExecutionError("SyntaxError", error.msg))
        else:
            cell.statements = [statement for statement in parsed if statement not in dropped_statements]
            cell.checked_questions = [
                question for question, checks in checks_by_question.items() if checks.intersection(parsed)
            ]
        cells.append(cell)
    return cells


def collect_statements(notebook: NotebookNode) -> set[str]:
    """Return the top-level statements of all code cells in `notebook`."""
    return {
        statement
        for cell in sources.get_code_cells(notebook)
        for statement in statements.split_statements(cell.source)
    }


def collect_checked_questions(cells: list[CodeCell]) -> set[Question]:
    """Return the questions whose checks occur in any of `cells`."""
    return {question for cell in cells for question in cell.checked_questions}


def find_bound_names(code: list[str]) -> set[str]:
    """Return the names that the statements in `code` bind."""
    return set(statements.find_bound_names(ast.parse("\n".join(code))))


def find_function_names(code: list[str]) -> set[str]:
    """Return the names of the functions that `code` defines at the top level."""
    return set(re.findall(r"^def (\w+)", "\n".join(code), re.MULTILINE))
