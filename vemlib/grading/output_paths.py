"""The paths of the grader's outputs. Each is named after the table of marks, and is in the same directory."""

import re
from itertools import count
from pathlib import Path

RECORDS_SUFFIX = "records"
MARK_LOG_SUFFIX = "manual.jsonl"
CLASS_FILE_NAME = "class.json"
# The outputs, other than the table itself, that can be regenerated from the records.
EXPORT_SUFFIXES = (
    "feedback",
    "feedback.zip",
    "gradebook.csv",
    "gradebook.xls",
    "overview.txt",
    "unmatched.txt",
)


def get_output_path(table_path: Path, suffix: str) -> Path:
    """Return the path of an output: for marks.csv and the suffix "feedback", it is marks_feedback."""
    return table_path.with_name(f"{table_path.stem}_{suffix}")


def get_class_file_path(table_path: Path) -> Path:
    """Return the path of the JSON file that lists the questions and the students."""
    return get_output_path(table_path, RECORDS_SUFFIX) / CLASS_FILE_NAME


def list_export_paths(table_path: Path) -> list[Path]:
    """Return the path of the table and of every other export, whether or not it exists."""
    return [table_path, *(get_output_path(table_path, suffix) for suffix in EXPORT_SUFFIXES)]


def is_output_path(path: Path, table_path: Path) -> bool:
    """Return whether `path` is, or is inside, an output for `table_path` or a backup of one."""
    path, table_path = path.parent.resolve() / path.name, table_path.resolve()
    if not path.is_relative_to(table_path.parent):
        return False
    suffixes = (*EXPORT_SUFFIXES, RECORDS_SUFFIX, MARK_LOG_SUFFIX)
    endings = [table_path.suffix, *(f"_{suffix}" for suffix in suffixes)]
    pattern = rf"{re.escape(table_path.stem)}(\.old\d+)?({'|'.join(map(re.escape, endings))})"
    return bool(re.fullmatch(pattern, path.relative_to(table_path.parent).parts[0]))


def has_exports(table_path: Path) -> bool:
    """Return whether the table or any other export exists."""
    return any(path.exists() for path in list_export_paths(table_path))


def back_up_exports(table_path: Path) -> Path | None:
    """Rename the existing exports to the first free name of the form marks.old1.csv.

    Return the new path of the table, or None if there is no export.
    """
    if not has_exports(table_path):
        return None
    candidates = (
        table_path.with_name(f"{table_path.stem}.old{number}{table_path.suffix}") for number in count(1)
    )
    backup_table_path = next(candidate for candidate in candidates if not has_exports(candidate))
    backup_paths = list_export_paths(backup_table_path)
    for path, backup_path in zip(list_export_paths(table_path), backup_paths, strict=True):
        if path.exists():
            path.rename(backup_path)
    return backup_table_path
