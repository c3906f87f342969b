"""Run a notebook under nbval in batch mode, and record which of its questions pass."""

import io
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from vemlib._utils import private_api
from vemlib.course import batch_mode, pass_reporting
from vemlib.course.authoring import sources
from vemlib.course.terminal import strip_escape_sequences

CELL_TIMEOUT_SECONDS = 300
COMPLETED_EXIT_CODES = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)


class CellDuration(NamedTuple):
    """The execution time of a cell, with the phrase that identifies the cell in messages."""

    location: str
    seconds: float


@dataclass
class NotebookResults:
    """The outcome of one run of a notebook."""

    passed: set[str] = field(default_factory=set)  # questions with a cell in which a check passed
    failed: set[str] = field(default_factory=set)  # questions with a cell that failed or was skipped
    problems: list[str] = field(default_factory=list)  # one message per failed cell
    durations: list[CellDuration] = field(default_factory=list)


class ResultCollector:
    """A pytest plugin that restricts collection to one notebook, and records the outcome of each cell."""

    def __init__(self, notebook_path: Path) -> None:
        self.notebook_path = notebook_path
        self.results = NotebookResults()

    def pytest_ignore_collect(self, collection_path: Path) -> bool:
        """Ignore every path except the notebook's."""
        return collection_path != self.notebook_path

    def pytest_runtest_makereport(self, item: Any, call: pytest.CallInfo) -> None:
        """Record the duration and the outcome of the cell that `item` represents."""
        if call.when != "call" and not call.excinfo:
            return
        # nbval's own outcome is insufficient: it passes an empty cell, and an error marked as expected.
        cell, outputs, is_skipped = private_api.get_nbval_cell_result(item)
        question = cell.metadata.get("question")
        location = f"Question {question}" if question else f"The cell {sources.quote_first_line(cell.source)}"
        self.results.durations.append(CellDuration(location, call.duration))
        error_lines = get_error_lines(outputs, call, is_skipped)
        if error_lines and (question or call.excinfo):
            self.results.problems.append(strip_escape_sequences(f"{location}: " + "\n".join(error_lines)))
            self.results.failed.add(question)
        elif pass_reporting.has_passed_check(outputs):
            self.results.passed.add(question)


def get_error_lines(outputs: list, call: pytest.CallInfo, is_skipped: bool) -> list[str]:
    """Return the lines of a cell's traceback or other error message, or an empty list if it succeeded."""
    if is_skipped:
        return ["It was skipped, but marking will run it. Remove its NBVAL_SKIP comment or tag."]
    traceback_lines = [line for output in outputs for line in output.get("traceback", [])]
    if call.excinfo and not traceback_lines:  # for example, the kernel has died
        return [str(call.excinfo.value)]
    return traceback_lines


@contextmanager
def use_batch_profile() -> Iterator[None]:
    """Make new kernels load `batch_mode` and `pass_reporting`, and skip the user's startup files.

    The grader's kernels do not have those files either.
    """
    settings = {
        "extensions": [batch_mode.__name__, pass_reporting.__name__],
        "reraise_ipython_extension_failures": True,
        "exec_PYTHONSTARTUP": False,
    }
    with (
        tempfile.TemporaryDirectory(prefix="vemlib-", ignore_cleanup_errors=True) as ipython_directory,
        pytest.MonkeyPatch.context() as monkeypatch,
    ):
        config_path = Path(ipython_directory, "profile_default", "ipython_kernel_config.json")
        config_path.parent.mkdir()
        config_path.write_text(json.dumps({"IPKernelApp": settings}), encoding="utf-8")
        monkeypatch.setenv("IPYTHONDIR", ipython_directory)
        yield


def run_notebook(path: Path) -> NotebookResults:
    """Run the notebook at `path` in a new kernel, ignoring any pytest configuration files around it."""
    collector = ResultCollector(path)
    options = ["--nbval-lax", "--nbval-current-env", f"--nbval-cell-timeout={CELL_TIMEOUT_SECONDS}"]
    options += ["-c", os.devnull, "--rootdir=.", "--noconftest", "-p", "no:cacheprovider", "--color=no"]
    options += ["--confcutdir=."]  # otherwise pytest lists every parent directory
    # Pass the directory, because pytest would parse a name such as "sheet [1].ipynb" as a parametrized test.
    with use_batch_profile(), chdir(path.parent), redirect_stdout(io.StringIO()) as log:
        exit_code = pytest.main([*options, "."], plugins=[collector])
    if exit_code not in COMPLETED_EXIT_CODES:
        raise ValueError(
            f"nbval did not finish {path} (pytest exit code {int(exit_code)}):\n{log.getvalue()}"
        )
    return collector.results
