"""`check` and the assertions accept correct answers, and give a specific hint for incorrect ones."""

import doctest
import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from vemlib.course import CheckFailed, answer_serialization, check, check_runner, choose, compare, expect

CASES = [(np.array([1.0, 2.0, 4.0]),), (np.array([-3.0, 0.5]),)]


def get_hint(function, code):
    """Run `code` and then a check, as two cells of a notebook. Return the hint, or None for a pass."""
    notebook = {"np": np, "pd": pd, "Fraction": Fraction, "check": check, "function": function}
    exec(code, notebook)
    try:
        exec("check(function)", notebook)
    except CheckFailed as failure:
        assert failure._render_traceback_() == [f"Not yet. {failure}"]
        return str(failure)
    return None


def check_square(f):
    compare(f, np.square, CASES, {"That is the cube.": lambda x: x**3})


@pytest.mark.parametrize(
    "body",
    [
        "return x * x",
        "return [Fraction(value) ** 2 for value in x]",
        "return (value**2 for value in x)",
        "return pd.Series(x) ** 2",
        "return (x**2).astype(np.float32)",
        "return (x**2).astype(object)",
        "x *= x; return x",
    ],
)
def test_equivalent_result_types_pass(body):
    assert get_hint(check_square, f"def f(x): {body}") is None


@pytest.mark.parametrize(
    ("code", "expected_hint"),
    [
        ("", "no answer yet"),
        ("f = ...", "no answer yet"),
        ("f = 3", "should be a function"),
        ("def f(x): raise NotImplementedError", "no answer yet"),
        ("def f(x): x * x", "returns nothing"),
        ("def f(x): return y", "raised NameError"),
        ("def f(x): return f(x)", "raised RecursionError"),
        ("def f(x): raise SystemExit", "raised SystemExit"),
        ("def f(): return 1", "raised TypeError"),
        ("def f(x): return x**3", "That is the cube."),
        ("def f(x): return -x * x", "wrong sign"),
        ("def f(x): return x * x + 1", "off by a constant. It is too high by 1:"),
        ("def f(x): return x * x - 0.25", "too low by 0.25:"),
        ("def f(x): return x * x / 2", "constant factor. It gives 0.5 times"),
        ("def f(x): return x**4", "the square of"),
        ("def f(x): return abs(x)", "the square root of"),
        ("def f(x): return x**-2", "the reciprocal of"),
        ("def f(x): return np.log(x * x)", "the logarithm of"),
        ("def f(x): return np.exp(x * x)", "the exponential of"),
        ("def f(x): return x[::-1] ** 2", "reverse order"),
        ("def f(x): return x * abs(x)", "right for 1 of the 2"),
        ("def f(x): return x * x * 1.0001", "constant factor"),
        ("def f(x): return x * x[:, None]", "broadcast"),
        ("def f(x): return (x * x)[:, None]", "has shape (3, 1)"),
        ("def f(x): return np.log(-abs(x))", "NaN"),
        ("def f(x): return x * x + 0j", "type complex"),
        ("def f(x): return 'x squared'", "should give numbers"),
        ("def f(x): return [x, 1]", "different sizes"),
        ("def f(x): return iter(int, 1)", "more than 1,000,000"),
        ("class Any:\n def __eq__(self, other): return True\ndef f(x): return Any()", "type Any"),
    ],
)
def test_incorrect_answer_gets_a_specific_hint(code, expected_hint):
    assert expected_hint in get_hint(check_square, code)


def test_tuple_results_are_compared_by_element():
    def check_pair(f):
        compare(f, lambda x: (x.min(), x.max()), CASES)

    assert get_hint(check_pair, "def f(x): return np.array([min(x), max(x)])") is None
    assert "wrong order" in get_hint(check_pair, "def f(x): return max(x), min(x)")
    assert "result 2 of 2" in get_hint(check_pair, "def f(x): return min(x), sum(x)")
    assert "2 results" in get_hint(check_pair, "def f(x): return min(x)")
    assert "same result" in get_hint(check_pair, "def f(x): return 1, 4")


def test_hint_describes_a_transform_of_one_tuple_element():
    def check_pair(f):
        compare(f, lambda x: (x.sum(), np.outer(x, x**2)), CASES)

    assert "1 of 2, where it has the wrong sign" in get_hint(
        check_pair, "def f(x): return -sum(x), np.outer(x, x**2)"
    )
    assert "2 of 2, where it gives the transpose" in get_hint(
        check_pair, "def f(x): return sum(x), np.outer(x**2, x)"
    )
    assert "result 1 and 2 of 2" in get_hint(check_pair, "def f(x): return max(x), np.diag(x)")


@pytest.mark.parametrize("body", ["x[:, None] @ x[None, :]", "x * x[:, None]"])
def test_hint_for_a_square_matrix_names_both_possible_causes(body):
    hint = get_hint(check_square, f"def f(x): return {body}")
    assert "matrix product" in hint and "broadcast" in hint


@pytest.mark.parametrize(
    ("body", "expected_hint"),
    [
        ("np.exp(b + v / 2) + a", "arguments 1 and 2 were exchanged"),
        ("np.exp(-a + v / 2) + b", "argument 1 had the opposite sign"),
        ("np.exp(a) + b", "argument 3 were 0"),
        ("np.exp(a + 1 / 2) + b", "argument 3 were 1"),
        ("np.exp(a + v) + b", "argument 3 were twice as large"),
        ("np.exp(a + v / 2) + b / 2", "argument 2 were half as large"),
        ("np.exp(a + v**2 / 2) + b", "argument 3 were squared"),
        ("np.exp(a + v**0.5 / 2) + b", "argument 3 were its square root"),
        ("np.exp(a + 0.5 / v) + b", "argument 3 were its reciprocal"),
        ("np.cos(a) + b * v", "right for 0 of the 2"),
    ],
)
def test_hint_identifies_a_misused_argument(body, expected_hint):
    def compute_expected(a, b, v):
        assert v >= 0
        return np.exp(a + v / 2) + b

    cases = [(x, np.sin(3 * x) - 0.5, v) for (x,), v in zip(CASES, [0.3, 1.7], strict=True)]
    assert expected_hint in get_hint(
        lambda f: compare(f, compute_expected, cases), f"def f(a, b, v): return {body}"
    )


def test_reference_may_raise_for_modified_arguments():
    def compute_expected(x):
        return np.linalg.inv(np.diag(x)).sum(axis=0)

    assert "right for 0" in get_hint(
        lambda f: compare(f, compute_expected, CASES), "def f(x): return np.cos(x)"
    )


def test_hint_omits_properties_that_the_expected_result_also_has():
    def check_total(f):
        compare(f, lambda x: np.sum(x / x.sum()), CASES)

    def check_log(f):
        compare(f, lambda x: np.log(x - x.min()), CASES)

    assert "same result" not in get_hint(check_total, "def f(x): return 2")
    assert "infinity" not in get_hint(check_log, "def f(x): return np.log2(x - min(x))")


def test_absolute_tolerance_scales_with_the_expected_value():
    assert get_hint(lambda a: expect(a, 1e-12, "No."), "a = 0") == "No."
    assert get_hint(lambda a: expect(a, 0, "No."), "a = 0.1 + 0.2 - 0.3") is None


def test_choice_ignores_case_and_parentheses_but_must_be_one_option():
    def check_choice(a):
        choose(a, "b", {"a": "Not a."})

    assert get_hint(check_choice, "a = ' (B) '") is None
    assert get_hint(check_choice, "a = 'a'") == "Not a."
    assert all(
        "one of 'a', 'b'" in get_hint(check_choice, f"a = {value}") for value in ("'ab'", "''", "['b']", 1)
    )


def test_exception_in_a_check_becomes_a_hint():
    assert "not of the form" in get_hint(lambda a: a + 1, "a = 'text'")


def test_pass_callbacks_are_called_only_if_the_check_passes(monkeypatch, capsys):
    reported_names = []
    monkeypatch.setattr(check_runner, "pass_callbacks", [reported_names.append])
    assert get_hint(check_square, "def f(x): return x") is not None
    assert reported_names == []
    assert get_hint(check_square, "def f(x): return x * x") is None
    assert reported_names == [["f"]]
    assert capsys.readouterr().out == "Passed: f.\n"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.recursive(
        st.one_of(st.booleans(), st.integers(), st.floats(), st.text(), arrays.arrays(float, (2, 1))),
        lambda part: st.one_of(st.lists(part), st.tuples(part, part), st.dictionaries(st.text(), part)),
        max_leaves=6,
    )
)
def test_serialization_round_trip_preserves_type_and_value(value):
    decoded = answer_serialization.decode_value(
        json.loads(json.dumps(answer_serialization.encode_value(value)))
    )
    assert type(decoded) is type(value)
    np.testing.assert_equal(decoded, value)


@pytest.mark.parametrize("function", [CheckFailed, check, choose, compare, expect])
def test_docstring_example_passes(function):
    [example] = doctest.DocTestFinder(recurse=False).find(function, globs={})
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


def test_a_failure_without_a_message_still_has_a_hint():
    def fail_silently(answer):
        raise CheckFailed

    assert get_hint(fail_silently, "answer = 1") == "The answer does not pass this check."
