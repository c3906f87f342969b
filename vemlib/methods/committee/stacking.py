"""Weight the members of a committee so that their mixture best predicts each training point from all the others.

This is stacking of predictive distributions (Yao, Vehtari, Simpson and Gelman 2018).
"""

import numpy as np
from scipy.special import softmax

from vemlib._utils.arrays import Array
from vemlib.methods.committee import settings

__all__ = ["weights"]


def weights(densities: Array, simple: Array, sample_weight: Array | float = 1.0) -> Array:
    """Return the stacking weights, which maximise Σ_t log Σ_r weight_r p_rt + Σ_r prior_r log weight_r, by EM.

    The second term is a Dirichlet prior. Its four pseudo-observations are divided among the members by a softmax
    of their total log densities, which stabilises the weights of a small sample.

    Parameters
    ----------
    densities : ndarray of shape (R, T)
        p_rt, the leave-one-out density that member r gives to target t, as in `Member.densities`.
    simple : ndarray of shape (R,)
        1 or True for a linear member, which the prior favours, and 0 or False for any other.
    sample_weight : float, or ndarray of shape (T,)
        Multiplies each target's term.

    Returns
    -------
    ndarray of shape (R,)
        Non-negative weights that sum to 1.

    Examples
    --------
    >>> import numpy as np
    >>> from vemlib.methods.committee import stacking
    >>> densities = np.array([[0.9, 0.1], [0.1, 0.9]])
    >>> stacking.weights(densities, np.array([False, False]))
    array([0.5, 0.5])
    """
    total_scores = (sample_weight * np.log(densities)).sum(axis=1)
    logits = total_scores / settings.SOFTMAX_TEMPERATURE + settings.LINEAR_MODEL_LOG_ODDS * simple
    pseudo_counts = settings.DIRICHLET_PSEUDO_COUNT * softmax(logits)
    estimate = np.full(len(pseudo_counts), 1 / len(pseudo_counts))
    for _ in range(settings.STACKING_ITERATIONS):
        estimate = estimate * (densities @ (sample_weight / (estimate @ densities))) + pseudo_counts
        estimate /= estimate.sum()
    return estimate
