"""Words, tags and codes."""

import json
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import texts
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

import featsmith
from featsmith import FeatsmithClassifier, FeatsmithRegressor, FeatsmithTransformer

SUMS = {"words(comment)", "tags(tags)", "prefixes(diagnosis)"}


@pytest.fixture(scope="module")
def model():
    return FeatsmithRegressor(random_state=0).fit(*texts.draw(3000))


def formulas(model):
    return {feature.formula for feature in model.features_}


def effects(model, formula):
    return {line["at"]: line["effect"] for line in model.effects() if line["formula"] == formula}


def fresh(rows=2000):
    X, y = texts.draw(rows, seed=10)
    return X[9:], y[9:]


def test_each_column_gives_one_sum_of_the_tokens_that_matter(model):
    assert formulas(model) == SUMS | {"size"}
    planted = [{"broken": -2, "très bon": 1.5}, {"Trading": 1, "=1+1": -1.5}, {"K3": 2}]
    for formula, expected in zip(["words(comment)", "tags(tags)", "prefixes(diagnosis)"], planted, strict=True):
        found = effects(model, formula)
        assert {token: found[token] for token in expected} == pytest.approx(expected, abs=0.15)
        assert len(found) <= 8
    assert model.score(*fresh()) > 0.9
    assert all(f"was read as {kind}" in model.summary() for kind in ("words", "a list of tags", "codes with prefixes"))


def test_a_bend_that_the_text_hid_is_found_but_a_trend_stays_a_line():
    X, y = texts.draw(3000, seed=1)
    days = np.random.default_rng(0).integers(0, 1000, len(X))
    X["date"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    y = y + 0.06 * X["size"] ** 2 + days / 300 + 0.2 * (days / 500 - 1) ** 2
    found = formulas(FeatsmithRegressor(random_state=0, cv="shuffled").fit(X, y)) - SUMS
    assert found == {"curve(size)", 'days(date, "2020-01-01")'}


def test_many_weak_words_come_near_a_tuned_ridge_on_their_counts():
    rng = np.random.default_rng(0)
    vocabulary = np.array([f"w{number}x" for number in range(1500)])
    has = rng.random((9000, 1500)) < 0.01
    X, y = pd.DataFrame({"text": [" ".join(vocabulary[row]) for row in has]}), has @ rng.normal(0, 0.3, 1500)
    y += rng.normal(size=len(y))
    model = FeatsmithRegressor(random_state=0).fit(X[:6000], y[:6000])
    best = Ridge(1 / 0.3**2).fit(has[:6000], y[:6000]).score(has[6000:], y[6000:])
    assert model.score(X[6000:], y[6000:]) > best - 0.02
    assert model.validation_score_ == pytest.approx(best, abs=0.06)
    sizes = [abs(line["effect"]) * line["rows"] ** 0.5 for line in model.effects()[1:]]
    assert len(sizes) <= 1000 and sizes == sorted(sizes, reverse=True)


def test_unrelated_text_seldom_gives_a_feature():
    found = []
    for seed in range(6):
        X = texts.draw(1500, seed)[0]
        y = X["size"] + np.random.default_rng(seed + 50).normal(size=len(X))
        found += formulas(FeatsmithRegressor(random_state=seed).fit(X, y)) & SUMS
        found += formulas(FeatsmithClassifier(random_state=seed).fit(X, y > 0)) & SUMS
    assert len(found) <= 1


def test_a_script_without_spaces_has_pairs_of_characters():
    rng = np.random.default_rng(0)
    cells = ["".join(rng.choice(list("的一是不了人我在有他这中大来上很好"), 12)) for _ in range(2500)]
    y = np.array(["很好" in cell for cell in cells]) * 3 + rng.normal(0, 0.3, len(cells))
    found = effects(FeatsmithRegressor(random_state=0).fit(pd.DataFrame({"text": cells}), y), "words(text)")
    assert found["很好"] == pytest.approx(3, abs=0.15)


def test_a_rare_word_reaches_nothing_that_is_handed_on(model, command, tmp_path):
    X, y = texts.draw(1500)
    X.loc[9, "comment"] = X.comment[0].upper()
    X["title"] = [f"{texts.FILLERS[row % 7]} {texts.FILLERS[7 + row % 11]}" for row in range(len(X))]
    X.loc[:2, "title"] = "Office of Wolfeschlegel"
    X.assign(y=y + X.title.str.len()).drop(index=8).to_csv(tmp_path / "rows.csv", index=False)
    command("fit", "rows.csv", "--target", "y", "--out", "model.json", "--report", "report.html", cwd=tmp_path)
    handed_on = [(tmp_path / name).read_bytes() for name in ("model.json", "report.html")]
    handed_on += [pickle.dumps(model), *(model.export(to).encode() for to in ("sql", "python", "table", "latex"))]
    assert not any(b"wolfeschlegel" in contents.lower() for contents in handed_on)


def test_ids_and_plain_categories_are_not_split():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"order": [f"A{number:06}" for number in range(2000)], "size": rng.normal(size=2000)})
    X["shop"], X["city"] = [f"S{n:03}" for n in rng.integers(0, 200, 2000)], rng.choice(["New York", "Rome"], 2000)
    X["client"] = [f"client number {number}" for number in rng.integers(0, 400, 2000)]
    assert "was read as" not in FeatsmithRegressor(random_state=0).fit(X, X["size"] + rng.normal(size=2000)).summary()


def test_text_features_overrides_the_guess(tmp_path):
    X, y = texts.draw(1500)
    assert not formulas(FeatsmithRegressor(text_features=[]).fit(X, y)) & SUMS
    assert formulas(FeatsmithRegressor(text_features=["comment"]).fit(X, y)) & SUMS == {"words(comment)"}
    model = FeatsmithRegressor(text_features={"tags": "words"}).fit(X, y)
    assert "words(tags)" in formulas(model)
    model.save(tmp_path / "model.json")
    assert featsmith.load(tmp_path / "model.json").text_features == {"tags": "words"}
    for options, message in [
        ({"text_features": ["remark"]}, "remark"),
        ({"text_features": {"tags": "letters"}}, "unknown kind of text for `tags`: `letters`"),
        ({"fixed_features": ["size * words(comment)"]}, "whole feature"),
    ]:
        with pytest.raises(ValueError, match=message):
            FeatsmithRegressor(**options).fit(X, y)


def test_lists_are_tags_in_frames_and_files(command, tmp_path):
    lists, effect = texts.tags(1000)
    y = effect + np.random.default_rng(0).normal(0, 0.3, len(lists))
    frame = pl.DataFrame({"tags": lists})
    model = FeatsmithRegressor(random_state=0).fit(frame, y)
    assert formulas(model) == {"tags(tags)"}
    assert_array_equal(model.predict(pd.DataFrame({"tags": lists})), model.predict(frame))
    assert_array_equal(model.predict(pd.DataFrame({"tags": ["; ".join(tags) for tags in lists]})), model.predict(frame))
    frame.with_columns(y=y).write_parquet(tmp_path / "rows.parquet")
    frame.with_columns(y=y).write_ndjson(tmp_path / "rows.jsonl")
    for name in ("rows.parquet", "rows.jsonl"):
        command("fit", name, "--target", "y", "--out", "model.json", cwd=tmp_path)
        found = np.array(command("predict", "model.json", name, cwd=tmp_path).stdout.split()[1:], float)
        assert_allclose(found, model.predict(frame), atol=0.02)


def test_a_reason_names_the_strongest_token(model, command, tmp_path):
    X = fresh()[0][:2].assign(
        comment=["Broken: très bon", None], tags=[None, "Trading; =1+1"], diagnosis="K30.0", size=0
    )
    reasons = model.reasons(X, n=1, toward="lower")
    assert reasons[["reason_1", "reason_1_token"]].iloc[1].tolist() == ["tags", "=1+1"]
    X = X.assign(comment="all BROKEN", tags=None)
    X.to_csv(tmp_path / "rows.csv", index=False)
    model.save(tmp_path / "model.json")
    printed = command("predict", "model.json", "rows.csv", "--reasons", 1, "--toward", "lower", cwd=tmp_path).stdout
    assert printed.splitlines()[1].endswith(",broken")
    assert_allclose(model.explain(X, by="column").sum(axis=1), model.predict(X))


def test_quotes_and_padding_hide_no_token(model):
    X = fresh()[0][:3].assign(comment=["broken", "'broken'", "\u2018broken\u2019"], tags=None, size=0)
    assert len(set(model.predict(X.assign(diagnosis=["K31.0", " K31.0", "\tK31.0 "])))) == 1


def test_the_command_and_python_agree_on_padded_codes_and_a_tag_that_looks_missing(command, tmp_path):
    X, y = texts.draw(1500)
    X.loc[::5, "diagnosis"] = " " + X.diagnosis
    X.loc[::7, "tags"] = "n/a"
    model = FeatsmithRegressor(random_state=0).fit(X, y + 2 * (X.tags == "n/a"))
    model.save(tmp_path / "model.json")
    X.to_csv(tmp_path / "rows.csv", index=False)
    printed = command("predict", "model.json", "rows.csv", cwd=tmp_path).stdout
    assert_allclose([float(line) for line in printed.splitlines()[1:]], model.predict(X))


def test_a_word_is_one_token_whether_its_accents_are_joined_or_stored_apart(model):
    X = fresh()[0][:2].assign(comment=["très bon", "tre\u0300s bon"], tags=None, diagnosis="A10.0", size=0)
    joined, apart = model.predict(X)
    assert joined == apart
    mixed, y = texts.draw(3000)
    mixed.loc[::2, "comment"] = mixed.comment.str.normalize("NFD")
    assert effects(FeatsmithRegressor(random_state=0).fit(mixed, y), "words(comment)") == pytest.approx(
        effects(model, "words(comment)")
    )


def titles(rows):
    rng = np.random.default_rng(0)
    rank, trade = rng.integers(0, 8, (2, rows))
    X = pd.DataFrame(
        {"title": [f"{texts.FILLERS[a]} {texts.FILLERS[8 + b]}" for a, b in zip(rank, trade, strict=True)]}
    )
    return X, 2.0 * (rank == 0) - (trade == 3) + rng.normal(0, 0.5, rows)


def test_bands_put_a_table_of_the_whole_texts_in_the_place_of_a_sum(model):
    X, y = titles(2000)
    smooth = FeatsmithRegressor(random_state=0).fit(X, y)
    banded = smooth.refit(X, y, banded=True)
    assert (formulas(smooth), formulas(banded)) == ({"words(title)"}, {"lookup(title)"})
    assert banded.score(X, y) > smooth.score(X, y) - 0.01
    with pytest.raises(ValueError, match="cannot be cut into bands"):
        model.refit(*fresh(), banded=True)


@pytest.mark.parametrize("rows", [3000, 150_000])
def test_a_rare_code_reaches_nothing_that_is_handed_on(rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"code": [f"{'AEKZ'[number % 4]}{number}" for number in rng.integers(100, 200, rows)]})
    X.loc[:8, "code"] = "K1-4711"
    model = FeatsmithRegressor(random_state=0).fit(X, X.code.str.startswith("K") + rng.normal(0, 0.5, rows))
    assert "prefixes(code)" in formulas(model) and b"K1-4711" not in pickle.dumps(model)


def test_rare_names_that_recur_on_most_rows_reach_nothing_either():
    rng = np.random.default_rng(0)
    clients = np.repeat(np.arange(600), 4)
    X = pd.DataFrame({"client": [f"{texts.FILLERS[client % 8]} Surname{client}" for client in clients]})
    y = 2.0 * (clients % 8 == 0) + rng.normal(size=600)[clients] + rng.normal(0, 0.3, len(X))
    model = FeatsmithRegressor(random_state=0).fit(X, y)
    assert formulas(model) == {"words(client)"} and b"surname" not in pickle.dumps(model).lower()
    declared = FeatsmithRegressor(random_state=0, categorical_features=["client"]).fit(X, y)
    assert declared.score(X, y) > 0.8


def test_a_sum_survives_a_file_a_refit_and_a_report(model, tmp_path):
    X, y = fresh()
    model.save(tmp_path / "model.json")
    assert_array_equal(featsmith.load(tmp_path / "model.json").predict(X), model.predict(X))
    assert formulas(model.refit(X, y)) == formulas(model) and model.refit(X, y).score(X, y) > 0.9
    assert formulas(model.refit(X, y, drop=["comment"])) == formulas(model) - {"words(comment)"}
    assert model.with_size(2).score(X, y) > 0.4 and model.validate(X, y).scores["r2"] > 0.9
    assert model.predict_interval(X).shape == (len(X), 2)
    assert "“broken” in comment" in model.report().html and "<b>Bold" not in model.report().html
    damaged = json.loads((tmp_path / "model.json").read_text(encoding="utf-8"))
    next(one for one in damaged["schema"]["variables"] if "vocabulary" in one)["vocabulary"]["tokens"].append("more")
    (tmp_path / "model.json").write_text(json.dumps(damaged), encoding="utf-8")
    with pytest.raises(ValueError, match="damaged|contradict|formula"):
        featsmith.load(tmp_path / "model.json")


def test_several_classes_and_other_learners():
    (X, y), (new, truth) = texts.draw(2500), fresh()
    labels, truth_labels = (np.digitize(values, [-0.7, 1]) for values in (y, truth))
    assert FeatsmithClassifier(random_state=0).fit(X, labels).score(new, truth_labels) > 0.75
    neighbours = FeatsmithRegressor("knn", random_state=0).fit(X, y)
    assert neighbours.score(new, truth) > 0.8
    assert "Smaller models\n  size  adds\n" in neighbours.summary()


def test_a_learner_gets_sums_that_have_not_seen_their_own_row():
    X = texts.draw(600)[0][["comment"]]
    y = np.random.default_rng(0).normal(size=len(X))
    model = FeatsmithTransformer(fixed_features=["words(comment)"], effort=0, output="features", random_state=0)
    assert np.corrcoef(np.ravel(model.fit_transform(X, y)), y)[0, 1] < 0.2


def test_a_long_table_in_memory_and_on_dask():
    X, y = texts.draw(70_000)
    rows, (new, truth) = dd.from_pandas(X.assign(y=y), 3), fresh()
    for model in (FeatsmithRegressor().fit(X, y), FeatsmithRegressor().fit(rows[list(X)], rows.y)):
        assert formulas(model) >= SUMS and r2_score(truth, model.predict(dd.from_pandas(new, 2)).compute()) > 0.9
        assert b"wolfeschlegel" not in pickle.dumps(model).lower()
