"""The structure of the training rows: their sample weights, their groups, and their order in time."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vemlib._utils.arrays import Array
from vemlib.preprocessing import validation
from vemlib.preprocessing.column_encoders import CategoryEncoder, DateEncoder
from vemlib.preprocessing.table_encoder import TableEncoder, convert_to_frame

MIN_INFERRED_GROUP_COUNT = 10  # With fewer distinct inputs, they are the settings of an experiment.
MIN_REPEATED_ROW_FRACTION = 0.1


@dataclass(frozen=True, eq=False)
class RowGroups:
    """A partition of T rows into G groups."""

    labels: NDArray[np.intp]  # (T,), from 0 to G − 1
    sizes: NDArray[np.intp]  # (G,)

    @classmethod
    def from_labels(cls, labels: ArrayLike) -> "RowGroups":
        """Group the rows that have equal `labels`. The groups are numbered in the labels' sorted order."""
        _, indices, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        return cls(indices, sizes)

    def compute_means(self, values: Array) -> Array:
        """Return the mean of `values`, (T,), in each group."""
        return np.bincount(self.labels, values) / self.sizes

    def compute_group_totals(self, values: Array) -> Array:
        """Return, for each row, the sum of `values` over its group."""
        return np.bincount(self.labels, values).astype(float)[self.labels]


@dataclass(frozen=True)
class TimeAxis:
    """The input that orders the rows in time."""

    name: Hashable
    feature_index: int
    periods: tuple[float, ...]  # of the calendar, in days


class TrainingRows(NamedTuple):
    """The arguments of `vemlib.fit` that have one entry for each row, without the rows of weight 0."""

    x: Any
    y: Any
    sample_weight: Array | None
    groups: RowGroups | None
    indices: NDArray[np.intp] | None = None  # of the rows in the original x, if some were removed


def select_training_rows(x: Any, y: Any, sample_weight: Any, groups: Any) -> TrainingRows:
    """Validate `sample_weight` and `groups`. Either may name a column of x, which is then not an input."""
    if sample_weight is None and groups is None:
        return TrainingRows(x, y, None, None)
    frame = convert_to_frame(x)
    x = validation.check_inputs(x) if frame is None else frame
    x, sample_weight = _extract_column(x, sample_weight, "sample_weight")
    x, groups = _extract_column(x, groups, "groups")
    labels = None if groups is None else _parse_group_labels(groups, len(x))
    indices = None
    if sample_weight is not None:
        sample_weight = _parse_sample_weight(sample_weight, len(x))
        if not (is_used := sample_weight > 0).all():
            if not np.isscalar(y):
                y = y if hasattr(y, "iloc") and len(y) == len(x) else validation.check_column(y, "y", len(x))
                y = y[is_used]
            x, sample_weight, indices = x[is_used], sample_weight[is_used], np.flatnonzero(is_used)
            labels = None if labels is None else labels[is_used]
    if labels is not None and len(np.unique(labels)) < 2:
        raise ValueError("groups must have at least 2 distinct labels, but has 1")
    return TrainingRows(
        x, y, sample_weight, None if labels is None else RowGroups.from_labels(labels), indices
    )


def _extract_column(x: Any, option: Any, option_name: str) -> tuple[Any, Any]:
    """If `option` names a column, return x without it, and its cells. Otherwise return both unchanged."""
    if not np.isscalar(option):
        return x, option
    names = list(getattr(x, "columns", []))
    if option not in names:
        raise ValueError(
            f"{option_name} must have one value for each row, or name one of the columns {names!s:.300}, "
            f"not {option!r}"
        )
    return x.drop(columns=option), x[option]


def _parse_sample_weight(sample_weight: Any, row_count: int) -> Array:
    weights = validation.check_column(sample_weight, "sample_weight", row_count)
    validation.check_rows(weights >= 0, weights, "sample_weight must not be negative")
    if not weights.any():
        raise ValueError("sample_weight must have a positive value, but all weights are zero")
    return weights


def _parse_group_labels(groups: Any, row_count: int) -> NDArray[np.intp]:
    """Return an integer for each row's label. A row whose label is missing is a group of its own."""
    import pandas as pd

    labels = np.asarray(groups, dtype=object)
    if labels.shape != (row_count,):
        raise ValueError(
            f"groups must have shape ({row_count},), with one label for each row, not {labels.shape}"
        )
    codes = pd.factorize(labels)[0]
    return np.where(codes < 0, row_count + np.arange(row_count), codes)


def make_row_keys(features: Array) -> NDArray[np.void]:
    """Return the bytes of each row of `features`, (T, N), as a scalar that can be sorted and compared."""
    rows = np.ascontiguousarray(features + 0.0)  # The addition turns −0 into 0.
    return rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel()


def group_identical_rows(features: Array) -> RowGroups | None:
    """Return the groups of rows with identical `features`, or None if there are too few groups or repeats."""
    groups = RowGroups.from_labels(make_row_keys(features))
    repeated_count = groups.sizes[groups.sizes > 1].sum()
    has_repeats = repeated_count >= MIN_REPEATED_ROW_FRACTION * len(features)
    return groups if has_repeats and len(groups.sizes) >= MIN_INFERRED_GROUP_COUNT else None


def find_time_axis(encoder: TableEncoder, time_order: Any) -> TimeAxis | None:
    """Return the input that the option `time_order` of `vemlib.fit` selects, if any."""
    index = _find_time_column(encoder, time_order)
    if index is None:
        return None
    column = encoder.columns[index]
    feature_index = sum(earlier.feature_count for earlier in encoder.columns[:index])
    return TimeAxis(column.name, feature_index, column.periods if isinstance(column, DateEncoder) else ())


def _find_time_column(encoder: TableEncoder, time_order: Any) -> int | None:
    """Return the index in `encoder.columns` of the named input, or of the first date, or of the first sorted input."""
    if time_order is False:
        return None
    candidates = {
        index: column
        for index, column in enumerate(encoder.columns)
        if not isinstance(column, CategoryEncoder)
    }
    if time_order is None or time_order is True:
        matches = [index for index, column in candidates.items() if isinstance(column, DateEncoder)]
        if time_order is None:
            return matches[0] if matches else None
        matches += [index for index in candidates if (np.diff(encoder.values[:, index]) >= 0).all()]
        expected = "True needs an input of dates, or of numbers in increasing order, but x has none"
    else:
        names = {
            index: index if encoder.names is None else column.name for index, column in candidates.items()
        }
        matches = [index for index, name in names.items() if np.isscalar(time_order) and name == time_order]
        expected = (
            f"must be None, True, False or one of {list(names.values())!s:.300}, not {time_order!r:.100}"
        )
    if not matches:
        raise ValueError(f"time_order {expected}")
    return matches[0]
