"""Jupyter server configuration shared by `vemlib app`, `vemlib lab`, Binder and JupyterHub.

Do not import vemlib here. Deployed servers load this file by its path, to keep SciPy out of each student's
server process. They call `for_jupyterlab`, so this file's path and that function's name must not change.
"""

import os
import sysconfig
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

import zmq
from jupyter_server.services.kernels.connection.channels import ZMQChannelsWebsocketConnection
from jupyter_server_terminals.terminalmanager import TerminalManager
from traitlets.config import Config

# This module is also loaded by its path, to avoid importing vemlib.
spec: Any = spec_from_file_location("vemlib_private_api", Path(__file__).parents[2] / "_utils/private_api.py")
private_api = module_from_spec(spec)
spec.loader.exec_module(private_api)

# The directories of the page template, and of the style sheets that it includes.
TEMPLATE_DIRECTORIES = [
    str(Path(__file__).parents[1] / directory) for directory in ("app/templates", "widgets/assets")
]
ALLOWED_EXTENSIONS = [
    "@jupyter-widgets/jupyterlab-manager",
    "@voila-dashboards/widgets-manager8",
    "anywidget",
    "bqplot",
    "bqscales",
]


class NoDelayWebsocketConnection(ZMQChannelsWebsocketConnection):
    """A kernel WebSocket without Nagle's algorithm, which would limit animations to 20 frames per second."""

    def connect(self) -> Any:
        self.websocket_handler.set_nodelay(True)
        return super().connect()


class RootDirectoryTerminalManager(TerminalManager):
    """Open terminals in the server's `root_dir`, where Jupyter would use the process's working directory.

    Calling `os.chdir` instead would change the meaning of relative paths in options such as `--certfile`.
    """

    def create(self, **options: Any) -> dict[str, Any]:
        server: Any = self.parent
        root_directory = Path(server.root_dir).resolve()
        directory = Path(options.get("cwd") or root_directory)
        # The file browser's path is relative to root_dir, but Jupyter tries the working directory first.
        if directory.is_relative_to(Path.cwd()) and not directory.is_relative_to(root_directory):
            intended_directory = root_directory / directory.relative_to(Path.cwd())
            if intended_directory.is_dir():
                directory = intended_directory
        return super().create(**options | {"cwd": str(directory)})


def create_base_config(server_class: str) -> Config:
    """Return the configuration that all servers share. `server_class` is "Voila", or JupyterLab's "ServerApp"."""
    config = Config()
    config[server_class].kernel_websocket_connection_class = NoDelayWebsocketConnection
    config[server_class].tornado_settings = {
        # Far above the upload limit, so that a large file causes an error message and not a closed socket.
        "websocket_max_message_size": 250_000_000,
        "mathjax_url": None,  # with these two, Voilà uses its own MathJax and not a CDN's
        "mathjax_config": None,
    }
    config.ZMQChannelsWebsocketConnection.limit_rate = (
        False  # the rate limiter drops frames instead of delaying them
    )
    if zmq.has("curve"):  # without CURVE, even "auto" raises a TraitError when a kernel starts
        config.MappingKernelManager.transport_encryption = "auto"  # others may share this machine's loopback
    config.VoilaConfiguration.strip_sources = False  # a lesson's code is part of its text
    config.VoilaConfiguration.extension_allowlist = ALLOWED_EXTENSIONS
    return config


def prepare_page(handler: Any, **_: object) -> None:
    """Add `TEMPLATES` to a Voilà request handler, and set the XSRF cookie that the page needs to stop its kernel."""
    handler.xsrf_token  # noqa: B018  Reading it sets the cookie.
    private_api.add_templates(handler, TEMPLATE_DIRECTORIES)


def for_jupyterlab() -> Config:
    """Return the configuration of JupyterLab and its Voilà extension, and put `vemlib` on its terminals' PATH."""
    config = create_base_config("ServerApp")
    config.VoilaConfiguration.prelaunch_hook = prepare_page
    config.TerminalsExtensionApp.terminal_manager_class = RootDirectoryTerminalManager
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    if os.name != "nt":  # unless it is given a shell, Jupyter may start a login shell, which resets PATH
        config.ServerApp.terminado_settings = {"shell_command": [os.environ.get("SHELL") or "sh"]}
    return config
