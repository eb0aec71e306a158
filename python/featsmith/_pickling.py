"""What a pickle holds: the parameters, the model's JSON and any fitted scikit-learn learner.

Everything else about a fit is worked out from those at load, so the package's own classes are free to change.
"""

import inspect
from typing import Any

from . import _featsmith as engine
from ._labels import Labels
from ._learner import Learner
from ._related import without_rows
from ._saving import reading_json
from ._state import EstimatorState

Attributes = dict[str, Any]

_MODEL_KEY = "model_json"
_LABELS_KEY = "model_labels"
# The attributes that follow from the model and its labels.
_DERIVED = {
    "features_",
    "metric_",
    "baseline_score_",
    "validation_score_",
    "fold_scores_",
    "history_",
    "seed_",
    "classes_",
    "_model",
    "_labels",
    "_learner",
    "_fitted_columns",
    "_reading",
}
_DERIVED_IN_OLD_PICKLES = _DERIVED | {"_names", "_used", "_categorical"}


def packed(estimator: EstimatorState, attributes: Attributes) -> Attributes:
    """The state that stands for an estimator's `attributes`."""
    state = {name: value for name, value in attributes.items() if name not in _DERIVED}
    if "_model" in attributes:
        state[_MODEL_KEY] = estimator._model.to_json(reading_json(estimator))
        if attributes.get("related") is not None:
            state["related"] = without_rows(attributes["related"])
        # JSON has each label's text, but a label may be an object of any type.
        state[_LABELS_KEY] = None if estimator._labels is None else estimator._labels.values
    return state


def restore(estimator: EstimatorState, state: Attributes) -> None:
    """Fills a blank estimator from its state, which any release may have written."""
    state = _upgraded(type(estimator), state)
    model_json = state.pop(_MODEL_KEY, None)
    label_values = state.pop(_LABELS_KEY, None)
    estimator.__dict__.update(state)
    if model_json is None:
        return
    model = engine.Model(model_json)
    labels = None if label_values is None else Labels(label_values, model.classes)
    estimator._adopt(model, labels, None)
    if model.has_learner:
        return
    sklearn_learner = state.get("estimator_", estimator._sklearn_learner())
    if sklearn_learner is not None:
        estimator._learner = Learner(sklearn_learner, labels, seed=estimator.seed_)


def _upgraded(cls: type, old: Attributes) -> Attributes:
    """A state in the present form. Release 0.1 pickled every attribute, and lacks the parameters that came later."""
    parameters = inspect.signature(cls).parameters.values()
    state = {parameter.name: parameter.default for parameter in parameters if parameter.default is not parameter.empty}
    state |= {name: value for name, value in old.items() if name not in _DERIVED_IN_OLD_PICKLES}
    if "_model" not in old:
        return state
    labels = old["_labels"]
    state[_MODEL_KEY] = old["_model"].to_json(None)
    state[_LABELS_KEY] = None if labels is None else labels.values
    if labels is not None and "positive_class" in state and state["positive_class"] is None:
        # The default was the engine's second class, which is not always scikit-learn's.
        state["positive_class"] = labels.from_engine(None)
    return state
