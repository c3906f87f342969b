"""Multiple imputation at prediction time: marginalise a prediction over plausible values of an unknown input.

By the law of total variance, the prediction interval then widens according to the importance of that input.
"""

from dataclasses import Field, replace
from functools import cache
from typing import Any, ClassVar, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from vemlib._utils.arrays import Array, iter_blocks

IMPUTATION_COUNT = 24  # per row
RIDGE_PENALTY = 3.0  # in units of rows, on standardised features
QUADRATURE_NODE_COUNT = 20


class PredictiveMoments(Protocol):
    """The members of `vemlib.predictive.Predictive` that pooling uses. That module imports this package."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def _get_model_moments(self) -> Array: ...
    def _replace_model_moments(self, moments: Array) -> Self: ...
    @property
    def rule(self) -> tuple[Array, Array]: ...


PredictionT = TypeVar("PredictionT", bound=PredictiveMoments)


def find_nearest_donors(
    donor_features: Array, recipient_features: Array, is_unknown: NDArray[np.bool_]
) -> NDArray[np.intp]:
    """Return the indices of each recipient's donors by predictive mean matching, shape (IMPUTATION_COUNT, T).

    A ridge regression predicts the unknown features from the known ones, and the donors with the nearest
    predictions are selected. The mask `is_unknown`, of shape (F,), applies to all T recipients.
    """
    mean, std = donor_features.mean(axis=0), donor_features.std(axis=0)
    divisor = np.where(std > 0, std, np.inf)
    donors, recipients = (donor_features - mean) / divisor, (recipient_features - mean) / divisor
    known = donors[:, ~is_unknown]
    coefficients = np.linalg.solve(
        known.T @ known + RIDGE_PENALTY * np.eye(known.shape[1]), known.T @ donors[:, is_unknown]
    )
    donor_predictions = known @ coefficients
    recipient_predictions = recipients[:, ~is_unknown] @ coefficients
    # These are squared distances, without the term that is constant for each recipient.
    distance_blocks = (
        np.sum(donor_predictions**2, axis=1) - 2 * recipient_predictions[block] @ donor_predictions.T
        for block in iter_blocks(len(recipients))
    )
    nearest = np.vstack(
        [np.argsort(distances, axis=1, kind="stable")[:, :IMPUTATION_COUNT] for distances in distance_blocks]
    )
    return nearest.T[np.arange(IMPUTATION_COUNT) % nearest.shape[1]]


def pool_imputations(
    prediction: PredictionT, row_indices: NDArray[np.intp], imputed: PredictionT, variance_inflation: Array
) -> PredictionT:
    """Return `prediction` with the rows `row_indices` replaced by the pooled moments of their imputations.

    `imputed` holds IMPUTATION_COUNT consecutive predictions of those rows. `variance_inflation` multiplies each
    row's between-imputation variance.
    """
    moments = prediction._get_model_moments().copy()
    location, variance, u_mean, u_std = (
        moment.reshape(len(moment), IMPUTATION_COUNT, len(row_indices))
        for moment in imputed._get_model_moments()
    )
    moments[:, :, row_indices] = [
        location.mean(axis=1),
        variance.mean(axis=1) + variance_inflation * location.var(axis=1, ddof=1),
        u_mean.mean(axis=1),
        np.sqrt(np.mean(u_std**2, axis=1) + u_mean.var(axis=1)),
    ]
    # After pooling, the log precision u is uncertain even for a point estimate, so one node is not enough.
    rule = prediction.rule if len(prediction.rule[0]) > 1 else _compute_gauss_hermite_rule()
    return replace(prediction._replace_model_moments(moments), rule=rule)


@cache
def _compute_gauss_hermite_rule() -> tuple[Array, Array]:
    """Return the nodes and weights of the default quadrature rule, `vemlib.predictive.gauss_hermite()`."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(QUADRATURE_NODE_COUNT)
    return nodes, weights / weights.sum()
