"""Follow runs of `vemlib.learn`, and plot their scores against the iteration."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from vemlib import scores
from vemlib.explore.controls import compute_log_spaced_steps
from vemlib.explore.scene import Scene
from vemlib.plotting.axis import Axis
from vemlib.plotting.figure_spec import Line, Mark, Panel
from vemlib.plotting.primitives import true_line
from vemlib.preprocessing.validation import check_choice
from vemlib.result import Fit

MAX_RECORDED_SNAPSHOT_COUNT = 24


def iterate_runs_together(runs: Sequence[Iterable[Fit]]) -> Iterator[list[Fit]]:
    """Yield the latest snapshot of each run, after each iteration. A run that has ended repeats its last."""
    fits: list[Fit] = []
    for latest in zip_longest(*runs):
        fits = [fit or fits[index] for index, fit in enumerate(latest)]
        yield fits


class History:
    """Wraps the snapshots of `vemlib.learn`, and records a log-spaced subset to plot learning curves.

    Parameters
    ----------
    snapshots : iterator of Fit
    scene : Scene
    last : int
        The last iteration.

    Examples
    --------
    >>> import vemlib
    >>> from vemlib.explore.drawing import History, Scene
    >>> scene = Scene.of("williams", 32, seed=0)
    >>> run = History(vemlib.learn(scene.train.x, scene.train.y, "vem", iterations=3), scene, last=3)
    >>> *_, fit = run
    >>> panels = [run.nlpd_panel(run.line(fit, "test")), run.objective_panel(run.line(fit, "objective"))]
    >>> run.line(fit, "train").x
    [1, 2, 3]
    """

    def __init__(self, snapshots: Iterator[Fit], scene: Scene, last: int) -> None:
        self.axis = Axis("iteration", 1, max(last, 2), log=True)
        self._snapshots, self._scene = snapshots, scene
        self._iterations_to_record = set(compute_log_spaced_steps(last, MAX_RECORDED_SNAPSHOT_COUNT)[1:])
        self._recorded: list[Fit] = []
        self._nlpd_cache: dict[tuple[int, str], float] = {}

    def __iter__(self) -> Iterator[Fit]:
        for fit in self._snapshots:
            if fit.iteration in self._iterations_to_record:
                self._recorded.append(fit)
            yield fit

    def line(self, now: Fit, score: str, **line_options: Any) -> Line:
        """Return a learning curve up to the snapshot `now`.

        `score` is "train" or "test" for that NLPD, or "objective" for the objective per point.
        """
        fits = [fit for fit in self._recorded if fit.iteration < now.iteration]
        if now.iteration > 0:
            fits.append(now)
        values = [self._compute_score(fit, score) for fit in fits]
        return Line([fit.iteration for fit in fits], values, **line_options)

    def nlpd_panel(self, *lines: Mark) -> Panel:
        """Return a panel for lines of NLPD, with the true model's."""
        true_nlpd, x_range = self._scene.true_model_nlpd, [self.axis.low, self.axis.high]
        truth = [] if true_nlpd is None else [true_line(x_range, [true_nlpd, true_nlpd], "true")]
        return Panel([*truth, *lines], self.axis, self._nlpd_axis, "NLPD")

    def objective_panel(self, *lines: Mark) -> Panel:
        """Return a panel for lines of the objective."""
        y = replace(self._nlpd_axis, low=-self._nlpd_axis.high - 1.5, high=-self._nlpd_axis.low)
        return Panel(lines, self.axis, y, "Objective")

    @property
    def _nlpd_axis(self) -> Axis:
        """A fixed axis around the NLPD of a uniform distribution over the scene's y axis."""
        uniform_nlpd = float(np.log(self._scene.y.high - self._scene.y.low))
        return Axis("nats per point", uniform_nlpd - 2.5, uniform_nlpd + 0.5)

    def _compute_score(self, fit: Fit, score: str) -> float:
        """Return the "train" or "test" NLPD of `fit`, which is cached, or its "objective" per point."""
        if score == "objective":
            return fit.objective / len(self._scene.train.y)
        if (fit.iteration, score) not in self._nlpd_cache:
            data = getattr(self._scene, check_choice(score, "score", ["train", "test", "objective"]))
            self._nlpd_cache[fit.iteration, score] = scores.nlpd(fit.predict(data.x), data.y)
        return self._nlpd_cache[fit.iteration, score]
