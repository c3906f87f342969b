"""The regression methods of lesson 13, as generators, so that an explorer can draw each intermediate fit.

Each method takes standardised x and y, and yields prediction functions, of which the last is the final fit.
A prediction is a `Predictive` or, for a method with no density, an array with a row for each of `QUANTILE_LEVELS`.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import erf

import vemlib
from vemlib import Fit, datasets, predictive, scores
from vemlib._utils.arrays import Array
from vemlib.datasets import Dataset, Synthetic
from vemlib.explore.drawing import iterate_runs_together
from vemlib.methods import METHODS
from vemlib.predictive import Predictive

DensityPredictor = Callable[[Array], Predictive]
Predictor = Callable[[Array], Predictive | Array]
Loss = Callable[[Array, Array], tuple[Array, Array]]  # from outputs and targets to losses and their gradient

QUANTILE_LEVELS = (np.arange(20) + 0.5) / 20  # from 0.025 to 0.975, the limits of the 95% interval

# The grid of hyperparameters of the Gaussian process (GP).
LENGTH_SCALES = np.geomspace(4, 0.04, 17)  # in standard deviations of x
NOISE_TO_SIGNAL_RATIOS = np.geomspace(1e-5, 1e3, 65)

# The ensembles of neural networks.
MEMBER_COUNT = 5
HIDDEN_UNIT_COUNT = 32
TRAINING_STEP_COUNT = 500
LEARNING_RATE = 0.1


class EnsembleWeights(NamedTuple):
    """The weights of networks with one hidden layer. The first axis of each array indexes the members."""

    hidden_slopes: Array
    hidden_biases: Array
    output_weights: Array
    output_biases: Array


class PredictionScores(NamedTuple):
    """The scores of a prediction on test targets."""

    nlpd: float | None  # None if the prediction has no density
    crps: float
    is_covered: Array  # whether each target is inside the 95% interval


def compute_rbf_kernel(a: Array, b: Array, length_scale: float) -> Array:
    """Return the squared-exponential kernel matrix, of shape (len(a), len(b))."""
    return np.exp(-0.5 * (np.subtract.outer(a, b) / length_scale) ** 2)


def fit_gp(
    x: Array, y: Array, noise_profile: Callable[[Array], Array] = np.ones_like
) -> Iterator[DensityPredictor]:
    """Fit a GP by a grid search on the marginal likelihood, and yield the best fit after each length scale.

    The standard deviation of the noise is proportional to `noise_profile(x)`.
    """
    noise_scale, centred = noise_profile(x), y - y.mean()

    def predict(length_scale: float, signal: float, noise: float, new_x: Array) -> Predictive:
        """Predict at `new_x`, given the variances `signal` and `noise`."""
        cross_covariance = signal * compute_rbf_kernel(x, new_x, length_scale)
        covariance = signal * compute_rbf_kernel(x, x, length_scale) + np.diag(noise * noise_scale**2)
        weights = np.linalg.solve(covariance, cross_covariance)
        epistemic_variance = signal - np.sum(cross_covariance * weights, axis=0)
        variance = epistemic_variance + noise * noise_profile(new_x) ** 2
        return predictive.gaussian(y.mean() + centred @ weights, np.sqrt(variance))

    best_loss = np.inf
    for length_scale in x.std() * LENGTH_SCALES:
        scaled_kernel = compute_rbf_kernel(x, x, length_scale) / np.outer(noise_scale, noise_scale)
        eigenvalues, eigenvectors = np.linalg.eigh(scaled_kernel)
        squared_projections = (centred / noise_scale @ eigenvectors) ** 2
        variances = eigenvalues + NOISE_TO_SIGNAL_RATIOS[:, None]
        signals = np.mean(squared_projections / variances, axis=1)
        losses = np.log(signals) + np.log(variances).mean(axis=1)
        if losses.min() < best_loss:
            best_loss, index = losses.min(), losses.argmin()
            signal = signals[index]
            best_predictor = partial(predict, length_scale, signal, signal * NOISE_TO_SIGNAL_RATIOS[index])
        yield best_predictor


def fit_heteroscedastic_gp(x: Array, y: Array) -> Iterator[DensityPredictor]:
    """Fit a GP, fit a second GP to its absolute residuals, and refit the first with that noise profile."""
    for predict_target in fit_gp(x, y):
        yield predict_target
    absolute_residuals = np.abs(y - predict_target(x).mean())
    for predict_noise in fit_gp(x, absolute_residuals / absolute_residuals.mean()):  # noqa: B007 - the last is used
        yield predict_target
    yield from fit_gp(x, y, lambda new_x: np.maximum(predict_noise(new_x).mean(), 0.2))


def compute_gaussian_loss(outputs: Array, y: Array, beta: float = 0) -> tuple[Array, Array]:
    """Return each point's negative log-likelihood minus ½ log 2π, and the gradient of the β-NLL loss.

    The gradient is with respect to the two outputs, which are the mean and the log-precision.
    """
    residual, u = y - outputs[:, 0], outputs[:, 1]
    precision = np.exp(u)
    gradient = np.stack([-precision * residual, (precision * residual**2 - 1) / 2], axis=1)
    return (precision * residual**2 - u) / 2, gradient * precision[:, None] ** -beta


def compute_pinball_loss(outputs: Array, y: Array) -> tuple[Array, Array]:
    """Return each point's pinball loss, averaged over the quantile levels, and each level's gradient."""
    residual = y - outputs
    slope = QUANTILE_LEVELS[:, None] - (residual < 0)
    return np.mean(slope * residual, axis=-2), -slope


def run_forward_pass(weights: EnsembleWeights, x: Array) -> tuple[Array, Array]:
    """Return every member's hidden activations and outputs."""
    activations = np.tanh(weights.hidden_slopes * x + weights.hidden_biases)
    return activations, weights.output_weights @ activations + weights.output_biases


def backpropagate(
    weights: EnsembleWeights, x: Array, activations: Array, output_gradient: Array
) -> EnsembleWeights:
    """Return the loss's gradient with respect to the weights, given that with respect to the outputs."""
    hidden_gradient = (weights.output_weights.mT @ output_gradient) * (1 - activations**2)
    ones = np.ones((len(x), 1))
    return EnsembleWeights(
        hidden_slopes=hidden_gradient @ x[:, None],
        hidden_biases=hidden_gradient @ ones,
        output_weights=output_gradient @ activations.mT,
        output_biases=output_gradient @ ones,
    )


def initialise_weights(x: Array, output_count: int) -> EnsembleWeights:
    """Return zero output weights and random hidden units, each centred on one of the inputs `x`."""
    rng = np.random.default_rng(0)
    slopes = rng.normal(0, 5, (MEMBER_COUNT, HIDDEN_UNIT_COUNT, 1))
    return EnsembleWeights(
        hidden_slopes=slopes,
        hidden_biases=-slopes * rng.choice(x, slopes.shape),
        output_weights=np.zeros((MEMBER_COUNT, output_count, HIDDEN_UNIT_COUNT)),
        output_biases=np.zeros((MEMBER_COUNT, output_count, 1)),
    )


class AdamOptimiser:
    """The Adam optimiser, with a learning rate that decays linearly to zero."""

    def __init__(self, weights: EnsembleWeights) -> None:
        self._first_moments = [0 * array for array in weights]
        self._second_moments = [0 * array for array in weights]

    def update_weights(
        self, weights: EnsembleWeights, gradients: EnsembleWeights, step: int
    ) -> EnsembleWeights:
        """Return the weights after update number `step`, which counts from 1."""
        rate = LEARNING_RATE * (1 - step / TRAINING_STEP_COUNT) * np.sqrt(1 - 0.99**step) / (1 - 0.9**step)
        updated = []
        for index, (array, gradient) in enumerate(zip(weights, gradients, strict=True)):
            first = self._first_moments[index] = 0.9 * self._first_moments[index] + 0.1 * gradient
            second = self._second_moments[index] = 0.99 * self._second_moments[index] + 0.01 * gradient**2
            updated.append(array - rate * first / (np.sqrt(second) + 1e-8))
        return EnsembleWeights(*updated)


def train_networks(x: Array, y: Array, loss: Loss, output_count: int) -> Iterator[EnsembleWeights]:
    """Train all members at once. After each step, yield each member's best weights on its validation fold."""
    weights = initialise_weights(x, output_count)
    optimiser = AdamOptimiser(weights)
    ranks = np.argsort(np.argsort(x, kind="stable"))
    is_held_out = ranks % MEMBER_COUNT == np.arange(MEMBER_COUNT)[:, None]
    best_weights, best_loss = weights, np.full(MEMBER_COUNT, np.inf)
    for step in range(1, TRAINING_STEP_COUNT + 1):
        activations, outputs = run_forward_pass(weights, x)
        losses, output_gradient = loss(outputs, y)
        validation_loss = np.sum(losses * is_held_out, axis=1)
        has_improved = (validation_loss < best_loss)[:, None, None]
        best_weights = EnsembleWeights._make(
            np.where(has_improved, current, best) for current, best in zip(weights, best_weights, strict=True)
        )
        best_loss = np.minimum(validation_loss, best_loss)
        gradients = backpropagate(weights, x, activations, output_gradient * ~is_held_out[:, None])
        weights = optimiser.update_weights(weights, gradients, step)
        yield best_weights


def fit_ensemble(x: Array, y: Array, beta: float = 0) -> Iterator[DensityPredictor]:
    """Fit an ensemble of networks with the β-NLL loss. Its prediction is an equal mixture of Gaussians."""

    def predict(weights: EnsembleWeights, new_x: Array) -> Predictive:
        _, outputs = run_forward_pass(weights, new_x)
        mean, u = outputs.swapaxes(0, 1)
        return Predictive(mean, 0 * mean, u, 0 * u)

    for weights in train_networks(x, y, partial(compute_gaussian_loss, beta=beta), 2):
        yield partial(predict, weights)


def fit_quantile_regression(x: Array, y: Array) -> Iterator[Predictor]:
    """Fit an ensemble of networks with the pinball loss. Its prediction is their sorted mean quantiles."""

    def predict(weights: EnsembleWeights, new_x: Array) -> Array:
        _, outputs = run_forward_pass(weights, new_x)
        return np.sort(outputs.mean(axis=0), axis=0)

    for weights in train_networks(x, y, compute_pinball_loss, len(QUANTILE_LEVELS)):
        yield partial(predict, weights)


def fit_conformal(x: Array, y: Array, scaled: bool = False) -> Iterator[Predictor]:
    """Fit ten nested split conformal intervals around a GP's mean. Their limits are the twenty quantiles.

    If `scaled`, the residuals are divided by the standard deviation of a heteroscedastic GP.
    """
    # Up to a third of the points, and a count at which no rank is rounded up.
    calibration_count = 20 * max(1, len(y) // 60) - 1

    def get_scale(prediction: Predictive) -> Array | int:
        return prediction.std() if scaled else 1

    def predict(predict_gp: DensityPredictor, new_x: Array) -> Array:
        calibration, prediction = predict_gp(x[:calibration_count]), predict_gp(new_x)
        errors = np.sort(np.abs(y[:calibration_count] - calibration.mean()) / get_scale(calibration))
        radii = errors[(calibration_count + 1) * np.arange(5, 100, 10) // 100 - 1]
        return prediction.mean() + np.r_[-radii[::-1], radii][:, None] * get_scale(prediction)

    fit_model = fit_heteroscedastic_gp if scaled else fit_gp
    for predict_gp in fit_model(x[calibration_count:], y[calibration_count:]):
        yield partial(predict, predict_gp)


def fit_variational(x: Array, y: Array, method: str) -> Iterator[DensityPredictor]:
    """Fit the library's `method` with its default settings. The paper's "vem" runs without restarts."""
    restart_count = METHODS[method].restarts if METHODS[method].mixes_restarts else 1
    runs = [vemlib.learn(x, y, method, restart=restart) for restart in range(restart_count)]
    for fits in iterate_runs_together(runs):
        yield Fit.from_restarts(fits).predict


COMPARED_METHODS: dict[str, Callable[[Array, Array], Iterator[Predictor]]] = {
    "vem": partial(fit_variational, method="vem"),
    "vem-full": partial(fit_variational, method="vem-full"),
    "GP": fit_gp,
    "two GPs": fit_heteroscedastic_gp,
    "ensemble": fit_ensemble,
    "β-NLL ensemble": partial(fit_ensemble, beta=0.5),
    "quantiles": fit_quantile_regression,
    "conformal": fit_conformal,
    "scaled conformal": partial(fit_conformal, scaled=True),
}


def compute_gaussian_mixture_crps(prediction: Predictive, y: Array) -> float:
    """Return the CRPS of an equal mixture of Gaussians in closed form, which is faster than `scores.crps`."""

    def compute_mean_absolute_value(mean: Array, variance: Array) -> float:
        z = mean / np.sqrt(2 * variance)
        return np.mean(mean * erf(z) + np.sqrt(2 * variance / np.pi) * np.exp(-(z**2)))

    means, variances = prediction.location, np.exp(-prediction.u_mean) + prediction.curve_variance
    distance_to_targets = compute_mean_absolute_value(means - y, variances)
    distance_between_draws = compute_mean_absolute_value(
        means - means[:, None], variances + variances[:, None]
    )
    return distance_to_targets - distance_between_draws / 2


def score_prediction(prediction: Predictive | Array, y: Array) -> PredictionScores:
    """Score a predictive distribution, or an array of quantiles, against the targets `y`."""
    if not isinstance(prediction, Predictive):
        losses, _ = compute_pinball_loss(prediction, y)
        return PredictionScores(None, 2 * float(losses.mean()), (prediction[0] <= y) & (y <= prediction[-1]))
    compute_crps = scores.crps if prediction.u_std.any() else compute_gaussian_mixture_crps
    is_covered = scores.coverage(prediction, y, each=True)
    return PredictionScores(scores.nlpd(prediction, y), compute_crps(prediction, y), is_covered)


def compute_jump_moments(x: Array) -> tuple[Array, Array]:
    """Return the true mean and standard deviation of the data set with a discontinuity."""
    return np.where(x < 0.5, x, x - 1.5), np.full_like(x, 0.1)


def compute_wave_moments(x: Array) -> tuple[Array, Array]:
    """Return the true mean and standard deviation of the data set with a high-frequency sine."""
    return np.sin(10 * np.pi * x), np.full_like(x, 0.05)


def generate_dataset(name: str, size: int, seed: int) -> Dataset:
    """Generate the library's "williams" or "sine" data, or the stress tests "skewed", "jump" or "waves"."""
    if name in ("williams", "sine"):
        return getattr(datasets, name)(size, seed)
    input_rng, noise_rng = np.random.default_rng(seed).spawn(2)
    x = input_rng.random(size)
    if name == "skewed":
        return Dataset(x, np.sin(2 * np.pi * x) + (0.3 + x) * noise_rng.exponential(size=size))
    compute_moments = {"jump": compute_jump_moments, "waves": compute_wave_moments}[name]
    return Synthetic(x, noise_rng.normal(*compute_moments(x)), law=compute_moments, x_range=(0.0, 1.0))
