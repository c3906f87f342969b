"""Build the JSON data that the marking page displays. With `hide_names`, it contains no student's name or ID."""

import hashlib
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from vemlib.grading import question_statistics
from vemlib.grading.manual import rendering
from vemlib.grading.manual.session import MarkingSession
from vemlib.grading.models import Mark, QuestionRecord, StudentRecord

SEE_ATTACHMENTS_HTML = (
    "<p>The sheet holds no answer. Look for it in the student’s other files, linked above.</p>"
)


@dataclass(frozen=True)
class StudentEntry:
    """A student in the page's list."""

    student: StudentRecord
    handle: str
    label: str
    marks: dict[str, Mark]  # by question name


def build_view(session: MarkingSession, question_name: str, handle: str, hide_names: bool) -> dict[str, Any]:
    """Return the page's data for one student's answer to one question.

    If `question_name` or `handle` matches nothing, the first that needs a manual mark is selected.
    """
    store = session.store
    all_entries = list_students(session, hide_names)
    question = select_question(store.questions, all_entries, question_name)
    entries = [entry for entry in all_entries if question.name in entry.marks]
    selected = select_student(entries, question, handle)
    return {
        "sheet": store.sheet_name,
        "class_id": hashlib.sha256(bytes(session.table_path.resolve())).hexdigest()[:16],
        "questions": [describe_progress(other, all_entries) for other in store.questions],
        "question": describe_question(question),
        "students": [describe_student(entry, question) for entry in entries],
        "comments": count_comments([entry.marks[question.name] for entry in entries]),
        "answer": describe_answer(session, selected.student, question, hide_names) if selected else None,
    }


def build_overview(session: MarkingSession) -> list[dict[str, Any]]:
    """Return the statistics of each question."""
    return [asdict(statistics) for statistics in question_statistics.compute_statistics(session.store)]


def list_students(session: MarkingSession, hide_names: bool) -> list[StudentEntry]:
    """Return the students sorted by name, or with `hide_names` by handle, which is a repeatable shuffle."""
    store = session.store
    if hide_names:
        students = sorted(store.students, key=session.get_handle)
    else:
        students = sorted(store.students, key=lambda student: student.name.casefold())
    entries = []
    for number, student in enumerate(students, start=1):
        label = f"Student {number}" if hide_names else f"{student.name} {student.id}".strip()
        entries.append(StudentEntry(student, session.get_handle(student), label, store.get_marks(student)))
    return entries


def list_pending_students(entries: list[StudentEntry], question: QuestionRecord) -> list[StudentEntry]:
    """Return the students who have `question`, but no final mark for it."""
    return [
        entry for entry in entries if question.name in entry.marks and not entry.marks[question.name].is_final
    ]


def select_question(
    questions: list[QuestionRecord], entries: list[StudentEntry], name: str
) -> QuestionRecord:
    """Return the question called `name`, or else the first with a pending mark, or else the first."""
    named = [question for question in questions if question.name == name]
    pending = [question for question in questions if list_pending_students(entries, question)]
    return (named or pending or questions)[0]


def select_student(entries: list[StudentEntry], question: QuestionRecord, handle: str) -> StudentEntry | None:
    """Return the student with `handle`, or else the first with a pending mark, or else the first, if any."""
    matching = [entry for entry in entries if entry.handle == handle]
    candidates = matching or list_pending_students(entries, question) or entries
    return candidates[0] if candidates else None


def describe_progress(question: QuestionRecord, entries: list[StudentEntry]) -> dict[str, Any]:
    """Return the handles of the students who have `question`, and of those with no final mark for it."""
    return {
        "name": question.name,
        "handles": [entry.handle for entry in entries if question.name in entry.marks],
        "pending_handles": [entry.handle for entry in list_pending_students(entries, question)],
    }


def describe_question(question: QuestionRecord) -> dict[str, Any]:
    """Return the question's points, and its prompt, rubric and model answer as HTML."""
    return {
        "name": question.name,
        "points": question.points,
        "is_written": question.is_written,
        "prompt": rendering.render_markdown(question.prompt),
        "rubric": rendering.render_markdown(question.rubric),
        "model": rendering.render_cells(question.model_answer),
    }


def describe_student(entry: StudentEntry, question: QuestionRecord) -> dict[str, Any]:
    """Return the student's item in the drop-down list, with their mark for `question`."""
    mark = entry.marks[question.name]
    return {"handle": entry.handle, "label": entry.label, "points": mark.points, "is_stale": mark.is_stale}


def count_comments(marks: list[Mark]) -> list[dict[str, Any]]:
    """Return each distinct pair of a comment and manual points with its count, the most frequent first."""
    counts = Counter(
        (mark.comment, mark.points if mark.is_manual else None) for mark in marks if mark.comment
    )
    comments: list[dict[str, Any]] = [
        {"comment": comment, "points": points, "count": count} for (comment, points), count in counts.items()
    ]
    return sorted(comments, key=lambda item: (-item["count"], item["comment"]))


def describe_answer(
    session: MarkingSession, student: StudentRecord, question: QuestionRecord, hide_names: bool
) -> dict[str, Any]:
    """Return the student's answer as HTML, with its mark, the notes and the names of the submitted files."""
    result = session.store.get_result(student)
    html = rendering.render_cells(result.answers[question.name])
    if not html and question.is_written and result.attachment_hashes:
        html = SEE_ATTACHMENTS_HTML
    return asdict(session.store.get_mark(student, question)) | {
        "handle": session.get_handle(student),
        "version": session.get_answer_version(student, question),
        "html": html,
        "automatic_points": session.store.get_automatic_points(student, question),
        "notes": [] if hide_names else [*student.notes, *result.notes],  # they may contain file names
        "files": list(session.list_files(student, hide_names)),
    }
