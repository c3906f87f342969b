"""Detect the rows at the end of a table that are not observations: summary rows and footnotes.

A summary row has a unique label, and numbers that are a statistic of the rows above. An observation can look like
that by coincidence. Every *probability* in this module estimates such a coincidence, so a lower one is stronger
evidence of a summary. Row indices start at 0, and row numbers are positions in the file.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from vemlib._utils.arrays import Array
from vemlib.io.summary_statistics import WEAK_EVIDENCE_PROBABILITY, ColumnStatistics, Statistic
from vemlib.preprocessing.parsing.cells import is_missing_value, is_value
from vemlib.preprocessing.parsing.column_parser import ParsedColumn
from vemlib.preprocessing.parsing.type_inference import ColumnKind
from vemlib.preprocessing.validation import MAX_MAGNITUDE

MAX_FOOTER_ROWS = 12
MAX_INSPECTED_COLUMNS = 12
SUMMARY_THRESHOLD = 1e-4  # Below this probability, rows are excluded as summaries.
AMBIGUITY_THRESHOLD = 3e-3  # Between the two thresholds, the table is rejected.
STRONG_EVIDENCE_PROBABILITY = 1e-6  # as for text in a column of numbers or dates
# A keyword alone never excludes a row. It detects a total that does not equal the sum, which is rejected.
SUMMARY_KEYWORDS = {"total", "totals", "grand total", "sum", "mean", "average"}


class Footer(NamedTuple):
    """The result of footer detection."""

    observation_count: int  # the number of rows above the footer
    notes: list[str]  # messages for the user about excluded or suspicious rows


class RowLabel(NamedTuple):
    """A text cell that is unique in its column, and the probability that an observation would have it."""

    text: str
    probability: float

    @property
    def is_strong_evidence(self) -> bool:
        """Whether the label is a summary keyword, or is text in a column of another kind."""
        return self.probability == STRONG_EVIDENCE_PROBABILITY


class SummaryBlock(NamedTuple):
    """Consecutive labelled rows that match statistics of the rows above them."""

    probability: float
    start_index: int
    reaches_end: bool  # whether it includes the last labelled row that has numbers


def detect_footer(columns: Sequence[ParsedColumn], row_numbers: Sequence[int]) -> Footer:
    """Find the summary rows and footnotes. Raise a `ValueError` if a row may be a summary or an observation."""
    row_count = len(row_numbers)
    numeric_columns = [column.values for column in columns if column.is_numeric]
    labels = _find_trailing_labels(columns, row_count)
    if not labels:
        return _detect_unlabelled_sum(numeric_columns, row_numbers)

    numeric_rows = _select_rows_with_numbers(sorted(labels), numeric_columns)
    inspected_columns = _select_columns_with_numbers(numeric_columns, numeric_rows)
    summary_rows = _find_summary_rows(inspected_columns, numeric_rows, labels, row_numbers)
    footer_start = summary_rows[0] if summary_rows else row_count
    text_labels = {row: label for row, label in labels.items() if row not in numeric_rows}
    while _is_footnote(footer_start - 1, text_labels, columns, row_numbers):
        footer_start -= 1

    if footer_start < row_count:
        return Footer(footer_start, _describe_footer(footer_start, summary_rows, labels, row_numbers))
    if row_count - 1 in numeric_rows and _is_last_row_mean(inspected_columns):
        subject = _describe_rows([row_count - 1], labels, row_numbers)
        note = f"{subject} equals the mean of the rows above, but was kept. If it is one, delete it."
        return Footer(row_count, [note])
    return Footer(row_count, [])


def _select_rows_with_numbers(rows: Sequence[int], numeric_columns: Sequence[Array]) -> list[int]:
    """Return those of `rows` that have a number in at least one of `numeric_columns`."""
    return [row for row in rows if not all(math.isnan(values[row]) for values in numeric_columns)]


def _select_columns_with_numbers(numeric_columns: Sequence[Array], rows: list[int]) -> list[Array]:
    """Return the first MAX_INSPECTED_COLUMNS of `numeric_columns` that have a number in one of `rows`."""
    return [values for values in numeric_columns if not np.isnan(values[rows]).all()][:MAX_INSPECTED_COLUMNS]


def _detect_unlabelled_sum(numeric_columns: Sequence[Array], row_numbers: Sequence[int]) -> Footer:
    """Exclude the last row if, in some column, it is the sum of the other values and far larger than each."""
    for values in numeric_columns[:MAX_INSPECTED_COLUMNS]:
        is_dominant = abs(values[-1]) > 3 * np.fmax.reduce(np.abs(values[:-1]), initial=0)
        if is_dominant and _ends_with_statistic(values, Statistic.SUM):
            note = f"Row {row_numbers[-1]} is the sum of the rows above, and was left out."
            return Footer(len(row_numbers) - 1, [note])
    return Footer(len(row_numbers), [])


def _is_last_row_mean(numeric_columns: Sequence[Array]) -> bool:
    """Return whether the last value of every column is the mean of the values above it."""
    return all(_ends_with_statistic(values, Statistic.MEAN) for values in numeric_columns)


def _ends_with_statistic(values: Array, statistic: Statistic) -> bool:
    """Return whether the last of `values` matches `statistic` of the others, with a probability below 0.1."""
    observations = _drop_invalid_values(values[:-1])
    if not (len(observations) > 2 and np.ptp(observations) > 0 and abs(values[-1]) <= MAX_MAGNITUDE):
        return False
    return ColumnStatistics(observations).find_matches(values[-1]).get(statistic, 1) < 0.1


def _drop_invalid_values(values: Array) -> Array:
    """Return `values` without NaN and without magnitudes above MAX_MAGNITUDE."""
    return values[np.abs(values) <= MAX_MAGNITUDE]


def _find_trailing_labels(columns: Sequence[ParsedColumn], row_count: int) -> dict[int, RowLabel]:
    """Return the labels of the last rows by row index, going upwards until a row has no label."""
    cell_counts = [Counter(column.cells) for column in columns]
    labels = {}
    for row in reversed(range(max(row_count - MAX_FOOTER_ROWS, 1), row_count)):
        label = _find_label(columns, cell_counts, row)
        if label is None:
            break
        labels[row] = label
    return labels


def _find_label(
    columns: Sequence[ParsedColumn], cell_counts: Sequence[Counter[str]], row: int
) -> RowLabel | None:
    """Return the first cell of `row` that is unique in its column and is not a value of that column, or None."""
    for index, column in enumerate(columns):
        if not column.cells or _is_missing_at(column, row):
            continue
        text = column.cells[row].strip()
        is_invalid_number = column.is_numeric and math.isnan(column.values[row])  # such as 75% among 1, 2, 3
        if cell_counts[index][column.cells[row]] == 1 and (is_invalid_number or not is_value(text)):
            return RowLabel(text, _estimate_label_probability(columns, index, row))
    return None


def _estimate_label_probability(columns: Sequence[ParsedColumn], column_index: int, row: int) -> float:
    """Estimate the probability that an observation would have the label that is at `column_index` of `row`."""
    label_column = columns[column_index]
    is_text_column = label_column.format.kind is ColumnKind.TEXT
    is_first_cell = all(_is_missing_at(column, row) for column in columns[:column_index])
    if _is_summary_keyword(label_column.cells[row].strip()) or (is_first_cell and not is_text_column):
        return STRONG_EVIDENCE_PROBABILITY
    is_new_category = is_text_column and len(set(label_column.cells[:row])) <= row / 2
    if is_new_category or any(_is_unexpectedly_missing(column, row) for column in columns):
        return WEAK_EVIDENCE_PROBABILITY
    return 1.0


def _is_missing_at(column: ParsedColumn, row: int) -> bool:
    """Return whether the cell of `column` in `row` is missing."""
    return is_missing_value(column.cells[row]) if column.cells else math.isnan(column.values[row])


def _is_unexpectedly_missing(column: ParsedColumn, row: int) -> bool:
    """Return whether a non-numeric `column` is missing in `row`, but nowhere in the first half of the table."""
    if column.is_numeric or not _is_missing_at(column, row):
        return False
    return not any(map(is_missing_value, column.cells[: len(column.cells) // 2]))


def _is_summary_keyword(text: str) -> bool:
    """Return whether `text` is a word such as "Total", ignoring case and a trailing colon."""
    return text.lower().rstrip(":") in SUMMARY_KEYWORDS


def _is_footnote(
    row: int, text_labels: Mapping[int, RowLabel], columns: Sequence[ParsedColumn], row_numbers: Sequence[int]
) -> bool:
    """Return whether `row` has only one cell, of text, and follows an empty row or has a summary label.

    `text_labels` holds the labels of the rows that have no numbers. A summary label is one for which
    `RowLabel.is_strong_evidence` is true, such as "Total".
    """
    if row not in text_labels:
        return False
    filled_count = sum(not is_missing_value(column.cells[row]) for column in columns if column.cells)
    follows_empty_row = row_numbers[row] > row_numbers[row - 1] + 1
    return filled_count == 1 and (follows_empty_row or text_labels[row].is_strong_evidence)


def _find_summary_rows(
    numeric_columns: Sequence[Array],
    candidate_rows: list[int],
    labels: Mapping[int, RowLabel],
    row_numbers: Sequence[int],
) -> list[int]:
    """Return the last `candidate_rows` that are summaries. Raise a `ValueError` if the evidence is inconclusive."""
    block = _find_best_block(numeric_columns, candidate_rows, labels)
    if block and block.reaches_end and block.probability < SUMMARY_THRESHOLD:
        return candidate_rows[candidate_rows.index(block.start_index) :]
    # Several start rows are tested, so a block that other rows follow needs stronger evidence.
    if block and block.probability < (AMBIGUITY_THRESHOLD if block.reaches_end else SUMMARY_THRESHOLD):
        ambiguous_row = block.start_index
    elif candidate_rows and _is_summary_keyword(labels[candidate_rows[-1]].text):
        ambiguous_row = candidate_rows[-1]
    else:
        return []
    raise ValueError(
        f"row {row_numbers[ambiguous_row]} ({labels[ambiguous_row].text[:40]!r}) may be a summary of the rows "
        "above. If so, delete it and any rows below it. If it is an observation, move it to the top of the table"
    )


def _find_best_block(
    numeric_columns: Sequence[Array], candidate_rows: list[int], labels: Mapping[int, RowLabel]
) -> SummaryBlock | None:
    """Try each of `candidate_rows` as the start of a block, and return the block least likely to be coincidence."""
    blocks = []
    for offset, start_index in enumerate(candidate_rows):
        rows = candidate_rows[offset:]
        if probabilities := _estimate_row_probabilities(numeric_columns, rows, labels):
            # Each additional row is penalised. Otherwise a total would absorb rows of zeros above it.
            probability = math.prod(probabilities) * 10 ** (len(probabilities) - 1)
            blocks.append(SummaryBlock(probability, start_index, len(probabilities) == len(rows)))
    return min(blocks, default=None)


def _estimate_row_probabilities(
    numeric_columns: Sequence[Array], rows: Sequence[int], labels: Mapping[int, RowLabel]
) -> list[float]:
    """Return a probability for each of `rows`, until one matches no unused statistic of the rows above `rows`."""
    observation_count = rows[0]
    summarised_columns = []
    for values in numeric_columns:
        observations = _drop_invalid_values(values[:observation_count])
        if len(observations) > 1:
            summarised_columns.append((values, ColumnStatistics(observations)))

    probabilities = []
    used_statistics: set[Statistic] = set()
    for row in rows:
        column_matches = [
            statistics.find_matches(values[row])
            for values, statistics in summarised_columns
            if abs(values[row]) <= MAX_MAGNITUDE
        ]
        candidates = []
        for statistic in set().union(*column_matches) - used_statistics:
            probability = _combine_column_matches(column_matches, statistic, labels[row], observation_count)
            if probability is not None:
                candidates.append((probability, statistic))
        if not candidates:
            break
        probability, statistic = min(candidates)
        probabilities.append(probability * labels[row].probability)
        used_statistics.add(statistic)
    return probabilities


def _combine_column_matches(
    column_matches: Sequence[Mapping[Statistic, float]],
    statistic: Statistic,
    label: RowLabel,
    observation_count: int,
) -> float | None:
    """Return the probability that a row's columns match `statistic`, or None if too few of them match it."""
    probabilities = [matches[statistic] for matches in column_matches if statistic in matches]
    # Two observations give no evidence: after 1 and 2, the next observation may well be 3.
    probability = math.prod(probabilities) if observation_count > 2 else 1
    if len(probabilities) == len(column_matches):
        return probability
    # A row of totals may also contain a rate. But among many columns, some match by coincidence.
    probability *= math.comb(len(column_matches), len(probabilities)) / WEAK_EVIDENCE_PROBABILITY
    max_probability = 1 if label.is_strong_evidence else AMBIGUITY_THRESHOLD
    if statistic not in (Statistic.SUM, Statistic.MEAN) or probability > max_probability:
        return None
    return probability


def _describe_footer(
    footer_start: int, summary_rows: Sequence[int], labels: Mapping[int, RowLabel], row_numbers: Sequence[int]
) -> list[str]:
    """Return a note that lists the `summary_rows`, and a note that lists the other rows of the footer."""
    notes = []
    if summary_rows:
        subject = _describe_rows(summary_rows, labels, row_numbers)
        if len(summary_rows) > 1:
            notes.append(f"{subject} summarise the rows above, and were left out.")
        else:
            notes.append(f"{subject} summarises the rows above, and was left out.")
    if footnote_rows := [row for row in range(footer_start, len(row_numbers)) if row not in summary_rows]:
        verb = "were" if len(footnote_rows) > 1 else "was"
        notes.append(f"{_describe_rows(footnote_rows, labels, row_numbers)} below the table {verb} left out.")
    return notes


def _describe_rows(rows: Sequence[int], labels: Mapping[int, RowLabel], row_numbers: Sequence[int]) -> str:
    """Return the numbers and labels of `rows` as text, such as "Rows 8 and 9 ('Sum', 'Mean')"."""
    *others, last = [str(row_numbers[row]) for row in rows]
    subject = f"Rows {', '.join(others)} and {last}" if others else f"Row {last}"
    return f"{subject} ({', '.join(repr(labels[row].text[:40]) for row in rows)})"
