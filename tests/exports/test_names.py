"""Names and levels stay text, and what cannot be told apart is refused."""

import functools
import json

import numpy as np
import pandas as pd
import pytest
import runtimes
from specimens import assert_agrees, fit, training

from featsmith import FeatsmithClassifier, FeatsmithRegressor

TEXTS = [
    *["unit price", "mg/dl", "rate %", "log", "select", "温度", "a", "b", "a-b", "a.b", "=1+1", "<script>", "np", "*"],
    *["'); DROP TABLE data; --", 'say "hi"', '"""', "back`tick", "two\nlines", "cr\rlf", "ends in \\", "\\u0041"],
    *["/* open", "-- dash", "# hash", "%s ? :x $1 {0}", "^a.*$", "raw_a", "_x_a", "source_row", "model", "\u2028🙂"],
]
QUICK = {"effort": 0, "cv": 2, "n_jobs": 1, "random_state": 0}


def backticked(name):
    return "`" + name.replace("`", "``") + "`"


def regress(frame, formulas=(), target="y"):
    values = pd.Series(np.arange(len(frame)) % 7 * 1.5, name=target)
    return FeatsmithRegressor(fixed_features=list(formulas), max_features=99, **QUICK).fit(frame, values)


@functools.cache
def with_odd_names():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, len(TEXTS))), columns=TEXTS)
    return regress(frame, [f"log({backticked(name)})" for name in TEXTS], target='"""\n*/ \\'), frame


@functools.cache
def with_odd_levels():
    levels = [*TEXTS, "${env:HOME}"]
    frame = pd.DataFrame({"level": levels * 4})
    labels = np.resize(["it's", 'a "b"\n\\', "'); --"], len(frame))
    formulas = [f"level == {json.dumps(level)}" for level in levels]
    return FeatsmithClassifier(fixed_features=formulas, max_features=99, **QUICK).fit(frame, labels), frame


@pytest.mark.parametrize("specimen", [with_odd_names, with_odd_levels])
def test_any_text_stays_text(runtime, specimen):
    model, frame = specimen()
    if runtime is runtimes.run_pmml and "level" in frame:
        # pypmml misreads the one way in which XML can write this.
        frame = frame[frame.level != "cr\rlf"]
    assert_agrees(runtime, model, frame)


@pytest.mark.parametrize(
    "cells", [["1", "01", "1.0", "2.00", " 2", "5+", "3", "TRUE", "no", None], [1, 2, 3], [2.0, None]]
)
def test_equal_values_are_one_level(runtime, cells):
    if runtime in runtimes.TYPED:
        pytest.skip("ONNX and PMML match a text category by its text alone")
    levels = ["1", "01", "2", "5+"]
    model = regress(pd.DataFrame({"size": levels * 6}), [f'size == "{level}"' for level in levels])
    assert_agrees(runtime, model, pd.DataFrame({"size": cells}))


def test_dates_may_be_text(runtime):
    if runtime in runtimes.TYPED:
        pytest.skip("ONNX and PMML take dates as seconds")
    model = fit(['days(sold, "2021-01-01")', "month(sold)", "weekday(sold)", "hour(sold)"])
    texts = ["2021-03-01", "2021-12-31T23:30:00", "2022-01-02 05:06:07.25", "2021-06-01T01:00:00Z", None]
    assert_agrees(runtime, model, training()[0].head(len(texts)).assign(sold=texts))


def test_the_table_keeps_its_own_columns_and_rows(database):
    """Among them are repeated rows, and columns unknown to the model that are named like the query's steps."""
    model, frame = fit(["a / b"]), training()[0].iloc[[0, 1, 1, 2, 0]]
    own = frame.assign(x_a=list("vwxyz"), score=range(5), rowid=7)
    database.load(own, "inputs")
    result = database.query(model.export("sql", dialect=database.dialect, table="inputs"))
    assert list(result.columns) == [*own.columns, "f1_a_b", "prediction"]
    assert result.x_a.tolist() == list("vwxyz")
    np.testing.assert_allclose(result.prediction, model.predict(frame), atol=1e-9)


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgresql"])
def test_a_dot_separates_the_schema_and_a_view_will_do(request, dialect):
    database, model, frame = request.getfixturevalue(dialect), fit(["a / b"]), training()[0]
    database.connection.execute(
        """ATTACH ':memory:' AS "My shop" """ if dialect == "sqlite" else 'CREATE SCHEMA "My shop"'
    )
    database.load(frame, '"My shop".sales')
    database.connection.execute("""CREATE VIEW "My shop"."or""der" AS SELECT * FROM "My shop".sales""")
    query = model.export("sql", dialect=dialect, table='My shop.or"der')
    result = database.query(f"SELECT prediction FROM ({query}) AS scored")
    np.testing.assert_allclose(result.prediction, model.predict(frame), atol=1e-9)


def test_sqlite_reads_a_table_imported_as_text(sqlite):
    model = fit(["a * b", "flag", 'cut == "Ideal"'])
    sqlite.connection.executescript("""
        CREATE TABLE imported (a TEXT, b TEXT, flag TEXT, cut TEXT COLLATE NOCASE);
        INSERT INTO imported VALUES ('1.5', '2', 'true', 'Ideal'), ('1.5', '2', 'true', 'ideal'), ('', '1e0', '', NULL);
    """)
    typed = {"a": [1.5, 1.5, None], "b": [2, 2, 1], "flag": [True, True, None], "cut": ["Ideal", "ideal", None]}
    result = sqlite.query(model.export("sql", dialect="sqlite", table="imported"))
    np.testing.assert_allclose(result.prediction, model.predict(training()[0].head(3).assign(**typed)), atol=1e-9)


@pytest.mark.parametrize("statement", ["SELECT 1", "ANALYZE"])
def test_sqlite_joins_the_results_back_by_an_index(statement):
    database = runtimes.sqlite_database()
    database.load(pd.concat([training()[0]] * 40), "data")
    database.connection.execute(statement)
    query = fit(["a / (b / (n / (a / (b - 1))))", "log(n - 2)^2"]).export("sql", dialect="sqlite")
    assert "SEARCH model USING AUTOMATIC" in " ".join(database.query(f"EXPLAIN QUERY PLAN {query}").detail)


def columns_named(*names):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(20, len(names))), columns=names)


@pytest.mark.parametrize(
    ("names", "target", "dialect", "message"),
    [
        (["prediction"], "y", "duckdb", "the column `prediction` collides"),
        (["x"], "Prediction", "spark", "the target `Prediction` collides"),
        (["Prediction"], "y", "sqlite", "`Prediction` and `prediction` collide in SQLite"),
        (["x", "X"], "y", "duckdb", "`x` and `X` collide in DuckDB"),
        (["x" * 63 + "1", "x" * 63 + "2"], "y", "postgres", "collide in PostgreSQL"),
        (["${x}"], "y", "spark", "starts a variable"),
        (["a\0b"], "y", "sqlite", "NUL"),
    ],
)
def test_names_that_a_database_would_confuse_are_refused(names, target, dialect, message):
    model = regress(columns_named(*names), [backticked(names[0])], target)
    with pytest.raises(ValueError, match=message):
        model.export("sql", dialect=dialect)


def test_postgresql_tells_case_apart(postgresql):
    frame = columns_named("x", "X", "Prediction")
    assert_agrees(postgresql, regress(frame, ["x - 2 * X", "Prediction"]), frame)


@pytest.mark.parametrize(
    ("to", "options", "message"),
    [
        ("pyhton", {}, "did you mean `python`"),
        ("sql", {"dialect": "sqllite"}, "did you mean `sqlite`"),
        ("sql", {"table": "shop."}, "must look like"),
        ("onnx", {"dialect": "spark"}, "are for the export `sql`"),
    ],
)
def test_bad_options_are_named(to, options, message):
    with pytest.raises(ValueError, match=message):
        fit(["a"]).export(to, **options)


def test_the_numpy_module_takes_arrays_and_dictionaries():
    frame = columns_named("x0", "x1")
    model = regress(frame, ["x0 * x1"])
    module = runtimes.module_of(model.export("python"))
    for data in [frame.to_numpy(), frame.to_dict("list"), frame[["x1", "x0"]].set_index(frame.index * 0)]:
        np.testing.assert_allclose(module.predict(data), model.predict(frame), atol=1e-9)
    assert module.predict(frame.head(0)).shape == (0,)
    with pytest.raises(ValueError, match="already has a column 'f1_x0_x1'"):
        module.transform(module.transform(frame))


def test_a_tree_on_names_without_latin_letters_exports():
    x = pd.DataFrame({"город": np.tile(["Рига", "Киев", "Баку"], 20)})
    model, module = FeatsmithRegressor("tree", **QUICK).fit(x, 10.0 * (x["город"] == "Киев")), {}
    exec(model.export("python"), module)
    np.testing.assert_allclose(module["predict"](x), model.predict(x))
