"""Tests of each use of an undocumented API. A failure here means that the library has changed."""

import asyncio
from types import SimpleNamespace

import nbformat
import pytest
from helpers.course import TIMEOUT_SECONDS
from tornado.httputil import HTTPServerRequest, RequestStartLine
from tornado.web import Application
from voila.app import Voila
from voila.tornado.handler import TornadoVoilaHandler

from vemlib._utils import private_api
from vemlib.course import validate
from vemlib.course.kernels import create_kernel_manager
from vemlib.explore.app import server, settings


@pytest.fixture
def voila(monkeypatch, tmp_path):
    """Return the Voilà application of `vemlib app`, fully initialised but not listening."""
    applications = []
    monkeypatch.setattr(Voila, "listen", lambda self: applications.append(self))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    server.serve_dashboard(None, False, ["--preheat_kernel=False", f"--Voila.connection_dir_root={tmp_path}"])
    return applications[0]


def find_handler(app: Application, path):
    """Return the request handler for the URL `path`, and its path arguments."""
    connection = SimpleNamespace(set_close_callback=lambda _: None)
    request = HTTPServerRequest(start_line=RequestStartLine("GET", path, "HTTP/1.0"), connection=connection)
    delegate = app.find_handler(request)
    return delegate.handler_class(app, request, **delegate.handler_kwargs), delegate.path_args


def test_explicit_routes_replace_catch_all_route(voila):
    assert find_handler(voila.app, "/")[0].notebook_path.endswith("dashboard.ipynb")
    lesson, arguments = find_handler(voila.app, "/01_curve_fitting.ipynb")
    assert not lesson.notebook_path and arguments == [b"01_curve_fitting.ipynb"]
    assert isinstance(
        find_handler(voila.app, "/exercises/01_curve_fitting.ipynb")[0], server.ExerciseSheetHandler
    )
    assert not isinstance(
        find_handler(voila.app, "/solutions/01_curve_fitting.ipynb")[0], TornadoVoilaHandler
    )


def test_templates_are_added_before_rendering(voila, monkeypatch):
    class RenderingStarted(Exception):
        pass

    def raise_template_paths(template_paths, **_):
        raise RenderingStarted(*template_paths)

    monkeypatch.setattr("voila.handler.NotebookRenderer", raise_template_paths)
    monkeypatch.setattr(TornadoVoilaHandler, "current_user", "anna")
    handler, _ = find_handler(voila.app, "/")
    handler.template_paths = ["existing_templates"]  # as inside JupyterLab
    with pytest.raises(RenderingStarted) as rendering:
        asyncio.run(handler.get())
    assert list(rendering.value.args) == [*settings.TEMPLATE_DIRECTORIES, "existing_templates"]


def test_documented_settings_are_applied_to_voila(voila):
    assert (
        voila.kernel_spec_manager.kernel_dirs == []
        and voila.template_paths[:2] == settings.TEMPLATE_DIRECTORIES
    )
    assert voila.app.settings["allow_remote_access"] is False


@pytest.fixture(scope="module")
def execute():
    """Yield a function that runs code in a kernel with shell commands disabled, and returns its outputs."""
    manager = create_kernel_manager()
    manager.start_kernel()
    client = manager.client()

    def execute_code(code):
        messages = []
        reply = client.execute_interactive(code, timeout=TIMEOUT_SECONDS, output_hook=messages.append)[
            "content"
        ]
        assert reply["status"] == "ok" and not reply["payload"], reply
        return [
            message["content"]
            for message in messages
            if message["msg_type"] not in ("status", "execute_input")
        ]

    try:
        client.start_channels()
        client.wait_for_ready(TIMEOUT_SECONDS)
        quoted_path = repr(private_api.__file__).replace("'", '"')
        execute_code(f"%run {quoted_path}\ndisable_shell_and_magics(get_ipython(), ['time'])")
        yield execute_code
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.mark.integration
@pytest.mark.parametrize(
    "code",
    [
        "!echo hello",
        "lines = !echo hello\nassert lines == []",
        "%pip --version",
        "%%bash\necho hello",
        "exit()",
        "get_ipython().enable_gui('no such toolkit')",
    ],
)
def test_disabled_commands_are_ignored(execute, code):
    assert execute(code) == []
    assert execute("get_ipython().exit_now")[0]["data"]["text/plain"] == "False"


@pytest.mark.integration
def test_enabled_magic_can_access_local_variables(execute):
    outputs = execute("def f(x):\n    y = %time x + 1\n    return y\n%time z = f(2)\nz")
    assert outputs[-1]["data"]["text/plain"] == "3"


@pytest.mark.integration
def test_output_history_can_be_disabled(execute):
    execute("disable_output_history(get_ipython())")
    assert execute("6 * 7")[0]["data"]["text/plain"] == "42"
    execute("assert _ != 42 and 42 not in Out.values()")


@pytest.mark.integration
def test_matplotlib_can_change_its_directory_after_import(execute, tmp_path):
    execute(f"directory = Path({str(tmp_path)!r})\nset_matplotlib_directory(directory)")
    (tmp_path / "stylelib").mkdir()
    (tmp_path / "stylelib" / "mine.mplstyle").write_text("lines.linewidth: 7", encoding="utf-8")
    execute("import matplotlib.style\nmatplotlib.style.reload_library()\nmatplotlib.style.use('mine')")
    execute("from matplotlib.texmanager import TexManager\nTexManager()")
    assert (tmp_path / "tex.cache").is_dir()


@pytest.mark.integration
def test_nbval_reports_cell_outputs_and_skips(tmp_path):
    code = {
        "ran": "from vemlib.course import check; answer = 1; check(lambda answer: None)",
        "skipped": "# NBVAL_SKIP\nprint('Passed: skipped.')",
    }
    cells = [nbformat.v4.new_code_cell(text, metadata={"question": name}) for name, text in code.items()]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "sheet.ipynb")
    results = validate.run_notebook(tmp_path / "sheet.ipynb")
    assert (results.passed, results.failed) == ({"ran"}, {"skipped"}) and "NBVAL_SKIP" in results.problems[0]
