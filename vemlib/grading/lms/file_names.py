"""Convert untrusted file names to relative paths that are valid on every file system."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

MAX_DIRECTORY_DEPTH = 14
MAX_COMPONENT_BYTES = 240  # in one component of a path
PRESERVED_END_BYTES = 20  # of a truncated component, because its end contains the extension

SYSTEM_FILE_NAMES = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini"}
# A notebook, and the formats that a student may submit in its place, in order of preference.
SUBMISSION_SUFFIXES = (".ipynb", ".zip", ".py")


class NamedFile(NamedTuple):
    """A submitted file, whose name is independent of where its content is stored."""

    name: str  # relative, with "/" as the separator
    path: Path


def sanitize_name(name: str) -> str:
    """Return `name` as a relative path without drive letters or "..".

    The result is in Unicode form NFC, like the file names that students type in their code.
    """
    components = re.split(r"[/\\]", unicodedata.normalize("NFC", name))
    components = [re.sub(r"^([A-Za-z]:)+", "", component) for component in components]
    return "/".join(component for component in components if component.strip(". "))


def is_system_file(name: str) -> bool:
    """Return whether the relative path `name` is hidden, or was created by an operating system or a tool."""
    for component in name.split("/"):
        is_hidden = component.startswith(".") and not component.endswith(".ipynb")
        if is_hidden or component.startswith("._") or component in SYSTEM_FILE_NAMES:
            return True
    return False


def strip_top_directory(files: list[NamedFile]) -> list[NamedFile]:
    """Remove the first component from every name, if one directory contains all of `files`."""
    top_components = {file.name.partition("/")[0] for file in files}
    if len(top_components) == 1 and all("/" in file.name for file in files):
        return [NamedFile(file.name.partition("/")[2], file.path) for file in files]
    return files


def assign_unique_names(files: Iterable[NamedFile]) -> dict[str, Path]:
    """Return the paths of `files` by sanitised names that do not collide on a case-insensitive file system.

    A file whose name is that of a directory or of an earlier file gets a number, as in "data (2).csv".
    """
    named_paths = [(_truncate_path(sanitize_name(file.name) or "file"), file.path) for file in files]
    used_names = {str(directory).casefold() for name, _ in named_paths for directory in name.parents}
    collision_counts: Counter[str] = Counter()
    paths_by_name = {}
    for name, path in named_paths:
        unique_name, folded_name = name, str(name).casefold()
        while str(unique_name).casefold() in used_names:
            collision_counts[folded_name] += 1
            unique_name = name.with_name(f"{name.stem} ({collision_counts[folded_name] + 1}){name.suffix}")
        used_names.add(str(unique_name).casefold())
        paths_by_name[str(unique_name)] = path
    return paths_by_name


def _truncate_path(name: str) -> PurePosixPath:
    """Limit `name` to `MAX_DIRECTORY_DEPTH` directories, and each component to `MAX_COMPONENT_BYTES`."""
    *directories, base_name = name.split("/")
    return PurePosixPath(*map(_truncate_component, [*directories[:MAX_DIRECTORY_DEPTH], base_name]))


def _truncate_component(component: str) -> str:
    """Replace the middle of `component` by "~" if its UTF-8 encoding exceeds `MAX_COMPONENT_BYTES`."""
    encoded = component.encode(errors="replace")
    if len(encoded) <= MAX_COMPONENT_BYTES:
        return component
    end = b"~" + encoded[-PRESERVED_END_BYTES:]
    return (encoded[: MAX_COMPONENT_BYTES - len(end)] + end).decode(errors="ignore")
