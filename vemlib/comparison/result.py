"""The table that `compare` returns."""

from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from vemlib._utils.arrays import Array
from vemlib._utils.number_format import format_number

SCORE_TITLES = {"nlpd": "NLPD", "crps": "CRPS", "rms": "RMS", "coverage": "In 95% band"}
SIGNIFICANCE_THRESHOLD = 2  # standard errors
MAX_TIED_NLPD_DIFFERENCE = 1  # nats


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """Cross-validated scores. It prints as a table, with the lowest NLPD first.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each model. The columns are nlpd, crps, rms and coverage; and for each, such as nlpd_gap and
        nlpd_error, its difference from the best and the standard error of that difference.
    notes : tuple of str

    Examples
    --------
    >>> import vemlib
    >>> data = vemlib.datasets.williams(100)
    >>> vemlib.compare(data.x, data.y, {"vem": None}, folds=2).table.index[0]
    'committee'
    """

    table: Any
    notes: tuple[str, ...]

    @classmethod
    def from_row_scores(
        cls, row_scores: dict[str, Array], batch_indices: np.ndarray, notes: list[str]
    ) -> "Comparison":
        """Build the table from each model's four scores on each row, (4, T). Different batches are independent."""
        import pandas as pd

        columns: dict[str, Array] = {}
        by_score = np.array(list(row_scores.values())).transpose(1, 0, 2)
        with np.errstate(invalid="ignore", over="ignore"):  # a model that gives a target density 0 scores ∞
            for name, values in zip(SCORE_TITLES, by_score, strict=True):
                columns |= _summarise_score(name, values, batch_indices)
        table = pd.DataFrame(columns, index=pd.Index(row_scores, name="model"))
        return cls(table.sort_values("nlpd", kind="stable"), tuple(notes))

    @property
    def verdict(self) -> str:
        """Sentences that name the model with the lowest NLPD, and those that do not differ from it significantly."""
        best, others = self.table.index[0], self.table.iloc[1:]
        is_insignificant = others.nlpd_gap <= SIGNIFICANCE_THRESHOLD * others.nlpd_error
        # A large difference with an equally large standard error is not a tie: the model was severely
        # overconfident on a few rows.
        is_erratic = (is_insignificant & (others.nlpd_gap > MAX_TIED_NLPD_DIFFERENCE)) | np.isinf(
            others.nlpd_gap
        )
        text = f"{best} has the lowest NLPD"
        if tied_names := " and ".join(others.index[is_insignificant & ~is_erratic]):
            text += f", but is within {SIGNIFICANCE_THRESHOLD} standard errors of {tied_names}"
        text += "."
        if erratic_names := " and ".join(others.index[is_erratic]):
            text += f" {erratic_names} missed some rows by very far."
        return text

    def _format_rows(self) -> list[list[str]]:
        """Return the text of each cell: the header row, and then a row for each model."""
        rows = [["Model", *SCORE_TITLES.values()]]
        for name, row in self.table.iterrows():
            rows.append([name, *(_format_cell(row, score) for score in SCORE_TITLES)])
        return rows

    def __repr__(self) -> str:
        rows = self._format_rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*lines, self.verdict, *self.notes])

    def _repr_html_(self) -> str:
        header, *rows = self._format_rows()
        html_rows = ["".join(f'<th scope="col">{escape(cell)}</th>' for cell in header)]
        for name, *cells in rows:
            html_cells = "".join(f"<td>{escape(cell)}</td>" for cell in cells)
            html_rows.append(f'<th scope="row">{escape(name)}</th>{html_cells}')
        body = "".join(f"<tr>{row}</tr>" for row in html_rows)
        caption = escape(" ".join([self.verdict, *self.notes]))
        return f"<table>{body}</table><p>{caption}</p>"


def _summarise_score(name: str, values: Array, batch_indices: np.ndarray) -> dict[str, Array]:
    """Return three table columns: each model's score, its difference from the best, and that one's standard error.

    `values` has shape (models, T). For "rms", they are squared errors.
    """
    means = np.sqrt(values.mean(axis=1)) if name == "rms" else values.mean(axis=1)
    losses = np.abs(means - 0.95) if name == "coverage" else means
    best = np.argsort(losses, kind="stable")[0]
    # All models were tested on the same rows, so a paired difference has much less variance than either score.
    differences = values - values[best]
    if name == "rms":  # a² − b² = (a − b)(a + b)
        differences /= np.maximum(means + means[best], 1e-300)[:, None]
    batch_sizes = np.bincount(batch_indices)
    batch_means = np.array([np.bincount(batch_indices, row) / batch_sizes for row in differences])
    standard_errors = batch_means.std(axis=1, ddof=1) / np.sqrt(len(batch_sizes))
    return {name: means, f"{name}_gap": means - means[best], f"{name}_error": standard_errors}


def _format_cell(row: Any, score: str) -> str:
    """Return "value (difference ± standard error)" for one `score` of a model's table `row`."""
    value, difference, error = row[score], row[f"{score}_gap"], row[f"{score}_error"]
    if np.isnan(value):
        return "–"
    value_format, difference_format = (".1%", ".1%") if score == "coverage" else (",.4g", ",.2g")
    text = format_number(value, value_format)
    if 0 < error < np.inf:
        sign = "−" if difference < 0 else "+"
        magnitude = format_number(abs(difference), difference_format)
        text += f" ({sign}{magnitude} ± {format_number(error, difference_format)})"
    return text
