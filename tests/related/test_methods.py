"""An aggregate works wherever a column does."""

import pickle

import numpy as np
import pandas as pd
import pytest
import shops
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import featsmith
from featsmith import FeatsmithTransformer, Related


def test_newer_tables_serve_one_call(model, shop):
    main, orders, _ = shop
    before = model.predict(main)
    doubled = model.predict(main, tables={"orders": orders.assign(amount=orders.amount / 2)})
    assert doubled.mean() < before.mean() - 0.2
    np.testing.assert_array_equal(model.predict(main), before)


def test_one_row_gets_what_it_gets_among_others(model, shop):
    np.testing.assert_array_equal(model.predict(shop[0][7:8]), model.predict(shop[0])[7:8])


def test_a_clone_shares_the_tables(model, shop):
    assert clone(model).related["orders"].table is shop[1]
    assert cross_val_score(model, shop[0], shop[2], cv=2).min() > 0.35


@pytest.mark.parametrize("way", ["pickle", "file"])
def test_a_kept_model_holds_no_rows_and_says_how_to_give_them(way, model, shop, tmp_path):
    main, orders, _ = shop
    model.save(tmp_path / "model.json")
    assert max(len(pickle.dumps(model)), (tmp_path / "model.json").stat().st_size) < 100_000
    opened = pickle.loads(pickle.dumps(model)) if way == "pickle" else featsmith.load(tmp_path / "model.json")
    with pytest.raises(ValueError, match=r"pass `orders` .*tables=.*set_params\(related="):
        opened.predict(main)
    np.testing.assert_array_equal(opened.predict(main, tables={"orders": orders}), model.predict(main))
    opened.set_params(related={"orders": Related(orders)})
    np.testing.assert_array_equal(opened.predict(main), model.predict(main))


def test_an_unfitted_estimator_keeps_its_tables_in_a_pickle(model, shop):
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(clone(model))).related["orders"].table, shop[1])


def test_a_transformer_feeds_another_learner(model, shop):
    main, _, y = shop
    transformer = FeatsmithTransformer(related=model.related, cutoff="date", output="features", random_state=0)
    assert make_pipeline(transformer, Ridge()).fit(main, y).score(main, y) > 0.45


@pytest.mark.parametrize("learner", ["knn", HistGradientBoostingRegressor(max_iter=30, max_depth=2)])
def test_any_learner_gets_the_aggregates(learner, shop, fit_shop):
    model = fit_shop(estimator=lambda **settings: featsmith.FeatsmithRegressor(learner, **settings))
    assert model.validation_score_ > 0.3
    assert model.score(shop[0], shop[2]) > 0.4


def test_explanations_reasons_and_intervals(model, shop):
    main, _, y = shop
    np.testing.assert_allclose(model.explain(main).sum(axis=1), model.predict(main))
    assert shops.PLANTED in model.explain(main, by="column")
    assert model.reasons(main).reason_1.dropna().str.contains("orders").all()
    lower, upper = model.predict_interval(main).T
    assert np.mean((lower <= y) & (y <= upper)) == pytest.approx(0.9, abs=0.04)


def test_refit_adds_and_drops_aggregates(model, shop):
    main, _, y = shop
    ratio = 'curve(orders.count("30d") / orders.count("1y"))'
    added = model.refit(main, y, add=[ratio])
    assert [feature.formula for feature in added.features_] == [shops.PLANTED, ratio]
    assert [feature.formula for feature in added.refit(main, y, drop=["orders.amount"]).features_] == [ratio]
    assert added.with_size(1).features_[0].formula == shops.PLANTED


def test_constraints_name_aggregates(shop, fit_shop):
    main, _, y = shop
    sums = fit_shop(fixed_features=[shops.PLANTED], effort=0, output="features").transform(main)[:, 0]
    settings = {"y": y - 2 * (sums > 60), "fixed_features": [f"curve({shops.PLANTED})"], "effort": 0}
    steps = np.diff(fit_shop(**settings).predict(main)[np.argsort(sums)])
    held = np.diff(fit_shop(**settings, monotonic_cst={shops.PLANTED: 1}).predict(main)[np.argsort(sums)])
    assert steps.min() < -0.001 < -1e-9 < held.min()


def test_the_features_of_one_fit_are_fixed_in_another(model, fit_shop):
    assert fit_shop(fixed_features=model.features_, effort=0).features_[0].formula == shops.PLANTED


def test_the_summary_and_the_report_say_what_is_needed_in_words(model):
    needs = "It needs `customer`, `placed`, `amount`, `status`, for the 90d before each row's `date`"
    assert needs in model.summary()
    assert "the sum of amount over the rows of orders in the 90d before the cutoff" in model.report().html


def test_a_validation_sees_an_aggregate_move(model, shop):
    main, orders, y = shop
    assert model.validate(main, y).scores["r2"] == pytest.approx(model.score(main, y))
    moved = model.validate(main, y, tables={"orders": orders.assign(amount=orders.amount * 100)})
    assert shops.PLANTED in moved.unstable and not moved.passed
