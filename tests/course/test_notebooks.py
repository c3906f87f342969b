"""Every committed notebook is up to date, readable without a kernel, and passes under nbval."""

import re
from functools import cache
from urllib.parse import unquote

import matplotlib
import nbformat
import pytest
from helpers.course import HOMEWORK, run_nbval

from vemlib._utils.paths import NOTEBOOKS_DIRECTORY
from vemlib.course.authoring import build, execution, sources

SOURCES = [*sources.list_sources(), HOMEWORK]
# The dashboard has its own tests, and the notation page and the project sheet have no code.
RUNNABLE_SOURCES = [path for path in SOURCES if path.stem not in ("dashboard", "notation", "project")]


def format_test_id(source):
    return f"{source.parent.name}/{source.stem}"


@cache
def list_targets(source):
    with matplotlib.rc_context():  # loading a sheet runs its setup cell, which sets the plot style
        return build.list_targets(source)


@pytest.fixture(scope="module", params=SOURCES, ids=format_test_id)
def built_notebooks(request):
    """Each target of one source, paired with its committed notebook."""
    return [(target, nbformat.read(target.path, as_version=4)) for target in list_targets(request.param)]


def test_notebook_is_up_to_date(built_notebooks):
    for target, stored in built_notebooks:
        assert build.is_up_to_date(stored, target.notebook), (
            f"run `vemlib build`: {target.path} is out of date"
        )
        nbformat.validate(stored)
        counts = [cell.execution_count for cell in sources.get_code_cells(stored)]
        assert counts == (list(range(1, len(counts) + 1)) if target.stores_outputs else [None] * len(counts))
        assert target.path.stat().st_size < 600_000


def test_figures_are_stored_as_images_with_alt_text(built_notebooks):
    for target, stored in built_notebooks:
        for cell in sources.get_code_cells(stored):
            images = [output for output in cell.outputs if "image/png" in output.get("data", {})]
            for image in images:
                assert len(image.metadata["image/png"]["alt"].split()) >= 4
                assert image.data["text/html"].startswith('<img alt="')
            shows_explorer = re.search(r"^explore\.(?!use_style)\w+\(", cell.source, re.MULTILINE)
            if target.stores_outputs and shows_explorer:
                assert images, f"no static image for {cell.source}"


def test_no_widget_error_or_warning_is_stored(built_notebooks):
    for _, stored in built_notebooks:
        assert "widgets" not in stored.metadata
        for cell in sources.get_code_cells(stored):
            for output in cell.outputs:
                assert output.output_type != "error" and output.get("name") != "stderr"
                assert execution.WIDGET_MIME_TYPE not in output.get("data", {})
                assert not re.search(r"Warning:|\d%\||\r", output.get("text", ""))


def join_markdown_cells(notebook):
    return "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")


def test_no_region_marker_renders_as_a_heading(built_notebooks):
    for _, stored in built_notebooks:
        assert "### BEGIN" not in join_markdown_cells(stored)


def test_relative_links_resolve(built_notebooks):
    for target, stored in built_notebooks:
        prose = re.sub(r"\$\$.*?\$\$|\$.*?\$|`.*?`", "", join_markdown_cells(stored), flags=re.DOTALL)
        for link in re.findall(r"\]\((?!\w+:|#)([^)#\s]+)", prose):
            assert (target.path.parent / unquote(link)).exists(), f"{target.path} links to {link}"


def test_every_notebook_has_a_source():
    expected = {target.path for source in sources.list_sources() for target in list_targets(source)}
    actual = {path for path in NOTEBOOKS_DIRECTORY.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts}
    assert actual == expected


@pytest.mark.notebook
@pytest.mark.parametrize("source", RUNNABLE_SOURCES, ids=format_test_id)
def test_notebook_passes_nbval(source, tmp_path):
    """Run a lesson, a slide deck or the solution of a sheet."""
    [target] = [target for target in list_targets(source) if not target.is_blank_sheet]
    failures = run_nbval(target.path, tmp_path)
    assert len(failures) == len(sources.get_code_cells(target.notebook)) > 0
    assert not any(failures), next(filter(None, failures))
