"""Read a platform's exported gradebook, and fill in the grades for upload."""

import csv
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from vemlib.grading.lms import registry
from vemlib.grading.lms.base import Platform
from vemlib.grading.lms.gradebook import GradeColumn, Layout, RosterEntry, Table
from vemlib.grading.lms.matchers import FileNameMatcher
from vemlib.grading.lms.models import Download, Grade
from vemlib.grading.lms.roster_matching import match_submissions
from vemlib.io.decoding import MAX_FILE_BYTES, decode_text, read_content

EXCUSED_VALUES = {"ex", "n/a", "exempt"}
CANDIDATE_SEPARATORS = ",;\t:"
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # the first bytes of .xlsx and binary .xls files


@dataclass(frozen=True)
class Roster:
    """An exported gradebook, with one assignment selected."""

    lms: Platform
    table: Table
    layout: Layout
    target: GradeColumn  # the column of the selected assignment
    separator: str  # the CSV delimiter of the upload
    encoding: str  # of the upload

    @property
    def platform(self) -> str:
        """The name of the platform that exported the gradebook."""
        return self.lms.name

    @property
    def suffix(self) -> str:
        """The file name extension of the upload."""
        return self.lms.get_upload_suffix(self.separator)

    @property
    def column(self) -> str:
        """The header cell of the selected assignment."""
        return self.table[0][self.target.index]

    @property
    def maximum(self) -> float | None:
        """The maximum points of the selected assignment, or None if the gradebook does not state them."""
        # Remove thousands separators. The last "." or "," is the decimal separator.
        number = re.sub(r"[\s'’]|[.,](?=.*[.,])", "", self.target.maximum_text).replace(",", ".")
        return float(number) if re.fullmatch(r"[0-9]+(\.[0-9]*)?", number) else None

    @property
    def locked_rows(self) -> set[int]:
        """The rows whose grade the platform does not allow to change."""
        return {entry.row for entry in self.layout.entries if entry.is_locked}

    def is_excused(self, row: int) -> bool:
        """Return whether the gradebook exempts the student in `row` from the selected assignment."""
        return self.table[row][self.target.index].strip().casefold() in EXCUSED_VALUES

    def select_uploadable(self, grades: Mapping[int, Grade]) -> dict[int, Grade]:
        """Return `grades` without the rows of excused students and locked grades."""
        locked_rows = self.locked_rows
        return {
            row: grade for row, grade in grades.items() if row not in locked_rows and not self.is_excused(row)
        }

    def match(self, download: Download) -> Download:
        """Return `download` with each submission assigned to its row, and an empty one for each other student."""
        if download.platform not in ("", self.platform):
            raise ValueError(
                f"the download is from {download.platform}, but the roster is from {self.platform}"
            )
        entries = [self._add_excused_note(entry) for entry in self.layout.entries]
        matcher = self.lms.create_matcher(entries) if download.platform else FileNameMatcher(entries)
        return match_submissions(download, entries, matcher)

    def fill_grades(self, grades: Mapping[int, Grade]) -> bytes:
        """Return the content of the file to upload. `grades` is keyed by `Submission.row`."""
        table = [list(cells) for cells in self.table]
        decimal_separator = self._detect_decimal_separator()
        grades = self.select_uploadable(grades)
        for row, grade in grades.items():
            self.lms.validate_grade(grade)
            table[row][self.target.index] = f"{self._scale_points(grade):.2f}".replace(".", decimal_separator)
            if grade.comment.strip() and self.target.comment_index is not None:
                self.lms.write_comment(table[row], self.target.comment_index, grade.comment)
        output = io.StringIO()
        writer = csv.writer(output, delimiter=self.separator, quoting=self.lms.upload_quoting)
        writer.writerows(self.lms.finalize_upload(table, sorted(grades)))
        return output.getvalue().encode(self.encoding)

    def _add_excused_note(self, entry: RosterEntry) -> RosterEntry:
        """Return `entry`, with an additional note if the student is excused."""
        if not self.is_excused(entry.row):
            return entry
        return replace(entry, notes=(*entry.notes, "excused or not assigned in the gradebook, and left so"))

    def _detect_decimal_separator(self) -> str:
        """Return the decimal separator of the maximum or of the first grade that has one, or else "."."""
        existing_grades = [cells[self.target.index] for cells in self.table[1:]]
        for text in [self.target.maximum_text, *existing_grades]:
            # A separator before exactly three digits may be a thousands separator.
            if match := re.search(r"[0-9]([.,])(?![0-9]{3}\b)[0-9]+\s*$", text):
                return match[1]
        return "."

    def _scale_points(self, grade: Grade) -> float:
        """Return the points of `grade`, rescaled to the gradebook's `maximum` if it has one."""
        if self.maximum is None or not grade.possible:
            return grade.points
        return grade.points * self.maximum / grade.possible


def read_roster(path: Path, column: str | None = None) -> Roster:
    """Read an exported gradebook. If it has several assignments, `column` is the title of the one to grade."""
    try:
        roster = _parse_roster(cast(bytes, read_content(path)), column)
    except OSError as error:
        raise ValueError(f"the roster {path} cannot be read: {error.strerror}") from None
    except (ValueError, csv.Error) as error:
        raise ValueError(f"the roster {path} cannot be used: {error}") from None
    has_invalid_maximum = roster.target.maximum_text and not roster.maximum
    if not roster.target.accepts_points or has_invalid_maximum:
        raise ValueError(
            f"the column {roster.column!r} of {path} does not accept points. "
            f"Give the assignment a positive maximum of points in {roster.platform}, and export it again"
        )
    return roster


def _parse_roster(content: bytes, column: str | None) -> Roster:
    """Parse the bytes of an exported gradebook, and select the assignment whose title is `column`."""
    if content.startswith(WORKBOOK_SIGNATURES):
        raise ValueError("it is a workbook. Export the gradebook as text, or save it as 'CSV UTF-8'")
    text = decode_text(content, None).lstrip()
    csv.field_size_limit(MAX_FILE_BYTES)  # a cell may contain a student's entire online text
    platform, separator = _detect_format(text)
    table = _parse_table(text, separator)
    layout = platform.parse_gradebook(table)
    if not layout or not layout.entries:
        raise ValueError("it lists no students")
    target = _select_column(layout.columns, table[0], column)
    # A spreadsheet may have saved the file with a separator that the platform does not import.
    upload_separator = separator if separator in layout.separators else layout.separators[0]
    return Roster(platform, table, layout, target, upload_separator, platform.get_upload_encoding(content))


def _detect_format(text: str) -> tuple[Platform, str]:
    """Return the platform and the CSV separator with which the first record of `text` is a gradebook header."""
    for separator in CANDIDATE_SEPARATORS:
        header = next(csv.reader(io.StringIO(text, newline=""), delimiter=separator), [])
        if platform := registry.detect_gradebook_platform(header):
            return platform, separator
    expected = ", or ".join(platform.gradebook_description for platform in registry.PLATFORMS)
    raise ValueError(f"its first line is not the header of {expected}")


def _parse_table(text: str, separator: str) -> Table:
    """Parse the CSV `text`, skipping blank rows and padding the others to the length of the header."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
    header = next(reader)
    column_count = len(header)
    table = [header]
    for cells in reader:
        if not any(cell.strip() for cell in cells):
            continue
        if any(cells[column_count:]):
            raise ValueError(
                f"line {reader.line_num} has more cells ({len(cells)}) than the header ({column_count})"
            )
        table.append((cells + [""] * column_count)[:column_count])
    return table


def _select_column(columns: list[GradeColumn], header: list[str], title: str | None) -> GradeColumn:
    """Return the column whose title or whole header cell is `title`, or the only column if `title` is None."""
    if not columns:
        raise ValueError("it has no assignment column. Create the assignment, and export the gradebook again")
    matches = columns
    if title is not None:
        matches = [column for column in columns if _has_title(column, header, title)]
    if len(matches) == 1:
        return matches[0]
    problem = "it has several assignments" if matches else f"it has no assignment {title!r}"
    choices = ", ".join(repr(header[column.index]) for column in matches or columns)
    raise ValueError(f"{problem}. Set --column to one of {choices}")


def _has_title(column: GradeColumn, header: list[str], title: str) -> bool:
    """Return whether `title` is the title or the header cell of `column`, ignoring case and outer spaces."""
    accepted_titles = (column.title.strip().casefold(), header[column.index].strip().casefold())
    return title.strip().casefold() in accepted_titles
