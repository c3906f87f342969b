"""Serialise pictures for the browser. All coordinates and labels are computed here, and none in JavaScript.

The file is a script, not JSON, so that a page can load it from a disk as well as from a server. It contains
gzipped JSON, `{resolution, parts, frames}`. A part that frames share, such as an axis or the training points, is
stored once and referenced by its index. assets/frame_loader.js reads this format.
"""

import base64
import gzip
import json
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import to_hex

from vemlib._utils.arrays import Array
from vemlib._utils.number_format import format_score
from vemlib.explore import Axis, Line, Mark, Panel, Picture

RESOLUTION = 4000  # coordinates are stored as integer multiples of 1/RESOLUTION of a panel, far below a pixel
STYLE_FIELDS = ("label", "opacity", "style", "size", "hollow", "text")


class SliderFrame(NamedTuple):
    """The picture at one value of a slider, with that value as the slider displays it."""

    value: float
    readout: str
    picture: Picture


def serialize_frames(frames: Iterable[SliderFrame]) -> str:
    """Return a script that contains `frames`, in the format of this module."""
    encoder = FrameEncoder()
    encoded_frames = [encoder.encode_frame(frame) for frame in frames]
    parts = ",".join(encoder.part_indices)
    text = f'{{"resolution":{RESOLUTION},"parts":[{parts}],"frames":{to_compact_json(encoded_frames)}}}'
    compressed = base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()
    return f'document.currentScript.compressedFrames = "{compressed}";\n'


def to_compact_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, allow_nan=False)


class FrameEncoder:
    """Converts pictures to JSON values, and stores each distinct part once."""

    def __init__(self) -> None:
        self.part_indices: dict[str, int] = {}  # by the part's JSON

    def encode_frame(self, frame: SliderFrame) -> dict[str, Any]:
        """Return a frame as a JSON object that references its panels by index."""
        picture = frame.picture
        return {
            "value": frame.value,
            "readout": frame.readout,
            "grid": picture.grid,
            "panels": [self.add_panel(panel) for panel in picture.drawn],
            "sentence": picture.sentence,
            "scores": [[name, format_score(score)] for name, score in picture.scores.items()],
            "footnote": picture.footnote,
            "code": picture.code,
        }

    def add_part(self, part: Any) -> int:
        """Store a JSON value unless an equal one is stored already, and return its index."""
        return self.part_indices.setdefault(to_compact_json(part), len(self.part_indices))

    def add_panel(self, panel: Panel) -> int:
        """Store a panel with its axes and marks, and return its index."""
        x, y = map(self.add_axis, panel.axes)
        marks = [self.add_mark(mark, panel) for mark in panel.marks]
        return self.add_part({"title": panel.title, "x": x, "y": y, "marks": marks})

    def add_axis(self, axis: Axis) -> int:
        """Store an axis with its ticks in axes coordinates, and return its index."""
        ticks = [
            [round(float(axis.to_axes_coordinates(value)), 4), label]
            for value, label in axis.compute_tick_labels().items()
        ]
        return self.add_part({"label": axis.label, "ticks": ticks, "margins": axis.margins})

    def add_mark(self, mark: Mark, panel: Panel) -> int:
        """Store a mark's style and its coordinates in `panel`, and return its index."""
        kind = next(base.__name__ for base in type(mark).__mro__ if base.__module__ == Mark.__module__)
        style = {name: getattr(mark, name) for name in STYLE_FIELDS if hasattr(mark, name)}
        if isinstance(mark, Line):  # the width of Bars is part of their coordinates
            style["width"] = mark.width
        x, y = map(self.add_coordinates, np.broadcast_arrays(*panel.compute_axes_coordinates(mark)))
        return self.add_part({"kind": kind, "colour": to_hex(mark.colour), **style, "x": x, "y": y})

    def add_coordinates(self, coordinates: Array) -> int:
        """Store rows of coordinates as one list with null between the rows, and return its index.

        The list is delta-encoded, which makes it compress far better.
        """
        rows = np.atleast_2d(coordinates)
        joined = np.column_stack([rows, np.full(len(rows), np.nan)]).ravel()[:-1]
        is_finite = np.isfinite(joined)
        deltas = np.full(len(joined), None)
        deltas[is_finite] = np.diff(np.rint(joined[is_finite] * RESOLUTION).astype(int), prepend=0)
        return self.add_part(deltas.tolist())
