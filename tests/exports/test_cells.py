"""Special values, new codes and the training file's own spellings, in every runtime."""

import functools
import io

import duckdb as duckdb_module
import numpy as np
import pandas as pd
import pytest
import sympy
from runtimes import TYPED
from specimens import assert_agrees

import featsmith

FORMS = [
    "curve(months)",
    "curve(months / limit)",
    "surface(months, limit)",
    "lookup(months, grade)",
    "lookup(zip)",
    "sqrt(months) * limit",
    "and(months > 20, limit <= 2)",
    "grade == 2",
    "(months < 30) * curve(limit)",
    "months == -8",
    "is_missing(months)",
    "month(ended)",
]


@functools.cache
def coded():
    """A model with special values in every form, and rows that also have gaps and a new zip code."""
    rng, rows = np.random.default_rng(0), 400

    def with_codes(values, *codes):
        return np.where(rng.random(rows) < 0.3, rng.choice([*codes, np.nan], rows), values)

    X = pd.DataFrame(
        {
            "months": with_codes(rng.integers(0, 60, rows), -9, -8),
            "limit": with_codes(rng.uniform(1, 3, rows), 999.9),
            "grade": with_codes(rng.integers(1, 4, rows), 99),
            "zip": rng.choice([10_001.0, 20_003.0, 50_017.0, 90_211.0], rows),
            "ended": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), unit="D"),
        }
    )
    X.loc[::10, "ended"] = pd.Timestamp("1900-01-01")
    y = rng.normal(3 * (X.months == -8) + (X.limit > 2) + X.zip % 7)
    model = featsmith.FeatsmithRegressor(fixed_features=FORMS, effort=0, cv=2, n_jobs=1, random_state=0).fit(X, y)
    return model, X.assign(zip=X.zip.mask(X.index < 20, 20_004.0))


def test_special_values_and_new_codes_match(runtime):
    assert_agrees(runtime, *coded())


def test_sympy_knows_special_values_and_new_codes():
    model, X = coded()
    rows = X.dropna().head(30)
    expected = pd.DataFrame(np.asarray(model.transform(rows)), columns=model.get_feature_names_out())
    names = ["months", "limit", "grade", "zip"]
    present = {sympy.Symbol(f"is_missing({name})"): 0 for name in names}
    cells = [{sympy.Symbol(name): sympy.Float(row[name]) for name in names} for row in rows.to_dict("records")]
    for feature in model.features_:
        if feature.formula in ("curve(months / limit)", "lookup(months, grade)", "lookup(zip)", "months == -8"):
            expression = feature.to_sympy().xreplace(present)
            found = [float(expression.xreplace(row)) for row in cells]
            np.testing.assert_allclose(found, expected[feature.name].astype(float), atol=1e-9, err_msg=feature.formula)


@pytest.fixture(scope="module")
def untidy(command, tmp_path_factory):
    """A folder with a file of many spellings and the command's model of it; its cells; and the command's answers."""
    rng, rows, folder = np.random.default_rng(0), 300, tmp_path_factory.mktemp("untidy")
    shops = {"Market": 1, "MARKET": 1, " Market": 1, "Mall": 4, "mall ": 4, "Web": 9, "?": -5, "refused": -5}
    X = pd.DataFrame(
        {
            "shop": rng.choice(["Market", "Mall", *shops], rows),
            "months": np.where(rng.random(rows) < 0.2, -8, rng.integers(0, 30, rows)),
            "size": np.where(rng.random(rows) < 0.2, rng.choice(["?", "refused"], rows), rng.integers(1, 9, rows)),
            "floor": rng.choice([1, 2, -8], rows),
        }
    )
    y = rng.normal(X.shop.map(shops) + X.months / 5 + pd.to_numeric(X["size"], errors="coerce").fillna(20) + X.floor)
    X.assign(y=y).to_csv(folder / "data.csv", index=False)
    forms = ["lookup(shop)", 'shop == "Mall"', "surface(months, shop)", "months", "curve(size)", "lookup(floor)"]
    flags = ["--missing=-8", "--missing=refused", "--categorical=floor", *(f"--fixed={form}" for form in forms)]
    command("fit", "data.csv", "--target=y", "--effort=0", "--out=model.json", *flags, cwd=folder)
    answers = pd.read_csv(io.StringIO(command("predict", "model.json", "data.csv", cwd=folder).stdout))
    return folder, X, answers.prediction


@pytest.mark.filterwarnings("error")
def test_the_training_files_own_cells_give_the_commands_answers(runtime, untidy):
    folder, X, expected = untidy
    model = featsmith.load(folder / "model.json")
    np.testing.assert_allclose(model.predict(X), expected)
    # ONNX and PMML have typed inputs, so a column of numbers can hold no word.
    is_typed = runtime in TYPED
    cells = X.assign(size=pd.to_numeric(X["size"], errors="coerce")) if is_typed else X
    np.testing.assert_allclose(runtime(model, cells).prediction, expected)


def test_duckdb_gives_the_commands_answers_from_the_file_itself(untidy):
    folder, _, expected = untidy
    with duckdb_module.connect() as connection:
        connection.read_csv(str(folder / "data.csv")).create_view("data")
        found = connection.sql(featsmith.load(folder / "model.json").export("sql")).df()
    np.testing.assert_allclose(found.prediction, expected)


@pytest.mark.parametrize("levels", [("Yes", "No"), ("t", "f")])
def test_duckdb_finds_the_levels_that_it_imports_as_booleans(levels, tmp_path):
    X = pd.DataFrame({"owner": levels * 20, "member": np.repeat(levels, 20)})
    model = featsmith.FeatsmithRegressor(fixed_features=["lookup(owner)", f'member == "{levels[1]}"'], effort=0, cv=2)
    model.fit(X, np.random.default_rng(0).normal(np.arange(40) % 2 + np.arange(40) // 20, 0.1))
    X.to_csv(tmp_path / "data.csv", index=False)
    with duckdb_module.connect() as connection:
        connection.read_csv(str(tmp_path / "data.csv")).create_view("data")
        np.testing.assert_allclose(connection.sql(model.export("sql")).df().prediction, model.predict(X))


def test_a_refit_in_python_keeps_the_spellings(untidy):
    folder, X, expected = untidy
    again = featsmith.load(folder / "model.json").refit(X, pd.read_csv(folder / "data.csv").y)
    np.testing.assert_allclose(again.predict(X), expected, atol=0.2)


def test_sqlite_reads_an_imported_empty_level_as_missing(sqlite):
    X = pd.DataFrame({"shop": ["a", "b", None] * 20})
    model = featsmith.FeatsmithRegressor(fixed_features=["lookup(shop)"], effort=0, cv=2)
    model.fit(X, np.random.default_rng(0).normal([1, 2, 9] * 20, 0.1))
    np.testing.assert_allclose(sqlite(model, X.fillna("")).prediction, model.predict(X))
