"""Generate a hint for a function whose results are incorrect and match no known mistake.

`actual` and `expected` are lists with one result per test case: the student's and the reference function's.
Each description is a sentence without its subject, such as "has the wrong sign."
"""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from vemlib._utils.arrays import Array
from vemlib.course.numeric_comparison import (
    are_all_close,
    describe_first_shape_mismatch,
    flatten_values,
    is_close,
)

MIN_DISTINCT_VALUE_COUNT = 3  # with fewer, a constant offset or factor could match by chance

# Each description states the symptom and not its cause, because several mistakes can produce it.
RESULT_TRANSFORMS: dict[str, Callable[[Array], Array]] = {
    "has the wrong sign.": np.negative,
    "gives the square of what is asked for.": np.square,
    "gives the square root of what is asked for.": np.sqrt,
    "gives the reciprocal of what is asked for.": np.reciprocal,
    "gives the logarithm of what is asked for.": np.log,
    "gives the exponential of what is asked for.": np.exp,
    "gives the transpose of what is asked for.": np.transpose,
    "gives the right numbers in reverse order.": np.flip,
}
ARGUMENT_TRANSFORMS: dict[str, Callable] = {
    "were 0. Is its term missing?": lambda value: 0 * value,
    "were 1. Is its factor missing?": lambda value: 0 * value + 1,
    "were twice as large. Look for a factor of 2 or ½.": lambda value: 2 * value,
    "were half as large. Look for a factor of 2 or ½.": lambda value: value / 2,
}
# A non-negative argument may be a variance or a rate, so these transforms preserve its sign.
NON_NEGATIVE_ARGUMENT_TRANSFORMS: dict[str, Callable] = {
    **ARGUMENT_TRANSFORMS,
    "were squared. Is a square extra, or a root missing?": np.square,
    "were its square root. Is a square missing, or a root extra?": np.sqrt,
    "were its reciprocal. Should it multiply, or divide?": lambda value: 1 / np.asarray(value),
}
SIGNED_ARGUMENT_TRANSFORMS: dict[str, Callable] = {
    **ARGUMENT_TRANSFORMS,
    "had the opposite sign.": np.negative,
}


class ElementMismatch(NamedTuple):
    """An incorrect element of a tuple-valued result, with its values in all test cases."""

    position: int  # counted from 1
    actual: list
    expected: list


def describe_mismatch(actual: list, reference: Callable, cases: list[tuple], tolerance: float) -> str:
    """Return the most specific description of how `actual` differs from `reference` applied to `cases`."""
    expected = [reference(*case) for case in cases]
    return (
        describe_first_shape_mismatch(actual, expected)
        or describe_result_pattern(actual, expected, tolerance)
        or describe_argument_misuse(actual, reference, cases, tolerance)
        or summarize_mismatches(actual, expected, tolerance)
    )


def describe_result_pattern(actual: list, expected: list, tolerance: float) -> str | None:
    """Describe results that are non-finite, constant, or a transform of the expected ones, or return None."""
    if not np.isfinite(flatten_values(actual)[np.isfinite(flatten_values(expected))]).all():
        return "gives NaN or infinity. Look for a division by zero, a log of zero or less, or an overflow."
    if are_all_equal(actual) and not are_all_equal(expected):
        return "gives the same result for every input. Does it use its arguments, and not global names?"
    if isinstance(expected[0], tuple):
        return describe_tuple_pattern(actual, expected, tolerance)
    return describe_transform(actual, expected, tolerance)


def describe_tuple_pattern(actual: list, expected: list, tolerance: float) -> str | None:
    """Describe tuple-valued results that are reversed or have a transformed element, or return None."""
    if are_all_close([result[::-1] for result in actual], expected, tolerance):
        return "gives its results in the wrong order."
    for mismatch in find_element_mismatches(actual, expected, tolerance):
        if isinstance(mismatch.expected[0], tuple):
            continue
        if description := describe_transform(mismatch.actual, mismatch.expected, tolerance):
            return f"is wrong in result {mismatch.position} of {len(expected[0])}, where it {description}"
    return None


def describe_transform(actual: list, expected: list, tolerance: float) -> str | None:
    """Describe an elementary function that maps each expected array to the actual one, or return None."""
    with np.errstate(all="ignore"):
        for description, transform in RESULT_TRANSFORMS.items():
            transformed = [transform(np.asarray(result, dtype=float)) for result in expected]
            if np.isfinite(flatten_values(transformed)).all() and are_all_close(
                actual, transformed, tolerance
            ):
                return description
        return describe_offset_or_factor(flatten_values(actual), flatten_values(expected), tolerance)


def describe_offset_or_factor(actual_values: Array, expected_values: Array, tolerance: float) -> str | None:
    """Describe a constant offset or a constant factor between two 1-D arrays, or return None."""
    if len(np.unique(expected_values)) < MIN_DISTINCT_VALUE_COUNT:
        return None
    offset = np.mean(actual_values - expected_values)
    if is_close(actual_values - offset, expected_values, tolerance):
        direction = "high" if offset > 0 else "low"
        return (
            f"is off by a constant. It is too {direction} by {abs(offset):.4g}: is a term missing, or extra?"
        )
    factor = actual_values @ expected_values / (expected_values @ expected_values)
    if is_close(actual_values / factor, expected_values, tolerance):
        return f"is off by a constant factor. It gives {factor:.6g} times what is asked for."
    return None


def describe_argument_misuse(
    actual: list, reference: Callable, cases: list[tuple], tolerance: float
) -> str | None:
    """Describe a change to the arguments in `cases` that makes `reference` return `actual`, or return None."""
    for description, modified_cases in generate_modified_cases(cases):
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("ignore")
                if are_all_close(actual, (reference(*case) for case in modified_cases), tolerance):
                    return f"behaves as if {description}"
        except Exception:  # `reference` need not accept the modified arguments
            continue
    return None


def generate_modified_cases(cases: list[tuple]) -> Iterator[tuple[str, list[tuple]]]:
    """Yield a description and the modified `cases` for each swap or transform of floating-point arguments."""
    if len({len(case) for case in cases}) > 1:
        return
    # Map the position of each floating-point argument, counted from 1, to its values in all cases.
    float_arguments = {
        position: values
        for position, values in enumerate(zip(*cases, strict=True), start=1)
        if all(map(is_floating_point, values))
    }
    for (first, first_values), (second, second_values) in combinations(float_arguments.items(), 2):
        if are_swappable(first_values, second_values):
            swapped_cases = replace_arguments(cases, {first: second_values, second: first_values})
            yield f"arguments {first} and {second} were exchanged.", swapped_cases
    for position, values in float_arguments.items():
        transforms = (
            NON_NEGATIVE_ARGUMENT_TRANSFORMS if is_non_negative(values) else SIGNED_ARGUMENT_TRANSFORMS
        )
        for description, transform in transforms.items():
            with np.errstate(all="ignore"):
                transformed_cases = replace_arguments(cases, {position: map(transform, values)})
            yield f"argument {position} {description}", transformed_cases


def replace_arguments(cases: list[tuple], replacements: Mapping[int, Iterable]) -> list[tuple]:
    """Return a copy of `cases`. `replacements` maps a position, counted from 1, to one new value per case."""
    arguments = dict(enumerate(zip(*cases, strict=True), start=1))
    return list(zip(*{**arguments, **replacements}.values(), strict=True))


def are_swappable(first_values: tuple, second_values: tuple) -> bool:
    """Return whether two arguments have equal shapes in every case, and both or neither is non-negative."""
    have_equal_shapes = list(map(np.shape, first_values)) == list(map(np.shape, second_values))
    return have_equal_shapes and is_non_negative(first_values) == is_non_negative(second_values)


def summarize_mismatches(actual: list, expected: list, tolerance: float) -> str:
    """State which elements of a tuple-valued result are incorrect, or else how many test cases pass."""
    if isinstance(expected[0], tuple):
        mismatches = find_element_mismatches(actual, expected, tolerance)
        positions = " and ".join(str(mismatch.position) for mismatch in mismatches)
        return f"is wrong in result {positions} of {len(expected[0])}. Compare it with the equation."
    pass_count = sum(
        is_close(actual_result, expected_result, tolerance)
        for actual_result, expected_result in zip(actual, expected, strict=True)
    )
    return f"is right for {pass_count} of the {len(actual)} inputs tried. Compare it with the task, term by term."


def find_element_mismatches(actual: list, expected: list, tolerance: float) -> Iterator[ElementMismatch]:
    """Yield each element of a tuple-valued result that is incorrect in at least one test case."""
    for index in range(min(map(len, expected))):
        actual_elements = [result[index] for result in actual]
        expected_elements = [result[index] for result in expected]
        if not are_all_close(actual_elements, expected_elements, tolerance):
            yield ElementMismatch(index + 1, actual_elements, expected_elements)


def are_all_equal(results: list) -> bool:
    """Return whether all `results` contain exactly the same numbers."""
    return all(np.array_equal(flatten_values(result), flatten_values(results[0])) for result in results)


def is_non_negative(values: tuple) -> bool:
    """Return whether every number in `values`, a tuple of numbers or arrays, is at least 0."""
    return bool((flatten_values(values) >= 0).all())


def is_floating_point(value: Any) -> bool:
    """Return whether `value` is a float or a float array, as opposed to a count, an index or a function."""
    return isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype.kind == "f")
