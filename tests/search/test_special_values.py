"""A code such as -8 has its own effect, and never passes for a number."""

import html
import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from featsmith import FEW, MFE, FeatsmithClassifier, FeatsmithRegressor

pytestmark = pytest.mark.filterwarnings("error")
EFFECTS = {-9: -2.0, -8: 2.0, -7: 0.5}


def coded(rows=2000, seed=0):
    """A target that falls with `months`, but for its codes; and that target without noise."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"months": rng.integers(0, 80, rows).astype(float), "limit": rng.uniform(1, 3, rows)})
    X["months"] = X.months.mask(rng.random(rows) < 0.3, rng.choice(list(EFFECTS), rows))
    truth = X.months.map(EFFECTS).fillna(1 - X.months / 40) + X.limit
    return X, truth + rng.normal(0, 0.2, rows), truth


def fixed(*formulas, **parameters):
    return FeatsmithRegressor(fixed_features=list(formulas), **{"effort": 0, "cv": 2, "random_state": 0} | parameters)


def lines_of_codes(model):
    return {line["special"]: line for line in model.effects() if "special" in line}


def test_each_code_keeps_its_own_risk_while_the_numbers_keep_their_order():
    X, _, truth = coded(6000)
    y = np.random.default_rng(1).random(len(X)) < expit(truth - 2)
    model = FeatsmithClassifier(monotonic_cst={"months": -1}, effort=0.3, random_state=0).fit(X, y)
    risk = model.predict_proba(pd.DataFrame({"months": [*EFFECTS, *range(80)], "limit": 2.0}))[:, 1]
    assert_allclose(risk[:4], expit([*EFFECTS.values(), 1]), atol=0.08)
    assert np.all(np.diff(risk[3:]) <= 0)


def test_each_code_has_a_line_wherever_effects_are_shown():
    X, y, _ = coded()
    model = FeatsmithRegressor(effort=0.3, random_state=0).fit(X, y)
    lines, table = lines_of_codes(model), pd.read_csv(io.StringIO(model.export("table")))
    assert {name: (line["at"], line["rows"]) for name, line in lines.items()} == {
        f"months == {code}": (code, (X.months == code).sum()) for code in EFFECTS
    }
    assert lines["months == -8"]["effect"] - lines["months == -9"]["effect"] == pytest.approx(4, abs=0.1)
    assert table.special.dropna().tolist() == list(lines)
    assert "column `months`: read -9, -8 and -7 as special values" in model.summary()
    page = html.unescape(model.report().html)
    assert all(f"{code} (special)" in model.summary() and f"Where months is {code}:" in page for code in EFFECTS)


@pytest.mark.parametrize(
    "formulas",
    [("curve(months)", "limit"), ("surface(months, limit)",), ("months", "limit"), ("lookup(months)", "limit")],
)
def test_every_form_gives_each_code_its_effect(formulas):
    X, y, truth = coded()
    errors = fixed(*formulas).fit(X, y).predict(X) - truth
    assert errors[X.months < 0].groupby(X.months).mean().abs().max() < 0.05
    assert errors.std() < 0.1


def test_a_ratio_has_a_slot_for_each_code_of_each_column():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 3, (1500, 2)), columns=["debt", "income"])
    truth = X.debt / X.income
    X.loc[:99, "debt"], X.loc[100:199, "income"], truth[:100], truth[100:200] = 9999, -1000, -2, 5
    model = fixed("curve(debt / income)").fit(X, truth + rng.normal(0, 0.1, len(X)))
    assert_allclose(model.predict(X), truth, atol=0.15)
    assert [line["at"] for line in lines_of_codes(model).values()] == ["debt == 9999", "income == -1000"]


def test_a_code_passes_no_comparison_and_is_not_missing():
    X, y, _ = coded()
    rules = ["months > 10", "months < 10", "months >= 10", f"months == {X.months[X.months >= 0].median():g}"]
    model = fixed(*rules, "is_missing(months)").fit(X.assign(months=X.months.mask(X.index < 1)), y)
    values = pd.DataFrame(np.asarray(model.transform(X))[:, 2:], columns=[one.formula for one in model.features_])
    ruled = [formula for formula in values if "== -" not in formula]
    assert len(ruled) == 5 and not values[ruled][X.months < 0].any(axis=None)
    assert values["months == -8"].tolist() == (X.months == -8).tolist()


def test_a_rule_is_found_among_the_numbers_alone():
    X, _, _ = coded(3000)
    truth = 3.0 * ((X.months > 20) & (X.limit > 2))
    model = FeatsmithRegressor(effort=0.5, random_state=0).fit(X, np.random.default_rng(1).normal(truth, 0.3))
    assert np.sqrt(np.mean((model.predict(X) - truth) ** 2)) < 0.1


@pytest.mark.filterwarnings("ignore:no feature helped")
@pytest.mark.parametrize(
    "model",
    [
        FEW(generations=3, random_state=0),
        FeatsmithRegressor(effort=0, random_state=0),
        FeatsmithRegressor(effort=0.2, operators="smooth", random_state=0),
        FeatsmithRegressor("knn", effort=0.2, random_state=0),
    ],
    ids=["few", "raw columns", "closed forms", "knn"],
)
def test_other_searches_and_learners_tell_the_codes_apart(model):
    X, y, truth = coded(1000)
    assert model.fit(X, y).score(X, truth) > 0.97


def test_mfe_gives_each_code_a_cell():
    X, _, _ = coded(1500)
    y = (X.months == -8) ^ (X.limit > 2)
    assert MFE(generations=5, population_size=20, random_state=0).fit(X, y).score(X, y) > 0.95


def test_given_values_take_the_place_of_those_found():
    X, y, _ = coded()
    assert list(lines_of_codes(fixed("curve(months)", special_values={"months": [0, -8]}).fit(X, y))) == [
        "months == -8",
        "months == 0",
    ]
    plain = fixed("curve(months)", special_values={"months": []}).fit(X, y)
    assert not lines_of_codes(plain) and "special" not in plain.summary()


@pytest.mark.parametrize(
    ("column", "cause"), [("month", "did you mean `months`"), ("shop", "it is a category"), ("day", "not hold numbers")]
)
def test_special_values_need_a_column_of_numbers(column, cause):
    X, y, _ = coded(60)
    X = X.assign(shop=["a", "b"] * 30, day=pd.date_range("2020-01-01", periods=60))
    with pytest.raises(ValueError, match=cause):
        fixed(special_values={column: [1]}).fit(X, y)


def test_a_refit_keeps_the_codes_that_its_rows_lack():
    X, y, _ = coded()
    rows = (X.months >= 0) | (X.index == X.index[X.months == -7][0])
    for formula in ("curve(months)", "lookup(months)", "months"):
        model = fixed(formula, "limit").fit(X, y)
        codes = pd.DataFrame({"months": [-9.0, -8.0], "limit": 2.0})
        assert_allclose(model.refit(X[rows], y[rows]).predict(codes), model.predict(codes), atol=0.1)


def test_a_long_table_finds_a_code_that_its_sample_lacks():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 2, (400_000, 8)), columns=list("abcdefgh"))
    y = rng.normal(X.sum(axis=1))
    for row, name in enumerate(X):
        X.loc[50_000 * row, name] = 9999
    model = fixed(*(f"curve({name})" for name in X)).fit(X, y)
    assert {name: line["rows"] for name, line in lines_of_codes(model).items()} == {f"{name} == 9999": 1 for name in X}


@pytest.mark.parametrize("code", ["1900-01-01", "9999-12-31"])
def test_a_date_that_stands_for_none_is_missing(code):
    days = np.datetime64("2020-01-01") + np.arange(200)
    is_open = np.arange(200) % 10 == 0
    X = pd.DataFrame({"ended": np.where(is_open, np.datetime64(code), days).astype(object)})
    truth = np.where(is_open, -50, np.arange(200))
    model = fixed().fit(X, np.random.default_rng(0).normal(truth))
    assert model.score(X, truth) > 0.999 and f"`ended`: read {code} as no date" in model.summary()
