"""The data sets of the accuracy benchmarks."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from vemlib import datasets

UCI_NAMES = ["yacht", "energy", "concrete", "power"]


class Split(NamedTuple):
    """A training set and a test set."""

    x_train: Any
    y_train: np.ndarray
    x_test: Any
    y_test: np.ndarray


class Curve(NamedTuple):
    """A synthetic problem with one uniformly distributed input, and Gaussian noise."""

    x_range: tuple[float, float]
    mean: Callable
    noise_std: Callable


class CurveSample(NamedTuple):
    """Points drawn from a synthetic problem, and their NLPD under the true distribution."""

    x: np.ndarray
    y: np.ndarray
    true_nlpd: float


class RealDataset(NamedTuple):
    """The name, inputs and targets of a real data set."""

    name: str
    x: Any
    y: Any


# These were not used to choose any default.
CURVES = {
    "parabola, growing noise": Curve((-3, 5), lambda x: x**2, lambda x: 1 + 0.4 * (x + 3)),
    "saturation, in nanometres": Curve((0, 5e-7), lambda x: 1e-8 * x / (x + 1e-7), lambda x: 4e-10 + 0 * x),
    "bump, over the years": Curve(
        (1950, 2020),
        lambda x: 3e6 * np.exp(-(((x - 1980) / 9) ** 2)),
        lambda x: 4e5 + 0 * x,
    ),
    "noise alone, constant": Curve((0, 1), lambda x: 0 * x, lambda x: 7 + 0 * x),
    "noise alone, varying": Curve((-1, 1), lambda x: 0 * x, lambda x: 0.2 + x**2),
    "wiggly: damped wave": Curve(
        (0, 4),
        lambda x: np.exp(-x / 2) * np.cos(2 * np.pi * x),
        lambda x: 0.05 + 0.02 * x,
    ),
    "wiggly: two waves": Curve(
        (0, 10),
        lambda x: np.sin(x) + 0.6 * np.sin(3.3 * x),
        lambda x: 0.25 + 0.1 * np.cos(x),
    ),
    "wiggly: sinc": Curve((-5, 5), np.sinc, lambda x: 0.05 + 0 * x),
}


def sample_curve(name, size, seed):
    """Draw `size` points from the problem `name`: a key of CURVES, or a generator in `vemlib.datasets`."""
    if name not in CURVES:
        data = getattr(datasets, name)(size, seed=seed)
        return CurveSample(data.x, data.y, -data.truth(data.x).logpdf(data.y).mean())
    curve = CURVES[name]
    rng = np.random.default_rng(seed)
    x, z = rng.uniform(*curve.x_range, size), rng.standard_normal(size)
    true_nlpd = np.mean(z**2 / 2 + np.log(np.sqrt(2 * np.pi) * curve.noise_std(x)))
    return CurveSample(x, curve.mean(x) + curve.noise_std(x) * z, true_nlpd)


def make_splits(x, y, split_count):
    """Return the standard splits of the UCI regression benchmark: 90% for training, from RandomState(1)."""
    x, y = np.asarray(x, float).reshape(len(y), -1), np.asarray(y, float)
    rng = np.random.RandomState(1)
    splits = []
    for _ in range(split_count):
        train, test = np.split(rng.permutation(len(y)), [round(0.9 * len(y))])
        splits.append(Split(x[train], y[train], x[test], y[test]))
    return splits


def load_uci_datasets(directory):
    """Yield the UCI data sets from CSV files in `directory` that have a header, and the target last."""
    for name in UCI_NAMES:
        rows = np.loadtxt(directory / f"{name}.csv", delimiter=",", skiprows=1)
        yield RealDataset(name, rows[:, :-1], rows[:, -1])


def load_small_datasets():
    """Yield the real data sets that ship with vemlib, statsmodels and scikit-learn.

    A * in the name marks those that were used to choose the defaults.
    """
    import statsmodels.api as sm
    from sklearn import datasets as sklearn_datasets

    def load_columns(name, x, y):
        frame = getattr(sm.datasets, name).load_pandas().data
        return frame[x], frame[y]

    yield RealDataset("motorcycle*", datasets.motorcycle().x, datasets.motorcycle().y)
    yield RealDataset("Engel*", datasets.engel().x, datasets.engel().y)
    yield RealDataset("diabetes*", *sklearn_datasets.load_diabetes(return_X_y=True))
    yield RealDataset("cancer counts*", *load_columns("cancer", ["population"], "cancer"))
    yield RealDataset(
        "credit cards*", *load_columns("ccard", ["AGE", "INCOME", "INCOMESQ", "OWNRENT"], "AVGEXP")
    )
    yield RealDataset("strikes*", *load_columns("strikes", ["iprod"], "duration"))
    yield RealDataset(
        "state crime*", *load_columns("statecrime", ["urban", "poverty", "hs_grad", "single"], "murder")
    )
    yield RealDataset("Nile*", *load_columns("nile", ["year"], "volume"))
    yield RealDataset("investment", *load_columns("grunfeld", ["value", "capital", "year"], "invest"))
    yield RealDataset("El Niño", *load_columns("elnino", ["JAN", "FEB", "MAR", "APR", "MAY", "JUN"], "DEC"))
    yield RealDataset("inflation", *load_columns("macrodata", ["unemp", "tbilrate", "realgdp"], "infl"))
    sunspots = load_columns("sunspots", ["YEAR"], "SUNACTIVITY")[1].to_numpy()
    yield RealDataset("sunspots", np.lib.stride_tricks.sliding_window_view(sunspots[:-1], 3), sunspots[3:])
    schools = sm.datasets.star98.load_pandas()
    yield RealDataset("school results", schools.exog, schools.endog["NABOVE"] / schools.endog.sum(axis=1))
    tumours = sklearn_datasets.load_breast_cancer().data
    yield RealDataset("tumour area", tumours[:, :10], tumours[:, 23])
    wines = sklearn_datasets.load_wine().data
    yield RealDataset("proline in wine", wines[:, :-1], wines[:, -1])
