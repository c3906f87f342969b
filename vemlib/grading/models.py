"""The records that describe a graded class: its questions, students, results and marks."""

from dataclasses import dataclass, field
from typing import Any, TypedDict

# A cell of an answer, as it is stored and displayed:
#   {"kind": "markdown" or "code", "source": text, "pictures": {name in the source: data URL},
#    "outputs": [{"text": text} or {"picture": data URL}]}
# All of it comes from the student, so none of it is safe to use as HTML.
AnswerCell = dict[str, Any]

# The hint for each automatically graded question, by name. It is None if the question passed.
Hints = dict[str, str | None]


@dataclass(frozen=True)
class QuestionRecord:
    """A question of a sheet. `prompt` and `rubric` are Markdown."""

    name: str
    points: float
    is_written: bool  # a free-text question, which is marked manually
    prompt: str
    model_answer: list[AnswerCell]
    rubric: str = ""


@dataclass(frozen=True)
class SubmissionResult:
    """The result of grading one set of files. If `answers` is empty, the submission has no marks."""

    answers: dict[str, list[AnswerCell]] = field(default_factory=dict)  # for each question in the notebook
    hints: Hints = field(default_factory=dict)  # a question that is absent needs a manual mark
    notes: list[str] = field(default_factory=list)  # for the instructor
    details: list[str] = field(default_factory=list)  # for the student
    attachment_hashes: dict[str, str] = field(default_factory=dict)  # of other files that may hold an answer


@dataclass(frozen=True)
class StudentRecord:
    """The stored form of an `lms.Submission`, which documents the fields.

    `files` has only the file names, and `digest` is the key under which the `SubmissionResult` is stored.
    """

    key: str
    name: str
    id: str = ""
    files: tuple[str, ...] = ()
    late: str = ""
    notes: tuple[str, ...] = ()
    feedback_name: str = ""
    row: int | None = None
    digest: str = ""
    platform: str = ""
    download_key: str = ""
    is_group: bool = False
    roster_ids: tuple[str, ...] = ()
    roster_notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Mark:
    """The current mark of one student for one question."""

    points: float | None  # None if the question still needs a manual mark
    hint: str = ""  # why the autograder gave no points
    comment: str = ""
    is_manual: bool = False
    is_stale: bool = False  # the answer, or the question's points, changed after the manual mark or comment

    @property
    def is_final(self) -> bool:
        return self.points is not None and not self.is_stale


class RunSettings(TypedDict, total=False):
    """The settings of the last grading run that a later export needs."""

    platform: str  # empty for a plain directory or archive
    unmatched: list[str]  # the files that belong to no student
    roster: str  # the file name of the roster's copy in the records directory, or empty
    column: str | None  # the roster's grade column
