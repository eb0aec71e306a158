"""The estimators on Dask collections, with worker processes on loopback."""

import os
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, get_task_stream
from distributed.diagnostics.plugin import WorkerPlugin
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge

from featsmith import FEW, MFE, FeatsmithClassifier, FeatsmithRegressor, FeatsmithTransformer

QUICK = {"effort": 0.1, "random_state": 0}
FIXED = {"effort": 0, "fixed_features": ["c", "abs(d)"], "cv": 2, "random_state": 0}


def parted(frame, partitions=5):
    return dd.from_pandas(frame, partitions, sort=False)


def ran(stream, name):
    return sum(str(task["key"]).lstrip("_").startswith(name) for task in stream.data)


def formulas(model):
    return [feature.formula for feature in model.features_]


@pytest.mark.parametrize(("cls", "target"), [(FeatsmithRegressor, "y"), (FeatsmithClassifier, "three")])
def test_sorted_partitions_give_the_model_of_one_machine(client, long, X, cls, target, tmp_path):
    table = long.sort_values(target, kind="stable", ignore_index=True).assign(w=np.arange(len(X)) % 20)
    parted(table, 11).to_parquet(tmp_path)
    data = dd.read_parquet(tmp_path)
    with get_task_stream() as stream:
        model = cls(**QUICK).fit(data[list(X)], data[target], sample_weight=data.w)
    assert ran(stream, "search") == 1 and ran(stream, "answer") >= 22
    alone = cls(**QUICK).fit(table[list(X)], table[target], sample_weight=table.w)
    assert formulas(model) == formulas(alone)
    np.testing.assert_allclose(*(np.ravel([f.coef for f in each.features_]) for each in (model, alone)), rtol=1e-6)


@pytest.mark.parametrize(
    "parameters",
    [
        {"loss": "tweedie", "exposure": "b"},
        {"loss": "poisson", "offset": "b"},
        {"loss": "quantile"},
        {"count_weights": True},
    ],
    ids=str,
)
def test_losses_and_adjustments_give_the_model_of_one_machine(client, long, parameters):
    table = long[["a", "b", "c", "count"]].assign(w=np.arange(len(long)) % 4)
    data, columns = parted(table), ["a", "b", "c"]
    model = FeatsmithRegressor(**parameters, **QUICK).fit(data[columns], data["count"], sample_weight=data.w)
    alone = FeatsmithRegressor(**parameters, **QUICK).fit(table[columns], table["count"], sample_weight=table.w)
    assert formulas(model) == formulas(alone) != []
    np.testing.assert_allclose(model.predict(data[columns]).compute(), alone.predict(table[columns]), rtol=1e-6)


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (FeatsmithClassifier(**FIXED), "y"),
        (FeatsmithClassifier(**FIXED, count_weights=True), "y"),
        (FeatsmithRegressor(**FIXED, loss="poisson"), "claims"),
        (FeatsmithTransformer(**FIXED), "y"),
    ],
)
def test_rare_targets_give_the_sample_of_one_machine(rare, model, target):
    table = rare.assign(w=np.arange(len(rare)) % 3).sort_values("c", ignore_index=True)
    alone = clone(model).fit(table[["c", "d"]], table[target], sample_weight=table.w)
    assert "more of the rare targets" in alone.summary()
    for data in (parted(table, 2), parted(table, 13)):
        model.fit(data[["c", "d"]], data[target], sample_weight=data.w)
        assert model.scores_ == alone.scores_


@pytest.mark.parametrize("learner", [LogisticRegression(), LinearDiscriminantAnalysis()], ids=str)
def test_a_learner_that_reads_only_the_sample_is_calibrated_with_weights_or_without(rare, learner):
    data = parted(rare)
    model = FeatsmithClassifier(learner, **FIXED).fit(data[["c", "d"]], data.y)
    for fitted in (model, model.with_size(2, data[["c", "d"]], data.y)):
        assert fitted.predict_proba(rare[["c", "d"]])[:, 1].mean() == pytest.approx(rare.y.mean(), rel=0.5)


def test_curves_and_surfaces_are_those_of_one_machine(client, long):
    table, columns = long[["a", "b", "c", "y"]].sort_values("a", ignore_index=True), ["a", "b", "c"]
    data, parameters = parted(table), {"effort": 0, "fixed_features": ["curve(a / b)", "surface(b, c)"], "cv": 2}
    model = FeatsmithRegressor(**parameters, random_state=0).fit(data[columns], data.y)
    alone = FeatsmithRegressor(**parameters, random_state=0).fit(table[columns], table.y)
    found = model.predict(data[columns]).compute()
    np.testing.assert_allclose(found, alone.predict(table[columns]), rtol=1e-6)
    assert np.std(found - 4 * table.a / table.b) < 0.05


class DiesOnce(WorkerPlugin):
    """Kills the first worker of this test's cluster that starts a task of the given name."""

    def __init__(self, task, mark):
        self.task, self.mark = task, mark

    def transition(self, key, start, finish, **_):
        if finish == "executing" and self.task in str(key):
            try:
                self.mark.touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize("task", ["shipment", "search", "answer"])
def test_a_killed_worker_changes_nothing(two_workers, long, task, tmp_path):
    data = parted(long[["a", "b", "y"]])
    calm = FeatsmithRegressor(**QUICK).fit(data[["a", "b"]], data.y)
    # The cluster is this test's own, so that nothing waits for the dead worker to return.
    with two_workers() as cluster, Client(cluster) as client:
        client.register_plugin(DiesOnce(task, tmp_path / "died"))
        rough = FeatsmithRegressor(**QUICK).fit(data[["a", "b"]], data.y)
    assert (tmp_path / "died").exists() and rough.formula_ == calm.formula_


def test_a_high_effort_search_in_memory_is_spread_to_the_same_model(client, long):
    x, y = long[["a", "b", "c"]][:150], long.two[:150]
    with get_task_stream() as stream:
        spread = FeatsmithClassifier(effort=2, random_state=0).fit(x, y)
    assert ran(stream, "search") == 5
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("featsmith._cluster.active_client", lambda: None)
        assert FeatsmithClassifier(effort=2, random_state=0).fit(x, y).summary() == spread.summary()


def test_a_fit_inside_a_task_does_not_wait_for_other_tasks(client, long):
    fits = [
        client.submit(FeatsmithRegressor(effort=2, random_state=s).fit, long[["a"]][:60], long.b[:60]) for s in (0, 1)
    ]
    assert [fit.result(timeout=120).seed_ for fit in fits] == [0, 1]


@pytest.mark.filterwarnings("ignore:lookups over categories")
@pytest.mark.parametrize(
    ("model", "target"),
    [
        (FeatsmithRegressor(Ridge(), **QUICK), "y"),
        (FeatsmithClassifier(**QUICK, output="learner"), "two"),
        (FeatsmithTransformer(**QUICK), "y"),
        (FEW(generations=3, random_state=0, ignore=["shop"]), "y"),
        (MFE(generations=2, population_size=10, random_state=0, ignore=["shop"]), "two"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_every_estimator_fits_and_answers_lazily(client, long, X, model, target):
    data = parted(long)
    model.fit(data[list(X)], data[target])
    few = X[:300].set_axis(range(1000, 1300))
    # The filter leaves two partitions empty.
    lazy = parted(X[:500].set_axis(range(1000, 1500))).loc[lambda rows: rows.index < 1300]
    for method in {"predict", "predict_proba", "transform"} & {name for name in dir(model) if hasattr(model, name)}:
        with get_task_stream() as stream:
            answer = getattr(model, method)(lazy)
        assert not stream.data and answer.npartitions == 5
        values = answer.compute()
        assert values.index.equals(few.index)
        np.testing.assert_array_equal(values, getattr(model, method)(few))
    assert list(model.transform(lazy).columns) == list(model.get_feature_names_out())


@pytest.mark.parametrize("labels", [str, object, "string", "category"])
def test_predicted_text_goes_to_parquet(long, labels, tmp_path):
    x, y = long[["a", "b"]][:200], long.two[:200]
    model = FeatsmithClassifier(**QUICK).fit(x, y.to_numpy(str) if labels is str else y.astype(labels))
    data = parted(x).loc[lambda rows: rows.index < 150]
    data.assign(prediction=model.predict(data)).to_parquet(tmp_path)
    assert list(pd.read_parquet(tmp_path).prediction) == list(model.predict(x[:150]))


def test_arrays_need_neither_a_client_nor_matching_chunks(long):
    x, y = long[["a", "b", "c"]].to_numpy(), long.two.to_numpy(str)
    alone = FeatsmithClassifier(**QUICK).fit(x, y)
    for target in (da.from_array(y, 7000), y):
        model = FeatsmithClassifier(**QUICK).fit(da.from_array(x, (20_000, 2)), target)
        assert formulas(model) == formulas(alone)
    for method in ("predict", "predict_proba", "transform"):
        answer, expected = getattr(model, method)(da.from_array(x[:90], (40, 1))), getattr(model, method)(x[:90])
        assert answer.shape == expected.shape
        np.testing.assert_array_equal(answer.compute(), expected)
    assert len(model.with_size(1, da.from_array(x, 30_000), y).features_) == 1


def test_a_short_collection_is_fitted_as_in_memory(long, X):
    table = long[:400].astype({"three": "category"})
    data, columns = parted(table), ["a", "b", "three"]
    model = FeatsmithRegressor(**QUICK).fit(data[columns], data.y, groups=data.shop)
    assert model.summary() == FeatsmithRegressor(**QUICK).fit(table[columns], table.y, groups=table.shop).summary()


@pytest.mark.parametrize("row", range(70_000, 70_008))
def test_a_bad_cell_is_named_by_its_row_in_the_table(long, row):
    table = long[["a", "b", "y"]].copy()
    table.loc[row, "b"] = np.inf
    data = parted(table)
    with pytest.raises(ValueError, match=f"row {row + 1}, column `b`"):
        FeatsmithRegressor(**QUICK).fit(data[["a", "b"]], data.y)


def test_wrong_arguments_are_named(long):
    data, model = parted(long[["a", "b", "y"]][:100]), FeatsmithRegressor(**QUICK)
    x = data[["a", "b"]]
    with pytest.raises(ValueError, match="y has 99 values for the 100 rows"):
        model.fit(x, long.y[:99])
    with pytest.raises(ValueError, match="take both from one Dask DataFrame"):
        model.fit(x, data.y[data.a > 1.5])
    with pytest.raises(ValueError, match="number or a splitter"):
        FeatsmithRegressor(cv=[([0], [1])]).fit(x, data.y)
    with pytest.raises(ValueError, match="at least 2 rows"):
        model.fit(x, data.y, sample_weight=data.a * 0)
    with pytest.raises(ValueError, match="feature names"):
        model.fit(x, data.y).predict(parted(pd.DataFrame({"a": [1.0], "z": [1.0]}), 1))
