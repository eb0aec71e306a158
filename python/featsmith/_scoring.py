"""Scores that the engine does not compute itself."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from ._columns import Floats
from ._labels import Labels
from ._parameters import suggestion
from ._results import warn


class _Numbers(RegressorMixin, BaseEstimator):
    """Stands in for a fitted regressor, since a scorer wants one and the engine only has its predictions."""

    def __init__(self, predictions: NDArray[Any]) -> None:
        self.predictions = predictions

    def predict(self, X: Any) -> NDArray[Any]:
        return self.predictions

    def predict_proba(self, X: Any) -> Floats:
        raise ValueError("this scoring needs class probabilities, which a regression does not have")


class _Classes(ClassifierMixin, BaseEstimator):
    """Stands in for a fitted classifier."""

    def __init__(self, predictions: NDArray[Any], probabilities: Floats, classes: NDArray[Any]) -> None:
        self.predictions = predictions
        self.probabilities = probabilities
        self.classes_ = classes

    def predict(self, X: Any) -> NDArray[Any]:
        return self.predictions

    def predict_proba(self, X: Any) -> Floats:
        return self.probabilities


class Scorer:
    """A scorer's name, a scorer `(estimator, X, y)`, or a metric `(y_true, y_pred)`, applied to held-out rows."""

    def __init__(self, scoring: Any, labels: Labels | None, threshold: float | None, positive_class: Any) -> None:
        if isinstance(scoring, str):
            if scoring not in get_scorer_names():
                raise ValueError(f"unknown scoring `{scoring}`{suggestion(scoring, get_scorer_names())}")
            self.name, self._scorer = scoring, get_scorer(scoring)
        elif not callable(scoring):
            raise ValueError(f"scoring must be a name or a callable, not {scoring!r}")
        else:
            self.name, self._scorer = getattr(scoring, "__name__", repr(scoring)), scoring
            if _required_arguments(scoring) == 2:
                # scikit-learn's own convention tells which metrics are better when lower.
                is_loss = self.name.endswith(("_error", "_loss", "_deviance"))
                self._scorer = make_scorer(scoring, greater_is_better=not is_loss)
                self.name = f"neg_{self.name}" if is_loss else self.name
        self._takes_weights = _accepts(scoring if callable(scoring) else self._scorer, "sample_weight")
        self._labels = labels
        self._decision = (threshold, positive_class)
        self._has_warned = False

    def rehearse(self, y: NDArray[Any]) -> None:
        """Scores perfect predictions, so that a scorer that does not suit the target fails before the search."""
        if self._labels is None:
            self.score(y, y.reshape(-1, 1), None)
        else:
            classes = np.arange(len(self._labels.values))
            self.score(classes, np.eye(len(classes)), None)

    def score(self, target: NDArray[Any], predictions: Floats, weights: Floats | None) -> float:
        """Scores the engine's predictions. The scorer's `X` has the right length and no column."""
        estimator: Any
        if (labels := self._labels) is None:
            estimator, y = _Numbers(predictions[:, 0]), target
        else:
            estimator = _Classes(
                labels.decide(predictions, *self._decision), labels.sorted(predictions), labels.classes
            )
            y = labels.values[target]
        X = np.empty((len(y), 0))
        with config_context(enable_metadata_routing=False):
            if weights is not None and self._takes_weights:
                try:
                    return float(self._scorer(estimator, X, y, sample_weight=weights))
                except TypeError as error:
                    # Every scorer of scikit-learn's accepts weights, but the metric inside it may not.
                    if "sample_weight" not in str(error):
                        raise
                    self._takes_weights = False
            if weights is not None and not self._has_warned:
                self._has_warned = True
                warn(f"the scorer {self.name} takes no sample_weight, so the scores are not weighted")
            return float(self._scorer(estimator, X, y))


def _required_arguments(function: Callable[..., Any]) -> int:
    parameters = inspect.signature(function).parameters.values()
    return sum(one.default is one.empty and one.kind <= one.POSITIONAL_OR_KEYWORD for one in parameters)


def _accepts(function: Callable[..., Any], keyword: str) -> bool:
    return any(
        one.name == keyword or one.kind == one.VAR_KEYWORD for one in inspect.signature(function).parameters.values()
    )
