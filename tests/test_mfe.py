"""The paper's method through its Python class."""

import time
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import BernoulliNB

from featsmith import MFE, load

CUBE = np.array(list(product([0, 1], repeat=8)))
PARITIES = (CUBE[:, :3].sum(axis=1) % 2) & (CUBE[:, 3:6].sum(axis=1) % 2)
TRAIN, TEST = np.split(np.random.default_rng(0).permutation(256), [160])


def quick(estimator=None, **settings):
    return MFE(estimator, **{"max_stall": 30, "cv": 2, "random_state": 0} | settings)


def subsets(model):
    return sorted(feature.columns for feature in model.features_)


def test_disjoint_subsets_beat_their_union_and_print_as_rules():
    model = quick().fit(CUBE, PARITIES)
    assert subsets(model) == [["x0", "x1", "x2"], ["x3", "x4", "x5"]]
    assert "1 where count(x3, x4, x5) is odd" in model.summary()
    assert model.history_[-1]["score"] == pytest.approx(-16 / 320)


@pytest.mark.parametrize("fitness", ["mdl", "entropy", "error"])
def test_each_fitness_beats_the_raw_tree(fitness):
    model = quick(fitness=fitness, max_subset_size=4).fit(CUBE[TRAIN], PARITIES[TRAIN])
    assert model.score(CUBE[TEST], PARITIES[TEST]) >= 0.95
    assert model.validation_score_ > model.baseline_score_


@pytest.mark.parametrize("learner", ["linear", BernoulliNB()])
def test_the_error_fitness_asks_the_learner(learner):
    y = CUBE[:, 1] ^ CUBE[:, 4]
    model = quick(learner, fitness="error", population_size=16, generations=4, max_subsets=2, max_subset_size=4)
    assert model.fit(CUBE[TRAIN], y[TRAIN]).score(CUBE[TEST], y[TEST]) == 1


def test_a_learners_own_error_ends_the_search():
    class Picky(BernoulliNB):
        def fit(self, X, y):
            if X.shape[1] < 8:
                raise ZeroDivisionError
            return super().fit(X, y)

    with pytest.raises(ZeroDivisionError):
        quick(Picky(), fitness="error").fit(CUBE, PARITIES)


def test_levels_gaps_numbers_and_three_classes(tmp_path):
    rng = np.random.default_rng(0)
    colour, shape = rng.integers(3, size=(2, 900))
    size = rng.permutation(np.repeat([0.1, 0.7, 2.5], 300))
    x = pd.DataFrame({"colour": np.array(["red", "blue", None])[colour], "shape": shape, "size": size})
    x = x.assign(noise=rng.normal(size=900), other=rng.integers(4, size=900))
    y = np.array(["a", "b", "c"])[(colour + shape + (size > 1)) % 3]
    model = quick().fit(x[:600], y[:600])
    assert model.score(x[600:], y[600:]) == 1
    assert {column for columns in subsets(model) for column in columns} == {"colour", "shape", "size"}
    assert sum(cell["rows"] for cell in model.features_[0].tables[0]["cells"]) == 600
    model.save(tmp_path / "model.json")
    assert list(load(tmp_path / "model.json").predict(x)) == list(y)


def test_weights_act_as_repeats():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(200, 4)), rng.integers(4, size=200)
    y = (x[:, 0] > np.median(x[:, 0])) ^ (x[:, 1] > np.median(x[:, 1]))
    weighted = quick(output="features").fit(x, y, sample_weight=weights)
    repeated = quick(output="features").fit(x.repeat(weights, axis=0), y.repeat(weights))
    assert weighted.features_
    np.testing.assert_array_equal(weighted.transform(x), repeated.transform(x))


@pytest.mark.parametrize("seed", range(3))
def test_noise_and_an_id_claim_no_gain(seed):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.integers(3, size=(300, 6)), columns=list("abcdef")).assign(id=np.arange(300))
    for table, declared in (x, ["id"]), (x.drop(columns="id"), None):
        model = quick(categorical_features=declared, max_stall=10).fit(table, rng.integers(2, size=300))
        assert model.features_ == []
        assert model.validation_score_ == model.baseline_score_


def test_a_time_limit_keeps_the_best_so_far():
    start = time.monotonic()
    model = quick(generations=10**9, max_stall=10**9, max_time=1).fit(CUBE, PARITIES)
    assert time.monotonic() - start < 30
    assert "time limit" in model.summary()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fitness": "mld"}, "unknown fitness"),
        ({"population_size": 1}, "population_size"),
        ({"max_subsets": 0}, "max_subsets"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        quick(**settings).fit(CUBE, PARITIES)


def test_the_command_refuses_a_number_as_target(command, tmp_path):
    pd.DataFrame({"a": CUBE[:, 0], "y": np.linspace(0, 1, 256)}).to_csv(tmp_path / "data.csv", index=False)
    refusal = command("fit", tmp_path / "data.csv", "--target", "y", "--method", "mfe", status=2, cwd=tmp_path)
    assert "`mfe` needs classes" in refusal.stderr
