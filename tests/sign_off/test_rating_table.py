"""The table of effects, against predictions worked by hand and against classical standard errors."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.interpolate import RegularGridInterpolator

from featsmith import FeatsmithClassifier, FeatsmithRegressor

FEATURES = ["curve(trend)", "lookup(shop)", "surface(debt, income)", "and(calls > 2, flag == 1)", "calls"]


def lines_of(model):
    return dict(list(pd.DataFrame(model.effects()).groupby("formula", sort=False)))


@pytest.fixture(scope="module")
def counts(shops):
    X, y = shops(1500)
    X.loc[::9, "trend"] = np.nan
    claims = np.random.default_rng(0).poisson(np.exp(0.5 * y))
    return FeatsmithRegressor(loss="poisson", fixed_features=FEATURES, effort=0, cv=2).fit(X, claims), X


def test_a_prediction_can_be_worked_out_by_hand(counts):
    model, X = counts
    lines = lines_of(model)
    curve, table, surface, rule, closed = (lines[formula] for formula in FEATURES)
    total = lines[""].effect.item() + X.calls * closed.effect.iloc[0] + ((X.calls > 2) & X.flag) * rule.effect.iloc[0]
    along = np.interp(X.trend, curve["at"][:-1].astype(float), curve.effect[:-1])
    total += np.where(X.trend.isna(), curve.effect.iloc[-1], along) + X.shop.map(table.set_index("at").effect)
    grid = pd.Series(
        {at: effect for at, effect in zip(surface["at"], surface.effect, strict=True) if "missing" not in at}
    )
    grid = grid.unstack()
    rows = np.column_stack([X.debt.clip(*grid.index[[0, -1]]), X.income.clip(*grid.columns[[0, -1]])])
    total += RegularGridInterpolator((grid.index, grid.columns), grid.to_numpy())(rows)
    np.testing.assert_allclose(np.exp(total), model.predict(X))
    assert (curve["at"].iloc[-1], table["at"].iloc[-1]) == ("missing", "any other")
    assert (rule["at"].iloc[0], closed["at"].tolist()) == ("true", ["per unit", "missing"])
    assert all(line["factor"] == pytest.approx(np.exp(line["effect"])) for line in model.effects())


@pytest.mark.parametrize("formula", ["log(debt)", "debt > 1"])
def test_a_closed_form_has_a_line_for_a_missing_cell_and_for_a_code(formula):
    rng = np.random.default_rng(0)
    debt = np.r_[rng.lognormal(1, 1, 300), [np.nan] * 20, [-9] * 20]
    model = FeatsmithRegressor(fixed_features=[formula], effort=0, cv=2)
    lines = lines_of(model.fit(pd.DataFrame({"debt": debt}), rng.normal(debt > 1)))
    base, closed, code = (
        lines[""].effect.item(),
        lines[formula].set_index("at").effect,
        lines["debt == -9"].effect.item(),
    )
    by_hand = [base + closed["missing"], base + closed[-9] + code]
    assert model.predict(pd.DataFrame({"debt": [np.nan, -9]})) == pytest.approx(by_hand)


def test_a_closed_form_of_several_columns_says_what_a_missing_cell_reads_as(shops):
    X, y = shops(300)
    model = FeatsmithRegressor(fixed_features=["debt / income"], effort=0, cv=2).fit(X, y)
    base, slope, _, income = model.effects()
    words, median = income["at"].rsplit(" ", 1)
    assert words == "missing income reads as" and f"{words} {float(median):.4g}" in model.summary()
    row = X.head(1).assign(debt=X.debt.median(), income=np.nan)
    assert model.predict(row) == pytest.approx(base["effect"] + slope["effect"] * X.debt.median() / float(median))


def test_a_level_is_told_from_the_slot_of_the_same_name():
    levels = ["missing", '"missing"', "any other", None]
    X = pd.DataFrame({"kind": levels * 20})
    model = FeatsmithRegressor(fixed_features=["lookup(kind)"], effort=0, cv=2)
    lines = lines_of(model.fit(X, np.random.default_rng(0).normal([1, 2, 4, 8] * 20, 0.1)))
    effects = lines["lookup(kind)"].set_index("at").effect + lines[""].effect.item()
    labels = ['"missing"', '""missing""', '"any other"', "missing", "any other"]
    assert effects[labels].tolist() == pytest.approx(model.predict(pd.DataFrame({"kind": [*levels, "new"]})))


def test_rows_are_counted(counts):
    (model, X), lines = counts, lines_of(counts[0])
    assert lines[FEATURES[1]].set_index("at").rows.to_dict() == X.shop.value_counts().to_dict() | {"any other": 0}
    assert lines[FEATURES[0]].rows.iloc[-1] == X.trend.isna().sum()
    assert [lines[formula].rows.sum() for formula in ["", *FEATURES[:3]]] == [len(X)] * 4
    assert lines[FEATURES[3]].rows.iloc[0] == ((X.calls > 2) & (X.flag == 1)).sum()
    assert {line["feature"] for line in model.effects()} == {"base", *(feature.name for feature in model.features_)}


def test_a_long_table_has_all_its_rows_counted_and_the_errors_of_all():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600_000, 2)), columns=["a", "b"])
    model = FeatsmithRegressor(fixed_features=["curve(a)", "b > 1"], effort=0).fit(X, rng.normal(X.a + (X.b > 1)))
    lines, share = lines_of(model), (X.b > 1).mean()
    assert (lines["curve(a)"].rows.sum(), lines["b > 1"].rows.iloc[0]) == (len(X), (X.b > 1).sum())
    assert lines["b > 1"].std_error.iloc[0] == pytest.approx((len(X) * share * (1 - share)) ** -0.5, rel=0.05)


@pytest.mark.parametrize("loss", ["squared", "poisson", "classes"])
def test_standard_errors_are_those_of_the_classical_fit(shops, loss):
    (X, y), rng = shops(4000), np.random.default_rng(1)
    X["years"] = rng.uniform(0.1, 1, len(X))
    options = {"fixed_features": ["calls", "log(debt)", "lookup(shop)"], "effort": 0, "cv": 2}
    signal = 0.2 * X.calls + 0.5 * (X.shop == "east") - 1
    if loss == "classes":
        model = FeatsmithClassifier(**options).fit(X, rng.logistic(signal) > 0)
        information = model.predict_proba(X).prod(axis=1)
    elif loss == "poisson":
        model = FeatsmithRegressor(loss=loss, exposure="years", **options).fit(X, rng.poisson(X.years * np.exp(signal)))
        information = model.predict(X)
    else:
        model = FeatsmithRegressor(**options).fit(X, y)
        information = np.full(len(X), 1 / np.var(y - model.predict(X)))
    levels = pd.get_dummies(X.shop, dtype=float)
    design = np.column_stack([X.calls, np.log(X.debt), levels])
    covariance, shares = np.linalg.inv(design.T * information @ design), levels.mean().to_numpy()
    against_mean = np.eye(3) - shares
    lines = lines_of(model)
    found = [lines[formula].std_error.iloc[0] for formula in ("calls", "log(debt)", "")]
    assert found == pytest.approx(np.sqrt([*np.diag(covariance)[:2], shares @ covariance[2:, 2:] @ shares]), rel=0.05)
    expected = np.sqrt(np.diag(against_mean @ covariance[2:, 2:] @ against_mean.T))
    assert lines["lookup(shop)"].set_index("at").std_error[levels.columns].tolist() == pytest.approx(expected, rel=0.05)


def test_a_curves_band_holds_the_truth_and_narrows_with_the_rows():
    errors, misses = [], []
    for rows in (500, 50_000):
        rng = np.random.default_rng(rows)
        x = rng.integers(0, 8, rows)
        model = FeatsmithRegressor(fixed_features=["curve(x0)"], effort=0).fit(x[:, None], rng.normal(np.sin(x)))
        knots = lines_of(model)["curve(x0)"][:-1]
        errors.append(knots.std_error.median())
        misses.extend((knots.effect - np.sin(knots["at"].astype(float)) + np.sin(x).mean()) / knots.std_error)
    assert errors[0] / errors[1] == pytest.approx(10, rel=0.2) and 0.4 < np.std(misses) < 1.6


def test_several_classes_have_a_table_each(shops):
    X, y = shops(300)
    model = FeatsmithClassifier(fixed_features=["calls"], effort=0).fit(X, pd.qcut(y, 3, labels=False))
    assert [(line["class"], line["feature"]) for line in model.effects()][:4] == [
        (0, "base"),
        (0, "f1_calls"),
        (0, "f1_calls"),
        (1, "base"),
    ]
    assert pd.read_csv(io.StringIO(model.export("table")))["class"].tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]


def test_two_classes_say_whose_odds_the_table_gives(shops):
    X, y = shops(300)
    model = FeatsmithClassifier(fixed_features=["calls"], effort=0, positive_class="bad")
    slope = model.fit(X, np.where(y > y.median(), "bad", "good")).effects()[1]
    assert slope["class"] == "bad" and slope["factor"] > 1


def test_the_csv_and_the_workbook_hold_the_same_lines(counts, command, tmp_path):
    model, expected = counts[0], pd.DataFrame(counts[0].effects())
    model.save(tmp_path / "model.json")
    text = command("export", "model.json", "--to=table", cwd=tmp_path).stdout
    command("export", "model.json", "--to=table", "--out=table.xlsx", cwd=tmp_path)
    assert text == model.export("table")
    workbooks = [tmp_path / "table.xlsx", io.BytesIO(model.export("xlsx"))]
    for found in (pd.read_csv(io.StringIO(text)), *map(pd.read_excel, workbooks)):
        same = ["feature", "effect", "factor", "std_error", "rows", "exposure", "observed"]
        assert list(found) == ["feature", "formula", "at", "at_2", *same[1:]]
        pd.testing.assert_frame_equal(found[same], expected[same])


def test_a_level_that_looks_like_a_formula_stays_text():
    X = pd.DataFrame({"kind": ["=1+1", "plain"] * 20})
    model = FeatsmithRegressor(fixed_features=["lookup(kind)"], effort=0).fit(X, np.arange(40) % 2 + np.arange(40) / 99)
    with pytest.warns(UserWarning, match="apostrophe"):
        assert ",'=1+1," in model.export("table")
    cell = openpyxl.load_workbook(io.BytesIO(model.export("xlsx"))).active["C3"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
