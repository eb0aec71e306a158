"""Prediction intervals, on rows that the fit never saw."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.model_selection import TimeSeriesSplit

from featsmith import FeatsmithRegressor


def covered(model, X, y, coverage=0.9):
    lower, upper = model.predict_interval(X, coverage).T
    return (lower <= np.asarray(y)) & (np.asarray(y) <= upper)


def uniform(rows=13_000):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.uniform(0, 1, (rows, 3)), columns=list("abc")), rng


def fitted(X, y, rows=3000, **options):
    return FeatsmithRegressor(effort=0.3, random_state=0, **options).fit(X[:rows], y[:rows]), X[rows:], y[rows:]


@pytest.mark.parametrize("coverage", [0.5, 0.77, 0.9, 0.98])
def test_normal_noise_gives_its_own_quantiles(searched, shops, coverage):
    X, y = shops(5000, seed=9)
    assert covered(searched, X, y, coverage).mean() == pytest.approx(coverage, abs=0.035)
    expected = 2 * 0.3 * norm.ppf((1 + coverage) / 2)
    assert np.diff(searched.predict_interval(X, coverage)).mean() == pytest.approx(expected, rel=0.12)


@pytest.mark.parametrize("noisy", ["a", "b"])
def test_they_widen_where_errors_grow_even_along_a_column_that_the_prediction_ignores(noisy):
    X, rng = uniform()
    model, X, y = fitted(X, 10 * X.a - 5 + rng.normal(0, 0.2 + 2 * X[noisy]))
    fifths = (5 * X[noisy]).astype(int)
    assert pd.Series(covered(model, X, y), X.index).groupby(fifths).mean().between(0.85, 0.95).all()
    widths = np.diff(model.predict_interval(X))[:, 0]
    assert widths[fifths == 4].mean() > 3 * widths[fifths == 0].mean()


@pytest.mark.parametrize("seed", range(6))
def test_a_flag_that_only_some_rows_show_to_matter_leaves_the_coverage_alone(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.normal(size=6000), "year": rng.choice([2020, 2021], 6000)})
    y = 3 * X.a + rng.normal(0, 1 + 0.4 * (X.year - 2020))
    model = FeatsmithRegressor(fixed_features=["a"], effort=0, random_state=seed).fit(X[:800], y[:800])
    assert covered(model, X[800:], y[800:]).mean() == pytest.approx(0.9, abs=0.035)


def test_they_follow_a_skew_and_stay_above_zero():
    X, rng = uniform()
    model, X, y = fitted(X, np.exp(3 * X.a) * rng.exponential(size=len(X)), loss="gamma")
    (lower, upper), predictions = model.predict_interval(X).T, model.predict(X)
    assert lower.min() >= 0 and np.all(upper - predictions > 1.3 * (predictions - lower))
    assert [(y < lower).mean(), (y > upper).mean()] == pytest.approx([0.05, 0.05], abs=0.02)


def test_they_stop_at_a_floor_and_a_ceiling():
    X, rng = uniform()
    model, X, y = fitted(X, np.clip(140 * X.a - 10 + rng.normal(0, 10, len(X)), 5, 100))
    bounds = model.predict_interval(X)
    assert (bounds.min(), bounds.max()) == (5, 100) and 0.88 < covered(model, X, y).mean() < 0.95


def test_counts_are_totals_that_may_always_be_zero():
    X, rng = uniform()
    X["years"] = rng.choice([0, 0.5, 40], len(X))
    model, X, y = fitted(X, pd.Series(rng.poisson(X.years * (0.5 + X.a))), loss="poisson", exposure="years")
    assert np.all(model.predict_interval(X[X.years < 1])[:, 0] == 0)
    assert covered(model, X, y)[X.years == 40].mean() == pytest.approx(0.9, abs=0.03)


def test_groups_give_the_errors_of_a_new_group():
    rng = np.random.default_rng(0)
    groups = np.arange(6000) // 12
    X = pd.DataFrame({"site": [f"s{group}" for group in groups], "a": rng.normal(size=len(groups))})
    y = X.a + rng.normal(size=500)[groups] + rng.normal(0, 0.2, len(X))
    model = FeatsmithRegressor(fixed_features=["a", "lookup(site)"], effort=0, random_state=0)
    assert covered(model.fit(X[:3000], y[:3000]), X[3000:], y[3000:]).mean() < 0.5
    assert covered(model.fit(X[:3000], y[:3000], groups=groups[:3000]), X[3000:], y[3000:]).mean() > 0.85


def test_order_gives_the_errors_of_later_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"t": np.arange(2000.0)})
    y = 3 * np.sin(X.t / 100) + rng.normal(0, 0.2, len(X))
    shuffled, ordered = (
        FeatsmithRegressor(fixed_features=["curve(t)"], effort=0, cv=cv, random_state=0).fit(X, y)
        for cv in (5, TimeSeriesSplit())
    )
    assert np.diff(ordered.predict_interval(X)).mean() > 3 * np.diff(shuffled.predict_interval(X)).mean()


def test_what_cannot_be_vouched_for_is_refused(searched, shops):
    X, y = shops(30)
    for coverage in (0, 1, 90, float("nan"), "0.9"):
        with pytest.raises(ValueError, match="coverage"):
            searched.predict_interval(X, coverage)
    with pytest.raises(ValueError, match="30 held-out rows .* at most 0.9354"):
        searched.refit(X, y).predict_interval(X, 0.95)
    for smaller in (searched.with_size(2), searched.with_size(99, X, y)):
        with pytest.raises(ValueError, match="refit measures them"):
            smaller.predict_interval(X)
