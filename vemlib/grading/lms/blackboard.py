"""Blackboard's assignment downloads and Grade Center files. Blackboard imports no feedback files."""

import codecs
import csv
import re
import tempfile
from dataclasses import dataclass
from datetime import datetime, timedelta
from os.path import commonprefix
from pathlib import Path, PurePosixPath

from vemlib.grading.lms.base import (
    ONLINE_TEXT_FILE_NAME,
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
from vemlib.grading.lms.models import Submission

MAX_COMMENT_LENGTH = 300  # of a student's comment in a note
SECONDS_PER_UNIT = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}

# HW 1 [Total Pts: 10 Score] |660463. It does not match a total that has "up to" before its points.
GRADE_COLUMN_PATTERN = re.compile(
    r"(?P<title>.*) \[[^\[\]:]*: (?P<maximum>[0-9][0-9.,]*) ?(?P<display_type>[^\[\]]*)\] ?\|[0-9]+"
)
TOTAL_COLUMN_TITLES = ("Total", "Weighted Total", "Overall Grade")
NON_POINT_DISPLAY_TYPES = ("Percentage", "Letter", "Text", "Complete/Incomplete")


class Blackboard(Platform):
    """Blackboard, whose download has the files and a receipt for every attempt, named with its time."""

    name = "Blackboard"
    # HW 1_alovelace_attempt_2024-02-20-00-35-07_hw.ipynb, and a receipt that ends in 07.txt.
    # The prefix is the assignment title and the username. The word "attempt" may be translated.
    file_name_pattern = re.compile(
        r"(?P<prefix>[^_]*_.+?)_(?P<attempt_word>[^\W\d_]+)_(?P<timestamp>[0-9]{4}(-[0-9]{2}){5})"
        r"(\.txt|_(?P<file>.+))"
    )
    has_submission_times = True
    gradebook_description = "Blackboard's Grade Center download"
    upload_quoting = csv.QUOTE_ALL

    def is_download(self, files: list[ParsedFile]) -> bool:
        """Return whether `files` include a receipt, or a name with the untranslated word "attempt"."""
        return any(file.fields["attempt_word"] == "attempt" or _is_receipt(file) for file in files)

    def build_submissions(
        self, files: list[ParsedFile], scratch_directory: Path, due: datetime | None
    ) -> list[Submission]:
        """Return the last attempt of each user. Raise ValueError if `files` are from several assignments."""
        files_by_prefix = group_files(files, lambda file: file.fields["prefix"])
        title_prefix = _find_title_prefix(files_by_prefix)
        return [
            _build_submission(prefix.removeprefix(title_prefix), student_files, scratch_directory, due)
            for prefix, student_files in files_by_prefix.items()
        ]

    def parse_gradebook(self, table: Table) -> Layout | None:
        header = table[0]
        has_column_ids = any(re.search(r"\|[0-9]+\s*$", title) for title in header)
        if find_column(header, "username") is None or not has_column_ids:
            return None
        return Layout(_parse_roster_entries(table), _parse_grade_columns(header), separators=",\t")

    def get_upload_suffix(self, separator: str) -> str:
        """Return ".xls" for tab-separated text, as Blackboard names it, and ".csv" otherwise."""
        return ".xls" if separator == "\t" else ".csv"

    def get_upload_encoding(self, exported_content: bytes) -> str:
        """Return UTF-16 if the exported gradebook has that encoding, and otherwise UTF-8."""
        if exported_content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "utf-16"
        return super().get_upload_encoding(exported_content)

    def write_comment(self, cells: list[str], comment_index: int, comment: str) -> None:
        """Store `comment` as HTML in the row `cells`, and set the "Feedback Format" cell that follows it."""
        super().write_comment(cells, comment_index, comment)
        cells[comment_index + 1] = "HTML"


@dataclass(frozen=True)
class Receipt:
    """The content of the text file that Blackboard adds to each attempt."""

    name: str
    username: str
    online_text: str  # that the student typed into the submission form
    comment: str
    original_names: dict[str, str]  # the student's name for each file, by its name in the download


def _is_receipt(file: ParsedFile) -> bool:
    """Return whether `file` is the text file in which Blackboard records an attempt, not an uploaded file."""
    return not file.name


def _read_receipt(files: list[ParsedFile]) -> Receipt:
    """Parse the first receipt among `files`. If there is none, return one whose fields are empty."""
    for file in files:
        if _is_receipt(file) and file.path.is_file() and not file.path.is_symlink():
            return _parse_receipt(file.path.read_text(encoding="utf-8-sig", errors="replace"))
    return Receipt(name="", username="", online_text="", comment="", original_names={})


def _parse_receipt(text: str) -> Receipt:
    """Parse a receipt, which has a "Name:" line and the sections "Submission Field", "Comments" and "Files"."""
    name, username = text.partition("\n")[0].partition(":")[2].strip(), ""
    if match := re.fullmatch(r"(.*) \(([^()]+)\)", name):
        name, username = match.groups()

    # Split at the last occurrence of each heading, because the online text precedes them and may imitate them.
    file_section = ""
    if "\nFiles:\n" in text:
        text, _, file_section = text.rpartition("\nFiles:\n")
    text, _, comment = text.rpartition("\nComments:\n")
    if not text or comment.startswith("There are no student comments"):
        comment = ""
    online_text = text.partition("\nSubmission Field:\n")[2]
    if online_text.startswith("There is no student submission text"):
        online_text = ""

    name_pairs = re.findall(r"\tOriginal filename: (.+)\n\tFilename: (.+)", file_section)
    original_names = {download_name: original_name for original_name, download_name in name_pairs}
    return Receipt(name, username, online_text.strip(), comment.strip(), original_names)


def _find_title_prefix(files_by_prefix: dict[str, list[ParsedFile]]) -> str:
    """Return the assignment title and the "_" that precede the username in every key of `files_by_prefix`.

    Both may contain "_", so the usernames in the receipts determine the boundary. Without receipts, it is the
    last "_" in the common prefix. Raise ValueError if there is no single title.
    """
    titles = set()
    for prefix, files in files_by_prefix.items():
        username = _read_receipt(files).username
        if username and prefix.endswith(f"_{username}"):
            titles.add(prefix.removesuffix(username))
    common_prefix = commonprefix(list(files_by_prefix))
    title = min(titles, default=common_prefix[: common_prefix.rfind("_") + 1])
    if len(titles) > 1 or not title or not common_prefix.startswith(title):
        raise ValueError(
            "the files are from several of Blackboard's assignments, but must be from one. "
            "Grade one download at a time"
        )
    return title


def _build_submission(
    username: str, files: list[ParsedFile], scratch_directory: Path, due: datetime | None
) -> Submission:
    """Return the submission for the last of the attempts in one user's `files`."""
    attempts = group_files(files, lambda file: file.fields["timestamp"])
    last_attempt = attempts[max(attempts)]
    submission_time = _parse_submission_time(last_attempt[0])
    receipt = _read_receipt(last_attempt)

    notes = []
    if len(attempts) > 1:
        notes.append(format_attempts_note(len(attempts), f"{submission_time:%Y-%m-%d %H:%M}"))
    if receipt.name and receipt.username != username:
        notes.append("may be a group's, as the receipt does not give this username")
    if receipt.comment:
        notes.append(f"the student's comment: {' '.join(receipt.comment.split())[:MAX_COMMENT_LENGTH]}")
    return Submission(
        key=username,
        name=receipt.name or username,
        id=username,
        files=assign_unique_names(_collect_attempt_files(last_attempt, receipt, scratch_directory)),
        late=_format_lateness(submission_time - due.replace(tzinfo=None)) if due else "",
        notes=tuple(notes),
    )


def _parse_submission_time(file: ParsedFile) -> datetime:
    """Return the time in the name of `file`, or raise ValueError if it is not a valid date and time."""
    timestamp = file.fields["timestamp"]
    try:
        return datetime.strptime(timestamp, "%Y-%m-%d-%H-%M-%S")
    except ValueError:
        raise ValueError(
            f"the name of {file.download_name} contains {timestamp!r}, "
            "which is not a valid time of the form YYYY-MM-DD-hh-mm-ss"
        ) from None


def _collect_attempt_files(
    files: list[ParsedFile], receipt: Receipt, scratch_directory: Path
) -> list[NamedFile]:
    """Return an attempt's files under their original names, and its online text as a new file."""
    named_files = []
    for file in files:
        if not _is_receipt(file):
            base_name = PurePosixPath(file.download_name).name
            named_files.append(NamedFile(receipt.original_names.get(base_name, file.name), file.path))
    if receipt.online_text:
        path = Path(tempfile.mkdtemp(dir=scratch_directory)) / ONLINE_TEXT_FILE_NAME
        path.write_text(receipt.online_text, encoding="utf-8")
        named_files.append(NamedFile(ONLINE_TEXT_FILE_NAME, path))
    return named_files


def _format_lateness(delay: timedelta) -> str:
    """Return `delay` in its two largest units, as in "2 hours 5 minutes late", or "" if it is not positive."""
    remaining_seconds = int(delay.total_seconds())
    if remaining_seconds <= 0:
        return ""
    parts = []
    for unit, unit_seconds in SECONDS_PER_UNIT.items():
        count, remaining_seconds = divmod(remaining_seconds, unit_seconds)
        if count:
            parts.append(f"1 {unit}" if count == 1 else f"{count} {unit}s")
    return " ".join([*parts[:2], "late"])


def _parse_roster_entries(table: Table) -> list[RosterEntry]:
    """Return an entry for each row of the gradebook that has a username."""
    reader = CellReader(table)
    entries = []
    for row in range(1, len(table)):
        username = reader.get_cell(row, "username")
        if not username:
            continue
        name = f"{reader.get_cell(row, 'first name')} {reader.get_cell(row, 'last name')}".strip() or username
        ids = drop_empty(reader.get_cell(row, "student id"), username)
        entries.append(
            RosterEntry(row, name, username, ids, is_test_account=username.endswith("_previewuser"))
        )
    return entries


def _parse_grade_columns(header: list[str]) -> list[GradeColumn]:
    """Return the assignment columns in `header`, without the totals."""
    columns = []
    for index, title in enumerate(header):
        match = GRADE_COLUMN_PATTERN.fullmatch(title.strip())
        if not match or match["title"] in TOTAL_COLUMN_TITLES:
            continue
        # Blackboard omits trailing zeros from decimals, so the "," in "1,000" is a thousands separator.
        maximum_text = re.sub(r"[.,](?=[0-9]{2}0\b)", "", match["maximum"])
        accepts_points = match["display_type"] not in NON_POINT_DISPLAY_TYPES
        comment_index = _find_comment_column(header, index)
        columns.append(GradeColumn(index, match["title"], maximum_text, comment_index, accepts_points))
    return columns


def _find_comment_column(header: list[str], grade_index: int) -> int | None:
    """Return the index of "Feedback to Learner" for the grade column at `grade_index`, or None.

    An export with comments has four columns after the grade: "Grading Notes", "Notes Format",
    "Feedback to Learner" and "Feedback Format".
    """
    next_titles = header[grade_index + 1 : grade_index + 5]
    if (
        find_column(next_titles, "feedback to learner") == 2
        and find_column(next_titles, "feedback format") == 3
    ):
        return grade_index + 3
    return None
