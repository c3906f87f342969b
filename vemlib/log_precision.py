"""Q(u_t) = N(m_t, v_t), the only factor without a closed-form update. This is the paper's Eq. (3)."""

import numpy as np

from vemlib._utils.arrays import Array

__all__ = ["solve"]

MAX_NEWTON_ITERATIONS = 200
STEP_TOLERANCE = 1e-3  # Convergence is quadratic, so the error after such a step is about 10⁻⁶.
MAX_TAU_RATIO = 1.5  # the largest factor by which one fixed-point update changes τ


def solve(energy: Array, g: Array, tau: float, kappa: float, m: Array, v: Array) -> tuple[Array, Array]:
    """Minimise  F(m, v) = M m + V (m² + v) + E exp(m + v/2) − ½ log v,  with M = −κ − τ g and V = τ/2.

    Use Newton's method jointly on (m, log v), in which F is convex. The points are independent.

    Parameters
    ----------
    energy, g : ndarray of shape (T,)
        E, and the noise network's output.
    tau, kappa : float
    m, v : ndarray of shape (T,)
        The initial values.

    Returns
    -------
    m, v : ndarray of shape (T,)

    Examples
    --------
    >>> import numpy as np
    >>> from vemlib import log_precision
    >>> m, v = log_precision.solve(np.array([0.01, 10]), np.zeros(2), 1.0, 0.5, np.zeros(2), np.ones(2))
    >>> np.sign(m)  # a small error raises the precision, and a large one lowers it
    array([ 1., -1.])
    """
    for _ in range(MAX_NEWTON_ITERATIONS):
        # The gradient and Hessian of F. The suffix v means a derivative with respect to log v.
        energy_term = energy * np.exp(m + v / 2)
        hessian_mm, hessian_mv = tau + energy_term, energy_term * v / 2
        variance_term = hessian_mm * v / 2
        gradient_m, gradient_v = tau * (m - g) - kappa + energy_term, variance_term - 0.5
        hessian_vv = variance_term + hessian_mv * v / 2

        determinant = hessian_mm * hessian_vv - hessian_mv**2
        step_m = (hessian_mv * gradient_v - hessian_vv * gradient_m) / determinant
        step_v = (hessian_mv * gradient_m - hessian_mm * gradient_v) / determinant

        # The quadratic approximation of an exponential holds only locally, so long steps are damped.
        step_length = np.abs(step_m) + np.abs(step_v) * (1 + v)
        max_step_length = step_length.max()
        if max_step_length > 1:
            step_length = np.maximum(step_length, 1)
            damping = (1 + np.log(step_length)) / step_length
            step_m, step_v = damping * step_m, damping * step_v
        m, v = m + step_m, v * np.exp(step_v)
        if max_step_length < STEP_TOLERANCE:
            break
    return m, v


def compute_deviation(m: Array, v: Array, g: Array, g_variance: Array) -> Array:
    """Return D_t = ⟨(u_t − g_t)²⟩ = (m_t − c·h_t)² + v_t + r·h_t². All shapes are (T,).

    `g` = c·h and `g_variance` = r·h² are the posterior mean and variance of the noise network's output.
    """
    return (m - g) ** 2 + v + g_variance


def update_tau_by_fixed_point(
    tau: float, delta: Array, variance: Array, prior_rate: float, weight: Array | float = 1.0
) -> float:
    """Return the update τ ← (Σ_t (1 − τ variance_t) + 2) / (Σ_t δ_t² + 2 β₀), within MAX_TAU_RATIO of `tau`.

    δ_t = m_t − g_t and its `variance` have shape (T,); β₀ is the rate of the prior of τ. The paper's update
    has the same fixed point but converges slowly, because v_t ≈ 1/τ mostly reproduces the previous τ.
    `weight` multiplies each term of both sums.
    """
    new_tau = float(((weight * (1 - tau * variance)).sum() + 2) / ((weight * delta) @ delta + 2 * prior_rate))
    return min(max(new_tau, tau / MAX_TAU_RATIO), tau * MAX_TAU_RATIO)
