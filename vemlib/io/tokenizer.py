"""Detect the field separator of a text, and split the text into rows and cells."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile
from typing import NamedTuple

from vemlib.preprocessing.parsing.cells import is_name, is_value

MAX_SAMPLE_ROWS = 500  # The separator and the header are detected in this many rows.
# A quotation mark that is not an entire cell.
QUOTING_MARK = re.compile(r'"(?:(?<=[^\s,;]")|(?! *(?:[\t\n,;]|$)))')
SEPARATOR_BEFORE_NUMBER = re.compile(r"[\t;,] ?\W?\d")


class Row(NamedTuple):
    """A row of a delimited text. A quoted line break makes it span several lines."""

    number: int  # from 1, as in a spreadsheet
    cells: list[str]
    end_line: int  # the number of the row's last line, from 1


class SeparatorScore(NamedTuple):
    """How well a separator splits a text. Scores are compared lexicographically, and higher is better."""

    value_length: float  # the total length of the cells that are values, below the first row with names
    cell_count: int  # in the rows that have several cells


def normalise_text(text: str) -> str:
    """Remove a byte-order mark and NUL characters, convert line endings to LF, and escape ditto marks."""
    text = text.removeprefix("\ufeff").replace("\0", "")  # pandas ends a cell at a NUL.
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.replace('"', '""""') if _are_quotes_ditto_marks(text) else text


def _are_quotes_ditto_marks(text: str) -> bool:
    """Return whether each quotation mark is an entire cell, in a line with as many cells as an earlier line."""
    if '"' not in text or QUOTING_MARK.search(text):
        return False
    separator, lines = detect_separator(text.replace('"', "")), text.split("\n")
    # A later line without a quotation mark may be the inside of a quoted cell.
    leading_lines = takewhile(lambda line: '"' not in line, lines)
    unquoted_counts = {line.count(separator) for line in leading_lines if separator in line}
    return all(line.count(separator) in unquoted_counts for line in lines if '"' in line)


def iter_rows(text: str, separator: str, first_row_number: int = 1) -> Iterator[Row]:
    """Yield every row of `text`, including empty rows. Raise a `ValueError` for invalid quoting."""
    # Without `strict`, an unclosed quotation mark would turn the rest of the file into one cell.
    reader = csv.reader(_iter_lines(text), delimiter=separator, skipinitialspace=True, strict=True)
    number = first_row_number - 1
    try:
        for number, cells in enumerate(reader, first_row_number):
            yield Row(number, cells, reader.line_num)
    except csv.Error as error:
        raise ValueError(f"row {number + 1} cannot be read ({error}): check its quotation marks") from None


def count_separators(text: str, separator: str) -> int:
    """Count the separators in `text`. Consecutive spaces count as one, and indentation does not count."""
    if separator != " ":
        return text.count(separator)
    while "  " in text:
        text = text.replace("  ", " ")
    return text.count(" ") - text.count("\n ")


def _iter_lines(text: str) -> Iterator[str]:
    """Yield the lines of `text` lazily, with their line endings."""
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def detect_separator(text: str) -> str:
    """Return the tab, semicolon, comma or space that best splits the start of `text` into values."""
    sample = _sample_lines(text)
    scores = {separator: _score_separator(sample, separator) for separator in "\t;, "}
    # Spaces also occur within cells, so they must score much higher than the other separators.
    scores[" "] = SeparatorScore(scores[" "].value_length / 3, cell_count=0)
    return max(scores, key=scores.__getitem__)


def _sample_lines(text: str) -> str:
    """Return the first lines of `text`, with long lines truncated, until they contain about 200 numbers."""
    sample, total_number_count = "", 0
    for line in islice(_iter_lines(text), MAX_SAMPLE_ROWS + 20):
        number_count = len(SEPARATOR_BEFORE_NUMBER.findall(line[:500]))
        max_length = 500 if number_count > 20 else 50_000
        if len(line) > max_length:
            line = line[:max_length].replace('"', "") + "\n"  # Truncation must not leave a quotation open.
        sample += line
        total_number_count += number_count
        if total_number_count > 200 or len(sample) > 200_000:
            break
    return sample


def _score_separator(text: str, separator: str) -> SeparatorScore:
    """Score `separator` on the rows of `text` up to the first quoting error, which a wrong separator can cause."""
    value_length, cell_count, is_below_header = 0, 0, False
    with suppress(ValueError):
        for row in iter_rows(text, separator):
            cells = [cell.strip() for cell in row.cells]
            if len(cells) > 1:
                cell_count += len(cells)
                if is_below_header:
                    value_length += sum(map(len, filter(is_value, cells)))
                else:
                    is_below_header = any(map(is_name, cells))
            if text.startswith("#"):  # np.savetxt writes a header whose separator may differ.
                is_below_header = True
    return SeparatorScore(value_length, cell_count)
