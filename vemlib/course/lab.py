"""`vemlib lab`: copy the course's notebooks for a student, and open them in JupyterLab."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from vemlib._utils.paths import NOTEBOOKS_DIRECTORY

START_NOTEBOOK = "00_start_here.ipynb"
STUDENT_NOTEBOOK_PATTERNS = (
    "[0-9][0-9]_*.ipynb",
    "dashboard.ipynb",
    "notation.ipynb",
    "exercises/[0-9][0-9]_*.ipynb",
    "exercises/project.ipynb",
)
DEFAULT_DIRECTORY = Path("vemlib-course")


def prepare_course_directory(directory: Path | None) -> Path:
    """Copy the course notebooks that `directory` lacks into it, and return the directory to work in.

    If `directory` is None, use `DEFAULT_DIRECTORY`, or in a source checkout its notebooks, without copying.
    """
    is_checkout = NOTEBOOKS_DIRECTORY.parent != Path(__file__).resolve().parents[1]
    if directory is None and is_checkout:
        return NOTEBOOKS_DIRECTORY
    directory = directory or DEFAULT_DIRECTORY
    originals = [
        path for pattern in STUDENT_NOTEBOOK_PATTERNS for path in sorted(NOTEBOOKS_DIRECTORY.glob(pattern))
    ]
    if not originals:
        raise ValueError(f"this installation has no notebooks in {NOTEBOOKS_DIRECTORY}")
    copied_count = 0
    for original in originals:
        if copy_if_missing(original, directory / original.relative_to(NOTEBOOKS_DIRECTORY)):
            copied_count += 1
    existing_count = len(originals) - copied_count
    print(f"Copied {copied_count} notebooks to {directory}, and kept the {existing_count} already there.")
    return directory


def copy_if_missing(original: Path, destination: Path) -> bool:
    """Copy a notebook atomically if `destination` is missing or truncated, and return whether it was copied."""
    if destination.is_symlink():
        return False
    if is_truncated(destination):
        # An interrupted save is indistinguishable from an interrupted copy, so the file may contain work.
        backup_path = move_to_backup(destination)
        print(f"{destination} was truncated. Its contents are now in {backup_path.name}.")
    if destination.exists():
        return False
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".copying-", dir=destination.parent) as temporary_directory:
        shutil.copyfile(original, Path(temporary_directory, destination.name)).rename(destination)
    return True


def move_to_backup(path: Path) -> Path:
    """Rename `path` to the first unused name of NAME.cut1, NAME.cut2 and so on, and return the new path."""
    candidates = (path.with_name(f"{path.name}.cut{number}") for number in count(1))
    return path.rename(next(candidate for candidate in candidates if not candidate.exists()))


def is_truncated(path: Path) -> bool:
    """Return whether the file at `path` is empty, or starts like a notebook and lacks the closing brace."""
    try:
        content = path.read_bytes().strip()
        json.loads(content)
    except OSError:
        return False
    except ValueError:
        # In a notebook file, only the last closing brace is unindented.
        return content[:1] in (b"", b"{") and not content.endswith(b"\n}")
    return False


def launch_jupyterlab(
    directory: Path, port: int | None, open_browser: bool, extra_arguments: Sequence[str]
) -> int:
    """Serve `directory` with JupyterLab until shutdown, and return the exit status 0.

    By default, the server listens on the loopback interface and requires its token.
    """
    from jupyterlab.labapp import LabApp

    from vemlib.explore.app.settings import for_jupyterlab

    options = [
        f"--ServerApp.root_dir={directory.resolve()}",
        f"--LabApp.default_url=/lab/tree/{START_NOTEBOOK}",
    ]
    if port is not None:
        options.append(f"--port={port}")
    if not open_browser:
        options.append("--no-browser")
    LabApp.initialize_server([*options, *extra_arguments], config=for_jupyterlab()).start()
    return 0
