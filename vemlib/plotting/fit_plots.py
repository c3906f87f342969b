"""The panels of `Fit.plot`: the effect of each input on the predictive distribution, and the calibration."""

import io
from dataclasses import replace
from string import ascii_uppercase
from typing import Any, cast

import numpy as np

from vemlib import scores
from vemlib._utils.arrays import Array
from vemlib.inspection.calibration import Evaluation, estimate_calibration
from vemlib.inspection.feature_importance import FeatureImportance
from vemlib.inspection.protocols import FittedModel, Refit
from vemlib.plotting import palette
from vemlib.plotting.axis import Axis
from vemlib.plotting.figure_spec import Band, Bars, Mark, Panel, Picture, Points
from vemlib.plotting.primitives import axis_for, bands, calibration_panel
from vemlib.predictive import Predictive
from vemlib.preprocessing.column_encoders import CategoryEncoder, DateEncoder, NumericEncoder
from vemlib.preprocessing.parsing.type_inference import ColumnKind

MAX_POINT_COUNT = 1000  # in the panel of a model with one input
MAX_ADJUSTED_POINT_COUNT = 200  # in each panel of a model with several inputs
MAX_EFFECT_PANEL_COUNT = 9  # the maximum number of effect panels
MAX_CATEGORY_COUNT = 10  # in one panel
SECONDS_PER_DAY = 86_400
TARGET_AXIS_PLACEHOLDER = Axis("y", 0, 1)  # replaced once the range of all panels is known
EFFECT_PANEL_CAPTION = (
    "Each panel holds the other inputs at their middle or commonest value, and moves the data to match."
)
CALIBRATION_AXIS_LABELS = {Evaluation.VALIDATION: "validation rows", Evaluation.TRAINING: "training rows"}


def make_fit_picture(model: FittedModel, refit: Refit) -> Picture:
    """Return a picture with a panel for each important input, strongest first, and a calibration panel."""
    calibration = estimate_calibration(model, refit)
    label = CALIBRATION_AXIS_LABELS.get(calibration.evaluation, "rows")
    histogram = calibration_panel([calibration.pits], label=label)
    input_count = len(model.encoder.columns)
    if input_count == 1:
        return Picture([*make_effect_panels(model, [0]), histogram], calibration.describe(), layout="AAABB")

    panels = [
        *make_effect_panels(model, FeatureImportance.from_model(model).ranking[:MAX_EFFECT_PANEL_COUNT]),
        histogram,
    ]
    sentence = f"{calibration.describe()} {EFFECT_PANEL_CAPTION}"
    if input_count > MAX_EFFECT_PANEL_COUNT:
        sentence += f" These are the strongest of {input_count:,} inputs."
    return Picture(panels, sentence, layout=make_two_column_layout(len(panels)))


def plot_fit(model: FittedModel, refit: Refit) -> Any:
    """Draw `make_fit_picture(model, refit)` on a new pyplot figure, and return that figure."""
    # Imported here, because `import vemlib` must not load matplotlib.
    import matplotlib.pyplot as plt

    from vemlib.plotting import matplotlib_backend

    picture = make_fit_picture(model, refit)

    class SingleDisplayFigure(plt.Figure):
        def _ipython_display_(self) -> None:
            """Display and close the figure. A notebook would otherwise display it again as an open figure."""
            from IPython.display import Image, display

            plt.close(self)
            buffer = io.BytesIO()
            self.savefig(buffer, format="png")
            display(Image(buffer.getvalue(), alt=picture.sentence))

    return matplotlib_backend.create_figure(
        picture, lambda **options: plt.figure(FigureClass=SingleDisplayFigure, **options)
    )


def make_two_column_layout(panel_count: int) -> str:
    """Return a `Picture.layout` with two panels per row. If the count is odd, the first panel spans its row."""
    letters = ascii_uppercase[:panel_count]
    if panel_count % 2:
        letters = "A" + letters
    return ";".join(letters[start : start + 2] for start in range(0, len(letters), 2))


def make_effect_panels(model: FittedModel, input_indices: list[int]) -> list[Panel]:
    """Return a panel of the prediction against each of these inputs, with a sample of the training rows.

    The other inputs are fixed at their median or mode. All panels share the target axis, and only the first has
    a legend.
    """
    panels = []
    for index, points in zip(input_indices, _make_data_points(model, input_indices), strict=True):
        if _get_categories(model.encoder.columns[index]):
            panels.append(_make_categorical_panel(model, index, points))
        else:
            panels.append(_make_numeric_panel(model, index, points))
    panels[1:] = map(_remove_legend, panels[1:])
    return _set_target_axis(model, panels)


def truncate_label(name: object, max_length: int = 24) -> str:
    """Return `name` on one line, with an ellipsis in the middle if it has more than `max_length` characters."""
    text = " ".join(str(name).split())
    if len(text) <= max_length:
        return text
    return f"{text[: max_length * 2 // 3]}…{text[-max_length // 3 + 1 :]}"


def _make_data_points(model: FittedModel, input_indices: list[int]) -> list[Points]:
    """Return, for each of these inputs, a scatter of the target against it for a sample of the training rows.

    With several inputs, each target is adjusted to typical values of the other inputs. It keeps its PIT value,
    which is its position within the predictive distribution.
    """
    encoder = model.encoder
    is_adjusted = len(encoder.columns) > 1
    sample_size = MAX_ADJUSTED_POINT_COUNT if is_adjusted else MAX_POINT_COUNT
    rows = np.random.default_rng(0).permutation(len(encoder.y))[:sample_size]
    values, y = encoder.values[rows], encoder.y[rows]
    pits = np.clip(scores.pit(model.predict_new_groups(values), y), 1e-6, 1 - 1e-6)
    label = "data, moved" if is_adjusted else "data"
    size = np.clip(14 * len(y) ** -0.2, 3, 9)
    scatters = []
    for index in input_indices:
        x = values[:, index]
        targets = _predict_along_input(model, index, x).ppf(pits) if is_adjusted else y
        is_known = ~np.isnan(x)
        scatters.append(Points(x[is_known], targets[is_known], opacity=0.6, label=label, size=size))
    return scatters


def _remove_legend(panel: Panel) -> Panel:
    """Return a copy of `panel` whose marks have no legend labels."""
    return replace(panel, marks=[replace(mark, label="") for mark in panel.marks])


def _set_target_axis(model: FittedModel, panels: list[Panel]) -> list[Panel]:
    """Return the panels with `TARGET_AXIS_PLACEHOLDER` replaced by one axis that covers all their marks."""
    axis_names = ["x" if panel.x is TARGET_AXIS_PLACEHOLDER else "y" for panel in panels]
    coordinates = []
    for panel, axis_name in zip(panels, axis_names, strict=True):
        coordinates += [mark.get_outlines()["xy".index(axis_name)].ravel() for mark in panel.marks]
    # A very wide band or an outlier would compress everything else, so it goes in the axis's overflow margin.
    widest = axis_for("", model.encoder.y, 0.5, trim=0.002)
    clipped = np.clip(np.concatenate(coordinates), widest.low, widest.high)
    axis: Any = axis_for(truncate_label(model.encoder.y_name), clipped, 0.03)
    return [replace(panel, **{name: axis}) for panel, name in zip(panels, axis_names, strict=True)]


def _predict_along_input(model: FittedModel, index: int, values: np.ndarray) -> Predictive:
    """Return the prediction at these `values` of input `index`, with the other inputs at their median or mode."""
    rows = np.tile(model.encoder.typical_values, (len(values), 1))
    rows[:, index] = values
    return model.predict_new_groups(rows)


def _get_categories(column: NumericEncoder) -> tuple[str, ...]:
    """Return the category names of a categorical or boolean column encoder, and () for any other."""
    if isinstance(column, CategoryEncoder):
        return column.levels
    is_boolean = column.kind is ColumnKind.BOOLEAN and not column.invalid_labels
    return ("False", "True") if is_boolean else ()


def _make_numeric_panel(model: FittedModel, index: int, points: Points) -> Panel:
    """Return a panel of the predictive bands and `points` against the numeric or date input `index`."""
    values = model.encoder.values[:, index]
    values = values[~np.isnan(values)]
    if isinstance(model.encoder.columns[index], DateEncoder):
        axis = _add_date_ticks(axis_for("", values, 0.02))
        # Predict only at observed times: at other times of day the model has no data.
        days = np.unique(values)
        grid = days[:: len(days) // 500 + 1]
    else:
        axis = _add_year_ticks(axis_for("", values, 0.02, trim=0.002 if len(values) > 500 else 0.0))
        grid = np.linspace(axis.low, axis.high, 200)
    marks = [*bands(grid, _predict_along_input(model, index, grid)), points]
    return Panel(marks, axis, TARGET_AXIS_PLACEHOLDER, _format_title(model, index))


def _make_categorical_panel(model: FittedModel, index: int, points: Points) -> Panel:
    """Return a panel of prediction intervals and `points` for the most frequent categories of input `index`.

    The categories are on the vertical axis, which leaves room for their names, in order of predictive median.
    """
    names, codes = _get_categories(model.encoder.columns[index]), model.encoder.values[:, index]
    counts = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=len(names))
    shown = np.argsort(-counts, kind="stable")[:MAX_CATEGORY_COUNT]
    shown = shown[np.argsort(_predict_along_input(model, index, shown).median(), kind="stable")]
    positions = np.arange(len(shown), dtype=float)
    position_by_code = np.full(len(names), np.nan)
    position_by_code[shown] = positions

    band, median = bands(positions, _predict_along_input(model, index, shown))
    marks: list[Mark] = [
        _convert_band_to_bars(cast(Band, band)),
        _make_strip_plot(points, position_by_code),
        Points(median.get_outlines()[1], positions, colour=palette.FIT, size=10, label="median"),
    ]
    ticks = {float(position): truncate_label(names[code], 20) for position, code in enumerate(shown)}
    title = _format_title(model, index)
    if len(names) > MAX_CATEGORY_COUNT:
        title += f" (the commonest of {len(names):,})"
    return Panel(marks, TARGET_AXIS_PLACEHOLDER, Axis("", -0.5, len(shown) - 0.5, ticks=ticks), title)


def _convert_band_to_bars(band: Band) -> Bars:
    """Return a horizontal bar for each interval of the nested bands, at the height that `band.x` gives."""
    low, high = np.ravel(band.lower), np.ravel(band.upper)
    heights = np.tile(band.x, len(np.asarray(band.lower)))
    return Bars(
        (low + high) / 2,
        heights + 0.35,
        width=high - low,
        bottom=heights - 0.35,
        opacity=0.16,
        label=band.label,
    )


def _make_strip_plot(points: Points, position_by_code: Array) -> Points:
    """Return (category code, target) `points` as (target, jittered position). A NaN position drops a category."""
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, np.size(points.x))
    heights = position_by_code[np.asarray(points.x, int)] + jitter
    is_shown = ~np.isnan(heights)
    return replace(points, x=np.asarray(points.y)[is_shown], y=heights[is_shown], size=3.0)


def _format_title(model: FittedModel, index: int) -> str:
    """Return the title of the panel for input `index`."""
    name = str(model.encoder.columns[index].name)
    return f"{model.encoder.y_name} against {name}" if len(model.encoder.columns) == 1 else name


def _add_year_ticks(axis: Axis) -> Axis:
    """Return `axis` with integer ticks and no thousands separator, if its range suggests calendar years."""
    if not 1000 < axis.low < axis.high < 2200:
        return axis
    ticks = {value: f"{value:.0f}" for value in axis.compute_tick_labels() if value % 1 == 0}
    return replace(axis, ticks=ticks if len(ticks) > 1 else None)


def _add_date_ticks(axis: Axis) -> Axis:
    """Return `axis`, whose unit is days since 1970, with ticks at round dates."""
    from matplotlib.dates import AutoDateLocator, num2date

    candidates = AutoDateLocator(minticks=2, maxticks=4).tick_values(num2date(axis.low), num2date(axis.high))
    days = np.array([day for day in candidates if axis.low <= day <= axis.high])
    times = np.round(days * SECONDS_PER_DAY).astype("datetime64[s]")
    coarsest_unit = next(unit for unit in "YMDms" if (times.astype(f"datetime64[{unit}]") == times).all())
    labels = times.astype(f"datetime64[{coarsest_unit}]").astype(str)
    ticks = {float(day): label.replace("T", " ") for day, label in zip(days, labels, strict=True)}
    return replace(axis, ticks=ticks)
