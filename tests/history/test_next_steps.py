"""`forecast`, in Python and as a command."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

from featsmith import FeatsmithRegressor

pytestmark = pytest.mark.filterwarnings("ignore:.*(clamped|training r)")


@pytest.fixture(scope="module")
def weekly(past):
    model = FeatsmithRegressor(time="date", series="shop", horizon="7d", random_state=0)
    return model.fit(past.drop(columns="sales"), past.sales)


@pytest.fixture(scope="module")
def week(future):
    return future[future.date < "2023-12-08"].drop(columns="sales").sort_values(["shop", "date"], ignore_index=True)


def walk(times, **settings):
    rows = pd.DataFrame({"at": times, "y": 100 + np.random.default_rng(0).normal(size=len(times)).cumsum()})
    return FeatsmithRegressor(time="at", random_state=0, **settings).fit(rows[["at"]], rows.y), rows


def test_a_forecast_is_the_prediction_of_the_steps_up_to_the_horizon(weekly, past, future, week):
    found = weekly.forecast(past, future.drop(columns="sales"), coverage=0.8)
    assert list(found) == ["shop", "date", "prediction", "lower", "upper"]
    pd.testing.assert_frame_equal(found[["shop", "date"]], week[["shop", "date"]])
    np.testing.assert_array_equal(found.prediction, weekly.predict(week, history=past))
    np.testing.assert_array_equal(found[["lower", "upper"]], weekly.predict_interval(week, 0.8, history=past))


def test_the_plan_may_stand_in_the_history_or_be_one_calendar(weekly, past, week):
    pd.testing.assert_frame_equal(weekly.forecast(pd.concat([week, past])), weekly.forecast(past, week))
    calendar = week[week.shop == "shop 0"].drop(columns="shop")
    for_each = week.drop(columns="offer").merge(calendar)
    pd.testing.assert_frame_equal(weekly.forecast(past, calendar), weekly.forecast(past, for_each))


def test_polars_comes_back_with_its_types(weekly, past, week):
    with_dates = lambda rows: pl.from_pandas(rows).cast({"date": pl.Date})  # noqa: E731
    found = weekly.forecast(with_dates(past), with_dates(week))
    assert found.schema["date"] == pl.Date
    np.testing.assert_array_equal(found["prediction"], weekly.forecast(past, week).prediction)


def test_an_input_that_is_not_planned_is_named(weekly, past, week):
    with pytest.raises(ValueError, match="reads `offer` of the steps"):
        weekly.forecast(past)
    with pytest.raises(ValueError, match='no row with `offer` for 2023-12-07 and `shop` "shop 7"'):
        weekly.forecast(past, week[:-1])


def test_a_plan_that_says_two_things_is_refused(weekly, past, week):
    pd.testing.assert_frame_equal(weekly.forecast(past, pd.concat([week, week])), weekly.forecast(past, week))
    for plan in pd.concat([week, week[:1].assign(offer=0.5)]), week.rename(columns={"shop": "Shop"}):
        with pytest.raises(ValueError, match="several values of `offer` for 2023-12-0"):
            weekly.forecast(past, plan)


def test_a_planned_series_without_a_history_is_told_of(weekly, past, week):
    with pytest.warns(UserWarning, match="leaves out 1 series"):
        weekly.forecast(past, pd.concat([week, week[:7].assign(shop="new")]))


def test_a_model_that_needs_no_history_forecasts_too(past):
    model = FeatsmithRegressor(time="date", series="shop", effort=0, fixed_features=["lookup(shop)"])
    assert len(model.fit(past[["date", "shop"]], past.sales).forecast(past)) == 8


def test_twice_a_month_is_no_step():
    model, rows = walk(pd.date_range("2020-01-01", periods=101, freq="SMS"))
    with pytest.raises(ValueError, match="irregular"):
        model.forecast(rows)


def test_a_model_that_is_only_its_base_can_be_refitted():
    model, rows = walk(pd.date_range("2020-01-01", periods=300))
    assert not model.features_
    again = model.refit(rows[["at"]], 2 * rows.y)
    assert again.forecast(rows).prediction[0] == pytest.approx(rows.y.iloc[-1], rel=0.01)


def test_a_series_that_has_ended_needs_no_plan(weekly, past, week):
    ended = past[(past.shop != "shop 0") | (past.date < "2023-06-01")]
    with pytest.warns(UserWarning, match="leaves out 7 steps"):
        assert weekly.forecast(ended, week[7:]).shop.nunique() == 7
    with pytest.warns(UserWarning, match="7 of 56 rows lie more than the model's horizon"):
        assert len(weekly.forecast(ended, week)) == 56


def test_what_never_changes_in_a_series_is_carried_on_and_a_mark_is_read_past_the_horizon(past, week):
    with_region = lambda rows: rows.assign(north=1 * (rows.shop < "shop 4"))  # noqa: E731
    rows, plan = with_region(past), pd.concat([week, week[6::7].assign(date=pd.Timestamp("2023-12-08"), offer=1.0)])
    features = ["north", 'before(offer, "1d")']
    model = FeatsmithRegressor(time="date", series="shop", horizon="7d", effort=0, fixed_features=features)
    model.fit(rows.drop(columns="sales"), rows.sales)
    np.testing.assert_array_equal(model.forecast(rows, plan).prediction, model.predict(with_region(plan))[:56])


@pytest.mark.parametrize(
    ("first", "frequency", "zone", "horizon", "count"),
    [
        ("2020-01-31", "ME", None, "3mo", 3),
        ("2020-01-01", "QS", None, None, 1),
        ("2020-01-03", "7D", None, "1mo", 5),
        ("2020-01-06", "B", None, None, 1),
        ("2020-01-06", "B", None, "7d", 5),
        ("2022-09-06", "D", "Europe/Berlin", "7d", 7),
        ("2023-03-17 12:00", "h", "Europe/Berlin", "1d", 23),
        ("2023-10-20 12:00", "h", "Europe/Berlin", "1d", 25),
    ],
)
def test_the_steps_follow_the_calendar(first, frequency, zone, horizon, count):
    times = pd.date_range(first, periods=200 + count, freq=frequency, tz=zone)
    model, rows = walk(times[:200], horizon=horizon)
    assert model.forecast(rows)["at"].tolist() == times[200:].tolist()


def test_another_learner_forecasts_without_an_interval():
    model, rows = walk(pd.date_range("2020-01-01", periods=200), estimator="tree")
    with pytest.warns(UserWarning, match="bounds are NaN"):
        assert model.forecast(rows).lower.isna().all()
    found = model.forecast(rows, coverage=None)
    np.testing.assert_array_equal(found.prediction, model.predict(found[["at"]], history=rows))


def test_irregular_events_and_undated_models_are_refused(past):
    model, rows = walk(pd.Timestamp("2020") + pd.to_timedelta(np.random.default_rng(0).uniform(0, 99, 200), "D"))
    with pytest.raises(ValueError, match="irregular events"):
        model.forecast(rows)
    with pytest.raises(ValueError, match="fitted with a time"):
        FeatsmithRegressor().fit(past[["offer"]], past.sales).forecast(past)


def test_the_command_gives_the_same(command, weekly, past, week, tmp_path):
    weekly.save(tmp_path / "model.json")
    for name, rows in {"past": past, "plan": week, "both": pd.concat([past, week])}.items():
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    run = lambda line, **more: command("forecast", "model.json", *line.split(), cwd=tmp_path, **more)  # noqa: E731
    expected = weekly.forecast(past, week)
    for line in "past.csv --future plan.csv", "both.csv":
        found = pd.read_csv(io.StringIO(run(line).stdout), parse_dates=["date"])
        pd.testing.assert_frame_equal(found, expected, check_dtype=False)
    run("both.csv --out forecast.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "forecast.parquet"), expected, check_dtype=False)
    assert "reads `offer`" in run("past.csv", status=1).stderr
    run("past.csv --future plan.csv --out plan.csv", status=2)


def test_too_few_errors_for_bounds_still_give_a_forecast(command, tmp_path):
    model, rows = walk(pd.date_range("2020-01-01", periods=24, freq="MS"))
    model.save(tmp_path / "model.json")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    done = command("forecast", "model.json", "rows.csv", cwd=tmp_path)
    assert done.stdout.startswith("at,prediction\n2022-01-01,") and "has no bounds" in done.stderr
    command("forecast", "model.json", "rows.csv", "--interval", "0.9", cwd=tmp_path, status=2)
