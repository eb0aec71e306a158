"""Leave out one step or one part of the price of the default search at a time, and score the rest.

maturin develop --release --features featsmith/ablation
python benchmarks/ablation.py DATA
"""

from __future__ import annotations

import argparse
import json
import os
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from common import Store, folds_for, split
from suites import evaluate

from featsmith import FeatsmithClassifier, FeatsmithRegressor

NUMBERS = """housing concrete airfoil abalone 522_pm10 enc used_corolla west_roxbury house_sales motor_premium
    586_fri_c3_1000_25 627_fri_c2_500_10""".split()
CLASSES = """heloc coupon polish_bankruptcy credit_default fetal_health vehicle segment car monk2
    gametes_3way_20atts_h02""".split()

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
    "pairs": {"pairs": 0},
    "rules": {"rules": 0},
    "the price of reading": {"line": 0},
    "oddities": {"oddity_nats": 0, "oddity_lines": 0},
    "the margin of compounds": {"margin": 0},
    "the lines of further columns": {"column_lines": 0},
    "the lines of a second side": {"surface_lines": 0},
    "the lines of many knots": {"fine_lines": 0},
    "the lines of many levels": {"levels_in_a_picture": 1e9},
    "the price of naming a column": {"column_naming": 0},
    "the discount of alike names": {"alike_names": 1},
    "the price of a threshold": {"constant": 0},
    "the limit on fine surfaces": {"rows_per_coefficient": 0},
    "further passes over the columns": {"column_passes": 1},
    "the promise of a candidate": {"promise": 0},
}


def results(data: Path, changes: dict[str, Any], splits: int, store: Store) -> pd.DataFrame:
    """Return a row for each set and split."""
    os.environ["FEATSMITH_CONFIG"] = json.dumps(changes)
    rows = []
    for name in NUMBERS + CLASSES:
        estimator = FeatsmithClassifier if name in CLASSES else FeatsmithRegressor
        for k in range(splits):
            model = estimator(n_jobs=1, random_state=k, **folds_for(name))
            key = {"set": name, "split": k, "changes": changes}
            rows.append(store.get(key, partial(evaluate, model, split(data, name, k))))
    return pd.DataFrame(rows).set_index(["set", "split"]).drop(columns="changes")


def with_error(differences: pd.Series[float]) -> str:
    return f"{differences.mean():+.4f} ± {differences.sem():.4f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with the data sets")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=VARIANTS, metavar="PART")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    store = Store("ablation")
    whole = results(args.data, {}, args.splits, store)
    if results(args.data, VARIANTS["rounds"], args.splits, store).score.equals(whole.score):
        raise SystemExit(f"nothing changes: build with the ablation feature, and delete {store.path}")
    print(f"R² {whole.score[NUMBERS].mean():.4f}, log loss {whole.log_loss[CLASSES].mean():.4f}")
    print("| Without | R² | Log loss | Features | Values |")
    for part in args.only or VARIANTS:
        without = results(args.data, VARIANTS[part], args.splits, store)
        change = without - whole
        scores = f"{with_error(change.score[NUMBERS])} | {with_error(change.log_loss[CLASSES])}"
        values = without.cells.sum() / whole.cells.sum() - 1
        print(f"| {part} | {scores} | {change.features.mean():+.1f} | {values:+.0%} |", flush=True)


if __name__ == "__main__":
    main()
