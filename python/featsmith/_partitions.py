"""The arguments of `fit` as Dask collections: a sample for the search, and passes over all partitions."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from . import _featsmith as engine
from ._cluster import Cluster
from ._columns import from_array
from ._inputs import Inputs, as_array
from ._training import checked_weights

# Answers that one task merges.
_FAN_IN = 8

Positions = NDArray[np.int64]


def is_dask(values: Any) -> bool:
    """Whether this is a Dask DataFrame, Series or Array."""
    dask = sys.modules.get("dask")
    return dask is not None and dask.is_dask_collection(values) and hasattr(values, "npartitions")


def in_row_blocks(values: Any) -> Any:
    """The collection, with all columns of a row in one block."""
    return values.rechunk(dict.fromkeys(range(1, values.ndim), -1)) if hasattr(values, "rechunk") else values


class Partitions:
    """`X`, `y`, the weights and the groups, cut at the same rows. Nothing is kept on the workers between passes.

    With `counts`, a row holds as many positions in the table as its weight says, and the sample repeats it.
    """

    def __init__(self, X: Any, y: Any, sample_weight: Any, groups: Any, cluster: Cluster, *, counts: bool) -> None:
        if X.ndim != 2:
            raise ValueError(f"X must have two dimensions, not {X.ndim}")
        if y is None:
            raise ValueError("this estimator requires y to be passed, but the target y is None")
        self._cluster, self._width, self._x = cluster, int(X.shape[1]), _blocks(X)
        self._counts = counts
        self._known_lengths = _stated_lengths(X)
        self._y, self._weights, self._groups = (
            self._aligned(name, values)
            for name, values in (("y", y), ("sample_weight", sample_weight), ("groups", groups))
        )
        self._starts: Positions = np.zeros(1, dtype=np.int64)
        self._kept: list[int] = []
        self._may_have_classes = False
        self._sampled: Positions = np.zeros(0, dtype=np.int64)

    def sample(self, seed: int, *, may_have_classes: bool) -> tuple[Any, Any, Any, Any]:
        """The rows that the engine would draw from the same table in memory."""
        from dask import delayed

        self._may_have_classes = may_have_classes
        pairs = zip(self._y, self._weights, strict=True)
        counts = self._all([delayed(_count)(y, weights, may_have_classes, self._counts) for y, weights in pairs])
        lengths, self._kept, firsts = map(list, zip(*counts, strict=True))
        self._starts, kept_before = np.cumsum([0, *lengths]), np.cumsum([0, *self._kept])
        if kept_before[-1] < 2:
            raise ValueError(f"a fit needs at least 2 rows of positive weight, but there is {kept_before[-1]} sample")
        classes: dict[Any, int] = {}
        for before, own in zip(kept_before, firsts, strict=False):
            classes = {label: before + position for label, position in (own or {}).items()} | classes
        rare = classes.values() if None not in firsts and len(classes) <= engine.MOST_CLASSES else ()
        positions = np.unique([*engine.sample_positions(int(kept_before[-1]), self._width, seed), *rare])
        picks = np.split(positions, np.searchsorted(positions, kept_before[1:-1]))
        parts = zip(self._x, self._y, self._weights, self._groups, strict=True)
        tasks = [
            delayed(_take)(part, own - before, start, self._counts)
            for part, own, before, start in zip(parts, picks, kept_before, self._starts, strict=False)
            if len(own)
        ]
        X, y, weights, groups, self._sampled = map(_joined, zip(*self._all(tasks), strict=True))
        return X, y, weights, groups

    def is_sampled(self) -> bool:
        """Whether the sample left rows out."""
        return len(self._sampled) < sum(self._kept)

    def naming_rows(self) -> contextlib.AbstractContextManager[None]:
        """Makes an error about a cell of the sample name its row in the whole table."""
        return _renumbered(lambda row: int(self._sampled[row]))

    def ask(self, question: bytes, columns: list[tuple[str, bool]], seconds: float | None) -> bytes | None:
        """Merges every partition's answer in a fixed tree, so that the sums do not depend on the workers."""
        from dask import delayed

        shared = delayed((question, dict(columns), self._may_have_classes), traverse=False)
        parts = zip(self._x, self._y, self._weights, self._starts, self._kept, strict=False)
        answers = [delayed(_answer)(shared, x, y, weights, start) for x, y, weights, start, kept in parts if kept]
        while len(answers) > 1:
            answers = [delayed(_merge)(*answers[at : at + _FAN_IN]) for at in range(0, len(answers), _FAN_IN)]
        answer: bytes | None = self._cluster.compute("passing over all rows", answers, seconds)[0]
        return answer

    def _all(self, tasks: Sequence[Any]) -> list[Any]:
        results = self._cluster.compute("drawing the sample", tasks)
        if any(result is None for result in results):
            raise KeyboardInterrupt
        return results

    def _lengths(self, blocks: Sequence[Any]) -> list[int]:
        from dask import delayed

        return self._all([delayed(len)(block) for block in blocks])

    def _aligned(self, name: str, values: Any) -> list[Any]:
        """One block for each of X's. Where neither states its lengths, equally many partitions are taken to match."""
        from dask import delayed

        if values is None or isinstance(values, int | float):
            return [values] * len(self._x)
        blocks = _blocks(values) if is_dask(values) else [values if hasattr(values, "iloc") else as_array(values)]
        lengths = _stated_lengths(values) if is_dask(values) else [len(values)]
        if len(blocks) == len(self._x) and is_dask(values) and lengths == self._known_lengths:
            return blocks
        self._known_lengths = self._known_lengths or self._lengths(self._x)
        own, wanted = (np.cumsum([0, *each]) for each in (lengths or self._lengths(blocks), self._known_lengths))
        if own[-1] != wanted[-1]:
            raise ValueError(f"{name} has {own[-1]} values for the {wanted[-1]} rows of X")
        cut = delayed(_rows) if is_dask(values) else _rows

        def between(start: int, end: int) -> Any:
            first = min(int(np.searchsorted(own, start, side="right")) - 1, len(blocks) - 1)
            touched = range(first, max(first + 1, int(np.searchsorted(own, end))))
            return delayed(_joined)([cut(blocks[i], slice(max(start - own[i], 0), end - own[i])) for i in touched])

        return list(map(between, wanted[:-1], wanted[1:]))


def _blocks(values: Any) -> list[Any]:
    return list(np.ravel(blocks) if isinstance(blocks := in_row_blocks(values).to_delayed(), np.ndarray) else blocks)


def _stated_lengths(values: Any) -> list[int] | None:
    lengths = getattr(type(values), "chunks", None) and values.chunks[0]
    return list(lengths) if lengths and not np.isnan(lengths).any() else None


def _rows(block: Any, rows: Any) -> Any:
    return None if block is None else block.iloc[rows] if hasattr(block, "iloc") else block[rows]


def _joined(blocks: Sequence[Any]) -> Any:
    if not hasattr(blocks[0], "iloc"):
        return None if blocks[0] is None else np.concatenate(blocks)
    import pandas as pd

    joined = pd.concat(blocks, ignore_index=True)
    if joined.ndim == 1:
        return joined
    # Partitions may each have their own levels, and then pandas forgets that the column is categorical.
    return joined.astype({name: "category" for name, dtype in blocks[0].dtypes.items() if dtype == "category"})


def _kept_rows(y: Any, weights: Any, counts: bool) -> tuple[Positions, Positions]:
    """The rows of positive weight, and the position after each one's last."""
    weights = np.ones(len(y)) if weights is None else checked_weights(weights, len(y))
    if counts:
        engine.check_counts(weights)
    kept = np.flatnonzero(weights)
    return kept, np.cumsum(weights[kept].astype(np.int64)) if counts else np.arange(1, len(kept) + 1)


def _count(y: Any, weights: Any, may_have_classes: bool, counts: bool) -> tuple[int, int, dict[Any, int] | None]:
    """The rows, the positions that they hold, and the first position with each label, if labels are few."""
    (kept, ends), firsts = _kept_rows(y, weights, counts), dict[Any, int]()
    starts = np.r_[0, ends]
    for place, label in enumerate(np.ravel(as_array(y))[kept].tolist() if may_have_classes else ()):
        firsts.setdefault(label, place)
        if len(firsts) > engine.MOST_CLASSES:
            return len(y), int(starts[-1]), None
    return len(y), int(starts[-1]), {label: int(starts[place]) for label, place in firsts.items()}


def _require_same_rows(x: Any, y: Any) -> None:
    if len(x) != len(y):
        raise ValueError(f"a partition has {len(x)} rows of X and {len(y)} of y; take both from one Dask DataFrame")


def _take(part: tuple[Any, Any, Any, Any], positions: Positions, start: int, counts: bool) -> tuple[Any, ...]:
    x, y, weights, groups = part
    _require_same_rows(x, y)
    kept, ends = _kept_rows(y, weights, counts)
    rows = kept[np.searchsorted(ends, positions, side="right")]
    weights = None if weights is None or counts else checked_weights(weights, len(y))
    return *(_rows(block, rows) for block in (x, y, weights, groups)), start + rows


def _answer(shared: tuple[bytes, dict[str, bool], bool], x: Any, y: Any, weights: Any, start: int) -> bytes:
    question, as_levels, has_classes = shared
    _require_same_rows(x, y)
    inputs, weights = Inputs(x), None if weights is None else checked_weights(weights, len(y))
    name = getattr(y, "name", None)
    with _renumbered(lambda row: start + row):
        columns = inputs.columns(inputs.names(), as_levels, {name for name in as_levels if as_levels[name]})
        target = from_array(name if isinstance(name, str) else "y", column_or_1d(as_array(y)), as_levels=has_classes)
        return engine.answer(question, engine.Training(columns, inputs.rows, target, weights, [], None))


def _merge(*answers: bytes) -> bytes | None:
    return engine.merge(answers)


@contextlib.contextmanager
def _renumbered(in_table: Callable[[int], int]) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        if cell := vars(error).pop("cell", None):
            row, column, problem = cell
            error.args = (f"the table's row {in_table(row) + 1}, column `{column}`: {problem}",)
        raise
