"""New estimators from a fitted one, with no search: with edited features, or with fewer."""

import copy
import json
from typing import Any, TypeVar

from sklearn.base import clone

from . import _checks as check
from . import _featsmith as engine
from ._backend import backend_for
from ._base import Base
from ._batch import Batch
from ._fitting import fit_wrapped_learner
from ._joining import ForFit, given_tables, reading
from ._training import Changes, Edit, Rows, Training

Self = TypeVar("Self", bound="Editor")


class Editor(Base):
    """An estimator whose features can be edited after the fit."""

    def refit(
        self: Self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        drop: Any = (),
        add: Any = (),
        banded: bool = False,
        points: Any = None,
        tables: Any = None,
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
        banded : bool, default=False
            Turns every feature into bands or a table, with round edges and factors. A banded model stays so.
        points : tuple of three numbers, optional
            The same in whole points. `(600, 50, 20)` is 600 where the odds against the positive class are 50 to 1, and
            20 more for twice those. A model that has points keeps them.
        tables : dict, optional
            Newer related tables by name, which the new estimator keeps.
        """
        model = self._current_model()
        add = check.formulas("add", add)
        drop = check.formulas("drop", drop, attribute="name")
        changes = Changes(drop, add, check.flag("banded", banded), check.points(points))
        model.check_edit(changes)
        self._require_as_fitted("refit", sample_weight, groups)
        source = reading(self, tables)
        if not drop:
            model.check_tables(list(given_tables(source)), "prediction")
        backend = backend_for(X)
        rows = Rows(backend.prepare_for_refit(self, X), y, sample_weight, groups)
        edited: Self = clone(source)
        edited.random_state = self.seed_
        backend.fit(edited, rows, Edit(model, changes))
        edited.random_state = self.random_state
        # These rows came with their zones and units, whatever the first ones did.
        edited._reading = {key: value for key, value in self._reading.items() if key != "stored_times"}
        return edited

    def with_size(
        self: Self,
        size: int,
        X: Any = None,
        y: Any = None,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        tables: Any = None,
    ) -> Self:
        """A new fitted estimator with at most `size` of the features, which keep their names.

        The linear learner's smaller models are stored. Any other learner is fitted anew, and needs `X` and `y`.
        """
        size = check.whole("size", size)
        model = self._current_model()
        if (X is None) != (y is None):
            raise ValueError("with_size needs both X and y, or neither")
        smaller = copy.deepcopy(reading(self, tables))
        if X is None:
            smaller_model = model.shrunk(size)
            if self._makes_predictions and not smaller_model.has_learner and size < len(self.features_):
                raise ValueError("a smaller model of this learner must be fitted anew; pass X and y to with_size")
        else:
            self._require_as_fitted("with_size", sample_weight, groups)
            rows = backend_for(X).rows_for_resizing(self, Rows(X, y, sample_weight, groups))
            smaller_model = smaller._fit_with_size(model, size, rows)
        smaller._adopt(smaller_model, self._labels, self._learner)
        return smaller

    def _fit_with_size(self, model: engine.Model, size: int, rows: Rows) -> engine.Model:
        """Fits the learner to at most `size` of the model's features, on rows in memory."""
        batch = Batch.read(self, rows.X)
        training = Training(batch.inputs, rows.y, rows.weights, is_dated=self._is_dated())
        if self._labels is not None:
            training.read_as_classes()
        data = training.for_engine(batch.used_columns(), self.cv, rows.groups, ForFit.of(self, needs_all=False).tables)
        smaller_model, overrides = model.resize(size, data, self._threads())
        if self._learner is not None and self._makes_predictions:
            self.estimator_ = fit_wrapped_learner(self, self._learner, smaller_model, training, data, overrides)
        return smaller_model

    def _require_as_fitted(self, method: str, sample_weight: Any, groups: Any) -> None:
        """Refuses to go on without the weights, the groups or the order that the fit had."""
        fitted_with = json.loads(self._model.fitted_with)
        is_shuffled = check.is_shuffled(self.cv)
        says_how_to_split = is_shuffled or check.gives_splits(self.cv) or self._is_dated()
        lacking = []
        if fitted_with["weights"] and sample_weight is None:
            lacking.append("weights: pass sample_weight, which may be 1 to weigh all rows alike")
        if fitted_with["groups"] and groups is None and not is_shuffled:
            lacking.append('groups: pass groups, or set cv="shuffled" if these rows have none')
        if fitted_with["order"] and not says_how_to_split:
            lacking.append('folds in order: set cv to a splitter such as TimeSeriesSplit, or to "shuffled"')
        if lacking:
            raise ValueError(f"{method} needs what the model was fitted with. It had {'. It had '.join(lacking)}")
