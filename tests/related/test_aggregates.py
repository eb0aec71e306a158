"""Aggregates have the values of a plain loop, and none reads a row from its cutoff on."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import shops

from featsmith import FeatsmithRegressor

pytestmark = pytest.mark.filterwarnings("ignore:.*(training|scores better|related table .* ends)")


def by_formula(model, main, **arguments):
    values = pd.DataFrame(model.transform(main, **arguments), columns=model.get_feature_names_out())
    return values.rename(columns={feature.name: feature.formula for feature in model.features_})


@pytest.mark.parametrize("seed", range(6))
def test_every_statistic_equals_a_plain_loop(seed):
    main, tables = shops.draw(seed)
    found = by_formula(shops.with_every_aggregate(main, tables), main)
    for formula, expected in shops.by_a_loop(main, tables).items():
        is_known = expected.notna()
        np.testing.assert_allclose(found[formula][is_known], expected[is_known], atol=1e-9, err_msg=formula)
        assert found[formula][~is_known].nunique() <= 1, f"{formula} gives each missing value the same stand-in"


def with_another_future(tables, cutoff, seed):
    """The same rows before the cutoff, and those of another draw from it on, at every hop."""
    _, others = shops.draw(seed + 100)
    others["orders"]["order"] += 1000
    changed = dict(tables)
    for name, time in {"orders": "placed", "returns": "sent"}.items():
        changed[name] = pd.concat(
            [others[name][others[name][time] >= cutoff], tables[name][tables[name][time] < cutoff]]
        )
    # An early return of a later order is not known either.
    is_of_later_order = changed["returns"].order.isin(tables["orders"].order[~(tables["orders"].placed < cutoff)])
    changed["returns"].loc[is_of_later_order.to_numpy(), "order"] += 1000
    is_early = tables["people"].joined < cutoff
    changed["people"] = tables["people"].assign(income=tables["people"].income.where(is_early, -1e6))
    return changed


@pytest.mark.parametrize("seed", range(4))
def test_no_prediction_reads_a_row_from_its_cutoff_on(seed):
    main, tables = shops.draw(seed)
    model = shops.with_every_aggregate(main, tables)
    before = model.transform(main)
    for cutoff in main.date.unique():
        after = model.transform(main, tables=with_another_future(tables, cutoff, seed))
        np.testing.assert_allclose(after[main.date <= cutoff], before[main.date <= cutoff], atol=1e-12)
        assert cutoff >= shops.START + 55 * shops.DAY or not np.allclose(after, before)


@pytest.mark.parametrize("seed", range(4))
def test_no_fit_reads_a_row_from_its_cutoff_on(seed):
    main, tables = shops.draw(seed, rows=1200)
    main = main[main.date <= shops.START + 35 * shops.DAY]
    truth = by_formula(shops.with_every_aggregate(main, tables), main)
    y = truth["orders.count()"] + 3 * truth['returns.sum(refund, "25d")'] + main.x.to_numpy()
    fits = []
    for given in (tables, with_another_future(tables, main.date.max(), seed)):
        fits.append(FeatsmithRegressor(related=shops.related(given), cutoff="date", random_state=0).fit(main, y))
    assert any("returns." in feature.formula for feature in fits[0].features_)
    assert fits[0].formula_ == fits[1].formula_
    assert fits[0].validation_score_ == pytest.approx(fits[1].validation_score_)


@pytest.mark.parametrize("kind", ["polars", "lazy", "arrow", "csv", "parquet"])
def test_a_table_may_be_any_frame_or_file(kind, tmp_path):
    def converted(name, table):
        if kind in ("csv", "parquet"):
            getattr(table, f"to_{kind}")(tmp_path / f"{name}.{kind}", index=False)
            return tmp_path / f"{name}.{kind}"
        arrow = pa.Table.from_pandas(table)
        return {"arrow": arrow, "polars": pl.from_arrow(arrow), "lazy": pl.from_arrow(arrow).lazy()}[kind]

    main, tables = shops.draw(0)
    others = {name: converted(name, table) for name, table in tables.items()}
    model = shops.with_every_aggregate(main, tables)
    np.testing.assert_allclose(shops.with_every_aggregate(main, others).predict(main), model.predict(main))
    np.testing.assert_allclose(model.predict(main, tables=others), model.predict(main))


@pytest.mark.parametrize("dtype", [float, "Int32", str, "category"])
def test_keys_that_differ_only_in_type_match(model, shop, dtype):
    main, orders, _ = shop
    found = model.predict(main, tables={"orders": orders.astype({"customer": dtype})})
    np.testing.assert_array_equal(found, model.predict(main))


def test_long_keys_keep_all_their_digits(model, shop, fit_shop):
    main, orders = (table.assign(customer=table.customer + 2**60) for table in shop[:2])
    np.testing.assert_allclose(fit_shop(orders, main=main).predict(main), model.predict(shop[0]))


def test_times_in_two_zones_are_compared_as_instants(model, shop, fit_shop):
    main = shop[0].assign(date=shop[0].date.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    orders = shop[1].assign(placed=shop[1].placed.dt.tz_localize("UTC").dt.tz_convert("America/Chicago"))
    np.testing.assert_allclose(fit_shop(orders, main=main).predict(main), model.predict(shop[0]))
