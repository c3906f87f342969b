"""Moodle's assignment downloads, feedback files, grading worksheet and gradebook export."""

import html
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from vemlib.grading.lms.base import ParsedFile, Platform, convert_text_to_html, group_files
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
from vemlib.grading.lms.matchers import Candidates, Matcher, index_entries, normalize_name
from vemlib.grading.lms.models import Grade, Submission

MOODLE = "Moodle"


class WorksheetHeaders(NamedTuple):
    """The lower-case column titles of a grading worksheet that must all be in the same language."""

    identifier: str
    group: str
    grade: str
    maximum: str
    feedback: str


# Moodle localises the worksheet. These constants cover English, German, French and Spanish.
WORKSHEET_HEADERS = [
    WorksheetHeaders("identifier", "group", "grade", "maximum grade", "feedback comments"),
    WorksheetHeaders("id", "gruppe", "bewertung", "bestwertung", "feedback als kommentar"),
    WorksheetHeaders("identifiant", "groupe", "note", "note maximale", "feedback par commentaires"),
    WorksheetHeaders(
        "identificador", "grupo", "calificación", "calificación máxima", "comentarios de retroalimentación"
    ),
]
STATUS_HEADERS = ("status", "statut", "estado")
NAME_HEADERS = ("full name", "vollständiger name", "nom complet", "nombre completo")
ID_HEADERS = ("id number", "id-nummer", "matrikelnummer", "numéro d'identification", "número de id")
LOGIN_HEADERS = ("username", "email address", "e-mail-adresse", "adresse de courriel", "dirección de correo")
CHANGEABLE_HEADERS = (
    "grade can be changed",
    "bewertung kann geändert werden",
    "la note peut être modifiée",
    "la calificación puede ser cambiada",
)
MODIFIED_HEADERS = (
    "last modified (grade)",
    "zuletzt geändert (bewertung)",
    "dernière modification (note)",
    "última modificación (calificación)",
)
NO_VALUES = ("no", "nein", "non")
DRAFT_PREFIXES = ("draft", "entwurf", "brouillon", "borrador")
REOPENED_PREFIXES = ("reopened", "erneut geöffnet", "rouvert", "reabierto")
# Matches a whole part of Status. "Le devoir est en retard de 3 jours" means that nothing was submitted.
LATENESS_PATTERN = re.compile(r".+\s(late|zu spät|später|después)|en retard\s.+", re.IGNORECASE)
ANONYMOUS_NAME_PREFIXES = ("participant", "teilnehmer")  # in a download, when identities are hidden


class Moodle(Platform):
    """Moodle, whose roster is either an assignment's grading worksheet or an export of the course gradebook."""

    name = MOODLE
    # Ada Lovelace_123_assignsubmission_file/hw.ipynb, or with "_" for "/". The default group has no id.
    file_name_pattern = re.compile(r"(?P<name>.*?)(_(?P<id>[0-9]+))?_assignsubmission_[a-z]+(_(?P<file>.*))?")
    has_student_directories = True
    lateness_hint = "Moodle reports lateness in the grading worksheet: pass that as --roster"
    feedback_formatters = {".txt": str}
    gradebook_description = (
        "Moodle's grading worksheet (in English, French, German or Spanish) or gradebook export"
    )

    def build_submissions(
        self, files: list[ParsedFile], scratch_directory: Path, due: datetime | None
    ) -> list[Submission]:
        """Return one submission per participant or group."""
        files_by_key = group_files(files, lambda file: file.fields["id"] or file.fields["name"])
        return [_build_submission(key, student_files) for key, student_files in files_by_key.items()]

    def parse_gradebook(self, table: Table) -> Layout | None:
        """Parse `table` as a grading worksheet, or else as a gradebook export."""
        return _parse_worksheet(table) or _parse_export(table)

    def create_matcher(self, entries: list[RosterEntry]) -> Matcher:
        """Return the matcher for a worksheet, which has participant ids, or for an export, which has none."""
        if any(entry.key for entry in entries):
            return _WorksheetMatcher(entries)
        return _ExportMatcher(entries)

    def validate_grade(self, grade: Grade) -> None:
        """Raise ValueError if `grade` is negative or above the maximum, because Moodle skips such a row."""
        if not 0 <= grade.points <= grade.possible:
            raise ValueError(
                f"Moodle would ignore a grade of {grade.points:g} out of {grade.possible:g}: "
                f"the points must be between 0 and {grade.possible:g}"
            )

    def write_comment(self, cells: list[str], comment_index: int, comment: str) -> None:
        """Store `comment` in the row `cells` as HTML that Moodle's text filters leave unchanged."""
        # Outside "nolink", Moodle's emoticon filter replaces the "(y)" in "f(y)" with an image.
        span = f'<span class="nolink" style="white-space: pre-wrap">{convert_text_to_html(comment)}</span>'
        cells[comment_index] = f"<p>{span}</p>"

    def finalize_upload(self, table: Table, graded_rows: list[int]) -> Table:
        """Return only the header and `graded_rows`, with backslashes escaped and the modification time set."""
        # Importing an ungraded row would lose data. A worksheet has its comment without the HTML, which would
        # overwrite the original. An export has "-", which would be stored as a grade of its own, and override
        # a later one from the assignment.
        header, *rows = [[_escape_backslashes(cell) for cell in table[row]] for row in [0, *graded_rows]]
        modified_index = find_column(header, *MODIFIED_HEADERS)
        if modified_index is not None:
            # Moodle skips the row if its grade changed after this time, which it parses with strtotime.
            # The exported value is localised, has no time zone, and predates any earlier upload.
            current_time = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC"
            for cells in rows:
                cells[modified_index] = current_time
        return [header, *rows]


def _escape_backslashes(cell: str) -> str:
    """Replace each backslash that may precede a quote in the CSV file by its HTML character reference.

    Moodle's CSV parser treats a backslash before a quote as an escape character.
    """
    return re.sub(r'\\(?="|\Z)', "&#92;", cell)


def _build_submission(key: str, files: list[ParsedFile]) -> Submission:
    """Return the submission that consists of `files`, which all belong to one participant or group."""
    name, participant_id = files[0].fields["name"], files[0].fields["id"]
    paths_by_name = assign_unique_names(NamedFile(file.name, file.path) for file in files)
    if not participant_id:
        notes = ("handed in for the students who are in no group",)
        return Submission(key, name, files=paths_by_name, notes=notes)
    # Moodle reads the id from the second "_"-separated field, and ignores names that start with "." or "~".
    label = re.sub(r"[_\\:]", " ", name).lstrip(".~ ") or "Participant"
    feedback_name = f"{label}_{participant_id}_assignsubmission_file_feedback.txt"
    return Submission(key, name, participant_id, paths_by_name, feedback_name=feedback_name)


def _parse_worksheet(table: Table) -> Layout | None:
    """Return the layout of an assignment's grading worksheet, or None if `table` is not one."""
    header = table[0]
    for titles in WORKSHEET_HEADERS:
        grade_index = find_column(header, titles.grade)
        if grade_index is None or find_column(header, titles.identifier) is None:
            continue
        reader = CellReader(table)
        entries = [
            entry for row in range(1, len(table)) if (entry := _parse_worksheet_row(reader, row, titles))
        ]
        maximum_text = reader.get_cell(entries[0].row, titles.maximum) if entries else ""
        column = GradeColumn(
            grade_index,
            header[grade_index],
            maximum_text,
            comment_index=find_column(header, titles.feedback),
            accepts_points=bool(maximum_text),
        )
        return Layout(entries, [column], separators=",")
    return None


def _parse_worksheet_row(reader: CellReader, row: int, titles: WorksheetHeaders) -> RosterEntry | None:
    """Return the student in `row`, or None if its identifier does not end in a participant id."""
    identifier = reader.get_cell(row, titles.identifier)
    id_match = re.search(r"[0-9]+$", identifier)
    if not id_match:
        return None
    late, notes = _parse_status(reader.get_cell(row, *STATUS_HEADERS))
    is_locked = reader.get_cell(row, *CHANGEABLE_HEADERS).casefold() in NO_VALUES
    if is_locked:
        notes.append("the grade is locked or overridden in Moodle, so it is not in the upload")
    logins = [reader.get_cell(row, title) for title in LOGIN_HEADERS]
    return RosterEntry(
        row,
        name=reader.get_cell(row, *NAME_HEADERS) or identifier,
        key=id_match[0],
        ids=drop_empty(reader.get_cell(row, *ID_HEADERS), id_match[0], *logins),
        group=reader.get_cell(row, titles.group),
        late=late,
        notes=tuple(notes),
        is_locked=is_locked,
    )


def _parse_status(status: str) -> tuple[str, list[str]]:
    """Return the lateness and the notes for a Status cell, whose first part is the submission's state."""
    state, *details = (part.strip() for part in status.split(" - "))
    if state.casefold().startswith(REOPENED_PREFIXES):
        # Moodle computes the lateness of an empty attempt from the time at which it was reopened.
        return "", ["reopened in Moodle, whose download omits the earlier attempts"]
    is_draft = state.casefold().startswith(DRAFT_PREFIXES)
    notes = ["a draft, which the student did not submit"] if is_draft else []
    return next(filter(LATENESS_PATTERN.fullmatch, details), ""), notes


def _parse_export(table: Table) -> Layout | None:
    """Return the layout of an export of the course gradebook, or None if `table` is not one."""
    header = table[0]
    if find_column(header, "first name") is None or find_column(header, "email address") is None:
        return None
    reader = CellReader(table)
    entries = [_parse_export_row(reader, row) for row in range(1, len(table))]
    columns = []
    for index, title in enumerate(map(str.strip, header)):
        item_name = title.removesuffix(" (Real)")
        if title.endswith(" (Real)") and not item_name.endswith(" total"):
            comment_index = find_column(header, f"{item_name} (Feedback)".casefold())
            columns.append(
                GradeColumn(index, item_name.removeprefix("Assignment: "), comment_index=comment_index)
            )
    return Layout(entries, columns, separators=",;\t:")


def _parse_export_row(reader: CellReader, row: int) -> RosterEntry:
    """Return the student in `row` of a gradebook export, which contains no participant ids."""
    name = f"{reader.get_cell(row, 'first name')} {reader.get_cell(row, 'last name', 'surname')}".strip()
    ids = [reader.get_cell(row, title) for title in ("id number", "username", "email address")]
    return RosterEntry(row, name, key="", ids=drop_empty(*ids))


class _WorksheetMatcher(Matcher):
    """Matches a submission by group name, or else by participant id and name."""

    def __init__(self, entries: list[RosterEntry]) -> None:
        self._entries_by_key = index_entries(entries, lambda entry: [entry.key])
        # Moodle HTML-escapes a group's name before it removes "&", so "Q&A" is "Qamp;A" in a download.
        self._entries_by_group = index_entries(
            entries, lambda entry: map(normalize_name, [entry.group, html.escape(entry.group, quote=False)])
        )

    def find_candidates(self, submission: Submission) -> Candidates:
        if members := self._entries_by_group.get(normalize_name(submission.name)):
            return Candidates(members, is_group=len({member.group for member in members}) == 1)
        # The id may be that of a group, and equal a participant's by chance.
        entries = self._entries_by_key.get(submission.id, [])
        return Candidates([entry for entry in entries if _is_compatible_name(submission.name, entry)])


def _is_compatible_name(download_name: str, entry: RosterEntry) -> bool:
    """Return whether the name in a download may refer to `entry`. Sites extend, reorder and anonymise names."""
    roster_name = normalize_name(entry.name)
    if roster_name in normalize_name(download_name):
        return True
    roster_words = set(map(normalize_name, entry.name.split()))
    download_words = set(map(normalize_name, download_name.split()))
    if any(len(word) > 1 for word in roster_words & download_words):
        return True
    is_anonymous = roster_name.endswith(entry.key) or download_name.casefold().startswith(
        ANONYMOUS_NAME_PREFIXES
    )
    return is_anonymous and not entry.group


class _ExportMatcher(Matcher):
    """Matches a submission by student name, the only field that a gradebook export shares with a download."""

    no_match_note = f"{Matcher.no_match_note} (for groups and hidden names, give the grading worksheet)"

    def __init__(self, entries: list[RosterEntry]) -> None:
        self._entries_by_name = index_entries(entries, lambda entry: [normalize_name(entry.name)])

    def find_candidates(self, submission: Submission) -> Candidates:
        return Candidates(self._entries_by_name.get(normalize_name(submission.name), []))
