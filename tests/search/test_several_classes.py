"""Several classes share their features."""

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from featsmith import FeatsmithClassifier


def test_the_default_keeps_up_with_logistic_regression_where_that_is_the_truth():
    lags = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(7000, 12))).add_prefix("x")
        slopes = rng.normal(0, 0.7, (12, 5)) * (np.arange(12) < 5)[:, None]
        y = (rng.random((len(X), 1)) > softmax(X.to_numpy() @ slopes, axis=1).cumsum(axis=1)).sum(axis=1)
        models = FeatsmithClassifier(max_features=100, random_state=0), LogisticRegression()
        own, rival = (log_loss(y[1000:], model.fit(X[:1000], y[:1000]).predict_proba(X[1000:])) for model in models)
        lags.append(own - rival)
    assert np.mean(lags) < 0.005
