"""Group files into submissions when their names follow no platform's convention.

Each submission has one primary file, normally a notebook. Other files are attached to a primary file
if they are in its directory or share its stem.
"""

from collections import defaultdict
from pathlib import PurePosixPath

from vemlib.grading.lms.file_names import SUBMISSION_SUFFIXES, NamedFile, assign_unique_names
from vemlib.grading.lms.models import Submission, allocate_unique_key


def build_plain_submissions(files: list[NamedFile]) -> list[Submission]:
    """Return one submission per primary file, sorted by key. The key is that file's name without its suffix."""
    names = [PurePosixPath(file.name) for file in files]
    primary_indices = _find_primary_indices(names)
    files_by_primary: dict[int, list[NamedFile]] = defaultdict(list)
    keys_by_primary: dict[int, str] = {}
    used_keys: set[str] = set()
    for index in sorted(range(len(names)), key=lambda index: _get_suffix_rank(names[index])):
        name, primary_index = names[index], primary_indices[index]
        relative_name = name.relative_to(names[primary_index].parent)
        files_by_primary[primary_index].append(NamedFile(str(relative_name), files[index].path))
        if index == primary_index:
            # A second primary file with the same stem keeps its suffix.
            keys_by_primary[index] = allocate_unique_key(used_keys, str(name.with_suffix("")), str(name))
    submissions = [
        Submission(key=key, name=key, files=assign_unique_names(files_by_primary[index]))
        for index, key in keys_by_primary.items()
    ]
    return sorted(submissions, key=lambda submission: submission.key)


def _get_suffix_rank(name: PurePosixPath) -> int:
    """Return the index of the suffix of `name` in `SUBMISSION_SUFFIXES`, or its length for any other suffix."""
    suffix = name.suffix.lower()
    return SUBMISSION_SUFFIXES.index(suffix) if suffix in SUBMISSION_SUFFIXES else len(SUBMISSION_SUFFIXES)


def _find_primary_indices(names: list[PurePosixPath]) -> list[int]:
    """Return, for each of `names`, the index of the primary file of its submission.

    That is the primary file of its outermost directory that has one, or else of its stem, or else itself.
    """
    candidates = [index for index, name in enumerate(names) if name.suffix.lower() in SUBMISSION_SUFFIXES]
    primary_by_directory = _find_primary_by_directory(names, candidates)
    primary_by_stem = _find_primary_by_stem(names, candidates)
    primary_indices = []
    for index, name in enumerate(names):
        for directory in reversed(name.parents):
            if directory in primary_by_directory:
                primary_indices.append(primary_by_directory[directory])
                break
        else:
            primary_indices.append(primary_by_stem.get(name.with_suffix(""), index))
    return primary_indices


def _find_primary_by_directory(names: list[PurePosixPath], candidates: list[int]) -> dict[PurePosixPath, int]:
    """Map each subdirectory to the unique best candidate below it, if that file is its direct child."""
    groups = defaultdict(list)
    for index in candidates:
        for directory in names[index].parents[:-1]:
            groups[directory].append(index)
    best_indices = _select_best_per_group(names, groups)
    return {directory: index for directory, index in best_indices.items() if names[index].parent == directory}


def _find_primary_by_stem(names: list[PurePosixPath], candidates: list[int]) -> dict[PurePosixPath, int]:
    """Map each name without its suffix to the unique best candidate that has it."""
    groups = defaultdict(list)
    for index in candidates:
        groups[names[index].with_suffix("")].append(index)
    return _select_best_per_group(names, groups)


def _select_best_per_group(
    names: list[PurePosixPath], groups: dict[PurePosixPath, list[int]]
) -> dict[PurePosixPath, int]:
    """Return from each group of indices into `names` the one of lowest suffix rank. Omit groups with a tie."""
    best_indices = {}
    for key, indices in groups.items():
        ranks = [_get_suffix_rank(names[index]) for index in indices]
        best_rank = min(ranks)
        if ranks.count(best_rank) == 1:
            best_indices[key] = indices[ranks.index(best_rank)]
    return best_indices
