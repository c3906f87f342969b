"""`vemlib build` turns sources into notebooks, and rejects invalid sources and outputs."""

import re
import shutil

import nbformat
import pytest
from helpers.course import FORMAT_1, HOMEWORK, run_vemlib

from vemlib.cli import main
from vemlib.course.authoring import execution, sheet, solution_regions, sources

LESSON = """\
# %% [markdown] slideshow={"slide_type": "slide"}
# # Title

# %% tags=["figure"] alt="A line that <rises> & ends."
import matplotlib.pyplot as plt

with open("runs", "a") as runs:
    runs.write("x")
plt.plot([0, 1])
plt.show()

# %% tags=["claim"]
assert 1 < 2
"""

ESSAY = """\
# ---
# jupyter:
#   vemlib:
#     sheet_format: 2
# ---

# %% [markdown] question="why" points=3
# Why is the sky blue?
#
# ### BEGIN SOLUTION
# Rayleigh scattering.
# ### END SOLUTION
# ### BEGIN RUBRIC
# Full marks for the fourth power.
# ### END RUBRIC

# %% [markdown] question="when" points=1
# When is it red?
"""


@pytest.fixture
def homework(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "homework") / "line.py"


@pytest.fixture
def essay(tmp_path):
    (tmp_path / "essay.py").write_text(ESSAY, encoding="utf-8")
    return tmp_path / "essay.py"


def read_notebook(path):
    return nbformat.read(path, as_version=4)


def replace_in_file(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


@pytest.mark.integration
def test_lesson_is_executed_only_if_its_code_changes_and_builds_reproducibly(tmp_path):
    source, built, runs = tmp_path / "lesson.py", tmp_path / "lesson.ipynb", tmp_path / "runs"
    source.write_text(LESSON, encoding="utf-8")
    assert main(["build", str(source)]) == 0
    first = built.read_bytes()
    title, figure, claim = read_notebook(built).cells
    assert title.metadata.slideshow.slide_type == "slide"
    assert figure.metadata.jupyter.source_hidden and claim.metadata.jupyter.source_hidden
    assert figure.outputs[0].data["text/html"].startswith('<img alt="A line that &lt;rises&gt; &amp; ends."')

    assert main(["build", str(source)]) == 0 and runs.stat().st_size == 1
    assert main(["build", "--force", str(source)]) == 0 and runs.stat().st_size == 2
    assert built.read_bytes() == first

    replace_in_file(source, "Title", "Better title")
    assert main(["build", str(source)]) == 0 and runs.stat().st_size == 2
    assert read_notebook(built).cells[0].source == "# Better title" and read_notebook(built).cells[1:] == [
        figure,
        claim,
    ]

    last_valid_build = built.read_bytes()
    replace_in_file(source, "1 < 2", "2 < 1")
    assert main(["build", str(source)]) == 1 and built.read_bytes() == last_valid_build


@pytest.mark.parametrize(
    ("output", "tags", "expected_error"),
    [
        ({"output_type": "stream", "name": "stderr", "text": "UserWarning: oh"}, [], "warning"),
        ({"output_type": "error", "traceback": ["ValueError: no"]}, [], "failed:\nValueError: no"),
        ({"output_type": "stream", "name": "stdout", "text": "hello"}, ["claim"], "must show nothing"),
        ({"output_type": "display_data", "data": {"image/png": ""}}, [], "needs a description"),
        ({"output_type": "display_data", "data": {execution.WIDGET_MIME_TYPE: {}}}, [], "no static image"),
        ({"output_type": "execute_result", "data": {"text/plain": "[<Line2D at 0x7f>]"}}, [], "plt.show"),
        (
            {"output_type": "stream", "name": "stdout", "text": str(FORMAT_1 / "a")},
            [],
            "local path",
        ),
    ],
)
def test_invalid_outputs_are_rejected(output, tags, expected_error):
    cell = nbformat.from_dict({"metadata": {"tags": tags}, "outputs": [{"metadata": {}, **output}]})
    with pytest.raises(ValueError, match=expected_error):
        execution.clean_outputs(cell, FORMAT_1)


@pytest.mark.integration
def test_homework_builds_beside_its_source_and_never_overwrites_student_work(homework, capsys):
    assert main(["build", str(homework)]) == 0
    blank = homework.parent / "exercises" / "line.ipynb"
    assert (blank.parent / "heights.csv").exists()
    secrets = ["7919", "multiply", "Secret", "alphabet", "x + x", "BEGIN", 'letter = \\"c\\"']
    solution = (homework.parent / "solutions" / "line.ipynb").read_text(encoding="utf-8")
    assert all(secret in solution for secret in secrets)
    assert not any(secret in blank.read_text(encoding="utf-8") for secret in secrets)

    replace_in_file(blank, "tallest = ...", "tallest = 1.91")
    work = blank.read_bytes()
    for options in ([], ["--force"]):
        assert main(["build", *options, str(homework)]) == 1
        assert blank.read_bytes() == work and "not overwritten" in capsys.readouterr().err


@pytest.mark.integration
def test_blank_sheet_is_not_written_if_the_solution_fails(homework, capsys):
    replace_in_file(homework, "x * 0.5", "x * 0.4")
    assert main(["build", str(homework)]) == 1
    assert "Half of 3" in capsys.readouterr().err and not (homework.parent / "exercises").exists()


@pytest.mark.parametrize(
    ("old", "new", "expected_error"),
    [
        ("    ### END SOLUTION\n", "", "has no `### END SOLUTION`"),
        ("    ### BEGIN SOLUTION\n", "", "is unexpected"),
        ("### BEGIN SOLUTION", "### BEGIN SOLUTIONS", "not a marker"),
        ("### BEGIN SOLUTION", "### begin solution", "not a marker"),
        ("### BEGIN HIDDEN TESTS", "### BEGIN HIDDEN TEST", "not a marker"),
        ("sheet_format: 1", "sheet_format: 3", "is 3, but .* reads up to 2"),
        ("- heights.csv", "- ../heights.csv", "not a file in or below"),
        ('question="halve"', 'question="double"', "is taken"),
        ('question="halve"', 'question="total"', "is taken"),
        ('question="halve"', 'question="=1+1"', "starts with a letter"),
        ("points=2", "points=-2", "must be a number"),
        ('question="double" ', "", "count only under a header"),
        (' question="halve" points=2', "", "count only under a header"),
        (' tags=["setup"]', "", "count only under a header"),
        ("@check\ndef check_halve(halve)", "def check_halve(halve)", "checks no answer"),
        ("@check\ndef check_halve(halve)", "assert halve(2) == 1\ndef unused(halve)", "on their own"),
        ("def check_halve(halve)", "def halve(halve)", "is an answer"),
        ('letter = "c"', 'letter = tallest = "c"', "in one cell, not in 2"),
        ("x * 0.5", "x * * 0.5", "invalid syntax"),
    ],
)
def test_invalid_sheet_source_is_rejected(homework, old, new, expected_error):
    replace_in_file(homework, old, new)
    with pytest.raises(ValueError, match=expected_error):
        sheet.load_sheet(homework)


@pytest.mark.integration
def test_model_answer_and_rubric_are_only_in_the_solution(essay):
    assert main(["build", str(essay)]) == 0
    blank, solution = (essay.parent / directory / "essay.ipynb" for directory in ("exercises", "solutions"))
    for secret in ("Rayleigh", "fourth power"):
        assert secret in solution.read_text(encoding="utf-8")
        assert secret not in blank.read_text(encoding="utf-8")
    assert read_notebook(blank).cells[1].source == "Why is the sky blue?\n\n*Your answer here.*"
    assert read_notebook(blank).metadata.vemlib.written == ["why", "when"]


@pytest.mark.parametrize(
    ("old", "new", "expected_error"),
    [
        ("BEGIN RUBRIC", "BEGIN RUBRICS", "not a marker"),
        ("BEGIN RUBRIC", "begin rubric", "not a marker"),
        ("### BEGIN RUBRIC", "BEGIN RUBRIC", "not a marker"),
        ("BEGIN RUBRIC", "BEGIN RUBIRC", "is unexpected|not a marker"),
        ("END RUBRIC", "END SOLUTION", "is unexpected"),
        ("# ### END RUBRIC\n", "", "has no `### END RUBRIC`"),
        ('question="when"', 'question="why"', "'why' is taken"),
        ('question="when"', 'question="total"', "'total' is taken"),
        ("points=3", "points=-3", "must be a number"),
    ],
)
def test_invalid_written_question_is_rejected(essay, capsys, old, new, expected_error):
    replace_in_file(essay, old, new)
    assert main(["build", str(essay)]) == 1
    assert re.search(expected_error, capsys.readouterr().err) and not (essay.parent / "exercises").exists()


def test_written_and_checked_questions_cannot_share_a_name(homework):
    replace_in_file(homework, "sheet_format: 1", "sheet_format: 2")
    replace_in_file(homework, "[markdown]\n# Which", '[markdown] question="letter"\n# Which')
    with pytest.raises(ValueError, match="'letter' is taken"):
        sheet.load_sheet(homework)


def test_format_1_ignores_written_questions_with_a_warning(homework, capsys):
    before = sheet.load_sheet(homework)
    assert not capsys.readouterr().err
    replace_in_file(homework, "[markdown]\n# Which", '[markdown] question="why" points=3\n# Which')
    after = sheet.load_sheet(homework)
    assert after.questions == before.questions and not after.written_questions
    assert after.make_blank_notebook().metadata == before.make_blank_notebook().metadata
    assert "(why), set sheet_format: 2" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("code", "blank"),
    [
        (
            "def f():\n    <\n    return 1\n    >",
            "def f():\n    # YOUR CODE HERE\n    raise NotImplementedError",
        ),
        ("<\ndef f():\n    a = 1\n>", "# YOUR CODE HERE\nf = ..."),
        ("<\nscratch = 1\na, f = 2, 3\n>", "# YOUR CODE HERE\na = ...\nf = ..."),
        ("for i in [1]:\n    <\n    print(i)\n    >", "for i in [1]:\n    # YOUR CODE HERE\n    ..."),
        ("%time 1\n<\na = 1\n>\nb = 2", "%time 1\n# YOUR CODE HERE\na = ...\nb = 2"),
    ],
)
def test_placeholders_define_only_the_answers(code, blank):
    marked = code.replace("<", "### BEGIN SOLUTION").replace(">", "### END SOLUTION")
    assert solution_regions.strip_code_solutions(marked, {"a", "f"}) == blank


def test_source_is_found_by_name_number_or_path():
    source = sources.SHEET_DIRECTORY / "02_regularisation.py"
    assert [
        sources.find_sources(name, sources.SHEET_DIRECTORY) for name in ("02", source.stem, str(source))
    ] == [[source]] * 3
    with pytest.raises(ValueError, match="02_regularisation"):
        sources.find_sources("02_regularization")


INCLUDED_SOURCE = """\
# %% name="first"
a = 1

# %% [markdown]
# About a.

# %% [raw] include="main"
# own

# %% name="second-part" tags=["claim"]
b = 2
"""


def write_including_source(directory, included_name, names):
    """Write library.py, and a source that includes the sections `names` of `included_name`."""
    (directory / "library.py").write_text(INCLUDED_SOURCE, encoding="utf-8")
    source = directory / "main.py"
    source.write_text(
        f'# %% name="own"\nc = 3\n\n# %% [raw] include="{included_name}"\n# {names}\n', encoding="utf-8"
    )
    return source


def test_include_inserts_named_sections_in_the_requested_order(tmp_path):
    cells = sources.read_source(write_including_source(tmp_path, "library", "second-part\n# first")).cells
    assert [cell.source for cell in cells] == ["c = 3", "b = 2", "a = 1", "About a."]
    assert cells[1].metadata == {"tags": ["claim"], "jupyter": {"source_hidden": True}}


def test_external_source_can_include_course_slides(tmp_path):
    _, poll, answer, notes = sources.read_source(
        write_including_source(tmp_path, "lecture_1_curves", "poll-winner")
    ).cells
    assert [cell.metadata.slideshow.slide_type for cell in (poll, answer, notes)] == [
        "slide",
        "fragment",
        "skip",
    ]


@pytest.mark.parametrize(
    ("included_name", "names", "expected_error"),
    [
        ("library", "first third", "cannot include third from library.py, which has: first, second-part"),
        ("library", "", "cannot include nothing"),
        ("librray", "first", "librray is neither"),
    ],
)
def test_invalid_include_is_rejected(tmp_path, included_name, names, expected_error):
    with pytest.raises(ValueError, match=expected_error):
        sources.read_source(write_including_source(tmp_path, included_name, names))


@pytest.mark.integration
def test_example_in_the_grading_documentation_builds(tmp_path):
    manual = (HOMEWORK.parents[1] / "grading.md").read_text(encoding="utf-8")
    source = tmp_path / "homework.py"
    source.write_text(manual.partition("```python\n")[2].partition("```")[0], encoding="utf-8")
    assert main(["build", str(source)]) == 0
    *_, checks, written = read_notebook(tmp_path / "solutions" / "homework.ipynb").cells
    assert checks.outputs[0].text == "Passed: std.\n" and written.metadata.question == "why"


@pytest.mark.integration
def test_build_prints_no_escape_sequences(tmp_path):
    code = r"""# %%
import os, sys
for descriptor in (1, 2):
    os.write(descriptor, b"\x1b[31mfrom a C library\x1b[0m\n")
print("\x1b[33mcoloured warning\x1b[0m\x1b[A", file=sys.stderr)
"""
    (tmp_path / "noisy.py").write_text(code, encoding="utf-8")
    run = run_vemlib("build", "noisy.py", cwd=tmp_path)
    assert (
        "gave a warning" in run.stderr
        and "coloured warning" in run.stderr
        and "\x1b" not in run.stdout + run.stderr
    )
