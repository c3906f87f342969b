"""Strategies for finding the roster entries to which a submission may belong."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from vemlib.grading.lms.gradebook import RosterEntry
from vemlib.grading.lms.models import Submission


class Candidates(NamedTuple):
    """The roster entries that match one submission."""

    entries: list[RosterEntry]
    is_group: bool = False  # the entries share the submission. Otherwise, more than one is an ambiguity.


class Matcher(ABC):
    """Looks up submissions in one roster."""

    no_match_note = "matches nobody in the roster"

    @abstractmethod
    def find_candidates(self, submission: Submission) -> Candidates:
        """Return every roster entry to which `submission` may belong."""

    def get_match_notes(self, submission: Submission, entry: RosterEntry) -> list[str]:
        """Return notes for the instructor about assigning `submission` to the single student `entry`."""
        return []


class KeyMatcher(Matcher):
    """Matches `Submission.id` with `RosterEntry.key`, ignoring case."""

    def __init__(self, entries: list[RosterEntry]) -> None:
        self._entries_by_key = index_entries(entries, lambda entry: [fold_case(entry.key)])

    def find_candidates(self, submission: Submission) -> Candidates:
        return Candidates(self._entries_by_key.get(fold_case(submission.id), []))


class FileNameMatcher(Matcher):
    """Matches the students whose id or username occurs as whole words in a plain submission's file name."""

    def __init__(self, entries: list[RosterEntry]) -> None:
        self._entries_by_id = index_entries(entries, lambda entry: map(fold_case, entry.ids))

    def find_candidates(self, submission: Submission) -> Candidates:
        entries_by_row = {
            entry.row: entry
            for student_id in self._find_ids(fold_case(submission.key))
            for entry in self._entries_by_id[student_id]
        }
        return Candidates(list(entries_by_row.values()))

    def _find_ids(self, name: str) -> set[str]:
        """Return the ids in the roster that equal a sequence of whole words in `name`."""
        substrings = _list_word_sequences(name)
        ids = {substring for substring in substrings if substring in self._entries_by_id}
        if name in ids:
            return {name}  # "ann.lee" does not also match "ann"
        # A number below 100 is more likely to identify the sheet than a student.
        return {student_id for student_id in ids if not re.fullmatch(r"\d\d?", student_id)}


def _list_word_sequences(text: str) -> list[str]:
    """Return every substring of `text` that starts at the start of a word and ends at the end of one."""
    words = list(re.finditer(r"[^\W_]+", text))
    return [text[first.start() : last.end()] for index, first in enumerate(words) for last in words[index:]]


def index_entries(
    entries: list[RosterEntry], get_labels: Callable[[RosterEntry], Iterable[str]]
) -> dict[str, list[RosterEntry]]:
    """Map each non-empty label that `get_labels` returns to the entries that have it.

    Each list is sorted by key, so that the same member keeps a group's key however the roster is sorted.
    """
    entries_by_label = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: entry.key):
        for label in set(get_labels(entry)) - {""}:
            entries_by_label[label].append(entry)
    return dict(entries_by_label)


def fold_case(text: str) -> str:
    """Return `text` case-folded and in Unicode form NFC."""
    return unicodedata.normalize("NFC", text).casefold()


def normalize_name(name: str) -> str:
    """Return `name` case-folded, without the spaces and punctuation that platforms drop from file names."""
    return "".join(character for character in fold_case(name) if unicodedata.category(character)[0] in "LMN")
