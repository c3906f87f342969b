"""The supported platforms, and the detection of which one produced a download or a gradebook."""

from vemlib.grading.lms import blackboard, canvas, moodle
from vemlib.grading.lms.base import Platform
from vemlib.grading.lms.file_names import SUBMISSION_SUFFIXES, NamedFile

# The order breaks ties. For a download, the earlier platform is preferred, because Canvas's file names are
# the least distinctive. For a gradebook, the later one is preferred, because Moodle's header is the least so.
PLATFORMS: tuple[Platform, ...] = (
    moodle.Moodle(),
    blackboard.Blackboard(),
    canvas.Canvas(),
)


def detect_download_platform(files: list[NamedFile]) -> Platform | None:
    """Return the platform whose file name pattern matches the most of `files`, or None for a plain download.

    A platform is ruled out if the files that match are outnumbered by notebooks, archives and scripts that do not.
    """
    parsed_by_platform = {platform: platform.parse_file_names(files) for platform in PLATFORMS}
    for platform, parsed_files in sorted(parsed_by_platform.items(), key=lambda item: -len(item[1])):
        parsed_names = {file.download_name for file in parsed_files}
        unparsed_count = sum(
            file.name.lower().endswith(SUBMISSION_SUFFIXES) for file in files if file.name not in parsed_names
        )
        if parsed_files and unparsed_count <= len(parsed_files) and platform.is_download(parsed_files):
            return platform
    return None


def detect_gradebook_platform(header: list[str]) -> Platform | None:
    """Return the platform that exports gradebooks with the column titles `header`, or None."""
    return next((platform for platform in reversed(PLATFORMS) if platform.parse_gradebook([header])), None)
