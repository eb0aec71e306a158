"""Score the default search where columns matter only together, beside LightGBM and exhaustive MDR.

python benchmarks/interactions.py DATA
python benchmarks/interactions.py DATA --parts tables --seeds 5

The parts `gametes` and `rate` need the package scikit-mdr.
"""

from __future__ import annotations

from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import Store, command_line, load, run_example, show, split, timed
from concepts import random_tables
from sklearn.model_selection import train_test_split
from suites import lightgbm

from featsmith import FeatsmithClassifier, FeatsmithRegressor

# Each set with the order of its exhaustive MDR, where MDR can read it and finishes in seconds.
GAMETES = {
    "2way_20atts_h01": 2,
    "2way_20atts_h04": 2,
    "3way_20atts_h02": 3,
    "heterogeneity_50": 2,
    "heterogeneity_75": 2,
    "2way_1000atts_h04": None,
    "2way_20atts_missing": None,
    "2way_20atts_mixed": None,
    "2way_20atts_continuous_target": None,
}
LOGIC = [
    "monk1",
    "monk2",
    "monk3",
    "parity5_5",
    "mux6",
    "mux11",
    "mofn_3_7_10",
    "threeOf9",
    "xd6",
    "corral",
    "tic_tac_toe",
    "car",
]


def contest(parts: list[Any], seed: int, *, classes: bool = True) -> tuple[dict[str, Any], Any]:
    """Return the test scores of LightGBM and the default search, and the latter's model."""
    x_train, x_test, y_train, y_test = parts
    model = (FeatsmithClassifier if classes else FeatsmithRegressor)(random_state=seed, n_jobs=1)
    _, seconds = timed(lambda: model.fit(x_train, y_train))
    peer = lightgbm(classes).fit(np.asarray(x_train), y_train).score(np.asarray(x_test), y_test)
    scores = {"lightgbm": peer, "auto": model.score(x_test, y_test)}
    return scores | {"features": len(model.features_), "seconds": seconds}, model


def best_mdr(x: Any, y: Any, subsets: list[list[int]]) -> tuple[Any, list[int]]:
    """Fit scikit-mdr to each subset of columns, and return the one of the best training accuracy."""
    from mdr import MDRClassifier

    fits = [(MDRClassifier().fit(x[:, subset], y), subset) for subset in subsets]
    return max(fits, key=lambda fit: fit[0].score(x[:, fit[1]], y))


def gametes(folder: Path, name: str, k: int) -> dict[str, Any]:
    """Score one split. `named` is whether the top features, taken until they cover the true columns, read no other."""
    x_train, x_test, y_train, y_test = parts = split(folder, f"gametes_{name}", k)
    result, model = contest(parts, k, classes="continuous" not in name)
    truth, read = {column for column in x_train if not column.startswith("N")}, set()
    for feature in model.features_:
        read |= set() if read >= truth else set(feature.columns)
    if order := GAMETES[name]:
        subsets = list(map(list, combinations(range(x_train.shape[1]), order)))
        peer, subset = best_mdr(x_train.to_numpy(), y_train.to_numpy(), subsets)
        result["mdr"] = peer.score(x_test.to_numpy()[:, subset], y_test.to_numpy())
    return result | {"named": read == truth}


def logic(folder: Path, name: str, k: int) -> dict[str, Any]:
    """Score one split of a set without its repeated rows, which would fall on both sides."""
    x, y = load(folder, name)
    first = ~x.assign(target=y).duplicated()
    return contest(train_test_split(x[first], y[first], test_size=0.3, random_state=k), k)[0]


def tables(name: str, seed: int) -> dict[str, Any]:
    """Score one draw of three random tables."""
    join, subsets, rows = name.split()
    task = random_tables(seed, conjoined=join == "and", disjoint=subsets == "disjoint", rows=int(rows))
    majority = {"majority": max(task.y_test.mean(), 1 - task.y_test.mean())}
    return majority | contest([task.x_train, task.x_test, task.y_train, task.y_test], seed)[0]


def rate(folder: Path) -> None:
    """Time both pair scans on the training rows of the 1,000-column set, each on one thread."""
    x, _, y, _ = (part.to_numpy() for part in split(folder, "gametes_2way_1000atts_h04", 0))
    pairs = list(map(list, combinations(range(25), 2)))
    peer = len(pairs) / min(timed(lambda: best_mdr(x, y, pairs))[1] for _ in range(3))
    rows = "\n".join(" ".join(map(str, row)) for row in np.column_stack([x, y]).tolist())
    own = float(run_example("pair_scan", rows))
    print(f"At {len(x):,} rows, one thread scans {own:,.0f} pairs a second, and scikit-mdr {peer:,.0f}.")


def main() -> None:
    """Measure what the stores lack, and report."""
    parser = command_line(__doc__)
    parts = ["gametes", "logic", "tables", "rate"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seeds", type=int, default=20, help="draws of the random tables")
    arguments = parser.parse_args()
    drawn = [f"{join} {subsets}" for subsets in ("disjoint", "overlapping") for join in ("and", "or")]
    plans = {
        "gametes": (partial(gametes, arguments.data), list(GAMETES), 3),
        "logic": (partial(logic, arguments.data), LOGIC, 3),
        "tables": (tables, [f"{name} {rows}" for rows in (205, 410) for name in drawn], arguments.seeds),
    }
    for part in arguments.parts:
        if part == "rate":
            rate(arguments.data)
            continue
        (measure, names, repeats), store = plans[part], Store(f"interactions_{part}")
        records = [store.get({"set": n, "k": k}, partial(measure, n, k)) for n in names for k in range(repeats)]
        means = pd.DataFrame(records).drop(columns="k").groupby("set", sort=False).mean()
        show(means.drop(columns="seconds").rename(columns={"named": "share of fits that name the columns"}))


if __name__ == "__main__":
    main()
