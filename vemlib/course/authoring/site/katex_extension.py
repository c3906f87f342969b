"""A Sphinx extension that renders formulas with KaTeX during the build, so that pages need no script for them."""

import atexit
import json
import re
import subprocess
from functools import cache
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging

from vemlib.course.authoring.site.paths import ASSET_DIRECTORY


@cache
def get_katex_process() -> subprocess.Popen[str]:
    """Return the Node.js process that renders formulas, and start it on first use."""
    command = ["node", str(ASSET_DIRECTORY / "typeset.js")]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
    atexit.register(process.communicate)
    return process


def render_math_node(translator: Any, node: nodes.Element) -> None:
    """Append a formula's HTML to the page, or log a warning if KaTeX cannot parse it."""
    process = get_katex_process()
    assert process.stdin and process.stdout
    print(json.dumps([node.astext(), isinstance(node, nodes.math_block)]), file=process.stdin, flush=True)
    reply = json.loads(process.stdout.readline())
    if "error" in reply:
        logging.getLogger(__name__).warning(reply["error"], location=node)
    translator.body.append(reply.get("html", ""))
    raise nodes.SkipNode


def move_punctuation_into_formulas(_: Sphinx, page: nodes.document) -> None:
    """Move punctuation that follows a formula into it, so that it cannot wrap to the next line."""
    for formula in list(page.findall(nodes.math)):
        following = formula.next_node(descend=False, siblings=True)
        if isinstance(following, nodes.Text) and re.match(r"[.,;:?]", following):
            formula[:] = [nodes.Text(rf"{formula.astext()}\mathclose{{\text{{{following[0]}}}}}")]
            siblings = formula.parent
            siblings[siblings.index(formula) + 1] = nodes.Text(following[1:])


def setup(app: Sphinx) -> None:
    """Register the extension. Sphinx calls this."""
    app.connect("doctree-read", move_punctuation_into_formulas)
    app.add_html_math_renderer("katex", (render_math_node, None), (render_math_node, None))
