"""Time `vemlib grade` on a varied class, and compare it with running the same notebooks serially with nbclient.

python benchmarks/grading.py [--students 300] [--platform Moodle] [--sheet 08_vem_step_by_step] [--timeout 30]

The nbclient baseline only executes notebooks, and gives no marks. It is slow, so it runs every thirtieth notebook.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import nbformat
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import DeadKernelError
from report import time_call

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from helpers import lms

from vemlib.course.authoring import sources
from vemlib.course.authoring.sheet import load_sheet
from vemlib.course.kernels import create_kernel_manager
from vemlib.grading.grade_store import GradeStore
from vemlib.grading.reports import ReportWriter

# The number of submissions of each kind in every 40 students.
KIND_COUNTS = {
    "complete": 14,
    "unfinished": 10,
    "wrong": 4,
    "shuffled": 3,
    "copied cells": 2,
    "interactive code": 2,
    "large output": 1,
    "endless loop": 1,
    "kills the kernel": 1,
    "blank": 1,
    "broken": 1,
}
EXTRA_CELL_BY_KIND = {
    "interactive code": "import ipywidgets\nipywidgets.interact(lambda size=3: print(size))\nname = input()",
    "large output": "for line in range(100_000):\n    print(line)",
    "endless loop": "while True:\n    pass",
    "kills the kernel": "import os\nos._exit(1)",
}
BASELINE_STRIDE = 30


class SimulatedStudent(NamedTuple):
    kind: str
    files: dict[str, bytes]
    expected_points: float  # for the code questions


class Timings(NamedTuple):
    grading_seconds: float
    regrading_seconds: float  # after one submission has changed
    baseline_seconds: float  # extrapolated to the whole class
    baseline_notebook_count: int


def make_code_cells(sheet, kind, rng):
    """Return the code cells of a submission of the given kind, and the points that it should get."""
    solution = [cell.source for cell in sources.get_code_cells(sheet.solution)]
    blank = [cell.source for cell in sources.get_code_cells(sheet.make_blank_notebook())]
    answer_indices = [index for index, code in enumerate(solution) if "### BEGIN SOLUTION" in code]
    # Later answers may depend on earlier ones, so only the last few are missing or wrong.
    correct_count = {
        "blank": 0,
        "broken": 0,
        "unfinished": rng.randrange(1, len(answer_indices)),
        "wrong": len(answer_indices) - 1,
    }.get(kind, len(answer_indices))
    cells = list(blank)
    for index in answer_indices[:correct_count]:
        cells[index] = solution[index]
    if kind == "wrong":
        last_index = answer_indices[-1]
        cells[last_index] = (
            cells[last_index].replace("...", "-1").replace("raise NotImplementedError", "return -1")
        )
    elif kind == "shuffled":
        rng.shuffle(cells)
    elif kind == "copied cells":
        cells += rng.sample(blank, 4)
    elif kind in EXTRA_CELL_BY_KIND:
        cells.insert(rng.randrange(1, len(cells)), EXTRA_CELL_BY_KIND[kind])
    return cells, sum(question.points for question in sheet.questions[:correct_count])


def encode_notebook(sheet, code_cells, student_name):
    """Return a notebook that differs from every other student's, with an answer to each written question."""
    cells = [nbformat.v4.new_code_cell(code) for code in code_cells]
    for question in sheet.written_questions:
        text = f"{student_name} finds $x^2$."
        cells.append(nbformat.v4.new_markdown_cell(text, metadata={"question": question.name}))
    metadata = sheet.solution.metadata | {"author": student_name}
    return nbformat.writes(sources.create_notebook(cells, metadata)).encode()


def make_student(sheet, name, kind, rng, is_zipped=False):
    cells, expected_points = make_code_cells(sheet, kind, rng)
    files = {"sheet.ipynb": name.encode() if kind == "broken" else encode_notebook(sheet, cells, name)}
    return SimulatedStudent(kind, {"work.zip": lms.make_zip(files)} if is_zipped else files, expected_points)


def make_class(sheet, student_count):
    """Return the simulated students by name. One in ten submits a zip archive."""
    rng = random.Random(0)
    kinds = list(Counter(KIND_COUNTS).elements())
    rng.shuffle(kinds)
    students = {}
    for index in range(student_count):
        name = f"Student {index:03}x"
        students[name] = make_student(sheet, name, kinds[index % len(kinds)], rng, is_zipped=index % 10 == 0)
    return students


def get_files_by_student(students):
    return {name: student.files for name, student in students.items()}


def time_grade_command(directory, students, roster_path, options):
    """Write the download of `students`, run `vemlib grade` on it, and return the command's duration in seconds."""
    download = lms.write_download(
        directory / "download.zip", options.platform, get_files_by_student(students)
    )
    command = [sys.executable, "-m", "vemlib", "grade", options.sheet, download, "--roster", roster_path]
    command += ["--out", directory / "marks.csv", f"--timeout={options.timeout}"]
    return time_call(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)[1]


def give_manual_marks(table_path):
    """Give one point for each written answer, as the marking page would, and export the marks."""
    store = GradeStore.load(table_path)
    for student in store.students:
        for question in store.questions:
            if question.is_written:
                store.save_manual_mark(student, question, 1)
    ReportWriter(store).export()


def run_with_nbclient(notebook_files, directory, timeout):
    """Execute each notebook in a new kernel, ignoring errors."""
    for content in notebook_files:
        with suppress(DeadKernelError, nbformat.reader.NotJSONError):
            client = NotebookClient(
                nbformat.reads(content.decode(), as_version=4),
                km=create_kernel_manager(AsyncKernelManager),
                timeout=timeout,
                interrupt_on_timeout=True,
                allow_errors=True,
            )
            client.execute(cwd=str(directory), cleanup_kc=True, stderr=subprocess.DEVNULL)


def measure_timings(directory, sheet, students, options):
    """Grade the class, complete one unfinished submission in `students`, grade again, and run the baseline."""
    max_points = sum(question.points for question in (*sheet.questions, *sheet.written_questions))
    roster_path = lms.write_gradebook(directory, options.platform, get_files_by_student(students), max_points)
    grading_seconds = time_grade_command(directory, students, roster_path, options)
    give_manual_marks(directory / "marks.csv")

    changed_name = next(name for name, student in students.items() if student.kind == "unfinished")
    students[changed_name] = make_student(sheet, changed_name, "complete", random.Random(1))
    regrading_seconds = time_grade_command(directory, students, roster_path, options)

    sample = [student.files["sheet.ipynb"] for student in list(students.values())[1::BASELINE_STRIDE]]
    sample_seconds = time_call(run_with_nbclient, sample, directory, options.timeout)[1]
    return Timings(
        grading_seconds, regrading_seconds, sample_seconds * len(students) / len(sample), len(sample)
    )


def find_incorrect_marks(directory, sheet, students, platform):
    """Return the uploaded points for the code questions, by student name, where they are not as expected."""
    uploaded = lms.parse_uploaded_grades(platform, next(directory.glob("marks_gradebook.*")).read_bytes())
    incorrect_marks = {}
    for name, person in lms.make_people(get_files_by_student(students)).items():
        points = uploaded.get(person.get_key(platform), [float("nan")])[0] - len(sheet.written_questions)
        if points != students[name].expected_points:
            incorrect_marks[name] = points
    return incorrect_marks


def print_results(students, timings, incorrect_marks):
    kind_counts = Counter(student.kind for student in students.values())
    correct_count = len(students) - len(incorrect_marks)
    ratio = timings.baseline_seconds / timings.grading_seconds
    print(", ".join(f"{count} {kind}" for kind, count in kind_counts.most_common()))
    print(
        f"vemlib grade:           {timings.grading_seconds:6.1f} s, {correct_count} marks right in the gradebook"
    )
    print(f"again, with one change: {timings.regrading_seconds:6.1f} s")
    print(
        f"nbclient, one by one:   {timings.baseline_seconds:6.1f} s "
        f"(scaled from {timings.baseline_notebook_count}), {ratio:.1f} times as long"
    )
    for name, points in incorrect_marks.items():
        student = students[name]
        print(f"{name} ({student.kind}) should have {student.expected_points:g}, but has {points:g}")


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--students", type=int, default=300)
    parser.add_argument("--platform", choices=lms.PLATFORMS, default="Moodle")
    parser.add_argument("--sheet", default="08_vem_step_by_step")
    parser.add_argument("--timeout", type=int, default=30)
    return parser.parse_args()


def main():
    options = parse_arguments()
    sheet = load_sheet(sources.find_sources(options.sheet, sources.SHEET_DIRECTORY)[0])
    students = make_class(sheet, options.students)
    with tempfile.TemporaryDirectory() as directory:
        timings = measure_timings(Path(directory), sheet, students, options)
        incorrect_marks = find_incorrect_marks(Path(directory), sheet, students, options.platform)
    print(
        f"{options.students} students of {sheet.source.stem} from {options.platform}, {os.cpu_count()} cores"
    )
    print_results(students, timings, incorrect_marks)
    return 1 if incorrect_marks else 0


if __name__ == "__main__":
    raise SystemExit(main())
