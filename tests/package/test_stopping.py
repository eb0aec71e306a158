"""What a stopped fit returns and says, and what signals and a lack of memory leave."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from sklearn import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from featsmith import FEW, MFE, FeatsmithClassifier, FeatsmithRegressor, _progress

COMMAND = [sys.executable, "-m", "featsmith"]
on_posix = pytest.mark.skipif(sys.platform == "win32", reason="it sends signals")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it caps the address space")
pytestmark = pytest.mark.filterwarnings("ignore:the fit was stopped", "ignore:.*(clamped|training range)")


@pytest.fixture
def stop_at(monkeypatch):
    """Makes every fit stop, as after Ctrl-C, once it reports the given stage."""
    return lambda last: monkeypatch.setattr(_progress.Observer, "__call__", lambda _, stage, *steps: stage != last)


@pytest.fixture
def clusters(rng):
    """Training and test rows of 40 classes, which a line tells apart."""
    labels = np.arange(2200) % 40
    X = rng.normal(0, 1.5, (40, 8))[labels] + rng.normal(size=(2200, 8))
    return (X[:1200], labels[:1200]), (X[1200:], labels[1200:])


@pytest.mark.parametrize(
    ("model", "peer"),
    [
        (FeatsmithClassifier(), LogisticRegression()),
        (FeatsmithClassifier("tree"), DecisionTreeClassifier(criterion="entropy", random_state=0)),
        (MFE(generations=10**7, max_stall=10**7), DecisionTreeClassifier(criterion="entropy", random_state=0)),
    ],
    ids=["linear", "tree", "mfe"],
)
def test_a_stopped_search_of_many_classes_does_as_well_as_the_raw_columns(clusters, stop_at, model, peer):
    train, test = clusters
    stop_at("searching")
    model = clone(model).set_params(random_state=0, n_jobs=1).fit(*train)
    assert "interrupted" in model.summary()
    assert model.score(*test) > peer.fit(*train).score(*test) - 0.05


def test_a_stopped_search_keeps_features_that_beat_the_raw_columns(X, y, monkeypatch):
    monkeypatch.setattr(_progress.Observer, "__call__", lambda _, stage, done, total: stage != "searching" or done < 7)
    model = FeatsmithRegressor(cv=100, random_state=0, n_jobs=1).fit(X, y)
    assert "interrupted" in model.summary()
    assert np.isnan(model.validation_score_)
    raw = pd.get_dummies(X)
    assert model.score(X, y) > LinearRegression().fit(raw, y).score(raw, y)


@pytest.mark.parametrize(
    "model",
    [*map(FeatsmithRegressor, ["linear", "lasso", "tree", "knn", "svr", "linear-svr"]), FEW(), MFE()],
    ids=repr,
)
def test_a_fit_with_no_time_says_so_and_runs_on_the_raw_columns(X, y, labels, model, tmp_path):
    target = labels if isinstance(model, MFE) else y
    with pytest.warns(UserWarning, match="stopped before any feature was shown to help"):
        model = clone(model).set_params(max_time=1e-9, random_state=0).fit(X, target)
    assert "time limit" in model.summary()
    assert "no feature helped" not in model.summary().lower()
    assert model.score(X, target) > 0.8


def test_a_stopped_fit_of_very_many_columns_does_not_stay_to_widen_its_intervals(rng, monkeypatch):
    monkeypatch.setattr(_progress.Observer, "__call__", lambda _, stage, done, total: stage != "searching")
    X = rng.normal(size=(40, 10_000))
    model = FeatsmithRegressor("linear-svr", random_state=0, n_jobs=1).fit(X, X[:, :5].sum(axis=1))
    assert "interrupted" in model.summary()
    with pytest.raises(ValueError, match="no held-out errors"):
        model.predict_interval(X)


def test_fixed_features_stay_in_a_fit_with_no_time(X, y):
    model = FeatsmithRegressor(fixed_features=["curve(c)", "c * c"], max_time=1e-9, random_state=0).fit(X, y)
    assert sorted(feature.kind for feature in model.features_) == ["curve", "formula"]


def test_a_long_table_that_is_stopped_while_it_is_prepared_goes_by_a_sample(rng):
    X = rng.random((70_000, 2))
    labels = (X[:, 0] > 0.5).astype(int)
    labels[-1] = 2
    with pytest.warns(UserWarning):
        model = FeatsmithClassifier("tree", max_time=1e-9, random_state=0).fit(X, labels)
    assert "read a sample" in model.summary()
    assert list(model.classes_) == [0, 1, 2]
    assert model.score(X, labels) > 0.99


def test_a_wide_table_with_no_time_still_gets_its_strong_column(rng):
    X = rng.normal(size=(1500, 1200))
    y = X[:, 700] + rng.normal(0, 0.3, 1500)
    model = FeatsmithRegressor(max_time=1e-9, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.7


@on_posix
def test_sigterm_saves_the_best_model_so_far(X, y, tmp_path):
    X.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    endless = ["--method", "few", "--generations", "100000000", "--max-stall", "100000000", "--max-time", "120"]
    line = [*COMMAND, "fit", "t.csv", "--target", "y", "--out", "m.json", "--threads", "1", "--json", *endless]
    with subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert any("evolving" in line for line in process.stderr)
        process.terminate()
        assert json.loads(process.communicate()[0])["stopped"] == "interrupted"
    assert process.returncode == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.json", "t.csv"]


@on_posix
@pytest.mark.parametrize(
    ("subcommand", "out", "number"),
    [("transform", "o.csv.gz", signal.SIGTERM), ("predict", "o.parquet", signal.SIGINT)],
)
def test_a_signal_leaves_an_output_as_it_was(X, y, fixed, tmp_path, subcommand, out, number):
    fixed("a / b").fit(X, y).save(tmp_path / "m.json")
    (tmp_path / "t.csv").write_text("a,b,c,k\n" + "1.5,1.25,1.75,u\n" * 3_000_000)
    (tmp_path / out).write_text("old")
    before = set(tmp_path.iterdir())
    line = [*COMMAND, subcommand, "m.json", "t.csv", "--out", out]
    with subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and set(tmp_path.iterdir()) == before:
            time.sleep(0.002)
        process.send_signal(number)
        assert process.communicate()[1] == "error: interrupted\n"
    assert process.returncode == 128 + number
    assert set(tmp_path.iterdir()) == before
    assert (tmp_path / out).read_text() == "old"


# It leaves the process so many megabytes beyond what it has.
CAP = """
import resource
def cap(megabytes):
    with open("/proc/self/statm") as sizes:
        limit = int(sizes.read().split()[0]) * resource.getpagesize() + (megabytes << 20)
    resource.setrlimit(resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))
"""

TOO_LARGE = """
import numpy as np
from featsmith import FeatsmithClassifier, FeatsmithRegressor
x = np.random.default_rng(0).random((100_000, 2))
long, many = np.zeros((2_000_000, 40)), np.arange(100_000) % 1000
cap(400)
for model, X, y in [(FeatsmithRegressor(), long, long[:, 0]), (FeatsmithClassifier(), x, many)]:
    try:
        model.set_params(n_jobs=1).fit(X, y)
    except MemoryError as error:
        print(error)
print(round(FeatsmithRegressor(effort=0.1, n_jobs=1).fit(x[:200], x[:200].sum(1)).score(x, x.sum(1)), 2))
"""


@on_linux
def test_too_little_memory_raises_and_python_goes_on():
    process = subprocess.run([sys.executable, "-c", CAP + TOO_LARGE], capture_output=True, text=True, check=True)
    *errors, score = process.stdout.splitlines()
    assert ["too large for the memory" in error for error in errors] == [True, True]
    assert score == "1.0"


@on_linux
def test_too_little_memory_is_one_sentence_from_the_command(rng, tmp_path):
    pd.DataFrame({"x": rng.random(60_000), "y": np.arange(60_000) % 1000}).to_csv(tmp_path / "t.csv", index=False)
    program = CAP + "from featsmith.__main__ import main; cap(400); raise SystemExit(main())"
    flags = ["--target", "y", "--task", "classification", "--threads", "1", "--quiet", "--out", "m.json"]
    line = [sys.executable, "-c", program, "fit", "t.csv", *flags]
    process = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert process.returncode == 1
    assert process.stderr == "error: the table is too large for the memory at hand; use fewer rows or columns\n"
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]
