"""With or without a time, no term may hold only for past dates."""

import numpy as np
import pandas as pd
import pytest

from featsmith import FeatsmithRegressor

pytestmark = pytest.mark.filterwarnings("ignore:.*(clamped|training rows|no feature helped|lack their history)")


@pytest.mark.parametrize("time", [None, "date"])
def test_a_passing_episode_is_not_carried_into_later_dates(time):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=3000, freq="h"), "x": rng.normal(size=3000)})
    rows["y"] = rows.x + rng.normal(0, 0.3, 3000) + 8.0 * ((rows.index // 100) == 23)
    model = FeatsmithRegressor(time=time, random_state=0).fit(rows[["date", "x"]][:2400], rows.y[:2400])
    assert np.abs(model.predict(rows[["date", "x"]], history=rows if time else None) - rows.y)[2600:].mean() < 0.7
    if time:
        assert not any("days" in one.formula and one.kind != "formula" for one in model.features_)


def test_a_steady_trend_is_kept():
    rng = np.random.default_rng(0)
    dates = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=1000)})
    y = np.arange(1000) / 100 - 5 + rng.normal(0, 0.3, 1000)
    assert FeatsmithRegressor(random_state=0).fit(dates[:900], y[:900]).predict(dates[900:]).min() > 3.7


@pytest.mark.parametrize(
    ("step", "part", "ends"),
    [
        ("D", "yearday", ["2030-12-31", "2031-01-01"]),
        ("7min", "time_of_day", ["2020-01-05 23:59", "2020-01-06 00:01"]),
    ],
)
def test_the_day_of_the_year_and_the_time_of_day_are_cycles(step, part, ends):
    dates = pd.Series(pd.date_range("2020-01-01", periods=1500, freq=step))
    turn = dates.dt.day_of_year / 365.25 if step == "D" else (dates.dt.hour + dates.dt.minute / 60) / 24
    truth = np.sin(2 * np.pi * turn) + np.sin(6 * np.pi * turn)
    y = truth + np.random.default_rng(0).normal(0, 0.2, 1500)
    model = FeatsmithRegressor(random_state=0).fit(dates.to_frame("date"), y)
    assert f"{part}(date)" in model.features_[0].formula
    assert model.score(dates.to_frame("date"), truth) > 0.98
    before, after = model.predict(pd.DataFrame({"date": pd.to_datetime(ends)}))
    assert abs(before - after) < 0.15


def test_an_episode_is_not_taken_for_a_season():
    rng = np.random.default_rng(0)
    dates = pd.DataFrame({"date": pd.date_range("2020-01-01", "2022-12-31").repeat(5)})
    y = rng.normal(0, 0.3, len(dates)) + 5.0 * dates.date.between("2021-03-05", "2021-03-25")
    later = pd.DataFrame({"date": pd.date_range("2023-01-01", "2023-12-31")})
    assert np.ptp(FeatsmithRegressor(random_state=0).fit(dates, y).predict(later)) < 0.3
