"""Read a table from a delimited text file or an .xlsx workbook, detecting its layout and formats."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from vemlib.io import workbook
from vemlib.io.cell_parser import CellGrid
from vemlib.io.dataset import Dataset
from vemlib.io.decoding import Source, check_table_size, decode_text, read_content
from vemlib.io.header_detection import detect_layout
from vemlib.io.header_names import normalise_name, to_name_tuple
from vemlib.io.parsed_table import Table
from vemlib.io.tokenizer import count_separators, detect_separator, normalise_text
from vemlib.preprocessing.validation import check_choice

if TYPE_CHECKING:
    import pandas as pd


def read_csv(
    source: Source,
    x: str | Sequence[str],
    y: str,
    *,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Dataset:
    r"""Read a data set from the numeric columns of a table.

    Rows with a missing value in a selected column are excluded. A warning and `.left_out` give their number.

    Parameters
    ----------
    source, decimal, encoding, sheet
        As for `read_table`.
    x : str or list of str
        The names of the input columns.
    y : str
        The name of the target column.

    Returns
    -------
    Dataset
        With x of shape (T,) for one input, or (T, N).

    Examples
    --------
    >>> from vemlib import datasets
    >>> datasets.read_csv(b"age,height\n1,75.5\n4,102\n", x="age", y="height").y
    array([ 75.5, 102. ])
    """
    x = to_name_tuple(x)
    table = _parse_source(source, (*x, y), decimal, None, encoding, sheet)
    data = table.dataset(x, y)
    for note in table.notes:
        warnings.warn(note, stacklevel=2)
    if data.left_out:
        noun = "row" if data.left_out == 1 else "rows"
        warnings.warn(f"left out {data.left_out} incomplete {noun}, and kept {len(data.y)}", stacklevel=2)
    return data


def read_frame(
    source: Source,
    columns: str | Sequence[str] | None = None,
    *,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> "pd.DataFrame":
    r"""Read a table as a data frame for `vemlib.fit`, with its categories, dates and missing values.

    A warning reports anything that was excluded, such as a row of totals.

    Parameters
    ----------
    source, decimal, dayfirst, encoding, sheet
        As for `read_table`.
    columns : list of str, optional
        The names of the columns to read. By default, all.

    Returns
    -------
    pandas.DataFrame
        With one row per data row of the file, and columns of floats, booleans, dates or text.

    Examples
    --------
    >>> from vemlib import datasets
    >>> datasets.read_frame(b'sold,town,price\n31/01/2024,Leeds,"$1,250.00"\n01/02/2024,York,\n')
            sold   town   price
    0 2024-01-31  Leeds  1250.0
    1 2024-02-01   York     NaN
    """
    names = None if columns is None else to_name_tuple(columns)
    table = _parse_source(source, names or (), decimal, dayfirst, encoding, sheet)
    frame = table.frame(names)
    for note in table.notes:
        warnings.warn(note, stacklevel=2)
    return frame


def read_table(
    source: Source,
    *,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    r"""Read a table of up to 50 MB, to inspect its columns before selecting some with `.frame` or `.dataset`.

    Parameters
    ----------
    source : path, open file or bytes
        An .xlsx workbook, or text with commas, semicolons, tabs or spaces between its columns.
    decimal : {".", ","}, optional
        The decimal mark. Required only if the file is ambiguous, as a column of 1,234 and 5,678 is.
    dayfirst : bool, optional
        Whether the day precedes the month. Required only if every date is ambiguous, as 01/02/2024 is.
    encoding : str, optional
        A Python codec name, for text that is neither UTF-8 nor Windows-1252 and has no byte-order mark.
    sheet : str, optional
        The name of a workbook's sheet. By default, the first that contains a table.

    Returns
    -------
    Table

    Examples
    --------
    >>> from vemlib import datasets
    >>> datasets.read_table(b"who,age,height\nAnn,1,75.5\n").numeric_names
    ('age', 'height')
    """
    return _parse_source(source, (), decimal, dayfirst, encoding, sheet)


def _parse_source(
    source: Source,
    expected_names: Sequence[str],
    decimal: str | None,
    dayfirst: bool | None,
    encoding: str | None,
    sheet: str | None,
) -> Table:
    """Implement `read_table`. A row that contains all the `expected_names` takes precedence as the header."""
    if decimal is not None:
        check_choice(decimal, "decimal", (".", ","))
    if dayfirst not in (None, True, False):
        raise ValueError(f"dayfirst must be True or False, not {dayfirst!r}")
    text, separator, notes = _load_text(source, decimal, encoding, sheet)
    line_count = text.count("\n")
    # Check the size before any memory is allocated for the cells.
    check_table_size(line_count, line_count + count_separators(text, separator))
    layout = detect_layout(text, separator, {normalise_name(str(name)) for name in expected_names})
    return Table(CellGrid(layout, decimal), decimal, dayfirst, notes)


class _DelimitedText(NamedTuple):
    """The normalised text of a table, its field separator, and messages for the user."""

    text: str
    separator: str
    notes: list[str]


def _load_text(
    source: Source, decimal: str | None, encoding: str | None, sheet: str | None
) -> _DelimitedText:
    """Return the content of a text file, or of one sheet of a workbook, as delimited text."""
    content = read_content(source)
    if isinstance(content, bytes) and content.startswith(workbook.FILE_SIGNATURES):
        text, notes = workbook.convert_sheet_to_csv(content, sheet, decimal or ".")
        return _DelimitedText(normalise_text(text), ",", notes)
    if sheet is not None:
        raise ValueError(f"sheet is {sheet!r}, but the file is not a workbook")
    if isinstance(content, bytes):
        content = decode_text(content, encoding) if content else ""
    text = normalise_text(content)
    return _DelimitedText(text, detect_separator(text), [])
