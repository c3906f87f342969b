"""Fit an encoder to each column of the training inputs, and apply the encoders by name to new rows."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vemlib._utils.arrays import Array, iter_blocks
from vemlib.preprocessing import validation
from vemlib.preprocessing.column_encoders import (
    UNSEEN_LEVEL,
    CategoryEncoder,
    ExclusionReason,
    NumericEncoder,
    infer_column_encoder,
)
from vemlib.preprocessing.imputation import (
    IMPUTATION_COUNT,
    PredictionT,
    find_nearest_donors,
    pool_imputations,
)
from vemlib.preprocessing.target_encoding import fit_target_encoders, needs_target_encoding

if TYPE_CHECKING:
    import pandas as pd

MAX_DONOR_COUNT = 1000  # the number of training rows from which imputed values are drawn
IMPUTATION_BLOCK_SIZE = 4096  # rows


@dataclass(frozen=True, eq=False)
class TableEncoder:
    """The training data, and an encoder for each of its C input columns.

    `vemlib.preprocessing.column_encoders` defines *values* and *features*.
    """

    columns: tuple[NumericEncoder, ...]  # the encoders of the columns that are used
    values: Array  # (T, C)
    y: Array  # (T,)
    y_name: str = "y"
    names: tuple[Hashable, ...] | None = None  # all column names of the data frame; None if x was an array
    excluded_columns: tuple[
        tuple[Hashable, ExclusionReason], ...
    ] = ()  # the excluded columns, apart from the target
    target_columns: tuple[Hashable, ...] = ()  # the name of the data frame's column that is y, if any

    @classmethod
    def from_table(cls, x: Any, y: Any) -> tuple["TableEncoder", Array]:
        """Validate x and y, and return the fitted encoder and the training features, of shape (T, N).

        x is an array or a table. y holds the targets or, if x is a table, may name one of its columns.
        """
        frame = convert_to_frame(x)
        if frame is None:
            return cls._from_array(x, y)
        return cls._from_frame(frame, _resolve_target_column(y, frame))

    @classmethod
    def _from_array(cls, x: ArrayLike, y: Any) -> tuple["TableEncoder", Array]:
        """Return an encoder that uses each column of x unchanged, and x with shape (T, N)."""
        values = validation.check_inputs(x)
        names = [f"x[:, {index}]" for index in range(values.shape[1])] if values.shape[1] > 1 else ["x"]
        targets = validation.check_column(y, "y", len(values))
        return cls(tuple(map(NumericEncoder, names)), values, targets, _get_target_name(y)), values

    @classmethod
    def _from_frame(cls, frame: "pd.DataFrame", y: Any) -> tuple["TableEncoder", Array]:
        """Return an encoder for the usable columns of `frame`, and the training features."""
        targets = _parse_targets(y, frame)
        is_single_column = frame.shape[1] == 1
        inferred = {
            name: infer_column_encoder(name, cells, is_single_column) for name, cells in frame.items()
        }
        target_label = getattr(y, "name", None)
        target_columns: tuple[Hashable, ...] = ()
        if target_label in inferred and _leaks_target(inferred[target_label], frame[target_label], targets):
            target_columns = (target_label,)
            del inferred[target_label]

        excluded = tuple(
            (name, reason) for name, reason in inferred.items() if isinstance(reason, ExclusionReason)
        )
        encoders = [encoder for encoder in inferred.values() if isinstance(encoder, NumericEncoder)]
        if not encoders:
            reasons = _describe_exclusions(excluded, target_columns)
            raise ValueError(f"x has no column to learn from: {reasons:.300}")
        values = np.column_stack([encoder.parse_cells(frame[encoder.name]) for encoder in encoders])
        fitted, features = _fit_to_targets(encoders, values, targets)
        y_name, names = _get_target_name(y), tuple(frame.columns)
        return cls(fitted, values, targets, y_name, names, excluded, target_columns), features

    @property
    def typical_values(self) -> Array:
        """The median or most frequent level of each column, with shape (C,)."""
        if self.names is None:
            return np.median(self.values, axis=0)
        return np.array([encoder.fill_value for encoder in self.columns])

    def parse_rows(self, x: Any, name: str = "x") -> Array:
        """Return the values, (T, C), of new rows. Match a table's columns by name, and an array's by position.

        `name` is the name of the argument in error messages.
        """
        if self._is_single_row(x):
            x = x.to_dict()
        frame = convert_to_frame(x, name) if hasattr(x, "columns") or isinstance(x, Mapping) else None
        if self.names is None:
            values = validation.check_inputs(x if frame is None else frame, name)
            if values.shape[1] != len(self.columns):
                raise ValueError(f"{name} must have shape (T, {len(self.columns)}), not {np.shape(x)}")
            return values
        return self._parse_frame(self._label_columns(x, name) if frame is None else frame, name)

    def predict(self, values: Array, model: Callable[[Array], PredictionT]) -> PredictionT:
        """Encode `values` and apply `model` to the features, marginalising over missing cells and unseen levels."""
        if self.names is None:
            return model(values)
        prediction = model(self.encode(values))
        is_unknown = np.column_stack(
            [encoder.needs_imputation(column) for encoder, column in zip(self.columns, values.T, strict=True)]
        )
        incomplete_rows = np.flatnonzero(is_unknown.any(axis=1))
        for block in iter_blocks(len(incomplete_rows), IMPUTATION_BLOCK_SIZE):
            rows = incomplete_rows[block]
            imputations = self._impute_from_donors(values[rows], is_unknown[rows])
            variance_inflation = self._impute_unseen_levels(imputations, values[rows], is_unknown[rows])
            imputed = model(self.encode(np.concatenate(imputations)))
            prediction = pool_imputations(prediction, rows, imputed, variance_inflation)
        return prediction

    def encode(self, values: Array) -> Array:
        """Encode `values`, of shape (T, C), as the model's features, of shape (T, N)."""
        return np.hstack(
            [encoder.encode(column) for encoder, column in zip(self.columns, values.T, strict=True)]
        )

    def _is_single_row(self, x: Any) -> bool:
        """Return whether x is a Series that is indexed by column name, and so is one row of a data frame."""
        first_name = self.columns[0].name
        return hasattr(x, "to_frame") and isinstance(first_name, str) and first_name in x

    def _parse_frame(self, frame: "pd.DataFrame", name: str) -> Array:
        """Return the values, (T, C), of the input columns of `frame`."""
        if missing_names := [encoder.name for encoder in self.columns if encoder.name not in frame.columns]:
            raise ValueError(f"{name} lacks the columns {missing_names}. It has {list(frame.columns)!s:.300}")
        return np.column_stack([encoder.parse_cells(frame[encoder.name]) for encoder in self.columns])

    def _label_columns(self, x: ArrayLike, name: str) -> "pd.DataFrame":
        """Convert an array or list to a data frame with the training columns, with or without the target."""
        import pandas as pd

        cells = np.atleast_1d(np.asarray(x, dtype=None if hasattr(x, "dtype") else object))
        if cells.ndim == 1:
            cells = cells[:, None]
        all_names = self.names or ()
        input_names = [column_name for column_name in all_names if column_name not in self.target_columns]
        for names in (input_names, all_names):
            if cells.shape[1:] == (len(names),) and len(cells):
                return pd.DataFrame(cells, columns=pd.Index(names))
        raise ValueError(
            f"{name} must be a data frame, or have shape (T, {len(input_names)}), not {np.shape(x)}"
        )

    def _impute_from_donors(self, values: Array, is_unknown: NDArray[np.bool_]) -> Array:
        """Return IMPUTATION_COUNT copies of `values`, with unknown entries taken from similar training rows."""
        imputations = np.tile(values, (IMPUTATION_COUNT, 1, 1))
        donors = self.values[np.random.default_rng(0).permutation(len(self.values))[:MAX_DONOR_COUNT]]
        feature_counts = [encoder.feature_count for encoder in self.columns]
        donor_features, recipient_features = self.encode(donors), self.encode(values)
        patterns, pattern_indices = np.unique(is_unknown, axis=0, return_inverse=True)
        for pattern_index, pattern in enumerate(patterns):
            rows = np.flatnonzero(pattern_indices.ravel() == pattern_index)
            missing_counts = np.isnan(donors[:, pattern]).sum(axis=1)
            eligible = np.flatnonzero(missing_counts == missing_counts.min())
            nearest = find_nearest_donors(
                donor_features[eligible], recipient_features[rows], np.repeat(pattern, feature_counts)
            )
            imputations[:, rows] = np.where(pattern, donors[eligible[nearest]], values[rows])
        return imputations

    def _impute_unseen_levels(
        self, imputations: Array, values: Array, is_unknown: NDArray[np.bool_]
    ) -> Array:
        """Overwrite unseen levels in `imputations` with known levels, and return each row's variance inflation.

        An unseen level need not resemble the levels of similar rows. It is a new draw from the population of the
        L known levels, so its variance is (L + 1) / (L − 1) times theirs, as for any new draw from a Gaussian.
        """
        variance_inflation = np.ones(len(values))
        for index, encoder in enumerate(self.columns):
            if isinstance(encoder, CategoryEncoder):
                is_unseen = is_unknown[:, index] & (values[:, index] == UNSEEN_LEVEL)
                level_count = len(encoder.levels)
                permutation = np.random.default_rng(index).permutation(max(level_count, IMPUTATION_COUNT))
                imputations[:, is_unseen, index] = permutation[:IMPUTATION_COUNT, None] % level_count
                factor = (level_count + 1) / max(level_count - 1, 1)
                variance_inflation[is_unseen] = np.maximum(variance_inflation[is_unseen], factor)
        return variance_inflation


def convert_to_frame(x: Any, name: str = "x") -> Any:
    """Return a data frame, a Series or a mapping of columns as a pandas DataFrame, and anything else as None."""
    if not (hasattr(x, "columns") or hasattr(x, "to_frame") or isinstance(x, Mapping)):
        return None
    frame = _convert_to_pandas(x)
    if frame.columns.has_duplicates:
        duplicate_name = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"{name} has more than one column called {duplicate_name!r}")
    if 0 in validation.check_array_size(frame.shape, name):
        raise ValueError(f"{name} is empty: it has shape {frame.shape}, but needs a row and a column")
    return frame


def _convert_to_pandas(table: Any) -> "pd.DataFrame":
    """Convert a mapping, a Series or a data frame of another library, such as Polars, to a pandas DataFrame."""
    import pandas as pd

    if isinstance(table, Mapping):
        return pd.DataFrame(table, index=None if any(map(np.ndim, table.values())) else [0])
    if not hasattr(table, "columns"):
        table = table.to_frame(name="x" if table.name is None else table.name)
    if isinstance(table, pd.DataFrame):
        return table
    return pd.DataFrame({column: np.asarray(table[column]) for column in table.columns})


def _resolve_target_column(y: Any, frame: "pd.DataFrame") -> Any:
    """Return the column of `frame` that y names, or y itself if it is not a column name."""
    if np.isscalar(y) and y in frame.columns:
        return frame[y]
    if isinstance(y, str):
        raise ValueError(f"y, as a column's name, must be one of {list(frame.columns)!s:.300}, not {y!r}")
    return y


def _get_target_name(y: Any) -> str:
    """Return the name of y if it is a named Series, and otherwise "y"."""
    name = getattr(y, "name", None)
    return "y" if name is None else str(name)


def _describe_exclusions(
    excluded: tuple[tuple[Hashable, ExclusionReason], ...], target_columns: tuple[Hashable, ...]
) -> str:
    """Return text that gives the reason for excluding each column, for an error message."""
    reasons = [*excluded, *((name, ExclusionReason.TARGET) for name in target_columns)]
    return "; ".join(f"{name!r} is {reason}" for name, reason in reasons)


def _parse_targets(y: Any, frame: "pd.DataFrame") -> Array:
    """Return y as one float per row of `frame`. A Series may hold formatted numbers, such as $1,200.50."""
    if hasattr(y, "to_frame"):
        _check_index_order(y, frame)
        encoder = infer_column_encoder("y", y, is_only_column=True) if y.dtype.kind == "O" else None
        if type(encoder) is NumericEncoder and not encoder.invalid_labels:
            y = encoder.parse_cells(y)
        if missing_count := int(np.isnan(y).sum() if isinstance(y, np.ndarray) else y.isna().sum()):
            raise ValueError(
                f"y must not have missing values, but has {missing_count:,}. Fit the other rows, as "
                "table.dropna(subset=target) gives them, and then predict these"
            )
    return validation.check_column(y, "y", len(frame))


def _check_index_order(y: "pd.Series", frame: "pd.DataFrame") -> None:
    """Raise a `ValueError` if the index of y is a permutation of the index of `frame`."""
    if len(y) == len(frame) and not y.index.equals(frame.index) and set(y.index) == set(frame.index):
        raise ValueError(
            "x and y have the same index in different orders. Pair them by label with y.loc[x.index], "
            "or by position with y.to_numpy()"
        )


def _leaks_target(encoder: NumericEncoder | ExclusionReason, cells: "pd.Series", y: Array) -> bool:
    """Return whether y is a monotonic function of `cells`, as y = log(price) is of price.

    A column that merely has the same name as y, such as the previous day's price, is a valid input.
    """
    if isinstance(encoder, ExclusionReason):
        return False
    differences = np.diff(y[np.argsort(encoder.parse_cells(cells))])
    return bool((differences >= 0).all() or (differences <= 0).all())


def _fit_to_targets(
    encoders: list[NumericEncoder], values: Array, y: Array
) -> tuple[tuple[NumericEncoder, ...], Array]:
    """Fit the parts of `encoders` that depend on y, and return the new encoders and the training features.

    Those parts are the test for informative missingness, and the target encoding of high-cardinality columns.
    """
    ordered = np.sort(y)
    ranks = (np.searchsorted(ordered, y, "left") + np.searchsorted(ordered, y, "right")) / (2 * len(y))
    encoders = [
        encoder.fit_missingness(column, ranks) for encoder, column in zip(encoders, values.T, strict=True)
    ]
    high_cardinality: dict[int, CategoryEncoder] = {}
    others: dict[int, NumericEncoder] = {}
    for index, encoder in enumerate(encoders):
        if isinstance(encoder, CategoryEncoder) and needs_target_encoding(encoder, len(y)):
            high_cardinality[index] = encoder
        else:
            others[index] = encoder

    feature_count = sum(encoder.feature_count for encoder in others.values())
    validation.check_array_size((len(y), feature_count), "x, after one-hot encoding,")
    features = {index: encoder.encode(values[:, index]) for index, encoder in others.items()}
    if high_cardinality:
        other_features = np.hstack([values[:, :0], *features.values()])
        results = fit_target_encoders(
            list(high_cardinality.values()), values[:, list(high_cardinality)], other_features, y, ranks
        )
        for index, result in zip(high_cardinality, results, strict=True):
            encoders[index], features[index] = result
    return tuple(encoders), np.hstack([features[index] for index in range(len(encoders))])
