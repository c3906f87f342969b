"""Extract untrusted zip archives within size limits, and create reproducible ones.

The message of an extraction error calls the archive "it". The caller prepends the archive's name, and may
store the result in `Submission.notes`.
"""

import io
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vemlib.grading.lms.file_names import NamedFile, is_system_file, sanitize_name

# The limits for a class include the contents of its students' own archives.
MAX_CLASS_BYTES = 20_000_000_000
MAX_CLASS_FILE_COUNT = 500_000
MAX_CLASS_CENTRAL_DIRECTORY_BYTES = 100_000_000
MAX_STUDENT_BYTES = 500_000_000
MAX_STUDENT_FILE_COUNT = 10_000
MAX_STUDENT_CENTRAL_DIRECTORY_BYTES = 10_000_000

# Bits of `ZipInfo.flag_bits`.
ENCRYPTED_FLAG = 0x1
UTF8_NAME_FLAG = 0x800


class ClassQuotaError(ValueError):
    """The class as a whole exceeds its quota. This aborts the run, since no single student is at fault."""


@dataclass
class Quota:
    """The limits on extraction for a student or a class, and the amounts extracted so far."""

    scope: str  # what the limits apply to, for error messages
    max_bytes: int
    max_file_count: int
    max_central_directory_bytes: int  # for each archive's list of members, including system files
    error_type: type[ValueError] = ValueError
    used_bytes: int = 0
    used_file_count: int = 0

    def check_capacity(self, byte_count: int, file_count: int) -> None:
        """Raise `error_type` if `byte_count` more bytes or `file_count` more files would exceed a limit."""
        if self.used_bytes + byte_count > self.max_bytes:
            raise self.error_type(
                f"it unpacks to more than the limit of {self.max_bytes // 10**6:,} MB for {self.scope}"
            )
        if self.used_file_count + file_count > self.max_file_count:
            raise self.error_type(
                f"it holds more than the limit of {self.max_file_count:,} files for {self.scope}"
            )


def create_class_quota(scratch_directory: Path) -> Quota:
    """Return the quota for a class, which is at most half of the free space in `scratch_directory`."""
    available_bytes = shutil.disk_usage(scratch_directory).free // 2
    scope = "a class"
    if available_bytes < MAX_CLASS_BYTES:
        scope += f" (half of the free space in {scratch_directory.parent})"
    max_bytes = min(MAX_CLASS_BYTES, available_bytes)
    return Quota(scope, max_bytes, MAX_CLASS_FILE_COUNT, MAX_CLASS_CENTRAL_DIRECTORY_BYTES, ClassQuotaError)


def create_student_quota() -> Quota:
    """Return the quota that all the archives of one student share."""
    return Quota("a student", MAX_STUDENT_BYTES, MAX_STUDENT_FILE_COUNT, MAX_STUDENT_CENTRAL_DIRECTORY_BYTES)


class _ReadLimitedFile(io.FileIO):
    """A file that rejects any single read of more than `max_read_bytes`.

    zipfile reads an archive's central directory in one call, and millions of members would exhaust the memory.
    """

    def __init__(self, path: Path, max_read_bytes: int) -> None:
        super().__init__(path)
        self.max_read_bytes = max_read_bytes

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > self.max_read_bytes:
            raise ValueError(
                f"its list of files is longer than the limit of {self.max_read_bytes // 10**6} MB"
            )
        return super().read(size)


def is_archive(file: NamedFile) -> bool:
    """Return whether `file` is a regular file whose name ends in ".zip".

    The content is no criterion, because workbooks, documents and .npz files have the zip format too.
    """
    return file.name.lower().endswith(".zip") and file.path.is_file() and not file.path.is_symlink()


def extract_archive(archive_path: Path, scratch_directory: Path, *quotas: Quota) -> list[NamedFile]:
    """Extract a zip archive below `scratch_directory`, and return its files sorted by name.

    System files are skipped, and the others count towards each of `quotas`. Raise ValueError if the archive
    is invalid or exceeds a quota.
    """
    max_read_bytes = min(quota.max_central_directory_bytes for quota in quotas)
    try:
        with _ReadLimitedFile(archive_path, max_read_bytes) as stream, zipfile.ZipFile(stream) as archive:
            members = [member for member in archive.infolist() if _is_submitted_file(member)]
            _check_members_supported(members)
            _consume_quotas(members, quotas)
            output_directory = Path(tempfile.mkdtemp(dir=scratch_directory))
            files = [
                _extract_member(archive, member, output_directory, index)
                for index, member in enumerate(members)
            ]
            return sorted(files, key=lambda file: file.name)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError, OverflowError):
        raise ValueError("it is damaged, or not a zip archive") from None
    except OSError as error:
        raise ValueError(f"it is damaged, or the disk failed ({error.strerror})") from None


def _decode_member_name(member: zipfile.ZipInfo) -> str:
    """Return the sanitised name of `member`, or "" if it is a directory."""
    name = member.filename
    if not member.flag_bits & UTF8_NAME_FLAG:  # macOS and Linux write UTF-8 without setting the flag
        with suppress(UnicodeError):
            name = name.encode("cp437").decode("utf-8")
    return "" if name.endswith(("/", "\\")) else sanitize_name(name)


def _is_submitted_file(member: zipfile.ZipInfo) -> bool:
    """Return whether `member` is neither a directory nor a system file."""
    name = _decode_member_name(member)
    return bool(name) and not is_system_file(name)


def _check_members_supported(members: list[zipfile.ZipInfo]) -> None:
    """Raise ValueError if a member is encrypted, or compressed by a method other than Deflate."""
    if any(member.flag_bits & ENCRYPTED_FLAG for member in members):
        raise ValueError("it needs a password")
    # With the other methods, zipfile decompresses a whole block in memory before it checks the size.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise ValueError("it is compressed by another method than the usual Deflate")


def _consume_quotas(members: list[zipfile.ZipInfo], quotas: Sequence[Quota]) -> None:
    """Add the count and the declared size of `members` to every quota. If one is exceeded, change none."""
    byte_count = sum(member.file_size for member in members)
    for quota in quotas:
        quota.check_capacity(byte_count, len(members))
    for quota in quotas:
        quota.used_bytes += byte_count
        quota.used_file_count += len(members)


def _extract_member(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, output_directory: Path, index: int
) -> NamedFile:
    """Write `member` to a regular file whose name is `index` followed by the member's extension.

    No name or symbolic link in the archive can therefore determine where a file is written.
    """
    name = _decode_member_name(member)
    extension = re.search(r"\.[A-Za-z0-9]{1,10}\Z", name)
    path = output_directory / f"{index}{extension[0] if extension else ''}"
    # zipfile stops at the declared size. If the actual size is larger, the checksum then fails.
    with archive.open(member) as source, path.open("wb") as destination:
        shutil.copyfileobj(source, destination)
    return NamedFile(name, path)


def create_archive(contents: Mapping[str, str | bytes]) -> bytes:
    """Return a zip archive of `contents`, which maps names to data. Equal contents give identical bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in contents.items():
            member = zipfile.ZipInfo(name)  # has a fixed timestamp
            member.external_attr = 0o644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
