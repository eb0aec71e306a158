"""The `history` that goes with the rows of a model that has a `time`."""

import json
from dataclasses import dataclass
from typing import Any

from sklearn.utils.validation import check_is_fitted

from . import _featsmith as engine
from ._blocks import is_dask
from ._inputs import Inputs
from ._state import EstimatorState

# What a history's target may be called, apart from its own name.
_TARGET_NAMES = ("target", "y")


@dataclass
class Past:
    """What rows may read of the past: earlier rows, and their own targets. Either may be None."""

    history: Any
    y: Any = None
    # Whether to pass on the engine's warning about that history.
    warns: bool = True


def past_of(estimator: EstimatorState, history: Any) -> Past | None:
    """The `history` argument of a method, or None for a model without a time. A task on Dask passes a whole `Past`."""
    check_is_fitted(estimator)
    if estimator._model.series is not None:
        return history if isinstance(history, Past) else Past(history)
    if history is not None:
        raise ValueError("history is for a model that was fitted with a time")
    return None


def training_past(estimator: EstimatorState, y: Any) -> Past | None:
    """The past of the training rows, which is their own targets."""
    return Past(None, y, warns=False) if estimator._is_dated() else None


def read_history(
    estimator: EstimatorState, model: engine.Model, history: Any, output: str
) -> tuple[list[engine.Column], int]:
    """The columns of the earlier rows that `output` reads, and the number of those rows."""
    inputs = Inputs(history.compute() if is_dask(history) else history)
    target = model.target_name
    names = _history_names(inputs, estimator._fitted_columns.names, target)
    time = json.loads(model.history or "")["time"]["name"]
    needed = {*model.needed_columns(output), *(model.series or []), time, target}
    categorical = set(estimator._fitted_columns.categorical)
    if estimator._labels is not None:
        categorical.add(target)
    return inputs.columns(names, needed, categorical), inputs.rows


def _history_names(inputs: Inputs, fitted: list[str], target: str) -> list[str]:
    """The names of a history's columns, with the target under the name that the model has for it."""
    names = inputs.names()
    if not inputs.is_named and len(names) == len(fitted) + 1:
        return [*fitted, target]
    if target in names:
        return names
    for alias in _TARGET_NAMES:
        if alias in names and alias not in fitted:
            return [target if name == alias else name for name in names]
    return names
