"""Classify a single text cell, without reference to the rest of its column."""

from vemlib.preprocessing.parsing import dates, numbers

# These mean "missing" in a column of any kind.
MISSING_TEXT_MARKERS = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "null", "NULL"}
# These do so, in any case, in a column of numbers, booleans or dates. In text, "None" or "Na" may be a category.
MISSING_VALUE_MARKERS = {marker.lower() for marker in MISSING_TEXT_MARKERS}
MISSING_VALUE_MARKERS |= {"none", "?", ".", "-", "--", "–", "—"}
# Excel writes booleans in the language of its user interface.
BOOLEAN_VALUES = dict.fromkeys(["true", "wahr", "vrai", "verdadero"], 1.0)
BOOLEAN_VALUES |= dict.fromkeys(["false", "falsch", "faux", "falso"], 0.0)


def is_missing_value(cell: str) -> bool:
    """Return whether `cell` denotes a missing value in a column of numbers, booleans or dates."""
    return cell.strip().lower() in MISSING_VALUE_MARKERS


def is_value(cell: str) -> bool:
    """Return whether `cell` has the syntax of a number, a boolean or a date."""
    return bool(
        numbers.split_number(cell) or cell.lower() in BOOLEAN_VALUES or dates.DATETIME.fullmatch(cell)
    )


def is_unitless_number(cell: str) -> bool:
    """Return whether `cell` is a number without a unit or currency."""
    number = numbers.split_number(cell)
    return number is not None and not number.unit


def is_name(cell: str) -> bool:
    """Return whether `cell` can be a column name, which is anything but a missing value or a unitless number."""
    return not is_missing_value(cell) and not is_unitless_number(cell)
