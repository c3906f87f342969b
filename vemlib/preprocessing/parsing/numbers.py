"""Parse numbers in common formats, such as 1234.5, 1.234,5, $1,234.50, 12% and 75 kg.

A *mark* is a point or a comma. A *numeral* is the digits, marks and exponent of a number, without sign or unit.
"""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

GROUP_SEPARATORS = " \u00a0\u202f'’"  # These separate thousands with either decimal mark.
OTHER_MARK = {".": ",", ",": "."}
CURRENCY = (
    r"(?:[A-Z]{1,2})?\$|[£¥€₹₩₽₺₪₫₱฿￥円元]|kr\.?|zł|Kč|Rs\.?"
    r"|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|INR|BRL|SEK|NOK|DKK|PLN"
)
UNIT = r"[%‰]|[°℃℉]?[^\W\d_]{0,8}(?:/[^\W\d_]{1,4})?"


def _compile_numeral_pattern(decimal: str) -> re.Pattern[str]:
    """Return the pattern of numerals with this decimal mark, including Indian grouping such as 1,23,456."""
    grouping = OTHER_MARK[decimal]
    thousands = rf"[1-9]\d{{0,2}}(?:[{grouping}{GROUP_SEPARATORS}]\d{{3}})+(?![eE])"
    lakhs = rf"[1-9]\d?(?:[{grouping}]\d\d)+[{grouping}]\d{{3}}" if decimal == "." else thousands
    integer = rf"\d+|{thousands}|{lakhs}"
    return re.compile(rf"(?:(?:{integer})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+−]?\d+)?")


NUMERAL_PATTERNS = {decimal: _compile_numeral_pattern(decimal) for decimal in OTHER_MARK}
TO_FLOAT_SYNTAX = {
    decimal: str.maketrans(decimal + "−", ".-", grouping + GROUP_SEPARATORS)
    for decimal, grouping in OTHER_MARK.items()
}
NUMBER = re.compile(
    rf"([-+−–(]?)(?:({CURRENCY})\s*([-−(]?))?"
    rf"({NUMERAL_PATTERNS['.'].pattern}|{NUMERAL_PATTERNS[','].pattern})"
    rf"([-)]?)\s?({CURRENCY}|{UNIT})(\)?)"
)
# These are written with a decimal point, so $1,234 is over a thousand.
DECIMAL_POINT_CURRENCIES = {"$", "US$", "USD", "£", "GBP", "¥", "JPY", "CNY", "₹", "INR"}
# A Japanese keyboard produces full-width characters.
FULL_WIDTH_TO_ASCII = str.maketrans("０１２３４５６７８９．，－＋％", "0123456789.,-+%")
MINUS_SIGNS = {"-", "−", "–"}
ACCOUNTING_NEGATIVES = {("(", ")"), ("", "-")}  # (prefix, suffix), as in (5.00) and 5.00-


class NumberParts(NamedTuple):
    """The sign (1 or -1), numeral and unit of a number. Its value also depends on the decimal mark."""

    sign: int
    numeral: str
    unit: str

    def to_float(self, decimal: str) -> float:
        """Return the value with `decimal` as the decimal mark, or NaN if the numeral is invalid with it."""
        if not NUMERAL_PATTERNS[decimal].fullmatch(self.numeral):
            return math.nan
        return self.sign * float(self.numeral.translate(TO_FLOAT_SYNTAX[decimal]))


class DecimalMark(NamedTuple):
    """The inferred decimal mark of a column."""

    mark: str
    is_certain: bool


def split_number(cell: str) -> NumberParts | None:
    """Return the sign, numeral and unit of `cell`, or None if it is not a number."""
    match = NUMBER.fullmatch(cell if cell.isascii() else cell.translate(FULL_WIDTH_TO_ASCII))
    if not match:
        return None
    outer_prefix, currency, inner_prefix, numeral, inner_suffix, unit, outer_suffix = match.groups("")
    prefix, suffix = outer_prefix + inner_prefix, inner_suffix + outer_suffix
    unit = currency + unit
    if not suffix and prefix in {"", "+", *MINUS_SIGNS}:
        return NumberParts(-1 if prefix in MINUS_SIGNS else 1, numeral, unit)
    # An integer without a unit, as in (4) or 2-, is more likely a footnote or a grade than a negative amount.
    if (prefix, suffix) in ACCOUNTING_NEGATIVES and (unit or not numeral.isdigit()):
        return NumberParts(-1, numeral, unit)
    return None


def is_currency(unit: str) -> bool:
    """Return whether `unit` is a currency symbol or code."""
    return bool(re.fullmatch(CURRENCY, unit))


def is_ambiguous(numeral: str) -> bool:
    """Return whether `numeral` is valid with both decimal marks but differs by a factor of 1000, like 1,234."""
    has_mark = "." in numeral or "," in numeral
    return has_mark and all(pattern.fullmatch(numeral) for pattern in NUMERAL_PATTERNS.values())


def find_unambiguous_mark(numerals: Iterable[str]) -> str | None:
    """Return the decimal mark of the first numeral that is valid with only one of the two, or None."""
    for numeral in numerals:
        if "." in numeral or "," in numeral:
            valid_marks = [mark for mark, pattern in NUMERAL_PATTERNS.items() if pattern.fullmatch(numeral)]
            if len(valid_marks) == 1:
                return valid_marks[0]
    return None


def infer_decimal_mark(
    numerals: Collection[str], unit: str, separator: str, decimal_hint: str | None
) -> DecimalMark:
    """Infer the decimal mark of a column from its `numerals` and their `unit`.

    `separator` is the file's field separator, and `decimal_hint` the decimal mark of its other columns, if known.
    """
    if mark := find_unambiguous_mark(numerals):
        return DecimalMark(mark, is_certain=is_currency(unit) or not _may_mix_decimal_marks(numerals, mark))
    ambiguous = [numeral for numeral in numerals if is_ambiguous(numeral)]
    if not ambiguous:
        return DecimalMark(decimal_hint or ".", is_certain=True)
    written_mark = _find_common_mark(ambiguous)
    if written_mark is None:
        return DecimalMark(decimal_hint or ".", is_certain=False)
    return (
        _infer_from_hint_or_currency(written_mark, unit, separator, decimal_hint)
        or _infer_from_magnitudes(written_mark, numerals, ambiguous, decimal_hint)
        or _infer_from_separator(written_mark, separator, decimal_hint)
    )


def _may_mix_decimal_marks(numerals: Collection[str], decimal: str) -> bool:
    """Return whether the other mark may be a mistyped decimal mark, as in 1,234 among values such as 2.5.

    A numeral such as 1,234.5 rules that out, because it shows that the column separates thousands.
    """
    grouped = [numeral for numeral in numerals if OTHER_MARK[decimal] in numeral]
    has_fractions = any(decimal in numeral for numeral in numerals)
    return bool(grouped) and has_fractions and all(map(is_ambiguous, grouped))


def _find_common_mark(ambiguous: Sequence[str]) -> str | None:
    """Return the mark that all the `ambiguous` numerals contain, or None if both marks occur."""
    mark = "," if "," in ambiguous[0] else "."
    return None if any(OTHER_MARK[mark] in numeral for numeral in ambiguous) else mark


def _infer_from_hint_or_currency(
    written_mark: str, unit: str, separator: str, decimal_hint: str | None
) -> DecimalMark | None:
    """Interpret the `written_mark` of ambiguous numerals by convention. Return None if no convention applies."""
    if decimal_hint == OTHER_MARK[written_mark]:
        return DecimalMark(OTHER_MARK[written_mark], is_certain=True)
    if written_mark == "," and unit in DECIMAL_POINT_CURRENCIES and not decimal_hint:
        return DecimalMark(".", is_certain=True)
    if written_mark == "." and separator == ",":
        # This is how programs write decimals. Only an amount such as 1.200 € remains ambiguous.
        is_certain = bool(decimal_hint) or unit in DECIMAL_POINT_CURRENCIES or not is_currency(unit)
        return DecimalMark(".", is_certain)
    return None


def _infer_from_magnitudes(
    written_mark: str, numerals: Collection[str], ambiguous: Sequence[str], decimal_hint: str | None
) -> DecimalMark | None:
    """Treat `written_mark` as a thousands separator if the column's integers suggest it. Otherwise return None.

    A format that shortens the decimal 950,000 to 950 would also shorten 1,200 to 1,2. So 950 and 1,200 in one
    column indicate that the comma separates thousands.
    """
    integers = [float(numeral) for numeral in numerals if numeral.isdecimal()]
    if not integers:
        return None
    has_trailing_zero = any(numeral.endswith("0") for numeral in ambiguous)
    if not has_trailing_zero and max(integers) < 100:
        return None
    is_certain = has_trailing_zero and 100 <= max(integers) < 1000 and not decimal_hint
    return DecimalMark(OTHER_MARK[written_mark], is_certain)


def _infer_from_separator(written_mark: str, separator: str, decimal_hint: str | None) -> DecimalMark:
    """Treat `written_mark` as the decimal mark if `decimal_hint` or the field `separator` agrees with that."""
    if decimal_hint or (written_mark, separator) in {(",", ";"), (".", " ")}:
        return DecimalMark(written_mark, is_certain=True)
    return DecimalMark(".", is_certain=False)
