"""The back end for Dask collections. `_backend.Backend` says what each function does."""

from typing import Any

import numpy as np

from . import _checks as check
from ._batch import explanation_order, reasons_output
from ._cluster import Cluster
from ._cross_fitting import cross_fitted
from ._dask_fit import draw_sample, fit_on_dask
from ._fitting import start_fit
from ._history import Past, past_of, training_past
from ._lazy import PartitionCall, gathered_predictions, gathered_tallies, mapped, with_optional_columns
from ._partitions import Partitions
from ._progress import Observer
from ._state import EstimatorState
from ._training import Edit, Rows
from ._validating import Asked


def fit(estimator: EstimatorState, rows: Rows, edit: Edit | None) -> None:
    context = start_fit(estimator, rows, edit, transforms=False)
    fit_on_dask(estimator, rows, context)


def fit_transform(estimator: EstimatorState, rows: Rows) -> Any:
    context = start_fit(estimator, rows, None, transforms=True)
    fitted = fit_on_dask(estimator, rows, context)
    if len(fitted.overrides) == 0:
        return transform(estimator, rows.X, training_past(estimator, rows.y))
    _refuse_container(estimator)
    return cross_fitted(estimator, rows)


def transform(estimator: EstimatorState, X: Any, history: Any) -> Any:
    _refuse_container(estimator)
    past = past_of(estimator, history)
    return mapped(estimator, PartitionCall.of_transform(estimator, X), X, past)


def _refuse_container(estimator: EstimatorState) -> None:
    if estimator._output_container() != "default":
        raise ValueError("set_output would gather the Dask collection; without it, a Dask DataFrame gives another")


def predict(estimator: EstimatorState, X: Any, history: Any) -> Any:
    past = past_of(estimator, history)
    return mapped(estimator, PartitionCall(estimator, X, "predict"), X, past)


def predict_proba(estimator: EstimatorState, X: Any, history: Any) -> Any:
    past = past_of(estimator, history)
    call = PartitionCall(estimator, X, "predict_proba", names=list(estimator.classes_))
    return mapped(estimator, call, X, past)


def predict_interval(estimator: EstimatorState, X: Any, coverage: float, history: Any) -> Any:
    names = estimator._current_model().output_names(check.interval(coverage))
    call = PartitionCall(estimator, X, "predict_interval", names=names, arguments={"coverage": coverage})
    return mapped(estimator, call, X, past_of(estimator, history))


def explain(estimator: EstimatorState, X: Any, by: str, history: Any) -> Any:
    engine_names = estimator._current_model().output_names(check.explanation(by))
    names = [engine_names[position] for position in explanation_order(estimator, len(engine_names))]
    call = PartitionCall(estimator, X, "explain", names=names, arguments={"by": by})
    return mapped(estimator, call, X, past_of(estimator, history))


def reasons(estimator: EstimatorState, X: Any, n: int, toward: str, label: Any, history: Any) -> Any:
    names = estimator._current_model().output_names(reasons_output(estimator, n, toward, label))
    arguments = {"n": n, "toward": toward, "label": label}
    call = PartitionCall(estimator, X, "reasons", names=names, arguments=arguments, dtype=object)
    return mapped(estimator, call, X, past_of(estimator, history))


def predict_points(estimator: EstimatorState, X: Any, history: Any) -> Any:
    estimator._current_model().output_names("points")
    return mapped(estimator, PartitionCall(estimator, X, "predict_points"), X, past_of(estimator, history))


def tallies(estimator: EstimatorState, rows: Rows, asked: Asked, history: Any) -> list[bytes]:
    return gathered_tallies(estimator, rows, asked, past_of(estimator, history))


def predict_for_scoring(estimator: EstimatorState, rows: Rows, past: Past | None) -> tuple[Any, Any, Any]:
    return gathered_predictions(estimator, rows, past)


def prepare_for_refit(estimator: EstimatorState, X: Any) -> Any:
    return with_optional_columns(estimator, X)


def rows_for_resizing(estimator: EstimatorState, rows: Rows) -> Rows:
    if estimator._is_dated():
        raise ValueError("with a time, with_size needs its rows in memory; compute some whole series first")
    cluster = Cluster(Observer(verbose=False))
    counts = estimator._counts_weights()
    partitions = Partitions(rows, cluster, counts=counts, seconds=None)
    sample = draw_sample(estimator, rows.X, partitions, estimator.seed_, is_weighable=not counts)
    if partitions.thinning is None:
        return sample
    weights = 1.0 if sample.weights is None else sample.weights
    return sample._replace(weights=np.multiply(weights, partitions.thinning))
