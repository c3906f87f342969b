"""The steps of `vemlib grade`: read a download, grade the new or changed submissions, and export the marks."""

import hashlib
import importlib.metadata
import shutil
import sys
import tempfile
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import vemlib
from vemlib._utils.files import write_atomically
from vemlib.course.authoring import sources
from vemlib.course.authoring.sheet import Sheet, load_sheet
from vemlib.grading import batch_grading, download_merging, history, lms, output_paths
from vemlib.grading.execution.kernel_client import Limits
from vemlib.grading.grade_store import GradeStore
from vemlib.grading.models import RunSettings, StudentRecord
from vemlib.grading.question_extraction import extract_questions
from vemlib.grading.reports import ReportWriter
from vemlib.grading.submitted_files import hash_file

INTERRUPTED_EXIT_STATUS = 130  # as shells report Ctrl-C
MAX_LISTED_NAMES = 10


@dataclass(frozen=True)
class PlatformOptions:
    """The inputs from a learning management system, other than its download of submissions."""

    roster: Path | None = None
    column: str | None = None  # the roster's grade column
    due: datetime | None = None


def grade_download(
    sheet_name: str,
    download_path: Path,
    table_path: Path,
    limits: Limits,
    worker_count: int | None = None,
    platform_options: PlatformOptions | None = None,
    regrade_all: bool = False,
    replace_class: bool = False,
) -> int:
    """Grade a directory or an archive of submissions, write the reports, and return an exit status.

    A submission with a stored result is not graded again, unless `regrade_all` is set. Students who were graded
    earlier and are not in the download keep their results, unless `replace_class` is set.
    """
    options = platform_options or PlatformOptions()
    check_table_path(table_path, options.roster)
    roster = lms.read_roster(options.roster, options.column) if options.roster else None
    sheet = load_sheet(sources.find_sources(sheet_name, sources.SHEET_DIRECTORY)[0])
    previous_store = history.load_store(
        table_path, sheet.source.stem, extract_questions(sheet), replace_class
    )

    with tempfile.TemporaryDirectory(prefix="vemlib-") as extraction_directory:
        download = read_submissions(download_path, Path(extraction_directory), table_path, options)
        if roster:
            download = roster.match(download)
        earlier_download = history.restore_download(previous_store)
        merged = download_merging.merge_downloads(download, earlier_download, roster, replace_class)
        submissions = merged.download.submissions
        fingerprint = compute_fingerprint(sheet, limits)
        store = replace(
            previous_store,
            students=[make_student_record(submission, fingerprint) for submission in submissions],
            settings=make_run_settings(merged.download, options),
        )
        files_by_digest = select_files_to_grade(store, submissions, regrade_all)
        writer = ReportWriter(store, always_back_up=True)
        verified_marker_path = store.directory / f"tried-{fingerprint}"
        try:
            batch_grading.grade_submissions(
                sheet, files_by_digest, writer, limits, worker_count, verified_marker_path
            )
        except KeyboardInterrupt:
            print("Interrupted. The same command will go on from here.", file=sys.stderr)
            return INTERRUPTED_EXIT_STATUS

    save_run(store, earlier_download, options.roster)
    delete_obsolete_records(store, verified_marker_path)
    for message in describe_history(previous_store, merged.retained) + writer.export():
        print(message)
    warn_about_unused_marks(store)
    return report_grader_failures(store)


def check_table_path(table_path: Path, roster_path: Path | None) -> None:
    """Raise a `ValueError` if `table_path` is not a CSV file, or an output would overwrite the roster."""
    if table_path.is_dir() or table_path.suffix.lower() != ".csv":
        raise ValueError(f"--out must name a .csv file, not {table_path}")
    if roster_path and output_paths.is_output_path(roster_path, table_path):
        raise ValueError(
            f"--roster {roster_path} is an output path of --out {table_path}: "
            "rename the roster, or give another --out"
        )


def read_submissions(
    download_path: Path, extraction_directory: Path, table_path: Path, options: PlatformOptions
) -> lms.Download:
    """Read a download, ignoring the grader's outputs and the roster if they are inside it."""
    roster_path = options.roster.resolve() if options.roster else None

    def is_ignored(path: Path) -> bool:
        return output_paths.is_output_path(path, table_path) or path == roster_path

    download = lms.read_download(download_path.resolve(), extraction_directory, is_ignored, options.due)
    return download.record_origin()


def compute_fingerprint(sheet: Sheet, limits: Limits) -> str:
    """Return a digest of the sheet, the limits, vemlib's source code and the installed packages' versions."""
    paths = [sheet.source, *(sheet.source.parent / name for name in sheet.files)]
    paths += sorted(Path(vemlib.__file__).parent.rglob("*.py"))
    packages = sorted(f"{package.name} {package.version}" for package in importlib.metadata.distributions())
    cell_sources = [cell.source for cell in sheet.solution.cells]  # covers cells included from other files
    return hash_values([cell_sources, limits, packages, *map(hash_file, paths)])


def hash_values(values: list[object]) -> str:
    """Return a digest of 20 hexadecimal digits of the representation of `values`."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:20]


def make_student_record(submission: lms.Submission, fingerprint: str) -> StudentRecord:
    """Return the record of `submission`, with a digest that depends on its files and on `fingerprint`."""
    file_hashes = sorted((name, hash_file(path)) for name, path in submission.files.items())
    digest = submission.digest or hash_values([fingerprint, file_hashes])
    return replace(StudentRecord(**vars(submission)), files=tuple(submission.files), digest=digest)


def make_run_settings(download: lms.Download, options: PlatformOptions) -> RunSettings:
    """Return the settings to store with the grades: the platform, unmatched files, roster file and column."""
    return RunSettings(
        platform=download.platform,
        unmatched=download.unmatched,
        roster=f"roster{options.roster.suffix}" if options.roster else "",
        column=options.column,
    )


def select_files_to_grade(
    store: GradeStore, submissions: list[lms.Submission], regrade_all: bool
) -> dict[str, batch_grading.Files]:
    """Return the files of the submissions that need grading, by digest. `submissions` matches `store.students`."""
    files_by_digest: dict[str, batch_grading.Files] = {}
    for student, submission in zip(store.students, submissions, strict=True):
        # A submission has its own digest only if an earlier run did not store its files.
        has_files = submission.files and not submission.digest
        if has_files and (regrade_all or not store.has_result(student.digest)):
            files_by_digest[student.digest] = submission.files
    return files_by_digest


def save_run(store: GradeStore, earlier_download: lms.Download, roster_path: Path | None) -> None:
    """Carry over the earlier manual marks, and save the class with a copy of its roster."""
    if roster_path:
        write_atomically(store.directory / store.settings["roster"], roster_path.read_bytes())
    store.former_names += history.infer_former_names(store)
    store.load_manual_entries()  # marks may have been given during the run
    history.share_group_marks(store, earlier_download)
    store.save()


def delete_obsolete_records(store: GradeStore, verified_marker_path: Path) -> None:
    """Delete the stored files of submissions, or of a version of the sheet, that have been replaced."""
    required_names = {output_paths.CLASS_FILE_NAME, verified_marker_path.name, store.settings["roster"]}
    for stored_class in [store, *store.other_classes]:
        required_names.update(student.digest for student in stored_class.students)
    for path in store.directory.iterdir():
        if path.name in required_names:
            continue
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def describe_history(previous_store: GradeStore, retained: list[lms.Submission]) -> list[str]:
    """Return messages that say if this is a new class, and which earlier submissions still count."""
    messages = []
    if previous_store.other_classes and not previous_store.students:
        latest_sheet = previous_store.other_classes[0].sheet_name
        messages.append(
            f"The questions differ from those of {latest_sheet}, graded earlier, so this is a new class."
        )
    if retained:
        names = [submission.name for submission in retained[:MAX_LISTED_NAMES]]
        if len(retained) > MAX_LISTED_NAMES:
            names.append(f"and {len(retained) - MAX_LISTED_NAMES} more")
        messages.append(
            f"Graded earlier and not in this download, so their submissions still count: {', '.join(names)}. "
            "To discard them, give --replace."
        )
    return messages


def warn_about_unused_marks(store: GradeStore) -> None:
    """Print a warning if the mark log has marks of students or questions that are not in `store`."""
    known_keys = {(student.key, question.name) for student in store.students for question in store.questions}
    if unused_count := len(store.manual_entries.keys() - known_keys):
        print(
            f"{unused_count} marks in {store.mark_log.path} are of students or questions that are not here.",
            file=sys.stderr,
        )


def report_grader_failures(store: GradeStore) -> int:
    """Print a warning if the grader failed on any submission. Return the exit status: 1 if it did, else 0."""
    failure_count = sum(not store.get_result(student).answers for student in store.students if student.files)
    if not failure_count:
        return 0
    print(
        f"{failure_count} students have no marks, through no fault of theirs: see the notes.", file=sys.stderr
    )
    return 1
