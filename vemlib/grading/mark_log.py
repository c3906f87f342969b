"""The append-only file of manual marks, with one JSON object on each line."""

import json
import os
import re
from pathlib import Path
from typing import Any

MarkEntry = dict[str, Any]  # sheet, student, question, points, of, comment, answer, at

ENTRY_END_PATTERN = re.compile(rb'(?<!\\)"\s*}\s*\Z')


class MarkLog:
    """The marks of every sheet that has been graded into one output. Complete lines are never changed."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read_entries(self) -> list[MarkEntry]:
        """Return the entries, oldest first. Raise a `ValueError` if a complete line is invalid."""
        entries = []
        content = self._read_content()
        complete_lines = content.removesuffix(find_incomplete_line(content)).splitlines()
        for line_number, line in enumerate(complete_lines, start=1):
            try:
                if line.strip():
                    entries.append(parse_entry(line))
            except (ValueError, KeyError, TypeError):
                raise ValueError(
                    f"line {line_number} of {self.path} is not a valid mark: correct or delete it"
                ) from None
        return entries

    def has_incomplete_line(self) -> bool:
        """Return whether the file ends with a line whose write was interrupted."""
        return bool(find_incomplete_line(self._read_content()))

    def append_entry(self, entry: MarkEntry) -> None:
        """Write `entry` to disk, replacing an incomplete last line. On failure, write nothing."""
        content = self._read_content()
        content = content.removesuffix(find_incomplete_line(content))
        line = json.dumps(entry, ensure_ascii=False).encode(errors="replace") + b"\n"
        if content and not content.endswith(b"\n"):  # a text editor may remove the final newline
            line = b"\n" + line
        if self.has_incomplete_line():
            os.truncate(self.path, len(content))
        try:
            with self.path.open("ab") as file:
                file.write(line)
                file.flush()
                os.fsync(file.fileno())
        except OSError:
            if self._read_content() != content:
                os.truncate(self.path, len(content))
            raise

    def _read_content(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""


def find_incomplete_line(content: bytes) -> bytes:
    """Return the last line of `content` if a write stopped before its end, or else empty bytes."""
    last_line = content.rpartition(b"\n")[2]
    try:
        json.loads(last_line)
    except ValueError:
        # An invalid line that ends like an entry was mistyped in an editor, and must be reported.
        return b"" if ENTRY_END_PATTERN.search(last_line) else last_line
    return b""


def parse_entry(line: bytes) -> MarkEntry:
    """Parse a line of the log. Raise a `ValueError`, `KeyError` or `TypeError` if it is invalid."""
    entry = json.loads(line)
    if not all(isinstance(entry[key], str) for key in ("sheet", "student", "question")):
        raise TypeError("sheet, student and question must be strings")
    check_points(entry["points"], float("inf"))
    return entry


def check_points(points: object, max_points: float) -> None:
    """Raise a `ValueError` unless `points` is None or a number from 0 to `max_points`."""
    if points is not None and not (isinstance(points, int | float) and 0 <= points <= max_points):
        actual = f"{points:g}" if isinstance(points, float) else repr(points)
        raise ValueError(f"the points must be a number from 0 to {max_points:g}, not {actual}")
