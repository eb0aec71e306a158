"""A table just long enough to be searched by a sample."""

import numpy as np
import pandas as pd
import pytest

ROWS = 75_000


@pytest.fixture(scope="session")
def long():
    """Three numbers, a shop, and a target of each kind. The last rows hold what a sample is likely to miss."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 2, (ROWS, 3)), columns=["a", "b", "c"])
    shop = rng.integers(3000, size=ROWS)
    table["shop"] = np.char.add("s", shop.astype(str))
    table.loc[ROWS - 40 :, "shop"] = [f"new{i}" for i in range(40)]
    table.loc[ROWS - 1, "c"] = np.nan
    signal = 4 * table.a / table.b
    table["y"] = signal + rng.normal(size=3000)[shop] + rng.normal(0, 1, ROWS)
    table["count"] = rng.poisson(np.exp(signal / 4))
    table["two"] = np.where(signal + rng.logistic(size=ROWS) > 4, "yes", "no")
    table["three"] = np.digitize(signal + table.c.fillna(1) + rng.logistic(size=ROWS), [5, 7])
    return table


@pytest.fixture(scope="session")
def X(long):
    return long[["a", "b", "c", "shop"]]
