"""A table of every kind of column, and a model of it."""

import warnings

import numpy as np
import pandas as pd
import pytest

import featsmith


@pytest.fixture(autouse=True)
def _odd_rows_are_expected():
    warnings.filterwarnings(
        "ignore", message=".*(clamped|(unseen|gaps) in training|outside its training range|no feature h|was stopped).*"
    )


def draw(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "debt": rng.lognormal(1, 0.5, rows),
            "income": rng.lognormal(2, 0.5, rows),
            "trend": rng.normal(0, 1, rows),
            "calls": rng.integers(0, 7, rows),
            "flag": rng.integers(0, 2, rows),
            "shop": rng.choice(["north", "south", "east"], rows),
            "day": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 700, rows), unit="D"),
        }
    )
    signal = 2 * np.tanh(X.debt / X.income) + np.sin(2 * X.trend) + 0.3 * X.calls + (X.shop == "east") + 0.5 * X.flag
    return X, (signal + rng.normal(0, 0.3, rows)).rename("y")


@pytest.fixture(scope="session")
def shops():
    """Draws so many rows and their target."""
    return draw


@pytest.fixture(scope="session")
def searched():
    return featsmith.FeatsmithRegressor(link="identity", random_state=0).fit(*draw(1500))
