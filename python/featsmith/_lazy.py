"""`predict`, `transform` and their like on a Dask collection, one partition at a time."""

import copy
import uuid
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn import config_context

from . import _featsmith as engine
from ._batch import Batch
from ._blocks import aligned, computed, in_row_blocks, is_dask_array, is_pandas, joined
from ._by_series import BySeries
from ._history import Past
from ._inputs import restorable_columns
from ._joining import aggregates_of_parts, reads_related
from ._state import EstimatorState
from ._training import Rows
from ._validating import Asked, tally


class PartitionCall:
    """An estimator's method as a function of one partition of `X`, which may have no rows.

    It carries the estimator, since in Dask 2025.1 `map_partitions` cannot take a delayed one. A result of two
    dimensions has the columns `names`, and as an array this `dtype`.
    """

    def __init__(
        self,
        estimator: EstimatorState,
        X: Any,
        method: str,
        *,
        names: list[Any] | None = None,
        arguments: dict[str, Any] | None = None,
        dtype: type = np.float64,
    ) -> None:
        # A copy, since a graph must not change with a later `set_params`.
        self.estimator = copy.copy(estimator)
        # The scheduler already runs partitions side by side.
        self.estimator.n_jobs = 1
        self.estimator._container = None if is_dask_array(X) else "pandas"
        if estimator._value_of("related") is not None:
            # A task gets its aggregates, and no related rows.
            self.estimator.related = None
            self.estimator._aggregates = []
        self.method = method
        self.names = names
        self.arguments = arguments or {}
        self.dtype = dtype
        # Dask names the tasks by these two.
        self.__name__ = method
        self._token = uuid.uuid4().hex

    @classmethod
    def of_transform(cls, estimator: EstimatorState, X: Any) -> "PartitionCall":
        return cls(estimator, X, "transform", names=list(estimator.get_feature_names_out()))

    def __dask_tokenize__(self) -> str:
        return self._token

    def with_past(self, past: Past) -> "PartitionCall":
        """The same call, for a partition that has this past."""
        call = copy.copy(self)
        call.arguments = self.arguments | {"history": past}
        return call

    def with_aggregates(self, columns: list[engine.Column]) -> "PartitionCall":
        """The same call, for a partition that has these variables of related tables."""
        call = copy.copy(self)
        call.estimator = copy.copy(self.estimator)
        call.estimator._aggregates = columns
        return call

    def values(self, block: Any) -> Any:
        """What the method itself gives."""
        if len(block):
            with config_context(transform_output="default"):
                return getattr(self.estimator, self.method)(block, **self.arguments)
        if self.method == "predict_points":
            return np.empty(0, np.int64)
        if self.names is None:
            has_classes = hasattr(self.estimator, "classes_")
            return np.empty(0, self.estimator.classes_.dtype if has_classes else np.float64)
        if self._appends() and block.dtype.kind not in "biuf":
            return np.empty((0, len(self.names)), object)
        return np.empty((0, len(self.names)), self.dtype)

    def __call__(self, part: Any) -> Any:
        """The result for a pandas frame, as a frame or series with its index."""
        import pandas as pd

        names = self.names
        if not len(part):
            # Partitions without rows must still have the columns that were fitted.
            Batch.read(self.estimator, part)
            if names is not None and self._appends():
                width = part.shape[1]
                features = dict.fromkeys(names[width:], np.zeros(0))
                return part.set_axis(names[:width], axis=1).assign(**features)
            if names is not None and self.method == "reasons":
                effect_dtypes = dict.fromkeys(names[1::2], np.float64)
                return pd.DataFrame(columns=names, index=part.index).astype(effect_dtypes)
        values = self.values(part)
        if self.method == "predict_points":
            return pd.Series(values, part.index, name="points")
        if names is None:
            # Dask takes the type from a partition without rows, where objects do not show that they are text.
            dtype = "string" if self._predicts_text() else None
            return pd.Series(values, part.index, dtype, name="prediction")
        if isinstance(values, pd.DataFrame):
            return values
        return pd.DataFrame(values, part.index, names)

    def like(self, part: Any) -> Any:
        """The result as a frame for a frame, and as an array for an array."""
        return self(part) if is_pandas(part) else self.values(part)

    def _appends(self) -> bool:
        return self.method == "transform" and self.estimator.output == "append"

    def _predicts_text(self) -> bool:
        return hasattr(self.estimator, "classes_") and all(isinstance(label, str) for label in self.estimator.classes_)


def mapped(estimator: EstimatorState, call: PartitionCall, X: Any, past: Past | None) -> Any:
    """The call on each partition: an Array for an Array, and for a DataFrame a DataFrame or Series with its index."""
    X = with_optional_columns(estimator, X, has_history=past is not None and past.history is not None)
    expected = estimator.n_features_in_
    if X.ndim != 2 or X.shape[1] != expected:
        name = type(estimator).__name__
        raise ValueError(f"X has {X.shape[-1]} features, but {name} is expecting {expected} as input")
    if reads_related(estimator, X):
        import dask.dataframe as dd

        parts = X.to_delayed()
        tasks = [own(part) for own, part in zip(calls_of_parts(estimator, call, X, parts), parts, strict=True)]
        return dd.from_delayed(tasks, meta=call(X._meta), divisions=X.divisions, verify_meta=False)
    if past is not None:
        by_series = BySeries(Rows(X, past.y), estimator._model.series or [])
        return by_series.mapped(partial(_with_history, call, past.warns), past.history, call(X._meta))
    if is_dask_array(X):
        return _mapped_over_array(call, X)
    return X.map_partitions(call, meta=call(X._meta), enforce_metadata=False)


def calls_of_parts(estimator: EstimatorState, call: PartitionCall, X: Any, parts: list[Any]) -> list[Any]:
    """For each delayed partition of `X`, the delayed call that has any variables of related tables on its rows."""
    from dask import delayed

    shared_call = delayed(call, traverse=False)
    if not reads_related(estimator, X):
        return [shared_call] * len(parts)
    return [shared_call.with_aggregates(columns) for columns in aggregates_of_parts(estimator, parts)]


def _mapped_over_array(call: PartitionCall, X: Any) -> Any:
    from dask import delayed

    X = in_row_blocks(X)
    meta = call.values(np.empty((0, X.shape[1]), X.dtype))
    shared_call = delayed(call, traverse=False)
    if call.names is None:
        return X.map_blocks(_of_array, shared_call, meta=meta, dtype=meta.dtype, drop_axis=1)
    return X.map_blocks(_of_array, shared_call, meta=meta, dtype=meta.dtype, chunks=(X.chunks[0], len(call.names)))


def with_optional_columns(estimator: EstimatorState, X: Any, *, has_history: bool = False) -> Any:
    """A Dask DataFrame with an empty column for each optional one that it lacks."""
    if not nw.dependencies.is_dask_dataframe(X):
        return X
    fitted = estimator._fitted_columns.names
    absent = restorable_columns(list(X.columns), fitted, estimator._optional_columns(has_history=has_history))
    if not absent:
        return X
    return X.assign(**dict.fromkeys(absent, np.nan))[fitted]


def gathered_predictions(estimator: EstimatorState, rows: Rows, past: Past | None) -> tuple[Any, Any, Any]:
    """The predictions, the target and the weights in memory, row by row."""
    from dask import delayed

    call = PartitionCall(estimator, rows.X, "predict")
    if past is None or reads_related(estimator, rows.X):
        parts = aligned(rows)
        calls = calls_of_parts(estimator, call, rows.X, [part.X for part in parts])
        tasks = [delayed(_predicted)(part, own) for part, own in zip(parts, calls, strict=True)]
    else:
        by_series = BySeries(rows, estimator._model.series or [])
        tasks = by_series.each(partial(_predicted_with_history, call), past.history)
    predictions, targets, weights = zip(*computed(tasks), strict=True)
    return joined(predictions), joined(targets), joined(weights)


def gathered_tallies(estimator: EstimatorState, rows: Rows, asked: Asked, past: Past | None) -> list[bytes]:
    """What `validate` keeps of each partition."""
    from dask import delayed

    call = PartitionCall(estimator, rows.X, "validate")
    if past is None or reads_related(estimator, rows.X):
        parts = aligned(rows)
        calls = calls_of_parts(estimator, call, rows.X, [part.X for part in parts])
        shared = delayed(asked, traverse=False)
        tasks = [delayed(_tallied)(own, shared, part, None) for part, own in zip(parts, calls, strict=True)]
    elif rows.groups is None:
        tasks = BySeries(rows, estimator._model.series or []).each(partial(_tallied, call, asked), past.history)
    else:
        raise ValueError("on Dask with a time, compare must be the name of a column of X")
    return [part for part in computed(tasks) if part is not None]


def _tallied(call: PartitionCall, asked: Asked, part: Rows, history: Any) -> bytes | None:
    return tally(call.estimator, part, asked, history) if len(part.X) else None


def _of_array(block: Any, call: PartitionCall) -> Any:
    return call.values(block)


def _with_history(call: PartitionCall, warns: bool, part: Rows, history: Any) -> Any:
    call = call.with_past(Past(history, part.y, warns))
    return call(part.X)


def _predicted(part: Rows, call: PartitionCall) -> tuple[Any, Any, Any]:
    return call.values(part.X), part.y, part.weights


def _predicted_with_history(call: PartitionCall, part: Rows, history: Any) -> tuple[Any, Any, Any]:
    return _predicted(part, call.with_past(Past(history, part.y)))
