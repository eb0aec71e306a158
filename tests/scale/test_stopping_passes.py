"""A fit on Dask ends when it is stopped, and leaves no work behind. Each stop meets work that has no end."""

import os
import signal
import subprocess
import sys
import threading
import time

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from featsmith import FeatsmithRegressor

FIXED = {"effort": 0, "fixed_features": ["a / b"], "cv": 2, "random_state": 0}
DATED = {"time": "date", "series": "town", "horizon": "1d"}
ENDLESS = {"effort": 10_000, "operators": "smooth", "initial_features": ["a / b"], "random_state": 0}


def until(condition):
    """Waits, and fails if that is in vain."""
    end = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


def running(client):
    """The keys of the tasks that hold a worker's thread, whether or not anyone still wants them."""
    tasks = client.run(lambda dask_worker: [str(task.key) for task in dask_worker.state.executing])
    return [key for keys in tasks.values() for key in keys]


def is_searching(client):
    return sum("search" in key for key in running(client)) == 2


def interrupted_fit(model, x, y, when):
    def interrupt():
        until(when)
        os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(x, y)
    finally:
        signal.signal(signal.SIGINT, previous)


@pytest.fixture
def stalling(long, tmp_path):
    """Makes a frame of two partitions. In the given round of reading them, the later stalls until the test is over."""
    table, readings, over = long[["a", "b", "y"]], tmp_path / "readings", tmp_path / "over"
    readings.touch()

    def make(turn, is_dated=False):
        rows, days = table, np.arange(6000) // 10
        if is_dated:
            rows = table[:6000].assign(
                date=pd.Timestamp("2020") + pd.to_timedelta(days, "D"), town=np.arange(6000) % 10
            )
        # A dated fit first reads one partition alone.
        last = 2 * turn + is_dated

        def read(part):
            with readings.open("ab", buffering=0) as file:
                file.write(b".")
                end = time.monotonic() + (60 if file.tell() == last else 0)
            while not over.exists() and time.monotonic() < end:
                time.sleep(0.02)
            return part

        data = dd.from_pandas(rows, 2).map_partitions(read, meta=rows[:0])
        return data[[name for name in rows if name != "y"]], data.y, lambda: readings.stat().st_size == last

    with dask.config.set(num_workers=2):
        yield make
    over.touch()


# Partitions are read to be counted, for the sample, for the census, and then for each pass.
@pytest.mark.parametrize(
    ("any_client", "turn"), [("threads", 1), ("threads", 2), ("workers", 2)], indirect=["any_client"]
)
def test_a_time_limit_during_the_sample_gives_the_model_of_the_partitions_at_hand(any_client, stalling, turn):
    x, y, _ = stalling(turn)
    with pytest.warns(UserWarning, match="of the 2 partitions unread"):
        model = FeatsmithRegressor(**FIXED, max_time=1.5).fit(x, y)
    assert model.features_[0].coef == pytest.approx(4, abs=0.2) and "partitions unread" in model.summary()


# With a time, the partitions are read to be measured, for the longest, to be counted and for the sample.
@pytest.mark.parametrize(
    ("any_client", "turn"), [("threads", 1), ("threads", 2), ("threads", 4), ("workers", 1)], indirect=["any_client"]
)
def test_a_time_limit_during_the_shuffle_by_series_gives_the_model_of_the_first_rows(any_client, stalling, turn):
    x, y, _ = stalling(turn, is_dated=True)
    with pytest.warns(UserWarning, match="1 of the 2 partitions unread"):
        model = FeatsmithRegressor(**FIXED, **DATED, max_time=2 * turn).fit(x, y)
    assert model.features_[0].coef == pytest.approx(4, abs=0.2) and "partitions unread" in model.summary()


def test_ctrl_c_during_the_shuffle_by_series_leaves_no_model(stalling):
    model = FeatsmithRegressor(**FIXED, **DATED, max_time=50)
    interrupted_fit(model, *stalling(1, is_dated=True))
    assert not hasattr(model, "features_")


def test_ctrl_c_during_the_sample_leaves_no_model(any_client, stalling):
    model = FeatsmithRegressor(**FIXED)
    interrupted_fit(model, *stalling(2))
    assert not hasattr(model, "features_")


@pytest.mark.parametrize("turn", [3, 4])
def test_ctrl_c_during_a_pass_leaves_the_model_of_the_sample(any_client, stalling, turn):
    model = FeatsmithRegressor(**FIXED)
    interrupted_fit(model, *stalling(turn))
    assert model.features_[0].coef == pytest.approx(4, abs=0.2) and "fitted to those alone" in model.summary()


def test_ctrl_c_ends_the_searches_on_the_workers(client, long):
    data, model = dd.from_pandas(long[:2000], 2), FeatsmithRegressor(**ENDLESS)
    interrupted_fit(model, data[["a", "b"]], data.y, lambda: is_searching(client))
    until(lambda: not running(client))
    assert "interrupted" in model.summary()
    assert np.std(model.predict(long[["a", "b"]][:2000]) - (4 * long.a / long.b)[:2000]) < 0.5


def test_the_searches_end_with_a_client_that_is_terminated(client):
    program = f"""
import numpy, distributed, featsmith
client = distributed.Client({client.scheduler.address!r})
x = numpy.random.default_rng(0).uniform(1, 2, (2000, 3))
featsmith.FeatsmithRegressor(effort=10_000, operators="smooth").fit(x[:, :2], x[:, 0] / x[:, 1] + x[:, 2])
"""
    with subprocess.Popen([sys.executable, "-c", program]) as process:
        try:
            until(lambda: is_searching(client))
            process.terminate()
            until(lambda: not running(client))
        finally:
            process.kill()
