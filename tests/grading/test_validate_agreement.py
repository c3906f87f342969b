"""`vemlib validate` and `vemlib grade` give the same result on the same notebook."""

import nbformat
import pytest

from vemlib.course import validate
from vemlib.course.authoring import sheet
from vemlib.grading import autograder, notebook_reader
from vemlib.grading.execution.kernel_client import Limits

pytestmark = pytest.mark.integration

# Each case is a question of one sheet. Its cells set ANSWER, which passes if it is true.
PASSING = {
    "input": ["ANSWER = input('Name? ') == '0'"],
    "getpass": ["from getpass import getpass", "ANSWER = getpass() == '0'"],
    "input_loop": [
        "saved_input = input\ntry:\n    while input() != 'q':\n        pass\nexcept EOFError:\n    pass",
        "ANSWER = saved_input() == '0'",
    ],
    "debugger": ["breakpoint()\nANSWER = True"],
    "main_module": ["ANSWER = __name__ == '__main__'"],
    "display": ["display(1, display_id=True).update(2)\nANSWER = True"],
    "top_level_await": ["import asyncio\nANSWER = await asyncio.sleep(0, True)"],
    "future_import": ["from __future__ import annotations", "def f(x: Undefined): ...\nANSWER = True"],
    "automagic": ["%%writefile script.py\nfrom_script = True", "run script.py", "ANSWER = from_script"],
    "working_directory": ["import os\ndirectory = %pwd\nANSWER = directory == os.getcwd()"],
    "new_figure_in_each_cell": [
        "import matplotlib.pyplot as plt\nplt.figure();",
        "ANSWER = not plt.get_fignums()",
    ],
    "new_figure_after_show": ["plt.figure()\nplt.show()\nANSWER = not plt.get_fignums()"],
}
FAILING = {
    "shell_output": ["lines = !echo hello\nANSWER = lines == ['hello']"],
    "last_output": ["2 + 2", "ANSWER = _ == 4"],
    "output_history": ["3 + 3", "ANSWER = 6 in Out.values()"],
    "ipython_profile": ["ANSWER = 'from_profile' in globals()"],
    "python_startup": ["ANSWER = 'from_python_startup' in globals()"],
}
CASES = PASSING | FAILING

SETUP = '# %% tags=["setup"]\nfrom vemlib.course import check\n'
QUESTION = """
# %%
### BEGIN SOLUTION
answer_{name} = True
### END SOLUTION

# %% question="{name}"
@check
def check_{name}(answer_{name}):
    assert answer_{name}
"""


@pytest.fixture(scope="module")
def passed_questions(tmp_path_factory):
    """The questions that pass in `validate`, and those that pass in `grade`."""
    directory = tmp_path_factory.mktemp("agreement")
    source, notebook_path = directory / "cases.py", directory / "student.ipynb"
    source.write_text(SETUP + "".join(QUESTION.format(name=name) for name in CASES), encoding="utf-8")
    case_sheet = sheet.load_sheet(source)
    cells = [nbformat.v4.new_code_cell(SETUP)]
    for question in case_sheet.questions:
        for code in CASES[question.name]:
            cells.append(nbformat.v4.new_code_cell(code.replace("ANSWER", question.answer_names[0])))
        cells.append(nbformat.v4.new_code_cell(question.visible_code, metadata={"question": question.name}))
    nbformat.write(nbformat.v4.new_notebook(cells=cells), notebook_path)

    startup_directory = directory / "ipython" / "profile_default" / "startup"
    startup_directory.mkdir(parents=True)
    (startup_directory / "names.py").write_text("from_profile = True", encoding="utf-8")
    (directory / "startup.py").write_text("from_python_startup = True", encoding="utf-8")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("IPYTHONDIR", str(directory / "ipython"))
        monkeypatch.setenv("PYTHONSTARTUP", str(directory / "startup.py"))
        validated = validate.run_notebook(notebook_path).passed
    graded = autograder.grade_code(
        case_sheet,
        notebook_reader.read_notebook(notebook_path).code_by_cell_number,
        Limits(120, 2000),
        lambda: None,
    )
    return validated, {name for name, hint in graded.hints.items() if hint is None}


@pytest.mark.parametrize("case", CASES)
def test_validate_and_grade_agree(passed_questions, case):
    validated, graded = passed_questions
    expected = case in PASSING
    assert (case in validated, case in graded) == (expected, expected)
