"""How the columns of one feature share its part, against Shapley's formula on the model's own predictions."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

from featsmith import FeatsmithClassifier, FeatsmithRegressor

REST = ["base", "offset", "clip"]


def of_features(formulas, X, y):
    return FeatsmithRegressor(fixed_features=formulas, effort=0, cv=2, random_state=0).fit(X, y)


def shapley(model, X, usual):
    """Each column's share of the prediction before its clamp, with absent columns at their `usual` values."""

    def value(present):
        rows = X.assign(**{name: cell for name, cell in usual.items() if name not in present})
        return model.predict(rows) - model.explain(rows)["clip"]

    subsets = (subset for size in range(len(usual) + 1) for subset in itertools.combinations(usual, size))
    values = {frozenset(subset): value(subset) for subset in subsets}
    shares = dict.fromkeys(usual, 0.0)
    for subset, name in itertools.product(values, usual):
        if name not in subset:
            shares[name] += (
                (values[subset | {name}] - values[subset]) / len(usual) / math.comb(len(usual) - 1, len(subset))
            )
    return pd.DataFrame(shares)


def uniform(columns, rows=401):
    return pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (rows, columns))).add_prefix("c")


@pytest.mark.parametrize(
    "formulas",
    [
        ["curve(debt / income)"],
        ["surface(debt / income, trend)"],
        ["surface(trend, shop)"],
        ["lookup(shop, calls)"],
        ['(shop == "east") * (debt > 2) * (trend < 0.5)'],
        ['debt * days(day, "2021-01-01")'],
        ["curve(debt / income)", "debt * flag * calls"],
    ],
    ids=" + ".join,
)
def test_each_column_gets_its_shapley_share(shops, formulas):
    X, y = shops(401)
    model = of_features(formulas, X, y)
    usual = {name: X[name].mode()[0] if name == "shop" else X[name].median() for name in X}
    new = shops(60, seed=1)[0]
    new = new.assign(debt=new.debt.mask(new.index % 7 == 0), shop=new.shop.mask(new.index % 9 == 0, "west"))
    found = model.explain(new, by="column")
    expected = shapley(model, new, {name: usual[name] for name in found.drop(columns=REST)})
    np.testing.assert_allclose(found.drop(columns=REST), expected, atol=1e-9)
    np.testing.assert_allclose(found.sum(axis=1), model.predict(new), atol=1e-9)


def test_the_parts_of_a_date_move_together(shops):
    X, y = shops(401)
    model = of_features(["debt * month(day) * weekday(day)"], X, y)
    is_usual = (X.day.dt.month == X.day.dt.month.median()) & (X.day.dt.day_of_week == X.day.dt.day_of_week.median())
    expected = shapley(model, X, {"debt": X.debt.median(), "day": X.day[is_usual].iloc[0]})
    np.testing.assert_allclose(model.explain(X, by="column").drop(columns=REST), expected, atol=1e-9)


@pytest.mark.filterwarnings("ignore:1 of 401 rows lack their history")
def test_a_history_variable_is_a_column_like_any_other():
    X = uniform(1).assign(day=pd.date_range("2022-01-01", periods=401), c1=lambda X: np.roll(X.c0, 100))
    model = FeatsmithRegressor(time="day", fixed_features=['c0 * lag(c1, "1d")'], effort=0, link="identity")
    lag = X.c1.shift()
    model.fit(X[:400], (X.c0 * lag).fillna(2)[:400])
    found, coef = model.explain(X, by="column")[1:], model.features_[0].coef
    expected = coef * (lag - lag[:400].median()) * (X.c0 + X.c0[:400].median()) / 2
    np.testing.assert_allclose(found['lag(c1, "1d")'], expected[1:], atol=1e-9)


def test_seven_columns_are_exact():
    X = uniform(7)
    model = of_features([" * ".join(X)], X, X.prod(axis=1))
    expected = shapley(model, X[:5], X.median().to_dict())
    np.testing.assert_allclose(model.explain(X[:5], by="column").drop(columns=REST), expected, atol=1e-9)


@pytest.mark.parametrize("columns", [8, 40])
def test_many_columns_still_add_up_and_are_exact_where_only_pairs_act_together(columns):
    X = uniform(columns)
    model = of_features([f"({' + '.join(X)})^2"], X, X.sum(axis=1) ** 2)
    found = model.explain(X, by="column")
    expected = (X - X.median()).mul(X.sum(axis=1) + X.median().sum(), axis=0)
    np.testing.assert_allclose(found.drop(columns=REST), expected, atol=1e-6)
    np.testing.assert_allclose(found.sum(axis=1), model.predict(X))


def test_a_good_or_usual_cell_is_no_reason(shops):
    X = shops(2001)[0][["debt", "income"]]
    y = np.random.default_rng(1).random(len(X)) < np.tanh(X.debt / X.income)
    model = FeatsmithClassifier(fixed_features=["debt / income"], effort=0, cv=2).fit(X, y)
    rows = X.median() * pd.DataFrame({"debt": [4, 0.5, 3, 1], "income": [2, 0.25, 1, 1]})
    reasons = model.reasons(rows, n=2)[["reason_1", "reason_2"]].astype("string").fillna("")
    assert reasons.reason_1.tolist() == ["debt", "income", "debt", ""] and set(reasons.reason_2) == {""}
