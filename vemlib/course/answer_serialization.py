"""Read or call a student's answer, and serialize the outcome as JSON.

A check sees only the serialized outcome. It therefore gives the same result in the notebook and in the
grader, where it runs in another process, and no object of the student's takes part in a comparison.
"""

import json
import traceback
from collections.abc import Iterable, Iterator, Mapping, ValuesView
from decimal import Decimal
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

MAX_VALUE_COUNT = 1_000_000  # per collection or array
COLLECTION_TYPES = {"list": list, "tuple": tuple, "set": set}

CallArguments = tuple[tuple, dict[str, Any]]  # positional and keyword arguments


class UnsupportedValueError(Exception):
    """A value cannot be serialized. The message is a noun phrase that describes the value."""


def evaluate_answer(namespace: Mapping[str, Any], name: str, call: CallArguments | None) -> str:
    """Serialize the variable `name` of `namespace`, or the result of calling it with the arguments `call`.

    Return a JSON object with one of these keys:

    - "value": the value, as `encode_value` returns it;
    - "function": true, if the variable is callable and `call` is None;
    - "hint": why there is no value. The key "missing" is also set if the question is unanswered.
    """
    value = namespace.get(name)
    if is_placeholder(value):
        hint = f"`{name}` has no answer yet. Write one, run its cell, and check again."
        return json.dumps({"hint": hint, "missing": True})
    if call is None and callable(value):
        return json.dumps({"function": True})
    try:
        if call is not None:
            args, kwargs = call
            value = value(*args, **kwargs)  # type: ignore[misc]
        if is_placeholder(value):
            return json.dumps({"hint": f"`{name}` returns nothing. Does it end with `return`?"})
        return json.dumps({"value": encode_value(value)})
    except NotImplementedError:
        hint = f"`{name}` has no answer yet: it still reaches the line `raise NotImplementedError`."
        return json.dumps({"hint": hint, "missing": True})
    except UnsupportedValueError as error:
        hint = f"`{name}` gives {error}. A check takes real numbers, arrays and text."
    except (Exception, SystemExit) as error:
        location = format_error_location(error, namespace)
        hint = f"`{name}` raised {type(error).__name__}{location}: {str(error)[:200]}"
    return json.dumps({"hint": hint})


def is_placeholder(value: Any) -> bool:
    """Return whether `value` is None or `...`, neither of which counts as an answer."""
    return value is None or value is ...


def format_error_location(error: BaseException, namespace: Mapping[str, Any]) -> str:
    """Return " at `LINE`" for the innermost traceback frame whose globals are `namespace`, or else ""."""
    student_frames = (
        (frame, line_number)
        for frame, line_number in traceback.walk_tb(error.__traceback__)
        if frame.f_globals is namespace
    )
    lines = [summary.line for summary in traceback.StackSummary.extract(student_frames) if summary.line]
    return f" at `{lines[-1][:80]}`" if lines else ""


def encode_value(value: Any) -> Any:
    """Convert `value` to JSON types, or raise `UnsupportedValueError`.

    A collection or an array becomes a dictionary whose key names its type, such as {"tuple": [1, 2]}.
    """
    if isinstance(value, np.generic):
        value = float(value) if value.dtype.kind == "f" else value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Real | Decimal):
        return float(value)
    if isinstance(value, Mapping):
        return {"dict": encode_value(list(value.items()))}
    if isinstance(value, list | tuple | set | range | Iterator | ValuesView):
        return encode_collection(value)
    if hasattr(value, "__array__") and not isinstance(value, np.poly1d):
        return encode_array(np.asarray(value))
    raise UnsupportedValueError("`...`" if value is ... else f"a value of type {type(value).__name__}")


def encode_collection(collection: Iterable) -> dict[str, list]:
    """Encode a tuple or a set as such, and any other iterable, which may be infinite, as a list."""
    items = list(islice(collection, MAX_VALUE_COUNT + 1))
    validate_value_count(len(items))
    type_name = next((name for name, cls in COLLECTION_TYPES.items() if isinstance(collection, cls)), "list")
    return {type_name: [encode_value(item) for item in items]}


def encode_array(array: np.ndarray) -> dict[str, Any]:
    """Encode an array as its flattened elements and its shape."""
    validate_value_count(array.size)
    return {"array": [encode_value(item) for item in array.ravel().tolist()], "shape": array.shape}


def validate_value_count(value_count: int) -> None:
    """Raise `UnsupportedValueError` if `value_count` exceeds `MAX_VALUE_COUNT`."""
    if value_count > MAX_VALUE_COUNT:
        raise UnsupportedValueError(f"more than {MAX_VALUE_COUNT:,} values")


def decode_value(encoded: Any) -> Any:
    """Reconstruct a value from the output of `encode_value`."""
    if not isinstance(encoded, dict):
        return encoded
    if "dict" in encoded:
        return dict(decode_value(encoded["dict"]))
    if "array" in encoded:
        return np.array([decode_value(item) for item in encoded["array"]]).reshape(encoded["shape"])
    [(type_name, items)] = encoded.items()
    return COLLECTION_TYPES[type_name](map(decode_value, items))
