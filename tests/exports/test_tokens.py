"""Sums of tokens in each export."""

import functools

import numpy as np
import pandas as pd
import polars as pl
import pytest
import texts
from runtimes import TYPED, module_of
from specimens import assert_agrees

from featsmith import FeatsmithRegressor

WORDS = [
    "Ärger",
    "A\u0308rger",
    "ΟΔΟΣ",
    "Привет",
    "don’t",
    "'); --",
    "50%",
    "a_b",
    "back\\slash",
    "很好用",
    "İz",
    "\u212a",
    "${x}",
    "🙂",
]
BETWEEN = [" ", " ", "  ", ", ", "\n", "\t", "。", "|", "-", ""]


@functools.cache
def specimen():
    rng = np.random.default_rng(0)

    def text():
        cased = [rng.choice([word, word.upper(), word.lower()]) for word in rng.choice(WORDS, 4)]
        return rng.choice(["", "", " ", "\t", "'"]) + "".join(word + rng.choice(BETWEEN) for word in cased)

    frame = pd.DataFrame({name: [text() for _ in range(900)] for name in ("note", "list", "code")})
    frame.iloc[:3], frame.iloc[3] = None, " "
    y = sum(frame[name].str.len().fillna(0) for name in frame) + 5 * frame.code.str[0].isin(["Ä", "п"])
    formulas = ["words(note)", "tags(list)", "prefixes(code)"]
    return FeatsmithRegressor(fixed_features=formulas, effort=0, random_state=0).fit(frame, y), frame


def test_tokens_of_any_script_case_and_punctuation(runtime):
    model, frame = specimen()
    assert all(len(feature.tables[0]["cells"]) > 1 for feature in model.features_)
    if runtime not in TYPED:
        assert_agrees(runtime, model, frame[:300])
        return
    sums = pd.DataFrame(
        np.asarray(model.transform(frame))[:, 3:].astype(float), columns=[one.formula for one in model.features_]
    )
    with pytest.warns(UserWarning, match="cannot split text"):
        np.testing.assert_allclose(runtime(model, sums).prediction, model.predict(frame))


def test_a_list_type_is_read_as_its_items(duckdb, postgresql):
    lists, effect = texts.tags(600)
    frame = pl.DataFrame({"tags": lists})
    model = FeatsmithRegressor(fixed_features=["tags(tags)"], effort=0).fit(
        frame, effect + [len(tags) for tags in lists]
    )
    expected = model.predict(frame)
    np.testing.assert_allclose(module_of(model.export("polars")).predict(frame)["prediction"], expected, atol=1e-9)
    np.testing.assert_allclose(module_of(model.export("python")).predict(frame.to_pandas()), expected, atol=1e-9)
    for database in (duckdb, postgresql):
        database.connection.execute("CREATE TEMPORARY TABLE lists (tags text[])")
        for tags in lists[:50]:
            database.connection.execute(f"INSERT INTO lists VALUES ({'?' if database is duckdb else '%s'})", [tags])
        found = database.query(model.export("sql", dialect=database.dialect, table="lists"))
        np.testing.assert_allclose(found.prediction, expected[:50], atol=1e-9)
