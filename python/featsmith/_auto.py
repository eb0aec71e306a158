"""The estimators of the default search."""

import json
from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.metaestimators import available_if

from . import _checks as check
from . import _featsmith as engine
from . import _parameters as table
from ._backend import backend_for
from ._docs import documented
from ._editing import Editor
from ._explaining import Explainer
from ._forecast import forecast
from ._joining import reading
from ._learner import task_of
from ._predictor import Predictor
from ._training import Rows, Training
from ._validating import Asked, Validation


class Auto(Editor, Explainer):
    """An estimator of the default search. Its methods that take rows also take their history and related tables."""

    _search = "auto"

    def transform(self, X: Any, *, history: Any = None, tables: Any = None) -> Any:
        """The columns that `output` names: an array, unless `set_output` asked for a frame.

        For a model with a `time`, `history` holds earlier rows, with the columns of `X` and the target. For one with
        `related`, `tables` holds newer tables by name.
        """
        return backend_for(X).transform(reading(self, tables), X, history)


class AutoPredictor(Auto, Predictor):
    """An estimator of the default search that keeps its learner."""

    def predict(self, X: Any, *, history: Any = None, tables: Any = None) -> Any:
        """The predicted number or label of each row. A warning counts the rows whose features were clamped.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
        history : data frame, optional
            For a model with a `time`: earlier rows, with the columns of `X` and the target, under the name of `y` or
            as `target`. A row reads only what lies a horizon or more before it, so the two may overlap.
        tables : dict, optional
            For a model with `related`: newer tables by name, in the place of those that the estimator has.
        """
        return backend_for(X).predict(reading(self, tables), X, history)

    def validate(
        self,
        X: Any,
        y: Any = None,
        *,
        sample_weight: Any = None,
        compare: Any = None,
        by: Any = (),
        history: Any = None,
        tables: Any = None,
    ) -> Validation:
        """Evidence on new rows: whether they are like those of training, and how well the model predicts them.

        Parameters
        ----------
        X : array or data frame
            Beside the fitted columns, a frame may have those that `compare` and `by` name.
        y : array, optional
            A row whose target is missing only counts for stability, as all do without `y`.
        sample_weight : array, optional
        compare : array or str, optional
            The predictions of the model in use, or their column. For classes they are what `predict_proba` gives, or
            of two the probability of the positive one.
        by : list of str, optional
            Columns whose bands or levels are scored apart.
        history, tables : optional
            As in `predict`.
        """
        model = self._current_model()
        is_named = isinstance(compare, str)
        asked = Asked(list(dict.fromkeys([by] if isinstance(by, str | int) else by)), compare if is_named else None)
        rows = Rows(X, y, sample_weight, None if is_named else compare)
        return Validation(model, backend_for(X).tallies(reading(self, tables), rows, asked, history))


@documented
class FeatsmithRegressor(RegressorMixin, AutoPredictor):
    """Predicts a number from a few readable curves, tables, rules and formulas that it finds itself.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(1, 2, (200, 3))
    >>> model = FeatsmithRegressor(random_state=0).fit(X, X[:, 0] / X[:, 1])
    >>> model.features_[0].formula
    'x0 / x1'
    """

    _parameter_table = (*table.LEARNER, *table.LOSS, *table.AUTO, *table.COMMON)

    def __init__(
        self,
        estimator: Any = None,
        *,
        loss: str = "squared",
        link: str = "auto",
        power: float = 1.5,
        quantile: float = 0.5,
        exposure: Any = None,
        offset: Any = None,
        count_weights: bool = False,
        max_features: int | None = None,
        max_complexity: int = 25,
        effort: float = 1.0,
        operators: Any = "all",
        initial_features: Any = None,
        fixed_features: Any = None,
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        coordinates: Any = None,
        text_features: Any = None,
        units: Any = None,
        time: Any = None,
        series: Any = None,
        horizon: Any = None,
        related: Any = None,
        cutoff: Any = None,
        categorical_features: Any = None,
        special_values: Any = None,
        ignore: Any = None,
        output: str = "append",
        clip: bool = True,
        cv: Any = 5,
        scoring: Any = None,
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store_parameters(locals())

    def _task(self, training: Training, options: dict[str, Any]) -> str:
        return "regression"

    def predict_interval(self, X: Any, coverage: float = 0.9, *, history: Any = None, tables: Any = None) -> Any:
        """An array with a lower and an upper bound for each row, between which `coverage` of the targets should lie.

        They come from the out-of-fold errors of the fit, are wider where those were larger, and stay within the
        target's valid range.
        """
        return backend_for(X).predict_interval(reading(self, tables), X, coverage, history)

    def forecast(self, history: Any, future: Any = None, coverage: float | None = 0.9, *, tables: Any = None) -> Any:
        """The steps after the history's latest target, up to the horizon or else one, for each series.

        Parameters
        ----------
        history : data frame
            The past rows, with their target.
        future : data frame, optional
            The inputs that are known ahead, with the time and any columns of the series. By default they come from
            the history's rows without a target.
        coverage : float or None, default=0.9
            The share of outcomes that should lie between the bounds. None leaves those out.
        tables : dict, optional
            As in `predict`.

        Returns
        -------
        data frame
            Of the history's library, with the columns of the series, the time, `prediction`, `lower` and `upper`.
        """
        return forecast(reading(self, tables), history, future, coverage)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, history: Any = None, tables: Any = None) -> float:
        """The R² of the predictions. With a `time`, the rows of `X` and `y` count as history too."""
        return reading(self, tables)._score(r2_score, X, y, sample_weight, history)


@documented
class FeatsmithClassifier(ClassifierMixin, AutoPredictor):
    """Predicts a class from a few readable curves, tables, rules and formulas that it finds itself.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted, in their own type.
    {attributes}
    """

    _parameter_table = (*table.LEARNER, *table.DECISION, *table.AUTO, *table.COMMON)

    def __init__(
        self,
        estimator: Any = None,
        *,
        threshold: float | None = None,
        positive_class: Any = None,
        offset: Any = None,
        count_weights: bool = False,
        max_features: int | None = None,
        max_complexity: int = 25,
        effort: float = 1.0,
        operators: Any = "all",
        initial_features: Any = None,
        fixed_features: Any = None,
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        coordinates: Any = None,
        text_features: Any = None,
        units: Any = None,
        time: Any = None,
        series: Any = None,
        horizon: Any = None,
        related: Any = None,
        cutoff: Any = None,
        categorical_features: Any = None,
        special_values: Any = None,
        ignore: Any = None,
        output: str = "append",
        clip: bool = True,
        cv: Any = 5,
        scoring: Any = None,
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store_parameters(locals())

    def _task(self, training: Training, options: dict[str, Any]) -> str:
        return "classification"

    @available_if(Predictor._has_probabilities)
    def predict_proba(self, X: Any, *, history: Any = None, tables: Any = None) -> Any:
        """The probability of each of `classes_`, for each row."""
        return backend_for(X).predict_proba(reading(self, tables), X, history)

    def predict_points(self, X: Any, *, history: Any = None, tables: Any = None) -> Any:
        """The whole points of each row, after `refit(points=...)`. The probabilities follow from them exactly."""
        return backend_for(X).predict_points(reading(self, tables), X, history)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, history: Any = None, tables: Any = None) -> float:
        """The accuracy of the predictions. With a `time`, the rows of `X` and `y` count as history too."""
        return reading(self, tables)._score(accuracy_score, X, y, sample_weight, history)


@documented
class FeatsmithTransformer(Auto):
    """Adds a few readable features to a table, chosen for the learner that will come after it.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}
    """

    _parameter_table = (*table.LEARNER, *table.TASK, *table.LOSS, *table.AUTO, *table.COMMON)
    _makes_predictions = False

    def __init__(
        self,
        estimator: Any = None,
        *,
        task: str = "auto",
        loss: str = "squared",
        link: str = "auto",
        power: float = 1.5,
        quantile: float = 0.5,
        exposure: Any = None,
        offset: Any = None,
        count_weights: bool = False,
        max_features: int | None = None,
        max_complexity: int = 25,
        effort: float = 1.0,
        operators: Any = "all",
        initial_features: Any = None,
        fixed_features: Any = None,
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        coordinates: Any = None,
        text_features: Any = None,
        units: Any = None,
        time: Any = None,
        series: Any = None,
        horizon: Any = None,
        related: Any = None,
        cutoff: Any = None,
        categorical_features: Any = None,
        special_values: Any = None,
        ignore: Any = None,
        output: str = "append",
        clip: bool = True,
        cv: Any = 5,
        scoring: Any = None,
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store_parameters(locals())

    def _task(self, training: Training, options: dict[str, Any]) -> str:
        task = check.choice("task", self.task, ("auto", "regression", "classification"))
        if task != "auto":
            return task
        implied = engine.implied_task(json.dumps(options)) or task_of(self.estimator)
        if implied is not None:
            return implied
        return "classification" if training.looks_like_classes() else "regression"
