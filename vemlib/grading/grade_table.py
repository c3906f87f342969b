"""Format the table of marks as CSV, with one row for each student."""

import codecs
import csv
import io
import re
from collections.abc import Sequence

from vemlib._utils import csv_escape
from vemlib.grading.feedback import StudentSummary, summarize_student
from vemlib.grading.grade_store import GradeStore
from vemlib.grading.models import StudentRecord

MAX_AUTOGRADER_NOTES = 8
MONTH_PATTERN = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|oct(ober)?|(sept?|nov|dec)(ember)?"
)
# Text that a spreadsheet would convert to a number, a date or a Boolean: 007, 1e5, mar-3.
AUTO_CONVERTED_PATTERN = re.compile(
    rf"true|false|(?=.*\d)([\d\s.,:/%()$£€e+-]|{MONTH_PATTERN}|[ap]m)+", re.IGNORECASE
)
PLAIN_NUMBER_PATTERN = re.compile(r"[1-9][0-9]{0,10}")  # a student number that a spreadsheet shows unchanged


def encode_table(store: GradeStore, students: list[StudentRecord]) -> bytes:
    """Return a CSV file with the header and the rows of `students`, sorted by name."""
    sorted_students = sorted(students, key=lambda student: (student.name.casefold(), student.key))
    rows = [build_row(store, student) for student in sorted_students]
    return codecs.BOM_UTF8 + encode_rows([build_header(store), *rows])  # Excel needs the byte-order mark


def encode_rows(rows: Sequence[Sequence[object]]) -> bytes:
    """Return `rows` as CSV in UTF-8, with every value quoted unless it is a number."""
    buffer = io.StringIO()
    csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return buffer.getvalue().encode(errors="backslashreplace")


def has_platform_columns(store: GradeStore) -> bool:
    """Return whether the table has the columns "id" and "late", which a plain directory cannot supply."""
    return bool(store.settings.get("platform") or store.settings.get("roster"))


def build_header(store: GradeStore) -> list[str]:
    """Return the column names of the table."""
    question_names = [question.name for question in store.questions]
    if has_platform_columns(store):
        return ["student", "id", *question_names, "total", "late", "note"]
    return ["student", *question_names, "total", "note"]


def build_row(store: GradeStore, student: StudentRecord) -> list[object]:
    """Return the student's values in the order of `build_header`. An empty cell is None."""
    summary = summarize_student(store, student)
    points = [
        summary.marks[question.name].points if question.name in summary.marks else None
        for question in store.questions
    ]
    name = escape_identifier(student.name)
    note = csv_escape.escape_formula(format_note(summary, len(store.questions)))
    if has_platform_columns(store):
        late = csv_escape.escape_formula(student.late)
        return [name, escape_identifier(student.id), *points, summary.total_points, late, note]
    return [name, *points, summary.total_points, note]


def escape_identifier(identifier: str) -> str:
    """Return a student's name or ID in a form that a spreadsheet neither evaluates nor converts."""
    if AUTO_CONVERTED_PATTERN.fullmatch(identifier) and not PLAIN_NUMBER_PATTERN.fullmatch(identifier):
        return f"'{identifier}"
    return csv_escape.escape_formula(identifier)


def format_note(summary: StudentSummary, sheet_question_count: int) -> str:
    """Return the text of the column "note": whatever the instructor should check about this student."""
    notes = list_pending_mark_notes(summary)
    # With a total of 0, the file is as likely to be a lesson or another sheet as an earlier edition.
    if 0 < len(summary.questions) < sheet_question_count and summary.total_points != 0:
        notes.append(f"an earlier edition of the sheet, with {summary.max_points:g} points")
    if overridden_names := list_overridden_questions(summary):
        notes.append(f"overruled: {', '.join(overridden_names)}")
    autograder_notes = summary.result.notes
    notes += [*summary.student.notes, *autograder_notes[:MAX_AUTOGRADER_NOTES]]
    if len(autograder_notes) > MAX_AUTOGRADER_NOTES:
        notes.append("and more")
    if summary.total_points == 0 and not autograder_notes:
        notes.append("no answer earned a point: the feedback says why")
    return "; ".join(notes)


def list_pending_mark_notes(summary: StudentSummary) -> list[str]:
    """Return a note that names the unmarked questions and one that names the stale marks, if there are any."""
    notes = []
    if unmarked_names := [name for name, mark in summary.marks.items() if mark.points is None]:
        notes.append(f"NOT FINAL, to be marked: {', '.join(unmarked_names)}")
    if stale_names := [name for name, mark in summary.marks.items() if mark.is_stale]:
        notes.append(f"NOT FINAL, changed since it was marked: {', '.join(stale_names)}")
    return notes


def list_overridden_questions(summary: StudentSummary) -> list[str]:
    """Return the names of the questions for which manual points replace the autograder's."""
    return [name for name, mark in summary.marks.items() if mark.is_manual and name in summary.result.hints]
