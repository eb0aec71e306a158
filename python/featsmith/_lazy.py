"""`predict`, `transform` and their like on a Dask collection, one partition at a time."""

import copy
import uuid
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context

from ._blocks import aligned, computed, in_row_blocks, joined
from ._by_series import BySeries
from ._history import Known


def lazily(estimator: Any, method: str, X: Any, known: Known | None) -> Any:
    """An Array for an Array. For a DataFrame, a DataFrame or Series with its index."""
    own = for_tasks(estimator, X)
    return _mapped(_Call(own, method, {}, _names(own, method), None), X, known)


def mapped(
    estimator: Any, method: str, X: Any, known: Known | None, names: list[str], dtype: Any, **arguments: Any
) -> Any:
    """The same for a method with `arguments` whose columns have these `names`, and in an array this `dtype`."""
    return _mapped(_Call(for_tasks(estimator, X), method, arguments, names, dtype), X, known)


def _mapped(call: "_Call", X: Any, known: Known | None) -> Any:
    from dask import delayed

    X = call.estimator._with_ignored(X)
    if X.ndim != 2 or X.shape[1] != (expected := call.estimator.n_features_in_):
        name = type(call.estimator).__name__
        raise ValueError(f"X has {X.shape[-1]} features, but {name} is expecting {expected} as input")
    if known is not None:
        by_series = BySeries(X, known.y, None, call.estimator._model.series)
        return by_series.mapped(partial(_with_history, call, known.warns), known.history, call(X._meta))
    if not hasattr(X, "rechunk"):
        return X.map_partitions(call, meta=call(X._meta), enforce_metadata=False)
    X = in_row_blocks(X)
    meta = _of_array(np.empty((0, X.shape[1]), X.dtype), call)
    shape = {"drop_axis": 1} if call.names is None else {"chunks": (X.chunks[0], len(call.names))}
    return X.map_blocks(_of_array, delayed(call, traverse=False), meta=meta, dtype=meta.dtype, **shape)


class _Call:
    """A method as a function of a partition. In Dask 2025.1, `map_partitions` cannot take a delayed estimator."""

    def __init__(
        self, estimator: Any, method: str, arguments: dict[str, Any], names: list[Any] | None, dtype: Any
    ) -> None:
        self.estimator, self.__name__, self.arguments, self.names = estimator, method, arguments, names
        self.dtype, self._token = dtype, uuid.uuid4().hex

    def __call__(self, part: Any) -> Any:
        return _of_frame(part, self)

    def __dask_tokenize__(self) -> str:
        return self._token


def _with_history(call: _Call, warns: bool, x: Any, y: Any, _: Any, history: Any) -> Any:
    own = copy.copy(call)
    own.arguments = call.arguments | {"history": Known(history, y, warns)}
    return own(x)


def _predicted_with_history(estimator: Any, x: Any, y: Any, weights: Any, history: Any) -> tuple[Any, Any, Any]:
    return _of_array(x, _Call(estimator, "predict", {"history": Known(history, y)}, None, None)), y, weights


def gathered(estimator: Any, X: Any, y: Any, sample_weight: Any, known: Known | None) -> tuple[Any, ...]:
    """The predictions, the target and the weights in memory, row by row."""
    from dask import delayed

    own = for_tasks(estimator, X)
    if known is not None:
        by_series = BySeries(X, y, sample_weight, estimator._model.series)
        tasks = by_series.each(partial(_predicted_with_history, own), known.history)
    else:
        shared = delayed(own, traverse=False)
        parts = aligned(X, {"y": y, "sample_weight": sample_weight})
        tasks = [delayed(_predicted)(part, shared) for part in parts]
    return tuple(map(joined, zip(*computed(tasks), strict=True)))


def _predicted(part: tuple[Any, Any, Any], estimator: Any) -> tuple[Any, Any, Any]:
    x, y, weights = part
    return _of_array(x, _Call(estimator, "predict", {}, None, None)), y, weights


def transformed(estimator: Any, part: Any) -> Any:
    """One partition, which may have no rows, transformed by an estimator from `for_tasks`."""
    call = _Call(estimator, "transform", {}, _names(estimator, "transform"), None)
    return _of_frame(part, call) if hasattr(part, "iloc") else _of_array(part, call)


def for_tasks(estimator: Any, X: Any) -> Any:
    """A copy of the estimator for the tasks on the partitions of `X`."""
    own = copy.copy(estimator)
    # The scheduler runs partitions side by side, and one graph must not change with a later `set_params`.
    own.n_jobs, own._container = 1, None if hasattr(X, "rechunk") else "pandas"
    return own


def _names(estimator: Any, method: str) -> list[Any] | None:
    """The columns of the result, if it has two dimensions."""
    if method == "predict":
        return None
    return list(estimator.get_feature_names_out() if method == "transform" else estimator.classes_)


def _of_array(block: Any, call: _Call) -> Any:
    estimator, method, names = call.estimator, call.__name__, call.names
    if len(block):
        with config_context(transform_output="default"):
            return getattr(estimator, method)(block, **call.arguments)
    if names is None:
        return np.empty(0, getattr(estimator, "classes_", np.zeros(0)).dtype)
    is_appended = method == "transform" and estimator.output == "append"
    return np.empty(
        (0, len(names)), object if is_appended and block.dtype.kind not in "biuf" else call.dtype or np.float64
    )


def _of_frame(part: Any, call: _Call) -> Any:
    import pandas as pd

    estimator, method, names = call.estimator, call.__name__, call.names
    if not len(part):
        # Partitions without rows must still have the columns that were fitted.
        estimator._inputs(part)
        if method == "transform" and estimator.output == "append" and names is not None:
            added = dict.fromkeys(names[part.shape[1] :], np.zeros(0))
            return part.set_axis(names[: part.shape[1]], axis=1).assign(**added)
        if method == "reasons" and names is not None:
            return pd.DataFrame(columns=names, index=part.index).astype(dict.fromkeys(names[1::2], np.float64))
    values = _of_array(part, call)
    if names is None:
        # Dask takes the type from a partition without rows, where objects do not show that they are text.
        is_text = all(isinstance(label, str) for label in getattr(estimator, "classes_", [None]))
        return pd.Series(values, part.index, "string" if is_text else None, name="prediction")
    return values if isinstance(values, pd.DataFrame) else pd.DataFrame(values, part.index, names)
