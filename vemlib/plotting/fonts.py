"""Select fonts for a static image with text in any script. matplotlib's default has no Chinese or Japanese."""

from functools import cache
from typing import NamedTuple

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from vemlib.plotting.figure_spec import Picture

DEFAULT_FAMILY = "DejaVu Sans"


class FontSelection(NamedTuple):
    """Font families in fallback order, and whether together they have a glyph for every character."""

    families: list[str]
    is_complete: bool


def select_fonts(picture: Picture) -> FontSelection:
    """Return the installed font families that are needed to draw the text of `picture`."""
    required = {ord(character) for character in _collect_text(picture) if character.isprintable()}
    missing = required - _load_code_points(DEFAULT_FAMILY)
    families = [DEFAULT_FAMILY]
    if missing:
        for family in _rank_installed_families(missing):
            if missing & _load_code_points(family):
                families.append(family)
                missing -= _load_code_points(family)
    return FontSelection(families, is_complete=not missing)


def _collect_text(picture: Picture) -> str:
    """Return the picture's sentence, panel titles, axis labels and explicit tick labels, concatenated."""
    texts = [picture.sentence]
    for panel in picture.panels:
        texts.append(panel.title)
        for axis in (panel.x, panel.y):
            texts += [axis.label, *(axis.ticks or {}).values()]
    return "".join(texts)


def _rank_installed_families(code_points: set[int]) -> list[str]:
    """Return the installed families, those that cover most of `code_points` first. Sans-serif breaks ties."""
    names = {font.name for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name}
    return sorted(
        names, key=lambda name: (-len(code_points & _load_code_points(name)), "Sans" not in name, name)
    )


@cache
def _load_code_points(family: str) -> frozenset[int]:
    """Return the Unicode code points for which a font family has glyphs."""
    path = font_manager.findfont(font_manager.FontProperties(family=[family]))
    return frozenset(FT2Font(path).get_charmap())
