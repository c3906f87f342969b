"""The `vemlib lab` command, and option handling in the other commands."""

import json
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request

import pytest
from helpers.course import TIMEOUT_SECONDS

from vemlib._utils.paths import NOTEBOOKS_DIRECTORY
from vemlib.cli import main
from vemlib.course import lab


def list_files(directory):
    return {path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.integration
def test_parser_imports_no_notebook_or_plotting_library():
    code = "import sys, vemlib.cli; vemlib.cli.create_parser(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"matplotlib", "IPython", "nbformat", "pandas", "jupyterlab", "voila"} & set(loaded.split())


def test_lab_copies_lessons_and_blank_sheets_without_overwriting(tmp_path):
    assert main(["lab", str(tmp_path), "--copy-only"]) == 0
    lessons = {path.name for path in NOTEBOOKS_DIRECTORY.glob("[01]*.ipynb")}
    sheets = {f"exercises/{name}" for name in lessons - {lab.START_NOTEBOOK} | {"project.ipynb"}}
    assert len(sheets) >= 11 and list_files(tmp_path) == lessons | sheets | {
        "dashboard.ipynb",
        "notation.ipynb",
    }

    work, deleted = tmp_path / "exercises" / "01_curve_fitting.ipynb", tmp_path / lab.START_NOTEBOOK
    work.write_text("my answers", encoding="utf-8")
    deleted.unlink()
    assert main(["lab", str(tmp_path), "--copy-only"]) == 0
    assert work.read_text(encoding="utf-8") == "my answers" and deleted.exists()


def test_interrupted_copy_leaves_no_partial_file(tmp_path, monkeypatch):
    def copy_partially(original, copy):
        copy.write_bytes(original.read_bytes()[:100])
        raise KeyboardInterrupt

    monkeypatch.setattr(lab.shutil, "copyfile", copy_partially)
    with pytest.raises(KeyboardInterrupt):
        lab.prepare_course_directory(tmp_path)
    assert list_files(tmp_path) == set()


def test_lab_replaces_a_truncated_notebook_and_keeps_a_backup(tmp_path, capsys):
    original_content = (NOTEBOOKS_DIRECTORY / lab.START_NOTEBOOK).read_bytes()
    # The last two are not prefixes of a current notebook, as with an older release or a student's edits.
    truncated_contents = [
        b"",
        original_content[:1000],
        b'{\n "cells": [\n  {"source": "mine"}',
        b'{"cells": ["\xcf',
    ]
    for content in truncated_contents:
        (tmp_path / lab.START_NOTEBOOK).write_bytes(content)
        assert main(["lab", str(tmp_path), "--copy-only"]) == 0
        assert (
            tmp_path / lab.START_NOTEBOOK
        ).read_bytes() == original_content and "truncated" in capsys.readouterr().out
    assert [path.read_bytes() for path in sorted(tmp_path.glob("*.cut*"))] == truncated_contents


@pytest.mark.parametrize("work", ['{"cells": []}', '{\r\n<<<<<<< HEAD\r\n "cells": []\r\n}\r\n'])
def test_lab_keeps_a_file_that_is_damaged_but_not_truncated(tmp_path, work):
    (tmp_path / lab.START_NOTEBOOK).write_bytes(work.encode())
    lab.prepare_course_directory(tmp_path)
    assert (tmp_path / lab.START_NOTEBOOK).read_bytes() == work.encode()


@pytest.mark.integration
def test_lab_serves_the_course_directory_and_requires_a_token(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "vemlib", "lab", str(tmp_path), "--no-browser", f"--port={port}"]
    command += ["--allow-root", "--IdentityProvider.token=word", "--ServerApp.port_retries=0"]
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
    )
    base_url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + TIMEOUT_SECONDS
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            status_code = None
            while status_code is None and server.poll() is None and time.monotonic() < deadline:
                try:
                    status_code = opener.open(f"{base_url}/api/contents").status
                except urllib.error.HTTPError as error:
                    status_code = error.code
                except OSError:
                    time.sleep(0.2)
            assert status_code == 403
            assert f"/lab/tree/{lab.START_NOTEBOOK}" in opener.open(f"{base_url}/?token=word").url
            names = {item["name"] for item in json.load(opener.open(f"{base_url}/api/contents"))["content"]}
            assert "exercises" in names and not {"solutions", "src"} & names
        finally:
            server.terminate()


def test_app_forwards_its_options(monkeypatch):
    calls = []
    monkeypatch.setattr(
        "vemlib.explore.app.server.serve_dashboard", lambda *arguments: calls.append(arguments) or 0
    )
    assert main(["app", "--port", "9000", "--no-browser", "--theme=dark"]) == 0
    assert calls == [(9000, False, ["--theme=dark"])]


@pytest.mark.parametrize("option", ["--timeout=0", "--timeout=nan", "--jobs=0", "--memory=x", "--unknown"])
def test_error_names_the_invalid_option(option, capsys):
    with pytest.raises(SystemExit):
        main(["grade", "01", "class", option])
    assert option.partition("=")[0] in capsys.readouterr().err.splitlines()[-1]
