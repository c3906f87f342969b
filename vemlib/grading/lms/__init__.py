"""Read and write the files of learning management systems. The rest of `grading` imports only from here.

To support another platform, subclass `base.Platform` in a new module and add it to `registry.PLATFORMS`.
"""

from vemlib.grading.lms.download_reader import read_download
from vemlib.grading.lms.feedback import pack_feedback
from vemlib.grading.lms.models import Download, Grade, Submission, allocate_unique_key
from vemlib.grading.lms.moodle import MOODLE
from vemlib.grading.lms.roster import Roster, read_roster

__all__ = [
    "MOODLE",
    "Download",
    "Grade",
    "Roster",
    "Submission",
    "allocate_unique_key",
    "pack_feedback",
    "read_download",
    "read_roster",
]
