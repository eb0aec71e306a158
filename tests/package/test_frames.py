"""Every container and dtype of `X` is read as the same table."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import featsmith

FORMULAS = [
    "real * whole",
    'text == "é"',
    "flag",
    "hour(when)",
    "weekday(day)",
    "is_missing(whole)",
    "is_missing(text)",
]


@pytest.fixture
def cells(rng):
    """Python objects of each kind, with gaps."""
    start = datetime.datetime(2023, 5, 1)
    columns = {
        "real": rng.uniform(1, 2, 80).tolist(),
        "whole": rng.integers(1, 50, 80).tolist(),
        "text": rng.choice(["é", "b", "c"], 80).tolist(),
        "flag": (rng.random(80) < 0.5).tolist(),
        "when": [start + datetime.timedelta(minutes=int(minutes)) for minutes in rng.integers(0, 90_000, 80)],
        "day": [start.date() + datetime.timedelta(days=int(days)) for days in rng.integers(0, 60, 80)],
    }
    for gap, column in enumerate(columns.values()):
        column[gap] = column[gap + 20] = None
    return columns


def zoned(frame):
    return frame.assign(when=frame.when.dt.tz_localize("Asia/Tokyo"))


def arrow_backed(table):
    return table.to_pandas(types_mapper=pd.ArrowDtype)


def arrow_zoned(cells):
    return pa.Table.from_pandas(zoned(pd.DataFrame(cells)))


CONTAINERS = {
    "pandas": pd.DataFrame,
    "pandas objects": lambda cells: pd.DataFrame(cells, dtype=object),
    "pandas NA objects": lambda cells: pd.DataFrame(cells).convert_dtypes().astype(object),
    "pandas nullable": lambda cells: pd.DataFrame(cells).convert_dtypes(),
    "pandas categorical": lambda cells: pd.DataFrame(cells).astype({"text": "category", "flag": "category"}),
    "pandas sparse": lambda cells: pd.DataFrame(cells).astype({"real": "Sparse[float]"}),
    "pandas nanoseconds": lambda cells: pd.DataFrame(cells).astype({"when": "datetime64[ns]", "day": "datetime64[s]"}),
    "pandas zoned": lambda cells: zoned(pd.DataFrame(cells)),
    "pandas zoned objects": lambda cells: zoned(pd.DataFrame(cells)).astype(object),
    "pandas dates as text": lambda cells: pd.DataFrame(cells).assign(
        when=[time and time.isoformat(" ") for time in cells["when"]], day=[day and str(day) for day in cells["day"]]
    ),
    "pandas repeated index": lambda cells: pd.DataFrame(cells, index=[7] * 80),
    "pandas on arrow": lambda cells: arrow_backed(pa.table(cells)),
    "pandas on arrow, zoned": lambda cells: arrow_backed(arrow_zoned(cells)),
    "pandas on arrow, dictionary": lambda cells: arrow_backed(
        pa.table({**cells, "text": pa.array(cells["text"]).dictionary_encode()})
    ),
    "polars": pl.DataFrame,
    "polars lazy": pl.LazyFrame,
    "polars categorical": lambda cells: pl.DataFrame(cells).cast({"text": pl.Categorical}),
    "polars enum": lambda cells: pl.DataFrame(cells).cast({"text": pl.Enum(["c", "unused", "é", "b"])}),
    "polars decimal": lambda cells: pl.DataFrame(cells).cast({"whole": pl.Decimal(10, 2)}),
    "polars zoned": lambda cells: pl.from_arrow(arrow_zoned(cells)),
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
    "arrow chunked": lambda cells: pa.concat_tables([pa.table(cells)[:30], pa.table(cells)[30:]]),
    "arrow dictionary": lambda cells: pa.table({**cells, "text": pa.array(cells["text"]).dictionary_encode()}),
    "arrow zoned": arrow_zoned,
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_each_container_gives_the_values_worked_out_by_hand(container, cells, fixed, rng):
    def filled(values):
        return np.where(np.isnan(values := np.array(values, dtype=float)), np.nanmedian(values), values)

    expected = [
        filled(cells["real"]) * filled(cells["whole"]),
        [text == "é" for text in cells["text"]],
        filled(cells["flag"]),
        filled([time and time.hour for time in cells["when"]]),
        filled([day and day.isoweekday() for day in cells["day"]]),
        [cell is None for cell in cells["whole"]],
        [cell is None for cell in cells["text"]],
    ]
    X = CONTAINERS[container](cells)
    model = fixed(*FORMULAS, output="features").fit(X, rng.normal(size=80))
    for table in (X, pd.DataFrame(cells)):
        found = dict(zip((feature.formula for feature in model.features_), model.transform(table).T, strict=True))
        assert_allclose([found[formula] for formula in FORMULAS], expected)
    # Polars has no sparse columns.
    for output in ("default", "pandas", "pandas" if "sparse" in container else "polars"):
        assert model.set_params(output="append").set_output(transform=output).transform(X).shape == (80, 13)


def test_arrays_and_lists_with_text_read_like_a_frame(X, y, fixed):
    expected = fixed("a / b", 'k == "u"').fit(X, y).predict(X)
    for array in (X.to_numpy(), X.to_numpy().tolist(), X.to_numpy().astype(str)):
        assert_array_equal(fixed("x0 / x1", 'x3 == "u"').fit(array, y).predict(array), expected)


def test_masked_cells_are_missing(X, y, fixed):
    masked = np.ma.masked_greater(X[["a", "b"]].to_numpy(), 1.9)
    model = fixed("x0 / x1").fit(masked, y)
    assert_array_equal(model.predict(masked), model.predict(masked.filled(np.nan)))


def test_durations_are_seconds_and_decimals_are_numbers(X, y, fixed):
    seconds = np.arange(200) * 1.5
    X = X.assign(wait=pd.to_timedelta(seconds, unit="s"), price=[decimal.Decimal(i) / 4 for i in range(200)])
    for table in (X, X.astype(object), pl.from_pandas(X)):
        assert_allclose(fixed("wait + price", output="features").fit_transform(table, y)[:, 0], seconds * 7 / 6)


def test_integer_labels_work_and_a_repeated_name_is_refused(X, y, fixed):
    numbered = X.set_axis([10, 0, 5, 1], axis=1)
    model = fixed("x0 / x1").set_output(transform="pandas").fit(numbered, y)
    assert_array_equal(model.transform(numbered)["f1_x0_x1"], X.a / X.b)
    twice = X.set_axis(["a", "b", "b", "k"], axis=1)
    for table in (twice, pa.table([X.a, X.b, X.c], names=["a", "b", "b"])):
        with pytest.raises(ValueError, match="two columns are named `b`"):
            fixed().fit(table, y)


def test_columns_at_predict_follow_scikit_learn(X, y, fixed):
    model = fixed("a / b").fit(X, y)
    for table, message in [(X[X.columns[::-1]], "same order"), (X.assign(z=1), "- z"), (X.drop(columns="b"), "- b")]:
        with pytest.raises(ValueError, match=message):
            model.predict(table)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        assert_array_equal(model.predict(X.to_numpy()), model.predict(X))


@pytest.mark.parametrize("retype", [float, str, object, "category", "Int64", "uint8"])
def test_a_level_that_changes_type_stays_one_level(X, y, fixed, retype):
    X["k"] = X.k.map({"u": 1, "v": 2, "w": 3})
    for training in (X, X.astype({"k": retype})):
        model = fixed(categorical_features="k").fit(training, y)
        assert model.score(X, y) > 0.95
        assert_array_equal(model.predict(X.astype({"k": retype})), model.predict(X))


def test_a_mixed_object_column_is_a_category(X, y, fixed, rng):
    expected = fixed().fit(X, y).predict(X)
    spellings = {"u": [1, 1.0, "1"], "v": ["v"], "w": [2.5, "2.5"]}
    X["k"] = pd.Series([spellings[k][rng.integers(len(spellings[k]))] for k in X.k], dtype=object)
    assert_allclose(fixed().fit(X, y).predict(X), expected)


def test_the_category_dtype_makes_numbers_levels(X, y, fixed):
    expected = fixed().fit(X, y).predict(X)
    X["k"] = X.k.map({"u": 20, "v": 10, "w": 30}).astype("category")
    assert_allclose(fixed().fit(X, y).predict(X), expected)


@pytest.mark.parametrize("dtype", ["int64", "Int64", object])
def test_codes_too_long_for_a_float_stay_apart(X, y, fixed, dtype):
    X.loc[0, "k"] = "w" if dtype == "int64" else None
    expected = fixed().fit(X, y).predict(X)
    X["k"] = pd.Series([{"u": 2**60, "v": 2**60 + 1, "w": 2**60 + 2}.get(k) for k in X.k], dtype=dtype)
    assert_allclose(fixed(categorical_features=["k"]).fit(X, y).predict(X), expected)


@pytest.mark.parametrize("dtype", [object, str])
def test_a_stray_word_among_numbers_is_named(X, y, fixed, dtype):
    X = X.astype({"c": dtype})
    X.loc[6, "c"] = "oops"
    with pytest.raises(ValueError, match=r'row 7, column `c`: expected a number, found "oops".*position 6'):
        fixed().fit(X, y)
    assert fixed(ignore="c").fit(X, y).score(X, y) > 0.95


def test_an_infinite_cell_is_named(X, y, fixed):
    model = fixed("a / b").fit(X, y)
    X.loc[6, "b"] = np.inf
    for call in (lambda: fixed().fit(X, y), lambda: model.predict(X)):
        with pytest.raises(ValueError, match="row 7, column `b`: the value is infinity"):
            call()


def test_cells_of_no_known_kind_are_refused_unless_ignored(X, y, fixed):
    X["c"] = [[1.5, 2.5]] * len(X)
    with pytest.raises(TypeError, match=r"row 1, column `c`.* not a list"):
        fixed().fit(X, y)
    assert fixed(ignore=["c"]).fit(X, y).score(X, y) > 0.95
    with pytest.raises(TypeError, match=r"(?i)sparse"):
        fixed().fit(sparse.eye(200, format="csr"), y)


@pytest.mark.parametrize("chosen", ["k", ["k"], [3], [-1], np.array([3]), [False, False, False, True]])
def test_columns_are_chosen_by_name_position_or_mask(X, y, fixed, chosen):
    model = fixed(ignore=chosen, output="learner").fit(X, y)
    assert model.get_feature_names_out().tolist() == ["raw_a", "raw_b", "raw_c"]


def test_the_input_is_not_changed(estimator, X, target):
    X.loc[3, "a"] = np.nan
    before = X.copy()
    estimator.set_output(transform="pandas").fit_transform(X, target)
    pd.testing.assert_frame_equal(X, before)


def test_a_multi_index_gives_names_that_are_checked(X, y, fixed):
    X.columns = pd.MultiIndex.from_tuples([("price", "mean"), ("price", "max"), ("size", ""), ("kind", 1)])
    model = fixed("price_mean / price_max", ignore=[("size", "")]).fit(X, y)
    assert list(model.feature_names_in_) == ["price_mean", "price_max", "size", "kind_1"]
    assert model.features_[0].columns == ["price_mean", "price_max"] and model.score(X, y) > 0.7
    with pytest.raises(ValueError, match="same order"):
        model.predict(X.iloc[:, [1, 0, 2, 3]])


@pytest.mark.parametrize("labels", [range(4), [2020, 2021, 2022, 2023], pd.date_range("2024-01-01", periods=4)])
def test_columns_with_numbers_or_dates_as_labels_must_keep_their_order(X, y, fixed, labels, tmp_path):
    X.columns = labels
    fitted = fixed("x0 / x1").fit(X, y)
    fitted.save(tmp_path / "model.json")
    for model in (fitted, featsmith.load(tmp_path / "model.json")):
        assert_array_equal(model.predict(X.to_numpy()), model.predict(X))
        with pytest.raises(ValueError, match="same order"):
            model.predict(X.iloc[:, [1, 0, 2, 3]])


def test_the_fields_of_packed_records_are_read_as_they_are():
    rng = np.random.default_rng(0)
    records = np.zeros(200, dtype=[("flag", "i1"), ("x", "f8"), ("y", "f8"), ("weight", "f8")])
    records["x"], records["weight"] = rng.random((2, 200))
    records["y"] = 3 * records["x"]
    assert not records["x"].flags.aligned
    model = featsmith.FeatsmithRegressor().fit(records["x"][:, None], records["y"], sample_weight=records["weight"])
    np.testing.assert_allclose(model.predict(records["x"][:, None]), records["y"], atol=1e-6)
