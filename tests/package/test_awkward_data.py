"""Tables and parameters that have tripped similar tools, through the real searches."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold, cross_val_score

from featsmith import FEW, MFE, FeatsmithClassifier, FeatsmithRegressor

pytestmark = pytest.mark.filterwarnings("ignore:no feature helped", "ignore:.*clamped")


@pytest.fixture(params=["auto", "few"])
def regressor(request):
    model = FeatsmithRegressor(effort=0.1) if request.param == "auto" else FEW(generations=10)
    return model.set_params(cv=3, random_state=0)


def test_awkward_names_stay_as_typed_and_parse_back(regressor, fixed, rng):
    names = ["unit price", "mg/dl", "rate %", "log", "select", "温度", "a", "b", "a-b", "`); DROP"]
    X = pd.DataFrame(rng.uniform(1, 2, (200, 10)), columns=names)
    y = X["unit price"] * X["a-b"] + X["log"] / X["温度"] + X["`); DROP"]
    regressor.set_params(output="features").fit(X, y)
    assert {"unit price", "a-b", "log", "温度"} <= {name for feature in regressor.features_ for name in feature.columns}
    for feature, values in zip(regressor.features_, regressor.transform(X).T, strict=True):
        if not feature.tables:
            assert_allclose(fixed(feature.formula, output="features").fit_transform(X, y)[:, 0], values)


AWKWARD = {
    "huge values": lambda X: X.assign(a=X.a * 1e30, b=X.b * 1e30),
    "gaps": lambda X: X.mask(np.random.default_rng(1).random(X.shape) < 0.1),
    "empty columns": lambda X: X.assign(c=np.nan, d=None, e=pd.NaT),
    "constant and copied columns": lambda X: X.assign(c=1.0, d=X.a, e="same"),
    "only a constant": lambda X: X[["a"]] * 0,
    "one column": lambda X: X[["a"]],
    "five rows": lambda X: X[:5],
    "more columns than rows": lambda X: pd.DataFrame(np.random.default_rng(1).normal(size=(12, 60))),
}


@pytest.mark.parametrize("change", AWKWARD)
def test_awkward_tables_give_finite_answers(estimator, X, target, change):
    X = AWKWARD[change](X)
    matrix = estimator.set_params(output="learner").fit(X, target[: len(X)]).transform(X)
    assert matrix.shape == (len(X), len(estimator.get_feature_names_out()))
    assert np.isfinite(matrix).all()
    assert not hasattr(estimator, "score") or np.isfinite(estimator.score(X, target[: len(X)]))


def test_a_constant_target_is_predicted_and_one_class_is_refused(regressor, X):
    assert_allclose(regressor.fit(X, np.full(200, 3.5)).predict(X), 3.5)
    with pytest.raises(ValueError, match="only one class"):
        FeatsmithClassifier().fit(X, ["same"] * 200)


def test_a_missing_target_is_refused(estimator, X, target):
    target[6] = None
    with pytest.raises(ValueError, match="row 7, column `target`: the target is missing"):
        estimator.fit(X, target)


@pytest.mark.parametrize(
    "model", [FeatsmithClassifier(effort=0.1), FEW(classification=True, generations=3), MFE(generations=3)]
)
def test_a_class_with_one_row_keeps_its_column(X, labels, model):
    labels[0] = "maybe"
    probabilities = clone(model).set_params(random_state=0).fit(X, labels).predict_proba(X)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert np.mean(np.array(["maybe", "no", "yes"])[probabilities.argmax(axis=1)] == labels) > 0.7


@pytest.mark.parametrize("clip", [True, False])
def test_a_denominator_near_zero_leaves_other_rows_alone(regressor, X, y, clip):
    before = regressor.set_params(clip=clip).fit(X, y).predict(X)
    X.loc[:2, "b"] = [0, 1e-300, -1]
    after = regressor.predict(X)
    assert np.isfinite(after).all()
    assert_array_equal(after[3:], before[3:])


def test_an_unseen_category_gets_one_warning(X, y, fixed):
    model = fixed("a / b", 'k == "u"').fit(X, y)
    with pytest.warns(UserWarning, match="`k` that was unseen") as caught:
        assert_array_equal(model.predict(X.assign(k="new")), model.predict(X.assign(k="v")))
    assert len(caught) == 1


@pytest.mark.parametrize(("column", "target"), [(1e12, 1e-12), (1e-12, 1e12)])
def test_the_score_does_not_depend_on_units(regressor, X, y, column, target):
    expected = clone(regressor).fit(X, y).score(X, y)
    X, y = X.assign(a=X.a * column), y * target
    assert regressor.fit(X, y).score(X, y) == pytest.approx(expected, abs=0.02)


def test_the_formula_equals_predict_with_a_large_mean(regressor, X, y, fixed):
    X = X.drop(columns="k").assign(a=1.7e9 + 1e4 * X.a, b=1e6 * X.b)
    regressor.set_params(clip=False, operators="smooth").fit(X, y)
    printed = fixed(regressor.formula_, output="features").fit_transform(X, y)[:, 0]
    assert_allclose(printed, regressor.predict(X), atol=1e-6 * y.std())


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_noise_and_ids_claim_no_gain(X, seed):
    rng = np.random.default_rng(seed)
    X["id"] = [f"r{row}" for row in range(200)]
    folds = KFold(5, shuffle=True, random_state=0)
    for model, constant, y in [
        (FeatsmithRegressor(), DummyRegressor(), rng.normal(size=200)),
        (FeatsmithClassifier(scoring="neg_log_loss"), DummyClassifier(), rng.integers(0, 2, 200)),
    ]:
        with pytest.warns(UserWarning, match="no feature helped"):
            model.set_params(effort=0.2, cv=folds, random_state=0).fit(X, y)
        assert model.features_ == []
        expected = cross_val_score(constant, X, y, cv=folds, scoring=model.metric_).mean()
        assert model.validation_score_ == pytest.approx(expected)
        assert_array_equal(model.transform(X), X)
        assert "`id` looks like an ID" in model.summary()


def test_the_target_in_disguise_is_named(X, y, fixed):
    with pytest.warns(UserWarning, match="`in_cents`"):
        fixed().fit(X.assign(in_cents=100 * y), y)


def test_one_strong_input_does_not_come_back_ten_times(X, rng):
    model = FeatsmithRegressor(max_features=10, effort=0.3, random_state=0).fit(X, X.a**2 + rng.normal(0, 0.1, 200))
    assert len(model.features_) <= 2


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (FeatsmithRegressor("kn"), "did you mean `knn`"),
        (FeatsmithRegressor(output="apend"), "did you mean `append`"),
        (FeatsmithRegressor(scoring="r3_score_"), "unknown scoring"),
        (FeatsmithRegressor(scoring="accuracy"), "scoring for a regression"),
        (FeatsmithRegressor(scoring="roc_auc_ovr", effort=1e6), "class"),
        (FeatsmithRegressor(max_features=-1), "max_features must be a whole number"),
        (FeatsmithRegressor(max_features=0), "max_features must be at least 1"),
        (FeatsmithRegressor(effort=float("nan")), "effort must be a finite number"),
        (FeatsmithRegressor(cv=1), "cv must be at least 2"),
        (FeatsmithRegressor(n_jobs=0), "n_jobs"),
        (FeatsmithRegressor(clip="no"), "clip must be True or False"),
        (FeatsmithRegressor(random_state="7"), "random_state"),
        (FeatsmithRegressor(ignore=["kk"]), "did you mean `k`"),
        (FeatsmithRegressor(ignore=[4]), "no name or position"),
        (FeatsmithRegressor(operators=["sine"]), "did you mean `sin`"),
        (FeatsmithRegressor(fixed_features=["(" * 5000 + "a" + ")" * 5000]), "deep"),
        (FeatsmithClassifier(), "continuous"),
        (FEW(population_size="3y"), "population_size"),
        (FEW(sel="lexicas"), "epsilon_lexicase"),
    ],
)
def test_a_bad_parameter_gets_one_sentence_and_leaves_no_model(X, y, model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)
