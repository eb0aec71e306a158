"""The public methods that all five estimators share."""

import copy
import json
import math
import os
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from . import _checks as check
from ._backend import backend_for
from ._batch import reasons_output
from ._columns import Floats
from ._pickling import packed, restore
from ._results import Report, warn
from ._saving import save_model
from ._state import EstimatorState
from ._training import Rows

Self = TypeVar("Self", bound="Base")


class Base(TransformerMixin, EstimatorState):
    """An estimator that fits, transforms, and hands its model on. A back end does the work on rows."""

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
        backend_for(X).fit(self, Rows(X, y, sample_weight, groups), None)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Any:
        """Fits, and transforms the same rows.

        A lookup over a categorical column is cross-fitted here, so that no row's feature has seen that row's target.
        Only then does the result differ from `fit(X, y).transform(X)`.
        """
        return backend_for(X).fit_transform(self, Rows(X, y, sample_weight, groups))

    def transform(self, X: Any) -> Any:
        """The columns that `output` names: an array, unless `set_output` asked for a frame."""
        return backend_for(X).transform(self, X, None)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The names of the columns that `transform` gives."""
        check_is_fitted(self)
        input_names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        model, output = self._transform_source()
        names = model.output_names(output)
        if self.output == "append":
            names = [*input_names, *names]
        return np.array(names, dtype=object)

    def set_output(self: Self, *, transform: str | None = None) -> Self:
        """Makes `transform` give a `"pandas"` or `"polars"` frame, in which the input keeps its dtypes."""
        if transform is not None:
            self._container = transform
        super().set_output(transform=transform)
        return self

    def summary(self) -> str:
        """The features with their ranges and tables, the learner, the scores and any notes, as text."""
        return self._current_model().summary()

    @property
    def formula_(self) -> str:
        """The whole equation of a linear learner. It equals the prediction wherever no feature is clamped."""
        equation = self._current_model().equation()
        if equation is None:
            raise AttributeError("formula_ needs the native linear learner; see features_ for the formulas")
        return equation

    @property
    def scores_(self) -> dict[str, float]:
        """The held-out scores with the features, by each metric that suits the task. Higher is always better."""
        return dict(self._fit_record()["scores"])

    @property
    def readable_score_(self) -> float:
        """The held-out score of the readable model that the learner was weighed against. NaN if there is none."""
        score = self._fit_record()["readable_score"]
        return math.nan if score is None else float(score)

    @property
    def learner_share_(self) -> float:
        """The learner's share of each prediction. The readable model has the rest."""
        check_is_fitted(self)
        share = self._model.learner_share
        return 1.0 if share is None else share

    @property
    def link_(self) -> str:
        """`identity`, `log`, `logistic` or `softmax`."""
        return str(self._fit_record()["link"])

    @property
    def intercept_(self) -> float | Floats:
        """The constant of the linear predictor, or one for each of several classes."""
        intercept = self._fit_record()["intercept"]
        if intercept is None:
            raise AttributeError("intercept_ needs the native linear learner")
        if self._labels is None or isinstance(intercept, float):
            return float(intercept)
        return self._labels.in_class_order(np.array(intercept))

    def _fit_record(self) -> dict[str, Any]:
        check_is_fitted(self)
        return dict(json.loads(self._model.fit_record()))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file, which `featsmith.load` and the command read. It holds no code.

        So it cannot hold a scikit-learn learner. With one, the whole estimator is also pickled, to `path` + `.pickle`.
        """
        save_model(self, path)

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
        label: Any = None,
    ) -> str | bytes:
        """The model as `"sql"`, `"python"`, `"polars"`, `"pmml"` or `"latex"` text, or as the bytes of an `"onnx"`
        file; or its rating table as CSV text (`"table"`) or as the bytes of a workbook (`"xlsx"`).

        `dialect` and `table` are for SQL. `interval` adds the bounds of that coverage. In SQL, `explain` and `reasons`
        add the columns of those methods, with their `by`, `toward` and `label`. With a learner other than a native
        linear model or tree, the export gives the features alone, and a warning says so.
        """
        if (by != "feature" and not explain) or ((toward != "higher" or label is not None) and reasons is None):
            raise ValueError("`by` needs explain=True, and `toward` and `label` need a number of reasons")
        extras = []
        if interval is not None:
            extras.append(check.interval(interval))
        if check.flag("explain", explain):
            extras.append(check.explanation(by))
        if reasons is not None:
            extras.append(reasons_output(self, reasons, toward, label))
        contents, is_text, notes = self._current_model().export(to, dialect, table, extras)
        warn(*notes)
        return contents.decode() if is_text else contents

    def report(self, path: str | os.PathLike[str] | None = None) -> Report:
        """One offline HTML page about the model, which shows in a notebook and is also written to `path`."""
        report = Report(self._current_model().report())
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

    def __deepcopy__(self: Self, memo: dict[int, Any]) -> Self:
        # Unlike a pickle, a copy keeps its related tables.
        state = self.__getstate__()
        if "related" in state:
            state["related"] = self.related
        twin = object.__new__(type(self))
        twin.__setstate__(copy.deepcopy(state, memo))
        return twin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags

    def __sklearn_clone__(self: Self) -> Self:
        twin: Self = super().__sklearn_clone__()
        return twin.set_output(transform=self._container)
