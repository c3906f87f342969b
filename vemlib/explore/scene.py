"""The data set of an explorer: training and test data with one input, and fixed axes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from vemlib import datasets, scores
from vemlib._utils.arrays import Array
from vemlib.datasets import Dataset, Synthetic
from vemlib.explore.controls import MAX_SEED, Edits
from vemlib.plotting import palette
from vemlib.plotting.axis import Axis
from vemlib.plotting.figure_spec import Mark, Panel, Points
from vemlib.plotting.primitives import axis_for, bands, true_line
from vemlib.predictive import Predictive
from vemlib.preprocessing.validation import check_choice, check_column

Predict = Callable[[Array], Predictive]

SYNTHETIC = {"williams": "Williams", "sine": "Sine", "goldberg": "Goldberg", "yuan_wahba": "Yuan and Wahba"}
DATA_SETS = SYNTHETIC | {"motorcycle": "Motorcycle (real)", "engel": "Engel (real)", "so2": "SO₂ (real)"}
TEST_POINT_COUNT = 500
MIN_ROW_COUNT = 4


class _Population(NamedTuple):
    """All the rows from which a scene is sampled, and axes that cover them."""

    data: Dataset
    x_axis: Axis
    y_axis: Axis


@dataclass(frozen=True, eq=False)
class Scene:
    """Training and test data with one input, and axes that do not depend on the sample.

    Attributes
    ----------
    train, test : Dataset
        Each with x of shape (T,).
    x, y : Axis

    Examples
    --------
    >>> import vemlib
    >>> from vemlib.explore.drawing import Scene
    >>> scene = Scene.of("williams", size=32, seed=0)
    >>> fit = vemlib.fit(scene.train.x, scene.train.y, "vem", iterations=5)
    >>> panels = [scene.panel(scene.bands(fit.predict)), scene.noise_panel()]
    >>> list(scene.scores(fit.predict))
    ['Train NLPD', 'Test NLPD', 'True model', 'In 95% band']
    """

    train: Dataset
    test: Dataset
    x: Axis
    y: Axis

    @classmethod
    def of(cls, name: str | Dataset, size: int, seed: int, edits: Edits | None = None) -> "Scene":
        """Return a sample of a data set. A quarter of a real or user-supplied data set is held out for testing.

        Parameters
        ----------
        name : str or Dataset
            One of `DATA_SETS`, or your own data with x of shape (T,) or (T, 1).
        size, seed : int
            `size` training points are drawn, or all rows if there are fewer.
        edits : Edits, optional
            Training points that the user has moved or added.

        Returns
        -------
        Scene

        Examples
        --------
        >>> from vemlib.datasets import Dataset
        >>> from vemlib.explore.drawing import Scene
        >>> Scene.of(Dataset([1, 2, 3, 4], [75, 88, 96, 102]), size=10, seed=0).size_description
        'on 3 points; tested on 1 other'
        """
        if isinstance(name, Dataset):
            population = _validate_population(name)
        else:
            population = _load_population(check_choice(name, "data", DATA_SETS))
        if isinstance(name, str) and name in SYNTHETIC:
            generate = getattr(datasets, name)
            train, test = generate(size, seed), generate(TEST_POINT_COUNT, seed + MAX_SEED + 1)
        else:
            rows = np.random.default_rng(seed).permutation(len(population.data.y))
            test_count = min(len(rows) // 4, TEST_POINT_COUNT)
            train = population.data.take(rows[test_count:][:size])
            test = population.data.take(rows[:test_count])
        return cls(edits.apply(train) if edits else train, test, population.x_axis, population.y_axis)

    @property
    def size_description(self) -> str:
        """The numbers of training and test points, as a phrase for the end of `Picture.ran`."""
        train_count, test_count = len(self.train.y), len(self.test.y)
        train_noun = "points" if train_count > 1 else "point"
        test_noun = "others" if test_count > 1 else "other"
        return f"on {train_count:,} {train_noun}; tested on {test_count:,} {test_noun}"

    @cached_property
    def grid(self) -> Array:
        """The x values of curves: a uniform grid, the inputs of a small sample, and any input beyond the axis."""
        uniform = np.linspace(self.x.low, self.x.high, 120)
        x = self.train.x
        return np.union1d(uniform, x if len(x) <= 64 else x[(x < self.x.low) | (x > self.x.high)])

    @cached_property
    def truth(self) -> Predictive | None:
        """The true distribution on the grid, if it is known."""
        return self.test.truth(self.grid) if isinstance(self.test, Synthetic) else None

    @cached_property
    def true_model_nlpd(self) -> float | None:
        """The test NLPD of the true model, if it is known."""
        test = self.test
        return scores.nlpd(test.truth(test.x), test.y) if isinstance(test, Synthetic) else None

    def panel(self, marks: Sequence[Mark], title: str = "", editable: bool = False) -> Panel:
        """Return a panel of `marks`, with the true mean function and the training points on top."""
        truth = [] if self.truth is None else [true_line(self.grid, self.truth.mean())]
        return Panel([*marks, *truth, points(self.train, editable)], self.x, self.y, title)

    def bands(self, predict: Predict, colour: str = palette.FIT) -> list[Mark]:
        """Return the nested prediction intervals and the median of `predict` on the grid."""
        return bands(self.grid, predict(self.grid), colour=colour)

    def noise_panel(self, *curves: Mark) -> Panel:
        """Return a panel for curves of the noise's standard deviation, with the true one."""
        truth = [] if self.truth is None else [true_line(self.grid, self.truth.std(), "true")]
        high = (self.y.high - self.y.low) / 4
        return Panel([*truth, *curves], self.x, Axis("standard deviation", 0, high), "Noise")

    def scores(self, predict: Predict) -> dict[str, float | str]:
        """Return the train and test NLPD, the true model's, and the test coverage of the 95% band."""
        test_prediction = predict(self.test.x)
        results: dict[str, float | str] = {
            "Train NLPD": scores.nlpd(predict(self.train.x), self.train.y),
            "Test NLPD": scores.nlpd(test_prediction, self.test.y),
        }
        if self.true_model_nlpd is not None:
            results["True model"] = self.true_model_nlpd
        results["In 95% band"] = f"{scores.coverage(test_prediction, self.test.y):.0%}"
        return results


@cache
def _load_population(name: str) -> _Population:
    """Return all rows of the real data set `name`, or a large sample of the synthetic one, with axes."""
    if name in SYNTHETIC:
        data = getattr(datasets, name)(2000)
        return _Population(data, Axis("x", *data.x_range), axis_for("y", data.y, 0.12, trim=0.001))
    if name == "so2":
        data = datasets.so2(inputs="so2")
        x_label, trim = "SO₂ now (ppb)", 0.005
    else:
        data = getattr(datasets, name)()
        x_label, trim = data.x_names[0], 0
    return _Population(data, axis_for(x_label, data.x, 0.02, trim), axis_for(data.y_name, data.y, 0.12, trim))


def _validate_population(data: Dataset) -> _Population:
    """Return a user's data set with axes. Raise ValueError unless it has one input and enough rows."""
    x = check_column(data.x, "the x of a scene, which has one input,")
    y = check_column(data.y, "y", len(x))
    if len(y) < MIN_ROW_COUNT:
        raise ValueError(
            f"the data set has {len(y)} rows, but a scene needs at least {MIN_ROW_COUNT} rows "
            "to hold out a quarter for testing"
        )
    x_axis, y_axis = axis_for(data.x_names[0], x, 0.02), axis_for(data.y_name, y, 0.12)
    return _Population(replace(data, x=x, y=y), x_axis, y_axis)


def points(data: Dataset, editable: bool = False) -> Points:
    """Return a scatter of the training points, whose marker size decreases with their number.

    Parameters
    ----------
    data : Dataset
        With x of shape (T,).
    editable : bool
        Whether the user can drag and add points.

    Returns
    -------
    Points

    Examples
    --------
    >>> from vemlib import datasets
    >>> from vemlib.explore import drawing
    >>> drawing.points(datasets.ten_points()).label
    'training data'
    """
    size = float(np.clip(round(16 * len(data.y) ** -0.2), 4, 10))
    label = "data" if editable else "training data"
    return Points(data.x, data.y, label=label, size=size, opacity=0.8, editable=editable)
