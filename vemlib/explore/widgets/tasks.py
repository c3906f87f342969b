"""Run slow computations without blocking the kernel's event loop, so that the controls stay responsive."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

PROGRESS_INTERVAL_SECONDS = 0.4


class LatestTaskRunner:
    """Run one coroutine at a time as an asyncio task. Starting another cancels the previous one.

    `on_error` receives any exception. A task has no output cell, so the exception would otherwise be invisible.
    """

    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        self._on_error = on_error
        self._task: asyncio.Task | None = None

    def start(self, coroutine: Coroutine[Any, Any, None]) -> None:
        """Cancel the current task, and schedule `coroutine`."""
        self.cancel()
        self._task = asyncio.create_task(self._run_with_error_handler(coroutine))
        self._task.add_done_callback(lambda _: coroutine.close())  # it may be cancelled before it starts

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()

    @property
    def is_running(self) -> bool:
        return bool(self._task and not self._task.done())

    async def wait_until_idle(self) -> None:
        """Wait for the current task, and for any task that replaces it."""
        await asyncio.sleep(0)
        while self._task and self.is_running:
            await asyncio.wait([self._task])

    async def _run_with_error_handler(self, coroutine: Coroutine[Any, Any, None]) -> None:
        try:
            await coroutine
        except Exception as error:
            self._on_error(error)


class CancellableThreadCall:
    """Run a function on a worker thread. To be cancellable, the function calls `check_cancelled` regularly."""

    def __init__(self) -> None:
        self.check_count = 0  # calls of `check_cancelled` during the current `run`
        self._is_cancelled = False

    def check_cancelled(self) -> None:
        """Raise InterruptedError if the task that awaits `run` has been cancelled."""
        self.check_count += 1
        if self._is_cancelled:
            raise InterruptedError

    async def run(self, function: Callable[[], Any], on_progress: Callable[[], None] = lambda: None) -> Any:
        """Return the result of `function`. Until it is ready, call `on_progress` periodically on the event loop."""
        self.check_count = 0
        future = asyncio.get_running_loop().run_in_executor(None, function)
        try:
            while not future.done():
                on_progress()
                await asyncio.wait([future], timeout=PROGRESS_INTERVAL_SECONDS)
        finally:
            self._is_cancelled = future.cancel()  # False if the future is already done
        return future.result()


def create_loop_dispatcher() -> Callable[[Callable[[], None]], Callable[..., Any]]:
    """Return a decorator that turns a function into a widget callback that runs on the current event loop.

    The callback ignores its arguments. JupyterLab calls widget callbacks from a second thread, where they
    would race with a running fit. Without a running event loop, the callback does nothing.
    """
    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:  # a plain script, to which no browser can be attached
        return lambda function: lambda *_: None
    return lambda function: lambda *_: loop.call_soon_threadsafe(function)
