"""Cross-validate the default fit together with the paper's algorithm, the baselines, and the user's models."""

from collections.abc import Callable, Hashable, Mapping
from copy import deepcopy
from functools import partial
from inspect import signature
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vemlib import baselines, fitting, predictive, scores
from vemlib._utils.arrays import Array
from vemlib._utils.progress import Progress, iterate_with_progress
from vemlib._utils.sklearn_unwrap import unwrap_estimator
from vemlib.comparison.result import Comparison
from vemlib.comparison.splits import (
    RowIndices,
    Split,
    SplitPlan,
    find_correlated_date_column,
    order_by_column,
    plan_splits,
)
from vemlib.methods import METHODS
from vemlib.preprocessing import target_resolution, validation
from vemlib.preprocessing.column_encoders import DateEncoder
from vemlib.preprocessing.row_structure import RowGroups, group_identical_rows, select_training_rows
from vemlib.preprocessing.table_encoder import TableEncoder, convert_to_frame

NETWORK_RESTART_COUNT = 3
SECONDS_PER_DAY = 86_400
MAX_VEM_COST = 2_000_000  # iterations × training rows. `vem` is shortened on larger tables.
MIN_VEM_ITERATIONS = 100


def compare(
    x: ArrayLike,
    y: ArrayLike,
    models: Mapping[str, Any] | None = None,
    *,
    folds: int = 5,
    time_order: bool | Hashable | None = None,
    groups: ArrayLike | None = None,
    seed: int = 0,
    progress: Progress = True,
) -> Comparison:
    """Cross-validate several models, and report the standard error of each difference in score.

    Parameters
    ----------
    x, y, seed, progress
        As for `fit`.
    models : dict, optional
        Your models by name, added to "committee", "vem", "linear", "network" and "histogram". None removes one.
        Each is a function of (x, y), or has `fit(x, y)`. What that returns is a function of new x, or has
        `predict(x)`, and must give a distribution, or a pair (mean, std).
    folds : int
    time_order : bool, or the name of a column of x
        Test each block of rows with a fit to all earlier rows. True means that the rows are already in order.
        By default a column of dates is used if the rows are serially correlated, and False shuffles them.
    groups : array-like of shape (T,), or the name of a column of x, optional
        Each group is in one fold, unless the folds are in time order. By default, rows with identical inputs are.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import vemlib
    >>> data = vemlib.datasets.williams(100)
    >>> mine = lambda x, y: vemlib.polynomial.bayesian(x, y, degree=3, prior_std=10, noise_std=0.6)
    >>> list(vemlib.compare(data.x, data.y, {"mine": mine, "vem": None}, folds=2).table.columns[:3])
    ['nlpd', 'nlpd_gap', 'nlpd_error']
    """
    if not isinstance(models, Mapping | None):
        raise ValueError(
            f'models must be a dict, such as {{"mine": my_model}}, not a {type(models).__name__}'
        )
    rows = select_training_rows(x, y, None, groups)
    encoder, features = TableEncoder.from_table(rows.x, rows.y)
    seed = validation.check_integer(seed, "seed")
    frame, y = convert_to_frame(rows.x), encoder.y
    inputs = validation.check_numbers(x, "x") if frame is None else _parse_text_columns(frame, encoder)
    if time_order is None and groups is not None:
        order = None  # The user asks about new groups.
    else:
        order = _resolve_time_order(time_order, frame, encoder, features)
    row_groups = (
        rows.groups or group_identical_rows(encoder.values) or RowGroups.from_labels(np.arange(len(y)))
    )
    plan = plan_splits(order, row_groups, validation.check_integer(folds, "folds", 2), seed)

    vem_iterations = _choose_vem_iterations(max(len(split.train) for split in plan.splits))
    committee = GroupAwareModel(
        partial(
            fitting.fit,
            seed=seed,
            progress=progress if callable(progress) else False,
            time_order=_select_fit_time_order(time_order, encoder),
        ),
        None if rows.groups is None else rows.groups.labels,
    )
    default_models = {"committee": committee} | _make_baselines(
        seed, progress if callable(progress) else False, vem_iterations
    )
    candidates = default_models | dict(models or {})
    selected = {str(name): model for name, model in candidates.items() if model is not None}
    optional_names = {name for name in selected if selected[name] is default_models.get(name)}
    row_scores, notes = _cross_validate(
        selected, optional_names, inputs, y, plan.splits, show_bar=progress is True
    )
    if not row_scores:
        raise ValueError(" ".join(["there is no model to compare.", *notes]))

    if "vem" in optional_names and vem_iterations < _choose_vem_iterations(1):
        notes.append(f"vem was shortened to {vem_iterations:,} iterations, because the table is large.")
    return Comparison.from_row_scores(row_scores, plan.batches, [*notes, _describe_protocol(plan)])


class GroupAwareModel(NamedTuple):
    """A function of (x, y, groups), and the group labels of all rows, of which each fold passes its own."""

    fit_function: Callable[..., Any]
    labels: RowIndices | None


def _select_fit_time_order(time_order: Any, encoder: TableEncoder) -> Any:
    """Return the `time_order` for `fit`. It is None for an order that is not one of the model's inputs."""
    if isinstance(time_order, bool):
        return None if time_order else False
    return time_order if any(column.name == time_order for column in encoder.columns) else None


def _cross_validate(
    models: Mapping[str, Any],
    optional_names: set[str],
    inputs: Any,
    y: Array,
    splits: list[Split],
    show_bar: bool,
) -> tuple[dict[str, Array], list[str]]:
    """Return each model's scores on all test rows, (4, T), and notes on the models that failed or collapsed.

    A model in `optional_names` is omitted if it raises ValueError. Any other model's error propagates.
    """
    fold_scores: dict[str, list[Array]] = {name: [] for name in models}
    notes: dict[str, str] = {}
    jobs = list(product(models, splits))
    for name, (train, test) in iterate_with_progress(jobs, len(jobs), "fit", show_bar):
        try:
            fitted = _fit_model(models[name], inputs, y, train)
            prediction = _predict_distribution(fitted, _take_rows(inputs, test))
            fold_scores[name].append(_score_rows(prediction, y[train], y[test]))
        except ValueError as error:
            if name not in optional_names:
                error.add_note(f"This happened while the model {name!r} was being scored.")
                raise
            notes[name] = f"{name} was left out: {error}."
        else:
            if getattr(fitted, "collapsed", False):
                notes.setdefault(name, f"{name} collapsed in at least one fold.")
    complete = {name: np.hstack(folds) for name, folds in fold_scores.items() if len(folds) == len(splits)}
    return complete, list(notes.values())


def _take_rows(inputs: Any, rows: RowIndices) -> Any:
    """Return these rows of an array or a data frame."""
    return inputs[rows] if isinstance(inputs, np.ndarray) else inputs.take(rows)


def _resolve_time_order(
    time_order: Any, frame: Any, encoder: TableEncoder, features: Array
) -> RowIndices | None:
    """Return the row indices in the time order that the option `time_order` selects, or None if there is none."""
    if time_order is True:
        return np.arange(len(features))
    if time_order is False:
        return None
    if time_order is not None:
        return order_by_column(frame, time_order)
    name = find_correlated_date_column(encoder, features)
    if name is None:
        return None
    [index] = [index for index, column in enumerate(encoder.columns) if column.name == name]
    return np.argsort(encoder.values[:, index], kind="stable")  # A row without a date is last.


def _choose_vem_iterations(row_count: int) -> int:
    """Return the default iteration count of `vem`, reduced so that it does not dominate the time on many rows."""
    default_iterations = METHODS["vem"].defaults(row_count, 1)[2]
    return int(np.clip(MAX_VEM_COST // row_count, MIN_VEM_ITERATIONS, default_iterations))


def _describe_protocol(plan: SplitPlan) -> str:
    """Return the table's last note, which describes the cross-validation and the format of the cells."""
    structure = f", {plan.description}" if plan.description else ""
    return (
        f"Tested on {len(plan.batches):,} rows in {len(plan.splits)} folds{structure}. "
        "In brackets: the difference from the best, ± its standard error."
    )


def _make_baselines(
    seed: int, progress: Progress, vem_iterations: int
) -> dict[str, Callable[[Any, Array], Any]]:
    """Return the default models other than the committee, each as a function of the training (x, y)."""

    def fit_vem(x: Any, y: Array) -> Any:
        # This bypasses `fit`, which would warn of a variance collapse.
        problem = fitting.FitProblem.from_arguments(x, y, "vem", iterations=vem_iterations, seed=seed)
        [result] = fitting.Trainer(problem, 1, progress).run_jobs(problem.iterate_snapshots, [0])
        return result

    def fit_network(x: Any, y: Array) -> Any:
        held_out = np.arange(len(y)) % 5 == 0
        options: Any = {"restarts": NETWORK_RESTART_COUNT, "seed": seed, "progress": progress}
        return baselines.constant_noise_network(
            x[~held_out], y[~held_out], (x[held_out], y[held_out]), **options
        )

    return {
        "vem": fit_vem,
        "linear": baselines.linear,
        "network": fit_network,
        "histogram": lambda x, y: baselines.histogram(y),
    }


def _parse_text_columns(frame: Any, encoder: TableEncoder) -> Any:
    """Return the input columns of `frame`, with text that represents numbers or dates replaced by its values.

    All rows are parsed together, because one fold alone may not show whether the day or the month comes first.
    """
    frame = frame.drop(columns=list(encoder.target_columns))
    for column, values in zip(encoder.columns, encoder.values.T, strict=True):
        if column.text_format:
            if isinstance(column, DateEncoder):
                values = np.round(values * SECONDS_PER_DAY).astype("datetime64[s]")
            frame[column.name] = values
    return frame


def _fit_model(model: Any, inputs: Any, targets: Array, rows: RowIndices) -> Any:
    """Fit an estimator, an estimator class or a function of (x, y) to `rows`, without modifying it."""
    x, y = _take_rows(inputs, rows), targets[rows]
    if isinstance(model, GroupAwareModel):
        return model.fit_function(x, y, groups=None if model.labels is None else model.labels[rows])
    if hasattr(model, "fit"):
        model = model() if isinstance(model, type) else deepcopy(model)
        fitted = model.fit(x, y)
        return model if fitted is None else fitted
    if not callable(model):
        raise ValueError(
            f"a model must be a function of (x, y) or have fit(x, y), but has type {type(model).__name__}"
        )
    return model(x, y)


def _predict_distribution(model: Any, x: Any) -> Any:
    """Return a fitted model's prediction at x. A pair (mean, std) is converted to a Gaussian."""
    model, x = unwrap_estimator(model, x)
    predict = getattr(model, "predict_distribution", getattr(model, "predict", model))
    if not callable(predict):
        raise ValueError(
            f"a fitted model must have predict(x) or be a function, but has type {type(model).__name__}"
        )
    if "return_std" in signature(predict).parameters:  # scikit-learn's convention
        predict = partial(predict, return_std=True)
    prediction = predict(x)
    return predictive.gaussian(*prediction) if isinstance(prediction, tuple) else prediction


def _score_rows(prediction: Any, y_train: Array, y: Array) -> Array:
    """Return each test row's NLPD, CRPS and squared error, and whether its 95% interval covers y. Shape (4, T)."""
    distribution, y = scores.validate_score_arguments(prediction, y)
    nlpd = _compute_row_nlpds(distribution, y_train, y)
    point_estimate = np.ravel(prediction.mean() if hasattr(prediction, "mean") else distribution.ppf(0.5))
    crps, is_covered = scores.crps(distribution, y, each=True), scores.coverage(distribution, y, each=True)
    return np.stack([nlpd, crps, (point_estimate - y) ** 2, is_covered])


def _compute_row_nlpds(distribution: Any, y_train: Array, y: Array) -> Array:
    """Return the NLPD of each target, from a probability instead of a density if it is rounded or at a limit.

    On tied targets a density can be made arbitrarily high, and an atom has no density. So every model is scored by
    the probability of the target's rounding interval, or of reaching its limit. `y_train` determines both.
    """
    resolution = target_resolution.estimate_resolution(y_train)
    floor, ceiling = target_resolution.detect_limits(y_train)
    if np.isinf(floor) and y_train.min() >= 0:
        floor = 0
    is_at_floor, is_at_ceiling = y == floor, y == ceiling
    lower_cdf = np.where(is_at_floor, 0, distribution.cdf(np.nextafter(y - resolution / 2, -np.inf)))
    upper_cdf = np.where(is_at_ceiling, 1, distribution.cdf(y + resolution / 2))
    mass = upper_cdf - lower_cdf
    # A smaller probability is lost in rounding error.
    use_mass = (is_at_floor | is_at_ceiling | (resolution > 0)) & (mass > 1e-10)
    return np.where(
        use_mass, -np.log(np.where(use_mass, mass, 1) / (resolution or 1)), -distribution.logpdf(y)
    )
