"""Bands, and the rating table of a banded model."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from by_hand import factors_of, lines_of
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.metrics import d2_tweedie_score, r2_score

import featsmith
from featsmith import FeatsmithClassifier, FeatsmithRegressor


def policies(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 85, rows).astype(float),
            "power": rng.lognormal(4.4, 0.35, rows),
            "area": rng.choice(["zone 10", "zone 2", "zone 1"], rows, p=[0.2, 0.5, 0.3]),
            "latitude": rng.uniform(50, 52, rows),
            "longitude": rng.uniform(3, 6, rows),
            "years": rng.uniform(0.2, 1, rows),
        }
    )
    city = np.exp(-((X.latitude - 51) ** 2 + (X.longitude - 4.4) ** 2) / 0.2)
    rate = 0.5 * (1 + 2 * np.exp(-(X.age - 18) / 8)) * (X.power / 80) ** 0.6 * (1 + 2 * city)
    X.loc[::25, "age"] = np.nan
    return X, pd.Series(
        rng.poisson(rate * X.years * X.area.map({"zone 1": 0.7, "zone 2": 1, "zone 10": 1.4})), name="claims"
    )


@pytest.fixture(scope="module")
def smooth():
    return FeatsmithRegressor(loss="poisson", exposure="years", random_state=0).fit(*policies(12000))


@pytest.fixture(scope="module")
def tariff(smooth):
    return smooth.refit(*policies(12000), banded=True)


def steps(rows=3000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.uniform(18, 80, rows)})
    return X, (X.age >= 30) + 2.0 * (X.age >= 55) + rng.normal(0, 0.2, rows)


def given(formula, **options):
    return FeatsmithRegressor(fixed_features=[formula], effort=0, link="identity", random_state=0, **options)


def test_given_edges_are_least_squares_on_indicators_and_each_band_holds_its_lower_edge():
    X, y = steps()
    model = given("bands(age, 25, 35, 50)").fit(X, y)
    assert [feature.formula for feature in model.features_] == ["bands(age, 25, 35, 50)"]
    indicators = pd.get_dummies(np.digitize(X.age, [25, 35, 50]))
    assert_allclose(model.predict(X), LinearRegression().fit(indicators, y).predict(indicators), atol=0.03)
    below, at, above = model.predict(pd.DataFrame({"age": [np.nextafter(35, 0), 35, 49.9]}))
    assert below < at == above


def test_found_edges_are_where_the_target_steps():
    assert given("bands(age)").fit(*steps()).features_[0].formula == "bands(age, 30, 55)"


@pytest.mark.parametrize("formula", ["bands(age, 40, 30)", "bands(age, 30, 30)", "bands(age, age)", "bands()"])
def test_bad_edges_are_refused(formula):
    with pytest.raises(ValueError, match="bands|edge"):
        given(formula).fit(*steps())


def test_missing_and_special_values_have_bands_of_their_own():
    X, y = steps()
    X.loc[:299, "age"], y[:300] = -8, 5.0
    X.loc[300:599, "age"], y[300:600] = np.nan, -3.0
    model = given("curve(age)", special_values={"age": [-8]}).fit(X, y).refit(X, y, banded=True)
    assert_allclose(model.predict(pd.DataFrame({"age": [-8, np.nan, 20, -7]})), [5, -3, 0, 0], atol=0.1)


def test_a_tariff_keeps_the_names_and_most_of_the_score(smooth, tariff):
    X, y = policies(12000, seed=1)
    before, after = (
        d2_tweedie_score(y / X.years, m.predict(X) / X.years, sample_weight=X.years, power=1) for m in (smooth, tariff)
    )
    assert after > 0.92 * before
    assert tariff.scores_["d2"] == pytest.approx(after, abs=0.02)
    assert {one.name for one in tariff.features_} <= {one.name for one in smooth.features_}
    assert all(one.formula.startswith(("bands(", "lookup(", "zones(")) for one in tariff.features_)
    table = pd.DataFrame(tariff.effects())
    assert 3 <= table.formula.str.startswith("zones(").sum() <= 12


def test_a_premium_from_the_workbook_is_the_prediction(tariff):
    table = pd.read_excel(io.BytesIO(tariff.export("xlsx")))
    X = policies(300, seed=2)[0]
    X.loc[0, "area"] = "abroad"
    X.loc[1, "power"] = 1e6
    assert_allclose(factors_of(table, X) * X.years, tariff.predict(X), rtol=1e-9)
    assert_array_equal(table.factor, [float(f"{factor:.4g}") for factor in table.factor])


def test_the_table_has_the_totals_of_each_line_in_natural_order_against_a_real_row(tariff):
    X, y = policies(12000)
    table = pd.read_csv(io.StringIO(tariff.export("table")))
    is_base = np.ones(len(X), bool)
    for _, lines in table.iloc[1:].groupby("feature"):
        of_rows = lines_of(lines, X)
        for line in lines[lines.rows > 0].itertuples():
            rows = of_rows == line.Index
            assert line.rows == rows.sum()
            assert line.exposure == pytest.approx(X.years[rows].sum(), rel=1e-4)
            assert line.observed == pytest.approx(y[rows].sum() / X.years[rows].sum(), rel=1e-3)
        is_base &= table.factor[of_rows].to_numpy() == 1
    assert is_base.sum() >= 10
    assert table["at"][table.formula == "lookup(area)"].tolist() == ["zone 1", "zone 2", "zone 10", "any other"]


def test_a_tariff_survives_a_file_and_a_refit_keeps_its_edges(tariff, tmp_path):
    X, y = policies(6000, seed=3)
    tariff.save(tmp_path / "tariff.json")
    for copy in (featsmith.load(tmp_path / "tariff.json"), pickle.loads(pickle.dumps(tariff))):
        assert_array_equal(copy.predict(X), tariff.predict(X))
        assert copy.effects() == tariff.effects()
    again = tariff.refit(X, y)
    assert {(line["feature"], line["at"]) for line in again.effects()} == {
        (line["feature"], line["at"]) for line in tariff.effects()
    }
    assert not np.array_equal(again.predict(X), tariff.predict(X))


@pytest.mark.parametrize("formulas", [["curve(trend)"], ["curve(trend)", "surface(trend, debt)"]])
def test_bands_keep_a_monotonic_constraint(shops, formulas):
    X, y = shops(3000)
    y = y + X.trend * X.debt / 3
    model = FeatsmithRegressor(fixed_features=formulas, effort=0, monotonic_cst={"trend": 1}, random_state=0)
    banded = model.fit(X, y).refit(X, y, banded=True)
    along = np.array([banded.predict(X[:100].assign(trend=trend)) for trend in np.linspace(-4, 4, 81)])
    assert np.diff(along, axis=0).min() >= 0 < np.ptp(along, axis=0).min()


def test_a_grid_has_lines_only_where_its_columns_act_together():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"hour": rng.uniform(0, 24, 8000), "shop": rng.choice(list("abcdefgh"), 8000)})
    y = X.hour / 12 + 3 * (X.shop == "c") * (X.hour >= 18) + rng.normal(0, 1, 8000)
    model = FeatsmithRegressor(fixed_features=["curve(hour)", "lookup(shop)", "surface(hour, shop)"], effort=0)
    banded = model.fit(X, y).refit(X, y, banded=True)
    assert r2_score(y, banded.predict(X)) > r2_score(y, model.predict(X)) - 0.02
    assert sum(isinstance(line["at"], tuple) for line in banded.effects()) < 16


def test_a_searched_model_of_every_kind_of_column_can_be_banded(searched, shops):
    banded = searched.refit(*shops(1500), banded=True)
    X, y = shops(1500, seed=1)
    assert banded.score(X, y) > searched.score(X, y) - 0.03
    assert "per unit" not in {line["at"] for line in banded.effects()}
    assert_allclose(banded.explain(X).sum(axis=1), banded.predict(X))


def test_several_classes_can_be_banded(shops):
    X, y = shops(2000)
    labels = pd.qcut(y, 3, labels=["low", "middle", "high"]).astype(str)
    model = FeatsmithClassifier(random_state=0).fit(X, labels)
    assert model.refit(X, labels, banded=True).score(X, labels) > model.score(X, labels) - 0.04


def test_a_long_table_gives_each_line_all_its_rows(smooth):
    X, y = policies(80_000, seed=4)
    table = pd.DataFrame(smooth.refit(X, y, banded=True).effects()).iloc[1:]
    assert (table.groupby("feature").rows.sum() == len(X)).all()
    assert_allclose(table.groupby("feature").exposure.sum(), X.years.sum(), rtol=1e-4)
    assert_allclose((table.exposure * table.observed).groupby(table.feature).sum(), y.sum(), rtol=1e-3)


@pytest.mark.parametrize("formula", ["bands(a, 2, 5)", "lookup(bands(a, 2, 5), bands(b, 4))", "zones(a, b)"])
def test_bands_have_an_expression_in_sympy(formula):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 9, (600, 2)), columns=["a", "b"])
    model = FeatsmithRegressor(fixed_features=[formula], effort=0, output="features").fit(X, X.a * X.b)
    expression = model.features_[0].to_sympy()
    present = {symbol: 0 for symbol in expression.free_symbols if symbol.name.startswith("is_missing")}
    found = [float(expression.subs(present).subs({"a": a, "b": b})) for a, b in X[:15].itertuples(index=False)]
    np.testing.assert_allclose(found, np.ravel(model.transform(X[:15])))
