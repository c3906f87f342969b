"""Split the text of a code cell into Python statements."""

import ast
import re
from functools import lru_cache

from IPython.core.inputtransformer2 import TransformerManager

# These cell magics only wrap the execution of their cell, so its statements are treated like any others.
WRAPPER_MAGIC_PATTERN = re.compile(r"\A(\s*%%(time|capture|prun|debug)\b.*)+")
# An answer may depend on these magics. All others are ignored: they install, debug, reset or run a shell.
ENABLED_MAGICS = {
    "time",
    "timeit",
    "prun",
    "capture",
    "run",
    "writefile",
    "file",
    "cd",
    "pwd",
    "env",
    "set_env",
    "pylab",
}


def parse_cell(code: str) -> list[ast.stmt]:
    """Return the statements of a cell, with magics converted to calls, or raise `SyntaxError`."""
    try:
        return ast.parse(TransformerManager().transform_cell(WRAPPER_MAGIC_PATTERN.sub("", code))).body
    except SyntaxError:
        if is_automagic(code):
            return parse_cell(f"%{code.strip()}")
        raise
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error)) from None


def is_automagic(code: str) -> bool:
    """Return whether a cell is one line that calls a magic without its `%`, such as `run helper.py`."""
    match = re.fullmatch(r"(\w+) +[^=,\s].*", code.strip())
    return match is not None and match[1] in ENABLED_MAGICS


@lru_cache(maxsize=1024)  # most cells are unedited, and so identical in all submissions
def split_statements(code: str) -> tuple[str, ...]:
    """Return each statement of a cell as normalized source code, so that comments and layout do not matter."""
    try:
        return tuple(ast.unparse(statement) for statement in parse_cell(code))
    except RecursionError as error:
        raise SyntaxError(str(error)) from None


def is_check(statement: str) -> bool:
    """Return whether a statement, as `split_statements` returns it, runs a check."""
    return bool(re.match(r"@(\w+\.)*check\n|(\w+\.)*check\(", statement))


def find_bound_names(node: ast.AST) -> list[str]:
    """Return the names that a statement binds in the notebook's global namespace."""
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return [node.name]
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        return [node.id]
    if isinstance(node, ast.alias):
        return [node.asname or node.name]
    return [name for child in ast.iter_child_nodes(node) for name in find_bound_names(child)]
