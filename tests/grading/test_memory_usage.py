"""The memory of a group of processes, with the measures that each operating system provides."""

from types import SimpleNamespace

import psutil
import pytest

from vemlib.grading.execution import memory_usage


@pytest.mark.parametrize(
    ("full_info", "expected"),
    [({"pss": 60, "uss": 40}, 180), ({"uss": 40}, 120), ({"uss": 1}, 100), (None, 300)],
    ids=["PSS", "USS", "largest RSS", "access denied"],
)
def test_memory_is_measured_with_what_the_platform_provides(full_info, expected):
    def get_full_info():
        if full_info is None:
            raise psutil.AccessDenied
        return SimpleNamespace(**full_info)

    process = SimpleNamespace(memory_info=lambda: SimpleNamespace(rss=100), memory_full_info=get_full_info)
    assert memory_usage.measure_memory([process] * 3) == expected
