"""What a feature gives where its formula has no finite value, and where a code is new."""

import numpy as np
import pandas as pd
import pytest

from featsmith import FEW, FeatsmithRegressor

pytestmark = pytest.mark.filterwarnings("ignore:.*(clamped|training range|unseen)")


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"debt": rng.uniform(1, 5, 600), "income": rng.uniform(2, 6, 600)})
    return X, rng.normal(X.debt / X.income, 0.02)


def values(formula, loans, debt, income, **parameters):
    model = FeatsmithRegressor(fixed_features=[formula], effort=0, cv=2, **parameters).fit(*loans)
    return np.asarray(model.transform(pd.DataFrame({"debt": debt, "income": income})))[:, -1]


@pytest.mark.parametrize(
    "formula",
    ["debt / income", "curve(debt / income)", "debt / income > 1", "log(income)", "curve(log(income))", "income^-1"],
)
def test_no_income_is_the_limit_of_a_tiny_one(loans, formula):
    tiny, none, negative_zero, usual = values(formula, loans, 3.0, [1e-12, 0.0, -0.0, 4.0])
    assert none == negative_zero == tiny != usual


def test_without_clipping_an_infinite_value_takes_the_end_of_the_range(loans):
    ratios = loans[0].debt / loans[0].income
    low, high = values("debt / income", loans, [-3.0, 3.0], 0.0, clip=False)
    assert -1 < low < ratios.min() and ratios.max() < high < 2 * ratios.max()


@pytest.mark.parametrize("formula", ["log(income)", "sqrt(income)", "income^1.5", "curve(sqrt(income))"])
def test_outside_its_domain_a_feature_is_as_for_a_missing_cell(loans, formula):
    outside, missing, mirrored = values(formula, loans, 3.0, [-5.5, np.nan, 5.5])
    assert outside == pytest.approx(missing, abs=0.01) and abs(outside - mirrored) > 0.1


def test_few_protects_only_the_operators_that_its_rows_need(loans):
    model = FEW(generations=10, operators=["div"], random_state=0).fit(*loans)
    tiny, none = model.predict(pd.DataFrame({"debt": 3.0, "income": [1e-9, 0.0]}))
    assert none == tiny > 2 and "division by 0" not in model.summary()
    x = np.random.default_rng(0).normal(size=(300, 1))
    model = FEW(generations=10, operators=["sqrt"], random_state=0).fit(x, np.sqrt(np.abs(x[:, 0])))
    assert model.score(x, np.sqrt(np.abs(x[:, 0]))) > 0.99 and "sqrt(abs(" in model.formula_


@pytest.mark.parametrize(("name", "count"), [("zip", 6), ("zip", 20), ("zip", 80), ("store_id", 12)])
def test_a_new_code_gets_the_prior_whatever_its_neighbours(name, count):
    rng = np.random.default_rng(count)
    codes = 2 * rng.choice(np.arange(5000, 50_000) if name == "zip" else np.arange(40), count, replace=False)
    which = rng.integers(0, count, 1500)
    X = pd.DataFrame({name: codes[which], "x": rng.normal(size=1500)})
    y = rng.normal(0, 2, count)[which] + rng.normal(X.x, 0.3)
    model = FeatsmithRegressor(effort=0.3, random_state=0).fit(X, y)
    for fitted in (model, model.refit(X, y)):
        new = fitted.predict(pd.DataFrame({name: codes + 1, "x": 0.0}))
        assert np.ptp(new) == 0 and abs(new[0] - y.mean()) < 0.3
