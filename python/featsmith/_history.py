"""The `history` that goes with the rows of a model that has a `time`."""

import datetime
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from . import _featsmith as engine
from ._blocks import is_dask
from ._columns import from_array
from ._inputs import Inputs, as_array
from ._results import warn

# What a history's target may be called, apart from its own name.
_TARGET_NAMES = ("target", "y")


@dataclass
class Known:
    """Earlier rows, and the targets of the rows themselves. Either may be None."""

    history: Any
    y: Any = None
    warns: bool = True


def timing(estimator: Any, inputs: Inputs) -> dict[str, Any]:
    """The engine's options for an estimator's `time`, `series` and `horizon`."""
    horizon = estimator.horizon
    if isinstance(horizon, np.timedelta64) and np.datetime_data(horizon.dtype)[0] in ("M", "Y"):
        horizon = f"{horizon.astype('m8[M]').astype(int)}mo"
    if isinstance(horizon, datetime.timedelta | np.timedelta64):
        horizon = f"{round(np.timedelta64(horizon) / np.timedelta64(1, 'ms'))}ms"
    if not isinstance(horizon, str | None):
        raise ValueError(f'horizon must be a length of time such as "1d", "24h" or "1mo", not {horizon!r}')
    series = list(dict.fromkeys(inputs.select("series", estimator.series)))
    return {"time": inputs.one("time", estimator.time), "series": series, "horizon": horizon}


def recalled(
    estimator: Any, model: engine.Model, columns: list[engine.Column], rows: int, known: Known, output: str
) -> list[engine.Column]:
    """The columns, and then the history variables that `output` reads."""
    target, earlier = model.target_name, None
    has_classes = estimator._labels is not None
    if known.y is not None:
        columns = [*columns, from_array(target, column_or_1d(as_array(known.y)), as_levels=has_classes)]
    if known.history is not None:
        inputs = Inputs(known.history.compute() if is_dask(known.history) else known.history)
        names = inputs.names()
        if not inputs.is_named and len(names) == len(estimator._names) + 1:
            names = [*estimator._names, target]
        elif target not in names:
            other = next((name for name in _TARGET_NAMES if name in names and name not in estimator._names), None)
            names = [target if name == other else name for name in names]
        levels = estimator._categorical | ({target} if has_classes else set())
        earlier = inputs.columns(names, {*model.needed_columns(output), target}, levels), inputs.rows
    columns, warning = model.recall(columns, rows, earlier, output, estimator._threads())
    if warning is not None and known.warns:
        warn(warning)
    return columns
