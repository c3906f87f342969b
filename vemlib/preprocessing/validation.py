"""Validate user-supplied arrays and options.

Each function raises a `ValueError` for invalid input. `name` is the name of the argument in the error message.
"""

from collections.abc import Collection
from math import prod
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse

from vemlib._utils.arrays import Array

MAX_MAGNITUDE = 1e100  # Squares of such values, and sums of the squares, do not overflow.
MAX_ARRAY_SIZE = 100_000_000  # elements, which is 800 MB


def check_numbers(values: ArrayLike, name: str, allow_infinite: bool = False) -> Array:
    """Return a float copy of `values`, which must be dense, non-empty, free of NaN and, by default, finite."""
    array = _convert_to_float(_convert_to_dense_array(values, name), name)
    if array.size == 0:
        raise ValueError(f"{name} is empty: it has shape {array.shape}, but needs at least one value")
    check_rows(~np.isnan(array), array, f"{name} must not have missing values (NaN)")
    if not allow_infinite:
        requirement = f"{name} must be finite and at most {MAX_MAGNITUDE:g} in absolute value"
        check_rows(np.abs(array) <= MAX_MAGNITUDE, array, requirement)
    return array


def _convert_to_dense_array(values: ArrayLike, name: str) -> np.ndarray:
    """Return `values` as an array, with NaN for masked elements. Reject sparse, ragged and oversized input."""
    if issparse(values):
        raise ValueError(f"{name} is sparse, but must be dense: convert it with {name}.toarray()")
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(np.ma.asarray(values, dtype=float), np.nan)
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths, but must be rectangular") from None
    check_array_size(array.shape, name)
    return array


def _convert_to_float(array: np.ndarray, name: str) -> Array:
    """Return a float copy of `array`, or raise a `ValueError` that names the first non-numeric element."""
    if array.dtype.kind in "cmM":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}: convert it first")
    try:
        return array.astype(float)
    except (TypeError, ValueError):
        for index, cell in np.ndenumerate(np.atleast_1d(array).astype(object)):
            try:
                float(cell)
            except (TypeError, ValueError):
                raise ValueError(f"{name} must hold numbers, but row {index[0]} has {cell!r:.40}") from None
        raise


def check_array_size(shape: tuple[int, ...], name: str) -> tuple[int, ...]:
    """Return `shape`, which must have at most MAX_ARRAY_SIZE elements. Call this before allocating the array."""
    if prod(shape) > MAX_ARRAY_SIZE:
        raise ValueError(f"{name} has {prod(shape):,} numbers, above the limit of {MAX_ARRAY_SIZE:,}")
    return shape


def check_rows(is_valid: NDArray[np.bool_], values: Array, requirement: str) -> None:
    """Raise a `ValueError` with `requirement` and the first row index and value at which `is_valid` is false."""
    if not is_valid.all():
        index = tuple(np.argwhere(~np.atleast_1d(is_valid))[0])
        raise ValueError(f"{requirement}, but row {index[0]} has {np.atleast_1d(values)[index]:g}")


def check_inputs(x: ArrayLike, name: str = "x") -> Array:
    """Return x, which must have shape (T,) or (T, N), as finite floats of shape (T, N)."""
    array = np.atleast_1d(check_numbers(x, name))
    if array.ndim > 2:
        raise ValueError(f"{name} must have shape (T,) or (T, N), not {array.shape}")
    return array.reshape(len(array), -1)


def check_column(
    values: ArrayLike, name: str = "y", row_count: int | None = None, reference_name: str = "x"
) -> Array:
    """Return `values`, which must have shape (T,) or (T, 1), as finite floats of shape (T,).

    If given, `row_count` is the required T, and `reference_name` names the argument that has that many rows.
    """
    array = np.atleast_1d(check_numbers(values, name))
    if array.shape[1:] not in [(), (1,)]:
        raise ValueError(f"{name} must have shape (T,) or (T, 1), not {array.shape}")
    if row_count is not None and len(array) != row_count:
        raise ValueError(
            f"{name} has {len(array)} rows but {reference_name} has {row_count}: "
            f"row {min(row_count, len(array))} is in only one of them"
        )
    return array.ravel()


def align_with_rows(values: Array, name: str, row_count: int) -> Array:
    """Broadcast `values` so that the last axis has the length `row_count` of a prediction."""
    try:
        shape = np.broadcast_shapes(values.shape, (row_count,))
    except ValueError:
        raise ValueError(
            f"{name} has shape {values.shape}, but the prediction has {row_count} rows"
        ) from None
    return np.broadcast_to(values, check_array_size(shape, f"{name}, broadcast to {row_count:,} rows,"))


def align_targets(y: ArrayLike, row_count: int) -> Array:
    """Broadcast y against a prediction of `row_count` rows. Shape (T, 1) means one value per row, not a grid."""
    y = check_numbers(y, "y", allow_infinite=True)
    return align_with_rows(y[:, 0] if y.shape == (row_count, 1) else y, "y", row_count)


def check_probabilities(q: ArrayLike, row_count: int) -> Array:
    """Return q, which must be between 0 and 1, broadcast against a prediction of `row_count` rows."""
    q = check_numbers(q, "q")
    check_rows((q >= 0) & (q <= 1), q, "q must be between 0 and 1")
    return align_with_rows(q, "q", row_count)


def check_probability(value: object, name: str) -> float:
    """Return `value`, which must be a scalar between 0 and 1."""
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"{name} must be a number between 0 and 1, not {value!r}")
    return float(value)


def check_integer(value: object, name: str, minimum: int = 0, maximum: int | None = None) -> int:
    """Return `value`, which must be an integer from `minimum` to `maximum` inclusive."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, not {value!r}")
    if maximum is not None and int(value) > maximum:
        raise ValueError(f"{name} is {value}, above the limit of {maximum:,}")
    return int(value)


def check_choice(value: object, name: str, choices: Collection[str]) -> str:
    """Return `value`, which must be one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value
