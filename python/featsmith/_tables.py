"""The rows of related tables as the engine's columns."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from . import _featsmith as engine
from ._columns import are_long, from_array, from_series
from ._inputs import Inputs
from ._results import warn

# A table as the engine takes it: its columns, and the number of its rows.
Table = tuple[list[engine.Column], int]


@dataclass(frozen=True)
class TableReader:
    """How an estimator's parameters say that its tables are read."""

    declared: list[dict[str, Any]]
    # These two name a column after its table and a dot.
    categorical: list[str]
    ignore: list[str]

    def declared_keys(self, name: str | None) -> list[str]:
        """The columns of a table, or of the main one for None, that the user names as keys."""
        keys = []
        for table in self.declared:
            if table["name"] == name:
                keys += [own for _, own in table["on"]]
            elif table["parent"] in (None, name):
                keys += [of_parent for of_parent, _ in table["on"]]
        return keys

    def for_fit(self, name: str, given: Any) -> Table:
        """Every column, with text read as dates or numbers where it plainly spells them."""
        if isinstance(given, str | os.PathLike):
            return self._from_file(name, given)
        frame = as_frame(name, given)
        keys = self.declared_keys(name)
        columns = []
        for series in (frame[column] for column in frame.columns):
            full_name = f"{name}.{series.name}"
            if series.dtype in (nw.List, nw.Array, nw.Struct):
                continue
            try:
                column = exact_column(series)
                is_settled = series.name in keys or full_name in self.categorical + self.ignore
                columns.append(column if is_settled else column.settled())
            except (TypeError, ValueError) as error:
                if full_name not in self.ignore:
                    raise ValueError(f"related table `{name}`: {error}; or name `{full_name}` in ignore") from None
        return columns, len(frame)

    def for_model(self, name: str, given: Any, needed: Collection[str]) -> Table:
        """Those of the `needed` columns that the table has."""
        if isinstance(given, str | os.PathLike):
            return self._from_file(name, given)
        frame = as_frame(name, given)
        return [exact_column(frame[column]) for column in frame.columns if column in needed], len(frame)

    def _from_file(self, name: str, path: str | os.PathLike[str]) -> Table:
        table, warnings = engine.read_related(name, path, self.declared_keys(name), self.categorical, self.ignore)
        warn(*warnings)
        return table


def as_frame(name: str, given: Any) -> nw.DataFrame[Any]:
    """A related table of any library as a frame of Narwhals."""
    if given is None:
        raise ValueError(f"the related table `{name}` has no rows here; give them with set_params(related=...)")
    if not isinstance(nw.from_native(given, pass_through=True), nw.DataFrame | nw.LazyFrame):
        raise ValueError(f"the related table `{name}` must be a data frame or a file, not a {type(given).__name__}")
    inputs = Inputs(given)
    if not inputs.is_named:
        raise ValueError(f"the columns of the related table `{name}` need names")
    return inputs.frame()


def exact_columns(frame: Any) -> Table:
    """All columns of a frame of keys."""
    keys = as_frame("", frame)
    return [exact_column(keys[name]) for name in keys.columns], len(keys)


def exact_column(series: nw.Series[Any]) -> engine.Column:
    """A column that may be a key, whose whole numbers therefore keep all their digits."""
    is_text = series.dtype in (nw.String, nw.Categorical, nw.Enum)
    if is_text and nw.dependencies.is_pandas_series(series.to_native()):
        codes, levels = series.to_native().factorize()
        return from_array(series.name, np.asarray(levels, object), as_levels=True).take(codes.astype(np.uint32))
    if is_text:
        levels = series.cast(nw.String()).drop_nulls().unique(maintain_order=True).to_list()
        codes = series.cast(nw.String()).replace_strict(levels, range(len(levels)), return_dtype=nw.Int64())
        return engine.Column.categories(series.name, codes.fill_null(-1).to_numpy(), levels)
    has_long_codes = series.dtype.is_integer() and are_long([series.min(), series.max()])
    return from_series(series.name, series, as_levels=has_long_codes)
