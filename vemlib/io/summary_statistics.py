"""Match a number against the summary statistics of a column, for the detection of summary rows."""

import math
from enum import StrEnum

import numpy as np

from vemlib._utils.arrays import Array

# The probability assigned to each weak indication of a summary row, such as a new category in the last row.
WEAK_EVIDENCE_PROBABILITY = 0.03
# The minimum probability of a match that the order of the rows can explain.
ORDERED_MATCH_PROBABILITY = 0.3


class Statistic(StrEnum):
    """A statistic that a summary row can show. Equally probable matches are ranked by these strings."""

    SUM = "sum"
    UNROUNDED_SUM = "sum before rounding"  # A spreadsheet also adds the digits that it does not display.
    MEAN = "mean"
    MEDIAN = "median"
    LOWER_QUARTILE = "lower quartile"
    UPPER_QUARTILE = "upper quartile"
    SAMPLE_STD = "deviation"
    POPULATION_STD = "deviation of a population"
    VARIANCE = "variance"
    STANDARD_ERROR = "standard error"
    MINIMUM = "minimum"
    MAXIMUM = "maximum"
    COUNT = "count"


class ColumnStatistics:
    """The summary statistics of at least two finite `observations`, which are in row order."""

    def __init__(self, observations: Array) -> None:
        self._observations = observations
        count = len(observations)
        # np.percentile gives the same quartiles, but is much slower.
        minimum, lower_quartile, median, upper_quartile, maximum = np.interp(
            np.linspace(0, count - 1, 5), np.arange(count), np.sort(observations)
        )
        std = observations.std(ddof=1)
        self._statistics: dict[Statistic, float] = {
            Statistic.SUM: observations.sum(),
            Statistic.UNROUNDED_SUM: observations.sum(),
            Statistic.MEAN: observations.mean(),
            Statistic.MEDIAN: median,
            Statistic.LOWER_QUARTILE: lower_quartile,
            Statistic.UPPER_QUARTILE: upper_quartile,
            Statistic.SAMPLE_STD: std,
            Statistic.POPULATION_STD: observations.std(),
            Statistic.VARIANCE: std**2,
            Statistic.STANDARD_ERROR: std / math.sqrt(count),
            Statistic.MINIMUM: minimum,
            Statistic.MAXIMUM: maximum,
            Statistic.COUNT: count,
        }

    def find_matches(self, value: float) -> dict[Statistic, float]:
        """Return each statistic that rounds to `value`, with the probability that an observation would do so."""
        decimal_count = _count_decimals(value)
        matches = {}
        for statistic, exact_value in self._statistics.items():
            tolerance = 0.5001 * 10.0**-decimal_count + 1e-11 * abs(value)
            if statistic is Statistic.UNROUNDED_SUM:
                tolerance *= 2 * math.sqrt(len(self._observations))
            if abs(value - exact_value) > tolerance:
                continue
            matches[statistic] = self._estimate_match_probability(statistic, tolerance, decimal_count)
        return matches

    def _estimate_match_probability(
        self, statistic: Statistic, tolerance: float, decimal_count: int
    ) -> float:
        """Estimate the probability that an observation with `decimal_count` decimals is so near `statistic`."""
        observations, exact_value = self._observations, self._statistics[statistic]
        # Use the empirical frequency, or the probability under a wide Cauchy distribution if that is higher.
        offsets = exact_value + np.array([-tolerance, tolerance]) - self._statistics[Statistic.MEDIAN]
        bounds = offsets / (self._statistics[Statistic.SAMPLE_STD] or tolerance)
        frequency = np.mean(np.abs(observations - exact_value) <= tolerance)
        probability = max(frequency, np.ptp(np.arctan(bounds)) / np.pi)
        # The last row number equals the count, and the last value of a sorted column is often near the previous one.
        if statistic is Statistic.COUNT or abs(observations[-1] - exact_value) <= tolerance:
            return float(max(probability, ORDERED_MATCH_PROBABILITY))
        if 0 < decimal_count < 12 and (observations.round(decimal_count - 1) == observations).all():
            probability *= WEAK_EVIDENCE_PROBABILITY  # The value has more decimals than any observation.
        return float(probability)


def _count_decimals(value: float) -> int:
    """Return the number of decimal places of `value`, after rounding it to 12 significant digits."""
    text = np.format_float_positional(value, precision=12, fractional=False)
    return len(text.partition(".")[2].rstrip("0"))
