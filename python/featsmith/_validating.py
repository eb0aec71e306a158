"""`validate`: what is kept of some rows in memory, and the result."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from . import _featsmith as engine
from ._batch import Batch
from ._columns import Floats
from ._history import Past, past_of
from ._inputs import Inputs, as_array
from ._results import Report, warn
from ._state import EstimatorState
from ._training import Rows, checked_weights, target_column


class Validation(Report):
    """What new rows say of a model. It shows its page in a notebook.

    Attributes
    ----------
    verdict : str
        The findings in plain words.
    passed : bool
        Whether no check failed.
    stability : dict
        The population stability index of each input against training, and that of `"prediction"`.
    unstable : list of str
        Those of them that have clearly moved.
    scores : dict
        By the keys of `scores_`, `gini`, and for two classes `ks`. It is empty without a target.
    actual_vs_expected : list of dict
        For each `band` of each `column`: its `rows` and `exposure`, the totals `actual` and `expected`, the `noise` of
        their gap, and whether that is `flagged`.
    segments : list of dict
        For each `band` of each `column` of `by`: its `rows`, and its `score` by the `metric`.
    comparison : dict or None
        The `scores` of the model in use, the `double_lift`, and the shares of the rows by how far each `moves`.
    notes : list of str
        What could not be checked, and why.
    html : str
        The whole page.
    """

    def __init__(self, model: engine.Model, tallies: list[bytes]) -> None:
        text, page = engine.validation(model, tallies)
        super().__init__(page)
        record = json.loads(text)
        self.verdict: str = record["verdict"]
        self.passed: bool = record["passed"]
        self.stability: dict[str, float] = record["stability"]
        self.unstable: list[str] = record["unstable"]
        self.scores: dict[str, float] = {
            name: np.nan if score is None else score for name, score in record["scores"].items()
        }
        self.actual_vs_expected: list[dict[str, Any]] = record["actual_vs_expected"]
        self.segments: list[dict[str, Any]] = record["segments"]
        self.comparison: dict[str, Any] | None = record["comparison"]
        self.notes: list[str] = record["notes"]

    def __str__(self) -> str:
        return " ".join([self.verdict, *self.notes])

    def __repr__(self) -> str:
        return f"<featsmith.Validation: {self}>"


@dataclass(frozen=True)
class Asked:
    """The columns of `X` that have a part in a validation. Predictions to compare may also travel as `Rows.groups`."""

    by: list[Any]
    compare: str | None


class NewRows(NamedTuple):
    """Some rows, as the engine takes them."""

    columns: list[engine.Column]
    rows: int
    predictions: Floats | None
    target: engine.Column | None
    weights: Floats | None
    compare: Floats | None
    by: list[engine.Column]


def tally(estimator: EstimatorState, rows: Rows, asked: Asked, history: Any) -> bytes:
    """What a validation keeps of these rows, packed."""
    model = estimator._current_model()
    past = past_of(estimator, history)
    X, others = _parted(rows.X, estimator._fitted_columns.names, asked)
    batch = Batch.read(estimator, X, None if past is None else Past(past.history, rows.y))
    count = batch.inputs.rows
    columns = {column.name: column for column in [*batch.used_columns(), *batch.columns(model, "prediction")]}
    compare = rows.groups if asked.compare is None else nw.from_native(rows.X, eager_only=True)[asked.compare]
    has_classes = estimator._labels is not None
    new = NewRows(
        columns=list(columns.values()),
        rows=count,
        predictions=None if estimator._learner is None else batch.predictions(),
        target=None if rows.y is None else target_column(model.target_name, rows.y, has_classes=has_classes),
        weights=None if rows.weights is None else checked_weights(rows.weights, count),
        compare=None if compare is None else _compared(estimator, compare),
        by=[others.get(name) or _own_column(batch, name) for name in asked.by],
    )
    packed, warnings = engine.tally_rows(model, new)
    warn(*warnings)
    return packed


def _parted(X: Any, fitted: list[str], asked: Asked) -> tuple[Any, dict[Any, engine.Column]]:
    """`X` without the columns that were asked for and are no inputs, and those."""
    names = [name for name in dict.fromkeys([*asked.by, asked.compare]) if isinstance(name, str) and name not in fitted]
    if not names:
        return X, {}
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    for name in names:
        if not isinstance(frame, nw.DataFrame) or name not in frame.columns:
            raise ValueError(f"X has no column `{name}`")
    others = Inputs(frame.select(*map(nw.col, names)).to_native()).columns(names, names, ())
    return frame.drop(names).to_native(), dict(zip(names, others, strict=True))


def _own_column(batch: Batch, name: Any) -> engine.Column:
    """One of the fitted columns, by its name or position."""
    fitted = batch.estimator._fitted_columns
    if not isinstance(name, str):
        if name not in range(len(fitted.names)):
            raise ValueError(f"by must hold names or positions of columns, not {name!r}")
        name = fitted.names[name]
    return batch.inputs.columns(fitted.names, {name}, fitted.categorical)[0]


def _compared(estimator: EstimatorState, compare: Any) -> Floats:
    """The predictions of the model in use as a matrix, with any classes in the engine's order."""
    try:
        given = np.asarray(compare.to_numpy() if isinstance(compare, nw.Series) else as_array(compare), np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError("compare must hold numbers: predictions, or for classes probabilities") from error
    values = given.reshape(len(np.atleast_1d(given)), -1)
    labels = estimator._labels
    if labels is None or values.shape[1] != len(labels.classes):
        return values
    positions = labels.in_class_order(np.arange(values.shape[1])[None])[0]
    return values[:, np.argsort(positions)]
