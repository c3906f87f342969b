"""Assertions for use inside a check: compare an answer with a reference and with known mistakes."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from vemlib.course.check_runner import CheckFailed
from vemlib.course.mismatch_diagnosis import describe_mismatch
from vemlib.course.numeric_comparison import are_all_close, describe_shape_mismatch, flatten_values, is_close


def compare(
    answer: Callable,
    right: Callable,
    cases: Iterable[tuple],
    mistakes: Mapping[str, Callable] | None = None,
    tolerance: float = 1e-6,
) -> None:
    """Fail unless the function `answer` agrees with `right` on each tuple of arguments in `cases`.

    Parameters
    ----------
    answer, right : callable
        The student's function and the reference. Each returns a number, an array, or a tuple of them.
    cases : iterable of tuple
        The arguments of each call.
    mistakes : mapping of str to callable, optional
        Maps a hint to an incorrect function. An answer that agrees with that function gets that hint.
    tolerance : float, default 1e-6
        The relative tolerance.

    Raises
    ------
    CheckFailed
        If the two differ. If no known mistake matches, the hint describes the difference, such as a sign.
        To find a misused argument, `right` is then also called with modified or swapped arguments.
    ValueError
        If `cases` is empty.

    Examples
    --------
    >>> from vemlib.course import compare
    >>> def square(x):
    ...     return -x * x
    >>> compare(square, lambda x: x**2, [(1.0,), (3.0,)])
    Traceback (most recent call last):
    vemlib.course.check_runner.CheckFailed: `square` has the wrong sign.
    """
    if not callable(answer):
        raise CheckFailed("This answer should be a function. Has its name been given to something else?")
    cases = list(cases)
    if not cases:
        raise ValueError("cases is empty, so any answer would pass; expected at least one tuple of arguments")
    actual = [answer(*case) for case in cases]

    def matches_answer(function: Callable) -> bool:
        return are_all_close(actual, (function(*case) for case in cases), tolerance)

    if matches_answer(right):
        return
    for hint, mistake in (mistakes or {}).items():
        if matches_answer(mistake):
            raise CheckFailed(hint)
    raise CheckFailed(f"`{answer.__name__}` {describe_mismatch(actual, right, cases, tolerance)}")


def expect(
    value: Any, right: Any, hint: str, mistakes: Mapping[str, Any] | None = None, tolerance: float = 1e-6
) -> None:
    """Fail with `hint` unless `value` equals `right` within `tolerance`.

    Parameters
    ----------
    value, right : float, array_like or tuple of them
        The student's answer and the expected value. Their shapes must agree.
    hint : str
        The message for incorrect values. An incorrect shape gets a generated message instead.
    mistakes : mapping of str to value, optional
        Maps a more specific hint to the incorrect value that it explains.
    tolerance : float, default 1e-6
        The relative tolerance.

    Raises
    ------
    CheckFailed
        If the two differ.

    Examples
    --------
    >>> from vemlib.course import expect
    >>> expect([0.33, 0.67], [1 / 3, 2 / 3], "Divide by the total.", tolerance=0.02)
    >>> expect(4.0, 2.0, "Start from the variance.", {"Take the square root.": 4.0})
    Traceback (most recent call last):
    vemlib.course.check_runner.CheckFailed: Take the square root.
    """
    expects_vector = not isinstance(right, tuple) and np.ndim(right) == 1
    if expects_vector and not describe_shape_mismatch(value, np.c_[right]):
        # Accept a column vector: predicting at one input at a time gives a list of one-element arrays.
        value = flatten_values(value)
    if is_close(value, right, tolerance):
        return
    for specific_hint, mistake in (mistakes or {}).items():
        if is_close(value, mistake, tolerance):
            raise CheckFailed(specific_hint)
    shape_mismatch = describe_shape_mismatch(value, right)
    raise CheckFailed(f"The answer {shape_mismatch}" if shape_mismatch else hint)


def choose(value: Any, right: str, hints: Mapping[str, str]) -> None:
    """Fail unless `value` is the option `right`.

    Parameters
    ----------
    value : str
        The student's choice. Case does not matter, nor do spaces, parentheses and full stops around it.
    right : str
        The correct option.
    hints : mapping of str to str
        Maps each other option to the reason why it is incorrect.

    Raises
    ------
    CheckFailed
        If `value` is an incorrect option, or is not an option.

    Examples
    --------
    >>> from vemlib.course import choose
    >>> choose("(B)", "b", {"a": "Compare the two errors."})
    >>> choose("a", "b", {"a": "Compare the two errors."})
    Traceback (most recent call last):
    vemlib.course.check_runner.CheckFailed: Compare the two errors.
    """
    options = {option.casefold(): hint for option, hint in {**hints, right: ""}.items()}
    chosen = value.strip(" ().").casefold() if isinstance(value, str) else None
    if chosen not in options:
        raise CheckFailed(f"Answer with one of {', '.join(map(repr, sorted(options)))}, in quotes.")
    if chosen != right.casefold():
        raise CheckFailed(options[chosen])
