"""`fit_transform` on Dask, where no row may see its own target through a lookup.

One pass adds up each lookup's cells, fold by fold. A row is then transformed by the cells of the other folds.
"""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context

from . import _featsmith as engine
from ._batch import Batch
from ._blocks import aligned_as_written, computed, is_dask_array, is_pandas, is_shuffled, merged
from ._by_series import BySeries
from ._history import training_past
from ._inputs import as_array
from ._lazy import PartitionCall, calls_of_parts, mapped
from ._state import EstimatorState
from ._training import Rows, checked_weights, target_column


def cross_fitted(estimator: EstimatorState, rows: Rows) -> Any:
    """The training rows, transformed. It is a lazy collection like `X`."""
    from dask import delayed

    if is_shuffled(rows.X):
        raise ValueError(
            "fit_transform cross-fits a lookup, for which each row must keep its place, but X is shuffled anew each "
            "time that it is computed (as by merge, set_index or sort_values); persist the frame first"
        )
    call = PartitionCall.of_transform(estimator, rows.X)
    if estimator._is_dated():
        by_series = BySeries(rows._replace(groups=None), estimator._model.series or [])
        sums = _total(by_series.each(_CrossFitter(call).cell_sums, None))
        return by_series.mapped(_CrossFitter(call, sums).transform, None, call(rows.X._meta))
    parts = aligned_as_written(rows)
    calls = calls_of_parts(estimator, call, rows.X, [part.X for part in parts])
    pairs = list(zip(calls, parts, strict=True))
    sums = delayed(_total([delayed(_CrossFitter)(own).cell_sums(part) for own, part in pairs]))
    transformed = [delayed(_CrossFitter)(own, sums).transform(part) for own, part in pairs]
    return _collected(transformed, like=mapped(estimator, call, rows.X, None))


@dataclass
class _CrossFitter:
    """The two tasks on a partition. They get its rows in one order, and so put each row in the same fold.

    `BySeries` also hands each task a history, which training rows do not have.
    """

    plain_transform: PartitionCall
    sums: bytes | None = None

    def cell_sums(self, part: Rows, history: None = None) -> bytes | None:
        """What these rows add to each cell in each fold."""
        count = len(part.X)
        if count == 0:
            return None
        estimator = self.plain_transform.estimator
        model = estimator._current_model()
        batch = Batch.read(estimator, part.X, training_past(estimator, part.y))
        weights = np.ones(count) if part.weights is None else checked_weights(part.weights, count)
        has_classes = estimator._labels is not None
        target = target_column(model.target_name, part.y, has_classes=has_classes, unused=weights == 0)
        training = engine.Training(batch.columns(model, "prediction"), count, target, weights, [], None)
        return engine.fold_sums(model, training, _folds(part, estimator.seed_))

    def transform(self, part: Rows, history: None = None) -> Any:
        """These rows, with each lookup as the other folds have it."""
        if len(part.X) == 0:
            return self.plain_transform.like(part.X)
        assert self.sums is not None
        estimator = self.plain_transform.estimator
        model = estimator._current_model()
        batch = Batch.read(estimator, part.X, training_past(estimator, part.y))
        columns = batch.columns(model, "features")
        overrides = engine.out_of_fold(model, self.sums, columns, _folds(part, estimator.seed_))
        with config_context(transform_output="default"):
            values = batch.transformed(overrides)
        if is_pandas(part.X) and not is_pandas(values):
            return type(part.X)(values, part.X.index, estimator.get_feature_names_out())
        return values


def _folds(part: Rows, seed: int) -> NDArray[np.uint32]:
    """The fold of each row."""
    if part.groups is None:
        count = len(part.X)
        # The bare seed may be the very one that drew a column, and would then sort the rows by it.
        rng = np.random.default_rng([seed, count])
        return rng.integers(engine.CROSS_FOLDS, size=count, dtype=np.uint32)
    # A group may span partitions, so only its name can say which fold it is in.
    hashes = [zlib.crc32(str(group).encode()) for group in as_array(part.groups).tolist()]
    return np.array([value % engine.CROSS_FOLDS for value in hashes], np.uint32)


def _total(partition_sums: list[Any]) -> bytes | None:
    """Computes the delayed sums of the partitions, and adds them up."""
    total: bytes | None = computed([merged(partition_sums, _merge)])[0]
    return total


def _merge(*partition_sums: bytes | None) -> bytes | None:
    return engine.merge_fold_sums([sums for sums in partition_sums if sums is not None])


def _collected(parts: list[Any], like: Any) -> Any:
    """Delayed partitions as a collection of the same shape as `like`."""
    if not is_dask_array(like):
        import dask.dataframe as dd

        return dd.from_delayed(parts, meta=like._meta, divisions=like.divisions, verify_meta=False)
    import dask.array as da

    shapes = [(length, like.shape[1]) for length in like.chunks[0]]
    blocks = [da.from_delayed(part, shape, like.dtype) for part, shape in zip(parts, shapes, strict=True)]
    return da.concatenate(blocks)
