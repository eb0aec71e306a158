"""A long table is validated on as many folds as tell its score."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

from featsmith import FeatsmithClassifier, FeatsmithRegressor

QUICK = {"effort": 0.3, "random_state": 0}


def table(rows, signal=1.0, seed=0):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.uniform(1, 3, (rows, 4)), columns=list("abcd"))
    return x, signal * (np.sin(3 * x.a) + x.b / x.c) + rng.normal(0, 0.7, rows)


def searched_folds(model):
    return max(feature.islands for feature in model.features_)


@pytest.mark.parametrize(("rows", "cv", "folds"), [(14_000, 5, 1), (7000, 5, 2), (14_000, 10, 2), (3000, 5, 5)])
def test_a_long_table_searches_few_folds_and_still_gives_a_score_for_each(rows, cv, folds):
    model = FeatsmithRegressor(cv=cv, **QUICK).fit(*table(rows))
    assert searched_folds(model) == folds and len(set(model.fold_scores_)) == cv
    assert model.validation_score_ == pytest.approx(np.mean(model.fold_scores_))
    assert model.validation_score_ == pytest.approx(model.score(*table(20_000, seed=1)), abs=0.03)
    assert ("held-out rows" in model.summary()) == (folds < cv)


def test_a_weak_signal_gets_every_fold_and_keeps_its_features():
    model = FeatsmithRegressor(**QUICK).fit(*table(14_000, signal=0.1))
    assert searched_folds(model) == 5 and "5 folds of shuffled rows" in model.summary()
    assert model.score(*table(20_000, signal=0.1, seed=1)) > 0.01


def test_a_splitter_and_groups_get_every_fold():
    x, y = table(14_000)
    assert searched_folds(FeatsmithRegressor(cv=KFold(3), **QUICK).fit(x, y)) == 3
    assert searched_folds(FeatsmithRegressor(cv=3, **QUICK).fit(x, y, groups=np.arange(len(x)) // 100)) == 3


def test_threads_do_not_change_the_model_of_a_long_table():
    x, y = table(14_000)
    one, three = (FeatsmithClassifier(n_jobs=jobs, **QUICK).fit(x, np.digitize(y, [0.5, 1.5])) for jobs in (1, 3))
    np.testing.assert_array_equal(one.predict_proba(x), three.predict_proba(x))
    assert list(one.fold_scores_) == list(three.fold_scores_) and searched_folds(one) == 1
