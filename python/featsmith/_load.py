"""A model file as a fitted estimator."""

import json
import os
from typing import Any

import numpy as np

from . import _checks as check
from . import _featsmith as engine
from ._auto import FeatsmithClassifier, FeatsmithRegressor, FeatsmithTransformer
from ._few import FEW
from ._labels import Labels
from ._mfe import MFE

Estimator = FeatsmithRegressor | FeatsmithClassifier | FeatsmithTransformer | FEW | MFE


def load(path: str | os.PathLike[str]) -> Estimator:
    """Reads a model file that `save` or `featsmith fit` wrote. No code in the file is run.

    The class matches the saved method and task, and has the saved parameters. Features that were made for a
    scikit-learn learner come back as a `FeatsmithTransformer`.
    """
    try:
        model = engine.Model.load(path)
    except ValueError as error:
        if str(path).endswith(".pickle"):
            raise ValueError(f"{error}; a pickle can run code, so open it with `pickle.load` if you trust it") from None
        raise
    description = json.loads(model.describe())
    hints = _python_hints(description["reading"])
    target = description["target"]
    labels = None
    if target["classes"]:
        labels = Labels.parse(target["classes"], target["kind"], hints.get("labels"))

    options = _in_python_terms(description["options"], labels, hints)
    cls = _estimator_class(model, options, hints)
    estimator = cls(**_arguments(cls, options))
    estimator._adopt(model, labels, None)

    names = estimator._fitted_columns.names
    estimator.n_features_in_ = len(names)
    if not hints.get("unnamed"):
        estimator.feature_names_in_ = np.array(names, dtype=object)
    elif isinstance(hints.get("columns"), list):
        estimator._column_labels = [str(label) for label in hints["columns"]]
    return estimator


def _python_hints(reading: Any) -> dict[str, Any]:
    """What `save` wrote for `load` alone. A file of the command has none of it."""
    if isinstance(reading, dict) and isinstance(reading.get("python"), dict):
        return dict(reading["python"])
    return {}


def _in_python_terms(saved: dict[str, Any], labels: Labels | None, hints: dict[str, Any]) -> dict[str, Any]:
    """The saved options, with a value for each parameter that does not follow from one option alone."""
    options = dict(saved)
    options["task"] = "regression" if labels is None else "classification"
    options["classification"] = labels is not None
    if saved.get("shuffled"):
        options["cv"] = "shuffled"
    if labels is not None:
        options["positive_class"] = labels.from_engine(saved["positive_class"])
    if hints.get("output") in check.OUTPUTS:
        options["output"] = hints["output"]
    return options


def _estimator_class(model: engine.Model, options: dict[str, Any], hints: dict[str, Any]) -> type[Estimator]:
    if hints.get("transformer") or not model.has_learner:
        return FeatsmithTransformer
    if "few" in options["method"]:
        return FEW
    if "mfe" in options["method"]:
        return MFE
    return FeatsmithClassifier if options["classification"] else FeatsmithRegressor


def _arguments(cls: type[Estimator], options: dict[str, Any]) -> dict[str, Any]:
    """The parameters of `cls` that the options hold. The others keep their defaults."""
    search_settings = options["method"].get(cls._search, {})
    arguments = {}
    for parameter in cls._parameter_table:
        section = search_settings if parameter.in_search else options
        if parameter.option not in section:
            continue
        value = section[parameter.option]
        if parameter.restore is not None:
            value = parameter.restore(value)
        arguments[parameter.name] = None if value == [] else value
    return arguments
