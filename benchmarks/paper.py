"""Reproduce the paper's Table I, and compare V-EM with maximum likelihood, with and without early stopping.

python benchmarks/paper.py [--draws 10] [--mean-units 12] [--only williams|so2|scarce|rival]
"""

import argparse
import time

import numpy as np
from report import format_mean_and_error, print_table

import vemlib
from vemlib import baselines, datasets, scores


def compute_table_one_nlpds(train, validation, test, likelihood, edges=None, seed=0, mean_units=8):
    """Return the test NLPDs of V-EM, constant-noise regression and the histogram.

    V-EM is the best of 50 restarts of 5,000 iterations, and regression the best of 100 restarts.
    """
    options = {"validation": (validation.x, validation.y), "seed": seed, "progress": False}
    options["mean_units"] = mean_units
    fits = [
        vemlib.fit(train.x, train.y, "vem", likelihood, restarts=50, iterations=5000, **options),
        baselines.constant_noise_network(train.x, train.y, restarts=100, **options),
        baselines.histogram(train.y, edges),
    ]
    return np.array([scores.nlpd(fit.predict(test.x), test.y) for fit in fits])


def compute_excess_nlpd(model, test):
    """Return the NLPD of `model` on the synthetic data set `test`, minus that of the true distribution."""
    return scores.nlpd(model.predict(test.x), test.y) - scores.nlpd(test.truth(test.x), test.y)


def measure_williams(draw_count, mean_units):
    """Yield the rows of Table I for the `williams` data, as excess NLPDs over `draw_count` data sets."""
    excess_nlpds = []
    for draw in range(draw_count):
        train, validation, test = (
            datasets.williams(size, seed=3 * draw + i) for i, size in enumerate([256, 128, 10_000])
        )
        excess_nlpds.append(
            compute_table_one_nlpds(train, validation, test, "gaussian", seed=draw, mean_units=mean_units)
            - scores.nlpd(test.truth(test.x), test.y)
        )
    for name, values, published_value in zip(
        ["V-EM", "Regression", "Histogram"], np.transpose(excess_nlpds), [0.04, 0.59, 0.88], strict=True
    ):
        yield [name, format_mean_and_error(values, 3), f"{np.median(values):.3f}", published_value]


def measure_so2():
    """Return the rows of Table I for the SO₂ data."""
    parts = [datasets.so2(part) for part in ("train", "validation", "test")]
    edges = np.arange(np.ceil(max(part.y.max() for part in parts)) + 2)  # bins of 1 ppb from 0
    names = ["V-EM, rectified", "Regression", "Histogram"]
    return [
        [name, f"{nlpd:.3f}"]
        for name, nlpd in zip(names, compute_table_one_nlpds(*parts, "rectified", edges), strict=True)
    ]


def measure_small_samples(seed_count=40):
    """Yield for each method the median excess NLPD and the number of collapsed fits, on 32 points."""
    test = datasets.williams(10_000, seed=10_000)
    samples = [datasets.williams(32, seed=seed) for seed in range(seed_count)]
    for method in ["ml", "map", "vem", "vem-newton", "vem-full"]:
        options = {"mean_units": 8, "noise_units": 5}
        fits = [
            list(vemlib.learn(sample.x, sample.y, method, seed=seed, **options))[-1]
            for seed, sample in enumerate(samples)
        ]
        yield [
            f"`{method}`",
            f"{np.median([compute_excess_nlpd(fit, test) for fit in fits]):.2g}",
            sum(fit.collapsed for fit in fits),
        ]


def fit_with_early_stopping(train, validation, seed, restarts=5):
    """Return by name each method's best restart on the same validation data, and its CPU seconds."""
    held_out, start = (validation.x, validation.y), time.process_time()
    early_stopped_fit = baselines.early_stopped(
        train.x, train.y, held_out, restarts=restarts, seed=seed, workers=1, progress=False
    )
    vem_start = time.process_time()
    # Keep several snapshots of each run, so that V-EM can be stopped early too.
    snapshot_iterations, runs = np.geomspace(10, 5000, 20).round(), []
    for restart in range(restarts):
        run = vemlib.learn(train.x, train.y, "vem", validation=held_out, seed=seed, restart=restart)
        runs.append([fit for fit in run if fit.iteration in snapshot_iterations or fit.collapsed])
    seconds = time.process_time() - vem_start
    return {
        "Maximum likelihood, stopped early": (early_stopped_fit, vem_start - start),
        "V-EM, 5,000 iterations": (
            min((run[-1] for run in runs), key=vemlib.Fit.get_selection_loss),
            seconds,
        ),
        "V-EM, stopped early": (
            min((fit for run in runs for fit in run), key=vemlib.Fit.get_selection_loss),
            seconds,
        ),
    }


def measure_early_stopping(size, draw_count):
    """Yield a table row for each method of `fit_with_early_stopping`, on `size` training points."""
    results = {}
    for draw in range(draw_count):
        train, validation, test = (
            datasets.williams(point_count, seed=3 * draw + i)
            for i, point_count in enumerate([size, size // 2, 10_000])
        )
        for name, (fit, seconds) in fit_with_early_stopping(train, validation, draw).items():
            covered = scores.coverage(fit.predict(test.x), test.y)
            results.setdefault(name, []).append([compute_excess_nlpd(fit, test), covered, seconds])
    baseline_excess_nlpds = np.transpose(next(iter(results.values())))[0]
    for index, (name, values) in enumerate(results.items()):
        excess_nlpds, covered, seconds = np.transpose(values)
        yield [
            name,
            f"{np.median(excess_nlpds):.3f}",
            format_mean_and_error(excess_nlpds, 3),
            f"{excess_nlpds.max():.3g}",
            f"{np.sum(excess_nlpds < baseline_excess_nlpds)} of {draw_count}" if index else "",
            f"{np.median(covered):.1%}",
            f"{np.median(seconds):.2f}",
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--mean-units", type=int, default=12, help="H on williams; the paper gives none")
    parser.add_argument("--only", choices=["williams", "so2", "scarce", "rival"])
    options = parser.parse_args()
    if options.only in (None, "scarce"):
        print_table(
            "T = 32, H = 8, K = 5, 40 seeds",
            ["Method", "Median excess NLPD", "Collapsed"],
            measure_small_samples(),
        )
    if options.only in (None, "rival"):
        header = ["Method", "Median excess", "Mean excess", "Worst", "Beats the first", "Coverage", "CPU s"]
        # Results on small samples have a higher variance, so they get more draws.
        for size, draw_count in [(32, 2 * options.draws), (256, options.draws)]:
            title = f"The fair rival: T = {size}, H = 8, K = 5, 5 restarts, {draw_count} draws"
            print_table(title, header, measure_early_stopping(size, draw_count))
    if options.only in (None, "williams"):
        header = ["Model", "Mean gap", "Median gap", "The paper's gap"]
        print_table(
            f"Table I on williams, {options.draws} draws",
            header,
            measure_williams(options.draws, options.mean_units),
        )
    if options.only in (None, "so2"):
        print_table("Table I on SO₂", ["Model", "Test NLPD"], measure_so2())


if __name__ == "__main__":
    main()
