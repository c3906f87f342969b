"""The sentences of `Fit.summary` that state what a committee has assumed about the target and the rows."""

from collections.abc import Iterator

from vemlib._utils.number_format import format_number
from vemlib.methods.committee.ensemble import Committee
from vemlib.preprocessing.target_support import TargetType

MAX_LISTED_ROW_COUNT = 10
TYPE_DESCRIPTIONS = {
    TargetType.PROPORTION: "a proportion",
    TargetType.INTEGER: "an integer, so predictions are discrete",
    TargetType.COUNT: "a count, so predictions are discrete",
    TargetType.ORDINAL: "a rating from {low} to {high}, so predictions are discrete",
    TargetType.BINARY: "binary, so predictions are discrete",
}


def describe_assumptions(committee: Committee) -> Iterator[str]:
    """Yield a sentence for each of the target's type, serial correlation, groups and outliers, where they apply."""
    fitter = committee.fitter
    if description := TYPE_DESCRIPTIONS.get(fitter.support.type):
        low, high = (f"{limit:g}" for limit in fitter.limits)
        yield f"The target is treated as {description.format(low=low, high=high)}. target_type= overrides that."
    if trend := committee.members[0].target.trend:
        yield f"The rows are correlated along {trend.time_axis.name}, so intervals widen with the forecast horizon."
    if structure := fitter.group_structure:
        yield (
            f"The rows form {len(structure.groups.sizes):,} groups, "
            f"with a correlation of {format_number(structure.correlation, '.2f')} within a group."
        )
    if outlier_rows := committee.outlier_rows.tolist():
        listed = ", ".join(map(str, outlier_rows[:MAX_LISTED_ROW_COUNT]))
        if len(outlier_rows) > MAX_LISTED_ROW_COUNT:
            listed += f" and {len(outlier_rows) - MAX_LISTED_ROW_COUNT:,} more"
        yield f"Down-weighted as isolated outliers (rows counted from 0): {listed}."
