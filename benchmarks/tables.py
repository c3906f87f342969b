"""Evaluate the default fit on real tables against five reference models, on synthetic data, and by ablation.

python benchmarks/tables.py DIRECTORY [tables] [frames] [cases] [ablation]      (all by default)

DIRECTORY contains CSV files named PACKAGE-NAME.csv, each with a header and the target last.
"""

import sys
import time
from contextlib import nullcontext
from functools import partial
from itertools import compress
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
from joblib import Parallel, delayed
from reference_models import TABLE_REFERENCE_MODELS
from report import format_mean_and_error, print_table
from synthetic_cases import CASES, DIFFICULT_CASES, load_folds, score_folds
from threadpoolctl import threadpool_limits

import vemlib
from vemlib.methods.committee import model_selection, settings

MAX_SCORE_DIFFERENCE = (
    0.1  # nats. A model loses on a table if it is further than this behind the best reference.
)


def exclude_shape(name):
    """Return a patch that gives weight 0 to the members with the shape `name`.

    Those members are still fitted, and still guide the model selection.
    """
    compute_weights = model_selection.compute_member_weights

    def compute_remaining_weights(members):
        is_retained = np.array([member.model.name != name for member in members])
        weights = np.zeros(len(members))
        weights[is_retained] = compute_weights(list(compress(members, is_retained)))
        return weights

    return mock.patch.object(model_selection, "compute_member_weights", compute_remaining_weights)


def override_settings(**values):
    """Return a function that creates a patch of the committee's settings with `values`."""
    return partial(mock.patch.multiple, settings, **values)


ABLATIONS = {
    "Nothing": nullcontext,
    "The constant": partial(exclude_shape, "constant"),
    "The line": partial(exclude_shape, "line"),
    "The additive model": partial(exclude_shape, "additive"),
    "The networks": partial(exclude_shape, "network"),
    "√y and log y": override_settings(BOX_COX_POWERS=()),
    "√y": override_settings(BOX_COX_POWERS=(0.0,)),
    "y with its extremes": override_settings(MAX_EXTREME_RMS=0),
    "Logarithms of inputs": override_settings(SKEWNESS_THRESHOLD=np.inf),
    "Waves": override_settings(MIN_PERIOD_EVIDENCE=np.inf),
    "Leaving out idle inputs": override_settings(MAX_RELEVANT_INPUT_FRACTION=0),
    "The charge for optimism": override_settings(OPTIMISM_PENALTY=0),
    "Pseudo-observations": override_settings(DIRICHLET_PSEUDO_COUNT=0),
    "The preference for a line": override_settings(LINEAR_MODEL_LOG_ODDS=0),
    "Units that start at a peak": override_settings(PEAK_UNIT_COUNT=0),
    "The finest steps": override_settings(MEAN_SIGMOID_COUNTS=settings.MEAN_SIGMOID_COUNTS[:-1]),
    "The noise's fine steps": override_settings(MAX_FINE_NOISE_INPUT_COUNT=0),
    "Harmonics": override_settings(HARMONICS=(1,)),
    "The preference for smooth curves": override_settings(ROUGHNESS_EXPONENT=0),
    "Ignoring strays": override_settings(OUTLIER_DISTANCE_RATIO=np.inf),
    "The background density": override_settings(BACKGROUND_DENSITY=1e-300),
    "The third and fourth network": override_settings(MIN_WEIGHT_FOR_RESTARTS=1),
    "A second scale for the networks": override_settings(SCORE_MARGIN=0),
}


def fit_default(x, y, seed):
    return vemlib.fit(x, y, seed=seed, workers=1, progress=False).predict


class TableResult(NamedTuple):
    """The cross-validated result of one model on one table."""

    score: float
    coverage: float
    cpu_seconds: float  # of the five fits


def evaluate_on_table(fit_model, path, encode=True):
    """Cross-validate `fit_model` on the CSV file `path`. `encode` is as for `load_folds`."""
    splits = list(load_folds(path, encode))
    with threadpool_limits(1):
        start = time.process_time()
        predictors = [fit_model(split.x_train, split.y_train, 0) for split in splits]
        cpu_seconds = time.process_time() - start
        predictions = [predict(split.x_test) for predict, split in zip(predictors, splits, strict=True)]
        return TableResult(*score_folds(splits, predictions), cpu_seconds)


def evaluate_on_case(case):
    """Return the excess score and the coverage of the default fit, averaged over the seeds of `case`."""
    return np.mean([case.evaluate(fit_default, seed) for seed in case.seeds], axis=0)


def report_tables(paths):
    """Print the scores of the default fit and the reference models on the CSV files `paths`."""
    models = {"vemlib": fit_default} | TABLE_REFERENCE_MODELS
    jobs = (delayed(evaluate_on_table)(fit_model, path) for path in paths for fit_model in models.values())
    scores, covered, seconds = np.reshape(Parallel(-1)(jobs), (len(paths), len(models), 3)).T
    differences = scores - scores[1:].min(axis=0)
    header = [
        "Model",
        "Mean gap to the best peer",
        "Wins",
        f"Loses by over {MAX_SCORE_DIFFERENCE}",
        "Worst",
        "Coverage; the worst",
        "CPU time",
    ]
    rows = [
        [
            name,
            f"{difference.mean():+.3f}",
            (difference <= 0).sum(),
            (difference > MAX_SCORE_DIFFERENCE).sum(),
            f"{difference.max():+.2f}",
            f"{coverage.mean():.1%}; {coverage.min():.0%}",
            f"{cpu_seconds.sum():.0f} s, {cpu_seconds.sum() / seconds[0].sum():.1f}×",
        ]
        for name, difference, coverage, cpu_seconds in zip(models, differences, covered, seconds, strict=True)
    ]
    print_table(f"{len(paths)} tables", header, rows)
    score_rows = (
        [path.stem, *(f"{score:.3f}" for score in row)] for path, row in zip(paths, scores.T, strict=True)
    )
    print_table("Each table's score", ["Table", *models], score_rows)


def report_frames(paths):
    """Compare fits to unprocessed data frames with fits to the encoding that the reference models get."""
    jobs = (
        delayed(evaluate_on_table)(fit_default, path, encode) for path in paths for encode in (True, False)
    )
    scores, covered, seconds = np.reshape(Parallel(-1)(jobs), (len(paths), 2, 3)).T
    row = [
        format_mean_and_error(scores[1] - scores[0], 4),
        f"{covered[1].mean():.1%}",
        f"{seconds[1].sum() / seconds[0].sum():.2f}×",
    ]
    print_table("Data frames", ["Score above the plain coding's", "Coverage", "CPU time"], [row])


def report_cases(paths):
    """Print the results on the synthetic cases. `paths` is unused."""
    results = Parallel(-1)(delayed(evaluate_on_case)(case) for case in CASES.values())
    rows = [
        [name, case.row_count, f"{excess:.3f}", case.max_excess, f"{covered:.1%}"]
        for (name, case), (excess, covered) in zip(CASES.items(), results, strict=True)
    ]
    print_table("Ordinary data", ["Case", "Rows", "Excess", "Target", "Coverage"], rows)
    skewed = CASES["A skewed target"]
    samples = (
        skewed.sample(np.random.default_rng(seed), skewed.row_count, skewed.sample_inputs)
        for seed in range(20)
    )
    means = [fit_default(x, y, 0)([2.0]).mean()[0] for x, y in samples]
    print(
        f"\nThe skewed target's mean at x = 2 is {np.exp(2 + skewed.noise_std**2 / 2):.1f}.",
        f"The median of 20 fits gives {np.median(means):.1f}.",
    )


def evaluate_ablation(name, paths):
    """Return the mean score on the tables, and the excess score on each case, under the ablation `name`."""
    with ABLATIONS[name]():
        return np.mean([evaluate_on_table(fit_default, path).score for path in paths]), [
            evaluate_on_case(case)[0] for case in (CASES | DIFFICULT_CASES).values()
        ]


def report_ablation(paths):
    """Print how much each ablation increases the scores."""
    (baseline_score, baseline_excesses), *others = Parallel(-1)(
        delayed(evaluate_ablation)(name, paths) for name in ABLATIONS
    )
    rows = []
    for name, (score, excesses) in zip(list(ABLATIONS)[1:], others, strict=True):
        cost = np.subtract(excesses, baseline_excesses)
        rows.append(
            [
                name,
                f"{score - baseline_score:+.3f}",
                f"{cost.max():+.3f}",
                list(CASES | DIFFICULT_CASES)[cost.argmax()],
            ]
        )
    print_table("The cost of leaving a part out", ["Left out", "Tables", "Worst case", "Which"], rows)


if __name__ == "__main__":
    directory, *names = sys.argv[1:] or sys.exit(__doc__)
    benchmarks = {
        "tables": report_tables,
        "frames": report_frames,
        "cases": report_cases,
        "ablation": report_ablation,
    }
    for name in names or benchmarks:
        benchmarks[name](sorted(Path(directory).glob("*-*.csv")))
