"""Race the default search against the learners that users would pick instead, on one thread and in CPU seconds.

python benchmarks/race.py DATA --plot docs/race.png
python benchmarks/race.py DATA --suites modern --tools featsmith lightgbm catboost
"""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import history
import losses
import numpy as np
import pandas as pd
from common import SUITES, Store, folds_for, split, timed
from rivals import RIVALS, Task
from sklearn.metrics import d2_tweedie_score, log_loss, r2_score
from suites import evaluate
from threadpoolctl import threadpool_limits

from featsmith import FeatsmithClassifier, FeatsmithRegressor

SETS = {
    "modern": SUITES["modern"],
    "modern-classes": SUITES["modern-classes"],
    "glm": list(losses.GLM),
    "history": list(history.SETS),
}
MEASURES = {
    "modern": "R²",
    "modern-classes": "Log loss",
    "glm": "Deviance explained",
    "history": "Relative absolute error",
}
TITLES = {
    "lightgbm": "LightGBM",
    "lightgbm_tuned": "LightGBM, tuned",
    "catboost": "CatBoost",
    "ebm_one_bag": "EBM, one bag",
    "ebm": "EBM",
    "aplr": "APLR",
    "spline_glm": "Spline GLM",
}
# The most training rows on which a slow rival runs.
MOST_ROWS = {"ebm_one_bag": 40_000, "aplr": 16_000, "ebm": 1100}
# This had not finished after seven minutes.
TOO_SLOW = ("ebm_one_bag", "beijing_pm25")


def own(data: Path, suite: str, name: str) -> dict[str, Any]:
    """Measure featsmith. It gets the raw rows of a dated set, and the exposure as such."""
    if suite == "history":
        rows = history.Dated(data, name)
        result = rows.own(0)
        return result | {"score": result["score"] / rows.error(rows.by_series.shift(rows.steps)[rows.is_tested])}
    if suite == "glm":
        result = losses.deviance(data, name, 0)
        return result | {"score": result["d2"]}
    estimator = FeatsmithRegressor if suite == "modern" else FeatsmithClassifier
    result = evaluate(estimator(n_jobs=1, random_state=0, **folds_for(name)), split(data, name, 0))
    return result | {"score": result.get("log_loss", result["score"])}


def task_of(data: Path, suite: str, name: str) -> tuple[Task, Callable[[Any], float]]:
    """Return a set as the rivals get it, and what scores their predictions."""
    if suite == "history":
        rows = history.Dated(data, name)
        # Series of different size are divided by their recent mean.
        table, level = rows.hand_made(is_scaled=rows.series is not None)
        train, test = rows.is_early & (rows.y / level).notna(), rows.is_tested
        naive = rows.error(rows.by_series.shift(rows.steps)[test])
        return Task(
            table[train], (rows.y / level)[train], table[test], 0
        ), lambda own: rows.error(own * level[test]) / naive
    x, new, y, truth = split(data, name, 0)
    if suite == "modern":
        return Task(x, y, new, 0), partial(r2_score, truth)
    if suite == "modern-classes":
        return Task(x, y, new, None), partial(log_loss, truth)
    _, power, exposure = losses.GLM[name]
    weights, later = (rows.pop(exposure) if exposure else pd.Series(1.0, rows.index) for rows in (x, new))
    score = partial(d2_tweedie_score, truth / later, sample_weight=later, power=power)
    return Task(x, y / weights, new, power, weights), score


def rival(data: Path, suite: str, name: str, tool: str) -> dict[str, Any]:
    """Measure a rival, unless it is too slow for the set."""
    task, score = task_of(data, suite, name)
    is_slow = len(task.y) > MOST_ROWS.get(tool, np.inf) or (tool, name) == TOO_SLOW
    if is_slow or (tool == "aplr" and task.power is None):
        return {"score": None, "seconds": None}
    predictions, seconds = timed(lambda: RIVALS[tool](task))
    return {"score": score(predictions), "seconds": seconds}


def duels(table: pd.DataFrame) -> pd.DataFrame:
    """Set featsmith beside each rival, on the sets that the rival ran on."""
    ours = table[table.tool == "featsmith"].set_index("set")[["score", "seconds", "features"]].add_prefix("our_")
    both = table[table.tool != "featsmith"].dropna(subset="score").join(ours, on="set")
    both["ratio"] = both.seconds / both.our_seconds
    modern = both[both.suite.str.startswith("modern")].assign(suite="both modern", score=np.nan, our_score=np.nan)
    return (
        pd.concat([both, modern])
        .groupby(["suite", "tool"], sort=False)
        .agg(
            sets=("set", "size"),
            score=("score", "mean"),
            our_score=("our_score", "mean"),
            seconds=("seconds", "median"),
            times_our_time=("ratio", "median"),
            our_features=("our_features", "median"),
        )
    )


def draw(results: pd.DataFrame, path: Path) -> None:
    """Draw each rival's score and time against ours on the same sets."""
    import matplotlib.pyplot as plt

    suites = [suite for suite in SETS if suite in results.index]
    figure, axes = plt.subplots(
        1, len(suites), figsize=(3.1 * len(suites) + 1.5, 3.6), layout="constrained", squeeze=False
    )
    for axis, suite in zip(axes[0], suites, strict=True):
        axis.axhline(0, color="#cccccc", linewidth=0.8)
        axis.plot(1, 0, "*", color="black", markersize=14, label="featsmith")
        for (tool, title), marker, colour in zip(
            TITLES.items(), "osD^vPX", plt.colormaps["tab10"].colors, strict=False
        ):
            if (suite, tool) in results.index:
                row = results.loc[(suite, tool)]
                axis.plot(
                    row.times_our_time, row.score - row.our_score, marker, color=colour, markersize=8, label=title
                )
        if suite in ("modern-classes", "history"):
            axis.invert_yaxis()
        axis.set(xscale="log", title=suite, xlabel="CPU time, against ours", ylabel=f"{MEASURES[suite]}, less ours")
        axis.xaxis.set_major_formatter("{x:g}×")
        axis.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with the data sets")
    parser.add_argument("--suites", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--tools", nargs="+", choices=["featsmith", *RIVALS], default=["featsmith", *RIVALS])
    parser.add_argument("--plot", type=Path, metavar="FILE", help="where to draw the results")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    stores, rows = {tool: Store(f"race-{tool}") for tool in args.tools}, []
    with threadpool_limits(1):
        for suite, name in [(one, name) for one in args.suites for name in SETS[one]]:
            for tool, store in stores.items():
                job = (
                    partial(own, args.data, suite, name)
                    if tool == "featsmith"
                    else partial(rival, args.data, suite, name, tool)
                )
                rows.append(store.get({"suite": suite, "set": name, "tool": tool}, job))
    table = pd.DataFrame(rows).astype({"score": float, "seconds": float})
    for measure in ("score", "seconds"):
        print(table.pivot_table(measure, "set", "tool", sort=False).round(3).to_string(), end="\n\n")
    if "featsmith" in args.tools and len(args.tools) > 1:
        print(duels(table).round(3).to_string())
        if args.plot:
            draw(duels(table), args.plot)


if __name__ == "__main__":
    main()
