"""The plots of `race.py`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd

NAMES = {
    "lightgbm": "LightGBM",
    "lightgbm_tuned": "LightGBM, tuned",
    "polynomial": "Polynomial Lasso",
    "operon": "Operon",
    "gplearn": "gplearn",
    "autofeat": "autofeat",
    "openfe": "OpenFE",
    "ebm_one_bag": "EBM, one bag",
    "ebm": "EBM",
}
BLUE = "#0072b2"


def panel(axis: Any, rows: pd.DataFrame, measure: str, swept: str) -> None:
    """Peers ran on different sets, so each point is measured against our default on that point's own sets."""
    default = rows[rows.effort == 1].set_index("set")
    rows = rows.assign(
        lead=rows.score - rows.set.map(default.score), ratio=rows[measure] / rows.set.map(default[measure])
    )
    own = (
        pd.concat([rows[rows.effort == 1].assign(max_features=40), rows[rows.effort != 1]])
        if swept != "effort"
        else rows
    )
    curve = own.groupby(swept).agg(x=("ratio", "median"), y=("lead", "mean"))
    axis.axhline(0, color="#cccccc", linewidth=0.8)
    axis.plot(curve.x, curve.y, "o-", color=BLUE, label=f"featsmith, by {swept}")
    for setting, point in curve.iloc[[0, -1]].iterrows():
        axis.annotate(
            f"{setting:g}", (point.x, point.y), xytext=(0, 6), textcoords="offset points", ha="center", color=BLUE
        )
    for (tool, name), marker, colour in zip(NAMES.items(), "sD^vP*X<>", plt.colormaps["tab10"].colors[1:], strict=True):
        if len(part := rows[rows.tool == tool]):
            axis.plot(part.ratio.median(), part.lead.mean(), marker, color=colour, markersize=9, label=name)
    axis.set_xscale("log")
    axis.set_yscale("symlog", linthresh=0.04, linscale=2)
    axis.set_ylim(2 * rows.groupby("tool").lead.mean().min(), 0.015)
    ticks = [tick for tick in (0.01, 0, -0.02, -0.04, -0.1, -0.3) if tick > axis.get_ylim()[0]]
    axis.set_yticks(ticks, [f"{tick:+g}" if tick else "0" for tick in ticks])
    axis.set_yticks([], minor=True)
    axis.xaxis.set_major_formatter("{x:g}×")
    axis.spines[["top", "right"]].set_visible(False)


def draw(table: pd.DataFrame, folder: Path) -> None:
    """Draw accuracy against time and against size, with the suites apart."""
    plots = [("time", "seconds", "effort", "CPU time"), ("size", "size", "max_features", "Nodes and table cells")]
    for name, measure, swept, label in plots:
        figure, axes = plt.subplots(1, 2, figsize=(11, 4.4), layout="constrained")
        for axis, (suite, rows) in zip(axes, table.groupby("suite"), strict=True):
            panel(axis, rows, measure, swept)
            axis.set(title=f"{suite.capitalize()} sets", xlabel=f"{label}, against our default")
        axes[0].set_ylabel("Mean test R², less that of our default")
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
        figure.savefig(folder / f"race-{name}.png", dpi=90)
