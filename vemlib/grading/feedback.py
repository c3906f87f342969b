"""Summarise one student's marks, and format them as feedback."""

from dataclasses import dataclass

from vemlib.grading.grade_store import GradeStore
from vemlib.grading.models import Mark, QuestionRecord, StudentRecord, SubmissionResult


@dataclass(frozen=True)
class StudentSummary:
    """One student's result and current marks."""

    student: StudentRecord
    result: SubmissionResult
    questions: list[QuestionRecord]  # those that the student's notebook had
    marks: dict[str, Mark]  # by question name

    @property
    def max_points(self) -> float:
        return sum(question.points for question in self.questions)

    @property
    def total_points(self) -> float | None:
        """The sum of the marks, or None if there are none or any is not final."""
        if not self.marks or not all(mark.is_final for mark in self.marks.values()):
            return None
        return round(sum(mark.points or 0 for mark in self.marks.values()), 10)


def summarize_student(store: GradeStore, student: StudentRecord) -> StudentSummary:
    """Collect the student's result and current marks from `store`."""
    marks = store.get_marks(student)
    questions = [question for question in store.questions if question.name in marks]
    return StudentSummary(student, store.get_result(student), questions, marks)


def format_feedback(summary: StudentSummary) -> str:
    """Return the total, a line for each question, and the autograder's details, without a heading."""
    lines = []
    if summary.total_points is not None:
        lines += [f"Total: {summary.total_points:g} of {summary.max_points:g}", ""]
    elif summary.marks:
        lines += ["Total: not final yet", ""]
    for question in summary.questions:
        lines.append(f"{question.name}: {format_mark(summary.marks[question.name], question.points)}")
    return "\n".join([*lines, "", *summary.result.details]).strip() + "\n"


def format_mark(mark: Mark, max_points: float) -> str:
    """Return the points, followed by the autograder's hint where it applies, and the marker's comment."""
    if not mark.is_final:
        return "not marked yet."
    parts = [f"{mark.points:g} of {max_points:g}."]
    if not mark.is_manual:
        parts.append(mark.hint or "Passed.")
    elif mark.points == 0:
        parts.append(mark.hint)
    parts.append(mark.comment)
    return " ".join(part for part in parts if part)


def format_student_feedback_file(sheet_name: str, summary: StudentSummary) -> str:
    """Return the text of the feedback file for an individual student."""
    return f"{sheet_name}: feedback for {summary.student.name}\n\n{format_feedback(summary)}"


def format_group_feedback_file(sheet_name: str, result: SubmissionResult) -> str:
    """Return the text of the feedback file for a group, which has only the autograder's results.

    Every member can read this text, and any manual mark or comment may be personal, so it has none of them.
    """
    lines = ["Your own points and comments are shown with your grade.", ""]
    if result.hints:
        lines.append("The automatic checks, before any change by the marker:")
    lines += [f"{name}: {hint or 'Passed.'}" for name, hint in result.hints.items()]
    body = "\n".join([*lines, "", *result.details]).strip()
    return f"{sheet_name}: feedback for your group\n\n{body}\n"
