"""The configuration object that an inference method receives."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vemlib._utils.arrays import Array
from vemlib.preprocessing.row_structure import RowGroups, TimeAxis
from vemlib.preprocessing.scaling import Data
from vemlib.preprocessing.target_support import TargetSupport


@dataclass(frozen=True, eq=False)
class FitConfig:
    """The validated training data and options of `vemlib.fit`. An option is None if the method may choose it."""

    data: Data  # in standard units
    features: Array  # (T, N), in the user's units
    y: Array  # (T,), in the user's units
    likelihood: str | None  # if None, `data` has the Gaussian likelihood
    mean_units: int | None
    noise_units: int | None
    restarts: int | None
    iterations: int
    seed: int
    support: TargetSupport  # of y
    groups: RowGroups | None  # as the user gave them
    time_axis: TimeAxis | None
    row_indices: NDArray[
        np.intp
    ]  # (T,): the rows' positions in the user's x, which may have rows of weight 0
