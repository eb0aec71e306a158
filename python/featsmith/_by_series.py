"""Dated rows on Dask. A shuffle brings each series into one partition, where its history variables are worked out."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from . import _featsmith as engine
from ._blocks import Compute, aligned, computed, is_dask, joined
from ._cluster import Cluster
from ._columns import from_array
from ._inputs import Inputs, as_array
from ._training import checked_weights, target_name

# The columns that travel with a row: where it came from, and its other values.
_PART, _ROW, _INDEX, _Y, _WEIGHT = (f"__featsmith_{name}" for name in ("part", "row", "index", "y", "weight"))
# The rows that a fit under a time limit keeps in reserve.
_RESERVE = 1000


class BySeries:
    """The rows of `X`, with any `y` and weights, in partitions that hold whole series."""

    def __init__(self, X: Any, y: Any, sample_weight: Any, series: list[str], compute: Compute = computed) -> None:
        import dask.dataframe as dd
        from dask import delayed

        if not hasattr(X, "divisions") or not all(isinstance(name, str) for name in X.columns):
            raise ValueError("on Dask, a time needs a DataFrame whose columns have names")
        self._X, self._series, self._name = X, series, target_name(y, is_dated=True)
        parts = aligned(X, {"y": y, "sample_weight": sample_weight}, compute)
        self._unshuffled = [delayed(_marked)(part, number) for number, part in enumerate(parts)]
        meta_y = None if y is None else y._meta if is_dask(y) else as_array(y)[:0]
        self._meta = _marked((X._meta, meta_y, None if sample_weight is None else np.zeros(0)), 0)
        self._parts = self._shuffled(dd.from_delayed(self._unshuffled, meta=self._meta, verify_meta=False))

    def _shuffled(self, frame: Any) -> list[Any]:
        if not self._series:
            return list(frame.repartition(npartitions=1).to_delayed())
        if missing := [name for name in self._series if name not in frame.columns]:
            raise ValueError(f"there is no column `{missing[0]}` to name the series")
        return list(frame.shuffle(on=self._series, npartitions=self._X.npartitions).to_delayed())

    def each(self, job: Callable[[Any, Any, Any, Any], Any], history: Any) -> list[Any]:
        """For each partition, the delayed `job` of its `X`, `y`, weights and history."""
        from dask import delayed

        shared = delayed(job, traverse=False)
        return [delayed(_done)(shared, part, own) for part, own in zip(self._parts, self._like(history), strict=True)]

    def _like(self, history: Any) -> list[Any]:
        import dask.dataframe as dd

        if history is None:
            return [None] * len(self._parts)
        return self._shuffled(history if is_dask(history) else dd.from_pandas(Inputs(history).to_pandas(), 1))

    def mapped(self, job: Callable[[Any, Any, Any, Any], Any], history: Any, meta: Any) -> Any:
        """The frames or series that `job` gives, back in the partitions and order of `X`, and with its index."""
        import dask.dataframe as dd
        from dask import delayed

        shared, count = delayed(job, traverse=False), self._X.npartitions
        pairs = zip(self._parts, self._like(history), strict=True)
        marks = _marked((self._X._meta, None, None), 0)
        frame = dd.from_delayed(
            [delayed(_done_and_marked)(shared, *pair) for pair in pairs],
            meta=_with_marks(meta, marks),
            verify_meta=False,
        )
        back = frame.set_index(_PART, divisions=[*range(count), count]).to_delayed()
        parts = [delayed(_restored)(part, delayed(meta, traverse=False)) for part in back]
        return dd.from_delayed(parts, meta=meta, divisions=self._X.divisions, verify_meta=False)

    def first_rows(self, cluster: Cluster) -> tuple[tuple[Any, Any, Any], tuple[int, int] | None]:
        """Enough of the first partitions to fit to, with no shuffle; how many that leaves, and how many there are."""
        parts, count = [], len(self._unshuffled)
        for task in self._unshuffled:
            parts += cluster.compute("reading the first rows", [task])
            rows = joined(parts)
            if len(rows) >= _RESERVE and rows[_Y].nunique() > 1:
                break
        return self._training(rows), (count - len(parts), count) if len(parts) < count else None

    def largest(self, cluster: Cluster) -> tuple[Any, Any, Any]:
        """The `X`, `y` and weights of the longest partition."""
        from dask import delayed

        lengths = cluster.compute("gathering each series", [delayed(len)(part) for part in self._parts])
        (part,) = cluster.compute("gathering each series", [delayed(_in_order)(self._parts[int(np.argmax(lengths))])])
        return self._training(part)

    def _training(self, part: Any) -> tuple[Any, Any, Any]:
        x, y, weights = _unmarked(part)
        return x, y.rename(self._name), weights

    def with_variables(self, options: dict[str, Any]) -> tuple[Any, Any, Any]:
        """`X` with the variables of the options' history, `y` and the weights, on the rows that a fit learns from."""
        import dask.dataframe as dd
        from dask import delayed

        names = [variable["name"] for variable in options["history"]["variables"]]
        job = partial(_with_variables, options=json.dumps(options), names=names, target=self._name)
        frame = dd.from_delayed([delayed(job)(part) for part in self._parts], meta=job(self._meta), verify_meta=False)
        weights = frame[_WEIGHT] if _WEIGHT in frame.columns else None
        return frame[[*self._X.columns, *names]], frame[self._name], weights


def history_of(x: Any, y: Any, weights: Any, options: dict[str, Any], is_linear: bool) -> Any:
    """The step, seasons and variables that a fit chooses on one partition."""
    return json.loads(engine.dated(_as_training(x, y, weights, options), json.dumps(options), is_linear)[0])


def _as_training(x: Any, y: Any, weights: Any, options: dict[str, Any]) -> engine.Training:
    """One partition as the engine reads it."""
    inputs = Inputs(x)
    columns = inputs.training_columns(options["categorical"], options["ignore"], None)
    target = from_array(y.name, as_array(y), as_levels=options["task"] == "classification")
    return engine.Training(columns, inputs.rows, target, None if weights is None else np.asarray(weights), [], None)


def _marked(part: tuple[Any, Any, Any], number: int) -> Any:
    x, y, weights = part
    marks = {_PART: np.full(len(x), number), _ROW: np.arange(len(x)), _INDEX: x.index}
    marks |= {} if y is None else {_Y: getattr(y, "array", y)}
    marks |= {} if weights is None else {_WEIGHT: checked_weights(weights, len(x))}
    return x.assign(**marks).reset_index(drop=True)


def _in_order(part: Any) -> Any:
    """A shuffle gives rows in the order in which they arrived, which differs from run to run."""
    return part.sort_values([_PART, _ROW]).reset_index(drop=True)


def _unmarked(part: Any) -> tuple[Any, Any, Any]:
    return part.drop(columns=[_PART, _ROW, _INDEX, _Y, _WEIGHT], errors="ignore"), part.get(_Y), part.get(_WEIGHT)


def _done(job: Callable[..., Any], part: Any, history: Any) -> Any:
    return job(*_unmarked(_in_order(part)), history)


def _done_and_marked(job: Callable[..., Any], part: Any, history: Any) -> Any:
    return _with_marks(_done(job, part, history), _in_order(part))


def _with_marks(result: Any, marked: Any) -> Any:
    frame = result.to_frame() if result.ndim == 1 else result
    frame = frame.set_axis([str(at) for at in range(frame.shape[1])], axis=1).reset_index(drop=True)
    return frame.assign(**{name: marked[name] for name in (_PART, _ROW, _INDEX)})


def _restored(part: Any, meta: Any) -> Any:
    frame = part.sort_values(_ROW).drop(columns=_ROW).set_index(_INDEX).rename_axis(meta.index.name)
    return frame.iloc[:, 0].rename(meta.name) if meta.ndim == 1 else frame.set_axis(meta.columns, axis=1)


def _with_variables(part: Any, options: str, names: list[str], target: str) -> Any:
    part = _in_order(part[part[_WEIGHT] > 0] if _WEIGHT in part else part)
    x, y, _ = _unmarked(part)
    values, is_kept = np.zeros((0, len(names))), np.zeros(0, bool)
    if len(x):
        _, values, weights = engine.dated(_as_training(x, y.rename(target), None, json.loads(options)), options, False)
        is_kept = np.ones(len(x), bool) if weights is None else np.array(weights) > 0
    return part.assign(**dict(zip(names, values.T, strict=True)), **{target: y})[is_kept]
