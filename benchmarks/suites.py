"""Score the default search on a suite, beside a linear model and LightGBM on the same splits.

python benchmarks/suites.py DATA --suite real
python benchmarks/suites.py DATA --suite real --set max_features=10
"""

from __future__ import annotations

import argparse
import json
import os
import re
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from common import SUITES, Store, encoder, folds_for, load, split, timed, with_categories
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline

from featsmith import FeatsmithClassifier, FeatsmithRegressor


def lightgbm(classes: bool) -> Any:
    """Return LightGBM at its defaults, on one thread."""
    return (LGBMClassifier if classes else LGBMRegressor)(n_jobs=1, verbose=-1)


def is_short(feature: Any) -> bool:
    """Tell whether a feature has at most four columns and, outside its curves and tables, three constants."""
    unquoted = re.sub(r'`[^`]*`|"[^"]*"', "", feature.formula)
    return len(feature.columns) <= 4 and len(re.findall(r"(?<![\w.^])\d[\d.e-]*", unquoted)) <= 3


def evaluate(model: Any, parts: list[Any]) -> dict[str, Any]:
    """Fit on the training part and score on the test part."""
    x_train, x_test, y_train, y_test = parts
    _, seconds = timed(lambda: model.fit(x_train, y_train))
    result = {"score": model.score(x_test, y_test), "seconds": seconds}
    if hasattr(model, "predict_proba"):
        result["log_loss"] = log_loss(y_test, model.predict_proba(x_test), labels=model.classes_)
    if hasattr(model, "features_"):
        result |= {
            "gap": model.validation_score_ - result["score"],
            "features": len(model.features_),
            "nodes": sum(feature.complexity for feature in model.features_),
            "cells": sum(len(table["cells"]) for feature in model.features_ for table in feature.tables),
            "short": sum(map(is_short, model.features_)),
            "two_sided": sum(any(len(table["columns"]) > 1 for table in one.tables) for one in model.features_),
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
        classes = name in SUITES["classification"] + SUITES["modern-classes"]
        for k in range(splits):
            parts, key = split(data, name, k), {"set": name, "split": k}
            estimator = FeatsmithClassifier if classes else FeatsmithRegressor
            model = estimator(**{"n_jobs": 1, "random_state": k} | folds_for(name) | settings)
            own = key | {"settings": settings, "recipe": os.environ.get("FEATSMITH_CONFIG", "")}
            row = store.get(own, partial(evaluate, model, parts))
            for other in ("lightgbm", "linear"):
                result = peers.get(key | {"peer": other}, partial(peer, other, classes, parts))
                row |= {other: result["score"]} | ({f"{other}_loss": result["log_loss"]} if classes else {})
            rows.append(row)
    return pd.DataFrame(rows).drop(columns="split").groupby("set", sort=False).mean(numeric_only=True)


def summary(table: pd.DataFrame) -> str:
    """Put the figures that the docs quote in one line."""
    lead = table.score - table.lightgbm
    loss = f"log loss {table.log_loss.mean():.4f} ({table.lightgbm_loss.mean():.4f}); " if "log_loss" in table else ""
    return (
        f"score {table.score.mean():.4f} (LightGBM {table.lightgbm.mean():.4f}, linear {table.linear.mean():.4f}); "
        f"{loss}ahead on {(lead > 0).sum()} of {len(table)}, worst {lead.min():+.3f}; "
        f"worst against linear {(table.score - table.linear).min():+.3f}; validation gap {table.gap.mean():+.3f}; "
        f"{table.short.sum() / table.features.sum():.1%} of features short; medians: {table.features.median():.1f} "
        f"features, {table.two_sided.median():.1f} of two sides, {table.seconds.median():.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with the data sets")
    parser.add_argument("--suite", choices=SUITES, default="real")
    parser.add_argument("--only", nargs="+", metavar="SET", help="these sets instead of a suite")
    parser.add_argument("--max-rows", type=int, help="leave out larger sets")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--set", action="append", default=[], metavar="NAME=JSON", help="an estimator argument")
    parser.add_argument("--run", default="suites", help="the name under which results are kept")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    names = args.only or SUITES[args.suite]
    names = [name for name in names if args.max_rows is None or len(load(args.data, name)[1]) <= args.max_rows]
    settings = {name: json.loads(value) for name, value in (pair.split("=", 1) for pair in args.set)}
    table = run(args.data, names, args.splits, settings, Store(args.run))
    print(table.rename(index=lambda name: name[:20]).round(3).to_string(), summary(table), sep="\n")


if __name__ == "__main__":
    main()
