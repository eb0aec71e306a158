"""A scikit-learn estimator as the learner that features are made for."""

import inspect
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from ._columns import Floats
from ._labels import Labels
from ._resampling import rows_by_weight

# The libraries that offer tree ensembles share no base class, and are not imported here.
_TREE_ENSEMBLES = re.compile("LGBM|XGB|CatBoost|GradientBoosting|Forest|AdaBoost|Bagging")
# The share of a stand-in probability that follows the decision function: enough to rank rows, not to move a label.
_RANKING_SHARE = 1e-3


def task_of(estimator: Any) -> str | None:
    """`classification` or `regression`, if the estimator says which it does."""
    try:
        kind = estimator.__sklearn_tags__().estimator_type
    except AttributeError:
        kind = None
    return {"classifier": "classification", "regressor": "regression"}.get(kind or "")


def offers(estimator: Any, method: str) -> bool:
    """Whether it will have this method once it is fitted. A stack has those of its final step, which it picks late."""
    if hasattr(estimator, method):
        return True
    last = _last_step(estimator)
    picks_final_step_late = hasattr(last, "final_estimator") and last.final_estimator is None
    return picks_final_step_late and hasattr(type(last), method)


def _last_step(estimator: Any) -> Any:
    """The estimator that ends a pipeline."""
    while isinstance(estimator, Pipeline):
        _, estimator = estimator.steps[-1]
    return estimator


def _last_step_prefix(estimator: Any) -> str:
    """What a pipeline puts before the names of its last step's parameters."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix


class Learner:
    """Fits clones of the user's estimator. The engine calls it only from the thread that called `fit`."""

    def __init__(self, estimator: Any, labels: Labels | None, *, seed: int) -> None:
        self._template = clone(estimator)
        unseeded = [key for key, value in self._template.get_params().items() if value is None and _is_seed(key)]
        self._template.set_params(**dict.fromkeys(unseeded, seed % 2**31))
        self._labels = labels
        self._seed = seed
        last = _last_step(estimator)
        self.weight_parameter = f"{_last_step_prefix(estimator)}sample_weight" if _takes_weights(last) else None
        self.name = type(last).__name__
        self.is_tree_ensemble = _is_tree_ensemble(last)

    def fit(self, x: Floats, y: NDArray[Any], weights: Floats | None) -> Any:
        """A fitted clone. One that takes no weights gets each row as often as its weight says."""
        if weights is None:
            return _fitted(clone(self._template), x, y)
        if self.weight_parameter is None:
            rows = rows_by_weight(weights, self._seed)
            return _fitted(clone(self._template), x[rows], y[rows])
        # The weights go straight to the last step, whatever routing its owner has or has not asked for.
        with config_context(enable_metadata_routing=False):
            return _fitted(clone(self._template), x, y, **{self.weight_parameter: weights})

    def fit_predict(
        self, x: Floats, target: NDArray[Any], weights: Floats | None, test: Floats
    ) -> tuple[Floats, Floats | None]:
        """Predictions for `test` in the engine's form, and how much each input matters if the learner can tell."""
        y = target if self._labels is None else self._labels.values[target]
        if x.shape[1] == 0 or (self._labels is not None and np.all(target == target[0])):
            # A fold may have found no feature, or hold one class alone. Most learners refuse both.
            constant = DummyRegressor() if self._labels is None else DummyClassifier()
            return self.predictions(constant.fit(x, y, sample_weight=weights), test), None
        labels = None
        try:
            fitted = self.fit(x, y, weights)
        except ValueError:
            present, numbers = np.unique(y, return_inverse=True)
            if self._labels is None or len(present) == len(self._labels.values):
                raise
            # Some classifiers, such as XGBoost's, want the classes numbered with none left out, which a fold may do.
            fitted = self.fit(x, numbers, weights)
            labels = present
        return self.predictions(fitted, test, labels), _relevance(fitted, x.shape[1])

    def predictions(self, fitted: Any, x: Floats, labels: NDArray[Any] | None = None) -> Floats:
        """One column of numbers, or a column of probabilities for each of the engine's classes.

        `labels` are what the learner's classes stand for, if it was given others.
        """
        if self._labels is None:
            return np.array(fitted.predict(x), dtype=np.float64).reshape(len(x), -1)
        classes = getattr(fitted, "classes_", self._labels.classes)
        if hasattr(fitted, "predict_proba"):
            probabilities = fitted.predict_proba(x)
        else:
            probabilities = _stand_in_probabilities(fitted, x, classes)
        return self._labels.spread(probabilities, classes if labels is None else labels)


def _fitted(estimator: Any, x: Floats, y: NDArray[Any], **parameters: Floats) -> Any:
    estimator.fit(x, y, **parameters)
    return estimator


def _is_tree_ensemble(estimator: Any) -> bool:
    """A wrapper, such as a search over parameters or a calibrator, counts as what it wraps."""
    last = _last_step(estimator)
    lineage = " ".join(cls.__name__ for cls in type(last).__mro__)
    is_ensemble = _TREE_ENSEMBLES.search(lineage) is not None
    inner = getattr(last, "estimator", None)
    if inner is None or "Forest" in lineage:
        return is_ensemble
    return _is_tree_ensemble(inner) or (is_ensemble and "Tree" in type(inner).__name__)


def _is_seed(key: str) -> bool:
    return key.rpartition("__")[2] == "random_state"


def _takes_weights(estimator: Any) -> bool:
    """A wrapper, such as a search over parameters or a vote, may name no such argument and pass on all that it gets."""
    if has_fit_parameter(estimator, "sample_weight"):
        return True
    parameters = inspect.signature(estimator.fit).parameters.values()
    if not any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters):
        return False
    inner = [getattr(estimator, name) for name in ("estimator", "regressor") if hasattr(estimator, name)]
    inner += [member for _, member in getattr(estimator, "estimators", ())]
    # None stands for scikit-learn's default, which takes weights, and a vote may hold the word "drop".
    return bool(inner) and all(not hasattr(member, "fit") or _takes_weights(member) for member in inner)


def _stand_in_probabilities(fitted: Any, x: Floats, classes: NDArray[Any]) -> Floats:
    """Nearly 1 for the predicted class, in the order of the decision function where there is one."""
    certain: Floats = (np.asarray(fitted.predict(x)).reshape(-1, 1) == classes).astype(np.float64)
    if not hasattr(fitted, "decision_function"):
        return certain
    margins = np.asarray(fitted.decision_function(x), dtype=np.float64)
    margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
    if margins.shape != certain.shape:
        return certain
    ranks = 1 + margins / (1 + np.abs(margins))
    blend: Floats = certain + _RANKING_SHARE * (ranks / ranks.sum(axis=1, keepdims=True) - certain)
    return blend


def _relevance(fitted: Any, width: int) -> Floats | None:
    """The size of each input's coefficients or its importance, unless earlier steps have changed the inputs."""
    last = _last_step(getattr(fitted, "best_estimator_", fitted))
    for attribute in ("coef_", "feature_importances_"):
        values = getattr(last, attribute, None)
        if values is not None and np.shape(values)[-1:] == (width,):
            sizes: Floats = np.abs(np.asarray(values, dtype=np.float64)).reshape(-1, width).sum(axis=0)
            return np.nan_to_num(sizes)
    return None
