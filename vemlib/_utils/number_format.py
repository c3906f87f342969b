"""Format numbers for display: 160,100 and 1.6×10¹⁰ instead of 1.601e+05 and 1.6e+10."""

from unicodedata import east_asian_width

import numpy as np

TO_SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def format_number(value: float, format_spec: str = ",.4g") -> str:
    """Return `format(value, format_spec)` with a Unicode minus sign, and without E notation."""
    digits, _, exponent = format(value, format_spec).partition("e")
    if exponent and 0 <= int(exponent) < 7:
        rounded_value = float(f"{digits}e{exponent}")
        digits = f"{rounded_value:,.0f}"
    elif exponent:
        return format_scientific(value, format_spec)
    return digits.replace("-", "−").replace("inf", "∞")


def format_scientific(value: float, format_spec: str = ".6e") -> str:
    """Return `value` in scientific notation, such as 1.6×10¹⁰, with the precision of `format_spec`."""
    digits, _, exponent = format(value, format_spec).partition("e")
    significand = float(digits)
    power_of_ten = "10" + str(int(exponent)).translate(TO_SUPERSCRIPT)
    if significand == 1:
        return power_of_ten
    if significand == -1:
        return f"−{power_of_ten}"
    return f"{significand:.12g}×{power_of_ten}".replace("-", "−")


def format_score(score: float | str) -> str:
    """Format `score` with a precision that suits its magnitude. A string is returned unchanged."""
    if isinstance(score, str):
        return score
    if isinstance(score, int | np.integer):
        return format_number(score, ",")
    for upper_limit, format_spec in [(10, "z.3f"), (1e4, ",.1f"), (1e7, ",.0f")]:
        if abs(score) < upper_limit:
            return format_number(score, format_spec)
    return format_number(score, ".1e")


def measure_text_width(text: str) -> int:
    """Return the display width of `text` in columns. A wide East Asian character occupies two."""
    return sum(2 if east_asian_width(character) in ("W", "F") else 1 for character in text)
