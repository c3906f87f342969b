"""Inspect a fitted model: its calibration, its feature importance, and a text summary."""
