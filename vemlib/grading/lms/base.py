"""The interface that each learning management system implements."""

import codecs
import csv
import html
import re
import unicodedata
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from vemlib.grading.lms.file_names import NamedFile
from vemlib.grading.lms.gradebook import Layout, RosterEntry, Table
from vemlib.grading.lms.matchers import KeyMatcher, Matcher
from vemlib.grading.lms.models import Grade, Submission

ONLINE_TEXT_FILE_NAME = "onlinetext.html"  # for the text that a student typed into the platform's form

FeedbackFormatter = Callable[[str], str | bytes]  # converts plain text to the content of a feedback file


@dataclass(frozen=True)
class ParsedFile:
    """A file of a download whose name matches a platform's `file_name_pattern`."""

    download_name: str  # its relative path in the download
    fields: dict[str, str]  # the pattern's named groups, with "" for those that did not participate
    name: str  # the name that the student gave it, or "" if the platform generated the file
    path: Path


class Platform(ABC):
    """The file formats of one learning management system. Instances have no state."""

    name: str  # stored in grading records, so it must never change

    # Downloads

    file_name_pattern: re.Pattern[str]  # its group "file" is the name that the student gave the file
    has_student_directories = False  # the pattern may match a directory, and not only a base name
    has_submission_times = False  # `build_submissions` computes lateness from `due`
    lateness_hint = ""  # otherwise, a sentence for the instructor on where the platform reports lateness

    def parse_file_names(self, files: list[NamedFile]) -> list[ParsedFile]:
        """Return those of `files` whose name matches `file_name_pattern`, with the fields of that name."""
        return [parsed for file in files if (parsed := self._parse_file_name(file))]

    def _parse_file_name(self, file: NamedFile) -> ParsedFile | None:
        """Match the pattern against the base name or, with `has_student_directories`, each component."""
        components = unicodedata.normalize("NFC", file.name).split("/")
        start_index = 0 if self.has_student_directories else len(components) - 1
        for index in range(start_index, len(components)):
            if match := self.file_name_pattern.fullmatch(components[index]):
                fields = match.groupdict("")
                name = "/".join(filter(None, [fields["file"], *components[index + 1 :]]))
                return ParsedFile(file.name, fields, name, file.path)
        return None

    def is_download(self, files: list[ParsedFile]) -> bool:
        """Return whether the platform named `files`, as opposed to their matching its pattern by chance."""
        return True

    @abstractmethod
    def build_submissions(
        self, files: list[ParsedFile], scratch_directory: Path, due: datetime | None
    ) -> list[Submission]:
        """Group `files` into submissions. Any generated file is written below `scratch_directory`."""

    # Feedback files

    # By the suffix of `Submission.feedback_name`. Platforms that share a suffix must format it identically.
    feedback_formatters: Mapping[str, FeedbackFormatter] = {}

    # Exported gradebooks

    gradebook_description: str  # names the supported exports in error messages

    @abstractmethod
    def parse_gradebook(self, table: Table) -> Layout | None:
        """Return the layout of `table`, or None if its header is not this platform's. It may have no other row."""

    def create_matcher(self, entries: list[RosterEntry]) -> Matcher:
        """Return the matcher that looks up this platform's submissions in `entries`."""
        return KeyMatcher(entries)

    # Uploaded gradebooks

    upload_quoting: Literal[0, 1] = csv.QUOTE_MINIMAL

    def get_upload_suffix(self, separator: str) -> str:
        """Return the file name extension for an upload whose CSV delimiter is `separator`."""
        return ".csv"

    def get_upload_encoding(self, exported_content: bytes) -> str:
        """Return the text encoding for the upload, given the bytes of the exported gradebook."""
        return "utf-8-sig" if exported_content.startswith(codecs.BOM_UTF8) else "utf-8"

    def validate_grade(self, grade: Grade) -> None:  # noqa: B027 (overriding is optional)
        """Raise ValueError if the platform would not import `grade`."""

    def write_comment(self, cells: list[str], comment_index: int, comment: str) -> None:
        """Store the plain text `comment` as HTML in the row `cells`, at `comment_index`.

        The leading tag also stops a spreadsheet from parsing the comment as a formula.
        """
        cells[comment_index] = f"<p>{convert_text_to_html(comment)}</p>"

    def finalize_upload(self, table: Table, graded_rows: list[int]) -> Table:
        """Return the rows to upload, once the grades are in `table`. `graded_rows` are their sorted indices."""
        return table


def group_files(
    files: Iterable[ParsedFile], get_key: Callable[[ParsedFile], str]
) -> dict[str, list[ParsedFile]]:
    """Return `files` grouped by the result of `get_key`, preserving their order."""
    groups = defaultdict(list)
    for file in files:
        groups[get_key(file)].append(file)
    return dict(groups)


def format_attempts_note(attempt_count: int, last_attempt: str) -> str:
    """Return the note that only the last attempt is graded. `last_attempt` is its time or its file name."""
    return f"the last of {attempt_count} attempts counts ({last_attempt})"


def convert_text_to_html(text: str) -> str:
    """Return `text` stripped and HTML-escaped, with "<br>" for each line break."""
    return "<br>".join(html.escape(text.strip(), quote=False).splitlines())
