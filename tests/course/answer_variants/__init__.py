"""Incorrect and alternative answers to each sheet.

Each entry of INCORRECT_VARIANTS holds the fields of `IncorrectVariant`, and each entry of CORRECT_VARIANTS
those of `CorrectVariant`.
"""

from typing import NamedTuple


class IncorrectVariant(NamedTuple):
    """A text substitution in the solution of a question, and a substring of the hint that it must get."""

    question: str
    old_code: str
    new_code: str
    expected_hint: str


class CorrectVariant(NamedTuple):
    """Answers, by variable name, that differ from the solution's and must pass."""

    question: str
    answers: dict
