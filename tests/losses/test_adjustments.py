"""Exposures, offsets, and weights that count rows."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LinearRegression, PoissonRegressor, TweedieRegressor
from sklearn.metrics import d2_tweedie_score, r2_score
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

from featsmith import FeatsmithClassifier, FeatsmithRegressor, FeatsmithTransformer, load

pytestmark = pytest.mark.filterwarnings("ignore:.*clamped")
FIXED = {"effort": 0, "fixed_features": ["a * b", "c"], "random_state": 0}
QUICK = {"effort": 0.3, "random_state": 0}
EXACT = {"alpha": 0, "tol": 1e-12, "solver": "newton-cholesky"}
EXPOSED, OFFSET = ["a", "years", "b", "c"], ["a", "log_years", "b", "c"]


def features(table):
    return np.c_[table.a * table.b, table.c]


@pytest.mark.parametrize(
    ("loss", "target", "peer"),
    [
        ("poisson", "claims", PoissonRegressor(**EXACT)),
        ("tweedie", "cost", TweedieRegressor(power=1.5, **EXACT)),
        ("squared", "cost", LinearRegression()),
    ],
)
def test_an_exposure_fits_the_rate_and_predicts_the_total(small, loss, target, peer):
    weights = 1 + small.index % 3
    model = FeatsmithRegressor(loss=loss, exposure="years", **FIXED).fit(small[EXPOSED], small[target], weights)
    peer.fit(features(small), small[target] / small.years, small.years * weights)
    expected = small.years * peer.predict(features(small))
    np.testing.assert_allclose(model.predict(small[EXPOSED]), expected, rtol=1e-6)
    np.testing.assert_allclose(small.eval(model.formula_), expected, rtol=1e-6)


def test_the_log_of_an_exposure_as_offset_gives_the_same_poisson_model(small):
    exposed = FeatsmithRegressor(loss="poisson", exposure="years", **FIXED).fit(small[EXPOSED], small.claims)
    offset = FeatsmithRegressor(loss="poisson", offset=1, **FIXED).fit(small[OFFSET], small.claims)
    np.testing.assert_allclose(offset.predict(small[OFFSET]), exposed.predict(small[EXPOSED]), rtol=1e-6)
    np.testing.assert_allclose(small.eval(offset.formula_), exposed.predict(small[EXPOSED]), rtol=1e-6)
    assert offset.scores_ == pytest.approx(exposed.scores_, rel=1e-5)


@pytest.mark.parametrize("loss", ["squared", "huber", "quantile"])
def test_an_offset_under_the_identity_link_comes_off_the_target(small, loss):
    x = small[OFFSET].assign(log_years=1e3 * small.log_years)
    model = FeatsmithRegressor(loss=loss, offset="log_years", **FIXED).fit(x, small.level + x.log_years)
    plain = FeatsmithRegressor(loss=loss, ignore="log_years", **FIXED).fit(x, small.level)
    np.testing.assert_allclose(model.predict(x), plain.predict(x) + x.log_years, atol=1e-6)
    assert model.scores_["d2"] == pytest.approx(plain.scores_["d2"]) and model.validation_score_ > 0.999


def test_an_offset_moves_the_log_odds(small):
    z, sign = np.c_[np.ones(len(small)), StandardScaler().fit_transform(features(small))], 2 * small.lapsed - 1

    def loss(coefs):
        return np.logaddexp(0, -sign * (z @ coefs + small.log_years)).sum() + coefs[1:] @ coefs[1:] / 2

    expected = expit(z @ minimize(loss, np.zeros(3), tol=1e-10).x + small.log_years)
    model = FeatsmithClassifier(offset="log_years", **FIXED).fit(small[OFFSET], small.lapsed)
    np.testing.assert_allclose(model.predict_proba(small[OFFSET])[:, 1], expected, atol=1e-5)


@pytest.mark.parametrize("effort", [0, 0.3])
@pytest.mark.parametrize("role", [{"exposure": "years"}, {"offset": "log_years"}], ids=str)
def test_the_search_and_the_raw_columns_find_the_rate(policies, role, effort):
    table, new, columns = policies(2000), policies(1000, seed=1), [*"abc", *role.values()]
    model = FeatsmithRegressor(loss="poisson", **role, effort=effort, random_state=0).fit(table[columns], table.claims)
    assert np.median(abs(np.log(model.predict(new[columns]) / (new.rate * new.years)))) < 0.08
    assert {column for feature in model.features_ for column in feature.columns} == set("abc" if effort else "")


def test_the_search_leaves_the_offset_of_a_class_alone(policies):
    table, new = policies(3000), policies(1000, seed=1)
    model = FeatsmithClassifier(offset="log_years", **QUICK).fit(table[OFFSET], table.lapsed)
    assert np.mean(abs(model.predict_proba(new[OFFSET])[:, 1] - expit(np.log(new.rate * new.years)))) < 0.03


def test_scores_are_of_totals_but_deviance_explained_gives_no_credit_for_the_exposure(small):
    folds, found = list(KFold(4).split(small)), []
    model = FeatsmithRegressor(loss="tweedie", exposure="years", cv=folds, **FIXED).fit(small[EXPOSED], small.cost)
    for train, test in ((small.iloc[a], small.iloc[b]) for a, b in folds):
        peer = TweedieRegressor(power=1.5, **EXACT).fit(features(train), train.cost / train.years, train.years)
        rates = peer.predict(features(test))
        explained = d2_tweedie_score(test.cost / test.years, rates, sample_weight=test.years, power=1.5)
        found.append((r2_score(test.cost, rates * test.years), explained))
    assert (model.validation_score_, model.scores_["d2"]) == pytest.approx(np.mean(found, axis=0), abs=1e-5)


def test_a_scikit_learn_learner_gets_rates_and_their_weights(small):
    model = FeatsmithRegressor(PoissonRegressor(**EXACT), loss="poisson", exposure="years", **FIXED)
    model.set_params(output="learner").fit(small[EXPOSED], small.claims)
    z = model.transform(small[EXPOSED])
    rates = PoissonRegressor(**EXACT).fit(z, small.claims / small.years, small.years).predict(z)
    np.testing.assert_allclose(model.predict(small[EXPOSED]), small.years * rates, rtol=1e-6)


def test_rows_without_exposure_or_claims_change_nothing(small):
    idle = pd.concat([small, small[:50].assign(years=0.0, claims=0)], ignore_index=True)
    plain, padded = (
        FeatsmithRegressor(loss="poisson", exposure="years", **FIXED).fit(table[EXPOSED], table.claims)
        for table in (small, idle)
    )
    np.testing.assert_allclose(padded.predict(idle[EXPOSED]), plain.predict(idle[EXPOSED]), rtol=1e-6)
    assert padded.predict(idle[EXPOSED])[-1] == 0


@pytest.mark.parametrize(("value", "message"), [(np.nan, "is missing"), (-1, "is negative"), (0, "is zero")])
def test_a_bad_exposure_is_refused_with_its_row(small, value, message):
    model, bad = (
        FeatsmithRegressor(exposure="years", **FIXED),
        small.assign(years=small.years.mask(small.index == 4, value)),
    )
    with pytest.raises(ValueError, match=f"row 5, column `.*`: the exposure {message}"):
        model.fit(bad[EXPOSED], bad.amount)
    if value:
        with pytest.raises(ValueError, match=f"row 5, column `years`: the exposure {message}"):
            model.fit(small[EXPOSED], small.amount).predict(bad[EXPOSED])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"exposure": "yeras"}, "did you mean `years`"),
        ({"exposure": np.ones(500)}, "name or position of a column"),
        ({"exposure": "years", "offset": "years"}, "both exposure and offset"),
        ({"exposure": "years", "categorical_features": "years"}, "cannot be categorical"),
        ({"exposure": "years", "fixed_features": ["a * years"]}, "years"),
        ({"offset": "years", "estimator": "tree"}, "an offset needs the default search and the learner `linear`"),
        ({"offset": "years", "task": "classification"}, "an offset needs a number or two classes"),
    ],
)
def test_wrong_roles_are_refused(small, parameters, message):
    with pytest.raises(ValueError, match=message):
        FeatsmithTransformer(**parameters).fit(small[EXPOSED], small.claims)


def test_the_command_reads_scores_and_saves_an_exposure(small, command, tmp_path):
    data, path = tmp_path / "data.csv", tmp_path / "model.json"
    small[[*EXPOSED, "claims"]].to_csv(data, index=False)
    fit = ["fit", data, "--target=claims", "--loss=poisson", "--exposure=years", "--effort=0.3", "--out", path]
    printed, model = command(*fit, "--test", data).stdout, load(path)
    assert "per unit of `years`" in printed and "Test deviance explained" in printed and model.exposure == "years"
    predicted = pd.read_csv(io.StringIO(command("predict", path, data).stdout)).prediction
    np.testing.assert_allclose(predicted, model.predict(small[EXPOSED]), rtol=1e-12)
    expected = d2_tweedie_score(small.claims / small.years, predicted / small.years, sample_weight=small.years, power=1)
    assert json.loads(command("score", path, data, "--json").stdout)["scores"]["d2"] == pytest.approx(expected)
    small[["a", "b", "c"]].to_csv(data, index=False)
    assert "years" in command("predict", path, data, status=1).stderr
    assert command("transform", path, data).stdout.startswith("a,b,c,f1_")


def counted_table():
    """96 rows that stand for 9,600 people."""
    cells = pd.MultiIndex.from_product([range(20, 80, 10), list("nsew"), (0, 1)], names=["age", "region", "smoker"])
    cells = cells.to_frame(index=False)
    risk = expit(-2 + ((cells.age - 45) / 20) ** 2 + 1.5 * cells.smoker * (cells.region == "n"))
    ill = np.random.default_rng(0).binomial(200, risk)
    return pd.concat([cells, cells], ignore_index=True), np.repeat([1, 0], 48), np.r_[ill, 200 - ill], np.tile(risk, 2)


@pytest.mark.parametrize("times", [1, 8], ids=["short", "long"])
def test_count_weights_give_the_model_of_the_expanded_table(times):
    x, y, counts, risk = counted_table()
    rows = np.repeat(np.arange(len(x)), times * counts)
    counted = FeatsmithClassifier(count_weights=True, **QUICK).fit(x, y, times * counts)
    expanded = FeatsmithClassifier(**QUICK).fit(x.iloc[rows], y[rows])
    assert [f.formula for f in counted.features_] == [f.formula for f in expanded.features_]
    assert counted.scores_ == expanded.scores_ and f"{len(rows):,} rows" in counted.summary()
    np.testing.assert_allclose(counted.predict_proba(x), expanded.predict_proba(x), atol=1e-9)
    assert np.mean(abs(counted.predict_proba(x)[:, 1] - risk)) < 0.025


@pytest.mark.parametrize("learner", ["linear", "tree"])
def test_counts_in_the_billions_need_no_memory(learner):
    x, y, counts, _ = counted_table()
    model = FeatsmithClassifier(learner, count_weights=True, effort=0, cv=2).fit(x, y, 1e7 * counts)
    assert np.average(model.predict_proba(x)[:, 1], weights=counts) == pytest.approx(
        np.average(y, weights=counts), abs=0.002
    )
    assert "a sample of" in model.summary()


def test_counts_keep_to_the_given_folds_and_must_be_whole(command, tmp_path):
    x, y, counts, _ = counted_table()
    folds, rows = list(KFold(3, shuffle=True, random_state=0).split(x)), np.repeat(np.arange(len(x)), counts)
    counted = FeatsmithClassifier(count_weights=True, effort=0, cv=folds).fit(x, y, counts)
    same = [tuple(np.flatnonzero(np.isin(rows, side)) for side in fold) for fold in folds]
    assert counted.scores_ == FeatsmithClassifier(effort=0, cv=same).fit(x.iloc[rows], y[rows]).scores_
    with pytest.raises(ValueError, match="whole number, but one is 2.5"):
        counted.fit(x, y, np.full(len(x), 2.5))
    x.assign(y=y, n=counts).to_csv(tmp_path / "data.csv", index=False)
    printed = command("fit", tmp_path / "data.csv", "--target=y", "--weight=n", "--count-weights", "--effort=0").stdout
    assert "9,600 rows" in printed
