"""Tables that pandas, Excel and the World Bank write, in which labels and numbers are easily confused."""

import numpy as np
import pandas as pd
import pytest

from vemlib.datasets import read_table

TABLE = pd.DataFrame(np.random.default_rng(0).uniform(20, 80, (60, 2)).round(1), columns=["x", "y"])


def round_trip_frame(frame, index=False):
    """Write `frame` as CSV, and return the table that `read_table` parses from it."""
    return read_table(frame.to_csv(index=index).encode())


@pytest.mark.parametrize(("footer", "index"), [(TABLE.describe(), True), (TABLE.sum().to_frame().T, False)])
def test_describe_output_or_unlabelled_sum_is_excluded(footer, index):
    table = round_trip_frame(pd.concat([TABLE, footer]), index)
    assert table.frame(["x", "y"]).equals(TABLE) and "left out" in table.notes[0]


def test_last_row_equal_to_the_mean_produces_a_note():
    frame = pd.DataFrame(
        {"who": [*(f"p{t}" for t in range(60)), "All"], "y": [*TABLE.y.round(), TABLE.y.mean().round()]}
    )
    assert "'All'" in round_trip_frame(frame).notes[0]


@pytest.mark.parametrize("labels", [["0", "1", "2", "3+"], ["6-MP", "control"], ["none", "10mg", "20mg"]])
def test_few_recurring_labels_are_categories(labels):
    cells = labels * (60 // len(labels))
    assert list(round_trip_frame(TABLE.assign(group=cells)).frame().group) == cells


def test_increasing_years_are_column_names():
    assert read_table(b"country,2019,2020\nFI,1.5,2\nSE,3,4\n").names == ("country", "2019", "2020")
