"""Rows of one entity or one period err alike, and the fit counts its evidence in those units."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.linear_model import LassoCV
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from featsmith import FEW, FeatsmithClassifier, FeatsmithRegressor

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

START = pd.Timestamp("2020-01-01")


def fit(X, y, kind=FeatsmithRegressor, groups=None, **settings):
    return kind(n_jobs=1, random_state=0, **settings).fit(X, y, groups=groups)


def finds_entities(model):
    return "err alike" in model.summary()


def finds_drift(model):
    return "errors drift" in model.summary()


def formulas(model):
    return [feature.formula for feature in model.features_]


def visits(rng, people, each, first=0):
    """Rows of so many people, who have an effect of their own that no column tells."""
    traits = pd.DataFrame(
        {
            "person_id": [f"p{first + person}" for person in range(people)],
            "age": rng.integers(20, 80, people),
            "height": rng.normal(170, 9, people).round(1),
            "savings": rng.lognormal(9, 1, people).round(),
            "effect": rng.normal(size=people),
        }
    )
    X = traits.iloc[rng.permutation(people * each) % people].reset_index(drop=True)
    X["dose"] = rng.normal(size=len(X))
    y = 0.7 * X.dose + X.pop("effect") + rng.normal(0, 0.4, len(X))
    return X, y


def world(seed, has_entities, has_drift):
    """Training rows, and later rows of new entities. Two inputs wander, and have nothing to do with the target."""
    rng = np.random.default_rng(seed)
    days, each = rng.choice([600, 1400]), rng.choice([4, 12]) if has_entities else 1
    level, rate, index = rng.normal(size=(3, int(1.1 * days))).cumsum(axis=1)
    level *= 1.2 * has_drift / level[:days].std()
    columns = ["age", "height", "savings", "dose"] + ["person_id"] * (has_entities and seed % 2)

    def draw(rows, each, span, first):
        X, y = visits(rng, rows // each, each, first)
        day = rng.integers(*span, len(X))
        X = X[columns].assign(date=START + pd.to_timedelta(day, "D"), rate=rate[day], index=index[day])
        return X, y + (X.age - 50) / 25 + level[day]

    return *draw(1800, each, (0, days), 0), *draw(3000, 1, (days, len(level)), 10**6)


def raw_columns_score(X, y, new, new_y):
    def numbers(table):
        return table.assign(date=(table.date - START).dt.days).select_dtypes("number")

    return make_pipeline(StandardScaler(), LassoCV()).fit(numbers(X), y).score(numbers(new), new_y)


@pytest.mark.parametrize("has_drift", [False, True])
@pytest.mark.parametrize("has_entities", [False, True])
def test_the_score_holds_for_new_entities_and_later_rows(has_entities, has_drift):
    results = []
    for seed in range(8):
        X, y, new, new_y = world(seed, has_entities, has_drift)
        model = fit(X, y)
        assert finds_entities(model) == has_entities, seed
        assert finds_drift(model) == has_drift, seed
        results.append((model.validation_score_, model.score(new, new_y), raw_columns_score(X, y, new, new_y)))
    reported, actual, raw = np.transpose(results)
    # Where the level wanders, one stretch of later rows is a single draw of it, and only the mean says much.
    assert reported.mean() < actual.mean() + 0.05
    assert actual.mean() > raw.mean() - 0.02
    if not has_drift:
        assert np.abs(reported - actual).max() < 0.15
    assert (actual > raw - (0.25 if has_drift else 0.03)).all()


def spells(rng, days, persistence):
    """A standard normal value for each day, which keeps this share of the day before."""
    return lfilter([np.sqrt(1 - persistence**2)], [1, -persistence], rng.normal(size=days))


def seasonal_world(seed, drift):
    """Training rows, and later ones. The target follows how warm a day is for its season, and its errors come in
    spells. So the season only shows beside the temperature."""
    rng = np.random.default_rng(seed)
    days = rng.choice([900, 1500])
    day = np.repeat(np.arange(days + 150), 3)
    warmth, errors = spells(rng, days + 150, 0.6), spells(rng, days + 150, 0.7)
    level = rng.normal(size=days + 150).cumsum()
    level *= drift / level[:days].std()
    temperature = 2.5 * np.sin(day * 2 * np.pi / 365.25) + warmth[day] + rng.normal(0, 0.1, len(day))
    X = pd.DataFrame({"date": START + pd.to_timedelta(day, "D"), "temperature": temperature})
    X["x"] = rng.normal(size=len(day))
    y = warmth[day] + 0.4 * X.x + level[day] + 0.7 * errors[day] + rng.normal(0, 0.3, len(day))
    return X[day < days], y[day < days], X[day >= days], y[day >= days]


@pytest.mark.parametrize("drift", [0, 0.8])
def test_a_drift_does_not_take_the_place_of_a_season(drift):
    results = []
    for seed in range(8):
        X, y, new, new_y = seasonal_world(seed, drift)
        model = fit(X, y)
        assert "temperature" in str(formulas(model)), seed
        assert "yearday(date)" in str(formulas(model)), seed
        results.append((finds_drift(model), model.score(new, new_y), raw_columns_score(X, y, new, new_y)))
    found, actual, raw = np.transpose(results)
    assert found.all() if drift else found.mean() < 0.5
    assert actual.mean() > raw.mean() + 0.2


def test_a_random_walk_seldom_gets_a_season():
    seasons = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"date": pd.date_range("2019-01-01", periods=1200), "x": rng.normal(size=1200)})
        y = np.cumsum(rng.normal(0, 0.3, 1200)) + X.x
        seasons += "yearday" in str(formulas(fit(X, y)))
    assert seasons <= 4


@pytest.mark.parametrize("cv", [5, GroupKFold(5)])
def test_given_groups_are_not_learned_by_heart(cv):
    rng = np.random.default_rng(1)
    X, y = visits(rng, 40, 40)
    new, new_y = visits(rng, 2000, 1)
    model = fit(X.drop(columns="person_id"), y, groups=X.person_id, cv=cv)
    assert model.score(new.drop(columns="person_id"), new_y) > r2_score(new_y, 0.7 * new.dose) - 0.08


def homes(rng, districts, each):
    """Nearly all that the homes of a district share is the effect of their place, which also varies within it."""
    centres = rng.uniform(-1, 1, (districts, 2))
    district = np.arange(districts * each) % districts
    north, east = (centres[district] + rng.uniform(-0.15, 0.15, (len(district), 2))).T
    X = pd.DataFrame({"lat": 47.5 + north / 4, "long": -122.3 + east / 4, "area": rng.normal(size=len(district))})
    truth = 0.5 * X.area + np.sin(5 * north) * np.cos(4 * east)
    return X, truth + rng.normal(0, 0.1, districts)[district] + rng.normal(0, 0.3, len(X)), district


@pytest.mark.parametrize("seed", range(4))
def test_what_groups_share_is_no_noise_where_their_own_rows_confirm_it(seed):
    rng = np.random.default_rng(seed)
    X, y, district = homes(rng, 40, 75)
    new, new_y, _ = homes(rng, 2000, 1)
    model = fit(X, y, groups=district)
    assert "surface(lat, long)" in formulas(model)
    assert model.score(new, new_y) > r2_score(new_y, 0.5 * new.area) + 0.2


@pytest.mark.parametrize(
    ("columns", "settings"),
    [
        (["person_id"], {}),
        (["person_id"], {"ignore": ["person_id"]}),
        (["age", "savings"], {}),
        (["age", "height", "savings"], {"estimator": "tree"}),
    ],
)
def test_entities_are_found_by_an_id_or_by_columns_that_repeat_together(columns, settings):
    X, y = visits(np.random.default_rng(2), 120, 10)
    model = fit(X[[*columns, "dose"]], y, **settings)
    assert finds_entities(model)
    assert "keep each entity whole" in model.summary()
    assert model.validation_score_ < 0.4


def test_coarse_columns_make_entities_together():
    rng = np.random.default_rng(3)
    traits = pd.DataFrame(
        {name: rng.integers(0, count, 200) for name, count in zip("abcde", [30, 12, 9, 6, 2], strict=True)}
    )
    who = np.arange(2400) % 200
    X = traits.iloc[who].assign(dose=rng.normal(size=2400))
    assert finds_entities(fit(X, X.dose + rng.normal(size=200)[who] + rng.normal(size=2400)))


def test_few_validates_on_new_entities_too():
    X, y = visits(np.random.default_rng(2), 120, 10)
    model = FEW(ml="tree", generations=3, random_state=0, n_jobs=1).fit(X.drop(columns="person_id"), y)
    assert model.validation_score_ < 0.4


@pytest.mark.parametrize("name", ["case_id", "ref"])
def test_an_outcome_that_never_changes_within_a_case_is_not_looked_up(name):
    rng = np.random.default_rng(4)
    who = np.arange(1500) % 250
    X = pd.DataFrame({name: [f"k{case}" for case in who], "lab": rng.normal(size=1500)})
    model = fit(X, rng.random(250)[who] < 0.5, FeatsmithClassifier, scoring="roc_auc")
    assert model.validation_score_ < 0.6
    assert name not in str(formulas(model))


def test_one_model_serves_known_and_new_entities():
    rng = np.random.default_rng(5)
    X, y = visits(rng, 150, 16)
    new, new_y = visits(rng, 2000, 1, first=1000)
    model = fit(X[:1800], y[:1800])
    assert "lookup(person_id)" in formulas(model)
    assert model.validation_score_ == pytest.approx(model.score(new, new_y), abs=0.1)
    (known_score,) = re.findall(r"entities that it knows, the model scores R² ([\d.]+)", model.summary())
    assert float(known_score) == pytest.approx(model.score(X[1800:], y[1800:]), abs=0.04)
    assert float(known_score) > 0.8
    assert model.refit(X[:1800], y[:1800]).score(new, new_y) == pytest.approx(model.score(new, new_y), abs=0.01)


@pytest.mark.parametrize("loss", ["poisson", "classes", "three classes"])
def test_a_new_entity_gets_the_mean_of_all_entities_under_any_link(loss):
    rng = np.random.default_rng(6)
    (X, y), (new, new_y) = visits(rng, 400, 10), visits(rng, 20_000, 1, first=1000)
    if loss == "poisson":
        model = fit(X, rng.poisson(np.exp(y)), loss="poisson")
        assert model.predict(new).mean() == pytest.approx(np.exp(new_y).mean(), rel=0.15)
    else:
        edges = [1.0] if loss == "classes" else [-1.0, 1.0]
        model = fit(X, np.digitize(y, edges), FeatsmithClassifier)
        assert model.predict_proba(new)[:, -1].mean() == pytest.approx((new_y > 1).mean(), abs=0.03)
        assert roc_auc_score(y > 1, model.predict_proba(X)[:, -1]) > 0.9
    assert "lookup(person_id)" in formulas(model)


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 4, 5, 8, 13, 14])
def test_a_few_large_entities_neither_choose_the_link_nor_hide_the_features(seed):
    rng = np.random.default_rng(seed)
    shop, age = np.arange(6000) % 60, rng.random(6000)
    X = pd.DataFrame({"shop_id": shop, "trade": [f"t{code}" for code in shop % 10], "age": age})
    size = rng.normal(0, 1, 10)[shop % 10] + rng.normal(0, 0.8, 60)[shop]
    y = np.exp(size + 2 * age + rng.normal(0, 0.05, 6000))
    assert fit(X[:4000], y[:4000]).score(X[4000:], y[4000:]) > 0.95


def test_an_id_of_whole_numbers_is_looked_up_and_a_new_one_gets_the_prior():
    X, y = visits(np.random.default_rng(7), 100, 12)
    X["person_id"] = X.person_id.str[1:].astype(int)
    model = fit(X, y)
    assert [formula for formula in formulas(model) if "person_id" in formula] == ["lookup(person_id)"]
    assert len(set(model.predict(X.iloc[[0, 0]].assign(person_id=[-5, 5000])))) == 1


@pytest.mark.parametrize("case", ["place", "coordinates", "destination", "independent errors"])
def test_categories_and_places_are_no_entities(case):
    rng = np.random.default_rng(8)
    level = rng.integers(0, 80, 2000)
    first, second, effect = rng.normal(size=(3, 80))[:, level]
    names = [f"k{code}" for code in level]
    X = pd.DataFrame(
        {
            "place": {"zip_code": names, "wealth": first, "density": second},
            "coordinates": {"lat": first, "long": second},
            "destination": {"to": names, "distance": first},
            "independent errors": {"shop_id": names, "size": first, "rent": second},
        }[case]
    )
    y = first + effect * (case != "independent errors") + rng.normal(size=2000)
    assert not finds_entities(fit(X, y))


@pytest.mark.parametrize("cv", ["shuffled", KFold(5, shuffle=True, random_state=0)])
def test_shuffled_folds_or_a_splitter_turn_the_search_off(cv):
    X, y, _, _ = world(1, True, True)
    model = fit(X, y, cv=cv)
    assert not finds_entities(model)
    assert not finds_drift(model)
    assert model.validation_score_ > 0.8


@pytest.mark.parametrize("case", ["season", "trend", "slow cause", "birth"])
def test_what_a_date_explains_is_no_drift(case):
    rng = np.random.default_rng(9)
    day = rng.integers(0, 900, 2000)
    X = pd.DataFrame({"date": START + pd.to_timedelta(day, "D"), "price": rng.normal(size=900).cumsum()[day]})
    signal = {"season": np.sin(day * 2 * np.pi / 365), "trend": day / 300, "slow cause": X.price / X.price.std()}
    if case == "birth":
        X = X.rename(columns={"date": "birth_date"})
    assert not finds_drift(fit(X, signal.get(case, (day / 300) ** 2) + rng.normal(0, 0.5, 2000)))


@pytest.mark.parametrize("clip", [True, False])
def test_later_rows_get_the_latest_level_of_a_drift_that_lasts(clip):
    rng = np.random.default_rng(10)
    day = np.arange(1200)
    X = pd.DataFrame({"date": START + pd.to_timedelta(day, "D"), "x": rng.normal(size=1200)})
    level = np.select([day < 250, day < 700], [0.0, -3.0], 2.0)
    model = fit(X[:1000], (X.x + level + rng.normal(0, 0.3, 1200))[:1000], clip=clip)
    assert finds_drift(model)
    assert np.abs(model.predict(X[1000:]) - X.x[1000:] - 2).max() < 0.5


def test_later_rows_get_the_mean_of_a_drift_that_passes():
    rng = np.random.default_rng(11)
    level = np.repeat(np.append(rng.normal(size=39), 3.0), 30)
    X = pd.DataFrame({"date": pd.date_range(START, periods=1200), "x": rng.normal(size=1200)})
    model = fit(X, 2 * X.x + level + rng.normal(0, 0.3, 1200))
    later = model.predict(pd.DataFrame({"date": START + pd.to_timedelta([1200, 1500], "D"), "x": 0.0}))
    assert later[0] > 2
    assert abs(later[1]) < 0.6


def test_a_departure_without_precedent_holds_for_as_long_as_it_has_lasted():
    rng = np.random.default_rng(14)
    X = pd.DataFrame({"date": pd.date_range(START, periods=1000), "x": rng.normal(size=1000)})
    model = fit(X, 2 * X.x + 4.0 * (X.index >= 940) + rng.normal(0, 0.3, 1000))
    later = model.predict(pd.DataFrame({"date": START + pd.to_timedelta([1040, 1200], "D"), "x": 0.0}))
    assert later == pytest.approx([4, 0], abs=0.5)


def test_standard_errors_allow_for_groups():
    """The slope of a trait is known as well as a regression on the people's means knows it."""
    X, y = visits(np.random.default_rng(12), 200, 10)
    model = fit(X[["age", "dose"]], y, groups=X.person_id, effort=0, fixed_features=["age", "dose"])
    errors = {line["formula"]: line["std_error"] for line in model.effects() if line["at"] == "per unit"}
    means = X.assign(y=y - 0.7 * X.dose).groupby("person_id")[["age", "y"]].mean()
    assert errors["age"] == pytest.approx(np.polyfit(means.age, means.y, 1, cov=True)[1][0, 0] ** 0.5, rel=0.15)
    assert errors["dose"] == pytest.approx(np.hypot(1, 0.4) / len(X) ** 0.5, rel=0.25)


def test_the_command_says_what_it_found(command, tmp_path):
    X, y = visits(np.random.default_rng(13), 100, 8)
    X.assign(y=y).to_csv(data := tmp_path / "visits.csv", index=False)
    line = ("fit", data, "--target", "y", "--ignore", "person_id", "--json")
    found, shuffled = (json.loads(command(*line, *flags).stdout) for flags in ((), ("--cv", "shuffled")))
    assert any("100 entities" in note["text"] for note in found["notes"])
    assert found["validation_score"] < 0.45 < shuffled["validation_score"]


@pytest.mark.parametrize(("slope", "fewest", "most"), [(0, 0, 1), (0.3, 9, 10)])
def test_a_random_walk_beside_a_drift_joins_only_where_it_is_a_cause(slope, fewest, most):
    joined = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"date": pd.date_range("2019-01-01", periods=1500), "x": rng.normal(size=1500)})
        X["rate"], X["index"] = rng.normal(size=(2, 1500)).cumsum(axis=1)
        y = rng.normal(0, 0.3, 1500).cumsum() + X.x + slope * X.rate
        model = FeatsmithRegressor(random_state=0).fit(X[:1200], y[:1200])
        joined += any({"rate", "index"} & set(feature.columns) for feature in model.features_)
    assert fewest <= joined <= most
