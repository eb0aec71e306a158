"""Switch off one part of the default search at a time, and score the rest.

maturin develop --release --features featsmith/ablation
python benchmarks/ablation.py DATA
"""

from __future__ import annotations

import argparse
import json
import os
import warnings
from pathlib import Path
from typing import Any

from common import Store
from suites import run

SETS = ["housing", "522_pm10", "547_no2", "airfoil", "concrete", "enc", "627_fri_c2_500_10", "uball5d"]
# Changes to the search's constants, and to the estimator's arguments.
VARIANTS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "everything": ({}, {}),
    "quantities kept by gain": ({"lexicase": False}, {}),
    "no quantities": ({"generations": 0}, {}),
    "no surfaces": ({"pairs": 0, "interactions": False}, {}),
    "no swaps": ({"swaps": False}, {}),
    "no laws": ({"nearly_exact": 2}, {}),
    "the identity link": ({}, {"link": "identity"}),
    "closed forms only": ({}, {"operators": "smooth"}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with the data sets")
    parser.add_argument("--splits", type=int, default=3)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    store, scores = Store("ablation"), set()
    for name, (config, settings) in VARIANTS.items():
        os.environ["FEATSMITH_CONFIG"] = json.dumps(config)
        table = run(args.data, SETS, args.splits, settings, store)
        if table.score.mean() in scores:
            raise SystemExit(f"nothing changed: build with the ablation feature, and delete {store.path}")
        scores.add(table.score.mean())
        print(
            f"{name:34} R² {table.score.mean():.4f}  {table.features.mean():4.1f} lines  {table.seconds.mean():.2f} s"
        )


if __name__ == "__main__":
    main()
