"""`fit` on Dask collections: the search reads a sample, and passes over all partitions do the rest."""

import json
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from . import _checks as check
from ._by_series import BySeries, choose_history
from ._cluster import Clock, Cluster, OutOfTimeError
from ._fitting import FitContext, FittedRows, fit_rows, wrap_learner
from ._inputs import Inputs
from ._joining import aggregates_of_parts, check_collection
from ._options import engine_options
from ._partitions import DRAWN_BY, Partitions
from ._state import EstimatorState
from ._training import Edit, Rows, Training

# Enough that the labels are not taken for the few values of a short table's quantity.
_ROWS_FOR_EACH_LABEL = 30
# It stands for a target that has too many values to be classes.
_ANY_QUANTITY = 0.5


def fit_on_dask(estimator: EstimatorState, rows: Rows, context: FitContext) -> FittedRows:
    """Fits the estimator to Dask collections, and returns the sample that its search read."""
    hooks = context.hooks
    cluster = Cluster(hooks.observer)
    if cluster.client is not None:
        hooks.cluster = cluster
    clock = Clock(check.time_limit("max_time", estimator.max_time))

    if estimator._value_of("related"):
        check_collection(estimator, rows.X)
    by_series = None
    reserve = None
    if estimator._is_dated() and rows.y is not None:
        series = _options_from_columns(estimator, rows.X)["series"]
        by_series = BySeries(Rows(rows.X, rows.y, rows.weights), series, cluster.compute_lengths)
        if clock.left() is not None and rows.groups is None:
            # A shuffle gives nothing until it has read every partition, so the first ones are kept to fall back on.
            reserve = by_series.first_rows(cluster)

    try:
        with cluster.giving_up(None if reserve is None else clock.left(DRAWN_BY)):
            all_rows = rows
            if by_series is not None:
                options = _options_with_history(estimator, rows.X, by_series, cluster, hooks.edit)
                context.history = options["history"]
                all_rows = by_series.with_variables(options)._replace(groups=rows.groups)
            partitions = Partitions(all_rows, cluster, counts=estimator._counts_weights(), seconds=clock.left())
            sample = draw_sample(estimator, rows.X, partitions, context.seed, is_weighable=True)
    except OutOfTimeError:
        assert reserve is not None
        context.history = None
        hooks.spent = clock.spent()
        hooks.unread = reserve.unread
        return fit_rows(estimator, reserve.rows, context)

    if partitions.is_sampled():
        partitions.join = partial(aggregates_of_parts, estimator)
        hooks.parts = partitions
    hooks.spent = clock.spent()
    hooks.unread = partitions.unread
    with partitions.naming_rows():
        return fit_rows(estimator, sample, context)


def draw_sample(estimator: EstimatorState, X: Any, partitions: Partitions, seed: int, *, is_weighable: bool) -> Rows:
    """The sample that suits the estimator's task and learner."""
    if check.gives_splits(estimator.cv) and not hasattr(estimator.cv, "split"):
        raise ValueError("on Dask, cv splits a sample of the rows, so it must be a number or a splitter")
    options = _options_from_columns(estimator, X)
    labels = partitions.count(may_have_classes=not is_regressor(estimator))
    # No row has been read yet, so a table of just the labels must settle the task and the learner.
    y = np.repeat(np.array(labels or [_ANY_QUANTITY], dtype=object), _ROWS_FOR_EACH_LABEL)
    stand_in = Training(Inputs(np.zeros((len(y), 1))), y, None)
    task = estimator._task(stand_in, options)
    learner = wrap_learner(estimator, task, None, seed)
    if learner is not None and learner.weight_parameter is None:
        is_weighable = False
    classes = labels if task == "classification" else None
    return partitions.sample(seed, classes, is_weighable=is_weighable)


def _options_from_columns(estimator: EstimatorState, X: Any) -> dict[str, Any]:
    """The options for a collection of which only the columns are known."""
    stand_in = getattr(X, "_meta_nonempty", np.zeros((1, X.shape[1])))
    return engine_options(estimator, Inputs(stand_in))


def _options_with_history(
    estimator: EstimatorState, X: Any, by_series: BySeries, cluster: Cluster, edit: Edit | None
) -> dict[str, Any]:
    """The options with the history variables, which are chosen on one partition of whole series."""
    options = _options_from_columns(estimator, X)
    part = by_series.largest(cluster)
    training = Training(Inputs(part.X), part.y, part.weights, is_dated=True)
    options["task"] = estimator._task(training, options)
    if edit is not None:
        options["history"] = json.loads(edit.model.history or "null")
        options["method"]["auto"]["fixed_features"] = edit.changes.add
    history = cluster.call("choosing the history", lambda: choose_history(part, options))
    return options | {"history": history}
