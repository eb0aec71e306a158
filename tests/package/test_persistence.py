"""Pickles and model files."""

import datetime
import io
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge

from featsmith import FEW, FeatsmithClassifier, FeatsmithTransformer, load

EVERY_OPERATOR = [
    "a + b - c * a / b",
    "square(a) + cube(b) + sqrt(c) + pow(a, b)",
    "exp(a) + log(b) + sin(c) + cos(a) + abs(a - b)",
    "min(a, b) * max(b, c)",
    "hinge(a - 1.5) + step(b - 1.5) + sigmoid(c) + bump(a)",
    "or(and(a < b, b > c), not(a < 1.2))",
    'xor(a < b, k == "u") + count(a < b, b < c, a < c) + parity(a < b, b < c, a < 1.5) + is_missing(a)',
]


def answers(model, X):
    return [getattr(model, name)(X) for name in ("transform", "predict", "predict_proba") if hasattr(model, name)]


def test_a_pickle_and_a_file_give_the_same_estimator(estimator, X, target, tmp_path):
    estimator.set_params(ignore=["c"], output="learner").fit(X, target).save(tmp_path / "model.json")
    for copy in (pickle.loads(pickle.dumps(estimator)), load(tmp_path / "model.json")):
        assert type(copy) is type(estimator)
        assert copy.get_params() | {"task": ""} == estimator.get_params() | {"task": ""}
        assert copy.features_ == estimator.features_
        assert (copy.summary(), copy.history_, copy.seed_) == (estimator.summary(), estimator.history_, 0)
        assert_array_equal(copy.get_feature_names_out(), estimator.get_feature_names_out())
        for found, expected in zip(answers(copy, X), answers(estimator, X), strict=True):
            assert_array_equal(found, expected)
    assert clone(copy).fit(X, target).features_ == estimator.features_


def test_special_values_and_shuffled_folds_stay_with_the_model(estimator, X, target, tmp_path):
    estimator.set_params(special_values={"a": [-9, -8.5], 1: []}, cv="shuffled").fit(X, target)
    estimator.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert (loaded.special_values, loaded.cv) == ({"a": [-9, -8.5], "b": []}, "shuffled")
    for copy in (pickle.loads(pickle.dumps(estimator)), clone(estimator)):
        assert (copy.special_values, copy.cv) == ({"a": [-9, -8.5], 1: []}, "shuffled")


def test_the_command_keeps_special_values_and_shuffled_folds_through_a_refit(X, y, command, tmp_path):
    X.assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    fit = ["fit", "rows.csv", "--target=y", "--effort=0", "--fixed=a / b", "--cv=shuffled"]
    command(*fit, "--special", "a=-9,-8", "--special=b=", "--special=a=999", "--out=first.json", cwd=tmp_path)
    command("refit", "first.json", "rows.csv", "--out=second.json", cwd=tmp_path)
    model = load(tmp_path / "second.json")
    assert (model.special_values, model.cv) == ({"a": [-9, -8, 999], "b": []}, "shuffled")
    assert len(model.fold_scores_) == 5
    for flag, complaint in [("--group=k", "cannot go with"), ("--ordered", "cannot go with"), ("--special=a=x", "`x`")]:
        assert complaint in command(*fit, flag, cwd=tmp_path, status=2).stderr


def test_wrong_folds_and_special_values_are_refused(X, y, fixed):
    X["day"] = pd.date_range("2024-01-01", periods=len(X))
    for parameters, groups, complaint in [
        ({"cv": "shuffle"}, None, 'a number of folds, "shuffled"'),
        ({"cv": "shuffled"}, X.k, "cannot go with groups"),
        ({"cv": "shuffled", "time": "day"}, None, "cannot go with a time"),
        ({"special_values": [-9]}, None, "must be a dictionary"),
        ({"special_values": {"a": ["none"]}}, None, "must be a finite number"),
    ]:
        with pytest.raises(ValueError, match=complaint):
            fixed("a", **parameters).fit(X, y, groups=groups)


def test_every_operator_survives_in_a_new_process(X, y, fixed, tmp_path):
    model = fixed(*EVERY_OPERATOR, max_complexity=50).fit(X, y)
    model.save(tmp_path / "model.json")
    program = """if True:
        import featsmith, pickle, sys
        model, X = pickle.load(sys.stdin.buffer)
        pickle.dump([model.predict(X), featsmith.load("model.json").predict(X)], sys.stdout.buffer)"""
    done = subprocess.run([sys.executable, "-c", program], input=pickle.dumps((model, X)), cwd=tmp_path, stdout=-1)
    assert_array_equal(pickle.loads(done.stdout), [model.predict(X)] * 2)


@pytest.mark.parametrize(
    "classes",
    [
        ["no", "yes"],
        [False, True],
        [-1, 7],
        [0.0, 1.0],
        ["10", "9"],
        ["false", "true"],
        [2**60, 2**60 + 1],
        ["1", "1.0"],
    ],
    ids=str,
)
def test_labels_come_back_in_their_own_type(X, fixed, classes, tmp_path):
    labels = np.array(classes)[(X.a > 1.5).astype(int)]
    model = fixed("a > 1.5", cls=FeatsmithClassifier, positive_class=classes[0], threshold=0.4).fit(X, labels)
    model.save(tmp_path / "model.json")
    for one in (model, load(tmp_path / "model.json")):
        assert_array_equal(one.predict(X), labels, strict=True)
        assert_array_equal(one.classes_, classes, strict=True)
        assert_array_equal(one.classes_[one.predict_proba(X).argmax(axis=1)], labels)
        assert (one.positive_class, one.threshold) == (classes[0], 0.4)


@pytest.mark.parametrize("dtype", ["Int64", "category", "int64[pyarrow]", object])
def test_labels_of_any_pandas_type_stay_integers(X, fixed, dtype):
    labels = (X.a > 1.5).astype(int)
    predicted = fixed("a > 1.5", cls=FeatsmithClassifier).fit(X, labels.astype(dtype)).predict(X)
    assert_array_equal(predicted, labels.to_numpy(), strict=True)


@pytest.mark.filterwarnings("error")
def test_a_model_of_an_array_loads_without_column_names(X, y, fixed, tmp_path):
    array = X[["a", "b"]].to_numpy()
    fixed("x0 / x1", clip=True).fit(array, y).set_params(clip=False).save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert not hasattr(loaded, "feature_names_in_")
    assert loaded.predict([[100, 1]])[0] > 300


def test_a_model_file_opens_under_any_name(X, y, tmp_path):
    model = FEW(generations=1, random_state=0).fit(X, y)
    model.save(tmp_path / "model.pickle")
    assert_array_equal(load(tmp_path / "model.pickle").predict(X), model.predict(X))


def test_a_scikit_learn_learner_is_pickled_beside_the_model_file(X, y, tmp_path):
    model = FEW(Ridge(), generations=3, random_state=0).fit(X, y)
    with pytest.warns(UserWarning, match=r"cannot hold Ridge.*model\.json\.pickle"):
        model.save(tmp_path / "model.json")
    assert_array_equal(pickle.loads((tmp_path / "model.json.pickle").read_bytes()).predict(X), model.predict(X))
    with pytest.raises(ValueError, match=r"pickle\.load"):
        load(tmp_path / "model.json.pickle")
    loaded = load(tmp_path / "model.json")
    assert type(loaded) is FeatsmithTransformer
    assert_array_equal(loaded.transform(X), model.transform(X))
    with pytest.raises(ValueError, match="only the features were saved"):
        model.set_params(scoring_function=lambda y_true, y_pred: 0).save(tmp_path / "model.json")


class Recorder(pickle.Unpickler):
    """Notes the classes that a pickle names."""

    def __init__(self, pickled):
        super().__init__(io.BytesIO(pickled))
        self.names = set()

    def find_class(self, module, name):
        self.names.add((module.partition(".")[0], name))
        return super().find_class(module, name)


@pytest.mark.parametrize("learner", [None, LogisticRegression()])
def test_a_pickle_holds_no_class_of_the_package_but_the_estimator(X, labels, fixed, learner):
    model = fixed("a / b", "lookup(k)", cls=FeatsmithClassifier, estimator=learner).set_output(transform="pandas")
    model.fit(X, labels).note = "the user's own"
    recorder = Recorder(pickle.dumps(model))
    copy = recorder.load()
    assert {name for package, name in recorder.names if package == "featsmith"} == {"FeatsmithClassifier"}
    assert vars(copy).keys() == vars(model).keys() and copy.note == model.note
    pd.testing.assert_frame_equal(copy.transform(X), model.transform(X))
    assert_array_equal(copy.with_size(2, X, labels).predict_proba(X), model.with_size(2, X, labels).predict_proba(X))


def test_labels_of_any_type_survive_a_pickle(X, fixed):
    labels = np.where(X.a > 1.5, datetime.date(2024, 1, 1), datetime.date(2023, 1, 1))
    model = pickle.loads(pickle.dumps(fixed("a > 1.5", cls=FeatsmithClassifier).fit(X, labels)))
    assert model.predict(X).tolist() == labels.tolist()


def test_saving_training_rows_is_announced(X, y, fixed, tmp_path):
    with pytest.warns(UserWarning, match="holds training rows"):
        fixed("a / b", estimator="knn").fit(X, y).save(tmp_path / "model.json")


def test_files_that_cannot_be_used_get_the_usual_exceptions(X, y, fixed, tmp_path):
    path = tmp_path / "model.json"
    with pytest.raises(NotFittedError):
        fixed().save(path)
    with pytest.raises(FileNotFoundError, match=r"model\.json"):
        load(path)
    model = fixed("a > 1.5", cls=FeatsmithClassifier).fit(X, pd.Series(X.a > 1.5, dtype=float))
    with pytest.raises(FileNotFoundError):
        model.save(tmp_path / "absent" / "model.json")
    model.save(path)
    text = path.read_text()
    for damaged, message in [
        (text[:100], "damaged"),
        (text.replace('"format":3', '"format":4'), "newer format"),
        (text.replace('"<f8"', '"nonsense"'), "damaged"),
    ]:
        path.write_text(damaged)
        with pytest.raises(ValueError, match=message):
            load(path)
