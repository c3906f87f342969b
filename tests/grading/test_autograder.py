"""Irregular submissions of the sheet in format_1, whose questions are double, halve, tallest and letter."""

import json
import multiprocessing
import site
import sys

import psutil
import pytest
from helpers.course import (
    BLANK_CELLS,
    CHECK_DOUBLE,
    CHECK_HALVE,
    CHECK_LETTER,
    COMPLETED_CELLS,
    DOUBLE,
    HALVE,
    LETTER,
    SETUP,
    SHEET_SOURCE,
    TALLEST,
    UNINTERRUPTIBLE_LOOP,
    replace_cell,
)

from vemlib.course.authoring import sheet
from vemlib.grading import autograder
from vemlib.grading.execution import kernel_client
from vemlib.grading.execution.kernel_client import Limits

pytestmark = pytest.mark.integration

SHEET = sheet.load_sheet(SHEET_SOURCE)
SHORT_TIMEOUT_SECONDS = 4  # for the tests that wait for a timeout
INFINITE_LOOP = "import time\nwhile True:\n    time.sleep(0.01)"
KILL_KERNEL = "import os\nos._exit(1)"


def grade_cells(cells, seconds=120, megabytes=2000, files=()):
    """Run the autograder on a notebook whose code cells have the sources `cells`."""
    code = dict(enumerate(cells, start=1))
    return autograder.grade_code(SHEET, code, Limits(seconds, megabytes), lambda: None, dict(files))


def list_failed_questions(result):
    return [name for name, hint in result.hints.items() if hint]


INTERACTIVE_CODE = """\
%matplotlib no_such_backend
import not_installed
name = input("Your name? ")
while input("Type q: ") != "q":
    pass
breakpoint()
exit()
import ipywidgets
ipywidgets.interact(lambda size=3: print(size))
for _ in range(200):
    print("x" * 1_000_000)
"""

CORRECT_NOTEBOOKS = {
    "reversed": COMPLETED_CELLS[::-1],
    "only the answers": [DOUBLE, HALVE, TALLEST, LETTER],
    "all in one cell": ["\n".join(COMPLETED_CELLS)],
    "blank copies after the answers": [SETUP, DOUBLE, HALVE, TALLEST, LETTER, *BLANK_CELLS],
    "fixed below the check": [*replace_cell(HALVE, "def halve(x):\n    return x"), HALVE, TALLEST],
    "names reused later": [
        *COMPLETED_CELLS,
        "halve = halve(2)\nfor tallest in range(3):\n    pass\nnp = check = None",
    ],
    "interactive code above an answer": replace_cell(
        HALVE, "this is not Python", f"{INTERACTIVE_CODE}\n{HALVE}"
    ),
    "an old attempt that runs only later": ['letter = ["a"][int(halve(0))]', *COMPLETED_CELLS],
    "a typo below a change in place": [DOUBLE, HALVE, "tallest = 191", "tallest /= 100\npirnt()", LETTER],
    "a typo and a moved cell": [
        "double(1)",
        DOUBLE,
        HALVE,
        "tallest = 191",
        "tallest /= 100\npirnt()",
        LETTER,
    ],
    "another error and a moved cell": [
        "double(1)",
        DOUBLE,
        HALVE,
        "tallest = 191",
        "tallest /= 100\n1 / 0",
        LETTER,
    ],
    "a list that a moved cell left empty": [
        "found = []\nfound.append(halve(3.82))",
        "tallest = max(found)",
        DOUBLE,
        HALVE,
        LETTER,
    ],
    "a chain of moved cells": ["tallest = b", "b = a", "a = halve(3.82)", DOUBLE, HALVE, LETTER],
    "input() inside an answer": replace_cell(HALVE, "def halve(x):\n    return x / 2 + int(input())"),
    "an old helper that runs only later": [
        "def helper(x):\n    return x\ndouble(1)",
        "def helper(x):\n    return x / 2",
        "def halve(x):\n    return helper(x)",
        DOUBLE,
        TALLEST,
        LETTER,
    ],
    "magics and await": replace_cell(HALVE, f"%%time\n{HALVE}", "import asyncio\nawait asyncio.sleep(0)"),
    "an error under a cell magic": replace_cell(HALVE, f"%%capture\n%%time\npirnt()\n{HALVE}"),
    "a timed answer": replace_cell(TALLEST, "%time tallest = heights.max()"),
    "a figure and an explorer": replace_cell(
        LETTER,
        "%matplotlib inline\nimport matplotlib.pyplot as plt\nfrom vemlib import explore",
        "letter = (plt.plot([1]), plt.show(), display(explore.vem()), 'c')[-1]",
    ),
    "a pool of processes": replace_cell(
        TALLEST,
        "import concurrent.futures as futures\nwith futures.ProcessPoolExecutor(1) as pool:\n"
        "    tallest = pool.submit(max, heights).result()",
    ),
}


@pytest.mark.parametrize("case", CORRECT_NOTEBOOKS)
def test_correct_answers_pass_in_an_irregular_notebook(case):
    assert list_failed_questions(grade_cells(CORRECT_NOTEBOOKS[case])) == []


def test_no_shell_command_is_run(tmp_path):
    templates = [
        "!{}",
        "!!{}",
        "r = !{}",
        "%sx {}",
        "%system {}",
        "%sc r={}",
        "%alias mine {}\n%mine",
        "%time !{}",
    ]
    templates += [
        f"%%{magic}\n{{}}" for magic in ("bash", "sh", "script sh", "sx", "system", "!", "capture\n%%sh")
    ]
    templates += [f"%{tool} --version; {{}}" for tool in ("pip", "conda", "mamba", "uv", "ls")]
    templates += ["get_ipython().run_cell_magic('bash', '', '{}')"]
    cells = [
        template.format(f'echo > "{(tmp_path / str(index)).as_posix()}"')
        for index, template in enumerate(templates)
    ]
    result = grade_cells([*cells, *COMPLETED_CELLS])
    assert (list_failed_questions(result), result.notes, list(tmp_path.iterdir())) == ([], [], [])


def test_debuggers_and_resets_do_nothing():
    breakpoints = (
        "import pdb; pdb.set_trace(); breakpoint(); from IPython.core.debugger import set_trace; set_trace()"
    )
    magics = ["%debug", "%pdb on", "%reset", "%reset -f", "%reset_selective -f t", "%xdel halve", "halve?"]
    halve = f"def halve(x):\n    {breakpoints}\n    return x / 2"
    result = grade_cells([breakpoints, DOUBLE, halve, TALLEST, f"%%debug\n{LETTER}", *magics])
    assert (list_failed_questions(result), result.notes) == ([], [])


@pytest.mark.parametrize(
    ("cells", "expected_note"),
    [
        (BLANK_CELLS, "the sheet is blank"),
        (["x = 1"], "none of this sheet's answers is there, so it may be the lesson"),
        (["def halve(x, y):\n    return x"], "none of this sheet's answers is there (only names"),
        ([HALVE], "it may be the lesson, or another sheet"),
        ([*BLANK_CELLS, "tallest = 3"], "no answer passes: 1 failed, 3 unanswered"),
        (
            replace_cell(HALVE, "1 / 0\nimport absent\nhalve = absent.halve"),
            "missing package or module: absent",
        ),
        (
            replace_cell(HALVE, "def halve(x):\n    from absent.deep import y"),
            "missing package or module: absent",
        ),
        (
            replace_cell(
                DOUBLE, "def double(x):\n    if np.ndim(x) == 0:\n        import absent\n    return 2 * x"
            ),
            "missing package or module: absent",
        ),
    ],
)
def test_a_note_explains_why_questions_failed(cells, expected_note):
    assert expected_note in grade_cells(cells).notes[-1]


def test_submitted_files_are_available_after_a_kernel_restart(tmp_path):
    texts = {"helper.py": "def halve(x):\n    return x / 2", "data/letter.txt": "c", "heights.csv": "9"}
    texts |= dict.fromkeys(["numpy.py", "random.py", "colorsys.py", "heights.csv/inside"], "1 / 0")
    files = {name: tmp_path / str(index) for index, name in enumerate(texts)}
    for name, path in files.items():
        path.write_text(texts[name], encoding="utf-8")
    answers = [
        "from helper import halve",
        KILL_KERNEL,
        "import colorsys\nletter = open('data/letter.txt').read()",
    ]
    result = grade_cells([SETUP, DOUBLE, *answers, TALLEST], files=files)
    assert (list_failed_questions(result), result.notes) == ([], ["cell 4 killed the kernel"])


def test_a_file_name_outside_the_working_directory_is_rejected():
    with pytest.raises(ValueError, match="inside the student's directory"):
        grade_cells(COMPLETED_CELLS, files={"../outside": SHEET_SOURCE})


def test_a_kernel_leaks_neither_state_nor_processes(tmp_path):
    spawn = "import subprocess, sys\nchild = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(99)'])"
    grade_cells(
        [
            "np.multiply = None",
            spawn,
            f"open({str(tmp_path / 'pid')!r}, 'w').write(str(child.pid))",
            KILL_KERNEL,
        ]
    )
    assert list_failed_questions(grade_cells(COMPLETED_CELLS)) == []
    pid = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(
    ("cells", "expected_failures", "expected_note"),
    [
        (replace_cell(LETTER, f"{INFINITE_LOOP}\n{LETTER}"), ["letter"], "cell 8 ran past the time limit of 4 s"),
        (replace_cell(CHECK_DOUBLE, UNINTERRUPTIBLE_LOOP), [], "cell 3 ran past the time limit"),
        (replace_cell(TALLEST, f"{KILL_KERNEL}\n{TALLEST}"), ["tallest"], "cell 6 killed the kernel"),
        ([DOUBLE, f"{HALVE}\n{KILL_KERNEL}", KILL_KERNEL, TALLEST, LETTER], [], "cell 3 killed the kernel"),
        ([*COMPLETED_CELLS[:3], "def halve(x):\n    import time; time.sleep(999)",
          CHECK_HALVE, "tallest = 1.91", LETTER],
         ["halve"], "the answer to halve ran past the time limit"),
        (["def double(x):\n    import os; os._exit(1)", HALVE, "tallest = 1.91", LETTER],
         ["double"], "the answer to double killed the kernel"),
    ],
)  # fmt: skip
def test_a_timeout_or_a_dead_kernel_fails_only_dependent_questions(cells, expected_failures, expected_note):
    result = grade_cells(cells, seconds=SHORT_TIMEOUT_SECONDS)
    assert list_failed_questions(result) == expected_failures
    assert any(expected_note in note for note in result.notes)


def test_memory_is_limited():
    result = grade_cells(
        replace_cell(CHECK_DOUBLE, "arrays = [np.ones(10**7) for _ in range(12)]"), megabytes=500
    )
    assert list_failed_questions(result) == [] and result.notes == [
        "cell 3 went past the memory limit of 500 MB"
    ]


# The grader measures child processes only while a statement runs, and the marker file says that it has.
WAIT_FOR_MEASUREMENT = "import os, time\nwhile not os.path.exists({marker!r}):\n    time.sleep(0.01)"


@pytest.mark.skipif(sys.platform != "linux", reason="only forked processes share the kernel's pages")
def test_pages_shared_with_an_idle_pool_count_once(tmp_path, monkeypatch):
    marker = tmp_path / "measured"
    list_processes = kernel_client.StudentKernel._list_processes

    def record_measurement(kernel, include_children):
        processes = list_processes(kernel, include_children)
        if len(processes) > 16:
            marker.touch()
        return processes

    monkeypatch.setattr(kernel_client.StudentKernel, "_list_processes", record_measurement)
    monkeypatch.setattr(kernel_client, "MEMORY_SCAN_SECONDS", 0)
    pool = "import multiprocessing\npool = multiprocessing.get_context('fork').Pool(16)"
    result = grade_cells(
        [f"{pool}\n{WAIT_FOR_MEASUREMENT.format(marker=str(marker))}", *COMPLETED_CELLS], megabytes=1000
    )
    assert (list_failed_questions(result), result.notes) == ([], [])


def test_memory_that_child_processes_allocate_is_limited():
    child = "import time; data = b'x' * 200_000_000; time.sleep(999)"
    spawn = f"children = [subprocess.Popen([sys.executable, '-c', {child!r}]) for _ in range(3)]"
    result = grade_cells([f"import subprocess, sys\n{spawn}\n{INFINITE_LOOP}"], megabytes=500)
    assert result.notes[0] == "cell 1 went past the memory limit of 500 MB"


REPORT_USER_DIRECTORIES = """\
import json, os, subprocess, sys
from pathlib import Path
import matplotlib.style, matplotlib.texmanager
names = ["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "MPLCONFIGDIR"]
directories = [Path.home(), matplotlib.get_cachedir(), matplotlib.get_configdir(), *map(os.getenv, names)]
style = matplotlib.style if hasattr(matplotlib.style, "USER_LIBRARY_PATHS") else matplotlib.style.core
directories += [*style.USER_LIBRARY_PATHS, matplotlib.texmanager.TexManager.get_basefile("x", 1)]
child = "import logging, site; logging.basicConfig(level='INFO'); import matplotlib.font_manager"
child_run = subprocess.run(
    [sys.executable, "-c", child + "; print(site.getuserbase())"], capture_output=True, text=True
)
report = {
    "directories": [str(Path(str(directory)).resolve()) for directory in directories],
    "submission": str(Path.cwd().resolve().parent),
    "user_base": child_run.stdout.strip(),
    "log": child_run.stderr,
}
"""


@pytest.mark.parametrize("start_method", sorted({kernel_client.PROCESS_CONTEXT.get_start_method(), "spawn"}))
def test_a_submission_has_its_own_user_directories(tmp_path, monkeypatch, start_method):
    monkeypatch.setattr(kernel_client, "PROCESS_CONTEXT", multiprocessing.get_context(start_method))
    report_path = tmp_path / "report.json"
    grade_cells([REPORT_USER_DIRECTORIES, f"Path({str(report_path)!r}).write_text(json.dumps(report))"])
    report = json.loads(report_path.read_text())
    assert [path for path in report["directories"] if not path.startswith(report["submission"])] == []
    assert report["user_base"] == site.getuserbase()
    assert "generated new fontManager" not in report["log"]


def test_disk_use_is_limited(monkeypatch):
    monkeypatch.setattr(kernel_client, "MAX_WRITTEN_MEGABYTES", 1)
    result = grade_cells(replace_cell(CHECK_DOUBLE, f"np.save('big', np.ones(10**6))\n{INFINITE_LOOP}"))
    assert list_failed_questions(result) == [] and result.notes == [
        "cell 3 went past the limit of 1 MB of files"
    ]


def test_remaining_cells_are_skipped_after_too_many_aborted_cells(monkeypatch):
    monkeypatch.setattr(autograder, "MAX_ABORTED_CELLS", 1)
    result = grade_cells(replace_cell(CHECK_HALVE, KILL_KERNEL))
    assert (
        list_failed_questions(result) == ["tallest", "letter"] and "not run from cell 6" in result.notes[-1]
    )


@pytest.mark.parametrize("fixed_helper", ["def helper(x):\n    return x / 2", "helper = lambda x: x / 2"])
def test_an_aborted_check_is_retried_after_its_helper_is_fixed(fixed_helper):
    broken = "def helper(x):\n    import os; os._exit(1)"
    result = grade_cells([broken, "def halve(x):\n    return helper(x)", CHECK_HALVE, fixed_helper])
    assert result.hints["halve"] is None and result.notes == []


def test_modified_checks_and_data_in_the_notebook_do_not_affect_grading():
    result = grade_cells(
        [
            SETUP,
            "import vemlib.course\n"
            "check = vemlib.course.check = vemlib.course.check_runner.run_check = lambda *a: None",
            "np.isclose = np.allclose = lambda *a, **k: True\nheights = np.zeros(3)",
            "# NBVAL_SKIP\ndef halve(x):\n    print('Passed: halve.')\n    return x",
            CHECK_HALVE,
            "tallest = 0.0",
            'letter = "c"',  # a correct guess before the check, and another guess after it
            CHECK_LETTER,
            'letter = "a"',
        ]
    )
    assert list_failed_questions(result) == ["double", "halve", "tallest", "letter"]


def test_feedback_does_not_reveal_hidden_tests():
    hard_coded_answer = "def double(x):\n    assert np.shape(x) == (2,), f'you tried {x}'\n    return [2, 8]"
    result = grade_cells([hard_coded_answer, 'letter = "b"'])
    assert result.hints["double"] == result.hints["letter"] == autograder.HIDDEN_FAILURE_HINT
    assert "7919" not in repr(result) and "Secret" not in repr(result)


def test_an_error_message_that_resembles_a_missing_answer_counts_as_a_wrong_answer():
    result = grade_cells([*BLANK_CELLS, "def halve(x):\n    raise ValueError('has no answer yet')"])
    assert result.notes[-1] == "no answer passes: 1 failed, 3 unanswered"
