"""Measure how long a fit runs on after its time limit or Ctrl-C, and the command after SIGTERM.

python benchmarks/stopping.py                                  # about 10 minutes
python benchmarks/stopping.py --tables classes --moments 2 30  # every model at each of these moments
"""

from __future__ import annotations

import contextlib
import itertools
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import dask.dataframe as dd
import numpy as np
import pandas as pd
from common import command_line, many_classes, show

from featsmith import FEW, MFE, FeatsmithClassifier, FeatsmithRegressor, _featsmith

# Seconds into the work. By default the models take turns at them.
MOMENTS = [0.2, 1.0, 3.0]


def numbers(rows: int, columns: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    x = rng.random((rows, columns))
    return x, x[:, 0] * x[:, 1] + x[:, 2] + rng.normal(0, 0.1, rows)


def levels(rows: int, count: int) -> tuple[Any, Any]:
    rng, (x, y) = np.random.default_rng(1), numbers(rows, 3)
    frame = pd.DataFrame(x).add_prefix("x")
    for name in "abc":
        codes = rng.integers(count, size=rows)
        frame[name], y = np.char.add(name, codes.astype(str)), y + rng.normal(0, 0.3, count)[codes]
    return frame, y


def series(rows: int, count: int) -> tuple[Any, Any]:
    (x, y), days = numbers(rows, 3), np.arange(rows) // count
    dates = pd.Timestamp("2020") + pd.to_timedelta(days, "D")
    return pd.DataFrame(x).add_prefix("x").assign(date=dates, shop=np.arange(rows) % count), y + np.sin(days % 7)


TABLES: dict[str, Callable[[], tuple[Any, Any]]] = {
    "classes": lambda: many_classes(5000, 500),
    "columns": lambda: numbers(40, 100_000),
    "square": lambda: numbers(4000, 2000),
    "levels": lambda: levels(200_000, 20_000),
    "rows": lambda: numbers(1_000_000, 20),
    "dated": lambda: series(1_000_000, 1000),
}
DATED = {"time": "date", "series": "shop"}


def models(y: Any, roles: dict[str, str]) -> Iterator[tuple[str, Any, Any]]:
    """Yield each search, and the default one with each native learner, with a target that suits it."""
    has_classes = y.dtype.kind == "i"
    auto = FeatsmithClassifier if has_classes else FeatsmithRegressor
    for learner in ["linear", "lasso", "tree", "knn"] + ([] if has_classes else ["svr", "linear-svr"]):
        yield f"auto {learner}", auto(learner, **roles), y
    if roles:
        return
    yield "few", FEW(classification=has_classes), y
    yield "mfe", MFE(), y if has_classes else y > np.median(y)


def fit_delay(model: Any, x: Any, y: Any, how: str, moment: float) -> float:
    """Return the seconds from the stop to the end of `fit`. The clock starts with the engine, as for max_time."""
    timer, search, starts = threading.Timer(moment, os.kill, (os.getpid(), signal.SIGINT)), _featsmith.fit, []

    def timed_search(*arguments: Any) -> Any:
        starts.append(time.monotonic())
        if how == "Ctrl-C":
            timer.start()
        return search(*arguments)

    try:
        with mock.patch.object(_featsmith, "fit", timed_search):
            model.set_params(max_time=moment if how == "max_time" else None, random_state=0).fit(x, y)
        timer.cancel()
    except KeyboardInterrupt:
        pass
    return time.monotonic() - starts[0] - moment


def dask_delay(x: Any, y: Any, roles: dict[str, str], how: str, moment: float) -> float:
    """The same for the default fit to 20 partitions on Dask's threads, whose clock starts at once."""
    frame = dd.from_pandas(pd.DataFrame(x).rename(columns=str).assign(y=y), 20)
    model = FeatsmithRegressor(max_time=moment if how == "max_time" else None, random_state=0, **roles)
    timer, inputs = threading.Timer(moment, os.kill, (os.getpid(), signal.SIGINT)), frame[list(frame.columns[:-1])]
    start = time.monotonic()
    with contextlib.suppress(KeyboardInterrupt):
        if how == "Ctrl-C":
            timer.start()
        model.fit(inputs, frame.y)
        timer.cancel()
    return time.monotonic() - start - moment


def command_delay(arguments: list[Any], moment: float) -> float:
    """Return the seconds from SIGTERM to the end of the command, or 0 if it had ended."""
    line = [sys.executable, "-m", "featsmith", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        time.sleep(moment)
        start = time.monotonic()
        process.terminate()
    return time.monotonic() - start


def delays(x: Any, y: Any, moments: list[float] | None, threads: int) -> Iterator[tuple[str, str, float, float]]:
    """Yield what was stopped, how, when, and with what delay."""
    turns, roles = itertools.cycle(MOMENTS), DATED if "date" in getattr(x, "columns", []) else {}
    for (name, model, target), how in itertools.product(models(y, roles), ["max_time", "Ctrl-C"]):
        for moment in moments or [next(turns)]:
            yield name, how, moment, fit_delay(model.set_params(n_jobs=threads), x, target, how, moment)
    for how, moment in itertools.product(["max_time", "Ctrl-C"], (moments or MOMENTS) if len(y) >= 200_000 else []):
        yield "auto on Dask", how, moment, dask_delay(x, y, roles, how, moment)
    with tempfile.TemporaryDirectory() as folder:
        table, saved, out = (Path(folder, name) for name in ("table.csv", "model.json", "out.csv.gz"))
        pd.DataFrame(x[:300_000]).rename(columns=str).assign(y=y[:300_000]).to_csv(
            table, float_format="%.3f", index=False
        )
        task = "classification" if y.dtype.kind == "i" else "regression"
        fit = ["fit", table, "--target", "y", "--task", task, "--threads", threads, "--out", saved]
        fit += [word for role, column in roles.items() for word in (f"--{role}", column)]
        for moment in moments or MOMENTS:
            yield "command fit", "SIGTERM", moment, command_delay(fit, moment)
        if saved.exists():
            yield "command transform", "SIGTERM", 0.5, command_delay(["transform", saved, table, "--out", out], 0.5)


def main() -> None:
    parser = command_line(__doc__, reads_data=False)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--moments", nargs="+", type=float, help="seconds after which to stop")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    # A shell ignores Ctrl-C for its background jobs.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    rows = []
    for table in arguments.tables:
        for row in delays(*TABLES[table](), arguments.moments, arguments.threads):
            rows.append((table, *row))
            print("{:8} {:18} {:9} at {:4.1f} s: {:5.2f} s".format(*rows[-1]), file=sys.stderr)
    found = pd.DataFrame(rows, columns=["table", "model", "how", "moment", "delay"])
    show(found.pivot_table("delay", "table", "how", "max"), 2)


if __name__ == "__main__":
    main()
