"""The text of `Fit.summary`."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from vemlib._utils.number_format import format_number
from vemlib.inspection.assumptions import describe_assumptions
from vemlib.inspection.calibration import NOMINAL_COVERAGE, Calibration, Evaluation, estimate_calibration
from vemlib.inspection.feature_importance import FeatureImportance
from vemlib.inspection.protocols import FittedModel, Refit
from vemlib.methods.committee.discrete import DiscretePredictive
from vemlib.methods.committee.ensemble import Committee, get_committee
from vemlib.methods.committee.mixture import MixturePredictive
from vemlib.preprocessing.table_encoder import TableEncoder

MAX_LISTED_NAME_COUNT = 12
LINE_WIDTH = 100
MIN_REPORTED_UNDERCOVERAGE = 0.03


class Summary(str):
    """A string whose repr is the text itself, so that a notebook displays its line breaks."""

    __repr__ = str.__str__


def summarise_model(model: FittedModel, refit: Refit) -> Summary:
    """Return a description of the model's training data, feature importance and calibration."""
    lines = [_describe_method(model), *_describe_columns(model.encoder)]
    if (committee := get_committee(model.data)) is not None:
        lines += [_describe_members(committee), *describe_assumptions(committee)]
    lines += _describe_limits(model)
    lines += describe_feature_importance(model, FeatureImportance.from_model(model))
    lines += _describe_reliability(model, estimate_calibration(model, refit))
    return Summary("\n".join(textwrap.fill(line, LINE_WIDTH, subsequent_indent="    ") for line in lines))


def describe_feature_importance(model: FittedModel, importance: FeatureImportance) -> list[str]:
    """Return sentences that name the inputs that affect the mean, the noise, and neither."""
    names = [_quote_name(column.name) for column in model.encoder.columns]
    sentences = [_describe_mean_effects(names, importance), _describe_noise_effects(names, importance)]
    relevant = {*importance.mean_inputs, *importance.noise_inputs}
    irrelevant_names = [name for index, name in enumerate(names) if index not in relevant]
    if relevant and irrelevant_names:
        sentences.append(f"Little or nothing depends on {_join_names(irrelevant_names)}.")
    return sentences


def _describe_mean_effects(names: list[str], importance: FeatureImportance) -> str:
    """Return a sentence that lists the inputs that affect the mean. `names` has one entry for each input."""
    effects = [
        f"{names[index]} (±{format_number(importance.mean_shifts[index], ',.2g')})"
        for index in importance.mean_inputs
    ]
    if not effects:
        return "No input clearly moves the mean."
    return f"The mean depends on {_join_names(effects)}, where ± is the typical change."


def _describe_noise_effects(names: list[str], importance: FeatureImportance) -> str:
    """Return a sentence that gives the noise level and lists the inputs that affect it."""
    effects = [
        f"{names[index]} (×{importance.noise_factors[index]:.2g})" for index in importance.noise_inputs
    ]
    dependence = f"depends on {_join_names(effects)}" if effects else "is much the same everywhere"
    level = format_number(importance.noise_std, ",.2g")
    return f"The noise has a standard deviation of about {level}, and {dependence}."


def _describe_method(model: FittedModel) -> str:
    """Return a sentence that names the target, the row count, the method and any non-Gaussian likelihood."""
    method = model.method if get_committee(model.data) is None else f"a {model.method}"
    if model.likelihood != "gaussian":
        method += f", with the {model.likelihood} likelihood"
    return f"{model.encoder.y_name}, learnt from {len(model.encoder.y):,} rows by {method}."


def _describe_columns(encoder: TableEncoder) -> Iterator[str]:
    """Yield one line for each group of columns that were parsed, or excluded, in the same way."""
    names_by_description = defaultdict(list)
    for column in encoder.columns:
        names_by_description[column.description].append(_quote_name(column.name))
    for name, reason in encoder.excluded_columns:
        names_by_description[f"not used, being {reason}"].append(_quote_name(name))
    for description, names in names_by_description.items():
        suffix = ", each" if len(names) > 1 else ""
        yield f"  {_join_names(names)}{suffix}: {description}"


def _describe_members(committee: Committee) -> str:
    """Return a sentence that gives the total weight of each combination of model and target transform."""
    percentages: Counter[str] = Counter()
    for member, weight in zip(committee.members, committee.weights.tolist(), strict=True):
        noise = " with mixture noise" if member.noise_mixture else ""
        percentages[f"{member.model.name} on {member.target.name}{noise}"] += round(100 * weight)
    return f"Members: {', '.join(f'{percentage}% {name}' for name, percentage in percentages.most_common())}."


def _describe_limits(model: FittedModel) -> Iterator[str]:
    """Yield a sentence for each finite limit of the predictive distribution."""
    prediction = model.predict_parsed(model.encoder.values[:1])
    if isinstance(prediction, MixturePredictive):
        limits = prediction.bounds if isinstance(prediction, DiscretePredictive) else prediction.limits
        for limit, side in zip(limits, ["below", "above"], strict=True):
            if np.isfinite(limit):
                yield f"No prediction goes {side} {format_number(limit)}."


def _describe_reliability(model: FittedModel, calibration: Calibration) -> Iterator[str]:
    """Yield the coverage, and warnings of variance collapse, undercoverage and a biased estimate."""
    if model.collapsed:
        yield f"It collapsed at iteration {model.iteration:,}: its band has no width at a training row."
    yield calibration.describe()
    standard_error = np.sqrt(0.95 * 0.05 / len(calibration.pits))
    if calibration.coverage < NOMINAL_COVERAGE - max(MIN_REPORTED_UNDERCOVERAGE, 2 * standard_error):
        yield "That is too few: this fit is surer than it should be."
    table = np.nan_to_num(np.column_stack([model.encoder.values, model.encoder.y]))
    duplicate_count = len(table) - len(np.unique(table, axis=0))
    is_handled = (
        calibration.evaluation is Evaluation.LEAVE_GROUP_OUT
        or model.predict_parsed(model.encoder.values[:1]).is_discrete
    )
    if duplicate_count > len(table) / 5 and not is_handled:
        yield f"{duplicate_count:,} rows repeat another. If they are copies, that figure flatters the fit."
    if calibration.evaluation is Evaluation.TRAINING:
        yield "Those rows flatter it, and are too few to hold some out."


def _quote_name(name: object) -> str:
    """Return a column name, in quotation marks if it has several words. "x[:, 0]" is not quoted."""
    text = str(name)
    return f"“{text}”" if " " in text and not text.startswith("x[") else text


def _join_names(names: list[str]) -> str:
    """Return "a, b and c". A list longer than `MAX_LISTED_NAME_COUNT` ends with the number of omitted names."""
    if len(names) > MAX_LISTED_NAME_COUNT:
        listed = names[: MAX_LISTED_NAME_COUNT - 1]
        names = [*listed, f"{len(names) - len(listed):,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
