"""Models with a time, as a user fits and applies them."""

import json
import pickle
import re
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.metrics import mean_absolute_error, r2_score, roc_auc_score

import featsmith
from featsmith import FeatsmithClassifier, FeatsmithRegressor, FeatsmithTransformer

pytestmark = pytest.mark.filterwarnings("ignore:.*(clamped|training rows)")

DATED = {"time": "date", "series": "shop", "horizon": "1d", "random_state": 0}


def inputs(rows):
    return rows.drop(columns="sales")


def naive_error(sales, future):
    errors = [(sales.groupby("shop").sales.shift(days) - sales.sales)[future.index].abs().mean() for days in (1, 7)]
    return min(errors)


def test_a_forecast_beats_the_last_value_and_the_last_season(forecaster, sales, future):
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*history")
        predicted = forecaster.predict(inputs(future), history=sales)
    assert mean_absolute_error(future.sales, predicted) < 0.6 * naive_error(sales, future)
    assert len(forecaster.features_) <= 8
    assert all(words in forecaster.summary() for words in ("last value", "last season", "As history it needs `sales`"))


def test_the_order_of_rows_changes_nothing(forecaster, past, sales, future):
    shuffled, rows = past.sample(frac=1, random_state=0), inputs(future).sample(frac=1, random_state=1)
    expected = pd.Series(forecaster.predict(inputs(future), history=sales), future.index)[rows.index]
    np.testing.assert_array_equal(forecaster.predict(rows, history=sales[::-1]), expected)
    model = FeatsmithRegressor(**DATED).fit(inputs(shuffled), shuffled.sales)
    assert r2_score(expected, model.predict(rows, history=sales)) > 0.999


def test_gaps_and_rows_without_a_target_do_little_harm(sales, future):
    rng = np.random.default_rng(0)
    holed = sales.assign(sales=sales.sales.mask(rng.random(len(sales)) < 0.1))[rng.random(len(sales)) < 0.9]
    past = holed[holed.date < future.date.min()]
    model = FeatsmithRegressor(**DATED).fit(inputs(past), past.sales)
    assert "without a target served only as history" in model.summary()
    assert mean_absolute_error(future.sales, model.predict(inputs(future), history=holed)) < naive_error(sales, future)


def test_rows_without_history_get_a_finite_answer_and_are_told_what_to_pass(forecaster, past, future):
    with pytest.warns(UserWarning, match="lack their history.*history= with `sales`.* of the same `shop` from"):
        assert np.isfinite(forecaster.predict(inputs(future))).all()
    first = inputs(future[:8])
    with pytest.warns(UserWarning, match="1 of 8 rows lack their history"):
        assert np.isfinite(forecaster.predict(first.replace("shop 3", "new"), history=past)).all()
    with pytest.raises(ValueError, match="in the history.*`sales`"):
        forecaster.predict(first, history=inputs(past))


@pytest.mark.filterwarnings("ignore:.*unseen")
def test_a_new_series_is_predicted_from_its_own_past(forecaster, sales, future):
    new = sales[sales.shop == "shop 0"].assign(shop="new", sales=lambda rows: 50 * rows.sales)
    late = new[new.date >= future.date.min()]
    assert np.abs(forecaster.predict(inputs(late), history=new) / late.sales - 1).mean() < 0.1


def test_every_method_that_takes_rows_takes_their_history(forecaster, past, sales, future):
    rows = inputs(future)
    predicted = forecaster.predict(rows, history=sales)
    assert forecaster.score(rows, future.sales, history=past) == pytest.approx(r2_score(future.sales, predicted))
    np.testing.assert_allclose(np.exp(forecaster.explain(rows, history=sales).sum(axis=1)), predicted)
    lower, upper = forecaster.predict_interval(rows, history=sales).T
    assert 0.8 < ((lower <= future.sales) & (future.sales <= upper)).mean() < 0.97
    assert len(forecaster.reasons(rows, history=sales)) == len(rows)
    as_polars = forecaster.predict(pl.from_pandas(rows), history=pl.from_pandas(sales).rename({"sales": "target"}))
    np.testing.assert_array_equal(as_polars, predicted)


def test_a_model_is_saved_shrunk_and_refitted_with_its_history(forecaster, sales, future, tmp_path):
    forecaster.save(tmp_path / "model.json")
    expected = forecaster.predict(inputs(future), history=sales)
    for model in featsmith.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(forecaster)):
        np.testing.assert_array_equal(model.predict(inputs(future), history=sales), expected)
        assert (model.time, model.horizon) == ("date", "1d")
    again = forecaster.refit(inputs(sales), sales.sales, add=['lag(offer, "2d")'])
    assert 'lag(offer, "2d")' in [feature.formula for feature in again.features_]
    for model in again, forecaster.with_size(2), forecaster.with_size(2, inputs(sales), sales.sales):
        assert model.score(inputs(future), future.sales, history=sales) > 0.95


@pytest.mark.parametrize("learner", ["tree", LGBMRegressor(n_estimators=60, verbose=-1, n_jobs=1)], ids=["tree", "own"])
def test_the_features_serve_other_learners(learner, past, sales, future):
    model = FeatsmithRegressor(learner, **DATED).fit(inputs(past), past.sales)
    assert model.score(inputs(future), future.sales, history=sales) > 0.85


def test_transform_gives_the_features_for_use_elsewhere(past, sales, future):
    maker = FeatsmithTransformer(output="features", **DATED)
    features = maker.fit_transform(inputs(past), past.sales)
    trees = LGBMRegressor(verbose=-1, n_jobs=1).fit(features, past.sales)
    assert trees.score(maker.transform(inputs(future), history=sales), future.sales) > 0.85


def test_payments_are_judged_by_their_count_and_their_customers_mean(payments):
    X, y, is_early = payments.drop(columns="fraud"), payments.fraud, payments.index < 0.7 * len(payments)
    model = FeatsmithClassifier(time="time", series="customer", random_state=0).fit(X[is_early], y[is_early])
    leaders = " ".join(feature.formula for feature in model.features_[:2])
    assert 'window_count("1d")' in leaders and "amount / window_mean(amount" in leaders
    raw = X.astype({"time": "int64", "customer": "category", "channel": "category"})
    trees = LGBMClassifier(verbose=-1, n_jobs=1).fit(raw[is_early], y[is_early])
    own, rival = model.predict_proba(X[~is_early], history=payments), trees.predict_proba(raw[~is_early])
    assert roc_auc_score(y[~is_early], own[:, 1]) > roc_auc_score(y[~is_early], rival[:, 1]) + 0.1


def test_counts_and_classes_follow_their_own_past(sales):
    rng = np.random.default_rng(0)
    counts = pd.Series(rng.poisson(sales.sales / 50), name="orders")
    model = FeatsmithRegressor(loss="poisson", **DATED).fit(inputs(sales), counts)
    assert (
        r2_score(sales.sales[400:] / 50, model.predict(inputs(sales), history=inputs(sales).join(counts))[400:]) > 0.9
    )
    jumps = rng.integers(3, size=(400, 8)) * (rng.random((400, 8)) < 0.15)
    states = np.array(["dry", "rain", "snow"])[jumps.cumsum(axis=0).ravel() % 3]
    assert FeatsmithClassifier(**DATED).fit(inputs(sales), states).validation_score_ > 0.85


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"time": "offer"}, "does not hold dates"),
        ({"time": "day"}, "day"),
        ({"series": "shop"}, "time"),
        ({"time": "date", "horizon": "soon"}, "no length of time"),
        ({"time": "date", "horizon": 7}, "length of time"),
        ({"time": "date", "horizon": "9y"}, "horizon"),
        ({"time": "date", "series": ["shop", "date"]}, "another role"),
    ],
)
def test_bad_settings_are_named(past, settings, message):
    with pytest.raises(ValueError, match=message):
        FeatsmithRegressor(**settings).fit(inputs(past), past.sales)


def test_dask_works_out_the_same_history_by_series(forecaster, past, sales, future):
    spread = lambda rows, parts: dd.from_pandas(rows, npartitions=parts)  # noqa: E731
    lazy = forecaster.predict(spread(inputs(future), 3), history=spread(sales, 4))
    expected = forecaster.predict(inputs(future), history=sales)
    pd.testing.assert_index_equal(lazy.compute().index, future.index)
    np.testing.assert_array_equal(lazy.compute(), expected)
    early, late = spread(past, 5), spread(future, 2)
    model = FeatsmithRegressor(**DATED).fit(inputs(early), early.sales)
    score = model.score(inputs(late), late.sales, history=early)
    assert score == pytest.approx(model.score(inputs(future), future.sales, history=past))
    assert score == pytest.approx(r2_score(future.sales, expected), abs=0.003)


def test_the_command_takes_history_from_a_file_or_from_the_rows(command, past, sales, future, tmp_path):
    for name, rows in {"past": past, "all": sales, "late": future, "plan": inputs(future)}.items():
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    run = lambda line, **more: command(*line.split(), cwd=tmp_path, **more)  # noqa: E731
    dated = "--time date --series shop --horizon 1d"
    run(f"fit past.csv --target sales {dated} --out m.json --test late.csv --report r.html")
    expected = featsmith.load(tmp_path / "m.json").predict(inputs(future), history=sales)
    for rows in "plan.csv --history all.csv", "late.csv --history past.csv", "all.csv":
        run(f"predict m.json {rows} --out p.csv")
        np.testing.assert_allclose(pd.read_csv(tmp_path / "p.csv").prediction[-len(future) :], expected)
    assert "--history" in run("predict m.json plan.csv").stderr
    shown = json.loads(run("show m.json --json").stdout)["history"]
    assert shown["needs"] in " ".join(run("show m.json").stdout.split())
    assert "Last season" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "history" not in run("score m.json late.csv --history past.csv").stderr
    assert "is no column `town`;" in run("fit past.csv --target sales --time date --series town", status=1).stderr
    run("refit m.json all.csv --out again.json")
    run("predict m.json plan.csv --history all.csv --out all.csv", status=2)


def test_two_years_of_weeks_are_enough_to_learn_from_last_year():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"date": pd.date_range("2020-01-03", periods=140, freq="7D").repeat(20)})
    rows["shop"] = np.tile([f"shop {number}" for number in range(20)], 140)
    year = rng.normal(0, 0.05, (52, 20)) + 0.5 * np.isin(np.arange(52), [47, 50, 51])[:, None]
    rows["sales"] = np.exp((np.resize(year, (140, 20)) + rng.normal(5, 1, 20)).ravel() + rng.normal(0, 0.03, 2800))
    model = FeatsmithRegressor(**DATED).fit(inputs(rows)[:2280], rows.sales[:2280])
    assert "1,040 rows of the first season served only as history" in model.summary()
    assert re.search(r'per unit of `base\(.*lag\w*\(sales, "52w"\)', model.summary())
    assert np.abs(model.predict(inputs(rows)[2280:], history=rows) / rows.sales[2280:] - 1).mean() < 0.04


def test_a_validation_reads_the_history_as_a_score_does(forecaster, past, future):
    X, y = future.drop(columns="sales"), future.sales
    validation = forecaster.validate(X, y, history=past)
    assert validation.scores["r2"] == pytest.approx(forecaster.score(X, y, history=past))
    assert sum(line["rows"] for line in validation.actual_vs_expected if line["column"] == "date") == len(X)
