"""Load the real data sets that are bundled with the package. Their credits and licences are in data/NOTICE.md."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vemlib._utils.arrays import Array
from vemlib.io.dataset import Dataset
from vemlib.io.header_names import to_name_tuple
from vemlib.preprocessing.validation import check_choice

if TYPE_CHECKING:
    import pandas as pd

DATA_DIRECTORY = Path(__file__).parent / "data"

SO2_INPUTS = (
    "so2",
    "nox",
    "no2",
    "o3",
    "pm10",
    "co",
    "wind_speed",
    "wind_sin",
    "wind_cos",
    "hour_sin",
    "hour_cos",
    "weekday",
)
FORECAST_HORIZON_HOURS = 24


class _So2Rows(NamedTuple):
    """All complete rows of the SO₂ data, in time order."""

    x: Array
    y: Array
    learning_row_count: int  # the number of rows from 2001 and 2002


def motorcycle() -> Dataset:
    """Load the head acceleration after the impact in a simulated motorcycle accident: 133 rows.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> from vemlib import datasets
    >>> datasets.motorcycle().x.shape
    (133,)
    """
    return _load_two_column_csv("mcycle.csv", "time after impact (ms)", "head acceleration (g)")


def engel() -> Dataset:
    """Load the annual income and food expenditure of 235 Belgian households.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> from vemlib import datasets
    >>> datasets.engel().x.shape
    (235,)
    """
    return _load_two_column_csv("engel.csv", "income (francs)", "food expenditure (francs)")


def penguins() -> "pd.DataFrame":
    """Load measurements of 344 adult penguins near Palmer Station, Antarctica, including missing values.

    Returns
    -------
    pandas.DataFrame
        The categorical columns species, island and sex; and the numeric columns bill_length_mm, bill_depth_mm,
        flipper_length_mm, body_mass_g and year. Two birds were not measured, and nine more are of unknown sex.

    Examples
    --------
    >>> from vemlib import datasets
    >>> table = datasets.penguins()
    >>> table.shape, len(table.dropna())
    ((344, 8), 333)
    """
    import pandas as pd  # It is slow to import, and most uses of the package do not need it.

    return pd.read_csv(DATA_DIRECTORY / "penguins.csv", encoding="utf-8")


def so2(part: str = "learn", inputs: str | Sequence[str] | None = None) -> Dataset:
    """Load data for predicting sulphur dioxide at Marylebone Road, London, 24 hours ahead, in time order.

    Parameters
    ----------
    part : {"learn", "train", "validation", "test"}
        "learn" is 2001 and 2002 (14,291 rows), "train" its first three quarters and "validation" its last.
        "test" is 2003 (7,559 rows).
    inputs : str or list of str, optional
        From `SO2_INPUTS`; all twelve by default. The rows are the same for any choice.

    Returns
    -------
    Dataset
        With x of shape (T,) for one input, or (T, N).

    Examples
    --------
    >>> from vemlib import datasets
    >>> datasets.so2("test", inputs=["so2", "wind_speed"]).x.shape
    (7559, 2)
    """
    names = SO2_INPUTS if inputs is None else to_name_tuple(inputs)
    if not names:
        raise ValueError(f"inputs is empty, but must name at least one of {SO2_INPUTS}")
    columns = [SO2_INPUTS.index(check_choice(name, "inputs", SO2_INPUTS)) for name in names]
    x, y, learning_row_count = _load_so2_rows()
    training_row_count = learning_row_count * 3 // 4
    parts = {
        "learn": slice(learning_row_count),
        "train": slice(training_row_count),
        "validation": slice(training_row_count, learning_row_count),
        "test": slice(learning_row_count, None),
    }
    rows = parts[check_choice(part, "part", parts)]
    selected = x[rows, columns[0] if len(columns) == 1 else columns]
    return Dataset(selected.copy(), y[rows].copy(), names, "SO₂ 24 hours later (ppb)")


def _load_two_column_csv(file_name: str, x_name: str, y_name: str) -> Dataset:
    """Load a bundled CSV file whose two columns are the input and the target."""
    x, y = np.loadtxt(DATA_DIRECTORY / file_name, delimiter=",", skiprows=1, encoding="utf-8").T.copy()
    return Dataset(x, y, (x_name,), y_name)


@cache
def _load_so2_rows() -> _So2Rows:
    """Load the hourly measurements, derive the inputs and the target, and drop the incomplete rows."""
    import pandas as pd

    hourly = pd.read_csv(DATA_DIRECTORY / "marylebone.csv.gz", parse_dates=["date"], encoding="utf-8")
    date = hourly.date.dt
    # Wind direction and hour are periodic. Encoded as a sine and a cosine, 23:00 is adjacent to midnight.
    wind, hour = np.radians(hourly.wd), 2 * np.pi * date.hour / 24
    table = hourly.assign(
        wind_speed=hourly.ws,
        wind_sin=np.sin(wind),
        wind_cos=np.cos(wind),
        hour_sin=np.sin(hour),
        hour_cos=np.cos(hour),
        weekday=date.day_of_week,
        target=hourly.so2.shift(-FORECAST_HORIZON_HOURS),  # the file has a row for every hour
    ).dropna()
    learning_row_count = int((table.date.dt.year <= 2002).sum())
    return _So2Rows(table[list(SO2_INPUTS)].to_numpy(float), table.target.to_numpy(float), learning_row_count)
