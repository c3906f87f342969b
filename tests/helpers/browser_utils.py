"""Start vemlib's servers on loopback and drive Chromium, for the browser tests and benchmarks."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from vemlib.explore.app.server import find_free_port

TIMEOUT_SECONDS = 120  # long enough for a heavily loaded machine
POLL_INTERVAL_SECONDS = 0.1
BAND_SELECTOR = ".vem-explorer:visible .vem-plot path.line[d]"


def launch_chromium(playwright):
    """Launch the Chromium on PATH, or else Playwright's, with every host but 127.0.0.1 unreachable."""
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    resolver_rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    return playwright.chromium.launch(executable_path=path, args=[resolver_rules])


def create_page(browser, width=1280, height=720, **options):
    """Return a page, and a list that collects the URLs that it requests from other hosts."""
    page = browser.new_context(viewport={"width": width, "height": height}, **options).new_page()
    page.set_default_timeout(1000 * TIMEOUT_SECONDS)
    external_urls = []

    def record_external_request(request):
        if urlsplit(request.url).hostname not in (None, "127.0.0.1"):
            external_urls.append(request.url)

    page.on("request", record_external_request)
    return page, external_urls


@dataclass
class Server:
    """A running server. `directory` contains its configuration files and its server.log."""

    url: str
    process: psutil.Process
    directory: Path
    token: str = ""

    def list_kernels(self):
        """Return the server's kernel processes."""
        kernels = []
        for child in self.process.children(recursive=True):
            with suppress(psutil.Error):
                if "ipykernel_launcher" in child.cmdline():
                    kernels.append(child)
        return kernels


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def terminate_process_tree(process):
    """Terminate a `psutil.Popen`, kill whatever remains of it and its descendants after 3 seconds, and reap it."""
    with suppress(psutil.NoSuchProcess):
        processes = [process, *process.children(recursive=True)]
        process.terminate()
        _, alive = psutil.wait_procs(processes, timeout=3)
        for remaining_process in alive:
            with suppress(psutil.NoSuchProcess):
                remaining_process.kill()
    process.wait()  # otherwise garbage collection emits a ResourceWarning during a later test


@contextmanager
def run_server(arguments, directory, token="", working_directory=None):
    """Run Python with `arguments` and a free `--port`, and yield a `Server` once the port accepts connections.

    The configuration files and the log are written to `directory`, which is the default `working_directory`.
    """
    port, log_path = find_free_port(), directory / "server.log"
    variables = ["JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR", "JUPYTERLAB_SETTINGS_DIR"]
    environment = os.environ | {name: str(directory / f".{name.lower()}") for name in variables}
    with log_path.open("wb") as log_file:
        process = psutil.Popen(
            [sys.executable, *arguments, "--no-browser", f"--port={port}"],
            cwd=working_directory or directory,
            env=environment,
            stdout=log_file,
            stderr=subprocess.STDOUT,
        )
    try:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not is_listening(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"the server did not start:\n{log_path.read_text(encoding='utf-8')}")
            time.sleep(POLL_INTERVAL_SECONDS)
        yield Server(f"http://127.0.0.1:{port}/", process, directory, token)
    finally:
        terminate_process_tree(process)


def run_dashboard(directory, *options):
    """Return a context manager that runs `vemlib app` with `options` in `directory`."""
    return run_server(["-m", "vemlib", "app", *options], directory)


def run_jupyterlab(directory, working_directory=None):
    """Return a context manager that runs `vemlib lab`, which copies the course into `directory`.

    The command receives `directory` as a path relative to `working_directory`.
    """
    relative_path = os.path.relpath(directory, working_directory or directory)
    token = secrets.token_hex()
    settings = directory / ".jupyterlab_settings_dir" / "@jupyterlab" / "apputils-extension"
    settings.mkdir(parents=True, exist_ok=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}', encoding="utf-8")
    options = [
        "--ip=127.0.0.1",
        "--allow-root",
        f"--IdentityProvider.token={token}",
        "--LabApp.expose_app_in_browser=True",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    return run_server(["-m", "vemlib", "lab", relative_path, *options], directory, token, working_directory)


def wait_until(page, condition, description, timeout_seconds=TIMEOUT_SECONDS):
    """Poll `condition` until it is true, while Playwright processes the events of `page`."""
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline, f"timed out after {timeout_seconds} s waiting for {description}"
        page.wait_for_timeout(1000 * POLL_INTERVAL_SECONDS)


def run_in_lab(page, server, notebook):
    """Open a notebook in the server's directory in a new workspace, and start running all its cells."""
    page.goto(f"{server.url}lab/workspaces/{secrets.token_hex(4)}/tree/{notebook}?token={server.token}")
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
    )
    page.evaluate(
        "jupyterapp.shell.collapseLeft(); void jupyterapp.commands.execute('notebook:run-all-cells')"
    )


def open_page(page, stage, index=0):
    """Open the dashboard page at `index` in `stage`, and wait for its picture.

    For `index > 0`, the stage must already be open.
    """
    tab = (
        page.locator(".vem-topics button").nth(index)
        if index
        else page.locator(".vem-bar").get_by_text(stage)
    )
    tab.click()
    tab.and_(page.locator(".vem-open")).wait_for()
    page.locator(".vem-explorer:visible").locator(".vem-scores, .vem-error").first.wait_for()


def locate_slider(page, label):
    """Return the slider with this label on the open page."""
    return page.get_by_role("slider", name=label, exact=True)


def drag_slider(page, label, first_fraction, *later_fractions):
    """Press a slider at `first_fraction` of its width, drag it through `later_fractions`, and release it."""
    slider = locate_slider(page, label)
    slider.scroll_into_view_if_needed()
    box = slider.bounding_box()
    y = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + first_fraction * box["width"], y)
    page.mouse.down()
    for fraction in later_fractions:
        page.mouse.move(box["x"] + fraction * box["width"], y, steps=5)
    page.mouse.up()
