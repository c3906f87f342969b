"""Extract the zip archives that a student submitted."""

from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from vemlib.grading.lms import archives
from vemlib.grading.lms.archives import Quota
from vemlib.grading.lms.file_names import NamedFile, assign_unique_names, strip_top_directory
from vemlib.grading.lms.models import Submission

MAX_NESTING_DEPTH = 2  # a student's archive, and one inside it
MAX_NOTE_COUNT = 10


def extract_student_archives(
    submission: Submission, scratch_directory: Path, class_quota: Quota
) -> Submission:
    """Return `submission` with each archive replaced by its files.

    An archive that cannot be extracted is kept, with a note. Raise ValueError if `class_quota` is exceeded.
    """
    extractor = _RecursiveExtractor(scratch_directory, (archives.create_student_quota(), class_quota))
    files = extractor.expand_archives([NamedFile(name, path) for name, path in submission.files.items()])
    notes = (*submission.notes, *extractor.failure_notes)
    return replace(submission, files=assign_unique_names(files), notes=notes[:MAX_NOTE_COUNT])


@dataclass
class _RecursiveExtractor:
    """Extracts the nested archives of one submission, and records a note for each that fails."""

    scratch_directory: Path
    quotas: tuple[Quota, ...]
    failure_notes: list[str] = field(default_factory=list)

    def expand_archives(self, files: list[NamedFile], depth: int = 1) -> list[NamedFile]:
        """Return `files` with each archive replaced by its contents. `depth` is their nesting level."""
        expanded = [file for file in files if not archives.is_archive(file)]
        is_beside_notebook = _contains_notebook(expanded)
        for archive in filter(archives.is_archive, files):
            members = self._try_extract(archive, depth)
            if members is None:
                expanded.append(archive)
                continue
            members = self.expand_archives(members, depth + 1)
            contents = _strip_common_directories(members)
            if is_beside_notebook and not _contains_notebook(members):
                # These are data or modules, which the notebook may also read from the archive itself,
                # or by their full names.
                expanded.append(archive)
                contents = list(dict.fromkeys(members + contents))
            directory = PurePosixPath(archive.name).parent
            expanded += [NamedFile(str(directory / file.name), file.path) for file in contents]
        return expanded

    def _try_extract(self, archive: NamedFile, depth: int) -> list[NamedFile] | None:
        """Return the files of `archive`, or record a note and return None if it is invalid or empty."""
        try:
            if depth > MAX_NESTING_DEPTH:
                raise ValueError(f"it is inside {MAX_NESTING_DEPTH} other archives")
            members = archives.extract_archive(archive.path, self.scratch_directory, *self.quotas)
            if not members:
                raise ValueError("it holds no files")
        except archives.ClassQuotaError as error:
            raise ValueError(f"with the students' own archives, the download is too large: {error}") from None
        except ValueError as error:
            self.failure_notes.append(f"could not unpack {archive.name}: {error}")
            return None
        return members


def _strip_common_directories(files: list[NamedFile]) -> list[NamedFile]:
    """Return `files` with names relative to the deepest directory that contains them all."""
    while (stripped := strip_top_directory(files)) != files:
        files = stripped
    return files


def _contains_notebook(files: list[NamedFile]) -> bool:
    return any(file.name.lower().endswith(".ipynb") for file in files)
