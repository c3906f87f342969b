"""Render the cells of an answer as HTML, escaping everything that the student wrote."""

import re
from collections.abc import Callable
from html import escape
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from vemlib.grading.manual.mathml import convert_latex
from vemlib.grading.models import AnswerCell

# A formula cannot contain a blank line, so an unmatched dollar sign affects at most one paragraph.
FORMULA_BODY = r"(?:[^\\\n]|\\.|\n(?![ \t]*\n)){1,4000}?"
FORMULA_PATTERN = re.compile(
    rf"""(?P<backticks>`+)(?!`).{{1,4000}}?(?P=backticks) | \\\$
    | \$\$(?P<dollars>{FORMULA_BODY})\$\$ | \\?\\\[(?P<brackets>{FORMULA_BODY})\\?\\\]
    | (?P<environment>\\begin\{{(?P<name>[a-zA-Z]+\*?)\}}{FORMULA_BODY}\\end\{{(?P=name)\}})
    | \$(?P<dollar>{FORMULA_BODY})\$ | \\?\\\((?P<parentheses>{FORMULA_BODY})\\?\\\)
    | \ue000""",
    re.VERBOSE | re.DOTALL,
)
PLACEHOLDER_PATTERN = re.compile("\ue000([0-9]+)\ue001")  # a formula's index, between private-use characters
IMAGE_URL_PATTERN = re.compile(r"data:image/(png|jpeg|gif|webp|svg\+xml);base64,[A-Za-z0-9+/=\s]+")


def render_cells(cells: list[AnswerCell]) -> str:
    """Return the HTML of the cells and their outputs."""
    parts = []
    for cell in cells:
        if cell["kind"] == "markdown":
            parts.append(render_markdown(cell["source"], cell.get("pictures")))
        else:
            parts.append(f"<pre>{escape(cell['source'])}</pre>")
        for output in cell.get("outputs", []):
            if "picture" in output:
                parts.append(render_image(output["picture"]))
            else:
                parts.append(f"<pre><samp>{escape(output.get('text', ''))}</samp></pre>")
    return "\n".join(parts)


def render_image(url: str) -> str:
    """Return an <img> element if `url` is the data URL of an image, and otherwise a notice."""
    if IMAGE_URL_PATTERN.fullmatch(url):
        return f'<img src="{url}" alt="A picture in the answer">'
    return '<span class="unrendered">[a picture that is not in the notebook]</span>'


def render_formula(match: re.Match[str]) -> str:
    """Return the MathML for a match of `FORMULA_PATTERN`, or its escaped source if it cannot be converted."""
    block_latex = match["dollars"] or match["brackets"] or match["environment"]
    latex = block_latex or match["dollar"] or match["parentheses"] or ""
    mathml = convert_latex(latex, is_block=bool(block_latex))
    return mathml or f'<code class="unrendered">{escape(match[0])}</code>'


def render_markdown(source: str, attachments: dict[str, str] | None = None) -> str:
    """Render Markdown with formulas. HTML and links appear as text, and an image loads only from a data URL.

    `attachments` has the data URL of each attached image. Those that `source` does not use are appended.
    """
    return MarkdownRenderer(attachments or {}).render(source)


def parse_attachment_name(reference: str) -> str:
    """Return the file name in a Markdown image URL such as `attachment:my%20plot.png`."""
    return unquote(reference).removeprefix("attachment:")


class MarkdownRenderer:
    """Renders one Markdown document.

    As in Jupyter, formulas are replaced with placeholders before parsing. Otherwise a line of a formula that
    starts with a minus sign would become a list item.
    """

    def __init__(self, attachments: dict[str, str]) -> None:
        self.attachments = {parse_attachment_name(name): url for name, url in attachments.items()}
        self.unused_attachments = dict(self.attachments)
        self.formulas: list[re.Match[str]] = []

    def render(self, source: str) -> str:
        """Return the HTML of `source`, followed by the attachments that it does not use."""
        rules: dict[str, Callable[[Token], str]] = {
            "text": lambda token: self._restore_formulas(token.content, render_formula),
            "code_inline": lambda token: f"<code>{self._render_verbatim(token)}</code>",
            "code_block": lambda token: f"<pre>{self._render_verbatim(token)}</pre>",
            "fence": lambda token: f"<pre>{self._render_verbatim(token)}</pre>",
            "image": self._render_image_token,
        }
        parser = MarkdownIt("js-default", {"html": False}).disable(["link", "autolink", "reference"])
        for name, rule in rules.items():
            parser.add_render_rule(name, lambda _, tokens, index, *rest, rule=rule: rule(tokens[index]))
        html = parser.render(FORMULA_PATTERN.sub(self._replace_with_placeholder, source))
        return html + "".join(map(render_image, self.unused_attachments.values()))

    def _replace_with_placeholder(self, match: re.Match[str]) -> str:
        """Record a formula and return its placeholder. Code spans and escaped dollar signs are unchanged."""
        if match["backticks"] or match[0] == r"\$":
            return match[0]
        self.formulas.append(match)
        return f"\ue000{len(self.formulas) - 1}\ue001"

    def _restore_formulas(self, text: str, render: Callable[[re.Match[str]], str]) -> str:
        """Escape `text`, and replace each placeholder with the result of `render` for its formula."""

        def replace_placeholder(placeholder: re.Match[str]) -> str:
            index = int(placeholder[1])
            return render(self.formulas[index]) if index < len(self.formulas) else ""

        return PLACEHOLDER_PATTERN.sub(replace_placeholder, escape(text))

    def _render_verbatim(self, token: Token) -> str:
        """Return the escaped content of `token`, with its formulas as they were typed."""
        return self._restore_formulas(token.content, lambda formula: escape(formula[0]))

    def _render_image_token(self, token: Token) -> str:
        name = parse_attachment_name(str(token.attrs["src"]))
        self.unused_attachments.pop(name, None)
        return render_image(self.attachments.get(name, name))
