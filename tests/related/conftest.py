"""One fit to a planted aggregate, which many tests share."""

import pytest
import shops

from featsmith import FeatsmithRegressor, Related


@pytest.fixture(scope="session")
def shop():
    return shops.planted(0)


@pytest.fixture(scope="session")
def fit_shop(shop):
    """Fits the shop, with other orders or another target if those are given."""

    def fit(orders=shop[1], y=shop[2], main=shop[0], estimator=FeatsmithRegressor, **settings):
        related = {"orders": Related(orders, on="customer", time="placed")}
        return estimator(**{"related": related, "cutoff": "date", "random_state": 0} | settings).fit(main, y)

    return fit


@pytest.fixture(scope="session")
def model(fit_shop):
    return fit_shop()
