"""A Gaussian posterior over every weight of a network.

Near its current weights θ the network is almost linear, with Jacobian J. For a linear model the
posterior is Gaussian, with covariance Σ = (J W Jᵀ + A)⁻¹: this is the Laplace approximation.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dtrmm

from vemlib._utils import lapack
from vemlib._utils.arrays import Array, apply_in_blocks
from vemlib.gauss_newton import add_to_diagonal
from vemlib.methods.vem_full.settings import JITTER
from vemlib.methods.vem_full.skip_network import SkipNetwork


@dataclass(frozen=True)
class LaplaceNetwork(SkipNetwork):
    """A network with the posterior Q(θ) = N(weights, Σ), where Σ = Rᵀ R for the `covariance_factor` R."""

    covariance_factor: Array  # (P, P), lower triangular
    prior: Array  # (P,): the diagonal of the prior precision A

    def compute_output_variance(self, x: Array) -> Array:
        """Return the posterior variance of the output, J_tᵀ Σ J_t, shape (T,). It replaces the paper's s·f_t²."""

        def compute_block(x: Array) -> Array:
            # (R J)ᵀ, at half the cost because R is triangular
            product = dtrmm(
                1.0, self.covariance_factor, self.jacobian(x).T, side=1, lower=1, trans_a=1, overwrite_b=1
            )
            return np.einsum("tp,tp->t", product, product)

        return apply_in_blocks(compute_block, x)

    def compute_kl_divergence(self) -> float:
        """Return KL(Q ‖ prior) = ½ [θᵀAθ + tr AΣ − P − log det AΣ]."""
        log_determinant = np.sum(np.log(self.prior * self.covariance_factor.diagonal() ** 2))
        return 0.5 * float(self.prior @ self.weights**2 - self.determined().sum() - log_determinant)

    def determined(self) -> Array:
        """Return each weight's contribution γ_i = 1 − A_ii Σ_ii to the effective number of parameters, shape (P,).

        It is near 1 if the data determine weight i, and near 0 if the prior does.
        """
        return 1 - self.prior * np.einsum("ij,ij->j", self.covariance_factor, self.covariance_factor)


def posterior(network: SkipNetwork, curvature: Array, prior_precision: Array) -> LaplaceNetwork:
    """Return the Laplace posterior at the weights of `network`, with covariance Σ = (curvature + A)⁻¹.

    `curvature` is the Gauss–Newton matrix J W Jᵀ, (P, P), and `prior_precision` is the diagonal of A, (P,).
    """
    precision = add_to_diagonal(curvature, prior_precision + JITTER * curvature.diagonal())
    factor = lapack.invert_triangular(lapack.cholesky(precision))
    return LaplaceNetwork(
        network.first,
        network.output,
        network.variance,
        network.skip_weights,
        network.feature_rows,
        factor,
        prior_precision,
    )
