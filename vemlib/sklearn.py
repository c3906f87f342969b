"""`vemlib.fit` as a scikit-learn regressor. It requires the optional dependency scikit-learn."""

from collections.abc import Hashable
from numbers import Integral
from typing import Self

from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

import vemlib
from vemlib._utils.arrays import Array
from vemlib._utils.sklearn_unwrap import unwrap_estimator
from vemlib.likelihoods import LIKELIHOODS
from vemlib.predictive import Predictive

__all__ = ["VEMRegressor", "negative_nlpd"]


class VEMRegressor(RegressorMixin, BaseEstimator):
    """`vemlib.fit` as a regressor, for X of shape (T, N) and y of shape (T,).

    Parameters
    ----------
    method, likelihood, mean_units, noise_units, iterations, restarts, time_order, target_type, bounds
        As for `vemlib.fit`.
    random_state : int, RandomState or None
        Determines the `seed`.
    n_jobs : int, optional
        Parallel restarts. None is 1, unless `joblib.parallel_config` says otherwise; −1 is all cores.

    Attributes
    ----------
    fit_ : vemlib.Fit

    Examples
    --------
    >>> from vemlib.sklearn import VEMRegressor
    >>> model = VEMRegressor("vem", iterations=5).fit([[0], [1], [2]], [1, 3, 2])
    >>> model.predict([[0.5]]).shape, model.predict_distribution([[0.5]])
    ((1,), Predictive(gaussian, 1 rows))
    """

    def __init__(
        self,
        method: str = "committee",
        likelihood: str | None = None,
        *,
        mean_units: int | None = None,
        noise_units: int | None = None,
        iterations: int | None = None,
        restarts: int | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
        time_order: bool | Hashable | None = None,
        target_type: str | None = None,
        bounds: tuple[float | None, float | None] | None = None,
    ) -> None:
        self.method = method
        self.likelihood = likelihood
        self.mean_units = mean_units
        self.noise_units = noise_units
        self.iterations = iterations
        self.restarts = restarts
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.time_order = time_order
        self.target_type = target_type
        self.bounds = bounds

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit to X, (T, N), and y, (T,). A data frame may have every column type that `vemlib.fit` accepts.

        `sample_weight` and `groups` have shape (T,), and are as for `vemlib.fit`.
        """
        X, y = validate_data(self, X, y, y_numeric=True, skip_check_array=hasattr(X, "columns"))
        options = self.get_params()
        seed, n_jobs = options.pop("random_state"), options.pop("n_jobs")
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        workers = effective_n_jobs(n_jobs)  # None is 1, unless `joblib.parallel_config` says otherwise
        self.fit_ = vemlib.fit(
            X,
            y,
            **options,
            sample_weight=sample_weight,
            groups=groups,
            seed=int(seed),
            workers=workers,
            progress=False,
        )
        return self

    def predict_distribution(self, X: ArrayLike) -> Predictive:
        """Return the predictive distribution of a new observation at each row of X, (T, N)."""
        check_is_fitted(self)
        match_by_name = hasattr(X, "columns") and self.fit_.encoder.names is not None
        return self.fit_.predict(X if match_by_name else validate_data(self, X, reset=False))

    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Return the predictive mean and, if `return_std` is true, the standard deviation of a new observation."""
        prediction = self.predict_distribution(X)
        return (prediction.mean(), prediction.std()) if return_std else prediction.mean()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.likelihood in LIKELIHOODS:
            tags.target_tags.positive_only = LIKELIHOODS[self.likelihood].positive
        return tags


def negative_nlpd(estimator: BaseEstimator, X: ArrayLike, y: ArrayLike) -> float:
    """Return the mean log predictive density of y, for use as `scoring=` in `GridSearchCV`. Higher is better.

    Parameters
    ----------
    estimator : fitted VEMRegressor
        Alone, or in a `Pipeline`, a search, an `RFE` or a `FrozenEstimator`.
    X : array-like of shape (T, N)
    y : array-like of shape (T,)

    Returns
    -------
    float

    Examples
    --------
    >>> from vemlib.sklearn import VEMRegressor, negative_nlpd
    >>> X, y = [[0], [1], [2]], [1, 3, 2]
    >>> model = VEMRegressor("vem", iterations=5).fit(X, y)
    >>> negative_nlpd(model, X, y) > negative_nlpd(model, X, [9, 9, 9])
    True
    """
    check_is_fitted(estimator)
    estimator, X = unwrap_estimator(estimator, X)
    if not hasattr(estimator, "predict_distribution"):
        raise ValueError(
            f"the estimator {type(estimator).__name__} predicts no distribution. Pass a VEMRegressor: alone, "
            "or in a Pipeline, an RFE, a FrozenEstimator or a search with refit=True"
        )
    return -vemlib.scores.nlpd(estimator.predict_distribution(X), y)
