"""scikit-learn estimators as the learner."""

import threading
import traceback

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    BaggingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
    StackingClassifier,
    StackingRegressor,
    VotingRegressor,
)
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVR

from featsmith import FEW, MFE, FeatsmithClassifier, FeatsmithRegressor
from featsmith._learner import Learner


class Spy(LinearRegression):
    calls = ()

    def fit(self, X, y, sample_weight=None):
        Spy.calls += ((threading.get_ident(), id(self), X.copy(), sample_weight),)
        return super().fit(X, y, sample_weight)


class Broken(LinearRegression):
    def fit(self, X, y):
        raise ZeroDivisionError("the learner's own words")


@pytest.fixture(autouse=True)
def forget_calls():
    Spy.calls = ()


@pytest.mark.parametrize("make", [lambda ml: FeatsmithRegressor(ml, effort=0.1), lambda ml: FEW(ml, generations=2)])
def test_clones_are_fitted_on_the_calling_thread_to_finite_matrices(X, y, make):
    X.loc[:9, "a"] = np.nan
    spy = Spy()
    model = make(spy).set_params(n_jobs=2, output="learner", random_state=0)
    matrix = model.fit_transform(X, y)
    threads, ids, matrices, _ = zip(*Spy.calls, strict=True)
    assert set(threads) == {threading.get_ident()}
    assert id(spy) not in ids
    assert all(np.isfinite(seen).all() for seen in matrices)
    assert_array_equal(matrices[-1], matrix)
    assert model.estimator_.score(model.transform(X), y) > 0.9


def test_the_learners_own_exception_and_traceback_reach_the_caller(X, y):
    for model in (FeatsmithRegressor(Broken(), effort=0.1), FEW(Broken())):
        with pytest.raises(ZeroDivisionError, match="own words") as caught:
            model.fit(X, y)
        assert "raise ZeroDivisionError" in traceback.extract_tb(caught.tb)[-1].line


@pytest.mark.parametrize(
    "wrap",
    [lambda spy: spy, lambda spy: make_pipeline(StandardScaler(), spy), lambda spy: GridSearchCV(spy, {}, cv=2)],
)
def test_weights_reach_the_learner(X, y, fixed, rng, wrap):
    weights = rng.integers(0, 4, len(X))
    fixed("a / b", estimator=wrap(Spy())).fit(X, y, sample_weight=weights)
    assert all(seen is not None and seen.min() > 0 for *_, seen in Spy.calls)
    assert_allclose(Spy.calls[-1][-1], weights[weights > 0] / weights[weights > 0].mean())


def test_relevance_comes_from_the_last_step(rng):
    x = rng.normal(size=(100, 3))

    def relevance(learner):
        return Learner(learner, None, seed=0).fit_predict(x, -3 * x[:, 1], None, x)[1]

    assert np.flatnonzero(relevance(make_pipeline(StandardScaler(), Lasso(0.1)))).tolist() == [1]
    assert relevance(RandomForestRegressor(3)).argmax() == 1
    assert relevance(SVR()) is None
    assert relevance(make_pipeline(PolynomialFeatures(), Ridge())) is None


def test_tree_ensembles_are_recognised():
    class Tuned(LGBMRegressor):
        pass

    forest = RandomForestRegressor()
    ensembles = [LGBMRegressor(), Tuned(), HistGradientBoostingRegressor(), BaggingRegressor(), make_pipeline(forest)]
    for learner in [*ensembles, GridSearchCV(forest, {})]:
        assert Learner(learner, None, seed=0).is_tree_ensemble
    for learner in (Ridge(), SVR(), BaggingRegressor(Ridge())):
        assert not Learner(learner, None, seed=0).is_tree_ensemble


@pytest.mark.filterwarnings("ignore:no feature helped")
def test_lightgbm_does_as_well_on_categories_as_it_does_alone(rng):
    X = pd.DataFrame({"age": rng.uniform(18, 64, 1000), "bmi": rng.normal(30, 6, 1000)})
    X = X.assign(never_smoked=rng.random(1000) < 0.8, region=rng.choice(list("nesw"), 1000))
    y = 0.25 * X.age + ~X.never_smoked * (13 + 20 * (X.bmi > 30)) + rng.normal(0, 5, 1000)
    learner, folds = LGBMRegressor(verbose=-1, n_jobs=1), KFold(5)
    model = FeatsmithRegressor(learner, effort=0, cv=folds, output="learner", random_state=0).fit(X, y)
    alone = cross_val_score(learner, pd.get_dummies(X), y, cv=folds).mean()
    assert model.baseline_score_ == pytest.approx(alone, abs=0.01)
    for fitted in model, FEW(learner, generations=1, output="learner", random_state=0).fit(X, y):
        assert_allclose(np.median(fitted.transform(X), axis=0), 0, atol=1e-9)


@pytest.mark.filterwarnings("error")
def test_lightgbm_gains_from_a_ratio(X, y, labels):
    model = FeatsmithRegressor(
        LGBMRegressor(n_estimators=30, n_jobs=1, verbose=-1), effort=0.2, cv=3, random_state=0
    ).fit(X, y)
    assert model.validation_score_ > model.baseline_score_
    model = MFE(LGBMClassifier(n_estimators=10, n_jobs=1, verbose=-1), generations=3, random_state=0).fit(X, labels)
    assert set(model.predict(X)) == {"yes", "no"}


def test_the_learner_sees_the_users_labels(X, labels, fixed):
    learner = LogisticRegression(class_weight={"yes": 1, "no": 1e-6})
    assert set(fixed("a / b", cls=FeatsmithClassifier, estimator=learner).fit(X, labels).predict(X)) == {"yes"}


def test_folds_may_lack_classes(X, fixed):
    X = X.sort_values("a")
    labels = np.array(["9"] * 100 + ["10"] * 99 + ["1"])
    model = fixed("a", cls=FeatsmithClassifier, estimator=LogisticRegression(), cv=KFold(2)).fit(X, labels)
    assert model.fold_scores_.tolist() == [0, 0]
    assert_array_equal(
        model.predict_proba(X), model.estimator_.predict_proba(model.set_params(output="learner").transform(X))
    )


def test_a_classifier_without_probabilities_is_ranked_by_its_margins(X, labels, fixed):
    X = X[["a", "b"]]
    train, test = np.arange(100), np.arange(100, 200)
    model = fixed(cls=FeatsmithClassifier, estimator=RidgeClassifier(), scoring="roc_auc", cv=[(train, test)])
    reference = make_pipeline(StandardScaler(), RidgeClassifier()).fit(X[:100], labels[:100])
    expected = roc_auc_score(labels[100:], reference.decision_function(X[100:]))
    assert model.fit(X, labels).baseline_score_ == pytest.approx(expected)
    assert not hasattr(model, "predict_proba")
    assert model.score(X, labels) > 0.8
    with pytest.raises(ValueError, match="threshold needs probabilities"):
        model.set_params(threshold=0.3).fit(X, labels)


def test_an_unseeded_learner_takes_the_fits_seed(X, y, fixed):
    first, second = (fixed("a / b", estimator=RandomForestRegressor(3), cv=2).fit(X, y) for _ in range(2))
    assert_array_equal(first.predict(X), second.predict(X))
    assert first.estimator.random_state is None


def test_a_learner_of_the_wrong_kind_is_refused(X, y, labels):
    with pytest.raises(ValueError, match="LogisticRegression is for classification"):
        FEW(LogisticRegression()).fit(X, labels)
    for learner in (Ridge, StandardScaler(), 3):
        with pytest.raises(ValueError, match="an estimator with fit and predict"):
            FeatsmithRegressor(learner).fit(X, y)


class WantsEveryClass(LogisticRegression):
    """As XGBoost's classifier does, it refuses classes that are not 0, 1, 2 and so on."""

    def fit(self, X, y):
        if not np.array_equal(np.unique(y), np.arange(len(np.unique(y)))):
            raise ValueError("invalid classes")
        return super().fit(X, y)


def test_a_learner_that_wants_every_class_survives_a_fold_without_one(X, y, fixed):
    classes = np.where(y > y.median(), 2, 0)
    classes[0] = 1
    own, plain = (
        fixed("a / b", cls=FeatsmithClassifier, estimator=learner).fit(X, classes)
        for learner in (WantsEveryClass(), LogisticRegression())
    )
    assert own.scores_ == plain.scores_


def test_a_stack_is_a_learner_before_it_has_chosen_its_final_step(X, y, labels, fixed):
    assert fixed("a / b", estimator=StackingRegressor([("r", Ridge())], cv=2), cv=2).fit(X, y).score(X, y) > 0.9
    stack = StackingClassifier([("r", LogisticRegression())], cv=2)
    model = fixed("a / b", cls=FeatsmithClassifier, estimator=stack, threshold=0.4, cv=2).fit(X, labels)
    assert model.predict_proba(X).shape == (len(X), 2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("wrap", [lambda one: VotingRegressor([("r", one)]), TransformedTargetRegressor])
def test_a_wrapper_passes_the_weights_on(X, y, fixed, wrap):
    own, plain = (fixed("a", estimator=learner).fit(X, y, X.c**8) for learner in (wrap(Ridge()), Ridge()))
    assert_allclose(own.predict(X), plain.predict(X))


def test_an_ensemble_gets_the_difference_of_two_near_copies():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.lognormal(size=(1500, 4)), columns=["sales", "a", "b", "c"])
    X["total_sales"] = X.sales + rng.normal(0, 0.02, 1500)
    labels = (X.total_sales - X.sales + rng.normal(0, 0.004, 1500)) > 0
    trees = LGBMClassifier(n_estimators=30, n_jobs=1, verbose=-1)
    model = FeatsmithClassifier(trees, cv=3, random_state=0).fit(X, labels)
    assert set(model.features_[0].columns) == {"sales", "total_sales"}
    assert model.baseline_score_ < 0.7 < 0.9 < model.validation_score_
