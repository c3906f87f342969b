"""Fixtures for tests that run the grading pipeline."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers.grading import Instructor

from vemlib import cli
from vemlib.grading import batch_grading


@pytest.fixture
def in_process_workers(monkeypatch):
    """Replace the worker processes, which import the libraries again on each run, with a thread.

    Students' code still runs in kernels. Use one worker, because grading changes the working directory.
    """
    monkeypatch.setattr(batch_grading, "create_worker_pool", ThreadPoolExecutor)
    monkeypatch.setattr(batch_grading, "raise_if_cancelled", lambda: None)


@pytest.fixture
def instructor(tmp_path, in_process_workers):
    return Instructor(tmp_path)


@pytest.fixture
def run_grade_command(tmp_path, monkeypatch, in_process_workers):
    """A function that runs `vemlib grade` in this process, in `tmp_path`, and returns its exit status."""
    monkeypatch.chdir(tmp_path)
    # The command sets this variable and a SIGTERM handler. Neither may leak into other tests.
    monkeypatch.setenv("MPLBACKEND", "agg")
    sigterm_handler = signal.getsignal(signal.SIGTERM)
    yield lambda *arguments: cli.main(["grade", *map(str, arguments), "--timeout=120", "--jobs=1"])
    signal.signal(signal.SIGTERM, sigterm_handler)
