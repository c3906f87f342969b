"""`Fit`: a fitted model, or a snapshot of a run after some iteration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vemlib import scores
from vemlib._utils.arrays import Array
from vemlib.inspection.summary import summarise_model
from vemlib.methods import METHODS
from vemlib.methods.committee.bijections import BoxCoxTransform
from vemlib.methods.committee.ensemble import CommitteeData
from vemlib.methods.committee.mixture import MixturePredictive
from vemlib.plotting.fit_plots import plot_fit
from vemlib.predictive import SINGLE_NODE_RULE, Predictive, Rule, convert_to_original_units, gauss_hermite
from vemlib.preprocessing.scaling import Data
from vemlib.preprocessing.table_encoder import TableEncoder
from vemlib.state import State

COLLAPSE_THRESHOLD = 1e-6  # a noise scale below this fraction of the spread of y is a variance collapse


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """A fitted model, which `fit` returns and `learn` yields. It is immutable, and can be pickled.

    Attributes
    ----------
    method : str
    encoder : TableEncoder
        The training table, and how each of its columns was parsed.
    data : Data
        The training data, in standard units.
    states : tuple of State
        One state, or one for each of the restarts or committee members that are mixed.
    iteration : int
    validation : (x, y) or None
    refit_function : callable
        Set by `fit` and `learn`. `refit_function(fit, x, y)` repeats one run on other data, with which `summary`
        and `plot` cross-validate.

    Examples
    --------
    >>> import vemlib
    >>> fit = vemlib.fit([0, 1, 2], [1, 3, 2], "vem", mean_units=2, iterations=5)
    >>> fit.iteration, fit.collapsed, fit.state.mean.first.shape
    (5, False, (2, 2))
    """

    method: str
    encoder: TableEncoder
    data: Data
    states: tuple[State, ...]
    iteration: int
    validation: tuple[Array, Array] | None = None
    refit_function: Callable[["Fit", Array, Array], "Fit"] | None = field(default=None, kw_only=True)

    @staticmethod
    def from_restarts(runs: Sequence["Fit"]) -> "Fit":
        """Return one fit that averages the predictions of several runs on the same data."""
        states = tuple(run.state for run in runs)
        return replace(runs[0], states=states, iteration=max(run.iteration for run in runs))

    @property
    def state(self) -> State:
        """The weights, Q(u) and Q(τ), in standard units (of the first restart, if several are mixed)."""
        return self.states[0]

    @property
    def likelihood(self) -> str:
        """The name of the likelihood."""
        return self.data.likelihood.name

    @property
    def mean_units(self) -> int:
        """The number H of hidden units in the mean network. It is 0 for a likelihood with no mean network."""
        return len(self.state.mean.first) if self.state.mean else 0

    @property
    def noise_units(self) -> int:
        """The number K of hidden units in the noise network."""
        return len(self.state.noise.first)

    @cached_property
    def objective(self) -> float:
        """What the method maximises, in nats and the user's units. For `vem` and `vem-newton`, it is the ELBO."""
        return float(np.mean([METHODS[self.method].objective(self.data, state) for state in self.states]))

    @cached_property
    def validation_nlpd(self) -> float | None:
        """The negative log predictive density of the validation data, or None without such data."""
        if self.validation is None:
            return None
        values, y = self.validation
        return scores.nlpd(self.predict_parsed(values), y)

    def get_selection_loss(self) -> float:
        """Return the loss that ranks restarts: the validation NLPD or, without validation data, −objective."""
        return -self.objective if self.validation_nlpd is None else self.validation_nlpd

    @property
    def collapsed(self) -> bool:
        """Whether the noise at some training point has shrunk to almost 0 (variance collapse), which ends a run."""
        if not METHODS[self.method].can_collapse:
            return False
        max_log_precision = (self.state.m + self.state.v / 2).max()
        return bool(self.data.likelihood.kappa * max_log_precision > -np.log(COLLAPSE_THRESHOLD))

    def predict(self, x: ArrayLike, rule: Rule | None = None) -> Predictive:
        """Return the predictive distribution of a new observation at each row of x.

        Parameters
        ----------
        x : array-like of shape (T,) or (T, N), or data frame
            A frame's columns are found by name. A missing cell or a new category widens its row's interval.
        rule : (nodes, weights), optional
            The quadrature rule over the log precision u: Gauss–Hermite, or `predictive.paper_grid()`.

        Returns
        -------
        Predictive
            With T rows.

        Examples
        --------
        >>> import vemlib
        >>> vemlib.fit([0, 1, 2], [1, 3, 2], "vem", iterations=5).predict([0.5, 1.5]).mean().shape
        (2,)
        """
        return self.predict_parsed(self.encoder.parse_rows(x), rule)

    def predict_parsed(self, values: Array, rule: Rule | None = None) -> Predictive:
        """Like `predict`, for the rows `values` that `encoder` has already parsed."""
        return self.encoder.predict(values, partial(self._predict_features, rule=rule))

    def predict_new_groups(self, values: Array) -> Predictive:
        """Like `predict_parsed`, but a row with the inputs of a training group is treated as one of a new group."""
        return self.predict_parsed(values)

    def _predict_features(self, features: Array, rule: Rule | None) -> Predictive:
        """Return the predictive distribution for encoded `features`, (T, N), which are in the user's units."""
        data, method = self.data, METHODS[self.method]
        x = data.standard_inputs(features)
        runs = [convert_to_original_units(data, method.outputs(state, x)) for state in self.states]
        rule = (rule or gauss_hermite()) if self.state.tau else SINGLE_NODE_RULE
        if not (method.censors and data.censored.any()):
            location, curve_variance, u_mean, u_std = np.stack(runs, axis=1)
            return Predictive(location, curve_variance, u_mean, u_std, rule, self.likelihood, data.offset)
        return MixturePredictive.from_model_moments(
            np.stack(runs, axis=1),
            [BoxCoxTransform()] * len(runs),
            rule=rule,
            likelihood=self.likelihood,
            offset=data.offset,
            weights=np.full(len(runs), 1 / len(runs)),
            noise_mixtures=(None,) * len(runs),
            limits=data.limits,
            resolution=data.resolution,
        )

    def _refit(self, x: Array, y: Array) -> "Fit":
        """Return one run with this fit's method and hyperparameters on other training data."""
        if self.refit_function is None:
            raise ValueError(
                "refit_function is None, but cross-validation needs it: use a Fit from fit or learn"
            )
        return self.refit_function(self, x, y)

    def summary(self) -> str:
        """Return a few lines on the training data, the feature importance, and the coverage of the 95% interval.

        Returns
        -------
        str

        Examples
        --------
        >>> import vemlib
        >>> vemlib.fit([0, 1, 2], [1, 3, 2], "vem", iterations=5).summary().splitlines()[0]
        'y, learnt from 3 rows by vem.'
        """
        return summarise_model(self, self._refit)

    def plot(self) -> Any:
        """Plot the data with the predictive band (for several inputs, each input's effect), and the calibration.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import vemlib
        >>> figure = vemlib.fit([0, 1, 2], [1, 3, 2], "vem", iterations=5).plot()
        >>> figure.axes[0].get_ylabel()
        'y'
        """
        return plot_fit(self, self._refit)

    def __repr__(self) -> str:
        status = ", collapsed" if self.collapsed else ""
        return (
            f"Fit({self.method}, {self.likelihood}, H={self.mean_units}, K={self.noise_units}, "
            f"iteration {self.iteration}, objective {self.objective:.6g}{status})"
        )


@dataclass(frozen=True, repr=False, eq=False)
class CommitteeFit(Fit):
    """The `Fit` of a committee. Its `state` and `data` are those of the member with the highest weight."""

    data: CommitteeData

    @property
    def members(self) -> list[tuple[str, str, float]]:
        """The model name, target transform and weight of each member, in decreasing order of weight."""
        pairs = zip(self.data.committee.members, self.data.committee.weights.tolist(), strict=True)
        return [(member.model.name.value, member.target.name.value, weight) for member, weight in pairs]

    @property
    def mean_units(self) -> int:
        """The number H of hidden units in a network member's mean. It is 0 for a likelihood with no mean network."""
        return self.data.committee.mean_units if self.data.likelihood.has_mean else 0

    @property
    def noise_units(self) -> int:
        """The number K of hidden units in a network member's noise network."""
        return self.data.committee.noise_units

    @cached_property
    def objective(self) -> float:
        """The committee's penalised leave-one-out log density of the training targets, in the user's units."""
        return self.data.committee.score

    def predict_new_groups(self, values: Array) -> Predictive:
        return self.encoder.predict(values, partial(self.data.committee.forget_groups().predict, rule=None))

    def _predict_features(self, features: Array, rule: Rule | None) -> Predictive:
        return self.data.committee.predict(features, rule)

    def __repr__(self) -> str:
        row_count, input_count = self.encoder.values.shape
        noun = "inputs" if input_count > 1 else "input"
        return f"Fit(committee of {len(self.states)}, {row_count:,} rows, {input_count:,} {noun})"
