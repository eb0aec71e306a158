"""Each effect stands once, a turn needs evidence, an interaction is pure, and a place is one map."""

import numpy as np
import pandas as pd
import pytest

from featsmith import FeatsmithClassifier, FeatsmithRegressor, load


def fit(X, y, **settings):
    return FeatsmithRegressor(**{"random_state": 0, "link": "identity"} | settings).fit(X, y)


def formulas(model):
    return [feature.formula for feature in model.features_]


def lines_of(model, formula):
    lines = pd.DataFrame(model.effects())
    return lines[(lines.formula == formula) & (lines.rows > 0)]


def turns(model, formula):
    steps = np.diff(lines_of(model, formula).effect)
    return int(np.count_nonzero(np.diff(np.sign(steps[steps != 0]))))


def places(rows=3000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"lat": rng.uniform(50, 52, rows), "lon": rng.uniform(3, 6, rows), "size": rng.normal(size=rows)})
    town = 3 * np.exp(-((X.lat - 50.8) ** 2 + (X.lon - 4.4) ** 2) / 0.2)
    return X, town + X.lat + X["size"] + rng.normal(0, 0.5, rows)


def test_an_odd_level_stands_in_its_table():
    rng = np.random.default_rng(0)
    shops, effects = rng.integers(0, 45, 4000), rng.normal(0, 0.3, 45)
    effects[7] = -3
    model = fit(pd.DataFrame({"shop": [f"s{shop}" for shop in shops]}), effects[shops] + rng.normal(size=4000))
    assert formulas(model) == ["lookup(shop)"]
    odd, *others = model.predict(pd.DataFrame({"shop": ["s7", *(f"s{shop}" for shop in range(8, 45))]}))
    assert odd - np.mean(others) == pytest.approx(-3 - effects[8:].mean(), abs=0.25)


@pytest.mark.parametrize("rows", [5000, 200_000])
def test_a_jump_stands_in_its_curve(rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.integers(0, 500, rows).astype(float)})
    y = np.sin(X.age / 120) + 2 * (X.age > 301) + rng.normal(0, 0.3, rows)
    model = fit(X, y)
    assert formulas(model) == ["curve(age)"]
    for same in (model, model.refit(X, y)):
        before, after = same.predict(pd.DataFrame({"age": [301.0, 302.0]}))
        assert after - before == pytest.approx(2, abs=0.15)


def test_several_steps_make_one_curve_that_is_level_beyond_them():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"usage": rng.integers(0, 100, 4000).astype(float)})
    tariff = (X.usage > 20) + 2 * (X.usage > 50) + 1.5 * (X.usage > 80)
    model = fit(X, tariff + rng.normal(0, 0.05, 4000), clip=False)
    assert formulas(model) == ["curve(usage)"]
    assert model.predict(X) == pytest.approx(tariff.to_numpy(float), abs=0.03)
    assert model.predict(pd.DataFrame({"usage": [150.0]})) == pytest.approx(4.5, abs=0.03)


def test_a_fixed_surface_keeps_the_main_effects_that_no_fixed_curve_takes():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((2000, 2)), columns=["a", "b"])
    y = np.sin(6 * X.a) * (1 + X.b) + np.sin(5 * X.b) + rng.normal(0, 0.1, 2000)
    for beside in (["a", "b"], ["a > 0.9"], ["curve(a)"]):
        assert fit(X, y, effort=0, fixed_features=[*beside, "surface(a, b)"]).validation_score_ > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_a_curve_turns_as_often_as_its_truth(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((4000, 2)), columns=["dose", "heat"])
    y = np.tanh(8 * (X.dose - 0.4)) + 1.5 * np.exp(-(((X.heat - 0.5) / 0.15) ** 2)) + rng.normal(size=4000)
    model = fit(X, y)
    assert [turns(model, "curve(dose)"), turns(model, "curve(heat)")] == [0, 1]
    assert len(model.effects()) < 30


@pytest.mark.parametrize("is_category", [False, True])
def test_an_interaction_holds_only_what_its_columns_do_together(is_category):
    rng = np.random.default_rng(0)
    kind, level = rng.integers(0, 3, 6000), rng.integers(0, 9, 6000)
    X = pd.DataFrame({"kind": np.array(list("abc"))[kind], "level": level.astype(str if is_category else float)})
    y = 2 * kind + 0.4 * level + np.array([1, -1, 0])[kind] * np.sin(level / 1.5) + rng.normal(0, 0.5, 6000)
    model = fit(X, y, categorical_features=["level"] if is_category else None)
    assert sorted(len(feature.columns) for feature in model.features_) == [1, 1, 2]
    together = model.explain(X)[next(feature.name for feature in model.features_ if len(feature.columns) == 2)]
    for column in X:
        assert together.groupby(X[column]).mean().abs().max() < 0.1 * together.std() + 0.02


def test_of_two_columns_that_cancel_the_model_takes_the_difference():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"bill_aug": rng.normal(100, 30, 3000)})
    X["bill_sep"] = X.bill_aug + rng.normal(0, 6, 3000)
    model = fit(X, 0.1 * (X.bill_sep - X.bill_aug) + rng.normal(size=3000))
    assert [sorted(feature.columns) for feature in model.features_] == [["bill_aug", "bill_sep"]]


def test_the_difference_of_two_near_twins_is_found_among_many_columns():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2000, 30))).add_prefix("x")
    X["x1"] = X.x0 + rng.normal(0, 0.03, 2000)
    model = fit(X, (X.x1 - X.x0) / 0.03 + X.x5 + rng.normal(0, 0.5, 2000))
    assert sorted(sorted(feature.columns) for feature in model.features_) == [["x0", "x1"], ["x5"]]


@pytest.mark.parametrize("rows", [8000, 200_000])
def test_a_closed_form_that_misses_an_end_is_not_taken(rows):
    rng = np.random.default_rng(0)
    age = rng.uniform(18, 90, rows)
    model = fit(pd.DataFrame({"age": age}), 0.2 * age - 0.4 * (age < 19.5) + rng.normal(size=rows))
    assert formulas(model) == ["curve(age)"]
    young, older = model.predict(pd.DataFrame({"age": [18.5, 28.5]}))
    assert young - older + 2 == pytest.approx(-0.4, abs=0.25)


def test_coordinates_enter_only_as_one_map():
    X, y = places()
    assert sorted(formulas(fit(X, y))) == ["size", "surface(lat, lon)"]
    renamed = X.rename(columns={"lat": "north", "lon": "east"})
    assert sorted(formulas(fit(renamed, y, coordinates=["north", "east"]))) == ["size", "surface(north, east)"]
    for plain in (fit(renamed, y), fit(X, y, coordinates=[])):
        assert sum("size" not in feature.columns for feature in plain.features_) > 1


def test_the_command_takes_coordinates_and_load_gives_them_back(command, tmp_path):
    X, y = places()
    X.rename(columns={"lat": "north"}).assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    command("fit", "data.csv", "--target=y", "--coordinates=north,lon", "--out=model.json", cwd=tmp_path)
    model = load(tmp_path / "model.json")
    assert model.coordinates == ["north", "lon"]
    assert sorted(formulas(model)) == ["size", "surface(north, lon)"]
    without = model.refit(X.rename(columns={"lat": "north"}), y, drop=["north"])
    assert formulas(without) == ["size"]


def test_distances_make_no_second_map():
    X, y = places(6000)
    X = X.assign(to_coast=np.hypot(X.lat - 52, X.lon - 3), to_capital=np.hypot(X.lat - 50, X.lon - 3.5))
    model = fit(X, y + np.sin(9 * X.to_coast) * np.sin(9 * X.to_capital))
    assert not any({"to_coast", "to_capital"} == set(feature.columns) for feature in model.features_)
    assert "`lat` and `lon` are read as one place" in model.summary()


def test_only_named_coordinates_count_as_one_column():
    X, y = places()
    assert all(len(one.columns) == 1 for one in fit(X, y, interaction_cst="no_interactions").features_)
    named = fit(X, y, interaction_cst="no_interactions", coordinates=["lat", "lon"])
    assert "surface(lat, lon)" in formulas(named)


def test_the_two_ends_of_a_trip_stay_numbers():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(40, 41, (3000, 4)), columns=["from_lat", "from_lon", "to_lat", "to_lon"])
    y = (X.to_lat - X.from_lat).abs() + (X.to_lon - X.from_lon).abs() + rng.normal(0, 0.05, 3000)
    assert fit(X, y).validation_score_ > 0.9


@pytest.mark.parametrize(
    ("coordinates", "message"),
    [
        (["lat"], "two columns"),
        (["lat", "lat"], "two columns"),
        ("lat", "must be two columns"),
        (["lat", "lonn"], "no such input column"),
        (["lat", "kind"], "does not hold numbers"),
    ],
)
def test_coordinates_that_are_no_place_are_refused(coordinates, message):
    X, y = places(200)
    with pytest.raises(ValueError, match=message):
        fit(X.assign(kind=["a", "b"] * 100), y, coordinates=coordinates)


def test_the_constraint_on_interactions_lets_the_users_own_features_in():
    X, y = places(500)
    labels = y > y.median()
    settings = {"interaction_cst": "no_interactions", "fixed_features": ["lat * size"], "random_state": 0}
    model = FeatsmithClassifier(**settings).fit(X, labels)
    assert [one.formula for one in model.features_ if len(one.columns) > 1] == ["lat * size"]
    assert "lon * size" in formulas(model.refit(X, labels, add=["lon * size"]))


def test_how_often_a_level_occurs_does_not_drive_out_its_table():
    rng, rows = np.random.default_rng(0), 300_000
    age, shop = rng.random(rows), rng.integers(0, 3000, rows)
    claims = rng.poisson(0.5 * np.exp(np.sin(4 * age) - 1 + rng.normal(0, 0.5, 3000)[shop]))
    X = pd.DataFrame({"age": age, "shop": pd.Categorical(shop)})
    model = FeatsmithRegressor(loss="poisson", random_state=0).fit(X, claims, sample_weight=rng.lognormal(0, 1, rows))
    assert sorted(formulas(model)) == ["curve(age)", "lookup(shop)"]


def test_a_long_tail_of_rare_levels_does_not_price_a_surface_out():
    rng = np.random.default_rng(0)
    rows = 6000
    make = np.where(rng.random(rows) < 0.8, rng.integers(0, 10, rows), rng.integers(10, 300, rows))
    X = pd.DataFrame({"make": [f"m{number}" for number in make], "age": rng.normal(size=rows)})
    y = rng.normal(size=300)[make] + X.age * np.where(make < 5, 1.3, 1) + rng.normal(size=rows)
    assert set(formulas(fit(X, y))) == {"age", "lookup(make)", "surface(make, age)"}
