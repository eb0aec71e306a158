"""The arguments of `fit`, checked and converted."""

import numbers
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import check_cv
from sklearn.utils import column_or_1d

from . import _checks as check
from . import _featsmith as engine
from ._cluster import Cluster
from ._columns import Floats, Mask, from_array
from ._inputs import Inputs, as_array
from ._labels import Labels
from ._learner import Learner
from ._progress import Observer
from ._scoring import Scorer

RowNumbers = NDArray[np.uint32]


class Rows(NamedTuple):
    """`X` and what goes with its rows, as the user gave them: in memory, on Dask, or of one partition.

    It is a tuple because Dask then knows how much memory a partition takes.
    """

    X: Any
    y: Any = None
    weights: Any = None
    groups: Any = None


class Changes(NamedTuple):
    """What a refit changes in a model's features."""

    drop: list[str]
    add: list[str]
    banded: bool
    points: tuple[float, float, float] | None


class Edit(NamedTuple):
    """A refit."""

    model: engine.Model
    changes: Changes


class Unread(NamedTuple):
    """How many partitions a time limit left unread, and how many there are."""

    partitions: int
    total: int


class Parts(Protocol):
    """All rows of a table, of which the engine holds only a sample."""

    thinning: list[float] | None

    def ask(
        self, question: bytes, columns: list[tuple[str, bool]], relations: str | None, seconds: float | None
    ) -> bytes | None:
        """The answers of all parts, merged."""


@dataclass
class Hooks:
    """The Python code that the engine calls during a fit, and what else it is told. It reads the fields by name."""

    observer: Observer
    # Whether the training rows will be transformed.
    transforms: bool
    edit: Edit | None
    learner: Learner | None = None
    scorer: Scorer | None = None
    cluster: Cluster | None = None
    parts: Parts | None = None
    # The seconds that Dask took to give the rows.
    spent: float = 0.0
    unread: Unread | None = None


class Training:
    """The target and weights that go with `inputs`. Where rows are dated, one without a target is only history."""

    def __init__(self, inputs: Inputs, y: Any, sample_weight: Any, *, is_dated: bool = False) -> None:
        self.inputs = inputs
        self.y: NDArray[Any] = column_or_1d(as_array(y), warn=True)
        if len(self.y) != inputs.rows:
            raise ValueError(f"y has {len(self.y)} values for the {inputs.rows} rows of X")
        self.weights = None if sample_weight is None else checked_weights(sample_weight, inputs.rows)
        if self.weights is not None and not self.weights.any():
            raise ValueError("all sample weights are zero")
        self.unused = None if self.weights is None else self.weights == 0
        all_rows = np.arange(inputs.rows, dtype=np.uint32)
        self.kept = all_rows if self.unused is None else all_rows[~self.unused]
        self._name = target_name(y, is_dated=is_dated)
        self._target = from_array(self._name, self.y, unused=self.unused)
        if is_dated:
            self.kept = self.kept[~self._target.gaps()[self.kept]]
        if len(self.kept) < 2:
            raise ValueError(f"a fit needs at least 2 rows, but there is {len(self.kept)} sample")
        self._are_classes = False
        self._looks_forward = False

    def looks_like_classes(self) -> bool:
        """Whether the command would take this target for classes."""
        return self._target.looks_like_classes(self.kept)

    def read_as_classes(self) -> Labels:
        """Reads the target as classes from now on, and returns their labels."""
        fraction = _first_fraction(self.y[self.kept])
        if fraction is not None:
            raise ValueError(f"Unknown label type: y is continuous (it holds {fraction}), and classes are needed")
        self._target = from_array(self._name, self.y, as_levels=True, unused=self.unused)
        self._are_classes = True
        texts, rows = zip(*self._target.classes(self.kept), strict=True)
        return Labels(_unboxed(self.y[list(rows)]), texts)

    def kept_target(self) -> NDArray[Any]:
        """The target on the rows of positive weight."""
        return _unboxed(self.y[self.kept]) if self._are_classes else self.y[self.kept].astype(np.float64)

    def learner_weights(self, exposures: Floats | None, *, counts: bool) -> Floats | None:
        """The weights as a learner sees them in validation: adding up to the rows, or None if each is then 1."""
        row_weights = np.ones(len(self.kept)) if self.weights is None else self.weights[self.kept]
        weights = row_weights if exposures is None else row_weights * exposures
        wanted_mean = row_weights.mean() if counts else 1
        if np.ptp(weights) == 0 and wanted_mean == 1:
            return None
        return np.asarray(weights / weights.mean() * wanted_mean)

    def fitted_with(self, groups: Any, *, has_counts: bool) -> dict[str, bool]:
        """What a refit must be given again. The order is known once `for_engine` has made the folds."""
        are_uneven = self.weights is not None and bool(np.ptp(self.weights) > 0)
        return {"weights": has_counts or are_uneven, "groups": groups is not None, "order": self._looks_forward}

    def for_engine(
        self, columns: list[engine.Column], cv: Any, groups: Any, related: engine.Tables | None
    ) -> engine.Training:
        """The rows as the engine takes them, with their groups or the folds that `cv` gives."""
        rows = self.inputs.rows
        if groups is not None:
            groups = as_array(groups)
            if groups.ndim not in (1, 2) or len(groups) != rows:
                raise ValueError(f"groups has the shape {groups.shape}, but X has {rows} rows")
        keys = [] if groups is None else groups.reshape(rows, -1).T
        group_columns = [from_array("groups", key, as_levels=True) for key in keys]
        folds = self._folds(cv, groups) if check.gives_splits(cv) else None
        if folds is not None:
            self._looks_forward = all(train.max() < test.min() for train, test in folds)
        return engine.Training(columns, rows, self._target, self.weights, group_columns, folds, related)

    def leave_out(self, wrong_targets: list[float]) -> None:
        """Keeps only the rows that have none of these targets."""
        if wrong_targets:
            self.kept = self.kept[~np.isin(self.kept_target(), wrong_targets)]

    def _folds(self, cv: Any, groups: NDArray[Any] | None) -> list[tuple[RowNumbers, RowNumbers]]:
        # What a row of weight 0 holds must not steer a stratified splitter.
        y = np.full_like(self.y, self.y[self.kept[0]])
        y[self.kept] = self.y[self.kept]
        all_rows = np.arange(self.inputs.rows, dtype=np.uint32)
        splits = check_cv(cv).split(self.inputs.native, y, groups)
        pairs = [(np.asarray(train), np.asarray(test)) for train, test in splits]
        try:
            return [(all_rows[train], all_rows[test]) for train, test in pairs if train.size and test.size]
        except IndexError as error:
            raise ValueError(f"cv names rows that X does not have: {error}") from None


def target_name(y: Any, *, is_dated: bool) -> str:
    """The name of `y`, or one for it."""
    name = getattr(y, "name", None)
    if isinstance(name, str) and name:
        return name
    return "target" if is_dated else "y"


def target_column(name: str, y: Any, *, has_classes: bool, unused: Mask | None = None) -> engine.Column:
    """`y` as the engine takes it, once the task is known."""
    return from_array(name, column_or_1d(as_array(y)), as_levels=has_classes, unused=unused)


def _unboxed(labels: NDArray[Any]) -> NDArray[Any]:
    """scikit-learn's learners and metrics refuse numbers that are stored as objects."""
    if labels.dtype.kind == "O" and all(isinstance(label, numbers.Real | np.bool_) for label in labels):
        return np.array(labels.tolist())
    return labels


def _first_fraction(values: NDArray[Any]) -> float | None:
    """A float that cannot be a label. Gaps are left for the engine to name."""
    if values.dtype.kind == "O":
        values = np.array([value for value in values if isinstance(value, float | np.floating)])
    if values.dtype.kind != "f":
        return None
    fractions = values[(values > np.floor(values)) | np.isinf(values)]
    return float(fractions[0]) if len(fractions) else None


def checked_weights(sample_weight: Any, rows: int) -> Floats:
    """One weight for each row, finite and not negative."""
    weights: Floats = np.require(np.asarray(sample_weight), np.float64, "A")
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, but X has {rows} rows")
    wrong = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
    if wrong.size:
        raise ValueError(f"sample_weight[{wrong[0]}] is {weights[wrong[0]]}; weights must be finite and not negative")
    return weights
