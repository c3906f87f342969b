"""Locate the header, the optional row of units and the first data row in a delimited text.

A *value* is a cell that is a number, a boolean or a date. The *reference row* is the first row with the most values,
and so is assumed to be data. The *value columns* are the indices of its values.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from vemlib.io.header_names import normalise_name
from vemlib.io.tokenizer import MAX_SAMPLE_ROWS, Row, iter_rows
from vemlib.preprocessing.parsing import numbers
from vemlib.preprocessing.parsing.cells import is_missing_value, is_name, is_unitless_number, is_value

MAX_SAMPLE_NUMBERS = 300  # This many numbers are enough to locate the header.
YEAR = re.compile(r"(1[89]|20)\d\d")
COMMENT_PREFIX = re.compile(r"# (?!of )|#[^\W\d]")  # "# of rooms" is a column name.
UNIT = re.compile(
    rf"-|[(\[].*[)\]]|in .+|\S{{0,4}}[%‰°℃℉²³/]\S{{0,5}}|{numbers.CURRENCY}"
    r"|[kMGcdmµμun]?(?:[mgslLNJWVAK]|Pa|Hz|Wh|mol|bar)[23]?"
    r"|(?i:h|hr|min|sec|yr|ft|in|lb|oz|ha|mph|mpg|ppm|ppb|rpm|bpm|psi|mmHg|dB|kcal|deg ?[CF]?|percent|count|units?"
    r"|(?:year|month|week|day|hour|minute|second|met(?:er|re)|degree|dollar|euro|pound|gram)s)"
)


@dataclass(frozen=True)
class Layout:
    """The structure of a delimited text."""

    separator: str
    header: list[str]
    units: list[str]  # empty if there is no row of units
    sample_rows: list[Row]  # the first data rows
    body: str  # the text below the header and the units
    first_row_number: int  # the number of the first row of `body`
    notes: tuple[str, ...] = ()  # messages for the user


class HeaderScore(NamedTuple):
    """How much a row resembles a header. Scores are compared lexicographically, and higher is better."""

    named_value_columns: int
    distinct_names: int


def detect_layout(text: str, separator: str, expected_names: set[str]) -> Layout:
    """Locate the table in `text`, skipping any title above its header.

    A row that contains all the normalised `expected_names` takes precedence as the header.
    """
    rows = list(_iter_sample_rows(text, separator))
    if not rows:
        raise ValueError("the file is empty")
    reference_index = max(range(len(rows)), key=lambda index: _count_values_and_numbers(rows[index].cells))
    reference_cells = rows[reference_index].cells
    value_columns = {index for index, cell in enumerate(reference_cells) if is_value(cell)}
    for index in range(reference_index):
        rows[index] = _strip_comment_prefix(rows[index], separator, len(reference_cells))

    header_index = _find_row_with_names(rows, expected_names)
    if header_index is None:
        header_index = _infer_header_index(rows, reference_index, value_columns)
    header = rows[header_index].cells
    units, data_index = [], header_index + 1
    if data_index < reference_index and _is_units_row(rows[data_index].cells, header, value_columns):
        units = rows[data_index].cells
        data_index += 1
    if data_index == len(rows):
        raise ValueError("the table has a header but no rows")

    last_header_row = rows[data_index - 1]
    body = text.split("\n", last_header_row.end_line)[-1].rstrip("\n")
    layout = Layout(separator, header, units, rows[data_index:], body, last_header_row.number + 1)
    return _add_row_name_column(layout) if _has_row_names(layout) else layout


def _iter_sample_rows(text: str, separator: str) -> Iterator[Row]:
    """Yield the first non-empty rows with stripped cells, stopping early once they contain enough numbers."""
    number_count = 0
    rows = (row for row in iter_rows(text, separator) if any(map(str.strip, row.cells)))
    for index, row in enumerate(islice(rows, MAX_SAMPLE_ROWS + 1)):
        cells = [cell.strip() for cell in row.cells]
        yield row._replace(cells=cells)
        number_count += sum(map(is_unitless_number, cells[:100]))
        if number_count > MAX_SAMPLE_NUMBERS and index > 3:
            return


def _count_values_and_numbers(cells: Sequence[str]) -> tuple[int, int]:
    """Return the number of `cells` that are values of any type, and the number that are unitless numbers."""
    return sum(map(is_value, cells)), sum(map(is_unitless_number, cells))


def _strip_comment_prefix(row: Row, separator: str, column_count: int) -> Row:
    """Remove the # that np.savetxt writes before a header, if the rest splits into `column_count` names.

    Such a header need not use the `separator` of the data rows.
    """
    line = separator.join(row.cells)
    if not COMMENT_PREFIX.match(line):
        return row
    first_cell, *other_cells = row.cells
    candidates = [
        other_cells if first_cell == "#" else [first_cell[1:].strip(), *other_cells],
        re.split(r"\s*[,;\t]\s*", line[1:].strip()),
        line[1:].split(),
    ]
    for cells in candidates:
        if len(cells) == column_count:
            return row._replace(cells=cells)
    return row


def _find_row_with_names(rows: Sequence[Row], expected_names: set[str]) -> int | None:
    """Return the index of the first row that contains all `expected_names`, or None.

    Only the first row may consist entirely of numbers.
    """
    if not expected_names:
        return None
    for index, row in enumerate(rows):
        has_names = expected_names <= set(map(normalise_name, row.cells))
        if has_names and (index == 0 or any(map(is_name, row.cells))):
            return index
    return None


def _infer_header_index(rows: Sequence[Row], reference_index: int, value_columns: set[int]) -> int:
    """Return the index of the last row above the reference row that names the most value columns."""
    if not value_columns or all(len(row.cells) < 2 for row in rows):
        raise ValueError(
            "found no table: it needs numbers, in columns separated by commas, semicolons, tabs or spaces"
        )
    column_count = len(rows[reference_index].cells)
    scores = [_score_header(row.cells, column_count, value_columns) for row in rows[:reference_index]]
    best = max(reversed(range(reference_index)), key=scores.__getitem__, default=None)
    if best is None or scores[best].named_value_columns < min(2, len(value_columns)):
        return _find_year_header(rows[: reference_index + 1])
    is_tied_with_previous = best > 0 and scores[best - 1] >= scores[best]
    if is_tied_with_previous and _is_units_row(rows[best].cells, rows[best - 1].cells, value_columns):
        return best - 1
    return best


def _score_header(cells: Sequence[str], column_count: int, value_columns: set[int]) -> HeaderScore:
    """Score `cells` as the header of a table that has `column_count` columns."""

    def count_named_value_columns(offset: int) -> int:
        """Count the names above value columns when the first cell is in column `offset`."""
        return sum(is_name(cell) for index, cell in enumerate(cells, offset) if index in value_columns)

    named_count = count_named_value_columns(0)
    if len(cells) == column_count - 1:  # R writes no header cell for its column of row names.
        named_count = max(named_count, count_named_value_columns(1) + 1)
    distinct_names = {cell for cell in cells[:column_count] if is_name(cell) and not is_value(cell)}
    return HeaderScore(named_count, len(distinct_names))


def _find_year_header(rows: Sequence[Row]) -> int:
    """Return the index of the first row that has a name and then increasing years, or raise a `ValueError`."""
    for index, row in enumerate(rows):
        values = [cell for cell in row.cells if is_value(cell)]
        is_increasing = len(values) > 1 and values == sorted(set(values))
        if is_name(row.cells[0]) and is_increasing and all(map(YEAR.fullmatch, values)):
            return index
    raise ValueError(
        f"found no header above row {rows[-1].number}: give each column of numbers a name that is not a number"
    )


def _is_units_row(cells: Sequence[str], header: Sequence[str], value_columns: set[int]) -> bool:
    """Return whether `cells`, the row below `header`, holds units of measurement.

    It does if at least half of its non-empty cells are known units, or if they occur only in value columns.
    """
    filled = {index: cell for index, cell in enumerate(cells) if cell == "-" or not is_missing_value(cell)}
    if value_columns.isdisjoint(filled) or any(map(is_value, filled.values())):
        return False
    unit_columns = {index for index, cell in filled.items() if UNIT.fullmatch(cell)}
    if "-" in cells and filled.keys() - value_columns - unit_columns:
        return False  # This is a data row with a label, and dashes for its missing values.
    if 2 * len(unit_columns) >= len(filled):
        return True
    name_count = sum(map(bool, header))
    return filled.keys() <= value_columns and 1 < len(filled) < name_count <= len(cells)


def _starts_with_quote(layout: Layout) -> bool:
    """Return whether the first data cell is quoted."""
    return layout.body.lstrip().startswith('"')


def _has_row_names(layout: Layout) -> bool:
    """Return whether each row starts with a unique name that has no header cell, as R's write.table writes it."""
    rows = [row.cells for row in layout.sample_rows]
    if any(len(cells) != len(layout.header) + 1 for cells in rows):
        return False
    first_cells, last_cells = [cells[0] for cells in rows], [cells[-1] for cells in rows]
    if not any(last_cells) or len(set(first_cells)) < len(first_cells):
        return False
    if _starts_with_quote(layout):
        return True
    # The extra cell could instead be a trailing comment, or result from a decimal comma, as in 1,75,5.
    may_have_decimal_comma = layout.separator == "," and "." not in "".join(rows[0])
    if may_have_decimal_comma or any(map(is_name, last_cells)):
        return False
    return all(map(is_name, first_cells)) or first_cells == list(map(str, range(1, len(rows) + 1)))


def _add_row_name_column(layout: Layout) -> Layout:
    """Prepend an unnamed column to the header and the units, with a note unless the row names are quoted."""
    note = "The header is one name short, so the first column was taken for the rows' names."
    return replace(
        layout,
        header=["", *layout.header],
        units=["", *layout.units] if layout.units else [],
        notes=() if _starts_with_quote(layout) else (note,),
    )
