"""Rewrite the links in the clone's Markdown for the site."""

import posixpath
import re
from collections.abc import Collection

from vemlib.course.authoring.site.paths import DOWNLOAD_DIRECTORY_NAME, ROOT

RELATIVE_LINK = re.compile(r"(?<!!)\[([^\[\]]+)\]\(([^():#\s]+)(#[^)\s]*)?\)")
FRONT_PAGE = "index.md"  # made from the README


def rewrite_links(text: str, page: str, pages: Collection[str], downloads: Collection[str]) -> str:
    """Return `text`, the Markdown of the file `page`, with its relative links pointing into the site.

    All paths are relative to the clone's root. A link to a file that is in neither `pages` nor `downloads`,
    such as a solution, becomes plain text.
    """

    def rewrite_link(link: re.Match[str]) -> str:
        label, relative_target, fragment = link.groups("")
        target = posixpath.normpath(posixpath.join(posixpath.dirname(page), relative_target))
        if target == "README.md":
            return f"[{label}]({get_root_prefix(page)}{FRONT_PAGE}{fragment})"
        if target in pages or not (ROOT / target).exists():  # Sphinx reports a broken link
            return link[0]
        return format_download_link(label, target, page) if target in downloads else label

    return RELATIVE_LINK.sub(rewrite_link, text)


def format_download_link(label: str, target: str, page: str) -> str:
    """Return the HTML of a link on `page` that downloads the file `target`."""
    return f'<a download href="{get_root_prefix(page)}{DOWNLOAD_DIRECTORY_NAME}/{target}">{label}</a>'


def get_root_prefix(page: str) -> str:
    """Return the relative path from `page` to the site's root, so that the site works under any URL."""
    return "../" * page.count("/")
