"""An IPython extension with which a kernel tells `vemlib validate` that a check has passed.

Each check that passes publishes an output of a custom MIME type. Only `vemlib validate` loads the extension,
so that output never appears in JupyterLab or in a stored notebook.
"""

from collections.abc import Iterable, Mapping

from IPython.core.interactiveshell import InteractiveShell

from vemlib.course import check_runner

CHECK_PASSED_MIME_TYPE = "application/vnd.vemlib.check-passed+json"


def load_ipython_extension(shell: InteractiveShell) -> None:
    """Make every check that passes publish an output of type `CHECK_PASSED_MIME_TYPE` in `shell`."""

    def publish_pass(answer_names: list[str]) -> None:
        shell.display_pub.publish({CHECK_PASSED_MIME_TYPE: {"answers": answer_names}})

    check_runner.pass_callbacks.append(publish_pass)


def has_passed_check(outputs: Iterable[Mapping]) -> bool:
    """Return whether the `outputs` of a cell report at least one check that passed."""
    return any(CHECK_PASSED_MIME_TYPE in output.get("data", {}) for output in outputs)
