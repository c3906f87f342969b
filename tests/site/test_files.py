"""The built site and book, as files."""

import re
from functools import cache
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup

from vemlib import explore
from vemlib._utils.paths import NOTEBOOKS_DIRECTORY
from vemlib.course.authoring import solution_regions, sources
from vemlib.course.authoring.site import api_reference
from vemlib.course.authoring.site.paths import PDF_NAME, ROOT

pytestmark = pytest.mark.site

LESSONS = sorted(NOTEBOOKS_DIRECTORY.glob("[0-9]*.ipynb"))


@cache
def parse_html(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def remove_whitespace(text):
    return re.sub(r"\s+", "", text)


def test_every_link_is_relative_and_resolves(site):
    ids = cache(lambda path: {element["id"] for element in parse_html(path).select("[id]")})
    link_count = 0
    for page in site.rglob("*.html"):
        for tag in parse_html(page).select("[href], [src]"):
            link = urlsplit(tag.get("href") or tag.get("src") or "")
            if link.scheme == "data" or (link.scheme == "https" and tag.name == "a"):
                continue
            assert not link.scheme and not link.netloc and not link.path.startswith("/"), (page, tag)
            target = (page.parent / unquote(link.path)).resolve() if link.path else page
            assert target.is_file() and target.is_relative_to(site), (page, tag)
            assert not link.fragment or unquote(link.fragment) in ids(target), (page, tag)
            link_count += 1
    assert link_count > 1000


def test_every_frame_file_exists_and_the_site_is_small(site):
    referenced = set(
        re.findall(r"\w+-[0-9a-f]{12}\.js", "".join(str(parse_html(page)) for page in site.rglob("*.html")))
    )
    assert referenced == {path.name for path in (site / "frames").iterdir()}
    assert {name.partition("-")[0] for name in referenced} == set(explore.names())
    assert sum(path.stat().st_size for path in site.rglob("*")) < 100e6


def read_published_text(site):
    """Return the text of all pages and downloadable sheets in `site`, without whitespace."""
    texts = [parse_html(page).get_text() for page in site.rglob("*.html")]
    sheets = [nbformat.read(path, 4) for path in site.glob("files/notebooks/exercises/*.ipynb")]
    return remove_whitespace(
        "".join(texts) + "".join(cell.source for sheet in sheets for cell in sheet.cells)
    )


def collect_instructor_texts():
    """Return the sheets' solution regions and the decks' speaker notes, without whitespace."""
    sheet_cells = [
        cell.source
        for source in sources.list_sources(sources.SHEET_DIRECTORY)
        for cell in sources.read_source(source).cells
    ]
    secrets = [
        "".join(text.split("\n")[region.begin_line_index + 1 : region.end_line_index])
        for text in sheet_cells
        for region in solution_regions.find_regions(text)
    ]
    decks = [
        sources.read_source(source) for source in sources.list_sources(sources.SOURCE_DIRECTORY / "lectures")
    ]
    secrets += [cell.source for deck in decks for cell in deck.cells if cell.source.startswith("**Notes")]
    # A short text may also occur in a lesson.
    return [remove_whitespace(text) for text in secrets if len(text) > 150]


def test_site_has_no_solution_deck_or_absolute_path(site):
    assert not [
        path
        for path in site.rglob("*")
        if {"solutions", "lectures", "homework"} & set(path.relative_to(site).parts)
    ]
    published_text, secrets = read_published_text(site), collect_instructor_texts()
    assert len(secrets) > 100 and not [text for text in secrets if text in published_text]
    assert not [page for page in site.rglob("*.html") if str(ROOT) + "/" in str(parse_html(page))]


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_is_complete_except_for_its_claims(site, path):
    lesson, page = nbformat.read(path, 4), parse_html(site / "notebooks" / f"{path.stem}.html")
    collapsed_by_code = {
        remove_whitespace(element.get_text()): element.find_parent("details")
        for element in page.select(".cell_input")
    }
    for cell in sources.get_code_cells(lesson):
        if "claim" in sources.get_tags(cell):
            assert remove_whitespace(cell.source) not in collapsed_by_code
        else:
            assert bool(collapsed_by_code[remove_whitespace(cell.source)]) == (
                "figure" in sources.get_tags(cell)
            )
    prose = "".join(cell.source for cell in lesson.cells if cell.cell_type == "markdown")
    assert len(page.select("article details:not(.hide)")) == prose.count("<details>")
    assert not page.select("details[open]") and not [
        p for p in page.select("article p") if "$" in p.get_text()
    ]
    assert not page.select("summary ol"), "a question's number has begun a list"
    after_formulas = [element.next_sibling for element in page.select("span.math")]
    assert not [text for text in after_formulas if isinstance(text, str) and text.startswith((".", ","))]
    assert len(page.select(".katex-display")) == prose.count("$$") // 2
    assert len(page.select("img.vem-figure[alt]")) == sum("alt" in cell.metadata for cell in lesson.cells)
    calls = [cell for cell in sources.get_code_cells(lesson) if re.match(r"explore\.\w+\(", cell.source)]
    assert len(page.select(".vem-player")) == len(calls) > 0
    download_path = site / "notebooks" / page.select_one(".vem-link-row a[download]")["href"]
    assert download_path.read_bytes() == path.read_bytes()


def test_the_reference_has_every_public_name(site):
    described = {
        element["id"]
        for page in site.glob("reference/*.html")
        for element in parse_html(page).select("dt[id]")
    }
    assert {*api_reference.collect_public_objects(), "vemlib.Fit.predict"} <= described


def test_the_books_contents_give_the_page_of_each_heading(site):
    from pypdf import PdfReader

    pdf = PdfReader(site / PDF_NAME)
    pages = [page.extract_text() for page in pdf.pages]
    contents = re.findall(r"^(\d+\. .*?)\s(\d+)$", pages[1], re.MULTILINE | re.DOTALL)
    prose = [
        cell.source for path in LESSONS for cell in nbformat.read(path, 4).cells if "outputs" not in cell
    ]
    headings = re.findall(r"^(##?) (\d+\. .*)", "\n".join(prose), re.MULTILINE)
    for (level, heading), (entry, number) in zip(headings, contents, strict=True):
        page = pages[int(number) - 1]
        assert remove_whitespace(entry) == remove_whitespace(heading.replace("$", "")) and remove_whitespace(
            entry
        ) in remove_whitespace(page)
        assert number in page.split() and (level == "##" or "By the end you can" in page)
    chapter_starts = [
        int(number) - 1 for (level, _), (_, number) in zip(headings, contents, strict=True) if level == "#"
    ]
    chapter_ends = {start - 1 for start in chapter_starts[1:]} | {len(pages) - 1}
    inner_pages = [text for index, text in enumerate(pages) if index > 0 and index not in chapter_ends]
    assert all(len(text) > 600 or "Figure" in text for text in inner_pages), (
        "a page inside a chapter is nearly empty"
    )
    captions = [len(re.findall(r"Figure \d+\.\d+\. ", text)) for text in pages]
    assert captions == [len(page.images) for page in pdf.pages], "a figure is separated from its caption"
    assert sum(captions) == sum(
        "alt" in cell.metadata for path in LESSONS for cell in nbformat.read(path, 4).cells
    )
