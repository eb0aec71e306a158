"""Draws series as they really come: with gaps, pauses, zeros, trends, new members and changes of the clocks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

# The first time, the steps, the steps in a season and in the horizon, the horizon and the zone.
CALENDARS = {
    "D": ("2022-01-03", 300, 7, 7, "7d", None),
    "B": ("2022-01-03", 250, 5, 1, "1d", None),
    "W-FRI": ("2020-01-03", 170, 52, 4, "4w", None),
    "MS": ("2012-01-01", 120, 12, 1, "1mo", None),
    "h": ("2023-02-24", 900, 24, 24, "1d", "Europe/Berlin"),
    "30min": ("2023-10-15", 800, 48, 1, "30min", "Europe/Berlin"),
}


@dataclass
class Drawn:
    """The `rows` have `at`, `key`, `offer` and `y`. Beside them stand the naive forecasts, which read no gap."""

    rows: pd.DataFrame
    naive: pd.DataFrame
    horizon: str
    is_late: pd.Series


def one_series(rng, points, has_sign):
    """`points` has each step's point of the season."""
    count = len(points)
    steps = np.arange(count)
    offer = (rng.random(count) < 0.1) * 1.0
    pattern = rng.normal(0, rng.choice([0.02, 0.3]), points.max() + 1)[points]
    drift = rng.normal(0, rng.choice([0.002, 0.03]), count).cumsum() + rng.choice([-1, 0, 1]) * steps / count
    logs = pattern + drift + 0.2 * offer + rng.normal(0, 0.06, count)
    size = rng.lognormal(4, 1)
    y = size * (logs + 0.5) if has_sign else size * np.exp(logs)
    is_kept = rng.random(count) > rng.choice([0, 0.1])
    start = rng.integers(count // 3, count - count // 8)
    fate = rng.choice(["goes on", "pauses", "is new", "stops", "is sparse"])
    if fate == "pauses":
        is_kept &= (steps < start) | (steps > start + count // 10)
    elif fate == "is new":
        is_kept &= steps > start
    elif fate == "stops":
        y[start:] = 0
    elif fate == "is sparse" and not has_sign:
        y = rng.poisson(y / size) * 1.0
    return pd.DataFrame({"offer": offer, "y": np.where(is_kept, y, np.nan)})


def draw(seed):
    rng = np.random.default_rng(seed)
    frequency = list(CALENDARS)[seed % len(CALENDARS)]
    first, count, season, ahead, horizon, zone = CALENDARS[frequency]
    times = pd.date_range(first, periods=count, freq=frequency, tz=zone)
    points = np.arange(count) % season if zone is None else pd.factorize(times.time)[0]
    has_sign = rng.random() < 0.25
    parts = []
    for number in range(6):
        own = one_series(rng, points, has_sign)
        last_value = own.y.ffill().shift(ahead)
        last_season = own.y.groupby(points).ffill().groupby(points).shift().fillna(last_value)
        parts.append(own.assign(at=times, key=f"s{number}", last_value=last_value, last_season=last_season))
    rows = pd.concat(parts).dropna(subset="y").reset_index(drop=True)
    is_late = rows["at"] >= times[count * 4 // 5]
    return Drawn(rows[["at", "key", "offer", "y"]], rows[["last_value", "last_season"]], horizon, is_late)
