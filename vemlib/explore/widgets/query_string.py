"""Convert between control values and URL query strings such as `demo=vem&size=32&compare=ml`."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from vemlib.explore.controls import SEED, Choice, Control, Edits, Values
from vemlib.preprocessing.validation import check_numbers


def format_query(demo: str, values: Values, defaults: Values) -> str:
    """Return a query string with the page or preset name `demo`, and the `values` that differ from `defaults`."""
    changed = {name: _format_value(value) for name, value in values.items() if value != defaults[name]}
    return urlencode({"demo": demo} | changed, safe=",:")


def parse_query(fields: Mapping[str, str], controls: Mapping[str, Control], defaults: Values) -> Values:
    """Return `defaults`, overridden by the validated `fields` of a query string. Unknown fields are ignored."""
    return defaults | {
        name: _parse_edits(text)
        if name == "edits"
        else _parse_value(name, text, {**controls, "seed": SEED}[name])
        for name, text in fields.items()
        if name in defaults
    }


def _format_value(value: Any) -> str:
    """Return the representation of a control value in a query string."""
    if isinstance(value, Edits):  # row:x:y for a point that was moved, and x:y for one that was added
        points = [*((row, *point) for row, point in value.moved.items()), *value.added]
        return ",".join(":".join(map(str, point)) for point in points)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _parse_value(name: str, text: str, control: Control) -> Any:
    """Parse and validate the value of the control called `name`."""
    if isinstance(control, Choice):
        return control.validate(
            name, {_format_value(option): option for option in control.stops}.get(text, text)
        )
    try:
        value = json.loads(text)
    except ValueError:
        value = text  # `validate` rejects it with the control's error message
    return control.validate(name, value)


def _parse_edits(text: str) -> Edits:
    """Parse comma-separated points: row:x:y for a moved point, and x:y for an added one."""
    points = [check_numbers(point.split(":"), "edits").tolist() for point in text.split(",") if point]
    if {len(point) for point in points} - {2, 3}:
        raise ValueError(f"edits must be points such as 0.5:1.2, not {text!r}")
    moved = {int(point[0]): (point[1], point[2]) for point in points if len(point) == 3}
    return Edits(moved, tuple((point[0], point[1]) for point in points if len(point) == 2))
