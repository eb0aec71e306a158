"""Other learners, weighed against the readable model."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import d2_tweedie_score, log_loss
from sklearn.tree import DecisionTreeRegressor

import featsmith
from featsmith import FeatsmithClassifier, FeatsmithRegressor, FeatsmithTransformer

TREES = {"n_jobs": 1, "verbose": -1}


def draw(rows, seed=0):
    """A ratio, which trees imitate badly, and boxes in four columns, which a few features cannot say."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(1, 2, (rows, 6)), columns=list("abcdef"))
    boxes = np.random.default_rng(0).normal(size=(3, 3, 3, 3))[
        tuple((3 * (X[list("cdef")].to_numpy().T - 1)).astype(int))
    ]
    return X, 10 + 4 * X.a / X.b + boxes * (X.a > 1.5) + rng.normal(0, 0.5, rows)


@pytest.fixture(scope="module")
def lifted():
    return FeatsmithRegressor(LGBMRegressor(**TREES), output="learner", random_state=0).fit(*draw(4000))


def test_a_prediction_is_a_blend_of_the_learner_and_the_default_model(lifted):
    readable, (new, truth) = FeatsmithRegressor(random_state=0).fit(*draw(4000)), draw(3000, seed=1)
    share = lifted.learner_share_
    assert 0 < share < 1 and lifted.readable_score_ == pytest.approx(readable.validation_score_)
    expected = share * lifted.estimator_.predict(lifted.transform(new)) + (1 - share) * readable.predict(new)
    assert_allclose(lifted.predict(new), expected)
    alone = LGBMRegressor(**TREES).fit(*draw(4000))
    assert lifted.score(new, truth) > max(alone.score(new, truth), readable.score(new, truth))
    assert lifted.validation_score_ == pytest.approx(lifted.score(new, truth), abs=0.05)
    assert readable.learner_share_ == 1 and np.isnan(readable.readable_score_)


def test_the_summary_and_the_report_give_the_price_of_readability(lifted):
    gain = lifted.validation_score_ - lifted.readable_score_
    for text in (lifted.summary(), lifted.report().html):
        assert f"{lifted.learner_share_:.0%} that of LGBMRegressor" in text
        assert f"by {gain:.2g}," in text and "price of readability" in text


def test_a_blend_survives_a_pickle_and_can_be_cut_down(lifted):
    new, truth = draw(1000, seed=1)
    assert_array_equal(pickle.loads(pickle.dumps(lifted)).predict(new), lifted.predict(new))
    smaller = lifted.with_size(2, *draw(4000))
    assert smaller.learner_share_ == lifted.learner_share_ and smaller.score(new, truth) > 0.6
    assert np.isnan(smaller.readable_score_)


@pytest.mark.parametrize("learner", ["tree", "knn", "svr", DecisionTreeRegressor()], ids=str)
def test_a_poor_learner_costs_little_against_the_readable_model(learner, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3000, 5)), columns=list("abcde"))
    y = X.a + X.b.abs() + rng.normal(size=len(X))
    model, readable = (FeatsmithRegressor(one, random_state=0).fit(X[:1000], y[:1000]) for one in (learner, None))
    assert model.score(X[1000:], y[1000:]) > readable.score(X[1000:], y[1000:]) - 0.01
    if isinstance(learner, str):
        model.save(tmp_path / "model.json")
        assert_array_equal(featsmith.load(tmp_path / "model.json").predict(X), model.predict(X))
        damaged = json.loads((tmp_path / "model.json").read_text(encoding="utf-8"))
        damaged["blend"]["readable"]["terms"][0]["input"] = 99
        (tmp_path / "model.json").write_text(json.dumps(damaged), encoding="utf-8")
        with pytest.raises(ValueError, match="blend"):
            featsmith.load(tmp_path / "model.json")


def test_on_noise_a_learner_is_shrunk_to_a_constant():
    X, y = draw(2000)[0], np.random.default_rng(5).normal(size=2000)
    with pytest.warns(UserWarning, match="no feature helped"):
        model = FeatsmithRegressor(LGBMRegressor(**TREES), random_state=0).fit(X[:1000], y[:1000])
    assert model.baseline_score_ < -0.1 and model.score(X[1000:], y[1000:]) > -0.02


@pytest.mark.parametrize("cuts", [[14], [13.3, 14.8]])
def test_classes_get_blended_probabilities_and_their_likeliest_label(cuts):
    (X, y), (new, truth) = draw(2500), draw(3000, seed=1)
    labels, truth = (np.array(["b", "c", "a"])[np.digitize(values, cuts)] for values in (y, truth))
    models = [FeatsmithClassifier(LGBMClassifier(**TREES), random_state=0), FeatsmithClassifier(random_state=0)]
    models.append(LGBMClassifier(**TREES))
    lifted, *others = (log_loss(truth, model.fit(X, labels).predict_proba(new)) for model in models)
    assert lifted < min(others)
    assert_array_equal(models[0].predict(new), models[0].classes_[models[0].predict_proba(new).argmax(axis=1)])


def test_a_classifier_without_probabilities_is_weighed_too():
    (X, y), (new, truth) = draw(1000), draw(2000, seed=1)
    model, readable = (FeatsmithClassifier(one, random_state=0).fit(X, y > 14) for one in (RidgeClassifier(), None))
    assert model.score(new, truth > 14) > readable.score(new, truth > 14) - 0.02


def test_both_parts_of_a_blend_follow_the_exposure():
    rng = np.random.default_rng(0)
    X = draw(6000)[0].assign(years=rng.uniform(0.2, 3, 6000))
    y = rng.poisson(X.years * X.a**3 / X.b)
    learner = LGBMRegressor(objective="poisson", **TREES)
    model = FeatsmithRegressor(learner, loss="poisson", exposure="years", random_state=0).fit(X[:3000], y[:3000])
    assert_allclose(model.predict(X.assign(years=2 * X.years)), 2 * model.predict(X))
    best = d2_tweedie_score(y[3000:], (X.years * X.a**3 / X.b)[3000:], power=1)
    assert d2_tweedie_score(y[3000:], model.predict(X[3000:]), power=1) > best - 0.01


def test_known_entities_keep_their_table():
    rng = np.random.default_rng(0)
    shops = np.tile(np.arange(300), 12)
    X = pd.DataFrame({"shop": [f"s{shop}" for shop in shops], "size": rng.normal(size=len(shops))})
    y = X["size"] + rng.normal(size=300)[shops] + rng.normal(0, 0.5, len(shops))
    fitted = [FeatsmithRegressor(one, random_state=0) for one in (LGBMRegressor(**TREES), None)]
    lifted, readable = (
        model.fit(X[:3000], y[:3000], groups=shops[:3000]).score(X[3000:], y[3000:]) for model in fitted
    )
    assert lifted > readable - 0.02 > 0.8


def test_a_transformer_and_a_fit_without_a_search_are_not_blended():
    X, y = draw(500)
    transformer = FeatsmithTransformer(DecisionTreeRegressor(), random_state=0).fit(X, y)
    given = FeatsmithRegressor("tree", fixed_features=["a / b"], effort=0).fit(X, y)
    assert transformer.learner_share_ == given.learner_share_ == 1
    assert_allclose(given.predict(X), y)


@pytest.mark.parametrize("learner", ["tree", LGBMRegressor(**TREES)], ids=["native", "wrapped"])
@pytest.mark.parametrize("shape", [np.exp, np.positive], ids=["ratio", "difference"])
def test_a_forecast_starts_from_the_base_beyond_all_that_training_saw(learner, shape, tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"day": pd.date_range("2020", periods=400).repeat(5), "shop": list("abcde") * 400})
    rows["offer"] = rng.random(len(rows)) < 0.3
    level = rng.normal(0.01, 0.01, (400, 5)).cumsum(axis=0).ravel() - 1
    rows["sales"] = shape(level + 0.2 * rows.offer + rng.normal(0, 0.02, len(rows)))
    X, errors = rows.drop(columns="sales"), []
    for one in (None, learner):
        model = FeatsmithRegressor(one, time="day", series="shop", horizon="1d", random_state=0)
        predictions = model.fit(X[:1500], rows.sales[:1500]).predict(X[1500:], history=rows)
        errors.append(np.abs(predictions - rows.sales[1500:]).mean())
    assert errors[1] < 1.15 * errors[0]
    if learner == "tree":
        model.save(tmp_path / "model.json")
        assert_array_equal(featsmith.load(tmp_path / "model.json").predict(X[1500:], history=rows), predictions)
        exported = {}
        exec(model.export("python"), exported)
        assert_allclose(exported["predict"](rows)[1500:], predictions)


@pytest.mark.filterwarnings("ignore:no feature helped")
@pytest.mark.parametrize("learner", ["tree", LGBMRegressor(**TREES)], ids=["native", "wrapped"])
def test_a_blend_does_not_lose_to_the_last_value_of_a_random_walk(learner):
    rows = pd.DataFrame({"day": pd.date_range("2020", periods=300)})
    rows["level"] = np.random.default_rng(1).normal(size=300).cumsum()
    model = FeatsmithRegressor(learner, time="day", horizon="1d", random_state=0).fit(rows[["day"]], rows.level)
    assert "scores better than this model" not in model.summary()
    errors = model.predict(rows[["day"]], history=rows) - rows.level
    assert errors[200:].abs().mean() < 1.05 * rows.level.diff()[200:].abs().mean()


@pytest.mark.filterwarnings("ignore:.*clamped")
@pytest.mark.parametrize("seed", range(3))
def test_a_drift_that_passes_does_not_cost_a_blend_its_features(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"date": pd.date_range("2020", periods=1200), "x": rng.normal(size=1200)})
    y = X.x + np.repeat(rng.normal(size=40), 30) + rng.normal(0, 0.3, 1200)
    lifted, readable = (FeatsmithRegressor(one, random_state=0).fit(X, y) for one in ("tree", None))
    assert lifted.readable_score_ == pytest.approx(readable.validation_score_)
