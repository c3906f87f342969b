"""Learn and teach how a regression model can know its own uncertainty."""

from vemlib import baselines, datasets, polynomial, predictive, scores
from vemlib.comparison.cross_validation import compare
from vemlib.fitting import CollapseWarning, fit, learn
from vemlib.result import Fit

__version__ = "0.2.0"

__all__ = [
    "CollapseWarning",
    "Fit",
    "baselines",
    "compare",
    "datasets",
    "fit",
    "learn",
    "polynomial",
    "predictive",
    "scores",
]
