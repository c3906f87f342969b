"""Canvas's submission downloads, feedback files and gradebook."""

import filecmp
import html
import json
import re
from datetime import datetime
from pathlib import Path

from vemlib.grading.lms.archives import create_archive
from vemlib.grading.lms.base import (
    ONLINE_TEXT_FILE_NAME,
    FeedbackFormatter,
    ParsedFile,
    Platform,
    format_attempts_note,
    group_files,
)
from vemlib.grading.lms.file_names import NamedFile, assign_unique_names
from vemlib.grading.lms.gradebook import (
    CellReader,
    GradeColumn,
    Layout,
    RosterEntry,
    Table,
    drop_empty,
    find_column,
)
from vemlib.grading.lms.matchers import KeyMatcher, Matcher, normalize_name
from vemlib.grading.lms.models import Submission

DATE_PATTERN = r"20[23]\d[01]\d[0-3]\d(\d{4}|\d{6})?"  # YYYYMMDD, optionally followed by a time
REQUIRED_HEADERS = [("student", "lastname"), ("id",), ("section",)]  # each tuple lists alternatives


def _format_as_notebook(text: str) -> str:
    """Return the JSON of a notebook that displays `text` verbatim in one Markdown cell."""
    max_backtick_count = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, max_backtick_count + 1)  # so that `text` cannot close the code block
    cell = {"cell_type": "markdown", "metadata": {}, "source": f"{fence}text\n{text}\n{fence}"}
    return json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1)


def _format_as_archive(text: str) -> bytes:
    """Return a zip archive that contains `text` as feedback.txt."""
    return create_archive({"feedback.txt": text})


def _format_as_python_comment(text: str) -> str:
    return "".join(f"# {line}\n" for line in text.splitlines())


def _format_as_html_page(text: str) -> str:
    return f'<!doctype html><meta charset="utf-8"><pre>{html.escape(text)}</pre>'


# Canvas shows feedback under the name of the student's own file, so it must have that file's format.
# The order is that of preference.
FEEDBACK_FORMATTERS: dict[str, FeedbackFormatter] = {
    ".ipynb": _format_as_notebook,
    ".zip": _format_as_archive,
    ".py": _format_as_python_comment,
    ".txt": str,
    ".html": _format_as_html_page,
}


class Canvas(Platform):
    """Canvas, whose file names contain a user id and an attachment id. Its gradebook has no comments."""

    name = "Canvas"
    # lovelaceada_LATE_1234_98765_hw.ipynb, anon_aB3xZ_98765_hw.ipynb or lovelaceada_1234_text.html
    file_name_pattern = re.compile(
        r"((?P<anonymous_late>LATE_)?anon_(?P<anonymous_id>[A-Za-z0-9]{5})"
        r"|(?P<name>[^ .]*?)_(?P<late>(?i:late)_)?(?P<user_id>[1-9][0-9]*))"
        r"_((?P<attachment_id>[1-9][0-9]*)_(?P<file>.+)|(?P<online_type>text|link)\.html)"
    )
    lateness_hint = "Canvas marks late submissions in their file names"
    feedback_formatters = FEEDBACK_FORMATTERS
    gradebook_description = "Canvas's gradebook"

    def is_download(self, files: list[ParsedFile]) -> bool:
        """Return whether the numbers in the names behave as ids, unlike those in anna_1001_10_data.ipynb."""
        return (
            _has_one_name_per_user(files)
            and _has_one_file_per_attachment(files)
            and any(map(_has_distinctive_name, files))
        )

    def build_submissions(
        self, files: list[ParsedFile], scratch_directory: Path, due: datetime | None
    ) -> list[Submission]:
        """Return one submission per user."""
        files_by_key = group_files(files, _get_submission_key)
        return [_build_submission(key, student_files) for key, student_files in files_by_key.items()]

    def parse_gradebook(self, table: Table) -> Layout | None:
        if any(find_column(table[0], *titles) is None for titles in REQUIRED_HEADERS):
            return None
        return Layout(_parse_roster_entries(table), _parse_grade_columns(table), separators=",;")

    def create_matcher(self, entries: list[RosterEntry]) -> Matcher:
        return _CanvasMatcher(entries)


def _get_submission_key(file: ParsedFile) -> str:
    """Return the user id in the name of `file` or, under anonymous grading, "anon_" and the anonymous id."""
    anonymous_id = file.fields["anonymous_id"]
    return f"anon_{anonymous_id}" if anonymous_id else file.fields["user_id"]


def _has_one_name_per_user(files: list[ParsedFile]) -> bool:
    """Return whether all the files with the same user id have the same student name."""
    for user_files in group_files(files, _get_submission_key).values():
        if len({file.fields["name"] for file in user_files}) > 1:
            return False
    return True


def _has_one_file_per_attachment(files: list[ParsedFile]) -> bool:
    """Return whether each attachment id identifies one file, of which the members of a group have copies.

    If there are several attachments and all have the same id, that number is assumed not to be an id.
    """
    attachments = [file for file in files if file.fields["attachment_id"]]
    files_by_id = group_files(attachments, lambda file: file.fields["attachment_id"])
    if len(files_by_id) == 1:
        return len(attachments) == 1
    return all(_is_copy(first, other) for first, *others in files_by_id.values() for other in others)


def _is_copy(first: ParsedFile, second: ParsedFile) -> bool:
    """Return whether the two files have the same original name and the same content."""
    are_files = first.path.is_file() and second.path.is_file()
    return first.name == second.name and are_files and filecmp.cmp(first.path, second.path, shallow=False)


def _has_distinctive_name(file: ParsedFile) -> bool:
    """Return whether a person is unlikely to have chosen the name of `file`.

    People put a sheet number, a year or a date in a file name, and Canvas's ids seldom resemble those.
    """
    fields = file.fields
    if fields["online_type"] or fields["anonymous_id"] or fields["late"] == "LATE_":
        return True
    if re.fullmatch(DATE_PATTERN, fields["user_id"]):
        return False
    return not re.fullmatch(rf"\d\d?|20[23]\d|{DATE_PATTERN}", fields["attachment_id"])


def _build_submission(key: str, files: list[ParsedFile]) -> Submission:
    """Return the submission that consists of one user's `files`, with only the newest version of a notebook."""
    files = sorted(files, key=lambda file: -int(file.fields["attachment_id"] or 0))  # newest first
    notebooks, notes = _select_newest_notebooks(files)
    newest_fields = files[0].fields
    return Submission(
        key,
        name=newest_fields["name"] or key,
        id=newest_fields["user_id"],
        files=assign_unique_names(notebooks + _name_supporting_files(files)),
        late="late" if newest_fields["late"] or newest_fields["anonymous_late"] else "",
        notes=tuple(notes),
        feedback_name=_build_feedback_name(key, files),
    )


def _strip_version_suffix(name: str) -> str:
    """Return `name` without the "-1" or UUID that Canvas adds when a student reuses a file name."""
    return re.sub(r"-([0-9]{1,2}|[0-9a-f-]{36})(?=(\.\w+)+$)", "", name)


def _select_newest_notebooks(files: list[ParsedFile]) -> tuple[list[NamedFile], list[str]]:
    """Return the newest version of each notebook, and a note for each that has several. `files` is newest first."""
    names = {file.name for file in files}

    def get_original_name(notebook: ParsedFile) -> str:
        """Treat "hw-1.ipynb" as a version of "hw.ipynb" only if the student submitted that too."""
        stripped_name = _strip_version_suffix(notebook.name)
        return stripped_name if stripped_name in names else notebook.name

    all_versions = [file for file in files if file.name.endswith(".ipynb")]
    notebooks, notes = [], []
    for versions in group_files(all_versions, get_original_name).values():
        newest = versions[0]
        notebooks.append(NamedFile(newest.name, newest.path))
        if len(versions) > 1:
            notes.append(format_attempts_note(len(versions), newest.name))
    return notebooks, notes


def _name_supporting_files(files: list[ParsedFile]) -> list[NamedFile]:
    """Return all of `files` except notebooks, under the names by which a notebook may refer to them."""
    used_names = {file.name for file in files}
    named_files, aliases = [], []
    for file in files:
        stripped_name = _strip_version_suffix(file.name)
        if online_type := file.fields["online_type"]:
            name = ONLINE_TEXT_FILE_NAME if online_type == "text" else "link.html"
            named_files.append(NamedFile(name, file.path))
        elif file.name.endswith(".py"):
            named_files.append(NamedFile(stripped_name, file.path))  # a module name cannot contain a hyphen
        elif not file.name.endswith(".ipynb"):
            # "data-1.csv" may be the original name, so the file is provided under both.
            named_files.append(NamedFile(file.name, file.path))
            if stripped_name not in used_names and not file.name.lower().endswith(".zip"):
                aliases.append(NamedFile(stripped_name, file.path))
                used_names.add(stripped_name)
    return named_files + aliases


def _build_feedback_name(key: str, files: list[ParsedFile]) -> str:
    """Return a name that attaches feedback to one of `files`, or "" if none has a supported format."""
    for suffix in FEEDBACK_FORMATTERS:
        for file in files:
            if file.fields["file"].lower().endswith(suffix):
                # Canvas reads the first two numbers as the ids, so the label must not contain one.
                label = re.sub(r"[\d_\\:]", "", file.fields["name"]) or "student"
                prefix = key if file.fields["anonymous_id"] else f"{label}_{key}"
                return f"{prefix}_{file.fields['attachment_id']}_feedback{suffix}"
    return ""


def _parse_roster_entries(table: Table) -> list[RosterEntry]:
    """Return an entry for each row of the gradebook that has a user id."""
    reader = CellReader(table)
    entries = []
    for row in range(1, len(table)):
        user_id = reader.get_cell(row, "id")
        if not user_id:
            continue
        name = reader.get_cell(row, "student")
        if not name:
            name = f"{reader.get_cell(row, 'lastname')}, {reader.get_cell(row, 'firstname')}"
        ids = drop_empty(reader.get_cell(row, "sis user id"), user_id, reader.get_cell(row, "sis login id"))
        entries.append(RosterEntry(row, name, user_id, ids, is_test_account=name == "Student, Test"))
    return entries


def _parse_grade_columns(table: Table) -> list[GradeColumn]:
    """Return the assignment columns of the gradebook, whose titles end in an id, as in "Homework (5678)"."""
    header = table[0]
    maximum_row = next((row for row in table if "Points Possible" in map(str.strip, row)), [""] * len(header))
    columns = []
    for index, title in enumerate(header):
        match = re.fullmatch(r"(.*) \([0-9]+\)", title.strip())
        maximum_text = maximum_row[index].strip()
        if match and not maximum_text.startswith("("):  # a total has "(read only)"
            columns.append(GradeColumn(index, match[1], maximum_text, accepts_points=bool(maximum_text)))
    return columns


class _CanvasMatcher(KeyMatcher):
    """Matches a submission by user id, and notes when it may be that of a group."""

    def get_match_notes(self, submission: Submission, entry: RosterEntry) -> list[str]:
        # Canvas gives a group's files the name of the group and the id of one member.
        if sorted(normalize_name(submission.name)) == sorted(normalize_name(entry.name)):
            return []
        return [
            f"handed in as {submission.name}: if that is a group, the roster does not tell its other members"
        ]
