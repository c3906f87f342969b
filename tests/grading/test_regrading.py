"""Grading several times into one output: no mark is lost, given to another student, or shown to another student."""

import errno
import json
import ntpath
import os
import re
import shutil
import socket
import sys
from pathlib import Path, PureWindowsPath

import nbformat
import pytest
from helpers import lms
from helpers.grading import ESSAY_SOURCE
from hypothesis import given, settings
from hypothesis import strategies as st

from vemlib._utils.files import make_portable_path
from vemlib.course.authoring import sheet, solution_regions
from vemlib.grading import reports
from vemlib.grading.grade_store import GradeStore
from vemlib.grading.manual.server import MarkingServer
from vemlib.grading.manual.session import MarkingSession

ESSAY = sheet.load_sheet(ESSAY_SOURCE)
RELEASED_OUTPUT = Path(__file__).parent / "records_format_1"


def make_submission(halve="x / 2", text="My answer."):
    notebook = ESSAY.make_blank_notebook()
    for cell in notebook.cells:
        if cell.source.startswith("def halve"):
            cell.source = f"def halve(x):\n    return {halve}"
        cell.source = cell.source.replace(solution_regions.ANSWER_PLACEHOLDER, text)
    return {"hw.ipynb": nbformat.writes(notebook).encode()}


CORRECT, INCORRECT = make_submission(), make_submission("x // 2")
OTHER_QUESTIONS = {"least?": "zero?", "1.5$": "3$", "a minimum": "unique", "curvature": "slope"}


@pytest.fixture
def released_instructor(instructor):
    """An instructor whose output directory was written by release 0.2.0."""
    shutil.copytree(RELEASED_OUTPUT, instructor.directory, dirs_exist_ok=True)
    return instructor


def make_group_download(members):
    """Return the files of a submission by Team A, which has `members`, and the rows of the worksheet."""
    groups = {name: "Team A" if name in members else "Team B" for name in ["Anna A", "Bo B", "Cy C"]}
    files = {"Team A_12_assignsubmission_file/hw.ipynb": INCORRECT["hw.ipynb"]}
    return files, lms.make_moodle_rows(dict.fromkeys(groups, INCORRECT), maximum=6, groups=groups)


def assert_group_feedback_is_not_personal(instructor):
    feedback = instructor.read_feedback_archive()["12"]
    assert "Half of 3 is not 1." in feedback
    assert not re.search(r"Anna|Bo|Total|see me|0\.25", feedback)


@pytest.mark.integration
def test_group_feedback_has_no_personal_mark_or_comment(instructor):
    group_files, roster_rows = make_group_download(["Anna A", "Bo B"])
    instructor.grade_files(group_files, roster_rows)
    for name in ["Anna A", "Bo B"]:
        instructor.give_marks(name, f"Come and see me, {name}.", derive=3, explain=0.25)
        assert_group_feedback_is_not_personal(instructor)
    points, comment = instructor.read_uploaded_grades()["7002"]
    assert points == 3.25 and "Come and see me, Bo B." in comment and "Anna" not in comment

    instructor.grade_files(group_files, roster_rows[:2])  # a worksheet with one member
    assert_group_feedback_is_not_personal(instructor)
    instructor.grade_files({"Owls_12_assignsubmission_file/hw.ipynb": INCORRECT["hw.ipynb"]})
    assert_group_feedback_is_not_personal(instructor)
    assert instructor.read_totals() == {"Anna A": "3.25", "Bo B": "3.25"}


@pytest.mark.integration
def test_marks_follow_the_student_when_group_membership_changes(instructor):
    instructor.grade_files(*make_group_download(["Bo B", "Cy C"]))
    instructor.give_marks("Bo B", derive=3, explain=1)
    instructor.give_marks("Cy C", derive=1, explain=1)
    group_files, roster_rows = make_group_download(["Anna A", "Bo B", "Cy C"])
    instructor.grade_files(group_files)
    instructor.grade_files(group_files, roster_rows)
    assert instructor.read_totals() == {"Anna A": "", "Bo B": "4", "Cy C": "2"}
    instructor.grade_files(group_files, [roster_rows[0], roster_rows[3]], replace_class=True)
    assert instructor.read_totals() == {"Cy C": "2"}


@pytest.mark.integration
def test_group_members_keep_their_rows_in_a_roster_without_groups(instructor):
    group_files, roster_rows = make_group_download(["Anna A", "Bo B"])
    instructor.grade_files(group_files, roster_rows)
    instructor.give_marks("Bo B", derive=3, explain=1)
    instructor.grade_files(group_files, lms.make_moodle_export_rows(["Anna A", "Bo B"]))
    assert [student.row for student in GradeStore.load(instructor.table_path).students] == [1, 2]
    assert instructor.read_totals() == {"Anna A": "", "Bo B": "4"}


@pytest.mark.integration
def test_a_sheet_that_may_be_a_different_one_is_refused(instructor):
    instructor.grade_class({"Anna A": CORRECT})
    instructor.give_marks("Anna A", halve=1, derive=3, explain=1)
    instructor.edit_sheet("essay.py", OTHER_QUESTIONS)
    with pytest.raises(ValueError, match="only 33% of its questions are unchanged"):
        instructor.grade_class({"Anna A": CORRECT})
    assert instructor.grade_class({"Anna A": CORRECT}, replace_class=True)["Anna A"]["halve"] == "1"


@pytest.mark.integration
def test_manual_marks_persist_when_the_sheet_is_renamed(instructor):
    students = {"Anna A": CORRECT, "Bo B": INCORRECT}
    instructor.grade_class(students)
    instructor.give_marks("Anna A", halve=1, derive=3, explain=1)
    instructor.edit_sheet("essay_fixed.py", {"halve(3) == 1.5": "halve(4) == 2"})
    instructor.grade_class(students)
    instructor.give_marks("Bo B", derive=0, explain=1)
    assert instructor.read_totals() == {"Anna A": "5", "Bo B": "3"}

    shutil.rmtree(instructor.directory / "marks_records")
    instructor.edit_sheet("essay_final.py")
    instructor.grade_class(students)
    assert instructor.read_totals() == {"Anna A": "5", "Bo B": "1"}


@pytest.mark.integration
def test_another_sheet_in_the_same_output_shares_neither_students_nor_marks(instructor):
    instructor.grade_class({"Anna A": CORRECT, "Bo B": CORRECT, "Cy C": {}})
    instructor.give_marks("Anna A", derive=3, explain=1)
    instructor.give_marks("Bo B", derive=1, explain=1)
    instructor.edit_sheet("second.py", OTHER_QUESTIONS)
    table = instructor.grade_class({"Anna A": CORRECT, "Bo B": {}, "Cy C": {}})
    assert table["Anna A"]["derive"] == "" and table["Bo B"]["note"] == "handed in nothing"

    instructor.edit_sheet("essay.py")
    instructor.grade_class({"Anna A": {}, "Bo B": {}, "Cy C": CORRECT})
    assert instructor.read_totals() == {"Anna A": "6", "Bo B": "4", "Cy C": ""}


@pytest.mark.integration
def test_students_absent_from_a_later_download_keep_their_results(instructor, capsys):
    before = instructor.grade_class({"Anna A": INCORRECT, "Bo B": {}, "Cy C": {}})
    instructor.give_marks("Anna A", derive=3, explain=1)
    after = instructor.grade_class({"Anna A": {}, "Bo B": CORRECT, "Cy C": {}})
    assert (after["Anna A"]["total"], after["Bo B"]["halve"], after["Cy C"]) == ("4", "2", before["Cy C"])
    assert list(instructor.read_uploaded_grades()) == list(instructor.read_feedback_archive()) == ["7001"]
    assert re.search(r"not in this download.*Anna A", capsys.readouterr().out)

    instructor.edit_sheet("essay.py", {"halve(3) == 1.5": "halve(4) == 2"})
    instructor.grade_class({"Anna A": {}, "Bo B": CORRECT, "Cy C": {}})
    assert instructor.read_totals()["Anna A"] == "6"

    table = instructor.grade_class({"Anna A": {}, "Bo B": CORRECT, "Cy C": {}}, replace_class=True)
    assert table["Anna A"]["note"] == "handed in nothing"


@pytest.mark.integration
def test_earlier_submissions_are_matched_to_a_roster_that_is_given_later(instructor):
    group_files, roster_rows = make_group_download(["Anna A", "Bo B"])
    instructor.grade_files(group_files)
    instructor.give_marks("Team A", derive=3, explain=1)
    instructor.grade_files({"0004202_hw.ipynb": CORRECT["hw.ipynb"]})
    table = instructor.grade_files(group_files, roster_rows)
    assert {name: row["halve"] for name, row in table.items()} == {"Anna A": "0", "Bo B": "0", "Cy C": "2"}
    assert table["Anna A"]["total"] == table["Bo B"]["total"] == "4"

    late_files = {"Team B_13_assignsubmission_file/hw.ipynb": INCORRECT["hw.ipynb"]}
    table = instructor.grade_files(late_files, [roster_rows[0], roster_rows[3]])
    assert {name: row["halve"] for name, row in table.items()} == {"Anna A": "0", "Bo B": "0", "Cy C": "0"}
    assert (table["Anna A"]["total"], instructor.read_uploaded_grades()) == ("4", {})


@pytest.mark.integration
def test_an_unmatched_file_that_was_renamed_is_listed_once(instructor):
    roster_rows = lms.make_moodle_rows({"Anna A": CORRECT})
    instructor.grade_files({"hw.ipynb": CORRECT["hw.ipynb"], "bo.ipynb": INCORRECT["hw.ipynb"]}, roster_rows)
    instructor.give_marks("hw", derive=3, explain=1)
    table = instructor.grade_files({"0004200.ipynb": CORRECT["hw.ipynb"]}, roster_rows)
    assert {name: row["halve"] for name, row in table.items()} == {"Anna A": "2", "bo": "0"}
    assert table["bo"]["note"].count("matches nobody") == 1 and table["Anna A"]["total"] == "6"


def test_released_records_open_unchanged(released_instructor):
    table, log_path = released_instructor.table_path, released_instructor.directory / "marks_manual.jsonl"
    table.unlink()
    reports.ReportWriter(GradeStore.load(table)).export()
    assert table.read_bytes() == (RELEASED_OUTPUT / "marks.csv").read_bytes()
    assert log_path.read_bytes() == (RELEASED_OUTPUT / log_path.name).read_bytes()
    assert "Sehr schön." in released_instructor.read_feedback_archive()["7001"]
    store = MarkingSession(table).store
    assert "See my notes." in json.dumps(store.get_result(store.students[1]).answers)


@pytest.mark.integration
@pytest.mark.parametrize("has_stored_files", [True, False])
def test_released_records_are_continued_by_a_late_download(released_instructor, has_stored_files):
    if not has_stored_files:  # as for a sheet with no written question
        for directory in released_instructor.directory.glob("marks_records/*/files"):
            shutil.rmtree(directory)
    table = released_instructor.grade_class({"Anna A": {}, "Bo B": {}, "Cy C": CORRECT})
    assert released_instructor.read_totals() == {"Anna A": "5.5", "Bo B": "3.5", "Cy C": ""}
    assert ("not graded again" in table["Anna A"]["note"]) != has_stored_files


@pytest.mark.integration
def test_released_records_follow_a_corrected_id_number(released_instructor):
    students = {"Anna A": {}, "Bo B": {}, "Cy C": CORRECT}
    roster_rows = lms.make_moodle_rows(students, maximum=6)
    roster_rows[1] = [cell.replace("0004200", "0009999") for cell in roster_rows[1]]
    released_instructor.grade_files(lms.make_moodle_files(students), roster_rows)
    assert released_instructor.read_uploaded_grades()["7001"][0] == 5.5


def test_released_records_keep_their_json_keys_when_saved(released_instructor):
    store = GradeStore.load(released_instructor.table_path)
    released_class = json.loads((store.directory / "class.json").read_bytes())
    assert store.to_json()["questions"] == released_class["questions"]
    student = store.students[1]
    result_path = store.directory / student.digest / "outcome.json"
    released_content = result_path.read_bytes()
    store.save_result(student.digest, store.get_result(student))
    assert result_path.read_bytes() == released_content


def test_a_failed_write_leaves_the_mark_log_unchanged(released_instructor, monkeypatch):
    def fail_with_full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    log_path = released_instructor.directory / "marks_manual.jsonl"
    content = log_path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail_with_full_disk)
    with pytest.raises(OSError, match="No space"):
        released_instructor.give_marks("Anna A", derive=0)
    assert log_path.read_bytes() == content


def test_a_write_interrupted_at_any_byte_blocks_neither_marking_nor_export(released_instructor):
    log_path = released_instructor.directory / "marks_manual.jsonl"
    content = log_path.read_bytes()
    released_instructor.give_marks("Anna A", 'Schön: {"a"} \\', derive=0)
    line = log_path.read_bytes().removeprefix(content).rstrip()
    for partial_line in [b"\0" * 20, *(line[:length] for length in range(1, len(line)))]:
        log_path.write_bytes(content + partial_line)
        store = GradeStore.load(released_instructor.table_path)
        assert store.get_marks(store.students[0])["derive"].points == 2.5
    assert "incomplete" in " ".join(reports.ReportWriter(store).export())
    released_instructor.give_marks("Anna A", derive=1)
    assert released_instructor.read_totals()["Anna A"] == "4"
    assert len(log_path.read_bytes().splitlines()) == len(content.splitlines()) + 1


def is_valid_on_windows(path):
    """Apply the rules of Microsoft's "Naming Files, Paths, and Namespaces"."""
    is_reserved = getattr(ntpath, "isreserved", lambda part: PureWindowsPath(part).is_reserved())
    return not any(
        re.search(r'[<>:"\\|?*\x00-\x1f]|[. ]\Z', part) or is_reserved(part) for part in path.split("/")
    )


NAME_PIECES = ["a", "_", "?", ":", "*", '"', "\t", ".", " ", "aux", "NUL", "com1", "LPT²", "conin$", ".py"]
FILE_NAMES = st.lists(st.sampled_from(NAME_PIECES), min_size=1, max_size=4).map("".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(FILE_NAMES, min_size=1, max_size=2).map("/".join))
def test_portable_paths_are_valid_on_windows_and_valid_paths_are_unchanged(path):
    assert is_valid_on_windows(make_portable_path(path))
    assert (make_portable_path(path) == path) == is_valid_on_windows(path)


@pytest.mark.integration
def test_names_that_windows_forbids_are_not_written_to_the_output(instructor):
    attachments = {"why?.txt": b"1", "why*.txt": b"2", "plot 10:30.png": b"3", "aux.py": b"4"}
    files = {f"anna/{name}": content for name, content in (CORRECT | attachments).items()}
    table = instructor.grade_files(files | {"who?.ipynb": CORRECT["hw.ipynb"]})
    assert [row["halve"] for row in table.values()] == ["2", "2"]
    written_paths = [path.relative_to(instructor.directory) for path in instructor.directory.rglob("*")]
    assert written_paths
    assert all(is_valid_on_windows(path.as_posix()) for path in written_paths)
    session = MarkingSession(instructor.table_path)
    stored_files = session.list_files(session.store.students[0], hide_names=False)
    assert {name: stored_files[name].read_bytes() for name in attachments} == attachments


@pytest.mark.parametrize(("platform", "expected"), [("win32", False), ("linux", True)])
def test_the_marking_server_does_not_reuse_addresses_on_windows(
    released_instructor, monkeypatch, platform, expected
):
    session = MarkingSession(released_instructor.table_path)
    monkeypatch.setattr(sys, "platform", platform)
    with MarkingServer(session, 0) as server:
        assert bool(server.socket.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR)) == expected
