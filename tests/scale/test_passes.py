"""The passes over a long table: they shape its effects, and add and drop features."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import featsmith
from featsmith import FeatsmithClassifier, FeatsmithRegressor
from featsmith._featsmith import sample_positions

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS = 300_000
QUICK = {"effort": 0.3, "random_state": 0}


def formulas(model):
    return [feature.formula for feature in model.features_]


def outside_the_sample(count, columns, first=0):
    return np.setdiff1d(np.arange(ROWS), sample_positions(ROWS, columns, 0))[first : first + count]


def test_curves_and_surfaces_get_the_detail_that_only_all_rows_show():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(size=(2 * ROWS, 3)), columns=list("abc"))
    mean = 0.3 * np.sin(40 * X.a) + 0.4 * np.sin(12 * X.b) * np.sin(12 * X.c)
    y = mean + rng.normal(0, 2, len(X))
    model = FeatsmithRegressor(fixed_features=["curve(a)", "surface(b, c)"], effort=0, random_state=0)
    assert model.fit(X[:60_000], y[:60_000]).score(X, mean) < 0.9
    assert model.fit(X, y).score(X, mean) > 0.97
    assert [feature.coef for feature in model.features_] == pytest.approx([1, 1], abs=0.03)


def test_curves_of_columns_that_go_together_do_not_both_mend_the_same_error():
    rng = np.random.default_rng(1)
    a = rng.normal(size=ROWS)
    X = pd.DataFrame({name: a + rng.normal(0, 0.05, ROWS) for name in "abcd"})
    mean = np.sin(3 * X.a)
    y = mean + rng.normal(size=ROWS)

    def error(columns):
        model = FeatsmithRegressor(fixed_features=[f"curve({name})" for name in columns], effort=0, random_state=0)
        return np.mean((model.fit(X, y).predict(X) - mean) ** 2)

    assert error("abcd") < 1.3 * error("a") < 0.002


@pytest.fixture(scope="module")
def rare():
    """A flag, a level and an extreme that the sample lacks. Each adds 30."""
    rng = np.random.default_rng(2)
    X = pd.DataFrame({"a": rng.normal(size=ROWS), "flag": 0, "kind": rng.choice(["p", "q"], ROWS)})
    X["size"] = rng.uniform(size=ROWS)
    X.loc[outside_the_sample(20, 4), "flag"] = 1
    X.loc[outside_the_sample(20, 4, first=20), "kind"] = "vip"
    X.loc[outside_the_sample(20, 4, first=40), "size"] = 50.0
    mean = X.a + 30.0 * ((X.flag == 1) | (X.kind == "vip") | (X["size"] > 1))
    return X, mean + rng.normal(0, 0.1, ROWS), mean


def test_a_huge_effect_on_rows_outside_the_sample_joins_the_model(rare, tmp_path):
    X, y, mean = rare
    model = FeatsmithRegressor(**QUICK).fit(X, y)
    assert sorted(formulas(model)) == ["a", "curve(flag)", "curve(size)", "lookup(kind)"]
    assert np.abs(model.predict(X) - mean).max() < 0.5
    shares = [feature.importance for feature in model.features_]
    assert shares == pytest.approx(np.array([1, 0.06, 0.06, 0.06]) / 1.18, abs=0.01)
    assert formulas(model.with_size(1)) == ["a"]
    model.save(tmp_path / "model.json")
    np.testing.assert_array_equal(featsmith.load(tmp_path / "model.json").predict(X), model.predict(X))


def test_so_it_does_on_dask(rare):
    X, y, _ = rare
    data = dd.from_pandas(X.assign(y=y), 3)
    model, in_memory = FeatsmithRegressor(**QUICK).fit(data[list(X)], data.y), FeatsmithRegressor(**QUICK).fit(X, y)
    np.testing.assert_allclose(model.predict(X), in_memory.predict(X), atol=1e-6)


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        ({"max_features": 1}, {"a"}),
        ({"operators": "smooth"}, {"a"}),
        ({"monotonic_cst": {"flag": -1, "size": -1}}, {"a", "lookup(kind)"}),
    ],
)
def test_what_joins_keeps_to_the_limits_of_the_search(rare, limit, expected):
    X, y, _ = rare
    assert set(formulas(FeatsmithRegressor(**QUICK, **limit).fit(X, y))) == expected


@pytest.mark.parametrize("positive", [False, True])
def test_a_rare_flag_of_two_classes_speaks_of_the_positive_one(positive):
    rng = np.random.default_rng(3)
    X = pd.DataFrame({"a": rng.normal(size=ROWS), "flag": 0})
    X.loc[outside_the_sample(300, 2), "flag"] = 1
    y = rng.random(ROWS) < expit(X.a - 1 + 4 * X.flag)
    model = FeatsmithClassifier(positive_class=positive, **QUICK).fit(X, y)
    off, on = (line["effect"] for line in model.effects() if "flag" in line["formula"] and line["at"] != "missing")
    assert on - off == pytest.approx(4 if positive else -4, abs=0.6)


def test_a_feature_that_only_holds_in_the_sample_leaves():
    rng = np.random.default_rng(4)
    X = pd.DataFrame(rng.normal(size=(ROWS, 2)), columns=["a", "b"])
    is_sampled = np.isin(np.arange(ROWS), sample_positions(ROWS, 2, 0))
    y = X.a + np.where(is_sampled, 0.4, -0.1) * X.b + rng.normal(0, 0.5, ROWS)
    assert formulas(FeatsmithRegressor(**QUICK).fit(X, y)) == ["a"]
    assert "b" in formulas(FeatsmithRegressor(fixed_features=["b"], **QUICK).fit(X, y))


def test_no_group_statistic_stands_beside_the_table_of_its_category():
    rng = np.random.default_rng(5)
    level = rng.integers(3000, size=ROWS)
    X = pd.DataFrame({"a": rng.uniform(size=ROWS), "k": pd.Categorical(level)})
    y = rng.poisson(np.exp(np.sin(4 * X.a) + rng.normal(-1.5, 0.5, 3000)[level]))
    model = FeatsmithRegressor(loss="poisson", random_state=0).fit(X, y, sample_weight=rng.lognormal(size=ROWS))
    assert sorted(formulas(model)) == ["curve(a)", "lookup(k)"]


def test_more_rows_of_the_same_groups_are_not_learned_by_heart():
    rng = np.random.default_rng(6)
    group = rng.integers(200, size=ROWS)
    X = pd.DataFrame({"a": rng.normal(size=ROWS), "trait": rng.normal(size=200)[group]})
    y = X.a + X.trait + rng.normal(size=200)[group] + rng.normal(size=ROWS)
    model = FeatsmithRegressor(fixed_features=["a", "curve(trait)"], effort=0, random_state=0).fit(X, y, groups=group)
    new = pd.DataFrame({"a": 0.0, "trait": rng.normal(size=5000)})
    assert np.mean((model.predict(new) - new.trait) ** 2) < 0.08
