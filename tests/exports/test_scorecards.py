"""Bands and points in each export, and reason codes in SQL and PMML."""

import functools
import types
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from runtimes import run_pmml
from specimens import assert_agrees, awkward, fit, training

import featsmith

FORMULAS = ["curve(b)", "curve(a)", "n", "lookup(cut)", "flag", "curve(month(sold))", "a * b"]


@functools.cache
def scorecard(positive):
    frame, numbers = training()
    labels = pd.Series(np.where(numbers + np.random.default_rng(0).logistic(size=len(frame)) > 3, "bad", "good"))
    model = fit(FORMULAS, labels, featsmith.FeatsmithClassifier, positive_class=positive)
    return model.refit(frame, labels, add=["lookup(bands(b, -1, 1), cut)"], points=(600, 50, 20))


def named(reasons):
    return reasons.astype(object).where(reasons.notna(), None).to_numpy().tolist()


def test_bands_grids_and_zones(runtime):
    formulas = ["bands(b, -1, 0, 0.5)", "bands(a / b, 0, 1)", "lookup(bands(b, 0), cut)", "zones(b, n)"]
    assert_agrees(runtime, fit(formulas))


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_points(runtime, positive):
    model = scorecard(positive)
    found = runtime(model, awkward())
    np.testing.assert_array_equal(found.points, model.predict_points(awkward()))
    np.testing.assert_allclose(found.proba_bad, model.predict_proba(awkward())[:, 0], atol=1e-12)
    assert found.prediction.tolist() == model.predict(awkward()).tolist()


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_pmml_is_a_scorecard_whose_reason_codes_are_the_reasons(positive):
    model = scorecard(positive)
    assert ET.fromstring(model.export("pmml")).find("{*}Scorecard/{*}Characteristics") is not None
    expected = model.reasons(awkward(), n=4)
    assert named(run_pmml(model, awkward())[expected.columns]) == named(expected)

    # The evaluator's own ranking of the reason codes agrees.
    own = '<OutputField name="own" optype="categorical" dataType="string" feature="reasonCode" rank="1"/></Output>'
    ranked = types.SimpleNamespace(export=lambda to: model.export(to).replace("</Output>", own))
    has_reason = expected.reason_1.notna()
    assert run_pmml(ranked, awkward()).own[has_reason].tolist() == expected.reason_1[has_reason].tolist()


def test_sql_gives_the_points_lost(database):
    model = scorecard("bad")
    database.load(awkward(), "data")
    expected = model.reasons(awkward(), n=3)
    found = database.query(model.export("sql", dialect=database.dialect, reasons=3))
    assert named(found[expected.columns]) == named(expected)


@pytest.mark.parametrize("label", [None, "middle"])
def test_sql_gives_reasons_among_several_classes(database, label):
    frame, numbers = training()
    labels = pd.qcut(numbers, 3, labels=["low", "middle", "high"]).astype(str)
    model = fit(["a * b", "n", "lookup(cut)"], labels, featsmith.FeatsmithClassifier)
    database.load(frame, "data")
    expected = model.reasons(frame, n=1, label=label)
    found = database.query(model.export("sql", dialect=database.dialect, reasons=1, label=label))
    assert named(found.reason_1) == named(expected.reason_1)
    np.testing.assert_allclose(found.reason_1_effect.astype(float), expected.reason_1_effect)
