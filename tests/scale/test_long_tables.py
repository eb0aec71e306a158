"""A long table is searched by a sample, and its model is then fitted to every row."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import (
    GammaRegressor,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    TweedieRegressor,
)
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from featsmith import FeatsmithClassifier, FeatsmithRegressor, load
from featsmith._featsmith import sample_positions

FIXED = {"effort": 0, "fixed_features": ["a / b", "c"], "random_state": 0}


def saved(model, tmp_path):
    model.save(tmp_path / "model.json")
    return json.loads((tmp_path / "model.json").read_text())


@pytest.mark.parametrize(
    ("target", "own", "reference"),
    [
        ("y", FeatsmithRegressor(**FIXED), LinearRegression()),
        ("count", FeatsmithRegressor(loss="poisson", **FIXED), PoissonRegressor(alpha=0, tol=1e-10)),
        ("two", FeatsmithClassifier(**FIXED), LogisticRegression(tol=1e-10)),
        ("three", FeatsmithClassifier(**FIXED), LogisticRegression(tol=1e-10, max_iter=500)),
    ],
)
def test_coefficients_are_those_of_all_weighted_rows(long, X, target, own, reference):
    weights = np.random.default_rng(1).choice([0, 1, 2], len(X), p=[0.05, 0.9, 0.05])
    own.set_params(output="features").fit(X, long[target], sample_weight=weights)
    features = StandardScaler().fit_transform(own.transform(X))
    reference.fit(features, long[target], sample_weight=weights)
    method = "predict_proba" if hasattr(reference, "predict_proba") else "predict"
    # A fit to the sample alone is some hundred times further off.
    np.testing.assert_allclose(getattr(own, method)(X), getattr(reference, method)(features), atol=1e-4)


@pytest.mark.parametrize(
    ("parameters", "reference"),
    [
        ({"loss": "gamma", "exposure": "b"}, GammaRegressor(alpha=0, tol=1e-10)),
        ({"loss": "tweedie", "exposure": "b"}, TweedieRegressor(power=1.5, alpha=0, tol=1e-10)),
        ({"link": "log", "offset": "log_b"}, PoissonRegressor(alpha=0, tol=1e-10)),
    ],
)
def test_rates_are_those_of_all_rows(long, parameters, reference):
    x, y = long[["a", "b"]].assign(log_b=np.log(long.b)), long["count"] + 0.5
    model = FeatsmithRegressor(**parameters, **FIXED | {"fixed_features": ["a"]}).fit(x, y)
    reference.fit(x[["a"]], y / x.b, sample_weight=x.b)
    np.testing.assert_allclose(model.predict(x), x.b * reference.predict(x[["a"]]), rtol=1e-5)
    assert "explained" in model.summary().splitlines()[-1]


def test_a_quantile_and_a_robust_mean_are_those_of_all_rows(long, X):
    y = long.y.mask(long.index >= len(long) - 300, 1e4 + long.a)
    model = FeatsmithRegressor(loss="quantile", quantile=0.9, **FIXED).fit(X, y)
    assert np.mean(y <= model.predict(X)) == pytest.approx(0.9, abs=3e-4)
    residuals = y - FeatsmithRegressor(loss="huber", **FIXED).fit(X, y).predict(X)
    threshold = 1.345 * 1.4826 * np.median(abs(residuals - residuals.median()))
    assert abs(residuals.clip(-threshold, threshold).mean()) < 3e-4


@pytest.mark.parametrize(("formula", "sides"), [("curve(a)", ["a"]), ("surface(a, b)", ["a", "b"])])
def test_a_curve_or_surface_takes_its_size_and_its_counts_from_all_rows(long, formula, sides):
    x, bend = long[sides], np.sin(6 * long.a) * long[sides[-1]]
    is_sampled = np.isin(np.arange(len(x)), sample_positions(len(x), len(sides), 0))
    # Outside the sample the bend is twice as deep.
    depth = np.where(is_sampled, 1, 2)
    model = FeatsmithRegressor(**FIXED | {"fixed_features": [formula], "cv": 2}).fit(x, depth * bend)
    assert np.std(model.predict(x) - depth.mean() * bend) < 0.08
    assert sum(cell["rows"] for cell in model.features_[0].tables[0]["cells"]) == len(x)


def test_a_target_out_of_range_is_named_outside_the_sample_too(long, X):
    row = max(set(range(len(X))) - set(sample_positions(len(X), X.shape[1], 0)))
    with pytest.raises(ValueError, match=f"row {row + 1}, column `a`: gamma loss needs"):
        FeatsmithRegressor(loss="gamma", **FIXED).fit(X, long.a.mask(long.index == row, 0))


@pytest.fixture(scope="module")
def searched(long, X):
    model = FeatsmithRegressor(effort=0.2, output="features", random_state=0)
    return model, model.fit_transform(X, long.y)


def test_schema_ranges_and_tables_come_from_all_rows(searched, X, tmp_path):
    model, file = searched[0], saved(searched[0], tmp_path)
    assert file["evidence"]["rows"] == len(X)
    assert file["schema"]["columns"][2]["missing"] == 1
    assert set(file["schema"]["variables"][3]["domain"]["category"]["levels"]) == set(X.shop)
    values = model.transform(X)
    np.testing.assert_allclose([f.range for f in model.features_], np.c_[values.min(axis=0), values.max(axis=0)])
    table = next(table for f in model.features_ for table in f.tables if table["columns"] == ["shop"])
    assert {cell["levels"][0]: cell["rows"] for cell in table["cells"]} == X.shop.value_counts().to_dict()
    assert "on the others" in model.summary()
    np.testing.assert_array_equal(load(tmp_path / "model.json").predict(X), model.predict(X))


def test_a_table_over_many_levels_is_as_good_as_all_rows_allow(searched, long, X):
    fresh = X[:-40].assign(a=1.5, b=1.5)
    effects = (long.y - 4 * long.a / long.b).groupby(long.shop).transform("mean")[:-40]
    # The 24,000 rows of a search would leave each level's mean about 0.3 from this.
    assert np.std(searched[0].predict(fresh) - 4 - effects) < 0.1


def test_every_training_row_gets_out_of_fold_table_values(searched, X):
    model, crossed = searched
    at = next(i for i, feature in enumerate(model.features_) if "shop" in feature.columns)
    assert (crossed[:, at] != model.transform(X)[:, at]).mean() > 0.99


def test_the_command_and_any_number_of_threads_give_the_same_model(searched, long, X, command, tmp_path):
    X.assign(y=long.y).to_parquet(tmp_path / "long.parquet")
    command("fit", tmp_path / "long.parquet", "--target=y", "--effort=0.2", "--threads=3", "--out", tmp_path / "m.json")
    assert load(tmp_path / "m.json").formula_ == searched[0].formula_


def test_classes_of_one_row_are_kept(long, X):
    labels = long.two.copy()
    labels[-30:] = [f"rare{i}" for i in range(30)]
    model = FeatsmithClassifier(**FIXED | {"fixed_features": ["a"], "cv": 2}).fit(X[:65_000], labels[-65_000:])
    assert list(model.classes_) == sorted(set(labels))


def test_a_rare_class_is_found_and_stays_calibrated(rare):
    x = rare[["a", "b", "c", "d"]]
    model = FeatsmithClassifier(effort=0.3, cv=3, random_state=0).fit(x, rare.y)
    # Each row counts as a positive and as a negative by its true probability, which gives the AUC on new rows.
    both, weights = np.repeat([1, 0], len(x)), np.r_[rare.p, 1 - rare.p]
    found = model.predict_proba(x)[:, 1]
    own, best = (roc_auc_score(both, np.tile(each, 2), sample_weight=weights) for each in (found, rare.p))
    assert own > best - 0.015
    assert model.scores_["roc_auc"] == pytest.approx(own, abs=0.03)
    assert model.validation_score_ == pytest.approx(model.score(x, rare.y), abs=3e-4)
    assert found.sum() == pytest.approx(rare.y.sum(), rel=0.01)
    assert found[found > 0.01].sum() == pytest.approx(rare.p[found > 0.01].sum(), rel=0.2)


def test_rare_counts_are_found_and_stay_calibrated(rare):
    x = rare[["a", "b", "c", "d"]]
    model = FeatsmithRegressor(loss="poisson", effort=0.3, cv=3, random_state=0).fit(x, rare.claims)
    assert {column for feature in model.features_ for column in feature.columns} == {"c", "d"}
    assert np.std(np.log(model.predict(x) / rare.rate)) < 0.3
    assert model.predict(x).sum() == pytest.approx(rare.claims.sum(), rel=0.01)


@pytest.mark.parametrize("model", [FeatsmithClassifier(), FeatsmithRegressor(loss="poisson")], ids=str)
def test_the_weights_of_a_sample_make_no_evidence_of_noise(rare, model):
    with pytest.warns(UserWarning, match="[Nn]o feature"):
        model.set_params(effort=0.3, cv=3, random_state=0).fit(rare[["a", "b"]], np.sign(rare.claims))
    assert not model.features_


def test_many_levels_make_one_table_whose_score_is_near_that_on_new_rows():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"a": rng.random(130_000), "k": rng.integers(20_000, size=130_000)})
    y = 17 * x.a + 4 * rng.normal(size=20_000)[x.k] + rng.normal(size=len(x))
    model = FeatsmithRegressor(effort=0.2, categorical_features=["k"], random_state=0).fit(x[:120_000], y[:120_000])
    assert [feature.formula for feature in model.features_ if "k" in feature.columns] == ["lookup(k)"]
    score = model.score(x[120_000:], y[120_000:])
    assert score > 0.96 and score - 0.06 < model.validation_score_ < score


@pytest.mark.parametrize("row", range(70_000, 70_012))
def test_a_bad_cell_is_named_whether_or_not_it_is_in_the_sample(long, row):
    values = long[["a", "b", "c"]].copy()
    values.loc[row, "b"] = np.inf
    with pytest.raises(ValueError, match=f"row {row + 1}, column `b`"):
        FeatsmithRegressor(**FIXED).fit(values, long.y)


def test_a_formula_that_blows_up_outside_the_sample_stays_clamped():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"a": rng.uniform(1, 2, 70_000)})
    y = 1 / x.a + rng.normal(0, 0.01, len(x))
    x.loc[min(set(range(len(x))) - set(sample_positions(len(x), 1, 0))), "a"] = 1e-9
    model = FeatsmithRegressor(**FIXED | {"fixed_features": ["1 / a"]}).fit(x, y)
    assert model.features_[0].coef == pytest.approx(1, abs=0.01)


def test_a_wide_table_keeps_a_pure_pair_in_reach():
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(3500, 700))
    y = x[:, 5] + 2.0 * (x[:, 123] ^ x[:, 654]) + rng.normal(0, 0.3, len(x))
    model = FeatsmithRegressor(effort=0.2, random_state=0).fit(x, y)
    assert set(model.features_[0].columns) == {"x123", "x654"}
    # The screen of the baseline keeps the one column that a line can use: 0.25 of a variance of 1.34.
    assert model.baseline_score_ == pytest.approx(0.187, abs=0.04)
