"""Measure how much the default model gives a reader to take in, and how much of that the rows bear out.

python benchmarks/legible.py DATA
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import SUITES, Store, command_line, folds_for, show, split
from scipy.special import expit

from featsmith import FeatsmithClassifier, FeatsmithRegressor

# The share of the rows at each end of a column on which actual and expected are compared.
END_SHARE = 0.02
MAPS = [{"lat", "long"}, {"latitude", "longitude"}]

# Smooth effects of a column that lies between 0 and 1, each with its number of turns.
TRUTHS: list[tuple[Callable[[Any], Any], int]] = [
    (lambda u: np.tanh(8 * (u - 0.4)), 0),
    (lambda u: 2 * np.exp(-6 * u), 0),
    (lambda u: 1.5 * np.minimum(u / 0.3, 1) + 0.3 * u, 0),
    (lambda u: u + expit(20 * (u - 0.7)), 0),
    (lambda u: 1.5 * np.exp(-(((u - 0.5) / 0.15) ** 2)), 1),
    (lambda u: 5 * (u - 0.35) ** 2, 1),
    (lambda u: 0.7 * np.sin(2 * np.pi * u), 2),
]


def turns(values: Any) -> int:
    """Return how often a sequence changes from rising to falling or back, by however little."""
    steps = np.diff(values)
    signs = np.sign(steps[steps != 0])
    return int((signs[1:] != signs[:-1]).sum())


def turns_of_curves(model: Any) -> dict[str, int]:
    """Return the turns of each curve, by its formula."""
    lines = pd.DataFrame(model.effects())
    is_knot = lines["at"].map(lambda place: isinstance(place, int | float))
    if "special" in lines:
        is_knot &= lines.special.isna()
    curves = lines[is_knot & lines.formula.str.startswith("curve(")]
    return {f"{name} {curve.formula.iloc[0]}": turns(curve.effect) for name, curve in curves.groupby("feature")}


def end_errors(model: Any, x: pd.DataFrame, y: Any) -> dict[str, float]:
    """Return actual less expected, in standard errors, at each end of each number that has a feature of its own."""
    if hasattr(model, "classes_"):
        if len(model.classes_) > 2:
            return {}
        expected = model.predict_proba(x)[:, 1]
        residuals = (np.asarray(y) == model.classes_[1]) - expected
        variances = expected * (1 - expected)
    else:
        residuals = np.asarray(y) - model.predict(x)
        variances = residuals**2
    errors = {}
    for feature in model.features_:
        column = x[feature.columns[0]]
        if len(feature.columns) == 1 and pd.api.types.is_numeric_dtype(column) and column.nunique() > 2:
            ends = {"low": column <= column.quantile(END_SHARE), "high": column >= column.quantile(1 - END_SHARE)}
            for end, rows in ends.items():
                errors[f"{feature.formula} {end}"] = residuals[rows].sum() / np.sqrt(variances[rows].sum())
    return errors


def cancelling_pairs(model: Any, x: pd.DataFrame) -> int:
    """Return how many pairs of features have effects that largely undo each other. Several classes count as none."""
    if len(getattr(model, "classes_", [])) > 2 or not model.features_:
        return 0
    effects = model.explain(x.head(4000))[[feature.name for feature in model.features_]]
    return int((effects.corr() < -0.7).sum().sum()) // 2


def reading(model: Any, x: pd.DataFrame, y: Any) -> dict[str, Any]:
    """Return what a model that was fitted to these rows gives a reader."""
    two_sided = [one for one in model.features_ if len(one.columns) > 1 and not one.formula.startswith("curve(")]
    lines = pd.DataFrame(model.effects())
    own: Counter[tuple[str, Any]] = Counter()
    for feature in (one for one in model.features_ if len(one.columns) == 1):
        # Each of several classes has its own effect of a column.
        classes = lines[lines.feature == feature.name].get("class", [None])
        own.update((feature.columns[0], label) for label in set(classes))
    return {
        "lines": len(lines),
        "interactions": sum({name.lower() for name in one.columns} not in MAPS for one in two_sided),
        "turns": turns_of_curves(model),
        "doubled": [column for (column, _), count in own.items() if count > 1],
        "ends": end_errors(model, x, y),
    }


def read_set(data: Path, name: str, k: int) -> dict[str, Any]:
    x, _, y, _ = split(data, name, k)
    estimator = FeatsmithClassifier if name in SUITES["modern-classes"] else FeatsmithRegressor
    return reading(estimator(n_jobs=1, random_state=k, **folds_for(name)).fit(x, y), x, y)


def false_turns(rows: int, has_classes: bool, seed: int) -> dict[str, int]:
    """Fit a sum of the smooth effects, and count the curves and those that turn more often than their truth."""
    rng = np.random.default_rng(seed)
    shares = rng.beta(*[(1, 1), (2, 2), (1.5, 3)][seed % 3], (rows, len(TRUTHS) + 3))
    total = sum(effect(shares[:, column]) for column, (effect, _) in enumerate(TRUTHS))
    y = rng.random(rows) < expit(total - np.mean(total)) if has_classes else total + rng.normal(size=rows)
    estimator = FeatsmithClassifier if has_classes else FeatsmithRegressor
    model = estimator(n_jobs=1, random_state=seed).fit(pd.DataFrame(shares).add_prefix("x"), y)
    true_turns = {f"curve(x{column})": count for column, (_, count) in enumerate(TRUTHS)}
    found = turns_of_curves(model)
    false = [name for name, count in found.items() if count > true_turns.get(name.split(" ", 1)[1], 0)]
    return {"curves": len(found), "false": len(false)}


def summary(models: pd.DataFrame) -> dict[str, Any]:
    curves = np.array([count for of_model in models.turns for count in of_model.values()])
    ends = np.array([error for of_model in models.ends for error in of_model.values()])
    return {
        "median lines of `effects()`": models.lines.median(),
        "most lines": models.lines.max(),
        "median interactions besides a map": f"{models.interactions.median():g}",
        "curves that turn at most twice": f"{np.mean(curves <= 2):.0%}",
        "ends that fit": f"{np.mean(np.abs(ends) <= 3):.1%}",
        "columns with two features of their own": models.doubled.map(len).sum(),
    }


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--splits", type=int, default=3)
    args = parser.parse_args()
    store, rows = Store("legible"), []
    for suite in ("modern", "modern-classes", "real"):
        cases = product(SUITES[suite], range(args.splits))
        models = [store.get({"set": name, "split": k}, partial(read_set, args.data, name, k)) for name, k in cases]
        rows.append({"suite": suite} | summary(pd.DataFrame(models)))
    show(pd.DataFrame(rows))
    cases = product((500, 3000, 20_000), (False, True), range(6))
    keys = [{"rows": length, "has_classes": classes, "seed": seed} for length, classes, seed in cases]
    fits = pd.DataFrame(store.get(key, partial(false_turns, **key)) for key in keys)
    print(f"On generated sums of smooth effects, {fits.false.sum()} of {fits.curves.sum()} curves have a false turn.")


if __name__ == "__main__":
    main()
