"""`fit_transform` on Dask: no row sees its own target through a lookup."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from featsmith import FeatsmithTransformer

SHOPS = 500


@pytest.fixture(scope="module")
def table():
    """A shop has so few rows that its lookup holds much of their noise."""
    rng = np.random.default_rng(0)
    shop = rng.integers(SHOPS, size=8 * SHOPS)
    table = pd.DataFrame({"shop": shop, "effect": rng.normal(size=SHOPS)[shop], "noise": rng.normal(size=len(shop))})
    return table.assign(y=table.effect + table.noise, day=pd.date_range("2020-01-01", periods=len(shop), freq="h"))


def transformer(column="shop", **parameters):
    fixed = {"effort": 0, "fixed_features": [f"lookup({column})"], "categorical_features": [column]}
    return FeatsmithTransformer(**fixed, random_state=0, cv=2, **parameters)


def correlation(a, b):
    return np.corrcoef(a, b)[0, 1]


def assert_is_blind(feature, table):
    assert abs(correlation(feature, table.noise)) < 0.05
    assert correlation(feature, table.effect) > 0.75


@pytest.mark.parametrize("learner", [None, "tree"])
def test_a_frame_keeps_its_rows_and_its_lookup_holds_none_of_their_noise(any_client, table, learner):
    data, model = dd.from_pandas(table, 3), transformer(estimator=learner)
    result = model.fit_transform(data[["shop"]], data.y).compute()
    pd.testing.assert_series_equal(result.shop, table.shop)
    assert_is_blind(result.f1_shop, table)
    assert correlation(model.transform(data[["shop"]]).compute().f1_shop, table.noise) > 0.1


def test_so_does_an_array_with_an_empty_block(table):
    X = da.from_array(table[["shop"]].to_numpy(), chunks=((1500, 0, 2500), 1))
    result = transformer("x0", output="features").fit_transform(X, table.y.to_numpy())
    assert_is_blind(result.compute()[:, 0], table)


def test_so_do_codes_that_are_held_as_numbers_also_in_memory(table):
    model = FeatsmithTransformer(effort=0, fixed_features=["lookup(zip)"], output="features", cv=5, random_state=0)
    X = pd.DataFrame({"zip": 10_001 + 37 * table.shop})
    assert_is_blind(model.fit_transform(X, table.y)[:, 0], table)
    assert_is_blind(model.fit_transform(dd.from_pandas(X, 3), table.y).compute().f1_zip, table)


def test_so_do_dated_rows(table):
    data = dd.from_pandas(table, 3)
    result = transformer(time="day").fit_transform(data[["shop", "day"]], data.y).compute()
    assert_is_blind(result.f1_shop, table)


def test_a_group_that_spans_partitions_stays_in_one_fold(table):
    data = dd.from_pandas(table, 3)
    result = transformer().fit_transform(data[["shop"]], data.y, groups=data.shop).compute()
    assert result.f1_shop.nunique() == 1


def test_rows_that_change_their_order_are_refused(table):
    data = dd.from_pandas(table, 3).sort_values("shop")
    with pytest.raises(ValueError, match="persist the frame first"):
        transformer().fit_transform(data[["shop"]], data.y)
