"""Of two classes, everything speaks of the positive one."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import featsmith
from featsmith import FeatsmithClassifier

FIXED = {"fixed_features": ["a", "curve(b)"], "effort": 0, "cv": 2, "random_state": 0}


@pytest.fixture(scope="module")
def loans():
    """Each column raises the odds of "bad", and `known` is a part of their logarithm."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3000, 3)), columns=["a", "b", "known"])
    return X, np.where(rng.random(len(X)) < expit(X.sum(axis=1) - 1), "bad", "good")


def of_bad(loans):
    return FeatsmithClassifier(positive_class="bad", offset="known", **FIXED).fit(*loans)


def test_the_offset_and_the_explanation_are_log_odds_of_the_positive_class(loans):
    X, model = loans[0], of_bad(loans).set_params(clip=False)
    log_odds = logit(model.predict_proba(X)[:, 0])
    assert np.abs(log_odds - (X.sum(axis=1) - 1)).mean() < 0.15
    for by in "feature", "column":
        np.testing.assert_allclose(model.explain(X, by).sum(axis=1), log_odds, atol=1e-9)
        np.testing.assert_array_equal(model.explain(X, by).offset, X.known)


def test_the_clamp_is_on_the_log_odds_of_the_positive_class(loans):
    model, far = of_bad(loans), pd.DataFrame({"a": [9.0, -9], "b": [9.0, -9], "known": 0.0})
    parts = model.explain(far)
    np.testing.assert_allclose(parts.sum(axis=1), logit(model.predict_proba(far)[:, 0]), atol=1e-9)
    assert parts["clip"][0] <= 0 <= parts["clip"][1] and parts["clip"].any()


def test_coefficients_and_tables_are_effects_on_the_positive_class(loans):
    model = of_bad(loans)
    coefs = {feature.formula: feature.coef for feature in model.features_}
    assert coefs == pytest.approx({"a": 1, "curve(b)": 1}, abs=0.15)
    base, *lines = model.effects()
    assert base["effect"] == model.intercept_ == pytest.approx(-1, abs=0.2)
    assert {line["class"] for line in lines} == {"bad"}
    knots = [(line["at"], line["effect"]) for line in lines if isinstance(line["at"], float)]
    assert np.polyfit(*zip(*knots, strict=True), 1)[0] == pytest.approx(1, abs=0.2)
    assert 'is "bad" = -' in model.summary() and model.formula_.endswith(" + known)")
    assert "p_{1} &= \\frac" in model.export("latex")


def test_another_positive_class_turns_the_words_and_keeps_the_probabilities(loans, tmp_path):
    X, model = loans[0], of_bad(loans)
    probabilities, parts, effects = model.predict_proba(X), model.explain(X), model.effects()
    model.set_params(positive_class="good", threshold=0.3).save(tmp_path / "model.json")
    for turned in model, featsmith.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(turned.predict_proba(X), probabilities)
        pd.testing.assert_frame_equal(turned.explain(X), -parts)
        assert [line["effect"] for line in turned.effects()] == [-line["effect"] for line in effects]
        assert 'is "good" = ' in turned.summary() and turned.formula_.endswith(" - known)")
        np.testing.assert_allclose(turned.refit(*loans).predict_proba(X), probabilities, atol=0.02)
        np.testing.assert_array_equal(turned.set_params(positive_class="bad").predict_proba(X), probabilities)
        turned.set_params(positive_class="good")


def test_the_command_reads_the_offset_alike(loans, command, tmp_path):
    X, y = loans
    X.assign(y=y).to_csv(tmp_path / "loans.csv", index=False)
    flags = ["--target=y", "--positive-class=bad", "--offset=known", "--effort=0.2", "--out=model.json"]
    command("fit", "loans.csv", *flags, cwd=tmp_path)
    score = command("score", "model.json", "loans.csv", cwd=tmp_path).stdout.split()[-1]
    assert float(score) == pytest.approx(np.mean((X.sum(axis=1) > 1) == (y == "bad")), abs=0.01)


def test_the_default_is_the_second_of_scikit_learns_classes(loans, tmp_path):
    X, y = loans[0], np.where(loans[1] == "bad", "9", "10")
    model = FeatsmithClassifier(offset="known", monotonic_cst={"a": 1}, threshold=0.2, **FIXED).fit(X, y)
    model.save(tmp_path / "model.json")
    for same in model, featsmith.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert same.classes_.tolist() == ["10", "9"]
        second = same.predict_proba(X)[:, 1]
        assert np.abs(logit(second) - (X.sum(axis=1) - 1)).mean() < 0.15
        np.testing.assert_allclose(same.explain(X).sum(axis=1), logit(second), atol=1e-9)
        np.testing.assert_array_equal(same.predict(X), np.where(second >= 0.2, "9", "10"))
