"""Synthetic data generators, bundled real data sets, and a reader for your own tables. Nothing is downloaded."""

from vemlib.datasets.real import SO2_INPUTS, engel, motorcycle, penguins, so2
from vemlib.datasets.synthetic import Synthetic, goldberg, sine, ten_points, williams, yuan_wahba
from vemlib.io.dataset import Dataset
from vemlib.io.parsed_table import Table
from vemlib.io.reader import read_csv, read_frame, read_table

__all__ = [
    "SO2_INPUTS",
    "Dataset",
    "Synthetic",
    "Table",
    "engel",
    "goldberg",
    "motorcycle",
    "penguins",
    "read_csv",
    "read_frame",
    "read_table",
    "sine",
    "so2",
    "ten_points",
    "williams",
    "yuan_wahba",
]
