"""Leave out one step or one part of the price of the default search at a time, and score the rest.

maturin develop --release --features featsmith/ablation
python benchmarks/ablation.py DATA
"""

from __future__ import annotations

import json
import os
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from common import Store, command_line, folds_for, show, split
from legible import cancelling_pairs, turns_of_curves
from suites import evaluate

from featsmith import FeatsmithClassifier, FeatsmithRegressor

NUMBERS = """housing concrete airfoil abalone 522_pm10 enc used_corolla west_roxbury house_sales motor_premium
    586_fri_c3_1000_25 627_fri_c2_500_10""".split()
CLASSES = """heloc coupon polish_bankruptcy credit_default fetal_health vehicle segment car monk2
    gametes_3way_20atts_h02""".split()

COUNTS = {"cells": "values", "turns": "turns", "cancelling": "cancelling pairs"}

# Changes to `Config` in search/auto/config.rs.
VARIANTS: dict[str, dict[str, Any]] = {
    "the concept": {"skipped_steps": ["Concept"]},
    "the folds' findings": {"skipped_steps": ["SimpleFindings", "CompoundFindings"]},
    "their votes in the price": {"usual_votes": 1},
    "single columns first": {"skipped_steps": ["Columns"]},
    "offers between classes": {"skipped_steps": ["Shared"]},
    "scans": {"skipped_steps": ["Scans"]},
    "rounds": {"skipped_steps": ["Rounds"]},
    "swaps": {"skipped_steps": ["Swaps"]},
    "merges": {"skipped_steps": ["Merges"]},
    "names": {"skipped_steps": ["Names"]},
    "detail": {"skipped_steps": ["Detail"]},
    "quantities": {"generations": 0},
    "lexicase survival": {"lexicase": False},
    "contrasts of kin": {"kin_contrasts": 0},
    "pairs": {"pairs": 0},
    "rules": {"rules": 0},
    "the price of reading": {"line": 0},
    "oddities": {"oddity_nats": 0, "oddity_lines": 0},
    "the margin of compounds": {"margin": 0},
    "the share of overlap": {"overlap": 0},
    "the lines of further columns": {"column_lines": 0},
    "the lines of a second side": {"surface_lines": 0},
    "the lines of many knots": {"fine_lines": 0},
    "the price of a surface's values": {"surface_value_lines": 0},
    "the price of a curve's values": {"curve_value_lines": 0, "curve_value_nats": 0.02},
    "the price of a turn": {"turn_lines": 0, "turn_nats": 0},
    "the price of naming a column": {"column_naming": 0},
    "the discount of alike names": {"alike_names": 1},
    "the price of a threshold": {"constant": 0},
    "further passes over the columns": {"column_passes": 1},
    "the promise of a candidate": {"promise": 0},
}


def measure(model: Any, parts: list[Any]) -> dict[str, Any]:
    """Fit and score the model, and count its turns and the pairs of features that cancel."""
    scores = evaluate(model, parts)
    return scores | {"turns": sum(turns_of_curves(model).values()), "cancelling": cancelling_pairs(model, parts[0])}


def results(data: Path, changes: dict[str, Any], splits: int, store: Store) -> pd.DataFrame:
    """Return a row for each set and split."""
    os.environ["FEATSMITH_CONFIG"] = json.dumps(changes)
    rows = []
    for name in NUMBERS + CLASSES:
        estimator = FeatsmithClassifier if name in CLASSES else FeatsmithRegressor
        for k in range(splits):
            model = estimator(n_jobs=1, random_state=k, **folds_for(name))
            key = {"set": name, "split": k, "changes": changes}
            rows.append(store.get(key, partial(measure, model, split(data, name, k))))
    return pd.DataFrame(rows).set_index(["set", "split"]).drop(columns="changes")


def with_error(differences: pd.Series[float]) -> str:
    return f"{differences.mean():+.4f} ± {differences.sem():.4f}"


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=VARIANTS, metavar="PART")
    args = parser.parse_args()
    store = Store("ablation")
    whole = results(args.data, {}, args.splits, store)
    if results(args.data, VARIANTS["rounds"], args.splits, store).score.equals(whole.score):
        raise SystemExit(f"nothing changes: build with the ablation feature, and delete {store.path}")
    numbers, classes = whole.score[NUMBERS].mean(), whole.log_loss[CLASSES].mean()
    print(f"The whole search has an R² of {numbers:.3f} and a log loss of {classes:.3f}.\n")
    rows = []
    for part in args.only or VARIANTS:
        without = results(args.data, VARIANTS[part], args.splits, store)
        change = without - whole
        scores = {"R²": with_error(change.score[NUMBERS]), "log loss": with_error(change.log_loss[CLASSES])}
        counts = {title: f"{without[name].sum() / whole[name].sum() - 1:+.0%}" for name, title in COUNTS.items()}
        rows.append({"without": part} | scores | {"features": f"{change.features.mean():+.1f}"} | counts)
    show(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
