"""What a fit says of dirty data, and what it does about it."""

import html
import json
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

from featsmith import FEW, FeatsmithClassifier, FeatsmithRegressor, FeatsmithTransformer

pytestmark = pytest.mark.filterwarnings("ignore:.*(clamped|no feature helped)")
QUICK = {"effort": 0.2, "random_state": 0}


def table(rng, rows, noise=0.3):
    X = pd.DataFrame(rng.uniform(1, 4, (rows, 4)), columns=list("abcd"))
    return X, (X.a * X.b + 2 * np.sin(2 * X.c) + rng.normal(0, noise, rows)).rename("y")


def formulas(model):
    return [feature.formula for feature in model.features_]


@pytest.mark.parametrize("cls", [FeatsmithRegressor, FEW])
def test_every_row_twice_gives_the_model_of_every_row_once(rng, cls):
    X, y = table(rng, 200, noise=3)
    X["ticket"] = [f"t{row}" for row in range(200)]
    parameters = {"generations": 3, "random_state": 0} if cls is FEW else QUICK
    once, twice = cls(**parameters).fit(X, y), cls(**parameters).fit(pd.concat([X, X]), pd.concat([y, y]))
    assert formulas(twice) == formulas(once) and twice.scores_ == once.scores_
    assert "200 of 400 rows are exact copies" in twice.summary() and "copies" not in once.summary()


@pytest.mark.parametrize("learner", ["linear", "tree"])
def test_an_oversampled_class_claims_no_gain_on_noise_and_keeps_its_weight(rng, learner):
    X, y = pd.DataFrame(rng.normal(size=(840, 5))).add_prefix("x"), np.arange(840) < 40
    rows = rng.permutation(np.r_[np.arange(840), rng.integers(0, 40, 760)])
    X = X.iloc[rows].assign(row_id=np.arange(len(rows)))
    model = FeatsmithClassifier(learner, **QUICK).fit(X, y[rows])
    assert model.scores_["roc_auc"] < 0.65 and "760 of 1,600 rows are exact copies" in model.summary()
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.5, abs=0.05)


def test_an_oversampled_class_is_scored_as_new_rows_find_it(rng):
    X = pd.DataFrame(rng.normal(size=(22000, 5)), columns=list("abcde"))
    y = rng.random(len(X)) < 1 / (1 + np.exp(3.5 - 1.2 * X.a))
    rows = np.r_[np.arange(2000), np.repeat(np.flatnonzero(y[:2000]), 15)]
    model = FeatsmithClassifier(**QUICK).fit(X.iloc[rows], y[rows])
    fresh = roc_auc_score(y[2000:], model.predict_proba(X[2000:])[:, 1])
    assert fresh > roc_auc_score(y[2000:], X.a[2000:]) - 0.02
    assert model.scores_["roc_auc"] == pytest.approx(fresh, abs=0.06)


def test_copies_share_their_out_of_fold_values(rng):
    shop = rng.integers(0, 60, 400)
    X, y = pd.DataFrame({"shop": shop.astype(str), "a": rng.normal(size=400)}), shop % 3 + rng.normal(size=400)
    model = FeatsmithTransformer(
        effort=0, fixed_features=["lookup(shop)"], categorical_features=["shop"], random_state=0
    )
    once = model.set_params(output="features").fit_transform(X, y)
    assert_array_equal(model.fit_transform(pd.concat([X, X]), np.r_[y, y]), np.r_[once, once])


def test_repeats_are_no_copies_by_chance_in_other_groups_or_as_counts(rng, fixed):
    X = pd.DataFrame(rng.integers(0, 3, (600, 4)), columns=list("abcd"))
    assert "copies" not in fixed("a * b").fit(X, X.a * X.b).summary()
    X, y = (pd.concat([one, one]) for one in table(rng, 100))
    assert "copies" not in fixed("a * b").fit(X, y, groups=np.arange(200) // 20).summary()
    assert "copies" not in fixed("a * b", count_weights=True).fit(X, y).summary()


def test_a_splitter_never_tests_on_a_copy_of_a_training_row(rng):
    X, y = (pd.concat([one, one]) for one in table(rng, 150, noise=30))
    model = FeatsmithRegressor("tree", effort=0, cv=KFold(4, shuffle=True, random_state=0)).fit(X, y)
    assert model.validation_score_ < 0.1


@pytest.mark.parametrize("code", [-999, -200, 9999])
def test_a_code_in_an_input_is_named_and_the_other_values_keep_their_curve(rng, code):
    X = pd.DataFrame(rng.uniform(1, 4, (2600, 2)), columns=["a", "b"])
    y, is_gap = np.sin(2 * X.a) + X.b + rng.normal(0, 0.1, len(X)), np.arange(600) % 20 == 0
    model = FeatsmithRegressor(**QUICK).fit(X[:600].assign(a=X.a[:600].mask(is_gap, code)), y[:600])
    assert f"note: column `a`: read {code} as a special value" in model.summary()
    assert model.score(X[600:], y[600:]) > 0.975


def test_a_missing_code_in_the_target_is_named(rng, fixed):
    X, y = table(rng, 300)
    with pytest.warns(UserWarning, match="target `y` holds -999 in 15 rows.* left out of the fit"):
        fixed("a * b").fit(X, y.mask(np.arange(300) % 20 == 0, -999))


def test_wild_targets_too_many_for_an_accident_are_named_with_the_loss_that_withstands_them(rng):
    X, y = table(rng, 1500)
    y[7:12] = [910.0, 920.0, 930.0, 940.0, 950.0]
    with pytest.warns(UserWarning, match=r'950 in row 12.*, far from .* loss="huber"'):
        FeatsmithRegressor(**QUICK).fit(X[:500], y[:500])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        robust = FeatsmithRegressor(loss="huber", random_state=0).fit(X[:500], y[:500])
    assert robust.score(X[500:], y[500:]) > 0.98


def test_a_wild_target_outside_the_sample_of_a_long_table_is_named(rng, fixed):
    X, y = table(rng, 200_000)
    y[[5, 150_000, 199_999]] = 1e6 + np.array([3, 2, 1])
    with pytest.warns(UserWarning, match="row 6, .* row 150001 and .* row 200000"):
        fixed("a * b").fit(X, y)


@pytest.mark.filterwarnings("error")
def test_far_targets_that_the_model_explains_are_not_wild(rng, fixed):
    X, y = table(rng, 400)
    X["luxury"] = np.arange(400) < 12
    assert fixed("a * b", "luxury").fit(X, y + X.luxury * rng.normal(500, 50, 400)).validation_score_ > 0.5


@pytest.mark.parametrize("name", ["zip_code", "x"])
def test_whole_numbers_that_are_codes_enter_as_a_table(rng, fixed, name):
    codes, which = rng.choice(np.arange(10_000, 100_000), 60, replace=False), rng.integers(0, 60, 2000)
    X, y = table(rng, 2000)
    X[name], y = codes[which], y + rng.normal(0, 3, 60)[which]
    model = FeatsmithRegressor(**QUICK).fit(X[:1000], y[:1000])
    assert [formula for formula in formulas(model) if name in formula] == [f"lookup({name})"]
    assert model.score(X[1000:], y[1000:]) > 0.98 and f"`{name}` looks like codes" in model.summary()
    assert_allclose(fixed(*formulas(model)).fit(X[:1000], y[:1000]).predict(X), model.predict(X), atol=1)
    with pytest.warns(UserWarning, match=f"`{name}` that was unseen"):
        model.predict(X.assign(**{name: X[name] + 1}))


def test_dates_held_as_whole_numbers_get_a_note(rng, fixed):
    day = pd.date_range("2020-01-01", "2020-12-31")
    X = pd.DataFrame({"sold": day.strftime("%Y%m%d").astype(int)})
    assert "`sold` was read as dates" in fixed("weekday(sold)").fit(X, rng.normal(day.weekday)).summary()
    with pytest.warns(UserWarning, match="`sold` looks like dates.* 20200230 is no date"):
        fixed().fit(X.replace(20200229, 20200230), rng.normal(day.weekday))


def test_the_command_python_and_the_report_speak_with_one_voice(rng, command, tmp_path):
    X, y = table(rng, 100)
    X.loc[:4, "d"] = -999
    data = pd.concat([X.assign(y=y)] * 2)
    data.to_csv(path := tmp_path / "data.csv", index=False)
    listed = [note["text"] for note in json.loads(command("inspect", path, "--json").stdout)["notes"]]
    assert len(listed) == 2 and "-999" in listed[0] and "copies" in listed[1]
    model = FeatsmithRegressor(effort=0).fit(data[X.columns], data.y)
    told = command("fit", path, "--target=y", "--effort=0").stderr
    for text in (told, model.summary(), html.unescape(model.report().html)):
        assert all(note[1:] in " ".join(text.split()) for note in listed)
    assert "-999" not in command("fit", path, "--target=y", "--effort=0", "--missing=-999").stderr


@pytest.mark.parametrize("learner", ["linear", "knn"])
@pytest.mark.parametrize("features", [("a", "b"), ("curve(a)", "b > 2"), ("surface(a, b)",), ("lookup(a, b)",)])
def test_each_column_that_left_its_range_gets_one_warning(rng, fixed, learner, features):
    X, y = table(rng, 300)
    model = fixed(*features, estimator=learner).fit(X[["a", "b"]], y)
    with pytest.warns(UserWarning) as caught:
        model.predict(pd.DataFrame({"a": [-999, -50, 2], "b": [2, 2, 77]}))
    first, second = (str(warning.message) for warning in caught)
    assert first.startswith("2 of 3 rows") and "`a`" in first and "reached -999 where training had 1" in first
    assert second.startswith("1 of 3 rows") and "`b`" in second and "reached 77 " in second


def test_a_date_that_left_its_range_is_given_as_a_date(rng, fixed):
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", "2020-12-31")})
    model = fixed('days(day, "2020-01-01")', "month(day)").fit(X, rng.normal(0, 30, len(X)) + np.arange(len(X)))
    with pytest.warns(UserWarning, match="`day` reached 2031-05-06 where training had 2020-01-01 to 2020-12-31"):
        model.predict(pd.DataFrame({"day": pd.to_datetime(["2031-05-06"])}))
