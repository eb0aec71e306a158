"""What the search finds in related tables, and how it is scored."""

import numpy as np
import pandas as pd
import pytest
import shops

from featsmith import FeatsmithClassifier, FeatsmithRegressor, Related


def formulas(model):
    return [feature.formula for feature in model.features_]


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_aggregate_comes_back_alone(seed, fit_shop):
    main, orders, y = shops.planted(seed)
    model = fit_shop(orders, y, main)
    assert formulas(model) == [shops.PLANTED]
    assert 0.35 < model.validation_score_ < 0.55


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(3))
def test_a_shuffled_target_gives_no_feature(seed, shop, fit_shop):
    model = fit_shop(y=np.random.default_rng(seed).permutation(shop[2]))
    assert formulas(model) == []
    assert model.validation_score_ < 0.01


def test_threads_do_not_change_the_model(model, fit_shop):
    assert fit_shop(n_jobs=1).formula_ == model.formula_


def test_several_classes_share_an_aggregate(shop, fit_shop):
    model = fit_shop(y=np.digitize(shop[2], [0, 1.5]), estimator=FeatsmithClassifier)
    assert shops.PLANTED in formulas(model)[0]


def test_an_aggregate_stands_in_a_quantity():
    rng = np.random.default_rng(0)
    parts = pd.DataFrame({"box": rng.integers(0, 800, 8000), "weight": rng.lognormal(0, 1, 8000)})
    boxes = pd.DataFrame({"box": range(800), "volume": rng.uniform(1, 9, 800)})
    y = parts.groupby("box").weight.sum().reindex(boxes.box, fill_value=0).to_numpy() / boxes.volume
    model = FeatsmithRegressor(related={"parts": parts}, link="identity", random_state=0).fit(boxes, y)
    assert formulas(model) == ["parts.sum(weight) / volume"]


def test_a_condition_may_read_a_second_hop():
    rng = np.random.default_rng(0)
    products = pd.DataFrame({"product": range(90), "department": np.resize(list("abcdef"), 90)})
    lines = pd.DataFrame({"basket": rng.integers(0, 900, 20_000), "product": rng.integers(0, 90, 20_000)})
    counts = lines.merge(products).query("department == 'c'").basket.value_counts().reindex(range(900), fill_value=0)
    model = FeatsmithRegressor(related={"products": products, "lines": lines}, random_state=0)
    model.fit(pd.DataFrame({"basket": range(900)}), counts + rng.normal(size=900))
    assert formulas(model) == ['lines.count(products.department == "c")']
    assert "`products` joins `lines` on `product`" in model.summary()


def test_the_cells_of_a_lookup_are_columns():
    rng = np.random.default_rng(0)
    stores = pd.DataFrame({"id": range(400), "floor": rng.uniform(1, 9, 400), "kind": rng.choice(list("abc"), 400)})
    main = pd.DataFrame({"store": rng.integers(0, 400, 1000)})
    cells = stores.iloc[main.store]
    y = cells.floor + 3 * (cells.kind == "b") + rng.normal(size=1000)
    model = FeatsmithRegressor(related={"stores": stores}, random_state=0).fit(main, y.to_numpy())
    assert formulas(model) == ["stores.floor", 'stores.kind == "b"']


def test_folds_look_forward_by_the_usual_gap_or_the_horizon(model, fit_shop):
    assert "known 30d after its cutoff" in model.summary()
    assert "usual gap" not in fit_shop(horizon="60d").summary()


def test_an_entity_with_several_cutoffs_does_not_score_itself():
    """Each customer has one target at both dates, and an aggregate that tells who they are."""
    rng = np.random.default_rng(0)
    visits = pd.DataFrame({"customer": np.arange(300).repeat(2), "at": shops.START, "pulse": rng.random(600)})
    main = pd.DataFrame({"customer": np.arange(300).repeat(8)})
    main["date"] = shops.START + np.resize([10, 20], 2400) * shops.DAY
    model = FeatsmithRegressor(related={"visits": visits}, cutoff="date", random_state=0)
    model.fit(main, rng.normal(size=300).repeat(8) + rng.normal(0, 0.1, 2400))
    assert formulas(model) == []
    assert model.validation_score_ < 0.02


def test_a_few_cutoffs_are_not_learned_by_their_dates_or_by_levels_of_their_own():
    """The target rises from one of three cutoffs to the next, and each month has a campaign that no other has."""
    rng = np.random.default_rng(0)
    month = np.resize([0, 1, 2], 1800)
    main = pd.DataFrame({"customer": range(1800), "date": shops.START + (10 + 30 * month) * shops.DAY})
    mails = main.loc[main.index.repeat(3)].assign(campaign=np.char.add("c", month.repeat(3).astype(str)))
    mails = mails.assign(sent=mails.pop("date") - shops.DAY, clicks=rng.poisson(2, 5400))
    y = mails.groupby("customer").clicks.sum() / 2 + month**2 + rng.normal(size=1800)
    model = FeatsmithRegressor(related={"mails": mails}, cutoff="date", random_state=0).fit(main, y)
    assert len(formulas(model)) == 1 and "(clicks)" in formulas(model)[0]


def test_a_related_column_that_gives_the_target_away_is_named(shop, fit_shop):
    main, orders, y = shop
    leaking = orders.assign(outcome=y[orders.customer])
    with pytest.warns(UserWarning, match="gives the target away.*ignore `orders.outcome`"):
        fit_shop(leaking)
    assert formulas(fit_shop(leaking, ignore=["orders.outcome"])) == [shops.PLANTED]


def test_a_forecast_reads_related_rows_from_a_horizon_before():
    rng = np.random.default_rng(0)
    days = pd.date_range("2022-01-01", periods=300)
    main = pd.DataFrame({"date": np.tile(days, 5), "shop": np.repeat(list("abcde"), 300)})
    booked = rng.poisson(3, 1500)
    bookings = main.loc[main.index.repeat(booked)].rename(columns={"date": "made"})
    y = pd.Series(booked).groupby(main.shop).shift(3).fillna(3) + rng.normal(0, 0.3, 1500)
    related = {"bookings": Related(bookings, on="shop")}
    model = FeatsmithRegressor(time="date", series="shop", horizon="2d", related=related, random_state=0).fit(main, y)
    assert formulas(model) == ['bookings.count("1d")']
    assert model.validation_score_ > 0.9


def test_a_long_main_table_is_fitted_on_all_rows(fit_shop):
    main, orders, y = shops.planted(0, customers=72_000, orders_each=8)
    model = fit_shop(orders, y, main)
    assert formulas(model) == [shops.PLANTED]
    assert model.score(main, y) == pytest.approx(0.5, abs=0.02)


@pytest.mark.filterwarnings("ignore")
def test_a_time_limit_leaves_a_model_that_predicts(shop, fit_shop):
    assert np.isfinite(fit_shop(max_time=0.02).predict(shop[0])).all()
