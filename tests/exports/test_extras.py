"""Intervals, explanations, reasons and monotonic models, in the real programs."""

import copy
import functools
import json
import types

import numpy as np
import pandas as pd
import pytest
from specimens import DECLARED, assert_agrees, awkward, fit, training

import featsmith

FEATURES = ["curve(b / a)", "surface(a, cut)", "n", "lookup(zone)", "a * b"]


def exporting(model, **extras):
    """Stands for the model, with these extras in each export."""
    return types.SimpleNamespace(export=functools.partial(model.export, **extras))


@functools.cache
def model_of(kind):
    frame, y = training(1000)
    rng, frame = np.random.default_rng(0), frame.assign(years=np.resize([0.5, 1, 2], 1000), base=frame.n / 10)
    noisy = y + rng.normal(0, np.where(frame.member, 3, 0.3))
    options = {"fixed_features": FEATURES, "categorical_features": ["zone"], "effort": 0, "cv": 2, "random_state": 0}
    if kind in ("two", "three"):
        labels = y > 2 if kind == "two" else pd.qcut(y, 3, labels=["low", "mid", "top"]).astype(str)
        positive = {"positive_class": False, "offset": "base"} if kind == "two" else {}
        return featsmith.FeatsmithClassifier(**options, **positive).fit(frame, labels)
    if kind == "counts":
        model = featsmith.FeatsmithRegressor(loss="poisson", exposure="years", offset="base", **options)
        return model.fit(frame, rng.poisson(np.exp(y / 4) * frame.years))
    return featsmith.FeatsmithRegressor(clip=kind != "unclipped", **options).fit(frame, noisy.clip(-3, 8))


def rows(kind):
    frame = awkward() if kind != "unclipped" else training()[0].assign(b=lambda own: 3 * own.b)
    return frame.assign(years=np.resize([0.5, 0, 3], len(frame)), base=0.25)


@pytest.mark.parametrize("kind", ["number", "unclipped", "counts"])
def test_bounds_are_the_same(runtime, kind):
    model, frame = model_of(kind), rows(kind)
    found = runtime(exporting(model, interval=0.83), frame)[["lower", "upper"]]
    np.testing.assert_allclose(found, model.predict_interval(frame, 0.83), rtol=1e-11, atol=1e-9)
    assert kind == "counts" or "member" in model.export("sql", interval=0.9) and "member" not in model.export("sql")


@pytest.mark.parametrize("kind", ["number", "counts"])
def test_widened_bounds_are_the_same(runtime, kind):
    model, frame = model_of(kind), training(30)[0].assign(years=1.0, base=0.25)
    unknown = frame.assign(n=frame.n.mask(frame.index % 2 == 0), zone=frame.zone.mask(frame.index % 3 == 0, 12345))
    unknown["years"] = np.resize([1, 1, 1, 1, 500.0], len(frame))
    expected = model.predict_interval(unknown)
    assert np.diff(expected).sum() > np.diff(model.predict_interval(frame)).sum()
    found = runtime(exporting(model, interval=0.9), unknown)[["lower", "upper"]]
    np.testing.assert_allclose(found, expected, rtol=1e-11, atol=1e-9)


@pytest.mark.parametrize("by", ["feature", "column"])
@pytest.mark.parametrize("kind", ["number", "counts", "two", "three"])
def test_explanations_are_the_same(database, kind, by):
    model, frame = model_of(kind), rows(kind)
    expected, found = model.explain(frame, by), database(exporting(model, explain=True, by=by), frame)
    names = [f"{name}_effect" if name in frame else name for name in expected]
    assert list(found)[-len(names) :] == names and found.columns.is_unique
    np.testing.assert_allclose(found[names], expected, rtol=1e-12, atol=1e-9)


@pytest.mark.parametrize(("kind", "toward"), [("number", "higher"), ("number", "lower"), ("two", "higher")])
def test_reasons_are_the_same(database, kind, toward):
    model, frame = model_of(kind), rows(kind)
    expected = model.reasons(frame, 6, toward)
    found = database(exporting(model, reasons=6, toward=toward), frame)[list(expected)]
    for name in list(expected)[::2]:
        assert found[name].fillna("").tolist() == expected[name].fillna("").tolist()
        np.testing.assert_allclose(found[f"{name}_effect"].astype(float), expected[f"{name}_effect"], atol=1e-9)


@functools.cache
def joint_model():
    """Features of several columns of every kind, one of which has too many for all their orders."""
    frame, y = training(400)
    many = {f"m{i}": np.cos(frame.index * (i + 1.0)) for i in range(8)}
    formulas = [
        " * ".join(many),
        'a * days(sold, "2021-01-01")',
        "b * month(sold) * flag",
        "lookup(cut, zone)",
        "lookup(member, batch)",
        '(cut == "Good") * (n > 2)',
    ]
    model = featsmith.FeatsmithRegressor(fixed_features=formulas, categorical_features=DECLARED, effort=0, cv=2)
    return model.fit(frame.assign(**many), y), awkward().assign(**{name: 0.9 - i / 20 for i, name in enumerate(many)})


def test_shares_of_every_kind_of_column_are_the_same(database):
    model, frame = joint_model()
    expected, found = model.explain(frame, "column"), database(exporting(model, explain=True, by="column"), frame)
    np.testing.assert_allclose(found.iloc[:, -expected.shape[1] :], expected, rtol=1e-11, atol=1e-9)


def test_a_class_that_is_made_positive_after_the_fit_is_explained_alike(database):
    model, frame = copy.copy(model_of("two")).set_params(positive_class=True), rows("two")
    expected, found = model.explain(frame), database(exporting(model, explain=True), frame)
    np.testing.assert_allclose(found.iloc[:, -expected.shape[1] :], expected, rtol=1e-12, atol=1e-9)
    np.testing.assert_allclose(found.proba_true, model_of("two").predict_proba(frame)[:, 1], atol=1e-12)


def work_of(database, query):
    """The length of a query's plan, or in SQLite the hundreds of instructions that it takes."""
    if database.dialect == "sqlite":
        ticks = []
        database.connection.set_progress_handler(lambda: ticks.append(1), 100)
        database.query(query)
        database.connection.set_progress_handler(None, 100)
        return len(ticks)
    explain = {"duckdb": "EXPLAIN (FORMAT JSON)", "postgresql": "EXPLAIN VERBOSE", "spark": "EXPLAIN"}[database.dialect]
    return sum(map(len, database.query(f"{explain} {query}").iloc[:, -1]))


@pytest.mark.parametrize("condition", ["reason_1 = 'a'", "reason_2 = 'a'", "upper > 2", "prediction > 2"])
def test_a_filter_on_an_output_costs_what_the_plain_query_does(database, condition):
    model, frame = model_of("number"), training(1000)[0].assign(years=1.0, base=0.25)
    database.load(frame, "data")
    plain = f"SELECT * FROM ({model.export('sql', dialect=database.dialect, reasons=2, interval=0.9)}) AS scored"
    assert work_of(database, f"{plain} WHERE {condition}") < 1.2 * work_of(database, plain)
    kept = database.query(plain).query(condition.replace("=", "=="))
    assert len(database.query(f"{plain} WHERE {condition}")) == len(kept) > 0


def test_a_filter_on_the_tables_own_column_still_reaches_the_table(duckdb):
    duckdb.load(rows("number"), "data")
    query = f"SELECT * FROM ({model_of('number').export('sql', reasons=2)}) WHERE n = 3"
    [node] = json.loads(duckdb.query(f"EXPLAIN (FORMAT JSON) {query}").iloc[0, -1])
    while node["children"]:
        [node] = node["children"]
    assert "Filters" in node["extra_info"]


@pytest.mark.parametrize("clip", [True, False])
def test_a_monotonic_model_keeps_its_limits(runtime, clip):
    formulas = ["curve(n / a)", "surface(b, a)", "log(a)", "n == 4"]
    model = fit(formulas, training()[1] - 5 * training()[0].a.fillna(1.5), monotonic_cst={"a": -1, "n": 1}, clip=clip)
    assert "reads a as at least" in model.summary()
    assert_agrees(runtime, model)


@pytest.mark.parametrize(
    ("to", "extras", "complaint"),
    [
        ("python", {"explain": True}, "are for the export `sql`"),
        ("onnx", {"reasons": 2}, "are for the export `sql`"),
        ("table", {"interval": 0.9}, "exports that run"),
        ("sql", {"interval": 1.5}, "between 0 and 1"),
    ],
)
def test_an_extra_that_an_export_cannot_give_is_refused(to, extras, complaint):
    with pytest.raises(ValueError, match=complaint):
        model_of("number").export(to, **extras)
