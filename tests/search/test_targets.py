"""Wrong targets do not cost the model, heavy tails keep their rows, and noise gives no features."""

import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from featsmith import FEW, FeatsmithRegressor


def table(seed, rows=1500):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(1, 3, (rows, 3)), columns=list("abc"))
    return rng, X, (20 + 2 * X.a + np.sin(3 * X.b) + rng.normal(0, 0.3, rows)).rename("cost")


def fitted(X, y, **settings):
    """The model, and the text of its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = FeatsmithRegressor(n_jobs=1, random_state=0, **settings).fit(X, y)
    return model, " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize("settings", [{}, {"loss": "gamma"}, {"estimator": "knn"}, {"estimator": Ridge()}])
@pytest.mark.parametrize(
    ("rows", "values", "named"),
    [
        ([7], [24_000], "24000 in row 8"),
        ([3, 90, 700], [25_000, -2_400, 21_000], "-2400 in row 91"),
        (range(0, 1500, 30), [-999] * 50, "-999 in 50 rows"),
        (range(0, 1500, 100), [-99] * 14 + [2e6], "-99 in 14 rows"),
    ],
)
def test_the_model_is_that_of_the_other_rows(rows, values, named, settings):
    _, X, y = table(0)
    wrong = y.copy()
    wrong.iloc[list(rows)] = values
    model, said = fitted(X, wrong, **settings)
    clean, _ = fitted(X.drop(index=list(rows)), y.drop(index=list(rows)), **settings)
    assert named in said
    np.testing.assert_allclose(model.predict(X), clean.predict(X))


@pytest.mark.parametrize("on_dask", [False, True])
def test_no_pass_over_a_long_table_reads_a_code(on_dask):
    rng, X, y = table(1, 70_000)
    wrong = y.mask((rng.random(len(y)) < 0.03) | (y.index < 10_000), -999)
    given = [dd.from_pandas(part, npartitions=7) if on_dask else part for part in (X, wrong)]
    model, said = fitted(*given, effort=0, fixed_features=["a", "curve(b)"])
    assert "-999" in said
    assert model.score(X, y) > 0.94


@pytest.mark.parametrize("tail", ["pareto", "lognormal", "rare claims"])
def test_a_heavy_tail_keeps_its_mean(tail):
    for seed in range(25):
        rng, X, _ = table(seed, 1000)
        y = {
            "pareto": 1 + rng.pareto(1.1, 1000),
            "lognormal": rng.lognormal(0, 2.2, 1000),
            "rare claims": (rng.random(1000) < 0.04) * rng.lognormal(5, 1.8, 1000),
        }[tail]
        model, _ = fitted(X, y, effort=0, fixed_features=["a"], clip=False)
        assert model.predict(X).mean() == pytest.approx(y.mean()), seed


@pytest.mark.parametrize("cause", ["size", "level", "fee"])
def test_far_targets_that_a_column_explains_stay(cause):
    _, X, y = table(2)
    far = X.index < {"size": 1, "level": 3, "fee": 100}[cause]
    X["cause"] = np.where(far, "large", "usual") if cause != "size" else np.where(far, 1000, X.c)
    _, said = fitted(X, y.mask(far, 1000 if cause == "fee" else 1000 * y))
    assert "left out" not in said


@pytest.mark.parametrize("link", ["auto", "log"])
def test_errors_that_grow_with_the_target_cost_no_more_than_under_gamma(link):
    rng = np.random.default_rng(3)
    X = pd.DataFrame(rng.uniform(0, 1, (6000, 3)), columns=list("abc"))
    mean = np.exp(6 * X.a + 1.5 * np.sin(5 * X.b) + 2 * X.c**2)
    y = rng.gamma(8, mean / 8)

    def error(model):
        return np.abs(model.predict(X[3000:]) / mean[3000:] - 1).mean()

    model, gamma = (fitted(X[:3000], y[:3000], **settings)[0] for settings in ({"link": link}, {"loss": "gamma"}))
    assert error(model) < 1.25 * error(gamma)
    assert error(model.refit(X[:3000], y[:3000])) < 1.5 * error(gamma)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_few_finds_nothing_in_noise():
    for seed in range(20):
        rng = np.random.default_rng(100 + seed)
        model = FEW(generations=15, random_state=seed, n_jobs=1).fit(rng.normal(size=(150, 5)), rng.normal(size=150))
        assert not model.features_, seed


def test_features_that_clearly_lose_to_the_raw_columns_do_not_ship():
    """Each of very many columns matters too little to pay for a feature."""
    rng = np.random.default_rng(4)
    X = rng.normal(size=(1500, 120))
    y = X.sum(axis=1) + rng.normal(size=1500)
    model, _ = fitted(X[:1000], y[:1000])
    assert model.validation_score_ >= model.baseline_score_
    assert model.score(X[1000:], y[1000:]) > 0.95
    assert len(fitted(X[:1000], y[:1000], max_features=5)[0].features_) == 5
