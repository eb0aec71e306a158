"""Measure time and peak memory on long and wide generated tables, on one machine and on Dask.

python benchmarks/scale.py rows columns
python benchmarks/scale.py stream cluster --folder /some/disk     # writes 5 GB there, and removes it
"""

from __future__ import annotations

import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import Store, command_line, show

from featsmith import FeatsmithRegressor

MB = 1e6


def table(rows: int, columns: int, seed: int = 0) -> tuple[Any, Any]:
    """Return uniform columns and a noisy target: Friedman's first function, a ratio, and a pure pair at the far end."""
    rng = np.random.default_rng(seed)
    x = rng.random((rows, columns))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]
    y += 3 * x[:, 5] / (x[:, 6] + 0.5) + 3.0 * ((x[:, -1] > 0.5) ^ (x[:, -2] > 0.5))
    return x, y + rng.normal(size=rows)


def frame(rows: int, seed: int) -> pd.DataFrame:
    x, y = table(rows, 30, seed)
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def memory(field: str, process: int | str = "self") -> float:
    """Return a Linux process's resident bytes: `VmRSS` now, or `VmHWM` at their peak."""
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return 1024.0 * next((int(line.split()[1]) for line in lines if line.startswith(field)), 0)


def in_own_process(job: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def fit(tool: str, rows: int, columns: int) -> dict[str, Any]:
    """Fit on every core. The peak includes the caller's own table, but not the interpreter and its imports."""
    # Dask's workers import this file too, and should not spend their memory on LightGBM.
    from lightgbm import LGBMRegressor

    warnings.simplefilter("ignore")
    before, (x, y) = memory("VmRSS"), table(rows, columns)
    model = (
        FeatsmithRegressor(random_state=0) if tool == "featsmith" else LGBMRegressor(verbose=-1, n_jobs=os.cpu_count())
    )
    start = time.perf_counter()
    model.fit(x, y)
    seconds, peak = time.perf_counter() - start, memory("VmHWM") - before
    score = model.score(*table(20_000, columns, seed=1))
    return {"seconds": seconds, "peak MB": peak / MB, "peak in `f64` tables": peak / (x.nbytes + y.nbytes), "R²": score}


def sweep(shapes: list[tuple[int, int]], _: Path) -> pd.DataFrame:
    store = Store("scale")
    keys = [
        {"tool": tool, "rows": rows, "columns": columns}
        for rows, columns in shapes
        for tool in ("featsmith", "lightgbm")
    ]
    return pd.DataFrame([store.get(key, partial(in_own_process, fit, *key.values())) for key in keys])


def stream(folder: Path) -> pd.DataFrame:
    """Run `featsmith predict` on a CSV file of 5 GB."""
    part, path = frame(100_000, 0), folder / "long.csv"
    FeatsmithRegressor(random_state=0).fit(part.drop(columns="y"), part.y).save(folder / "model.json")
    header, body = part.to_csv(index=False).encode().split(b"\n", 1)
    copies = -(-5 * 10**9 // len(body))
    with path.open("wb") as file:
        file.writelines([header + b"\n", *[body] * copies])
    start, peak = time.perf_counter(), 0.0
    with (folder / "out.csv").open("wb") as out:
        process = subprocess.Popen(
            [sys.executable, "-m", "featsmith", "predict", folder / "model.json", path], stdout=out
        )
        while process.poll() is None:
            peak = max(peak, memory("VmHWM", process.pid))
            time.sleep(0.05)
    seconds = time.perf_counter() - start
    with (folder / "out.csv").open("rb") as out:
        if process.returncode or sum(1 for _ in out) != 1 + copies * len(part):
            raise SystemExit("predict failed")
    return pd.DataFrame(
        [{"GB": path.stat().st_size / 1e9, "rows": copies * len(part), "seconds": seconds, "peak MB": peak / MB}]
    )


def cluster(folder: Path) -> pd.DataFrame:
    """Fit a Parquet data set of 1.4 GB on two workers of 650 MB, in random order, sorted, and with a worker killed."""
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    whole, test, rows = frame(5_600_000, 0), frame(100_000, 1), []

    def measure(name: str, data: Any) -> FeatsmithRegressor:
        start = time.perf_counter()
        model = FeatsmithRegressor(random_state=0).fit(data.drop(columns="y"), data.y)
        rows.append(
            {
                "fit": name,
                "seconds": time.perf_counter() - start,
                "R²": model.score(test.drop(columns="y"), test.y),
            }
        )
        return model

    measure("in memory", whole)
    for name, ordered in ("shuffled", whole), ("sorted", whole.sort_values("y")):
        (folder / name).mkdir()
        for part, start in enumerate(range(0, len(ordered), 50_000)):
            ordered.iloc[start : start + 50_000].to_parquet(folder / name / f"{part:03}.parquet", index=False)
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "memory_limit": "650MB",
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**settings) as workers, Client(workers) as client:
        calm = measure("on Dask", dd.read_parquet(folder / "shuffled"))
        seconds = rows[-1]["seconds"]
        measure("on Dask, sorted by the target", dd.read_parquet(folder / "sorted"))
        rows[-1]["peak MB of a worker"] = max(memory("VmHWM", pid) for pid in client.run(os.getpid).values()) / MB
        killer = threading.Timer(seconds / 2, os.kill, (next(iter(client.run(os.getpid).values())), 9))
        killer.start()
        rough = measure("on Dask, a worker killed", dd.read_parquet(folder / "shuffled"))
        rows[-1]["same model"] = rough.formula_ == calm.formula_ and not killer.is_alive()
    return pd.DataFrame(rows)


def main() -> None:
    studies = {
        "rows": partial(sweep, [(10**5, 30), (10**6, 30), (10**7, 30)]),
        "columns": partial(sweep, [(20_000, 30), (20_000, 300), (20_000, 3000)]),
        "stream": stream,
        "cluster": cluster,
    }
    parser = command_line(__doc__, reads_data=False)
    parser.add_argument("studies", nargs="+", choices=studies)
    parser.add_argument("--folder", type=Path, help="where to write the temporary files")
    args = parser.parse_args()
    for study in args.studies:
        with tempfile.TemporaryDirectory(dir=args.folder) as folder:
            show(studies[study](Path(folder)))


if __name__ == "__main__":
    main()
