"""Times in every form that `predict` takes, durations, and Booleans that were numbers in training."""

import datetime
import functools
import warnings

import numpy as np
import onnx
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from runtimes import TYPED, module_of, run_numpy, run_onnx
from specimens import assert_agrees

from featsmith import FeatsmithRegressor

PARTS = ['days(t, "2023-01-01")', "month(t)", "weekday(t)", "hour(t)", "is_missing(t)"]
# Both sides of each change of Chicago's clocks, of a year and of 1970, a leap day, and a gap.
ODD = ["2023-03-12 07:59", "2023-03-12 08:00", "2023-11-05 06:30", "2023-11-05 07:30", "2024-01-01 00:00"]
ODD += ["2023-12-31 23:59", "1969-07-20 20:17", "2000-02-29 12:00", "1900-03-01 09:05", None]
CLOCKS = pd.Series([*pd.to_datetime(ODD), *pd.date_range("2023-01-01", periods=30, freq="293h")])
INSTANTS = CLOCKS.dt.tz_localize("UTC")
ZONES = {
    "no zone": None,
    "named": "America/Chicago",
    "named like an offset": "CET",
    "fixed": datetime.timezone(-datetime.timedelta(hours=3, minutes=30)),
}
FORMS = [
    "%Y-%m-%d",
    "%Y-%m-%dT%H:%M",
    "%Y-%m-%d %H:%M:07.25",
    "%Y-%m-%dT%H:%M+02:00",
    "%Y-%m-%dT%H:%MZ",
    "%Y-%m-%d %H:%M:%S-05",
    "%Y-%m-%dT%H:%M:%S-0930",
    "%Y-%m-%dT%H:%M:59.999+05:45",
    "%Y%m%dT%H%M%S",
    "%Y%m%dT%H%M%SZ",
]


def frame(cells):
    return pd.DataFrame({"t": cells})


def fit(X, formulas=PARTS, **options):
    y = np.random.default_rng(0).normal(0, 3, len(X))
    return FeatsmithRegressor(effort=0, cv=2, n_jobs=1, clip=False, fixed_features=formulas, **options).fit(X, y)


@functools.cache
def model_in(zone):
    return fit(frame(INSTANTS.dt.tz_convert(ZONES[zone]).drop(8)))


def skip_without_zones(runtime, zone):
    if runtime in TYPED or (getattr(runtime, "dialect", "") == "sqlite" and zone.startswith("named")):
        pytest.skip("it takes only wall clocks")


@pytest.mark.parametrize("zone", ZONES)
def test_text_in_each_form_matches(runtime, zone):
    skip_without_zones(runtime, zone)
    texts = pd.concat([CLOCKS.drop(8).dt.strftime(form) for form in FORMS], ignore_index=True)
    assert_agrees(runtime, model_in(zone), frame(texts))


@pytest.mark.parametrize("zone", list(ZONES)[1:])
def test_instants_match_in_any_zone(runtime, zone):
    skip_without_zones(runtime, zone)
    assert_agrees(runtime, model_in(zone), frame(INSTANTS.drop(8).dt.tz_convert("Asia/Tokyo")))


@pytest.mark.parametrize("zone", ["named", "fixed"])
def test_wall_clocks_match_and_an_export_without_zones_says_that_it_needs_them(runtime, zone):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert_agrees(runtime, model_in(zone), frame(CLOCKS))
    clock = {"named": "America/Chicago", "fixed": "UTC-03:30"}[zone]
    said = any(f"expects `t` on the wall clock of {clock}" in str(warning.message) for warning in caught)
    assert said == (runtime in TYPED or (getattr(runtime, "dialect", "") == "sqlite" and zone == "named"))


@pytest.mark.parametrize("pattern", ["%Y%m", "%Y%m%d", "%Y%m%d%H%M%S"])
def test_dates_as_whole_numbers_match(runtime, pattern):
    numbers = (CLOCKS + pd.Timedelta(seconds=7)).dt.strftime(pattern).astype(float)
    model = fit(frame(numbers))
    last_year = 2261 if runtime is run_numpy and pd.__version__.startswith("2.") else 9999
    numbers = pd.Series([*numbers, 0, int(f"{last_year}1231235959"[: len(pattern) + 2])])
    for cells in (numbers, numbers.astype("Int64"), numbers.astype("Int64").astype("str").where(numbers.notna())):
        if runtime not in TYPED or cells is numbers:
            assert_agrees(runtime, model, frame(cells))


@pytest.mark.parametrize("declared", [False, True])
def test_times_of_day_match(runtime, declared):
    times = CLOCKS.dt.time.where(CLOCKS.notna(), None)
    if declared:
        # As the command holds them.
        first_day = pd.to_datetime(CLOCKS.dt.strftime("1970-01-01 %H:%M"))
        model = fit(frame(first_day), ['t == "1970-01-01T09:05:00"'], categorical_features=["t"])
    else:
        model = fit(frame(times), ['days(t, "1970-01-01")', "hour(t)", "is_missing(t)"])
    assert_agrees(runtime, model, frame([*times, datetime.time(23, 59, 59, 500_000)]))
    if runtime not in TYPED:
        assert_agrees(runtime, model, frame([*CLOCKS.dt.strftime("%H:%M"), "9:05", "13:00:30+02:00"]))


def test_sqlite_reads_a_twelve_hour_clock(sqlite):
    X = frame(CLOCKS.dt.strftime("%I:%M %p"))
    assert_agrees(sqlite, fit(X, ["hour(t)"]), X)


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_durations_count_in_seconds(unit):
    X = frame(pd.to_timedelta([*np.arange(20) * 1.5, None], unit="s").as_unit(unit))
    model = fit(X, ["t"])
    assert_allclose(module_of(model.export("polars")).predict(pl.from_pandas(X))["prediction"], model.predict(X))
    assert_agrees(run_numpy, model, X)
    assert_agrees(run_numpy, model, X.astype(object).where(X.notna(), None))


@pytest.mark.parametrize("declared", [[], ["t"]])
def test_booleans_match_where_training_had_0_and_1(runtime, declared):
    model = fit(frame([0, 1] * 10), ["t == 1", "is_missing(t)"], categorical_features=declared)
    assert_agrees(runtime, model, frame(pd.array([True, False, None], dtype="boolean")))
    assert_agrees(runtime, model, frame([1.0, 0.0, 2.5, np.nan]))


def test_onnx_has_no_cosine_since_older_runtimes_lack_it_for_doubles():
    X = frame(np.geomspace(1e-9, 1e9, 50))
    model = fit(X, ["cos(t)"])
    assert "Cos" not in {node.op_type for node in onnx.load_from_string(model.export("onnx")).graph.node}
    assert_agrees(run_onnx, model, X)
