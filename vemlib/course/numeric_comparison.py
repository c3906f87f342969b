"""Compare the shapes and values of results, each of which is a number, an array, or a tuple of them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from vemlib._utils.arrays import Array

# The absolute tolerance is this, times the relative tolerance, times the largest expected magnitude (or 1).
ABSOLUTE_TOLERANCE_FACTOR = 1e-3


def is_close(actual: Any, expected: Any, tolerance: float) -> bool:
    """Return whether `actual` has the shape of `expected` and, within the relative `tolerance`, its values."""
    if describe_shape_mismatch(actual, expected):
        return False
    if isinstance(expected, tuple):
        return are_all_close(actual, expected, tolerance)
    expected_array = np.asarray(expected, dtype=float)
    scale = np.abs(expected_array[np.isfinite(expected_array)]).max(initial=0) or 1
    absolute_tolerance = tolerance * ABSOLUTE_TOLERANCE_FACTOR * scale
    return np.allclose(
        flatten_values(actual), expected_array.ravel(), tolerance, absolute_tolerance, equal_nan=True
    )


def are_all_close(actual_results: Iterable, expected_results: Iterable, tolerance: float) -> bool:
    """Return whether `is_close` holds for each pair of results. Stop iterating at the first mismatch."""
    pairs = zip(actual_results, expected_results, strict=True)
    return all(is_close(actual, expected, tolerance) for actual, expected in pairs)


def describe_shape_mismatch(actual: Any, expected: Any) -> str | None:
    """Describe how the shape or type of `actual` differs from that of `expected`, or return None.

    The description is a sentence without its subject, such as "has shape (3, 1), where (3,) is needed."
    """
    if not isinstance(expected, tuple):
        return describe_array_mismatch(actual, expected)
    is_sequence = isinstance(actual, tuple | list) or np.ndim(actual) > 0
    if not is_sequence or len(actual) != len(expected):
        return f"should give {len(expected)} results, separated by commas."
    return describe_first_shape_mismatch(actual, expected)


def describe_first_shape_mismatch(actual_results: Iterable, expected_results: Iterable) -> str | None:
    """Return the first description that `describe_shape_mismatch` gives for a pair of results, or None."""
    return next(filter(None, map(describe_shape_mismatch, actual_results, expected_results)), None)


def describe_array_mismatch(actual: Any, expected: Any) -> str | None:
    """Describe why `actual` is not a numeric array with the shape of `expected`, or return None.

    If both have exactly one element, their shapes may differ.
    """
    try:
        array = np.asarray(actual)
    except ValueError:
        return "gives parts of different sizes, where one array is needed."
    if array.dtype.kind not in "biuf":
        return "should give numbers, not text or other objects."
    expected_shape = np.shape(expected)
    if array.shape == expected_shape or array.size == np.size(expected) == 1:
        return None
    if expected_shape == ():
        return f"should give one number, not an array of shape {array.shape}."
    if len(expected_shape) == 1 and array.shape == (expected_shape[0], expected_shape[0]):
        return (
            f"has shape {array.shape}, where {expected_shape} is needed: an entry for every pair. "
            "Look for a matrix product of which you need only the diagonal, "
            "or for a (T, 1) column that is broadcast against a (T,) array."
        )
    return f"has shape {array.shape}, where {expected_shape} is needed."


def flatten_values(value: Any) -> Array:
    """Return the numbers in `value`, which may nest lists, tuples and arrays, as a 1-D float array."""
    if isinstance(value, tuple | list) and value:
        return np.concatenate([flatten_values(item) for item in value])
    return np.asarray(value, dtype=float).ravel()
