"""Seeds, threads, workers, time limits and Ctrl-C."""

import concurrent.futures
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import RepeatedKFold

import featsmith
from featsmith import FEW, MFE, FeatsmithClassifier, FeatsmithRegressor, _checks, _featsmith, load

ENDLESS = [
    # A search ends when nothing more helps, whatever the effort, but there is one for each fold.
    FeatsmithClassifier(effort=1e4, cv=RepeatedKFold(n_repeats=1000, random_state=0)),
    FEW(classification=True, generations=10**7, max_stall=10**7),
    MFE(generations=10**7, max_stall=10**7),
]
# The promise is one second. The rest allows for a busy machine.
SECONDS_TO_STOP = 5


def test_one_seed_gives_one_model_on_any_number_of_threads(estimator, X, target):
    state = np.random.get_state()[1:3]
    drawn = clone(estimator).set_params(random_state=None, n_jobs=1).fit(X, target)
    for n_jobs in (2, 4):
        again = estimator.set_params(random_state=drawn.seed_, n_jobs=n_jobs).fit(X, target)
        assert again.features_ == drawn.features_
        assert_array_equal(again.fold_scores_, drawn.fold_scores_)
    np.testing.assert_equal(np.random.get_state()[1:3], state)


def test_no_seed_draws_a_fresh_one(X, y, fixed):
    assert len({fixed(random_state=None).fit(X, y).seed_ for _ in range(3)}) > 1
    for make in (np.random.RandomState, np.random.default_rng):
        assert fixed(random_state=make(1)).fit(X, y).seed_ == fixed(random_state=make(1)).fit(X, y).seed_


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("start", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_a_worker_process_gives_the_same_model(X, y, start):
    models = [FeatsmithRegressor(effort=0.1, n_jobs=2, random_state=3), FEW(generations=5, n_jobs=2, random_state=3)]
    expected = [clone(model).fit(X, y).predict(X) for model in models]
    with multiprocessing.get_context(start).Pool(1) as pool:
        found = [pool.apply_async(model.fit, (X, y)).get(timeout=120).predict(X) for model in models]
    assert_array_equal(found, expected)


def test_two_fits_at_once_write_no_file(X, y, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tmp_path.chmod(0o555)
    models = [FeatsmithRegressor(Ridge(), effort=0.1, random_state=0) for _ in range(2)]
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda model: model.fit(X, y).predict(X), models)
    assert_array_equal(first, second)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("model", "flags"),
    [
        (FeatsmithRegressor(effort=0.1), ["--effort", 0.1]),
        (FeatsmithClassifier("tree", effort=0.1), ["--effort", 0.1, "--learner", "tree"]),
        (FEW(generations=5), ["--method", "few", "--generations", 5]),
        (MFE(generations=5), ["--method", "mfe", "--generations", 5]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_command_gives_the_same_model(X, y, labels, model, flags, command, tmp_path):
    X.loc[::17, ["a", "k"]] = None
    X["day"] = pd.date_range("2024-01-01", periods=200).strftime("%Y-%m-%d")
    target = y if isinstance(model, FeatsmithRegressor | FEW) else labels
    X.assign(target=target, w=np.arange(200) % 3, g=np.arange(200) // 5).to_csv(tmp_path / "t.csv", index=False)
    flags = [*flags, "--weight", "w", "--group", "g", "--seed", 5, "--out", tmp_path / "theirs.json"]
    command("fit", tmp_path / "t.csv", "--target", "target", *flags)
    frame = pd.read_csv(tmp_path / "t.csv", float_precision="round_trip")
    X = frame[X.columns]
    model = clone(model).set_params(random_state=5).fit(X, frame.target, sample_weight=frame.w, groups=frame.g)
    theirs = load(tmp_path / "theirs.json")
    assert type(theirs) is type(model)
    assert theirs.features_ == model.features_
    assert_array_equal(theirs.fold_scores_, model.fold_scores_)
    assert_array_equal(theirs.predict(X), model.predict(X))
    model.save(tmp_path / "ours.json")
    ours, theirs = (json.loads((tmp_path / name).read_text()) for name in ("ours.json", "theirs.json"))
    # Only the command knows which columns held the weights and the groups.
    assert list(theirs["reading"]) == ["design"] and ours == theirs | {"reading": None}
    command("predict", tmp_path / "ours.json", tmp_path / "t.csv", "--out", tmp_path / "p.csv")
    assert_array_equal(pd.read_csv(tmp_path / "p.csv", float_precision="round_trip").prediction, model.predict(X))


def test_the_command_starts_without_scikit_learn():
    program = "import sys, featsmith.__main__; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
    assert all(hasattr(featsmith, name) for name in dir(featsmith))


def test_threads_follow_n_jobs_and_the_cap(monkeypatch):
    monkeypatch.setattr(_featsmith, "cores", lambda: 8)
    for cap, n_jobs, threads in [
        ("", None, 8),
        ("3,1", None, 3),
        ("99", None, 8),
        ("1", 4, 4),
        ("1", -2, 7),
        ("", -99, 1),
    ]:
        monkeypatch.setenv("OMP_NUM_THREADS", cap)
        assert _checks.threads(n_jobs) == threads


@pytest.mark.filterwarnings("ignore:the fit was stopped")
@pytest.mark.parametrize("model", ENDLESS, ids=lambda model: type(model).__name__)
def test_a_time_limit_keeps_the_best_model_so_far(X, labels, model):
    start = time.monotonic()
    model = clone(model).set_params(max_time=0.5, random_state=0).fit(X, labels)
    assert time.monotonic() - start < 0.5 + SECONDS_TO_STOP
    assert model.score(X, labels) > 0.7


@pytest.fixture
def ctrl_c():
    """Sends this process a Ctrl-C. A shell ignores that signal for its background jobs, so the handler is set."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: os.kill(os.getpid(), signal.SIGINT)
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler


@pytest.mark.parametrize("model", ENDLESS, ids=lambda model: type(model).__name__)
def test_ctrl_c_is_raised_again_and_leaves_the_estimator_fitted(X, labels, model, ctrl_c, monkeypatch):
    # The timer needs the GIL to fire, so this also shows that a fit releases it.
    model = clone(model).set_params(random_state=0)
    timer, start, search = threading.Timer(0.5, ctrl_c), time.monotonic(), _featsmith.fit

    def timed_search(*arguments):
        timer.start()
        return search(*arguments)

    monkeypatch.setattr(_featsmith, "fit", timed_search)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(X, labels)
    finally:
        timer.cancel()
    assert time.monotonic() - start < 0.5 + SECONDS_TO_STOP
    assert model.score(X, labels) > 0.7
    assert "interrupted" in model.summary()


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_inside_a_wrapped_learner(X, y, ctrl_c, presses):
    fits = []

    class Interrupted(Ridge):
        def fit(self, X, y):
            fits.append(1)
            for _ in range(presses if len(fits) == 20 else 0):
                ctrl_c()
                time.sleep(0.1)
            return super().fit(X, y)

    model = FEW(Interrupted(), generations=10**7, max_stall=10**7, random_state=0)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    if presses == 1:
        assert len(fits) == 21
        assert_allclose(model.predict(X), y, atol=1.5)
    else:
        assert len(fits) == 20
        assert not hasattr(model, "features_")
