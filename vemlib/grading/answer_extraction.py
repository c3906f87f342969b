"""Extract each question's answer from a student's notebook, for manual marking."""

import re
from dataclasses import dataclass

from nbformat import NotebookNode

from vemlib.course.authoring.sheet import Sheet
from vemlib.course.authoring.solution_regions import ANSWER_INSTRUCTIONS, ANSWER_PLACEHOLDER
from vemlib.grading.answer_cells import to_answer_cell
from vemlib.grading.cell_matching import CellMatcher, defines_any, remove_whitespace
from vemlib.grading.models import AnswerCell
from vemlib.grading.notebook_reader import NotebookCell, is_code_cell

# This text is stored as a cell of the answer, so stored answer digests depend on it.
FALLBACK_NOTICE = "*No text stands in the place for this answer. Elsewhere in the notebook is:*"
COMMENT_PATTERN = re.compile(
    r"#[^\n]*|\"{3}.*?\"{3}|'{3}.*?'{3}", re.DOTALL
)  # includes triple-quoted strings


@dataclass(frozen=True)
class StudentCell:
    """Content that the student added to the notebook."""

    anchor_index: int | None  # of the blank sheet's cell that it is in or follows; None for commented code
    cell: NotebookCell


@dataclass(frozen=True)
class WrittenAnswer:
    """The cells that may hold the answer to a written question."""

    cells: list[NotebookCell]  # at the position of the question
    fallback_cells: list[NotebookCell]  # the student's other cells, if `cells` has no Markdown


def extract_code_answer(cells: list[NotebookCell], answer_names: tuple[str, ...]) -> list[AnswerCell]:
    """Return the cells that define any of `answer_names`, without their outputs."""
    return [to_answer_cell(cell) | {"outputs": []} for cell in cells if defines_any(cell, answer_names)]


def extract_written_answers(
    sheet: Sheet, cells: list[NotebookCell], listed_questions: list[str]
) -> dict[str, list[AnswerCell]]:
    """Return the cells to display for each written question that the notebook had, by question name.

    An empty list means that the question is certainly unanswered. `listed_questions` has the question names
    in the notebook's metadata.
    """
    answers = {}
    for name, answer in find_written_answers(sheet, cells, listed_questions).items():
        displayed_cells = list(answer.cells)
        if answer.fallback_cells:
            displayed_cells += [{"source": FALLBACK_NOTICE}, *answer.fallback_cells]
        answers[name] = [to_answer_cell(cell) for cell in displayed_cells]
    return answers


def find_written_answers(
    sheet: Sheet, cells: list[NotebookCell], listed_questions: list[str]
) -> dict[str, WrittenAnswer]:
    """Locate the answer to each written question, omitting those added after the notebook was distributed."""
    blank_cells = sheet.make_blank_notebook(with_instructions=False).cells
    cells = remove_answer_instructions(cells)
    matcher = CellMatcher(blank_cells, sheet.answer_names)
    blank_indices = [matcher.find_blank_index(cell) for cell in cells]
    student_cells = collect_student_cells(blank_cells, cells, blank_indices)
    index_by_question = index_written_questions(blank_cells)
    answers = {}
    for question in sheet.written_questions:
        index = index_by_question[question.name]
        was_distributed = (
            not question.is_added_later
            or question.name in listed_questions
            or index in blank_indices
            # In a notebook without metadata, only the prompt shows that it had the question.
            or (not listed_questions and contains_prompt(cells, get_prompt(blank_cells, index)))
        )
        if was_distributed:
            answers[question.name] = select_answer(student_cells, index, set(index_by_question.values()))
    return answers


def index_written_questions(blank_cells: list[NotebookNode]) -> dict[str, int]:
    """Return the index of each written question's cell, by question name."""
    return {
        cell.metadata["question"]: index
        for index, cell in enumerate(blank_cells)
        if cell.cell_type == "markdown" and "question" in cell.metadata
    }


def get_prompt(blank_cells: list[NotebookNode], question_index: int) -> str:
    """Return the source of the question's cell, or of the previous cell if it is only the placeholder."""
    if blank_cells[question_index].source == ANSWER_PLACEHOLDER:
        return blank_cells[question_index - 1].source
    return blank_cells[question_index].source


def contains_prompt(cells: list[NotebookCell], prompt: str) -> bool:
    """Return whether more than half of the lines of `prompt` occur in `cells`."""
    prompt_lines = normalize_lines(prompt)
    notebook_lines = {line for cell in cells for line in normalize_lines(cell["source"])}
    return len(prompt_lines & notebook_lines) > len(prompt_lines) / 2


def collect_student_cells(
    blank_cells: list[NotebookNode], cells: list[NotebookCell], blank_indices: list[int | None]
) -> list[StudentCell]:
    """Return the student's new cells, their text in question cells, and the cells with new comments.

    `blank_indices` has the index in `blank_cells` of each of `cells`, or None for a new cell.
    """
    distributed_lines: set[str] = set()
    for blank_cell in blank_cells:
        distributed_lines |= normalize_lines(blank_cell.source) | extract_comment_lines(blank_cell)
    student_cells = []
    anchor_index, question_source = -1, ""
    for cell, blank_index in zip(cells, blank_indices, strict=True):
        if blank_index is not None:
            anchor_index, anchor = blank_index, blank_cells[blank_index]
            question_source = anchor.source if "question" in anchor.metadata else ""
        if blank_index is None or (question_source and not is_code_cell(cell)):
            if source := remove_question_text(cell["source"], question_source):
                student_cells.append(StudentCell(anchor_index, cell | {"source": source}))
        elif extract_comment_lines(cell) - distributed_lines:
            student_cells.append(StudentCell(None, cell))  # some students write derivations in comments
    return student_cells


def select_answer(
    student_cells: list[StudentCell], question_index: int, all_question_indices: set[int]
) -> WrittenAnswer:
    """Return the student's cells in and around the question's cell, up to the sheet's neighbouring cells."""
    anchor_indices = {question_index}
    # Cells between the prompt and the question's cell count too, unless they follow another written question.
    if question_index - 1 not in all_question_indices:
        anchor_indices.add(question_index - 1)
    answer_cells = [added.cell for added in student_cells if added.anchor_index in anchor_indices]
    if not all(map(is_code_cell, answer_cells)):
        return WrittenAnswer(answer_cells, fallback_cells=[])
    other_cells = [added.cell for added in student_cells if added.anchor_index not in anchor_indices]
    return WrittenAnswer(answer_cells, fallback_cells=other_cells)


def remove_answer_instructions(cells: list[NotebookCell]) -> list[NotebookCell]:
    """Return `cells` without `ANSWER_INSTRUCTIONS`, so that notebooks with and without them grade alike."""
    remaining_cells = []
    for cell in cells:
        before, instructions, after = cell["source"].partition(ANSWER_INSTRUCTIONS)
        if not instructions:
            remaining_cells.append(cell)
        elif (source := before.removesuffix("\n\n") + after).strip():
            remaining_cells.append(cell | {"source": source})
    return remaining_cells


def remove_question_text(source: str, question_source: str) -> str:
    """Return `source` without the placeholder, and without leading lines that are blank or in the question."""
    ignored_lines = {"", *(line.strip() for line in question_source.splitlines())}
    lines = source.replace(ANSWER_PLACEHOLDER, "").splitlines()
    while lines and lines[0].strip() in ignored_lines:
        del lines[0]
    return "\n".join(lines).rstrip()


def normalize_lines(text: str) -> set[str]:
    """Return the non-empty lines of `text`, without the whitespace, hashes and quotes that an export may add."""
    return {remove_whitespace(line).strip("#\"'") for line in text.splitlines()} - {""}


def extract_comment_lines(cell: NotebookCell) -> set[str]:
    """Return the normalised lines of the cell's comments and triple-quoted strings."""
    return normalize_lines("\n".join(COMMENT_PATTERN.findall(cell["source"])))
