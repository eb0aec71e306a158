"""What the estimators that keep their learner share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from . import _parameters as check
from ._base import Base
from ._blocks import is_dask
from ._columns import Floats
from ._inputs import Inputs
from ._lazy import gathered
from ._learner import offers
from ._results import warn


class Predictor(Base):
    """An estimator that keeps its learner."""

    def predict(self, X: Any) -> Any:
        """The predicted number or label of each row. A warning counts the rows whose features were clamped."""
        if is_dask(X):
            return self._lazily("predict", X)
        inputs, threshold = self._inputs(X), self._common("threshold")
        if self._labels is None:
            return self._predictions(inputs)[:, 0]
        if self._learner is not None and threshold is None:
            # Some classifiers, such as SVC, do not always predict their likeliest class.
            return np.ravel(self.estimator_.predict(self._matrix(self._current(), inputs, "learner", None)))
        return self._labels.decide(self._predictions(inputs), threshold, self._common("positive_class"))

    def _score(self, metric: Callable[..., Any], X: Any, y: Any, sample_weight: Any) -> float:
        check_is_fitted(self)
        predicted, y, weights = (
            gathered(self, X, y, sample_weight) if is_dask(X) else (self.predict(X), y, sample_weight)
        )
        return float(metric(y, predicted, sample_weight=weights))

    def _has_probabilities(self) -> bool:
        return self._wrapped() is None or offers(self._wrapped(), "predict_proba")

    def _probabilities(self, X: Any) -> Any:
        if is_dask(X):
            return self._lazily("predict_proba", X)
        probabilities = self._predictions(self._inputs(X))
        assert self._labels is not None
        return self._labels.sorted(probabilities)

    def _predictions(self, inputs: Inputs) -> Floats:
        """One column of numbers, or a column of probabilities for each of the engine's classes."""
        model = self._current()
        if self._learner is not None:
            values = self._learner.predictions(self.estimator_, self._matrix(model, inputs, "learner", None))
            if self._labels is None:
                model.complete(self._columns(model, inputs, "prediction"), values[:, 0])
            return values
        columns = self._columns(model, inputs, "prediction")
        predictions, oddities = model.predict(columns, inputs.rows, check.threads(self.n_jobs))
        warn(*oddities)
        return predictions
