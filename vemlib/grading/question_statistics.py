"""The results of a class on each question: the pass rate, the mean and the most common mistakes."""

import math
import re
from collections import Counter
from dataclasses import dataclass

from vemlib.grading.grade_store import GradeStore
from vemlib.grading.models import Mark, QuestionRecord

MAX_LISTED_MISTAKES = 4
NUMBERS_PATTERN = re.compile(r"\[[^\]]*\]|-?\d[\d.,e+-]*")  # a hint may quote the student's own values


@dataclass(frozen=True)
class Mistake:
    """A group of hints or comments that differ only in their numbers."""

    count: int
    example: str


@dataclass(frozen=True)
class QuestionStatistics:
    name: str
    max_points: float
    student_count: int  # of students whose notebook had this question
    marked_count: int  # of those students with a final mark
    passed_count: int  # of those students with full points
    mean_points: float
    mistakes: list[Mistake]


def compute_statistics(store: GradeStore) -> list[QuestionStatistics]:
    """Return the statistics of each question, in the order of the sheet."""
    marks_of_students = [store.get_marks(student) for student in store.students]
    statistics = []
    for question in store.questions:
        question_marks = [marks[question.name] for marks in marks_of_students if question.name in marks]
        statistics.append(summarize_question(question, question_marks))
    return statistics


def summarize_question(question: QuestionRecord, marks: list[Mark]) -> QuestionStatistics:
    """Return the statistics of one question, given each student's mark for it."""
    final_marks = [mark for mark in marks if mark.is_final]
    failing_marks = [mark for mark in final_marks if mark.points != question.points]
    return QuestionStatistics(
        name=question.name,
        max_points=question.points,
        student_count=len(marks),
        marked_count=len(final_marks),
        passed_count=len(final_marks) - len(failing_marks),
        mean_points=sum(mark.points or 0 for mark in final_marks) / max(len(final_marks), 1),
        mistakes=find_common_mistakes(failing_marks),
    )


def find_common_mistakes(marks: list[Mark]) -> list[Mistake]:
    """Group `marks` by their comment, or else their hint, ignoring numbers. Return the largest groups."""
    counts: Counter[str] = Counter()
    examples: dict[str, str] = {}
    for mark in marks:
        if reason := mark.comment or mark.hint:
            reason = " ".join(reason.split())
            template = NUMBERS_PATTERN.sub("", reason)
            counts[template] += 1
            examples.setdefault(template, reason)
    return [Mistake(count, examples[template]) for template, count in counts.most_common(MAX_LISTED_MISTAKES)]


def format_overview(store: GradeStore) -> str:
    """Return the statistics as text, in order of increasing pass rate, with unmarked questions last."""

    def get_pass_rate(statistics: QuestionStatistics) -> float:
        return statistics.passed_count / statistics.marked_count if statistics.marked_count else math.inf

    lines = [f"{store.sheet_name}: what to teach again"]
    for statistics in sorted(compute_statistics(store), key=get_pass_rate):
        lines.append(f"\n{statistics.name}: {describe_results(statistics)}")
        lines += [f"{mistake.count:6} × {mistake.example}" for mistake in statistics.mistakes]
    return "\n".join(lines) + "\n"


def describe_results(statistics: QuestionStatistics) -> str:
    """Return one line with a question's pass rate, its mean and the number of answers still to mark."""
    passed_count, marked_count = statistics.passed_count, statistics.marked_count
    parts = []
    if marked_count:
        parts.append(f"{passed_count / marked_count:.0%} passed ({passed_count} of {marked_count})")
        parts.append(f"the mean is {statistics.mean_points:.3g} of {statistics.max_points:g}")
    if statistics.student_count > marked_count:
        parts.append(f"{statistics.student_count - marked_count} still to mark")
    return "; ".join(parts) or "on nobody’s copy"
