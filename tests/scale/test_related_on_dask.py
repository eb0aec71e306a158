"""Related tables on Dask give what they give in memory."""

import dask.dataframe as dd
import numpy as np
import pytest
import shops

from featsmith import FeatsmithRegressor, Related

pytestmark = pytest.mark.filterwarnings("ignore:.*(training|scores better)")


@pytest.mark.parametrize("on_dask", [list(shops.LINKS), ["orders"], ["returns", "tags"], []])
def test_every_aggregate_equals_that_in_memory(on_dask, any_client):
    main, tables = shops.draw(0)
    expected = shops.with_every_aggregate(main, tables).predict(main)
    tables |= {name: dd.from_pandas(tables[name], 3) for name in on_dask}
    model = shops.with_every_aggregate(main, tables)
    np.testing.assert_allclose(model.predict(main), expected, atol=1e-9)
    np.testing.assert_allclose(model.predict(dd.from_pandas(main, 2)).compute(), expected, atol=1e-9)


@pytest.mark.parametrize(("customers", "orders_each"), [(1500, 40), (72_000, 8)])
def test_a_fit_on_dask_finds_the_planted_aggregate(customers, orders_each, client):
    main, orders, y = shops.planted(0, customers, orders_each)
    rows = dd.from_pandas(main.assign(y=y), 3)
    related = {"orders": Related(dd.from_pandas(orders, 4), on="customer", time="placed")}
    model = FeatsmithRegressor(related=related, cutoff="date", random_state=0).fit(rows[list(main)], rows.y)
    assert [feature.formula for feature in model.features_] == [shops.PLANTED]
    assert model.score(rows[list(main)], rows.y) == pytest.approx(model.score(main, y, tables={"orders": orders}))
    assert model.refit(rows[list(main)], rows.y, add=["orders.count()"]).score(main, y) > 0.45
