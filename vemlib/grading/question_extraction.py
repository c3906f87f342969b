"""Extract the prompt, the model answer and the rubric of each question from a sheet."""

import re

from vemlib.course.authoring import solution_regions
from vemlib.course.authoring.sheet import Sheet
from vemlib.grading.answer_cells import to_answer_cell
from vemlib.grading.answer_extraction import extract_code_answer
from vemlib.grading.models import QuestionRecord

EXERCISE_HEADING_PATTERN = re.compile(r"##? ")


def extract_questions(sheet: Sheet) -> list[QuestionRecord]:
    """Return the sheet's questions in order. A prompt is all Markdown since the last heading of level 1 or 2."""
    code_questions = {question.name: question for question in sheet.questions}
    written_questions = {question.name: question for question in sheet.written_questions}
    records = []
    paragraphs: list[str] = []
    for cell in sheet.solution.cells:
        if cell.cell_type == "markdown":
            text = solution_regions.strip_text_solutions(cell.source)
            text = text.replace(solution_regions.ANSWER_PLACEHOLDER, "")
            if EXERCISE_HEADING_PATTERN.match(text):
                paragraphs = []
            paragraphs.append(text)
        name = str(cell.metadata.get("question"))
        prompt = "\n\n".join(paragraphs).strip()
        if cell.cell_type == "code" and name in code_questions:
            model_answer = extract_code_answer(sheet.solution.cells, code_questions[name].answer_names)
            points = code_questions[name].points
            records.append(
                QuestionRecord(name, points, is_written=False, prompt=prompt, model_answer=model_answer)
            )
        elif cell.cell_type == "markdown" and name in written_questions:
            records.append(make_written_record(name, written_questions[name].points, prompt, cell.source))
    return records


def make_written_record(name: str, points: float, prompt: str, source: str) -> QuestionRecord:
    """Return the record of a written question, with the solution and the rubric from its cell's `source`."""
    solution = solution_regions.extract_region_text(source, solution_regions.SOLUTION)
    return QuestionRecord(
        name,
        points,
        is_written=True,
        prompt=prompt,
        model_answer=[to_answer_cell({"cell_type": "markdown", "source": solution})],
        rubric=solution_regions.extract_region_text(source, solution_regions.RUBRIC),
    )
