"""Bad tables get an error or a warning that names the cause."""

import numpy as np
import pandas as pd
import pytest
import shops

from featsmith import FeatsmithRegressor, Related

MAIN, TABLES = shops.draw(0)
ORDERS, RETURNS = TABLES["orders"], TABLES["returns"]


def orders(table=ORDERS, **link):
    return {"related": {"orders": Related(table, **{"on": "customer", "time": "placed"} | link)}}


REFUSED = {
    "keys of `orders` never match": orders(ORDERS.assign(customer=ORDERS.customer + 100)),
    "no row of `orders` lies before": orders(ORDERS.assign(placed=ORDERS.placed + 999 * shops.DAY)),
    "`orders` has no rows": orders(ORDERS[:0]),
    "form a cycle": {
        "related": {"a": Related(ORDERS, "order", parent="b"), "b": Related(RETURNS, "order", parent="a")}
    },
    "the parent of `orders` is `odrers`": orders(parent="odrers"),
    "related table `orders`.*`custmer`": orders(on="custmer"),
    "related table `orders`.*`plced`": orders(time="plced"),
    "related table `orders`.*`status`": orders(time="status"),
    "joined on `order`, which the main table lacks": orders(on="order"),
    "could be joined on.*on=": orders(on=None),
    "shares no key": {"related": {"tags": TABLES["tags"]}},
    "several dates.*time=": orders(ORDERS.assign(shipped=ORDERS.placed), time=None),
    "`orders` is dated by `placed`.*cutoff=": orders(time=None) | {"cutoff": None},
    "must be a data frame or a file": orders([1, 2]),
    "related must be a dictionary": {"related": [ORDERS]},
    "`x`": orders() | {"cutoff": "x"},
    "`orders.amont`": orders() | {"ignore": ["orders.amont"]},
    "`amont`": orders() | {"fixed_features": ["orders.sum(amont)"]},
    "several rows of `orders`": orders() | {"fixed_features": ["orders.amount"]},
    "sum.. needs numbers": orders() | {"fixed_features": ["orders.sum(status)"]},
    "have no time": orders(time=False) | {"fixed_features": ['orders.count("7d")']},
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_fit_is_refused(message):
    with pytest.raises(ValueError, match=message):
        FeatsmithRegressor(**{"cutoff": "date"} | REFUSED[message]).fit(MAIN, MAIN.x + 1)


def test_an_empty_cutoff_is_refused_with_its_row(model, shop, fit_shop):
    main = shop[0].assign(date=shop[0].date.mask(shop[0].index == 5))
    for job in (lambda: model.predict(main), lambda: fit_shop(main=main)):
        with pytest.raises(ValueError, match="cutoff, so it must not be empty"):
            job()


@pytest.mark.parametrize("column", ["customer", "placed", "amount", "status"])
def test_a_column_that_is_absent_at_prediction_is_named(column, model, shop):
    with pytest.raises(ValueError, match=f"related table `orders`.*`{column}`"):
        model.predict(shop[0], tables={"orders": shop[1].drop(columns=column)})


def test_a_main_table_without_its_key_is_refused(model, shop):
    with pytest.raises(ValueError, match="customer"):
        model.predict(shop[0].drop(columns="customer"))


def test_an_unknown_table_is_refused(model, shop):
    with pytest.raises(ValueError, match="`order` is no related table of this model, which has `orders`"):
        model.predict(shop[0], tables={"order": shop[1]})


def test_a_lookup_that_has_gained_a_repeated_key_is_refused():
    model = shops.with_every_aggregate(MAIN, TABLES)
    with pytest.raises(ValueError, match="`products`"):
        model.predict(MAIN, tables={"products": pd.concat([TABLES["products"]] * 2)})


def test_a_table_that_is_out_of_date_gets_a_warning(model, shop):
    main, orders, _ = shop
    with pytest.warns(UserWarning, match="`orders` ends on 2023-0.*out of date"):
        model.predict(main, tables={"orders": orders[orders.placed < "2023-06-01"]})


def test_keys_that_no_longer_match_get_a_warning(model, shop):
    main, orders, _ = shop
    with pytest.warns(UserWarning, match="none of the 1,?500 rows has a row of the related table `orders`"):
        model.predict(main, tables={"orders": orders.assign(customer="c" + orders.customer.astype(str))})


@pytest.mark.filterwarnings("error")
def test_a_new_customer_without_orders_is_ordinary(model, shop):
    assert np.isfinite(model.predict(shop[0][:1].assign(customer=-1), tables={"orders": shop[1][:0]})).all()
