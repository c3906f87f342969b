"""The interface that `inspection` and `plotting` require of a fitted model. `vemlib.Fit` implements it."""

from collections.abc import Callable
from typing import Protocol

from numpy.typing import ArrayLike

from vemlib._utils.arrays import Array
from vemlib.predictive import Predictive
from vemlib.preprocessing.scaling import Data
from vemlib.preprocessing.table_encoder import TableEncoder


class FittedModel(Protocol):
    """A fitted model with its training data. `vemlib.Fit` documents each member."""

    @property
    def method(self) -> str: ...

    @property
    def likelihood(self) -> str: ...

    @property
    def encoder(self) -> TableEncoder: ...

    @property
    def data(self) -> Data: ...

    @property
    def validation(self) -> tuple[Array, Array] | None: ...

    @property
    def iteration(self) -> int: ...

    @property
    def collapsed(self) -> bool: ...

    def predict(self, x: ArrayLike) -> Predictive: ...

    def predict_parsed(self, values: Array) -> Predictive: ...

    def predict_new_groups(self, values: Array) -> Predictive:
        """Like `predict_parsed`, without the information in the training rows of a row's own group."""
        ...


# refit(x, y) fits a model with the same method and hyperparameters to other training data.
Refit = Callable[[Array, Array], FittedModel]
