"""Components that many pictures share: data sets and their axes, predictive bands, and learning curves."""

from vemlib.explore.history import History
from vemlib.explore.history import iterate_runs_together as iterate_runs_together
from vemlib.explore.scene import DATA_SETS as DATA_SETS
from vemlib.explore.scene import TEST_POINT_COUNT as TEST_POINT_COUNT
from vemlib.explore.scene import Scene, points
from vemlib.plotting.primitives import axis_for, bands, calibration_panel, contours, share_axis, true_line

__all__ = [
    "History",
    "Scene",
    "axis_for",
    "bands",
    "calibration_panel",
    "contours",
    "points",
    "share_axis",
    "true_line",
]
