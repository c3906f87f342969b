"""Combine the site's lessons into one HTML page for printing."""

import json
from html import escape
from pathlib import Path

import matplotlib
from bs4 import BeautifulSoup, Tag

from vemlib.course.authoring.site.paths import ASSET_DIRECTORY, BUILD_DIRECTORY, SITE_DIRECTORY

# The font files of each family in book.css, with their styles. They come with matplotlib and have the
# lessons' symbols, so the page breaks are the same on every machine.
FONTS = {
    "Text": {
        "STIXGeneral": "",
        "STIXGeneralBol": "bold",
        "STIXGeneralItalic": "italic",
        "STIXGeneralBolIta": "bold italic",
    },
    "Sans": {"DejaVuSans": "", "DejaVuSans-Bold": "bold"},
    "Code": {"DejaVuSansMono": "", "DejaVuSansMono-Bold": "bold", "DejaVuSansMono-Oblique": "italic"},
}
SCREEN_ONLY_SELECTOR = ".headerlink, .vem-link-row, .vem-kernel, noscript, details.hide"


def write_print_html() -> Path:
    """Write all the lessons as one page, with a title page and a table of contents, and return its path."""
    lesson_paths = sorted((SITE_DIRECTORY / "notebooks").glob("*.html"))
    lesson_names = [path.stem for path in lesson_paths]
    chapters = [make_chapter(path, lesson_names) for path in lesson_paths]
    running_heads = "".join(map(format_running_head_rule, chapters))
    style_sheets = [SITE_DIRECTORY / "_static/pygments.css", SITE_DIRECTORY / "_static/book.css"]
    introduction = read_article(SITE_DIRECTORY / "index.html").select("p")[0].get_text()
    path = BUILD_DIRECTORY / "book.html"
    path.write_text(
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>vemlib</title>'
        + "".join(f'<link rel="stylesheet" href="{sheet.as_uri()}">' for sheet in style_sheets)
        + f"<style>{format_font_face_rules()}{running_heads}</style>"
        + f'<body data-theme="light"><header>{(ASSET_DIRECTORY / "icon.svg").read_text(encoding="utf-8")}'
        + f"<b>vemlib</b><p>{escape(introduction)}</p>"
        + "<p>Here each explorer is a static image, and each answer is shown. The code that draws the figures, "
        + "and that checks the text, is in the notebooks.</p></header>"
        + f"<nav><h1>Contents</h1>{''.join(map(format_contents_entries, chapters))}</nav>"
        + "".join(map(str, chapters)),
        encoding="utf-8",
    )
    return path


def read_article(path: Path) -> Tag:
    """Return the `<article>` element of a built page."""
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser").select("article")[0]


def make_chapter(path: Path, lesson_names: list[str]) -> Tag:
    """Return a lesson's page as a chapter, with its answers expanded and its figures captioned."""
    chapter = read_article(path)
    remove_screen_only_content(chapter)
    for answer in chapter.select("details"):
        answer["open"] = ""
    add_page_break_classes(chapter)
    replace_element_ids(chapter, f"at-{path.stem}")
    rewrite_chapter_links(chapter, lesson_names)
    add_figure_captions(chapter)
    return chapter


def remove_screen_only_content(chapter: Tag) -> None:
    """Remove download links, collapsed code, the explorers' controls and the link to the next lesson."""
    for element in chapter.select(SCREEN_ONLY_SELECTOR):
        element.decompose()
    for empty_element in chapter.select("section > span:empty, .cell:not(:has(*))"):
        empty_element.decompose()  # or a page could end there, just after a heading
    for wrapper in chapter.select(".vem-player, section"):
        wrapper.unwrap()  # this leaves an explorer's static image
    for last_paragraph in chapter.select("p")[-1:]:
        if last_paragraph.get_text().startswith(("Previous:", "Next:", "Back to")):
            last_paragraph.decompose()


def add_page_break_classes(chapter: Tag) -> None:
    """Add the classes `line`, `short` and `label`, by which book.css decides where a page may end."""
    for element in chapter.select("p, details, .cell_input"):
        text = element.get_text().strip()
        line_count = text.count("\n") + 1
        is_all_bold = [bold.get_text() for bold in element.select(":scope > strong")] == [text]
        conditions = {
            "line": len(text) < 110 and (element.name == "p" or line_count == 1),
            "short": len(text) < 600 if element.name == "details" else line_count <= 14,
            "label": text.endswith(":") or is_all_bold,
        }
        new_classes = [name for name, applies in conditions.items() if applies]
        element["class"] = " ".join([*element.get_attribute_list("class"), *new_classes])


def replace_element_ids(chapter: Tag, chapter_id: str) -> None:
    """Give the chapter and its headings ids that are unique in the book, and remove all other ids."""
    for element in chapter.select("[id]"):
        del element["id"]
    for index, heading in enumerate(chapter.select("h1, h2")):
        heading["id"] = f"{chapter_id}-{index}"
    chapter.attrs = {"id": chapter_id, "style": f"page: {chapter_id}"}


def rewrite_chapter_links(chapter: Tag, lesson_names: list[str]) -> None:
    """Point links to lessons at their chapters, and turn other relative links into plain text."""
    for link in chapter.select("a[href]"):
        target = Path(str(link["href"]).partition("#")[0])
        if target.suffix == ".html" and target.stem in lesson_names:
            link["href"] = f"#at-{target.stem}"
        elif "://" not in str(link["href"]):
            link.unwrap()


def add_figure_captions(chapter: Tag) -> None:
    """Number each image, and use its alternative text as its caption."""
    create_tag = BeautifulSoup("", "html.parser").new_tag
    lesson_number = get_title(chapter).partition(".")[0]
    for figure_number, image in enumerate(chapter.select("img.vem-figure"), start=1):
        caption = create_tag("figcaption")
        caption.append(create_tag("b", string=f"Figure {lesson_number}.{figure_number}. "))
        caption.append(str(image["alt"]))
        if int(str(image["height"])) > 1.15 * int(str(image["width"])):
            image["class"] = "tall"
        image.wrap(create_tag("figure")).append(caption)


def get_title(chapter: Tag) -> str:
    """Return the text of the first `h1` heading in `chapter`."""
    return chapter.select("h1")[0].get_text()


def format_running_head_rule(chapter: Tag) -> str:
    """Return the CSS rule that prints a chapter's title at the top of its pages."""
    title = json.dumps(get_title(chapter), ensure_ascii=False)
    return f"@page {chapter['id']} {{ @top-right {{ content: {title} }} }}"


def format_contents_entries(chapter: Tag) -> str:
    """Return a chapter's entries in the table of contents: its title and its numbered sections."""
    entries = [
        f'<a class="{heading.name}" href="#{heading["id"]}" data-page="0">'
        f"<span>{heading.decode_contents()}</span></a>"
        for heading in chapter.select("h1, h2")
        if heading.name == "h1" or heading.get_text()[0].isdigit()
    ]
    return f"<div>{''.join(entries)}</div>"


def format_font_face_rules() -> str:
    """Return a CSS `@font-face` rule for each file in `FONTS`."""
    directory = Path(matplotlib.get_data_path(), "fonts", "ttf")
    return "".join(
        f"@font-face {{ font-family: {family}; src: url({(directory / f'{file_name}.ttf').as_uri()}); "
        f"font-weight: {700 if 'bold' in style else 400}; "
        f"font-style: {'italic' if 'italic' in style else 'normal'} }}"
        for family, styles in FONTS.items()
        for file_name, style in styles.items()
    )
