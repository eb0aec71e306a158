"""Measure what featsmith adds to boosted trees on the modern suites, against tuned LightGBM and CatBoost.

python benchmarks/lift.py DATA
python benchmarks/lift.py DATA --boosters catboost --max-rows 5000
"""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import race
from catboost import CatBoostClassifier, CatBoostRegressor
from common import (
    SUITES,
    Store,
    command_line,
    encoder,
    folds_for,
    has_classes,
    load,
    show,
    split,
    with_categories,
)
from courses import in_all
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from suites import evaluate, lightgbm
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier, XGBRegressor

from featsmith import FeatsmithClassifier, FeatsmithRegressor

MODERN = ["modern", "modern-classes"]
# The setting that docs/learners.md recommends.
PATIENT = {"max_iter": 1000, "learning_rate": 0.06, "max_features": 0.5, "early_stopping": True, "n_iter_no_change": 20}
TITLES = {
    "lightgbm": "LightGBM",
    "patient": "scikit-learn's, patient",
    "xgboost": "XGBoost",
    "catboost": "CatBoost",
}
SPLITS = {"lightgbm": 3, "patient": 3, "xgboost": 1, "catboost": 1}


def booster(tool: str, classes: bool) -> Any:
    if tool == "lightgbm":
        return lightgbm(classes)
    if tool == "patient":
        return (HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor)(**PATIENT, random_state=0)
    if tool == "xgboost":
        return (XGBClassifier if classes else XGBRegressor)(n_jobs=1)
    quiet = {"verbose": False, "allow_writing_files": False}
    return (CatBoostClassifier if classes else CatBoostRegressor)(thread_count=1, **quiet)


def measure(data: Path, name: str, k: int, tool: str) -> dict[str, Any]:
    """Fit the booster alone, and within featsmith. Alone, LightGBM reads categories, and the others indicators."""
    x, new, y, truth = split(data, name, k)
    classes = has_classes(name)
    if classes:
        # XGBoost wants them numbered.
        y, truth = (labels.map({label: n for n, label in enumerate(sorted(set(y)))}) for labels in (y, truth))
    if tool == "lightgbm":
        both = with_categories(pd.concat([x, new]))
        alone = evaluate(booster(tool, classes), [both[: len(x)], both[len(x) :], y, truth])
    else:
        alone = evaluate(make_pipeline(encoder(), booster(tool, classes)), [x, new, y, truth])
    estimator = FeatsmithClassifier if classes else FeatsmithRegressor
    model = estimator(booster(tool, classes), n_jobs=1, random_state=k, **folds_for(name))
    lifted = evaluate(model, [x, new, y, truth])
    score = "log_loss" if classes else "score"
    return {
        "alone": alone[score],
        "lifted": lifted[score],
        "gain": (lifted[score] - alone[score]) * (-1 if classes else 1),
        "share": model.learner_share_,
        "seconds": in_all(lifted)["seconds"],
        "seconds_alone": in_all(alone)["seconds"],
    }


def results(data: Path, tools: list[str], max_rows: float) -> pd.DataFrame:
    """Return a row for each booster, set and split."""
    rows = []
    for tool in tools:
        store = Store(f"lift-{tool}")
        for suite, name in [(one, name) for one in MODERN for name in SUITES[one]]:
            for k in range(SPLITS[tool] if len(load(data, name)[1]) <= max_rows else 0):
                key = {"suite": suite, "tool": tool, "set": name, "split": k}
                with threadpool_limits(1):
                    rows.append(store.get(key, partial(measure, data, name, k, tool)))
    return pd.DataFrame(rows)


def summary(rows: pd.DataFrame) -> dict[str, Any]:
    return {
        "splits": rows.split.nunique(),
        "alone": rows.alone.mean(),
        "within featsmith": rows.lifted.mean(),
        "least gain of a set": rows.groupby("set").gain.mean().min(),
        "its median share": rows.share.median(),
        "tuned LightGBM": rows.score_lightgbm_tuned.mean(),
        "CatBoost": rows.score_catboost.mean(),
        "time over its own": (rows.seconds / rows.seconds_alone).median(),
        "time over tuned LightGBM's": (rows.seconds / rows.seconds_lightgbm_tuned).median(),
    }


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--boosters", nargs="+", choices=TITLES, default=["lightgbm", "patient", "xgboost"])
    parser.add_argument("--max-rows", type=float, default=float("inf"), help="leave out larger sets")
    parser.add_argument("--by-set", action="store_true", help="print each set's figures, without the rivals")
    args = parser.parse_args()
    table = results(args.data, args.boosters, args.max_rows)
    if args.by_set:
        show(table.drop(columns="split").groupby(["tool", "set"], sort=False).mean(numeric_only=True))
        show(table.drop(columns="split").groupby(["tool", "suite"], sort=False).mean(numeric_only=True), 4)
        return
    rivals = race.results(args.data, MODERN, ["lightgbm_tuned", "catboost"])
    rivals = rivals.pivot(index=["set", "split"], columns="tool", values=["score", "seconds"])
    table = table.join(rivals.set_axis(rivals.columns.map("_".join), axis=1), on=["set", "split"])
    table = table.assign(measure=table.suite.map({"modern": "R²", "modern-classes": "Log loss"}))
    parts = table.assign(booster=table.tool.map(TITLES)).groupby(["measure", "booster"], sort=False)
    found = pd.DataFrame.from_dict({key: summary(rows) for key, rows in parts}, orient="index")
    show(found.rename_axis(["measure", "booster"]).sort_index(level=0, ascending=False, sort_remaining=False))


if __name__ == "__main__":
    main()
