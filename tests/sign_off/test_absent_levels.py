"""A refit on rows that lack a level: it keeps its effect, whatever form holds that."""

import numpy as np
import pandas as pd
import pytest

import featsmith
from featsmith import FeatsmithClassifier, FeatsmithRegressor

PLANS = list("abcd")


def draw(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"x": rng.uniform(0, 4, rows), "plan": rng.choice(PLANS, rows), "area": rng.choice(["n", "s"], rows)}
    )
    return X.assign(zip=X.plan.map(dict(zip(PLANS, [10115, 20097, 50667, 80331], strict=True))))


def by_plan(X, *values):
    return X.plan.map(dict(zip(PLANS, values, strict=True)))


def level(X):
    return X.x / 4 + by_plan(X, 0, 1, 6, -1)


def rule(X):
    return X.x / 4 + 6 * (X.plan == "c")


def slope(X):
    return X.x * by_plan(X, 1, 1, 4, 1)


def cell(X):
    return by_plan(X, 0, 1, 6, -1) + (X.area == "n") * by_plan(X, 2, 1, -3, 3)


def bend(X):
    return np.sin(X.x) * by_plan(X, 1, 2, -4, 0) + by_plan(X, 0, 1, 3, 0)


CASES = [
    (["x", "lookup(plan)"], level),
    (["x", "lookup(zip)"], level),
    (["x", "lookup(plan)", 'plan == "a"'], level),
    (["x", "lookup(plan)", 'plan == "c"'], level),
    (["x", 'plan == "a"', 'plan == "b"', 'plan == "d"'], level),
    (["x", 'plan == "c"'], rule),
    (["x", 'plan != "c"'], rule),
    (["x", 'x * (plan == "c")'], slope),
    (["x", 'x * (plan != "c")'], slope),
    (["x", "x * lookup(plan)"], slope),
    (["x", '(plan == "c") * curve(x)'], slope),
    (["lookup(plan, area)"], cell),
    (["lookup(plan, area)", "lookup(area)", "lookup(plan)"], cell),
    (["surface(x, plan)"], bend),
    (["surface(x, zip)"], bend),
    (["x", "curve(zip)"], level),
    (["surface(x, plan)", "curve(x)", "lookup(plan)"], bend),
]


def fitted(formulas, truth, **parameters):
    X = draw(3000, seed=0)
    y = truth(X) + np.random.default_rng(0).normal(0, 0.1, len(X))
    return FeatsmithRegressor(fixed_features=formulas, effort=0, random_state=0, **parameters).fit(X, y)


def without_c(model, truth, shift=0):
    X = draw(3000, seed=1).query('plan != "c"')
    return model.refit(X, truth(X) + shift + np.random.default_rng(1).normal(0, 0.1, len(X)))


@pytest.mark.parametrize(("formulas", "truth"), CASES, ids=[", ".join(case[0]) for case in CASES])
def test_a_level_keeps_its_distance_from_the_others_through_two_refits(formulas, truth, tmp_path):
    model, rows = fitted(formulas, truth), draw(400, seed=2).query("0.2 < x < 3.8")
    for shift in (10, -5):
        without_c(model, truth, shift).save(tmp_path / "model.json")
        model = featsmith.load(tmp_path / "model.json")
        np.testing.assert_allclose(model.predict(rows), truth(rows) + shift, atol=0.35)
        assert "keeps its earlier effect" in model.summary()


def test_a_kept_line_of_the_rating_table_keeps_its_rows_and_its_error():
    model = fitted(["x", "lookup(plan)"], level)
    before, after = (
        next(line for line in one.effects() if line["at"] == "c") for one in (model, without_c(model, level))
    )
    assert (after["rows"], after["std_error"]) == (before["rows"], before["std_error"])


def test_rows_with_every_level_get_no_note():
    X = draw(1000, seed=1)
    again = fitted(["x", 'plan == "c"', "lookup(plan, area)", "surface(x, plan)"], level).refit(X, level(X))
    assert "earlier effect" not in again.summary()


def test_the_only_level_that_is_left_does_not_erase_the_others():
    X, rows = draw(3000, seed=1).query('plan == "b"'), draw(100, seed=2)
    again = fitted(["x", "lookup(plan)"], level).refit(X, level(X) + 2)
    np.testing.assert_allclose(again.predict(rows), level(rows) + 2, atol=0.1)


@pytest.mark.parametrize("formulas", [["curve(x)"], ["x", "is_missing(x)"]])
def test_a_missing_cell_keeps_its_effect(formulas):
    X = draw(2000, seed=0)[["x"]]
    X.loc[::5, "x"] = np.nan
    model = FeatsmithRegressor(fixed_features=formulas, effort=0).fit(X, X.x.fillna(9))
    again = model.refit(X.dropna(), X.x.dropna() + 1)
    assert again.predict(X.head(1)) == pytest.approx([10], abs=0.2)


def test_each_of_several_classes_keeps_its_odds():
    X, rng = draw(6000, seed=0), np.random.default_rng(0)
    odds = np.c_[by_plan(X, 0, 1, 2, 0), by_plan(X, 1, 0, -1, 0), X.x / 4]
    y = np.argmax(odds + rng.gumbel(size=odds.shape), axis=1)
    model = FeatsmithClassifier(fixed_features=["x", "lookup(plan)"], effort=0, random_state=0).fit(X, y)
    is_c = X.plan == "c"
    found = model.refit(X[~is_c], y[~is_c]).predict_proba(X[is_c])
    np.testing.assert_allclose(found, model.predict_proba(X[is_c]), atol=0.03)


@pytest.mark.parametrize("positive", [0, 1])
def test_either_class_may_be_the_positive_one(positive):
    # Noise of the same seed would be a function of `x`, and part the classes exactly.
    X, rng = draw(6000, seed=0), np.random.default_rng(1)
    y = (level(X) / 3 + rng.logistic(size=len(X)) > 0.5).astype(int)
    formulas = ["x", "lookup(plan)", 'x * (plan == "c")']
    model = FeatsmithClassifier(fixed_features=formulas, effort=0, positive_class=positive, random_state=0).fit(X, y)
    is_c = X.plan == "c"
    found = model.refit(X[~is_c], y[~is_c]).predict_proba(X)
    np.testing.assert_allclose(found, model.predict_proba(X), atol=0.03)


def test_a_kept_level_keeps_to_a_monotonic_constraint():
    def truth(X):
        return np.minimum(X.x, 2) * by_plan(X, 1, 2, 0.05, 3)

    model = fitted(["surface(x, plan)"], truth, monotonic_cst={"x": 1})
    again = without_c(model, lambda X: truth(X) / 3)
    rows = draw(200, seed=2).assign(plan="c").sort_values("x")
    assert np.diff(again.predict(rows)).min() >= 0
