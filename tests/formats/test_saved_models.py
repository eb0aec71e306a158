"""What a release saved or pickled opens whole, and predicts what it did then. Never regenerate these files."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import featsmith

HERE = Path(__file__).parent
ROWS = pd.read_csv(HERE / "rows.csv", parse_dates=["day"])

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*(clamped|training rows|training range|no feature helped|lack their history)"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning"),
]


class ForNumPy1(pickle.Unpickler):
    """The fixtures hold arrays of NumPy 2, which renamed a module of NumPy 1."""

    def find_class(self, module, name):
        return super().find_class(module.replace("numpy._core", "numpy.core"), name)


def unpickled(path):
    if path.stem == "logistic" and "multi_class" in LogisticRegression().get_params():
        pytest.skip("this scikit-learn cannot use the LogisticRegression that a newer one pickled")
    with path.open("rb") as file:
        return ForNumPy1(file).load() if np.__version__.startswith("1.") else pickle.load(file)


def each(pattern):
    return pytest.mark.parametrize("path", sorted(HERE.glob(pattern)), ids=lambda at: f"{at.parent.name}-{at.stem}")


@each("*/*.json")
def test_a_saved_model_opens_and_predicts_as_before(path, tmp_path):
    expected = json.loads(path.parent.with_suffix(".json").read_text())[path.stem]
    featsmith.load(path).save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text().startswith('{"format":3,')
    for model in map(featsmith.load, [path, tmp_path / "again.json"]):
        assert [feature.formula for feature in model.features_] == expected["formulas"]
        assert model.validation_score_ == expected["validation_score"]
        assert model.predict(ROWS[list(model.feature_names_in_)]).tolist() == pytest.approx(expected["predictions"])
        assert all(
            feature.name in model.summary() and feature.name in model.report().html for feature in model.features_
        )


@each("*/*.pickle")
def test_a_pickled_estimator_opens_and_answers_as_before(path):
    expected = json.loads(path.parent.with_suffix(".pickles.json").read_text())[path.stem]
    model = unpickled(path)
    assert [feature.formula for feature in model.features_] == expected.pop("formulas")
    assert model.validation_score_ == expected.pop("validation_score")
    features = np.asarray(model.transform(ROWS))[:, -len(model.features_) :].astype(float)
    np.testing.assert_allclose(features, expected.pop("transform"), rtol=1e-12)
    for method, values in expected.items():
        assert np.ravel(getattr(model, method)(ROWS)).tolist() == pytest.approx(np.ravel(values).tolist())


@each("*/*.pickle")
def test_a_pickled_estimator_is_still_a_whole_estimator(path):
    model = unpickled(path)
    assert model.get_params(deep=False).keys() == type(model)().get_params(deep=False).keys()
    assert model.features_[0].name in model.summary() and model.features_[0].to_sympy() is not None
    rows = pd.concat([ROWS] * 3)
    target = np.resize(getattr(model, "classes_", np.arange(1.5, 8)), len(rows))
    again = clone(model).fit(rows, target)
    assert {name for name in dir(again) if hasattr(again, name)} - {"formula_"} <= set(dir(model))
