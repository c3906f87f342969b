"""Encoders for numeric, date and categorical columns of a data frame.

An encoder converts a column's cells to one *value* per row, and those values to *features*. A value is a number,
the days since 1970, or the index of a category's level. NaN denotes a missing cell.
"""

import re
import warnings
from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass, replace
from enum import StrEnum
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from vemlib._utils.arrays import Array
from vemlib.preprocessing import validation
from vemlib.preprocessing.parsing.cells import is_missing_value
from vemlib.preprocessing.parsing.type_inference import ColumnFormat, ColumnKind, infer_column_format

if TYPE_CHECKING:
    import pandas as pd

UNSEEN_LEVEL = -1  # the value of a level that does not occur in the training rows
# A model needs this many training rows of a kind, such as rows with a missing cell, to learn their variance.
MIN_EXAMPLE_COUNT = 20
MIN_MISSINGNESS_Z_SCORE = 3  # for missing cells to count as informative about the target
MIN_REPEATED_FRACTION = 0.1  # If fewer rows share their label with another row, the labels are identifiers.
SECONDS_PER_DAY = 86_400
PERIOD_DAYS = {"time of day": 1.0, "weekday": 7.0, "season": 365.2425}
IDENTIFIER_NAME = re.compile(r"(.*[\W_])?(id|uuid)")
ROW_COUNTER_NAME = re.compile(r"(.*[\W_])?(no\.?|nr\.?)|#|row|rownames|index|unnamed: \d+|\(column 1\)")


class ExclusionReason(StrEnum):
    """Why a column is not used as an input. Each value is display text that completes "The column is ..."."""

    EMPTY = "empty"
    IDENTIFIER = "an id"
    UNIQUE_TEXT = "an id, or free text"
    TARGET = "the target"


@dataclass(frozen=True, eq=False)
class NumericEncoder:
    """The encoder of numbers, booleans and durations: median imputation with a missing-value indicator."""

    name: Hashable
    fill_value: float = 0.0  # the median of the training rows
    missing_count: int = 0  # the number of missing cells in the training rows
    text_format: ColumnFormat | None = None  # the format of the training cells, if they were text
    type_description: str = "numbers"  # the column's type, for display only
    _: KW_ONLY
    kind: ColumnKind = ColumnKind.NUMBER  # Durations are NUMBER, and categories are TEXT.
    invalid_labels: frozenset[str] = frozenset()  # text in the training rows that could not be parsed
    has_informative_missingness: bool = False  # as when a missing pool size means that there is no pool

    @property
    def feature_count(self) -> int:
        """The number of features, F, that `encode` returns."""
        return self.encode(np.zeros(0)).shape[1]

    @property
    def description(self) -> str:
        """The column's type and its number of missing cells, for display."""
        return (
            f"{self.type_description}; {self.missing_count:,} missing"
            if self.missing_count
            else self.type_description
        )

    def parse_cells(self, cells: "pd.Series") -> Array:
        """Convert `cells` to floats of shape (T,), with NaN for a missing cell and durations in days."""
        cells = cells.infer_objects()
        if cells.dtype.kind == "m":
            return cells.dt.total_seconds().to_numpy(float, na_value=np.nan) / SECONDS_PER_DAY
        if cells.dtype.kind in "biuf":
            values = cells.to_numpy(float, na_value=np.nan)
        else:
            values = self._parse_text(cells, (ColumnKind.NUMBER, ColumnKind.BOOLEAN))
        limit = validation.MAX_MAGNITUDE
        requirement = f"column {self.name!r} must be finite and at most {limit:g} in absolute value"
        validation.check_rows(~(np.abs(values) > limit), values, requirement)
        return values

    def encode(self, values: Array) -> Array:
        """Return the features, of shape (T, F), for `values` of shape (T,)."""
        is_missing = np.isnan(values)
        features = self._expand_values(np.where(is_missing, self.fill_value, values))
        return np.column_stack([*features, is_missing] if self.missing_count else features)

    def needs_imputation(self, values: Array) -> NDArray[np.bool_]:
        """Return a mask of the missing or unseen `values` for which the training rows have too few examples."""
        is_missingness_learnt = self.missing_count >= MIN_EXAMPLE_COUNT or self.has_informative_missingness
        return np.isnan(values) & (not is_missingness_learnt)

    def fit_missingness(self, values: Array, target_ranks: Array) -> "NumericEncoder":
        """Return a copy that records whether rows with missing `values` have unusually high or low targets.

        This is a rank-sum test. `target_ranks` are scaled to the range from 0 to 1.
        """
        rank_sum = np.sum(target_ranks[np.isnan(values)] - 0.5)
        standard_error = np.sqrt(
            self.missing_count / 12
        )  # Under the null hypothesis, each term has variance 1/12.
        is_informative = bool(abs(rank_sum) > MIN_MISSINGNESS_Z_SCORE * standard_error)
        return replace(self, has_informative_missingness=is_informative)

    def _expand_values(self, values: Array) -> list[Array]:
        """Return the feature columns, apart from the missing-value indicator, for imputed `values`."""
        return [values]

    def _parse_text(self, cells: "pd.Series", accepted_kinds: tuple[ColumnKind, ...]) -> np.ndarray:
        """Parse `cells` in the format of the training cells or, if those were not text, in an inferred format."""
        codes, labels = _factorize_labels(cells)
        column_format = self.text_format or infer_column_format(labels)
        # The extra last element is the value for code -1, which is a missing cell.
        if column_format.kind in accepted_kinds and not column_format.ambiguity:
            label_values = column_format.parse([*labels, ""])
        else:
            label_values = np.full(len(labels) + 1, np.nan)
        if ColumnKind.NUMBER in accepted_kinds:
            for index, cell in enumerate(cells.factorize()[1]):
                if isinstance(cell, Real):
                    label_values[index] = cell
        for index in np.flatnonzero(np.isnan(label_values[:-1])).tolist():
            if not is_missing_value(labels[index]) and labels[index] not in self.invalid_labels:
                self._report_invalid_cell(labels[index], int(np.argmax(codes == index)), accepted_kinds[0])
                break
        return label_values[codes]

    def _report_invalid_cell(self, cell: str, row_index: int, expected_kind: ColumnKind) -> None:
        """Warn about an invalid `cell` if the training cells were text, and otherwise raise a `ValueError`."""
        message = f"column {self.name!r} must hold {expected_kind}s, but row {row_index} has {cell!r:.40}"
        if not self.text_format:
            raise ValueError(message)
        warnings.warn(
            f"{message}, which does not match the format of the training rows. It is treated as missing",
            stacklevel=3,
        )


@dataclass(frozen=True, eq=False)
class DateEncoder(NumericEncoder):
    """The encoder of dates: the days since 1970 in local time, and the phase within each of the `periods`."""

    periods: tuple[float, ...] = ()  # in days
    time_zone: Any = None

    def parse_cells(self, cells: "pd.Series") -> Array:
        """Convert `cells` to the days since 1970 in the training rows' time zone, with NaN for a missing cell."""
        cells = _normalise_dtype(cells)
        if cells.dtype.kind != "M":
            timestamps = self._parse_text(cells, (ColumnKind.DATE,))
        elif cells.dt.tz:
            timestamps = cells.dt.tz_convert(self.time_zone or cells.dt.tz).dt.tz_localize(None).to_numpy()
        else:
            timestamps = cells.to_numpy()
        return (timestamps.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "D")

    def _expand_values(self, values: Array) -> list[Array]:
        """Return the days since 1970, followed by their phase within each period."""
        return [values, *(np.round(values % period, 6) for period in self.periods)]


@dataclass(frozen=True, eq=False)
class CategoryEncoder(NumericEncoder):
    """The one-hot encoder of a categorical column. Its `fill_value` is the index of the most frequent level."""

    levels: tuple[str, ...] = ()

    def parse_cells(self, cells: "pd.Series") -> Array:
        """Return each cell's index in `levels`, with UNSEEN_LEVEL for a new level and NaN for a missing cell.

        Matching ignores case, unless two of the levels differ only in case.
        """
        codes, labels = _factorize_labels(cells)
        exact_indices = {level: index for index, level in enumerate(self.levels)}
        caseless_indices = {level.casefold(): index for index, level in enumerate(self.levels)}
        if len(caseless_indices) < len(self.levels):
            caseless_indices = {}
        indices = [
            exact_indices.get(label, caseless_indices.get(label.casefold(), UNSEEN_LEVEL))
            if label
            else np.nan
            for label in labels
        ]
        return np.array([*indices, np.nan])[codes]

    def encode(self, values: Array) -> Array:
        """Return one indicator feature per level, or only one for two levels without missing cells."""
        is_binary = len(self.levels) == 2 and not self.missing_count
        return 1.0 * (values[:, None] == np.arange(1 if is_binary else len(self.levels)))

    def needs_imputation(self, values: Array) -> NDArray[np.bool_]:
        """Return a mask of the unseen levels, and of missing cells if the training rows have too few."""
        return super().needs_imputation(values) | (values == UNSEEN_LEVEL)


def infer_column_encoder(
    name: Hashable, cells: "pd.Series", is_only_column: bool = False
) -> NumericEncoder | ExclusionReason:
    """Return an encoder fitted to `cells`, or the reason why the column cannot be an input.

    `is_only_column` means that this is the only column, so that numbers are never excluded as identifiers.
    """
    if cells.dtype.kind == "c":
        raise ValueError(f"column {name!r} must hold real numbers, not {cells.dtype}: convert it first")
    cells = _normalise_dtype(cells)
    encoder = _create_encoder(name, cells)
    values = encoder.parse_cells(cells)
    present = values[~np.isnan(values)]
    if not len(present):
        return ExclusionReason.EMPTY
    encoder = replace(encoder, fill_value=float(np.median(present)), missing_count=len(values) - len(present))
    if isinstance(encoder, CategoryEncoder):
        return _fit_category_encoder(encoder, present)
    if isinstance(encoder, DateEncoder):
        return _fit_date_encoder(encoder, present, getattr(cells.dtype, "tz", None))
    if not is_only_column and _is_identifier(name, present):
        return ExclusionReason.IDENTIFIER
    return encoder


def _create_encoder(name: Hashable, cells: "pd.Series") -> NumericEncoder:
    """Return an encoder of the class that suits the dtype of `cells`, without its statistics."""
    match cells.dtype.kind:
        case "O":
            return _create_text_encoder(name, cells)
        case "M":
            return DateEncoder(name, type_description="dates", kind=ColumnKind.DATE)
        case "m":
            return NumericEncoder(name, type_description="durations, in days")
        case "b":
            return NumericEncoder(name, type_description="True or False", kind=ColumnKind.BOOLEAN)
        case _:
            return NumericEncoder(name)


def _create_text_encoder(name: Hashable, cells: "pd.Series") -> NumericEncoder:
    """Return an encoder that parses the text as numbers, booleans or dates, or else treats it as categories."""
    codes, labels = _factorize_labels(cells)
    levels = sorted(set(labels) - {""})
    if cells.dtype.name != "category":
        column_format = infer_column_format(np.array(labels, object)[codes[codes >= 0]].tolist())
        if column_format.kind is not ColumnKind.TEXT:
            return _create_parsing_encoder(name, levels, column_format)
    noun = "categories" if len(levels) > 1 else "category"
    return CategoryEncoder(
        name, type_description=f"{len(levels):,} {noun}", kind=ColumnKind.TEXT, levels=tuple(levels)
    )


def _create_parsing_encoder(name: Hashable, labels: list[str], column_format: ColumnFormat) -> NumericEncoder:
    """Return an encoder that parses text in `column_format`. `labels` are the column's distinct cells."""
    if column_format.ambiguity:
        raise ValueError(
            f"column {name!r} is text such as {labels[0]!r}, which can be parsed in two ways. Convert it, or "
            f"read the file with vemlib.datasets.read_frame and its option {column_format.ambiguity}="
        )
    invalid_labels = [
        label
        for label, is_nan in zip(labels, np.isnan(column_format.parse(labels)), strict=True)
        if is_nan and not is_missing_value(label)
    ]
    description = column_format.description
    if invalid_labels:
        description += f", in which cells such as {invalid_labels[0]!r:.20} count as missing"
    encoder_class = DateEncoder if column_format.kind is ColumnKind.DATE else NumericEncoder
    return encoder_class(
        name,
        text_format=column_format,
        type_description=description,
        kind=column_format.kind,
        invalid_labels=frozenset(invalid_labels),
    )


def _fit_category_encoder(encoder: CategoryEncoder, values: Array) -> CategoryEncoder | ExclusionReason:
    """Set the fill value to the most frequent level, or exclude the column if too few levels are repeated."""
    counts = np.bincount(values.astype(int))
    if len(counts) > 2 and counts[counts > 1].sum() < MIN_REPEATED_FRACTION * len(values):
        return ExclusionReason.UNIQUE_TEXT
    return replace(encoder, fill_value=float(counts.argmax()))


def _fit_date_encoder(encoder: DateEncoder, days: Array, time_zone: Any) -> DateEncoder:
    """Return a copy of `encoder` with `time_zone`, and with the calendar periods that `days` cover."""
    periods = {name: period for name, period in PERIOD_DAYS.items() if _covers_period(days, period)}
    description = (
        f"{encoder.type_description}, with {' and '.join(periods)}" if periods else encoder.type_description
    )
    return replace(
        encoder, type_description=description, periods=tuple(periods.values()), time_zone=time_zone
    )


def _is_identifier(name: Hashable, values: Array) -> bool:
    """Return whether `values` are unique integers in a column that is named like an ID or a row counter.

    The name is required because unique integers can also be days or years.
    """
    normalised_name = re.sub("(?<=[a-z])(?=[A-Z])", " ", str(name)).casefold()  # splits "customerId"
    is_row_counter = ROW_COUNTER_NAME.fullmatch(normalised_name) and np.ptp(values) < 3 * len(values)
    if not (IDENTIFIER_NAME.fullmatch(normalised_name) or is_row_counter):
        return False
    return bool((values % 1 == 0).all() and len(np.unique(values)) == len(values))


def _covers_period(days: Array, period: float) -> bool:
    """Return whether `days` span more than 1.5 periods and fall in at least 3 of 24 phase bins."""
    return bool(np.ptp(days) > 1.5 * period and len(np.unique(np.round(24 * days / period) % 24)) >= 3)


def _factorize_labels(cells: "pd.Series") -> tuple[NDArray[np.intp], list[str]]:
    """Return each cell's index among the distinct cells (-1 if missing), and the distinct cells as text."""
    try:
        codes, distinct_cells = cells.factorize()
    except TypeError:
        raise ValueError(
            f"column {cells.name!r} holds lists or other unhashable objects, but must hold one scalar per cell"
        ) from None
    return codes, [_format_label(cell) for cell in distinct_cells]


def _format_label(cell: object) -> str:
    """Return `cell` as stripped text, such that 2 and 2.0 give the same label."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _normalise_dtype(cells: "pd.Series") -> "pd.Series":
    """Convert periods and date objects to datetime64, and other objects to the most specific dtype."""
    import pandas as pd

    if isinstance(cells.dtype, pd.PeriodDtype):
        return cells.dt.to_timestamp()
    if cells.dtype.kind == "O" and pd.api.types.infer_dtype(cells) in ("date", "datetime"):
        if any(getattr(cell, "tzinfo", None) for cell in cells):
            return pd.to_datetime(cells.infer_objects(), utc=True)
        return pd.Series(np.array(cells.astype(object).where(cells.notna(), None), dtype="datetime64[us]"))
    return cells.infer_objects()
