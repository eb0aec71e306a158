"""What all five estimators share: fitting, transforming, and handing the model on."""

import json
import math
import numbers
import os
import pickle
import sys
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _featsmith as engine
from . import _parameters as check
from ._blocks import is_dask
from ._cluster import Cluster
from ._columns import Floats, from_array
from ._constraints import special_values
from ._cross_fitting import cross_fitted
from ._dask_fit import fit_on_dask
from ._history import Known, recalled
from ._inputs import Inputs, with_columns_restored
from ._labels import Labels
from ._lazy import lazily
from ._learner import Learner, offers, task_of
from ._pickling import packed, restore
from ._progress import Observer
from ._results import Feature, Report, warn
from ._scoring import Scorer
from ._training import Edit, Hooks, Training

OUTPUTS = ("append", "features", "learner")
# From this effort on, the searches of a table in memory are worth sending to an active Dask client.
CLUSTER_EFFORT = 2

Self = TypeVar("Self", bound="Base")


class Base(TransformerMixin, BaseEstimator):
    """A subclass stores its parameters, and says through the methods below how the engine should read them."""

    _container: str | None = None
    _column_labels: list[str] | None = None
    _makes_predictions = True
    _usual_output = "append"

    def _task(self, training: Training, options: dict[str, Any]) -> str:
        """`regression` or `classification`, given the other options."""
        raise NotImplementedError

    def _objective(self) -> dict[str, Any]:
        """The loss of a regression and its link, for the estimators that offer a choice."""
        return {}

    def _method(self) -> dict[str, Any]:
        """The search and its own settings, as the engine's options hold them."""
        raise NotImplementedError

    def _common(self, name: str) -> Any:
        """A parameter that some estimators lack or spell differently."""
        return getattr(self, name, None)

    def __init__(
        self,
        *,
        categorical_features: Any,
        special_values: Any,
        ignore: Any,
        output: str,
        clip: bool,
        cv: Any,
        max_time: float | None,
        n_jobs: int | None,
        random_state: Any,
    ) -> None:
        self.categorical_features = categorical_features
        self.special_values = special_values
        self.ignore = ignore
        self.output = output
        self.clip = clip
        self.cv = cv
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self: Self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Searches for features and fits the learner to them.

        Ctrl-C ends the search, fits the best model so far, and then raises `KeyboardInterrupt`.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
            NumPy, pandas, Polars, Arrow or Dask. It may hold text, dates and missing cells.
        y : array-like of shape (n_samples,)
            The target. Only with a `time` may it have missing values, whose rows then serve as history.
        sample_weight : array-like of shape (n_samples,), optional
            Relative weights. A row of weight 0 affects nothing.
        groups : array-like of shape (n_samples,), optional
            Rows of one group stay together in every fold.

        Returns
        -------
        self
        """
        self._fit(X, y, sample_weight, groups, transforms=False)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Any:
        """Fits, and transforms the same rows.

        A lookup over a categorical column is cross-fitted here, so that no row's feature has seen that row's target.
        Only then does the result differ from `fit(X, y).transform(X)`.
        """
        inputs, overrides = self._fit(X, y, sample_weight, groups, transforms=True)
        known = Known(None, y, warns=False) if self._is_dated() else None
        if not is_dask(X):
            inputs.known = known
            return self._output(inputs, overrides)
        if not len(overrides):
            return self._transform(X, known)
        self._refuse_container()
        return cross_fitted(self, X, y, sample_weight, groups)

    def transform(self, X: Any) -> Any:
        """The columns that `output` names: an array, unless `set_output` asked for a frame."""
        return self._transform(X, None)

    def _transform(self, X: Any, history: Any) -> Any:
        if not is_dask(X):
            return self._output(self._inputs(X, history), None)
        self._refuse_container()
        return self._lazily("transform", X, history)

    def _refuse_container(self) -> None:
        if (self._container or get_config()["transform_output"]) != "default":
            raise ValueError("set_output would gather the Dask collection; without it, a Dask DataFrame gives another")

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The names of the columns that `transform` gives."""
        check_is_fitted(self)
        inputs = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        model, output = self._source()
        return np.array([*(inputs if self.output == "append" else ()), *model.output_names(output)], dtype=object)

    def set_output(self: Self, *, transform: str | None = None) -> Self:
        """Makes `transform` give a `"pandas"` or `"polars"` frame, in which the input keeps its dtypes."""
        if transform is not None:
            self._container = transform
        super().set_output(transform=transform)
        return self

    def summary(self) -> str:
        """The features with their ranges and tables, the learner, the scores and any notes, as text."""
        return self._current().summary()

    @property
    def formula_(self) -> str:
        """The whole equation of a linear learner. It equals the prediction wherever no feature is clamped."""
        equation = self._current().equation()
        if equation is None:
            raise AttributeError("formula_ needs the native linear learner; see features_ for the formulas")
        return equation

    @property
    def scores_(self) -> dict[str, float]:
        """The held-out scores with the features, by each metric that suits the task. Higher is always better."""
        return dict(self._fit_record()["scores"])

    @property
    def link_(self) -> str:
        """`identity`, `log`, `logistic` or `softmax`."""
        return str(self._fit_record()["link"])

    @property
    def intercept_(self) -> float | Floats:
        """The constant of the linear predictor, or one for each of several classes."""
        if (intercept := self._fit_record()["intercept"]) is None:
            raise AttributeError("intercept_ needs the native linear learner")
        return (
            float(intercept)
            if self._labels is None or isinstance(intercept, float)
            else self._labels.sorted(np.array([intercept]))[0]
        )

    def _fit_record(self) -> dict[str, Any]:
        check_is_fitted(self)
        return dict(json.loads(self._model.fit_record()))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file, which `featsmith.load` and the command read. It holds no code.

        So it cannot hold a scikit-learn learner. With one, the whole estimator is also pickled, to `path` + `.pickle`.
        """
        model = self._current()
        model.save(path, self._reading_json())
        if hasattr(self, "estimator_"):
            self._pickle_beside(path)
        elif model.holds_training_rows:
            warn("the model file holds training rows, which this learner needs to predict")

    def _pickle_beside(self, path: str | os.PathLike[str]) -> None:
        assert self._learner is not None
        beside, lack = f"{os.fspath(path)}.pickle", f"a model file cannot hold {self._learner.name}"
        try:
            whole = pickle.dumps(self)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise ValueError(f"only the features were saved, since {lack}, and pickling failed: {error}") from error
        engine.write_file(beside, whole)
        warn(f"{lack}, so it will load as a FeatsmithTransformer; the whole estimator is pickled in {beside}")

    def _reading_json(self) -> str:
        """The model file's `reading`: how the command read its table, and what only `load` needs."""
        for_load = {
            "output": None if self.output == self._usual_output and self._learner is None else self.output,
            "labels": None if self._labels is None else self._labels.unusual_dtype(),
            "unnamed": not hasattr(self, "feature_names_in_"),
            "columns": self._column_labels,
            "transformer": not self._makes_predictions,
        }
        # Only what `load` could not guess is written, so that the usual model equals the command's byte for byte.
        for_load = {key: value for key, value in for_load.items() if value}
        return json.dumps((self._reading | ({"python": for_load} if for_load else {})) or None)

    def export(
        self,
        to: str,
        *,
        dialect: str | None = None,
        table: str | None = None,
        interval: float | None = None,
        explain: bool = False,
        by: str = "feature",
        reasons: int | None = None,
        toward: str = "higher",
    ) -> str | bytes:
        """The model as `"sql"`, `"python"`, `"polars"` or `"latex"` text, or as the bytes of an `"onnx"` file; or its
        rating table as CSV text (`"table"`) or as the bytes of a workbook (`"xlsx"`).

        `dialect` and `table` are for SQL. `interval` adds the bounds of that coverage. In SQL, `explain` and `reasons`
        add the columns of those methods, with their `by` and `toward`. With a learner other than a native linear model
        or tree, the export gives the features alone, and a warning says so.
        """
        if (by != "feature" and not explain) or (toward != "higher" and reasons is None):
            raise ValueError("`by` needs explain=True, and `toward` needs a number of reasons")
        extras = [] if interval is None else [check.interval(interval)]
        extras += [check.explanation(by)] if check.flag("explain", explain) else []
        extras += [] if reasons is None else [check.reasons(reasons, toward)]
        contents, is_text, notes = self._current().export(to, dialect, table, extras)
        warn(*notes)
        return contents.decode() if is_text else contents

    def report(self, path: str | os.PathLike[str] | None = None) -> Report:
        """One offline HTML page about the model, which shows in a notebook and is also written to `path`."""
        report = Report(self._current().report())
        if path is not None:
            report.save(path)
        return report

    def __getstate__(self) -> dict[str, Any]:
        return packed(self, super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        restore(self, state)

    def __copy__(self: Self) -> Self:
        # Otherwise a shallow copy would go by way of the model's JSON.
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags

    def __sklearn_clone__(self: Self) -> Self:
        twin: Self = super().__sklearn_clone__()
        return twin.set_output(transform=self._container)

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, *, transforms: bool, edit: Edit | None = None
    ) -> tuple[Inputs, engine.Overrides]:
        for name in [name for name in vars(self) if name.endswith("_") or name == "_model"]:
            delattr(self, name)
        if groups is not None and check.folds(self.cv)["shuffled"]:
            raise ValueError('cv="shuffled" cannot go with groups, whose rows stay in one fold')
        seed, observer = check.seed(self.random_state), Observer(verbose=bool(self._common("verbose")))
        cluster, effort = Cluster(observer), self._common("effort")
        is_spread = is_dask(X) or (isinstance(effort, numbers.Real) and float(effort) >= CLUSTER_EFFORT)
        hooks = Hooks(observer, None, None, cluster if is_spread and cluster.client else None, None, transforms)
        hooks.edit, hooks.has_counts = edit, self._has_counts() and sample_weight is not None
        if not is_dask(X):
            return self._fit_rows(X, y, sample_weight, groups, seed=seed, hooks=hooks)
        return fit_on_dask(self, (X, y, sample_weight), groups, cluster, seed, hooks)

    def _is_dated(self) -> bool:
        return self._common("time") is not None

    def _threads(self) -> int:
        return check.threads(self.n_jobs)

    def _has_counts(self) -> bool:
        return check.flag("count_weights", getattr(self, "count_weights", False))

    def _max_time(self) -> float | None:
        return None if self.max_time in (None, math.inf) else check.number("max_time", self.max_time)

    def _fit_rows(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, *, seed: int, hooks: Hooks
    ) -> tuple[Inputs, engine.Overrides]:
        derived = [] if hooks.history is None else [variable["name"] for variable in hooks.history["variables"]]
        inputs = Inputs(X.drop(columns=derived) if derived else X)
        validate_data(self, inputs.for_validation(), y, skip_check_array=True)
        self._column_labels = inputs.other_labels()
        training = Training(inputs, y, sample_weight, is_dated=self._is_dated())
        options = {"seed": seed, "history": hooks.history, **self._options(inputs)}
        options["task"] = self._task(training, options)
        labels = training.labels() if options["task"] == "classification" else None
        options |= self._adjustable(labels)
        learner = hooks.learner = self._wrap_learner(options, labels)
        scoring = self._common("scoring")
        if scoring is None or (isinstance(scoring, str) and scoring in engine.METRICS):
            options["scoring"] = scoring
        else:
            decision = options["threshold"], self._common("positive_class")
            hooks.scorer = Scorer(scoring, training.kept_target(), labels, *decision, seed=seed)
        columns = inputs.training_columns(options["categorical"], options["ignore"], training.unused)
        columns += [from_array(name, X[name].to_numpy()) for name in derived]
        data = training.for_engine(columns, self.cv, groups)
        options["fitted_with"] = training.fitted_with(groups, has_counts=hooks.has_counts)
        with hooks.observer:
            model, overrides = engine.fit(data, json.dumps(options), hooks)
            self._fit_learner(model, learner, training, data, overrides, hooks.parts and hooks.parts.thinning)
            evidence = self._adopt(model, labels, learner)["evidence"]
        self._reading = inputs.reading()
        if self._common("verbose"):
            print(model.overview(), file=sys.stderr)
        warn(*(note["text"] for note in evidence["notes"] if note["warning"]))
        if not self.features_ and self._common("effort") != 0:
            warn(model.featureless_note())
        return inputs, overrides

    def _options(self, inputs: Inputs) -> dict[str, Any]:
        check.choice("output", self.output, OUTPUTS)
        categorical = inputs.select("categorical_features", self.categorical_features)
        learner = self._common("estimator")
        return {
            "method": self._method(),
            "learner": None
            if self._wrapped() is not None or learner is None
            else check.choice("learner", learner, engine.LEARNERS),
            **self._objective(),
            **{role: inputs.one(role, self._common(role)) for role in ("exposure", "offset")},
            "count_weights": self._has_counts(),
            "categorical": list(dict.fromkeys(categorical + inputs.coded())),
            "ignore": inputs.select("ignore", self.ignore),
            "special_values": special_values(self.special_values, inputs),
            **check.folds(self.cv),
            "max_time": self._max_time(),
            "threads": self._threads(),
        }

    def _adjustable(self, labels: Labels | None) -> dict[str, Any]:
        """The options that may change after the fit."""
        threshold, positive = self._common("threshold"), self._common("positive_class")
        estimator = self._wrapped()
        if threshold is not None and estimator is not None and not offers(estimator, "predict_proba"):
            raise ValueError(f"a threshold needs probabilities, which {type(estimator).__name__} does not give")
        return {
            "clip": check.flag("clip", self.clip),
            "threshold": None if threshold is None else check.number("threshold", threshold),
            "positive_class": None if labels is None else labels.for_engine(positive),
        }

    def _wrapped(self) -> Any:
        """The scikit-learn learner, or None if the learner is native."""
        estimator = self._common("estimator")
        return None if isinstance(estimator, str) else estimator

    def _wrap_learner(self, options: dict[str, Any], labels: Labels | None) -> Learner | None:
        """Wraps a scikit-learn learner, if there is one."""
        if (estimator := self._wrapped()) is None:
            return None
        if isinstance(estimator, type) or not (hasattr(estimator, "fit") and offers(estimator, "predict")):
            raise ValueError(f"the learner must be a name or an estimator with fit and predict, not {estimator!r}")
        learner = Learner(estimator, labels, seed=options["seed"])
        if task_of(estimator) not in (None, options["task"]):
            raise ValueError(f"{learner.name} is for {task_of(estimator)}, but this estimator is for {options['task']}")
        return learner

    def _fit_learner(
        self,
        model: engine.Model,
        learner: Learner | None,
        training: Training,
        data: engine.Training,
        overrides: engine.Overrides,
        thinning: list[float] | None = None,
    ) -> None:
        """Fits a scikit-learn learner to the matrix that it was validated on."""
        if learner is not None and self._makes_predictions:
            sampled = training.kept
            training.leave_out(model.wrong_targets())
            x = model.training_matrix(data, training.kept, overrides, self._threads())
            y, exposures = training.kept_target(), None
            if self._common("exposure") is not None:
                rates, exposures = model.rates(data, training.kept)
                y = np.array(rates)
            weights = training.learner_weights(exposures, counts=self._has_counts())
            if thinning is not None:
                weights = np.multiply(
                    1.0 if weights is None else weights, np.array(thinning)[np.isin(sampled, training.kept)]
                )
            self.estimator_ = learner.fit(x, y, weights)

    def _adopt(self, model: engine.Model, labels: Labels | None, learner: Learner | None) -> dict[str, Any]:
        """Becomes a fitted estimator with this model, and returns the model's description."""
        parts: dict[str, Any] = json.loads(model.describe())
        evidence, schema = parts["evidence"], {key: dict(pairs) for key, pairs in parts["schema"].items()}
        self.features_ = [
            _feature(*pair, schema, labels) for pair in zip(parts["features"], parts["nodes"], strict=True)
        ]
        for position, feature in enumerate(self.features_):
            feature._belong_to(model, position)
        self.metric_: str = evidence["metric"]
        self.baseline_score_: float = _or_nan(parts["score"]["baseline"])
        self.validation_score_: float = _or_nan(parts["score"]["validation"])
        self.fold_scores_: Floats = np.array(parts["score"]["folds"], dtype=np.float64)
        self.history_: list[dict[str, Any]] = evidence["history"]
        self.seed_: int = parts["options"]["seed"]
        if labels is not None and self._makes_predictions:
            self.classes_ = labels.classes
        self._names, self._used, self._categorical = model.columns()
        # How the command read its file must outlive a stay in Python.
        reading = parts["reading"] if isinstance(parts["reading"], dict) else {}
        self._reading = {key: value for key, value in reading.items() if key != "python"}
        self._labels, self._learner, self._model = labels, learner, model
        return parts

    def _current(self) -> engine.Model:
        """The model, under the present `clip`, `threshold` and `positive_class`."""
        check_is_fitted(self)
        return self._model.configured(**self._adjustable(self._labels))

    def _lazily(self, method: str, X: Any, history: Any) -> Any:
        return lazily(self, method, X, self._known(history))

    def _known(self, history: Any) -> Known | None:
        """What a model with a time may read of the past."""
        check_is_fitted(self)
        if self._model.series is not None:
            return history if isinstance(history, Known) else Known(history)
        if history is not None:
            raise ValueError("history is for a model that was fitted with a time")
        return None

    def _with_ignored(self, X: Any) -> Any:
        """`X`, with an empty column for each that it lacks and the fit did not read."""
        unread = set(self._names) - self._used
        if unread and self._model.history is not None:
            unread.discard(json.loads(self._model.history)["time"]["name"])
        return with_columns_restored(X, self._names, unread)

    def _inputs(self, X: Any, history: Any = None) -> Inputs:
        known, inputs = self._known(history), Inputs(self._with_ignored(X))
        inputs.known = known
        validate_data(self, inputs.for_validation(), reset=False, skip_check_array=True)
        inputs.check_order(self._column_labels)
        return inputs

    def _columns(self, model: engine.Model, inputs: Inputs, output: str | None) -> list[engine.Column]:
        """The columns that `output` reads, or all that a fit may read."""
        needed = self._used if output is None else set(model.needed_columns(output))
        columns = inputs.columns(self._names, needed, self._categorical)
        if output is None or inputs.known is None:
            return columns
        return recalled(self, model, columns, inputs.rows, inputs.known, output)

    def _matrix(self, model: engine.Model, inputs: Inputs, output: str, overrides: engine.Overrides | None) -> Floats:
        columns = self._columns(model, inputs, output)
        values = np.empty((len(model.output_names(output)), inputs.rows))
        warn(*model.transform(columns, inputs.rows, output, overrides, self._threads(), values.ravel()))
        return values.T

    def _source(self) -> tuple[engine.Model, str]:
        """Where the new columns come from. With no feature, the next step of a pipeline still needs some input."""
        if check.choice("output", self.output, OUTPUTS) == "learner":
            return self._current(), "learner"
        if self.output == "features" and not self.features_:
            return self._current().unscaled(), "learner"
        return self._current(), "features"

    def _output(self, inputs: Inputs, overrides: engine.Overrides | None) -> Any:
        model, output = self._source()
        values = self._matrix(model, inputs, output, overrides)
        if self.output != "append":
            return values
        return inputs.appended(values, model.output_names(output), self._container or get_config()["transform_output"])


def _or_nan(score: float | None) -> float:
    return math.nan if score is None else score


def _feature(record: dict[str, Any], nodes: list[Any], schema: dict[str, Any], labels: Labels | None) -> Feature:
    coef = record["coef"]
    if labels is not None and isinstance(coef, list):
        coef = labels.sorted(np.array([coef]))[0].tolist()
    plain = {
        key: record[key] for key in ("name", "formula", "columns", "complexity", "importance", "tables", "islands")
    }
    return Feature(**plain, coef=coef, range=tuple(record["range"]), _nodes=nodes, _schema=schema)
