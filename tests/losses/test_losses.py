"""Each loss against scikit-learn's own solvers, and under the search."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import huber
from sklearn import linear_model as reference
from sklearn import metrics
from sklearn.preprocessing import StandardScaler

from featsmith import FeatsmithClassifier, FeatsmithRegressor, FeatsmithTransformer, load

pytestmark = pytest.mark.filterwarnings("ignore:.*clamped")
INPUTS = list("abc")
FIXED = {"effort": 0, "fixed_features": ["a * b", "c"], "random_state": 0}
QUICK = {"effort": 0.3, "random_state": 0}
EXACT = {"alpha": 0, "tol": 1e-12, "solver": "newton-cholesky"}


def features(table):
    return np.c_[table.a * table.b, table.c]


@pytest.fixture(params=[False, True], ids=["unweighted", "weighted"])
def weights(request, small):
    return np.random.default_rng(1).uniform(0.2, 3, len(small)) if request.param else None


@pytest.mark.parametrize(
    ("parameters", "target", "peer"),
    [
        ({"loss": "poisson"}, "claims", reference.PoissonRegressor(**EXACT)),
        ({"link": "log"}, "amount", reference.PoissonRegressor(**EXACT)),
        ({"loss": "gamma"}, "amount", reference.GammaRegressor(**EXACT)),
        ({"loss": "tweedie"}, "cost", reference.TweedieRegressor(power=1.5, **EXACT)),
        ({"loss": "tweedie", "power": 1.1}, "cost", reference.TweedieRegressor(power=1.1, **EXACT)),
        ({"loss": "tweedie", "power": 2}, "amount", reference.GammaRegressor(**EXACT)),
    ],
)
def test_each_glm_equals_scikit_learn(small, weights, parameters, target, peer):
    model = FeatsmithRegressor(**parameters, **FIXED).fit(small[INPUTS], small[target], weights)
    peer.fit(features(small), small[target], weights)
    np.testing.assert_allclose(model.predict(small[INPUTS]), peer.predict(features(small)), rtol=1e-6)
    assert (model.link_, model.intercept_) == ("log", pytest.approx(peer.intercept_, abs=1e-5))


def test_several_classes_equal_scikit_learn(small):
    labels, z = np.digitize(small.level, [-2, 2]), StandardScaler().fit_transform(features(small))
    model = FeatsmithClassifier(**FIXED).fit(small[INPUTS], labels)
    expected = reference.LogisticRegression(tol=1e-12, max_iter=1000).fit(z, labels).predict_proba(z)
    np.testing.assert_allclose(model.predict_proba(small[INPUTS]), expected, atol=1e-6)
    assert model.link_ == "softmax" and model.intercept_.shape == (3,)


@pytest.mark.parametrize("on_raw_columns", [False, True])
@pytest.mark.parametrize("unit", [1e-6, 1, 1e9])
def test_huber_reaches_the_loss_of_scikit_learn(small, weights, unit, on_raw_columns):
    y, z = small.level.mask(small.index % 50 == 0, 500), small[INPUTS] if on_raw_columns else features(small)
    peer = reference.HuberRegressor(epsilon=1.345, alpha=0, max_iter=1000).fit(z, y, weights)
    model = FeatsmithRegressor(loss="huber", **FIXED | ({"fixed_features": None} if on_raw_columns else {}))
    own = model.fit(small[INPUTS], unit * y, weights).predict(small[INPUTS]) / unit
    # The wild rows add the same to both, and would hide any difference.
    tame = (y < 500) * (1 if weights is None else weights)
    losses = [np.average(huber(1.345 * peer.scale_, y - found), weights=tame) for found in (own, peer.predict(z))]
    assert losses[0] < 1.01 * losses[1]


@pytest.mark.parametrize("quantile", [0.1, 0.5])
def test_a_quantile_has_its_share_of_rows_where_most_are_all_but_exact(quantile):
    rng = np.random.default_rng(0)
    plans = rng.integers(4, size=2000)
    X = pd.DataFrame({"plan": np.array(list("abcd"))[plans]})
    extras = (rng.random(2000) < 0.3) * rng.exponential(20_000, 2000)
    y = np.array([1234.0, 5678, 13_579, 24_683])[plans] + rng.normal(0, 5, 2000) + extras
    model = FeatsmithRegressor(loss="quantile", quantile=quantile, effort=0, fixed_features=["lookup(plan)"]).fit(X, y)
    assert np.mean(y < model.predict(X)) == pytest.approx(quantile, abs=0.025)


@pytest.mark.parametrize("on_raw_columns", [False, True])
@pytest.mark.parametrize(("target", "quantile"), list(product(["level", "cost", "claims"], [0.05, 0.5, 0.9])))
def test_a_quantile_reaches_the_loss_of_scikit_learn(small, weights, target, quantile, on_raw_columns):
    y, z = small[target], small[INPUTS] if on_raw_columns else features(small)
    peer = reference.QuantileRegressor(quantile=quantile, alpha=0).fit(z, y, weights)
    parameters = FIXED | ({"fixed_features": None} if on_raw_columns else {})
    model = FeatsmithRegressor(loss="quantile", quantile=quantile, **parameters).fit(small[INPUTS], y, weights)
    found = model.predict(small[INPUTS]), peer.predict(z)
    losses = [metrics.mean_pinball_loss(y, each, alpha=quantile, sample_weight=weights) for each in found]
    assert losses[0] < 1.01 * losses[1]


@pytest.mark.parametrize(
    ("parameters", "target"),
    [({"loss": "gamma"}, "amount"), ({"link": "log"}, "amount"), ({"loss": "tweedie", "exposure": "years"}, "cost")],
)
def test_the_search_finds_the_mean_of_an_amount(policies, parameters, target):
    columns = INPUTS + ["years"] * ("exposure" in parameters)
    table, new = policies(2000), policies(1000, seed=1).assign(years=1.0)
    model = FeatsmithRegressor(**parameters, **QUICK).fit(table[columns], table[target])
    assert model.features_ and np.median(abs(np.log(model.predict(new[columns]) / (100 * new.rate)))) < 0.12


def test_the_search_covers_its_share_at_every_size(policies):
    table, new = policies(2000), policies(20_000, seed=1)
    model = FeatsmithRegressor(loss="quantile", quantile=0.9, **QUICK).fit(table[INPUTS], table.level)
    for size in range(1, len(model.features_) + 1):
        assert np.mean(new.level <= model.with_size(size).predict(new[INPUTS])) == pytest.approx(0.9, abs=0.02)
    explained = metrics.d2_pinball_score(new.level, model.predict(new[INPUTS]), alpha=0.9)
    assert explained > 0.4 and model.scores_["d2"] == pytest.approx(explained, abs=0.05)
    assert "0.9 quantile of level =" in model.summary() and "0.9 quantile of level" in model.report().html


def test_huber_shrugs_off_a_slipped_decimal_point(policies):
    table = policies(2500)
    y = table.a * table.b + np.sin(6 * table.c) + np.random.default_rng(0).normal(0, 0.08, len(table))
    model = FeatsmithRegressor(loss="huber", **QUICK).fit(table[INPUTS][:500], y.mask(y.index == 7, 100 * y)[:500])
    assert model.score(table[INPUTS][500:], y[500:]) > 0.985


@pytest.mark.parametrize(
    ("parameters", "value", "message"),
    [
        ({"loss": "poisson"}, -1, "Poisson loss needs a target that is not negative"),
        ({"loss": "tweedie"}, -1, "Tweedie loss of power 1.5 needs a target that is not negative"),
        ({"loss": "gamma"}, 0, "gamma loss needs a target that is above zero"),
        ({"link": "log"}, -1, "squared loss with a log link needs a target that is not negative"),
    ],
)
def test_a_target_out_of_range_is_refused_with_its_row(small, parameters, value, message):
    with pytest.raises(ValueError, match=f"row 12, column `amount`: {message}"):
        FeatsmithRegressor(**parameters).fit(small[INPUTS], small.amount.mask(small.index == 11, value))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"loss": "gama"}, "did you mean `gamma`"),
        ({"link": "logit"}, "unknown link"),
        ({"loss": "tweedie", "power": 0.5}, "power must lie between 1"),
        ({"loss": "quantile", "quantile": 1}, "strictly between 0 and 1"),
        ({"loss": "gamma", "link": "identity"}, "gamma loss always has the log link"),
        ({"loss": "huber", "link": "log"}, "Huber loss always has the identity link"),
        ({"loss": "quantile", "estimator": "tree"}, "`tree` predicts the mean"),
        ({"loss": "gamma", "estimator": "svr"}, "cannot use gamma loss"),
    ],
)
def test_settings_that_make_no_sense_are_refused(small, parameters, message):
    with pytest.raises(ValueError, match=message):
        FeatsmithRegressor(**parameters).fit(small[INPUTS], small.amount)


@pytest.mark.parametrize("parameters", [{"loss": "tweedie"}, {"loss": "huber"}, {"link": "log"}, {"exposure": "years"}])
def test_what_only_suits_numbers_implies_a_regression(small, parameters):
    x, stars = small[[*INPUTS, "years"]], small.claims.clip(0, 4)
    assert FeatsmithTransformer(**FIXED).fit(x, stars).metric_ == "accuracy"
    assert FeatsmithTransformer(**parameters, **FIXED).fit(x, stars).metric_ == "r2"
    with pytest.raises(ValueError, match="not classes"):
        FeatsmithTransformer(task="classification", **parameters).fit(x, stars)


@pytest.mark.filterwarnings("ignore:no feature helped")
@pytest.mark.parametrize("loss", ["poisson", "gamma", "tweedie", "huber", "quantile"])
@pytest.mark.parametrize("shape", ["constant", "two rows", "one event", "exact"])
def test_odd_targets_give_a_finite_model_that_saves(small, loss, shape, tmp_path):
    table = small[: 2 if shape == "two rows" else 60]
    least = 1e-3 if loss == "gamma" else 0
    y = {"constant": 0 * table.a + least, "one event": (table.index == 3) + least, "exact": table.a}.get(shape, table.b)
    model = FeatsmithRegressor(loss=loss, **QUICK).fit(table[INPUTS], y)
    model.save(tmp_path / "model.json")
    assert np.isfinite(model.predict(small[INPUTS])).all() and np.isfinite(list(model.scores_.values())).all()
    assert load(tmp_path / "model.json").report().html == model.report().html


@pytest.mark.parametrize(
    "options", [{"loss": "tweedie", "power": 1.3}, {"loss": "quantile", "quantile": 0.8}, {"link": "log"}]
)
def test_the_command_gives_the_same_model(small, options, command, tmp_path):
    small[[*INPUTS, "cost"]].to_parquet(tmp_path / "data.parquet")
    flags = [f"--{name}={value}" for name, value in options.items()]
    command("fit", tmp_path / "data.parquet", "--target=cost", "--effort=0.3", "--out", tmp_path / "m.json", *flags)
    loaded, model = load(tmp_path / "m.json"), FeatsmithRegressor(**options, **QUICK).fit(small[INPUTS], small.cost)
    assert loaded.formula_ == model.formula_ and options.items() <= loaded.get_params().items()
    refused = command("fit", tmp_path / "data.parquet", "--target=cost", "--quantile=0.9", status=2)
    assert "--quantile is for --loss quantile" in refused.stderr
