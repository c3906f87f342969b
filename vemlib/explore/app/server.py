"""Serve the dashboard and the lessons with Voilà: on loopback, without CDNs, and with preheated kernels."""

import socket

from jupyter_client.kernelspec import KernelSpecManager
from tornado.web import RequestHandler
from traitlets import default
from traitlets.config import Config
from voila.app import Voila

from vemlib._utils import private_api
from vemlib._utils.paths import NOTEBOOKS_DIRECTORY
from vemlib.explore.app import settings

DEFAULT_PORT = 8866
LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")


class CurrentInterpreterKernelSpecManager(KernelSpecManager):
    """Offer only the running interpreter's kernel, because other installed kernels may lack vemlib."""

    @default("kernel_dirs")
    def _default_kernel_dirs(self) -> list[str]:
        return []


class ExerciseSheetHandler(RequestHandler):
    """Answer a request for an exercise sheet with instructions for opening it in JupyterLab."""

    def get(self) -> None:
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        self.finish(
            "Exercise sheets are filled in with JupyterLab. Run `vemlib lab`, and open the folder exercises."
        )


def serve_dashboard(port: int | None, open_browser: bool, voila_arguments: list[str]) -> int:
    """Run the server until it is interrupted, and return the exit code.

    `voila_arguments` are command-line options for Voilà, which override the defaults set here.
    """
    options = {
        "Voila": {
            "ip": "127.0.0.1",
            "port": port or DEFAULT_PORT,
            "port_retries": 0 if port else 50,  # never replace an explicitly requested port
            "open_browser": open_browser,
        },
        "VoilaConfiguration": {
            "preheat_kernel": True,
            "default_pool_size": 2,
            "kernel_spec_manager_class": CurrentInterpreterKernelSpecManager,
        },
        "VoilaKernelManager": {"fill_delay": 2},  # start the next kernel after this page has loaded
        "MappingKernelManager": {"cull_idle_timeout": 120, "cull_interval": 20},
    }
    config = settings.create_base_config("Voila")
    config.merge(Config(options))
    server = Voila(config=config)
    server.initialize([str(NOTEBOOKS_DIRECTORY / "dashboard.ipynb"), *voila_arguments])
    server.template_paths[:0] = (
        settings.TEMPLATE_DIRECTORIES
    )  # a preheated page is rendered before any request
    # On loopback, reject other Host headers, to prevent DNS rebinding from a web site.
    server.tornado_settings.setdefault("allow_remote_access", server.ip not in LOOPBACK_HOSTS)
    # Serve the lessons beside the dashboard, but nothing else in their directory, such as solutions.
    private_api.override_voila_routes(
        server,
        main_pattern=r"/(?:dashboard\.ipynb)?",
        sibling_pattern=r"/((?:\d\d_\w+|notation)\.ipynb)",
        extra_handlers={r"/exercises/\w+\.ipynb": ExerciseSheetHandler},
        prepare=settings.prepare_page,
    )
    server.start()
    return 0


def find_free_port() -> int:
    """Return a TCP port that is unused on the loopback interface."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
