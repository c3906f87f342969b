"""Load the Python file of custom explorers that `vemlib app --explorers` adds to the dashboard."""

import contextlib
import sys
import traceback
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from keyword import iskeyword
from pathlib import Path
from types import ModuleType

from vemlib.explore._explorer import Explorer

# The variable holds the file's path. Each visitor's kernel inherits it from the server's environment.
EXPLORERS_ENVIRONMENT_VARIABLE = "VEMLIB_EXPLORERS"

# A stage is a top-level tab of the dashboard. This maps the label of each tab to its explorers.
Stages = Mapping[str, Sequence[Explorer]]


def load_plugin_stages(path: Path) -> Stages:
    """Import the file at `path` and return its `STAGES`, or else one stage with every explorer that it defines."""
    module = _import_file(path.resolve())
    explorers = [value for value in vars(module).values() if isinstance(value, Explorer)]
    for explorer in explorers:
        if not explorer.module_name:
            raise ValueError(
                f"{path} must keep the explorer {explorer.name} under that name, so that users can import it"
            )
    if hasattr(module, "STAGES"):
        return module.STAGES
    defined_explorers = {
        explorer.name: explorer for explorer in explorers if explorer.module_name == module.__name__
    }
    if not defined_explorers:
        raise ValueError(f"{path} defines no explorer: decorate a function with @explorer(...)")
    label = module.__name__.replace("_", " ").capitalize()
    return {label: list(defined_explorers.values())}


def _import_file(path: Path) -> ModuleType:
    """Import `path` as the module named by its stem, which is the name that the displayed code snippets import."""
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    if path.suffix != ".py" or not path.stem.isidentifier() or iskeyword(path.stem):
        raise ValueError(f"Python cannot import {path.name}: expected a module name such as my_explorers.py")
    sys.path.append(str(path.parent))  # last, so that other files in the directory shadow no library
    spec = find_spec(path.stem)
    if spec is None or spec.origin != str(path):
        raise ValueError(f"Python already has a module called {path.stem}: rename {path.name}")
    try:
        with contextlib.chdir(path.parent):  # the module may read data files by relative path
            return import_module(path.stem)
    except (Exception, SystemExit) as error:
        location = _format_error_location(error, path)
        raise ValueError(f"{path} failed{location}: {type(error).__name__}: {error}") from error


def _format_error_location(error: BaseException, path: Path) -> str:
    """Return " at line N" for the innermost traceback frame in `path`, or "" if there is none.

    A SyntaxError has no such frame, but its message includes the line number.
    """
    frames = traceback.extract_tb(error.__traceback__)
    line_numbers = [frame.lineno for frame in frames if frame.filename == str(path)]
    return f" at line {line_numbers[-1]}" if line_numbers else ""
