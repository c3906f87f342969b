"""Timing functions and Markdown tables that all benchmarks share."""

import time

import numpy as np


def time_call(function, *args, **options):
    """Call `function`, and return its result and the elapsed wall-clock seconds."""
    start = time.perf_counter()
    result = function(*args, **options)
    return result, time.perf_counter() - start


def measure_median_seconds(function, repeats=5):
    """Return the median wall-clock seconds of `repeats` calls of `function`."""
    return float(np.median([time_call(function)[1] for _ in range(repeats)]))


def format_mean_and_error(values, digits=2):
    """Return the mean of `values` and its standard error, as "mean ± error"."""
    mean, error = np.mean(values), np.std(values, ddof=1) / np.sqrt(len(values))
    return f"{mean:.{digits}f} ± {error:.{digits}f}" if abs(mean) < 1000 else f"{mean:.0e}"


def print_table(title, header, rows):
    """Print a Markdown table. Each row is printed as soon as the iterable `rows` yields it."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
