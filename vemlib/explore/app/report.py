"""Fit the default model to an uploaded table, and evaluate it on held-out rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

import vemlib
from vemlib import Fit, scores
from vemlib._utils.arrays import iter_blocks
from vemlib._utils.number_format import format_number
from vemlib.comparison.result import Comparison
from vemlib.explore import palette, still
from vemlib.explore.app.column_selection import MIN_ROW_COUNT, UploadedTable
from vemlib.explore.controls import SEED
from vemlib.explore.drawing import axis_for, calibration_panel
from vemlib.explore.explorer_spec import Unsuitable
from vemlib.inspection.feature_importance import FeatureImportance
from vemlib.inspection.summary import describe_feature_importance
from vemlib.likelihoods import LIKELIHOODS
from vemlib.plotting import fit_plots, fonts
from vemlib.plotting.figure_spec import Band, Line, Mark, Panel, Picture, Points
from vemlib.predictive import Predictive

MAX_PLOTTED_ROW_COUNT = 200  # of the held-out rows
MAX_COMPARISON_ROW_COUNT = 2000  # V-EM takes about a second per few hundred rows
PREDICTION_BLOCK_SIZE = 4096  # rows
PREDICTION_COLUMNS = ["mean", "sd", "2.5%", "median", "97.5%"]


class ImageFile(NamedTuple):
    """An encoded image, and the file extension of its format."""

    extension: str
    content: bytes


@dataclass(frozen=True, eq=False)
class Report:
    """The results that the upload page displays. Each is slow to compute, and is cached on first access.

    `on_progress` is called repeatedly during a computation, and may abort it by raising an exception.
    """

    file: UploadedTable
    inputs: list[str]
    target: str
    likelihood: str | None = None
    seed: int = 0
    on_progress: Callable[[], object] = lambda: None

    def __post_init__(self) -> None:
        SEED.validate("the seed", self.seed)
        if self.target in self.file.table.faults:
            raise ValueError(self.file.table.faults[self.target])
        if not self.inputs:
            raise Unsuitable(f"Tick at least one other column from which to predict {self.target!r}.")
        if len(self.labelled_rows) < MIN_ROW_COUNT:
            raise Unsuitable(
                f"Only {len(self.labelled_rows)} rows have {self.target!r}, and a fit needs {MIN_ROW_COUNT}."
            )
        if self.likelihood and LIKELIHOODS[self.likelihood].positive and self.frame[self.target].min() < 0:
            raise Unsuitable(f"{self.target!r} has negative values, so choose the Gaussian likelihood.")

    @cached_property
    def frame(self) -> Any:
        """The input and target columns, as a pandas DataFrame."""
        return self.file.frame[[*self.inputs, self.target]]

    @cached_property
    def labelled_rows(self) -> np.ndarray:
        """The indices of the rows that have a target value, shuffled."""
        return np.random.default_rng(self.seed).permutation(np.flatnonzero(self.frame[self.target].notna()))

    @property
    def test_rows(self) -> np.ndarray:
        """The indices of the held-out rows: the first quarter of `labelled_rows`."""
        return self.labelled_rows[: len(self.labelled_rows) // 4]

    @cached_property
    def fit(self) -> Fit:
        """The default model, fitted to the labelled rows that are not held out."""
        train = self.frame.iloc[self.labelled_rows[len(self.test_rows) :]]
        return vemlib.fit(
            train, self.target, likelihood=self.likelihood, seed=self.seed, progress=self.on_progress
        )

    @cached_property
    def evaluation_picture(self) -> Picture:
        """The predictions, calibration and scores on the held-out rows."""
        fit, test = self.fit, self.frame.iloc[self.test_rows]
        prediction = fit.predict(test)
        y = test[self.target].to_numpy(float)
        coverage = f"{scores.coverage(prediction, y):.0%}"
        test_scores: dict[str, float | str] = {
            "Held-out NLPD": scores.nlpd(prediction, y),
            "Held-out RMS": format_number(np.sqrt(np.mean((prediction.mean() - y) ** 2))),
            "In 95% band": coverage,
        }
        plotted = slice(MAX_PLOTTED_ROW_COUNT)
        main_panel = self._make_single_input_panel(test[plotted], y[plotted])
        if main_panel is None:
            main_panel = self._make_interval_panel(prediction[plotted], y[plotted])
        return Picture(
            [main_panel, calibration_panel([scores.pit(prediction, y)], label="held-out rows")],
            self._describe_evaluation(coverage),
            test_scores,
            "AAB",
            ran="The default fit, a committee, on a random three quarters of the rows.",
            code=self.code,
        )

    @cached_property
    def effects_picture(self) -> Picture:
        """The effect of each input on the prediction. It has no panels if `evaluation_picture` shows the effect."""
        importance = FeatureImportance.from_model(self.fit)
        sentence = " ".join(describe_feature_importance(self.fit, importance))
        if isinstance(self.evaluation_picture.panels[0].marks[0], Band):
            return Picture([], sentence)
        panels = fit_plots.make_effect_panels(
            self.fit, importance.ranking[: fit_plots.MAX_EFFECT_PANEL_COUNT]
        )
        if len(panels) > 1:
            sentence += f" {fit_plots.EFFECT_PANEL_CAPTION}"
        return Picture(panels, sentence, layout=fit_plots.make_two_column_layout(len(panels)))

    @cached_property
    def image_file(self) -> ImageFile:
        """Both pictures in one image: PNG, or SVG if the installed fonts lack some of their characters."""
        evaluation, effects = self.evaluation_picture, self.effects_picture
        panels = [*evaluation.panels, *effects.panels]
        combined = replace(
            evaluation,
            panels=panels,
            sentence=f"{self.target}: {evaluation.sentence} {effects.sentence}",
            layout=fit_plots.make_two_column_layout(len(panels)),
        )
        _, has_all_glyphs = fonts.select_fonts(combined)
        if has_all_glyphs:
            return ImageFile("png", still.render_png(combined))
        return ImageFile("svg", still.render_svg(combined))

    @cached_property
    def predictions_csv(self) -> bytes:
        """The uploaded table as a CSV file, with a prediction appended to every row."""
        blocks = []
        for rows in iter_blocks(len(self.frame), PREDICTION_BLOCK_SIZE):
            self.on_progress()
            prediction = self.fit.predict(self.frame[rows])
            blocks.append([prediction.mean(), prediction.std(), *prediction.ppf([[0.025], [0.5], [0.975]])])
        new_columns: dict[str, Any] = {
            f"predicted {name}": values
            for name, values in zip(PREDICTION_COLUMNS, np.hstack(blocks), strict=True)
        }
        split_labels = np.full(len(self.frame), "no target", dtype=object)
        split_labels[self.labelled_rows] = "training"
        split_labels[self.test_rows] = "held out"
        new_columns["used for"] = split_labels
        return self.file.table.to_csv(new_columns)

    @cached_property
    def comparison(self) -> Comparison:
        """A cross-validated comparison with other models, on at most `MAX_COMPARISON_ROW_COUNT` rows."""
        fit_model = partial(vemlib.fit, likelihood=self.likelihood, seed=self.seed, progress=self.on_progress)
        models = {self.likelihood: fit_model} if self.likelihood else {}
        sample = self.frame.iloc[self.labelled_rows[:MAX_COMPARISON_ROW_COUNT]]
        return vemlib.compare(sample, self.target, models, seed=self.seed, progress=self.on_progress)

    @property
    def code(self) -> str:
        """Python source code that reproduces the report's numbers from the uploaded file."""
        target = self.target
        reader_arguments = "".join(f", {name}={value!r}" for name, value in self.file.reader_options.items())
        fit_arguments, models_argument = f", seed={self.seed}", ""
        if self.likelihood:
            fit_arguments = f", likelihood={self.likelihood!r}{fit_arguments}"
            models_argument = f", {{{self.likelihood!r}: lambda x, y: vemlib.fit(x, y{fit_arguments})}}"
        return f"""import numpy as np
import vemlib

table = vemlib.datasets.read_frame({self.file.name!r}, {[*self.inputs, target]!r}{reader_arguments})
rows = np.random.default_rng({self.seed}).permutation(np.flatnonzero(table[{target!r}].notna()))
held_out, training = np.split(rows, [len(rows) // 4])
fit = vemlib.fit(table.iloc[training], {target!r}{fit_arguments})
print(fit.summary())

p = fit.predict(table)  # every row, as in the download
mean, sd, (low, high) = p.mean(), p.std(), p.interval(0.95)
print(vemlib.scores.nlpd(p[held_out], table[{target!r}].iloc[held_out]))
print(vemlib.compare(table.iloc[rows[:{MAX_COMPARISON_ROW_COUNT}]], {target!r}{models_argument}, seed={self.seed}))"""

    def _describe_evaluation(self, coverage: str) -> str:
        """Return the caption of `evaluation_picture`. `coverage` is a formatted percentage."""
        train_count, test_count = len(self.fit.encoder.y), len(self.test_rows)
        sentences = [
            f"Learnt from {train_count:,} rows. The 95% band holds {coverage} of the {test_count:,} held out."
        ]
        if unlabelled_count := len(self.frame) - len(self.labelled_rows):
            sentences.append(f"The download also predicts the {unlabelled_count:,} with no target.")
        if test_count > MAX_PLOTTED_ROW_COUNT:
            sentences.append(f"The plot shows {MAX_PLOTTED_ROW_COUNT}.")
        return " ".join(sentences)

    def _make_single_input_panel(self, test: Any, y: np.ndarray) -> Panel | None:
        """Return the predictive band with the `test` rows on top, or None unless there is one continuous input."""
        if len(self.fit.encoder.columns) != 1:
            return None
        panel = fit_plots.make_effect_panels(self.fit, [0])[0]
        if not isinstance(panel.marks[0], Band):
            return None
        x = self.fit.encoder.parse_rows(test)[:, 0]
        is_present = ~np.isnan(x)
        points = Points(x[is_present], y[is_present], label="held out", colour=palette.TEST, hollow=True)
        return replace(panel, marks=[*panel.marks, points])

    def _make_interval_panel(self, prediction: Predictive, y: np.ndarray) -> Panel:
        """Return a panel of each row's target `y` and 95% prediction interval, against its predicted median."""
        low, high = prediction.interval(0.95)
        median = prediction.median()
        # All intervals form one line, in which NaN separates the segments.
        segment_ends = np.column_stack([low, high, np.full_like(low, np.nan)]).ravel()
        diagonal = [median.min(), median.max()]
        marks: list[Mark] = [
            Line(np.repeat(median, 3), segment_ends, label="95% for a new observation", opacity=0.3),
            Line(diagonal, diagonal, label="no error", colour=palette.MUTED, style="dotted"),
            Points(median, y, label="held out", colour=palette.TEST, size=6),
        ]
        x_axis = axis_for("predicted median", median)
        y_axis = axis_for(fit_plots.truncate_label(self.target), [low, y, high], 0.05, trim=0.002)
        return Panel(marks, x_axis, y_axis, self.target)
