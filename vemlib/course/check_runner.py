"""Run a check: a function whose parameters name the student's answers, and whose assertions are hints."""

import copy
import inspect
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from vemlib.course.answer_serialization import CallArguments, decode_value, evaluate_answer

Check = Callable[..., None]
# `evaluate_answer`, bound to the namespace of a student's notebook, which may be in another process.
AnswerEvaluator = Callable[[str, CallArguments | None], str]

# `check` calls each of these with the names of the answers when a check passes.
pass_callbacks: list[Callable[[list[str]], None]] = []

_collected_checks: ContextVar[list[Check] | None] = ContextVar("collected_checks", default=None)


class CheckFailed(AssertionError):
    """An answer is incorrect or missing. nbval sees an exception; the student sees only the hint.

    Attributes
    ----------
    is_answer_missing : bool
        True if the question is unanswered, and False if the answer is incorrect.

    Examples
    --------
    >>> from vemlib.course import CheckFailed, expect
    >>> try:
    ...     expect(5, 6, "Twice 3 is 6.")
    ... except CheckFailed as failure:
    ...     print(failure)
    Twice 3 is 6.
    """

    is_answer_missing = False

    def _render_traceback_(self) -> list[str]:
        """Return the lines that IPython displays instead of a traceback."""
        return [f"Not yet. {self}"]


def check(function: Check) -> None:
    """Test the notebook variables that the parameters of `function` name, and print or raise the outcome.

    Call it with a check, or use it as a decorator.

    Parameters
    ----------
    function : callable
        Each parameter gets a copy of the notebook's variable of that name, or a proxy if it is a function.
        The message of an assertion that fails is the hint.

    Raises
    ------
    CheckFailed
        If an answer is missing or wrong.

    Examples
    --------
    >>> from vemlib.course import check
    >>> def double(x):
    ...     return 2 * x
    >>> @check
    ... def check_double(double):
    ...     assert double(3) == 6, "Twice 3 is 6."
    Passed: double.
    """
    if (collected_checks := _collected_checks.get()) is not None:
        collected_checks.append(function)
        return
    namespace = sys._getframe(1).f_globals
    # The student's function gets copies, so that it cannot modify inputs that the check uses afterwards.
    run_check(function, lambda name, call: evaluate_answer(namespace, name, copy.deepcopy(call)))
    answer_names = get_answer_names(function)
    print(f"Passed: {', '.join(answer_names)}.")
    for callback in pass_callbacks:
        callback(answer_names)


@contextmanager
def collect_checks() -> Iterator[list[Check]]:
    """Make `check` append each function to the yielded list instead of running it."""
    collected_checks: list[Check] = []
    token = _collected_checks.set(collected_checks)
    try:
        yield collected_checks
    finally:
        _collected_checks.reset(token)


def get_answer_names(function: Check) -> list[str]:
    """Return the names of the notebook variables that a check tests, which are its parameter names."""
    return list(inspect.signature(function).parameters)


def run_check(function: Check, evaluator: AnswerEvaluator) -> None:
    """Run a check on the answers that `evaluator` provides, and convert any exception to `CheckFailed`."""
    try:
        # Incorrect answers often overflow, and the hint is more informative than NumPy's warning.
        with np.errstate(all="ignore"):
            function(**{name: fetch_answer(name, evaluator) for name in get_answer_names(function)})
    except AssertionError as error:
        failure = CheckFailed(str(error).strip() or "The answer does not pass this check.")
        failure.is_answer_missing = isinstance(error, CheckFailed) and error.is_answer_missing
        raise failure from None
    except Exception as error:
        error_summary = f"{type(error).__name__}: {str(error)[:200]}"
        raise CheckFailed(f"The answer is not of the form asked for ({error_summary}).") from None


def fetch_answer(name: str, evaluator: AnswerEvaluator, call: CallArguments | None = None) -> Any:
    """Return a copy of the student's variable `name`, or a proxy if it is a function.

    If `call` is given, return a copy of the function's result for those arguments.
    Raise `CheckFailed` if the answer is missing, raises an exception or cannot be serialized.
    """
    reply = json.loads(evaluator(name, call))
    if "hint" in reply:
        failure = CheckFailed(reply["hint"])
        failure.is_answer_missing = reply.get("missing", False)
        raise failure
    if "value" in reply:
        return decode_value(reply["value"])

    def call_answer(*args: Any, **kwargs: Any) -> Any:
        return fetch_answer(name, evaluator, (args, kwargs))

    call_answer.__name__ = name
    return call_answer
