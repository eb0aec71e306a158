"""`fit_transform` on Dask, where no row may see its own target through a lookup.

One pass adds up each lookup's cells, fold by fold. A row is then transformed by the cells of the other folds.
"""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.utils import column_or_1d

from . import _featsmith as engine
from ._blocks import aligned_as_written, computed, is_shuffled, merged
from ._by_series import BySeries
from ._columns import from_array
from ._history import Known
from ._inputs import Inputs, as_array
from ._lazy import for_tasks, transformed
from ._training import checked_weights


def cross_fitted(estimator: Any, X: Any, y: Any, sample_weight: Any, groups: Any) -> Any:
    """The training rows, transformed. It is a lazy collection like `X`."""
    from dask import delayed

    if is_shuffled(X):
        raise ValueError(
            "fit_transform cross-fits a lookup, for which each row must keep its place, but X is shuffled anew each "
            "time that it is computed (as by merge, set_index or sort_values); persist the frame first"
        )
    fitter = _Fitter(for_tasks(estimator, X))
    if estimator._is_dated():
        by_series = BySeries(X, y, sample_weight, estimator._model.series)
        (sums,) = computed([merged(by_series.each(fitter.cell_sums, None), _merge)])
        return by_series.mapped(_Fitter(fitter.estimator, sums).transform, None, transformed(fitter.estimator, X._meta))
    parts = aligned_as_written(X, {"y": y, "sample_weight": sample_weight, "groups": groups})
    shared = delayed(fitter, traverse=False)
    (sums,) = computed([merged([shared.cell_sums(*_unpacked(part)) for part in parts], _merge)])
    shared = delayed(_Fitter(fitter.estimator, sums), traverse=False)
    return _collected([shared.transform(*_unpacked(part)) for part in parts], estimator._transform(X, None))


@dataclass
class _Fitter:
    """The two tasks on a partition. They get its rows in one order, and so put each row in the same fold.

    Dated rows have no groups, and bring None in that place.
    """

    estimator: Any
    sums: bytes | None = None

    def cell_sums(self, x: Any, y: Any, weights: Any, groups: Any) -> bytes | None:
        """What these rows add to each cell in each fold."""
        if not len(x):
            return None
        model, inputs = self.estimator._current(), self._inputs(x, y)
        weights = np.ones(len(x)) if weights is None else checked_weights(weights, len(x))
        has_classes = self.estimator._labels is not None
        target = from_array(model.target_name, column_or_1d(as_array(y)), as_levels=has_classes, unused=weights == 0)
        columns = self.estimator._columns(model, inputs, "prediction")
        training = engine.Training(columns, len(x), target, weights, [], None)
        sums: bytes = engine.fold_sums(model, training, self._folds(len(x), groups))
        return sums

    def transform(self, x: Any, y: Any, _: Any, groups: Any) -> Any:
        """These rows, with each lookup as the other folds have it."""
        estimator = self.estimator
        if not len(x):
            return transformed(estimator, x)
        assert self.sums is not None
        model, inputs = estimator._current(), self._inputs(x, y)
        columns = estimator._columns(model, inputs, "features")
        overrides = engine.out_of_fold(model, self.sums, columns, self._folds(len(x), groups))
        with config_context(transform_output="default"):
            values = estimator._output(inputs, overrides)
        if hasattr(x, "iloc") and not hasattr(values, "iloc"):
            return type(x)(values, x.index, estimator.get_feature_names_out())
        return values

    def _inputs(self, x: Any, y: Any) -> Inputs:
        known = Known(None, y, warns=False) if self.estimator._is_dated() else None
        inputs: Inputs = self.estimator._inputs(x, known)
        return inputs

    def _folds(self, rows: int, groups: Any) -> NDArray[np.uint32]:
        if groups is None:
            # The bare seed may be the very one that drew a column, and would then sort the rows by it.
            rng = np.random.default_rng([self.estimator.seed_, rows])
            return rng.integers(engine.CROSS_FOLDS, size=rows, dtype=np.uint32)
        # A group may span partitions, so only its name can say which fold it is in.
        return np.array(
            [zlib.crc32(str(key).encode()) % engine.CROSS_FOLDS for key in as_array(groups).tolist()], np.uint32
        )


def _unpacked(part: Any) -> list[Any]:
    return [part[position] for position in range(4)]


def _merge(*sums: bytes | None) -> bytes | None:
    return engine.merge_fold_sums([one for one in sums if one is not None])


def _collected(parts: list[Any], like: Any) -> Any:
    """Delayed partitions as a collection of the same shape as `like`."""
    if hasattr(like, "divisions"):
        import dask.dataframe as dd

        return dd.from_delayed(parts, meta=like._meta, divisions=like.divisions, verify_meta=False)
    import dask.array as da

    shapes = [(rows, like.shape[1]) for rows in like.chunks[0]]
    blocks = [da.from_delayed(part, shape, like.dtype) for part, shape in zip(parts, shapes, strict=True)]
    return da.concatenate(blocks)
