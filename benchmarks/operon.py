"""Race the default search against Operon's 10-second run, on one thread, on sets of about 1,000 rows by 10 columns.

pip install pyoperon==0.6.2
python benchmarks/operon.py DATA
"""

from __future__ import annotations

import argparse
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import Store, split
from pyoperon.sklearn import SymbolicRegressor
from sklearn.preprocessing import StandardScaler
from suites import evaluate

from featsmith import FeatsmithRegressor

SETS = ["enh", "enc", "concrete", "airfoil", "1028_SWD", "wine_quality_red", "595_fri_c0_1000_10"]


def race(parts: list[Any], seed: int) -> dict[str, Any]:
    """Run both, one after the other. Operon runs by the wall clock, so the machine should be otherwise idle."""
    ours = evaluate(FeatsmithRegressor(n_jobs=1, random_state=seed), parts)
    scaler, center, spread = StandardScaler().fit(parts[0]), parts[2].mean(), parts[2].std()
    scaled = [np.asfortranarray(scaler.transform(x)) for x in parts[:2]]
    operon = SymbolicRegressor(
        allowed_symbols="add,sub,mul,aq,sin,tanh,square,exp,constant,variable",
        objectives=["r2", "length"],
        optimizer_iterations=3,
        population_size=500,
        generations=10**6,
        max_evaluations=10**9,
        max_time=10,
        # Its default criterion assumes noise of variance 1, and so picks a tiny model for a standardised target.
        model_selection_criterion="mean_squared_error",
        random_state=seed,
    )
    theirs = evaluate(operon, scaled + [np.array((y - center) / spread) for y in parts[2:]])
    return {
        "r2": ours["score"],
        "seconds": ours["seconds"],
        "operon_r2": theirs["score"],
        "operon_seconds": theirs["seconds"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with the data sets")
    parser.add_argument("--splits", type=int, default=1)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    store, keys = Store("operon"), [{"set": name, "split": k} for name in SETS for k in range(args.splits)]
    rows = [store.get(key, partial(race, split(args.data, key["set"], key["split"]), key["split"])) for key in keys]
    table = pd.DataFrame(rows).drop(columns="split").groupby("set", sort=False).mean()
    print(table.assign(times_faster=table.operon_seconds / table.seconds).round(3).to_string())


if __name__ == "__main__":
    main()
