"""Score the default search on a suite, beside a linear model and LightGBM on the same splits.

python benchmarks/suites.py DATA --suite real
python benchmarks/suites.py DATA --suite real --set max_features=10
"""

from __future__ import annotations

import json
import os
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from common import (
    SUITES,
    Store,
    command_line,
    encoder,
    folds_for,
    has_classes,
    show,
    split,
    timed,
    with_categories,
)
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline

from featsmith import FeatsmithClassifier, FeatsmithRegressor


def lightgbm(classes: bool) -> Any:
    """Return LightGBM at its defaults, on one thread."""
    return (LGBMClassifier if classes else LGBMRegressor)(n_jobs=1, verbose=-1)


def evaluate(model: Any, parts: list[Any]) -> dict[str, Any]:
    """Fit on the training part and score on the test part."""
    x_train, x_test, y_train, y_test = parts
    _, seconds = timed(lambda: model.fit(x_train, y_train))
    score, predicting = timed(lambda: model.score(x_test, y_test))
    result = {"score": score, "seconds": seconds, "seconds_predicting": predicting}
    if hasattr(model, "predict_proba"):
        result["log_loss"] = log_loss(y_test, model.predict_proba(x_test), labels=model.classes_)
    if hasattr(model, "features_"):
        result |= {
            "gap": model.validation_score_ - result["score"],
            "features": len(model.features_),
            "nodes": sum(feature.complexity for feature in model.features_),
            "cells": sum(len(table["cells"]) for feature in model.features_ for table in feature.tables),
        }
    return result


def peer(name: str, classes: bool, parts: list[Any]) -> dict[str, Any]:
    """Measure `linear` or `lightgbm` on the raw columns."""
    if name == "linear":
        return evaluate(make_pipeline(encoder(), LogisticRegression(max_iter=1000) if classes else LassoCV()), parts)
    both = with_categories(pd.concat(parts[:2]))
    return evaluate(lightgbm(classes), [both.loc[parts[0].index], both.loc[parts[1].index], *parts[2:]])


def run(data: Path, names: list[str], splits: int, settings: dict[str, Any], store: Store) -> pd.DataFrame:
    """Return one row for each set: the means over the splits, with the peers' scores beside them."""
    peers, rows = Store("peers"), []
    for name in names:
        classes = has_classes(name)
        for k in range(splits):
            parts, key = split(data, name, k), {"set": name, "split": k}
            estimator = FeatsmithClassifier if classes else FeatsmithRegressor
            model = estimator(**{"n_jobs": 1, "random_state": k} | folds_for(name) | settings)
            own = key | {"settings": settings, "recipe": os.environ.get("FEATSMITH_CONFIG", "")}
            row = store.get(own, partial(evaluate, model, parts))
            for other in ("lightgbm", "linear"):
                result = peers.get(key | {"peer": other}, partial(peer, other, classes, parts))
                row[other] = result["log_loss" if classes else "score"]
                row[f"times_{other}"] = row["seconds"] / result["seconds"]
            row["own"] = row["log_loss" if classes else "score"]
            rows.append(row)
    return pd.DataFrame(rows).drop(columns="split").groupby("set", sort=False).mean(numeric_only=True)


def summary(table: pd.DataFrame) -> dict[str, Any]:
    classes = "log_loss" in table
    leads = (table.own - table.lightgbm) * (-1 if classes else 1)
    return {
        "measure": "Log loss" if classes else "R²",
        "linear": table.linear.mean(),
        "LightGBM": table.lightgbm.mean(),
        "featsmith": table.own.mean(),
        "ahead of LightGBM on": f"{(leads > 0).sum()} of {len(table)}",
        "furthest behind on": f"`{leads.idxmin()}`" if leads.min() < 0 else "",
        "reported less test score": table.gap.mean(),
        "median features": table.features.median(),
        "time over LightGBM's": table.times_lightgbm.median(),
    }


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--suite", nargs="+", choices=SUITES, default=[suite for suite in SUITES if suite != "wide"])
    parser.add_argument("--only", nargs="+", metavar="SET", help="these sets instead of the suites")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--set", action="append", default=[], metavar="NAME=JSON", help="an estimator argument")
    parser.add_argument("--by-set", action="store_true", help="also print each set's figures")
    parser.add_argument("--run", default="suites", help="the name under which results are kept")
    args = parser.parse_args()
    suites = {"chosen": args.only} if args.only else {suite: SUITES[suite] for suite in args.suite}
    settings = {name: json.loads(value) for name, value in (pair.split("=", 1) for pair in args.set)}
    tables = {suite: run(args.data, names, args.splits, settings, Store(args.run)) for suite, names in suites.items()}
    if args.by_set:
        show(pd.concat(tables.values()))
    show(pd.DataFrame([{"suite": suite} | summary(table) for suite, table in tables.items()]))


if __name__ == "__main__":
    main()
