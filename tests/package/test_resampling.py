"""Weights reach a learner or a scorer that takes none."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from featsmith import FeatsmithClassifier


def test_a_learner_predicts_the_weighted_share_of_a_class(X, fixed):
    y = np.arange(len(X)) % 2
    model = fixed("c", cls=FeatsmithClassifier, estimator=LinearDiscriminantAnalysis(), output="features")
    model.fit(X, y, sample_weight=np.where(y, 1, 4))
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.2, abs=0.04)


def test_a_scorer_gives_nearly_the_weighted_score(X, y, fixed):
    def mean_target(estimator, X, y):
        return y.mean()

    weights = np.where(y > y.median(), 9, 1)
    model = fixed("a / b", scoring=mean_target).fit(X, y, sample_weight=weights)
    assert model.validation_score_ == pytest.approx(np.average(y, weights=weights), rel=0.03)
