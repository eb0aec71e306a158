"""Scores, weights, splitters and groups."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone, config_context
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import (
    average_precision_score,
    brier_score_loss,
    fbeta_score,
    get_scorer,
    hinge_loss,
    log_loss,
    make_scorer,
    mean_absolute_error,
    mean_pinball_loss,
    roc_auc_score,
)
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from featsmith import FEW, FeatsmithClassifier, FeatsmithRegressor, FeatsmithTransformer
from featsmith._featsmith import METRICS

FOR_NUMBERS = [*[name for name in METRICS if name != "d2"][:5], "explained_variance", "neg_median_absolute_error"]
FOR_CLASSES = [*[name for name in METRICS if name != "d2"][5:9], "matthews_corrcoef", "roc_auc_ovr"]
FOR_TWO_CLASSES = [*[name for name in METRICS if name != "d2"][5:], make_scorer(fbeta_score, beta=2)]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("classes", "scoring"),
    [(count, one) for count, names in [(0, FOR_NUMBERS), (3, FOR_CLASSES), (2, FOR_TWO_CLASSES)] for one in names],
)
def test_scores_equal_scikit_learns(X, y, fixed, rng, classes, scoring, weighted):
    X, y = X[["a", "b"]].to_numpy(), y.to_numpy()
    y = pd.qcut(y, classes, labels=False) if classes else y
    learner, cls = (LogisticRegression(), FeatsmithClassifier) if classes else (LinearRegression(), FeatsmithRegressor)
    weights = rng.uniform(0.2, 3, len(y)) if weighted else np.ones(len(y))
    weights /= weights.mean()
    expected = []
    for train, test in KFold(2).split(X):
        scaled = StandardScaler().fit(X[train], sample_weight=weights[train]).transform(X)
        fitted = clone(learner).fit(scaled[train], y[train], sample_weight=weights[train])
        # In scikit-learn 1.6, equal weights give another median than none.
        own = weights[test] if weighted else None
        expected.append(get_scorer(scoring)(fitted, scaled[test], y[test], sample_weight=own))
    model = fixed(cls=cls, estimator=learner, scoring=scoring, cv=KFold(2)).fit(X, y, sample_weight=weights)
    assert_allclose(model.fold_scores_, expected, rtol=1e-6)
    assert model.validation_score_ == model.baseline_score_ == pytest.approx(np.mean(expected))
    assert model.metric_ == str(scoring)


def test_scorers_and_metrics_may_be_plain_functions(X, y, fixed):
    def own(estimator, X, y):
        return -np.abs(estimator.predict(X) - y).mean()

    expected = fixed("a / b", scoring="neg_mean_absolute_error").fit(X, y).fold_scores_
    for scoring, name in [(own, "own"), (mean_absolute_error, "neg_mean_absolute_error")]:
        model = fixed("a / b", scoring=scoring).fit(X, y)
        assert_allclose(model.fold_scores_, expected)
        assert model.metric_ == name
    assert FEW(generations=1, scoring_function=mean_absolute_error).fit(X, y).validation_score_ < 0


def test_the_threshold_counts_in_the_scores(X, labels, fixed):
    for scoring in ("recall", make_scorer(fbeta_score, beta=1e6, pos_label="no")):
        model = fixed("c", cls=FeatsmithClassifier, scoring=scoring, positive_class="no", threshold=0).fit(X, labels)
        assert model.validation_score_ == pytest.approx(1)


def test_rows_of_weight_zero_affect_nothing(estimator, X, target):
    weights = np.tile([1.0, 2.0], 100)
    clean = clone(estimator).fit(X, target, sample_weight=weights)
    corrupt = X[:20].assign(a=1e9, b=np.inf, c="n/a", k="never")
    wrong = pd.Series([np.nan] + [1e9 if target.dtype == float else "maybe"] * 19)
    estimator.fit(pd.concat([corrupt, X]), pd.concat([wrong, target]), sample_weight=np.r_[np.zeros(20), weights])
    assert estimator.features_ == clean.features_
    assert_array_equal(estimator.fold_scores_, clean.fold_scores_)
    assert_array_equal(*(one.set_params(output="learner").transform(X) for one in (estimator, clean)))


def test_whole_weights_act_like_repeated_rows(X, y, fixed, rng):
    weights = rng.integers(1, 4, len(X))
    rows = np.repeat(np.arange(len(X)), weights)
    model = fixed("a", "b", estimator=LinearRegression())
    assert_allclose(clone(model).fit(X, y, weights).predict(X), model.fit(X.iloc[rows], y.iloc[rows]).predict(X))


class Witness(LinearRegression):
    """Records the targets that it is fitted to. In these tests they number the rows."""

    seen = ()

    def fit(self, X, y):
        Witness.seen += (y.astype(int),)
        return super().fit(X, y)


@pytest.fixture(params=["auto", "few"])
def witnessed(request):
    Witness.seen = ()
    return FEW(Witness(), generations=2) if request.param == "few" else FeatsmithRegressor(Witness(), effort=0.1)


@pytest.mark.filterwarnings("ignore:no feature helped")
@pytest.mark.parametrize("cv", [4, GroupKFold(4)])
def test_every_inner_fit_keeps_groups_whole(X, witnessed, cv):
    groups = np.array([f"g{row % 20}" for row in range(200)])
    witnessed.set_params(random_state=0, cv=cv).fit(X, np.arange(200.0), groups=groups)
    assert len(Witness.seen) > 3
    assert all(set(np.unique(groups[rows], return_counts=True)[1]) == {10} for rows in Witness.seen)


@pytest.mark.filterwarnings("ignore:no feature helped")
def test_every_inner_fit_of_ordered_rows_only_has_the_past(X, witnessed):
    witnessed.set_params(random_state=0, cv=TimeSeriesSplit(3)).fit(X, np.arange(200.0))
    assert len(Witness.seen) > 3
    assert all(sorted(rows) == list(range(len(rows))) for rows in Witness.seen)


def test_any_splitter_or_list_of_splits_gives_the_folds(X, labels, fixed):
    X, splitter = X[["a", "b"]], StratifiedKFold(3, shuffle=True, random_state=1)
    expected = cross_val_score(make_pipeline(StandardScaler(), LogisticRegression()), X, labels, cv=splitter)
    masks = [tuple(np.isin(np.arange(200), side) for side in fold) for fold in splitter.split(X, labels)]
    for cv in (splitter, splitter.split(X, labels), masks):
        model = fixed(cls=FeatsmithClassifier, estimator=LogisticRegression(), cv=cv).fit(X, labels)
        assert_allclose(model.fold_scores_, expected)


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({}, {"groups": np.arange(200) % 4}, r"5 folds.* 4|4 groups"),
        ({}, {"groups": np.arange(199)}, r"groups has the shape \(199,\), but X has 200 rows"),
        ({"cv": GroupKFold()}, {}, "'groups' parameter should not be None"),
        ({"cv": [([0, 1], [200])]}, {}, "cv names rows that X does not have"),
        ({"cv": []}, {}, "cv gave no fold"),
        ({}, {"sample_weight": np.r_[np.ones(199), -1]}, r"sample_weight\[199\] is -1"),
        ({}, {"sample_weight": np.ones(3)}, "sample_weight has the shape"),
    ],
)
def test_bad_validation_is_named_before_the_search(X, y, parameters, arguments, message):
    with pytest.raises(ValueError, match=message):
        FeatsmithRegressor(effort=1e6, **parameters).fit(X, y, **arguments)


def test_weights_and_groups_are_routed(X, y, fixed, rng):
    metadata = {"sample_weight": rng.uniform(1, 3, 200), "groups": np.arange(200) % 10}
    learner = make_pipeline(StandardScaler(), LinearRegression())
    settings = {"estimator": learner, "cv": GroupKFold(3), "scoring": "explained_variance", "output": "learner"}
    expected = fixed("a / b", **settings).fit(X, y, **metadata).fold_scores_
    with config_context(enable_metadata_routing=True):
        model = fixed("a / b", **settings).set_fit_request(sample_weight=True, groups=True)
        search = GridSearchCV(model.set_score_request(sample_weight=True), {}, cv=GroupKFold(2), error_score="raise")
        assert_array_equal(search.fit(X, y, **metadata).best_estimator_.fold_scores_, expected)
        step = fixed("a / b", cls=FeatsmithTransformer, **settings).set_fit_request(sample_weight=True, groups=True)
        pipeline = make_pipeline(step, LinearRegression().set_fit_request(sample_weight=True))
        assert_array_equal(pipeline.fit(X, y, **metadata)[0].fold_scores_, expected)


@pytest.mark.parametrize(
    ("metric", "name"),
    [
        (log_loss, "neg_log_loss"),
        (roc_auc_score, "roc_auc"),
        (brier_score_loss, "neg_brier_score"),
        (average_precision_score, "average_precision"),
    ],
)
@pytest.mark.parametrize("positive", [None, "no"])
def test_a_metric_of_probabilities_gets_probabilities(X, labels, fixed, metric, name, positive):
    own, named = (
        fixed("a", cls=FeatsmithClassifier, scoring=scoring, positive_class=positive).fit(X, labels)
        for scoring in (metric, name)
    )
    assert_allclose(own.fold_scores_, named.fold_scores_)


def test_a_metric_is_negated_when_lower_is_better_whatever_its_name(X, y, fixed):
    def scores(scoring):
        return fixed("a", scoring=scoring).fit(X, y).fold_scores_

    def rmse(truth, guess):
        return np.sqrt(np.mean((truth - guess) ** 2))

    assert_allclose(scores(rmse), scores("neg_root_mean_squared_error"))
    assert_allclose(scores(lambda truth, guess: -rmse(truth, guess)), scores(rmse))
    pinball = make_scorer(mean_pinball_loss, alpha=0.9, greater_is_better=False)
    assert_allclose(scores(partial(mean_pinball_loss, alpha=0.9)), scores(pinball))


def test_a_metric_of_a_decision_function_is_refused(X, labels, fixed):
    with pytest.raises(ValueError, match="make_scorer"):
        fixed("a", cls=FeatsmithClassifier, scoring=hinge_loss).fit(X, labels)
