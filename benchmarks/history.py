"""Measure forecasts from raw dated rows, and what history variables cost on long tables.

python benchmarks/history.py DATA forecasts
python benchmarks/history.py DATA origins
python benchmarks/history.py DATA scale
"""

from __future__ import annotations

import multiprocessing
import resource
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import Store, command_line, load, show, timed, with_categories
from lightgbm import LGBMRegressor

from featsmith import FeatsmithRegressor

# The column that names a series, the horizon, and the horizon and the season in steps.
SETS = {
    "australian_retail": ("series", "1mo", 1, 12),
    "walmart_weekly": ("store", "1w", 1, 52),
    "victoria_electricity": (None, "24h", 48, 336),
    "beijing_pm25": (None, "24h", 24, 24),
}

# The weeks of `walmart_weekly` that are known: 21 months, and then up to each of its last four stretches of eight.
ORIGINS = [92, 111, 119, 127, 135]
HEADINGS = {
    "last": "last value",
    "seasonal": "last season",
    "lightgbm": "LightGBM",
    "lightgbm_scaled": "LightGBM, scaled",
    "score": "featsmith",
    "features": "its features",
}


class Dated:
    """One set, whose last fifth of dates is tested. Each row knows the targets from a horizon before it."""

    def __init__(self, folder: Path, name: str) -> None:
        (self.series, self.horizon, self.steps, self.season), (x, y) = SETS[name], load(folder, name)
        self.x = x = x.assign(date=pd.to_datetime(x.date)).sort_values("date", kind="stable")
        self.y, dates = y[x.index], np.unique(x.date)
        self.is_early = x.date < dates[int(0.8 * len(dates))]
        self.is_tested = ~self.is_early & self.y.notna()
        self.by_series = self.y.groupby(x[self.series] if self.series else np.zeros(len(x)))

    def error(self, predictions: Any) -> float:
        """The mean absolute error on the tested rows."""
        return float(np.nanmean(np.abs(predictions - self.y[self.is_tested])))

    def own(self, seed: int) -> dict[str, Any]:
        """Fit featsmith to the raw rows."""
        model = FeatsmithRegressor(time="date", series=self.series, horizon=self.horizon, random_state=seed, n_jobs=1)
        _, seconds = timed(lambda: model.fit(self.x[self.is_early], self.y[self.is_early]))
        history = self.x.assign(target=self.y)
        predictions, predicting = timed(lambda: model.predict(self.x[self.is_tested], history=history))
        times = {"seconds": seconds, "seconds_predicting": predicting}
        return {"score": self.error(predictions), "features": len(model.features_)} | times

    def hand_made(self, is_scaled: bool) -> tuple[pd.DataFrame, pd.Series[Any]]:
        """The inputs with lags, window means and calendar parts, and the level by which the lags were divided."""
        x, own, steps, season = self.x, self.by_series, self.steps, self.season
        spans = {steps, steps + 1, steps + 2, season, season + steps, 2 * season}
        lags = pd.DataFrame({lag: own.shift(lag) for lag in spans})
        for width in {4, season}:
            lags[-width] = own.transform(lambda y, width=width: y.shift(steps).rolling(width, min_periods=1).mean())
        level = lags[-season].where(lags[-season] > 0) if is_scaled else pd.Series(1.0, x.index)
        parts = {"yearday": x.date.dt.day_of_year, "weekday": x.date.dt.day_of_week, "hour": x.date.dt.hour}
        return x.drop(columns="date").assign(**parts).join(lags.div(level, axis=0).add_prefix("lag")), level


def forecasts(folder: Path, name: str, seed: int) -> dict[str, Any]:
    """The errors of featsmith, of the naive forecasts, and of LightGBM on hand-made lags."""
    rows = Dated(folder, name)
    result = rows.own(seed)
    for peer, lag in {"last": rows.steps, "seasonal": rows.season}.items():
        result[peer] = rows.error(rows.by_series.shift(lag)[rows.is_tested])
    for peer, is_scaled in {"lightgbm": False, "lightgbm_scaled": True}.items():
        table, level = rows.hand_made(is_scaled)
        table, train = with_categories(table), rows.is_early & (rows.y / level).notna()
        trees = LGBMRegressor(n_estimators=500, learning_rate=0.05, n_jobs=1, verbose=-1)
        trees.fit(table[train], (rows.y / level)[train])
        result[peer] = rows.error(trees.predict(table[rows.is_tested]) * level[rows.is_tested])
    return result


def from_origin(folder: Path, weeks: int) -> dict[str, Any]:
    """Fit so many weeks of `walmart_weekly`, and forecast the next eight. Errors are weighted percentages."""
    rows = Dated(folder, "walmart_weekly")
    table = rows.x.assign(target=rows.y)
    wide = table.pivot(index="date", columns="store", values="target")
    is_known = table.date < wide.index[weeks]
    model = FeatsmithRegressor(time="date", series="store", horizon="8w", random_state=0, n_jobs=1)
    model.fit(rows.x[is_known], rows.y[is_known])
    found = model.forecast(table[is_known], rows.x[~is_known]).merge(table)
    ahead = slice(weeks, weeks + 8)

    def error(forecasts: pd.DataFrame) -> float:
        return float(100 * (forecasts - wide)[ahead].abs().sum().sum() / wide[ahead].sum().sum())

    growth = wide.where(wide.shift(52).notna()).rolling(13, 1).sum() / wide.shift(52).rolling(13, 1).sum()
    return {
        "featsmith": error(found.pivot(index="date", columns="store", values="prediction")),
        "covered": float(100 * found.target.between(found.lower, found.upper).mean()),
        "last year": error(wide.shift(52)),
        "with growth": error(wide.shift(52) * growth.shift(8)),
        "with growth up to the origin": error(wide.shift(52) * growth.iloc[weeks - 1]),
    }


def long_fit(rows: int, is_dated: bool) -> dict[str, float]:
    """The time and the peak memory of a fit to daily rows of 1,000 series."""
    rng, days = np.random.default_rng(0), rows // 1000
    x = pd.DataFrame(
        {"date": pd.date_range("1995-01-01", periods=days).repeat(1000), "shop": np.tile(np.arange(1000), days)}
    )
    x = x.assign(shop=x.shop.astype("category"), price=rng.uniform(1, 2, rows), offer=rng.random(rows) < 0.2)
    drift = pd.DataFrame(rng.normal(0, 0.05, (days, 1000))).ewm(alpha=0.05, adjust=False).mean().to_numpy() * 20
    logs = (drift + rng.normal(3, 1, 1000)).ravel() + 0.2 * (x.date.dt.weekday > 4) + 0.3 * x.offer - 0.5 * x.price
    y = np.exp(logs + rng.normal(0, 0.1, rows))
    model = FeatsmithRegressor(random_state=0, n_jobs=1, **({"time": "date", "series": "shop"} if is_dated else {}))
    seconds = timed(lambda: model.fit(x, y))[1]
    return {"seconds": seconds, "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


def in_own_process(rows: int, is_dated: bool) -> dict[str, float]:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(long_fit, (rows, is_dated))


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("what", choices=["forecasts", "origins", "scale"])
    parser.add_argument("--sets", nargs="+", default=list(SETS), choices=list(SETS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--run", default="history", help="the name under which results are kept")
    arguments = parser.parse_args()
    store = Store(f"{arguments.run}-{arguments.what}")
    if arguments.what == "scale":
        cases = [(1_000_000, False), (1_000_000, True), (10_000_000, True)]
        results = [
            store.get({"rows": rows, "time": dated}, partial(in_own_process, rows, dated)) for rows, dated in cases
        ]
        show(pd.DataFrame(results).rename(columns={"time": "with `time`"}))
    elif arguments.what == "origins":
        results = [store.get({"weeks": weeks}, partial(from_origin, arguments.data, weeks)) for weeks in ORIGINS]
        show(pd.DataFrame(results).rename(columns={"weeks": "weeks known", "covered": "% within its intervals"}))
    else:
        cases = [{"name": name, "seed": seed} for name in arguments.sets for seed in range(arguments.seeds)]
        results = [store.get(case, partial(forecasts, arguments.data, **case)) for case in cases]
        means = pd.DataFrame(results).groupby("name", sort=False).mean().rename_axis("set")
        show(means[list(HEADINGS)].rename(columns=HEADINGS))


if __name__ == "__main__":
    main()
