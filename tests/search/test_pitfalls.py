"""Tables that tempt a search into a model that is wild, empty or full of noise."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import d2_tweedie_score
from sklearn.model_selection import KFold

from featsmith import FeatsmithClassifier, FeatsmithRegressor

pytestmark = pytest.mark.filterwarnings("ignore:.*(clamped|no feature helped)")
QUICK = {"effort": 0.3, "cv": 3, "random_state": 0}


def uniform(rows, seed=0, columns="abcd"):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.uniform(1, 4, (rows, len(columns))), columns=list(columns)), rng


def formulas(model):
    return [feature.formula for feature in model.features_]


@pytest.mark.parametrize("seed", range(4))
def test_three_odd_houses_bend_no_price(seed):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame({"area": rng.uniform(800, 4000, 800), "age": rng.uniform(0, 80, 800)})
    x["district"] = rng.choice(list("ABCDEFGH"), 800)
    factors = dict(zip("ABCDEFGH", np.linspace(0.7, 1.5, 8), strict=True))
    y = 150 * x.area * np.exp(-x.age / 200) * x.district.map(factors) * rng.lognormal(0, 0.1, 800)
    x.loc[:2, "district"], x.loc[:2, "area"], y[:3] = "C", [1500, 1510, 1520], [1.5e6, 4e4, 1.2e6]
    model = FeatsmithRegressor(**QUICK).fit(x, y)
    for age in x.age[:3]:
        prices = model.predict(pd.DataFrame({"area": np.arange(1000.0, 2500, 10), "age": age, "district": "C"}))
        assert prices.min() > 0
        assert abs(np.diff(np.log(prices))).max() < 0.05


@pytest.mark.parametrize("parameters", [QUICK, {"effort": 0, "fixed_features": ["a", "b"]}, {"effort": 0}], ids=str)
def test_a_far_value_gives_no_wild_count(parameters):
    x, rng = uniform(400)
    y = rng.poisson(np.exp(x.a + x.b / 2))
    model = FeatsmithRegressor(loss="poisson", **parameters).fit(x, y)
    assert model.predict(x.assign(a=60.0)).max() < 3 * y.max()


def test_a_code_for_missing_at_prediction_is_bounded_with_a_warning():
    x, rng = uniform(300)
    y = 2 * x.a + 5 * x.b + rng.normal(0, 0.2, len(x))
    model = FeatsmithRegressor(**QUICK).fit(x, y)
    with pytest.warns(UserWarning, match="clamped"):
        found = model.predict(x.assign(b=-999.0))
    np.testing.assert_allclose(found, 2 * x.a + 5, atol=y.std())


@pytest.mark.parametrize("column", ["a", "b", "c"])
def test_one_cell_a_thousand_times_too_large_costs_little(column):
    def draw(rows, seed):
        x, rng = uniform(rows, seed)
        return x, 3 * x.a / x.b + 2 * np.sin(2 * x.c) + x.d + rng.normal(0, 0.5, rows)

    (x, y), new = draw(500, 0), draw(2000, 1)
    clean = FeatsmithRegressor(**QUICK).fit(x, y).score(*new)
    x.loc[7, column] *= 1000
    assert FeatsmithRegressor(**QUICK).fit(x, y).score(*new) > clean - 0.02 > 0.9


@pytest.fixture(scope="module")
def six_decades():
    """A model of a power law, its predictions for new rows, and the law there."""
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"mass": 10 ** rng.uniform(0, 6, 900), "radius": 10 ** rng.uniform(0, 3, 900)})
    law = x.mass**0.75 / x.radius**2
    model = FeatsmithRegressor(random_state=0).fit(x[:300], law[:300] * rng.lognormal(0, 0.02, 300))
    return model, model.predict(x[300:]), law[300:]


def test_a_power_law_over_six_decades_is_never_predicted_negative(six_decades):
    _, found, law = six_decades
    assert found.min() > 0 and np.median(abs(found / law - 1)) < 0.3


def test_a_power_law_over_six_decades_comes_back(six_decades):
    model, found, law = six_decades
    assert np.median(abs(found / law - 1)) < 0.05
    assert {feature.kind for feature in model.features_} == {"formula"}


@pytest.mark.parametrize("seed", [1, 2])
def test_a_decay_is_one_formula_however_odd_its_parts(seed):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.uniform(1, 5, (8, 1000)).T, columns=["n", "t", "tau", *"abcde"])
    law = x.n * np.exp(-x.t / x.tau)
    model = FeatsmithRegressor(random_state=seed).fit(x, law + rng.normal(0, 0.01 * law.std(), 1000))
    assert {feature.kind for feature in model.features_} == {"formula"}


def test_a_rare_class_keeps_its_product():
    def finds(seed):
        rng = np.random.default_rng(seed)
        x = pd.DataFrame(rng.normal(size=(3000, 5)), columns=list("abcde"))
        y = x.a * x.b + rng.logistic(size=len(x)) > 4.5
        found = formulas(FeatsmithClassifier(**QUICK).fit(x, y))
        return any(formula in ("a * b", "b * a", "curve(a * b)", "curve(b * a)") for formula in found)

    assert sum(map(finds, range(10))) >= 9


@pytest.mark.parametrize("rate", [0.25, 0.4, 0.6])
def test_ten_points_of_a_decay_give_the_curve_and_a_sane_score(rate):
    def decay(time):
        return 2 + 5 * np.exp(-rate * time)

    times, between = np.arange(10.0)[:, None], np.linspace(0, 9, 50)[:, None]
    y = decay(times[:, 0]) + np.random.default_rng(0).normal(0, 0.03, 10)
    model = FeatsmithRegressor(random_state=0).fit(times, y)
    assert model.score(between, decay(between[:, 0])) > 0.99
    assert 0 < model.validation_score_ <= 1


def test_one_pair_among_a_thousand_columns_comes_alone():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 1000))
    model = FeatsmithRegressor(**QUICK).fit(x, x[:, 17] * x[:, 803] + rng.normal(0, 0.5, len(x)))
    assert [sorted(feature.columns) for feature in model.features_] == [["x17", "x803"]]


def test_raw_columns_compete_within_the_limit():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 20))
    y = x.sum(axis=1) + rng.normal(0, 1, len(x))
    model = FeatsmithRegressor(max_features=12, **QUICK).fit(x[:500], y[:500])
    assert 1 <= len(model.features_) <= 12
    # Twelve of the twenty columns explain 12 of a variance of 21.
    assert model.score(x[500:], y[500:]) > 0.45
    read = [np.any(model.predict(x[:20] * (np.arange(20) != i)) != model.predict(x[:20])) for i in range(20)]
    assert {f"x{i}" for i in np.flatnonzero(read)} == {name for f in model.features_ for name in f.columns}


def test_a_level_with_no_claims_keeps_a_plausible_rate():
    x, rng = uniform(1500)
    x["region"] = rng.choice(list("NESW"), len(x))
    y = rng.poisson(0.1 * x.a * np.where(x.region == "N", 2, 1))
    x.loc[:7, "region"], y[:8] = "island", 0
    model = FeatsmithRegressor(loss="poisson", **QUICK).fit(x, y)
    assert model.predict(x[:8]).mean() > 0.25 * y.mean()


def test_rates_over_tiny_exposures_get_their_own_score():
    rng = np.random.default_rng(0)
    x = uniform(3000)[0]
    years = 10 ** rng.uniform(-4, 0, len(x))
    rates = rng.poisson(years * np.exp(1.5 * np.sin(2 * x.a))) / years
    folds = KFold(3, shuffle=True, random_state=0)
    model = FeatsmithRegressor(loss="poisson", **QUICK | {"cv": folds}).fit(x, rates, sample_weight=years)
    assert "a" in model.features_[0].columns
    assert model.validation_score_ != pytest.approx(model.baseline_score_, abs=1e-4)
    best = d2_tweedie_score(rates, np.exp(1.5 * np.sin(2 * x.a)), sample_weight=years, power=1)
    assert model.scores_["d2"] == pytest.approx(best, abs=0.05)


@pytest.mark.parametrize("operators", ["all", "smooth"])
@pytest.mark.parametrize(
    "law", ["log(abs(a)) + b", "sqrt(abs(a)) * b", "abs(a) + b / (n + 1)", "b * (n > 0) / (n + 0.1)"]
)
def test_no_formula_leans_on_a_guard(law, operators):
    x, rng = uniform(300, columns="ab")
    x = x.assign(a=rng.uniform(-3, 3, len(x)), n=rng.integers(0, 4, len(x)).astype(float))
    names = {name: getattr(np, name) for name in ["log", "sqrt", "abs", "exp", "sin", "cos"]} | dict(x.items())
    names |= {"min": np.minimum, "max": np.maximum, "hinge": lambda v: np.maximum(v, 0), "step": lambda v: v > 0}
    names |= {"sigmoid": lambda v: 1 / (1 + np.exp(-v)), "bump": lambda v: np.exp(-(v**2))}
    # Each of these stands for its arguments, which are what a guard could touch.
    names |= dict.fromkeys(["curve", "surface", "lookup", "logic"], lambda *parts: sum(1.0 * part for part in parts))
    y = eval(law, names) + rng.normal(0, 0.02, len(x))
    model = FeatsmithRegressor(operators=operators, **QUICK).fit(x, y)
    # The smooth operators have no absolute value, and no step.
    assert model.score(x, y) > (0.8 if operators == "all" else 0.3)
    for formula in formulas(model):
        plain = re.sub(r"\b(and|or|not|xor|count|parity)\(", "logic(", formula).replace("^", "**")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            assert np.isfinite(eval(plain, names)).all(), formula
        # A whole power of a power has a shorter spelling. Without `abs`, a fractional power of a square has none.
        assert not re.search(r"sqrt\(\w+\^2\)|\^\d\)\^\d+(?![.\d])", formula)


@pytest.mark.parametrize("link", ["identity", "log"])
def test_a_percentage_is_never_predicted_beyond_its_floor_or_ceiling(link):
    x, rng = uniform(800)
    y = np.clip(40 * (x.a + x.b + x.c) - 250 + rng.normal(0, 10, len(x)), 0, 100)
    model = FeatsmithRegressor(link=link, **QUICK).fit(x, y)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        found = model.predict(x)
    assert found.min() >= 0
    assert found.max() == pytest.approx(100)


def test_repeated_ends_of_a_target_that_follows_its_trend_are_no_ceiling():
    x = pd.DataFrame({"a": np.tile(np.arange(1.0, 21), 10)})
    model = FeatsmithRegressor(**QUICK).fit(x, 2 * x.a)
    np.testing.assert_allclose(model.predict(pd.DataFrame({"a": [0.0, 22.0]})), [0, 44], atol=0.01)
