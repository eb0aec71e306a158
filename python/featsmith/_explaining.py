"""What a fitted linear model says of its predictions and of itself."""

import json
from typing import Any

from ._backend import backend_for
from ._base import Base
from ._joining import reading


class Explainer(Base):
    """An estimator that explains its predictions, if its learner is the native linear one."""

    def explain(self, X: Any, by: str = "feature", *, history: Any = None, tables: Any = None) -> Any:
        """Each row's linear predictor, in parts that add up to it.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
        by : "feature" or "column"
            A part for each feature, or for each input that is read. Each column of a feature of several gets
            its Shapley share, against the columns' usual values.
        history, tables : optional
            As in `predict`.

        Returns
        -------
        data frame if `X` is one, else ndarray
            The parts, then `base`, `offset` (under a log link, with the logarithm of the exposure) and `clip` (what
            the clamp changed). For two classes they add up to the log odds of the positive one. More classes each
            have all the columns, as `<name>_<label>`, in the order of `classes_`.
        """
        return backend_for(X).explain(reading(self, tables), X, by, history)

    def reasons(
        self, X: Any, n: int = 3, toward: str = "higher", *, label: Any = None, history: Any = None, tables: Any = None
    ) -> Any:
        """For each row, the inputs that most raise or lower its prediction, or the probability of a class.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
        n : int, default=3
            The most reasons for a row.
        toward : "higher" or "lower"
        label : optional
            The class. By default it is the positive one of two, or each row's predicted one of several.
        history, tables : optional
            As in `predict`.

        Returns
        -------
        data frame if `X` is one, else ndarray of objects
            `reason_1`, `reason_1_effect` and so on: a column's name, and its part in `explain(X, by="column")`. Both
            are missing where no further input moves the row that way. Of several classes, a part is that of the class
            less the mean of the others'. A model with points gives the points lost against the best band.
        """
        return backend_for(X).reasons(reading(self, tables), X, n, toward, label, history)

    def effects(self) -> list[dict[str, Any]]:
        """The rating table: a line for the base, and one for each knot, level, cell, rule or closed form.

        Returns
        -------
        list of dict
            `feature` and `formula` say which feature. `at` is a knot or a level, a tuple of those for several axes,
            `"true"` for a rule, `"per unit"` for a closed form, and None for the base. `effect` adds to the linear
            predictor, and `factor` is its exponential unless the link is the identity. `std_error` takes the chosen
            features as given; it and `rows` are None where they are not known. Classes add `class`, whose odds a
            line is about. A band or a level has the `exposure` of its training rows and their `observed` rate. A model
            with points adds `points`.
        """
        lines: list[dict[str, Any]] = json.loads(self._current_model().effects())
        labels = [] if self._labels is None else self._labels.as_list()
        for line in lines:
            line["at"] = _place(line["at"])
            position = line.pop("class")
            if position is not None:
                line["class"] = labels[position]
        return lines


def _place(coordinates: list[Any]) -> Any:
    """Where a line of the rating table lies: None with no axis, a bare value on one, and a tuple on several."""
    if not coordinates:
        return None
    if len(coordinates) == 1:
        return coordinates[0]
    return tuple(coordinates)
