"""Times that came as periods or as a spreadsheet's day counts."""

import numpy as np
import pandas as pd
import pytest
from runtimes import TYPED, run_numpy
from specimens import assert_agrees

from featsmith import FeatsmithRegressor


def fit(X):
    parts = ['days(date, "2020-01-01")', "month(date)", "weekday(date)", "is_missing(date)"]
    y = np.random.default_rng(0).normal(0, 3, len(X))
    return FeatsmithRegressor(effort=0, cv=2, n_jobs=1, clip=False, fixed_features=parts).fit(X, y)


@pytest.mark.parametrize("frequency", ["M", "Q", "W"])
def test_periods_match(runtime, frequency):
    periods = pd.Series([*pd.period_range("2019-11", periods=20, freq=frequency), None], dtype=f"period[{frequency}]")
    texts = pd.DataFrame({"date": periods.astype(str).where(periods.notna())})
    model = fit(texts)
    assert_agrees(runtime, model, pd.DataFrame({"date": periods.dt.start_time}))
    if runtime not in TYPED:
        assert_agrees(runtime, model, texts)
    if runtime is run_numpy:
        assert_agrees(runtime, fit(periods.to_frame("date")), periods.to_frame("date"))


def test_day_counts_match(runtime):
    X = pd.DataFrame({"date": [*(43_800 + 37.3 * np.arange(20)), 20_000.25, 0, np.nan]})
    assert_agrees(runtime, fit(X), X)
