"""Parse dates in common formats, such as 2024-01-31, 31/01/2024, 1/31/24 2:30 PM and 31 Jan 2024."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MONTH_ABBREVIATION = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
MONTH = f"{MONTH_ABBREVIATION}[a-z]*"
DAY = r"\d\d?(?:st|nd|rd|th)?"
DATE_PATTERNS = [
    r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?",
    r"\d\d?(?:[-/]|\. ?)\d\d?(?:[-/]|\. ?)\d{4}",
    # This excludes 1.2.10, which is a version number, and 24-01-15, which may begin with the year.
    r"\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d",
    rf"{DAY}[-/. ]*{MONTH}[-/., ]*(?:\d\d)?\d\d",
    rf"{MONTH}[-/. ]+(?:{DAY}[-/, ]+)?\d{{4}}",
    r"(?:1[6-9]|20)\d\d[-/]\d\d|\d\d?/(?:19|20)\d\d",
]
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?: ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))?"
DATETIME = re.compile(
    rf"{WEEKDAY}(?P<date>{'|'.join(DATE_PATTERNS)})(?:(?:T|,? +)(?P<time>{TIME}))?", re.IGNORECASE
)
DAY_AND_MONTH = re.compile(r"(?P<first>\d\d?)(?P<separator>[-/.]) ?(?P<second>\d\d?)[-/.]")
DATE_TOKEN = re.compile(rf"\d+|{MONTH_ABBREVIATION}", re.IGNORECASE)

UNAMBIGUOUS_FORMATS = ["%Y %m %d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %Y", "%Y %m", "%m %Y"]
DAY_FIRST_FORMATS = ["%d %m %Y", "%d %m %y"]
MONTH_FIRST_FORMATS = ["%m %d %Y", "%m %d %y"]


class DateOrder(NamedTuple):
    """The inferred order of day and month in a column of dates."""

    dayfirst: bool | None  # None if no date begins with a numeric day and month
    is_certain: bool


def parse_dates(cells: Sequence[str], dayfirst: bool) -> np.ndarray:
    """Return `cells` as datetime64, with NaT for each invalid date. Convert times with a time zone to UTC."""
    import pandas as pd

    parts = [match.groups("") if (match := DATETIME.fullmatch(cell)) else ("", "") for cell in cells]
    # With separators and month names normalised, a few formats cover all of DATE_PATTERNS.
    normalised = np.array([" ".join(DATE_TOKEN.findall(date)) for date, _ in parts], dtype=object)
    values = np.full(len(cells), np.datetime64("NaT", "us"))
    for date_format in UNAMBIGUOUS_FORMATS + (DAY_FIRST_FORMATS if dayfirst else MONTH_FIRST_FORMATS):
        unparsed = np.isnat(values) & (normalised != "")
        if unparsed.any():
            parsed = pd.to_datetime(normalised[unparsed], format=date_format, errors="coerce")
            values[unparsed] = parsed.to_numpy()
    times = [time for _, time in parts]
    return values + _parse_times(times) if any(times) else values


def _parse_times(times: Sequence[str]) -> np.ndarray:
    """Return each time of day as a timedelta64 from midnight UTC. An empty string gives zero."""
    import pandas as pd

    timestamps = [f"1970-01-01 {time or '00:00'}" for time in times]
    parsed = pd.to_datetime(timestamps, format="mixed", utc=True, errors="coerce").tz_localize(None)
    return parsed.as_unit("us").to_numpy() - np.datetime64(0, "us")


def are_year_ranges(cells: Sequence[str]) -> bool:
    """Return whether every cell is two consecutive years, such as 2010-11, rather than a year and a month."""
    return all(
        len(cell) == 7 and cell[:4].isdecimal() and cell[5:] == str(int(cell[:4]) + 1)[2:] for cell in cells
    )


def infer_date_order(cells: Sequence[str]) -> DateOrder:
    """Infer whether the day precedes the month, from the dates in which one of the two exceeds 12."""
    matches = _match_day_and_month(cells)
    if not matches:
        return DateOrder(None, is_certain=True)
    day_first_count = sum(int(match["first"]) > 12 for match in matches)
    month_first_count = sum(int(match["second"]) > 12 for match in matches)
    if day_first_count or month_first_count:
        return DateOrder(day_first_count >= month_first_count, is_certain=True)
    # Locales that separate with dots put the day first, and the order is irrelevant in 03/03/2024.
    is_certain = all(
        match["separator"] == "." or int(match["first"]) == int(match["second"]) for match in matches
    )
    return DateOrder(True, is_certain)


def _match_day_and_month(cells: Sequence[str]) -> list[re.Match[str]]:
    """Return a match of DAY_AND_MONTH for each date that begins with a numeric day and month, in any order."""
    dates = [match["date"] for cell in cells if (match := DATETIME.fullmatch(cell))]
    return [match for date in dates if (match := DAY_AND_MONTH.match(date))]
