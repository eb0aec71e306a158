"""A table just long enough to be searched by a sample, and Dask workers on loopback."""

import functools

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

ROWS = 75_000


@pytest.fixture(scope="session")
def long():
    """Three numbers, a shop, and a target of each kind. The last rows hold what a sample is likely to miss."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 2, (ROWS, 3)), columns=["a", "b", "c"])
    shop = rng.integers(3000, size=ROWS)
    table["shop"] = np.char.add("s", shop.astype(str))
    table.loc[ROWS - 40 :, "shop"] = [f"new{i}" for i in range(40)]
    table.loc[ROWS - 1, "c"] = np.nan
    signal = 4 * table.a / table.b
    table["y"] = signal + rng.normal(size=3000)[shop] + rng.normal(0, 1, ROWS)
    table["count"] = rng.poisson(np.exp(signal / 4))
    table["two"] = np.where(signal + rng.logistic(size=ROWS) > 4, "yes", "no")
    table["three"] = np.digitize(signal + table.c.fillna(1) + rng.logistic(size=ROWS), [5, 7])
    return table


@pytest.fixture(scope="session")
def X(long):
    return long[["a", "b", "c", "shop"]]


@pytest.fixture(scope="session")
def rare():
    """Some 150 positives in 300,000 rows, with their true probability, and as few claims."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300_000, 4)), columns=["a", "b", "c", "d"])
    table["p"] = 1 / (1 + np.exp(12 - 1.5 * table.a * table.b - table.c - 1.5 * abs(table.d)))
    table["y"] = (rng.random(len(table)) < table.p).astype(int)
    table["rate"] = np.exp(table.c + table.d - 8.5)
    table["claims"] = rng.poisson(table.rate)
    return table


@pytest.fixture(scope="session")
def two_workers():
    """Starts a cluster."""
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    return functools.partial(LocalCluster, **settings)


@pytest.fixture(scope="package")
def cluster(two_workers):
    with two_workers() as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        yield client


@pytest.fixture(params=["threads", "workers"])
def any_client(request):
    """None for Dask's local scheduler, and then a client."""
    return request.getfixturevalue("client") if request.param == "workers" else None
