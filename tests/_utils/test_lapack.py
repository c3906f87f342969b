"""Tests of the LAPACK wrappers."""

import numpy as np
import pytest

from vemlib._utils import lapack


@pytest.mark.parametrize(
    "call",
    [
        pytest.param(lambda: lapack.cholesky(-np.eye(2)), id="cholesky"),
        pytest.param(lambda: lapack.solve(np.ones((2, 2)), np.ones(2)), id="solve"),
        pytest.param(lambda: lapack.invert_triangular(np.zeros((2, 2))), id="invert_triangle"),
    ],
)
def test_lapack_failure_raises_linalg_error(call):
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        call()
