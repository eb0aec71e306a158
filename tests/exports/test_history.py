"""Exports work out history variables as the engine does."""

import numpy as np
import pandas as pd
import pytest
import runtimes

from featsmith import FeatsmithClassifier, FeatsmithRegressor

pytestmark = pytest.mark.filterwarnings("ignore:.*(lack their history|training rows|scores better|takes? .* inputs)")

WINDOWS = [f'window_{statistic}(`the y`, "SPAN")' for statistic in ("mean", "sum", "min", "max", "std")]
FORMULAS = ['lag(`the y`, "SPAN")', 'x - lag(x, "SPAN")', *WINDOWS, 'window_count("SPAN")', "since_previous()"]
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
        model = fitted(rows, effort=0, fixed_features=["yearday(at)", "time_of_day(at)"])
    else:
        formulas = [formula.replace("SPAN", span) for formula in FORMULAS]
        model = fitted(rows, effort=0, fixed_features=formulas, horizon=horizon)
    return model, rows


@pytest.mark.parametrize("name", ["duckdb", "sqlite", "postgresql", "spark", "numpy", "polars"])
def test_an_export_equals_predict(case, name, request):
    model, rows = case
    run = getattr(runtimes, f"run_{name}", None)
    if run is None:
        database = request.getfixturevalue(name)
        database.load(rows.assign(number=range(len(rows))), "data")
        result = database.query(model.export("sql", dialect=name)).sort_values("number")
    else:
        result = run(model, rows)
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
