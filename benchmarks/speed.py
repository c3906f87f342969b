"""Measure the time and memory of fitting and predicting, with a reference measured in the same run.

python benchmarks/speed.py
"""

import subprocess
import sys
from collections import defaultdict

import numpy as np
from reference_models import fit_ngboost
from report import measure_median_seconds, print_table, time_call

import vemlib
from vemlib import datasets

GRID = np.linspace(0, np.pi, 200)

# Run in a new process, so that its peak memory is the fit's own.
LARGE_FIT_SCRIPT = """
import sys, threading, time, psutil, vemlib
data, memory_samples, process = vemlib.datasets.williams(int(sys.argv[1]), seed=5), [], psutil.Process()
fit = threading.Thread(target=vemlib.fit, args=(data.x, data.y), kwargs={"progress": False})
start = time.process_time()
fit.start()
while fit.is_alive():
    memory_samples.append(process.memory_info().rss)
    fit.join(0.01)
print(time.process_time() - start, max(memory_samples) / 1e6)
"""


def measure_time_to_bound(data, seed, target):
    """Return the median seconds of the shortest `vem-newton` run whose bound reaches `target`."""
    steps = vemlib.learn(data.x, data.y, "vem-newton", iterations=500, seed=seed)
    iteration_count = next((step.iteration for step in steps if step.objective >= target), None)
    if iteration_count is None:
        return np.inf
    return measure_median_seconds(
        lambda: list(vemlib.learn(data.x, data.y, "vem-newton", iterations=iteration_count, seed=seed))
    )


def measure_small_fits(seed_count=20):
    """Yield table rows with the median times of fits and predictions on 256 points."""
    seconds = defaultdict(lambda: np.empty(seed_count))
    for seed in range(seed_count):
        data = datasets.williams(256, seed=500 + seed)
        fit, seconds["vem"][seed] = time_call(vemlib.fit, data.x, data.y, "vem", seed=seed, progress=False)
        seconds["newton"][seed] = measure_time_to_bound(data, seed, fit.objective)
        _, seconds["full"][seed] = time_call(vemlib.fit, data.x, data.y, "vem-full", restarts=1, seed=seed)
        fit, seconds["default"][seed] = time_call(vemlib.fit, data.x, data.y, seed=seed)
        seconds["interval"][seed] = measure_interval_seconds(fit.predict, GRID)
        predict, seconds["ngboost"][seed] = time_call(fit_ngboost, data.x[:, None], data.y, seed)
        seconds["ngboost_interval"][seed] = measure_interval_seconds(predict, GRID[:, None])

    def format_time(task):
        return f"{1e3 * np.median(seconds[task]):.1f} ms"

    def format_row(label, task, ngboost_task):
        return [label, format_time(task), f"NGBoost: {np.median(seconds[ngboost_task] / seconds[task]):.2g}×"]

    yield format_row("5,000 `vem` iterations", "vem", "ngboost")
    speedup = np.median(seconds["vem"] / seconds["newton"])
    yield ["`vem-newton` to the same bound", format_time("newton"), f"`vem`: {speedup:.0f}×"]
    yield format_row("One `vem-full` run", "full", "ngboost")
    yield format_row("The default fit", "default", "ngboost")
    yield format_row("Its 95% band on 200 points", "interval", "ngboost_interval")


def measure_interval_seconds(predict, x):
    """Return the median seconds to compute the 95% prediction intervals at `x`."""
    return measure_median_seconds(lambda: predict(x).interval(0.95))


def run_python(*arguments):
    """Run `python -c` with `arguments` in a new process, and return its standard output."""
    return subprocess.run(
        [sys.executable, "-c", *arguments], check=True, capture_output=True, text=True
    ).stdout


def measure_large_fits():
    """Yield table rows with the CPU time and peak memory of the default fit on large data sets."""
    results = {
        row_count: np.array(run_python(LARGE_FIT_SCRIPT, str(row_count)).split(), float)
        for row_count in (20_000, 200_000)
    }
    for row_count, (seconds, megabytes) in results.items():
        yield [
            f"{row_count:,}",
            f"{seconds:.1f} s",
            f"{seconds / results[20_000][0]:.1f}×",
            f"{megabytes:.0f} MB",
        ]


def measure_imports():
    """Yield table rows with the time to import vemlib, and to import its SciPy dependencies alone."""
    for modules in ["scipy.linalg, scipy.special", "vemlib"]:
        yield [
            f"`import {modules}`",
            f"{measure_median_seconds(lambda modules=modules: run_python(f'import {modules}'), 9):.2f} s",
        ]


if __name__ == "__main__":
    print_table("T = 256, median over 20 data sets", ["Task", "Time", "The peer takes"], measure_small_fits())
    print_table(
        "The default fit, one input", ["Rows", "CPU time", "Ratio", "Peak memory"], measure_large_fits()
    )
    print_table("A new Python process", ["Statement", "Time"], measure_imports())
