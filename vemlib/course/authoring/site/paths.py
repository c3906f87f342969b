"""The input and output paths of the site."""

from collections.abc import Mapping
from pathlib import Path

from vemlib._utils.paths import NOTEBOOKS_DIRECTORY

ROOT = NOTEBOOKS_DIRECTORY.parent  # of the clone
ASSET_DIRECTORY = Path(__file__).with_name("assets")
SITE_DIRECTORY = ROOT / "site"
BUILD_DIRECTORY = ROOT / "build" / "site"  # Sphinx's generated sources and its cache
PDF_NAME = "vemlib.pdf"
FRAME_DIRECTORY_NAME = "frames"
DOWNLOAD_DIRECTORY_NAME = "files"

FileContents = Mapping[str, bytes]  # by relative path


def sync_directory(files: FileContents, directory: Path) -> set[str]:
    """Make `directory` contain exactly `files`, and return the names that were written or deleted.

    An unchanged file keeps its modification time, so Sphinx does not rebuild its page.
    """
    existing = {path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file()}
    outdated = {
        name for name in files if name not in existing or (directory / name).read_bytes() != files[name]
    }
    obsolete = existing - files.keys()
    for name in outdated:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(files[name])
    for name in obsolete:
        (directory / name).unlink()
    return outdated | obsolete
