"""Tables and models for the tests of exports, and the comparison with `predict`."""

import copy
import functools
import itertools
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from runtimes import label_text

import featsmith

DECLARED = ["zone", "member", "batch"]
NUMBERS = [0.0, 1.0, -1.0, 0.5, 2.0, -3.0, 0.1, 1.5, 709.5, -720.0, 800.0, 1e-30, 1e-300, -1e-170, 1e30, -1e200, np.nan]
TIMES = ["2024-02-29 23:59:59.5", "1969-07-20 20:17:40", "2000-03-01", "1900-02-28 12:00", "2023-12-31 00:00:01", None]


@functools.cache
def training(rows=120):
    """A column of each kind, and a target that depends on several."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "a": random.uniform(1, 2, rows),
            "b": random.normal(0, 2, rows),
            "n": random.integers(0, 5, rows),
            "flag": pd.array(random.random(rows) < 0.5, dtype="boolean"),
            "cut": random.choice(["Fair", "Good", "Ideal"], rows),
            "zone": random.choice([10.0, 20.0, 30.5], rows),
            "member": pd.array(random.random(rows) < 0.5, dtype="boolean"),
            "batch": pd.to_datetime(random.choice(["2000-03-01", "2021-01-01"], rows)),
            "sold": pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(0, 20000, rows), unit="h"),
        }
    )
    target = (frame.a * frame.b + frame.n + 2 * (frame.cut == "Ideal") + random.normal(0, 0.5, rows)).rename("y")
    for position, name in enumerate(["a", "flag", "cut", "zone", "sold"]):
        frame.loc[position::17, name] = None
    return frame, target


@functools.cache
def awkward():
    """Every pair of awkward numbers, beside gaps, unseen levels and odd dates; then the training rows."""
    frame = pd.DataFrame(itertools.product(NUMBERS, NUMBERS), columns=["a", "b"])
    random = np.random.default_rng(1)
    others = {
        "n": ([0, 1, 2, 3, 4, -7, 1000], "int64"),
        "flag": ([True, False, None], "boolean"),
        "cut": (["Fair", "Good", "Ideal", "ideal", "Ideal ", "unseen", None], "str"),
        "zone": ([10.0, 20.0, 30.5, 11.0, None], "float64"),
        "member": ([True, False, None], "boolean"),
        "batch": (["2000-03-01", "2021-01-01", "2021-01-01 10:00", None], "datetime64[us]"),
        "sold": ([*TIMES, "2021-01-04", "2021-04-11"], "datetime64[us]"),
    }
    for name, (values, dtype) in others.items():
        frame[name] = (
            pd.Series(values, dtype=object)
            .map(pd.Timestamp if "date" in dtype else lambda v: v)
            .astype(dtype)[random.integers(0, len(values), len(frame))]
            .array
        )
    return pd.concat([frame, training()[0]], ignore_index=True)


def fit(formulas, target=None, estimator=featsmith.FeatsmithRegressor, learner=None, **options):
    frame, numbers = training()
    options = {"effort": 0, "cv": 2, "n_jobs": 1, "random_state": 0, "max_features": 200, **options}
    model = estimator(learner, fixed_features=list(formulas), categorical_features=DECLARED, **options)
    return model.fit(frame, numbers if target is None else target)


def edited(model, edit):
    """The model whose file is this one's after `edit`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.save(path)
        saved = json.loads(path.read_text(encoding="utf-8"))
        saved.update(ladder=[])
        for measured in ("plots", "errors", "intervals"):
            saved.pop(measured, None)
        edit(saved)
        path.write_text(json.dumps(saved), encoding="utf-8")
        return featsmith.load(path)


def with_formulas(make, clip=False):
    """A linear model on exactly the formulas that `make` returns, given each column's first variable."""

    def edit(saved):
        names = [saved["schema"]["columns"][variable["column"]]["name"] for variable in saved["schema"]["variables"]]
        formulas = make({name: names.index(name) for name in names})
        feature = {"median": 0.25, "range": [-1, 1], "limits": [-1e3, 1e6]}
        saved["representation"]["features"] = [
            {"name": f"f{i}", "formula": formula, **copy.deepcopy(feature)} for i, formula in enumerate(formulas, 1)
        ]
        positions = range(len(formulas))
        saved["representation"]["inputs"] = [{"source": {"feature": i}, "center": 0, "scale": 1} for i in positions]
        coef = 0.3 if clip else 1e-9
        terms = [{"input": i, "output": 0, "coef": coef * (-1.1) ** (i % 9)} for i in positions]
        saved["learner"] = {"linear": {"link": "identity", "intercepts": [0.5], "terms": terms}}
        saved["options"]["clip"] = clip

    return edited(fit(["a"]), edit)


def assert_agrees(runtime, model, frame=None, predicts=True):
    """The export gives what the model gives: to 1e-9 of the spread on ordinary rows, and of the value on huge ones."""
    frame = awkward() if frame is None else frame
    transformed = np.asarray(model.transform(frame))
    expected = {feature.name: None for feature in model.features_}
    for name, values in zip(model.get_feature_names_out(), transformed.T, strict=True):
        if name in expected:
            expected[name] = values.astype(float)
    if predicts:
        expected["prediction"] = model.predict(frame)
    if predicts and hasattr(model, "classes_"):
        for label, values in zip(model.classes_.tolist(), model.predict_proba(frame).T, strict=True):
            expected[f"proba_{label_text(label)}"] = values
    found = runtime(model, frame)
    assert list(found.columns) == list(expected)
    formulas = {feature.name: feature.formula for feature in model.features_}
    for name, values in expected.items():
        if name == "prediction" and hasattr(model, "classes_"):
            assert found[name].tolist() == values.tolist()
            # SQLite has no Booleans.
            is_stored = getattr(runtime, "dialect", "") == "sqlite" and values.dtype == bool
            assert is_stored or type(found[name].tolist()[0]) is type(values.tolist()[0])
        else:
            assert found[name].dtype == np.float64, name
            # Every target here has a spread above 1.
            wrong = ~np.isclose(found[name], values, rtol=1e-12, atol=1e-9)
            rows = frame[wrong].iloc[:, :5].assign(found=found[name].to_numpy()[wrong], expected=values[wrong])
            assert not wrong.any(), f"{name} = {formulas.get(name)} differs:\n{rows.head(8).to_string()}"
