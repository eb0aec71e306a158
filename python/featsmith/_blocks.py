"""Dask collections and the values that go with their rows, cut at the same rows.

A shuffle, as in `merge` or `set_index`, orders a partition's rows anew each time that it runs. Dask optimises each
collection by itself, and so gives `X` and `y` a shuffle each. Here they always share the tasks that they come from.
"""

import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._inputs import as_array

# The names of the tasks that give out rows in the order in which they arrived.
_SHUFFLE = re.compile(r"(diskshuffle|p2pshuffle|hashjoinp2p)-\w+$")
# Results that one task merges.
_FAN_IN = 8

Compute = Callable[[Sequence[Any]], Sequence[Any]]


def is_dask(values: Any) -> bool:
    """Whether this is a Dask DataFrame, Series or Array."""
    dask = sys.modules.get("dask")
    return dask is not None and dask.is_dask_collection(values) and hasattr(values, "npartitions")


def in_row_blocks(values: Any) -> Any:
    """The collection, with all columns of a row in one block."""
    return values.rechunk(dict.fromkeys(range(1, values.ndim), -1)) if hasattr(values, "rechunk") else values


def computed(tasks: Sequence[Any]) -> Sequence[Any]:
    """The results of delayed tasks, outside a fit."""
    from dask import compute

    return list(compute(*tasks))


def aligned(X: Any, others: dict[str, Any], compute: Compute = computed) -> list[Any]:
    """For each partition, a delayed tuple of its rows of `X` and of the `others`, each of which may be None."""
    from dask import delayed

    if X.ndim != 2:
        raise ValueError(f"X must have two dimensions, not {X.ndim}")
    if (shared := _columns_of_one_frame([X, *others.values()])) is not None:
        frame, selections = shared
        return [delayed(_selected)(part, selections) for part in frame.to_delayed()]
    return aligned_as_written(X, others, compute)


def aligned_as_written(X: Any, others: dict[str, Any], compute: Compute = computed) -> list[Any]:
    """As `aligned`, but without Dask's optimiser, which may join partitions."""
    from dask import delayed

    cutter = _Cutter(X, compute)
    blocks = [cutter.blocks_of(name, values) for name, values in others.items()]
    return [delayed(_together)(list(others), *part) for part in zip(cutter.blocks, *blocks, strict=True)]


def is_shuffled(values: Any) -> bool:
    """Whether the rows of a collection's partitions may come in another order each time."""
    return bool(_shuffles(_blocks(values)))


def merged(tasks: Sequence[Any], merge: Callable[..., Any]) -> Any:
    """One delayed result of them all. The tree of merges is fixed, so that sums do not depend on the workers."""
    from dask import delayed

    while len(tasks) > 1:
        tasks = [delayed(merge)(*tasks[at : at + _FAN_IN]) for at in range(0, len(tasks), _FAN_IN)]
    return tasks[0]


def rows_of(block: Any, rows: Any) -> Any:
    """Some rows of a frame, an array or None, by position."""
    return None if block is None else block.iloc[rows] if hasattr(block, "iloc") else block[rows]


def joined(blocks: Sequence[Any]) -> Any:
    """The rows of these frames or arrays, one block after another."""
    if not hasattr(blocks[0], "iloc"):
        return None if blocks[0] is None else np.concatenate(blocks)
    import pandas as pd

    whole = pd.concat(blocks, ignore_index=True)
    if whole.ndim == 1:
        return whole
    # Partitions may each have their own levels, and then pandas forgets that the column is categorical.
    return whole.astype({name: "category" for name, dtype in blocks[0].dtypes.items() if dtype == "category"})


def _columns_of_one_frame(collections: list[Any]) -> tuple[Any, list[Any]] | None:
    """A frame of just these collections' columns, and what selects each, if they are plain columns of one frame.

    That frame can be optimised as a whole, so that no other column is read.
    """
    given = [values for values in collections if values is not None]
    if not all(is_dask(values) and hasattr(values, "expr") and hasattr(values, "divisions") for values in given):
        return None
    sources = [_source(values.expr) for values in given]
    if len({source._name for source in sources}) > 1 or sources[0]._meta.columns.nlevels > 1:
        return None
    selections = [None if one is None else [one.name] if one.ndim == 1 else list(one.columns) for one in collections]
    frame = type(given[0])(sources[0])
    return frame[list(dict.fromkeys(name for names in selections for name in names or ()))], selections


def _source(expression: Any) -> Any:
    while type(expression).__name__ in ("Projection", "Drop"):
        expression = expression.frame
    return expression


def _selected(part: Any, selections: list[Any]) -> tuple[Any, ...]:
    x, *others = (None if names is None else part[names] for names in selections)
    return x, *(None if block is None else block.squeeze(axis=1) for block in others)


def _together(names: list[str], x: Any, *others: Any) -> tuple[Any, ...]:
    for name, block in zip(names, others, strict=True):
        if block is not None and len(block) != len(x):
            raise ValueError(
                f"a partition has {len(x)} rows of X and {len(block)} of {name}; take both from one Dask DataFrame"
            )
    return x, *others


class _Cutter:
    """Cuts other values where `X` is cut."""

    def __init__(self, X: Any, compute: Compute) -> None:
        self.blocks, self._lengths, self._compute = _blocks(X), _stated_lengths(X), compute
        self._stated, self._shuffles = self._lengths, _shuffles(self.blocks)

    def blocks_of(self, name: str, values: Any) -> list[Any]:
        """One block for each of X's. Where neither states its lengths, equally many partitions are taken to match."""
        from dask import delayed

        if values is None:
            return [None] * len(self.blocks)
        if isinstance(values, int | float):
            return [delayed(np.full)(delayed(len)(block), values) for block in self.blocks]
        blocks = _blocks(values) if is_dask(values) else [values if hasattr(values, "iloc") else as_array(values)]
        lengths = _stated_lengths(values) if is_dask(values) else [len(values)]
        if self._shuffles != (_shuffles(blocks) if is_dask(values) else set()):
            raise ValueError(
                f"X and {name} did not go through the same shuffle (as in merge, set_index or sort_values), so their "
                "rows may not match; pass columns of one Dask DataFrame, or persist it before taking them"
            )
        if len(blocks) == len(self.blocks) and is_dask(values) and lengths == self._stated:
            return blocks
        self._lengths = self._lengths or self._counted(self.blocks)
        own, wanted = (np.cumsum([0, *each]) for each in (lengths or self._counted(blocks), self._lengths))
        if own[-1] != wanted[-1]:
            raise ValueError(f"{name} has {own[-1]} values for the {wanted[-1]} rows of X")
        cut = delayed(rows_of) if is_dask(values) else rows_of

        def between(start: int, end: int) -> Any:
            first = min(int(np.searchsorted(own, start, side="right")) - 1, len(blocks) - 1)
            touched = range(first, max(first + 1, int(np.searchsorted(own, end))))
            return delayed(joined)([cut(blocks[i], slice(max(start - own[i], 0), end - own[i])) for i in touched])

        return list(map(between, wanted[:-1], wanted[1:]))

    def _counted(self, blocks: Sequence[Any]) -> list[int]:
        from dask import delayed

        return list(self._compute([delayed(len)(block) for block in blocks]))


def _blocks(values: Any) -> list[Any]:
    blocks = in_row_blocks(values).to_delayed(optimize_graph=False)
    return list(np.ravel(blocks) if isinstance(blocks, np.ndarray) else blocks)


def _stated_lengths(values: Any) -> list[int] | None:
    lengths = getattr(type(values), "chunks", None) and values.chunks[0]
    return list(lengths) if lengths and not np.isnan(lengths).any() else None


def _shuffles(blocks: Sequence[Any]) -> set[str]:
    names = {key[0] for key in blocks[0].dask if isinstance(key, tuple)}
    return {name for name in names if _SHUFFLE.match(str(name))}
