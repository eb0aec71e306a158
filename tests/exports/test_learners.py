"""Links, labels, thresholds and trees, in every runtime."""

import functools

import numpy as np
import pandas as pd
import pytest
from runtimes import run_pmml
from sklearn.linear_model import Ridge
from specimens import assert_agrees, awkward, edited, fit, training

from featsmith import FeatsmithClassifier, FeatsmithRegressor

FORMULAS = ["a * b", "n", 'cut == "Ideal"']


def classify(labels, **options):
    """A classifier of the target's quantiles."""
    classes = pd.qcut(training()[1], len(labels), labels=False)
    return fit(FORMULAS, np.array(labels)[classes], FeatsmithClassifier, **options)


def with_score_input():
    def edit(saved):
        representation, tree = saved["representation"], saved["learner"]["tree"]["branches"]
        terms = [{"input": feature, "output": 0, "coef": 0.7} for feature in range(len(FORMULAS))]
        representation["score"] = {"link": "identity", "intercepts": [0.1], "terms": terms}
        representation["inputs"].append({"source": {"score": 0}, "center": 0, "scale": 1})
        tree[0]["split"].update(input=len(representation["inputs"]) - 1, threshold=2.0)

    return edited(fit(FORMULAS, learner="tree"), edit)


def blended(model):
    """Both the tree and the readable model have a share."""
    return edited(model, lambda saved: saved["blend"].update(learner_share=0.3))


def with_tree(split_sides, depth):
    """A tree on `b` that goes on down the given sides: one for a chain, both for a full tree."""
    branches = []

    def grow(depth, low, high):
        at = len(branches)
        branches.append({"leaf": [float(at)]})
        if depth > 0:
            sides = split_sides(depth)
            cut = low + (high - low) * {"left": 0.99, "right": 0.01, "left right": 0.5}[sides]
            left = grow(depth - 1 if "left" in sides else 0, low, cut)
            right = grow(depth - 1 if "right" in sides else 0, cut, high)
            branches[at] = {"split": {"input": 0, "threshold": cut, "left": left, "right": right}}
        return at

    grow(depth, -4.0, 4.0)
    return edited(fit(["b"]), lambda saved: saved.update(learner={"tree": {"branches": branches}}))


def with_many_classes(count=130):
    def edit(saved):
        saved["target"]["classes"] = [str(label) for label in range(count)]
        terms = [{"input": 0, "output": k, "coef": k / 10} for k in range(1, count)]
        intercepts = [-k * k / 500 for k in range(count)]
        saved["learner"]["linear"].update(intercepts=intercepts, terms=terms)

    return edited(classify([0, 1, 2]), edit)


def with_no_inputs():
    def edit(saved):
        saved["representation"].update(
            features=[], inputs=[{"source": {"raw": [{"const": 0}]}, "center": 0, "scale": 1}]
        )
        saved["learner"]["linear"]["terms"] = [{"input": 0, "output": 0, "coef": 1}]

    return edited(classify(["no", "yes"]), edit)


MODELS = {
    "gamma": lambda: fit(FORMULAS, np.exp(training()[1] / 4), loss="gamma"),
    "quantile": lambda: fit(FORMULAS, loss="quantile", quantile=0.9),
    "linear": lambda: fit(FORMULAS),
    "raw columns": lambda: fit([]),
    "no inputs": with_no_inputs,
    "poisson": lambda: fit(FORMULAS, np.round(np.exp(training()[1] / 4)), loss="poisson", clip=False),
    "text labels": lambda: classify(["no", "yes"], clip=False),
    "boolean labels": lambda: classify([False, True]),
    "threshold": lambda: classify([3, 7], threshold=0.2),
    "first class positive": lambda: classify(["no", "yes"], threshold=0.9, positive_class="no"),
    "softmax": lambda: classify([-1, 0, 5], clip=False),
    "many classes": with_many_classes,
    "regression tree": lambda: fit(FORMULAS, learner="tree"),
    "class tree": lambda: classify(["x", "y", "z"], learner="tree"),
    "tree on raw columns": lambda: fit([], learner="tree"),
    "score input": with_score_input,
    "blended tree": lambda: blended(fit(FORMULAS, np.exp(training()[1] / 4), learner="tree", effort=0.1)),
    "blended class tree": lambda: blended(classify(["no", "yes"], learner="tree", effort=0.1)),
    "blended tree of three classes": lambda: blended(classify(["x", "y", "z"], learner="tree", effort=0.1)),
    "one leaf": lambda: with_tree(None, 0),
    "chain of a tree": lambda: with_tree(lambda depth: "left" if depth % 3 else "right", 300),
    "full tree": lambda: with_tree(lambda _: "left right", 9),
}


@functools.cache
def model_named(name):
    return MODELS[name]()


@pytest.mark.parametrize("name", MODELS)
def test_predictions_match(runtime, name):
    assert_agrees(runtime, model_named(name))


ADJUSTED = {
    "exposure": (FeatsmithRegressor(loss="tweedie", exposure="years"), np.exp),
    "exposure of a tree": (FeatsmithRegressor("tree", exposure="years"), np.exp),
    "both": (FeatsmithRegressor(exposure="years", offset="shift"), np.negative),
    "offset of a logarithm": (FeatsmithRegressor(link="log", offset="shift"), np.exp),
    "offset of log odds": (FeatsmithClassifier(offset="shift"), lambda y: y > 0.5),
}


def with_adjustments(frame):
    return frame.assign(years=np.arange(len(frame)) % 7 + 1, shift=np.arange(len(frame)) % 5 / 4 - 0.5)


@functools.cache
def adjusted(name):
    (model, target), (frame, y) = ADJUSTED[name], training()
    model.set_params(fixed_features=FORMULAS, effort=0, cv=2, random_state=0)
    return model.fit(with_adjustments(frame), target(y / 4))


@pytest.mark.parametrize("name", ADJUSTED)
def test_exposures_and_offsets_match(runtime, name):
    frame = with_adjustments(awkward())
    frame.loc[::11, "years"], frame.loc[::13, "shift"] = 0, -800
    assert_agrees(runtime, adjusted(name), frame)


@pytest.mark.parametrize("name", ["exposure", "both", "offset of a logarithm"])
def test_a_row_without_its_exposure_or_offset_gets_no_prediction(runtime, name):
    frame = with_adjustments(training()[0][:3]).assign(years=[1, np.nan, 2], shift=[0, np.nan, 1])
    assert runtime(adjusted(name), frame).prediction.isna().tolist() == [False, True, False]


@pytest.mark.parametrize("learner", ["knn", Ridge()], ids=str)
def test_other_learners_give_the_features_and_say_so(runtime, learner):
    if runtime is run_pmml:
        with pytest.raises(ValueError, match="PMML needs a prediction"):
            fit(FORMULAS, learner=learner).export("pmml")
        return
    with pytest.warns(UserWarning, match="cannot be exported, so this export gives the features only"):
        assert_agrees(runtime, fit(FORMULAS, learner=learner), predicts=False)


@functools.cache
def wide_model():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(1e9, 1e3, (20, 300))).add_prefix("c")
    model = FeatsmithRegressor(effort=0, cv=2, n_jobs=1, random_state=0).fit(frame, random.normal(0, 1e3, 20))

    def use_every_column(saved):
        saved["learner"]["linear"]["terms"] = [{"input": i, "output": 0, "coef": (-1) ** i / 7} for i in range(300)]

    return edited(model, use_every_column), frame


def test_a_wide_table_with_a_large_mean_matches(runtime):
    assert_agrees(runtime, *wide_model())
