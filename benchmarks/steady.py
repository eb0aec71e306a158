"""Fit two 80% subsamples of each set, and see how far the two models tell the same story.

python benchmarks/steady.py DATA

The figure is the share of importance that lies in features whose set of columns the other fit also has.
"""

from __future__ import annotations

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from common import SUITES, Store, folds_for, split

from featsmith import FeatsmithRegressor


def agreement(data: Path, name: str) -> dict[str, float]:
    """Return the mean of the shares in both directions."""
    x, _, y, _ = split(data, name, 0)
    fits = []
    for seed in range(2):
        rows = np.random.default_rng(seed).permutation(len(x))[: len(x) * 4 // 5]
        model = FeatsmithRegressor(n_jobs=1, random_state=seed, **folds_for(name))
        fits.append(model.fit(x.iloc[rows], np.asarray(y)[rows]).features_)
    shares = [
        sum(one.importance for one in own if any(set(one.columns) == set(other.columns) for other in others))
        for own, others in (fits, fits[::-1])
    ]
    return {"shared": float(np.mean(shares))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with the data sets")
    parser.add_argument("--run", default="steady", help="the name under which results are kept")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    store = Store(args.run)
    shares = {name: store.get({"set": name}, partial(agreement, args.data, name))["shared"] for name in SUITES["real"]}
    print(*(f"{name:35} {share:.2f}" for name, share in shares.items()), sep="\n")
    print(f"mean {np.mean(list(shares.values())):.3f}")


if __name__ == "__main__":
    main()
