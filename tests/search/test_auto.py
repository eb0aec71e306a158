"""What the default search finds, on generated tables whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.preprocessing import StandardScaler

from featsmith import FeatsmithClassifier, FeatsmithRegressor, FeatsmithTransformer

pytestmark = pytest.mark.filterwarnings("ignore:.*clamped")
QUICK = {"effort": 0.4, "random_state": 0}


def uniform(rows, seed=0, low=1, high=5):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.uniform(low, high, (rows, 5)), columns=list("abcde")), rng


def bent(rows, seed=0):
    x, rng = uniform(rows, seed)
    return x, np.maximum(x.a - 3, 0) * x.b + 4 * np.exp(-((x.c - 2) ** 2)) + 2 * (x.d > 4) + rng.normal(0, 0.5, rows)


@pytest.fixture(scope="module")
def model():
    return FeatsmithRegressor(**QUICK).fit(*bent(600))


def test_it_comes_near_the_noise_and_says_so_honestly(model):
    x, y = bent(3000, seed=1)
    ceiling = 1 - 0.25 / y.var()
    assert model.score(x, y) > ceiling - 0.02
    assert model.validation_score_ == pytest.approx(model.score(x, y), abs=0.025)
    assert model.baseline_score_ < ceiling - 0.15
    assert sum(feature.importance for feature in model.features_) == pytest.approx(1)


def test_each_printed_formula_is_what_runs(model):
    x, y = bent(600)
    formulas = [feature.formula for feature in model.features_ if not feature.tables]
    again = FeatsmithTransformer(effort=0, fixed_features=formulas, output="features").fit(x, y)
    own = dict(zip((f.formula for f in model.features_), np.asarray(model.transform(x))[:, 5:].T, strict=True))
    for feature, values in zip(again.features_, np.asarray(again.transform(x)).T, strict=True):
        np.testing.assert_array_equal(values, own[feature.formula])


def test_smaller_models_keep_their_names_and_lose_accuracy_gently(model):
    x, y = bent(3000, seed=1)
    smaller = [model.with_size(size) for size in (1, 2, 3)]
    assert [len(one.features_) for one in smaller] == [1, 2, 3]
    assert {f.name for f in smaller[2].features_} <= {f.name for f in model.features_}
    scores = [one.score(x, y) for one in smaller]
    assert scores == sorted(scores)
    assert scores[2] > 0.85


@pytest.mark.parametrize(
    ("law", "formulas"),
    [
        (lambda x: x.a * x.b**2 / x.c, {"a * b^2 / c", "b^2 * a / c"}),
        (lambda x: np.sqrt(x.a**2 + x.d**2), {"sqrt(a^2 + d^2)", "sqrt(d^2 + a^2)"}),
        (lambda x: 3 * x.e + 1, {"e"}),
    ],
)
@pytest.mark.parametrize("noise", [0, 0.01])
def test_an_exact_law_comes_back_alone(law, formulas, noise):
    x, rng = uniform(500)
    y = law(x) + rng.normal(0, noise * law(x).std(), len(x))
    (feature,) = FeatsmithRegressor(**QUICK).fit(x, y).features_
    assert feature.formula in formulas


@pytest.mark.parametrize(
    ("law", "seed"),
    [("a / b**2", 0), ("a / b**2", 2), ("a * exp(-b / c)", 0), ("a * exp(-b / c)", 2), ("a * exp(-b / c)", 4)],
)
def test_a_curve_that_explains_nearly_everything_gets_its_right_name(law, seed):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame({name: rng.uniform(1, 5, 1000) for name in "abcdefg"})
    y = x.eval(law)
    model = FeatsmithRegressor(random_state=seed).fit(x, y + rng.normal(0, 0.01 * y.std(), len(y)))
    assert {feature.kind for feature in model.features_} == {"formula"}
    assert model.score(x, y) > 0.999


@pytest.mark.parametrize("seed", [1, 3])
def test_noisy_risks_of_three_columns_are_one_table_and_not_a_concept_with_patches(seed):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.binomial(2, 0.25, (1100, 12))).add_prefix("g")
    risks = rng.beta(0.5, 0.5, (3, 3, 3))
    for axis in range(3):
        risks -= np.expand_dims(np.average(risks, axis, [9, 6, 1]), axis) - 0.5
    y = rng.random(len(x)) < risks[x.g0, x.g1, x.g2]
    features = FeatsmithClassifier(random_state=0).fit(x, y).features_
    assert [one.formula for one in features if {"g0", "g1", "g2"} & set(one.columns)] == ["lookup(g0, g1, g2)"]


def test_the_limits_on_size_and_operators_hold():
    model = FeatsmithRegressor(max_features=3, max_complexity=5, operators=["mul", "sub", "square"], **QUICK)
    features = model.fit(*bent(400)).features_
    assert 1 <= len(features) <= 3
    assert all(feature.complexity <= 5 and not set(feature.formula) & set("/<>hsl") for feature in features)


def test_fixed_formulas_stay_as_written_and_seeds_give_a_start():
    x, rng = uniform(400)
    y = np.sin(7 * x.a * x.b) + rng.normal(0, 0.2, len(x))
    model = FeatsmithRegressor(fixed_features=["2 * e + 1"], initial_features=["sin(7 * a * b)"], **QUICK).fit(x, y)
    assert "2 * e + 1" in [feature.formula for feature in model.features_]
    assert model.validation_score_ > 0.85


def test_no_effort_equals_scikit_learn_on_the_fixed_formulas():
    x, y = bent(300)
    fixed = {"effort": 0, "fixed_features": ["a * b", "log(c)"]}
    z = StandardScaler().fit_transform(np.c_[x.a * x.b, np.log(x.c)])
    found = FeatsmithRegressor(**fixed).fit(x, y).predict(x)
    np.testing.assert_allclose(found, LinearRegression().fit(z, y).predict(z), atol=1e-9)
    counts = y.clip(0).round()
    found = FeatsmithRegressor(loss="poisson", **fixed).fit(x, counts).predict(x)
    np.testing.assert_allclose(found, PoissonRegressor(alpha=0, tol=1e-10).fit(z, counts).predict(z), rtol=1e-5)
    for labels, tolerance in [(y > 4, 1e-5), (np.digitize(y, [3, 6]), 0.01)]:
        found = FeatsmithClassifier(**fixed).fit(x, labels).predict_proba(x)
        expected = LogisticRegression(tol=1e-10).fit(z, labels).predict_proba(z)
        np.testing.assert_allclose(found, expected, atol=tolerance)


def test_poisson_loss_finds_the_rate_and_never_predicts_below_zero():
    def rate(x):
        return np.exp(x.a * x.b / 5 - x.c / 2)

    x, rng = uniform(800)
    model = FeatsmithRegressor(loss="poisson", **QUICK).fit(x, rng.poisson(rate(x)))
    new, _ = uniform(1000, seed=1)
    assert model.predict(new).min() > 0
    assert np.median(abs(np.log(model.predict(new) / rate(new)))) < 0.15


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_come_near_the_true_ones(classes):
    def draw(rows, seed):
        x, rng = uniform(rows, seed, -2, 2)
        odds = np.exp(np.c_[1.5 * x.a * x.b, x.c**2 - 1, x.d][:, :classes])
        true = odds / odds.sum(axis=1, keepdims=True)
        return x, (rng.random((rows, 1)) > true.cumsum(axis=1)).sum(axis=1), true

    model = FeatsmithClassifier(**QUICK).fit(*draw(1200, 0)[:2])
    x, y, true = draw(4000, 1)
    assert log_loss(y, model.predict_proba(x)) < log_loss(y, true) + 0.04


def stores(rows, seed, levels=150):
    """A table whose target depends on a category of many levels, beside one that means nothing."""
    effects = np.random.default_rng(9).normal(0, 1, levels)
    x, rng = uniform(rows, seed)
    store = rng.integers(0, levels, rows)
    x = x.assign(store=[f"s{i}" for i in store], ticket=[f"t{i}" for i in rng.integers(0, 600, rows)])
    return x, x.a + effects[store] + rng.normal(0, 1, rows)


def test_a_category_of_many_levels_is_used_without_leaking():
    (x, y), (new, truth) = stores(1200, 0), stores(3000, 1)
    model = FeatsmithRegressor(output="features", **QUICK)
    crossed = np.asarray(model.fit_transform(x, y), dtype=float)
    table = next(i for i, feature in enumerate(model.features_) if feature.tables and "store" in feature.columns)
    assert sum(f.importance for f in model.features_ if "ticket" in f.columns) < 0.02
    assert model.score(new, truth) > 0.6
    assert np.median(model.fold_scores_) == pytest.approx(model.score(new, truth), abs=0.06)

    def link(values, x, y):
        return abs(np.corrcoef(np.asarray(values, dtype=float)[:, table], y - x.a)[0, 1])

    on_new_rows = link(model.transform(new), new, truth)
    assert link(crossed, x, y) == pytest.approx(on_new_rows, abs=0.05)
    assert link(model.transform(x), x, y) > on_new_rows + 0.05


@pytest.mark.parametrize(("link", "law"), [("identity", {"a * lookup(store)"}), ("log", {"log(a)", "lookup(store)"})])
def test_an_unseen_level_gets_the_shared_slope_of_a_table_not_zero(link, law):
    x, rng = uniform(1500)
    store = rng.integers(0, 30, len(x))
    y = x.a * rng.normal(10, 1, 30)[store] + rng.normal(0, 0.5, len(x))
    model = FeatsmithRegressor(link=link, **QUICK).fit(x.assign(store=store.astype(str)), y)
    assert {feature.formula for feature in model.features_} - {"a"} == law
    with pytest.warns(UserWarning, match="unseen"):
        np.testing.assert_allclose(model.predict(x.assign(store="new")), 10 * x.a, rtol=0.1)


def test_ordered_rows_get_table_values_from_earlier_rows_only():
    x, y = stores(1200, 0)
    model = FeatsmithTransformer(cv=TimeSeriesSplit(5), output="features", **QUICK)
    crossed = np.asarray(model.fit_transform(x, y), dtype=float)
    table = [feature.formula for feature in model.features_].index("lookup(store)")
    assert crossed[:200, table].std() == pytest.approx(0)
    assert crossed[1000:, table].std() > 0.3


@pytest.mark.parametrize("seed", range(4))
def test_a_shuffled_target_gets_no_feature(seed):
    x, y = bent(300, seed)
    y, folds = np.random.default_rng(seed).permutation(y), KFold(5, shuffle=True, random_state=seed)
    model = FeatsmithRegressor(cv=folds, random_state=seed).fit(x, y)
    assert model.features_ == []
    np.testing.assert_allclose(model.predict(x), y.mean())
    assert model.validation_score_ == pytest.approx(cross_val_score(DummyRegressor(), x, y, cv=folds).mean())


@pytest.mark.parametrize(("learner", "gain"), [("knn", 0.05), ("svr", 0.01), ("tree", 0.0)])
def test_other_learners_gain(learner, gain):
    (x, y), new = bent(400), bent(2000, seed=1)
    raw = FeatsmithRegressor(learner, effort=0).fit(x, y)
    assert FeatsmithRegressor(learner, **QUICK).fit(x, y).score(*new) > raw.score(*new) + gain


def test_boosted_trees_get_the_ratio_that_they_imitate_badly():
    def draw(rows, seed):
        x, rng = uniform(rows, seed)
        return x, 10 * np.tanh(8 * (x.a / x.b - 1)) + 3 * (x.c - x.d) * x.e + rng.normal(0, 1, rows)

    booster = LGBMRegressor(n_estimators=40, n_jobs=1, verbose=-1)
    model = FeatsmithRegressor(booster, **QUICK).fit(*draw(600, 0))
    assert model.score(*draw(2000, 1)) > booster.fit(*draw(600, 0)).score(*draw(2000, 1)) + 0.02


@pytest.mark.parametrize(("rows", "columns"), [(500, 2000), (500_000, 4)])
def test_wide_and_long_tables_give_a_small_model(rows, columns, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns))
    model = FeatsmithRegressor(effort=0.2, cv=3, random_state=0).fit(
        x, x[:, 0] + x[:, 1] ** 2 + rng.normal(0, 0.5, rows)
    )
    assert {column for feature in model.features_[:2] for column in feature.columns} == {"x0", "x1"}
    assert model.validation_score_ > 0.85
    model.save(tmp_path / "model.json")
    assert (tmp_path / "model.json").stat().st_size < 30_000 + 400 * columns


def test_more_effort_keeps_a_gain_that_is_real_but_too_small_to_read():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(12_000, 3)), columns=["large", "small", "idle"])
    y = X.large + 0.007 * X.small + rng.normal(0, 0.12, len(X))
    found = [FeatsmithRegressor(effort=effort, random_state=0).fit(X, y).features_ for effort in (1, 4)]
    assert [[feature.formula for feature in features] for features in found] == [["large"], ["large", "small"]]


def test_the_poisson_deviance_refuses_a_negative_target():
    x, _ = uniform(50)
    with pytest.raises(ValueError, match="negative"):
        FeatsmithRegressor(scoring="neg_mean_poisson_deviance", **QUICK).fit(x, x.a - 3)
