"""The result of reading a table, and its conversion to a data set, a data frame or a CSV file."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from vemlib._utils.arrays import Array
from vemlib._utils.csv_escape import escape_formula
from vemlib.io.cell_parser import CellGrid
from vemlib.io.dataset import Dataset
from vemlib.io.footer import detect_footer
from vemlib.io.header_names import deduplicate_names, make_unique_name, resolve_name, to_name_tuple
from vemlib.preprocessing.parsing import numbers
from vemlib.preprocessing.parsing.cells import is_missing_value
from vemlib.preprocessing.parsing.column_parser import ParsedColumn, parse_columns
from vemlib.preprocessing.parsing.type_inference import Ambiguity, ColumnFormat, ColumnKind

if TYPE_CHECKING:
    import pandas as pd

RESOLVING_ARGUMENTS = {
    Ambiguity.DECIMAL_MARK: "decimal='.' or decimal=','",
    Ambiguity.DATE_ORDER: "dayfirst=True or dayfirst=False",
}
SERIAL_DATE_NOTE = (
    "Column {!r} was read as numbers, but they may be a spreadsheet's count of days. "
    "If so, format them as dates."
)


class Table:
    r"""A table that `read_table` has parsed.

    Attributes
    ----------
    names : tuple of str
        The unique name of each column, in file order.
    numeric_names : tuple of str
        The names of the columns that contain numbers.
    readings : dict
        A short description of the type and format of each column.
    faults : dict
        For each column that cannot be parsed reliably, an error message that names the row, the cell and the cause.
    doubts : dict
        For each ambiguous column, the option of `read_table` that resolves it: "decimal" or "dayfirst".
    notes : tuple of str
        Messages about excluded rows, and about assumptions that the reader made.
    columns : dict
        The T cells of each column, as text.
    row_numbers : list of T int
        The position of each row in the file, from 1, as in a spreadsheet.
    separator : str
        The field separator.
    decimal, dayfirst
        The options that were passed to `read_table`.
    grid
        The file's cells, which `read_table` passes to the constructor.

    Examples
    --------
    >>> from vemlib import datasets
    >>> table = datasets.read_table(b"age;height;share\n1;75,5;12%\n")
    >>> table.readings
    {'age': 'numbers', 'height': 'numbers', 'share': 'percentages'}
    >>> table.dataset(x="age", y="height").y
    array([75.5])
    """

    def __init__(
        self, grid: CellGrid, decimal: str | None, dayfirst: bool | None, notes: Sequence[str]
    ) -> None:
        self._grid = grid
        self.separator, self.decimal, self.dayfirst = grid.separator, decimal, dayfirst
        header = grid.layout.header
        # A column with no name and no content results from a separator at the end of each line.
        indices = [index for index, name in enumerate(header) if name or not grid.is_column_empty(index)]
        columns = parse_columns(grid, indices, len(grid.row_numbers), decimal, dayfirst)
        footer = detect_footer(list(columns.values()), grid.row_numbers)
        if footer.notes:  # The footer may have affected the inferred formats.
            columns = parse_columns(grid, indices, footer.observation_count, decimal, dayfirst)

        names = deduplicate_names(header)
        self._column_indices = {names[index]: index for index in indices}
        self._columns = {names[index]: column for index, column in columns.items()}
        self.names = tuple(self._columns)
        self.numeric_names = self._find_numeric_names()
        self.row_numbers = list(grid.row_numbers[: footer.observation_count])
        self.notes = (*notes, *grid.layout.notes, *footer.notes, *self._describe_serial_dates())
        self.readings = self._describe_columns()
        self.faults = self._collect_errors()
        self.doubts = self._collect_ambiguities()

    def __repr__(self) -> str:
        return f"Table(names={self.names}, numeric_names={self.numeric_names})"

    @property
    def columns(self) -> dict[str, list[str]]:
        """The stripped text of each cell, by column name."""
        rows = self._grid.rows[: len(self.row_numbers)]
        return {name: [row[index].strip() for row in rows] for name, index in self._column_indices.items()}

    def dataset(self, x: str | Sequence[str], y: str) -> Dataset:
        """Return the columns x (one name or several) and y, without the rows where any of them is missing."""
        x_names, y_name = self._resolve_names(x, "x"), resolve_name(y, self._columns, "y")
        if not x_names:
            raise ValueError(f"x must name at least one column, but is {x!r}")
        if y_name in x_names:
            raise ValueError(f"x and y both name the column {y_name!r}: a target cannot be its own input")
        columns = self._select_quantities([*x_names, y_name])
        values_by_name = {name: self._convert_to_numbers(name, column) for name, column in columns.items()}
        values = np.column_stack([values_by_name[name] for name in (*x_names, y_name)])
        complete = values[~np.isnan(values).any(axis=1)]
        if len(complete) == 0:
            raise ValueError(f"no row has a number in each of {', '.join(map(repr, columns))}")
        inputs = complete[:, 0] if len(x_names) == 1 else complete[:, :-1]
        return Dataset(inputs, complete[:, -1], x_names, y_name, left_out=len(values) - len(complete))

    def frame(self, names: str | Sequence[str] | None = None) -> "pd.DataFrame":
        """Return all columns, or those in `names`, as a data frame that includes rows with missing values."""
        import pandas as pd

        data = {}
        for name in self.names if names is None else self._resolve_names(names, "columns"):
            self._check_column(name, self._columns[name])
            data[name] = _convert_to_pandas_array(self._columns[name])
        return pd.DataFrame(data, index=pd.RangeIndex(len(self.row_numbers)))

    def to_csv(self, added: Mapping[str, Sequence]) -> bytes:
        """Return the original table as CSV, with the `added` columns, which have one value per row of `frame`."""
        layout, decimal = self._grid.layout, self._infer_output_decimal_mark()
        header_rows = [layout.header]
        if layout.units:
            header_rows.append(layout.units + [""] * len(layout.header))
        rows = header_rows + self._grid.rows
        columns = [[_escape_cell(row[index]) for row in rows] for index in self._column_indices.values()]

        existing_names = {*layout.header, *self.names}
        for name, values in added.items():
            if len(values) != len(self.row_numbers):
                raise ValueError(
                    f"added[{name!r}] has {len(values)} values, but the table has {len(self.row_numbers)} rows"
                )
            unique_name = make_unique_name(name, existing_names)
            existing_names.add(unique_name)
            cells = _pad_cells([escape_formula(unique_name)], len(header_rows))
            columns.append(_pad_cells(cells + _format_values(values, decimal), len(rows)))

        separator = self.separator
        if separator == " ":  # A spreadsheet does not split at spaces.
            separator = "," if decimal == "." else ";"
        text = io.StringIO()
        csv.writer(text, delimiter=separator).writerows(zip(*columns, strict=True))
        return text.getvalue().encode("utf-8-sig", errors="replace")

    def _find_numeric_names(self) -> tuple[str, ...]:
        """Return the names of the numeric columns that are not empty."""
        return tuple(
            name for name, column in self._columns.items() if column.is_numeric and not column.is_empty
        )

    def _describe_serial_dates(self) -> list[str]:
        """Return a note for each numeric column that may contain a spreadsheet's serial dates."""
        return [
            SERIAL_DATE_NOTE.format(name)
            for name, column in self._columns.items()
            if _may_be_serial_dates(name, column)
        ]

    def _describe_columns(self) -> dict[str, str]:
        """Return a short description of the type and unit of each column, by name."""
        units = dict(enumerate(self._grid.layout.units))
        return {
            name: _describe_column(self._columns[name], units.get(index, ""))
            for name, index in self._column_indices.items()
        }

    def _collect_errors(self) -> dict[str, str]:
        """Return an error message for each column that has an invalid or ambiguous cell, by name."""
        messages = {name: self._describe_error(name, column) for name, column in self._columns.items()}
        return {name: message for name, message in messages.items() if message}

    def _collect_ambiguities(self) -> dict[str, str]:
        """Return the name of the option that resolves each ambiguous column, by column name."""
        return {
            name: column.format.ambiguity.value
            for name, column in self._columns.items()
            if column.format.ambiguity
        }

    def _resolve_names(self, names: str | Sequence[str], parameter: str) -> tuple[str, ...]:
        """Return the column names that match `names`, which the user passed as `parameter`."""
        return tuple(resolve_name(name, self._columns, parameter) for name in to_name_tuple(names))

    def _select_quantities(self, names: Sequence[str]) -> dict[str, ParsedColumn]:
        """Return the columns `names`. Parse ambiguous ones again, using only these columns as evidence."""
        columns = {name: self._columns[name] for name in names}
        if ambiguous_names := [name for name, column in columns.items() if column.format.ambiguity]:
            indices = [self._column_indices[name] for name in columns]
            reparsed = parse_columns(
                self._grid,
                indices,
                len(self.row_numbers),
                self.decimal,
                self.dayfirst,
                assume_quantities=True,
            )
            for name in ambiguous_names:
                columns[name] = reparsed[self._column_indices[name]]
        return columns

    def _infer_output_decimal_mark(self) -> str:
        """Return the file's decimal mark or, if it has only integers, the conventional one for its separator."""
        if self.decimal:
            return self.decimal
        columns = [self._columns[name] for name in self.numeric_names]
        marks = [column.format.decimal for column in columns if (np.modf(column.values)[0] ** 2 > 0).any()]
        return max(",." if self.separator == ";" else ".,", key=marks.count)

    def _convert_to_numbers(self, name: str, column: ParsedColumn) -> Array:
        """Return `column` as floats, including codes such as 007. Raise a `ValueError` for an invalid cell."""
        if column.format.kind in (ColumnKind.TEXT, ColumnKind.DATE):
            number_format = ColumnFormat(ColumnKind.NUMBER, self.decimal or self._grid.decimal)
            column = ParsedColumn(number_format, number_format.parse(column.cells), column.cells)
            if message := self._describe_error(name, column):
                raise ValueError(f"{message}. For a column of text or dates, use read_frame")
        self._check_column(name, column)
        return column.values

    def _check_column(self, name: str, column: ParsedColumn) -> None:
        """Raise a `ValueError` if `column` has an invalid or ambiguous cell."""
        if message := self._describe_error(name, column):
            if ambiguity := column.format.ambiguity:
                message += f". In Python, pass {RESOLVING_ARGUMENTS[ambiguity]}"
            raise ValueError(message)

    def _describe_error(self, name: str, column: ParsedColumn) -> str | None:
        """Return a message about the first invalid or ambiguous cell of `column`, or None if there is none."""
        error = column.find_first_error()
        if error is None:
            return None
        row_number, cell = self.row_numbers[error.row_index], column.cells[error.row_index].strip()
        return f"row {row_number} of column {name!r} has {cell[:40]!r}, which {error.reason}"


def _convert_to_pandas_array(column: ParsedColumn) -> Any:
    """Return the values of `column` with pandas' representation of booleans and of missing text."""
    import pandas as pd

    values = column.values
    if column.format.kind is ColumnKind.BOOLEAN:
        return pd.array(values, dtype="boolean") if np.isnan(values).any() else values == 1
    if column.format.kind is ColumnKind.TEXT:
        return np.where(pd.isna(values), np.array(np.nan, dtype=object), values)
    return values


def _may_be_serial_dates(name: str, column: ParsedColumn) -> bool:
    """Return whether `name` suggests dates, and the values are spreadsheet day numbers from 1954 to 2064."""
    if not column.is_numeric or not re.search(r"(?<![a-z])(date|datum|fecha)", name.lower()):
        return False
    days = column.values[~np.isnan(column.values)]
    return days.size > 0 and days.min() > 20_000 and days.max() < 60_000


def _describe_column(column: ParsedColumn, unit_cell: str) -> str:
    """Return a short description of `column`. `unit_cell` is its cell in the row of units, or an empty string."""
    if column.is_empty:
        return "empty"
    if not column.is_numeric or column.format.unit:
        return column.format.description
    unit = unit_cell.strip("()[] ").removeprefix("in ")
    return ColumnFormat(ColumnKind.NUMBER, unit="" if is_missing_value(unit) else unit).description


def _escape_cell(cell: str) -> str:
    """Escape `cell` against formula injection, unless it is a number such as -5 or a dash for a missing value."""
    escaped = escape_formula(cell)
    if escaped == cell or is_missing_value(cell) or numbers.split_number(cell.strip()):
        return cell
    return escaped


def _pad_cells(cells: list[str], length: int) -> list[str]:
    """Return `cells`, extended to `length` with empty cells."""
    return cells + [""] * (length - len(cells))


def _format_values(values: Sequence, decimal: str) -> list[str]:
    """Return `values` as CSV cells: empty if missing, and in full precision with the mark `decimal` if floats."""
    import pandas as pd

    series = pd.Series(values)
    cells = []
    for value, is_missing in zip(series.tolist(), series.isna().tolist(), strict=True):
        if is_missing:
            cells.append("")
        elif isinstance(value, float):
            cells.append(repr(float(value)).replace(".", decimal))
        else:
            cells.append(_escape_cell(str(value)))
    return cells
