"""Generate data from a known mean function and known Gaussian noise, to compare a fit with the ground truth.

Every generator takes `size`, the number of points T, and a `seed`. With the same seed, a larger size
extends the sample: its first points are the same.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from vemlib._utils.arrays import Array
from vemlib.io.dataset import Dataset
from vemlib.predictive import Predictive, gaussian
from vemlib.preprocessing.validation import MAX_MAGNITUDE, check_column, check_integer

MAX_SAMPLE_SIZE = 10_000_000

# A function from x to the conditional mean and standard deviation of y.
MomentFunction = Callable[[Array], tuple[Array, Array]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Synthetic(Dataset):
    """A synthetic data set, with the distribution that generated it.

    Attributes
    ----------
    law : callable
        Maps x, of shape (T,), to the mean of y and the standard deviation of its noise, each (T,).
    x_range : (float, float)
        The interval from which the inputs are sampled.

    Examples
    --------
    >>> from vemlib import datasets
    >>> datasets.goldberg(10).truth([0, 1]).std().round(2)
    array([0.5, 1.5])
    """

    law: MomentFunction = field(repr=False)
    x_range: tuple[float, float]

    def truth(self, x: ArrayLike) -> Predictive:
        """Return the true distribution of y at each x, which is the optimal prediction."""
        return gaussian(*self.law(check_column(x, "x")))


def sine(size: int, seed: int = 0, *, noise: float = 0.3, even: bool = False) -> Synthetic:
    """Sample y = sin 2πx on [0, 1], plus noise with the constant standard deviation `noise`.

    Parameters
    ----------
    size, seed : int
    noise : float
    even : bool
        Use evenly spaced inputs. A larger size then keeps the noise but moves the inputs.

    Returns
    -------
    Synthetic
        With x and y of shape (size,).

    Examples
    --------
    >>> from vemlib import datasets
    >>> datasets.sine(3, even=True).x
    array([0. , 0.5, 1. ])
    """
    if not isinstance(noise, Real) or not 0 <= float(noise) <= MAX_MAGNITUDE:
        raise ValueError(f"noise must be a finite number of at least 0, not {noise!r}")
    return _sample_dataset(partial(_compute_sine_moments, noise=noise), 1.0, size, seed, even)


def williams(size: int, seed: int = 0) -> Synthetic:
    """Sample the function of Williams (1996) on [0, π], with a noise standard deviation from 0.1 to 1.

    Parameters
    ----------
    size, seed : int

    Returns
    -------
    Synthetic

    Examples
    --------
    >>> from vemlib import datasets
    >>> datasets.williams(50).x.shape
    (50,)
    """
    return _sample_dataset(_compute_williams_moments, np.pi, size, seed)


def goldberg(size: int, seed: int = 0) -> Synthetic:
    """Sample the function of Goldberg, Williams and Bishop (1998) on [0, 1], with noise growing from 0.5 to 1.5.

    Parameters
    ----------
    size, seed : int

    Returns
    -------
    Synthetic

    Examples
    --------
    >>> from vemlib import datasets
    >>> datasets.goldberg(50).x.shape
    (50,)
    """
    return _sample_dataset(_compute_goldberg_moments, 1.0, size, seed)


def yuan_wahba(size: int, seed: int = 0) -> Synthetic:
    """Sample the function of Yuan and Wahba (2004) on [0, 1], with a noise standard deviation from 1/e to e.

    Parameters
    ----------
    size, seed : int

    Returns
    -------
    Synthetic

    Examples
    --------
    >>> from vemlib import datasets
    >>> datasets.yuan_wahba(50).x.shape
    (50,)
    """
    return _sample_dataset(_compute_yuan_wahba_moments, 1.0, size, seed)


def ten_points() -> Synthetic:
    """Return the ten points of Bishop's curve-fitting example, which the slides use: a sample of `sine`.

    Returns
    -------
    Synthetic

    Examples
    --------
    >>> from vemlib import datasets
    >>> datasets.ten_points().x.shape
    (10,)
    """
    y = [
        0.349486,
        0.830839,
        1.007332,
        0.971507,
        0.133066,
        0.166823,
        -0.848307,
        -0.445686,
        -0.563567,
        0.261502,
    ]
    return Synthetic(np.linspace(0, 1, 10), np.array(y), law=_compute_sine_moments, x_range=(0.0, 1.0))


def _compute_sine_moments(x: Array, noise: float = 0.3) -> tuple[Array, Array]:
    """Return the mean and the standard deviation of y at x for `sine`."""
    return np.sin(2 * np.pi * x), np.full(len(x), float(noise))


def _compute_williams_moments(x: Array) -> tuple[Array, Array]:
    """Return the mean and the standard deviation of y at x for `williams`."""
    return np.sin(2.5 * x) * np.sin(1.5 * x), np.sqrt(0.01 + 0.25 * (1 - np.sin(2.5 * x)) ** 2)


def _compute_goldberg_moments(x: Array) -> tuple[Array, Array]:
    """Return the mean and the standard deviation of y at x for `goldberg`."""
    # 0.5 + x is negative for x < -0.5, outside the data, but a standard deviation must not be.
    return 2 * np.sin(2 * np.pi * x), np.abs(0.5 + x)


def _compute_yuan_wahba_moments(x: Array) -> tuple[Array, Array]:
    """Return the mean and the standard deviation of y at x for `yuan_wahba`."""
    return 2 * (np.exp(-30 * (x - 0.25) ** 2) + np.sin(np.pi * x**2)) - 2, np.exp(np.sin(2 * np.pi * x))


def _sample_dataset(law: MomentFunction, x_max: float, size: int, seed: int, even: bool = False) -> Synthetic:
    """Sample `size` inputs on [0, x_max], uniformly or evenly spaced, and Gaussian targets with moments `law`."""
    size = check_integer(size, "size", minimum=1, maximum=MAX_SAMPLE_SIZE)
    # Separate random streams keep the noise of the first points independent of `size`.
    input_rng, noise_rng = np.random.default_rng(check_integer(seed, "seed")).spawn(2)
    x = np.linspace(0, x_max, size) if even else input_rng.uniform(0, x_max, size)
    mean, std = law(x)
    return Synthetic(x, mean + std * noise_rng.standard_normal(size), law=law, x_range=(0.0, x_max))
