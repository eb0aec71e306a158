"""The experiments of La Cava & Moore (2017), sections 2.2, 4 and 5, with the default search beside them.

python benchmarks/few_paper.py DATA --plots docs
python benchmarks/few_paper.py DATA --parts survival growth
"""

from __future__ import annotations

from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import Store, command_line, encoder, folds_for, split, timed
from few import PEERS, multiple
from few_paper_report import draw_problems, draw_survival, report_growth, report_problems, report_survival
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from threadpoolctl import threadpool_limits

from featsmith import FEW, FeatsmithRegressor

PROBLEMS = ["uball5d", "enc", "enh", "housing", "tower", "crime", "uji_long", "uji_lat"]
COLUMNS = ["raw", "poly", "few", "auto"]
SURVIVALS = ["epsilon_lexicase", "tournament"]


def plan(name: str, learner: str) -> tuple[int, int | None]:
    """Return the trials of a problem and learner, and the most training rows of one."""
    if name.startswith("uji"):
        return 6, {"svr": 600, "knn": 1000}.get(learner, 1500)
    if name in ("tower", "crime"):
        return 6, 700 if learner == "svr" or name == "crime" else None
    return 30 if learner == "lasso" else 10, None


def model(name: str, learner: str, column: str, seed: int) -> Any:
    """Return scikit-learn's learner on raw or polynomial columns, or a search around its native twin."""
    if column == "few":
        return FEW(ml=learner, population_size=f"{multiple(name)}x", n_jobs=1, random_state=seed, **folds_for(name))
    if column == "auto":
        return FeatsmithRegressor(learner, n_jobs=1, random_state=seed, **folds_for(name))
    expansion = [PolynomialFeatures(2, include_bias=False), StandardScaler()] if column == "poly" else []
    pipeline = make_pipeline(encoder(), *expansion, PEERS[learner]())
    return TransformedTargetRegressor(pipeline, transformer=StandardScaler())


def trial(data: Path, name: str, learner: str, column: str, k: int) -> dict[str, Any]:
    x, x_test, y, y_test = split(data, name, k)
    rows = plan(name, learner)[1]
    fitted, seconds = timed(lambda: model(name, learner, column, k).fit(x[:rows], y[:rows]))
    return {"score": fitted.score(x_test[:5000], y_test[:5000]), "seconds": seconds}


def problems(data: Path, columns: list[str], most_trials: int) -> pd.DataFrame:
    """Figure 4. UJI has no polynomial column, as in the paper."""
    rows = []
    for column in columns:
        store = Store(f"few_paper_{column}")
        for k, name, learner in product(range(most_trials), PROBLEMS, PEERS):
            trials, size = plan(name, learner)
            if k < trials and not (column == "poly" and name.startswith("uji")):
                key = {"set": name, "learner": learner, "column": column, "trial": k, "rows": size}
                rows.append(store.get(key, partial(trial, data, name, learner, column, k)))
    return pd.DataFrame(rows)


def survival(data: Path, trials: int) -> pd.DataFrame:
    """Figures 2 and 3, with the Lasso."""

    def measure(name: str, size: float, sel: str, k: int) -> dict[str, Any]:
        x, x_test, y, y_test = split(data, name, k)
        settings = {"population_size": f"{size}x", "sel": sel, "track_diversity": size == 3}
        fitted = FEW(**settings, n_jobs=1, random_state=k).fit(x, y)
        curve = [point["diversity"] for point in fitted.history_] if size == 3 else None
        return {"diversity": curve, "score": fitted.score(x_test, y_test)}

    store, cases = (
        Store("few_paper_survival"),
        product(["enc", "housing", "tower"], [0.5, 1, 2, 3, 4], SURVIVALS, range(trials)),
    )
    keys = [dict(zip(["set", "size", "sel", "trial"], case, strict=True)) for case in cases]
    return pd.DataFrame([store.get(key, partial(measure, *key.values())) for key in keys])


def growth() -> pd.DataFrame:
    """Section 2.2: the time of 100 generations as one of the rows, the columns and the population grows."""

    def measure(sel: str, rows: int, columns: int, population: int) -> dict[str, Any]:
        rng = np.random.default_rng(0)
        x = rng.uniform(1, 2, (rows, columns))
        y = x[:, 0] * x[:, 1] + np.sin(3 * x[:, 2]) + x[:, 3] / x[:, 4] + rng.normal(0, 0.1, rows)
        fits = [FEW(population_size=population, sel=sel, n_jobs=1, random_state=seed) for seed in range(3)]
        return {"seconds": float(np.median([timed(partial(fit.fit, x, y))[1] for fit in fits]))}

    store, base, records = Store("few_paper_growth"), {"rows": 2000, "columns": 10, "population": 40}, []
    for sel, varied, factor in product(SURVIVALS, base, [1, 2, 4, 8, 16]):
        key = {"sel": sel} | base | {varied: base[varied] * factor}
        records.append(store.get(key, partial(measure, **key)) | {"varied": varied, "factor": factor})
    return pd.DataFrame(records)


def main() -> None:
    parser = command_line(__doc__)
    parts = ["problems", "survival", "growth"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--columns", nargs="+", choices=COLUMNS, default=COLUMNS, help="only measure these")
    parser.add_argument("--trials", type=int, default=30, help="the most trials")
    parser.add_argument("--plots", type=Path, metavar="FOLDER", help="where to draw the plots")
    args = parser.parse_args()
    with threadpool_limits(1):
        if "problems" in args.parts:
            table = problems(args.data, args.columns, args.trials)
            if args.columns == COLUMNS:
                report_problems(table)
                if args.plots:
                    draw_problems(table, args.plots / "few-problems.png")
        if "survival" in args.parts:
            report_survival(table := survival(args.data, args.trials))
            if args.plots:
                draw_survival(table, args.plots / "few-survival.png")
        if "growth" in args.parts:
            report_growth(growth())


if __name__ == "__main__":
    main()
