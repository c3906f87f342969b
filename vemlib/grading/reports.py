"""Export a graded class: the table of marks, the feedback, the overview, and the files to upload to a platform."""

import json
import re
from pathlib import Path
from zlib import crc32

from vemlib._utils.files import make_portable_path, write_atomically
from vemlib.grading import feedback, grade_table, lms, output_paths, question_statistics
from vemlib.grading.feedback import StudentSummary
from vemlib.grading.grade_store import GradeStore
from vemlib.grading.models import StudentRecord


class ReportWriter:
    """Writes the exports of `store`, all of which can be regenerated from it.

    It records a checksum of each file, to detect edits. With `always_back_up`, it ignores the checksums of
    earlier writers, so that their exports are backed up even if they are unedited.
    """

    def __init__(self, store: GradeStore, always_back_up: bool = False) -> None:
        self.store = store
        self.table_path = store.table_path
        self.checksums_path = store.directory / "exported.json"
        self.checksums: dict[str, int] = {}  # by path, relative to the table's directory
        if self.checksums_path.exists() and not always_back_up:
            self.checksums = json.loads(self.checksums_path.read_bytes())

    def export(self) -> list[str]:
        """Write every export, and return messages for the instructor."""
        summaries = [feedback.summarize_student(self.store, student) for student in self.store.students]
        messages = self.back_up_edited_exports()
        messages.append(self._write_local_reports(summaries))
        messages += self._write_uploads(summaries)
        if unmatched := self.store.settings.get("unmatched"):
            path = self._write_output("unmatched.txt", "\n".join(unmatched) + "\n")
            messages.append(f"Files that match nobody: {len(unmatched)}. See {path}.")
        messages += self._describe_pending_marks(summaries)
        write_atomically(self.checksums_path, json.dumps(self.checksums).encode())
        return messages

    def back_up_edited_exports(self) -> list[str]:
        """Back up the exports unless they match the recorded checksums. Return a message if any was moved."""
        if self.checksums and not self._has_edited_exports():
            return []
        backup_path = output_paths.back_up_exports(self.table_path)
        return [f"The earlier marks are now in {backup_path}."] if backup_path else []

    def write_table(self, students: list[StudentRecord]) -> None:
        """Replace the table of marks with one that has the rows of `students`."""
        self._write_file(self.table_path, grade_table.encode_table(self.store, students))

    def append_row(self, student: StudentRecord) -> None:
        """Append the student's row to the table that `write_table` has written."""
        row = grade_table.encode_rows([grade_table.build_row(self.store, student)])
        with self.table_path.open("ab") as file:
            file.write(row)
        self.checksums[self.table_path.name] = crc32(row, self.checksums[self.table_path.name])

    def _has_edited_exports(self) -> bool:
        for relative_path, checksum in self.checksums.items():
            path = self.table_path.parent / relative_path
            if path.is_file() and crc32(path.read_bytes()) != checksum:
                return True
        return False

    def _write_local_reports(self, summaries: list[StudentSummary]) -> str:
        """Write the table, each student's feedback file and the overview, and return a message."""
        self.write_table(self.store.students)
        feedback_directory = output_paths.get_output_path(self.table_path, "feedback")
        for summary in summaries:
            if summary.student.files:
                text = feedback.format_student_feedback_file(self.store.sheet_name, summary)
                self._write_file(feedback_directory / self._get_feedback_file_name(summary.student), text)
        overview_path = self._write_output("overview.txt", question_statistics.format_overview(self.store))
        question_count = len(self.store.questions)
        note_count = sum(bool(grade_table.format_note(summary, question_count)) for summary in summaries)
        return (
            f"Wrote {self.table_path} ({len(summaries)} students, {note_count} with a note), "
            f"{feedback_directory} and {overview_path}."
        )

    def _get_feedback_file_name(self, student: StudentRecord) -> str:
        """Return the path of the student's feedback file, relative to the feedback directory."""
        stem = student.key
        if self.store.settings.get("platform"):  # its names are not paths, and may contain any character
            stem = re.sub(r"[^\w.-]+", " ", f"{student.name[:60]} {student.key[:60]}").strip(" .")
        return make_portable_path(f"{stem}.txt")

    def _write_uploads(self, summaries: list[StudentSummary]) -> list[str]:
        """Write the gradebook and the feedback archive, where the platform takes them. Return messages."""
        messages = []
        final_summaries = [summary for summary in summaries if summary.total_points is not None]
        locked_rows: set[int] = set()
        if roster_name := self.store.settings.get("roster"):
            roster = lms.read_roster(self.store.directory / roster_name, self.store.settings["column"])
            locked_rows = roster.locked_rows
            messages.append(self._write_gradebook(roster, final_summaries))
        if any(student.feedback_name for student in self.store.students):
            messages.append(self._write_feedback_archive(final_summaries, locked_rows))
        return messages

    def _write_gradebook(self, roster: lms.Roster, final_summaries: list[StudentSummary]) -> str:
        """Write a copy of `roster` with the final grades filled in, and return a message."""
        grades = {}
        for summary in final_summaries:
            if summary.student.row is not None and summary.total_points is not None:
                comment = feedback.format_feedback(summary).strip()
                grades[summary.student.row] = lms.Grade(summary.total_points, summary.max_points, comment)
        grades = roster.select_uploadable(grades)
        path = self._write_output(f"gradebook{roster.suffix}", roster.fill_grades(grades))
        is_scaled = roster.maximum and any(grade.possible != roster.maximum for grade in grades.values())
        scaling = f", scaled to its {roster.maximum:g} points" if is_scaled else ""
        return f"{path} has {len(grades)} final marks under {roster.column!r}{scaling}, to upload."

    def _write_feedback_archive(self, final_summaries: list[StudentSummary], locked_rows: set[int]) -> str:
        """Write a zip archive of the feedback for the students with final marks, and return a message."""
        # For a locked row, Moodle would show the file's total next to a different grade.
        recipients = [
            summary
            for summary in final_summaries
            if summary.student.feedback_name and summary.student.row not in locked_rows
        ]
        texts: dict[str, str] = {}
        for summary in recipients:
            if summary.student.is_group:
                text = feedback.format_group_feedback_file(self.store.sheet_name, summary.result)
            else:
                text = feedback.format_student_feedback_file(self.store.sheet_name, summary)
            texts.setdefault(summary.student.feedback_name, text)
        path = self._write_output("feedback.zip", lms.pack_feedback(texts))
        return f"{path} has the feedback of {len(recipients)} students, to upload."

    def _describe_pending_marks(self, summaries: list[StudentSummary]) -> list[str]:
        """Return messages about the manual marks that are still to be given."""
        messages = []
        pending_count = sum(bool(summary.marks) and summary.total_points is None for summary in summaries)
        if pending_count:
            messages.append(
                f"Students with no total until their answers are marked: {pending_count}. "
                f"Run `vemlib mark {self.table_path}`."
            )
        if self.store.mark_log.has_incomplete_line():
            messages.append(
                f"The last line of {self.store.mark_log.path} is incomplete. Give that mark again."
            )
        return messages

    def _write_output(self, suffix: str, content: str | bytes) -> Path:
        """Write the output whose name is the table's stem followed by `suffix`, and return its path."""
        path = output_paths.get_output_path(self.table_path, suffix)
        self._write_file(path, content)
        return path

    def _write_file(self, path: Path, content: str | bytes) -> None:
        """Write `content` unless the file has it already, and record its checksum."""
        encoded = content.encode(errors="backslashreplace") if isinstance(content, str) else content
        if not path.is_file() or path.read_bytes() != encoded:
            write_atomically(path, encoded)
        self.checksums[path.relative_to(self.table_path.parent).as_posix()] = crc32(encoded)
