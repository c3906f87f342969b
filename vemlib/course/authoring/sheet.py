"""Load an exercise sheet from its source, and derive its questions, blank notebook and solution notebook."""

import ast
import io
import re
import shutil
import sys
import tempfile
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from vemlib.course import check_runner
from vemlib.course.authoring import solution_regions, sources, statements

# The version of sheet sources and completed sheets. A release reads every version up to its own.
MAX_SHEET_FORMAT = 2
MIN_WRITTEN_QUESTION_FORMAT = 2  # format 1 ignores the header of a Markdown cell
MAX_POINTS = 1_000_000
QUESTION_NAME_PATTERN = re.compile(r"[^\W\d][\w .-]*")
RESERVED_COLUMN_NAMES = ("student", "total", "note")  # in the table of marks


@dataclass(frozen=True)
class Question:
    """An automatically graded question: a cell of checks, worth `points` if all of them pass."""

    name: str
    points: float
    code: str  # including the hidden tests
    answer_names: tuple[str, ...] = ()  # the names of the variables that the checks test
    is_added_later: bool = False  # added after the sheet was first distributed, so an old copy may lack it

    @property
    def visible_code(self) -> str:
        """The code that students see, without the hidden tests."""
        return solution_regions.strip_code_solutions(self.code)


@dataclass(frozen=True)
class WrittenQuestion:
    """A manually graded question: a Markdown cell, worth up to `points`."""

    name: str
    points: float
    text: str  # including the solution and the rubric
    is_added_later: bool = False  # as in `Question`


@dataclass(frozen=True)
class Sheet:
    """An exercise sheet, as `load_sheet` reads it from its source."""

    source: Path
    solution: NotebookNode  # all cells, with their region markers
    questions: tuple[Question, ...]
    files: tuple[str, ...]  # data files to distribute, relative to the directory of `source`
    written_questions: tuple[WrittenQuestion, ...] = ()

    @property
    def answer_names(self) -> set[str]:
        """The names of the variables that the checks test."""
        return {name for question in self.questions for name in question.answer_names}

    def make_solution_notebook(self) -> NotebookNode:
        """Return the solution notebook, without the region markers in its Markdown cells."""
        cells = []
        for cell in self.solution.cells:
            if cell.cell_type == "code":
                cells.append(cell)
            else:
                cells.append(NotebookNode(cell, source=solution_regions.strip_markers(cell.source)))
        return sources.create_notebook(cells, self.solution.metadata)

    def make_blank_notebook(self, with_instructions: bool = True) -> NotebookNode:
        """Return the notebook that students get, without solutions, hidden tests or rubrics.

        If `with_instructions` is true, a sheet with a written question starts by saying how to answer one.
        """
        blank_cells = [make_blank_cell(cell, self.answer_names) for cell in self.solution.cells]
        cells = [cell for cell in blank_cells if cell.source]
        if self.written_questions and with_instructions:
            cells = add_answer_instructions(cells)
        return sources.create_notebook(cells, self.solution.metadata)

    def get_setup_statements(self, hidden: bool = False) -> list[str]:
        """Return the statements of the cells tagged "setup", including their hidden tests if `hidden` is true."""
        setup_statements: list[str] = []
        for cell in sources.get_code_cells(self.solution):
            if "setup" in sources.get_tags(cell):
                code = cell.source if hidden else solution_regions.strip_code_solutions(cell.source)
                setup_statements.extend(statements.split_statements(code))
        return setup_statements

    def collect_checks(self, hidden: bool) -> dict[str, list[check_runner.Check]]:
        """Return the check functions by question name, including the hidden tests if `hidden` is true.

        The checks are defined in a new namespace in which only the setup cells have run, so no student code
        can affect them. The sheet's data files must be in the working directory.
        """
        namespace: dict = {"__name__": "__sheet__"}
        checks_by_question = {}
        with redirect_stdout(io.StringIO()):
            for statement in self.get_setup_statements(hidden):
                if not statement.startswith("get_ipython()"):  # a magic or a shell command
                    exec(statement, namespace)
            for question in self.questions:
                with check_runner.collect_checks() as collected_checks:
                    exec(question.code if hidden else question.visible_code, namespace)
                checks_by_question[question.name] = collected_checks
        if conflicting_names := namespace.keys() & self.answer_names:
            name = min(conflicting_names)
            raise ValueError(f"`{name}` is an answer, so no check or setup cell may have or define that name")
        return checks_by_question

    def copy_files(self, directory: Path) -> None:
        """Copy the sheet's data files into `directory`, preserving their relative paths."""
        for name in self.files:
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.source.parent / name, directory / name)


def make_blank_cell(cell: NotebookNode, answer_names: set[str]) -> NotebookNode:
    """Return the students' version of `cell`, with placeholders instead of solutions."""
    if cell.cell_type == "code":
        text = solution_regions.strip_code_solutions(cell.source, answer_names)
    else:
        text = solution_regions.strip_text_solutions(cell.source)
    metadata = dict(cell.metadata)
    if text != cell.source:
        metadata.pop("alt", None)  # the alt text of a figure that the solution draws would reveal the answer
    return NotebookNode(cell, source=text, metadata=metadata)


def add_answer_instructions(cells: list[NotebookNode]) -> list[NotebookNode]:
    """Return `cells` with the instructions after the introduction, or in a new first cell if there is none."""
    first_cell, *other_cells = cells
    if first_cell.cell_type == "markdown" and "question" not in first_cell.metadata:
        introduction = f"{first_cell.source}\n\n{solution_regions.ANSWER_INSTRUCTIONS}"
        return [NotebookNode(first_cell, source=introduction), *other_cells]
    return [new_markdown_cell(solution_regions.ANSWER_INSTRUCTIONS), *cells]


def is_sheet(notebook: NotebookNode) -> bool:
    """Return whether a source has a question, a marked region or the `sheet_format` setting."""
    has_exercise = any(
        "question" in cell.metadata or solution_regions.find_regions(cell.source) for cell in notebook.cells
    )
    return has_exercise or "sheet_format" in notebook.metadata.get("vemlib", {})


def load_sheet(source: Path) -> Sheet:
    """Read and validate the source of a sheet, which runs its setup cells. Raise `ValueError` if it is invalid."""
    notebook = sources.read_source(source)
    notebook.metadata.setdefault("vemlib", {})
    settings = notebook.metadata.vemlib
    sheet_format = settings.setdefault("sheet_format", 1)
    if sheet_format not in range(1, MAX_SHEET_FORMAT + 1):
        raise ValueError(
            f"sheet_format is {sheet_format!r}, but this release of vemlib reads up to {MAX_SHEET_FORMAT}"
        )
    files = tuple(settings.get("files", []))
    validate_data_files(files, source.parent)
    for cell in notebook.cells:
        cell.source = cell.source.strip("\n")
        validate_cell(cell)

    questions = read_checked_questions(notebook)
    written = read_written_questions(notebook, sheet_format, source.name)
    written_names = [question.name for question in written]
    validate_question_names([question.name for question in questions] + written_names)
    # These lists let `vemlib validate` detect a deleted question.
    settings["questions"] = sources.list_checked_questions(notebook)
    if written:
        settings["written"] = written_names

    solution = sources.create_notebook(notebook.cells, notebook.metadata)
    sheet = resolve_answer_names(Sheet(source, solution, questions, files, written))
    collect_checks_in_isolation(sheet, hidden=False)  # the students' version of the checks must load too
    validate_answer_definitions(sheet)
    return sheet


def validate_data_files(files: tuple[str, ...], directory: Path) -> None:
    """Raise `ValueError` unless each of `files` is the relative path of a file under `directory`."""
    for name in files:
        if Path(name).is_absolute() or ".." in Path(name).parts or not (directory / name).is_file():
            raise ValueError(f"files lists {name!r}, which is not a file in or below {directory}")


def validate_cell(cell: NotebookNode) -> None:
    """Raise a `ValueError` that identifies `cell` if its markers, syntax or header are invalid."""
    try:
        region_kinds = {region.kind for region in solution_regions.find_regions(cell.source)}
        if cell.cell_type == "code":
            validate_code_cell(cell, region_kinds)
    except (ValueError, SyntaxError) as error:
        raise ValueError(
            f"in the cell that starts {sources.quote_first_line(cell.source)}: {error}"
        ) from None


def validate_code_cell(cell: NotebookNode, region_kinds: set[str]) -> None:
    """Raise `ValueError` if a solution or a check is in the wrong type of cell, or `SyntaxError`."""
    has_check = any(map(statements.is_check, statements.split_statements(cell.source)))
    statements.parse_cell(solution_regions.strip_code_solutions(cell.source))
    if "question" in cell.metadata or "setup" in sources.get_tags(cell):
        if solution_regions.SOLUTION in region_kinds:
            raise ValueError("a solution needs a cell of its own, apart from checks and setup")
    elif has_check or solution_regions.HIDDEN_TESTS in region_kinds or "points" in cell.metadata:
        raise ValueError('checks, hidden tests and points count only under a header # %% question="name"')


def read_checked_questions(notebook: NotebookNode) -> tuple[Question, ...]:
    """Return a question for each code cell that has a question header. Their `answers` are still empty."""
    return tuple(
        Question(*read_name_and_points(cell), cell.source, is_added_later=bool(cell.metadata.get("added")))
        for cell in sources.get_code_cells(notebook)
        if "question" in cell.metadata
    )


def read_written_questions(
    notebook: NotebookNode, sheet_format: int, file_name: str
) -> tuple[WrittenQuestion, ...]:
    """Return a question for each Markdown cell that has a question header.

    If `sheet_format` predates written questions, return none, and print a warning that names `file_name`.
    """
    cells = [cell for cell in notebook.cells if cell.cell_type == "markdown" and "question" in cell.metadata]
    if cells and sheet_format < MIN_WRITTEN_QUESTION_FORMAT:
        names = ", ".join(str(cell.metadata["question"]) for cell in cells)
        print(f"{file_name}: to mark its written questions ({names}), set sheet_format: 2", file=sys.stderr)
        return ()
    return tuple(
        WrittenQuestion(
            *read_name_and_points(cell), cell.source, is_added_later=bool(cell.metadata.get("added"))
        )
        for cell in cells
    )


def read_name_and_points(cell: NotebookNode) -> tuple[str, float]:
    """Return the question name and the points in the header of `cell`, or raise `ValueError`."""
    name, points = cell.metadata["question"], cell.metadata.get("points", 1)
    if not isinstance(name, str) or not QUESTION_NAME_PATTERN.fullmatch(name):
        raise ValueError(f"question must be a name that starts with a letter, not {name!r}")
    if type(points) not in (int, float) or not 0 <= points <= MAX_POINTS:
        raise ValueError(
            f"points of question {name!r} must be a number from 0 to {MAX_POINTS:,}, not {points!r}"
        )
    return name, points


def validate_question_names(names: list[str]) -> None:
    """Raise `ValueError` if `names` is empty, or contains a duplicate or a reserved name."""
    if not names:
        raise ValueError('a sheet needs a cell of checks, with a header like # %% question="name" points=2')
    column_names = [*RESERVED_COLUMN_NAMES, *names]
    for name in column_names:
        if column_names.count(name) > 1:
            raise ValueError(f"the question name {name!r} is taken: each column of marks needs a unique name")


def collect_checks_in_isolation(sheet: Sheet, hidden: bool) -> dict[str, list[check_runner.Check]]:
    """Return the check functions by question name, running the setup in a temporary working directory."""
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        sheet.copy_files(Path(directory))
        try:
            return sheet.collect_checks(hidden)
        except Exception as error:
            raise ValueError(
                f"the setup and check cells do not run on their own: {type(error).__name__}: {error}. "
                'A check takes answers as its parameters, and all else from cells tagged "setup"'
            ) from None


def resolve_answer_names(sheet: Sheet) -> Sheet:
    """Return a copy of `sheet` in which each question's `answers` are the parameter names of its checks."""
    checks_by_question = collect_checks_in_isolation(sheet, hidden=True)
    questions = []
    for question in sheet.questions:
        checks = checks_by_question[question.name]
        names = [name for check in checks for name in check_runner.get_answer_names(check)]
        if not names:
            raise ValueError(
                f"question {question.name!r} checks no answer: decorate a function of the answer with `@check`"
            )
        questions.append(replace(question, answer_names=tuple(dict.fromkeys(names))))
    return replace(sheet, questions=tuple(questions))


def validate_answer_definitions(sheet: Sheet) -> None:
    """Raise `ValueError` unless each answer variable is bound in exactly one code cell of the solution."""
    names_by_cell = [
        statements.find_bound_names(ast.Module(statements.parse_cell(cell.source), []))
        for cell in sources.get_code_cells(sheet.solution)
    ]
    for name in sorted(sheet.answer_names):
        cell_count = sum(name in bound_names for bound_names in names_by_cell)
        if cell_count != 1:
            raise ValueError(f"the answer `{name}` must be defined in one cell, not in {cell_count}")
