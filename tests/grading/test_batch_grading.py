"""`vemlib grade` on each platform's download, through to the files to upload."""

import zipfile

import nbformat
import pytest
from helpers import lms
from helpers.course import (
    BLANK_CELLS,
    COMPLETED_CELLS,
    DOUBLE,
    HALVE,
    SHEET_SOURCE,
    read_marks_table,
    replace_cell,
)
from helpers.grading import DEFAULT_LIMITS, ESSAY_SOURCE

from vemlib.course.authoring import sheet, sources
from vemlib.grading import submission_grader

pytestmark = pytest.mark.integration


def encode_notebook(cells):
    return nbformat.writes(sources.create_notebook(list(map(nbformat.v4.new_code_cell, cells)), {})).encode()


NOTEBOOK_WITH_HELPER = encode_notebook(replace_cell(HALVE, "from mine import halve"))
CLASS = {
    "Zoë Müller": {"hw.ipynb": encode_notebook(COMPLETED_CELLS), "notes.pdf": b"%PDF"},
    "李 明": {"hw.ipynb": NOTEBOOK_WITH_HELPER, "mine.py": b"halve = lambda x: x / 2"},
    "Omar Zip": {
        "work.zip": lms.make_zip({"work/hw.ipynb": encode_notebook(replace_cell(DOUBLE, "double = abs"))})
    },
    "=Bo Absent": {},
}


def read_feedback_ids(directory, platform):
    """Return the sorted IDs of the students who have a file in the feedback archive."""
    with zipfile.ZipFile(directory / "marks_feedback.zip") as archive:
        if platform == "Moodle":
            return sorted(map(lms.parse_moodle_feedback_id, archive.namelist()))
        return sorted(lms.parse_canvas_feedback_ids(name)[0] for name in archive.namelist())


@pytest.mark.parametrize("platform", lms.PLATFORMS)
def test_a_download_is_graded_and_exported_for_upload(tmp_path, run_grade_command, capsys, platform):
    download = lms.write_download(tmp_path / "download.zip", platform, CLASS, late=["Omar Zip"])
    with zipfile.ZipFile(download, "a") as archive:
        archive.writestr("unmatched.ipynb", encode_notebook(COMPLETED_CELLS))
    gradebook = lms.write_gradebook(tmp_path, platform, CLASS, maximum=15, late=["Omar Zip"])
    due_options = [f"--due={lms.DUE}"] if platform == "Blackboard" else []
    assert run_grade_command(SHEET_SOURCE, download, "--roster", gradebook, *due_options) == 0
    assert "scaled to its 15 points" in capsys.readouterr().out

    table = read_marks_table(tmp_path / "marks.csv")
    zoe, ming, omar, bo = (
        next(row for name, row in table.items() if word in name) for word in ("Zoë", "李", "Omar", "Bo")
    )
    assert [row["total"] for row in (zoe, ming, omar, bo)] == ["7.5", "7.5", "2.5", ""]
    assert [bool(row["late"]) for row in (zoe, ming, omar, bo)] == [False, False, True, False]
    assert bo["note"] == "handed in nothing"
    assert zoe["id"]
    assert not [name for name in table if name.startswith("=")]
    assert "unmatched.ipynb" in (tmp_path / "marks_unmatched.txt").read_text(encoding="utf-8")

    submitter_keys = [person.get_key(platform) for person in lms.make_people(CLASS).values()][:3]
    [upload_path] = tmp_path.glob("marks_gradebook.*")
    uploaded = lms.parse_uploaded_grades(platform, upload_path.read_bytes())
    uploaded_points = {key: points for key, (points, _) in uploaded.items()}
    assert uploaded_points == dict(zip(submitter_keys, [15, 15, 5], strict=True))
    if platform == "Blackboard":
        assert "Not twice x." in uploaded[submitter_keys[2]][1]
        assert not (tmp_path / "marks_feedback.zip").exists()
    else:
        assert read_feedback_ids(tmp_path, platform) == submitter_keys


def test_a_total_that_is_not_final_is_not_uploaded(tmp_path, run_grade_command, capsys):
    essay = sheet.load_sheet(ESSAY_SOURCE)
    students = {
        "Anna A": {"hw.ipynb": nbformat.writes(essay.make_solution_notebook()).encode()},
        "Bo B": {"hw.ipynb": nbformat.writes(essay.make_blank_notebook()).encode()},
    }
    download = lms.write_download(tmp_path / "download.zip", "Moodle", students)
    gradebook = lms.write_gradebook(tmp_path, "Moodle", students, maximum=6)
    assert run_grade_command(ESSAY_SOURCE, download, "--roster", gradebook) == 0
    assert "vemlib mark" in capsys.readouterr().out
    uploaded = lms.parse_uploaded_grades("Moodle", (tmp_path / "marks_gradebook.csv").read_bytes())
    assert list(uploaded) == read_feedback_ids(tmp_path, "Moodle") == ["7002"]


@pytest.mark.parametrize(
    ("files", "expected_pass_count", "expected_note"),
    [
        (
            {"a.ipynb": COMPLETED_CELLS, "the blank sheet.ipynb": BLANK_CELLS, "zz scratch.ipynb": ["1"]},
            4,
            "marked is a.ipynb",
        ),
        (
            {"hw.ipynb": replace_cell(DOUBLE, "double = abs"), "hw (1).ipynb": COMPLETED_CELLS},
            4,
            "marked is hw (1).ipynb",
        ),
        ({"hw.ipynb": None, "helper.py": None}, 0, "broken file"),
    ],
)
def test_the_best_candidate_file_is_graded(tmp_path, files, expected_pass_count, expected_note):
    for name, cells in files.items():
        (tmp_path / name).write_bytes(encode_notebook(cells) if cells else b"x = 1")
    paths = {name: tmp_path / name for name in files}
    result = submission_grader.grade_submission(
        sheet.load_sheet(SHEET_SOURCE), paths, DEFAULT_LIMITS, lambda: None
    )
    assert list(result.hints.values()).count(None) == expected_pass_count
    assert expected_note in result.notes[0]
