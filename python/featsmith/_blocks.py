"""Dask collections and the values that go with their rows, cut at the same rows.

A shuffle, as in `merge` or `set_index`, orders a partition's rows anew each time that it runs. Dask optimises each
collection by itself, and so gives `X` and `y` a shuffle each. Here they always share the tasks that they come from.
"""

import itertools
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._inputs import as_array
from ._training import Rows

# The names of the tasks that give out rows in the order in which they arrived.
_SHUFFLE = re.compile(r"(diskshuffle|p2pshuffle|hashjoinp2p)-\w+$")
# Results that one task merges.
_FAN_IN = 8
# The user's names for the fields of `Rows` that follow `X`.
_ARGUMENT_NAMES = ("y", "sample_weight", "groups")

Compute = Callable[[Sequence[Any]], Sequence[Any]]
# For each field of `Rows`, the names of its columns in a frame, or None if it was not given.
Selections = list[list[Any] | None]


def is_dask(values: Any) -> bool:
    """Whether this is a Dask DataFrame, Series or Array."""
    dask = sys.modules.get("dask")
    return dask is not None and dask.is_dask_collection(values) and hasattr(values, "npartitions")


def is_dask_array(collection: Any) -> bool:
    """Whether a Dask collection is an Array."""
    # The type is asked, since a DataFrame has an attribute for each of its columns.
    return hasattr(type(collection), "rechunk")


def is_pandas(block: Any) -> bool:
    """Whether a partition is a frame or a series, and not an array."""
    return hasattr(block, "iloc")


def in_row_blocks(collection: Any) -> Any:
    """The collection, with all columns of a row in one block."""
    if not is_dask_array(collection):
        return collection
    return collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))


def computed(tasks: Sequence[Any]) -> Sequence[Any]:
    """The results of delayed tasks, outside a fit."""
    from dask import compute

    return list(compute(*tasks))


def aligned(rows: Rows, compute: Compute = computed) -> list[Any]:
    """For each partition of `X`, its delayed `Rows`."""
    from dask import delayed

    if rows.X.ndim != 2:
        raise ValueError(f"X must have two dimensions, not {rows.X.ndim}")
    shared = _columns_of_one_frame(rows)
    if shared is None:
        return aligned_as_written(rows, compute)
    frame, selections = shared
    return [delayed(_selected)(part, selections) for part in frame.to_delayed()]


def aligned_as_written(rows: Rows, compute: Compute = computed) -> list[Any]:
    """As `aligned`, but without Dask's optimiser, which may join partitions."""
    from dask import delayed

    cutter = _Cutter(rows.X, compute)
    others = [cutter.blocks_of(name, values) for name, values in zip(_ARGUMENT_NAMES, rows[1:], strict=True)]
    return [delayed(_together)(*blocks) for blocks in zip(cutter.blocks, *others, strict=True)]


def is_shuffled(collection: Any) -> bool:
    """Whether the rows of a collection's partitions may come in another order each time."""
    return bool(_shuffles(_blocks(collection)))


def merged(tasks: Sequence[Any], merge: Callable[..., Any]) -> Any:
    """One delayed result of them all. The tree of merges is fixed, so that sums do not depend on the workers."""
    from dask import delayed

    while len(tasks) > 1:
        tasks = [delayed(merge)(*tasks[start : start + _FAN_IN]) for start in range(0, len(tasks), _FAN_IN)]
    return tasks[0]


def rows_of(block: Any, positions: Any) -> Any:
    """Some rows of a frame, an array or None, by position."""
    if block is None:
        return None
    return block.iloc[positions] if is_pandas(block) else block[positions]


def joined(blocks: Sequence[Any]) -> Any:
    """The rows of these frames or arrays, one block after another."""
    first = blocks[0]
    if first is None:
        return None
    if not is_pandas(first):
        return np.concatenate(blocks)
    import pandas as pd

    whole = pd.concat(blocks, ignore_index=True)
    if whole.ndim == 1:
        return whole
    # Partitions may each have their own levels, and then pandas forgets that the column is categorical.
    return whole.astype({name: "category" for name, dtype in first.dtypes.items() if dtype == "category"})


def _columns_of_one_frame(rows: Rows) -> tuple[Any, Selections] | None:
    """A frame of just these collections' columns, and what selects each, if they are plain columns of one frame.

    That frame can be optimised as a whole, so that no other column is read.
    """
    given = [values for values in rows if values is not None]
    if not all(is_dask(values) and hasattr(values, "expr") and hasattr(values, "divisions") for values in given):
        return None
    sources = [_source(values.expr) for values in given]
    source = sources[0]
    if any(other._name != source._name for other in sources) or source._meta.columns.nlevels > 1:
        return None
    selections = [None if values is None else _column_names(values) for values in rows]
    names = dict.fromkeys(name for values in given for name in _column_names(values))
    frame = type(rows.X)(source)
    return frame[list(names)], selections


def _column_names(collection: Any) -> list[Any]:
    return [collection.name] if collection.ndim == 1 else list(collection.columns)


def _source(expression: Any) -> Any:
    """The expression from which this one only picks columns."""
    while type(expression).__name__ in ("Projection", "Drop"):
        expression = expression.frame
    return expression


def _selected(part: Any, selections: Selections) -> Rows:
    others = [None if names is None else part[names].squeeze(axis=1) for names in selections[1:]]
    return Rows(part[selections[0]], *others)


def _together(X: Any, *others: Any) -> Rows:
    for name, block in zip(_ARGUMENT_NAMES, others, strict=True):
        if block is not None and len(block) != len(X):
            raise ValueError(
                f"a partition has {len(X)} rows of X and {len(block)} of {name}; take both from one Dask DataFrame"
            )
    return Rows(X, *others)


class _Cutter:
    """Cuts other values where `X` is cut."""

    def __init__(self, X: Any, compute: Compute) -> None:
        self.blocks = _blocks(X)
        self._compute = compute
        self._shuffles = _shuffles(self.blocks)
        self._stated_lengths = _stated_lengths(X)
        # If X does not state them, they are counted once they are needed.
        self._lengths = self._stated_lengths

    def blocks_of(self, name: str, values: Any) -> list[Any]:
        """One block for each of X's."""
        from dask import delayed

        if values is None:
            return [None] * len(self.blocks)
        if isinstance(values, int | float):
            return [delayed(np.full)(delayed(len)(block), values) for block in self.blocks]
        if not is_dask(values):
            block = values if is_pandas(values) else as_array(values)
            lengths_in_memory = [len(values)]
            self._require_shuffles(name, set())
            return self._recut(name, [block], lengths_in_memory, rows_of)
        blocks = _blocks(values)
        lengths = _stated_lengths(values)
        self._require_shuffles(name, _shuffles(blocks))
        # Where neither states its lengths, equally many partitions are taken to match.
        if len(blocks) == len(self.blocks) and lengths == self._stated_lengths:
            return blocks
        return self._recut(name, blocks, lengths, delayed(rows_of))

    def _require_shuffles(self, name: str, shuffles: set[str]) -> None:
        if shuffles != self._shuffles:
            raise ValueError(
                f"X and {name} did not go through the same shuffle (as in merge, set_index or sort_values), so their "
                "rows may not match; pass columns of one Dask DataFrame, or persist it before taking them"
            )

    def _recut(
        self, name: str, blocks: list[Any], lengths: list[int] | None, cut: Callable[[Any, slice], Any]
    ) -> list[Any]:
        """The rows of `blocks` in pieces as long as X's. `cut` takes a slice of one block."""
        from dask import delayed

        if self._lengths is None:
            self._lengths = self._counted(self.blocks)
        if lengths is None:
            lengths = self._counted(blocks)
        edges = np.cumsum([0, *lengths])
        wanted_edges = np.cumsum([0, *self._lengths])
        if edges[-1] != wanted_edges[-1]:
            raise ValueError(f"{name} has {edges[-1]} values for the {wanted_edges[-1]} rows of X")
        new_blocks = []
        for start, end in itertools.pairwise(wanted_edges):
            # Even a partition without rows takes a slice of some block, which gives it its type.
            first = min(int(np.searchsorted(edges, start, side="right")) - 1, len(blocks) - 1)
            last = max(first, int(np.searchsorted(edges, end)) - 1)
            pieces = []
            for number in range(first, last + 1):
                offset = edges[number]
                pieces.append(cut(blocks[number], slice(max(start - offset, 0), end - offset)))
            new_blocks.append(delayed(joined)(pieces))
        return new_blocks

    def _counted(self, blocks: Sequence[Any]) -> list[int]:
        from dask import delayed

        return list(self._compute([delayed(len)(block) for block in blocks]))


def _blocks(collection: Any) -> list[Any]:
    blocks = in_row_blocks(collection).to_delayed(optimize_graph=False)
    return list(np.ravel(blocks) if isinstance(blocks, np.ndarray) else blocks)


def _stated_lengths(collection: Any) -> list[int] | None:
    """The rows in each block, which only an Array may know."""
    if not is_dask_array(collection):
        return None
    lengths = list(collection.chunks[0])
    return None if np.isnan(lengths).any() else lengths


def _shuffles(blocks: Sequence[Any]) -> set[str]:
    """The names of the shuffles that the blocks went through."""
    names = {key[0] for key in blocks[0].dask if isinstance(key, tuple)}
    return {name for name in names if _SHUFFLE.match(str(name))}
