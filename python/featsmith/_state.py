"""What an estimator holds: its parameters and, once it is fitted, its model."""

import json
import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from . import _checks as check
from . import _featsmith as engine
from ._columns import Floats
from ._labels import Labels
from ._learner import Learner, offers
from ._parameters import Parameter
from ._results import Feature
from ._training import Training


@dataclass(frozen=True)
class FittedColumns:
    """The columns of `X` in the fit: all their names, those that were read, and those that are categories."""

    names: list[str]
    used: set[str]
    categorical: set[str]


class EstimatorState(BaseEstimator):
    """The part of an estimator that the back ends read and write. It has no method that takes the user's rows.

    A subclass names its search and its parameters, and says how it finds its task.
    """

    _search: ClassVar[str]
    _parameter_table: ClassVar[tuple[Parameter, ...]]
    _makes_predictions = True
    _usual_output = "append"

    # The kind of frame that `set_output` asked for.
    _container: str | None = None
    # The labels of a training frame that had numbers or dates in the place of names.
    _column_labels: list[str] | None = None
    # In a task on Dask: the variables of related tables on the rows of its partition.
    _aggregates: list[engine.Column] | None = None

    def _task(self, training: Training, options: dict[str, Any]) -> str:
        """`regression` or `classification`, given the other options."""
        raise NotImplementedError

    def _store_parameters(self, arguments: dict[str, Any]) -> None:
        """Stores the arguments of `__init__` untouched, as scikit-learn requires."""
        for parameter in self._parameter_table:
            setattr(self, parameter.name, arguments[parameter.name])

    def _value_of(self, option: str) -> Any:
        """The parameter behind an option, whatever this estimator calls it, or None if it has no such parameter."""
        for parameter in self._parameter_table:
            if parameter.alias == option:
                return getattr(self, parameter.name)
        return getattr(self, option, None)

    def _is_dated(self) -> bool:
        return self._value_of("time") is not None

    def _threads(self) -> int:
        return check.threads(self.n_jobs)

    def _counts_weights(self) -> bool:
        return check.flag("count_weights", getattr(self, "count_weights", False))

    def _output_container(self) -> str:
        """What `transform` gives: `default` for an array, or the name of a library of frames."""
        return str(self._container or get_config()["transform_output"])

    def _sklearn_learner(self) -> Any:
        """The scikit-learn learner as the user gave it, or None if the learner is native."""
        learner = self._value_of("learner")
        return None if isinstance(learner, str) else learner

    def _has_probabilities(self) -> bool:
        learner = self._sklearn_learner()
        return learner is None or offers(learner, "predict_proba")

    def _adjustable_options(self, labels: Labels | None) -> dict[str, Any]:
        """The options that may change after the fit."""
        threshold = self._value_of("threshold")
        if threshold is not None and not self._has_probabilities():
            name = type(self._sklearn_learner()).__name__
            raise ValueError(f"a threshold needs probabilities, which {name} does not give")
        return {
            "clip": check.flag("clip", self.clip),
            "threshold": None if threshold is None else check.number("threshold", threshold),
            "positive_class": None if labels is None else labels.for_engine(self._value_of("positive_class")),
        }

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _forget_fit(self) -> None:
        for name in list(vars(self)):
            if name.endswith("_") or name == "_model":
                delattr(self, name)

    def _adopt(self, model: engine.Model, labels: Labels | None, learner: Learner | None) -> dict[str, Any]:
        """Becomes a fitted estimator with this model, and returns the model's description."""
        description: dict[str, Any] = json.loads(model.describe())
        evidence = description["evidence"]
        score = description["score"]
        self.features_ = _features(model, description, labels)
        self.metric_: str = evidence["metric"]
        self.baseline_score_: float = _or_nan(score["baseline"])
        self.validation_score_: float = _or_nan(score["validation"])
        self.fold_scores_: Floats = np.array(score["folds"], dtype=np.float64)
        self.history_: list[dict[str, Any]] = evidence["history"]
        self.seed_: int = description["options"]["seed"]
        if labels is not None and self._makes_predictions:
            self.classes_ = labels.classes
        self._fitted_columns = FittedColumns(*model.columns())
        # How the command read its file must outlive a stay in Python.
        reading = description["reading"] if isinstance(description["reading"], dict) else {}
        self._reading = {key: value for key, value in reading.items() if key != "python"}
        self._labels = labels
        self._learner = learner
        self._model = model
        return description

    def _current_model(self) -> engine.Model:
        """The model, under the present `clip`, `threshold` and `positive_class`."""
        check_is_fitted(self)
        return self._model.configured(**self._adjustable_options(self._labels))

    def _transform_source(self) -> tuple[engine.Model, str]:
        """The model and the output of it that give the new columns of `transform`."""
        if check.choice("output", self.output, check.OUTPUTS) == "learner":
            return self._current_model(), "learner"
        if self.output == "features" and not self.features_:
            # With no feature, the next step of a pipeline still needs some input.
            return self._current_model().unscaled(), "learner"
        return self._current_model(), "features"

    def _optional_columns(self, *, has_history: bool = False) -> set[str]:
        """The columns that new rows may lack, since the fit did not read them or a history has all that is read."""
        unread = set(self._fitted_columns.names) - self._fitted_columns.used
        if unread and self._model.history is not None:
            time_column = json.loads(self._model.history)["time"]["name"]
            unread.discard(time_column)
        return unread | set(self._model.inputs_of_the_past) if has_history else unread


def _or_nan(score: float | None) -> float:
    return math.nan if score is None else score


def _features(model: engine.Model, description: dict[str, Any], labels: Labels | None) -> list[Feature]:
    schema = {key: dict(pairs) for key, pairs in description["schema"].items()}
    features = []
    for position, record in enumerate(description["features"]):
        coef = record["coef"]
        if labels is not None and isinstance(coef, list):
            coef = labels.in_class_order(np.array(coef)).tolist()
        feature = Feature(
            name=record["name"],
            formula=record["formula"],
            columns=record["columns"],
            complexity=record["complexity"],
            importance=record["importance"],
            coef=coef,
            tables=record["tables"],
            range=tuple(record["range"]),
            islands=record["islands"],
            _nodes=description["nodes"][position],
            _schema=schema,
        )
        feature._belong_to(model, position)
        features.append(feature)
    return features
