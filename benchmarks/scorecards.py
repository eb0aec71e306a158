"""Measure what bands cost: scorecards of four credit sets, and a tariff of motor claims, against their smooth models.

python benchmarks/scorecards.py DATA scorecards
python benchmarks/scorecards.py DATA tariffs

The lines are those of the rating table without its base, so bands that no training row fell in count too.
"""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import Store, command_line, show, split, timed
from losses import GLM
from sklearn.metrics import d2_tweedie_score, roc_auc_score

from featsmith import FeatsmithClassifier, FeatsmithRegressor

CREDIT = ["bank_marketing", "credit_default", "german_credit", "heloc"]


def compared(smooth: float, banded: float, model: Any, seconds: float) -> dict[str, Any]:
    return {"smooth": smooth, "banded": banded, "lines": len(model.effects()) - 1, "seconds": seconds}


def scorecard(data: Path, name: str, k: int) -> dict[str, Any]:
    """The test AUC before and after a refit in whole points."""
    x, new, y, truth = split(data, name, k)
    smooth = FeatsmithClassifier(n_jobs=1, random_state=k).fit(x, y)
    banded, seconds = timed(lambda: smooth.refit(x, y, points=(600, 50, 20)))
    before, after = (roc_auc_score(truth, model.predict_proba(new)[:, 1]) for model in (smooth, banded))
    return compared(before, after, banded, seconds)


def tariff(data: Path, name: str, k: int) -> dict[str, Any]:
    """The share of the test deviance that is explained, before and after a refit in bands."""
    (loss, power, exposure), (x, new, y, truth) = GLM[name], split(data, name, k)
    smooth = FeatsmithRegressor(loss=loss, exposure=exposure, n_jobs=1, random_state=k).fit(x, y)
    banded, seconds = timed(lambda: smooth.refit(x, y, banded=True))
    weights = new[exposure] if exposure else np.ones(len(new))
    explained = partial(d2_tweedie_score, truth / weights, sample_weight=weights, power=power)
    before, after = (explained(model.predict(new) / weights) for model in (smooth, banded))
    return compared(before, after, banded, seconds)


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("part", choices=["scorecards", "tariffs"])
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--run", default="scorecards", help="the name under which results are kept")
    args = parser.parse_args()
    store = Store(args.run)
    measure, names = (scorecard, CREDIT) if args.part == "scorecards" else (tariff, list(GLM))
    keys = [{"name": name, "k": k} for name in names for k in range(args.splits)]
    table = pd.DataFrame(store.get(key, partial(measure, args.data, **key)) for key in keys)
    show(table.groupby("name", sort=False)[["smooth", "banded", "lines"]].mean().rename_axis("set"), 4)


if __name__ == "__main__":
    main()
