"""The tables, tests and figures of `few_paper.py`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from common import show
from scipy import stats

PAIRS = [("few", "raw"), ("poly", "raw"), ("few", "poly"), ("auto", "raw"), ("auto", "few")]
COLOURS = {"raw": "#8a8a8a", "poly": "#e69f00", "few": "#009e73", "auto": "#0072b2"}


def holm(p: list[float]) -> list[float]:
    """Return Holm's adjusted p-values."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(np.array(p)[order] * np.arange(len(p), 0, -1))
    return list(adjusted.clip(max=1))


def rank_sum_tests(table: pd.DataFrame) -> pd.DataFrame:
    """Table 2: two-sided rank-sum tests, corrected within each problem and learner."""
    rows = []
    for (name, learner), cell in table.groupby(["set", "learner"], sort=False):
        scores = {column: part.score for column, part in cell.groupby("column")}
        pairs = [pair for pair in PAIRS if set(pair) <= set(scores)]
        tests = [stats.mannwhitneyu(scores[a], scores[b]) for a, b in pairs]
        for (a, b), test, p in zip(
            pairs, tests, holm([np.nan_to_num(test.pvalue, nan=1) for test in tests]), strict=True
        ):
            sign = np.sign(test.statistic - len(scores[a]) * len(scores[b]) / 2) * (p < 0.05)
            rows.append({"set": name, "learner": learner, "pair": f"{a} - {b}", "p": p, "sign": int(sign)})
    return pd.DataFrame(rows)


def mean_ranks(table: pd.DataFrame) -> pd.DataFrame:
    """Each learner and column's rank, 1 being best, averaged over the problems but UJI, in each common trial."""
    table = table[~table.set.str.startswith("uji")]
    table = table[table.trial <= table.groupby(["set", "learner"]).trial.max().min()]
    ranked = table.assign(rank=table.groupby(["set", "trial"]).score.rank(ascending=False))
    return ranked.groupby(["learner", "column", "trial"], sort=False)["rank"].mean().reset_index()


def anova(ranks: pd.DataFrame) -> dict[str, float]:
    """Return the p-value of each factor in a balanced two-way analysis of variance without interaction."""
    effects = {by: ranks.groupby(by)["rank"].transform("mean") - ranks["rank"].mean() for by in ("learner", "column")}
    freedom = {by: ranks[by].nunique() - 1 for by in effects}
    left = len(ranks) - 1 - sum(freedom.values())
    noise = ((ranks["rank"] - ranks["rank"].mean() - sum(effects.values())) ** 2).sum() / left
    return {by: stats.f.sf((effects[by] ** 2).sum() / freedom[by] / noise, freedom[by], left) for by in effects}


def report_problems(table: pd.DataFrame) -> None:
    """Print the paper's tables 2 and 3."""
    tests = rank_sum_tests(table)
    by_pair = tests.groupby(["pair", "learner"], sort=False).sign
    show(by_pair.agg(lambda signs: f"+{(signs > 0).sum()} −{(signs < 0).sum()} of {len(signs)}").unstack())
    ranks = mean_ranks(table[table.column != "auto"])
    show(ranks.pivot_table("rank", "column", "learner", sort=False).rename_axis("mean rank"))
    chances = anova(ranks)
    print(f"By ANOVA, p is {chances['learner']:.0e} for the learner and {chances['column']:.0e} for the columns.\n")
    with_auto = tukey_tests(mean_ranks(table))
    show(pd.concat([tukey_tests(ranks), with_auto[with_auto.pair.str.startswith("auto")]]), 2)


def tukey_tests(ranks: pd.DataFrame) -> pd.DataFrame:
    groups = {column: rows["rank"] for column, rows in ranks.groupby("column")}
    tukey, names = stats.tukey_hsd(*groups.values()), list(groups)
    low, high = tukey.confidence_interval()
    rows = []
    for a, b in (pair for pair in PAIRS if set(pair) <= set(names)):
        at = names.index(a), names.index(b)
        interval = f"{low[at]:.2f} to {high[at]:.2f}"
        figures = {"difference in rank": f"{tukey.statistic[at]:.2f}", "95% interval": interval}
        rows.append({"pair": f"{a} - {b}"} | figures | {"p": f"{tukey.pvalue[at]:.4f}"})
    return pd.DataFrame(rows)


def report_survival(table: pd.DataFrame) -> None:
    """Compare the two kinds of survival in a population of three times the columns."""
    rows = []
    for name, trials in table[table["size"] == 3].groupby("set"):
        by_survival = dict(list(trials.groupby("sel")))
        row = {"set": name, "p": stats.mannwhitneyu(*(part.score for part in by_survival.values())).pvalue}
        for survival, part in by_survival.items():
            row[f"R², {survival}"] = part.score.median()
            row[f"last diversity, {survival}"] = np.median([curve[-1] for curve in part.diversity])
        rows.append(row)
    show(pd.DataFrame(rows))


def report_growth(table: pd.DataFrame) -> None:
    """Print the power of each size by which the time grows."""
    seconds = table.pivot_table("seconds", ["sel", "varied"], "factor")
    slopes = np.polyfit(np.log(seconds.columns.to_numpy(float)), np.log(seconds.to_numpy().T), 1)[0]
    show(pd.Series(slopes, seconds.index).unstack().rename_axis("survival"), 2)


def boxes(axis: Any, groups: list[Any], positions: Any, colour: str, width: float, label: str) -> None:
    lines = {"color": colour}
    drawn = axis.boxplot(
        groups,
        positions=positions,
        widths=width,
        showfliers=False,
        patch_artist=True,
        manage_ticks=False,
        boxprops={"facecolor": colour, "edgecolor": colour, "alpha": 0.6},
        medianprops=lines,
        whiskerprops=lines,
        capprops=lines,
    )
    drawn["boxes"][0].set_label(label)


def draw_problems(table: pd.DataFrame, path: Path) -> None:
    """Figure 4."""
    figure, axes = plt.subplots(3, 3, figsize=(12, 8), layout="constrained")
    learners = list(table.learner.unique())
    panels = [
        *table.groupby("set", sort=False),
        ("mean rank (lower is better)", mean_ranks(table).rename(columns={"rank": "score"})),
    ]
    for axis, (name, rows) in zip(axes.flat, panels, strict=True):
        for shift, (column, colour) in enumerate(COLOURS.items()):
            if len(part := rows[rows.column == column]):
                groups = [part.score[part.learner == learner].clip(lower=-0.1) for learner in learners]
                boxes(axis, groups, np.arange(len(learners)) + 0.2 * shift - 0.3, colour, 0.17, column)
        axis.set(title=name, xticks=range(len(learners)), xticklabels=learners)
    figure.supylabel("Test R², floored at -0.1")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=80)


def draw_survival(table: pd.DataFrame, path: Path) -> None:
    """Figures 2 and 3."""
    figure, axes = plt.subplots(2, 3, figsize=(12, 6), layout="constrained")
    for (top, bottom), (name, rows) in zip(axes.T, table.groupby("set"), strict=True):
        sizes = sorted(rows["size"].unique())
        for shift, (sel, part), colour in zip((-0.18, 0.18), rows.groupby("sel"), ("#0072b2", "#e69f00"), strict=True):
            boxes(
                top,
                [part.score[part["size"] == size] for size in sizes],
                np.arange(len(sizes)) + shift,
                colour,
                0.3,
                sel,
            )
            bottom.plot(pd.DataFrame(list(part.diversity.dropna())).median(), color=colour)
        top.set(title=name, xticks=range(len(sizes)), xticklabels=[f"{size:g}x" for size in sizes], xlabel="Population")
        bottom.set(xlabel="Generation", ylim=(0, 1))
    axes[0, 0].set_ylabel("Test R²")
    axes[1, 0].set_ylabel("Median diversity at 3x")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(path, dpi=80)
