"""Related tables on Dask. A shuffle brings all rows of a main key into one bucket, where its aggregates are worked out.

The main table's keys, cutoffs and aggregates are held in one process. No related table is.
"""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _featsmith as engine
from ._blocks import computed, is_dask
from ._tables import Table, TableReader, as_frame, exact_columns

# The marks are columns that travel with a row through a shuffle: where it came from, and where it goes.
_PART = "__featsmith_part"
_ROW = "__featsmith_row"
_HASH = "__featsmith_hash"
_BUCKET = "__featsmith_bucket"
# The rows from which the kinds of a table's columns are taken.
_HEAD_ROWS = 20_000
# Tables share the shuffles of their parents, and a peer-to-peer shuffle that two graphs hold never ends.
_SHUFFLE = "tasks"

Link = dict[str, Any]


@dataclass
class ByKey:
    """Related tables by name, of which any may be Dask DataFrames. The engine calls its first three methods."""

    tables: dict[str, Any]
    reader: TableReader

    def heads(self) -> dict[str, Table]:
        """Each table with all its columns, and at least its first rows."""
        heads = {name: _head(table) if is_dask(table) else table for name, table in self.tables.items()}
        return {name: self.reader.for_fit(name, head) for name, head in heads.items()}

    def reached(self, relations: str, main: Table) -> dict[str, Table]:
        """Each table with at least the rows that belong to these main rows."""
        links = json.loads(relations)["links"]
        reached: dict[str, Table] = {}
        for link in links:
            name = link["name"]
            table = self.tables[name]
            if is_dask(table):
                parent = main if link["parent"] is None else reached[links[link["parent"]]["name"]]
                wanted = np.unique(_hashes(parent[0], _keys(link, "parent")))
                table = table.map_partitions(_with_keys, _keys(link, "own"), wanted, meta=table._meta).compute()
            reached[name] = self.reader.for_fit(name, table)
        return reached

    def derive(self, relations: str, main: Table) -> bytes:
        """The variables of the relations on these main rows, packed."""
        from dask import delayed

        derived: bytes = computed([self.derive_lazily(relations, delayed(main, traverse=False))])[0]
        return derived

    def derive_lazily(self, relations: str, main: Any) -> Any:
        """The same as a delayed value, of a delayed `main`."""
        from dask import delayed

        whole = json.loads(relations)
        links = whole["links"]
        parts = []
        for root in (link for link in links if link["parent"] is None):
            variables = [variable for variable in whole["variables"] if _root(links, variable["table"]) is root]
            if not variables:
                continue
            of_root = json.dumps(whole | {"variables": variables})
            needed = {name: columns for name, columns in engine.columns_read(of_root).items() if columns}
            buckets = self._buckets(links, needed)
            job = delayed(_Job(of_root, _keys(root, "parent"), needed, self.reader, len(buckets)), traverse=False)
            parts += [job.run(number, main, tables) for number, tables in enumerate(buckets)]
        return delayed(engine.merge_derived)(parts, main[1])

    def _buckets(self, links: list[Link], needed: dict[str, list[str]]) -> list[dict[str, Any]]:
        """For each bucket, the delayed rows of each of the `needed` tables, which descend from one link."""
        from dask import delayed

        count = max(self.tables[name].npartitions if is_dask(self.tables[name]) else 1 for name in needed)
        buckets: list[dict[str, Any]] = [{} for _ in range(count)]
        marked: dict[int, Any] = {}
        for position, link in enumerate(links):
            name = link["name"]
            if name not in needed:
                continue
            table = self.tables[name]
            descendants = (other for other in links if position in _ancestors(links, other) and other["name"] in needed)
            if not is_dask(table) and not any(is_dask(self.tables[other["name"]]) for other in descendants):
                parts = [delayed(self.reader.for_model(name, table, needed[name]), traverse=False)] * count
            else:
                marked[position] = _in_buckets(_on_dask(name, table, needed[name]), link, marked, count)
                divisions = list(range(count + 1))
                parts = marked[position].set_index(_BUCKET, divisions=divisions, shuffle_method=_SHUFFLE).to_delayed()
            for bucket, part in zip(buckets, parts, strict=True):
                bucket[name] = part
        return buckets


@dataclass(frozen=True)
class _Job:
    """Works out the variables that descend from one link of the main table, whose `keys` say each row's bucket."""

    relations: str
    keys: list[str]
    needed: dict[str, list[str]]
    reader: TableReader
    buckets: int

    def run(self, bucket: int, main: Table, parts: dict[str, Any]) -> tuple[NDArray[np.uint32], bytes]:
        """The main rows of one bucket, and their variables."""
        rows = np.flatnonzero(_hashes(main[0], self.keys) % self.buckets == bucket).astype(np.uint32)
        tables = {}
        for name, part in parts.items():
            # A shuffle gives rows in the order in which they arrived, and their sums would differ from run to run.
            is_read = isinstance(part, tuple)
            tables[name] = (
                part if is_read else self.reader.for_model(name, part.sort_values([_PART, _ROW]), self.needed[name])
            )
        own = ([column.take(rows) for column in main[0]], len(rows))
        return rows, engine.Tables(tables).derive(self.relations, own, 1)


def _keys(link: Link, side: str) -> list[str]:
    return [key[side] for key in link["keys"]]


def _ancestors(links: list[Link], link: Link) -> list[int]:
    """The positions of its parent, that one's parent, and so on."""
    return [] if link["parent"] is None else [link["parent"], *_ancestors(links, links[link["parent"]])]


def _root(links: list[Link], position: int) -> Link:
    return links[[position, *_ancestors(links, links[position])][-1]]


def _hashes(columns: list[engine.Column], keys: list[str]) -> NDArray[np.int64]:
    """For each row, a number that is not negative, and is the same wherever these keys match."""
    by_name = {column.name: column for column in columns}
    return (engine.key_hashes([by_name[key] for key in keys]) >> np.uint64(1)).astype(np.int64)


def _hashes_of_frame(part: Any, keys: list[str]) -> NDArray[np.int64]:
    return _hashes(exact_columns(part[keys])[0], keys)


def _head(table: Any) -> Any:
    """The first rows of the first partition that has any."""
    for partition in table.partitions:
        head = partition.map_partitions(lambda part: part.head(_HEAD_ROWS), meta=table._meta).compute()
        if len(head):
            return head
    return table._meta


def _with_keys(part: Any, keys: list[str], wanted: NDArray[np.int64]) -> Any:
    return part[np.isin(_hashes_of_frame(part, keys), wanted)]


def _on_dask(name: str, table: Any, columns: list[str]) -> Any:
    """These columns of a table as a Dask DataFrame."""
    import dask.dataframe as dd

    if not is_dask(table):
        table = dd.from_pandas(as_frame(name, table).to_pandas().reset_index(drop=True), 1)
    for column in columns:
        if column not in table.columns:
            raise ValueError(f"related table `{name}`: there is no column `{column}`")
    return table[columns]


def _in_buckets(table: Any, link: Link, marked: dict[int, Any], count: int) -> Any:
    """The rows with their marks. A row comes once for each bucket that has a parent of it among the `marked` tables."""
    keys = _keys(link, "own")
    table = table.map_partitions(_marked, keys, meta=_marked(table._meta, keys))
    if link["parent"] is None:
        return table.assign(**{_BUCKET: table[_HASH] % count})
    parent = marked[link["parent"]]
    keys = _keys(link, "parent")
    routes = parent.map_partitions(_routes, keys, meta=_routes(parent._meta, keys))
    routes = routes.drop_duplicates(split_out=parent.npartitions, shuffle_method=_SHUFFLE)
    return table.merge(routes, on=_HASH, shuffle_method=_SHUFFLE)


def _marked(part: Any, keys: list[str], partition_info: dict[str, Any] | None = None) -> Any:
    number = 0 if partition_info is None else partition_info["number"]
    marks = {_PART: np.full(len(part), number), _ROW: np.arange(len(part)), _HASH: _hashes_of_frame(part, keys)}
    return part.assign(**marks).reset_index(drop=True)


def _routes(parent: Any, keys: list[str]) -> Any:
    """The buckets that need the rows of each key."""
    return parent[[_BUCKET]].assign(**{_HASH: _hashes_of_frame(parent, keys)}).drop_duplicates()
