"""A fitted model applied to rows in memory, which are a whole table or one partition."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from . import _checks as check
from . import _featsmith as engine
from ._columns import Floats
from ._history import Past, past_of, read_history
from ._inputs import Inputs, with_columns_restored
from ._joining import with_aggregates
from ._results import warn
from ._state import EstimatorState
from ._training import target_column


@dataclass(frozen=True)
class Batch:
    """Rows that have the columns of an estimator's fit. An `output` is the engine's name for what to compute."""

    estimator: EstimatorState
    inputs: Inputs
    past: Past | None

    @classmethod
    def read(cls, estimator: EstimatorState, X: Any, history: Any = None) -> "Batch":
        """Checks the columns of `X` against those of the fit."""
        past = past_of(estimator, history)
        optional = estimator._optional_columns(has_history=past is not None and past.history is not None)
        X = with_columns_restored(X, estimator._fitted_columns.names, optional)
        inputs = Inputs(X)
        validate_data(estimator, inputs.for_validation(), reset=False, skip_check_array=True)
        inputs.check_order(estimator._column_labels)
        return cls(estimator, inputs, past)

    def used_columns(self) -> list[engine.Column]:
        """All the columns that a fit may read."""
        return self._input_columns(self.estimator._fitted_columns.used)

    def columns(self, model: engine.Model, output: str) -> list[engine.Column]:
        """The columns that `output` reads, and then its variables of the history and of related tables."""
        columns = self._with_history(self._input_columns(set(model.needed_columns(output))), model, output)
        return with_aggregates(self.estimator, model, columns, self.inputs.rows, output)

    def _with_history(self, columns: list[engine.Column], model: engine.Model, output: str) -> list[engine.Column]:
        if self.past is None:
            return columns
        if self.past.y is not None:
            has_classes = self.estimator._labels is not None
            columns.append(target_column(model.target_name, self.past.y, has_classes=has_classes))
        earlier = None
        if self.past.history is not None:
            earlier = read_history(self.estimator, model, self.past.history, output)
        columns, warnings = model.recall(columns, self.inputs.rows, earlier, output, self.estimator._threads())
        if self.past.warns:
            warn(*warnings)
        return columns

    def matrix(self, model: engine.Model, output: str, overrides: engine.Overrides | None = None) -> Floats:
        """The values of `output`, with a column for each of its names."""
        return matrix_of(self.estimator, model, self.columns(model, output), self.inputs.rows, output, overrides)

    def transformed(self, overrides: engine.Overrides | None = None) -> Any:
        """The result of `transform`."""
        model, output = self.estimator._transform_source()
        values = self.matrix(model, output, overrides)
        if self.estimator.output != "append":
            return values
        return self.inputs.appended(values, model.output_names(output), self.estimator._output_container())

    def predictions(self) -> Floats:
        """One column of numbers, or a column of probabilities for each of the engine's classes."""
        estimator = self.estimator
        model = estimator._current_model()
        if estimator._learner is None:
            columns = self.columns(model, "prediction")
            predictions, warnings = model.predict(columns, self.inputs.rows, estimator._threads())
            warn(*warnings)
            return predictions
        return wrapped_predictions(estimator, model, self.columns(model, "unblended"), self.inputs.rows)

    def _input_columns(self, needed: set[str]) -> list[engine.Column]:
        fitted = self.estimator._fitted_columns
        return self.inputs.columns(fitted.names, needed, fitted.categorical)


def matrix_of(
    estimator: EstimatorState,
    model: engine.Model,
    columns: list[engine.Column],
    rows: int,
    output: str,
    overrides: engine.Overrides | None = None,
) -> Floats:
    """The values of `output` on so many rows of the engine's columns, with a column for each of its names."""
    by_column = np.empty((len(model.output_names(output)), rows))
    warn(*model.transform(columns, rows, output, overrides, estimator._threads(), by_column.ravel()))
    return by_column.T


def wrapped_predictions(
    estimator: EstimatorState, model: engine.Model, columns: list[engine.Column], rows: int
) -> Floats:
    """Those of a scikit-learn learner, which knows nothing of the readable model or of an exposure."""
    assert estimator._learner is not None
    unblended = matrix_of(estimator, model, columns, rows, "unblended")
    width = len(model.output_names("learner"))
    of_learner = estimator._learner.predictions(estimator.estimator_, unblended[:, :width])
    return model.complete(columns, of_learner, unblended[:, width:])


def reasons_output(estimator: EstimatorState, count: Any, toward: Any, label: Any) -> str:
    """Reasons for a label, or for the usual class, as the engine names that output."""
    if label is None:
        return check.reasons(count, toward, None)
    if estimator._labels is None:
        raise ValueError("a label for reasons needs a model of classes")
    return check.reasons(count, toward, estimator._model.classes.index(estimator._labels.for_engine(label) or ""))


def explanation_order(estimator: EstimatorState, width: int) -> list[int]:
    """The positions of an explanation's columns in the order of `classes_`. Each of several classes has a run."""
    positions = np.arange(width)
    labels = estimator._labels
    if labels is not None and len(labels.classes) > 2:
        by_class = positions.reshape(len(labels.classes), -1)
        positions = labels.in_class_order(by_class.T).T.ravel()
    return [int(position) for position in positions]
