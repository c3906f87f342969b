"""Convert a built lesson for the site: remove claim cells, collapse plotting code, and embed the explorers."""

import ast
import base64
import io
import re
from collections.abc import Callable
from html import escape

import nbformat
from nbformat import NotebookNode
from PIL import Image

from vemlib import explore
from vemlib.course.authoring import sources
from vemlib.course.authoring.site.embedding import EmbeddedExplorer

SUMMARY_ELEMENT = re.compile(r"<summary>(\d*)(.*?)</summary>", re.DOTALL)


def convert_lesson(
    lesson: NotebookNode, download_links: str, rewrite_links: Callable[[str], str], root_prefix: str
) -> tuple[NotebookNode, list[EmbeddedExplorer]]:
    """Return the notebook for MyST-NB, with `download_links` under its title, and the explorers in it."""
    cells, explorers = [], []
    for cell in nbformat.from_dict(lesson).cells:
        if cell.cell_type == "raw" or (cell.cell_type == "code" and "claim" in sources.get_tags(cell)):
            continue
        if cell.cell_type == "markdown":
            cell.source = SUMMARY_ELEMENT.sub(format_summary_as_markdown, rewrite_links(cell.source))
        else:
            explorer = parse_explorer_call(cell.source)
            convert_code_cell(cell, explorer, root_prefix)
            if explorer:
                explorers.append(explorer)
        cells.append(cell)
    title, _, introduction = cells[0].source.partition("\n")
    cells[0].source = f"{title}\n\n{{.vem-link-row}}\n{download_links}\n{introduction}"
    return nbformat.v4.new_notebook(cells=cells, metadata=lesson.metadata), explorers


def convert_code_cell(cell: NotebookNode, explorer: EmbeddedExplorer | None, root_prefix: str) -> None:
    """Collapse `cell` if it only plots, and replace its images with HTML, in place."""
    cell.metadata = {"tags": ["hide-input"] if "figure" in sources.get_tags(cell) else []}
    for output in cell.outputs:
        if "image/png" in output.get("data", {}):
            image_html = format_image_element(output)
            html = explorer.format_html(root_prefix, image_html) if explorer else image_html
            output.update(data={"text/html": html}, metadata={})


def format_summary_as_markdown(summary: re.Match[str]) -> str:
    """Return a `<summary>` element with blank lines inside, so that MyST typesets the formulas in it."""
    number, text = summary.groups()
    if number and text.startswith("."):
        number += "\\"  # or "1." would start a list
    return f"<summary>\n\n{number}{text}\n\n</summary>"


def format_image_element(output: NotebookNode) -> str:
    """Return an `<img>` element for a PNG output. Its explicit size prevents a layout shift during loading."""
    png, description = output.data["image/png"], output.metadata["image/png"]["alt"]
    width, height = Image.open(io.BytesIO(base64.b64decode(png))).size
    return (
        f'<img class="vem-figure" alt="{escape(description)}" width="{width}" height="{height}" '
        f'src="data:image/png;base64,{png}">'
    )


def parse_explorer_call(code: str) -> EmbeddedExplorer | None:
    """Return the explorer of a cell that ends in a call such as `explore.vem(size=32)`, with literal arguments.

    Return None for any other cell, including one that calls an explorer defined in the lesson.
    """
    try:
        match ast.parse(code).body:
            case [*_, ast.Expr(ast.Call(ast.Attribute(ast.Name("explore"), name), arguments, keywords))]:
                values = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in keywords}
                positional_values = [ast.literal_eval(argument) for argument in arguments]
            case _:
                return None
    except (SyntaxError, ValueError):
        return None
    return EmbeddedExplorer(name, *positional_values, **values) if name in explore.names() else None
