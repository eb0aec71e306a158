"""An estimator's related tables on their way to the engine: for a fit, for rows in memory, and for partitions."""

import copy
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from . import _checks as check
from . import _featsmith as engine
from ._blocks import is_dask, is_dask_array, joined
from ._by_key import ByKey
from ._related import checked, declared, with_tables
from ._results import warn
from ._state import EstimatorState
from ._tables import TableReader, exact_columns

Estimator = TypeVar("Estimator", bound=EstimatorState)

# An interval reads all that any other output does.
_ALL_OUTPUTS = check.interval(0.5)


def reading(estimator: Estimator, tables: Any) -> Estimator:
    """The estimator as it reads the argument `tables` of a method."""
    if tables is None:
        return estimator
    check_is_fitted(estimator)
    twin = copy.copy(estimator)
    twin.related = with_tables(estimator.related, tables)
    return twin


def given_tables(estimator: EstimatorState) -> dict[str, Any]:
    """The rows of each related table that has any."""
    related = checked(estimator._value_of("related"))
    return {name: table.table for name, table in related.items() if table.table is not None}


def _reader(estimator: EstimatorState) -> TableReader:
    names = {}
    for option in ("categorical", "ignore"):
        given = estimator._value_of(option)
        names[option] = [] if given is None else [name for name in check.listed(given) if isinstance(name, str)]
    return TableReader(declared("related", estimator._value_of("related")), **names)


@dataclass(frozen=True)
class ForFit:
    """The related tables of a fit, and the main table's columns that may be their keys."""

    tables: engine.Tables | None
    keys: set[str]

    @classmethod
    def of(cls, estimator: EstimatorState, *, needs_all: bool) -> "ForFit":
        """A model that is only fitted anew may do without the tables that it does not read."""
        related = checked(estimator._value_of("related"))
        if not related:
            return cls(None, set())
        given = {name: table.table for name, table in related.items()} if needs_all else given_tables(estimator)
        reader = _reader(estimator)
        holder = ByKey(given, reader)
        heads = holder.heads()
        keys = set(reader.declared_keys(None))
        for name, (columns, _) in heads.items():
            if related[name].on is None:
                keys |= {column.name for column in columns}
        is_on_dask = any(is_dask(table) for table in given.values())
        return cls(engine.Tables.elsewhere(holder) if is_on_dask else engine.Tables(heads), keys)


def with_aggregates(
    estimator: EstimatorState, model: engine.Model, columns: list[engine.Column], rows: int, output: str
) -> list[engine.Column]:
    """The columns, and then the variables of related tables that `output` reads."""
    if estimator._aggregates is not None:
        return columns + estimator._aggregates
    given = given_tables(estimator)
    model.check_tables(list(given), output)
    relations = model.relations(output)
    if relations is None:
        return columns
    reader = _reader(estimator)
    needed = {name: names for name, names in engine.columns_read(relations).items() if names}
    if any(is_dask(given[name]) for name in needed):
        tables = engine.Tables.elsewhere(ByKey(given, reader))
    else:
        tables = engine.Tables({name: reader.for_model(name, given[name], names) for name, names in needed.items()})
    columns, warnings = model.join(columns, rows, tables, output, estimator._threads())
    warn(*warnings)
    return columns


def reads_related(estimator: EstimatorState, X: Any) -> bool:
    """Whether a fitted estimator needs related tables for a Dask collection. It refuses one that cannot have them."""
    model = estimator._current_model()
    model.check_tables(list(given_tables(estimator)), _ALL_OUTPUTS)
    relations = model.relations(_ALL_OUTPUTS)
    if relations is None or not json.loads(relations)["variables"]:
        return False
    check_collection(estimator, X)
    return True


def check_collection(estimator: EstimatorState, X: Any) -> None:
    """Refuses a Dask collection that related tables cannot be joined to."""
    if is_dask_array(X):
        raise ValueError("on Dask, related tables need a DataFrame whose columns have names")
    if estimator._is_dated():
        raise ValueError("with both a time and related tables, X must be in memory; the related tables may be on Dask")


def aggregates_of_parts(estimator: EstimatorState, parts: Sequence[Any], relations: str | None = None) -> list[Any]:
    """For each delayed partition of `X`, the delayed variables: those of `relations`, or else of the model."""
    from dask import delayed

    model = estimator._current_model() if relations is None else None
    if model is not None:
        relations = model.relations(_ALL_OUTPUTS)
    assert relations is not None
    whole = json.loads(relations)
    names = {key["parent"] for link in whole["links"] if link["parent"] is None for key in link["keys"]}
    if whole["cutoff"] is not None:
        names.add(whole["cutoff"]["column"]["name"])
    keys = [part[sorted(names)] for part in parts]
    main = delayed(exact_columns)(delayed(joined)(keys))
    derived = ByKey(given_tables(estimator), _reader(estimator)).derive_lazily(relations, main)
    lengths = [delayed(len)(part) for part in keys]
    return list(delayed(_in_parts, nout=len(parts))(derived, lengths, model))


def _in_parts(derived: bytes, lengths: list[int], model: engine.Model | None) -> list[list[engine.Column]]:
    if model is not None:
        warn(*model.related_warnings(derived))
    columns = engine.derived_columns(derived)
    ends = np.cumsum(lengths)
    parts = [np.arange(end - length, end, dtype=np.uint32) for end, length in zip(ends, lengths, strict=True)]
    return [[column.take(rows) for column in columns] for rows in parts]
