"""Match the cells of a submitted notebook to the cells of the blank sheet."""

import re

from nbformat import NotebookNode

from vemlib.course.authoring.solution_regions import ANSWER_PLACEHOLDER
from vemlib.grading.notebook_reader import NotebookCell, is_code_cell


def remove_whitespace(text: str) -> str:
    return "".join(text.split())


def defines_any(cell: NotebookCell, names: tuple[str, ...]) -> bool:
    """Return whether a code cell appears to define one of `names`. It need not be valid Python."""
    name = f"({'|'.join(names)})"
    pattern = rf"^ *(def {name}\(|(\w+, *)*{name}(, *\w+)* *(: *\w+ *)?=(?!=))"
    return is_code_cell(cell) and bool(re.search(pattern, cell["source"], re.MULTILINE))


class CellMatcher:
    """Finds the cell of the blank sheet from which a submitted cell originates.

    It tries several criteria, because editors discard information: Colab drops a cell's id, and a script
    export also drops its metadata.
    """

    def __init__(self, blank_cells: list[NotebookNode], answer_names: set[str]) -> None:
        self.index_by_source: dict[str, int] = {}
        self.index_by_question: dict[str, int] = {}
        self.index_by_answer_name: dict[str, int] = {}
        for index, cell in enumerate(blank_cells):
            if cell.source != ANSWER_PLACEHOLDER:
                self.index_by_source[remove_whitespace(cell.source)] = index
            if "question" in cell.metadata:
                self.index_by_question[cell.metadata["question"]] = index
            for name in answer_names:
                if defines_any(cell, (name,)):
                    self.index_by_answer_name[name] = index
        self.index_by_prompt = {
            remove_whitespace(blank_cells[index].source.partition(ANSWER_PLACEHOLDER)[0]): index
            for index in self.index_by_question.values()
        }

    def find_blank_index(self, cell: NotebookCell) -> int | None:
        """Return the index of `cell` in the blank sheet, or None if the student added it.

        The criteria, in order: the question name in its metadata, identical source, a source that starts with
        a question's prompt, and the definition of an answer.
        """
        match cell:
            case {"metadata": {"question": str(name)}} if name in self.index_by_question:
                return self.index_by_question[name]
        source = remove_whitespace(cell["source"])
        if source in self.index_by_source:
            return self.index_by_source[source]
        for prompt, index in self.index_by_prompt.items():
            if prompt and source.startswith(prompt):
                return index
        for name, index in self.index_by_answer_name.items():
            if defines_any(cell, (name,)):
                return index
        return None
