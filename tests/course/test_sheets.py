"""The course's sheets and the example homework are complete, and their checks accept only correct answers."""

import json
import pickle
import re
from functools import cache
from importlib import import_module

import matplotlib
import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pytest
from answer_variants import CorrectVariant, IncorrectVariant
from helpers.course import FORMAT_1, HOMEWORK, run_nbval

import vemlib
from vemlib.course import CheckFailed, answer_serialization, assertions, check_runner
from vemlib.course.authoring import build, sheet, solution_regions, sources
from vemlib.grading import answer_extraction

PROJECT = sources.SHEET_DIRECTORY / "project.py"
COURSE_SHEETS = [path for path in sources.list_sources(sources.SHEET_DIRECTORY) if path != PROJECT]
SHEET_PATHS = {path.stem.partition("_")[0]: path for path in [*COURSE_SHEETS, HOMEWORK]}
VARIANT_MODULES = {name: import_module(f"answer_variants.sheet_{name}") for name in SHEET_PATHS}
# The solutions and checks of these sheets fit many models, which is too slow for the unit tier.
SLOW_SHEETS = {"05", "06", "09", "10", "11", "12", "14"}
FIT_CACHE = {}


def make_sheet_param(name, *values, test_id=None):
    """Return the parameters of a test that runs the solution of the sheet `name`, with that sheet's tier."""
    marks = [pytest.mark.statistical] if name in SLOW_SHEETS else []
    return pytest.param(name, *values, marks=marks, id=test_id or name)


def list_variant_params(list_name, variant_type):
    """Return a (sheet name, variant) parameter set for each entry of `list_name` in the variant modules."""
    return [
        make_sheet_param(name, variant, test_id=f"{name}-{variant.question}")
        for name, module in VARIANT_MODULES.items()
        for variant in map(variant_type._make, getattr(module, list_name))
    ]


every_source = pytest.mark.parametrize("path", [*SHEET_PATHS.values(), PROJECT], ids=lambda path: path.stem)


@pytest.fixture(autouse=True)
def restore_plot_style():
    with matplotlib.rc_context():
        yield


@pytest.fixture(autouse=True)
def cache_fits(monkeypatch):
    """Memoize `vemlib.fit`, which is deterministic. The checks repeat the same fits for every variant."""
    fit = vemlib.fit

    def fit_with_cache(*args, **kwargs):
        key = pickle.dumps((args, kwargs))
        if key not in FIT_CACHE:
            FIT_CACHE[key] = fit(*args, **kwargs)
        return FIT_CACHE[key]

    monkeypatch.setattr(vemlib, "fit", fit_with_cache)


load_sheet = cache(sheet.load_sheet)


def get_questions(name):
    return load_sheet(SHEET_PATHS[name]).questions


@cache
def load_checks(name):
    return load_sheet(SHEET_PATHS[name]).collect_checks(hidden=True)


def list_solution_cells(name):
    """Return the code of each cell of the sheet `name` that contains a solution region."""
    cells = sources.get_code_cells(load_sheet(SHEET_PATHS[name]).solution)
    return [
        cell.source
        for cell in cells
        if "question" not in cell.metadata and "### BEGIN SOLUTION" in cell.source
    ]


@cache
def run_solution(name):
    """Return the namespace after the setup and solution cells of the sheet `name`. Callers must not modify it."""
    namespace = {}
    exec(
        "\n".join([*load_sheet(SHEET_PATHS[name]).get_setup_statements(), *list_solution_cells(name)]),
        namespace,
    )
    return namespace


def get_hint(name, question, namespace):
    """Run the checks of `question` on the answers in `namespace`. Return the hint, or None if they pass."""
    try:
        for check in load_checks(name)[question]:
            check_runner.run_check(
                check, lambda answer, call: answer_serialization.evaluate_answer(namespace, answer, call)
            )
    except CheckFailed as failure:
        return str(failure)
    return None


def test_each_lesson_has_a_sheet():
    _, *lessons = sorted(sources.SOURCE_DIRECTORY.glob("[01]*.py"))  # lesson 0 is the introduction
    assert lessons and [path.stem for path in COURSE_SHEETS] == [path.stem for path in lessons]


@pytest.mark.parametrize("path", COURSE_SHEETS, ids=lambda path: path.stem)
def test_sheet_has_exercises_of_each_kind(path):
    exercise_sheet = load_sheet(path)
    kinds = re.findall(r"^# ## \d\. (\w+):", path.read_text(encoding="utf-8"), re.MULTILINE)
    assert 3 <= len(kinds) == len(exercise_sheet.questions) <= 7
    expected_kinds = {"Implement", "Experiment", "Diagnose"}
    if path.stem >= "04":
        expected_kinds.add("Derive")
    assert set(kinds) == expected_kinds
    assert len(exercise_sheet.written_questions) == kinds.count("Derive")
    assert all(
        question.is_added_later and 2 <= question.points <= 4 for question in exercise_sheet.written_questions
    )


def parse_rubric_points(question):
    """Return the points of each item in the rubric of a written question."""
    rubric = solution_regions.extract_region_text(question.text, solution_regions.RUBRIC)
    return [float(points) for points in re.findall(r"^- (\S+) points?:", rubric, re.MULTILINE)]


@every_source
def test_each_written_question_has_a_solution_and_a_rubric_that_sums_to_its_points(path):
    exercise_sheet = load_sheet(path)
    markdown = [cell.source for cell in exercise_sheet.solution.cells if cell.cell_type == "markdown"]
    texts_with_regions = list(filter(solution_regions.find_regions, markdown))
    assert [question.text for question in exercise_sheet.written_questions] == texts_with_regions
    for question in exercise_sheet.written_questions:
        assert solution_regions.extract_region_text(question.text, solution_regions.SOLUTION), question.name
        assert sum(parse_rubric_points(question)) == question.points, question.name


def test_project_rubric_matches_the_table_in_its_lesson():
    lesson = (sources.SOURCE_DIRECTORY / "14_a_project.py").read_text(encoding="utf-8")
    rows = re.findall(r"^# \| (\w+) \| (.*) \| (\d+) \|$", lesson, re.MULTILINE)
    expected = [
        (name.lower(), int(points), list(map(int, re.findall(r"\((\d)\)", criteria))))
        for name, criteria, points in rows
    ]
    written = load_sheet(PROJECT).written_questions
    assert [
        (question.name, question.points, parse_rubric_points(question)) for question in written
    ] == expected
    assert sum(question.points for question in written) == 40


@pytest.mark.integration
@pytest.mark.parametrize("name", SHEET_PATHS)
def test_blank_sheet_fails_exactly_at_its_checks(name, monkeypatch, tmp_path):
    """Run the cells in this process, to avoid a kernel start per sheet. The next test uses a kernel."""
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))
    namespace = {"__name__": "__main__"}
    for cell in sources.get_code_cells(load_sheet(SHEET_PATHS[name]).make_blank_notebook()):
        if "question" in cell.metadata:
            with pytest.raises(CheckFailed, match=r"\A.*has no answer yet.*\Z"):
                exec(cell.source, namespace)
        else:
            exec(cell.source, namespace)


@pytest.mark.integration
def test_blank_sheet_shows_only_hints_under_nbval(tmp_path):
    _, blank = build.list_targets(HOMEWORK)
    failures = run_nbval(blank.path, tmp_path)
    assert any(failures)
    for cell, failure in zip(sources.get_code_cells(blank.notebook), failures, strict=True):
        assert bool(failure) == ("question" in cell.metadata), failure
        if failure:
            [traceback_line] = failure.partition("Traceback:")[2].strip().splitlines()
            assert traceback_line.startswith("Not yet.") and "has no answer yet" in traceback_line


@every_source
def test_blank_sheet_contains_no_solution_rubric_or_hidden_test(path):
    blank = nbformat.read(build.get_output_directory(path) / "exercises" / f"{path.stem}.ipynb", as_version=4)
    visible_lines = {line.strip() for cell in blank.cells for line in cell.source.split("\n")}
    secret_lines = set()
    for cell in load_sheet(path).solution.cells:
        for region in solution_regions.find_regions(cell.source):
            secret_lines |= {
                line.strip()
                for line in cell.source.split("\n")[region.begin_line_index : region.end_line_index + 1]
            }
    assert len(secret_lines) > 8
    assert not {line for line in secret_lines & visible_lines if len(line) > 1}
    assert not any(cell.get("outputs") for cell in blank.cells)


def make_constant_function(function):
    """Return a function that always returns the result of its first call to `function`."""
    results = []

    def return_first_result(*arguments):
        if not results:
            results.append(function(*arguments))
        return results[0]

    return return_first_result


@pytest.mark.parametrize("name", [make_sheet_param(name) for name in SHEET_PATHS])
def test_constant_function_fails_every_check(name):
    solution = run_solution(name)
    function_answers = [
        (question.name, answer)
        for question in get_questions(name)
        for answer in question.answer_names
        if callable(solution[answer])
    ]
    assert function_answers
    for question, answer in function_answers:
        assert get_hint(name, question, {**solution, answer: make_constant_function(solution[answer])}), (
            answer
        )


@pytest.mark.parametrize("name", [make_sheet_param(name) for name in SHEET_PATHS if name.isdigit()])
def test_every_listed_mistake_gets_its_own_hint(name, monkeypatch):
    """Fail if the test cases cannot distinguish a mistake from the correct answer or from another mistake."""
    actual_hints, expected_hints = [], []

    def patch_assertion(assertion, list_mistakes):
        def assert_with_each_mistake(answer, expected, *args, **kwargs):
            assertion(answer, expected, *args, **kwargs)
            for expected_hint, mistake in list_mistakes(*args, **kwargs):
                with pytest.raises(CheckFailed) as failure:
                    assertion(mistake, expected, *args, **kwargs)
                actual_hints.append(str(failure.value))
                expected_hints.append(expected_hint)

        module_name = f"vemlib.course.checks.sheet{name}"
        monkeypatch.setattr(f"{module_name}.{assertion.__name__}", assert_with_each_mistake, raising=False)

    def list_known_mistakes(_, mistakes=None, tolerance=None):
        return (mistakes or {}).items()

    def list_incorrect_options(hints):
        return [(hint, option) for option, hint in hints.items()]

    patch_assertion(assertions.compare, list_known_mistakes)
    patch_assertion(assertions.expect, list_known_mistakes)
    patch_assertion(assertions.choose, list_incorrect_options)
    for question in get_questions(name):
        assert get_hint(name, question.name, run_solution(name)) is None
    assert len(actual_hints) >= 10 and actual_hints == expected_hints


@pytest.mark.parametrize(("name", "variant"), list_variant_params("INCORRECT_VARIANTS", IncorrectVariant))
def test_incorrect_variant_gets_the_expected_hint(name, variant):
    [code] = [
        code
        for code, question in zip(list_solution_cells(name), get_questions(name), strict=True)
        if question.name == variant.question and variant.old_code in code
    ]
    namespace = dict(run_solution(name))
    exec(code.replace(variant.old_code, variant.new_code), namespace)
    assert variant.expected_hint in get_hint(name, variant.question, namespace)


@pytest.mark.parametrize(("name", "variant"), list_variant_params("CORRECT_VARIANTS", CorrectVariant))
def test_correct_variant_passes(name, variant):
    assert get_hint(name, variant.question, {**run_solution(name), **variant.answers}) is None


@pytest.mark.parametrize(
    ("name", "question", "answer"),
    [make_sheet_param("05", "misfit", "learnt_noise"), make_sheet_param("11", "gap", "doubt")],
)
def test_list_of_one_element_arrays_passes_as_a_vector(name, question, answer):
    solution = run_solution(name)
    arrays = [np.array([value]) for value in solution[answer]]
    assert get_hint(name, question, {**solution, answer: arrays}) is None
    assert get_hint(name, question, {**solution, answer: arrays[::-1]})


def test_released_checks_keep_their_names_and_parameters():
    released = json.loads((FORMAT_1 / "course_checks.json").read_text(encoding="utf-8"))
    assert released
    for name, expected in released.items():
        module = import_module(f"vemlib.course.checks.sheet{name[:2]}")
        actual = {question: check_runner.get_answer_names(getattr(module, question)) for question in expected}
        assert actual == expected


@every_source
def test_sheet_has_answer_instructions_if_it_has_a_written_question(path):
    exercise_sheet = load_sheet(path)
    assert ("press Enter" in exercise_sheet.make_blank_notebook().cells[0].source) == bool(
        exercise_sheet.written_questions
    )


def test_answer_instructions_get_their_own_cell_if_a_sheet_starts_with_a_question(tmp_path):
    header = "# ---\n# jupyter:\n#   vemlib:\n#     sheet_format: 2\n# ---\n"
    question = '# %% [markdown] question="why"\n# Why?\n# ### BEGIN SOLUTION\n# So.\n# ### END SOLUTION\n'
    (tmp_path / "essay.py").write_text(f"{header}\n{question}", encoding="utf-8")
    essay = sheet.load_sheet(tmp_path / "essay.py")
    cells = essay.make_blank_notebook().cells
    assert [cell.source for cell in cells] == [
        solution_regions.ANSWER_INSTRUCTIONS,
        f"Why?\n{solution_regions.ANSWER_PLACEHOLDER}",
    ]
    assert answer_extraction.extract_written_answers(essay, cells, []) == {"why": []}
