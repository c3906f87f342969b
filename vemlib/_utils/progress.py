"""Progress bars for interactive sessions."""

import sys
from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")
Progress = bool | Callable[[], object]  # whether to show a bar, or a callback for each iteration


def is_interactive() -> bool:
    """Return whether standard error is a terminal or a notebook stream (which is not a TTY)."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())


def iterate_with_progress(items: Iterable[Item], total: int, unit: str, enabled: bool) -> Iterable[Item]:
    """Wrap `items` in a progress bar if `enabled` is true and the session is interactive.

    The bar appears after a delay of 3 seconds.
    """
    if not enabled or not is_interactive():
        return items
    from tqdm import tqdm

    return tqdm(items, total=total, unit=unit, delay=3, leave=False)
