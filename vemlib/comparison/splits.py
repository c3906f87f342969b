"""Cross-validation folds that respect the structure of the rows: shuffled, by group, or in time order."""

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vemlib._utils.arrays import Array
from vemlib.likelihoods import LIKELIHOODS
from vemlib.methods.committee.time_series import has_serial_correlation
from vemlib.preprocessing import validation
from vemlib.preprocessing.column_encoders import CategoryEncoder, ExclusionReason, infer_column_encoder
from vemlib.preprocessing.row_structure import RowGroups, find_time_axis
from vemlib.preprocessing.scaling import standardise
from vemlib.preprocessing.table_encoder import TableEncoder

RowIndices = NDArray[np.intp]
MIN_TRAINING_ROW_COUNT = 5
TIME_BATCH_COUNT = 20  # batches of consecutive rows, whose mean scores are treated as independent


class Split(NamedTuple):
    """The training and test rows of one fold."""

    train: RowIndices
    test: RowIndices


class SplitPlan(NamedTuple):
    """The folds of a comparison."""

    splits: list[Split]
    batches: RowIndices  # for each test row, in the order of `splits`: the batches' scores are independent
    description: str  # how the rows were divided, or "" if at random


def plan_splits(order: RowIndices | None, groups: RowGroups, fold_count: int, seed: int) -> SplitPlan:
    """Return forward folds for rows in the time `order`, or if that is None, random folds of whole `groups`."""
    row_count = len(groups.labels)
    if order is not None:
        blocks = np.array_split(order, min(1 + fold_count, row_count + 1))
        splits = list(_iterate_splits(blocks, fold_count, is_forward=True))
        test_count = row_count - len(blocks[0])
        batches = np.arange(test_count) * min(TIME_BATCH_COUNT, test_count) // test_count
        return SplitPlan(splits, batches, "in time order")

    group_count = len(groups.sizes)
    has_groups = group_count < row_count
    if has_groups and group_count < fold_count:
        raise ValueError(f"folds is {fold_count}, but there are only {group_count} groups")
    ranks = np.argsort(np.random.default_rng(seed).permutation(group_count))[groups.labels]
    shuffled_rows = np.argsort(ranks, kind="stable")
    rank_blocks = np.array_split(np.arange(group_count), min(fold_count, group_count + 1))
    boundaries = np.searchsorted(ranks[shuffled_rows], np.cumsum([len(block) for block in rank_blocks[:-1]]))
    splits = list(_iterate_splits(np.split(shuffled_rows, boundaries), fold_count, is_forward=False))
    description = f"keeping each of {group_count:,} groups together" if has_groups else ""
    return SplitPlan(splits, ranks[shuffled_rows], description)


def _iterate_splits(blocks: list[RowIndices], fold_count: int, is_forward: bool) -> Iterator[Split]:
    """Yield a fold for each block. Forward folds train on the earlier blocks only, so the first is never tested."""
    for index in range(1 if is_forward else 0, len(blocks)):
        later_blocks = [] if is_forward else blocks[index + 1 :]
        train = np.concatenate(blocks[:index] + later_blocks)
        if len(train) < MIN_TRAINING_ROW_COUNT or len(blocks[-1]) == 0:
            raise ValueError(
                f"{sum(map(len, blocks)):,} rows are too few for {fold_count:,} folds: each fold needs at least "
                f"{MIN_TRAINING_ROW_COUNT} training rows and 1 test row"
            )
        yield Split(train, blocks[index])


def find_correlated_date_column(encoder: TableEncoder, features: Array) -> Hashable | None:
    """Return the name of the date column along which the default fit would model serial correlation, if any."""
    time_axis = find_time_axis(encoder, None)
    if time_axis is None:
        return None
    data = standardise(features, encoder.y, LIKELIHOODS["gaussian"])
    is_correlated = has_serial_correlation(data.x, data.y, time_axis, features[:, time_axis.feature_index])
    return time_axis.name if is_correlated else None


def order_by_column(frame: Any, name: Hashable) -> RowIndices:
    """Return the row indices of `frame`, sorted by its column `name`, which holds dates or numbers."""
    column = None
    if frame is not None and name in frame:
        column = infer_column_encoder(name, frame[name], is_only_column=True)
    if column is None or isinstance(column, ExclusionReason | CategoryEncoder):
        raise ValueError(
            f"time_order must be True, False or the name of a column of dates or numbers, not {name!r}"
        )
    times = validation.check_numbers(column.parse_cells(frame[name]), f"the column {name!r}")
    return np.argsort(times, kind="stable")
