"""The steps after a history, with their predictions and intervals."""

import json
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils.validation import check_is_fitted

from . import _checks as check
from . import _featsmith as engine
from ._batch import matrix_of, wrapped_predictions
from ._blocks import is_dask
from ._columns import Floats
from ._history import read_history
from ._inputs import Inputs
from ._joining import with_aggregates
from ._results import warn
from ._state import EstimatorState


def forecast(estimator: EstimatorState, history: Any, future: Any, coverage: float | None) -> Any:
    """As `FeatsmithRegressor.forecast`."""
    check_is_fitted(estimator)
    model = estimator._current_model()
    if model.history is None or model.series is None:
        raise ValueError("a forecast needs a model that was fitted with a time")
    interval = _interval(model, coverage)

    time = json.loads(model.history)["time"]["name"]
    past = Inputs(history.compute() if is_dask(history) else history)
    output = interval or "prediction"
    past_columns = read_history(estimator, model, past.native, output)
    future_columns = None if future is None else read_history(estimator, model, future, output)
    rows = model.forecast_rows(past_columns, future_columns, output, estimator._threads())
    warn(*rows.warnings)

    count = len(rows.clocks)
    columns = with_aggregates(estimator, model, rows.columns, count, output)
    numbers = {"prediction": _predictions(estimator, model, columns, count)}
    if interval is not None:
        numbers["lower"], numbers["upper"] = matrix_of(estimator, model, columns, count, interval).T
    elif coverage is not None:
        numbers["lower"] = numbers["upper"] = np.full(count, np.nan)
    for name in numbers.keys() & {time, *model.series}:
        raise ValueError(f"the forecast would have two columns named `{name}`; rename the history's and fit again")
    latest = past.frame()[rows.latest_rows, [*model.series, time]]
    latest = nw.maybe_reset_index(latest)
    added = [nw.new_series(name, values, backend=latest.implementation) for name, values in numbers.items()]
    return latest.with_columns(_times(rows, latest[time]), *added).to_native()


def _interval(model: engine.Model, coverage: float | None) -> str | None:
    """The engine's name for that output, or None and a warning if the model cannot give it."""
    if coverage is None:
        return None
    interval = check.interval(coverage)
    try:
        model.output_names(interval)
    except ValueError as error:
        if not 0 < coverage < 1:
            raise
        warn(f"the forecast's bounds are NaN: {error}")
        return None
    return interval


def _predictions(estimator: EstimatorState, model: engine.Model, columns: list[engine.Column], rows: int) -> Floats:
    if estimator._learner is None:
        return matrix_of(estimator, model, columns, rows, "prediction")[:, 0]
    return wrapped_predictions(estimator, model, columns, rows)[:, 0]


def _times(rows: engine.ForecastRows, like: nw.Series[Any]) -> nw.Series[Any]:
    """The times of the steps, in the type of the history's if that is one of times."""
    zone = getattr(like.dtype, "time_zone", None)
    instants = rows.instants if zone is not None else None
    microseconds = np.round(np.array(instants or rows.clocks) * 1e6).astype("datetime64[us]")
    times = nw.new_series(like.name, microseconds, backend=like.implementation)
    if zone is not None:
        times = times.dt.replace_time_zone(zone if instants is None else "UTC").dt.convert_time_zone(zone)
    return times.cast(like.dtype) if like.dtype in (nw.Date, nw.Datetime) else times
