"""The state of the marking server: a graded class that is reloaded when its files change."""

import copy
import hashlib
import mimetypes
import re
import threading
from pathlib import Path
from typing import NamedTuple

from vemlib.grading import output_paths
from vemlib.grading.grade_store import GradeStore
from vemlib.grading.models import QuestionRecord, StudentRecord

POINTS_PATTERN = re.compile(r"[0-9]*[.,]?[0-9]+")
EXTRA_FILE_SUFFIXES = (".ipynb", ".docx", ".heic", ".md", ".webp")  # that `mimetypes` may not know


class StaleAnswerError(ValueError):
    """The answer has changed, or no longer exists, since the page displayed it."""


class FileVersion(NamedTuple):
    """The metadata of a file that changes whenever the file is modified or replaced."""

    inode: int
    modification_time_ns: int
    size: int


def get_file_version(path: Path) -> FileVersion | None:
    """Return the current version of `path`, or None if it does not exist."""
    if not path.exists():
        return None
    status = path.stat()
    return FileVersion(status.st_ino, status.st_mtime_ns, status.st_size)


def parse_points(text: str, max_points: float) -> float | None:
    """Parse a number with a decimal point or a decimal comma, or return None if `text` is blank.

    `max_points` is used only in the message of the `ValueError` for any other text.
    """
    text = text.strip()
    if not text:
        return None
    if not POINTS_PATTERN.fullmatch(text):
        raise ValueError(f"the points must be a number from 0 to {max_points:g}, not {text!r}")
    return float(text.replace(",", "."))


class MarkingSession:
    """A graded class that is shared between threads. Hold `lock` for every method except `take_snapshot`."""

    def __init__(self, table_path: Path) -> None:
        self.table_path = table_path
        self.lock = threading.Lock()
        self.class_file_path = output_paths.get_class_file_path(table_path)
        self.mark_log_path = output_paths.get_output_path(table_path, output_paths.MARK_LOG_SUFFIX)
        self.class_file_version = get_file_version(self.class_file_path)
        self.mark_log_version = get_file_version(self.mark_log_path)
        self.store = GradeStore.load(table_path)

    def reload_if_changed(self) -> None:
        """Reload the class if another process has graded it again or has saved a mark."""
        versions = (get_file_version(self.class_file_path), get_file_version(self.mark_log_path))
        if versions != (self.class_file_version, self.mark_log_version):
            self.store = GradeStore.load(self.table_path)
            self.class_file_version, self.mark_log_version = versions

    def take_snapshot(self) -> GradeStore:
        """Return a copy of the current class that later marks do not modify."""
        with self.lock:
            self.reload_if_changed()
            snapshot = copy.copy(self.store)
            snapshot.manual_entries = dict(snapshot.manual_entries)
        return snapshot

    def get_handle(self, student: StudentRecord) -> str:
        """Return the opaque, stable identifier by which the page refers to a student."""
        return hashlib.sha256(ascii((self.store.sheet_name, student.key)).encode()).hexdigest()[:16]

    def get_answer_version(self, student: StudentRecord, question: QuestionRecord) -> str:
        """Return a string that changes whenever the answer or the question's points change."""
        return f"{self.store.compute_answer_digest(student, question)}/{question.points}"

    def find_answer(self, question_name: str, handle: str) -> tuple[QuestionRecord, StudentRecord]:
        """Return the question and the student of an answer, or raise `StaleAnswerError` if there is none."""
        for question in self.store.questions:
            if question.name != question_name:
                continue
            for student in self.store.students:
                if (
                    self.get_handle(student) == handle
                    and question.name in self.store.get_result(student).answers
                ):
                    return question, student
        raise StaleAnswerError("the class was graded again, and no longer has this answer")

    def list_files(self, student: StudentRecord, hide_names: bool) -> dict[str, Path]:
        """Return the student's stored files, by the names that the page shows."""
        stored_files = sorted(self.store.locate_stored_files(student).items())
        paths = {name: path for name, path in stored_files if path.is_file() and not path.is_symlink()}
        if not hide_names:
            return paths
        known_suffixes = {
            *mimetypes.types_map,
            *EXTRA_FILE_SUFFIXES,
        }  # any other suffix may be a student's name
        anonymous_paths = {}
        for number, path in enumerate(paths.values(), start=1):
            suffix = path.suffix.lower() if path.suffix.lower() in known_suffixes else ""
            anonymous_paths[f"file-{number}{suffix}"] = path
        return anonymous_paths

    def save_mark(
        self, question_name: str, handle: str, answer_version: str, points_text: str, comment: str
    ) -> None:
        """Save a mark from the page's form. If `points_text` is blank, the autograder's points apply, if any.

        Raise `StaleAnswerError` if `answer_version`, which the page displayed, is not the current version.
        """
        question, student = self.find_answer(question_name, handle)
        if answer_version != self.get_answer_version(student, question):
            raise StaleAnswerError("the class was graded again, and this answer has changed. Read it again")
        points = parse_points(points_text, question.points)
        self.store.save_manual_mark(student, question, points, comment.strip())
        self.mark_log_version = get_file_version(self.mark_log_path)  # this entry needs no reload
