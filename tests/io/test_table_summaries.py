"""Summary rows are detected by their numbers, in any language, and observations are retained."""

import numpy as np
import pandas as pd
import pytest

from vemlib.datasets import read_table

LABEL_FACTORIES = {
    "names": lambda row_count: [f"pupil {row}" for row in range(row_count)],
    "groups": lambda row_count: ["ab"[row % 2] for row in range(row_count)],
    "numbers": lambda row_count: list(range(1, row_count + 1)),
}


def make_measurements(seed, row_count, labels="names"):
    """Return random heights and weights, with row labels of the kind `labels`."""
    values = np.random.default_rng(seed).normal([170, 70], [10, 15], (row_count, 2)).round(1)
    return pd.DataFrame(values, index=LABEL_FACTORIES[labels](row_count), columns=["height", "weight"])


def round_trip_frames(*frames):
    """Concatenate `frames`, write them as CSV, and return the table that `read_table` parses from it."""
    return read_table(pd.concat(frames).to_csv(index_label="who").encode())


@pytest.mark.parametrize("labels", LABEL_FACTORIES)
@pytest.mark.parametrize("statistics", ["sum", "mean", "mean std", "count mean std min median max"])
def test_summary_rows_are_excluded_and_reported(labels, statistics):
    for seed, row_count in enumerate([6, 20, 200]):
        data = make_measurements(seed, row_count, labels)
        summary = data.agg(statistics.split()).round(2).rename(lambda name: name[::-1])
        table = round_trip_frames(data, summary)
        np.testing.assert_equal(table.frame(["height", "weight"]).to_numpy(), data.to_numpy())
        assert all(repr(label) in table.notes[0] for label in summary.index)


def test_total_may_contain_a_rate_or_rounding_error():
    data = make_measurements(0, 30)
    for total in [data["height"].sum().round(1), 0.37], (data.sum() + 0.2).round(1):
        assert (
            len(round_trip_frames(data, pd.DataFrame([list(total)], ["Gesamt"], data.columns)).row_numbers)
            == 30
        )


def test_tables_without_summaries_keep_every_row():
    for seed in range(30):
        data = make_measurements(seed, 4 + seed)
        for table in data, (data / 10).round().sort_values("height"):
            assert round_trip_frames(table).notes == ()


@pytest.mark.parametrize(
    "rows",
    [
        "a,1,2\nb,2,4\nc,3,6",  # the sum of two rows
        "a,1,10\nb,2,20\nc,3,30\nd,2,20",  # the mean, by a likely coincidence
        "a,1.25,10.5\nb,2.75,20.5\nc,3.75,31.5\nd,3.75,31.5",  # a tie for the maximum
        "a,1.25,10.5\nb,2.5,20.5\nb,3.75,31.5\na,7.5,62.5",  # a label that is not unique
        "a,1,2\nb,2,4\nc,,",
    ],
)
def test_coincidental_match_is_not_a_summary(rows):
    table = read_table(f"who,x,y\n{rows}\n".encode())
    assert (len(table.row_numbers), table.notes) == (rows.count("\n") + 1, ())


@pytest.mark.parametrize(
    "footer",
    ["Total,99,1", "Alle,22,22\nSchiefe,0.1,0.3", "e,22,"],
    ids=["wrong total", "followed by another row", "weak evidence"],
)
def test_ambiguous_summary_row_is_rejected(footer):
    with pytest.raises(ValueError, match="row 6.*may be a summary"):
        read_table(f"who,x,y\na,4,3\nb,5,7\nc,6,11\nd,7,1\n{footer}\n".encode())


def test_footnote_is_excluded_and_reported():
    table = read_table(b"x,y\n1,2\n3,4\n\nSource: our survey\n")
    assert (table.row_numbers, table.faults) == ([2, 3], {})
    assert table.notes == ("Row 5 ('Source: our survey') below the table was left out.",)
