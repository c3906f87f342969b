"""Generate the API reference from the `__all__` of each public module."""

import inspect
from importlib import import_module
from typing import Any

PUBLIC_MODULES = [
    "vemlib",
    "vemlib.baselines",
    "vemlib.bound",
    "vemlib.comparison",
    "vemlib.course",
    "vemlib.datasets",
    "vemlib.distributions",
    "vemlib.explore",
    "vemlib.explore.dashboard",
    "vemlib.explore.diagram",
    "vemlib.explore.drawing",
    "vemlib.explore.palette",
    "vemlib.explore.slides",
    "vemlib.explore.still",
    "vemlib.gauss_newton",
    "vemlib.likelihoods",
    "vemlib.log_precision",
    "vemlib.methods",
    "vemlib.methods.committee",
    "vemlib.methods.committee.stacking",
    "vemlib.methods.newton",
    "vemlib.methods.point",
    "vemlib.methods.vem",
    "vemlib.network",
    "vemlib.polynomial",
    "vemlib.predictive",
    "vemlib.scores",
    "vemlib.sklearn",
    "vemlib.state",
]


def collect_public_objects() -> dict[str, Any]:
    """Return each function, class and constant that a public module exports, by its dotted path."""
    objects = {}
    for module_name in PUBLIC_MODULES:
        module = import_module(module_name)
        for name in module.__all__:
            if not inspect.ismodule(value := getattr(module, name)):
                objects[f"{module_name}.{name}"] = value
    return objects


def generate_pages() -> dict[str, str]:
    """Return a page of reStructuredText for each public module, by the module's name."""
    pages = {module_name: format_module_heading(module_name) for module_name in PUBLIC_MODULES}
    for path, value in sorted(collect_public_objects().items(), key=lambda item: item[0].lower()):
        module_name, _, name = path.rpartition(".")
        pages[module_name] += f"\n{format_directive(name, value)}\n"
    return pages


def format_module_heading(module_name: str) -> str:
    """Return a page's title, followed by the first line of the module's docstring."""
    summary = (import_module(module_name).__doc__ or "").partition("\n")[0]
    return f"{module_name}\n{'=' * len(module_name)}\n\n.. module:: {module_name}\n\n{summary}\n"


def format_directive(name: str, value: Any) -> str:
    """Return the Sphinx directive that documents a class, a function or a constant."""
    if inspect.isclass(value):
        return f".. autoclass:: {name}\n   :members:"
    if inspect.isroutine(value):
        return f".. autofunction:: {name}"
    return f".. data:: {name}"
