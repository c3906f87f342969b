"""Measure the memory that a group of processes uses."""

from contextlib import suppress

import psutil


def sum_resident_memory(processes: list[psutil.Process]) -> int:
    """Return the total RSS in bytes. It is a cheap upper bound: a shared page counts in each process."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def measure_memory(processes: list[psutil.Process]) -> int:
    """Return the bytes that `processes` use together, counting a shared page at most once.

    Linux reports PSS, which divides each shared page among its processes. Windows and macOS report only
    USS, which omits shared pages, so the result is at least the largest RSS. macOS may deny access to USS.
    """
    total = largest_rss = 0
    for process in processes:
        with suppress(psutil.Error):
            rss = process.memory_info().rss
            largest_rss = max(largest_rss, rss)
            try:
                usage = process.memory_full_info()
                total += getattr(usage, "pss", usage.uss)
            except psutil.AccessDenied:
                total += rss
    return max(total, largest_rss)
