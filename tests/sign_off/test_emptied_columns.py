"""The warning for a column that has gone empty since training."""

import warnings

import dask.dataframe as dd
import numpy as np
import pytest

from featsmith import FeatsmithRegressor


def of_gaps(shops, share):
    X, y = shops(400)
    model = FeatsmithRegressor(fixed_features=["debt", "lookup(shop)", "month(day)"], effort=0, cv=2)
    return model.fit(X.assign(debt=X.debt.mask(X.index < share * len(X))), y), X


@pytest.mark.parametrize("column", ["debt", "shop", "day"])
def test_the_warning_names_the_column(shops, column):
    model, X = of_gaps(shops, 0)
    X[column] = X[column].mask(X.index < 300)
    for method in model.predict, model.transform, model.reasons, model.predict_interval:
        with pytest.warns(
            UserWarning, match=f"`{column}` is empty in 300 of 400 rows, though it had no gaps"
        ) as caught:
            method(X)
        assert [warning.filename for warning in caught] == [__file__]


def test_a_few_gaps_in_training_do_not_hide_it(shops):
    model, X = of_gaps(shops, 0.03)
    with pytest.warns(UserWarning, match="`debt` is empty in 10 of 10 rows, though it had few gaps"):
        model.predict(X[:10].assign(debt=np.nan))


@pytest.mark.parametrize(("gaps", "rows", "empty"), [(0, 400, 150), (0.03, 1, 1), (0.4, 400, 400)])
def test_ordinary_gaps_and_unread_columns_get_no_warning(shops, gaps, rows, empty):
    model, X = of_gaps(shops, gaps)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.predict(X.assign(debt=X.debt.mask(X.index < empty), income=np.nan)[:rows])
    assert not caught


def test_dask_and_the_command_warn_too(shops, command, tmp_path):
    model, X = of_gaps(shops, 0)
    X["debt"] = np.nan
    with pytest.warns(UserWarning, match="`debt` is empty"):
        model.predict(dd.from_pandas(X, npartitions=2)).compute(scheduler="sync")
    model.save(tmp_path / "model.json")
    X.to_csv(tmp_path / "new.csv", index=False)
    assert "`debt` is empty in 400 of 400 rows" in command("predict", "model.json", "new.csv", cwd=tmp_path).stderr
