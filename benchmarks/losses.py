"""Score the losses other than squared error: deviance explained on insurance data, and the coverage of quantiles.

python benchmarks/losses.py DATA glm
python benchmarks/losses.py DATA quantile
"""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import SUITES, Store, command_line, show, split, timed, with_summary
from sklearn.metrics import d2_pinball_score, d2_tweedie_score

from featsmith import FeatsmithRegressor

# Each set's loss, that loss's Tweedie power, and its column of exposures.
GLM = {
    "aus_motor_claims": ("poisson", 1, "Exposure"),
    "belgian_motor_claims": ("poisson", 1, "exposure"),
    "injury_claim_size": ("gamma", 2, None),
    "mine_injuries": ("poisson", 1, "exposure"),
    "swedish_motorcycle_cost": ("tweedie", 1.5, "Exposure"),
}
QUANTILES = [0.1, 0.5, 0.9]


def fitted(model: FeatsmithRegressor, x: pd.DataFrame, y: Any) -> dict[str, Any]:
    """Fit the model, and return what is known without the test rows."""
    _, seconds = timed(lambda: model.fit(x, y))
    return {"held_out_d2": model.scores_["d2"], "features": len(model.features_), "seconds": seconds}


def deviance(data: Path, name: str, k: int) -> dict[str, Any]:
    """The share of the test deviance that is explained, on rates weighted by their exposure."""
    (loss, power, exposure), (x, new, y, truth) = GLM[name], split(data, name, k)
    model = FeatsmithRegressor(loss=loss, exposure=exposure, n_jobs=1, random_state=k)
    result, weights = fitted(model, x, y), new[exposure] if exposure else np.ones(len(new))
    predicted, predicting = timed(lambda: model.predict(new))
    explained = d2_tweedie_score(truth / weights, predicted / weights, sample_weight=weights, power=power)
    return {"d2": explained, "seconds_predicting": predicting} | result


def coverage(data: Path, name: str, k: int, quantile: float) -> dict[str, Any]:
    """The share of test rows at or below their prediction."""
    x, new, y, truth = split(data, name, k)
    model = FeatsmithRegressor(loss="quantile", quantile=quantile, n_jobs=1, random_state=k)
    result, predicted = fitted(model, x, y), model.predict(new)
    share = float(np.mean(truth <= predicted))
    return {
        "coverage": share,
        "miss": abs(share - quantile),
        "d2": d2_pinball_score(truth, predicted, alpha=quantile),
    } | result


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("part", choices=["glm", "quantile"])
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--run", default="losses", help="the name under which results are kept")
    args = parser.parse_args()
    store, splits = Store(args.run), range(args.splits)
    if args.part == "glm":
        measure, keys = deviance, [{"name": name, "k": k} for name in GLM for k in splits]
    else:
        measure = coverage
        keys = [{"name": name, "k": k, "quantile": q} for q in QUANTILES for name in SUITES["modern"] for k in splits]
    table = pd.DataFrame(store.get(key, partial(measure, args.data, **key)) for key in keys)
    if args.part == "glm":
        headings = {"d2": "on the test rows", "held_out_d2": "reported", "features": "features"}
        means = table.groupby("name", sort=False)[list(headings)].mean().rename_axis("set")
        show(with_summary(means.rename(columns=headings), "mean"))
    else:
        headings = {"coverage": "share of test rows below", "miss": "mean miss of a set"}
        show(table.groupby("quantile")[list(headings)].mean().rename(columns=headings))


if __name__ == "__main__":
    main()
