"""Generate the downloads and gradebooks of Moodle, Canvas and Blackboard, and parse uploads as they do.

Moodle's file names, worksheets and import rules match those observed on Moodle 5.0.12.

`students` is {student name: {file name: content}}. Ids are derived from a student's index in it, so pass the same
mapping for a download and its gradebook. A student with no files appears only in the gradebook.
"""

import csv
import html
import io
import re
import unicodedata
import zipfile
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

PLATFORMS = ["Moodle", "Canvas", "Blackboard"]
DUE = datetime(2026, 2, 20, 12, 0)
TITLE = "HW_1"

FilesByStudent = Mapping[str, Mapping[str, bytes]]


@dataclass(frozen=True)
class Person:
    """A student, whose ids are derived from their index in the class."""

    name: str
    index: int

    @property
    def first_name(self):
        return self.name.partition(" ")[0]

    @property
    def last_name(self):
        return self.name.partition(" ")[2]

    @property
    def sortable_name(self):
        return f"{self.last_name}, {self.first_name}" if self.last_name else self.first_name

    @property
    def institution_id(self):
        """The institution's id, which has leading zeros."""
        return f"{4200 + self.index:07d}"

    def get_key(self, platform):
        """Return the id in the file names of `platform`, which is also `Submission.key`."""
        return {
            "Moodle": str(7001 + self.index),
            "Canvas": str(31001 + self.index),
            "Blackboard": f"s_{self.index:04d}",
        }[platform]


def make_people(students: Iterable[str]) -> dict[str, Person]:
    return {name: Person(name, index) for index, name in enumerate(students)}


def make_zip(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def clean_moodle_name(name: str, is_group: bool = False) -> str:
    """Return a student's or group's name as it appears in a download. A group's is HTML-escaped first."""
    escaped = html.escape(name, quote=False) if is_group else name
    return re.sub(r"""[&<>"`|':\\/]""", "", escaped.replace("_", " "))


def make_moodle_files(
    students: FilesByStudent, late: Collection[str] = (), separator="/"
) -> dict[str, bytes]:
    """Return the files of a Moodle download. `late` is ignored, because only the worksheet reports lateness.

    `separator` is "_/" before Moodle 4.1, and "_" for a download without directories.
    """
    return {
        f"{clean_moodle_name(name)}_{person.get_key('Moodle')}_assignsubmission_file{separator}{file}": content
        for name, person in make_people(students).items()
        for file, content in students[name].items()
    }


def make_canvas_files(students: FilesByStudent, late: Collection[str] = ()) -> dict[str, bytes]:
    """Return the files of a Canvas download, in which the students named in `late` are marked as late."""
    files = {}
    for name, person in make_people(students).items():
        prefix = "".join(
            character
            for character in person.sortable_name.lower()
            if character == "_" or unicodedata.category(character)[0] in "LMN"
        )
        if name in late:
            prefix += "_LATE"
        for file_index, (file_name, content) in enumerate(students[name].items()):
            attachment_id = 880001 + 100 * person.index + file_index
            files[f"{prefix}_{person.get_key('Canvas')}_{attachment_id}_{file_name}"] = content
    return files


def make_blackboard_attempt(person, files, time, online_text="", comment="") -> dict[str, bytes]:
    """Return the receipt and the renamed `files` of one attempt that `person` submitted at `time`."""
    stem = f"{TITLE}_{person.get_key('Blackboard')}_attempt_{time:%Y-%m-%d-%H-%M-%S}"
    file_section = "\n".join(f"\tOriginal filename: {file}\n\tFilename: {stem}_{file}\n" for file in files)
    receipt = (
        f"Name: {person.name} ({person.get_key('Blackboard')})\nAssignment: {TITLE}\n"
        f"Date Submitted: {time:%A, %B %d, %Y %I:%M:%S %p} CST\nCurrent Grade: Needs Grading\n\n"
        f"Submission Field:\n{online_text or 'There is no student submission text data for this assignment.'}\n\n"
        f"Comments:\n{comment or 'There are no student comments for this assignment.'}\n\n"
        f"Files:\n{file_section or 'No files were attached to this submission.'}\n"
    )
    return {f"{stem}.txt": receipt.encode()} | {f"{stem}_{file}": content for file, content in files.items()}


def make_blackboard_files(students: FilesByStudent, late: Collection[str] = ()) -> dict[str, bytes]:
    """Return the files of a Blackboard download. Students in `late` submit 2 hours 5 minutes after `DUE`."""
    files = {}
    for name, person in make_people(students).items():
        if students[name]:
            time = DUE + timedelta(minutes=125 if name in late else -60)
            files |= make_blackboard_attempt(person, students[name], time)
    return files


FILE_FACTORIES = {
    "Moodle": make_moodle_files,
    "Canvas": make_canvas_files,
    "Blackboard": make_blackboard_files,
}


def write_download(path: Path, platform: str, students: FilesByStudent, late: Collection[str] = ()) -> Path:
    """Write the zipped download of `platform` to `path`, and return `path`."""
    path.write_bytes(make_zip(FILE_FACTORIES[platform](students, late)))
    return path


def encode_csv(rows, encoding="utf-8", **options) -> bytes:
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue().encode(encoding)


def make_moodle_rows(students: FilesByStudent, maximum=10.0, late: Collection[str] = (), groups=None):
    """Return an English grading worksheet. `groups` maps each student's name to that of their group."""
    header = ["Identifier", "Full name", "ID number", "Email address", "Status"]
    if groups:
        header.append("Group")
    header += ["Grade", "Maximum grade", "Grade can be changed", "Last modified (submission)"]
    rows = [[*header, "Last modified (grade)", "Feedback comments"]]
    for name, person in make_people(students).items():
        status = "Submitted for grading"
        if name in late:
            status += " - 2 hours 5 mins late"
        time = "Friday, 20 February 2026, 11:00 AM"
        if not students[name]:
            status, time = "No submission - Assignment is overdue by: 3 days 2 hours", "-"
        identity = [
            f"Participant {person.get_key('Moodle')}",
            name,
            person.institution_id,
            f"s{person.index}@example.org",
        ]
        group = [groups[name]] if groups else []
        rows.append([*identity, f"{status} -  - ", *group, "", f"{maximum:.2f}", "Yes", time, "-", ""])
    return rows


# The header, first identifier, maximum, "Yes" and "No" of a worksheet in each language.
MOODLE_WORKSHEETS = {
    "en": (",".join(make_moodle_rows({})[0]), "Participant 7001", "10.00", "Yes", "No"),
    "de": (
        "ID,Vollständiger Name,ID-Nummer,E-Mail-Adresse,Status,Bewertung,Bestwertung,"
        "Bewertung kann geändert werden,Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung),"
        "Feedback als Kommentar",
        "Teilnehmer/in7001",
        "10,00",
        "Ja",
        "Nein",
    ),
    "fr": (
        "Identifiant,Nom complet,Numéro d’identification,Adresse de courriel,Statut,Note,Note maximale,"
        "La note peut être modifiée,Dernière modification (travail remis),Dernière modification (note),"
        "Feedback par commentaires",
        "Participant7001",
        "10,00",
        "Oui",
        "Non",
    ),
    "es": (
        "Identificador,Nombre completo,Número de ID,Dirección de correo,Estado,Calificación,"
        "Calificación máxima,La calificación puede ser cambiada,Última modificación (entrega),"
        "Última modificación (calificación),Comentarios de retroalimentación",
        "Participante7001",
        "10,00",
        "Sí",
        "No",
    ),
}


def make_localized_moodle_rows(language: str, status: str = "", is_locked: bool = False) -> list[list[str]]:
    """Return a worksheet in `language` with one student, Zoë Ünal, whose key is 7001."""
    header, identifier, maximum, yes, no = MOODLE_WORKSHEETS[language]
    identity = [identifier, "Zoë Ünal", "0004200", "s0@example.org"]
    return [
        header.split(","),
        [*identity, f"{status} -  - ", "", maximum, no if is_locked else yes, "-", "-", ""],
    ]


def make_moodle_export_rows(students: FilesByStudent):
    """Return an export of Moodle's course gradebook, which has no participant ids."""
    header = ["First name", "Last name", "ID number", "Institution", "Department", "Email address"]
    header += [f"Assignment: {TITLE} (Real)", f"Assignment: {TITLE} (Feedback)", "Course total (Real)"]
    return [[*header, "Last downloaded from this course"]] + [
        [
            person.first_name,
            person.last_name,
            person.institution_id,
            "",
            "",
            f"s{person.index}@example.org",
            "-",
            "",
            "-",
            "1771588800",
        ]
        for person in make_people(students).values()
    ]


def make_canvas_rows(students: FilesByStudent, maximum=10.0):
    """Return a Canvas gradebook: three header rows, the students, and the test student."""
    header = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", f"{TITLE} (5678)"]
    return [
        [*header, "Current Score", "Final Score"],
        ["", "", "", "", "", "Manual Posting", "", ""],
        ["    Points Possible", "", "", "", "", f"{maximum:.2f}", "(read only)", "(read only)"],
        *(
            [
                person.sortable_name,
                person.get_key("Canvas"),
                person.institution_id,
                f"s{person.index}",
                "Section 1",
                "",
                "",
                "0.00",
            ]
            for person in make_people(students).values()
        ),
        ["Student, Test", "30999", "", "3f1c9a", "Section 1", "", "", "0.00"],
    ]


def make_blackboard_rows(students: FilesByStudent, maximum=10.0):
    """Return a Grade Center download with a total, one assignment and its comment columns."""
    header = ["Last Name", "First Name", "Username", "Student ID", "Last Access", "Availability"]
    header += [
        f"Total [Total Pts: up to {maximum:g} Score] |660401",
        f"{TITLE} [Total Pts: {maximum:g} Score] |660463",
    ]
    rows = [[*header, "Grading Notes", "Notes Format", "Feedback to Learner", "Feedback Format"]]
    for name, person in make_people(students).items():
        identity = [
            person.last_name,
            person.first_name,
            person.get_key("Blackboard"),
            person.institution_id,
            "2026-02-20 11:00:00",
            "Yes",
        ]
        rows.append([*identity, "", "Needs Grading" if students[name] else "", "", "", "", ""])
    return rows


def write_gradebook(
    output_directory: Path, platform: str, students: FilesByStudent, maximum=10.0, late: Collection[str] = ()
) -> Path:
    """Write a gradebook to `output_directory` with the name and encoding that `platform` uses. Return its path."""
    if platform == "Blackboard":
        path, rows = output_directory / "gc_course_columns.xls", make_blackboard_rows(students, maximum)
        path.write_bytes(encode_csv(rows, "utf-16", delimiter="\t", quoting=csv.QUOTE_ALL))
    elif platform == "Canvas":
        path = output_directory / "Grades-course.csv"
        path.write_bytes(encode_csv(make_canvas_rows(students, maximum), lineterminator="\n"))
    else:
        path = output_directory / f"Grades-course-{TITLE}-12.csv"
        path.write_bytes(
            encode_csv(make_moodle_rows(students, maximum, late), "utf-8-sig", lineterminator="\n")
        )
    return path


def parse_uploaded_grades(platform: str, content: bytes) -> dict[str, tuple[float, str]]:
    """Return the points and the comment that a platform reads from `write_gradebook`'s file, by `Person.key`."""
    if platform == "Blackboard":
        rows = csv.DictReader(io.StringIO(content.decode("utf-16"), newline=""), delimiter="\t")
    else:
        rows = csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    id_column, column, comment = {
        "Moodle": ("Identifier", "Grade", "Feedback comments"),
        "Canvas": ("ID", f"{TITLE} (5678)", ""),
        "Blackboard": (
            "Username",
            next((name for name in rows.fieldnames if "|660463" in name), ""),
            "Feedback to Learner",
        ),
    }[platform]
    return {
        row[id_column].removeprefix("Participant "): (float(row[column]), row.get(comment, ""))
        for row in rows
        if row[id_column] and row[column] not in ("", "EX", "Needs Grading")
    }


def parse_moodle_feedback_id(name: str) -> str | None:
    """Return the id that Moodle's importziplib.php reads from a feedback file's name."""
    for part in name.split("/"):
        fields = part.split("_", 4)
        if part.startswith((".", "~")):
            return None
        if len(fields) >= 4 and fields[1].isdigit() and fields[2:4] == ["assignsubmission", "file"]:
            return fields[1]
    return None


def parse_canvas_feedback_ids(name: str) -> tuple[str, str] | None:
    """Return the user and the attachment that Canvas's abstract_assignment.rb reads from `name`."""
    fields = [field for field in name.rpartition("/")[2].split("_") if field != "LATE"]
    ids = fields[1:3] if fields[0] == "anon" else [field for field in fields if field.isdigit()][:2]
    if len(ids) < 2 or name.startswith("._") or fields[-1].startswith("link"):
        return None
    return ids[0], ids[1]
