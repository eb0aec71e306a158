"""A table of policies, with a target for each loss."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def policies():
    """Makes so many rows. Each target follows `rate`, whose logarithm is linear in `a * b` and `c`."""

    def make(rows, seed=0):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.uniform(1, 2, (rows, 3)), columns=list("abc"))
        years, rate = rng.uniform(0.1, 3, rows), np.exp(table.a * table.b - 1.5 * table.c)
        claims = rng.poisson(rate * years)
        return table.assign(
            years=years,
            log_years=np.log(years),
            rate=rate,
            claims=claims,
            amount=100 * rate * rng.gamma(3, 1 / 3, rows),
            cost=rng.gamma(2.0 * claims, 50),
            level=5 * np.log(rate) + table.c * rng.standard_t(3, rows),
            lapsed=rng.random(rows) < rate * years / (1 + rate * years),
        )

    return make


@pytest.fixture(scope="session")
def small(policies):
    return policies(500)
