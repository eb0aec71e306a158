"""The steps of a fit on rows in memory, which are the whole table or a sample that Dask has drawn."""

import json
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from . import _checks as check
from . import _featsmith as engine
from ._columns import from_array
from ._inputs import Inputs
from ._joining import ForFit
from ._labels import Labels
from ._learner import Learner, offers, task_of
from ._options import engine_options
from ._progress import Observer
from ._results import warn
from ._scoring import Scorer
from ._state import EstimatorState
from ._training import Edit, Hooks, Rows, Training


@dataclass
class FitContext:
    """What one fit needs besides the estimator and its rows."""

    seed: int
    hooks: Hooks
    # Whether weights count rows. A sample from Dask has those rows written out, and no weights left to tell.
    has_counts: bool
    # The history, where its variables are already the last columns of `X`.
    history: dict[str, Any] | None = None


@dataclass(frozen=True)
class FittedRows:
    """The rows that a fit read, and the cross-fitted values that stand in for their lookups."""

    inputs: Inputs
    overrides: engine.Overrides


def start_fit(estimator: EstimatorState, rows: Rows, edit: Edit | None, *, transforms: bool) -> FitContext:
    """Forgets any earlier fit, and settles what needs no look at the rows."""
    estimator._forget_fit()
    if rows.groups is not None and check.is_shuffled(estimator.cv):
        raise ValueError('cv="shuffled" cannot go with groups, whose rows stay in one fold')
    seed = check.seed(estimator.random_state)
    observer = Observer(verbose=bool(estimator._value_of("verbose")))
    has_counts = estimator._counts_weights() and rows.weights is not None
    return FitContext(seed, Hooks(observer, transforms, edit), has_counts)


def fit_rows(estimator: EstimatorState, rows: Rows, context: FitContext) -> FittedRows:
    """Runs the engine on the rows, and leaves the estimator fitted."""
    hooks = context.hooks
    history_variables = []
    if context.history is not None:
        history_variables = [variable["name"] for variable in context.history["variables"]]
    inputs = Inputs(rows.X.drop(columns=history_variables) if history_variables else rows.X)
    validate_data(estimator, inputs.for_validation(), rows.y, skip_check_array=True)
    estimator._column_labels = inputs.other_labels()
    training = Training(inputs, rows.y, rows.weights, is_dated=estimator._is_dated())

    options = engine_options(estimator, inputs)
    options["seed"] = context.seed
    options["history"] = context.history
    options["task"] = estimator._task(training, options)
    labels = training.read_as_classes() if options["task"] == "classification" else None
    options |= estimator._adjustable_options(labels)
    hooks.learner = wrap_learner(estimator, options["task"], labels, context.seed)
    hooks.scorer = _wrap_scorer(estimator, training, labels, options)
    if hooks.scorer is None:
        options["scoring"] = estimator._value_of("scoring")

    related = ForFit.of(estimator, needs_all=hooks.edit is None)
    columns = inputs.training_columns(options["categorical"], options["ignore"], training.unused, related.keys)
    columns += [from_array(name, rows.X[name].to_numpy()) for name in history_variables]
    data = training.for_engine(columns, estimator.cv, rows.groups, related.tables)
    options["fitted_with"] = training.fitted_with(rows.groups, has_counts=context.has_counts)

    with hooks.observer:
        model, overrides = engine.fit(data, json.dumps(options), hooks)
        if hooks.learner is not None and estimator._makes_predictions:
            thinning = None if hooks.parts is None else hooks.parts.thinning
            fitted = fit_wrapped_learner(estimator, hooks.learner, model, training, data, overrides, thinning)
            estimator.estimator_ = fitted
        description = estimator._adopt(model, labels, hooks.learner)
    estimator._reading = inputs.reading()
    _tell_user(estimator, description["evidence"]["notes"])
    return FittedRows(inputs, overrides)


def wrap_learner(estimator: EstimatorState, task: str, labels: Labels | None, seed: int) -> Learner | None:
    """The estimator's scikit-learn learner as the engine calls it, or None if the learner is native."""
    given = estimator._sklearn_learner()
    if given is None:
        return None
    if isinstance(given, type) or not (hasattr(given, "fit") and offers(given, "predict")):
        raise ValueError(f"the learner must be a name or an estimator with fit and predict, not {given!r}")
    learner = Learner(given, labels, seed=seed)
    if task_of(given) not in (None, task):
        raise ValueError(f"{learner.name} is for {task_of(given)}, but this estimator is for {task}")
    return learner


def _wrap_scorer(
    estimator: EstimatorState, training: Training, labels: Labels | None, options: dict[str, Any]
) -> Scorer | None:
    """The estimator's scoring as the engine calls it, or None if the engine computes that score itself."""
    scoring = estimator._value_of("scoring")
    if scoring is None or (isinstance(scoring, str) and scoring in engine.METRICS):
        return None
    positive_class = estimator._value_of("positive_class")
    return Scorer(scoring, training.kept_target(), labels, options["threshold"], positive_class, seed=options["seed"])


def fit_wrapped_learner(
    estimator: EstimatorState,
    learner: Learner,
    model: engine.Model,
    training: Training,
    data: engine.Training,
    overrides: engine.Overrides,
    thinning: list[float] | None = None,
) -> Any:
    """A clone of a scikit-learn learner, fitted to the matrix that it was validated on."""
    sampled = training.kept
    training.leave_out(model.wrong_targets())
    y = training.kept_target()
    exposures = None
    if not model.classes:
        rates, exposures = map(np.array, model.rates(data, training.kept))
        is_read = exposures > 0
        training.kept, y, exposures = training.kept[is_read], rates[is_read], exposures[is_read]
    x = model.training_matrix(data, training.kept, overrides, estimator._threads())
    weights = training.learner_weights(exposures, counts=estimator._counts_weights())
    if thinning is not None:
        kept_thinning = np.array(thinning)[np.isin(sampled, training.kept)]
        weights = kept_thinning if weights is None else weights * kept_thinning
    return learner.fit(x, y, weights)


def _tell_user(estimator: EstimatorState, notes: list[dict[str, Any]]) -> None:
    """Prints the result if that was asked for, and raises the fit's warnings."""
    if estimator._value_of("verbose"):
        print(estimator._model.overview(), file=sys.stderr)
    for note in notes:
        if note["warning"]:
            warn(note["text"])
    if not estimator.features_ and estimator._value_of("effort") != 0:
        warn(estimator._model.featureless_note())
