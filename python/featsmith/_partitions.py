"""The arguments of `fit` as Dask collections: a sample for the search, and passes over all partitions."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from . import _featsmith as engine
from ._blocks import aligned, joined, merged, rows_of
from ._cluster import Clock, Cluster, task_observer
from ._columns import Floats, from_array
from ._inputs import Inputs, as_array
from ._training import checked_weights, target_name

# The parts of a time limit by which the rows must have been counted, and the sample drawn.
_COUNTED_BY, DRAWN_BY = 1 / 3, 2 / 3
# The strata of a number, by whether it differs from zero.
_ZERO_OR_NOT = [False, True]

Positions = NDArray[np.int64]
Part = tuple[Any, Any, Any, Any]


@dataclass
class _Count:
    """A partition's rows, and the positions that its zeros and other numbers hold, and its labels if those are few."""

    rows: int
    numbers: dict[Any, int]
    labels: dict[Any, int] | None

    @property
    def positions(self) -> int:
        return sum(self.numbers.values())


class Partitions:
    """`X`, `y`, the weights and the groups, cut at the same rows. Nothing is kept on the workers between passes.

    With `counts`, a row holds as many positions in the table as its weight says, and the sample repeats it. The time
    limit of `seconds` starts now.
    """

    def __init__(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, cluster: Cluster, *, counts: bool, seconds: float | None
    ) -> None:
        if y is None:
            raise ValueError("this estimator requires y to be passed, but the target y is None")
        self._cluster, self._counts, self._clock = cluster, counts, Clock(seconds)
        others = {"y": y, "sample_weight": sample_weight, "groups": groups}
        self._parts = aligned(X, others, cluster.counted)
        self._width = int(X.shape[1])
        self._counted: list[_Count] = []
        self._starts: Positions = np.zeros(1, dtype=np.int64)
        self._sampled: Positions = np.zeros(0, dtype=np.int64)
        self._has_classes = False
        # What the engine is told of the sample.
        self.thinning: list[float] | None = None
        self.unread: tuple[int, int] | None = None

    def count(self, *, may_have_classes: bool) -> list[Any] | None:
        """Counts the rows, which comes before `sample`. It returns the target's labels, if they may be classes."""
        from dask import delayed

        tasks = [delayed(_count)(part, may_have_classes, self._counts) for part in self._parts]
        found = self._cluster.compute("counting the rows", tasks, self._clock.left(_COUNTED_BY), _can_be_fitted)
        self._note_unread(found.count(None))
        self._counted = [count or _Count(0, {}, {}) for count in found]
        self._starts = np.cumsum([0, *(count.rows for count in self._counted)])
        if (total := sum(count.positions for count in self._counted)) < 2:
            raise ValueError(f"a fit needs at least 2 rows of positive weight, but there is {total} sample")
        if any(count.labels is None for count in self._counted):
            return None
        labels = list(dict.fromkeys(label for count in self._counted for label in count.labels or ()))
        return labels if len(labels) <= engine.MOST_CLASSES else None

    def sample(self, seed: int, classes: list[Any] | None, *, is_weighable: bool) -> Part:
        """The rows that the engine would draw from the same table in memory.

        Unless it `is_weighable`, by `thinning`, the sample is uniform but for one row of each class.
        """
        from dask import delayed

        self._has_classes, names = classes is not None, classes or _ZERO_OR_NOT
        each = [(count.labels if self._has_classes else count.numbers) or {} for count in self._counted]
        sizes = np.array([[own.get(name, 0) for name in names] for own in each], dtype=np.int64)
        strata = engine.Strata(sizes.sum(axis=0).tolist(), self._has_classes, self._width)
        picks = _by_partition(engine.sample_positions(int(sizes.sum()), self._width, seed), sizes.sum(axis=1))
        most = None if is_weighable else int(self._has_classes)
        ranks = [_by_partition(own[:most], size) for own, size in zip(strata.ranks(seed), sizes.T, strict=True)]
        tasks, counted = [], []
        for at, part in enumerate(self._parts):
            more = {name: own[at] for name, own in zip(names, ranks, strict=True) if len(own[at])}
            if len(picks[at]) or more:
                wanted = delayed((picks[at], more), traverse=False)
                tasks.append(delayed(_take)(part, wanted, self._starts[at], self._has_classes, self._counts))
                counted.append(self._counted[at])

        def suffices(taken: list[Any]) -> bool:
            return _can_be_fitted([count for count, rows in zip(counted, taken, strict=True) if rows is not None])

        taken = self._cluster.compute("drawing the sample", tasks, self._clock.left(DRAWN_BY), suffices)
        self._note_unread(sum(rows is None for rows in taken))
        X, y, weights, groups, self._sampled = map(joined, zip(*filter(None, taken), strict=True))
        if is_weighable:
            (found, codes), places = _strata(y, self._has_classes), {name: at for at, name in enumerate(names)}
            # A missing label equals no other. The fit refuses it, by its row.
            self.thinning = strata.thinning(np.array([places.get(name, 0) for name in found], np.uint32)[codes])
        return X, y, weights, groups

    def is_sampled(self) -> bool:
        """Whether the sample left rows out."""
        return self.unread is not None or len(self._sampled) < sum(count.positions for count in self._counted)

    def naming_rows(self) -> contextlib.AbstractContextManager[None]:
        """Makes an error about a cell of the sample name its row in the whole table."""
        return _renumbered(lambda row: int(self._sampled[row]))

    def ask(self, question: bytes, columns: list[tuple[str, bool]], seconds: float | None) -> bytes | None:
        """The answers of all partitions, merged."""
        from dask import delayed

        if self.unread is not None:
            return None
        shared = delayed((question, dict(columns), self._has_classes, self._cluster.ticket), traverse=False)
        parts = zip(self._parts, self._starts, self._counted, strict=False)
        answers = [delayed(_answer)(shared, part, start) for part, start, count in parts if count.positions]
        answer: bytes | None = self._cluster.compute("passing over all rows", [merged(answers, _merge)], seconds)[0]
        return answer

    def _note_unread(self, more: int) -> None:
        if more:
            self.unread = (more + (self.unread or (0,))[0], len(self._parts))


def _can_be_fitted(found: Sequence[_Count | None]) -> bool:
    """Whether these partitions hold two rows, with two labels if labels are few."""
    counts = [count for count in found if count is not None]
    labels = {label for count in counts for label in count.labels or ()}
    is_varied = len(labels) > 1 or any(count.labels is None for count in counts)
    return is_varied and sum(count.positions for count in counts) > 1


def _by_partition(positions: Sequence[int], sizes: Positions) -> list[Positions]:
    """Ascending positions in a whole, as positions in its parts of these sizes."""
    starts, whole = np.cumsum(sizes) - sizes, np.array(positions, dtype=np.int64)
    return [own - start for own, start in zip(np.split(whole, np.searchsorted(whole, starts[1:])), starts, strict=True)]


def _kept_rows(y: Any, weights: Any, counts: bool) -> tuple[Positions, Positions]:
    """The rows of positive weight, and the positions that each holds."""
    weights = np.ones(len(y)) if weights is None else checked_weights(weights, len(y))
    if counts:
        engine.check_counts(weights)
    kept = np.flatnonzero(weights)
    return kept, weights[kept].astype(np.int64) if counts else np.ones(len(kept), np.int64)


def _strata(y: Any, by_label: bool) -> tuple[list[Any], Positions]:
    """The names of the strata, and each row's place among them."""
    values = column_or_1d(as_array(y)) if len(y) else np.zeros(0)
    if by_label:
        places: dict[Any, int] = {}
        codes = np.array([places.setdefault(label, len(places)) for label in values.tolist()], dtype=np.int64)
        return list(places), codes
    try:
        numbers: Floats = values.astype(np.float64)
    except (TypeError, ValueError):
        numbers = np.ones(len(values))
    return _ZERO_OR_NOT, (numbers != 0).astype(np.int64)


def _count(part: Part, may_have_classes: bool, counts: bool) -> _Count:
    _, y, weights, _ = part
    kept, held = _kept_rows(y, weights, counts)

    def sizes(by_label: bool) -> dict[Any, int]:
        names, codes = _strata(rows_of(y, kept), by_label)
        return dict(zip(names, map(int, np.bincount(codes, held, len(names))), strict=True))

    labels = sizes(by_label=True) if may_have_classes else None
    return _Count(len(y), sizes(by_label=False), None if len(labels or ()) > engine.MOST_CLASSES else labels)


def _take(
    part: Part, wanted: tuple[Positions, dict[Any, Positions]], start: int, by_label: bool, counts: bool
) -> tuple[Any, ...]:
    """The rows at some positions, and at some ranks among the positions of a stratum."""
    (x, y, weights, groups), (positions, ranks) = part, wanted
    kept, held = _kept_rows(y, weights, counts)
    ends = np.cumsum(held)
    names, codes = _strata(rows_of(y, kept), by_label)
    for code, name in enumerate(names):
        if name in ranks:
            own = np.flatnonzero(codes == code)
            own_ends = np.cumsum(held[own])
            # After a shuffle, `drop_duplicates` may keep other rows than those that were counted.
            within = ranks[name][ranks[name] < held[own].sum()]
            at = np.searchsorted(own_ends, within, side="right")
            positions = np.union1d(positions, ends[own[at]] - (own_ends[at] - within))
    rows = kept[np.searchsorted(ends, positions[positions < held.sum()], side="right")]
    weights = None if weights is None or counts else checked_weights(weights, len(y))
    return *(rows_of(block, rows) for block in (x, y, weights, groups)), start + rows


def _answer(shared: tuple[bytes, dict[str, bool], bool, str], part: Part, start: int) -> bytes | None:
    (question, as_levels, has_classes, ticket), (x, y, weights, _) = shared, part
    inputs, weights = Inputs(x), None if weights is None else checked_weights(weights, len(y))
    name = target_name(y, is_dated=False)
    with _renumbered(lambda row: start + row):
        columns = inputs.columns(inputs.names(), as_levels, {name for name in as_levels if as_levels[name]})
        target = from_array(name, column_or_1d(as_array(y)), as_levels=has_classes)
        training = engine.Training(columns, inputs.rows, target, weights, [], None)
        return engine.answer(question, training, task_observer(ticket))


def _merge(*answers: bytes | None) -> bytes | None:
    given = [answer for answer in answers if answer is not None]
    return engine.merge(given) if len(given) == len(answers) else None


@contextlib.contextmanager
def _renumbered(in_table: Callable[[int], int]) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        if cell := vars(error).pop("cell", None):
            row, column, problem = cell
            error.args = (f"the table's row {in_table(row) + 1}, column `{column}`: {problem}",)
        raise
