"""Exports read the raw related tables, and equal `predict`."""

import sqlite3

import numpy as np
import pytest
import runtimes
import shops

from featsmith import FeatsmithRegressor, Related

pytestmark = pytest.mark.filterwarnings("ignore:.*(training|scores better)")

RUNTIMES = ["duckdb", "sqlite", "postgresql", "spark", "numpy", "polars"]


def exported(model, main, tables, name, request):
    """The predictions of a model's export."""
    if name == "numpy":
        return runtimes.module_of(model.export("python")).predict(main, tables=tables)
    if name == "polars":
        frames = {name: runtimes.polars_frame(table) for name, table in tables.items()}
        module = runtimes.module_of(model.export("polars"))
        return module.predict(runtimes.polars_frame(main), tables=frames)["prediction"]
    database = request.getfixturevalue(name)
    for table, rows in {**tables, "data": main.assign(number=range(len(main)))}.items():
        database.load(rows, f"`{table}`" if name == "spark" else runtimes.quoted(table))
    result = database.query(model.export("sql", dialect=name)).sort_values("number")
    assert list(result.columns[: main.shape[1]]) == list(main.columns)
    return result.prediction.astype(float)


@pytest.fixture(scope="module", params=range(2))
def case(request):
    main, tables = shops.draw(request.param)
    more = ["lookup(people.tier)", 'curve(orders.count("9d") / orders.count())']
    return shops.with_every_aggregate(main, tables, more), *shops.draw(request.param + 10)


@pytest.mark.parametrize("name", RUNTIMES)
def test_an_export_equals_predict_on_new_tables(case, name, request):
    model, main, tables = case
    np.testing.assert_allclose(
        exported(model, main, tables, name, request), model.predict(main, tables=tables), 1e-7, 1e-7
    )


@pytest.mark.parametrize("name", RUNTIMES)
@pytest.mark.parametrize("change", ["text keys", "whole keys", "zones", "text times", "a lead"])
def test_an_export_reads_keys_and_times_as_the_fit_did(change, name, request):
    main, orders, y = shops.planted(0, customers=60)
    settings = {"cutoff": "date"}
    if change.endswith("keys"):
        orders["customer"] = orders.customer.astype(str if change == "text keys" else float)
    elif change == "zones":
        main["date"] = main.date.dt.tz_localize("Asia/Tokyo")
        orders["placed"] = orders.placed.dt.tz_localize("UTC")
    elif change == "text times":
        orders["placed"] = orders.placed.astype(str)
    else:
        main["date"] += np.arange(60) % 7 * shops.DAY
        settings = {"time": "date", "horizon": "30d"}
    formulas = [shops.PLANTED, "orders.days_since_last()"]
    related = {"orders": Related(orders, on="customer", time="placed")}
    model = FeatsmithRegressor(related=related, effort=0, fixed_features=formulas, **settings).fit(main, y)
    np.testing.assert_allclose(
        exported(model, main, {"orders": orders}, name, request), model.predict(main), 1e-7, 1e-7
    )


def test_onnx_takes_the_aggregates_as_inputs_and_says_so():
    main, tables = shops.draw(0)
    model = shops.with_every_aggregate(main, tables)
    with pytest.warns(UserWarning, match="ONNX.*each aggregate as an input"):
        found = runtimes.run_onnx(model, main.join(shops.by_a_loop(main, tables)))
    np.testing.assert_allclose(np.ravel(found.prediction), model.predict(main), 1e-7, 1e-7)


def test_sqlite_refuses_a_table_that_lacks_a_column(case, sqlite, request):
    model, main, tables = case
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        exported(model, main, tables | {"orders": tables["orders"].drop(columns="status")}, "sqlite", request)


@pytest.mark.parametrize("target", ["python", "polars"])
def test_a_module_names_a_table_that_it_lacks(case, target):
    model, main, _ = case
    with pytest.raises(ValueError, match="people"):
        runtimes.module_of(model.export(target)).predict(main if target == "python" else runtimes.polars_frame(main))
