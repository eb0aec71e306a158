"""The back end for arrays and frames in memory. `_backend.Backend` says what each function does."""

import numbers
from typing import Any

import numpy as np

from . import _checks as check
from ._batch import Batch, explanation_order, reasons_output
from ._cluster import Cluster
from ._fitting import FittedRows, fit_rows, start_fit
from ._history import Past, training_past
from ._inputs import Inputs, with_columns_restored
from ._state import EstimatorState
from ._training import Edit, Rows
from ._validating import Asked, tally

# From this effort on, the searches of a table in memory are worth sending to an active Dask client.
_CLUSTER_EFFORT = 2


def fit(estimator: EstimatorState, rows: Rows, edit: Edit | None) -> None:
    _fit(estimator, rows, edit, transforms=False)


def fit_transform(estimator: EstimatorState, rows: Rows) -> Any:
    fitted = _fit(estimator, rows, None, transforms=True)
    batch = Batch(estimator, fitted.inputs, training_past(estimator, rows.y))
    return batch.transformed(fitted.overrides)


def _fit(estimator: EstimatorState, rows: Rows, edit: Edit | None, *, transforms: bool) -> FittedRows:
    context = start_fit(estimator, rows, edit, transforms=transforms)
    effort = estimator._value_of("effort")
    if isinstance(effort, numbers.Real) and float(effort) >= _CLUSTER_EFFORT:
        cluster = Cluster(context.hooks.observer)
        if cluster.client is not None:
            context.hooks.cluster = cluster
    return fit_rows(estimator, rows, context)


def transform(estimator: EstimatorState, X: Any, history: Any) -> Any:
    return Batch.read(estimator, X, history).transformed()


def predict(estimator: EstimatorState, X: Any, history: Any) -> Any:
    batch = Batch.read(estimator, X, history)
    if estimator._labels is None:
        return batch.predictions()[:, 0]
    threshold = estimator._value_of("threshold")
    is_learners_own = estimator._learner is not None and estimator._model.learner_share in (None, 1)
    if is_learners_own and threshold is None:
        # Some classifiers, such as SVC, do not always predict their likeliest class.
        x = batch.matrix(estimator._current_model(), "learner")
        return np.ravel(estimator.estimator_.predict(x))
    return estimator._labels.decide(batch.predictions(), threshold, estimator._value_of("positive_class"))


def predict_proba(estimator: EstimatorState, X: Any, history: Any) -> Any:
    probabilities = Batch.read(estimator, X, history).predictions()
    assert estimator._labels is not None
    return estimator._labels.in_class_order(probabilities)


def predict_interval(estimator: EstimatorState, X: Any, coverage: float, history: Any) -> Any:
    model = estimator._current_model()
    output = check.interval(coverage)
    # A model that has no intervals says so here, before the rows are judged.
    model.output_names(output)
    bounds = Batch.read(estimator, X, history).matrix(model, output)
    return np.ascontiguousarray(bounds)


def explain(estimator: EstimatorState, X: Any, by: str, history: Any) -> Any:
    model = estimator._current_model()
    output = check.explanation(by)
    names = model.output_names(output)
    batch = Batch.read(estimator, X, history)
    values = batch.matrix(model, output)
    columns = {names[position]: values[:, position] for position in explanation_order(estimator, len(names))}
    return batch.inputs.same_kind(columns)


def reasons(estimator: EstimatorState, X: Any, n: int, toward: str, label: Any, history: Any) -> Any:
    model = estimator._current_model()
    output = reasons_output(estimator, n, toward, label)
    names = model.output_names(output)
    batch = Batch.read(estimator, X, history)
    reason_names = np.array([*model.reason_names(), None], dtype=object)
    values = batch.matrix(model, output)
    columns: dict[str, Any] = dict(zip(names, values.T, strict=True))
    # A reason or a token comes as its position, or as NaN where there is none.
    for name in (name for name in names if not name.endswith("_effect")):
        positions = np.nan_to_num(columns[name], nan=-1).astype(int)
        columns[name] = reason_names[positions]
    return batch.inputs.same_kind(columns)


def predict_points(estimator: EstimatorState, X: Any, history: Any) -> Any:
    model = estimator._current_model()
    # A model that has no points says so here, before the rows are judged.
    model.output_names("points")
    return Batch.read(estimator, X, history).matrix(model, "points")[:, 0].astype(np.int64)


def tallies(estimator: EstimatorState, rows: Rows, asked: Asked, history: Any) -> list[bytes]:
    return [tally(estimator, rows, asked, history)]


def predict_for_scoring(estimator: EstimatorState, rows: Rows, past: Past | None) -> tuple[Any, Any, Any]:
    if past is not None:
        past = Past(past.history, rows.y)
    return predict(estimator, rows.X, past), rows.y, rows.weights


def prepare_for_refit(estimator: EstimatorState, X: Any) -> Any:
    X = with_columns_restored(X, estimator._fitted_columns.names, estimator._optional_columns())
    if not (hasattr(estimator, "feature_names_in_") and Inputs(X).is_named):
        # Without names, only their positions say which columns these are.
        Batch.read(estimator, X)
    return X


def rows_for_resizing(estimator: EstimatorState, rows: Rows) -> Rows:
    return rows
