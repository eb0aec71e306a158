"""Check that the default search claims no gain on the real suite's sets when their targets are shuffled.

python benchmarks/shuffled.py DATA
"""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import SUITES, Store, command_line, load

from featsmith import FeatsmithRegressor


def claim(data: Path, name: str, seed: int) -> dict[str, Any]:
    x, y = load(data, name)
    model = FeatsmithRegressor(n_jobs=1, random_state=seed).fit(x, np.random.default_rng(seed).permutation(y))
    return {"features": len(model.features_), "gain": model.validation_score_ - model.baseline_score_}


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    args = parser.parse_args()
    store, keys = Store("shuffled"), [{"set": name, "seed": s} for name in SUITES["real"] for s in range(args.seeds)]
    table = pd.DataFrame(store.get(key, partial(claim, args.data, key["set"], key["seed"])) for key in keys)
    print(f"With the target shuffled, {(table.features > 0).sum()} of {len(table)} fits return a feature.")


if __name__ == "__main__":
    main()
