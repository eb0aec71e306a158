"""`Related`, which says how a table belongs to the main one, and the parameter `related` that holds several."""

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from . import _checks as check


@dataclass(frozen=True, eq=False)
class Related:
    """A table whose rows belong to those of the main table, or of another related one.

    Parameters
    ----------
    table : data frame or path
        Of pandas, Polars, Arrow or Dask, or any file that the command reads. It is None in an estimator that was
        loaded or unpickled.
    on : str, list of str or dict, optional
        The key: a column that both tables have, a list of them, or `{parent's column: own column}`. By default it is
        found, if only one reading is possible.
    time : str or False, optional
        The column that says when each row became known. Only rows from strictly before a main row's `cutoff` count.
        False says that the rows have no time. By default it is the table's one column of dates, if it has one.
    parent : str, optional
        The name of the related table that it belongs to. By default that is the main table, if it has the key.

    Examples
    --------
    >>> related = {"orders": Related(orders, on="customer", time="placed")}  # doctest: +SKIP
    >>> FeatsmithClassifier(related=related, cutoff="date").fit(X, y)  # doctest: +SKIP
    """

    table: Any
    on: Any = None
    time: Any = None
    parent: str | None = None

    def __repr__(self) -> str:
        is_short = self.table is None or isinstance(self.table, str | os.PathLike)
        arguments = [repr(self.table) if is_short else f"<{type(self.table).__name__}>"]
        for name in ("on", "time", "parent"):
            if getattr(self, name) is not None:
                arguments.append(f"{name}={getattr(self, name)!r}")
        return f"Related({', '.join(arguments)})"

    def __deepcopy__(self, memo: Any) -> "Related":
        # Nothing changes a table, so a clone of an estimator shares its rows.
        return self


def checked(related: Any) -> dict[str, Related]:
    """The parameter as a dictionary, in which a bare table has become a `Related`."""
    if related is None:
        return {}
    if not isinstance(related, Mapping) or not all(isinstance(name, str) for name in related):
        raise ValueError('related must be a dictionary by name, such as {"orders": Related(orders, on="customer")}')
    return {name: given if isinstance(given, Related) else Related(given) for name, given in related.items()}


def declared(parameter: str, related: Any) -> list[dict[str, Any]]:
    """What the engine is told of each table, beside its rows."""
    tables = []
    for name, table in checked(related).items():
        parent = None if table.parent is None else check.text(f"the parent of `{name}`", table.parent)
        tables.append({"name": name, "on": _keys(name, table.on), "time": _time(name, table.time), "parent": parent})
    return tables


def _keys(name: str, on: Any) -> list[tuple[str, str]]:
    if on is None:
        return []
    pairs = on.items() if isinstance(on, Mapping) else [(column, column) for column in check.listed(on)]
    what = f"each key of `{name}`"
    return [(check.text(what, of_parent), check.text(what, own)) for of_parent, own in pairs]


def _time(name: str, time: Any) -> Any:
    if time is None:
        return "unknown"
    return "none" if time is False else {"column": check.text(f"the time of `{name}`", time)}


def from_declared(tables: list[dict[str, Any]]) -> dict[str, Related] | None:
    """Undoes `declared`, as far as that can be done without the rows."""
    related = {}
    for table in tables:
        time = table["time"]["column"] if isinstance(table["time"], dict) else {"none": False}.get(table["time"])
        related[table["name"]] = Related(None, dict(table["on"]) or None, time, table["parent"])
    return related or None


def without_rows(related: Any) -> dict[str, Related]:
    """The parameter as a fitted estimator's pickle holds it."""
    return {name: dataclasses.replace(table, table=None) for name, table in checked(related).items()}


def with_tables(related: Any, tables: Any) -> dict[str, Related]:
    """The parameter with the rows of some tables replaced by those of the argument `tables`."""
    if not isinstance(tables, Mapping):
        raise ValueError(f"tables must be a dictionary of tables by name, not a {type(tables).__name__}")
    merged = checked(related)
    for name, newer in checked(tables).items():
        merged[name] = dataclasses.replace(merged.get(name, newer), table=newer.table)
    return merged
