"""The server of `vemlib app`, without a browser."""

import json
import re
import time
from datetime import UTC, datetime
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest
import zmq
from helpers import browser_utils
from jupyter_client.manager import KernelManager
from jupyter_server.services.kernels.kernelmanager import MappingKernelManager

from vemlib.course.kernels import create_kernel_manager
from vemlib.explore.app import settings

TIMEOUT_SECONDS = browser_utils.TIMEOUT_SECONDS
open_url = build_opener(ProxyHandler({})).open


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    cull_options = ["--MappingKernelManager.cull_idle_timeout=2", "--MappingKernelManager.cull_interval=1"]
    with browser_utils.run_dashboard(
        tmp_path_factory.mktemp("app"), "--pool_size=1", *cull_options
    ) as server:
        yield server


@pytest.mark.integration
def test_server_listens_on_loopback_only(server):
    processes = [server.process, *server.process.children()]  # on Windows, the parent is only a launcher
    sockets = [socket for process in processes for socket in process.net_connections()]
    assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}


@pytest.mark.integration
@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("solutions/01_curve_fitting.ipynb", {}),
        ("voila/render/solutions/01_curve_fitting.ipynb", {}),
        ("voila/files/src/sheets/01_curve_fitting.py", {}),
        ("voila/api/contents", {}),
        ("", {"Host": "elsewhere.invalid"}),
    ],
)
def test_server_rejects_solution_paths_and_foreign_host_headers(server, path, headers):
    with pytest.raises(HTTPError, match="403|404") as error_info:
        open_url(Request(server.url + path, headers=headers), timeout=TIMEOUT_SECONDS)
    error_info.value.close()  # an HTTPError holds the response's socket


@pytest.mark.integration
def test_exercise_sheet_url_returns_instructions(server):
    with open_url(server.url + "exercises/01_curve_fitting.ipynb", timeout=TIMEOUT_SECONDS) as response:
        assert b"vemlib lab" in response.read()


def wait_for_log(server, text):
    """Wait until the server has logged `text`, and return its log."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while text not in (
        log := (server.directory / "server.log").read_text(encoding="utf-8", errors="replace")
    ):
        assert time.monotonic() < deadline, log
        time.sleep(browser_utils.POLL_INTERVAL_SECONDS)
    return log


@pytest.mark.integration
def test_idle_kernel_of_abandoned_page_is_culled(server):
    wait_for_log(server, "is filled with 1")
    with open_url(server.url, timeout=TIMEOUT_SECONDS):
        kernel_id = re.search(r"Using pre-heated kernel: (\S+)", wait_for_log(server, "Using pre-heated"))[1]
        log = wait_for_log(server, f"Kernel shutdown: {kernel_id}")
    assert log.count("Kernel shutdown") == 1  # the preheated kernel is not culled


@pytest.mark.integration
def test_request_resets_idle_time_of_preheated_kernel(tmp_path):
    with browser_utils.run_dashboard(tmp_path, "--pool_size=1") as server:
        wait_for_log(server, "is filled with 1")
        request_time = datetime.now(UTC)
        with open_url(server.url, timeout=TIMEOUT_SECONDS) as page:
            kernel_id = re.search(r'"kernelId": "([\w-]+)"', page.read().decode())[1]
        with open_url(f"{server.url}api/kernels/{kernel_id}", timeout=TIMEOUT_SECONDS) as response:
            assert datetime.fromisoformat(json.load(response)["last_activity"]) >= request_time


@pytest.mark.parametrize(("has_curve", "expected_policy"), [(True, "auto"), (False, "disabled")])
def test_kernels_are_encrypted_only_if_zeromq_has_curve(monkeypatch, has_curve, expected_policy):
    monkeypatch.setattr(zmq, "has", lambda capability: has_curve)
    assert create_kernel_manager().transport_encryption == expected_policy
    for server_class in ("Voila", "ServerApp"):
        policy = MappingKernelManager(config=settings.create_base_config(server_class)).transport_encryption
        assert KernelManager(transport_encryption=policy).transport_encryption == expected_policy
