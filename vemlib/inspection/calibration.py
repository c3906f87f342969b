"""Estimate a model's calibration on held-out rows. Coverage of the training rows is optimistically biased."""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from vemlib import scores
from vemlib._utils.arrays import Array
from vemlib.inspection.protocols import FittedModel, Refit
from vemlib.methods.committee.ensemble import Committee, get_committee

NOMINAL_COVERAGE = 0.95
FOLD_COUNT = 4
TARGET_TEST_ROW_COUNT = 100  # no further fold is fitted once this many rows have been tested
MIN_CROSS_VALIDATION_ROW_COUNT = 8


class Evaluation(Enum):
    """The rows on which calibration was measured."""

    LEAVE_ONE_OUT = auto()
    LEAVE_GROUP_OUT = auto()
    ONE_STEP_FORECAST = auto()
    VALIDATION = auto()
    TRAINING = auto()
    CROSS_VALIDATION = auto()


ROW_DESCRIPTIONS = {
    Evaluation.LEAVE_ONE_OUT: "rows, each left out in turn",
    Evaluation.LEAVE_GROUP_OUT: "rows, with each group left out in turn",
    Evaluation.ONE_STEP_FORECAST: "rows, each forecast one step ahead",
    Evaluation.VALIDATION: "validation rows",
    Evaluation.TRAINING: "training rows",
    Evaluation.CROSS_VALIDATION: "rows, held out of repeated fits",
}


class Calibration(NamedTuple):
    """The calibration of a model on some rows."""

    pits: Array  # the probability integral transform (PIT) of each row's target
    coverage: float  # of the 95% prediction interval
    evaluation: Evaluation

    def describe(self) -> str:
        """Return a sentence that states the coverage and the rows on which it was measured."""
        rows = ROW_DESCRIPTIONS[self.evaluation]
        return f"The 95% band holds {self.coverage:.0%} of the {len(self.pits):,} {rows}."


def estimate_calibration(model: FittedModel, refit: Refit) -> Calibration:
    """Return the PIT values and the 95% coverage of `model`, on held-out rows where possible.

    In order of preference these are the validation rows, a committee's leave-one-out predictions, and
    cross-validation with `refit`. With too few rows for cross-validation, the training rows are used.
    """
    if model.validation is not None:
        return _score_rows(model, *model.validation, Evaluation.VALIDATION)
    if (committee := get_committee(model.data)) is not None:
        return _score_leave_one_out(model, committee)
    if len(model.encoder.y) < MIN_CROSS_VALIDATION_ROW_COUNT:
        return _score_rows(model, model.encoder.values, model.encoder.y, Evaluation.TRAINING)
    return _cross_validate(model, refit)


def _score_rows(model: FittedModel, values: Array, y: Array, evaluation: Evaluation) -> Calibration:
    """Return the calibration on the parsed rows `values`, whose targets are `y`."""
    prediction = model.predict_parsed(values)
    return Calibration(scores.pit(prediction, y), scores.coverage(prediction, y), evaluation)


def _score_leave_one_out(model: FittedModel, committee: Committee) -> Calibration:
    """Return the calibration of the leave-one-out predictions that `committee` stored while fitting."""
    pits = committee.pits
    low, high = model.predict_parsed(model.encoder.values[:1]).band_probabilities(NOMINAL_COVERAGE)
    evaluation = Evaluation.LEAVE_ONE_OUT
    if committee.members[0].target.trend is not None:
        evaluation = Evaluation.ONE_STEP_FORECAST
    elif committee.fitter.group_structure is not None:
        evaluation = Evaluation.LEAVE_GROUP_OUT
    return Calibration(pits, float(np.mean((low <= pits) & (pits <= high))), evaluation)


def _cross_validate(model: FittedModel, refit: Refit) -> Calibration:
    """Return the calibration on held-out folds of the training rows, with one call of `refit` for each fold."""
    x, y = model.encoder.encode(model.encoder.values), model.encoder.y
    fold_of_row = np.random.default_rng(0).permutation(len(y)) % FOLD_COUNT
    tested_fold_count = min(FOLD_COUNT, math.ceil(TARGET_TEST_ROW_COUNT * FOLD_COUNT / len(y)))
    pits, is_covered = [], []
    for fold in range(tested_fold_count):
        held_out = fold_of_row == fold
        prediction = refit(x[~held_out], y[~held_out]).predict(x[held_out])
        pits.append(scores.pit(prediction, y[held_out]))
        is_covered.append(scores.coverage(prediction, y[held_out], each=True))
    return Calibration(np.hstack(pits), float(np.hstack(is_covered).mean()), Evaluation.CROSS_VALIDATION)
