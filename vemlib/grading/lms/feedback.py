"""Create the archive of feedback files that an instructor uploads to a platform."""

from collections.abc import Mapping
from pathlib import PurePosixPath

from vemlib.grading.lms import archives, registry
from vemlib.grading.lms.base import FeedbackFormatter


def pack_feedback(texts: Mapping[str, str]) -> bytes:
    """Return a zip archive of `texts`, which maps each `Submission.feedback_name` to plain text.

    Each text is converted to the format that the suffix of its name implies. Empty names are skipped.
    """
    formatters: dict[str, FeedbackFormatter] = {}
    for platform in registry.PLATFORMS:
        formatters.update(platform.feedback_formatters)
    contents = {name: formatters[PurePosixPath(name).suffix](text) for name, text in texts.items() if name}
    return archives.create_archive(contents)
