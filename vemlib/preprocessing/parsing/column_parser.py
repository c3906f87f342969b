"""Parse the columns of one table together, and report the cells that cannot be parsed reliably."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from vemlib._utils.arrays import Array
from vemlib.preprocessing.parsing import dates, numbers
from vemlib.preprocessing.parsing.cells import is_missing_value
from vemlib.preprocessing.parsing.type_inference import (
    Ambiguity,
    ColumnFormat,
    ColumnKind,
    infer_column_format,
)
from vemlib.preprocessing.validation import MAX_MAGNITUDE

DITTO_MARKS = {'"', "''", "〃", "”", "“", "„", "″", '-"-', "ditto", "Ditto", "dito"}
AMBIGUITY_MESSAGES = {
    Ambiguity.DECIMAL_MARK: "could have a decimal mark or a thousands separator. "
    "Specify the decimal mark, or save the numbers with decimal points and no thousands separators",
    Ambiguity.DATE_ORDER: "could have the day or the month first. "
    "Specify the order, or write the dates as 2024-01-31",
}
EXPECTED_VALUES = {
    ColumnKind.NUMBER: "a number",
    ColumnKind.BOOLEAN: "True or False",
    ColumnKind.DATE: "a date",
}


class CellSource(Protocol):
    """The cells of a table by column index. `vemlib.io.cell_parser.CellGrid` implements and documents this."""

    separator: str
    decimal: str
    sample_decimal_marks: list[str | None]
    numeric_columns: dict[int, Array]

    def get_cells(self, column_index: int) -> list[str]:
        """Return the original text of each cell in a column."""


class CellError(NamedTuple):
    """A cell that cannot be parsed reliably."""

    row_index: int  # from 0
    reason: str  # It completes the sentence "The cell ...".


@dataclass(frozen=True)
class ParsedColumn:
    """A column's format, its parsed values and its original text."""

    format: ColumnFormat
    values: np.ndarray
    cells: Sequence[str] = ()  # Empty if the source supplied the column as numbers.

    @property
    def is_numeric(self) -> bool:
        """Whether the column is of the kind NUMBER, which includes an empty column."""
        return self.format.kind is ColumnKind.NUMBER

    @property
    def is_empty(self) -> bool:
        """Whether the column is numeric and every cell is missing."""
        return (
            self.is_numeric and bool(np.isnan(self.values).all()) and all(map(is_missing_value, self.cells))
        )

    def find_first_error(self) -> CellError | None:
        """Return the first ambiguous cell if the format is ambiguous, or else the first invalid cell, or None."""
        if ambiguity := self.format.ambiguity:
            is_ambiguous = _is_ambiguous_number if ambiguity is Ambiguity.DECIMAL_MARK else _is_ambiguous_date
            row_index = next(index for index, cell in enumerate(self.cells) if is_ambiguous(cell))
            return CellError(row_index, AMBIGUITY_MESSAGES[ambiguity])
        if invalid_rows := self._find_invalid_rows():
            return CellError(
                invalid_rows[0], self._describe_invalid_cell(self.cells[invalid_rows[0]].strip())
            )
        return None

    def _find_invalid_rows(self) -> list[int]:
        """Return the indices of the cells that are neither valid nor missing."""
        if not self.cells or self.format.kind is ColumnKind.TEXT:
            return []
        if self.format.kind is ColumnKind.DATE:
            is_valid = ~np.isnat(self.values)
        else:
            is_valid = np.abs(self.values) <= MAX_MAGNITUDE
        candidates = np.flatnonzero(~is_valid).tolist()
        return [index for index in candidates if not is_missing_value(self.cells[index])]

    def _describe_invalid_cell(self, cell: str) -> str:
        """Return the reason why `cell` does not match the column's format."""
        if self.is_numeric and (number := numbers.split_number(cell)):
            value = number.to_float(self.format.decimal)
            if abs(value) > MAX_MAGNITUDE:
                return f"is above the limit of {MAX_MAGNITUDE:g} in absolute value"
            if np.isnan(value):
                return f"does not use the column's decimal mark, {self.format.decimal!r}"
            others = f"are in {self.format.unit}" if self.format.unit else "have no unit"
            return f"is not a number like the others: they {others}. Give them all the same unit"
        order = {None: "", True: " with the day first", False: " with the month first"}[self.format.dayfirst]
        return f"is not {EXPECTED_VALUES[self.format.kind]}{order}. Correct the cell, or empty it"


def parse_columns(
    source: CellSource,
    column_indices: Collection[int],
    row_count: int,
    decimal: str | None,
    dayfirst: bool | None,
    *,
    assume_quantities: bool = False,
) -> dict[int, ParsedColumn]:
    """Parse the first `row_count` rows of some columns, using each column to resolve ambiguities in the others.

    With `assume_quantities`, the decimal mark of one column may override the default mark of another. Without it,
    such a conflict is an ambiguity, because a cell such as 1,2 may be a list and not a number.
    """
    cells = {
        index: _expand_ditto_marks(source.get_cells(index)[:row_count])
        for index in column_indices
        if index not in source.numeric_columns
    }
    formats = {
        index: infer_column_format(column, decimal=decimal, dayfirst=dayfirst, separator=source.separator)
        for index, column in cells.items()
    }
    if not decimal:
        formats |= _propagate_decimal_mark(source, column_indices, cells, formats, assume_quantities)
    formats |= _propagate_date_order(formats)

    columns = {}
    for index in column_indices:
        if index in cells:
            columns[index] = ParsedColumn(formats[index], formats[index].parse(cells[index]), cells[index])
        else:
            number_format = ColumnFormat(ColumnKind.NUMBER, source.decimal)
            columns[index] = ParsedColumn(number_format, source.numeric_columns[index][:row_count])
    return columns


def _propagate_decimal_mark(
    source: CellSource,
    column_indices: Collection[int],
    cells: Mapping[int, Sequence[str]],
    formats: Mapping[int, ColumnFormat],
    assume_quantities: bool,
) -> dict[int, ColumnFormat]:
    """Return new formats for the columns that do not determine their decimal mark, if the others agree on one."""
    marks = {
        index: _find_unambiguous_mark(cells[index])
        for index, column_format in formats.items()
        if column_format.kind is ColumnKind.NUMBER
    }
    undetermined = [index for index, mark in marks.items() if not mark]
    # The text of a numeric column is slow to retrieve, so it is scanned only to resolve an ambiguity.
    scan_text = any(formats[index].ambiguity for index in undetermined)
    source_marks = _collect_numeric_column_marks(source, column_indices, scan_text)
    distinct_marks = {*marks.values(), *source_marks} - {None}
    if len(distinct_marks) != 1:
        return {}
    [mark] = distinct_marks
    return {
        index: _apply_decimal_hint(cells[index], formats[index], source.separator, mark, assume_quantities)
        for index in undetermined
    }


def _collect_numeric_column_marks(
    source: CellSource, column_indices: Collection[int], scan_text: bool
) -> set[str | None]:
    """Return the decimal marks of the source's numeric columns, from their first rows or, with `scan_text`, all."""
    marks = set()
    for index in source.numeric_columns.keys() & column_indices:
        mark = source.sample_decimal_marks[index]
        if mark is None and scan_text:
            mark = _find_unambiguous_mark(source.get_cells(index))
        marks.add(mark)
    return marks


def _apply_decimal_hint(
    cells: Sequence[str],
    original: ColumnFormat,
    separator: str,
    decimal_hint: str | None,
    assume_quantities: bool,
) -> ColumnFormat:
    """Infer the format of `cells` again with `decimal_hint`. See `parse_columns` for a conflict with `original`."""
    hinted = infer_column_format(cells, separator=separator, decimal_hint=decimal_hint)
    has_conflict = (
        not original.ambiguity
        and original.decimal != hinted.decimal
        and any(map(_is_ambiguous_number, cells))
    )
    if has_conflict and not assume_quantities:
        return replace(original, ambiguity=Ambiguity.DECIMAL_MARK)
    return hinted


def _propagate_date_order(formats: Mapping[int, ColumnFormat]) -> dict[int, ColumnFormat]:
    """Return new formats for the columns whose date order is ambiguous, if the others agree on an order."""
    orders = {column_format.dayfirst for column_format in formats.values() if not column_format.ambiguity}
    orders.discard(None)
    if len(orders) != 1:
        return {}
    [dayfirst] = orders
    return {
        index: replace(column_format, dayfirst=dayfirst, ambiguity=None)
        for index, column_format in formats.items()
        if column_format.ambiguity is Ambiguity.DATE_ORDER
    }


def _is_ambiguous_number(cell: str) -> bool:
    """Return whether `cell` is a number whose value depends on the decimal mark, such as $1,234."""
    number = numbers.split_number(cell.strip())
    return number is not None and numbers.is_ambiguous(number.numeral)


def _is_ambiguous_date(cell: str) -> bool:
    """Return whether `cell` is a date whose value depends on the order of day and month, such as 01/02/2024."""
    return not dates.infer_date_order([cell.strip()]).is_certain


def _find_unambiguous_mark(cells: Sequence[str]) -> str | None:
    """Return the decimal mark of the first number in `cells` that is valid with only one mark, or None."""
    candidates = (cell.strip() for cell in cells if "." in cell or "," in cell)
    numerals = (number.numeral for cell in candidates if (number := numbers.split_number(cell)))
    return numbers.find_unambiguous_mark(numerals)


def _expand_ditto_marks(cells: list[str]) -> list[str]:
    """Return `cells` with each ditto mark replaced by the cell above it."""
    if DITTO_MARKS.isdisjoint(map(str.strip, cells)):
        return cells
    expanded = cells[:1]
    for cell in cells[1:]:
        expanded.append(expanded[-1] if cell.strip() in DITTO_MARKS else cell)
    return expanded
