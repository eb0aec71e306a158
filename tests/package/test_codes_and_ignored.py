"""Codes that floats cannot hold, frames without their ignored columns, and the limits on a table."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import featsmith
from featsmith import FeatsmithClassifier, FeatsmithRegressor

GROUP = np.arange(120) % 4
TARGET = np.array([3.0, -2.0, 7.0, 0.0])[GROUP] + np.random.default_rng(0).normal(0, 1, 120)


def fit_lookup(X, **options):
    return FeatsmithRegressor(effort=0, fixed_features=["lookup(code)"], random_state=0, **options).fit(X, TARGET)


@pytest.mark.parametrize("dtype", ["int64", "uint64", "Int64", "object"])
def test_long_codes_keep_their_levels(dtype):
    long, short = pd.DataFrame({"code": 2**62 + GROUP}).astype(dtype), pd.DataFrame({"code": GROUP.astype(str)})
    if dtype == "Int64":
        long.loc[0, "code"] = short.loc[0, "code"] = None
    assert_allclose(fit_lookup(long).predict(long), fit_lookup(short).predict(short))


def test_times_in_nanoseconds_stay_numbers():
    X = pd.DataFrame({"at": 10**18 + GROUP * 10**15})
    model = FeatsmithRegressor(effort=0, fixed_features=["at"]).fit(X, GROUP + TARGET)
    first, between, second = model.predict(pd.DataFrame({"at": 10**18 + np.array([0, 5, 10]) * 10**14}))
    assert first != second and between == pytest.approx((first + second) / 2)


@pytest.mark.parametrize(("trained", "given"), [("float64", "float32"), ("float32", "float64")])
def test_fractions_are_the_same_levels_in_either_precision(command, tmp_path, trained, given):
    X = pd.DataFrame({"code": 0.1 * GROUP + 0.05}).round(2)
    model = fit_lookup(X.astype(trained), categorical_features=["code"])
    expected = model.predict(X.astype(trained))
    assert_array_equal(model.predict(X.astype(given)), expected)
    model.save(tmp_path / "model.json")
    X.astype(given).to_parquet(tmp_path / "rows.parquet")
    printed = command("predict", tmp_path / "model.json", tmp_path / "rows.parquet").stdout
    assert_allclose(np.array(printed.split()[1:], float), expected)


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.normal(size=60), "sex": ["f", "m"] * 30, "pay": rng.normal(size=60)})
    return X, X.age + 2 * X.pay + rng.normal(size=60)


def fit_without_sex(cls, X, y):
    return cls(effort=0, fixed_features=["age", "pay"], ignore=["sex"], random_state=0).fit(X, y)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_each_method_takes_a_frame_without_the_ignored_column(people, convert, tmp_path):
    X, y = people
    whole, less = convert(X), convert(X.drop(columns="sex"))
    regressor, classifier = fit_without_sex(FeatsmithRegressor, X, y), fit_without_sex(FeatsmithClassifier, X, y > 0)
    regressor.save(tmp_path / "model.json")
    calls = [regressor.predict, regressor.predict_interval, regressor.explain, classifier.predict_proba]
    calls += [
        featsmith.load(tmp_path / "model.json").predict,
        lambda rows: regressor.reasons(rows)["reason_1"][:1],
        lambda rows: regressor.score(rows, y),
        lambda rows: regressor.transform(rows)[:, [0, 2, 3, 4]],
        lambda rows: regressor.refit(rows, y).predict(whole),
        lambda rows: regressor.with_size(2, rows, y).predict(whole),
    ]
    for call in calls:
        assert_array_equal(np.asarray(call(less)), np.asarray(call(whole)))


def test_transform_keeps_the_place_of_an_absent_column(people):
    X, y = people
    model = fit_without_sex(FeatsmithRegressor, X, y).set_output(transform="pandas")
    appended = model.transform(X.drop(columns="sex"))
    assert list(appended) == list(model.get_feature_names_out()) and appended.sex.isna().all()


def test_a_dask_frame_may_lack_the_ignored_column(people):
    dd = pytest.importorskip("dask.dataframe")
    X, y = people
    model = fit_without_sex(FeatsmithRegressor, X, y)
    assert_allclose(model.predict(dd.from_pandas(X.drop(columns="sex"), 2)).compute(), model.predict(X))


@pytest.mark.parametrize("columns", [["age", "sex"], ["age"], ["pay", "age"]])
def test_other_columns_are_still_demanded_in_their_order(people, columns):
    X, y = people
    with pytest.raises(ValueError, match="feature names should match"):
        fit_without_sex(FeatsmithRegressor, X, y).predict(X[columns])


def test_a_table_past_the_limits_is_refused():
    with pytest.raises(ValueError, match="limit of 100,000 columns"):
        FeatsmithRegressor().fit(np.zeros((3, 100_001)), [1, 2, 3])
    codes = np.arange(1_000_001.0)
    with pytest.raises(ValueError, match="`x0` has more than the limit of 1,000,000 levels"):
        FeatsmithRegressor(categorical_features=[0]).fit(codes[:, None], codes)
