"""`fit` on Dask collections: the search reads a sample, and passes over all partitions do the rest."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import is_regressor

from . import _featsmith as engine
from . import _parameters as check
from ._by_series import BySeries, history_of
from ._cluster import Clock, Cluster, OutOfTimeError
from ._inputs import Inputs
from ._partitions import DRAWN_BY, Part, Partitions
from ._training import Hooks, Training

if TYPE_CHECKING:
    from ._base import Base

Rows = tuple[Any, Any, Any]

# Enough that the labels are not taken for the few values of a short table's quantity.
_ROWS_FOR_EACH_LABEL = 30


def fit_on_dask(
    estimator: "Base", rows: Rows, groups: Any, cluster: Cluster, seed: int, hooks: Hooks
) -> tuple[Inputs, engine.Overrides]:
    """Fits the estimator to `rows`, which are `X`, `y` and the weights."""
    X, clock = rows[0], Clock(estimator._max_time())
    by_series = reserve = None
    if estimator._is_dated() and rows[1] is not None:
        by_series = BySeries(*rows, _outline_options(estimator, X)["series"], cluster.counted)
        # A shuffle gives nothing until it has read every partition, so the first ones are kept to fall back on.
        reserve = None if clock.left() is None or groups is not None else by_series.first_rows(cluster)
    try:
        with cluster.giving_up(None if reserve is None else clock.left(DRAWN_BY)):
            rows = rows if by_series is None else _with_history(estimator, X, by_series, cluster, hooks)
            partitions = Partitions(*rows, groups, cluster, counts=estimator._has_counts(), seconds=clock.left())
            sample = sample_for(estimator, X, partitions, seed, is_weighable=True)
    except OutOfTimeError:
        assert reserve is not None
        hooks.history, hooks.spent, hooks.unread = None, clock.spent(), reserve[1]
        return estimator._fit_rows(*reserve[0], None, seed=seed, hooks=hooks)
    hooks.parts = partitions if partitions.is_sampled() else None
    hooks.spent, hooks.unread = clock.spent(), partitions.unread
    with partitions.naming_rows():
        return estimator._fit_rows(*sample, seed=seed, hooks=hooks)


def sample_for(estimator: "Base", X: Any, partitions: Partitions, seed: int, *, is_weighable: bool) -> Part:
    """The sample that suits the estimator's task and learner."""
    cv = estimator.cv
    if check.gives_splits(cv) and not hasattr(cv, "split"):
        raise ValueError("on Dask, cv splits a sample of the rows, so it must be a number or a splitter")
    options = {"seed": seed, **_outline_options(estimator, X)}
    labels = partitions.count(may_have_classes=not is_regressor(estimator))
    # No row has been read yet, so a table of just the labels must settle the task and the learner.
    y = np.repeat(np.array(labels or [0.5], dtype=object), _ROWS_FOR_EACH_LABEL)
    outline = Training(Inputs(np.zeros((len(y), 1))), y, None)
    options["task"] = estimator._task(outline, options)
    if estimator._wrapped() is not None:
        learner = estimator._wrap_learner(options, None)
        is_weighable &= learner is not None and learner.weight_parameter is not None
    classes = labels if options["task"] == "classification" else None
    return partitions.sample(seed, classes, is_weighable=is_weighable)


def _outline_options(estimator: "Base", X: Any) -> dict[str, Any]:
    """The options for a collection of which only the columns are known."""
    return estimator._options(Inputs(getattr(X, "_meta_nonempty", np.zeros((1, X.shape[1])))))


def _with_history(estimator: "Base", X: Any, by_series: BySeries, cluster: Cluster, hooks: Hooks) -> Rows:
    """The collections with the history variables, which are chosen on one partition of whole series."""
    options, (x, y, weights) = _outline_options(estimator, X), by_series.largest(cluster)
    options["task"] = estimator._task(Training(Inputs(x), y, weights, is_dated=True), options)
    if hooks.edit is not None:
        options["history"] = json.loads(hooks.edit[0].history or "null")
        options["method"]["auto"]["fixed_features"] = hooks.edit[2]
    is_linear = estimator._common("estimator") in (None, "linear", "lasso")
    hooks.history = cluster.call("choosing the history", lambda: history_of(x, y, weights, options, is_linear))
    return by_series.with_variables(options | {"history": hooks.history})
