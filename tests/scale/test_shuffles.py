"""X keeps its own y, though a shuffle orders the rows anew each time that it runs."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from featsmith import FEW, MFE, FeatsmithClassifier, FeatsmithRegressor

FIXED = {"effort": 0, "fixed_features": ["a / b"], "cv": 2, "random_state": 0}


@pytest.fixture(scope="module")
def table():
    """The target is exact wherever the weight is not zero."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 2, (1200, 2)), columns=["a", "b"])
    table = table.assign(key=table.index, shop=rng.integers(12, size=1200), w=rng.integers(2, size=1200))
    return table.assign(y=np.where(table.w, table.a / table.b, 9), above=table.a > table.b)


def merged(data):
    return data.drop(columns="b").merge(data[["key", "b"]], on="key")


def shaken(data):
    return data.map_partitions(lambda part: part.sample(frac=1))


@pytest.mark.parametrize(
    "shuffled",
    [merged, shaken, lambda data: data.sort_values("shop"), lambda data: data.set_index("shop", drop=False)],
    ids=["merge", "sample", "sort_values", "set_index"],
)
@pytest.mark.parametrize("is_derived", [False, True])
def test_fit_and_score_keep_each_row_whole(any_client, table, shuffled, is_derived):
    data = shuffled(dd.from_pandas(table, 4))
    x, y = (data[["a", "b"]].fillna(0), data.y + 0) if is_derived else (data[["a", "b"]], data.y)
    model = FeatsmithRegressor(**FIXED).fit(x, y, sample_weight=data.w, groups=data.shop)
    np.testing.assert_allclose(model.predict(table[["a", "b"]])[table.w > 0], table.y[table.w > 0])
    assert model.score(x, y, sample_weight=data.w) == pytest.approx(1)


def test_the_passes_and_a_smaller_model_keep_each_row_whole(long):
    data = merged(dd.from_pandas(long.assign(key=long.index, y=long.a / long.b), 4))
    model = FeatsmithRegressor(**FIXED).fit(data[["a", "b"]], data.y)
    for fitted in (model, model.with_size(1, data[["a", "b"]], data.y)):
        assert fitted.features_[0].coef == pytest.approx(1)


@pytest.mark.parametrize(
    "model",
    [FeatsmithClassifier(**FIXED), FEW(classification=True, generations=1), MFE(generations=1, population_size=10)],
    ids=lambda model: type(model).__name__,
)
def test_every_score_is_that_of_the_table_in_memory(table, model):
    data = merged(dd.from_pandas(table, 4))
    expected = model.fit(table[["a", "b"]], table.above).score(table[["a", "b"]], table.above, table.w)
    assert model.score(data[["a", "b"]], data.above, data.w) == pytest.approx(expected)


def test_predictions_join_their_own_rows(any_client, table):
    data = merged(dd.from_pandas(table, 4))
    model = FeatsmithRegressor(**FIXED).fit(table[["a", "b"]], table.a / table.b)
    scored = data.assign(prediction=model.predict(data[["a", "b"]])).compute()
    np.testing.assert_allclose(scored.prediction, scored.a / scored.b)


def test_values_that_went_through_another_shuffle_are_refused(any_client, table):
    data = merged(dd.from_pandas(table, 4))
    x = data[["a", "b"]]
    for arguments in ((x, data.y.compute()), (x.to_dask_array(), data.y.to_dask_array())):
        with pytest.raises(ValueError, match="X and y did not go through the same shuffle"):
            FeatsmithRegressor(effort=0, cv=2).fit(*arguments)
