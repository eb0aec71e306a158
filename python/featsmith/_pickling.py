"""What a pickle holds: the parameters, the model's JSON and any fitted scikit-learn learner.

Everything else about a fit is worked out from those at load, so the package's own classes are free to change.
"""

import inspect
from typing import TYPE_CHECKING, Any

from . import _featsmith as engine
from ._labels import Labels
from ._learner import Learner

if TYPE_CHECKING:
    from ._base import Base

State = dict[str, Any]

_MODEL, _LABELS = "model_json", "model_labels"
# The attributes that follow from the model and its labels.
_DERIVED = {
    *("features_", "metric_", "baseline_score_", "validation_score_", "fold_scores_", "history_", "seed_", "classes_"),
    *("_model", "_labels", "_learner", "_names", "_used", "_categorical", "_reading"),
}


def packed(estimator: "Base", attributes: State) -> State:
    """The state that stands for an estimator's `attributes`."""
    state = {name: value for name, value in attributes.items() if name not in _DERIVED}
    if "_model" in attributes:
        state[_MODEL] = estimator._model.to_json(estimator._reading_json())
        # JSON has each label's text, but a label may be an object of any type.
        state[_LABELS] = None if estimator._labels is None else estimator._labels.values
    return state


def restore(estimator: "Base", state: State) -> None:
    """Fills a blank estimator from its state, which any release may have written."""
    state = _upgraded(type(estimator), state)
    text, values = state.pop(_MODEL, None), state.pop(_LABELS, None)
    estimator.__dict__.update(state)
    if text is None:
        return
    model = engine.Model(text)
    labels = None if values is None else Labels(values, model.classes)
    wrapped = None if model.has_learner else state.get("estimator_", estimator._wrapped())
    estimator._adopt(model, labels, None)
    if wrapped is not None:
        estimator._learner = Learner(wrapped, labels, seed=estimator.seed_)


def _upgraded(cls: type, old: State) -> State:
    """A state in the present form. Release 0.1 pickled every attribute, and lacks the parameters that came later."""
    parameters = inspect.signature(cls).parameters.values()
    state = {parameter.name: parameter.default for parameter in parameters if parameter.default is not parameter.empty}
    state |= {name: value for name, value in old.items() if name not in _DERIVED}
    if "_model" in old:
        state[_MODEL] = old["_model"].to_json(None)
        state[_LABELS] = None if old["_labels"] is None else old["_labels"].values
        if old["_labels"] is not None and state.get("positive_class", "absent") is None:
            # The default was the engine's second class, which is not always scikit-learn's.
            state["positive_class"] = old["_labels"].from_engine(None)
    return state
