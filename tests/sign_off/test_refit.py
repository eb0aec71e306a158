"""A model's features, edited and fitted to new rows."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GroupKFold, TimeSeriesSplit, cross_val_score

import featsmith
from featsmith import FeatsmithClassifier, FeatsmithRegressor


def named(model):
    return {feature.name: feature.formula for feature in model.features_}


def test_the_same_features_follow_new_rows_and_the_old_model_stays(searched, shops):
    (X, y), before = shops(1000, seed=1), pickle.dumps(searched)
    again = searched.refit(X, 2 * y + 5)
    assert named(again) == named(searched) and again.get_params() == searched.get_params()
    fresh = shops(500, seed=2)[0]
    assert np.abs(again.predict(fresh) - (2 * searched.predict(fresh) + 5)).mean() < 0.2
    assert again.validation_score_ == pytest.approx(searched.validation_score_, abs=0.02)
    assert again.validation_score_ != searched.validation_score_ and "1,000 rows" in again.summary()
    assert pickle.dumps(searched) == before


def test_features_go_by_name_or_formula_and_new_ones_get_new_names(searched, shops, tmp_path):
    X, y = shops(600, seed=1)
    first, second, third, *rest = searched.features_
    edited = searched.refit(
        X, y, drop=[first.name, second.formula.replace("(", "( "), third], add="curve(trend + flag)"
    )
    added = {f"f{len(searched.features_) + 1}_trend_flag": "curve(trend + flag)"}
    assert named(edited) == {feature.name: feature.formula for feature in rest} | added
    edited.save(tmp_path / "edited.json")
    np.testing.assert_array_equal(featsmith.load(tmp_path / "edited.json").predict(X), edited.predict(X))
    assert "too hopeful" in edited.report().html and "trend + flag" in edited.export("sql")
    assert edited.predict_interval(X).shape == (len(X), 2) and edited.effects()[1]["std_error"] > 0
    assert len(edited.with_size(1).features_) == 1


def test_closed_forms_are_least_squares_with_its_own_validation(shops):
    model = FeatsmithRegressor(fixed_features=["calls", "flag"], effort=0, cv=GroupKFold(3), clip=False)
    (X, y), groups = shops(300, seed=1), np.arange(300) % 7
    weights = np.random.default_rng(0).uniform(1, 3, len(X))
    model.fit(*shops(300), groups=groups)
    inputs = np.column_stack([X.calls, np.log(X.debt)])
    edited = model.refit(X, y, weights, groups, drop="flag", add=["log(debt)"])
    np.testing.assert_allclose(edited.predict(X), LinearRegression().fit(inputs, y, weights).predict(inputs))
    scores = cross_val_score(LinearRegression(), inputs, y, groups=groups, cv=GroupKFold(3))
    np.testing.assert_allclose(model.refit(X, y, None, groups, drop="flag", add="log(debt)").fold_scores_, scores)


def test_the_link_that_the_search_chose_stays(shops):
    X, y = shops(800)
    model = FeatsmithRegressor(random_state=0).fit(X, np.exp(0.5 * y))
    assert model.link_ == model.refit(X, np.exp(0.5 * y), drop=model.features_[-1]).link_ == "log"


def test_later_dates_and_a_level_that_has_gone_keep_the_formulas(shops):
    X, y = shops(400)
    formulas = ['shop == "east"', f'curve(days(day, "{X.day.min():%Y-%m-%d}"))', "lookup(shop)", "calls"]
    model = FeatsmithRegressor(fixed_features=formulas, effort=0).fit(X, y)
    later = X.assign(day=X.day + pd.Timedelta(days=900), shop=X.shop.replace("east", "west"))
    again = model.refit(later, y + (later.day - later.day.min()).dt.days / 100)
    assert named(again) == named(model) and again.validation_score_ > 0.7


def test_each_of_several_classes_keeps_its_own_features(shops):
    X, y = shops(900)
    labels = pd.qcut(y, 3, labels=["low", "mid", "high"]).astype(str)
    model = FeatsmithClassifier(effort=0.3, cv=2, random_state=0).fit(X, labels)
    again = model.refit(X, labels)
    assert named(again) == named(model)
    assert np.abs(again.predict_proba(X) - model.predict_proba(X)).mean() < 0.03


def test_a_bad_edit_is_refused(searched, shops):
    X, y = shops(100)
    for edit, complaint in [
        ({"drop": [searched.features_[0].name + "x"]}, "no feature or column .* to drop; did you mean"),
        ({"drop": searched.features_}, "at least one feature"),
        ({"add": ["log(wage)"]}, "no column `wage`"),
        ({"add": [3]}, "must be a string"),
    ]:
        with pytest.raises(ValueError, match=complaint):
            searched.refit(X, y, **edit)
    held = FeatsmithRegressor(monotonic_cst={"trend": 1}, fixed_features=["calls"], effort=0).fit(X, y)
    with pytest.raises(ValueError, match="monotonic"):
        held.refit(X, y, add="sin(trend)")


@pytest.mark.parametrize("learner", ["tree", Ridge()])
def test_another_learner_says_that_it_cannot(shops, learner):
    X, y = shops(100)
    model = FeatsmithRegressor(learner, fixed_features=["calls"], effort=0).fit(X, y)
    calls = [model.explain, model.reasons, model.predict_interval, lambda X: model.refit(X, y)]
    for call in [*calls, lambda _: model.effects(), lambda _: model.export("table")]:
        with pytest.raises(ValueError, match="needs the native linear learner"):
            call(X)


def test_the_command_edits_as_python_does(searched, shops, command, tmp_path):
    X, y = shops(500, seed=3)
    X.assign(y=y).to_csv(tmp_path / "new.csv", index=False)
    searched.save(tmp_path / "model.json")
    edit = ["--drop", searched.features_[0].name, "--add", "trend^2"]
    result = command("refit", "model.json", "new.csv", *edit, "--json", "--out=new.json", cwd=tmp_path)
    expected = searched.refit(X, y, drop=edit[1], add=edit[3])
    assert json.loads(result.stdout)["validation_score"] == pytest.approx(expected.validation_score_)
    np.testing.assert_allclose(featsmith.load(tmp_path / "new.json").predict(X), expected.predict(X))
    assert (
        "would overwrite"
        in command("refit", "model.json", "new.csv", "--out=model.json", cwd=tmp_path, status=2).stderr
    )


def fixed(*formulas, cls=FeatsmithRegressor, **parameters):
    return cls(fixed_features=list(formulas), effort=0, random_state=0, **parameters)


def test_a_column_drops_every_feature_that_reads_it_and_add_comes_after(shops):
    X, y = shops(400)
    readers = ["debt", "and(debt > 3, flag > 0)", "curve(debt / income)", "group_mean(debt, shop)"]
    model = fixed(*readers, "calls", "lookup(shop)").fit(X, y)
    assert set(named(model.refit(X, y, drop="debt")).values()) == {"calls", "lookup(shop)"}
    assert set(named(model.refit(X, y, drop="debt", add="log(debt)")).values()) == {
        "calls",
        "lookup(shop)",
        "log(debt)",
    }
    name = next(feature.name for feature in model.features_ if feature.formula == "debt")
    assert set(named(model.refit(X, y, drop=name)).values()) == {*readers[1:], "calls", "lookup(shop)"}
    assert named(model.refit(X, y, drop="trend")) == named(model)


def test_not_even_the_intervals_read_a_dropped_column(command, tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=3000), "age": rng.uniform(20, 80, 3000)})
    rows["y"] = rows.x + rows.age / 50 + rng.normal(0, np.exp(rows.age / 15) / 50)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    rows[["x"]].to_csv(tmp_path / "without.csv", index=False)
    fixed("x", "age", monotonic_cst={"age": 1}).fit(rows[["x", "age"]], rows.y).save(tmp_path / "model.json")
    command("refit", "model.json", "rows.csv", "--drop=age", "--out=new.json", cwd=tmp_path)
    printed = command("predict", "new.json", "without.csv", "--interval=0.9", cwd=tmp_path).stdout
    assert printed.startswith("prediction,lower,upper")


def test_a_column_drops_its_history_too(shops):
    X, y = shops(300)
    X = X[["calls", "trend"]].assign(day=pd.date_range("2024-01-01", periods=300))
    model = fixed('lag(calls, "1d")', 'lag(y, "1d")', "calls", "trend", time="day").fit(X, y)
    assert set(named(model.refit(X, y, drop="calls")).values()) == {'lag(y, "1d")', "trend"}
    assert set(named(model.refit(X, y, drop="y")).values()) == {'lag(calls, "1d")', "calls", "trend"}


def test_python_refuses_to_go_on_without_the_weights_the_groups_or_the_order(shops, tmp_path):
    X, y = shops(300)
    weights, groups = np.arange(300) % 3 + 1, np.arange(300) // 10
    model = fixed("calls", "flag").fit(X, y, weights, groups)
    for call in (model.refit, lambda *rows, **given: model.with_size(1, *rows, **given)):
        with pytest.raises(ValueError, match="pass sample_weight.*pass groups"):
            call(X, y)
        with pytest.raises(ValueError, match="fitted with. It had groups"):
            call(X, y, sample_weight=weights)
    alike = model.set_params(cv="shuffled").refit(X, y, sample_weight=1)
    inputs = X[["calls", "flag"]]
    np.testing.assert_allclose(alike.refit(X, y).predict(X), LinearRegression().fit(inputs, y).predict(inputs))

    ordered = fixed("calls", cv=TimeSeriesSplit(3)).fit(X, y)
    ordered.save(tmp_path / "model.json")
    np.testing.assert_array_equal(ordered.refit(X, y).fold_scores_, ordered.fold_scores_)
    with pytest.raises(ValueError, match="folds in order"):
        featsmith.load(tmp_path / "model.json").refit(X, y)


@pytest.mark.parametrize("split", ["--group=branch", "--order-by=day", "--ordered"])
def test_the_command_remembers_the_weights_the_groups_and_the_order(shops, command, tmp_path, split):
    X, y = shops(300)
    X.assign(y=y, w=np.where(y > y.median(), 9, 1), branch=X.index // 10).to_csv(tmp_path / "rows.csv", index=False)

    def result(*arguments):
        return json.loads(command(*arguments, "--json", cwd=tmp_path).stdout)

    fit = ["fit", "rows.csv", "--target=y", "--effort=0", "--fixed=calls"]
    first = result(*fit, "--weight=w", split, "--out=first.json")
    result("refit", "first.json", "rows.csv", "--out=second.json")
    third = result("refit", "second.json", "rows.csv")
    assert third["fold_scores"] == pytest.approx(first["fold_scores"])
    assert result("refit", "first.json", "rows.csv", "--weight=", "--group=")["formula"] == result(*fit)["formula"]
    score = ["score", "first.json", "rows.csv"]
    assert result(*score) == result(*score, "--weight=w") != result(*score, "--weight=")


def test_the_command_asks_for_the_columns_that_a_model_does_not_know(command, tmp_path):
    old = Path(__file__).parents[1] / "formats/2/command/weights_and_groups.json"
    assert "name it with --weight" in command("refit", old, "rows.csv", status=2).stderr
    assert "name it with --group" in command("refit", old, "rows.csv", "--weight=w", status=2).stderr
