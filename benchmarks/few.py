"""Measure FEW on the data sets of its paper.

python benchmarks/few.py DATA accuracy             # with the Lasso, against its targets
python benchmarks/few.py DATA speed                # against scikit-learn's LassoLarsCV
"""

from __future__ import annotations

from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import Store, command_line, folds_for, show, split, timed
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LassoLarsCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR, LinearSVR
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from featsmith import FEW

# The least median test R². On crime, where features add nothing, it is the raw Lasso's less `CRIME_SLACK`.
TARGETS = {"uball5d": 0.77, "enh": 0.975, "enc": 0.94, "housing": 0.84, "tower": 0.93, "crime": None}
CRIME_SLACK = 0.015
SPLITS = 3
PEERS = {
    "lasso": LassoLarsCV,
    "linear-svr": partial(LinearSVR, random_state=0),
    "svr": SVR,
    "knn": KNeighborsRegressor,
    "tree": partial(DecisionTreeRegressor, random_state=0),
}


def multiple(name: str) -> float:
    """Return the paper's population size, as a multiple of the column count."""
    return 0.5 if name in ("crime", "uji_long", "uji_lat") else 3


def few(name: str, **settings: Any) -> FEW:
    """Return FEW as the paper sets it, on one thread."""
    return FEW(population_size=f"{multiple(name)}x", n_jobs=1, **folds_for(name), **settings)


def evaluate(data: Path, name: str, k: int, settings: dict[str, Any]) -> dict[str, Any]:
    """Fit FEW to one split."""
    x_train, x_test, y_train, y_test = split(data, name, k)
    model, seconds = timed(lambda: few(name, **settings).fit(x_train, y_train))
    result = {"test": model.score(x_test, y_test), "validation": model.validation_score_}
    return result | {"features": len(model.features_), "seconds": seconds}


def medians(data: Path, name: str, seeds: int, **settings: Any) -> dict[str, Any]:
    """Return FEW's medians over the splits and seeds."""
    store, runs = Store("few"), []
    for k, seed in product(range(SPLITS), range(seeds)):
        own = settings | {"random_state": seed}
        runs.append(store.get({"set": name, "split": k, "settings": own}, partial(evaluate, data, name, k, own)))
    return dict(pd.DataFrame(runs).drop(columns="split").median(numeric_only=True))


def raw_score(data: Path, name: str, learner: str) -> float:
    """Return the median test R² of scikit-learn's learner, on standardised columns and a standardised target."""
    scores = []
    for k in range(SPLITS):
        x_train, x_test, y_train, y_test = split(data, name, k)
        model = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), PEERS[learner]())
        center, spread = y_train.mean(), y_train.std(ddof=0)
        scores.append(model.fit(x_train, (y_train - center) / spread).score(x_test, (y_test - center) / spread))
    return float(np.median(scores))


def accuracy(data: Path, name: str, seeds: int) -> dict[str, Any]:
    """Compare FEW with the raw Lasso and with its target."""
    raw, result = raw_score(data, name, "lasso"), medians(data, name, seeds)
    target = TARGETS[name] or raw - CRIME_SLACK
    return {"raw": raw} | result | {"target": target, "met": result["test"] >= target}


def speed(data: Path, name: str, seeds: int) -> dict[str, Any]:
    """Time whole fits against 101 LassoLarsCV fits to a matrix of the population's size, in turns."""
    x, _, y, _ = split(data, name, 0)
    raw = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit_transform(x)
    size, rng = round(multiple(name) * raw.shape[1]), np.random.default_rng(0)
    products = raw[:, rng.integers(raw.shape[1], size=size)] * raw[:, rng.integers(raw.shape[1], size=size)]
    matrix, target = np.hstack([raw, products])[:, :size], y.to_numpy()
    ours, theirs = [], []
    for seed in range(seeds):
        ours.append(timed(partial(few(name, random_state=seed).fit, x, y))[1])
        theirs.extend(timed(partial(LassoLarsCV().fit, matrix, target))[1] for _ in range(4))
    own, peer = np.median(ours), 101 * np.median(theirs)
    return {"population": size, "FEW seconds": own, "LassoLarsCV seconds": peer, "times faster": peer / own}


def main() -> None:
    studies = {study.__name__: study for study in (accuracy, speed)}
    parser = command_line(__doc__)
    parser.add_argument("study", choices=studies, nargs="?", default="accuracy")
    parser.add_argument("--only", nargs="+", choices=TARGETS, default=list(TARGETS), metavar="SET")
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    with threadpool_limits(1):
        rows = {name: studies[args.study](args.data, name, args.seeds) for name in args.only}
    show(pd.DataFrame.from_dict(rows, orient="index").rename_axis("set"))


if __name__ == "__main__":
    main()
