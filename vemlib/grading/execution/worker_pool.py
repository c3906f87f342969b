"""The worker processes that grade submissions. They leave no kernel running, however the run ends."""

import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.synchronize import Event

from threadpoolctl import threadpool_limits

CLEANUP_SECONDS = 5

_stop_event: Event  # defined in each worker, and set when the run ends


class GradingCancelled(BaseException):
    """The run was interrupted while a submission was being graded."""


@contextmanager
def create_worker_pool(worker_count: int) -> Iterator[ProcessPoolExecutor]:
    """Yield a pool whose workers close their kernels when the context exits.

    The workers are processes, so that concurrent checks share no state.
    """
    context = multiprocessing.get_context("spawn")
    stop_event = context.Event()
    pool = ProcessPoolExecutor(worker_count, context, initializer=initialize_worker, initargs=(stop_event,))
    try:
        yield pool
    finally:
        stop_event.set()
        pool.shutdown(cancel_futures=True)


def initialize_worker(stop_event: Event) -> None:
    """Configure a new worker process, which cancels its task when `stop_event` is set."""
    global _stop_event
    _stop_event = stop_event
    os.environ["MPLBACKEND"] = "agg"
    threadpool_limits(1)
    warnings.simplefilter("ignore")  # warnings from parsing a student's code would overwrite the progress bar
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: None)  # the main process decides when to stop
    threading.Thread(target=exit_with_parent, daemon=True).start()


def exit_with_parent() -> None:
    """Wait until the main process ends, as after SIGKILL, and then end this worker and its kernel."""
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    _stop_event.set()
    time.sleep(CLEANUP_SECONDS)
    os._exit(1)


def raise_if_cancelled() -> None:
    """Raise `GradingCancelled` if the run has ended. Only a worker process may call this."""
    if _stop_event.is_set():
        raise GradingCancelled
