"""Curves and surfaces, against NumPy's and SciPy's interpolation and against generated truths."""

import pickle
import re
import warnings
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import RegularGridInterpolator, make_interp_spline
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss

from featsmith import FeatsmithClassifier, FeatsmithRegressor, FeatsmithTransformer, load

pytestmark = pytest.mark.filterwarnings("ignore:.*clamped")
QUICK = {"effort": 0.2, "cv": 3, "random_state": 0}
FORMS = {
    "curve(a / b)": "curve",
    "curve(a / group_mean(a, k))": "curve",
    "surface(a, b)": "surface",
    "surface(a, k)": "surface",
    "lookup(k)": "table",
    "lookup(k, j)": "table",
    "(a > 2) * curve(b)": "rule",
    "and(a > 2, b < 3)": "rule",
    "a * log(b)": "formula",
}


def draw(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.uniform(1, 4, (rows, 3)), columns=list("abc"))
    return x.assign(k=rng.choice(list("uvw"), rows), j=rng.choice(list("pq"), rows)), rng


def wavy(rows=600, seed=0):
    x, rng = draw(rows, seed)
    return x, np.sin(2 * x.a) * x.b + x.a / x.b + x.a * (x.k == "u") + rng.normal(0, 0.1, rows)


def fixed(*formulas, cls=FeatsmithRegressor, **parameters):
    defaults = {"effort": 0, "cv": 2, "output": "features", "random_state": 0}
    return cls(fixed_features=list(formulas), **defaults | parameters)


def formulas(model):
    return [feature.formula for feature in model.features_]


def values(model, x):
    return np.asarray(model.transform(x), dtype=float)[:, 0]


def grid(model):
    """The knots of each side of the first feature, and its values, of which each side's last is for a missing cell."""
    (table,) = model.features_[0].tables
    cells = np.array([cell["value"] for cell in table["cells"]])
    return table["knots"], cells.reshape(len(table["knots"][0]) + 1, -1).squeeze()


def test_a_curve_joins_its_knots_by_straight_lines():
    model, (new, _) = fixed("curve(a / b)").fit(*wavy()), draw(seed=1)
    (knots,), heights = grid(model)
    assert len(knots) > 3
    assert_allclose(values(model, new), np.interp(new.a / new.b, knots, heights[:-1]), atol=1e-12)
    assert_allclose(model.predict(new), model.intercept_ + model.features_[0].coef * values(model, new), atol=1e-12)
    assert sum(cell["rows"] for cell in model.features_[0].tables[0]["cells"]) == 600


@pytest.mark.parametrize("clip", [True, False])
def test_a_surface_is_bilinear(clip):
    model, (new, rng) = fixed("surface(a, b)", clip=clip).fit(*wavy()), draw(seed=1)
    knots, heights = grid(model)
    points = rng.uniform(-1, 6, (len(new), 2))
    new[["a", "b"]] = points
    if clip:
        points = points.clip([side[0] for side in knots], [side[-1] for side in knots])
    expected = RegularGridInterpolator(knots, heights[:-1, :-1], bounds_error=False, fill_value=None)(points)
    assert_allclose(values(model, new), expected, atol=1e-10)


def test_a_surface_over_a_category_is_a_curve_for_each_level_and_one_for_the_rest():
    model, (new, _) = fixed("surface(a, k)").fit(*wavy()), draw(50, seed=1)
    (knots, no_knots), heights = grid(model)
    assert no_knots is None
    assert [cell["levels"][1] for cell in model.features_[0].tables[0]["cells"][:3]] == ["u", "v", "w"]
    for level, curve in zip("uvw", heights.T, strict=False):
        assert_allclose(values(model, new.assign(k=level)), np.interp(new.a, knots, curve[:-1]), atol=1e-12)
    with pytest.warns(UserWarning, match="unseen"):
        unseen = values(model, new.assign(k="z"))
    assert_allclose(unseen, np.interp(new.a, knots, heights[:-1, -1]), atol=1e-12)
    assert_allclose(unseen, np.interp(new.a, knots, heights[:-1, :-1].mean(axis=1)), atol=0.3)


def test_a_curve_is_level_beyond_its_knots_and_warns():
    x, y = wavy()
    model = fixed("curve(a)").fit(x, y)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.predict(x)
    with pytest.warns(UserWarning, match="2 of 2 rows .* clamped"):
        found = values(model, x[:2].assign(a=[-999, 1e200]))
    assert_allclose(found, grid(model)[1][[0, -2]])


def test_without_clip_a_curve_goes_on_straight_and_says_nothing():
    x, y = wavy()
    model, far = fixed("curve(a)", clip=False).fit(x, y), x[:4].assign(a=[-999, 0, 5, 1e6])
    (knots,), heights = grid(model)
    expected = make_interp_spline(knots, heights[:-1], k=1)(far.a)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert_allclose(model.predict(far), model.intercept_ + model.features_[0].coef * expected, rtol=1e-9)


@pytest.mark.parametrize("formula", ["curve(a)", "curve(a / b)", "surface(a, b)", "surface(a, k)"])
def test_a_missing_cell_has_a_value_of_its_own(formula):
    x, rng = draw()
    x.loc[::5, "a"] = np.nan
    model = fixed(formula).fit(x, (x.a / x.b).fillna(10) + rng.normal(0, 0.1, len(x)))
    assert_allclose(model.predict(x[x.a.isna()]), 10, atol=0.3)


@pytest.mark.parametrize(("formula", "kind"), FORMS.items())
def test_each_form_has_its_kind_and_survives_a_file_and_a_pickle(formula, kind, tmp_path):
    model, (new, _) = fixed(formula).fit(*wavy(300)), draw(100, seed=1)
    new.loc[:4, "a"], new.loc[3:8, "k"], new.loc[9, "b"] = np.nan, "z", 99
    assert [(feature.formula, feature.kind) for feature in model.features_] == [(formula, kind)]
    model.save(tmp_path / "model.json")
    for again in [load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))]:
        assert again.features_ == model.features_
        assert again.summary() == model.summary()
        assert_array_equal(again.predict(new), model.predict(new))


def test_the_features_of_another_fit_are_fitted_anew():
    x, y = wavy()
    first = fixed("curve(a / b)", "surface(a, b)", "lookup(k)").fit(x, y)
    second = fixed(*first.features_).fit(x, -10 * y)
    assert sorted(formulas(second)) == sorted(formulas(first))
    assert_allclose(second.predict(x), -10 * first.predict(x), atol=0.05 * 10 * y.std())


@pytest.mark.parametrize("formula", ["curve(a)", "surface(a, b)", "surface(a, k)"])
def test_weights_move_an_effect_to_the_weighted_mean(formula):
    x, rng = draw(2000)
    sign, (new, _) = rng.choice([1, -1], len(x)), draw(seed=1)
    y = sign * np.sin(2 * x.a)
    for weights, share, error in [(np.where(sign > 0, 9, 1), 0.8, 0.08), (sign > 0, 1, 0.04)]:
        model = fixed(formula).fit(x, y, sample_weight=weights.astype(float))
        assert np.mean(abs(model.predict(new) - share * np.sin(2 * new.a))) < error


@pytest.mark.parametrize(
    ("parameters", "sample"),
    [
        ({}, lambda rng, mean: rng.normal(mean, 0.5)),
        ({"link": "log"}, lambda rng, mean: rng.normal(mean, 0.1 * mean)),
        ({"loss": "poisson"}, lambda rng, mean: rng.poisson(mean)),
        ({"loss": "gamma"}, lambda rng, mean: rng.gamma(10, mean / 10)),
        ({"loss": "tweedie"}, lambda rng, mean: rng.gamma(rng.poisson(mean), 1)),
        ({"loss": "huber"}, lambda rng, mean: rng.normal(mean, 0.5) + 1000 * (rng.random(len(mean)) < 0.02)),
        ({"loss": "quantile", "quantile": 0.9}, lambda rng, mean: mean + rng.uniform(-1.8, 0.2, len(mean))),
    ],
    ids=["squared", "log", "poisson", "gamma", "tweedie", "huber", "quantile"],
)
def test_every_loss_recovers_a_curve_and_a_surface(parameters, sample):
    def truth(x):
        parts = np.sin(2 * x.a) / 2 + (x.b - 2.5) * (x.c - 2.5) / 4
        is_additive = parameters.get("loss") in ("huber", "quantile") or not parameters
        return (10 + 5 * parts if is_additive else 10 * np.exp(parts)).to_numpy()

    (x, rng), (new, _) = draw(1500), draw(seed=1)
    model = fixed("curve(a)", "surface(b, c)", **parameters).fit(x, sample(rng, truth(x)))
    assert np.mean(abs(model.predict(new) / truth(new) - 1)) < 0.06


@pytest.mark.parametrize("classes", [2, 3])
def test_classes_get_their_true_probabilities(classes):
    def sample(rows, seed):
        x, rng = draw(rows, seed)
        odds = np.exp(np.c_[2 * np.sin(2 * x.a), (x.b - 2.5) * (x.c - 2.5), 2 * abs(x.a - 2.5) - 1.5][:, :classes])
        true = odds / odds.sum(axis=1, keepdims=True)
        return x, (rng.random((rows, 1)) > true.cumsum(axis=1)).sum(axis=1), true

    model = fixed("curve(a)", "surface(b, c)", cls=FeatsmithClassifier).fit(*sample(2000, 0)[:2])
    x, y, true = sample(4000, 1)
    assert log_loss(y, model.predict_proba(x)) < log_loss(y, true) + 0.03


@pytest.mark.parametrize("learner", [Ridge(), "knn"], ids=str)
def test_other_learners_read_curves_and_surfaces(learner):
    model = fixed("surface(a, b)", "surface(a, k)", estimator=learner).fit(*wavy())
    assert model.score(*wavy(seed=1)) > 0.85


def test_an_initial_curve_gives_the_search_a_start():
    x, rng = draw()
    y = np.sin(5 * (x.a * x.b - x.c**2) / (x.a + x.c)) + rng.normal(0, 0.1, len(x))
    model = FeatsmithRegressor(initial_features=["curve((a * b - c^2) / (a + c))"], **QUICK).fit(x, y)
    assert (model.features_[0].kind, sorted(model.features_[0].columns)) == ("curve", ["a", "b", "c"])
    assert model.validation_score_ > 0.8


def test_fixed_effects_stay_through_a_search():
    model = FeatsmithRegressor(fixed_features=["curve(c)", "surface(c, j)"], **QUICK).fit(*wavy(300))
    assert {"curve(c)", "surface(c, j)"} < set(formulas(model))


@pytest.mark.parametrize("parameter", ["fixed_features", "initial_features"])
@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("log(curve(a))", "stands alone, or is multiplied"),
        ("curve(k)", r"a category takes lookup\(\)"),
        ("surface(a)", "takes 2 arguments, not 1"),
        ("curve(curve(a))", "cannot be an argument of another"),
    ],
)
def test_a_form_that_cannot_be_fitted_is_explained(parameter, formula, message):
    with pytest.raises(ValueError, match=message) as error:
        FeatsmithRegressor(**{parameter: [formula]}, **QUICK).fit(*wavy(100))
    assert formula in str(error.value)


def test_smooth_operators_give_closed_forms_only():
    x, y = wavy(400)
    model = FeatsmithRegressor(operators="smooth", **QUICK).fit(x[["a", "b", "c"]], y - x.a * (x.k == "u"))
    assert {(feature.kind, len(feature.tables)) for feature in model.features_} == {("formula", 0)}
    assert model.validation_score_ > 0.8


def test_features_that_go_together_share_their_importance_as_lindeman_merenda_and_gold_do():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(500, 3)) @ [[1, 1, 0], [0, 0.3, 0], [0, 0, 1]], columns=list("abc"))
    y = x.a + 0.2 * x.b + 0.5 * x.c + rng.normal(0, 0.3, 500)

    def explained(columns):
        return Ridge(0).fit(x[list(columns)], y).score(x[list(columns)], y) if columns else 0

    def share(name):
        gains = [explained(o[: o.index(name) + 1]) - explained(o[: o.index(name)]) for o in permutations("abc")]
        return np.mean(gains) / explained("abc")

    found = {feature.formula: feature.importance for feature in fixed("a", "b", "c").fit(x, y).features_}
    assert found == pytest.approx({name: share(name) for name in "abc"}, abs=0.02)


def positive(combine):
    x, rng = draw(400)
    x = x[["a", "b", "c"]]
    mean = combine([np.exp(np.sin(2 * x.a)), np.exp(abs(x.b - 2.5)), np.exp(np.cos(3 * x.c))], axis=0)
    return x, mean * rng.gamma(400, 1 / 400, len(x))


@pytest.mark.parametrize(("combine", "link"), [(np.prod, "log"), (np.sum, "identity")])
def test_the_link_follows_how_the_effects_combine(combine, link):
    model = FeatsmithRegressor(**QUICK).fit(*positive(combine))
    assert model.link_ == link
    assert model.validation_score_ > 0.9


@pytest.mark.parametrize(
    "parameters",
    [
        {"link": "identity"},
        {"fixed_features": ["curve(a)"]},
        {"effort": 0},
        {"operators": "smooth"},
        {"loss": "huber"},
        {"loss": "quantile"},
    ],
    ids=str,
)
def test_the_link_stays_the_identity(parameters):
    assert FeatsmithRegressor(**QUICK | parameters).fit(*positive(np.prod)).link_ == "identity"


def test_one_negative_target_keeps_the_identity():
    x, y = positive(np.prod)
    y[0] = -0.01
    assert FeatsmithRegressor(**QUICK).fit(x, y).link_ == "identity"


@pytest.mark.parametrize(
    "model", [FeatsmithTransformer(**QUICK), FeatsmithRegressor(Ridge(), **QUICK), FeatsmithRegressor("knn", **QUICK)]
)
def test_features_for_another_learner_are_made_without_a_link(model):
    model.fit(*positive(np.prod))
    assert getattr(model, "link_", "identity") in ("identity", None)
    assert "log link" not in model.summary()


def test_a_group_mean_keeps_a_constant_that_is_added_to_its_number():
    x = pd.DataFrame({"a": np.arange(60.0), "k": list("pqr") * 20})
    model = FeatsmithTransformer(effort=0, fixed_features=["group_mean(a + 100, k)"], output="features").fit(x, x.a)
    assert_allclose(np.ravel(model.transform(x)), x.groupby("k").a.transform("mean") + 100, rtol=1e-3)


def test_days_from_any_date_can_be_tested_for_equality():
    x = pd.DataFrame({"d": pd.date_range("2021-01-01", periods=40)})
    model = FeatsmithTransformer(effort=0, fixed_features=['days(d, "2021-01-05") != 3'], output="features")
    assert_array_equal(np.ravel(model.fit(x, np.arange(40.0)).transform(x)), x.d != "2021-01-08")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_long_codes_that_one_float_would_hold_stay_apart():
    x, new = pd.DataFrame({"s": ["123456789012345601", "a"] * 30}), pd.DataFrame({"s": ["123456789012345602", "b"]})
    model = FeatsmithRegressor(effort=0, fixed_features=["lookup(s)"]).fit(x, 10.0 * (x.s != "a"))
    assert np.ptp(model.predict(new)) == 0
    with pytest.raises(ValueError, match="has no level"):
        model.set_params(fixed_features=['s == "123456789012345602"']).fit(x, 10.0 * (x.s != "a"))


def test_a_coefficient_that_no_number_holds_leaves_a_model_that_loads(tmp_path):
    x = pd.DataFrame({"z": np.linspace(1, 2, 50)})
    FeatsmithRegressor(effort=0, fixed_features=["1e-320 * z"]).fit(x, x.z).save(tmp_path / "model.json")
    assert np.isfinite(load(tmp_path / "model.json").predict(x)).all()


@pytest.mark.parametrize("conditions", [2, 3])
def test_a_rule_on_numbers_comes_back_as_a_rule_and_not_as_a_table(conditions):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.random((3000, 8))).add_prefix("x")
        tests = [X.x1 > 0.63, X.x2 < 0.41, X.x3 > 0.22][:conditions]
        y = X.x0 + 1.5 * np.all(tests, axis=0) + rng.normal(0, 0.3, 3000)
        top = FeatsmithRegressor(random_state=0).fit(X, y).features_[0]
        assert (top.kind, len(top.columns)) == ("rule", conditions), seed


@pytest.mark.parametrize(
    ("truth", "formula"),
    [
        (lambda X: X.price / X.area, "price / area"),
        (lambda X: X.x1 * X.x2 * X.x3, "x1 * x2 * x3"),
        (lambda X: np.tanh(X.x1 + X.x2 + X.x3), "x1 + x2 + x3"),
    ],
)
def test_one_quantity_takes_the_place_of_the_features_that_imitate_it(truth, formula):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(3000, 12))).add_prefix("x")
        X["price"], X["area"] = rng.lognormal(0, 0.6, (2, 3000))
        y = truth(X) / truth(X).std() + rng.normal(0, 0.5, 3000)
        features = FeatsmithRegressor(random_state=0).fit(X, y).features_
        assert formula in features[0].formula, seed
        assert features[0].importance > 0.98, seed


def test_a_rule_is_not_spelled_as_a_step_less_its_other_corner():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.random((3000, 8))).add_prefix("x")
        log_odds = 4 * ((X.x1 > 0.6) & (X.x2 < 0.5)) + 2 * X.x0 - 2
        model = FeatsmithClassifier(random_state=0).fit(X, rng.logistic(log_odds) > 0)
        rules = [feature.formula for feature in model.features_ if feature.kind == "rule"]
        assert [re.sub(r" 0\.\d+", "", rule) for rule in rules] == ["and(x1 >, x2 <)"], seed
