"""Scores that the engine does not compute itself."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from ._checks import suggestion
from ._columns import Floats
from ._labels import Labels
from ._resampling import rows_by_weight

# In a metric's name or that of its second parameter, these say that it reads probabilities and not labels.
_PROBABILITIES = re.compile("log_?loss|y_score|prob")
# A rehearsal of classes has at most so many rows, and predicts them this surely.
_REHEARSED_ROWS = 1000
_SURE = 0.9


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

    def __init__(
        self,
        scoring: Any,
        y: NDArray[Any],
        labels: Labels | None,
        threshold: float | None,
        positive_class: Any,
        *,
        seed: int,
    ) -> None:
        self._labels = labels
        self._threshold = threshold
        self._positive_class = positive_class
        self._seed = seed
        if isinstance(scoring, str):
            if scoring not in get_scorer_names():
                raise ValueError(f"unknown scoring `{scoring}`{suggestion(scoring, get_scorer_names())}")
            self.name = scoring
            self._scorer = get_scorer(scoring)
            self._takes_weights = True
            # A scorer that does not suit the target should fail before the search.
            self._rehearse(y, shift=0)
        elif not callable(scoring):
            raise ValueError(f"scoring must be a name or a callable, not {scoring!r}")
        else:
            function = scoring.func if isinstance(scoring, functools.partial) else scoring
            self.name = getattr(function, "__name__", repr(function))
            self._scorer = scoring
            self._takes_weights = _accepts(scoring, "sample_weight")
            if _is_metric(scoring):
                self._adopt_metric(scoring, y)

    def _adopt_metric(self, metric: Callable[..., Any], y: NDArray[Any]) -> None:
        """Makes a scorer of a metric. Its parameters say what it reads, and a trial says which way is better."""
        parameters = inspect.signature(metric).parameters
        second = list(parameters)[1]
        if second == "pred_decision":
            raise ValueError(
                f"{self.name} needs a decision function, and there are only probabilities; "
                'give scoring=make_scorer(metric, response_method="predict_proba") a metric of those'
            )
        reads_probabilities = self._labels is not None and bool(_PROBABILITIES.search(f"{self.name} {second}"))
        given = getattr(metric, "keywords", {})
        keywords = self._label_keywords(reads_probabilities)
        keywords = {key: value for key, value in keywords.items() if key in parameters and key not in given}
        if isinstance(metric, functools.partial) and not metric.args:
            metric = metric.func
            keywords |= given
        method = "predict_proba" if reads_probabilities else "predict"
        self._scorer = make_scorer(metric, response_method=method, **keywords)
        if self._is_lower_better(y):
            self._scorer = make_scorer(metric, response_method=method, greater_is_better=False, **keywords)
            self.name = f"neg_{self.name}"

    def _label_keywords(self, reads_probabilities: bool) -> dict[str, Any]:
        """What a metric may need to be told about the classes."""
        labels = self._labels
        keywords: dict[str, Any] = {}
        if labels is None:
            return keywords
        if len(labels.values) == 2 and (reads_probabilities or self._positive_class is not None):
            keywords["pos_label"] = labels.values[labels.position(self._positive_class)]
        if reads_probabilities:
            # A fold may lack a class.
            keywords["labels"] = labels.classes
        return keywords

    def _is_lower_better(self, y: NDArray[Any]) -> bool:
        if self.name.endswith(("_error", "_loss", "_deviance")):
            return True
        return self._rehearse(y, shift=0) < self._rehearse(y, shift=1)

    def _rehearse(self, y: NDArray[Any], *, shift: int) -> float:
        """The score of right predictions or, with a `shift`, of those that are right for other rows."""
        if self._labels is None:
            target = np.sort(y)
            predictions = np.roll(target, shift * len(y) // 2)
            return self.score(target, predictions.reshape(-1, 1), None)
        count = len(self._labels.values)
        rows = max(count, min(len(y), _REHEARSED_ROWS))
        target = np.resize(np.arange(count), rows)
        one_hot = np.eye(count)[(target + shift) % count]
        return self.score(target, _SURE * one_hot + (1 - _SURE) / count, None)

    def score(self, target: NDArray[Any], predictions: Floats, weights: Floats | None) -> float:
        """Scores the engine's predictions. A scorer that takes no weights gets each row as often as its weight says."""
        if weights is None:
            return self._call(target, predictions)
        if self._takes_weights:
            try:
                return self._call(target, predictions, sample_weight=weights)
            except TypeError as error:
                # Every scorer of scikit-learn's accepts weights, but the metric inside it may not.
                if "sample_weight" not in str(error):
                    raise
                self._takes_weights = False
        rows = rows_by_weight(weights, self._seed)
        return self._call(target[rows], predictions[rows])

    def _call(self, target: NDArray[Any], predictions: Floats, **keywords: Floats) -> float:
        """The scorer's `X` has the right length and no column."""
        estimator: Any
        labels = self._labels
        if labels is None:
            estimator = _Numbers(predictions[:, 0])
            y = target
        else:
            decisions = labels.decide(predictions, self._threshold, self._positive_class)
            estimator = _Classes(decisions, labels.in_class_order(predictions), labels.classes)
            y = labels.values[target]
        with config_context(enable_metadata_routing=False):
            return float(self._scorer(estimator, np.empty((len(y), 0)), y, **keywords))


def _is_metric(function: Callable[..., Any]) -> bool:
    """Whether it takes the truth and the predictions, and not an estimator with `X` and `y`."""
    parameters = inspect.signature(function).parameters
    required = 0
    for parameter in parameters.values():
        is_positional = parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        if is_positional and parameter.default is parameter.empty:
            required += 1
    first = next(iter(parameters), None)
    return first == "y_true" or (required == 2 and first != "estimator")


def _accepts(function: Callable[..., Any], keyword: str) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(parameter.name == keyword or parameter.kind == parameter.VAR_KEYWORD for parameter in parameters)
