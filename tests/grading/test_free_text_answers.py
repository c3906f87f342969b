"""Written answers: extracting them from a notebook, and keeping their manual marks across grading runs."""

import shutil
from itertools import chain

import jupytext
import nbformat
import pytest
from helpers.grading import DEFAULT_LIMITS, ESSAY_SOURCE, FORMAT_2
from hypothesis import given, settings
from hypothesis import strategies as st
from nbconvert import PythonExporter
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from vemlib.course.authoring import sheet, solution_regions, sources
from vemlib.grading import (
    answer_extraction,
    batch_grading,
    notebook_reader,
    question_statistics,
    reports,
    submission_grader,
)
from vemlib.grading.grade_store import GradeStore
from vemlib.grading.manual import page_data
from vemlib.grading.manual.background_export import BackgroundExporter
from vemlib.grading.manual.session import MarkingSession
from vemlib.grading.question_extraction import extract_questions

SHEET = sheet.load_sheet(ESSAY_SOURCE)
HALVE_INDEX, DERIVE_INDEX, EXPLAIN_INDEX = 3, 6, 7


def make_notebook(derive="It is least at $w = 3/2$.", explain="It curves up.", halve="x / 2"):
    notebook = SHEET.make_blank_notebook()
    notebook.cells[HALVE_INDEX].source = f"def halve(x):\n    return {halve}"
    for index, text in [(DERIVE_INDEX, derive), (EXPLAIN_INDEX, explain)]:
        notebook.cells[index].source = notebook.cells[index].source.replace(
            solution_regions.ANSWER_PLACEHOLDER, text
        )
    return notebook


def extract_sources(notebook, listed_questions=("explain",)):
    """Return the sources of the cells in each written answer, by question name."""
    answers = answer_extraction.extract_written_answers(SHEET, notebook.cells, list(listed_questions))
    return {name: [cell["source"] for cell in cells] for name, cells in answers.items()}


def test_the_questions_have_their_own_prompt_model_answer_and_rubric():
    halve, derive, explain = extract_questions(SHEET)
    assert (halve.is_written, halve.model_answer[0]["source"]) == (False, "def halve(x):\n    return x / 2")
    assert derive.prompt == "## 2. Derive\n\nWhere is $(w - 3)^2 + w^2$ least?"
    assert (derive.model_answer[0]["source"], derive.rubric) == (
        "At $w = 1.5$.",
        "2 for the derivative, and 1 for its zero.",
    )
    assert explain.prompt == "## 3. Explain\n\nWhy is that a minimum?"


def test_an_extracted_answer_excludes_the_distributed_text():
    assert extract_sources(make_notebook()) == {
        "derive": ["It is least at $w = 3/2$."],
        "explain": ["It curves up."],
    }
    assert extract_sources(SHEET.make_blank_notebook()) == {"derive": [], "explain": []}


def test_an_answer_includes_the_students_cells_and_images():
    notebook = make_notebook(derive=solution_regions.ANSWER_PLACEHOLDER)
    plot_cell = new_code_cell("plot(halve=1)", outputs=[new_output("display_data", {"image/png": "AAAA\n"})])
    image_cell = new_markdown_cell("![](attachment:a.jpg)", attachments={"a.jpg": {"image/jpeg": "BBBB"}})
    notebook.cells[DERIVE_INDEX : DERIVE_INDEX + 1] = [
        new_markdown_cell("Above."),
        notebook.cells[DERIVE_INDEX],
        plot_cell,
        image_cell,
    ]
    above, figure, attached = answer_extraction.extract_written_answers(SHEET, notebook.cells, [])["derive"]
    assert above["source"] == "Above." and figure["outputs"] == [{"picture": "data:image/png;base64,AAAA"}]
    assert attached["pictures"] == {"attachment:a.jpg": "data:image/jpeg;base64,BBBB"}


def test_a_misplaced_answer_is_extracted_as_a_fallback():
    notebook = make_notebook(derive="")
    notebook.cells.append(new_markdown_cell("Question 2: 1.5"))
    assert extract_sources(notebook)["derive"] == [
        answer_extraction.FALLBACK_NOTICE,
        "It curves up.",
        "Question 2: 1.5",
    ]


@pytest.mark.parametrize("fmt", ["py:percent", "py:light", "no headers"])
def test_no_answer_is_lost_in_an_export(tmp_path, fmt):
    notebook = make_notebook()
    if fmt == "no headers":
        for cell in notebook.cells:
            cell.metadata = {}
    jupytext.write(notebook, tmp_path / "a.py", fmt="py:percent" if fmt == "no headers" else fmt)
    answers = extract_sources(notebook_reader.read_notebook(tmp_path / "a.py"))
    assert "least at $w = 3/2$" in "".join(answers["derive"]) and "It curves up." in "".join(
        answers["explain"]
    )


def test_an_answer_whose_cell_was_deleted_falls_back_to_other_cells():
    notebook = make_notebook()
    notebook.cells[EXPLAIN_INDEX] = new_markdown_cell("3: it curves up.")
    assert extract_sources(notebook)["explain"][-1] == "3: it curves up."


def test_a_question_added_after_distribution_is_omitted():
    notebook = make_notebook()
    del notebook.cells[EXPLAIN_INDEX]
    assert list(extract_sources(notebook, listed_questions=[])) == ["derive"] and list(
        extract_sources(notebook)
    ) == ["derive", "explain"]


@pytest.mark.parametrize("halve", ["x / 2  # and w is 1.5", 'x / 2\n"""\nw is 1.5\n"""'])
def test_an_answer_in_code_comments_is_extracted(halve):
    assert "w is 1.5" in extract_sources(make_notebook("", "", halve))["derive"][-1]


def test_an_answer_under_another_question_is_extracted():
    assert (
        extract_sources(make_notebook("", "Both: 1.5, as it curves up."))["derive"][-1]
        == "Both: 1.5, as it curves up."
    )


@pytest.mark.parametrize("answer", ["My derivation.", solution_regions.ANSWER_PLACEHOLDER])
@pytest.mark.parametrize("name", ["bare.ipynb", "export.py"])
def test_a_copy_without_metadata_keeps_an_added_question(tmp_path, name, answer):
    bound_sheet = sheet.load_sheet(sources.find_sources("07_the_bound", sources.SHEET_DIRECTORY)[0])
    notebook = bound_sheet.make_blank_notebook()
    notebook.metadata.clear()
    for cell in notebook.cells:
        cell.source = cell.source.replace(solution_regions.ANSWER_PLACEHOLDER, answer)
        cell.metadata.clear()
    text = (
        PythonExporter().from_notebook_node(notebook)[0] if name == "export.py" else nbformat.writes(notebook)
    )
    (tmp_path / name).write_text(text, encoding="utf-8")
    cells = submission_grader.get_authored_cells(name, notebook_reader.read_notebook(tmp_path / name))
    answers = answer_extraction.extract_written_answers(bound_sheet, cells, [])["factorising_derivation"]
    assert [cell["source"] for cell in answers] == (
        [] if answer == solution_regions.ANSWER_PLACEHOLDER else [answer]
    )


@pytest.mark.parametrize("name", ["mine.ipynb", "mine.py", "fresh.ipynb"])
def test_a_project_submitted_with_its_blank_sheet_gets_no_automatic_zero(tmp_path, name):
    project = sheet.load_sheet(sources.find_sources("project", sources.SHEET_DIRECTORY)[0])
    notebook = project.make_blank_notebook()
    nbformat.write(notebook, tmp_path / "project.ipynb")
    parts = [[cell, new_markdown_cell("My words."), new_code_cell("fit()")] for cell in notebook.cells[1:]]
    notebook.cells = [new_markdown_cell("My words.")] if name == "fresh.ipynb" else list(chain(*parts))
    text = (
        PythonExporter().from_notebook_node(notebook)[0] if name == "mine.py" else nbformat.writes(notebook)
    )
    (tmp_path / name).write_text(text, encoding="utf-8")
    files = {path.name: path for path in tmp_path.iterdir()}
    result = submission_grader.grade_submission(project, files, DEFAULT_LIMITS, lambda: None)
    assert not result.hints and len(result.answers) == 8
    if name != "fresh.ipynb":
        assert [cell["source"] for cell in result.answers["fit"]] == ["My words.", "fit()"]


JSON_VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["data", "text", "image/png", "question", "text/plain"]), inner, max_size=2
        )
    ),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(JSON_VALUES, JSON_VALUES, JSON_VALUES)
def test_an_answer_is_extracted_despite_malformed_outputs(outputs, attachments, metadata):
    cells = [dict(cell) for cell in make_notebook().cells]
    cells[DERIVE_INDEX] |= {"outputs": outputs, "attachments": attachments, "metadata": metadata}
    assert (
        answer_extraction.extract_written_answers(SHEET, cells, [])["derive"][0]["source"]
        == "It is least at $w = 3/2$."
    )


def write_submission(directory, student_name, notebook):
    nbformat.write(notebook, directory / f"{student_name}.ipynb")


@pytest.fixture
def submissions_directory(tmp_path):
    directory = tmp_path / "submissions"
    directory.mkdir()
    return directory


@pytest.mark.integration
def test_manual_marks_persist_after_a_late_submission_a_new_answer_and_a_corrected_check(
    instructor, submissions_directory, tmp_path
):
    run_log = tmp_path / "runs"
    anna = make_notebook()
    anna.cells.insert(1, new_code_cell(f"open({str(run_log)!r}, 'a').write('x')"))
    write_submission(submissions_directory, "anna", anna)
    write_submission(submissions_directory, "bo", make_notebook(halve="x // 2"))
    write_submission(
        submissions_directory,
        "cy",
        make_notebook(solution_regions.ANSWER_PLACEHOLDER, solution_regions.ANSWER_PLACEHOLDER, halve="x"),
    )
    table = instructor.grade_path(submissions_directory)
    assert [row["total"] for row in table.values()] == ["", "", "0"]
    assert table["anna"]["note"] == "NOT FINAL, to be marked: derive, explain"
    assert table["cy"]["note"].endswith("no written answer to derive, explain")
    assert instructor.give_marks("anna", "Reviewed.", derive=2.5)["total"] == ""
    assert "not final" in (tmp_path / "marks_feedback/anna.txt").read_text(encoding="utf-8")
    assert instructor.give_marks("anna", "Reviewed.", explain=1)["total"] == "5.5"
    assert instructor.give_marks("bo", "Reviewed.", halve=1, derive=3, explain=0) == {
        "halve": "1",
        "derive": "3",
        "explain": "0",
        "total": "4",
        "note": "overruled: halve; no answer passes: 1 failed, 0 unanswered",
    }

    write_submission(submissions_directory, "di", make_notebook())
    write_submission(submissions_directory, "bo", make_notebook("Another try.", halve="x // 2"))
    table = instructor.grade_path(submissions_directory)
    assert [row["total"] for row in table.values()] == ["5.5", "", "0", ""] and run_log.read_text() == "x"
    assert (table["bo"]["derive"], table["bo"]["halve"]) == ("3", "1")
    assert "changed since it was marked: derive;" in table["bo"]["note"]
    assert instructor.give_marks("bo", "Reviewed.", derive=2, halve=None)["total"] == "2"

    halve = question_statistics.compute_statistics(GradeStore.load(instructor.table_path))[0]
    assert (halve.marked_count, halve.passed_count, halve.mean_points) == (4, 2, 1)

    replacements = {"halve(3) == 1.5": "halve(4) == 2", '"explain" points=1': '"explain" points=0.5'}
    instructor.edit_sheet("essay.py", replacements)
    table = instructor.grade_path(submissions_directory)
    assert (table["bo"]["halve"], table["anna"]["derive"], table["anna"]["total"]) == ("2", "2.5", "")
    assert "changed since it was marked: explain" in table["anna"]["note"] and run_log.read_text() == "xx"


@pytest.mark.integration
def test_a_format_2_mark_log_is_loaded_and_mistakes_are_grouped_by_hint(
    instructor, submissions_directory, tmp_path
):
    for name, halve in [("anna", "x / 2"), ("bo", "x"), ("cy", "2 * x")]:
        write_submission(submissions_directory, name, make_notebook(halve=halve))
    shutil.copy(FORMAT_2 / "marks_manual.jsonl", tmp_path)
    assert instructor.grade_path(submissions_directory)["anna"]["total"] == "5.5"
    assert "derive: 2.5 of 3. Sehr schön." in (tmp_path / "marks_feedback/anna.txt").read_text("utf-8")
    overview = (tmp_path / "marks_overview.txt").read_text("utf-8")
    assert "halve: 33% passed (1 of 3)" in overview and "2 × Half of 3 is not 3." in overview


@pytest.mark.integration
def test_marks_given_during_a_grading_run_are_kept(instructor, submissions_directory, tmp_path, monkeypatch):
    write_submission(submissions_directory, "anna", make_notebook())
    write_submission(submissions_directory, "bo", make_notebook(halve="x"))
    instructor.grade_path(submissions_directory)
    instructor.give_marks("bo", "Reviewed.", halve=None, derive=3, explain=1)  # on `halve`, only a comment
    exporter = BackgroundExporter(MarkingSession(instructor.table_path))
    write_submission(submissions_directory, "bo", make_notebook())

    def give_marks_during_grading(futures, *_, **__):
        instructor.give_marks("anna", "Reviewed.", derive=3, explain=1)
        return futures

    monkeypatch.setattr(batch_grading, "tqdm", give_marks_during_grading)
    table = instructor.grade_path(submissions_directory)
    assert table["anna"]["total"] == "6"
    assert table["bo"]["note"] == "NOT FINAL, changed since it was marked: halve"
    exporter.export()
    assert exporter.messages
    assert not exporter.backup_messages


@pytest.mark.integration
def test_an_answer_in_an_attachment_needs_a_manual_mark(instructor, submissions_directory):
    write_submission(submissions_directory, "anna", make_notebook("", ""))
    (submissions_directory / "anna.pdf").write_bytes(b"%PDF")
    assert instructor.grade_path(submissions_directory)["anna"]["total"] == ""
    view = page_data.build_view(MarkingSession(instructor.table_path), "derive", "", hide_names=False)
    assert "other files" in view["answer"]["html"]
    assert instructor.give_marks("anna", "Reviewed.", derive=3, explain=1)["total"] == "6"
    store = GradeStore.load(instructor.table_path)
    assert (store.get_files_directory(store.students[0]) / "anna.pdf").read_bytes() == b"%PDF"
    (submissions_directory / "anna.pdf").write_bytes(b"%PDF, corrected")
    assert "changed since" in instructor.grade_path(submissions_directory)["anna"]["note"]


@pytest.mark.integration
def test_an_edited_export_is_backed_up_and_an_invalid_log_line_is_reported(
    instructor, submissions_directory, tmp_path
):
    write_submission(submissions_directory, "anna", make_notebook())
    instructor.grade_path(submissions_directory)
    writer = reports.ReportWriter(GradeStore.load(instructor.table_path))
    writer.export()
    writer.export()
    (tmp_path / "marks_feedback/anna.txt").write_text("By hand.", encoding="utf-8")
    writer.export()
    assert [
        path.parent.name for path in tmp_path.glob("*/anna.txt") if path.read_text("utf-8") == "By hand."
    ] == ["marks.old1_feedback"]
    (tmp_path / "marks_manual.jsonl").write_text('\n{"sheet": "essay", "stud\n', encoding="utf-8")
    with pytest.raises(ValueError, match="line 2 of .*marks_manual.jsonl"):
        GradeStore.load(instructor.table_path)
