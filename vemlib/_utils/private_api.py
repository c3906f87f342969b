"""All uses of undocumented APIs of other libraries. Check this module first after an upgrade.

tests/_utils/test_private_api.py tests each function against the real library.
Do not import vemlib here: the server configuration loads this file by path, without the package.
"""

from collections.abc import Callable, Collection
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple


def add_templates(handler: Any, directories: list[str]) -> None:
    """Prepend `directories` to the template search path of the Voilà request handler `handler`."""
    if directories[0] not in handler.template_paths:
        handler.template_paths[:0] = directories


def touch_preheated_kernels(manager: Any) -> None:
    """Reset the idle time of Voilà's preheated kernels, so that none is culled just as a visitor gets it."""
    for pool in getattr(manager, "_pools", {}).values():
        for task in pool:
            if task.done() and not task.exception():
                manager.get_kernel(task.result()["kernel_id"]).last_activity = datetime.now(UTC)


def override_voila_routes(
    voila: Any,
    main_pattern: str,
    sibling_pattern: str,
    extra_handlers: dict[str, type],
    prepare: Callable[[Any], None],
) -> None:
    """Replace Voilà's catch-all route with explicit URL patterns.

    Voilà's own notebook is served at the pattern `main_pattern`, and the other notebooks in its directory at
    the pattern `sibling_pattern`. `extra_handlers` maps further patterns to handler classes. `prepare` is
    called with the request handler before each notebook is rendered.
    """
    from jupyter_server.utils import url_path_join
    from voila.tornado.handler import TornadoVoilaHandler

    class NotebookHandler(TornadoVoilaHandler):
        async def get(self, path: str | None = None) -> None:
            prepare(self)  # Voilà does not allow a prelaunch hook together with preheated kernels.
            touch_preheated_kernels(self.kernel_manager)
            await super().get(path)

    original_init_handlers = voila.init_handlers

    def init_handlers() -> list:
        *routes, (_, _, options) = original_init_handlers()  # The last route is the catch-all.
        sibling_options = {name: value for name, value in options.items() if name != "notebook_path"}
        new_routes: list[Any] = [
            (main_pattern, NotebookHandler, options),
            (sibling_pattern, NotebookHandler, sibling_options),
            *extra_handlers.items(),
        ]
        return routes + [(url_path_join(voila.server_url, pattern), *rest) for pattern, *rest in new_routes]

    voila.init_handlers = init_handlers


def disable_shell_and_magics(shell: Any, magics: Collection[str]) -> None:
    """Make IPython ignore shell commands, exit requests, GUI event loops, and magics not in `magics`."""
    from IPython.utils.text import SList

    run_line, run_cell = shell.run_line_magic, shell.run_cell_magic

    def line_magic(magic_name: str, line: str, _stack_depth: int = 1) -> Any:
        # A magic finds its caller's variables by counting frames, and this function adds one.
        return run_line(magic_name, line, _stack_depth + 1) if magic_name in magics else None

    def cell_magic(magic_name: str, line: str, cell: str) -> Any:
        return run_cell(magic_name, line, cell) if magic_name in magics else None

    def do_nothing(*args: Any, **kwargs: Any) -> None:
        pass

    shell.system = shell.ask_exit = shell.enable_gui = do_nothing
    shell.getoutput = lambda *args, **kwargs: SList()
    shell.run_line_magic = line_magic
    shell.run_cell_magic = cell_magic


def disable_output_history(shell: Any) -> None:
    """Stop IPython from storing the value of a cell in `_` and `Out`."""
    shell.displayhook.update_user_ns = lambda result: None


def set_matplotlib_directory(directory: Path) -> None:
    """Move matplotlib's configuration and cache to `directory`. It reads MPLCONFIGDIR only on import."""
    import matplotlib.style
    from matplotlib.texmanager import TexManager

    matplotlib.get_configdir = matplotlib.get_cachedir = lambda: str(directory)
    # Before matplotlib 3.11, the list was in `style.core` and the attribute was `_texcache`.
    style: Any = matplotlib.style
    style_paths = getattr(style, "USER_LIBRARY_PATHS", None) or style.core.USER_LIBRARY_PATHS
    style_paths[:] = [str(directory / "stylelib")]
    attribute = "_cache_dir" if hasattr(TexManager, "_cache_dir") else "_texcache"
    setattr(TexManager, attribute, directory / "tex.cache")


class NbvalCellResult(NamedTuple):
    """The result of running one notebook cell under nbval."""

    cell: Any
    outputs: list
    skipped: bool


def get_nbval_cell_result(item: Any) -> NbvalCellResult:
    """Return the cell of the nbval test `item`, the outputs of its run, and whether it was skipped."""
    return NbvalCellResult(item.cell, item.test_outputs or [], item.options["skip"])
