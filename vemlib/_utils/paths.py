"""Locate the course's notebooks."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]

# The notebooks directory is inside the package in a wheel, and next to the package in a checkout.
_PACKAGED_NOTEBOOKS = _PACKAGE_DIRECTORY / "notebooks"
NOTEBOOKS_DIRECTORY = (
    _PACKAGED_NOTEBOOKS if _PACKAGED_NOTEBOOKS.is_dir() else _PACKAGE_DIRECTORY.parent / "notebooks"
)
