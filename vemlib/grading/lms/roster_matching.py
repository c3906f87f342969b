"""Assign submissions to the students of a roster. An ambiguous submission is left unassigned."""

from collections import Counter
from dataclasses import replace

from vemlib.grading.lms.gradebook import RosterEntry
from vemlib.grading.lms.matchers import Candidates, Matcher
from vemlib.grading.lms.models import Download, Submission, allocate_unique_key

MAX_LISTED_FILE_COUNT = 3  # in the description of an unmatched submission


def match_submissions(download: Download, entries: list[RosterEntry], matcher: Matcher) -> Download:
    """Return `download` with its submissions assigned to `entries`.

    A group's submission is copied for each member. One without a unique match gets a note and is listed in
    `Download.unmatched`. Each remaining student gets a submission with no files.
    """
    all_candidates = [matcher.find_candidates(submission) for submission in download.submissions]
    match_counts = Counter(entry.row for candidates in all_candidates for entry in candidates.entries)
    used_keys = {submission.key.casefold() for submission in download.submissions}

    submissions = []
    unmatched = list(download.unmatched)
    assigned_rows: set[int] = set()
    for submission, candidates in zip(download.submissions, all_candidates, strict=True):
        if reason := _get_rejection_reason(candidates, match_counts, matcher):
            submissions.append(submission.add_roster_notes(reason))
            unmatched.append(f"{_describe_submission(submission)}: {reason}")
        else:
            submissions += _assign_to_candidates(submission, candidates, matcher, used_keys)
            assigned_rows.update(entry.row for entry in candidates.entries)
    for entry in entries:
        if entry.row not in assigned_rows and not entry.is_test_account:
            submissions.append(_create_empty_submission(entry, match_counts, used_keys))
    return Download(download.platform, submissions, unmatched)


def _get_rejection_reason(candidates: Candidates, match_counts: Counter[int], matcher: Matcher) -> str | None:
    """Return why a submission cannot be assigned to `candidates`, or None if it can.

    `match_counts` has the number of submissions that match each row of the roster.
    """
    if not candidates.entries:
        return matcher.no_match_note
    if len(candidates.entries) > 1 and not candidates.is_group:
        return f"matches {len(candidates.entries)} students in the roster"
    if any(match_counts[entry.row] > 1 for entry in candidates.entries):
        return "matches the same student in the roster as another submission"
    return None


def _describe_submission(submission: Submission) -> str:
    """Return the first file names, the name and the key of `submission`, as in "hw.ipynb (Ada, 7001)"."""
    file_names = ", ".join(list(submission.files)[:MAX_LISTED_FILE_COUNT]) or "no file"
    label = submission.key if submission.name == submission.key else f"{submission.name}, {submission.key}"
    return f"{file_names} ({label})"


def _assign_to_candidates(
    submission: Submission, candidates: Candidates, matcher: Matcher, used_keys: set[str]
) -> list[Submission]:
    """Return a copy of `submission` for each candidate. All but the first get a new key, added to `used_keys`."""
    copies = []
    for index, entry in enumerate(candidates.entries):
        key = submission.key
        if index > 0:
            key = allocate_unique_key(used_keys, f"{submission.key}-{entry.key}")
        if candidates.is_group:
            notes = [f"handed in by the group {entry.group}"]
        else:
            notes = matcher.get_match_notes(submission, entry)
        copy = replace(submission, key=key, notes=(*submission.notes, *notes), is_group=candidates.is_group)
        copies.append(_assign_to_entry(copy, entry))
    return copies


def _create_empty_submission(
    entry: RosterEntry, match_counts: Counter[int], used_keys: set[str]
) -> Submission:
    """Return a submission with no files for a student to whom none was assigned."""
    primary_id = next(iter(entry.ids), "")
    submission = Submission(allocate_unique_key(used_keys, entry.key or primary_id or entry.name), entry.name)
    if match_counts[entry.row]:
        submission = submission.add_roster_notes("an unmatched submission may be theirs")
    return _assign_to_entry(submission, entry)


def _assign_to_entry(submission: Submission, entry: RosterEntry) -> Submission:
    """Return `submission` with the name, ids, row, lateness and notes of `entry`."""
    return replace(
        submission.add_roster_notes(*entry.notes),
        name=entry.name,
        id=next(iter(entry.ids), submission.id),
        late=submission.late or entry.late,
        row=entry.row,
        roster_ids=entry.ids,
    )
