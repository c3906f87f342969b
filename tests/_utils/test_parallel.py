"""Tests of the BLAS thread limit and of running generators in parallel."""

import signal
import subprocess
import sys
import threading
from itertools import count

import joblib
import pytest

import vemlib
from vemlib._utils import parallel

DATA = vemlib.datasets.williams(40, seed=0)


OVERLAPPING_LIMITS_SCRIPT = """
import scipy.linalg
from threadpoolctl import threadpool_info, threadpool_limits
from vemlib._utils import parallel

def get_blas_thread_counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

threadpool_limits(2, user_api="blas")
first, second = parallel.limit_blas_threads(), parallel.limit_blas_threads()
first.__enter__(), second.__enter__()
first.__exit__(None, None, None)
assert get_blas_thread_counts() == {1}
second.__exit__(None, None, None)
assert get_blas_thread_counts() == {2}
"""


@pytest.mark.integration
def test_overlapping_limits_restore_blas_thread_count():
    # The limit is process-wide, so this test needs a process in which no other test has run.
    subprocess.run([sys.executable, "-c", OVERLAPPING_LIMITS_SCRIPT], check=True)


def test_keyboard_interrupt_stops_worker_threads():
    started, ended = threading.Barrier(2), [threading.Event(), threading.Event()]

    def run_forever(job):
        try:
            if started.wait(60) == 0:
                signal.raise_signal(signal.SIGINT)
            yield from count()
        finally:
            ended[job].set()

    # A process that was started in the background ignores SIGINT.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            list(parallel.run_generators_in_parallel(run_forever, [0, 1], workers=2, threads=True))
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    assert all(event.wait(60) for event in ended)


@pytest.mark.parametrize(
    "backend",
    [
        "threading",
        pytest.param("multiprocessing", marks=pytest.mark.integration),
        pytest.param("loky", marks=pytest.mark.integration),
    ],
)
def test_parallel_fits_equal_sequential_fits(backend):
    def compute_objectives(workers):
        training_data = (DATA.x, DATA.y)
        baseline = vemlib.baselines.constant_noise_network(
            *training_data, training_data, restarts=2, workers=workers
        )
        return vemlib.fit(*training_data, "vem-full", workers=workers).objective, baseline.objective

    with joblib.parallel_config(backend=backend):
        assert compute_objectives(2) == compute_objectives(1)
