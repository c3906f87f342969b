"""Convert records to and from their JSON form on disk. The JSON keys are fixed by the stored format."""

from dataclasses import asdict
from typing import Any

from vemlib.grading.models import QuestionRecord, StudentRecord, SubmissionResult

FORMAT_VERSION = 2

JsonObject = dict[str, Any]

# The JSON key of each field that is stored under a different name.
QUESTION_KEY_BY_FIELD = {"is_written": "written", "model_answer": "model"}
RESULT_KEY_BY_FIELD = {"attachment_hashes": "beside"}

# Format 1 records some facts only in the text of a student's notes.
FORMAT_1_GROUP_NOTE_PREFIX = "handed in by the group"
FORMAT_1_ROSTER_NOTE_PREFIXES = ("a draft,", "the grade is locked", "excused or", "matches ", "an unmatched")


def serialize_question(question: QuestionRecord) -> JsonObject:
    return rename_fields_to_keys(asdict(question), QUESTION_KEY_BY_FIELD)


def parse_question(stored: JsonObject) -> QuestionRecord:
    return QuestionRecord(**rename_keys_to_fields(stored, QUESTION_KEY_BY_FIELD))


def serialize_result(result: SubmissionResult) -> JsonObject:
    return rename_fields_to_keys(asdict(result), RESULT_KEY_BY_FIELD)


def parse_result(stored: JsonObject) -> SubmissionResult:
    return SubmissionResult(**rename_keys_to_fields(stored, RESULT_KEY_BY_FIELD))


def serialize_student(student: StudentRecord) -> JsonObject:
    return asdict(student)


def parse_student(stored: JsonObject) -> StudentRecord:
    values: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value for key, value in stored.items()
    }
    return StudentRecord(**values)


def rename_fields_to_keys(values: dict[str, Any], key_by_field: dict[str, str]) -> JsonObject:
    """Return `values` with each field name that is in `key_by_field` replaced by its JSON key."""
    return {key_by_field.get(field, field): value for field, value in values.items()}


def rename_keys_to_fields(stored: JsonObject, key_by_field: dict[str, str]) -> dict[str, Any]:
    """Return `stored` with each JSON key that is in `key_by_field` replaced by its field name."""
    field_by_key = {key: field for field, key in key_by_field.items()}
    return {field_by_key.get(key, key): stored[key] for key in stored}


def upgrade_format_1(stored: JsonObject) -> JsonObject:
    """Convert the contents of a class.json file from format 1 to format 2."""
    students = []
    for student in stored["students"]:
        notes = student["notes"]
        is_group = any(note.startswith(FORMAT_1_GROUP_NOTE_PREFIX) for note in notes)
        new_fields = {
            "platform": stored["settings"].get("platform", ""),
            "download_key": student["key"].partition("-")[0] if is_group else student["key"],
            "is_group": is_group,
            "roster_ids": [] if student["row"] is None else [student["id"]],
            "roster_notes": [note for note in notes if note.startswith(FORMAT_1_ROSTER_NOTE_PREFIXES)],
        }
        students.append(student | new_fields)
    return stored | {"format": 2, "students": students, "former_names": [], "other_classes": []}
