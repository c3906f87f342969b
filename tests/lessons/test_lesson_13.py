"""The methods that lesson 13 implements, compared with the explorer's versions, scikit-learn and PyTorch."""

import ast
import sys
from collections import deque

import numpy as np
import pytest
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.metrics import mean_pinball_loss

from vemlib import datasets
from vemlib.course.authoring import sources
from vemlib.explore.explorers import _baseline_methods
from vemlib.predictive import Predictive

CELLS = [
    cell.source
    for cell in sources.get_code_cells(sources.read_source(sources.SOURCE_DIRECTORY / "13_the_rivals.py"))
]
[TORCH_CELL] = [cell for cell in CELLS if "import torch" in cell]
TRAINING_STEP_COUNT = 60  # Adam amplifies rounding errors, so two implementations agree only on a short run


class LessonNamespace:
    """The lesson's imports, functions and constants, without its experiments."""

    def __init__(self):
        for statement in ast.parse("\n".join(CELLS)).body:
            text = ast.unparse(statement)
            is_constant = text.split()[0].isupper()
            if is_constant or isinstance(statement, ast.Import | ast.ImportFrom | ast.FunctionDef):
                exec(text, vars(self))
        assert self.STEPS == _baseline_methods.TRAINING_STEP_COUNT
        self.STEPS = TRAINING_STEP_COUNT


@pytest.fixture(scope="module")
def lesson():
    return LessonNamespace()


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="PyTorch is optional: `make torch` installs it")


@pytest.mark.parametrize("name", ["williams", "motorcycle"])
@pytest.mark.parametrize(
    "method", [name for name in _baseline_methods.COMPARED_METHODS if not name.startswith("vem")]
)
def test_explorer_fits_and_scores_match_lesson(lesson, method, name, monkeypatch):
    monkeypatch.setattr(_baseline_methods, "TRAINING_STEP_COUNT", TRAINING_STEP_COUNT)
    train, test = lesson.problem(name)
    lesson_fit = lesson.METHODS[method](train.x, train.y)
    [explorer_fit] = deque(_baseline_methods.COMPARED_METHODS[method](train.x, train.y), maxlen=1)
    np.testing.assert_allclose(
        lesson.band(lesson_fit(train.x)), lesson.band(explorer_fit(train.x)), atol=1e-6
    )
    nlpd, crps, _ = _baseline_methods.score_prediction(explorer_fit(test.x), test.y)
    expected = [np.nan if nlpd is None else nlpd, crps]
    np.testing.assert_allclose(lesson.judge(lesson_fit, test)[:2], expected, rtol=1e-3)


@pytest.mark.parametrize("name", ["williams", "sine", "waves", "skewed"])
def test_explorer_data_match_lesson(lesson, name):
    np.testing.assert_allclose(
        lesson.sample(name, 50, 3).y, _baseline_methods.generate_dataset(name, 50, 3).y
    )


@pytest.mark.parametrize("shape", [np.ones_like, lambda x: 1 + x**2], ids=["constant", "varying"])
def test_gp_prediction_matches_scikit_learn(lesson, shape):
    train, _ = lesson.problem("sine")
    new_x = np.linspace(-4, 4, 30)
    length, signal, noise = lesson.best_evidence(train.x, train.y, shape(train.x))
    reference = GaussianProcessRegressor(
        signal * kernels.RBF(length), alpha=noise * shape(train.x) ** 2, optimizer=None
    )
    mean, epistemic = reference.fit(train.x[:, None], train.y).predict(new_x[:, None], return_std=True)
    prediction = lesson.gp(train.x, train.y, shape)(new_x)
    np.testing.assert_allclose(prediction.mean(), mean, atol=1e-8)
    np.testing.assert_allclose(prediction.var(), epistemic**2 + noise * shape(new_x) ** 2)


@pytest.mark.parametrize("name", ["williams", "sine", "waves", "motorcycle"])
def test_grid_search_nearly_maximises_marginal_likelihood(lesson, name):
    train, _ = lesson.problem(name)
    length, signal, noise = lesson.best_evidence(train.x, train.y, np.ones_like(train.x))
    grid_kernel = signal * kernels.RBF(length) + kernels.WhiteKernel(noise)
    optimised = GaussianProcessRegressor(grid_kernel).fit(train.x[:, None], train.y)
    gain = optimised.log_marginal_likelihood() - optimised.log_marginal_likelihood(grid_kernel.theta)
    assert 0 <= gain / len(train.y) < 0.02


def test_pinball_loss_matches_scikit_learn_and_approximates_crps(lesson):
    y = np.random.default_rng(0).normal(size=500)
    quantiles = stats.norm.ppf(lesson.LEVELS)[:, None] + 0 * y
    expected = [mean_pinball_loss(y, row, alpha=q) for row, q in zip(quantiles, lesson.LEVELS, strict=True)]
    assert lesson.pinball_loss(quantiles, y)[0].mean() == pytest.approx(np.mean(expected))
    assert 2 * np.mean(expected) == pytest.approx(lesson.scores.crps(stats.norm(), y), rel=0.005)


@pytest.mark.parametrize("n", [19, 25, 39, 100])
def test_conformal_radius_has_nominal_coverage_over_all_ranks(lesson, n):
    errors = np.arange(n + 1.0)
    for percent in range(5, 100, 10):
        covered_count = sum(errors[i] <= lesson.radius(np.delete(errors, i), percent) for i in range(n + 1))
        assert percent * (n + 1) <= 100 * covered_count < percent * (n + 1) + 100


def test_gradient_matches_finite_differences(lesson):
    data, rng = datasets.williams(20), np.random.default_rng(0)
    weights = [rng.normal(0, 0.5, (1, *shape)) for shape in [(4, 1), (4, 1), (2, 4), (2, 1)]]

    def compute_total_loss(weights):
        return lesson.gaussian_loss(lesson.forward(weights, data.x)[1], data.y)[0].sum()

    activations, outputs = lesson.forward(weights, data.x)
    gradients = lesson.backward(weights, data.x, activations, lesson.gaussian_loss(outputs, data.y)[1])
    assert len(gradients) == len(weights)
    for index, gradient in enumerate(gradients):
        perturbation = 1e-7 * rng.normal(size=gradient.shape)
        perturbed = list(weights)
        perturbed[index] = weights[index] + perturbation
        assert compute_total_loss(perturbed) - compute_total_loss(weights) == pytest.approx(
            np.sum(gradient * perturbation), rel=1e-3
        )


def test_optional_cell_runs_without_torch_and_has_no_output(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)  # so that importing it fails
    assert all(isinstance(statement, ast.FunctionDef) for statement in ast.parse(TORCH_CELL).body)
    exec(TORCH_CELL, {})


@pytest.mark.statistical  # importing PyTorch is too slow for the unit tier
@pytest.mark.parametrize("beta", [0, 0.5, 1])
def test_torch_loss_and_gradient_match_numpy(lesson, torch, beta):
    torch.manual_seed(0)
    namespace, data = {}, datasets.williams(20)
    exec(TORCH_CELL, namespace)
    network = namespace["torch_member"](data.x, data.y, steps=0).double()
    parameters = list(network.parameters())
    weights = [parameter.detach().numpy().reshape(1, len(parameter), -1) for parameter in parameters]
    loss = namespace["torch_loss"](network(torch.tensor(data.x)[:, None]), torch.tensor(data.y), beta)
    loss.backward()

    activations, outputs = lesson.forward(weights, data.x)
    losses, output_gradient = lesson.gaussian_loss(outputs, data.y, beta)
    assert loss.item() == pytest.approx(np.mean(losses * np.exp(-beta * outputs[:, 1])))
    for parameter, gradient in zip(
        parameters, lesson.backward(weights, data.x, activations, output_gradient), strict=True
    ):
        np.testing.assert_allclose(parameter.grad.numpy().ravel(), gradient.ravel() / len(data.y), atol=1e-10)


@pytest.mark.statistical
def test_torch_member_learns_heteroscedastic_noise(lesson, torch):
    torch.manual_seed(0)
    train, test = lesson.problem("williams")
    network = lesson.torch_member(train.x, train.y, beta=0.5)
    mean, u = network(torch.tensor(test.x).float()[:, None]).detach().double().numpy().T[:, None]
    constant_noise = lesson.gp(train.x, train.y)(test.x)
    nlpd = lesson.scores.nlpd(Predictive(mean, 0 * mean, u, 0 * u), test.y)
    assert nlpd < lesson.scores.nlpd(constant_noise, test.y) - 0.1
