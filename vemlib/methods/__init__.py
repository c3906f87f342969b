"""The registry of inference methods. A method is a generator of states, and an objective that scores them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np

from vemlib._utils import parallel
from vemlib._utils.arrays import Array
from vemlib.bound import bound
from vemlib.methods import newton, point, vem
from vemlib.methods.committee import settings as committee_settings
from vemlib.methods.committee.ensemble import Committee
from vemlib.methods.committee.model_selection import fit_committee
from vemlib.methods.config import FitConfig
from vemlib.methods.vem_full import algorithm
from vemlib.methods.vem_full.settings import DEFAULT_RESTART_COUNT, DefaultSizes, choose_default_sizes
from vemlib.preprocessing.scaling import Data
from vemlib.state import State

__all__ = ["METHODS", "Method"]

Result = TypeVar("Result", covariant=True)


class Backend(Protocol[Result]):
    """The services that `Method.fit` needs from a higher layer. `vemlib.fitting.Trainer` implements them."""

    @property
    def config(self) -> FitConfig: ...

    def run_jobs(
        self, run: Callable[[Any], Iterable[Any]], jobs: Sequence[Any], unit: str
    ) -> Iterable[Any]: ...

    def select_best_restart(self) -> Result: ...

    def mix_restarts(self) -> Result: ...

    def wrap_committee(self, committee: Committee) -> Result: ...


def predict_plugin_moments(state: State, x: Array) -> Array:
    """Return the mean and variance of the mean function and of u at x, with the weights fixed at their means.

    This is the paper's prediction, which ignores weight uncertainty. The shape is (4, T).
    """
    curve = state.mean(x) if state.mean else 0.0
    u_variance = 1 / state.tau.mean if state.tau else 0.0
    return np.stack(np.broadcast_arrays(curve, 0.0, state.noise(x), u_variance))


@dataclass(frozen=True)
class Method:
    """An inference method. Add an instance to `METHODS` to make it available to `fit` and `learn`.

    Attributes
    ----------
    run : callable
        `run(data, state)` yields the initial state, and then the state after each iteration.
    objective : callable
        `objective(data, state)` scores a state. Higher is better.
    defaults : callable
        `defaults(point_count, input_count)` returns the default mean_units, noise_units and iterations.
    restarts : int
        The default number of restarts.
    mixes_restarts : bool
        Whether the result is an equal mixture of the restarts, instead of the best one.
    can_collapse : bool
        Whether a run is checked for variance collapse.
    outputs : callable
        `outputs(state, x)` returns the mean and variance of the mean function and of u, with shape (4, T).
    censors : bool
        Whether targets that are tied at a limit are treated as censored.
    second_order : bool
        Whether a run stores matrices over all the weights. The memory estimate depends on it.
    input_copy_count : int
        The number of copies of x that a run stores, for the memory estimate.
    max_parallel_row_count : float
        With more training rows, `workers` defaults to 1 to save memory.
    uses_sample_weight : bool
        Whether `run` applies `data.sample_weight`.

    Examples
    --------
    >>> from vemlib.bound import bound
    >>> from vemlib.methods import Method, vem
    >>> Method(vem.run, bound, lambda point_count, input_count: (8, 5, 100)).restarts
    1
    """

    run: Callable[[Data, State], Iterator[State]]
    objective: Callable[[Data, State], float]
    defaults: Callable[[int, int], tuple[int, int, int]]
    restarts: int = 1
    mixes_restarts: bool = False
    can_collapse: bool = True
    outputs: Callable[[State, Array], Array] = predict_plugin_moments
    censors: bool = False
    second_order: bool = True
    input_copy_count: int = 1
    max_parallel_row_count: float = np.inf
    uses_sample_weight: bool = False

    is_single_run: ClassVar[bool] = True  # whether `learn` can yield its iterations
    models_data_structure: ClassVar[bool] = False  # whether it models groups, time and the target's support

    def fit(self, backend: Backend[Result]) -> Result:
        """Fit the model that `backend.config` describes: run all restarts, and mix them or select the best."""
        return backend.mix_restarts() if self.mixes_restarts else backend.select_best_restart()


class CommitteeMethod(Method):
    """A stacked ensemble of different models. The fields describe the run of one member."""

    is_single_run = False
    models_data_structure = True

    def fit(self, backend: Backend[Result]) -> Result:
        """Fit and weight the members of a committee for `backend.config`."""
        with parallel.limit_blas_threads():
            committee = fit_committee(backend.config, partial(backend.run_jobs, unit="member"))
            return backend.wrap_committee(committee)


def _make_fixed_defaults(iterations: int) -> Callable[[int, int], DefaultSizes]:
    """Return a `Method.defaults` that gives H = 8, K = 5 and `iterations` for data of any shape."""
    return lambda point_count, input_count: DefaultSizes(8, 5, iterations)


_VEM_FULL = Method(
    algorithm.run,
    algorithm.compute_objective,
    choose_default_sizes,
    DEFAULT_RESTART_COUNT,
    mixes_restarts=True,
    can_collapse=False,
    outputs=algorithm.predict_moments,
    censors=True,
    uses_sample_weight=True,
)
_COMMITTEE_MEMBER = replace(
    _VEM_FULL,
    input_copy_count=committee_settings.INPUT_COPY_COUNT,
    max_parallel_row_count=committee_settings.MAX_PARALLEL_ROW_COUNT,
)

METHODS: dict[str, Method] = {
    "committee": CommitteeMethod(**vars(_COMMITTEE_MEMBER)),
    "ml": Method(point.run, point.compute_log_likelihood, _make_fixed_defaults(iterations=1000)),
    "map": Method(point.run_map, point.compute_log_joint, _make_fixed_defaults(iterations=1000)),
    "vem": Method(vem.run, bound, _make_fixed_defaults(iterations=5000), second_order=False),
    "vem-newton": Method(newton.run, bound, _make_fixed_defaults(iterations=10)),
    "vem-full": _VEM_FULL,
}
