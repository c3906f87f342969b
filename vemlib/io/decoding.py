"""Read a path, an open file or bytes, decode the content to text, and enforce the size limits."""

import codecs
from os import PathLike
from pathlib import Path
from typing import IO

MAX_FILE_BYTES = 50_000_000
MAX_ROW_COUNT = 2_000_000
MAX_CELL_COUNT = 10_000_000

Source = str | PathLike[str] | bytes | memoryview | IO[bytes] | IO[str]


def read_content(source: Source) -> str | bytes:
    """Return the content of `source`, up to MAX_FILE_BYTES. Only a file in text mode gives a string."""
    if isinstance(source, str | PathLike):
        with Path(source).expanduser().open("rb") as file:
            return read_content(file)
    content = source.read(MAX_FILE_BYTES + 1) if hasattr(source, "read") else source
    if not isinstance(content, str | bytes | bytearray | memoryview):
        raise ValueError(f"source must be a path, an open file or bytes, not of type {type(source).__name__}")
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(f"the file is above the limit of {MAX_FILE_BYTES // 10**6} MB")
    return content if isinstance(content, str) else bytes(content)


def decode_text(content: bytes, encoding: str | None) -> str:
    """Decode `content` by its byte-order mark, or else with `encoding`, or else as UTF-8 or Windows-1252."""
    from bs4.dammit import UnicodeDammit

    try:
        encodings = ["utf-8", "windows-1252"] if encoding is None else [codecs.lookup(encoding).name]
    except (LookupError, TypeError):
        raise ValueError(f"encoding must be a name such as 'windows-1252', not {encoding!r}") from None
    result = UnicodeDammit(content, user_encodings=encodings)
    if len(result.tried_encodings) > len(
        encodings
    ):  # All of them failed, and UnicodeDammit started to guess.
        raise ValueError(
            f"the file is not {' or '.join(encodings)} text. Save it as 'CSV UTF-8', or as an .xlsx workbook"
        )
    return result.unicode_markup or ""


def check_table_size(row_count: int, cell_count: int) -> None:
    """Raise a `ValueError` if `row_count` or `cell_count`, which may be running totals, exceeds its limit."""
    if row_count > MAX_ROW_COUNT or cell_count > MAX_CELL_COUNT:
        raise ValueError(
            f"the table is above the limit of {MAX_ROW_COUNT:,} rows or {MAX_CELL_COUNT:,} cells: "
            f"reading stopped at {row_count:,} rows and {cell_count:,} cells"
        )
