"""Fit two 80% subsamples of each set, and see how far the two models tell the same story.

python benchmarks/steady.py DATA

The figure is the share of importance that lies in features whose set of columns the other fit also has.
"""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np
from common import SUITES, Store, command_line, folds_for, split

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
    parser = command_line(__doc__)
    parser.add_argument("--run", default="steady", help="the name under which results are kept")
    args = parser.parse_args()
    store = Store(args.run)
    shares = {name: store.get({"set": name}, partial(agreement, args.data, name))["shared"] for name in SUITES["real"]}
    least = min(shares, key=shares.__getitem__)
    print(f"The mean share is {np.mean(list(shares.values())):.0%}. The least is {shares[least]:.0%}, on `{least}`.")


if __name__ == "__main__":
    main()
