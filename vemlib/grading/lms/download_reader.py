"""Read the submissions of a class from a directory or a zip archive."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from vemlib.grading.lms import archives, registry
from vemlib.grading.lms.archives import Quota
from vemlib.grading.lms.base import Platform
from vemlib.grading.lms.file_names import NamedFile, is_system_file, strip_top_directory
from vemlib.grading.lms.models import Download
from vemlib.grading.lms.plain_download import build_plain_submissions
from vemlib.grading.lms.student_archives import extract_student_archives


def read_download(
    source: Path, scratch_directory: Path, is_excluded: Callable[[Path], bool], due: datetime | None = None
) -> Download:
    """Group the files of the directory or zip archive `source` by student.

    Archives are extracted into `scratch_directory`. The name of a file is its key in `Submission.files`: the
    path of an extracted file keeps only the extension. Files of a directory for which `is_excluded` is true
    are skipped. `due` is the deadline, for platforms whose downloads contain submission times.
    """
    scratch_directory.mkdir(parents=True, exist_ok=True)
    quota = archives.create_class_quota(scratch_directory)
    if source.is_dir():
        files = _list_directory(source, is_excluded)
    else:
        files = _extract_class_archive(source, scratch_directory, quota)
    if not files:
        raise ValueError(f"{source} contains no files")
    files = _expand_single_download(files, scratch_directory, quota)

    platform = registry.detect_download_platform(files)
    if due:
        _check_due_supported(platform, source)
    if platform:
        download = _build_platform_download(platform, files, scratch_directory, due)
    else:
        download = Download("", build_plain_submissions(files))
    submissions = [
        extract_student_archives(submission, scratch_directory, quota) for submission in download.submissions
    ]
    return replace(download, submissions=submissions)


def _list_directory(directory: Path, is_excluded: Callable[[Path], bool]) -> list[NamedFile]:
    """Return the files and symbolic links below `directory`, except system files and excluded paths."""
    files = []
    for path in sorted(directory.rglob("*")):
        is_subdirectory = path.is_dir() and not path.is_symlink()
        name = path.relative_to(directory).as_posix()
        if not (is_subdirectory or is_excluded(path) or is_system_file(name)):
            files.append(NamedFile(name, path))
    return files


def _extract_class_archive(archive_path: Path, scratch_directory: Path, quota: Quota) -> list[NamedFile]:
    """Return the files of a class's archive, without a top-level directory that only wraps the class."""
    if not archives.is_archive(NamedFile(archive_path.name, archive_path.resolve())):
        raise ValueError(f"{archive_path} is not a directory or a .zip file")
    try:
        files = archives.extract_archive(archive_path, scratch_directory, quota)
    except ValueError as error:
        raise ValueError(f"{archive_path} cannot be extracted: {error}") from None
    # A single top-level directory is kept if it may be that of the only student.
    has_several_students = len(build_plain_submissions(files)) > 1
    is_named_after_archive = all(file.name.startswith(f"{archive_path.stem}/") for file in files)
    if (has_several_students or is_named_after_archive) and not registry.detect_download_platform(files):
        return strip_top_directory(files)
    return files


def _expand_single_download(files: list[NamedFile], scratch_directory: Path, quota: Quota) -> list[NamedFile]:
    """If the only file is a zipped download from a platform, return its contents. Otherwise return `files`."""
    if len(files) != 1 or not archives.is_archive(files[0]):
        return files
    try:
        members = archives.extract_archive(files[0].path, scratch_directory, quota)
    except ValueError:
        return files  # The error is reported when the file is extracted again, as a student's archive.
    return members if registry.detect_download_platform(members) else files


def _check_due_supported(platform: Platform | None, source: Path) -> None:
    """Raise ValueError unless the downloads of `platform` contain submission times to compare with --due."""
    if platform and platform.has_submission_times:
        return
    supported = " or ".join(other.name for other in registry.PLATFORMS if other.has_submission_times)
    actual = f"from {platform.name}. {platform.lateness_hint}" if platform else "not from any platform"
    raise ValueError(
        f"--due needs a download from {supported}, because no other contains submission times, "
        f"but {source} is {actual}"
    )


def _build_platform_download(
    platform: Platform, files: list[NamedFile], scratch_directory: Path, due: datetime | None
) -> Download:
    """Return the submissions in `files` sorted by student name, and the files that `platform` cannot parse."""
    parsed_files = platform.parse_file_names(files)
    submissions = platform.build_submissions(parsed_files, scratch_directory, due)
    submissions.sort(key=lambda submission: (submission.name.casefold(), submission.key))
    parsed_names = {file.download_name for file in parsed_files}
    unmatched = [
        f"{file.name}: {platform.name} does not name a student's file so"
        for file in files
        if file.name not in parsed_names
    ]
    return Download(platform.name, submissions, unmatched)
