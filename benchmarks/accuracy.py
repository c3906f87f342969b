"""Compare the NLPD and the fitting time of the default fit with NGBoost, CatBoost and a Gaussian process.

python benchmarks/accuracy.py [--uci DIRECTORY] [--splits 20] [--only curves|real|so2] [--models vemlib NGBoost]
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import benchmark_datasets
import numpy as np
from benchmark_datasets import Split
from reference_models import MAX_GAUSSIAN_PROCESS_ROW_COUNT, MODELS
from report import format_mean_and_error, print_table, time_call

import vemlib
from vemlib import datasets, scores


class Measurements(NamedTuple):
    """The results of one model, with one value per split in each array."""

    nlpd: np.ndarray
    coverage: np.ndarray  # of the 95% prediction interval
    fit_seconds: np.ndarray


def evaluate_model(model, splits):
    """Fit the model named `model` to the training set of each split, and score it on the test set."""
    results = []
    for seed, (x, y, x_test, y_test) in enumerate(splits):
        predict, seconds = time_call(MODELS[model], x.reshape(len(y), -1), y, seed)
        prediction = predict(x_test.reshape(len(y_test), -1))
        results.append([scores.nlpd(prediction, y_test), scores.coverage(prediction, y_test), seconds])
    return Measurements(*np.transpose(results))


def measure_curves(models, draw_count):
    """Yield a table row for each synthetic problem, with each model's excess NLPD over the true model."""
    for name in ["williams", "sine", "goldberg", "yuan_wahba", *benchmark_datasets.CURVES]:
        splits, true_nlpds = [], []
        for draw in range(draw_count):
            train = benchmark_datasets.sample_curve(name, 384, seed=1000 + draw)
            test = benchmark_datasets.sample_curve(name, 5000, seed=2000 + draw)
            splits.append(Split(train.x, train.y, test.x, test.y))
            true_nlpds.append(test.true_nlpd)
        results = [evaluate_model(model, splits) for model in models]
        cells = [format_mean_and_error(result.nlpd - true_nlpds, 3) for result in results]
        yield [name, *cells, f"{results[0].coverage.mean():.1%}"]


def report_real_datasets(title, real_datasets, models, split_count):
    """Print a table of NLPDs and a table of fitting times, each with a row per data set."""
    seconds_by_dataset = {}

    def measure_datasets():
        for name, x, y in real_datasets:
            splits = benchmark_datasets.make_splits(x, y, split_count)
            cells, seconds = [], []
            for model in models:
                if model == "Gaussian process" and len(y) > MAX_GAUSSIAN_PROCESS_ROW_COUNT:
                    cells.append("–")
                    seconds.append(np.nan)
                else:
                    result = evaluate_model(model, splits)
                    cells.append(format_mean_and_error(result.nlpd))
                    seconds.append(result.fit_seconds.mean())
            seconds_by_dataset[name] = seconds
            yield [name, f"{len(y)} × {splits[0].x_train.shape[1]}", *cells]

    print_table(
        f"{title}: NLPD over {split_count} splits", ["Data", "Rows × inputs", *models], measure_datasets()
    )
    seconds_by_dataset["sum"] = np.sum(list(seconds_by_dataset.values()), axis=0)
    rows = [[name, *format_relative_times(seconds)] for name, seconds in seconds_by_dataset.items()]
    print_table(f"{title}: time to fit, and the others' as multiples of it", ["Data", *models], rows)


def format_relative_times(seconds):
    """Format the first time in seconds, and the others as multiples of it."""
    ratios = np.divide(seconds[1:], seconds[0])
    return [f"{seconds[0]:.2f} s", *("–" if np.isnan(ratio) else f"{ratio:.1f}×" for ratio in ratios)]


def measure_so2(models):
    """Yield a table row for each likelihood and each boosting model on the SO₂ data."""
    train, test = datasets.so2("learn"), datasets.so2("test")
    for likelihood in ["lognormal", "rectified", "exponential", "gaussian"]:
        fit, seconds = time_call(vemlib.fit, train.x, train.y, likelihood=likelihood, progress=False)
        yield [f"vemlib, {likelihood}", f"{scores.nlpd(fit.predict(test.x), test.y):.3f}", f"{seconds:.1f}"]
    for model in models:
        if model in ("NGBoost", "CatBoost"):
            result = evaluate_model(model, [Split(train.x, train.y, test.x, test.y)])
            yield [model, f"{result.nlpd[0]:.3f}", f"{result.fit_seconds[0]:.1f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--uci", type=Path, help="a directory with yacht.csv and so on: a header, and the target last"
    )
    parser.add_argument("--splits", type=int, default=20, help="splits of a real set, or draws of a curve")
    parser.add_argument("--only", choices=["curves", "real", "so2"])
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    options = parser.parse_args()
    models, x = options.models, np.linspace(0, 1, 50)
    for model in models:  # Warm up, so that imports are not timed.
        MODELS[model](x[:, None], np.sin(40 * x), 0)

    if options.only in (None, "curves"):
        header = ["Curve", *models, f"95% band of {models[0]} covers"]
        print_table(
            f"Gap to the true NLPD, T = 384, {options.splits} draws",
            header,
            measure_curves(models, options.splits),
        )
    if options.only in (None, "real"):
        if options.uci:
            report_real_datasets(
                "UCI sets", benchmark_datasets.load_uci_datasets(options.uci), models, options.splits
            )
        report_real_datasets(
            "Small real sets", benchmark_datasets.load_small_datasets(), models, options.splits
        )
    if options.only in (None, "so2"):
        print_table("SO₂, 24 hours ahead", ["Model", "NLPD", "Seconds"], measure_so2(models))


if __name__ == "__main__":
    main()
