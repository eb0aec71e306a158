"""The arguments of `fit` as Dask collections: a sample for the search, and passes over all partitions.

The sample is drawn by position. A row of positive weight holds one position, or with counts as many as its weight says.
The strata are the classes, or for a number whether it differs from zero.
"""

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
from ._columns import Floats
from ._inputs import Inputs, as_array
from ._training import Rows, Unread, checked_weights, target_column, target_name

# The parts of a time limit by which the rows must have been counted, and the sample drawn.
_COUNTED_BY = 1 / 3
DRAWN_BY = 2 / 3
# The strata of a number.
_ZERO_OR_NOT = [False, True]

Integers = NDArray[np.int64]


@dataclass
class _Count:
    """A partition's rows, and the positions that its zeros and other numbers hold, and its labels if those are few."""

    rows: int
    numbers: dict[Any, int]
    labels: dict[Any, int] | None

    @property
    def positions(self) -> int:
        return sum(self.numbers.values())


@dataclass
class _Draw:
    """What the sample takes from one partition: some positions, and some ranks among the positions of each stratum."""

    positions: Integers
    ranks: dict[Any, Integers]


@dataclass
class _Pass:
    """What the tasks of one pass over all rows share."""

    question: bytes
    # The columns to read, and whether each holds codes.
    as_levels: dict[str, bool]
    has_classes: bool
    ticket: str


class Partitions:
    """`X`, `y`, the weights and the groups, cut at the same rows. Nothing is kept on the workers between passes.

    With `counts`, the sample repeats a row as its weight says. The time limit of `seconds` starts now.
    """

    def __init__(self, rows: Rows, cluster: Cluster, *, counts: bool, seconds: float | None) -> None:
        if rows.y is None:
            raise ValueError("this estimator requires y to be passed, but the target y is None")
        self._cluster = cluster
        self._weights_are_counts = counts
        self._clock = Clock(seconds)
        self._parts = aligned(rows, cluster.compute_lengths)
        self._width = int(rows.X.shape[1])
        self._counts: list[_Count] = []
        # The numbers, in the whole table, of each partition's first row and of the sample's rows.
        self._first_rows: Integers = np.zeros(1, dtype=np.int64)
        self._sampled_rows: Integers = np.zeros(0, dtype=np.int64)
        self._has_classes = False
        # Works out the variables of some relations on delayed partitions of `X`; and what it gave last.
        self.join: Callable[[list[Any], str], list[Any]] | None = None
        self._joined: tuple[str | None, list[Any]] = (None, [[]] * len(self._parts))
        # What the engine is told of the sample.
        self.thinning: list[float] | None = None
        self.unread: Unread | None = None

    def count(self, *, may_have_classes: bool) -> list[Any] | None:
        """Counts the rows, which comes before `sample`. It returns the target's labels, if they may be classes."""
        from dask import delayed

        tasks = [delayed(_count)(part, may_have_classes, self._weights_are_counts) for part in self._parts]
        found = self._cluster.compute("counting the rows", tasks, self._clock.left(_COUNTED_BY), _can_be_fitted)
        self._note_unread(found.count(None))
        self._counts = [count or _Count(0, {}, {}) for count in found]
        self._first_rows = np.cumsum([0, *(count.rows for count in self._counts)])
        total = self._total_positions()
        if total < 2:
            raise ValueError(f"a fit needs at least 2 rows of positive weight, but there is {total} sample")
        labels: dict[Any, int] = {}
        for count in self._counts:
            if count.labels is None:
                return None
            labels |= count.labels
        return list(labels) if len(labels) <= engine.MOST_CLASSES else None

    def sample(self, seed: int, classes: list[Any] | None, *, is_weighable: bool) -> Rows:
        """The rows that the engine would draw from the same table in memory.

        Unless it `is_weighable`, by `thinning`, the sample is uniform but for one row of each class.
        """
        self._has_classes = classes is not None
        names = classes or _ZERO_OR_NOT
        sizes = self._stratum_sizes(names)
        strata = engine.Strata(sizes.sum(axis=0).tolist(), self._has_classes, self._width)

        positions = engine.sample_positions(int(sizes.sum()), self._width, seed)
        draws = [_Draw(within, {}) for within in _by_partition(positions, sizes.sum(axis=1))]
        for name, ranks, partition_sizes in zip(names, strata.ranks(seed), sizes.T, strict=True):
            if not is_weighable:
                ranks = ranks[:1] if self._has_classes else []
            for draw, within in zip(draws, _by_partition(ranks, partition_sizes), strict=True):
                if len(within):
                    draw.ranks[name] = within

        sample = self._gather(draws)
        if is_weighable:
            found_names, codes = _strata(sample.y, self._has_classes)
            numbers = {name: number for number, name in enumerate(names)}
            # A missing label equals no other. The fit refuses it, by its row.
            found_numbers = np.array([numbers.get(name, 0) for name in found_names], np.uint32)
            self.thinning = strata.thinning(found_numbers[codes])
        return sample

    def _stratum_sizes(self, names: list[Any]) -> Integers:
        """The positions that each partition holds of each stratum."""
        sizes = []
        for count in self._counts:
            by_name = (count.labels or {}) if self._has_classes else count.numbers
            sizes.append([by_name.get(name, 0) for name in names])
        return np.array(sizes, dtype=np.int64)

    def _gather(self, draws: list[_Draw]) -> Rows:
        """The rows of each partition's draw, as far as the time limit allows."""
        from dask import delayed

        tasks = []
        counts = []
        for number, draw in enumerate(draws):
            if len(draw.positions) == 0 and not draw.ranks:
                continue
            task = delayed(_take)(
                self._parts[number],
                delayed(draw, traverse=False),
                self._first_rows[number],
                self._has_classes,
                self._weights_are_counts,
            )
            tasks.append(task)
            counts.append(self._counts[number])

        def suffices(results: list[Any]) -> bool:
            return _can_be_fitted([count for count, result in zip(counts, results, strict=True) if result is not None])

        results = self._cluster.compute("drawing the sample", tasks, self._clock.left(DRAWN_BY), suffices)
        arrived = [result for result in results if result is not None]
        self._note_unread(len(results) - len(arrived))
        parts, row_numbers = zip(*arrived, strict=True)
        self._sampled_rows = joined(row_numbers)
        fields = [joined(blocks) for blocks in zip(*parts, strict=True)]
        return Rows(*fields)

    def is_sampled(self) -> bool:
        """Whether the sample left rows out."""
        return self.unread is not None or len(self._sampled_rows) < self._total_positions()

    def naming_rows(self) -> contextlib.AbstractContextManager[None]:
        """Makes an error about a cell of the sample name its row in the whole table."""
        return _renumbered(lambda row: int(self._sampled_rows[row]))

    def ask(
        self, question: bytes, columns: list[tuple[str, bool]], relations: str | None, seconds: float | None
    ) -> bytes | None:
        """The answers of all partitions, merged. Each first gets the variables of any `relations`."""
        from dask import delayed

        if self.unread is not None:
            return None
        if relations is not None and relations != self._joined[0] and self.join is not None:
            tasks = self.join([part.X for part in self._parts], relations)
            self._joined = (relations, self._cluster.compute("joining the related tables", tasks, seconds))
        if None in self._joined[1]:
            return None
        shared = delayed(_Pass(question, dict(columns), self._has_classes, self._cluster.ticket), traverse=False)
        answers = []
        for number, part in enumerate(self._parts):
            if self._counts[number].positions:
                aggregates = delayed(self._joined[1][number], traverse=False)
                answers.append(delayed(_answer)(shared, part, aggregates, self._first_rows[number]))
        answer: bytes | None = self._cluster.compute("passing over all rows", [merged(answers, _merge)], seconds)[0]
        return answer

    def _total_positions(self) -> int:
        return sum(count.positions for count in self._counts)

    def _note_unread(self, partitions: int) -> None:
        if partitions == 0:
            return
        earlier = 0 if self.unread is None else self.unread.partitions
        self.unread = Unread(earlier + partitions, len(self._parts))


def _can_be_fitted(found: Sequence[_Count | None]) -> bool:
    """Whether these partitions hold two rows, with two labels if labels are few."""
    counts = [count for count in found if count is not None]
    labels = {label for count in counts for label in count.labels or ()}
    is_varied = len(labels) > 1 or any(count.labels is None for count in counts)
    return is_varied and sum(count.positions for count in counts) > 1


def _by_partition(positions: Sequence[int], sizes: Integers) -> list[Integers]:
    """Ascending positions in a whole, as positions in its parts of these sizes."""
    starts = np.cumsum(sizes) - sizes
    in_whole = np.array(positions, dtype=np.int64)
    pieces = np.split(in_whole, np.searchsorted(in_whole, starts[1:]))
    return [piece - start for piece, start in zip(pieces, starts, strict=True)]


def _kept_rows(part: Rows, weights_are_counts: bool) -> tuple[Integers, Integers]:
    """The rows of positive weight, and how many positions each holds."""
    weights = np.ones(len(part.y)) if part.weights is None else checked_weights(part.weights, len(part.y))
    kept = np.flatnonzero(weights)
    if not weights_are_counts:
        return kept, np.ones(len(kept), np.int64)
    engine.check_counts(weights)
    return kept, weights[kept].astype(np.int64)


def _strata(y: Any, by_label: bool) -> tuple[list[Any], Integers]:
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


def _count(part: Rows, may_have_classes: bool, weights_are_counts: bool) -> _Count:
    kept, repeats = _kept_rows(part, weights_are_counts)
    y = rows_of(part.y, kept)

    def positions_by_stratum(by_label: bool) -> dict[Any, int]:
        names, codes = _strata(y, by_label)
        sizes = np.bincount(codes, weights=repeats, minlength=len(names))
        return {name: int(size) for name, size in zip(names, sizes, strict=True)}

    labels = positions_by_stratum(by_label=True) if may_have_classes else None
    if labels is not None and len(labels) > engine.MOST_CLASSES:
        labels = None
    return _Count(len(part.y), positions_by_stratum(by_label=False), labels)


def _take(part: Rows, draw: _Draw, first_row: int, by_label: bool, weights_are_counts: bool) -> tuple[Rows, Integers]:
    """The rows of a draw, and their numbers in the whole table."""
    kept, repeats = _kept_rows(part, weights_are_counts)
    # Where the positions of each kept row end.
    ends = np.cumsum(repeats)
    names, codes = _strata(rows_of(part.y, kept), by_label)
    positions = draw.positions
    for code, name in enumerate(names):
        if name not in draw.ranks:
            continue
        members = np.flatnonzero(codes == code)
        ends_in_stratum = np.cumsum(repeats[members])
        # After a shuffle, `drop_duplicates` may keep other rows than those that were counted.
        ranks = draw.ranks[name]
        ranks = ranks[ranks < repeats[members].sum()]
        holders = np.searchsorted(ends_in_stratum, ranks, side="right")
        distances_from_end = ends_in_stratum[holders] - ranks
        positions = np.union1d(positions, ends[members[holders]] - distances_from_end)
    positions = positions[positions < repeats.sum()]
    taken = kept[np.searchsorted(ends, positions, side="right")]
    weights = None
    if part.weights is not None and not weights_are_counts:
        weights = checked_weights(part.weights, len(part.y))[taken]
    rows = Rows(rows_of(part.X, taken), rows_of(part.y, taken), weights, rows_of(part.groups, taken))
    return rows, first_row + taken


def _answer(shared: _Pass, part: Rows, aggregates: list[engine.Column], first_row: int) -> bytes | None:
    inputs = Inputs(part.X)
    weights = None if part.weights is None else checked_weights(part.weights, len(part.y))
    categorical = {name for name, as_levels in shared.as_levels.items() if as_levels}
    with _renumbered(lambda row: first_row + row):
        columns = inputs.columns(inputs.names(), shared.as_levels, categorical) + aggregates
        target = target_column(target_name(part.y, is_dated=False), part.y, has_classes=shared.has_classes)
        training = engine.Training(columns, inputs.rows, target, weights, [], None)
        return engine.answer(shared.question, training, task_observer(shared.ticket))


def _merge(*answers: bytes | None) -> bytes | None:
    given = [answer for answer in answers if answer is not None]
    return engine.merge(given) if len(given) == len(answers) else None


@contextlib.contextmanager
def _renumbered(in_table: Callable[[int], int]) -> Iterator[None]:
    """Makes an error about a cell name its row in the whole table."""
    try:
        yield
    except (ValueError, TypeError) as error:
        cell = vars(error).pop("cell", None)
        if cell is not None:
            row, column, problem = cell
            error.args = (f"the table's row {in_table(row) + 1}, column `{column}`: {problem}",)
        raise
