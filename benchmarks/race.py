"""Race the default search against the learners that users would pick instead, on one thread and in CPU seconds.

python benchmarks/race.py DATA --plot docs/race.png
python benchmarks/race.py DATA --suites modern --tools featsmith lightgbm catboost
"""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import Store, command_line, show, timed
from courses import COURSES
from rivals import RIVALS
from threadpoolctl import threadpool_limits

TITLES = {
    "lightgbm": "LightGBM",
    "lightgbm_tuned": "LightGBM, tuned",
    "catboost": "CatBoost",
    "spline_glm": "Spline GLM",
    "ebm_one_bag": "EBM, one bag",
    "ebm": "EBM",
    "aplr": "APLR",
}
BOOSTERS = ["lightgbm", "lightgbm_tuned", "catboost"]
# The most training rows on which a slow rival runs.
MOST_ROWS = {"ebm_one_bag": 40_000, "aplr": 16_000, "ebm": 1100}


def splits_of(suite: str, tool: str) -> int:
    """Only the boosters run on every suite, and on more than one split."""
    if tool == "featsmith" or tool in BOOSTERS:
        return COURSES[suite].splits
    return int(suite in ("modern", "modern-classes") or (suite, tool) == ("glm", "spline_glm"))


def rival(data: Path, suite: str, name: str, k: int, tool: str) -> dict[str, Any]:
    """Measure a rival, unless it is too slow for the set."""
    heat = COURSES[suite].heat(data, name, k)
    if len(heat.task.y) > MOST_ROWS.get(tool, np.inf) or (tool == "aplr" and heat.task.power is None):
        return {"score": None, "seconds": None}
    predictions, seconds = timed(lambda: RIVALS[tool](heat.task))
    return {"score": heat.score(predictions), "seconds": seconds + heat.seconds}


def results(data: Path, suites: list[str], tools: list[str]) -> pd.DataFrame:
    """Return a row for each set, split and tool. The tools take turns, so that a busy machine slows them alike."""
    stores, rows = {tool: Store(f"race-{tool}") for tool in tools}, []
    for suite in suites:
        course = COURSES[suite]
        for name, k, tool in [(name, k, tool) for name in course.sets for k in range(course.splits) for tool in tools]:
            if k >= splits_of(suite, tool):
                continue
            job = partial(course.own, data, name, k)
            if tool != "featsmith":
                job = partial(rival, data, suite, name, k, tool)
            with threadpool_limits(1):
                rows.append(stores[tool].get({"suite": suite, "set": name, "split": k, "tool": tool}, job))
    return pd.DataFrame(rows).astype({"score": float, "seconds": float})


def duels(table: pd.DataFrame) -> pd.DataFrame:
    """Set featsmith beside each rival, on the sets and splits that the rival ran on."""
    ours = table[table.tool == "featsmith"].set_index(["set", "split"])[["score", "seconds"]].add_prefix("our_")
    both = table[table.tool != "featsmith"].dropna(subset="score").join(ours, on=["set", "split"])
    both["ratio"] = both.seconds / both.our_seconds
    modern = both[both.suite.str.startswith("modern")].assign(suite="both modern", score=np.nan, our_score=np.nan)
    return (
        pd.concat([both, modern])
        .groupby(["suite", "tool"], sort=False)
        .agg(
            sets=("set", "nunique"),
            splits=("split", "nunique"),
            score=("score", "mean"),
            our_score=("our_score", "mean"),
            ratio=("ratio", "median"),
        )
    )


def report(results: pd.DataFrame) -> None:
    headings = {"score": "its score", "our_score": "our score", "ratio": "its time over ours"}
    table = results.rename(columns=headings).rename(index=TITLES, level="tool").rename_axis(["suite", "rival"])
    table.insert(0, "measure", [COURSES[suite].measure if suite in COURSES else "" for suite, _ in table.index])
    show(table)


def draw(results: pd.DataFrame, path: Path) -> None:
    """Draw each rival's score and time against ours on the same sets."""
    import matplotlib.pyplot as plt

    suites = [suite for suite in COURSES if suite in results.index]
    rows = -(-len(suites) // 3)
    figure, grid = plt.subplots(rows, 3, figsize=(11, 3 * rows), sharex=True, layout="constrained", squeeze=False)
    for axis, suite in zip(grid.flat, suites, strict=False):
        axis.axhline(0, color="#cccccc", linewidth=0.8)
        axis.plot(1, 0, "*", color="black", markersize=14, label="featsmith")
        styles = zip(TITLES.items(), "osD^vPX", plt.colormaps["tab10"].colors, strict=False)
        for (tool, title), marker, colour in styles:
            if (suite, tool) in results.index:
                row = results.loc[(suite, tool)]
                axis.plot(row.ratio, row.score - row.our_score, marker, color=colour, markersize=8, label=title)
        if COURSES[suite].is_error:
            axis.invert_yaxis()
        axis.set_title(f"{suite}\n{COURSES[suite].measure}", fontsize="medium")
        axis.set(xscale="log", xlabel="CPU time, against ours", ylabel="Score, less ours")
        axis.tick_params(labelbottom=True)
        axis.xaxis.set_major_formatter("{x:g}×")
        axis.xaxis.set_minor_formatter("")
        axis.spines[["top", "right"]].set_visible(False)
    for axis in grid.flat[len(suites) :]:
        axis.set_visible(False)
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--suites", nargs="+", choices=COURSES, default=list(COURSES))
    parser.add_argument("--tools", nargs="+", choices=["featsmith", *TITLES], default=["featsmith", *TITLES])
    parser.add_argument("--plot", type=Path, metavar="FILE", help="where to draw the results")
    parser.add_argument("--by-set", action="store_true", help="also print each set's scores and seconds")
    args = parser.parse_args()
    table = results(args.data, args.suites, args.tools)
    if args.by_set:
        for measure in ("score", "seconds"):
            show(table.pivot_table(measure, "set", "tool", sort=False))
    if "featsmith" in args.tools and len(args.tools) > 1:
        report(duels(table))
        if args.plot:
            draw(duels(table), args.plot)


if __name__ == "__main__":
    main()
