"""Dated rows on Dask. A shuffle brings each series into one partition, where its history variables are worked out."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from . import _featsmith as engine
from ._blocks import Compute, aligned, computed, is_dask, is_dask_array, joined
from ._cluster import Cluster
from ._columns import from_array
from ._inputs import Inputs, as_array
from ._training import Rows, Unread, checked_weights, target_name

# The marks are columns that travel with a row through a shuffle: where it came from, and its other values.
_PART = "__featsmith_part"
_ROW = "__featsmith_row"
_INDEX = "__featsmith_index"
_Y = "__featsmith_y"
_WEIGHT = "__featsmith_weight"
# A hash of its series, by which it is shuffled.
_KEY = "__featsmith_key"
# The rows that a fit under a time limit keeps in reserve.
_RESERVE_ROWS = 1000

# A function of a partition of whole series, and of the history of those series.
Job = Callable[[Rows, Any], Any]


@dataclass(frozen=True)
class Reserve:
    """The first rows of a table, to which a fit falls back when its time runs out."""

    rows: Rows
    unread: Unread | None


class BySeries:
    """The rows of `X`, with any `y` and weights, in partitions that hold whole series."""

    def __init__(self, rows: Rows, series: list[str], compute: Compute = computed) -> None:
        import dask.dataframe as dd
        from dask import delayed

        if is_dask_array(rows.X) or not all(isinstance(name, str) for name in rows.X.columns):
            raise ValueError("on Dask, a time needs a DataFrame whose columns have names")
        self._X = rows.X
        self._series = series
        self._target_name = target_name(rows.y, is_dated=True)
        self._unshuffled = [delayed(_marked)(part, number) for number, part in enumerate(aligned(rows, compute))]
        self._meta = _marked(_emptied(rows), 0)
        self._parts = self._shuffled(dd.from_delayed(self._unshuffled, meta=self._meta, verify_meta=False))

    def _shuffled(self, frame: Any) -> list[Any]:
        if not self._series:
            return list(frame.repartition(npartitions=1).to_delayed())
        for name in self._series:
            if name not in frame.columns:
                raise ValueError(f"there is no column `{name}` to name the series")
        keyed = frame.map_partitions(_with_key, self._series, meta=_with_key(frame._meta, self._series))
        return list(keyed.shuffle(on=_KEY, npartitions=self._X.npartitions).drop(columns=_KEY).to_delayed())

    def each(self, job: Job, history: Any) -> list[Any]:
        """The delayed result of `job` for each partition."""
        return self._tasks(_done, job, history)

    def mapped(self, job: Job, history: Any, meta: Any) -> Any:
        """The frames or series that `job` gives, back in the partitions and order of `X`, and with its index."""
        import dask.dataframe as dd
        from dask import delayed

        tasks = self._tasks(_done_and_marked, job, history)
        marked_meta = _with_marks(meta, _marked(Rows(self._X._meta), 0))
        results = dd.from_delayed(tasks, meta=marked_meta, verify_meta=False)
        returned = results.set_index(_PART, divisions=list(range(self._X.npartitions + 1)))
        parts = [delayed(_restored)(part, delayed(meta, traverse=False)) for part in returned.to_delayed()]
        return dd.from_delayed(parts, meta=meta, divisions=self._X.divisions, verify_meta=False)

    def _tasks(self, run: Callable[[Job, Any, Any], Any], job: Job, history: Any) -> list[Any]:
        from dask import delayed

        shared_job = delayed(job, traverse=False)
        pairs = zip(self._parts, self._history_parts(history), strict=True)
        return [delayed(run)(shared_job, part, history_part) for part, history_part in pairs]

    def _history_parts(self, history: Any) -> list[Any]:
        """For each partition, the history of its series."""
        import dask.dataframe as dd

        if history is None:
            return [None] * len(self._parts)
        if not is_dask(history):
            history = dd.from_pandas(Inputs(history).frame().to_pandas(), 1)
        return self._shuffled(history)

    def first_rows(self, cluster: Cluster) -> Reserve:
        """Enough of the first partitions to fit to, with no shuffle."""
        parts = []
        for task in self._unshuffled:
            parts += cluster.compute("reading the first rows", [task])
            marked = joined(parts)
            if len(marked) >= _RESERVE_ROWS and marked[_Y].nunique() > 1:
                break
        total = len(self._unshuffled)
        unread = Unread(total - len(parts), total) if len(parts) < total else None
        return Reserve(self._training_rows(marked), unread)

    def largest(self, cluster: Cluster) -> Rows:
        """The longest partition."""
        from dask import delayed

        lengths = cluster.compute("gathering each series", [delayed(len)(part) for part in self._parts])
        longest = self._parts[int(np.argmax(lengths))]
        (marked,) = cluster.compute("gathering each series", [delayed(_in_order)(longest)])
        return self._training_rows(marked)

    def _training_rows(self, marked: Any) -> Rows:
        rows = _unmarked(marked)
        return rows._replace(y=rows.y.rename(self._target_name))

    def with_variables(self, options: dict[str, Any]) -> Rows:
        """`X` with the variables of the options' history, `y` and the weights, on the rows that a fit learns from."""
        import dask.dataframe as dd
        from dask import delayed

        names = [variable["name"] for variable in options["history"]["variables"]]
        job = partial(_with_variables, options_json=json.dumps(options), names=names, target=self._target_name)
        frame = dd.from_delayed([delayed(job)(part) for part in self._parts], meta=job(self._meta), verify_meta=False)
        weights = frame[_WEIGHT] if _WEIGHT in frame.columns else None
        return Rows(frame[[*self._X.columns, *names]], frame[self._target_name], weights)


def choose_history(part: Rows, options: dict[str, Any]) -> Any:
    """The step, seasons and variables that a fit chooses on one partition."""
    history_json, _, _ = engine.dated(_for_engine(part, options), json.dumps(options))
    return json.loads(history_json)


def _for_engine(part: Rows, options: dict[str, Any]) -> engine.Training:
    """One partition as the engine reads it."""
    inputs = Inputs(part.X)
    columns = inputs.training_columns(options["categorical"], options["ignore"], None)
    target = from_array(part.y.name, as_array(part.y), as_levels=options["task"] == "classification")
    weights = None if part.weights is None else np.asarray(part.weights)
    return engine.Training(columns, inputs.rows, target, weights, [], None)


def _emptied(rows: Rows) -> Rows:
    """A partition without rows, from which Dask takes the types."""
    y = None
    if rows.y is not None:
        y = rows.y._meta if is_dask(rows.y) else as_array(rows.y)[:0]
    weights = None if rows.weights is None else np.zeros(0)
    return Rows(rows.X._meta, y, weights)


def _marked(part: Rows, number: int) -> Any:
    """The partition of this number as one frame, with its marks."""
    count = len(part.X)
    marks = {_PART: np.full(count, number), _ROW: np.arange(count), _INDEX: part.X.index}
    if part.y is not None:
        # A series would be aligned by its index.
        marks[_Y] = getattr(part.y, "array", part.y)
    if part.weights is not None:
        marks[_WEIGHT] = checked_weights(part.weights, count)
    return part.X.assign(**marks).reset_index(drop=True)


def _with_key(part: Any, series: list[str]) -> Any:
    """The rows with a key that is equal wherever the engine sees one series, whatever the types of its columns."""
    import pandas as pd

    spellings = {}
    for name in series:
        codes, levels = pd.factorize(part[name])
        texts = pd.Series(levels.astype(str), dtype=object).str.strip().str.lower()
        numbers = pd.to_numeric(texts, errors="coerce").astype(float)
        spellings[name] = np.append(texts.mask(numbers.notna(), numbers.astype(str)), "")[codes]
    hashes = pd.util.hash_pandas_object(pd.DataFrame(spellings, dtype=object), index=False)
    return part.assign(**{_KEY: hashes.to_numpy(np.uint32)})


def _unmarked(marked: Any) -> Rows:
    X = marked.drop(columns=[_PART, _ROW, _INDEX, _Y, _WEIGHT], errors="ignore")
    return Rows(X, marked.get(_Y), marked.get(_WEIGHT))


def _in_order(marked: Any) -> Any:
    """A shuffle gives rows in the order in which they arrived, which differs from run to run."""
    return marked.sort_values([_PART, _ROW]).reset_index(drop=True)


def _done(job: Job, marked: Any, history: Any) -> Any:
    return job(_unmarked(_in_order(marked)), history)


def _done_and_marked(job: Job, marked: Any, history: Any) -> Any:
    marked = _in_order(marked)
    return _with_marks(job(_unmarked(marked), history), marked)


def _with_marks(result: Any, marked: Any) -> Any:
    """A job's result as a frame whose columns are numbered, with the marks that lead its rows back."""
    frame = result.to_frame() if result.ndim == 1 else result
    numbers = [str(position) for position in range(frame.shape[1])]
    frame = frame.set_axis(numbers, axis=1).reset_index(drop=True)
    return frame.assign(**{name: marked[name] for name in (_PART, _ROW, _INDEX)})


def _restored(marked: Any, meta: Any) -> Any:
    """Undoes `_with_marks`, and gives the rows their order and index again."""
    frame = marked.sort_values(_ROW).drop(columns=_ROW)
    frame = frame.set_index(_INDEX).rename_axis(meta.index.name)
    if meta.ndim == 1:
        return frame.iloc[:, 0].rename(meta.name)
    return frame.set_axis(meta.columns, axis=1)


def _with_variables(marked: Any, options_json: str, names: list[str], target: str) -> Any:
    """The rows of a partition that a fit learns from, with the history variables and the target as columns."""
    if _WEIGHT in marked:
        marked = marked[marked[_WEIGHT] > 0]
    marked = _in_order(marked)
    part = _unmarked(marked)
    values = np.zeros((0, len(names)))
    is_kept = np.ones(len(marked), bool)
    if len(marked):
        training = _for_engine(Rows(part.X, part.y.rename(target)), json.loads(options_json))
        _, values, weights = engine.dated(training, options_json)
        if weights is not None:
            is_kept = np.array(weights) > 0
    variables = dict(zip(names, values.T, strict=True))
    return marked.assign(**variables, **{target: part.y})[is_kept]
