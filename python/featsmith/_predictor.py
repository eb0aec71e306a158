"""What the estimators that keep their learner share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from ._base import Base
from ._blocks import is_dask
from ._columns import Floats, from_array
from ._history import Known
from ._inputs import Inputs, as_array
from ._lazy import gathered
from ._learner import offers
from ._results import warn
from ._training import checked_weights


class Predictor(Base):
    """An estimator that keeps its learner."""

    def predict(self, X: Any) -> Any:
        """The predicted number or label of each row. A warning counts the rows whose features were clamped."""
        return self._predict(X, None)

    def _predict(self, X: Any, history: Any) -> Any:
        if is_dask(X):
            return self._lazily("predict", X, history)
        inputs, threshold = self._inputs(X, history), self._common("threshold")
        if self._labels is None:
            return self._predictions(inputs)[:, 0]
        if self._learner is not None and threshold is None:
            # Some classifiers, such as SVC, do not always predict their likeliest class.
            return np.ravel(self.estimator_.predict(self._matrix(self._current(), inputs, "learner", None)))
        return self._labels.decide(self._predictions(inputs), threshold, self._common("positive_class"))

    def _score(self, metric: Callable[..., Any], X: Any, y: Any, sample_weight: Any, history: Any = None) -> float:
        known = self._known(history)
        if is_dask(X):
            predicted, y, weights = gathered(self, X, y, sample_weight, known)
        else:
            predicted, weights = self._predict(X, known and Known(history, y)), sample_weight
        if known is not None:
            # A row without a target only served as history.
            y = column_or_1d(as_array(y))
            is_scored = ~from_array("y", y).gaps()
            y, predicted = np.array(y[is_scored].tolist()), predicted[is_scored]
            weights = None if weights is None else checked_weights(weights, len(is_scored))[is_scored]
        return float(metric(y, predicted, sample_weight=weights))

    def _has_probabilities(self) -> bool:
        return self._wrapped() is None or offers(self._wrapped(), "predict_proba")

    def _probabilities(self, X: Any, history: Any = None) -> Any:
        if is_dask(X):
            return self._lazily("predict_proba", X, history)
        probabilities = self._predictions(self._inputs(X, history))
        assert self._labels is not None
        return self._labels.sorted(probabilities)

    def _predictions(self, inputs: Inputs) -> Floats:
        """One column of numbers, or a column of probabilities for each of the engine's classes."""
        model = self._current()
        if self._learner is not None:
            values = self._learner.predictions(self.estimator_, self._matrix(model, inputs, "learner", None))
            if self._labels is None:
                adjustments = inputs.columns(self._names, set(model.needed_columns("prediction")), self._categorical)
                model.complete(adjustments, values[:, 0])
            return values
        columns = self._columns(model, inputs, "prediction")
        predictions, oddities = model.predict(columns, inputs.rows, self._threads())
        warn(*oddities)
        return predictions
