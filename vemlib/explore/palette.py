"""The course's colours, based on the Okabe–Ito palette for colour-blind readers. Each has one meaning."""

from vemlib.plotting.palette import ACCENT, CYCLE, DATA, FIT, MUTED, OTHER, SKY, TEST, TRUTH
from vemlib.plotting.palette import DARK_THEME_COLOURS as DARK_THEME_COLOURS

__all__ = ["ACCENT", "CYCLE", "DATA", "FIT", "MUTED", "OTHER", "SKY", "TEST", "TRUTH"]
