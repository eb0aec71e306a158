"""One array or series as a column of the engine."""

import datetime
import decimal
import numbers
import sys
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from ._featsmith import Column

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

# Whole numbers beyond this lose digits as floats, so that two codes could become one.
_EXACT_INTEGERS = 2**53
_EPOCH = datetime.datetime(1970, 1, 1)
_BOOLEANS = (bool, np.bool_)
_NUMBERS = (numbers.Real, decimal.Decimal, np.bool_, datetime.timedelta)
_TIMES = (datetime.date, np.datetime64)
_LISTS = {list, set, frozenset, np.ndarray}


def from_series(name: str, series: nw.Series[Any], *, as_levels: bool = False, unused: Mask | None = None) -> Column:
    """Converts a column of a data frame. The keywords are those of `from_array`."""
    dtype = series.dtype
    if isinstance(dtype, nw.Datetime) and dtype.time_zone is not None:
        clocks = _clock_seconds(series)
        instants = _clock_seconds(series.dt.convert_time_zone("UTC"))
        # Narwhals spells pandas' tzinfo with `str`, which need not give its name.
        zone = getattr(getattr(series.to_native(), "dtype", None), "tz", None)
        return Column.zoned(name, clocks, clocks - instants, _zone_name(zone) if zone else dtype.time_zone)
    return from_array(name, _to_array(series, as_levels=as_levels), as_levels=as_levels, unused=unused)


def _clock_seconds(times: nw.Series[Any]) -> Floats:
    """What the clock of their zone shows, in seconds since 1970."""
    return _seconds(_to_array(times.dt.replace_time_zone(None), as_levels=False))


def _to_array(series: nw.Series[Any], *, as_levels: bool) -> NDArray[Any]:
    if series.null_count() == 0:
        return series.to_numpy()
    # Each library has its own way to put gaps into an array, and some change the other cells' type for it.
    present = series.drop_nulls().to_numpy()
    is_present = ~series.is_null().to_numpy()
    kind = present.dtype.kind
    if kind in "Mm":
        values = np.full(len(series), "NaT", dtype=present.dtype)
    elif kind == "f" or (kind in "iu" and not as_levels):
        values = np.full(len(series), np.nan)
    else:
        values = np.full(len(series), None)
    values[is_present] = present
    return values


def from_array(name: str, values: NDArray[Any], *, as_levels: bool = False, unused: Mask | None = None) -> Column:
    """Converts a one-dimensional array.

    `as_levels` says that its numbers are codes. The `unused` rows have no say in what kind of column it is.
    """
    kind = values.dtype.kind
    if kind == "c":
        raise ValueError(f"Complex data not supported: column `{name}`")
    if kind in "Mm":
        return Column.numbers(name, "time" if kind == "M" else "number", _seconds(values))
    if kind in "bfiu":
        has_long_codes = as_levels and kind in "iu" and are_long([values.min(initial=0), values.max(initial=0)])
        if not has_long_codes:
            return Column.numbers(name, "boolean" if kind == "b" else "number", np.require(values, np.float64, "A"))
    if unused is not None:
        values = np.where(unused, np.array(None), values)
    return _from_objects(name, values.tolist(), as_levels)


def are_long(codes: list[Any]) -> bool:
    """Whether some code is a whole number that must travel as text."""
    return any(isinstance(code, numbers.Integral) and abs(int(code)) > _EXACT_INTEGERS for code in codes)


def _seconds(values: NDArray[Any]) -> Floats:
    """Durations, or times since 1970. The fraction is added last, so that the unit of storage makes no difference."""
    whole = values.astype(f"{values.dtype.kind}8[s]")
    seconds: Floats = whole.astype(np.int64).astype(np.float64)
    if np.datetime_data(values.dtype)[0] not in ("Y", "M"):
        seconds += (values - whole) / np.timedelta64(1, "s")
    seconds[np.isnat(values)] = np.nan
    return seconds


def _factorized(name: str, cells: list[Any]) -> tuple[list[Any], NDArray[np.int64]]:
    """The distinct cells that are not missing, and each cell's position among them, which is -1 for a missing one."""
    positions: dict[Any, int] = {}
    if not _LISTS.isdisjoint(map(type, cells)):
        cells = [_list_text(cell) if type(cell) in _LISTS else cell for cell in cells]
    try:
        codes = np.array([positions.setdefault(cell, len(positions)) for cell in cells], dtype=np.int64)
    except TypeError:
        row = next(row for row, cell in enumerate(cells) if not _is_hashable(cell))
        problem = f"the argument must be a string, a number or a date, not a {type(cells[row]).__name__}"
        error = TypeError(f"row {row + 1}, column `{name}`: {problem}")
        # As on the engine's own errors about a cell.
        vars(error)["cell"] = (row, name, problem)
        raise error from None
    missing = np.array([_is_missing(level) for level in positions], dtype=bool)
    levels = [level for level, gap in zip(positions, missing, strict=True) if not gap]
    positions_without_gaps = np.where(missing, -1, np.cumsum(~missing) - 1)
    return levels, positions_without_gaps[codes]


def _list_text(items: Any) -> Any:
    """A list of texts or whole numbers as one cell, whose brackets tell a fit that it is tags. Any other list stays."""
    tags = [item for item in items if not _is_hashable(item) or not _is_missing(item)]
    if not all(isinstance(tag, str | numbers.Integral) for tag in tags):
        return items
    texts = [level_text(tag) for tag in tags]
    return f"[{', '.join(sorted(texts) if isinstance(items, set | frozenset) else texts)}]"


def _from_objects(name: str, cells: list[Any], as_levels: bool) -> Column:
    """Numbers, Booleans or times where every cell is one; otherwise levels."""
    levels, codes = _factorized(name, cells)
    if not as_levels and _are_periods(levels):
        levels = [period.start_time.to_datetime64() for period in levels]
    types = set(map(type, levels))
    if all(issubclass(found, _NUMBERS) for found in types) and not (as_levels and are_long(levels)):
        is_boolean = bool(types) and all(issubclass(found, _BOOLEANS) for found in types)
        values = np.array([*map(_number, levels), np.nan])[codes]
        return Column.numbers(name, "boolean" if is_boolean else "number", values)
    if all(issubclass(found, _TIMES) for found in types):
        if any(getattr(level, "tzinfo", None) for level in levels):
            # Not by level, since one instant on two clocks is one key of a dictionary.
            return _from_zoned(name, [cell if code >= 0 else None for cell, code in zip(cells, codes, strict=True)])
        return Column.numbers(name, "time", np.array([*map(_wall_clock, levels), np.nan])[codes])
    return Column.categories(name, codes, [level_text(level) for level in levels])


def _are_periods(levels: list[Any]) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and all(isinstance(level, pandas.Period) for level in levels)


def _from_zoned(name: str, cells: list[Any]) -> Column:
    """Times, or None, of which some have a `tzinfo`."""
    clocks = np.array([np.nan if cell is None else _wall_clock(cell) for cell in cells])
    offsets = [cell.utcoffset() if isinstance(cell, datetime.datetime) else None for cell in cells]
    zones = {_zone_name(cell.tzinfo) for cell, offset in zip(cells, offsets, strict=True) if offset is not None}
    seconds = np.array([np.nan if offset is None else offset.total_seconds() for offset in offsets])
    return Column.zoned(name, clocks, seconds, zones.pop() if len(zones) == 1 else None)


def _zone_name(zone: datetime.tzinfo) -> str | None:
    """The IANA name of a zone of zoneinfo, pytz or dateutil, which only knows the path of its file."""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None) or getattr(zone, "_filename", None)
    return str(name).rpartition("zoneinfo/")[2] if name else None


def _is_hashable(cell: Any) -> bool:
    try:
        hash(cell)
    except TypeError:
        return False
    return True


def _is_missing(cell: Any) -> bool:
    """None, NaN and NaT differ from themselves, and pandas' NA cannot even tell."""
    try:
        return cell is None or bool(cell != cell)
    except TypeError:
        return True


def _number(cell: Any) -> float:
    if isinstance(cell, np.timedelta64):
        return float(_seconds(np.array([cell]))[0])
    return cell.total_seconds() if isinstance(cell, datetime.timedelta) else float(cell)


def _wall_clock(cell: datetime.date | np.datetime64) -> float:
    if isinstance(cell, np.datetime64):
        return float(_seconds(np.array([cell]))[0])
    if not isinstance(cell, datetime.datetime):
        cell = datetime.datetime.combine(cell, datetime.time())
    return (cell.replace(tzinfo=None) - _EPOCH).total_seconds()


def level_text(level: Any) -> str:
    """A level as the engine spells it, so that 1 and 1.0 are one level."""
    if isinstance(level, _BOOLEANS):
        return "true" if level else "false"
    if isinstance(level, float | np.floating) and float(level).is_integer():
        return str(int(level))
    text = level.decode(errors="backslashreplace") if isinstance(level, bytes) else str(level)
    # A lone surrogate, as from a file name, is not valid in the engine's UTF-8.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
