"""Convert a sheet of an .xlsx workbook to CSV text, so that one reader handles both formats."""

import csv
import io
import re
import warnings
import zipfile
from contextlib import closing
from datetime import datetime
from decimal import Decimal
from typing import Any

from vemlib.io.decoding import check_table_size

MAX_UNCOMPRESSED_BYTES = 200_000_000
# The signatures of a ZIP archive, and of a legacy or encrypted workbook, which is rejected with an explanation.
FILE_SIGNATURES = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


class _WorkbookError(Exception):
    """An error with a message for the user, as distinct from any exception that openpyxl raises."""


def convert_sheet_to_csv(content: bytes, sheet_name: str | None, decimal: str) -> tuple[str, list[str]]:
    """Return a sheet of the workbook `content` as CSV text, and a note if it was selected from several.

    Without `sheet_name`, select the first sheet that contains a table. Write numbers with the mark `decimal`.
    """
    import openpyxl

    try:
        _check_uncompressed_size(content)
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", module="openpyxl"
            )  # It warns about unsupported styles and charts.
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            with closing(workbook):
                sheet, notes = _select_sheet(workbook.worksheets, sheet_name)
                return _format_sheet(sheet, decimal), notes
    except _WorkbookError as error:
        raise ValueError(str(error)) from None
    except Exception as error:  # A corrupt file can cause any exception in the ZIP or XML parser.
        raise ValueError(
            "the file is not an .xlsx workbook that can be read: it may be corrupt, password-protected, or in "
            "another format, such as .xls or .ods. Save it as .xlsx with no password, or as 'CSV UTF-8'"
        ) from error


def _check_uncompressed_size(content: bytes) -> None:
    """Reject an archive whose declared size exceeds the limit. zipfile never extracts more than that size."""
    size = sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(content)).filelist)
    if size > MAX_UNCOMPRESSED_BYTES:
        raise _WorkbookError(
            f"the workbook is {size:,} bytes uncompressed, above the limit of {MAX_UNCOMPRESSED_BYTES:,}"
        )


def _select_sheet(sheets: list[Any], sheet_name: str | None) -> tuple[Any, list[str]]:
    """Return the sheet called `sheet_name`, or else the default sheet, and notes for the user."""
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs declare wrong dimensions, which would truncate the sheet.
    if sheet_name is None:
        return _select_default_sheet(sheets)
    for sheet in sheets:
        if sheet.title == sheet_name:
            return sheet, []
    raise _WorkbookError(f"sheet must be one of {_format_titles(sheets)}, not {sheet_name!r}")


def _select_default_sheet(sheets: list[Any]) -> tuple[Any, list[str]]:
    """Return the first visible sheet with several columns, and a note if other visible sheets have content."""
    column_counts = {sheet: _count_columns(sheet) for sheet in sheets if sheet.sheet_state == "visible"}
    non_empty = [sheet for sheet, count in column_counts.items() if count]
    multi_column = [sheet for sheet in non_empty if column_counts[sheet] > 1]
    selected = (multi_column or non_empty or sheets)[0]
    note = f"The workbook has the sheets {_format_titles(non_empty)}. Only {selected.title!r} was read."
    return selected, [note] if len(non_empty) > 1 else []


def _count_columns(sheet: Any) -> int:
    """Return the maximum number of non-empty cells in any of the first 500 rows of `sheet`."""
    rows = sheet.iter_rows(max_row=500, values_only=True)
    return max((len(row) - row.count(None) for row in rows), default=0)


def _format_titles(sheets: list[Any]) -> str:
    """Return the quoted titles of `sheets`, separated by commas."""
    return ", ".join(repr(sheet.title) for sheet in sheets)


def _format_sheet(sheet: Any, decimal: str) -> str:
    """Return `sheet` as comma-separated text, enforcing the size limits after each row."""
    text, cell_count = io.StringIO(), 0
    writer = csv.writer(text)
    for row_count, row in enumerate(sheet.iter_rows(), 1):
        cell_count += len(row)
        try:
            check_table_size(row_count, cell_count)
        except ValueError as error:
            raise _WorkbookError(error) from None
        writer.writerow([_format_cell(cell, decimal) for cell in row])
        if text.tell() > MAX_UNCOMPRESSED_BYTES:  # A shared string is stored once, but may fill every cell.
            raise _WorkbookError(
                f"the text of sheet {sheet.title!r} is above the limit of {MAX_UNCOMPRESSED_BYTES // 10**6} MB"
            )
    return text.getvalue()


def _format_cell(cell: Any, decimal: str) -> str:
    """Return an openpyxl cell approximately as a spreadsheet displays it, but with full precision."""
    value = cell.value
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    if type(value) not in (int, float):
        return "" if value is None else str(value)
    number_format = re.sub(r'"[^"]*"|\\.', "", cell.number_format)  # without its literal text
    if "%" in number_format:
        return f"{Decimal(str(value)).scaleb(2):f}%".replace(".", decimal)
    if re.fullmatch("00+", number_format) and isinstance(value, int):  # zero-padded, such as a postcode
        return str(value).zfill(len(number_format))
    return str(value).replace(".", decimal)
