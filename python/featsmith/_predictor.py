"""`predict` and `score`, for the estimators that keep their learner."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from ._backend import backend_for
from ._base import Base
from ._columns import from_array
from ._history import past_of
from ._inputs import as_array
from ._training import Rows, checked_weights


class Predictor(Base):
    """An estimator that keeps its learner."""

    def predict(self, X: Any) -> Any:
        """The predicted number or label of each row. A warning counts the rows whose features were clamped."""
        return backend_for(X).predict(self, X, None)

    def _score(self, metric: Callable[..., Any], X: Any, y: Any, sample_weight: Any, history: Any = None) -> float:
        past = past_of(self, history)
        predicted, y, weights = backend_for(X).predict_for_scoring(self, Rows(X, y, sample_weight), past)
        if past is not None:
            # A row without a target only served as history.
            y = column_or_1d(as_array(y))
            has_target = ~from_array("y", y).gaps()
            y = np.array(y[has_target].tolist())
            predicted = predicted[has_target]
            if weights is not None:
                weights = checked_weights(weights, len(has_target))[has_target]
        return float(metric(y, predicted, sample_weight=weights))
