"""Generated dated tables: daily sales in shops of different size, and customers' payments."""

import numpy as np
import pandas as pd
import pytest

from featsmith import FeatsmithRegressor


@pytest.fixture(scope="package")
def sales():
    """400 days in 8 shops, each of which drifts by itself."""
    rng, days, shops = np.random.default_rng(0), 400, 8
    table = pd.DataFrame({"date": pd.date_range("2023-01-02", periods=days).repeat(shops)})
    table["shop"] = np.tile([f"shop {number}" for number in range(shops)], days)
    table["offer"] = (rng.random(len(table)) < 0.15).astype(float)
    logs = (rng.normal(0, 0.03, (days, shops)).cumsum(axis=0) + rng.normal(5, 1, shops)).ravel()
    logs = logs + 0.3 * (table.date.dt.weekday == 5) + 0.25 * table.offer + rng.normal(0, 0.05, len(table))
    return table.assign(sales=np.exp(logs).round(1))


@pytest.fixture(scope="package")
def past(sales):
    return sales[sales.date < "2023-12-01"]


@pytest.fixture(scope="package")
def future(sales):
    return sales[sales.date >= "2023-12-01"]


@pytest.fixture(scope="package")
def forecaster(past):
    model = FeatsmithRegressor(time="date", series="shop", horizon="1d", random_state=0)
    return model.fit(past.drop(columns="sales"), past.sales)


@pytest.fixture(scope="package")
def payments():
    """Fraud rises with the customer's payments in the last day, and with the amount against their own mean."""
    rng, customers = np.random.default_rng(0), []
    for number in range(300):
        gaps = np.where(rng.random(60) < 0.45, rng.exponential(0.2, 60), rng.exponential(9, 60))
        times = pd.Timestamp("2023-01-01") + pd.to_timedelta(gaps.cumsum(), "D").round("s")
        amounts = pd.Series(rng.lognormal(rng.normal(4, 1), 0.6, 60).round(2), times)
        count, mean = (amounts.rolling(span, closed="left") for span in ("1D", "365D"))
        odds = -3.5 + 0.8 * count.count().fillna(0) + 1.5 * np.log(amounts / mean.mean()).fillna(0)
        own = {"time": times, "customer": f"c{number}", "amount": amounts, "channel": rng.choice(["web", "shop"], 60)}
        customers.append(pd.DataFrame(own | {"fraud": (odds + rng.logistic(size=60) > 0).astype(int)}))
    return pd.concat(customers).sort_values("time", ignore_index=True)
