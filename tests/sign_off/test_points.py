"""Scorecards, and reasons for a chosen class."""

import io

import numpy as np
import pandas as pd
import pytest
from by_hand import lines_of, looked_up
from numpy.testing import assert_allclose, assert_array_equal

from featsmith import FeatsmithClassifier

FORMULAS = ["curve(debt)", "curve(income)", "curve(trend)", "calls", "lookup(shop)"]


def loans(shops, rows, seed=0):
    X, y = shops(rows, seed)
    return X, pd.Series(np.where(y + np.random.default_rng(seed).logistic(size=rows) > 4, "bad", "good"), name="loan")


@pytest.fixture(scope="module", params=["bad", "good"])
def card(request, shops):
    model = FeatsmithClassifier(fixed_features=FORMULAS, effort=0, positive_class=request.param, random_state=0)
    return model.fit(*loans(shops, 4000)).refit(*loans(shops, 4000), points=(600, 50, 20))


def test_points_add_up_from_the_table_and_give_the_probability(card, shops):
    X = shops(500, seed=1)[0]
    X.loc[:4, ["debt", "shop"]] = None
    points = card.predict_points(X)
    assert points.dtype.kind == "i"
    assert_array_equal(looked_up(pd.read_csv(io.StringIO(card.export("table"))), X, "points").sum(axis=0), points)
    risk = card.predict_proba(X)[:, card.classes_.tolist().index(card.positive_class)]
    assert_allclose((1 - risk) / risk, 50 * 2 ** ((points - 600) / 20), rtol=1e-9)


def test_reasons_are_the_points_lost_against_the_best_band(card, shops):
    X = shops(200, seed=1)[0]
    table = pd.read_csv(io.StringIO(card.export("table")))
    lost = pd.DataFrame(
        {
            name.partition("_")[2]: lines.points[lines.rows > 0].max() - table.points[lines_of(lines, X)].to_numpy()
            for name, lines in table.iloc[1:].groupby("feature", sort=False)
        }
    )
    reasons = card.reasons(X, n=2)
    assert reasons.reason_1.dropna().tolist() == lost.idxmax(axis=1)[lost.max(axis=1) > 0].tolist()
    assert_array_equal(reasons[["reason_1_effect", "reason_2_effect"]].fillna(0), -np.sort(-lost)[:, :2])


def test_a_refit_keeps_the_scale(card, shops):
    X, y = loans(shops, 3000, seed=2)
    assert abs(card.refit(X, y, drop=["debt"]).predict_points(X).mean() - card.predict_points(X).mean()) < 5


def test_points_need_two_classes_and_a_scale(card, searched, shops):
    with pytest.raises(ValueError, match="two classes"):
        searched.refit(*shops(500), points=(600, 50, 20))
    for scale in [(600, 0, 20), (600, 50, -20), (600, 50), "600", (np.nan, 50, 20)]:
        with pytest.raises((ValueError, TypeError), match="points"):
            card.refit(*loans(shops, 500), points=scale)
    smooth = FeatsmithClassifier(fixed_features=FORMULAS, effort=0).fit(*loans(shops, 500))
    with pytest.raises(ValueError, match="no points"):
        smooth.predict_points(shops(5)[0])


def test_the_command_makes_a_scorecard_and_gives_its_points(card, shops, command, tmp_path):
    X, y = loans(shops, 2000)
    X.assign(loan=y).to_csv(tmp_path / "loans.csv", index=False)
    card.save(tmp_path / "card.json")
    command("refit", "card.json", "loans.csv", "--points", "500,20,40", "--out", "other.json", cwd=tmp_path)
    found = pd.read_csv(
        io.StringIO(command("predict", "other.json", "loans.csv", "--points", "--proba", cwd=tmp_path).stdout)
    )
    risk = found[f"proba_{card.positive_class}"]
    assert_allclose(500 + 40 * np.log2((1 - risk) / risk / 20), found.points, atol=1e-6)


@pytest.mark.parametrize("label", [None, "middle"])
def test_a_reason_among_several_classes_is_what_a_column_does_for_one_against_the_others(shops, label):
    X, y = shops(1500)
    model = FeatsmithClassifier(fixed_features=FORMULAS, effort=0, random_state=0)
    model.fit(X, pd.qcut(y, 3, labels=["low", "middle", "high"]).astype(str))
    parts, reasons = model.explain(X[:50], by="column"), model.reasons(X[:50], n=1, label=label)
    for row, predicted in enumerate(model.predict(X[:50])):
        weights = {name: 1 if name == (label or predicted) else -0.5 for name in model.classes_}
        columns = ["debt", "income", "trend", "calls", "shop"]
        pushes = {column: sum(w * parts[f"{column}_{name}"][row] for name, w in weights.items()) for column in columns}
        if max(pushes.values()) > 0:
            assert reasons.reason_1[row] == max(pushes, key=pushes.get)
            assert reasons.reason_1_effect[row] == pytest.approx(max(pushes.values()))
    with pytest.raises(ValueError, match="label|class"):
        model.reasons(X, label="highest")
