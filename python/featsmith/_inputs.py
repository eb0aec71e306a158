"""`X`, whether it came as an array or as a frame of pandas, Polars or Arrow."""

import collections
import numbers
import sys
from collections.abc import Collection, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn.utils import check_array

from . import _checks as check
from ._columns import Floats, Mask, from_array, from_series
from ._featsmith import Column


def as_array(values: Any) -> NDArray[Any]:
    """Like `np.asarray`, except that a list's numbers do not become text for standing beside some."""
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data.astype(object))
    array = np.asarray(values)
    if array.dtype.kind in "US" and isinstance(values, list | tuple):
        objects = np.asarray(values, dtype=object)
        return array if all(isinstance(cell, str | bytes) for cell in objects.flat) else objects
    return array


def _flat_name(label: Any) -> Any:
    """The levels of a MultiIndex's label make one name, as `price_mean` of `("price", "mean")`."""
    if not isinstance(label, tuple):
        return label
    return "_".join(str(level) for level in label if level != "")


def _as_frame(X: Any) -> nw.DataFrame[Any] | None:
    """`X` as a frame of Narwhals, or None if it is no frame."""
    pyarrow = sys.modules.get("pyarrow")
    if pyarrow is not None and isinstance(X, pyarrow.RecordBatch):
        X = pyarrow.table(X)
    is_arrow = nw.dependencies.is_pyarrow_table(X)
    if is_arrow or nw.dependencies.is_pandas_like_dataframe(X):
        labels = X.column_names if is_arrow else X.columns
        repeated = [label for label, count in collections.Counter(map(_flat_name, labels)).items() if count > 1]
        if repeated:
            raise ValueError(f"two columns are named `{repeated[0]}`; rename one of them")
        if any(isinstance(label, tuple) for label in labels):
            X = X.set_axis([_flat_name(label) for label in labels], axis=1)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        return frame.collect()
    return frame if isinstance(frame, nw.DataFrame) else None


def restorable_columns(given: Sequence[str], fitted: Sequence[str], optional: Collection[str]) -> set[str]:
    """The `optional` names that are not `given`, if the given ones are otherwise the `fitted` ones in their order."""
    absent = set(optional) - set(given)
    expected = [name for name in fitted if name not in absent]
    return absent if list(given) == expected else set()


def with_columns_restored(X: Any, fitted: Sequence[str], optional: Collection[str]) -> Any:
    """A frame with an empty column for each of the `optional` ones that it lacks, in the order of the `fitted` names.

    Anything else comes back as it is, for the usual checks to judge.
    """
    if not optional:
        return X
    frame = _as_frame(X)
    if frame is None:
        return X
    absent = restorable_columns(frame.columns, fitted, optional)
    if not absent:
        return frame.to_native()
    empty = [nw.lit(np.nan).alias(name) for name in absent]
    return frame.with_columns(*empty).select(list(fitted)).to_native()


class _Header:
    """A frame's shape and names, by the interchange protocol."""

    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        self.shape = frame.shape
        self._names = frame.columns

    def __dataframe__(self) -> "_Header":
        return self

    def column_names(self) -> list[str]:
        return self._names


class Inputs:
    """The columns of `X`, each converted only when it is asked for."""

    def __init__(self, X: Any) -> None:
        self._frame = _as_frame(X)
        if self._frame is not None:
            self.native = self._frame.to_native()
            self._labels: list[Any] = self._frame.columns
        else:
            array = as_array(X) if isinstance(X, list | tuple | np.ma.MaskedArray) else X
            self.native = check_array(array, dtype=None, ensure_all_finite=False, input_name="X")
            self._labels = list(range(self.native.shape[1]))
        Column.check_count(len(self._labels))
        self.rows: int = self.native.shape[0]
        self.is_named = all(isinstance(label, str) for label in self._labels)

    def for_validation(self) -> Any:
        """`X` for scikit-learn's check of names. Before 1.9 that reads them by a protocol that Polars 2 has dropped."""
        reads_any_frame = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 9)
        return self.native if self._frame is None or reads_any_frame else _Header(self._frame)

    def frame(self) -> nw.DataFrame[Any]:
        """A frame of any library as one of Narwhals."""
        if self._frame is None:
            raise ValueError("a data frame is needed here, not an array")
        return self._frame

    def names(self) -> list[str]:
        """The columns' own names, or `x0`, `x1` and so on, as in scikit-learn."""
        return [str(label) if self.is_named else f"x{i}" for i, label in enumerate(self._labels)]

    def other_labels(self) -> list[str] | None:
        """The labels of a frame that has no names, but numbers or dates in their place."""
        return None if self.is_named or self._frame is None else [str(label) for label in self._labels]

    def check_order(self, fitted: list[str] | None) -> None:
        """Such columns are read by position, so it refuses the `fitted` labels in another order."""
        labels = self.other_labels()
        if labels is None or fitted is None or set(labels) != set(fitted):
            return
        for found, wanted in zip(labels, fitted, strict=False):
            if found != wanted:
                raise ValueError(
                    f"the columns must be in the same order as in fit, but {found} is in the place of {wanted}"
                )

    def select(self, parameter: str, chosen: Any) -> list[str]:
        """Reads a choice of columns given as names, positions or a mask."""
        if chosen is None:
            return []
        names = self.names()
        chosen = [_flat_name(item) for item in check.listed(chosen)]
        if chosen and all(isinstance(item, bool | np.bool_) for item in chosen):
            if len(chosen) != len(names):
                raise ValueError(f"{parameter} is a mask of length {len(chosen)}, but X has {len(names)} columns")
            return [name for name, wanted in zip(names, chosen, strict=True) if wanted]
        for item in chosen:
            is_position = isinstance(item, numbers.Integral) and -len(names) <= int(item) < len(names)
            if not isinstance(item, str) and not is_position:
                raise ValueError(f"{parameter} holds {item!r}, which is no name or position among {len(names)} columns")
        return [str(item) if isinstance(item, str) else names[item] for item in chosen]

    def select_distinct(self, parameter: str, chosen: Any) -> list[str]:
        """As `select`, with each column once."""
        return list(dict.fromkeys(self.select(parameter, chosen)))

    def select_one(self, parameter: str, chosen: Any) -> str | None:
        """Reads one column given as a name or a position."""
        chosen = _flat_name(chosen)
        if chosen is None:
            return None
        if isinstance(chosen, bool) or not isinstance(chosen, str | numbers.Integral):
            raise ValueError(
                f"{parameter} must be the name or position of a column of X, not a {type(chosen).__name__}"
            )
        return self.select(parameter, chosen)[0]

    def categorical_by_dtype(self) -> list[str]:
        """The columns whose dtype says that their numbers, or their texts that look like times, are categories."""
        names = []
        for name, label in zip(self.names(), self._labels, strict=True):
            if not self._has_categorical_dtype(label):
                continue
            series = self._series(label)
            holds_numbers = series.drop_nulls().to_numpy().dtype.kind in "iuf"
            if holds_numbers or from_series(name, series).looks_like_times():
                names.append(name)
        return names

    def reading(self) -> dict[str, Any]:
        """What the command must know to read files for a model of these columns: which of them are durations."""
        if self._frame is None:
            return {}
        dtypes = zip(self.names(), self._frame.schema.dtypes(), strict=True)
        durations = {name: {"form": "duration"} for name, dtype in dtypes if dtype == nw.Duration}
        return {"columns": durations} if durations else {}

    def training_columns(
        self, categorical: Collection[str], ignored: Collection[str], unused: Mask | None, keys: Collection[str] = ()
    ) -> list[Column]:
        """Every column, with text read as dates or numbers where it plainly spells them, and long codes as levels.

        Those that may be `keys` of related tables keep all their digits, and may have any number of levels.
        """
        columns = []
        for name, label in zip(self.names(), self._labels, strict=True):
            try:
                column = self._column(name, label, as_levels=name in categorical or name in keys, unused=unused)
            except TypeError:
                if name not in ignored:
                    raise
                column = from_array(name, np.full(self.rows, np.nan))
            if name in keys:
                column = column.settled() if column.looks_like_times() else column
            elif name not in ignored:
                if name not in categorical and not self._has_categorical_dtype(label):
                    column = self._settled(column, name, label, unused)
                column.check_levels(name in categorical)
            columns.append(column)
        return columns

    def _has_categorical_dtype(self, label: Any) -> bool:
        return self._frame is not None and self._series(label).dtype in (nw.Categorical, nw.Enum)

    def _settled(self, column: Column, name: str, label: Any, unused: Mask | None) -> Column:
        """What a column holds whose kind nobody has declared."""
        if not column.repeats_long_numbers():
            return column.settled()
        with_all_digits = self._column(name, label, as_levels=True, unused=unused)
        return with_all_digits if with_all_digits.has_long_codes() else column

    def columns(self, names: Sequence[str], needed: Collection[str], categorical: Collection[str]) -> list[Column]:
        """The `needed` columns, under the `names` that they had in training."""
        pairs = zip(names, self._labels, strict=True)
        return [self._column(name, label, as_levels=name in categorical) for name, label in pairs if name in needed]

    def _series(self, label: Any) -> nw.Series[Any]:
        assert self._frame is not None
        return self._frame.get_column(label)

    def _column(self, name: str, label: Any, *, as_levels: bool, unused: Mask | None = None) -> Column:
        if self._frame is None:
            return from_array(name, self.native[:, label], as_levels=as_levels, unused=unused)
        # On a few rows, Narwhals takes far longer over a column than the engine does.
        if nw.dependencies.is_pandas_dataframe(self.native):
            series = self.native[label]
            if isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiub":
                return from_array(name, series.to_numpy(), as_levels=as_levels, unused=unused)
        return from_series(name, self._series(label), as_levels=as_levels, unused=unused)

    def same_kind(self, columns: dict[str, NDArray[Any]]) -> Any:
        """Columns of floats, or of texts and None, in the input's kind of frame and with its index; else an array."""
        if self._frame is None:
            return np.stack(list(columns.values()), axis=1)
        if nw.dependencies.is_pandas_like_dataframe(self.native):
            return type(self.native)(columns, index=self.native.index)
        backend = self._frame.implementation
        series = {}
        for name, cells in columns.items():
            if cells.dtype == object:
                series[name] = nw.new_series(name, cells.tolist(), nw.String(), backend=backend)
            else:
                series[name] = nw.new_series(name, cells, backend=backend)
        return nw.from_dict(series).to_native()

    def appended(self, features: Floats, names: Sequence[str], container: str) -> Any:
        """The input and then `features`: as a frame that keeps each dtype if one is wanted, or else as an array."""
        if self._frame is None or container not in ("pandas", "polars"):
            array = np.asarray(self.native) if self._frame is None else self._to_array(self._frame)
            return np.hstack([array if array.dtype.kind in "biuf" else _objects(array), features])
        frame = self._frame.rename(dict(zip(self._labels, self.names(), strict=True)))
        backend = frame.implementation
        new = (nw.new_series(name, values, backend=backend) for name, values in zip(names, features.T, strict=True))
        if nw.dependencies.is_pandas_like_dataframe(self.native):
            # Concatenating keeps a repeated index as it is, and does not fragment the frame.
            frame = nw.from_native(frame.to_native().reset_index(drop=True))
            frame = nw.concat([frame, *(series.to_frame() for series in new)], how="horizontal")
            frame = nw.from_native(frame.to_native().set_axis(self.native.index))
        else:
            frame = frame.with_columns(*new)
        return frame.to_pandas() if container == "pandas" else frame.to_polars()

    def _to_array(self, frame: nw.DataFrame[Any]) -> NDArray[Any]:
        columns = [series.to_numpy() for series in frame.iter_columns()]
        is_numeric = all(column.dtype.kind in "biuf" for column in columns)
        return np.stack(columns if is_numeric else [_objects(column) for column in columns], axis=1)


def _objects(array: NDArray[Any]) -> NDArray[np.object_]:
    # NumPy would turn times in nanoseconds into bare integers.
    if array.dtype.kind in "Mm":
        array = array.astype(f"{array.dtype.kind}8[us]")
    return array.astype(object)
