"""Lists what the docs let a program rely on, one fact a line. Run it to print a release's list."""

import dataclasses
import inspect
import json
import re
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import featsmith

ESTIMATORS = {
    "FeatsmithRegressor": ({"effort": 0.1}, "y"),
    "FeatsmithClassifier": ({"effort": 0.1}, "label"),
    "FeatsmithTransformer": ({"effort": 0.1}, "y"),
    "FEW": ({"generations": 2}, "y"),
    "MFE": ({"generations": 2, "population_size": 10}, "label"),
}
COMMANDS = ["fit", "refit", "predict", "transform", "score", "show", "export", "inspect", "forecast", "validate"]


def table():
    """Its target needs a lookup, so that every field of a feature is filled."""
    rng = np.random.default_rng(0)
    level = rng.integers(12, size=300)
    frame = pd.DataFrame({"a": rng.uniform(1, 2, 300), "shop": [f"s{i}" for i in level]})
    y = 3 * frame.a + rng.normal(size=12)[level] + rng.normal(0, 0.1, 300)
    return frame.assign(y=y, label=np.where(y > y.median(), "yes", "no"))


def signature(name, function):
    yield name
    for position, one in enumerate(inspect.signature(function).parameters.values()):
        yield f"{name}({one.name}{'' if one.default is one.empty else f'={one.default!r}'})"
        if one.kind == one.POSITIONAL_OR_KEYWORD:
            yield f"{name}({one.name}) at position {position}"


def members(name, instance):
    """Its own methods and fitted attributes. What scikit-learn's base classes bring is scikit-learn's to keep."""
    parameters = instance.get_params() if hasattr(instance, "get_params") else {}
    for member in dir(instance):
        if member.startswith("_") or member in parameters or not hasattr(instance, member):
            continue
        value = getattr(instance, member)
        if not callable(value):
            yield f"{name}.{member}"
        elif inspect.unwrap(value).__module__.startswith("featsmith"):
            yield from signature(f"{name}.{member}", value)


def fields(name, value):
    """The path of each key in some JSON."""
    if isinstance(value, list):
        for item in value:
            yield from fields(f"{name}[]", item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{name}.{key}"
            yield from fields(f"{name}.{key}", item)


def python():
    yield from (f"featsmith.{name}" for name in featsmith.__all__ if not name.startswith("_"))
    yield from signature("load", featsmith.load)
    frame, fitted = table(), {}
    for name, (parameters, target) in ESTIMATORS.items():
        cls = getattr(featsmith, name)
        yield from signature(name, cls)
        fitted[name] = cls(**parameters, random_state=0).fit(frame[["a", "shop"]], frame[target])
        yield from members(name, fitted[name])
    model = fitted["FeatsmithRegressor"]
    yield from members("Report", model.report())
    yield from members("Feature", model.features_[0])
    yield from fields("history_", model.history_)
    yield from fields("Feature.tables", [dataclasses.asdict(feature)["tables"] for feature in model.features_])


def run(*arguments):
    line = [sys.executable, "-m", "featsmith", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, encoding="utf-8", check=True).stdout


def flags(command):
    """Each flag with its choices, and its default where that is a value. The wording of the help may change."""
    entries = re.findall(r"(?m)^ +(?:-\w, )?(--[\w-]+)( <)?((?:.|\n(?! +-))*)", run(command, "-h"))
    for flag, takes_value, words in entries:
        yield f"{command} {flag}{' VALUE' if takes_value else ''}"
        words = " ".join(words.split())
        yield from (f"{command} {flag} default {value}" for value in re.findall(r"\[default: (\S+)\]", words))
        for choices in re.findall(r"\[possible values: (.*?)\]", words):
            yield from (f"{command} {flag} {choice}" for choice in choices.split(", "))


def command():
    for name in COMMANDS:
        yield from flags(name)
    with tempfile.TemporaryDirectory() as folder:
        data, model = Path(folder, "data.csv"), Path(folder, "model.json")
        table().drop(columns="label").to_csv(data, index=False)
        fit = [data, "--target=y", "--effort=0.1", "--out", model]
        for name, arguments in {"fit": fit, "show": [model], "score": [model, data]}.items():
            printed = json.loads(run(name, *arguments, "--json"))
            # The docs name the fields of the whole and of a feature, and no others.
            named = {key: value if key == "features" else None for key, value in printed.items()}
            yield from fields(f"{name} --json ", named)


def surface():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return sorted({*python(), *command()})


if __name__ == "__main__":
    print(*surface(), sep="\n")
