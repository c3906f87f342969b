"""Control the kernel of one submission: enforce limits on time, memory and disk use, and restart it if it dies."""

import json
import multiprocessing
import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import psutil

from vemlib._utils.files import make_portable_path
from vemlib.course.answer_serialization import CallArguments
from vemlib.course.authoring.sheet import Sheet
from vemlib.grading.execution import kernel_process
from vemlib.grading.execution.kernel_process import ExecutionError, Request
from vemlib.grading.execution.memory_usage import measure_memory, sum_resident_memory

POLL_SECONDS = 0.1
STARTUP_TIMEOUT_SECONDS = (
    120  # for the kernel and the sheet's setup, which do not count as the student's time
)
INTERRUPT_TIMEOUT_SECONDS = 2
MEMORY_SCAN_SECONDS = 0.5  # between scans of the page tables, which cost far more than reading RSS
MAX_WRITTEN_MEGABYTES = 500

# Imports take longer than most submissions. So a fork server, which never loads the sheet, does them once, and
# each kernel is a fork of it. Windows cannot fork, and macOS's system libraries may crash after a fork.
PROCESS_CONTEXT: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
PRELOADED_MODULES = [__name__, "vemlib.cli", "vemlib.explore", "matplotlib.pyplot", "scipy.stats", "pandas"]
CLOSE_FIGURES_STATEMENT = f"__import__('sys').modules[{kernel_process.__name__!r}].close_figures()"
INVALIDATE_IMPORT_CACHES_STATEMENT = "__import__('importlib').invalidate_caches()"
KERNEL_DIED_REASON = "killed the kernel"


@dataclass(frozen=True)
class Limits:
    """The resources that a student's code may use."""

    seconds: float  # the timeout for a cell, or for a question's checks
    megabytes: float  # the memory of the kernel and its child processes


class ExecutionAborted(BaseException):
    """The student's code exceeded a limit or killed the kernel. The message completes "Cell 3 ...".

    It does not derive from `Exception`, so that a check cannot catch it by accident.
    """


class StudentKernel:
    """Runs a student's statements one at a time, in a separate process that works in `directory`.

    The process starts on the first request. If it is killed, the next request starts a new one and replays the
    statements that had completed. Requests raise `ExecutionAborted` when a limit is exceeded.
    """

    def __init__(
        self,
        sheet: Sheet,
        directory: Path,
        limits: Limits,
        on_wait: Callable[[], None],
        files: Mapping[str, Path],
    ) -> None:
        self.sheet = sheet
        self.directory = directory
        self.working_directory = directory / "work"
        self.limits = limits
        self.on_wait = on_wait
        self.files = files
        self.completed_statements: list[str] = []
        self.seconds_left = limits.seconds
        self.seconds_used = 0.0
        self.submitted_bytes = 0  # the size of the student's files, which do not count as written
        self.next_memory_scan_time = 0.0
        self.process: multiprocessing.Process | None = None

    def reset_timeout(self) -> None:
        """Restart the timeout, at the start of a cell or of a question's checks."""
        self.seconds_left = self.limits.seconds

    def run_statement(self, statement: str) -> ExecutionError | None:
        """Run a statement, and return the exception that it raised, if any."""
        error = self._send_timed_request(statement)
        self.completed_statements.append(statement)
        return ExecutionError(*error) if error else None

    def end_cell(self) -> None:
        """Close the figures that a cell has left open."""
        self.run_statement(CLOSE_FIGURES_STATEMENT)

    def is_defined(self, name: str) -> bool:
        """Return whether `name` can be evaluated in the student's namespace."""
        self.reset_timeout()
        with suppress(ExecutionAborted):
            return self._send_timed_request(name) is None
        return False

    def evaluate_answer(self, name: str, call: CallArguments | None) -> str:
        """Run `answer_serialization.evaluate_answer` in the student's namespace, and return its JSON reply."""
        return self._send_timed_request((name, call))

    def close(self) -> None:
        """Kill the kernel and every process that it started."""
        if self.process is None:
            return
        for process in self._list_processes(include_children=True):
            with suppress(psutil.Error):
                process.kill()
        self._signal_process_group("SIGKILL")  # for orphaned processes
        self.process.join()
        self.process = None
        self.connection.close()

    def _send_timed_request(self, request: Request) -> Any:
        """Start the kernel if necessary, send `request`, and deduct its duration from the time left."""
        while self.process is None:
            self._start()
            self._replay_statements()
        start_time = time.monotonic()
        try:
            return self._send_request(request, self.seconds_left)
        finally:
            elapsed_seconds = time.monotonic() - start_time
            self.seconds_left -= elapsed_seconds
            self.seconds_used += elapsed_seconds

    def _start(self) -> None:
        """Start a kernel, run the sheet's setup, and add the student's files."""
        self._launch_process()
        try:
            for statement in self.sheet.get_setup_statements():
                if error := self._send_request(statement, STARTUP_TIMEOUT_SECONDS):
                    raise RuntimeError(f"the sheet's setup raised {': '.join(error)}")
            self._copy_student_files()  # after the setup, so that a student's module cannot break it
            self._send_request(INVALIDATE_IMPORT_CACHES_STATEMENT, STARTUP_TIMEOUT_SECONDS)
        except ExecutionAborted as reason:
            raise RuntimeError(f"the sheet's setup {reason}") from None

    def _launch_process(self) -> None:
        """Recreate the kernel's directories with the sheet's files, and start its process."""
        shutil.rmtree(self.directory, ignore_errors=True)
        temporary_directory = self.directory / "scratch"
        for directory in (self.working_directory, temporary_directory):
            directory.mkdir(parents=True, exist_ok=True)
        self.sheet.copy_files(self.working_directory)
        self.submitted_bytes = 0
        PROCESS_CONTEXT.set_forkserver_preload(PRELOADED_MODULES)
        self.connection, child_connection = PROCESS_CONTEXT.Pipe()
        process = PROCESS_CONTEXT.Process(
            target=kernel_process.serve_requests,
            args=(child_connection, self.working_directory, temporary_directory),
        )
        with child_connection:
            process.start()
        self.process = process

    def _copy_student_files(self) -> None:
        """Copy the student's files to the working directory, without replacing any file of the sheet."""
        for name, path in self.files.items():
            if Path(name).anchor or ".." in Path(name).parts:
                raise ValueError(f"file name {name!r} must be a relative path inside the student's directory")
            # On other systems the name is kept, so that the student's code finds the file.
            local_name = make_portable_path(name) if sys.platform == "win32" else name
            destination = self.working_directory / local_name
            has_conflict = destination.exists() or any(map(Path.is_file, destination.parents))
            if path.is_file() and not path.is_symlink() and not has_conflict:
                destination.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, destination)
                self.submitted_bytes += destination.stat().st_size

    def _replay_statements(self) -> None:
        """Rerun the completed statements. If one is aborted, discard it and close the kernel."""
        for index, statement in enumerate(self.completed_statements):
            try:
                self._send_request(statement, 2 * self.limits.seconds)
            except ExecutionAborted:
                del self.completed_statements[index]
                self.close()
                return

    def _send_request(self, request: Request, timeout: float) -> Any:
        """Send `request` and return the decoded reply. On a timeout, interrupt the kernel, or else kill it."""
        with suppress(OSError):  # `_wait_for_reply` detects a dead kernel
            self.connection.send_bytes(cloudpickle.dumps(request))
        if reply := self._wait_for_reply(timeout):
            return json.loads(reply)
        if not (self._signal_process_group("SIGINT") and self._wait_for_reply(INTERRUPT_TIMEOUT_SECONDS)):
            self.close()
        raise ExecutionAborted(f"ran past the time limit of {self.limits.seconds:g} s")

    def _wait_for_reply(self, timeout: float) -> bytes | None:
        """Return the kernel's reply, or None after `timeout` seconds. Enforce the other limits meanwhile."""
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            self.on_wait()
            try:
                reply = self.connection.recv_bytes() if self.connection.poll(POLL_SECONDS) else None
            except (EOFError, OSError):
                self.close()
                raise ExecutionAborted(KERNEL_DIED_REASON) from None
            if reason := self._find_abort_reason(is_full_check=not reply):
                self.close()
                raise ExecutionAborted(reason)
            if reply:
                return reply
        return None

    def _find_abort_reason(self, is_full_check: bool) -> str | None:
        """Return why the kernel must be stopped, if it must.

        A full check covers a dead kernel, child processes and files. Otherwise only the kernel's memory is checked.
        """
        written_bytes = self._measure_written_bytes() if is_full_check else 0
        if is_full_check and not (self.process and self.process.is_alive()):
            return KERNEL_DIED_REASON
        if self._exceeds_memory_limit(self._list_processes(include_children=is_full_check)):
            return f"went past the memory limit of {self.limits.megabytes:g} MB"
        if written_bytes > MAX_WRITTEN_MEGABYTES * 1e6:
            return f"went past the limit of {MAX_WRITTEN_MEGABYTES} MB of files"
        return None

    def _measure_written_bytes(self) -> int:
        """Return the size of the kernel's directory without the submitted files, or 0 if the scan fails."""
        with suppress(OSError):
            return sum(path.lstat().st_size for path in self.directory.rglob("*")) - self.submitted_bytes
        return 0

    def _exceeds_memory_limit(self, processes: list[psutil.Process]) -> bool:
        limit_bytes = self.limits.megabytes * 1e6
        if sum_resident_memory(processes) <= limit_bytes:
            return False
        if len(processes) == 1:
            return True
        if time.monotonic() < self.next_memory_scan_time:
            return False
        # A process that exits during a scan raises the PSS of the others, so a second scan must confirm it.
        exceeded = all(measure_memory(processes) > limit_bytes for _ in range(2))
        self.next_memory_scan_time = time.monotonic() + MEMORY_SCAN_SECONDS
        return exceeded

    def _list_processes(self, include_children: bool) -> list[psutil.Process]:
        """Return the kernel's process and optionally its descendants, or an empty list if it is dead."""
        with suppress(psutil.Error):
            if self.process and self.process.is_alive():
                kernel = psutil.Process(self.process.pid)
                return [kernel, *kernel.children(recursive=True)] if include_children else [kernel]
        return []

    def _signal_process_group(self, signal_name: str) -> bool:
        """Send a signal to the kernel's process group, and return whether that was possible."""
        if sys.platform != "win32" and self.process and self.process.pid:
            with suppress(OSError):
                os.killpg(self.process.pid, signal.Signals[signal_name])
                return True
        return False
