"""Parse an uploaded table, describe its columns, and choose the default target and inputs."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from vemlib.datasets import Table, read_table
from vemlib.preprocessing.column_encoders import CategoryEncoder, ExclusionReason, infer_column_encoder

MAX_FILE_BYTES = 10_000_000
MIN_ROW_COUNT = 8
MAX_ROW_COUNT = 100_000
MAX_COLUMN_COUNT = 200
MIN_NON_MISSING_FRACTION = 0.2  # a column with fewer values is reported as nearly empty
ID_NAME_PATTERN = re.compile(r"(?i:(^|[\W_])id([\W_]|$))|ID$|[a-z]Id$")


@dataclass(frozen=True)
class ColumnInfo:
    """The description of one column in the page's list of inputs.

    Attributes
    ----------
    description : str
        How the column was parsed, or why it cannot be used.
    usable : bool
        Whether the column can be an input.
    warning : str
        Why a usable column is not selected by default, or "".
    distinct_number_count : int
        The number of distinct values of a numeric column, and 0 for any other column.
    """

    description: str
    usable: bool = False
    warning: str = ""
    distinct_number_count: int = 0

    @property
    def note(self) -> str:
        """The text that is displayed next to the column's name."""
        return "; ".join(filter(None, [self.description, self.warning]))


@dataclass(frozen=True, eq=False)
class UploadedTable:
    """An uploaded file after parsing."""

    name: str
    reader_options: dict[str, Any]  # keyword arguments of `read_table`
    table: Table
    frame: Any  # a pandas DataFrame of the columns that could be parsed
    columns: dict[str, ColumnInfo]

    @classmethod
    def from_bytes(cls, name: str, content: bytes | None, **reader_options: Any) -> "UploadedTable":
        """Parse a file and check its size. `content` is None if the file was too large for the browser to send."""
        if content is None or len(content) > MAX_FILE_BYTES:
            raise ValueError(f"the file {name!r} exceeds the limit of {MAX_FILE_BYTES // 10**6} MB")
        table = read_table(content, **reader_options)
        row_count, column_count = len(table.row_numbers), len(table.names)
        if not MIN_ROW_COUNT <= row_count <= MAX_ROW_COUNT or not 2 <= column_count <= MAX_COLUMN_COUNT:
            raise ValueError(
                f"this page accepts {MIN_ROW_COUNT} to {MAX_ROW_COUNT:,} rows and 2 to {MAX_COLUMN_COUNT} columns, "
                f"but the file has {row_count:,} rows and {column_count:,} columns. In Python, use vemlib.fit"
            )
        frame = table.frame([column for column in table.names if column not in table.faults])
        columns = {column: _describe_column(column, table, frame) for column in table.names}
        return cls(name, reader_options, table, frame, columns)

    @property
    def target_candidates(self) -> list[str]:
        """The numeric columns. Those with a parse error are included, so that selecting one displays the error."""
        return [
            name
            for name, column in self.columns.items()
            if column.distinct_number_count or name in self.table.numeric_names
        ]

    @property
    def default_target(self) -> str | None:
        """The last target candidate, preferring those that have no warning and more than two distinct values.

        A column with a parse error has top priority too, so that it is not skipped silently.
        """

        def get_priority(name: str) -> tuple[bool, bool]:
            if name in self.table.faults:
                return True, True
            column = self.columns[name]
            return column.usable and not column.warning, column.distinct_number_count > 2

        return max(reversed(self.target_candidates), key=get_priority, default=None)

    def select_default_inputs(self, target: str | None) -> list[str]:
        """Return the usable columns other than `target` that have no warning.

        If every one has a warning, return them all: row numbers, for example, may represent time.
        """
        usable_names = [name for name, column in self.columns.items() if column.usable and name != target]
        return [name for name in usable_names if not self.columns[name].warning] or usable_names


def _describe_column(name: str, table: Table, frame: Any) -> ColumnInfo:
    """Return how the column `name` would be encoded as an input, or why it cannot be one."""
    if name in table.faults:
        return ColumnInfo(table.faults[name])
    try:
        encoder = infer_column_encoder(name, frame[name])
    except ValueError as error:
        return ColumnInfo(str(error))
    if isinstance(encoder, ExclusionReason):
        return ColumnInfo(encoder)
    description = encoder.description
    if not isinstance(encoder, CategoryEncoder):
        description = description.replace(encoder.type_description, table.readings[name])
    values = encoder.parse_cells(frame[name])
    is_numeric = frame[name].dtype.kind in "fiu"
    return ColumnInfo(
        description,
        usable=True,
        warning=_find_warning(name, values, is_numeric, has_missing=bool(encoder.missing_count)),
        distinct_number_count=len(np.unique(values[~np.isnan(values)])) if is_numeric else 0,
    )


def _find_warning(name: str, values: np.ndarray, is_numeric: bool, has_missing: bool) -> str:
    """Return why a column is unlikely to be a useful input, or "". NaN marks a missing value."""
    present_values = np.sort(values[~np.isnan(values)])
    if len(present_values) < max(MIN_NON_MISSING_FRACTION * len(values), 3):
        return "nearly empty"
    if len(np.unique(present_values)) == 1 and not has_missing:
        return "the same in every row"
    if is_numeric and (present_values % 1 == 0).all():
        if _are_row_numbers(present_values, row_count=len(values)):
            return "row numbers"
        if ID_NAME_PATTERN.search(name):
            return "perhaps an id"
    return ""


def _are_row_numbers(sorted_integers: np.ndarray, row_count: int) -> bool:
    """Return whether the integers are consecutive, one per row, and not plausible as calendar years."""
    are_years = sorted_integers[0] >= 1700 and sorted_integers[-1] <= 2100
    return not are_years and len(sorted_integers) == row_count and bool((np.diff(sorted_integers) == 1).all())
