"""The process that runs a student's code, in a non-interactive IPython shell.

It replies to the grader in JSON, because unpickling a reply could run the student's code in the grader.
"""

import ast
import gc
import json
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from IPython.core.interactiveshell import InteractiveShell
from threadpoolctl import threadpool_limits
from traitlets.config import Config

from vemlib.course import answer_serialization, batch_mode
from vemlib.course.answer_serialization import CallArguments
from vemlib.grading.execution.home_directory import set_home_directory

FIGURE_BACKEND = "module://vemlib.grading.execution.figure_backend"
SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
MAX_ERROR_CHARACTERS = 1000

# A statement to run, or the name of an answer with the arguments to call it with, if any.
Request = str | tuple[str, CallArguments | None]


class ExecutionError(NamedTuple):
    """An exception that the student's code raised."""

    type_name: str
    message: str


def serve_requests(connection: Connection, working_directory: Path, temporary_directory: Path) -> None:
    """Set up this process as a kernel, and reply to each `Request` on `connection` until it is killed."""
    detach_from_terminal()
    threading.Thread(target=exit_with_parent, daemon=True).start()
    initialize_process(working_directory, temporary_directory)
    shell = create_shell()
    kernel_pid = os.getpid()
    while True:
        request = connection.recv()
        shell.events.trigger("pre_execute")
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            reply = (
                run_statement(shell, request)
                if isinstance(request, str)
                else evaluate_answer(shell, *request)
            )
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
        if os.getpid() != kernel_pid:  # the student's code forked, and only the parent may reply
            os._exit(0)
        connection.send_bytes(json.dumps(reply).encode())


def run_statement(shell: InteractiveShell, statement: str) -> ExecutionError | None:
    """Run `statement`, and return its exception, if any. Unlike `shell.run_cell`, this retains no output."""
    try:
        code = shell.compile(f"{statement}\n", shell.compile.cache(statement), "exec")
        if coroutine := eval(code, shell.user_ns):
            shell.loop_runner(coroutine)
    except BaseException as error:
        return ExecutionError(type(error).__name__, str(error)[:MAX_ERROR_CHARACTERS])
    return None


def evaluate_answer(shell: InteractiveShell, name: str, call: CallArguments | None) -> str:
    """Run `answer_serialization.evaluate_answer` in `shell`, converting any `BaseException` to a hint."""
    try:
        return answer_serialization.evaluate_answer(shell.user_ns, name, call)
    except BaseException as error:
        return json.dumps({"hint": f"`{name}` raised {type(error).__name__[:40]}."})


def close_figures() -> None:
    """Close the figures, as Jupyter does after a cell, so that the next cell does not draw on their axes."""
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


def detach_from_terminal() -> None:
    """Start a new session, and redirect the standard streams to the null device. Output is not graded."""
    if sys.platform != "win32":
        os.setsid()
    null_descriptor = os.open(os.devnull, os.O_RDWR)
    for standard_descriptor in range(3):
        os.dup2(null_descriptor, standard_descriptor)
    sys.stdout = sys.stderr = open(null_descriptor, "w", encoding="utf-8", errors="replace")  # noqa: SIM115


def exit_with_parent() -> None:
    """Wait until the grader's process ends, and then kill this process and its process group."""
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def initialize_process(working_directory: Path, temporary_directory: Path) -> None:
    """Give this process the state of a new Jupyter kernel, although it may be a fork of the fork server."""
    gc.freeze()  # otherwise each collection would copy the pages that are shared with the fork server
    os.chdir(working_directory)
    tempfile.tempdir = str(temporary_directory)
    os.environ.update(dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(temporary_directory)))
    set_home_directory(temporary_directory / "home")
    os.environ.update(SINGLE_THREAD_ENVIRONMENT, MPLBACKEND="agg")
    threadpool_limits(1)
    matplotlib.use(FIGURE_BACKEND)
    np.random.seed()  # noqa: NPY002
    multiprocessing.set_start_method(None, force=True)
    # As in Jupyter, the working directory is searched after the standard library, and before all other paths.
    standard_library_paths = [
        path for path in sys.path if path.startswith(os.path.dirname(os.__file__)) and "-packages" not in path
    ]
    sys.path[:0] = [*standard_library_paths, ""]


def create_shell() -> InteractiveShell:
    """Return an IPython shell that has no history, allows top-level `await` and never waits for input."""
    config = Config(HistoryManager={"enabled": False})
    shell = InteractiveShell.instance(config=config, display_page=True, xmode="Minimal")
    shell.compile.flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    shell.builtin_trap.activate()
    batch_mode.load_ipython_extension(shell)
    return shell
