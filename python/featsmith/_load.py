"""A model file as a fitted estimator."""

import inspect
import json
import os
from typing import Any

import numpy as np

from . import _featsmith as engine
from ._auto import FeatsmithClassifier, FeatsmithRegressor, FeatsmithTransformer
from ._base import OUTPUTS
from ._few import FEW
from ._labels import Labels
from ._mfe import MFE

Estimator = FeatsmithRegressor | FeatsmithClassifier | FeatsmithTransformer | FEW | MFE

# The options that an estimator's parameters spell alike.
_SAME_NAMES = "loss link power quantile exposure offset count_weights ignore clip cv scoring threshold max_time".split()


def load(path: str | os.PathLike[str]) -> Estimator:
    """Reads a model file that `save` or `featsmith fit` wrote. No code in the file is run.

    The class matches the saved method and task, and has the saved parameters. Features that were made for a
    scikit-learn learner come back as a `FeatsmithTransformer`.
    """
    model = engine.Model.load(path)
    parts = json.loads(model.describe())
    options, target = parts["options"], parts["target"]
    own = parts["reading"].get("python") if isinstance(parts["reading"], dict) else None
    own = own if isinstance(own, dict) else {}
    labels = Labels.parse(target["classes"], target["kind"], own.get("labels")) if target["classes"] else None
    ((method, settings),) = options["method"].items()
    cls: type[Estimator]
    if own.get("transformer") or not model.has_learner:
        cls, settings = FeatsmithTransformer, settings if method == "auto" else {}
    elif method == "auto":
        cls = FeatsmithRegressor if labels is None else FeatsmithClassifier
    else:
        cls = FEW if method == "few" else MFE
    parameters = _parameters(options, settings, labels)
    if own.get("output") in OUTPUTS:
        parameters["output"] = own["output"]
    estimator = cls(**{name: parameters[name] for name in inspect.signature(cls).parameters if name in parameters})
    estimator._adopt(model, labels, None)
    estimator.n_features_in_ = len(estimator._names)
    if not own.get("unnamed"):
        estimator.feature_names_in_ = np.array(estimator._names, dtype=object)
    elif isinstance(own.get("columns"), list):
        estimator._column_labels = [str(label) for label in own["columns"]]
    return estimator


def _parameters(options: dict[str, Any], settings: dict[str, Any], labels: Labels | None) -> dict[str, Any]:
    """The engine's options under every name that some estimator has for them."""
    parameters = {
        **{name: options[name] for name in _SAME_NAMES},
        **{name: options.get(name) for name in ("time", "series", "horizon", "special_values")},
        **settings,
        **dict.fromkeys(("estimator", "ml"), options["learner"]),
        "scoring_function": options["scoring"],
        "categorical_features": options["categorical"],
        "random_state": options["seed"],
        "task": "regression" if labels is None else "classification",
        "classification": labels is not None,
    }
    if options.get("shuffled"):
        parameters["cv"] = "shuffled"
    if labels is not None:
        parameters["positive_class"] = labels.from_engine(options["positive_class"])
    if len(parameters.get("operators") or ()) == 1:
        (parameters["operators"],) = parameters["operators"]
    if str(parameters.get("population_size")).isdecimal():
        parameters["population_size"] = int(parameters["population_size"])
    return {name: None if value == [] else value for name, value in parameters.items()}
