"""Synthetic house prices with an ID, a date, categories, a boolean, missing values and an irrelevant input."""

import numpy as np
import pandas as pd

DISTRICTS = {"Old Town": 1.4, "Harbour": 1.1, "Northern suburbs": 0.7, "Hills": 1.0}  # price multipliers


def make_housing_table(row_count, seed=0, missing_fraction=0.05):
    """Return a data frame of `row_count` sales, in which each size is missing with probability `missing_fraction`."""
    rng = np.random.default_rng(seed)
    days, size = rng.integers(0, 1400, row_count), rng.lognormal(4.5, 0.35, row_count).round()
    table = pd.DataFrame(
        {
            "id": np.arange(row_count) + 1,
            "sold": pd.Timestamp("2019-01-01") + pd.to_timedelta(days, "D"),
            "district": rng.choice(list(DISTRICTS), row_count),
            "kind": rng.choice(["flat", "house"], row_count),
            "size": np.where(rng.random(row_count) < missing_fraction, np.nan, size),
            "garden": rng.random(row_count) < 0.3,
            "luck": rng.normal(size=row_count).round(3),
        }
    )
    noise = rng.normal(0, np.where(table.kind == "flat", 0.05, 0.15))
    return table.assign(
        price=(2500 * size * table.district.map(DISTRICTS) * np.exp(days / 4000 + noise)).round(-2)
    )
