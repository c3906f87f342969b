"""A simulated instructor, who grades submissions of the sheet in format_2 and gives manual marks."""

import shutil
import zipfile
from pathlib import Path

from helpers import lms
from helpers.course import read_marks_table
from vemlib.grading.execution.kernel_client import Limits
from vemlib.grading.grade_store import GradeStore
from vemlib.grading.pipeline import PlatformOptions, grade_download
from vemlib.grading.reports import ReportWriter

FORMAT_2 = Path(__file__).parents[1] / "course" / "format_2"
ESSAY_SOURCE = FORMAT_2 / "essay.py"
DEFAULT_LIMITS = Limits(seconds=120, megabytes=2000)


class Instructor:
    """Grades downloads into one output directory, and gives manual marks."""

    def __init__(self, directory):
        self.directory = directory
        self.table_path = directory / "marks.csv"
        self.source = Path(shutil.copy(ESSAY_SOURCE, directory))

    def edit_sheet(self, file_name, replacements=None):
        """Use a copy of the original sheet, with the given name and text replacements, from now on."""
        text = ESSAY_SOURCE.read_text("utf-8")
        for old, new in (replacements or {}).items():
            assert old in text
            text = text.replace(old, new)
        self.source = self.directory / file_name
        self.source.write_text(text, "utf-8")

    def grade_path(self, download_path, roster_path=None, **options):
        """Grade a directory or an archive, and return the table of marks by student."""
        platform_options = PlatformOptions(roster_path)
        status = grade_download(
            str(self.source), download_path, self.table_path, DEFAULT_LIMITS, 1, platform_options, **options
        )
        assert status == 0
        return read_marks_table(self.table_path)

    def grade_files(self, files, roster_rows=None, **options):
        """Grade an archive of `files`, which has each file's contents by name."""
        download_path = self.directory / "download.zip"
        download_path.write_bytes(lms.make_zip(files))
        roster_path = None
        if roster_rows:
            roster_path = self.directory / "worksheet.csv"
            roster_path.write_bytes(lms.encode_csv(roster_rows))
        return self.grade_path(download_path, roster_path, **options)

    def grade_class(self, students, **options):
        """Grade a Moodle download and worksheet. `students` has each student's files by student name."""
        return self.grade_files(lms.make_moodle_files(students), lms.make_moodle_rows(students), **options)

    def give_marks(self, name, comment="", **points):
        """Save the points for each named question, export, and return the student's row of the table."""
        store = GradeStore.load(self.table_path)
        [student] = (student for student in store.students if student.name == name)
        questions = {question.name: question for question in store.questions}
        for question_name, question_points in points.items():
            store.save_manual_mark(student, questions[question_name], question_points, comment)
        ReportWriter(store).export()
        return read_marks_table(self.table_path)[name]

    def read_totals(self):
        return {name: row["total"] for name, row in read_marks_table(self.table_path).items()}

    def read_feedback_archive(self):
        with zipfile.ZipFile(self.directory / "marks_feedback.zip") as archive:
            return {
                lms.parse_moodle_feedback_id(name): archive.read(name).decode() for name in archive.namelist()
            }

    def read_uploaded_grades(self):
        return lms.parse_uploaded_grades("Moodle", (self.directory / "marks_gradebook.csv").read_bytes())
