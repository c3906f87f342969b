"""Direct LAPACK calls that raise `LinAlgError` on failure.

On small matrices, `scipy.linalg` spends more time validating its arguments than computing.
"""

from typing import Any

import numpy as np
from scipy.linalg import lapack

from vemlib._utils.arrays import Array


def cholesky(matrix: Array) -> Array:
    """Return the lower triangular L with L Lᵀ = `matrix`. This overwrites `matrix`."""
    # The transpose is in Fortran order, so LAPACK needs no copy.
    return _call_routine("dpotrf", matrix.T, lower=True, overwrite_a=True)


def solve_cholesky(factor: Array, vector: Array) -> Array:
    """Return (L Lᵀ)⁻¹ `vector`, where `factor` is the lower triangular L."""
    return _call_routine("dpotrs", factor, vector, lower=True)


def invert_triangular(factor: Array) -> Array:
    """Return the inverse of the lower triangular matrix `factor`. This overwrites `factor`."""
    return _call_routine("dtrtri", factor, lower=True, overwrite_c=True)


def solve(matrix: Array, vector: Array) -> Array:
    """Return the solution x of `matrix @ x = vector`."""
    return _call_routine("dgesv", matrix, vector)


def _call_routine(routine: str, *arguments: Array, **options: Any) -> Array:
    """Call the LAPACK routine named `routine`, check its status code, and return its last output array."""
    *_, result, status = getattr(lapack, routine)(*arguments, **options)
    if status:
        raise np.linalg.LinAlgError(
            f"a matrix is singular or not positive definite ({routine} returned info={status}, expected 0)"
        )
    return result
