"""Configure IPython to run a notebook without a user.

`vemlib validate` loads this module as an IPython extension, and `vemlib grade` calls it in each student's
kernel, so that the same code behaves alike in both.
"""

import builtins
import getpass
import pdb
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from vemlib._utils import private_api
from vemlib.course.authoring.statements import ENABLED_MAGICS

INPUT_REPLY = "0"
MAX_INPUT_CALLS = 1000  # per execution; a loop that waits for another reply would never end


class AutomaticInput:
    """A replacement for `input` and `getpass` that returns `INPUT_REPLY`."""

    def __init__(self) -> None:
        self.call_count = 0

    def read_reply(self, *_: Any, **__: Any) -> str:
        """Return `INPUT_REPLY`, or raise `EOFError` after `MAX_INPUT_CALLS` calls."""
        self.call_count += 1
        if self.call_count > MAX_INPUT_CALLS:
            raise EOFError(f"input() returned {INPUT_REPLY!r} {MAX_INPUT_CALLS} times: no user is present")
        return INPUT_REPLY

    def install(self) -> None:
        """Replace both functions and reset `call_count`. ipykernel installs its own before each cell."""
        self.call_count = 0
        builtins.input = getpass.getpass = self.read_reply


def load_ipython_extension(shell: InteractiveShell) -> None:
    """Reply to `input`, and disable debuggers, shell commands, output history and most magics in `shell`."""
    shell.events.register("pre_execute", AutomaticInput().install)
    private_api.disable_shell_and_magics(shell, ENABLED_MAGICS)
    private_api.disable_output_history(shell)
    # Every debugger, `breakpoint()` too, stops in one of these two.
    pdb.Pdb.set_trace = pdb.Pdb.interaction = lambda *_, **__: None  # type: ignore[method-assign, assignment]
