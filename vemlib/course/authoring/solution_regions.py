"""Remove solutions, hidden tests and rubrics from a cell. They are delimited by nbgrader-style markers."""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass

from vemlib.course.authoring import statements

SOLUTION = "SOLUTION"
HIDDEN_TESTS = "HIDDEN TESTS"
RUBRIC = "RUBRIC"
ANSWER_PLACEHOLDER = "*Your answer here.*"
# Grading removes this line from submissions by its text, so a new wording must still remove the old one.
ANSWER_INSTRUCTIONS = (
    "**To write an answer in words,** click its cell once and press Enter. When the cursor blinks, "
    'select the line "Your answer here" and type over it. Then press Shift+Enter. '
    "Do not type while there is no cursor: the keys are then shortcuts that change or delete cells."
)
MARKER_PATTERN = re.compile(r"(\s*)#+\s*(BEGIN|END) (SOLUTION|HIDDEN TESTS|RUBRIC)\s*")
# A mistyped marker would leak the solution to students, so any line that resembles a marker is an error.
MISTYPED_MARKER_PATTERN = re.compile(
    r"#\s*(BEGIN|START|END)[\s_-]*(SOL|HID|RUB)|^\s*(BEGIN|END) (SOL|HID|RUB)", re.IGNORECASE
)


@dataclass(frozen=True)
class Region:
    """The lines of a cell from a BEGIN marker to its END marker."""

    kind: str  # SOLUTION, HIDDEN_TESTS or RUBRIC
    begin_line_index: int  # the index of the BEGIN marker's line
    end_line_index: int  # the index of the END marker's line
    indent: str  # the whitespace before the BEGIN marker


def find_regions(text: str) -> list[Region]:
    """Return the marked regions of a cell, or raise `ValueError` if a marker is malformed or unpaired."""
    regions = []
    open_region = None
    for index, line in enumerate(text.split("\n")):
        marker = MARKER_PATTERN.fullmatch(line)
        if not marker:
            if MISTYPED_MARKER_PATTERN.search(line):
                raise ValueError(
                    f"`{line.strip()}` is not a marker such as `### BEGIN SOLUTION` on its own line"
                )
            continue
        indent, keyword, kind = marker.groups()
        if keyword == "BEGIN" and open_region is None:
            open_region = Region(kind, index, index, indent)
        elif keyword == "END" and open_region and open_region.kind == kind:
            regions.append(Region(kind, open_region.begin_line_index, index, open_region.indent))
            open_region = None
        else:
            raise ValueError(f"`{line.strip()}` is unexpected: markers must be paired, and cannot be nested")
    if open_region:
        raise ValueError(f"`### BEGIN {open_region.kind}` has no `### END {open_region.kind}` in its cell")
    return regions


def strip_code_solutions(code: str, answer_names: Collection[str] = ()) -> str:
    """Return the students' version of a code cell, with placeholders instead of its marked regions.

    The result runs without an error, and leaves the variables in `answer_names` unanswered.
    """
    lines = code.split("\n")
    for region in reversed(find_regions(code)):
        if region.kind == SOLUTION:
            replacement = ["# YOUR CODE HERE", *create_placeholders(code, region, answer_names)]
        elif region.indent:
            replacement = ["pass  # more tests run here when your work is marked"]
        else:
            replacement = []
        lines[region.begin_line_index : region.end_line_index + 1] = [
            region.indent + line for line in replacement
        ]
    return "\n".join(lines).strip("\n")


def strip_text_solutions(text: str) -> str:
    """Return the students' version of a Markdown or raw cell, with a placeholder for each solution."""
    lines = text.split("\n")
    for region in reversed(find_regions(text)):
        lines[region.begin_line_index : region.end_line_index + 1] = (
            [ANSWER_PLACEHOLDER] if region.kind == SOLUTION else []
        )
    return "\n".join(lines).strip("\n")


def strip_markers(text: str) -> str:
    """Return a Markdown cell with its solution, but without the markers, which would render as headings."""
    lines = text.split("\n")
    for region in find_regions(text):
        lines[region.begin_line_index] = "\n**Rubric**\n" if region.kind == RUBRIC else ""
        lines[region.end_line_index] = ""
    return "\n".join(lines).strip("\n")


def extract_region_text(text: str, kind: str) -> str:
    """Return the contents of a cell's regions of one `kind`, without markers and separated by blank lines."""
    lines = text.split("\n")
    regions = [region for region in find_regions(text) if region.kind == kind]
    return "\n\n".join(
        "\n".join(lines[region.begin_line_index + 1 : region.end_line_index]) for region in regions
    )


def create_placeholders(code: str, region: Region, answer_names: Collection[str]) -> list[str]:
    """Return the unindented lines that replace the solution `region` of the cell `code`."""
    module = ast.Module(statements.parse_cell(code), [])
    region_statements = find_region_statements(module, region)
    if is_inside_function(region_statements, module):
        return ["raise NotImplementedError"]
    bound_answers = [name for name in find_outermost_bindings(region_statements) if name in answer_names]
    if bound_answers:
        return [f"{name} = ..." for name in bound_answers]
    return ["..."] if region.indent else []  # an indented block cannot be empty


def find_region_statements(module: ast.Module, region: Region) -> list[ast.stmt]:
    """Return the statements of `module`, at any depth, that start between the markers of `region`."""
    all_statements = [node for top in module.body for node in ast.walk(top) if isinstance(node, ast.stmt)]
    return [
        node for node in all_statements if region.begin_line_index < node.lineno - 1 < region.end_line_index
    ]


def is_inside_function(region_statements: list[ast.stmt], module: ast.Module) -> bool:
    """Return whether any of `region_statements` is in a function whose `def` line is outside the region."""
    outer_functions = [
        node
        for node in ast.walk(module)
        if isinstance(node, ast.FunctionDef) and node not in region_statements
    ]
    return any(node in region_statements for function in outer_functions for node in ast.walk(function))


def find_outermost_bindings(region_statements: list[ast.stmt]) -> list[str]:
    """Return the distinct names bound by those statements that are indented like the first one."""
    outermost = [node for node in region_statements if node.col_offset == region_statements[0].col_offset]
    return list(dict.fromkeys(name for node in outermost for name in statements.find_bound_names(node)))
