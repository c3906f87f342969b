"""The persistent state of a graded class: the autograder's results and the manual marks.

For the table `marks.csv`, the directory `marks_records` has the students' files and the autograder's results, and the
file `marks_manual.jsonl` has the manual marks.
"""

import hashlib
import json
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from vemlib._utils.files import make_portable_path, write_atomically
from vemlib.grading import output_paths, record_format
from vemlib.grading.mark_log import MarkEntry, MarkLog, check_points
from vemlib.grading.models import Mark, QuestionRecord, RunSettings, StudentRecord, SubmissionResult
from vemlib.grading.record_format import FORMAT_VERSION, JsonObject


@dataclass
class GradeStore:
    """The questions, students, results and manual marks of one sheet, whose marks go to `table_path`."""

    table_path: Path
    sheet_name: str
    questions: list[QuestionRecord]
    students: list[StudentRecord]
    settings: RunSettings = field(default_factory=RunSettings)
    former_names: list[str] = field(default_factory=list)  # under which this sheet was graded before
    other_classes: list["GradeStore"] = field(default_factory=list)  # of other sheets in the same output

    def __post_init__(self) -> None:
        self.directory = output_paths.get_output_path(self.table_path, output_paths.RECORDS_SUFFIX)
        self.mark_log = MarkLog(output_paths.get_output_path(self.table_path, output_paths.MARK_LOG_SUFFIX))
        self._result_cache: dict[str, SubmissionResult] = {}
        self._answer_digest_cache: dict[tuple[str, str], str] = {}
        self.load_manual_entries()

    @staticmethod
    def exists(table_path: Path) -> bool:
        """Return whether a class has been saved for `table_path`."""
        return output_paths.get_class_file_path(table_path).exists()

    @classmethod
    def load(cls, table_path: Path) -> "GradeStore":
        """Load the class that was graded last. Raise a `ValueError` if it is missing, damaged or too new."""
        if not cls.exists(table_path):
            raise ValueError(
                f"no class has been graded into {table_path}: run `vemlib grade` first, or name its --out"
            )
        path = output_paths.get_class_file_path(table_path)
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] == 1:
                stored = record_format.upgrade_format_1(stored)
            if stored["format"] == FORMAT_VERSION:
                return cls.from_json(table_path, stored)
        except (json.JSONDecodeError, KeyError, TypeError) as error:
            raise ValueError(
                f"{path} is damaged ({error}): delete it, and grade the whole class again"
            ) from None
        raise ValueError(
            f"{path} has format {stored['format']}, but this release reads formats up to {FORMAT_VERSION}"
        )

    @classmethod
    def from_json(cls, table_path: Path, stored: JsonObject) -> "GradeStore":
        return cls(
            table_path,
            stored["sheet"],
            [record_format.parse_question(question) for question in stored["questions"]],
            [record_format.parse_student(student) for student in stored["students"]],
            stored["settings"],
            stored["former_names"],
            [cls.from_json(table_path, other) for other in stored["other_classes"]],
        )

    def to_json(self) -> JsonObject:
        return {
            "sheet": self.sheet_name,
            "questions": [record_format.serialize_question(question) for question in self.questions],
            "students": [record_format.serialize_student(student) for student in self.students],
            "settings": self.settings,
            "former_names": self.former_names,
            "other_classes": [other.to_json() for other in self.other_classes],
        }

    def save(self) -> None:
        """Write the class file. Results and manual marks are written separately, as they are added."""
        content = json.dumps({"format": FORMAT_VERSION, **self.to_json()})
        write_atomically(output_paths.get_class_file_path(self.table_path), content.encode())

    def get_files_directory(self, student: StudentRecord) -> Path:
        """Return the directory that has the copies of the student's files."""
        return self.directory / student.digest / "files"

    def locate_stored_files(self, student: StudentRecord) -> dict[str, Path]:
        """Return the path of the copy of each of the student's files, by the name that the student gave it."""
        directory = self.get_files_directory(student)
        paths = {name: directory / make_portable_path(name) for name in student.files}
        # Format 1 stored the files under their original names.
        return paths | {name: directory / name for name in student.files if (directory / name).is_file()}

    def has_result(self, digest: str) -> bool:
        """Return whether a result is on disk for the submission with this digest."""
        return self._get_result_path(digest).exists()

    def save_result(self, digest: str, result: SubmissionResult) -> None:
        """Store a submission's result. A failure of the grader is not written, so the next run retries it."""
        self._result_cache[digest] = result
        if result.answers:
            content = json.dumps(record_format.serialize_result(result))
            write_atomically(self._get_result_path(digest), content.encode())

    def get_result(self, student: StudentRecord) -> SubmissionResult:
        """Return the student's result. If there is none, return an empty result whose note says why."""
        if student.digest not in self._result_cache:
            if not self.has_result(student.digest):
                note = "NOT MARKED: grade again" if student.files else "handed in nothing"
                return SubmissionResult(notes=[note])
            stored = json.loads(self._get_result_path(student.digest).read_bytes())
            self._result_cache[student.digest] = record_format.parse_result(stored)
        return self._result_cache[student.digest]

    def _get_result_path(self, digest: str) -> Path:
        return self.directory / digest / "outcome.json"

    def get_marks(self, student: StudentRecord) -> dict[str, Mark]:
        """Return the student's marks by question name, for the questions that their notebook had."""
        answers = self.get_result(student).answers
        return {
            question.name: self.get_mark(student, question)
            for question in self.questions
            if question.name in answers
        }

    def get_automatic_points(self, student: StudentRecord, question: QuestionRecord) -> float | None:
        """Return the autograder's points, or None if it did not grade the question."""
        hints = self.get_result(student).hints
        if question.name not in hints:
            return None
        return 0 if hints[question.name] else question.points

    def get_mark(self, student: StudentRecord, question: QuestionRecord) -> Mark:
        """Return the current mark. Manual points override the autograder's."""
        entry = self.manual_entries.get((student.key, question.name), {})
        is_manual = entry.get("points") is not None
        comment = entry.get("comment", "")
        return Mark(
            points=entry["points"] if is_manual else self.get_automatic_points(student, question),
            hint=self.get_result(student).hints.get(question.name) or "",
            comment=comment,
            is_manual=is_manual,
            is_stale=(is_manual or bool(comment)) and not self._is_entry_current(entry, student, question),
        )

    def _is_entry_current(self, entry: MarkEntry, student: StudentRecord, question: QuestionRecord) -> bool:
        """Return whether the answer and the question's points are those that `entry` was given for."""
        has_same_answer = entry.get("answer") == self.compute_answer_digest(student, question)
        return has_same_answer and entry.get("of") == question.points

    def compute_answer_digest(self, student: StudentRecord, question: QuestionRecord) -> str:
        """Return a digest of an answer's cells. For a written question, it also covers the attached files."""
        cache_key = (student.digest, question.name)
        if cache_key not in self._answer_digest_cache:
            result = self.get_result(student)
            attachment_hashes = result.attachment_hashes if question.is_written else None
            content = json.dumps([result.answers[question.name], attachment_hashes], sort_keys=True)
            self._answer_digest_cache[cache_key] = hashlib.sha256(content.encode()).hexdigest()[:16]
        return self._answer_digest_cache[cache_key]

    def load_manual_entries(self) -> None:
        """Set `manual_entries` to this sheet's latest log entries, by student key and question name."""
        sheet_names = {self.sheet_name, *self.former_names}
        self.manual_entries = {
            (entry["student"], entry["question"]): entry
            for entry in self.mark_log.read_entries()
            if entry["sheet"] in sheet_names
        }

    def save_manual_mark(
        self, student: StudentRecord, question: QuestionRecord, points: float | None, comment: str = ""
    ) -> None:
        """Append a manual mark to the log. If `points` is None, the autograder's points apply, if any."""
        check_points(points, question.points)
        self._append_entry(
            {
                "sheet": self.sheet_name,
                "student": student.key,
                "question": question.name,
                "points": points,
                "of": question.points,
                "comment": comment,
                "answer": self.compute_answer_digest(student, question),
                "at": datetime.now().isoformat(timespec="seconds"),
            }
        )

    def copy_manual_marks(self, source_key: str, target: StudentRecord) -> None:
        """Give `target` the manual marks of the student `source_key`, for the questions where it has none."""
        for question in self.questions:
            entry = self.manual_entries.get((source_key, question.name))
            if entry and (target.key, question.name) not in self.manual_entries:
                self._append_entry(entry | {"student": target.key})

    def _append_entry(self, entry: MarkEntry) -> None:
        self.mark_log.append_entry(entry)
        self.manual_entries[entry["student"], entry["question"]] = entry
