"""Generate Sphinx's sources from the README, the manual, the notebooks and the package."""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import nbformat

from vemlib import explore
from vemlib.course.authoring import build, sources
from vemlib.course.authoring.sheet import load_sheet
from vemlib.course.authoring.site import api_reference, lessons, links
from vemlib.course.authoring.site.embedding import EmbeddedExplorer
from vemlib.course.authoring.site.paths import PDF_NAME, ROOT
from vemlib.explore.dashboard import DEFAULT_PAGE, LESSON_NUMBER_BY_PAGE

# Only these files, the lessons, the blank sheets and docs/*.md are published.
EXTRA_PAGES = ["CHANGELOG.md", "CONTRIBUTING.md", "vemlib/datasets/data/NOTICE.md"]
EXTRA_DOWNLOADS = ["LICENSE", "docs/jupyterhub_config.py"]
MARKDOWN_IMAGE = re.compile(r"!\[.*?\]\((.*?)\)")


class SiteSources:
    """The contents of the site, by their paths in the clone.

    `pages` has Sphinx's source files, `downloads` the files that readers can download, and `explorers`
    every embedded explorer.
    """

    def __init__(self, with_pdf_link: bool) -> None:
        self.explorers: list[EmbeddedExplorer] = []
        self.pages: dict[str, bytes] = {}
        self.downloads = {name: (ROOT / name).read_bytes() for name in EXTRA_DOWNLOADS}
        self.titles: dict[str, str] = {}
        lesson_sources = [
            path for path in sorted(sources.SOURCE_DIRECTORY.glob("*.py")) if path.stem != "dashboard"
        ]
        notebooks = [self.add_lesson_download(source) for source in lesson_sources]
        sheets = [self.add_sheet_download(source) for source in sources.list_sources(sources.SHEET_DIRECTORY)]
        readme = (ROOT / "README.md").read_text(encoding="utf-8")
        manual = list_manual_pages(readme)
        self.rewrite_links = partial(
            links.rewrite_links, pages=[*notebooks, *manual, *EXTRA_PAGES], downloads=self.downloads
        )

        for page in notebooks:
            self.add_lesson_page(page)
        for page in [*manual, *EXTRA_PAGES]:
            self.add_markdown_page(page)
        self.add_sheet_index(sheets)
        self.add_explorer_pages()
        self.add_api_reference()
        self.add_front_page(readme, notebooks[0], with_pdf_link, format_navigation(notebooks, manual))

    def add_lesson_download(self, source: Path) -> str:
        """Rebuild a lesson if its source has changed, add it to `downloads`, and return its path."""
        [target] = build.list_targets(source)
        if build.build_notebook(target):
            print(f"wrote {target.path}", flush=True)
        page = target.path.relative_to(ROOT).as_posix()
        self.downloads[page] = target.path.read_bytes()
        self.titles[page] = get_title(nbformat.read(target.path, as_version=4))
        return page

    def add_sheet_download(self, source: Path) -> str:
        """Add a blank sheet and its data files to `downloads`, and return its path.

        The sheet is generated from `source`, because the clone's built copy may have been filled in.
        """
        sheet, path = load_sheet(source), f"notebooks/exercises/{source.stem}.ipynb"
        self.downloads[path] = nbformat.writes(sheet.make_blank_notebook()).encode()
        self.titles[path] = get_title(sheet.solution)
        for name in sheet.files:
            self.downloads[f"notebooks/exercises/{name}"] = (source.parent / name).read_bytes()
        return path

    def add_page(self, page: str, *paragraphs: str) -> None:
        """Add a source file at the path `page`, with blank lines between `paragraphs`."""
        self.pages[page] = "\n\n".join(paragraphs).encode()

    def add_lesson_page(self, page: str) -> None:
        """Add the page of a lesson that is in `downloads`, with links to its notebook and its sheet."""
        targets = {"Download this notebook": page, "Its exercise sheet": page.replace("/", "/exercises/")}
        download_links = " ".join(
            links.format_download_link(label, path, page)
            for label, path in targets.items()
            if path in self.downloads
        )
        lesson = nbformat.reads(self.downloads[page].decode(), as_version=4)
        converted, explorers = lessons.convert_lesson(
            lesson, download_links, partial(self.rewrite_links, page=page), links.get_root_prefix(page)
        )
        self.add_page(page, nbformat.writes(converted))
        self.explorers += explorers

    def add_markdown_page(self, page: str) -> None:
        """Add one of the clone's Markdown files, and the images that it shows."""
        text = (ROOT / page).read_text(encoding="utf-8")
        self.add_page(page, self.rewrite_links(text, page))
        for name in MARKDOWN_IMAGE.findall(text):
            self.pages[(Path(page).parent / name).as_posix()] = ((ROOT / page).parent / name).read_bytes()

    def add_sheet_index(self, sheets: list[str]) -> None:
        """Add the page that links to each exercise sheet."""
        items = [f"- [{self.titles[path]}]({path})" for path in sheets]
        text = (
            "Download a sheet, and open it in JupyterLab where vemlib is [installed](docs/deployment.md). "
            "It [checks your answers](docs/exercises.md) as you go."
        )
        self.add_page(
            "sheets.md", "# Exercise sheets", text, self.rewrite_links("\n".join(items), "sheets.md")
        )

    def add_explorer_pages(self) -> None:
        """Add a full-width page for each explorer, and an index in the order of the lessons."""
        names = sorted(explore.names(), key=lambda name: LESSON_NUMBER_BY_PAGE.get(name, len(self.titles)))
        table_rows = ["| Explorer | Its question |", "|---|---|"]
        for name in names:
            embedded = EmbeddedExplorer(name)
            self.explorers.append(embedded)
            title = embedded.explorer.title.rstrip(".")
            table_rows.append(f"| [{title}]({name}.md) | {embedded.explorer.question} |")
            lesson_pages = [
                page for page in self.titles if f"explore.{name}(".encode() in self.pages.get(page, b"")
            ]
            lesson_link = [
                f"It belongs to lesson [{self.titles[page]}](../{page})." for page in lesson_pages[-1:]
            ]
            heading = hide_page_contents(f"# {title}")
            self.add_page(f"explorers/{name}.md", heading, embedded.format_html("../"), *lesson_link)
        self.add_page("explorers/index.md", "# Explorers", "\n".join(table_rows), format_toctree(names))

    def add_api_reference(self) -> None:
        """Add a page for each public module, and their index."""
        module_pages = api_reference.generate_pages()
        for module_name, text in module_pages.items():
            self.add_page(f"reference/{module_name}.rst", text)
        text = "Every public function and class. [The interface](../docs/interface.md) is the guide to them."
        self.add_page(
            "reference/index.md", "# API reference", text, format_toctree(module_pages, visible=True)
        )

    def add_front_page(self, readme: str, first_lesson: str, with_pdf_link: bool, navigation: str) -> None:
        """Add the README, with an explorer instead of its animation, and its list of lessons moved first."""
        embedded = EmbeddedExplorer(DEFAULT_PAGE)
        self.explorers.append(embedded)
        head, *sections = re.split(r"^(?=## )", self.rewrite_links(readme, "README.md"), flags=re.MULTILINE)
        sections.sort(key=lambda section: not section.startswith("## The lessons"))
        buttons = f"[Start the course]({first_lesson}) [All the explorers](explorers/index.md)"
        if with_pdf_link:
            buttons += f' <a href="{PDF_NAME}">The book (PDF)</a>'
        self.add_page(
            links.FRONT_PAGE,
            hide_page_contents(MARKDOWN_IMAGE.sub("", head, count=1)),
            f"{{.vem-link-row .vem-start-links}}\n{buttons}",
            embedded.format_html(""),
            *sections,
            navigation,
        )


def list_manual_pages(readme: str) -> list[str]:
    """Return the paths of docs/*.md, in the order of the README's table."""
    listed = re.findall(r"docs/\w+\.md", readme.partition("## Manual")[2])
    all_pages = [path.relative_to(ROOT).as_posix() for path in sorted(ROOT.glob("docs/*.md"))]
    return list(dict.fromkeys([*listed, *all_pages]))


def get_title(notebook: nbformat.NotebookNode) -> str:
    """Return the text of the heading on a notebook's first line."""
    return notebook.cells[0].source.partition("\n")[0].lstrip("# ")


def hide_page_contents(markdown: str) -> str:
    """Return `markdown` with front matter that hides the page's table of contents, to widen the page."""
    return f"---\nhide-toc: true\n---\n\n{markdown}"


def format_navigation(notebooks: list[str], manual: list[str]) -> str:
    """Return the `toctree` directives of the sidebar."""
    numbered = [page for page in notebooks if Path(page).name[0].isdigit()]
    supplements = ["explorers/index", "sheets", *(page for page in notebooks if page not in numbered)]
    return (
        format_toctree(numbered, "Lessons")
        + format_toctree(supplements, "Beside the lessons")
        + format_toctree([*manual, "reference/index", *EXTRA_PAGES], "Manual")
    )


def format_toctree(pages: Iterable[str], caption: str = "", visible: bool = False) -> str:
    """Return a MyST `toctree` directive. Unless `visible`, it appears only in the sidebar."""
    options = [":maxdepth: 1" if visible else ":hidden:"]
    if caption:
        options.append(f":caption: {caption}")
    return "\n".join(["```{toctree}", *options, "", *pages, "```", "", ""])
