"""Exports work out history variables as the engine does."""

import sqlite3
import warnings

import calendars
import numpy as np
import pandas as pd
import pytest
import runtimes

from featsmith import FeatsmithClassifier, FeatsmithRegressor

pytestmark = pytest.mark.filterwarnings("ignore:.*(lack their history|training rows|scores better|takes? .* inputs)")

WINDOWS = [f'window_{statistic}(`the y`, "SPAN")' for statistic in ("mean", "sum", "min", "max", "std")]
FORMULAS = ['lag(`the y`, "SPAN")', 'x - lag(x, "SPAN")', *WINDOWS, 'window_count("SPAN")', "since_previous()"]
FORMULAS += ['lag_with_growth(`the y`, "SPAN")', 'before(x, "SPAN")', 'after(key == "a", "SPAN")', "since_previous(x)"]
RUNTIMES = ["duckdb", "sqlite", "postgresql", "spark", "numpy", "polars"]
STEPS = {"days": ("D", "3d", "2d"), "hours": ("h", "5h", None), "months": ("MS", "3mo", "1mo")}


def dated_rows(step):
    """Unsorted series with gaps, missing cells, rows at one time, and one series without a name."""
    rng = np.random.default_rng(0)
    times = pd.date_range("2021-01-01", periods=150, freq=step)
    rows = pd.DataFrame({"at": rng.choice(times, 700), "key": rng.choice(["a", "it's", None], 700)})
    rows["x"] = np.where(rng.random(700) < 0.1, np.nan, rng.normal(size=700))
    sizes = rows.key.map({"a": 10, "it's": 300}).astype(float).fillna(50)
    rows["the y"] = (sizes * np.exp(0.1 * rows.x.fillna(0) + rng.normal(0, 0.1, 700))).mask(rng.random(700) < 0.1)
    return rows


def fitted(rows, estimator=FeatsmithRegressor, **settings):
    return estimator(time="at", series="key", random_state=0, **settings).fit(rows.iloc[:, :3], rows["the y"])


@pytest.fixture(scope="module", params=[*STEPS, "level", "classes", "cycles"])
def case(request):
    step, span, horizon = STEPS.get(request.param, ("61h" if request.param == "cycles" else "D", None, None))
    rows = dated_rows(step)
    if request.param == "level":
        model = fitted(rows)
        assert "recent_level" in model.summary()
    elif request.param == "classes":
        rows["the y"] = rows["the y"].map(lambda y: "big" if y > 50 else "small", na_action="ignore")
        model = fitted(rows, FeatsmithClassifier, effort=0, fixed_features=['window_mean(`the y` == "big", "4d")'])
    elif request.param == "cycles":
        model = fitted(rows, effort=0, fixed_features=["yearday(at)", "time_of_day(at)", 'on_date("03-01")'])
    else:
        formulas = [formula.replace("SPAN", span) for formula in FORMULAS]
        model = fitted(rows, effort=0, fixed_features=formulas, horizon=horizon)
    return model, rows


def exported(model, rows, name, request, **extras):
    run = getattr(runtimes, f"run_{name}", None)
    if run is not None:
        return run(model, rows)
    database = request.getfixturevalue(name)
    database.load(rows.assign(number=range(len(rows))), "data")
    return database.query(model.export("sql", dialect=name, **extras)).sort_values("number")


@pytest.mark.parametrize("name", RUNTIMES)
def test_an_export_equals_predict(case, name, request):
    model, rows = case
    result = exported(model, rows, name, request)
    if hasattr(model, "classes_"):
        expected, found = model.predict_proba(rows.iloc[:, :3], history=rows)[:, 0], result.proba_big
    else:
        expected, found = model.predict(rows.iloc[:, :3], history=rows), result.prediction
    np.testing.assert_allclose(found.astype(float), expected, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("target", ["python", "polars"])
def test_a_module_takes_a_history_that_overlaps_its_rows(target):
    rows = dated_rows("D")
    model = fitted(rows, effort=0, fixed_features=[formula.replace("SPAN", "4d") for formula in FORMULAS])
    late, history = rows[rows["at"] > "2021-04-01"].iloc[:, :3], rows[rows["at"] < "2021-04-20"]
    given = (late, history) if target == "python" else map(runtimes.polars_frame, (late, history))
    found = runtimes.module_of(model.export(target)).predict(*given)
    np.testing.assert_allclose(np.ravel(found), model.predict(late, history=history), rtol=1e-9)


def test_onnx_takes_the_variables_as_inputs_and_says_so():
    rows, formula = dated_rows("D").drop_duplicates(["at", "key"]).fillna({"key": "b"}), 'lag(x, "1d")'
    model = fitted(rows, effort=0, fixed_features=[formula, "yearday(at)"])
    earlier = rows.assign(at=rows["at"] + pd.Timedelta(days=1))[["at", "key", "x"]].rename(columns={"x": formula})
    lagged = rows.merge(earlier).dropna(subset=formula)
    with pytest.warns(UserWarning, match="ONNX.*inputs"):
        found = runtimes.run_onnx(model, lagged)
    np.testing.assert_allclose(np.ravel(found.prediction), model.predict(lagged.iloc[:, :3], history=rows), rtol=1e-9)


@pytest.fixture(scope="module", params=range(12))
def on_a_real_calendar(request):
    drawn = calendars.draw(request.param)
    early = drawn.rows[~drawn.is_late]
    model = FeatsmithRegressor(time="at", series="key", horizon=drawn.horizon, random_state=0)
    return model.fit(early.drop(columns="y"), early.y), drawn.rows


@pytest.mark.filterwarnings("ignore:.*(offsets|no time zones|unseen)")
@pytest.mark.parametrize("name", RUNTIMES)
def test_an_export_equals_predict_on_real_calendars(on_a_real_calendar, name, request):
    model, rows = on_a_real_calendar
    result = exported(model, rows, name, request, interval=0.9)
    inputs = rows.drop(columns="y")
    np.testing.assert_allclose(result.prediction.astype(float), model.predict(inputs, history=rows), 1e-7, 1e-7)
    if "lower" in result:
        np.testing.assert_allclose(result[["lower", "upper"]], model.predict_interval(inputs, history=rows), 1e-6, 1e-6)


@pytest.mark.parametrize("name", RUNTIMES)
def test_days_follow_a_wall_clock_that_has_no_offsets(name, request):
    """The clocks change in the model's zone on the 14th of March, and in the session's on the 3rd of October."""
    rows = pd.DataFrame({"at": pd.date_range("2021-03-08", "2021-10-06", freq="h", tz="America/Chicago")})
    rows["y"] = np.random.default_rng(0).normal(size=len(rows)).cumsum()
    model = FeatsmithRegressor(time="at", effort=0, fixed_features=['lag(y, "1d")', "time_of_day(at)"])
    model.fit(rows[["at"]], rows.y)
    rows["at"] = rows["at"].dt.tz_localize(None)
    if name == "spark":
        # Spark's loader would move these times through Python's own zone.
        rows["at"] = rows["at"].astype(str)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*no time zones")
        result = exported(model, rows, name, request)
    np.testing.assert_allclose(result.prediction, model.predict(rows[["at"]], history=rows), 1e-7, 1e-7)


def test_an_export_that_counts_hours_asks_for_the_offsets():
    rows = pd.DataFrame({"at": pd.date_range("2021-03-08", periods=99, freq="h", tz="America/Chicago")})
    model = FeatsmithRegressor(time="at", effort=0, fixed_features=['lag(target, "1h")']).fit(rows, np.arange(99.0))
    with pytest.warns(UserWarning, match="needs `at` with its offsets"):
        model.export("python")


@pytest.mark.parametrize("absent", ["at", "key", "the y"])
def test_sqlite_refuses_a_table_that_lacks_a_column(absent, sqlite):
    rows = dated_rows("D")
    model = fitted(rows, effort=0, fixed_features=['lag(`the y`, "1d")'])
    sqlite.load(rows.drop(columns=absent), "data")
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        sqlite.query(model.export("sql", dialect="sqlite"))


@pytest.mark.filterwarnings("ignore:.*training range")
@pytest.mark.parametrize("name", RUNTIMES)
@pytest.mark.parametrize("fault", ["one wild cell", "all near 1e8"])
def test_a_window_keeps_no_rounding(fault, name, request):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"at": pd.date_range("2021-01-01", periods=300), "x": rng.normal(size=300)})
    y = rows.x.shift().rolling(7).std(ddof=0).fillna(1).to_numpy() + rng.normal(0, 0.05, 300)
    model = FeatsmithRegressor(time="at", effort=0, fixed_features=['window_std(x, "7d")']).fit(rows, y)
    rows["x"] = rows.x + 1e8 if fault == "all near 1e8" else rows.x.mask(rows.index == 20, 999999999)
    np.testing.assert_allclose(
        exported(model, rows, name, request).prediction[40:], model.predict(rows)[40:], atol=1e-5
    )


@pytest.mark.parametrize("name", RUNTIMES)
@pytest.mark.parametrize("kind", ["noise", "a walk through zero", "shut on Sundays and once more"])
def test_a_model_without_features_has_its_interval(kind, name, request):
    rng, days = np.random.default_rng(0), pd.date_range("2021-01-04", periods=140)
    weeks = np.resize(rng.lognormal(3, 1, (3, 1, 7)).repeat(20, 1) * (np.arange(7) < 6), 420) * (np.arange(420) != 100)
    y = {"noise": rng.normal(size=420), "a walk through zero": rng.normal(size=420).cumsum()}.get(kind, weeks)
    rows = pd.DataFrame({"at": np.tile(days, 3), "key": np.repeat(["a", "b", "c"], 140)})
    rows["y"] = y * rng.lognormal(0, 0.02, 420)
    model = FeatsmithRegressor(time="at", series="key", random_state=0).fit(rows[["at", "key"]], rows.y)
    expected = model.predict_interval(rows[["at", "key"]], history=rows)
    if name in ("numpy", "polars"):
        module = runtimes.module_of(model.export("python" if name == "numpy" else name, interval=0.9))
        found = module.predict_interval(rows if name == "numpy" else runtimes.polars_frame(rows))
    else:
        found = exported(model, rows, name, request, interval=0.9)[["lower", "upper"]]
    np.testing.assert_allclose(np.broadcast_to(np.array(found, float), expected.shape), expected, 1e-6, 1e-6)
