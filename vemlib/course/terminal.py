"""Convert a kernel's terminal output to plain text."""

import re

ESCAPE_SEQUENCE = re.compile(
    r"""
    \x1b\[ [0-?]* [ -/]* [@-~]               # a control sequence: colour, cursor movement
    | \x1b\] [^\x07\x1b]* (\x07 | \x1b\\)    # an operating system command: hyperlink, window title
    | \x1b
    """,
    re.VERBOSE,
)


def strip_escape_sequences(text: str) -> str:
    """Return `text` without ANSI escape sequences."""
    return ESCAPE_SEQUENCE.sub("", text)
