"""Compare models by cross-validation."""

from vemlib.comparison.result import Comparison

__all__ = ["Comparison"]
