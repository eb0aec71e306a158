"""A release's models print what its command printed, also on rows that meet its guards. Never regenerate these files.

The models in `2/command` were written by the command. They have a named zone and several offsets, dates as whole
numbers, declared words for a missing value, merged spellings, decimal commas and a positive class. The rows hold zero
divisors, logarithms of zero and below, new codes and levels, and empty cells.
"""

import io
import json
from collections import Counter
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import featsmith

HERE = Path(__file__).parent
PRINTED = json.loads((HERE / "2.printed.json").read_text())
ERRORS = json.loads((HERE / "2.errors.json").read_text())

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def frame(lines):
    return pd.read_csv(io.StringIO("\n".join(lines)))


def printed_by(model):
    return next(frame(case["output"]) for case in PRINTED if case["arguments"][0] == model)


@pytest.mark.parametrize("case", PRINTED, ids=lambda case: " ".join(case["arguments"]))
def test_the_command_prints_the_same_before_and_after_the_model_is_saved_again(case, command, tmp_path):
    model, *arguments = case["arguments"]
    featsmith.load(HERE / model).save(tmp_path / "again.json")
    for path in (model, tmp_path / "again.json"):
        found = frame(command("predict", path, *arguments, cwd=HERE).stdout.splitlines())
        pd.testing.assert_frame_equal(found, frame(case["output"]), rtol=1e-9)


@pytest.mark.parametrize("name", ["guards", "guards_monotonic", "guards_tree", "few"])
def test_python_and_the_exports_keep_the_old_guards(name):
    path = f"2/command/{name}.json"
    model, data = featsmith.load(HERE / path), pd.read_csv(HERE / "2/command/rows.csv")
    # Only the command of that release merged spellings.
    data["channel"] = data.channel.str.title()
    exported = {}
    exec(model.export("python"), exported)
    found = [
        model.predict(data.reindex(columns=model.feature_names_in_)),
        exported["predict"](data),
        duckdb.sql(model.export("sql", dialect="duckdb")).df().prediction,
    ]
    for predictions in found:
        assert list(predictions) == pytest.approx(printed_by(path).prediction.tolist())


@pytest.mark.parametrize("path", ERRORS)
def test_each_feature_keeps_its_standard_errors(path):
    found = Counter((line["feature"], line["std_error"]) for line in featsmith.load(HERE / path).effects())
    expected = Counter((feature, error) for feature, errors in ERRORS[path].items() for error in errors)
    assert expected - found == Counter()
