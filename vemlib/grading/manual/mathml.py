"""Convert LaTeX to MathML that a browser renders natively, and that contains only allowlisted markup."""

import html
import re
import unicodedata
from contextlib import suppress
from xml.etree.ElementTree import Element, SubElement, tostring

from latex2mathml.converter import convert_to_element

ALLOWED_TAG_PATTERN = re.compile(
    r"m(i|n|o|text|space|row|style|frac|sqrt|root|sub|sup|subsup|under|over|underover|table|tr|td|enclose|phantom)"
)
ALLOWED_ATTRIBUTE_PATTERN = re.compile(
    r"accent|columnalign|displaystyle|fence|form|linebreak|linethickness|mathvariant|(min|max)size|movablelimits"
    r"|notation|[lr]space|scriptlevel|stretchy|width"
)
# Patterns that students write, each with the closest replacement that the converter supports.
LATEX_REPLACEMENTS = {
    r"\\(begin|end)\{(?:aligned|align|eqnarray|gather|gathered|multline)\*?\}": r"\\\1{align*}",
    r"\\(?:begin|end)\{equation\*?\}|\\label\{[^{}]*\}|\\nonumber|\\notag": " ",
    r"(\\\\)\[-?[\d.]+ ?[a-z]{2}\]": r"\1",
    r"(?<!\\)%": r"\\%",  # as a LaTeX comment, it would hide the rest of the line from the marker
}
# Macro definitions are rejected, because a short macro can expand without bound.
MACRO_DEFINITION_PATTERN = re.compile(r"\\(def|let|(re)?new\w+|Declare\w+)\b")
LINE_BREAK_OPERATORS = ("=", "+", "−")
FIXED_SIZE_DELIMITERS = ("‖", "|", "⟨", "⟩")  # as in LaTeX, they grow only with \left or \big


def convert_latex(latex: str, is_block: bool) -> str | None:
    """Return a block or inline MathML element as HTML, or None if `latex` cannot be converted."""
    if MACRO_DEFINITION_PATTERN.search(latex):
        return None
    for pattern, replacement in LATEX_REPLACEMENTS.items():
        latex = re.sub(pattern, replacement, latex)
    display = "block" if is_block else "inline"
    try:
        elements = [sanitize_element(element) for element in convert_to_element(latex, display=display)[0]]
    except Exception:  # the converter's errors have no common base class
        return None
    formula = Element("math", display=display)
    append_in_rows(formula, elements)
    return tostring(formula, encoding="unicode", method="html")


def append_in_rows(formula: Element, elements: list[Element]) -> None:
    """Append `elements` to `formula` in <mrow> groups, which start at spaces and at binary operators.

    A browser never breaks a line inside a formula, but the style sheet can wrap between these groups.
    """
    previous_tag = None
    for element in elements:
        is_operator = element.tag == "mo" and element.text in LINE_BREAK_OPERATORS
        is_at_space = "mspace" in (previous_tag, element.tag)
        if previous_tag is None:
            SubElement(formula, "mrow")
        elif is_at_space or (is_operator and previous_tag != "mo"):
            if is_operator:
                element.set("form", "infix")  # at the start of a row, it would be spaced as a prefix
            SubElement(formula, "mrow")
        formula[-1].append(element)
        previous_tag = element.tag


def sanitize_element(element: Element, inherited_variant: str = "") -> Element:
    """Return a deep copy of `element` with only allowlisted tags and attributes: no links, styles or colours."""
    attributes = {
        name: value for name, value in element.attrib.items() if ALLOWED_ATTRIBUTE_PATTERN.fullmatch(name)
    }
    sanitized = Element(element.tag if ALLOWED_TAG_PATTERN.fullmatch(element.tag) else "mrow", attributes)
    variant = attributes.get("mathvariant", inherited_variant)
    text = html.unescape(element.text or "")
    sanitized.text = "".join(apply_math_variant(character, variant) for character in text)
    if element.tag == "mi" and len(text) > 1:
        sanitized.set("class", "word")  # such as log, which needs space around it
    if element.tag == "mo" and text in FIXED_SIZE_DELIMITERS and "minsize" not in attributes:
        sanitized.set("stretchy", attributes.get("stretchy", "false"))
    sanitized.extend(sanitize_element(child, variant) for child in element)
    return sanitized


def apply_math_variant(character: str, variant: str) -> str:
    """Return the Unicode form of `character` in a variant such as "bold", as Chromium ignores `mathvariant`."""
    if not variant:
        return character
    base_name = re.sub(r"LATIN |GREEK |LETTER |LUNATE ", "", unicodedata.name(character, ""))
    style = variant.upper().replace("BOLD-", "BOLD ")
    for prefix in ("MATHEMATICAL ", ""):
        with suppress(KeyError):
            return unicodedata.lookup(f"{prefix}{style} {base_name}")
    return character
