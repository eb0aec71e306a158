"""The FEW search, through the Python package."""

import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from featsmith import FEW, load

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def product_table(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.uniform(-2, 2, (rows, 4)), columns=list("abcd"))
    return x, x.a * x.b + x.c + 0.05 * rng.normal(size=rows)


def fit(x, y, *, sample_weight=None, groups=None, **settings):
    """With few operators, a short search is sure to meet the product."""
    model = FEW(**{"generations": 30, "operators": "add,sub,mul,sin", "random_state": 0} | settings)
    return model.fit(x, y, sample_weight=sample_weight, groups=groups)


def test_it_finds_a_product_and_lists_only_terms_that_count():
    model = FEW(random_state=0).fit(*product_table())
    assert model.features_[0].formula in ("a * b", "b * a")
    assert all(feature.coef != 0 for feature in model.features_)
    assert len(model.features_) <= 12
    assert model.baseline_score_ < 0.6 < 0.98 < model.validation_score_
    assert model.score(*product_table(seed=1)) > 0.99


@pytest.mark.parametrize("ml", ["linear-svr", "svr", "knn", "tree"])
def test_each_native_learner_gains_and_survives_a_file(ml, tmp_path):
    (x, y), (x_new, y_new) = product_table(), product_table(seed=1)
    model = fit(x, y, ml=ml, generations=15)
    assert model.score(x_new, y_new) > 0.8
    model.save(tmp_path / "model.json")
    assert np.array_equal(load(tmp_path / "model.json").predict(x_new), model.predict(x_new))


@pytest.mark.parametrize("ml", ["lasso", "knn", "tree"])
def test_classes_that_no_column_tells_alone_are_found(ml):
    x = np.random.default_rng(0).integers(2, size=(600, 10))
    y = np.where(x[:, 0] ^ x[:, 1], "odd", np.where(x[:, 2], "high", "low"))
    model = fit(x[:150], y[:150], ml=ml, classification=True, operators=None, generations=60)
    assert model.score(x[150:], y[150:]) > 0.97


@pytest.mark.parametrize(
    "settings",
    [
        {"sel": "tournament", "tourn_size": 3},
        {"fit_choice": "mae", "scale_fitness": False},
        {"erc": True, "max_depth": 3},
        {"elitism": False, "seed_with_ml": False},
        {"operators": "all", "population_size": 80},
        {"population_size": 400, "generations": 3},
        {"mutation_rate": 0},
    ],
    ids=str,
)
def test_each_setting_changes_the_search_and_still_helps(settings):
    (x, y), new = product_table(), product_table(seed=1)
    model = fit(x, y, **settings)
    assert model.score(*new) > 0.7
    assert not np.array_equal(model.predict(x), fit(x, y).predict(x))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("population_size", "3y"),
        ("population_size", 0),
        ("population_size", "-1x"),
        ("generations", 0),
        ("mutation_rate", 1.5),
        ("max_depth", 30),
        ("sel", "roulette"),
        ("fit_choice", "entropy"),
        ("max_stall", 0),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        fit(*product_table(), **{name: value})


def test_svr_refuses_classes():
    x, y = product_table()
    with pytest.raises(ValueError, match="predicts numbers"):
        fit(x, y > 0, ml="svr", classification=True)


@pytest.mark.parametrize(("factor", "shift"), [(1e30, 0), (1e-200, 0), (1e200, 0), (1, 1.7e9)])
def test_units_do_not_matter(factor, shift):
    (x, y), (x_new, y_new) = product_table(), product_table(seed=1)
    model = fit(x * factor + shift, 1e20 * y)
    assert model.score(x_new * factor + shift, 1e20 * y_new) > 0.98


def test_a_unit_that_changes_nothing_is_not_printed():
    x = pd.DataFrame(np.random.default_rng(0).uniform(1e3, 9e4, (300, 2)), columns=["price", "area"])
    assert fit(x, np.log(x.price), operators="paper").features_[0].formula == "log(price)"


def test_levels_and_gaps_are_leaves():
    x, _ = product_table()
    x["kind"] = np.where(x.pop("b") > 0, "new", "old")
    y = x.a * (x.kind == "new") + (x.d > 1)
    x.loc[x.d > 1, "d"] = np.nan
    formulas = " ".join(feature.formula for feature in fit(x, y, generations=60).features_[:3])
    assert "kind ==" in formulas
    assert "is_missing(d)" in formulas


def test_light_rows_have_little_say():
    (x, y), light = product_table(), np.arange(300) % 3 == 0
    model = fit(x, y.where(~light, 9 * x.d), sample_weight=np.where(light, 1e-5, 1))
    assert model.score(*product_table(seed=1)) > 0.98


def test_noise_earns_no_score():
    rng = np.random.default_rng(0)
    models = [fit(rng.normal(size=(200, 5)), rng.normal(size=200), random_state=seed) for seed in range(10)]
    assert np.mean([model.validation_score_ for model in models]) < 0
    # The best of many generations can pass on a small hold-out by luck.
    assert sum(bool(model.features_) for model in models) <= 3


def test_the_hold_out_keeps_groups_together():
    rng, groups = np.random.default_rng(0), np.arange(300) % 60
    x, y = rng.normal(size=(60, 3))[groups], rng.normal(size=60)[groups]
    # Exact copies would stay together even without groups.
    x += rng.normal(0, 1e-3, x.shape)
    assert fit(x, y, ml="knn", generations=3, groups=groups).validation_score_ < 0.1
    assert fit(x, y, ml="knn", generations=3).validation_score_ > 0.4


@pytest.mark.parametrize("ml", ["lasso", "linear-svr", "tree"])
def test_threads_do_not_change_the_model(ml):
    x, y = product_table(rows=11_000)
    one, two = (fit(x, y, ml=ml, generations=2, n_jobs=jobs).predict(x) for jobs in (1, 2))
    assert np.array_equal(one, two)


def test_the_history_has_the_best_score_and_the_diversity_of_each_generation():
    x, y = product_table()
    history = fit(x, y, track_diversity=True).history_
    scores = [point["score"] for point in history]
    assert [point["generation"] for point in history] == list(range(31))
    assert scores == sorted(scores)
    alike = fit(x.add(9 * x.a, axis=0) + 50, y, track_diversity=True, operators="add").history_
    assert alike[-1]["diversity"] < 0.1 < 0.5 < history[-1]["diversity"] < 1


def test_a_stall_or_the_time_limit_ends_a_long_search():
    assert fit(*product_table(), generations=10**6, max_stall=5).history_[-1]["generation"] < 200
    assert fit(*product_table(), generations=10**9, max_stall=10**9, max_time=0.5).history_[-1]["generation"] < 10**6


@pytest.mark.parametrize("rows", [2, 3, 5, 12])
@pytest.mark.parametrize("ml", ["lasso", "svr", "tree"])
def test_tiny_and_constant_tables_give_finite_predictions(rows, ml):
    x, y = product_table(rows)
    for table, target in [(x, y), (0 * x, y), (x, 0 * y)]:
        assert np.isfinite(fit(table, target, ml=ml, generations=3).predict(x)).all()


def test_a_scikit_learn_learner_is_fitted_once_a_generation_on_the_calling_thread():
    threads = []

    class Watched(Lasso):
        def fit(self, x, y):
            threads.append(threading.get_ident())
            return super().fit(x, y)

    model = fit(*product_table(), ml=Watched(alpha=0.01), generations=20, n_jobs=2)
    assert threads == [threading.get_ident()] * 22
    assert model.score(*product_table(seed=1)) > 0.98


@pytest.mark.parametrize("ml", [KNeighborsRegressor(), make_pipeline(PolynomialFeatures(), Lasso(alpha=0.05))], ids=str)
def test_a_learner_without_one_coefficient_for_each_feature_works(ml):
    assert fit(*product_table(), ml=ml, generations=5).score(*product_table(seed=1)) > 0.7


def test_validation_clamps_a_bare_column_as_the_model_does():
    x = pd.DataFrame({"x": np.append(np.linspace(0, 1, 99), 100)})
    train, test = np.arange(80), np.arange(80, 100)
    settings = {"generations": 1, "random_state": 0, "n_jobs": 1}
    held_out = FEW(cv=[(train, test)], **settings).fit(x, 3 * x.x).validation_score_
    assert held_out == pytest.approx(FEW(**settings).fit(x[:80], 3 * x.x[:80]).score(x[80:], 3 * x.x[80:]), abs=0.05)


def test_an_exact_fit_lists_no_feature_that_is_only_rounding():
    x, _ = product_table()
    assert min(abs(feature.coef) for feature in fit(x, 3 * x.a + x.b * x.c).features_) > 1e-10
