"""Monotonic constraints on every row, constraints on interactions, and units."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

import featsmith
from featsmith import FeatsmithClassifier, FeatsmithRegressor

NUMBERS = ["debt", "income", "trend", "calls", "flag"]
WILD = [-1e120, -1e6, -30, -1, -1e-9, 0, 1e-300, 1e-9, 0.5, 50, 1e6, 1e120]
LOSSES = ["squared", "poisson", "gamma", "tweedie", "huber", "quantile", "classes"]


def tangled(X, rng):
    """A sum of random bends and interactions, most of which go against any sign."""
    Z = (X[NUMBERS] - X[NUMBERS].mean()) / X[NUMBERS].std()
    a, b, c, d, _ = (Z[name] for name in rng.permutation(NUMBERS))
    terms = [np.sin(2 * a) + a, np.tanh(b * c), b + c, (d > 0) * (a < 0.5), np.log(X.debt / X.income)]
    terms += [(X.shop == "east") * np.tanh(d), np.tanh(a + b) * (1 + np.tanh(c)), np.sin(X.day.dt.month / 2)]
    return sum(rng.normal(0, 0.5) * term for term in terms)


def assert_monotonic(model, X, signs, rng):
    """Sweeps each column far past its range, on rows whose other cells are usual, wild, unseen or missing."""
    rows = X.sample(24, random_state=0).astype(dict.fromkeys(NUMBERS, float)).reset_index(drop=True)
    for name in NUMBERS:
        rows.loc[rng.choice(24, 6), name] = rng.choice([*WILD, np.nan], 6)
    rows.loc[:1, "shop"] = ["west", None]
    for name, sign in signs.items():
        grid = np.sort([*WILD, *np.linspace(-3, 8, 45), *X[name].dropna()[:30]]) if name != "day" else None
        grid = pd.date_range("2020-01-01", "2024-01-01", freq="19D").to_numpy() if grid is None else grid
        swept = rows.loc[rows.index.repeat(len(grid))].assign(**{name: np.tile(grid, len(rows))})
        if hasattr(model, "classes_"):
            values = model.predict_proba(swept)[:, 0 if model.positive_class == model.classes_[0] else 1]
        else:
            values = model.predict(swept)
        values = values.reshape(len(rows), -1)
        falls = sign * np.diff(values) < -1e-9 * np.maximum(1, np.abs(values[:, 1:]))
        assert not falls.any(), (name, grid[np.nonzero(falls)[1][:3]], [one.formula for one in model.features_])


@pytest.mark.parametrize("seed", range(21))
def test_a_constraint_holds_on_every_row_through_every_change(shops, seed, tmp_path):
    rng, loss = np.random.default_rng(seed), LOSSES[seed % len(LOSSES)]
    X = shops(900, seed)[0]
    # The shop keeps a feature worth having where every sign goes against the rows.
    signal, noise = tangled(X, rng) + (X.shop == "north"), rng.normal(0, 0.15, len(X))
    X.loc[rng.choice(len(X), 40), "trend"] = np.nan
    columns = rng.choice([*NUMBERS, "day"], rng.integers(1, 5), replace=False)
    slopes = {name: np.sign(signal.corr(X[name].rank())) for name in columns}
    signs = {str(name): int(slope * rng.choice([1, 1, 1, -1])) for name, slope in slopes.items()}
    options = {
        "monotonic_cst": signs,
        "effort": 0.5,
        # With a limit, features ship even where the raw columns happen to score better.
        "max_features": 30,
        "cv": KFold(2, shuffle=True, random_state=0),
        "random_state": seed,
    }
    if loss == "classes":
        model, y = FeatsmithClassifier(positive_class=bool(seed % 2), **options), signal + noise > signal.median()
        y = y if seed % 2 else ~y
    else:
        model = FeatsmithRegressor(loss=loss, operators="smooth" if seed == 14 else "all", **options)
        y = np.exp(0.5 * (signal + noise)) if loss in LOSSES[1:4] else signal + noise
    model.fit(X, y).save(tmp_path / "model.json")
    assert model.features_
    against = X.assign(**{name: X[name].to_numpy()[::-1] for name in signs})
    others = [model.with_size(2), model.with_size(3, against, y), model.refit(against, y)]
    for changed in [model, featsmith.load(tmp_path / "model.json"), *others]:
        assert_monotonic(changed, X, signs, rng)
        assert_monotonic(changed.set_params(clip=False), X, signs, rng)


@pytest.mark.parametrize(
    "formula",
    [
        "curve(debt / income)",
        "surface(debt, income)",
        "surface(debt, trend)",
        "surface(debt, shop)",
        "log(debt)",
        "debt^2 / income",
        "exp(debt)",
        "and(debt > 2, income < 9)",
        "(trend > 0) * curve(debt)",
        "debt * flag",
    ],
)
@pytest.mark.parametrize("way", [1, -1])
def test_a_fixed_feature_keeps_to_it_whatever_the_rows_say(shops, formula, way):
    (X, _), signs, rng = shops(400), {"debt": 1, "income": -1}, np.random.default_rng(0)
    y = way * np.log(X.debt / X.income) * (1 + X.trend) + 0.2 * np.sin(3 * X.debt) + rng.normal(0, 0.1, len(X))
    model = FeatsmithRegressor(fixed_features=[formula], monotonic_cst=signs, effort=0, clip=False).fit(X, y)
    assert [feature.formula for feature in model.features_] == [formula]
    assert way < 0 or np.ptp(model.predict(X)) > 0.1
    assert_monotonic(model, X, signs, rng)


def test_a_held_curve_is_near_isotonic_regression():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 4000)
    y = 0.5 * x + np.sin(1.5 * x) + rng.normal(0, 0.2, len(x))
    model = FeatsmithRegressor(monotonic_cst=[1], link="identity", random_state=0).fit(x[:, None], y)
    best = IsotonicRegression().fit_transform(x, y)
    assert np.mean((model.predict(x[:, None]) - y) ** 2) < 1.1 * np.mean((best - y) ** 2)


@pytest.mark.parametrize("options", [{"effort": 0}, {"max_time": 1e-6}, {"effort": 0, "estimator": "lasso"}])
def test_it_holds_where_the_learner_falls_back_on_the_raw_columns(shops, options):
    (X, y), signs = shops(500), {"calls": -1, "debt": 1, "day": 1}
    model = FeatsmithRegressor(monotonic_cst=signs, **options).fit(X, y + X.day.dt.month)
    assert_monotonic(model, X, signs, np.random.default_rng(0))


def test_it_holds_after_the_passes_over_a_long_table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=600_000), "b": rng.normal(size=600_000)})
    model = FeatsmithRegressor(fixed_features=["a", "b"], monotonic_cst={"a": 1}, effort=0).fit(X, X.b - X.a)
    assert "fitted to all" in model.summary()
    assert {feature.formula: feature.coef for feature in model.features_} == pytest.approx({"a": 0, "b": 1}, abs=0.01)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"monotonic_cst": {"dept": 1}}, "no such input column; did you mean `debt`"),
        ({"monotonic_cst": {"shop": 1}}, "its levels have no order"),
        ({"monotonic_cst": {"debt": 2}}, "1, -1 or 0"),
        ({"monotonic_cst": [1, 0]}, "each of 7 columns"),
        ({"monotonic_cst": {"debt": 1}, "ignore": ["debt"]}, "set aside"),
        ({"monotonic_cst": {"debt": 1}, "estimator": "tree"}, "needs the learner `linear`"),
        ({"monotonic_cst": {"debt": 1}, "estimator": Ridge()}, "needs the learner `linear`"),
        ({"monotonic_cst": {"trend": 1}, "fixed_features": ["trend^2"]}, "cannot keep to the monotonic"),
        ({"monotonic_cst": {"debt": 1}, "fixed_features": ["debt * trend"]}, "cannot keep to the monotonic"),
        ({"monotonic_cst": {"calls": 1}, "fixed_features": ["lookup(calls)"]}, "a curve can"),
        ({"monotonic_cst": {"debt": 1, "income": 1}, "fixed_features": ["curve(debt / income)"]}, "cannot keep"),
        ({"interaction_cst": "none"}, "unknown interaction_cst"),
        ({"interaction_cst": ["debt", "income"]}, "lists of columns"),
        ({"interaction_cst": [["debt", "wage"]]}, "cannot let `wage` interact"),
        ({"units": {"wage": "USD"}}, "no such input column"),
        ({"units": {"debt": "USD^"}}, "a unit looks like"),
        ({"units": {"shop": "m"}}, "does not hold quantities"),
        ({"units": {"debt": "USD", "income": "USD/a"}, "fixed_features": ["debt - income"]}, "USD and USD/a"),
    ],
)
def test_what_cannot_be_kept_is_refused(shops, options, complaint):
    with pytest.raises(ValueError, match=re.escape(complaint)):
        FeatsmithRegressor(**options).fit(*shops(60))


def test_more_than_two_classes_are_refused(shops):
    X = shops(60)[0]
    with pytest.raises(ValueError, match="a number or two classes"):
        FeatsmithClassifier(monotonic_cst={"debt": 1}).fit(X.drop(columns="shop"), X.shop)


@pytest.mark.parametrize(
    ("constraint", "allowed"),
    [
        ("no_interactions", lambda columns: len(columns) == 1),
        ("pairwise", lambda columns: len(columns) <= 2),
        ([{"a", "b"}, [1, 2]], lambda columns: any(columns <= set(group) for group in ["ab", "bc", "de"])),
    ],
)
def test_only_the_columns_that_may_meet_do(constraint, allowed):
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (800, 5)), columns=list("abcde"))
    y = X.a * X.b * X.c + 4 * X.d / X.e + np.random.default_rng(1).normal(0, 0.1, len(X))
    model = FeatsmithRegressor(interaction_cst=constraint, link="identity", random_state=0).fit(X, y)
    sets = [set(feature.columns) for feature in model.features_]
    assert all(map(allowed, sets)) and set().union(*sets) == set(X)
    assert constraint == "no_interactions" or {"d", "e"} in sets


def test_only_like_units_are_added_and_a_quantity_prints_with_its_unit():
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (800, 2)), columns=["a", "b"])
    y = np.abs(np.sin(1.5 * (X.a + X.b))) + np.random.default_rng(1).normal(0, 0.1, len(X))
    like = FeatsmithRegressor(units={"a": "kg/m³", "b": "kg m^-3"}, random_state=0).fit(X, y)
    assert "curve(a + b)  [kg/m^3]" in like.summary() and "a + b (kg/m^3)" in like.report().html
    unlike = clone(like).set_params(units={"a": "kg", "b": "m"}).fit(X, y)
    assert unlike.features_ and not any(re.search("a [+-] b|b [+-] a", one.formula) for one in unlike.features_)


def test_the_command_gives_the_same_model_and_load_the_same_parameters(shops, command, tmp_path):
    X, y = shops(400)
    X = X.drop(columns="day")
    X.assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    flags = "--increasing debt --decreasing income --together debt,income --unit debt=USD --unit income=USD".split()
    result = command("fit", "data.csv", "--target=y", "--out=model.json", *flags, cwd=tmp_path)
    assert "The prediction never falls with: debt." in result.stdout
    loaded = featsmith.load(tmp_path / "model.json")
    assert (loaded.monotonic_cst, loaded.interaction_cst) == ({"debt": 1, "income": -1}, [["debt", "income"]])
    np.testing.assert_allclose(clone(loaded).fit(X, y).predict(X), loaded.predict(X))
    both = command("fit", "data.csv", "--target=y", "--increasing=debt", "--decreasing=debt", cwd=tmp_path, status=2)
    assert "cannot be both" in both.stderr
    plain = command("fit", "data.csv", "--target=y", "--interactions=none", "--json", cwd=tmp_path)
    assert all(len(feature["columns"]) == 1 for feature in json.loads(plain.stdout)["features"])


def rising(rows=300):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.uniform(1, 5, (rows, 2)), columns=["a", "b"]), rng.normal(size=rows)


def test_a_monotonic_model_refuses_another_positive_class():
    x, noise = rising()
    model = FeatsmithClassifier(effort=0, fixed_features=["curve(a)"], monotonic_cst={"a": 1})
    model.fit(x, np.where(x.a + noise > 3, "yes", "no"))
    assert 'of "yes" never falls' in model.set_params(positive_class="yes").summary()
    with pytest.raises(ValueError, match="needs a new fit"):
        model.set_params(positive_class="no").summary()


def test_latex_states_what_keeps_a_model_monotonic():
    x, _ = rising()
    fixed = {"fixed_features": ["log(a)", "surface(a, b)"], "monotonic_cst": {"a": 1, "b": 1}}
    text = FeatsmithRegressor(effort=0, clip=False, **fixed).fit(x, x.a * x.b + 5 * np.log(x.a)).export("latex")
    assert "Read within" in text and "is level beyond" in text and "goes on straight" not in text
