"""Write files safely on any file system."""

import re
from pathlib import Path
from zlib import crc32

WINDOWS_FORBIDDEN_CHARACTER = re.compile(r'[<>:"\\|?*\x00-\x1f]|[. ]\Z')
WINDOWS_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *", re.IGNORECASE)


def write_atomically(path: Path, content: bytes) -> None:
    """Write `content` to `path`, so that an interruption never leaves a partially written file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.part")
    temporary_path.write_bytes(content)
    temporary_path.replace(path)


def make_portable_path(relative_path: str) -> str:
    """Return `relative_path` with each component that Windows forbids replaced by a valid one."""
    return "/".join(map(_make_portable_name, relative_path.split("/")))


def _make_portable_name(name: str) -> str:
    """Return the file name `name` if Windows allows it, and otherwise a valid replacement."""
    sanitized_name = WINDOWS_FORBIDDEN_CHARACTER.sub("_", name)
    stem, dot, extensions = sanitized_name.partition(".")
    if sanitized_name == name and not WINDOWS_DEVICE_NAME.fullmatch(stem):
        return name
    # The checksum distinguishes names that differ only in their forbidden characters.
    checksum = crc32(name.encode(errors="replace")) & 0xFFFF
    return f"{stem}~{checksum:04x}{dot}{extensions}"
