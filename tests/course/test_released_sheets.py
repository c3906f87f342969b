"""A sheet that was filled in under an earlier release keeps its marks.

release_0_1_0/sheets.json has the points and the code cells of that release's solutions. It is never rebuilt.
Neither is essay_without_instructions.ipynb, the blank sheet of format_2/essay.py as commit dda6add built it.
"""

import json
from copy import deepcopy
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
from nbconvert import PythonExporter

from vemlib.course import answer_serialization
from vemlib.course.authoring import sheet, solution_regions, sources
from vemlib.grading import answer_extraction, autograder, notebook_reader, submission_grader
from vemlib.grading.execution.kernel_client import Limits

RELEASED_SHEETS = json.loads(
    (Path(__file__).parent / "release_0_1_0" / "sheets.json").read_text(encoding="utf-8")
)

# The answers that those solutions compute, as a student would type them from what 0.1.0 printed.
# Sheets 3 and 11 have one more digit, which 0.1.0's checks needed too.
TYPED_ANSWERS = {
    "01": {"typical_rms": [5.73, 0.47, 0.32, 0.31]},
    "02": {"best_log_ridge": -8},
    "03": {"optimism": [0.0146, 0.1118, 0.1858], "better_degree": 7},
    "04": {"best_prior_std": 100},
    "05": {"learnt_noise": [0.44, 0.08, 0.06], "stretch": 2.52},
    "06": {"pinned_row": 7},
    "07": {"width_ratio": 0.27},
    "08": {"ceiling": 5.0},
    "09": {"excess": [0.42, 0.41, 0.14]},
    "10": {"nlpds": {"gaussian": 2.37, "rectified": 2.28, "exponential": 2.34}, "wasted": 0.082},
    "11": {"doubt": [0.034, 0.442, 1.042], "repaired_nlpd": 0.78},
}


class InProcessKernel:
    """A fake student kernel that runs code in this process, which avoids 11 kernel starts. Any error fails the test."""

    limits, seconds_used = Limits(1, 1), 0

    def __init__(self):
        self.namespace = {}

    def reset_timeout(self):
        pass

    def run_statement(self, statement):
        exec(statement, self.namespace)

    def end_cell(self):
        plt.close("all")

    def evaluate_answer(self, name, call):
        return answer_serialization.evaluate_answer(self.namespace, name, deepcopy(call))


@pytest.mark.parametrize("number", TYPED_ANSWERS)
@pytest.mark.statistical
def test_sheet_completed_under_0_1_0_keeps_full_marks(number, monkeypatch):
    [name] = [name for name in RELEASED_SHEETS if name.startswith(number)]
    points, cells = RELEASED_SHEETS[name]["points"], RELEASED_SHEETS[name]["cells"]
    current_sheet = autograder.select_distributed_questions(
        sheet.load_sheet(sources.find_sources(name, sources.SHEET_DIRECTORY)[0]), dict(enumerate(cells)), []
    )
    assert {question.name: question.points for question in current_sheet.questions} == points

    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", plt.close)
    with plt.rc_context():
        grader = autograder.Autograder(
            current_sheet,
            autograder.parse_code_cells(current_sheet, dict(enumerate(cells))),
            InProcessKernel(),
        )
        assert grader.grade_all_questions() == autograder.AutogradeResult(hints=dict.fromkeys(points))

    assert TYPED_ANSWERS[number].keys() <= current_sheet.answer_names
    grader.kernel.namespace.update(TYPED_ANSWERS[number])
    for question in current_sheet.questions:
        if TYPED_ANSWERS[number].keys() & question.answer_names:
            grader.check_question(question)
    assert grader.hints == dict.fromkeys(points)


@pytest.mark.parametrize("file_name", ["copy.ipynb", "copy.py"])
@pytest.mark.parametrize("answer", [solution_regions.ANSWER_PLACEHOLDER, "My derivation."])
@pytest.mark.parametrize("student_name", ["", "Ada Lovelace"])
def test_answer_instructions_do_not_affect_grading(tmp_path, file_name, answer, student_name):
    test_directory = Path(__file__).parent
    essay = sheet.load_sheet(test_directory / "format_2" / "essay.py")

    def extract_answers(notebook):
        notebook.cells[0].source += f"\n\n{student_name}" if student_name else ""
        for cell in notebook.cells:
            cell.source = cell.source.replace(solution_regions.ANSWER_PLACEHOLDER, answer)
        is_script = file_name.endswith(".py")
        text = PythonExporter().from_notebook_node(notebook)[0] if is_script else nbformat.writes(notebook)
        (tmp_path / file_name).write_text(text, encoding="utf-8")
        copy = notebook_reader.read_notebook(tmp_path / file_name)
        extracted = answer_extraction.extract_written_answers(
            essay, submission_grader.get_authored_cells(file_name, copy), copy.listed_questions
        )
        return extracted, submission_grader.rank_candidate_file(essay, file_name, copy)

    old_notebook = nbformat.read(test_directory / "essay_without_instructions.ipynb", as_version=4)
    old_answers, old_rank = extract_answers(old_notebook)
    assert extract_answers(essay.make_blank_notebook()) == (old_answers, old_rank)
    if not student_name:
        expected_sources = [] if answer == solution_regions.ANSWER_PLACEHOLDER else [answer]
        for cells in old_answers.values():
            assert [cell["source"] for cell in cells] == expected_sources
