"""Time every public function, method, likelihood, explorer, lesson and command, on a small and a large input.

python benchmarks/api_timing.py [--only functions|fits|explorers|lessons|commands]

Run it with the default BLAS thread settings, which are what users have.
"""

import argparse
import io
import pickle
import subprocess
import sys
import tempfile
import threading
from collections import deque
from contextlib import suppress
from functools import partial
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import psutil
from nbclient import NotebookClient
from report import measure_median_seconds, print_table, time_call
from scipy import stats

import vemlib
from vemlib import baselines, datasets, explore, polynomial, scores
from vemlib._utils.paths import NOTEBOOKS_DIRECTORY
from vemlib.likelihoods import LIKELIHOODS
from vemlib.methods import METHODS
from vemlib.sklearn import VEMRegressor


def format_duration(seconds):
    return f"{1e3 * seconds:.2g} ms" if seconds < 0.1 else f"{seconds:.2f} s"


def build_function_calls(row_count):
    """Return by name a call to vemlib, paired with the closest NumPy, SciPy or pandas call, or None."""
    data = datasets.goldberg(row_count, seed=7)
    x, y = data.x, data.y
    fit = vemlib.fit(x[:500], y[:500])
    p, text = fit.predict(x), pd.DataFrame({"x": x, "y": y}).to_csv(index=False).encode()
    frame = pd.DataFrame(
        {"x": np.where(np.arange(row_count) % 50, x, np.nan), "kind": np.resize(list("abc"), row_count)}
    )
    frame_fit = vemlib.fit(frame[:500], y[:500])
    reference, folds = stats.t(8, p.mean(), p.std()), polynomial.s_fold(row_count, 5)
    return {
        "datasets.goldberg": (lambda: datasets.goldberg(row_count), None),
        "datasets.read_csv": (
            lambda: datasets.read_csv(io.BytesIO(text), x="x", y="y"),
            lambda: pd.read_csv(io.BytesIO(text)),
        ),
        "polynomial.fit": (
            lambda: polynomial.fit(x, y, degree=9),
            lambda: np.polynomial.Polynomial.fit(x, y, 9),
        ),
        "polynomial.select": (lambda: polynomial.select(x, y, folds, degrees=range(10)), None),
        "polynomial.bayesian": (lambda: polynomial.bayesian(x, y, 9, 10.0, 1.0).predict(x), None),
        "baselines.histogram": (lambda: baselines.histogram(y).predict(x), None),
        "baselines.constant_noise_network, 1 restart": (
            lambda: baselines.constant_noise_network(x, y, (x, y), restarts=1),
            None,
        ),
        "baselines.linear": (
            lambda: baselines.linear(x, y).predict(x),
            lambda: np.polyfit(x, y, 1, cov=True),
        ),
        "Fit.predict, a frame with gaps": (lambda: frame_fit.predict(frame), lambda: fit.predict(x)),
        "Fit.summary": (frame_fit.summary, None),
        "Fit.predict": (lambda: fit.predict(x), None),
        "pickle of a Fit": (lambda: pickle.loads(pickle.dumps(fit)), None),
        "std": (p.std, reference.std),
        "logpdf": (lambda: p.logpdf(y), lambda: reference.logpdf(y)),
        "cdf": (lambda: p.cdf(y), lambda: reference.cdf(y)),
        "interval": (p.interval, lambda: reference.interval(0.95)),
        "rvs": (lambda: p.rvs(10, 0), lambda: reference.rvs((10, row_count), 0)),
        **{
            f"scores.{score.__name__}": (partial(score, p, y), partial(score, reference, y))
            for score in (scores.nlpd, scores.coverage, scores.crps)
        },
        "VEMRegressor.fit": (
            lambda: VEMRegressor().fit(x[:, None], y),
            lambda: vemlib.fit(x, y, progress=False),
        ),
    }


def measure_functions():
    """Yield a table row for each function: its time on a small and a large input, and the reference ratio."""
    small, large = build_function_calls(200), build_function_calls(50_000)
    for name, (call, reference) in large.items():
        seconds = measure_median_seconds(call, 1)
        yield [
            name,
            format_duration(measure_median_seconds(small[name][0])),
            format_duration(seconds),
            f"{seconds / measure_median_seconds(reference, 1):.1f}×" if reference else "",
        ]


def measure_fits():
    """Yield a table row for each method, with the time of one run for each likelihood."""
    rng = np.random.default_rng(7)
    inputs = [rng.normal(size=shape) for shape in [(200, 1), (3000, 6)]]
    cases = [
        (x, np.abs(np.cos(x.sum(axis=1)) + np.exp(x[:, 0] / 2) * rng.normal(size=len(x)))) for x in inputs
    ]
    for method in [name for name in METHODS if METHODS[name].is_single_run]:
        cells = [
            [format_duration(time_call(deque, vemlib.learn(x, y, method, name), 1)[1]) for x, y in cases]
            for name in LIKELIHOODS
        ]
        yield [f"`{method}`", *map(" / ".join, cells)]


def measure_explorers():
    """Yield a table row for each explorer: its time with the defaults, and with every slider at its maximum."""
    for name in explore.names():
        explorer = getattr(explore, name)
        sliders = {
            key: control for key, control in explorer.controls.items() if isinstance(control, explore.Slider)
        }
        settings = [{}, {key: slider.stops[-1] for key, slider in sliders.items()}]
        yield [
            name,
            *(
                format_duration(measure_median_seconds(partial(explorer.picture, **values), 3))
                for values in settings
            ),
        ]


def measure_lessons():
    """Yield a table row for each lesson, with its execution time and peak memory."""
    for path in sorted(NOTEBOOKS_DIRECTORY.glob("[0-9]*.ipynb")):
        with tempfile.TemporaryDirectory() as directory:
            client = NotebookClient(nbformat.read(path, 4), resources={"metadata": {"path": directory}})
            thread, memory_samples = threading.Thread(target=client.execute), [0]
            _, seconds = time_call(run_and_sample_memory, thread, memory_samples)
        yield [path.stem, format_duration(seconds), f"{max(memory_samples) / 1e6:.0f} MB"]


def run_and_sample_memory(thread, memory_samples):
    """Run `thread`, and append the resident bytes of all child processes to `memory_samples` every 0.2 s."""
    thread.start()
    while thread.is_alive():
        with suppress(psutil.NoSuchProcess):
            memory_samples.append(
                sum(child.memory_info().rss for child in psutil.Process().children(recursive=True))
            )
        thread.join(0.2)


def measure_commands():
    """Yield a table row with the time of each command."""
    with tempfile.TemporaryDirectory() as directory:
        commands = {
            "--help": ["--help"],
            "lab DIR --copy-only": ["lab", directory, "--copy-only"],
            "build": ["build"],
            "grade 01 DIR": [
                "grade",
                "01_curve_fitting",
                Path(directory, "exercises"),
                "--out",
                Path(directory, "marks.csv"),
            ],
        }
        for name, arguments in commands.items():
            _, seconds = time_call(
                subprocess.run, [sys.executable, "-m", "vemlib", *arguments], check=True, capture_output=True
            )
            yield [f"`vemlib {name}`", format_duration(seconds)]


TABLES = {
    "functions": (["Function", "200 rows", "50,000 rows", "Times its peer"], measure_functions),
    "fits": (["One run: 200 × 1 / 3,000 × 6", *LIKELIHOODS], measure_fits),
    "explorers": (["Finished picture", "Defaults", "Every slider at its top"], measure_explorers),
    "lessons": (["Lesson, with the kernel's start", "Time", "Memory"], measure_lessons),
    "commands": (["Command", "Time"], measure_commands),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=TABLES)
    only = parser.parse_args().only
    for title, (header, measure) in TABLES.items():
        if only in (None, title):
            print_table(title.capitalize(), header, measure())
