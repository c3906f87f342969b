"""Normalise, deduplicate and look up the names in a table's header."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np


def normalise_name(name: str) -> str:
    """Return `name` in lower case and Unicode form NFKC, without a leading # or redundant whitespace."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().removeprefix("#").split()) or name


def deduplicate_names(header: Sequence[str]) -> list[str]:
    """Return `header` with the column number, from 1, appended to each empty or repeated name."""
    counts = Counter(header)
    names = []
    for column_number, name in enumerate(header, 1):
        if not name or counts[name] > 1:
            name = make_unique_name(f"{name} (column {column_number})".strip(), counts)
        names.append(name)
    return names


def make_unique_name(name: str, existing_names: Collection[str]) -> str:
    """Return `name`, with a suffix such as " (2)" if it is among `existing_names`."""
    candidate, number = name, 1
    while candidate in existing_names:
        number += 1
        candidate = f"{name} ({number})"
    return candidate


def resolve_name(name: object, names: Collection[str], parameter: str) -> str:
    """Return the element of `names` that equals `name`, exactly or else after normalisation.

    Raise a `ValueError` that names `parameter` unless there is exactly one.
    """
    if not isinstance(name, str):
        raise ValueError(f"{parameter} must be a column's name, as a string, not {name!r}")
    if name in names:
        return name
    matches = [candidate for candidate in names if normalise_name(candidate) == normalise_name(name)]
    if len(matches) != 1:
        raise ValueError(
            f"{parameter} must name one column, but {len(matches) or 'none'} are called {name!r}. "
            f"The columns are {', '.join(map(repr, names))}"
        )
    return matches[0]


def to_name_tuple(names: str | Sequence[str]) -> tuple[str, ...]:
    """Return a single name or a sequence of names as a tuple."""
    return (names,) if isinstance(names, str) or not np.iterable(names) else tuple(names)
