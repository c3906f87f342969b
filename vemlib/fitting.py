"""`learn`, which yields the iterations of one run, and `fit`, which completes and combines several runs."""

import warnings
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from vemlib._utils import parallel
from vemlib._utils.arrays import Array
from vemlib._utils.progress import Progress, iterate_with_progress
from vemlib.likelihoods import LIKELIHOODS
from vemlib.methods import METHODS
from vemlib.methods.committee.ensemble import Committee, CommitteeData
from vemlib.methods.config import FitConfig
from vemlib.methods.data_options import DEFAULT_DATA_OPTIONS, DataOptions
from vemlib.preprocessing.row_structure import find_time_axis, select_training_rows
from vemlib.preprocessing.scaling import Data, standardise, validate_targets
from vemlib.preprocessing.table_encoder import TableEncoder
from vemlib.preprocessing.target_support import TargetSupport, TargetType, apply_support, resolve_support
from vemlib.preprocessing.validation import check_choice, check_integer
from vemlib.result import CommitteeFit, Fit
from vemlib.state import initialize_state

MAX_MEMORY_BYTES = 2e9  # for all concurrent runs together
MAX_RESTART_COUNT = 10_000
MIN_SIZE_FOR_THREADS = (
    100_000  # x.size × hidden units. Threads start at once, but speed up only large arrays.
)
MIN_ITERATIONS_FOR_PROCESSES = 15_000  # over all jobs. Processes take a second to start.

Job = TypeVar("Job")
Result = TypeVar("Result")


class CollapseWarning(UserWarning):
    """The fit stopped at a variance collapse: the predicted noise at a training point shrank to almost 0.

    Examples
    --------
    >>> import warnings
    >>> import vemlib
    >>> with warnings.catch_warnings(action="ignore", category=vemlib.CollapseWarning):
    ...     vemlib.fit([0, 1, 2], [1, 3, 2], "ml").collapsed
    True
    """


def fit(
    x: ArrayLike,
    y: ArrayLike,
    method: str = "committee",
    likelihood: str | None = None,
    *,
    mean_units: int | None = None,
    noise_units: int | None = None,
    iterations: int | None = None,
    restarts: int | None = None,
    validation: tuple[ArrayLike, ArrayLike] | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = True,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    time_order: bool | Hashable | None = None,
    target_type: str | None = None,
    bounds: tuple[float | None, float | None] | None = None,
) -> Fit:
    """Fit a model of the conditional distribution of y given x.

    Parameters
    ----------
    x : array-like of shape (T,) or (T, N), or data frame
        A frame may have categories, booleans, dates and missing cells.
    y : array-like of shape (T,) or (T, 1), or the name of a column of x
    method : {"committee", "ml", "map", "vem", "vem-newton", "vem-full"}
        "vem" is the paper's. The committee stacks linear, additive and network models of several transforms of y.
    likelihood : {"gaussian", "rectified", "exponential", "lognormal"}, optional
        By default the committee chooses the transform of y, and the other methods take the Gaussian.
    mean_units, noise_units : int, optional
        H and K, the hidden units of each network. 0 leaves only the bias.
    iterations : int, optional
        For each restart. `vem-full` stops sooner when it has converged, and others if they collapse.
    restarts : int, optional
        Runs from different initial weights. `vem-full` and the committee mix their networks; the others keep the best.
    validation : (x, y), optional
        Not used for training. Its NLPD selects the best restart; without it, the objective does.
    seed : int
        The same seed gives the same fit, and every method the same initial first layers.
    workers : int, optional
        The number of restarts that run in parallel. By default, all cores if the job is long enough to benefit.
    progress : bool or function
        Whether a long fit shows a progress bar. A function is instead called after each iteration of each run,
        with no argument, and can end the fit by raising an exception.
    sample_weight : array-like of shape (T,), or the name of a column of x, optional
        Multiplies each row's log likelihood. A row of weight 0 is removed. For the committee and `vem-full`.
    groups : array-like of shape (T,), or the name of a column of x, optional
        Rows with the same label are dependent, and predictions are for a new group. By default, rows with
        identical inputs are a group if their residuals are correlated. This and the following options are for the
        committee.
    time_order : bool, or the name or index of a column of x, optional
        The input along which serial correlation is modelled. By default it is the first column of dates, if there
        is one. True also accepts a column that is in increasing order, and False treats the rows as independent.
    target_type : {"continuous", "proportion", "integer", "count", "ordinal", "binary"}, optional
        The values that y can take. By default they are inferred. The last four give discrete predictions.
    bounds : (low, high), optional
        Known limits of y. Either may be None.

    Returns
    -------
    Fit

    Examples
    --------
    >>> import vemlib
    >>> data = vemlib.datasets.williams(64)
    >>> vemlib.fit(data.x, data.y, "vem", iterations=20).predict([0.5, 2.0])
    Predictive(gaussian, 2 rows)
    """
    problem = FitProblem.from_arguments(
        x,
        y,
        method,
        likelihood,
        mean_units=mean_units,
        noise_units=noise_units,
        iterations=iterations,
        restarts=restarts,
        validation=validation,
        seed=seed,
        data_options=DataOptions(sample_weight, groups, time_order, target_type, bounds),
    )
    return METHODS[method].fit(Trainer(problem, workers, progress))


def learn(
    x: ArrayLike,
    y: ArrayLike,
    method: str = "vem-full",
    likelihood: str | None = None,
    *,
    mean_units: int | None = None,
    noise_units: int | None = None,
    iterations: int | None = None,
    validation: tuple[ArrayLike, ArrayLike] | None = None,
    seed: int = 0,
    restart: int = 0,
) -> Iterator[Fit]:
    """Yield snapshots of one run: the initial state (iteration 0), and then one after each iteration.

    Parameters
    ----------
    x, y, method, likelihood, mean_units, noise_units, iterations, validation, seed
        As for `fit`. The committee combines several runs, so it is not accepted.
    restart : int
        The index of the restart to run, from 0.

    Yields
    ------
    Fit

    Examples
    --------
    >>> import vemlib
    >>> [step.iteration for step in vemlib.learn([0, 1, 2], [1, 3, 2], "vem", iterations=3)]
    [0, 1, 2, 3]
    """
    _check_single_run_method(method)
    problem = FitProblem.from_arguments(
        x,
        y,
        method,
        likelihood,
        mean_units=mean_units,
        noise_units=noise_units,
        iterations=iterations,
        validation=validation,
        seed=seed,
    )
    return parallel.iterate_with_limited_blas(problem.iterate_snapshots(check_integer(restart, "restart")))


def refit(model: Fit, x: Array, y: Array) -> Fit:
    """Fit one run to x and y, with the method, likelihood, network sizes and iteration count of `model`."""
    snapshots = learn(
        x,
        y,
        model.method,
        model.likelihood,
        mean_units=model.mean_units,
        noise_units=model.noise_units,
        iterations=model.iteration,
    )
    return deque(snapshots, maxlen=1).pop()


@dataclass(frozen=True)
class FitProblem:
    """The validated data and options that all runs of a fit share. It is pickled for worker processes."""

    method: str
    config: FitConfig
    encoder: TableEncoder
    validation: tuple[Array, Array] | None
    mean_units: int  # as in `config`, or else the method's default
    noise_units: int

    @classmethod
    def from_arguments(
        cls,
        x: ArrayLike,
        y: ArrayLike,
        method: str,
        likelihood: str | None = None,
        *,
        mean_units: int | None = None,
        noise_units: int | None = None,
        iterations: int | None = None,
        restarts: int | None = None,
        validation: tuple[ArrayLike, ArrayLike] | None = None,
        seed: int = 0,
        data_options: DataOptions = DEFAULT_DATA_OPTIONS,
    ) -> "FitProblem":
        """Validate the arguments of `fit`, encode the data, and apply the method's defaults."""
        check_choice(method, "method", METHODS)
        likelihood_name = check_choice(
            "gaussian" if likelihood is None else likelihood, "likelihood", LIKELIHOODS
        )
        data_options.check_supported(method, likelihood)
        rows = select_training_rows(x, y, data_options.sample_weight, data_options.groups)
        encoder, features = TableEncoder.from_table(rows.x, rows.y)
        data = standardise(features, encoder.y, LIKELIHOODS[likelihood_name])
        if rows.sample_weight is not None:
            data = replace(data, sample_weight=rows.sample_weight)
        support, time_axis = TargetSupport(), None
        if METHODS[method].models_data_structure and not data.likelihood.positive:
            # A user who names the Gaussian likelihood expects a continuous prediction.
            target_type = data_options.target_type or (likelihood and TargetType.CONTINUOUS)
            support = resolve_support(encoder.y, target_type, data_options.bounds)
            data = apply_support(data, encoder.y, support)
            time_axis = find_time_axis(encoder, data_options.time_order)
        defaults = METHODS[method].defaults(len(data.y), len(data.x) - 1)
        default_mean_units, default_noise_units, default_iterations = defaults
        if restarts is not None:
            restarts = check_integer(restarts, "restarts", minimum=1, maximum=MAX_RESTART_COUNT)
        config = FitConfig(
            data,
            features,
            encoder.y,
            likelihood,
            mean_units=None if mean_units is None else check_integer(mean_units, "mean_units"),
            noise_units=None if noise_units is None else check_integer(noise_units, "noise_units"),
            restarts=restarts,
            iterations=default_iterations if iterations is None else check_integer(iterations, "iterations"),
            seed=check_integer(seed, "seed"),
            support=support,
            groups=rows.groups,
            time_axis=time_axis,
            row_indices=np.arange(len(features)) if rows.indices is None else rows.indices,
        )
        return cls(
            method,
            config,
            encoder,
            None if validation is None else _parse_validation_data(validation, encoder, data),
            default_mean_units if config.mean_units is None else config.mean_units,
            default_noise_units if config.noise_units is None else config.noise_units,
        )

    def __post_init__(self) -> None:
        required_bytes = self.estimate_memory_bytes()
        if required_bytes > MAX_MEMORY_BYTES:
            x_row_count, point_count = self.config.data.x.shape
            raise ValueError(
                f"x has {point_count:,} rows and {x_row_count - 1:,} inputs. With mean_units={self.mean_units} and "
                f"noise_units={self.noise_units} that needs {required_bytes / 1e9:,.1f} GB of memory, above the "
                f"limit of {MAX_MEMORY_BYTES / 1e9:g} GB. Use fewer rows, inputs or units."
            )

    def estimate_memory_bytes(self) -> float:
        """Estimate the peak memory of one run: arrays over the points, and matrices over the units and weights."""
        method, data = METHODS[self.method], self.config.data
        x_row_count, point_count = data.x.shape
        unit_counts = (self.mean_units if data.likelihood.has_mean else 0, self.noise_units)
        float_count = point_count * ((method.input_copy_count + 1) * x_row_count + 4 * sum(unit_counts) + 25)
        float_count += 2 * max(unit_counts) ** 2
        if method.second_order:
            float_count += sum(6 * (unit_count * (x_row_count + 1)) ** 2 for unit_count in unit_counts)
        return 8.0 * float_count

    def iterate_snapshots(self, restart: int) -> Iterator[Fit]:
        """Yield a `Fit` for each iteration of one run, until the iteration limit, variance collapse or convergence."""
        data = self.config.data
        initial_state = initialize_state(data, self.mean_units, self.noise_units, self.config.seed, restart)
        for iteration, state in enumerate(METHODS[self.method].run(data, initial_state)):
            snapshot = Fit(
                self.method, self.encoder, data, (state,), iteration, self.validation, refit_function=refit
            )
            yield snapshot
            if iteration == self.config.iterations or snapshot.collapsed:
                return

    def iterate_with_progress(self, restart: int, show_bar: bool) -> Iterable[Fit]:
        """Return `iterate_snapshots(restart)`, with a progress bar if `show_bar` is true."""
        return iterate_with_progress(
            self.iterate_snapshots(restart), self.config.iterations + 1, "iteration", show_bar
        )


@dataclass(frozen=True)
class Trainer:
    """Executes the runs of a `FitProblem` and builds the `Fit`. `workers` and `progress` are as for `fit`."""

    problem: FitProblem
    workers: int | None
    progress: Progress

    @property
    def config(self) -> FitConfig:
        return self.problem.config

    def select_best_restart(self) -> Fit:
        """Run all restarts, and return the one with the lowest selection loss. Warn if it has collapsed."""
        best = min(self._run_restarts(), key=Fit.get_selection_loss)
        if best.collapsed:
            message = (
                f"The {best.method} fit collapsed at iteration {best.iteration}: the predicted noise at a training "
                'point shrank to almost 0, so its predictions are unreliable. method="vem-full" does not collapse.'
            )
            warnings.warn(message, CollapseWarning, stacklevel=4)  # the caller of `fit`, through `Method.fit`
        return best

    def mix_restarts(self) -> Fit:
        """Run all restarts, and return their equally weighted mixture."""
        return Fit.from_restarts(list(self._run_restarts()))

    def wrap_committee(self, committee: Committee) -> Fit:
        """Return the `Fit` that predicts with `committee`."""
        return CommitteeFit(
            self.problem.method,
            self.problem.encoder,
            CommitteeData.from_committee(committee),
            tuple(member.state for member in committee.members),
            max(member.iteration for member in committee.members),
            self.problem.validation,
        )

    def run_jobs(
        self, run: Callable[[Job], Iterable[Result]], jobs: Sequence[Job], unit: str = "restart"
    ) -> Iterable[Result]:
        """Return the last item of `run(job)` for each job, in order. `unit` names a job in the progress bar."""
        callback = self.progress if callable(self.progress) else None
        worker_count = self._choose_worker_count(len(jobs))
        results = parallel.run_generators_in_parallel(
            run, jobs, worker_count, self._prefers_threads, callback
        )
        show_bar = callback is None and bool(self.progress) and len(jobs) > 1
        return iterate_with_progress(results, len(jobs), unit, show_bar)

    def _run_restarts(self) -> Iterable[Fit]:
        """Return the last snapshot of each restart."""
        restart_count = self.config.restarts or METHODS[self.problem.method].restarts
        # With several restarts, the progress bar counts restarts instead of iterations.
        run = partial(
            self.problem.iterate_with_progress, show_bar=self.progress is True and restart_count == 1
        )
        return self.run_jobs(run, range(restart_count))

    @property
    def _prefers_threads(self) -> bool:
        """Whether the arrays are large enough for threads to speed up NumPy. Otherwise workers are processes."""
        unit_count = self.problem.mean_units + self.problem.noise_units
        return self.config.data.x.size * unit_count > MIN_SIZE_FOR_THREADS

    def _choose_worker_count(self, job_count: int) -> int:
        """Return `workers` or its default, limited by `job_count` and by the memory limit."""
        from joblib import cpu_count

        if self.workers is not None:
            requested = check_integer(self.workers, "workers", minimum=1)
        elif len(self.config.y) > METHODS[self.problem.method].max_parallel_row_count:
            requested = 1
        elif self._prefers_threads or job_count * self.config.iterations >= MIN_ITERATIONS_FOR_PROCESSES:
            requested = cpu_count()
        else:
            requested = 1
        return min(
            requested, max(job_count, 1), int(MAX_MEMORY_BYTES // self.problem.estimate_memory_bytes())
        )


def _check_single_run_method(method: str) -> None:
    """Raise ValueError unless `method` names a method whose iterations `learn` can yield."""
    supported = [name for name in METHODS if METHODS[name].is_single_run]
    if isinstance(method, str) and method in METHODS and method not in supported:
        raise ValueError(
            f"method must be one of {', '.join(map(repr, supported))}, not {method!r}, which combines several runs "
            "and has no single sequence of iterations. Use vemlib.fit for it."
        )
    check_choice(method, "method", supported)


def _parse_validation_data(
    validation: tuple[Any, Any], encoder: TableEncoder, data: Data
) -> tuple[Array, Array]:
    """Return the parsed rows and the validated targets of the pair `validation`."""
    if not isinstance(validation, tuple | list):
        raise ValueError(f"validation must be a pair (x, y), but has type {type(validation).__name__}")
    if len(validation) != 2:
        raise ValueError(f"validation must be a pair (x, y), but has length {len(validation)}")
    values = encoder.parse_rows(validation[0], "validation x")
    return values, validate_targets(validation[1], len(values), data.likelihood, "validation y")
