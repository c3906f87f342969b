"""Check students' answers, validate their sheets, and build the course's notebooks.

Students' completed sheets and instructors' own sheets import the names below, so these must not change.
"""

from vemlib.course.assertions import choose, compare, expect
from vemlib.course.check_runner import CheckFailed, check

__all__ = ["CheckFailed", "check", "choose", "compare", "expect"]
