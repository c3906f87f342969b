"""Limit the number of BLAS threads, and run generators in parallel with joblib."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from threading import Lock
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")

_lock = Lock()  # guards the two variables below
_blas_limit = ExitStack()
_reference_count = 0  # the number of open `limit_blas_threads` contexts


@cache
def _get_blas_controller() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread inside this context.

    The matrices are too small to benefit from BLAS threads, and the thread count would affect rounding.
    The limit is process-wide, so the first context to open sets it, and the last to close removes it.
    """
    global _reference_count
    with _lock:
        if not _reference_count:
            _blas_limit.enter_context(_get_blas_controller().limit(limits=1))
        _reference_count += 1
    try:
        yield
    finally:
        with _lock:
            _reference_count -= 1
            if not _reference_count:
                _blas_limit.close()


def iterate_with_limited_blas(items: Iterator[Item]) -> Iterator[Item]:
    """Compute each item with one BLAS thread, and restore the caller's thread count between items."""
    while True:
        with limit_blas_threads():
            item = next(items, None)
        if item is None:
            return
        yield item


@dataclass
class _JobControl:
    """State that the caller shares with the jobs that run in its own process."""

    callback: Callable[[], object] | None
    cancelled: bool = False


def run_generators_in_parallel(
    run: Callable[[Any], Iterable[Item]],
    jobs: Sequence[Any],
    workers: int,
    threads: bool,
    callback: Callable[[], object] | None = None,
) -> Iterator[Item]:
    """Yield the last item of `run(job)` for each job in order, running up to `workers` jobs concurrently.

    `threads` prefers threads to processes. `callback` is called after every item. It must run in this
    process, so it forces the use of threads.
    """
    from joblib import Parallel, delayed

    control = _JobControl(callback)
    # Not every joblib backend can yield results one by one, so jobs are submitted in batches.
    batch_size = 1 if workers == 1 else 4 * workers
    prefer = "threads" if threads or callback else "processes"
    require = "sharedmem" if callback else None
    try:
        with Parallel(workers, prefer=prefer, require=require) as parallel:
            for start in range(0, len(jobs), batch_size):
                batch = jobs[start : start + batch_size]
                yield from parallel(delayed(_run_to_last_item)(run, job, control) for job in batch)
    finally:
        # After Ctrl-C or an error, joblib terminates its processes. A thread must stop itself.
        control.cancelled = True


def _run_to_last_item(run: Callable[[Any], Iterable[Item]], job: Any, control: _JobControl) -> Item:
    """Iterate over `run(job)` until it ends or is cancelled, and return the last item."""
    with limit_blas_threads():
        for item in run(job):  # noqa: B007  The last item is used after the loop.
            if control.cancelled:
                break
            if control.callback:
                control.callback()
    return item
