"""Read and hash submitted files, without following symbolic links or loading oversized files."""

import hashlib
from pathlib import Path

MAX_FILE_BYTES = 100_000_000
UNREADABLE_FILE_HASH = "not read"  # stored answer digests depend on this value


def is_safe_to_read(path: Path) -> bool:
    """Return whether `path` is a regular file of at most `MAX_FILE_BYTES`.

    A symbolic link is rejected, because it could point to any file of the instructor's.
    """
    return path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_FILE_BYTES


def read_file(path: Path) -> bytes | None:
    """Return the contents of `path`, or None if it is not safe to read or reading fails."""
    try:
        return path.read_bytes() if is_safe_to_read(path) else None
    except OSError:
        return None


def hash_file(path: Path) -> str:
    """Return the SHA-256 hex digest of `path`, or `UNREADABLE_FILE_HASH` if it cannot be read."""
    content = read_file(path)
    return UNREADABLE_FILE_HASH if content is None else hashlib.sha256(content).hexdigest()
