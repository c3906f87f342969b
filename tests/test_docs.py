"""The manual's examples run, and its links and names resolve."""

import pkgutil
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "CONTRIBUTING.md",
    *sorted((ROOT / "docs").glob("*.md")),
]


def read_text(path):
    return (ROOT / path).read_text(encoding="utf-8")


@pytest.mark.statistical
@pytest.mark.parametrize("page", ["README.md", "docs/interface.md", "docs/tables.md"])
def test_the_examples_run(page):
    examples = re.findall(r"```python\n(.*?)```", read_text(page), flags=re.S)
    assert examples
    exec("\n".join(examples), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", read_text(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", read_text(path), flags=re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_map_of_the_sources_names_real_code_and_tests():
    tests = "".join(map(read_text, (ROOT / "tests").rglob("test_*.py")))
    rows = [line.split(" | ") for line in read_text("docs/sources.md").splitlines() if line.count(" | ") == 3]
    assert len(rows) > 20
    for _, code, test, _ in rows:
        for name in re.findall(r"`(.+?)`", code):
            assert callable(pkgutil.resolve_name(f"vemlib.{name}"))
        for name in re.findall(r"`(.+?)`", test):
            assert f"def {name}(" in tests
