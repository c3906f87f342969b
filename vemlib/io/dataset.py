"""The container of inputs and targets that the reader, the loaders and the generators return."""

from dataclasses import dataclass, field, replace
from typing import Self

from numpy.typing import NDArray

from vemlib._utils.arrays import Array


@dataclass(frozen=True, eq=False)
class Dataset:
    """Inputs and targets, with their names.

    Attributes
    ----------
    x : ndarray of shape (T,) for one input, or (T, N) for several
    y : ndarray of shape (T,)
    x_names : tuple of N str
    y_name : str
    left_out : int
        The number of rows of a user's table that were excluded because of a missing value.

    Examples
    --------
    >>> import numpy as np
    >>> from vemlib.datasets import Dataset
    >>> Dataset(np.array([1.0, 4.0]), np.array([75.0, 102.0]), ("age",), "height").take(slice(1)).y
    array([75.])
    """

    x: Array = field(repr=False)
    y: Array = field(repr=False)
    x_names: tuple[str, ...] = ("x",)
    y_name: str = "y"
    left_out: int = 0

    def take(self, rows: slice | NDArray) -> Self:
        """Return a data set with only the selected `rows`, given as a slice, indices or a boolean mask."""
        return replace(self, x=self.x[rows], y=self.y[rows])
