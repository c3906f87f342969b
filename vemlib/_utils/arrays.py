"""The array type, and blockwise processing of long arrays."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

BLOCK_SIZE = 1024  # data points per block


def iter_blocks(length: int, block_size: int = BLOCK_SIZE) -> list[slice]:
    """Return consecutive slices of at most `block_size` indices that cover `range(length)`.

    Processing one block at a time keeps memory use from growing with points × weights.
    """
    return [slice(start, start + block_size) for start in range(0, length, block_size)]


def apply_in_blocks(function: Callable[[Array], Array], x: Array) -> Array:
    """Compute `function(x)` block by block. `function` must return one number per column of `x`."""
    if x.shape[1] <= BLOCK_SIZE:
        return function(x)
    return np.concatenate([function(x[:, block]) for block in iter_blocks(x.shape[1])])
