"""Measure what featsmith adds to k-NN, SVR and the tree, on the real suite's sets under 10,000 rows.

python benchmarks/learners.py DATA

The rival is the same learner from scikit-learn on scaled raw columns; SVR also gets a scaled target.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import pandas as pd
from common import SUITES, Store, command_line, encoder, folds_for, load, show, split
from sklearn.compose import TransformedTargetRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from suites import evaluate

from featsmith import FeatsmithRegressor

RIVALS: dict[str, Any] = {
    "knn": KNeighborsRegressor(),
    "svr": TransformedTargetRegressor(SVR(), transformer=StandardScaler()),
    "tree": DecisionTreeRegressor(random_state=0),
}


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--learners", nargs="+", choices=RIVALS, default=list(RIVALS))
    parser.add_argument("--max-rows", type=int, default=9999)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--run", default="learners", help="the name under which results are kept")
    args = parser.parse_args()
    store, peers, rows = Store(args.run), Store("peers"), []
    for name in (name for name in SUITES["real"] if len(load(args.data, name)[1]) <= args.max_rows):
        for k in range(args.splits):
            parts = split(args.data, name, k)
            for learner in args.learners:
                key, rival = {"set": name, "split": k, "learner": learner}, RIVALS[learner]
                model = FeatsmithRegressor(learner, n_jobs=1, random_state=k, **folds_for(name))
                raw = peers.get(key, partial(evaluate, make_pipeline(encoder(), rival), parts))
                own = store.get(key, partial(evaluate, model, parts))
                rows.append(key | {"alone": raw["score"], "lifted": own["score"], "gain": own["score"] - raw["score"]})
    by_set = pd.DataFrame(rows).groupby(["learner", "set"]).mean().groupby("learner")
    figures = {
        "sets": by_set.size(),
        "alone": by_set.alone.mean(),
        "within featsmith": by_set.lifted.mean(),
        "least gain of a set": by_set.gain.min(),
    }
    show(pd.DataFrame(figures))


if __name__ == "__main__":
    main()
