"""Forecast six series of statsmodels with the default fit, and with statsmodels' `UnobservedComponents`.

python benchmarks/forecasts.py

Each series is forecast 12 steps ahead, from ten evenly spaced origins in its second half. The reference model is a
local linear trend, with a seasonal term where the series has a season.
"""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
import statsmodels.api as sm
from joblib import Parallel, delayed
from report import print_table
from scipy import stats
from statsmodels.datasets import elec_equip

import vemlib
from vemlib import scores

HORIZON = 12
ORIGIN_COUNT = 10


class Series(NamedTuple):
    """A regularly spaced series, and the number of steps in its season, if it has one."""

    dates: pd.DatetimeIndex
    values: np.ndarray
    season_length: int | None = None


def load_series():
    """Return the benchmark's series, by name."""
    co2 = sm.datasets.co2.load_pandas().data.co2.resample("MS").mean().interpolate()
    equipment = elec_equip.load_pandas().data.iloc[:, 0]
    nile, sunspots = sm.datasets.nile.load_pandas().data, sm.datasets.sunspots.load_pandas().data
    macrodata = sm.datasets.macrodata.load_pandas().data
    quarters = pd.date_range("1959", periods=len(macrodata), freq="QS")
    return {
        "co2": Series(co2.index, co2.to_numpy(), 12),
        "nile": Series(pd.date_range("1871", periods=len(nile), freq="YS"), nile.volume.to_numpy()),
        "sunspots": Series(
            pd.date_range("1700", periods=len(sunspots), freq="YS"), sunspots.SUNACTIVITY.to_numpy()
        ),
        "elec_equip": Series(pd.DatetimeIndex(equipment.index), equipment.to_numpy(), 12),
        "realgdp": Series(quarters, macrodata.realgdp.to_numpy()),
        "unemp": Series(quarters, macrodata.unemp.to_numpy()),
    }


def evaluate_origin(series, origin):
    """Return the coverage and the NLPD of vemlib, and then of the reference model, on the steps after `origin`."""
    x, test_rows = pd.DataFrame({"date": series.dates}), slice(origin, origin + HORIZON)
    prediction = vemlib.fit(x[:origin], series.values[:origin], workers=1, progress=False).predict(
        x[test_rows]
    )
    with warnings.catch_warnings(action="ignore"):
        model = sm.tsa.UnobservedComponents(
            series.values[:origin], "local linear trend", seasonal=series.season_length
        )
        forecast = model.fit(disp=False).get_forecast(HORIZON)
    reference = stats.norm(forecast.predicted_mean, forecast.se_mean)
    y = series.values[test_rows]
    return [
        score(distribution, y)
        for distribution in (prediction, reference)
        for score in (scores.coverage, scores.nlpd)
    ]


def report_forecasts():
    results = {}
    for name, series in load_series().items():
        origins = np.linspace(len(series.values) // 2, len(series.values) - HORIZON, ORIGIN_COUNT).astype(int)
        results[name] = np.mean(
            Parallel(-1)(delayed(evaluate_origin)(series, origin) for origin in origins), axis=0
        )
    results["Mean"] = np.mean(list(results.values()), axis=0)
    rows = [
        [name, f"{coverage:.0%}", f"{nlpd:.2f}", f"{reference_coverage:.0%}", f"{reference_nlpd:.2f}"]
        for name, (coverage, nlpd, reference_coverage, reference_nlpd) in results.items()
    ]
    print_table("Forecasts", ["Series", "Coverage", "NLPD", "Reference: coverage", "Reference: NLPD"], rows)


if __name__ == "__main__":
    report_forecasts()
