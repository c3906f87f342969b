"""Infer the type and format of a column from all its text cells."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from vemlib.preprocessing.parsing import dates, numbers
from vemlib.preprocessing.parsing.cells import BOOLEAN_VALUES, MISSING_TEXT_MARKERS, is_missing_value

MAX_CATEGORY_COUNT = 15  # A column of numbers with more distinct cells is never treated as categorical.
MIN_UNIT_FRACTION = 0.8  # of the distinct numbers, for a suffix to be the column's unit
MAX_FLOAT_DIGITS = 15


class ColumnKind(StrEnum):
    """The type of the values in a column."""

    NUMBER = "number"
    BOOLEAN = "boolean"
    DATE = "date"
    TEXT = "text"


class Ambiguity(StrEnum):
    """What the cells of a column leave undetermined. Each value names the reader's option that resolves it."""

    DECIMAL_MARK = "decimal"
    DATE_ORDER = "dayfirst"


@dataclass(frozen=True)
class ColumnFormat:
    """The text format of a column, with which its cells or new cells can be parsed.

    Attributes
    ----------
    kind : ColumnKind
        The type of the majority of the cells that are not missing.
    decimal, unit : str
        The decimal mark of numbers, and their prefix or suffix, such as "€" or "%". 12% is parsed as 12.
    dayfirst : bool or None
        Whether the day precedes the month. None if that does not apply, as in 2024-01-31.
    ambiguity : Ambiguity or None
        If not None, `decimal` or `dayfirst` is only a guess.
    has_two_letter_codes : bool
        Whether the cells are codes of two capital letters, among which NA is Namibia or North America.

    Examples
    --------
    >>> from vemlib.preprocessing.parsing.type_inference import infer_column_format
    >>> column_format = infer_column_format(["2.818,33 €", "950 €", ""])
    >>> column_format.description, column_format.parse(["1.200 €", "ask"]).tolist()
    ('numbers, in €', [1200.0, nan])
    """

    kind: ColumnKind
    decimal: str = "."
    unit: str = ""
    dayfirst: bool | None = None
    ambiguity: Ambiguity | None = None
    has_two_letter_codes: bool = False

    @property
    def description(self) -> str:
        """The format in a few words, for display."""
        if self.kind is ColumnKind.NUMBER:
            return {"": "numbers", "%": "percentages"}.get(self.unit, f"numbers, in {self.unit}")
        if self.kind is ColumnKind.DATE:
            return {None: "dates", True: "dates, day first", False: "dates, month first"}[self.dayfirst]
        return "True or False" if self.kind is ColumnKind.BOOLEAN else "text"

    def parse(self, cells: Sequence[str]) -> np.ndarray:
        """Return `cells` as floats, datetime64 or strings, with NaN, NaT or None for a missing or invalid cell."""
        index_by_cell: dict[str, int] = {}  # Each distinct cell is parsed only once.
        indices = [index_by_cell.setdefault(cell, len(index_by_cell)) for cell in cells]
        return self._parse_stripped([cell.strip() for cell in index_by_cell])[indices]

    def _parse_stripped(self, cells: Sequence[str]) -> np.ndarray:
        """Parse cells that have no surrounding whitespace."""
        if self.kind is ColumnKind.NUMBER:
            return np.array([self._parse_number(cell) for cell in cells], dtype=float)
        if self.kind is ColumnKind.BOOLEAN:
            return np.array([BOOLEAN_VALUES.get(cell.lower(), math.nan) for cell in cells], dtype=float)
        if self.kind is ColumnKind.DATE:
            return dates.parse_dates(cells, dayfirst=self.dayfirst is not False)
        missing = MISSING_TEXT_MARKERS - {"NA"} if self.has_two_letter_codes else MISSING_TEXT_MARKERS
        return np.array([None if cell in missing else cell for cell in cells], dtype=object)

    def _parse_number(self, cell: str) -> float:
        """Return the value of `cell`, or NaN if it is not a number in the column's unit."""
        number = numbers.split_number(cell)
        if number is None:
            return math.nan
        value = number.to_float(self.decimal)
        if number.unit == self.unit:
            return value
        # A price may omit its currency. But 0.5 among percentages, or 950 next to 1.2k, is on another scale.
        if not number.unit and (value == 0 or numbers.is_currency(self.unit)):
            return value
        return math.nan


def infer_column_format(
    cells: Sequence[str],
    *,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    separator: str = ",",
    decimal_hint: str | None = None,
) -> ColumnFormat:
    """Return the format of the majority of `cells`.

    `decimal` and `dayfirst` are the user's options. The file's field `separator`, and the decimal mark of its
    other columns in `decimal_hint`, help to interpret numerals such as 1,234.
    """
    counts = Counter(map(str.strip, cells))
    if counts.keys() <= MISSING_TEXT_MARKERS:
        return ColumnFormat(ColumnKind.NUMBER)  # pandas also treats an empty column as numeric.
    present = {cell: count for cell, count in counts.items() if not is_missing_value(cell)}
    half_count = max(sum(present.values()), 1) / 2
    column_format = (
        _infer_number_format(present, half_count, decimal, separator, decimal_hint)
        or _infer_boolean_format(present, half_count)
        or _infer_date_format(present, half_count, dayfirst)
    )
    if column_format is None:
        has_codes = len(present) > 2 and all(re.fullmatch("[A-Z]{2}", cell) for cell in present)
        return ColumnFormat(ColumnKind.TEXT, has_two_letter_codes=has_codes)
    return ColumnFormat(ColumnKind.TEXT) if _is_categorical(counts, column_format) else column_format


def _infer_number_format(
    counts: Mapping[str, int],
    half_count: float,
    decimal: str | None,
    separator: str,
    decimal_hint: str | None,
) -> ColumnFormat | None:
    """Return a number format if at least `half_count` cells are quantities, and otherwise None."""
    parts = {cell: number for cell in counts if (number := numbers.split_number(cell))}
    if sum(counts[cell] for cell in parts) < half_count or _are_identifiers(list(parts)):
        return None
    unit = _find_common_unit(Counter(number.unit for number in parts.values()))
    if unit is None:
        return None
    if decimal:
        return ColumnFormat(ColumnKind.NUMBER, decimal, unit)
    numerals = [number.numeral for number in parts.values()]
    mark, is_certain = numbers.infer_decimal_mark(numerals, unit, separator, decimal_hint)
    ambiguity = None if is_certain else Ambiguity.DECIMAL_MARK
    return ColumnFormat(ColumnKind.NUMBER, mark, unit, ambiguity=ambiguity)


def _infer_boolean_format(counts: Mapping[str, int], half_count: float) -> ColumnFormat | None:
    """Return the boolean format if more than `half_count` cells are booleans, and otherwise None."""
    boolean_count = sum(count for cell, count in counts.items() if cell.lower() in BOOLEAN_VALUES)
    return ColumnFormat(ColumnKind.BOOLEAN) if boolean_count > half_count else None


def _infer_date_format(
    counts: Mapping[str, int], half_count: float, dayfirst: bool | None
) -> ColumnFormat | None:
    """Return a date format if at least `half_count` cells are dates, and otherwise None.

    `dayfirst` applies only if the dates themselves do not determine the order.
    """
    date_cells = [cell for cell in counts if dates.DATETIME.fullmatch(cell)]
    if sum(counts[cell] for cell in date_cells) < half_count or dates.are_year_ranges(date_cells):
        return None
    order = dates.infer_date_order(date_cells)
    if order.is_certain:
        return ColumnFormat(ColumnKind.DATE, dayfirst=order.dayfirst)
    if dayfirst is not None:
        return ColumnFormat(ColumnKind.DATE, dayfirst=dayfirst)
    return ColumnFormat(ColumnKind.DATE, dayfirst=order.dayfirst, ambiguity=Ambiguity.DATE_ORDER)


def _is_categorical(counts: Counter[str], column_format: ColumnFormat) -> bool:
    """Return whether the cells that `column_format` cannot parse are categories rather than typing errors.

    They are if they are the majority, or if one recurs among few distinct cells, as in 0, 1, 2 and 3+.
    """
    has_few_labels = len(counts) <= MAX_CATEGORY_COUNT
    if column_format.kind is ColumnKind.NUMBER and not has_few_labels:
        return False
    invalid_counts = _count_invalid_labels(counts, column_format)
    if has_few_labels and max(invalid_counts, default=0) > 2:
        return True
    return sum(invalid_counts) > max(counts.total() / 2, 2)


def _count_invalid_labels(counts: Counter[str], column_format: ColumnFormat) -> list[int]:
    """Return the frequency of each distinct cell that is neither missing nor valid in `column_format`."""
    # Next to quantities such as 10mg, "none" is a label and not a missing value.
    labels = [
        cell
        for cell in counts
        if not is_missing_value(cell) or (column_format.unit and cell.lower() == "none")
    ]
    is_invalid = np.isnan(column_format.parse(labels))
    return [counts[label] for label, invalid in zip(labels, is_invalid, strict=True) if invalid]


def _are_identifiers(cells: Sequence[str]) -> bool:
    """Return whether conversion to float would lose leading zeros, as in 00501, or digits of precision."""
    if not all(map(str.isdecimal, cells)):
        return False
    has_leading_zero = any(len(cell) > 1 and cell[0] == "0" for cell in cells)
    return has_leading_zero or all(len(cell) > MAX_FLOAT_DIGITS for cell in cells)


def _find_common_unit(unit_counts: Counter[str]) -> str | None:
    """Return the unit of a column's numbers, or None if they are labels such as 1st, 2nd or 4a, 4b."""
    if currencies := [unit for unit, _ in unit_counts.most_common() if numbers.is_currency(unit)]:
        return currencies[0]
    [(unit, count)] = unit_counts.most_common(1)
    return unit if unit in {"", "%"} or count >= MIN_UNIT_FRACTION * unit_counts.total() else None
