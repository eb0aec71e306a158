"""Recover planted effects from noisy rows with 18 columns, as a number and as a class.

python benchmarks/planted.py

The error is what a model loses against the truth on fresh rows: the squared error for a number, and the
Kullback-Leibler divergence for a class. Each truth has a variance of 1.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import Store, command_line, show
from scipy.special import expit, rel_entr

from featsmith import FeatsmithClassifier, FeatsmithRegressor

OF_GRADE = dict(zip("ABCDE", [-2, -1, 0, 1, 3], strict=True))

TRUTHS: dict[str, Callable[[pd.DataFrame], Any]] = {
    "lines": lambda x: 3 * x.a + x.e - 0.5 * x.f + 0.4 * x.h + x.m,
    "steps": lambda x: 1.0 * (x.a > 0.3) + (x.e > 1),
    "hinge": lambda x: np.maximum(x.e - 0.5, 0) + x.a,
    "wave": lambda x: np.sin(12 * x.a) + 0.3 * x.e,
    "missing cells": lambda x: 2.0 * x.q.isna() + x.q.fillna(0),
    "codes": lambda x: x.k.map({0: 1, 1: -1, 2: 2, 3: 0, 4: -2, 5: 1}),
    "ratio": lambda x: x.h / x.i,
    "product": lambda x: x.e * x.f,
    "product of three": lambda x: x.e * x.f * x.g,
    "product of amounts": lambda x: x.a * x.h * x.i,
    "bent sum": lambda x: np.tanh(x.e + x.f + x.g),
    "gap": lambda x: abs(x.e - x.f),
    "greater of two": lambda x: np.maximum(x.e, x.f),
    "peak": lambda x: np.exp(-20 * ((x.a - 0.4) ** 2 + (x.b - 0.6) ** 2)),
    "slopes by level": lambda x: x.u.map(OF_GRADE) * x.e,
    "rule": lambda x: ((x.a > 0.6) & (x.e < 0)) + 0.5 * x.b,
    "rule of three": lambda x: (x.a > 0.4) & (x.e < 0.5) & (x.u == "A"),
    "either rule": lambda x: ((x.a > 0.7) & (x.m == 1)) | ((x.v == "P") & (x.e > 0.3)),
    "parity": lambda x: x.m ^ x.o ^ x.p,
    "majority": lambda x: x.m + x.o + x.p >= 2,
}


def columns(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    cells: dict[str, Any] = {name: rng.random(rows) for name in "abcd"}
    cells |= {name: rng.normal(size=rows) for name in "efg"}
    cells |= {name: rng.lognormal(0, 0.6, rows) for name in "hij"}
    cells |= {name: rng.integers(0, 2, rows) for name in "mop"}
    cells["k"] = rng.integers(0, 6, rows)
    cells["q"] = np.where(rng.random(rows) < 0.2, np.nan, rng.normal(size=rows))
    cells["u"] = rng.choice(list(OF_GRADE), rows)
    cells["v"] = rng.choice(list("PQR"), rows)
    cells["w"] = rng.choice([f"z{level}" for level in range(30)], rows)
    return pd.DataFrame(cells)


def recover(truth: str, task: str, rows: int, seed: int) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    x = columns(rng, rows + 4000)
    effect = np.asarray(TRUTHS[truth](x), float)
    effect = (effect - effect.mean()) / effect.std()
    model: FeatsmithRegressor | FeatsmithClassifier
    if task == "number":
        model = FeatsmithRegressor(n_jobs=1, random_state=seed)
        model.fit(x[:rows], effect[:rows] + rng.normal(0, 0.5, rows))
        errors = (model.predict(x[rows:]) - effect[rows:]) ** 2
    else:
        chances = np.column_stack([expit(-2 * effect), expit(2 * effect)])
        model = FeatsmithClassifier(n_jobs=1, random_state=seed)
        model.fit(x[:rows], rng.random(rows) < chances[:rows, 1])
        errors = rel_entr(chances[rows:], model.predict_proba(x[rows:]).clip(1e-6)).sum(axis=1)
    return {"error": float(errors.mean()), "features": len(model.features_)}


def main() -> None:
    parser = command_line(__doc__, reads_data=False)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--run", default="planted", help="the name under which results are kept")
    parser.add_argument("--by-effect", action="store_true", help="also print the error of each effect")
    args = parser.parse_args()
    store = Store(args.run)
    results = []
    for truth, task, rows, seed in itertools.product(TRUTHS, ["number", "class"], [400, 3000], range(args.seeds)):
        key = {"truth": truth, "task": task, "rows": rows, "seed": seed}
        results.append(store.get(key, partial(recover, truth, task, rows, seed)))
    errors = pd.DataFrame(results).rename(columns={"task": "target"})
    if args.by_effect:
        show(errors.pivot_table("error", ["truth", "target"], "rows", sort=False))
    show(errors.pivot_table("error", "target", "rows", sort=False).rename(columns="from {:,} rows".format))


if __name__ == "__main__":
    main()
