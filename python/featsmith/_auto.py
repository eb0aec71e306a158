"""The estimators of the default search."""

import copy
import json
from typing import Any, TypeVar

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.metaestimators import available_if

from . import _featsmith as engine
from . import _parameters as check
from ._blocks import is_dask
from ._cluster import Cluster
from ._constraints import constraints
from ._dask_fit import sample_for
from ._docs import documented
from ._explaining import Explainer
from ._history import timing
from ._inputs import Inputs
from ._learner import task_of
from ._partitions import Partitions
from ._predictor import Predictor
from ._progress import Observer
from ._training import Training

Self = TypeVar("Self", bound="Auto")


class Auto(Explainer):
    """The parameters of the default search, its ladder of smaller models, and its edits."""

    def __init__(
        self,
        estimator: Any,
        *,
        max_features: int | None,
        max_complexity: int,
        effort: float,
        operators: Any,
        initial_features: Any,
        fixed_features: Any,
        monotonic_cst: Any,
        interaction_cst: Any,
        units: Any,
        time: Any,
        series: Any,
        horizon: Any,
        offset: Any,
        count_weights: bool,
        scoring: Any,
        verbose: int,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        self.estimator = estimator
        self.max_features = max_features
        self.max_complexity = max_complexity
        self.effort = effort
        self.operators = operators
        self.initial_features = initial_features
        self.fixed_features = fixed_features
        self.monotonic_cst = monotonic_cst
        self.interaction_cst = interaction_cst
        self.units = units
        self.time = time
        self.series = series
        self.horizon = horizon
        self.offset = offset
        self.count_weights = count_weights
        self.scoring = scoring
        self.verbose = verbose

    def _method(self) -> dict[str, Any]:
        settings = {
            "max_features": None if self.max_features is None else check.whole("max_features", self.max_features),
            "max_complexity": check.whole("max_complexity", self.max_complexity),
            "effort": check.number("effort", self.effort),
            "operators": check.operators(self.operators),
            "initial_features": check.formulas("initial_features", self.initial_features),
            "fixed_features": check.formulas("fixed_features", self.fixed_features),
        }
        return {"auto": settings}

    def _options(self, inputs: Inputs) -> dict[str, Any]:
        options = super()._options(inputs)
        options["method"]["auto"] |= constraints(self, inputs)
        options |= timing(self, inputs)
        series = [name for name in options["series"] if name not in options["categorical"] + options["ignore"]]
        options["categorical"] = [name for name in options["categorical"] + series if name != options["time"]]
        return options

    def transform(self, X: Any, *, history: Any = None) -> Any:
        """The columns that `output` names: an array, unless `set_output` asked for a frame.

        For a model with a `time`, `history` holds earlier rows, with the columns of `X` and the target.
        """
        return self._transform(X, history)

    def refit(
        self: Self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, drop: Any = (), add: Any = ()
    ) -> Self:
        """A new estimator with these features, less `drop` and plus `add`, fitted to these rows with no search.

        It keeps the link, the constraints and the names of the features that stay. It has its own knots, values,
        scores, standard errors and intervals. A level that these rows lack keeps its effect. The other arguments are
        those of `fit`, and any weights or groups that the fit had must be given again.

        Parameters
        ----------
        drop : list of str or Feature
            Features, by name or by formula. A column's name drops every feature that reads the column.
        add : list of str or Feature
            Formulas, as in `fixed_features`. They are added after the others are dropped.
        """
        current, add = self._current(), check.formulas("add", add)
        drop = check.formulas("drop", drop, attribute="name")
        current.check_edit(drop, add)
        self._require_as_fitted("refit", sample_weight, groups)
        X = self._with_ignored(X)
        if not is_dask(X) and not (hasattr(self, "feature_names_in_") and Inputs(X).is_named):
            # Without names, only their positions say which columns these are.
            self._inputs(X)
        edited: Self = clone(self)
        edited.random_state = self.seed_
        edited._fit(X, y, sample_weight, groups, transforms=False, edit=(current, drop, add))
        edited.random_state = self.random_state
        # These rows came with their zones and units, whatever the first ones did.
        edited._reading = {key: value for key, value in self._reading.items() if key != "stored_times"}
        return edited

    def with_size(
        self: Self, size: int, X: Any = None, y: Any = None, *, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        """A new fitted estimator with at most `size` of the features, which keep their names.

        The linear learner's smaller models are stored. Any other learner is fitted anew, and needs `X` and `y`.
        """
        size, current = check.whole("size", size), self._current()
        if (X is None) != (y is None):
            raise ValueError("with_size needs both X and y, or neither")
        smaller = copy.deepcopy(self)
        if X is None:
            model = current.shrunk(size)
            if self._makes_predictions and not model.has_learner and size < len(self.features_):
                raise ValueError("a smaller model of this learner must be fitted anew; pass X and y to with_size")
        else:
            self._require_as_fitted("with_size", sample_weight, groups)
            if is_dask(X) and self._is_dated():
                raise ValueError("with a time, with_size needs its rows in memory; compute some whole series first")
            if is_dask(X):
                cluster, counts = Cluster(Observer(verbose=False)), self._has_counts()
                partitions = Partitions(X, y, sample_weight, groups, cluster, counts=counts, seconds=None)
                X, y, sample_weight, groups = sample_for(self, X, partitions, self.seed_, is_weighable=not counts)
                if partitions.thinning is not None:
                    sample_weight = np.multiply(1.0 if sample_weight is None else sample_weight, partitions.thinning)
            training = Training(self._inputs(X), y, sample_weight, is_dated=self._is_dated())
            if self._labels is not None:
                training.labels()
            data = training.for_engine(self._columns(current, training.inputs, None), self.cv, groups)
            model, overrides = current.resize(size, data, self._threads())
            smaller._fit_learner(model, self._learner, training, data, overrides)
        smaller._adopt(model, self._labels, self._learner)
        return smaller

    def _require_as_fitted(self, method: str, sample_weight: Any, groups: Any) -> None:
        """Refuses to go on without the weights, the groups or the order that the fit had."""
        fitted_with = json.loads(self._model.fitted_with)
        says_how_to_split = check.gives_splits(self.cv) or check.folds(self.cv)["shuffled"]
        lacking = []
        if fitted_with["weights"] and sample_weight is None:
            lacking.append("weights: pass sample_weight, which may be 1 to weigh all rows alike")
        if fitted_with["groups"] and groups is None and not check.folds(self.cv)["shuffled"]:
            lacking.append('groups: pass groups, or set cv="shuffled" if these rows have none')
        if fitted_with["order"] and not (says_how_to_split or self._is_dated()):
            lacking.append('folds in order: set cv to a splitter such as TimeSeriesSplit, or to "shuffled"')
        if lacking:
            raise ValueError(f"{method} needs what the model was fitted with. It had {'. It had '.join(lacking)}")


class AutoPredictor(Auto, Predictor):
    """An estimator of the default search that keeps its learner."""

    def predict(self, X: Any, *, history: Any = None) -> Any:
        """The predicted number or label of each row. A warning counts the rows whose features were clamped.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
        history : data frame, optional
            For a model with a `time`: earlier rows, with the columns of `X` and the target, under the name of `y` or
            as `target`. A row reads only what lies a horizon or more before it, so the two may overlap.
        """
        return self._predict(X, history)


@documented
class FeatsmithRegressor(RegressorMixin, AutoPredictor):
    """Predicts a number from a few readable curves, tables, rules and formulas that it finds itself.

    Parameters
    ----------
    {estimator}
    {loss}
    {auto}
    {common}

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
        units: Any = None,
        time: Any = None,
        series: Any = None,
        horizon: Any = None,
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
        super().__init__(
            estimator,
            offset=offset,
            count_weights=count_weights,
            max_features=max_features,
            max_complexity=max_complexity,
            effort=effort,
            operators=operators,
            initial_features=initial_features,
            fixed_features=fixed_features,
            monotonic_cst=monotonic_cst,
            interaction_cst=interaction_cst,
            units=units,
            time=time,
            series=series,
            horizon=horizon,
            categorical_features=categorical_features,
            special_values=special_values,
            ignore=ignore,
            output=output,
            clip=clip,
            cv=cv,
            scoring=scoring,
            max_time=max_time,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )
        self.loss = loss
        self.link = link
        self.power = power
        self.quantile = quantile
        self.exposure = exposure

    def _objective(self) -> dict[str, Any]:
        return check.objective(self)

    def _task(self, training: Training, options: dict[str, Any]) -> str:
        return "regression"

    def predict_interval(self, X: Any, coverage: float = 0.9, *, history: Any = None) -> Any:
        """An array with a lower and an upper bound for each row, between which `coverage` of the targets should lie.

        They come from the out-of-fold errors of the fit, are wider where those were larger, and stay within the
        target's valid range.
        """
        return self._interval(X, coverage, history)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, history: Any = None) -> float:
        """The R² of the predictions. With a `time`, the rows of `X` and `y` count as history too."""
        return self._score(r2_score, X, y, sample_weight, history)


@documented
class FeatsmithClassifier(ClassifierMixin, AutoPredictor):
    """Predicts a class from a few readable curves, tables, rules and formulas that it finds itself.

    Parameters
    ----------
    {estimator}
    threshold : float, optional
        Of two classes, the positive one is predicted from this probability on. It may be changed after the fit.
    positive_class : label, optional
        Of two classes, the one that the offset, constraints, explanations, coefficients, `threshold` and metrics such
        as `"f1"` speak of. By default it is `classes_[1]`.
    {auto}
    {common}

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted, in their own type.
    {attributes}
    """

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
        units: Any = None,
        time: Any = None,
        series: Any = None,
        horizon: Any = None,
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
        super().__init__(
            estimator,
            offset=offset,
            count_weights=count_weights,
            max_features=max_features,
            max_complexity=max_complexity,
            effort=effort,
            operators=operators,
            initial_features=initial_features,
            fixed_features=fixed_features,
            monotonic_cst=monotonic_cst,
            interaction_cst=interaction_cst,
            units=units,
            time=time,
            series=series,
            horizon=horizon,
            categorical_features=categorical_features,
            special_values=special_values,
            ignore=ignore,
            output=output,
            clip=clip,
            cv=cv,
            scoring=scoring,
            max_time=max_time,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )
        self.threshold = threshold
        self.positive_class = positive_class

    def _task(self, training: Training, options: dict[str, Any]) -> str:
        return "classification"

    @available_if(Predictor._has_probabilities)
    def predict_proba(self, X: Any, *, history: Any = None) -> Any:
        """The probability of each of `classes_`, for each row."""
        return self._probabilities(X, history)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, history: Any = None) -> float:
        """The accuracy of the predictions. With a `time`, the rows of `X` and `y` count as history too."""
        return self._score(accuracy_score, X, y, sample_weight, history)


@documented
class FeatsmithTransformer(Auto):
    """Adds a few readable features to a table, chosen for the learner that will come after it.

    Parameters
    ----------
    {estimator}
    task : "auto", "regression" or "classification", default="auto"
        `"auto"` follows the loss and `estimator`, or else the target: text, Booleans and up to ten whole numbers
        are classes.
    {loss}
    {auto}
    {common}

    Attributes
    ----------
    {attributes}
    """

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
        units: Any = None,
        time: Any = None,
        series: Any = None,
        horizon: Any = None,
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
        super().__init__(
            estimator,
            offset=offset,
            count_weights=count_weights,
            max_features=max_features,
            max_complexity=max_complexity,
            effort=effort,
            operators=operators,
            initial_features=initial_features,
            fixed_features=fixed_features,
            monotonic_cst=monotonic_cst,
            interaction_cst=interaction_cst,
            units=units,
            time=time,
            series=series,
            horizon=horizon,
            categorical_features=categorical_features,
            special_values=special_values,
            ignore=ignore,
            output=output,
            clip=clip,
            cv=cv,
            scoring=scoring,
            max_time=max_time,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )
        self.task = task
        self.loss = loss
        self.link = link
        self.power = power
        self.quantile = quantile
        self.exposure = exposure

    def _objective(self) -> dict[str, Any]:
        return check.objective(self) | {"keeps_link": True}

    def _task(self, training: Training, options: dict[str, Any]) -> str:
        if check.choice("task", self.task, ("auto", "regression", "classification")) != "auto":
            return self.task
        implied = engine.implied_task(json.dumps(options)) or task_of(self.estimator)
        return implied or ("classification" if training.looks_like_classes() else "regression")
