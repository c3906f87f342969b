"""The data that this package exchanges with the rest of `grading`."""

from dataclasses import dataclass, field, replace
from itertools import chain, count
from pathlib import Path


@dataclass(frozen=True)
class Submission:
    """One student's files and metadata. Every field except `files` is stored as JSON."""

    key: str  # unique in the class, and the same in every run, with or without a roster
    name: str
    id: str = ""
    files: dict[str, Path] = field(default_factory=dict)  # by the relative names that the student gave them
    late: str = ""  # a description of the delay, or "" if there was none
    notes: tuple[str, ...] = ()
    feedback_name: str = ""  # the file name under which the platform imports feedback, if it does
    row: int | None = None  # the row index in the roster
    platform: str = ""  # of the download that contained it
    download_key: str = ""  # its key in that download, which the members of a group share
    is_group: bool = False  # according to a roster. The other members can then read its feedback file.
    roster_ids: tuple[str, ...] = ()  # every id of the student, once a roster has identified them
    roster_notes: tuple[str, ...] = ()  # those of `notes` that another roster makes obsolete
    digest: str = ""  # of an earlier outcome that cannot be recomputed, because its files were not stored

    def add_roster_notes(self, *notes: str) -> "Submission":
        """Return a copy with `notes` appended to both `notes` and `roster_notes`."""
        return replace(self, notes=self.notes + notes, roster_notes=self.roster_notes + notes)


@dataclass(frozen=True)
class Download:
    """The submissions of a class."""

    platform: str  # `Platform.name`, or "" for a plain directory or archive
    submissions: list[Submission]
    unmatched: list[str] = field(default_factory=list)  # each is a file name, and why it matches no student

    def record_origin(self) -> "Download":
        """Return a copy in which each submission has its `platform` and `download_key` set."""
        submissions = [
            replace(submission, platform=self.platform, download_key=submission.key)
            for submission in self.submissions
        ]
        return replace(self, submissions=submissions)


@dataclass(frozen=True)
class Grade:
    """A student's result: `points` out of `possible`, with a comment in plain text."""

    points: float
    possible: float
    comment: str = ""


def allocate_unique_key(used_keys: set[str], *candidates: str) -> str:
    """Return the first candidate that is not in `used_keys`, and add it to that set.

    If all are in use, append " (2)", " (3)", ... to the last. The comparison ignores case, so `used_keys`
    must contain case-folded strings.
    """
    numbered_candidates = (f"{candidates[-1]} ({number})" for number in count(2))
    key = next(key for key in chain(candidates, numbered_candidates) if key.casefold() not in used_keys)
    used_keys.add(key.casefold())
    return key
