"""Measure what the features add to learners that are not linear, by default on the real suite's sets under 10,000 rows.

python benchmarks/learners.py DATA
python benchmarks/learners.py DATA --suite modern --learners lightgbm --max-rows 100000 --splits 1

The rival is the same learner from scikit-learn or LightGBM on scaled raw columns; SVR also gets a scaled target.
"""

from __future__ import annotations

import argparse
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from common import SUITES, Store, encoder, folds_for, load, split
from sklearn.compose import TransformedTargetRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from suites import evaluate, lightgbm

from featsmith import FeatsmithRegressor

RIVALS: dict[str, Any] = {
    "knn": KNeighborsRegressor(),
    "svr": TransformedTargetRegressor(SVR(), transformer=StandardScaler()),
    "tree": DecisionTreeRegressor(random_state=0),
    "lightgbm": lightgbm(classes=False),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with the data sets")
    parser.add_argument("--learners", nargs="+", choices=RIVALS, default=list(RIVALS))
    parser.add_argument("--suite", choices=["real", "modern"], default="real")
    parser.add_argument("--max-rows", type=int, default=9999)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--run", default="learners", help="the name under which results are kept")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    store, peers, rows = Store(args.run), Store("peers"), []
    for name in (name for name in SUITES[args.suite] if len(load(args.data, name)[1]) <= args.max_rows):
        for k in range(args.splits):
            parts = split(args.data, name, k)
            for learner in args.learners:
                key, rival = {"set": name, "split": k, "learner": learner}, RIVALS[learner]
                estimator = rival if learner == "lightgbm" else learner
                model = FeatsmithRegressor(estimator, n_jobs=1, random_state=k, **folds_for(name))
                raw = peers.get(key, partial(evaluate, make_pipeline(encoder(), rival), parts))
                own = store.get(key, partial(evaluate, model, parts))
                rows.append(key | {"gain": own["score"] - raw["score"], "features": own["features"]})
    table = pd.DataFrame(rows).pivot_table(["gain", "features"], "set", "learner", sort=False)
    print(pd.concat([table, table.agg(["mean", "median", "min"])]).round(3).to_string())


if __name__ == "__main__":
    main()
