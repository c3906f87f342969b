"""Split the body of a table into cells. Creating a string per cell is slow, so pandas parses simple numbers."""

import csv
import io
import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vemlib._utils.arrays import Array
from vemlib.io.decoding import check_table_size
from vemlib.io.header_detection import Layout
from vemlib.io.tokenizer import iter_rows
from vemlib.preprocessing.parsing import numbers

if TYPE_CHECKING:
    import pandas as pd

SAMPLE_ROW_COUNT = 20  # for detecting decimal marks and fractions
EMPTY_ROW = re.compile(r'\n(?:[^\S\n]|[,;"])*+(?:\n|\Z)')
LEADING_ZERO = re.compile(r"0(?<![\d.]0)(?<![\deE][-+]0)\d")  # as in 00501, but not 1e-05 or 2024-01
QUOTED_DECIMAL_COMMA = re.compile(r'"[^",]*\d,\d[^",]*"')


class TokenizedRows(NamedTuple):
    """The non-empty rows of a table, each with as many cells as the header."""

    row_numbers: list[int]
    rows: list[list[str]]


class CellGrid:
    """The cells of the non-empty rows below the header, by column index.

    Attributes
    ----------
    layout : Layout
    separator : str
        The field separator.
    sample_decimal_marks : list of str or None
        For each column, the decimal mark that its first rows determine, if any.
    decimal : str
        The decimal mark with which pandas parsed the table: the user's, or else the most likely one.
    row_numbers : sequence of int
        The position of each row in the file, from 1.
    numeric_columns : dict
        The values of the columns that pandas parsed as numbers and that need no further inspection.
    """

    def __init__(self, layout: Layout, decimal: str | None) -> None:
        self.layout = layout
        self.separator = layout.separator
        self.sample_decimal_marks = _find_sample_decimal_marks(layout)
        self.decimal = decimal or self._infer_decimal_mark()

        self.row_numbers: Sequence[int]
        frame = self._parse_regular_body()
        if frame is None:
            self.row_numbers = self._tokenized.row_numbers
            frame = self._parse_tokenized_rows()
        else:
            self.row_numbers = range(layout.first_row_number, layout.first_row_number + len(frame))

        self.numeric_columns: dict[int, Array] = {}
        self._text_columns: dict[int, list[str]] = {}
        is_decimal_known = bool(decimal) or (
            self.separator == "," and not QUOTED_DECIMAL_COMMA.search(layout.body)
        )
        for index, (_, column) in enumerate(frame.items()):
            self._store_column(index, column.to_numpy(), is_decimal_known)

    @property
    def rows(self) -> list[list[str]]:
        """The original text of the cells of each row. The first access tokenizes the entire body."""
        return self._tokenized.rows

    def get_cells(self, column_index: int) -> list[str]:
        """Return the original text of each cell in a column."""
        if column_index in self._text_columns:
            return self._text_columns[column_index]
        return [row[column_index] for row in self.rows]

    def is_column_empty(self, column_index: int) -> bool:
        """Return whether a column contains only blank cells or, if it is numeric, only NaN."""
        if column_index in self.numeric_columns:
            return bool(np.isnan(self.numeric_columns[column_index]).all())
        return not any(map(str.strip, self.get_cells(column_index)))

    def _infer_decimal_mark(self) -> str:
        """Return a point for a comma-separated file, and otherwise the decimal mark of the most columns."""
        return "." if self.separator == "," else max(".,", key=self.sample_decimal_marks.count)

    def _parse_regular_body(self) -> "pd.DataFrame | None":
        """Parse the body directly with pandas. Return None unless each line is exactly one complete row."""
        layout = self.layout
        first_row = layout.sample_rows[0]
        has_empty_rows = first_row.number != layout.first_row_number or EMPTY_ROW.search(layout.body)
        if has_empty_rows or self.decimal == self.separator:
            return None
        line_count = layout.body.count("\n") + 1
        check_table_size(line_count, line_count * len(first_row.cells))
        try:
            frame = _parse_with_pandas(layout.body, self.separator, self.decimal)
        except ValueError:
            return None
        return frame if frame.shape == (line_count, len(layout.header)) else None

    def _parse_tokenized_rows(self) -> "pd.DataFrame":
        """Parse the rows after strict tokenization, because pandas accepts ragged rows and unclosed quotes."""
        text = io.StringIO()
        csv.writer(text, delimiter=";").writerows(self.rows)
        return _parse_with_pandas(text.getvalue(), ";", self.decimal)

    def _store_column(self, index: int, values: np.ndarray, is_decimal_known: bool) -> None:
        """Keep the `values` that pandas parsed if they are reliable numbers, or are all strings."""
        if values.dtype.kind in "if":
            is_unambiguous = (
                is_decimal_known
                or values.dtype.kind == "i"
                or self.sample_decimal_marks[index] == self.decimal
            )
            if is_unambiguous and not self._may_be_identifiers(values):
                self.numeric_columns[index] = values.astype(float, copy=False)
        elif set(map(type, values)) == {str}:
            self._text_columns[index] = values.tolist()

    def _may_be_identifiers(self, values: np.ndarray) -> bool:
        """Return whether parsing `values` as numbers may have lost leading zeros or digits of precision."""
        if (np.abs(values) >= 1e15).any():
            return True
        has_fractions = (values[:SAMPLE_ROW_COUNT] % 1 > 0).any()
        return not has_fractions and self._has_leading_zeros

    @cached_property
    def _has_leading_zeros(self) -> bool:
        """Whether any number in the body has a leading zero."""
        return bool(LEADING_ZERO.search(self.layout.body))

    @cached_property
    def _tokenized(self) -> TokenizedRows:
        """The non-empty rows, padded to the width of the header. A longer row raises a `ValueError`."""
        column_count = len(self.layout.header)
        row_numbers, rows = [], []
        for number, cells, _ in iter_rows(self.layout.body, self.separator, self.layout.first_row_number):
            if len(cells) > column_count and any(map(str.strip, cells[column_count:])):
                raise ValueError(
                    f"row {number} has {len(cells)} cells but the header has {column_count}. "
                    "A cell that contains the separator, such as 1,5 between commas, needs quotation marks"
                )
            if any(map(str.strip, cells)):
                if len(cells) != column_count:
                    cells = (cells + [""] * column_count)[:column_count]
                row_numbers.append(number)
                rows.append(cells)
                check_table_size(len(rows), len(rows) * column_count)
        return TokenizedRows(row_numbers, rows)


def _find_sample_decimal_marks(layout: Layout) -> list[str | None]:
    """Return, for each column, the decimal mark that its first rows determine, or None."""
    rows = [row.cells for row in layout.sample_rows[:SAMPLE_ROW_COUNT]]
    return [
        numbers.find_unambiguous_mark(cells[index].lstrip("-") for cells in rows if index < len(cells))
        for index in range(len(layout.header))
    ]


def _parse_with_pandas(text: str, separator: str, decimal: str) -> "pd.DataFrame":
    """Parse `text`, which has no header, with `pandas.read_csv` and exact conversion of floats."""
    import pandas as pd

    content = text.encode(errors="replace")
    options = {"float_precision": "round_trip"} if _needs_round_trip_parser(content, decimal) else {}
    return pd.read_csv(
        io.BytesIO(content),
        sep=separator,
        header=None,
        decimal=decimal,
        skipinitialspace=True,
        keep_default_na=False,
        na_values=["", "NA", "nan", "NaN"],
        low_memory=False,
        **options,
    )


def _needs_round_trip_parser(content: bytes, decimal: str) -> bool:
    """Return whether pandas' default float parser may be inexact for `content`.

    Before pandas 3.1, it is exact only for numbers with at most 15 digits and no exponent.
    """
    import pandas as pd

    if tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1):
        return False
    masked = content.translate(bytes.maketrans(f"123456789{decimal}E".encode(), b"0000000000e"))
    return b"0" * 16 in masked or (b"e" in masked and b"0e" in masked)
