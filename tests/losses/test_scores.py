"""`scores_`, and the metric that the summary and the report lead with."""

import json

import numpy as np
import pytest
from sklearn import metrics
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold, cross_validate

from featsmith import FeatsmithClassifier, FeatsmithRegressor

pytestmark = pytest.mark.filterwarnings("ignore:.*clamped")
INPUTS = list("abc")
FIXED = {"effort": 0, "fixed_features": ["a * b", "c"], "random_state": 0}


@pytest.mark.parametrize(
    ("model", "target", "d2"),
    [
        (FeatsmithRegressor(), "level", "r2"),
        (FeatsmithRegressor(link="log"), "amount", "r2"),
        (FeatsmithRegressor(loss="gamma"), "amount", metrics.make_scorer(metrics.d2_tweedie_score, power=2)),
        (FeatsmithRegressor(loss="huber"), "level", "d2_absolute_error_score"),
        (
            FeatsmithRegressor(loss="quantile", quantile=0.7),
            "level",
            metrics.make_scorer(metrics.d2_pinball_score, alpha=0.7),
        ),
        (
            FeatsmithClassifier(),
            "lapsed",
            metrics.make_scorer(metrics.d2_log_loss_score, response_method="predict_proba"),
        ),
    ],
    ids=str,
)
def test_each_score_is_that_of_scikit_learn_on_the_same_folds(small, model, target, d2):
    scores = model.set_params(cv=KFold(4), **FIXED).fit(small[INPUTS], small[target]).scores_
    scoring = {name: d2 if name == "d2" else name for name in scores}
    expected = cross_validate(model, small[INPUTS], small[target], cv=KFold(4), scoring=scoring)
    assert len(scores) == 4 and scores[model.metric_] == model.validation_score_
    assert scores == pytest.approx({name: expected[f"test_{name}"].mean() for name in scores}, rel=1e-4)


@pytest.mark.parametrize(
    ("model", "target", "title"),
    [
        (FeatsmithRegressor(), lambda table: table.level, "R²"),
        (FeatsmithRegressor(loss="poisson"), lambda table: table.claims, "deviance explained"),
        (FeatsmithRegressor(loss="quantile"), lambda table: table.level, "pinball loss explained"),
        (FeatsmithRegressor(scoring="neg_mean_absolute_error"), lambda table: table.level, "mean absolute error"),
        (FeatsmithClassifier(), lambda table: table.lapsed, "accuracy"),
        (FeatsmithClassifier(), lambda table: table.level > 7, "ROC AUC"),
        (FeatsmithClassifier(), lambda table: np.digitize(table.level, [0, 7]), "log loss"),
        (FeatsmithClassifier(scoring="accuracy"), lambda table: table.level > 7, "accuracy"),
    ],
)
def test_the_summary_and_the_report_lead_with_the_metric_that_tells_most(small, model, target, title):
    model.set_params(**FIXED).fit(small[INPUTS], target(small))
    assert f"Held-out {title}\n" in model.summary()
    assert f"{title} on held-out rows</h3>".lower() in model.report().html.lower()


def test_a_rare_class_keeps_its_metric_and_shows_log_loss_at_every_size(policies, command, tmp_path):
    table = policies(2000)
    model = FeatsmithClassifier(effort=0.3, random_state=0).fit(table[INPUTS], table.level > 7)
    assert model.metric_ == "accuracy" and "Also: log loss 0." in model.summary()
    assert "size  ROC AUC" in model.summary() and "Held-out ROC AUC" in model.report().html
    assert 0.7 < model.with_size(1).scores_["roc_auc"] < model.scores_["roc_auc"]
    model.save(tmp_path / "model.json")
    shown = json.loads(command("show", tmp_path / "model.json", "--json").stdout)
    assert (shown["scores"], shown["link"], shown["intercept"]) == (model.scores_, "logistic", model.intercept_)


def test_the_intercept_needs_a_fitted_linear_learner(small):
    with pytest.raises(NotFittedError):
        _ = FeatsmithRegressor().scores_
    model = FeatsmithRegressor("tree", **FIXED).fit(small[INPUTS], small.level)
    assert model.link_ == "identity" and not hasattr(model, "intercept_")
