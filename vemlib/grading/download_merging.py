"""Merge a new download with the submissions of earlier runs, so that each student keeps their key."""

from collections import defaultdict
from dataclasses import dataclass, replace

from vemlib.grading.lms import MOODLE, Download, Roster, Submission, allocate_unique_key
from vemlib.grading.submitted_files import hash_file

NOT_IN_ROSTER_NOTE = "graded earlier, and not in this roster"


@dataclass(frozen=True)
class MergedClass:
    download: Download
    retained: list[Submission]  # the earlier submissions that the new download does not replace


def merge_downloads(
    download: Download, earlier: Download, roster: Roster | None, replace_class: bool
) -> MergedClass:
    """Combine `download`, which is matched to `roster` already, with the submissions of earlier runs.

    A student keeps the key of their earlier submission, because manual marks are stored under that key.
    Students who are not in `download` keep their submission, unless `replace_class` is set.
    """
    new_platform = roster.platform if roster else download.platform
    if earlier.platform and new_platform not in ("", earlier.platform):
        if replace_class:
            return MergedClass(download, [])
        raise ValueError(
            f"this sheet was graded from {earlier.platform} before, and is now from {new_platform}. "
            "Give another --out, or --replace to discard the earlier submissions"
        )
    submissions, resubmitted = separate_known_students(download.submissions, earlier.submissions)
    previous_submissions = [resubmitted.get(previous.key, previous) for previous in earlier.submissions]
    merger = SubmissionMerger(submissions, has_roster=roster is not None, replace_class=replace_class)
    for previous in identify_students(previous_submissions, submissions, roster):
        merger.add_earlier_submission(previous, is_resubmitted=previous.key in resubmitted)
    platform = download.platform or earlier.platform
    merged = Download(platform, merger.build_submissions(earlier.submissions), download.unmatched)
    return MergedClass(merged, merger.retained)


class SubmissionMerger:
    """Adds the submissions of earlier runs, one at a time, to those of a new download."""

    def __init__(self, submissions: list[Submission], has_roster: bool, replace_class: bool) -> None:
        self.submissions = list(submissions)
        self.student_index = StudentIndex(submissions)
        self.has_roster = has_roster
        self.replace_class = replace_class
        self.inherited_keys: dict[int, str] = {}  # by index in `submissions`
        self.retained: list[Submission] = []  # earlier submissions that no new files replace
        self.unlisted: list[
            Submission
        ] = []  # earlier submissions of students who have no entry in `submissions`

    def add_earlier_submission(self, previous: Submission, is_resubmitted: bool) -> None:
        """Pass the key of `previous` to the student's new submission, or else keep `previous` itself.

        `is_resubmitted` means that the files of `previous` have already been replaced with new ones.
        """
        index = self.student_index.find_student(previous)
        if index is None and self.has_roster and not previous.roster_ids:
            index = self.student_index.find_renamed_submission(previous)
        if index is not None and self.student_index.submissions[index].files:
            self.inherited_keys.setdefault(index, previous.key)
        elif is_resubmitted:
            self._keep_submission(previous, index)
        elif not self.replace_class:
            self.retained.append(previous)
            self._keep_submission(previous, index)

    def _keep_submission(self, previous: Submission, index: int | None) -> None:
        """Put `previous` in the student's roster entry at `index`, or with the unlisted ones if none is free."""
        if index is not None and index not in self.inherited_keys:
            self.inherited_keys[index] = previous.key
            self.submissions[index] = attach_roster_row(previous, self.submissions[index])
        else:
            notes = [NOT_IN_ROSTER_NOTE] if self.has_roster and previous.roster_ids else []
            self.unlisted.append(replace(previous.add_roster_notes(*notes), row=None))

    def build_submissions(self, earlier: list[Submission]) -> list[Submission]:
        """Return the merged submissions. A new student gets a key that no submission in `earlier` has."""
        used_keys = {previous.key.casefold() for previous in [*earlier, *self.retained]}
        merged = []
        for index, submission in enumerate(self.submissions):
            key = self.inherited_keys.get(index) or allocate_unique_key(used_keys, submission.key)
            merged.append(replace(submission, key=key))
        return merged + self.unlisted


def separate_known_students(
    submissions: list[Submission], earlier: list[Submission]
) -> tuple[list[Submission], dict[str, Submission]]:
    """Match new submissions that have no `roster_ids` to `earlier` ones that do, by their `download_key`.

    Return the unmatched submissions, and a dict from key to each matched earlier submission, updated with
    the new files.
    """
    owners_by_download_key = defaultdict(list)
    for previous in earlier:
        if previous.roster_ids:
            owners_by_download_key[previous.download_key].append(previous)
    others, resubmitted = [], {}
    for submission in submissions:
        owners = [] if submission.roster_ids else owners_by_download_key[submission.download_key]
        if not owners:
            others.append(submission)
        for owner in owners:
            resubmitted[owner.key] = replace(
                owner,
                files=submission.files,
                digest="",
                feedback_name=submission.feedback_name,
                late=owner.late if owner.platform == MOODLE else submission.late,
                notes=submission.notes,
                roster_notes=submission.roster_notes,
            )
    return others, resubmitted


def identify_students(
    earlier: list[Submission], submissions: list[Submission], roster: Roster | None
) -> list[Submission]:
    """Return the earlier submissions, after matching to `roster` those that no roster has identified yet."""
    if roster is None:
        return earlier
    new_keys = {submission.key for submission in submissions if submission.files}
    identified, unidentified_by_platform = [], defaultdict(list)
    for previous in earlier:
        if previous.roster_ids or previous.key in new_keys:
            identified.append(previous)
        else:
            unidentified_by_platform[previous.platform].append(previous)
    for platform, unidentified in unidentified_by_platform.items():
        matched = roster.match(Download(platform, unidentified))
        identified += [submission for submission in matched.submissions if submission.files]
    return identified


class StudentIndex:
    """Finds the entry of a new download that belongs to the student of an earlier submission."""

    def __init__(self, submissions: list[Submission]) -> None:
        self.submissions = list(submissions)
        self.index_by_key = {submission.key: index for index, submission in enumerate(submissions)}
        self.indices_by_id = defaultdict(list)
        for index, submission in enumerate(submissions):
            for roster_id in submission.roster_ids:
                self.indices_by_id[roster_id].append(index)

    def find_student(self, previous: Submission) -> int | None:
        """Return the index of the student of `previous`: by roster identifiers if it has any, or else by key."""
        key_index = self.index_by_key.get(previous.key)
        if not previous.roster_ids:
            return key_index if key_index is not None and self.submissions[key_index].files else None
        indices = [] if key_index is None else [key_index]
        for roster_id in previous.roster_ids:
            indices += self.indices_by_id[roster_id]
        match_counts = {
            index: count_shared_identifiers(previous, self.submissions[index]) for index in indices
        }
        # One shared value can be a coincidence: a participant number may equal another student's ID number.
        candidates = [index for index, count in match_counts.items() if count > 1]
        return max(candidates, key=match_counts.__getitem__, default=None)

    def find_renamed_submission(self, previous: Submission) -> int | None:
        """Return the index of the only submission whose files have the same contents as those of `previous`."""
        hashes = hash_files(previous)
        indices = [index for index, other in enumerate(self.submissions) if hash_files(other) == hashes]
        return indices[0] if len(indices) == 1 else None


def count_shared_identifiers(first: Submission, second: Submission) -> int:
    """Return how many of their roster IDs, names and keys two submissions have in common."""
    shared_ids = set(first.roster_ids) & set(second.roster_ids)
    return len(shared_ids) + (first.name == second.name) + (first.key == second.key)


def attach_roster_row(previous: Submission, roster_entry: Submission) -> Submission:
    """Return an earlier submission with the row, name and notes that the new roster has for its student."""
    notes = tuple(note for note in previous.notes if note not in previous.roster_notes)
    return replace(
        previous,
        name=roster_entry.name,
        id=roster_entry.id,
        row=roster_entry.row,
        roster_ids=roster_entry.roster_ids,
        notes=notes + roster_entry.notes,
        roster_notes=roster_entry.roster_notes,
        late=roster_entry.late if previous.platform == MOODLE else previous.late,  # from the worksheet
    )


def hash_files(submission: Submission) -> list[str]:
    """Return the sorted hashes of the submission's files, which do not depend on the file names."""
    return sorted(map(hash_file, submission.files.values()))
