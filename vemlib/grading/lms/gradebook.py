"""The platform-independent description of an exported gradebook."""

from dataclasses import dataclass

Table = list[list[str]]  # row 0 is the header, and all rows have the same length


@dataclass(frozen=True)
class RosterEntry:
    """One student's row in a gradebook."""

    row: int  # the index in the table
    name: str
    key: str  # the id in the platform's file names, or "" if the gradebook does not contain it
    ids: tuple[str, ...]  # every id and username, with the institution's first
    group: str = ""
    late: str = ""
    notes: tuple[str, ...] = ()
    is_test_account: bool = False  # with which an instructor previews the course
    is_locked: bool = False  # the platform does not accept a new grade


@dataclass(frozen=True)
class GradeColumn:
    """One assignment's column in a gradebook."""

    index: int
    title: str
    maximum_text: str = ""  # the maximum points as written, which shows the decimal separator
    comment_index: int | None = None  # of the column for the assignment's feedback
    accepts_points: bool = True  # as opposed to a scale, a letter or a percentage


@dataclass(frozen=True)
class Layout:
    """The students and the assignments in a gradebook."""

    entries: list[RosterEntry]
    columns: list[GradeColumn]
    separators: str  # the CSV delimiters that the platform imports, with its default first


def find_column(header: list[str], *titles: str) -> int | None:
    """Return the index in `header` of the first of the lower-case `titles` that it contains, or None."""
    normalized = [cell.strip().casefold().replace("’", "'") for cell in header]
    return next((normalized.index(title) for title in titles if title in normalized), None)


class CellReader:
    """Looks up the cells of a table by row index and column title."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._column_cache: dict[tuple[str, ...], int | None] = {}

    def get_cell(self, row: int, *titles: str) -> str:
        """Return the stripped cell of `row` under the first of `titles` that exists, or "" if none does."""
        if titles not in self._column_cache:
            self._column_cache[titles] = find_column(self._table[0], *titles)
        column_index = self._column_cache[titles]
        return "" if column_index is None else self._table[row][column_index].strip()


def drop_empty(*values: str) -> tuple[str, ...]:
    """Return the non-empty strings among `values`."""
    return tuple(value for value in values if value)
