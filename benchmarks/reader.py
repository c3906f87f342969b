"""Compare the CPU time of the table reader with pandas.read_csv, on tables of increasing size.

python benchmarks/reader.py
"""

import io
import time
from functools import partial

import numpy as np
import pandas as pd
from report import print_table

from vemlib import datasets


def generate_tables():
    """Yield the description, the data frame and the CSV format options of each table."""
    rng = np.random.default_rng(0)

    def sample_frame(row_count, column_count):
        return pd.DataFrame(rng.normal(50, 10, (row_count, column_count))).add_prefix("x")

    for row_count, column_count in [(50_000, 2), (50_000, 10), (200_000, 10), (1_000, 250), (1_000, 1_000)]:
        yield (
            f"{row_count:,} × {column_count:,}, 3 decimals",
            sample_frame(row_count, column_count).round(3),
            {},
        )
    yield "50,000 × 10, 17 digits", sample_frame(50_000, 10), {}
    yield "50,000 × 10, whole numbers", sample_frame(50_000, 10).astype(int), {}
    yield "50,000 × 10, 5% gaps", sample_frame(50_000, 10).round(3).mask(rng.random((50_000, 10)) < 0.05), {}
    yield "50,000 × 10, decimal commas", sample_frame(50_000, 10).round(2), {"sep": ";", "decimal": ","}
    mixed = sample_frame(50_000, 7).round(2)
    mixed["town"] = rng.choice(["Leeds", "York", "Hull"], 50_000)
    mixed["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1500, size=50_000), "D")
    mixed["price"] = [f"${price:,.2f}" for price in rng.uniform(500, 5000, 50_000)]
    yield "50,000 × 10, with towns, dates and prices, which pandas leaves as text", mixed, {}


def measure_cpu_seconds(read, content):
    """Return the minimum CPU seconds of five calls of `read` on the bytes `content`."""
    seconds = []
    for _ in range(5):
        start = time.process_time()
        read(io.BytesIO(content))
        seconds.append(time.process_time() - start)
    return min(seconds)


if __name__ == "__main__":
    rows = []
    for name, frame, options in generate_tables():
        content = frame.to_csv(index=False, **options).encode()
        vemlib_seconds = measure_cpu_seconds(datasets.read_frame, content)
        pandas_seconds = measure_cpu_seconds(partial(pd.read_csv, **options), content)
        rows.append(
            [
                name,
                f"{vemlib_seconds:.3f} s",
                f"{pandas_seconds:.3f} s",
                f"{vemlib_seconds / pandas_seconds:.1f}×",
            ]
        )
    print_table("Reading a table", ["Rows × columns", "read_frame", "pandas.read_csv", "Ratio"], rows)
