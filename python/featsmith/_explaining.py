"""What a fitted linear model says of its predictions and of itself."""

import json
from typing import Any

import numpy as np

from . import _parameters as check
from ._base import Base
from ._blocks import is_dask
from ._lazy import mapped


class Explainer(Base):
    """An estimator that explains its predictions, if its learner is the native linear one."""

    def explain(self, X: Any, by: str = "feature", *, history: Any = None) -> Any:
        """Each row's linear predictor, in parts that add up to it.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
        by : "feature" or "column"
            A part for each feature, or for each input that is read. Each column of a feature of several gets
            its Shapley share, against the columns' usual values.
        history : data frame, optional
            As in `predict`.

        Returns
        -------
        data frame if `X` is one, else ndarray
            The parts, then `base`, `offset` (under a log link, with the logarithm of the exposure) and `clip` (what
            the clamp changed). For two classes they add up to the log odds of the positive one. More classes each
            have all the columns, as `<name>_<label>`, in the order of `classes_`.
        """
        model, output = self._current(), check.explanation(by)
        names = model.output_names(output)
        order = np.arange(len(names))
        if self._labels is not None and len(self._labels.classes) > 2:
            order = self._labels.sorted(order.reshape(len(self._labels.classes), -1).T).T.ravel()
        if is_dask(X):
            return mapped(self, "explain", X, self._known(history), [names[at] for at in order], np.float64, by=by)
        inputs = self._inputs(X, history)
        values = self._matrix(model, inputs, output, None)
        return inputs.like({names[at]: values[:, at] for at in order})

    def reasons(self, X: Any, n: int = 3, toward: str = "higher", *, history: Any = None) -> Any:
        """For each row, the inputs that most raise or lower its prediction, or the positive class's probability.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
        n : int, default=3
            The most reasons for a row.
        toward : "higher" or "lower"
        history : data frame, optional
            As in `predict`.

        Returns
        -------
        data frame if `X` is one, else ndarray of objects
            `reason_1`, `reason_1_effect` and so on: a column's name, and its part in `explain(X, by="column")`. Both
            are missing where no further input moves the row that way.
        """
        model, output = self._current(), check.reasons(n, toward)
        names = model.output_names(output)
        if is_dask(X):
            return mapped(self, "reasons", X, self._known(history), names, object, n=n, toward=toward)
        inputs, known = self._inputs(X, history), np.array([*model.reason_names(), None], dtype=object)
        values = self._matrix(model, inputs, output, None)
        columns: dict[str, Any] = dict(zip(names, values.T, strict=True))
        for name in names[::2]:
            columns[name] = known[np.nan_to_num(columns[name], nan=-1).astype(int)]
        return inputs.like(columns)

    def effects(self) -> list[dict[str, Any]]:
        """The rating table: a line for the base, and one for each knot, level, cell, rule or closed form.

        Returns
        -------
        list of dict
            `feature` and `formula` say which feature. `at` is a knot or a level, a tuple of those for several axes,
            `"true"` for a rule, `"per unit"` for a closed form, and None for the base. `effect` adds to the linear
            predictor, and `factor` is its exponential unless the link is the identity. `std_error` takes the chosen
            features as given; it and `rows` are None where they are not known. Classes add `class`, whose odds a
            line is about.
        """
        lines: list[dict[str, Any]] = json.loads(self._current().effects())
        values = np.zeros(0) if self._labels is None else self._labels.values
        # `tolist` would turn dates in nanoseconds into integers.
        labels = list(values) if values.dtype.kind == "M" else values.tolist()
        for line in lines:
            line["at"] = tuple(line["at"]) if len(line["at"]) > 1 else next(iter(line["at"]), None)
            if (position := line.pop("class")) is not None:
                line["class"] = labels[position]
        return lines

    def _interval(self, X: Any, coverage: float, history: Any) -> Any:
        model, output = self._current(), check.interval(coverage)
        names = model.output_names(output)
        if is_dask(X):
            return mapped(self, "predict_interval", X, self._known(history), names, np.float64, coverage=coverage)
        return np.ascontiguousarray(self._matrix(model, self._inputs(X, history), output, None))
