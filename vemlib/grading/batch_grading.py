"""Grade many submissions in parallel, and store each result as soon as it is available."""

from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import CancelledError, Executor, Future, as_completed
from pathlib import Path

import joblib
import psutil
from tqdm import tqdm

from vemlib._utils.files import write_atomically
from vemlib._utils.progress import is_interactive
from vemlib.course.authoring.sheet import Sheet
from vemlib.grading import autograder, submitted_files
from vemlib.grading.execution.kernel_client import Limits
from vemlib.grading.execution.worker_pool import create_worker_pool, raise_if_cancelled
from vemlib.grading.models import SubmissionResult
from vemlib.grading.notebook_reader import SubmittedNotebook
from vemlib.grading.reports import ReportWriter
from vemlib.grading.submission_grader import grade_submission

MAX_DEFAULT_WORKER_COUNT = 32

Files = Mapping[str, Path]  # by the relative names that the student gave them


def grade_submissions(
    sheet: Sheet,
    files_by_digest: Mapping[str, Files],
    writer: ReportWriter,
    limits: Limits,
    worker_count: int | None,
    verified_marker_path: Path,
) -> None:
    """Grade each submission in `files_by_digest`, adding its result to the writer's store and table.

    The sheet is verified first, unless the file `verified_marker_path` records that an earlier run has done so.
    """
    store = writer.store
    students_by_digest = defaultdict(list)  # the members of a group share a digest
    for student in store.students:
        students_by_digest[student.digest].append(student)
    with create_worker_pool(worker_count or choose_worker_count(limits)) as pool:
        if not verified_marker_path.exists():
            verify_sheet(pool, sheet, limits)
            write_atomically(verified_marker_path, b"")
        for message in writer.back_up_edited_exports():
            print(message)
        writer.write_table([student for student in store.students if student.digest not in files_by_digest])
        pending = {
            pool.submit(grade_submission, sheet, files, limits, raise_if_cancelled): digest
            for digest, files in files_by_digest.items()
        }
        for future in tqdm(as_completed(pending), "Grading", len(pending), disable=not is_interactive()):
            digest = pending.pop(future)
            students = students_by_digest[digest]
            # The marking page and later runs need the files.
            copy_files(files_by_digest[digest], store.locate_stored_files(students[0]))
            store.save_result(digest, get_worker_result(future))
            for student in students:
                writer.append_row(student)


def choose_worker_count(limits: Limits) -> int:
    """Return how many kernels fit the cores and the free memory. With more, correct code could time out."""
    memory_capacity = int(psutil.virtual_memory().available / (limits.megabytes * 1e6))
    return max(1, min(joblib.cpu_count(), memory_capacity, MAX_DEFAULT_WORKER_COUNT))


def copy_files(files: Files, destinations: Files) -> None:
    """Copy each readable file to the destination of the same name."""
    for name, path in files.items():
        content = submitted_files.read_file(path)
        if content is not None:
            write_atomically(destinations[name], content)


def verify_sheet(pool: Executor, sheet: Sheet, limits: Limits) -> None:
    """Raise a `ValueError` unless the solution passes every code question, and the blank sheet passes none."""
    if not sheet.questions:
        return
    futures = [
        pool.submit(
            autograder.grade_code,
            sheet,
            SubmittedNotebook(notebook.cells).code_by_cell_number,
            limits,
            raise_if_cancelled,
        )
        for notebook in (sheet.solution, sheet.make_blank_notebook())
    ]
    solution_result, blank_result = map(get_worker_result, futures)
    failures = [f"{name}: {hint}" for name, hint in solution_result.hints.items() if hint]
    if failures or not solution_result.hints:
        lines = ["the sheet's own solution does not get full marks", *failures, *solution_result.notes]
        raise ValueError("\n".join(lines))
    if passed_names := [name for name, hint in blank_result.hints.items() if hint is None]:
        raise ValueError(f"a blank sheet would get the marks for: {', '.join(passed_names)}")


def get_worker_result(future: Future) -> SubmissionResult:
    """Return the result of `future`. If the grader failed, return a result with no marks, not marks of 0."""
    try:
        return future.result()
    except (Exception, CancelledError) as error:
        note = f"NOT MARKED, because the grader failed ({type(error).__name__}: {str(error)[:200]})"
        return SubmissionResult(notes=[note], details=["This file has not been marked yet."])
