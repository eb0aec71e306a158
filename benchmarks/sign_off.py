"""Measure what monotonic constraints cost, how intervals cover, and whether units are kept.

python benchmarks/sign_off.py DATA monotonic
python benchmarks/sign_off.py DATA intervals
python benchmarks/sign_off.py DATA units
"""

from __future__ import annotations

import ast
import inspect
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import SUITES, Store, command_line, folds_for, show, split, with_summary
from laws import LAWS, recover
from lightgbm import LGBMRegressor
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from featsmith import FeatsmithClassifier, FeatsmithRegressor

MONTHS = "sep aug jul jun may apr".split()
# The columns with which a lender would have the risk rise, and those with which it would fall.
RISKS = {
    "heloc": (
        """NumTrades60Ever2DerogPubRec NumTrades90Ever2DerogPubRec NumTradesOpeninLast12M NumInqLast6M
        NumInqLast6Mexcl7days NetFractionRevolvingBurden NetFractionInstallBurden
        NumBank2NatlTradesWHighUtilization""".split(),
        """ExternalRiskEstimate MSinceOldestTradeOpen MSinceMostRecentTradeOpen AverageMInFile NumSatisfactoryTrades
        PercentTradesNeverDelq MSinceMostRecentDelq MSinceMostRecentInqexcl7days""".split(),
    ),
    "credit_default": (
        [f"delay_{month}" for month in MONTHS],
        ["credit_limit", *(f"paid_{month}" for month in MONTHS)],
    ),
}
RISKY = {"heloc": "Bad", "credit_default": 1}
COVERAGE = 0.9
HEADINGS = {
    "free_auc": "AUC, free",
    "held_auc": "AUC, monotonic",
    "free_wrong": "rows moved the wrong way, free",
    "held_wrong": "the same, monotonic",
    "covered": "all rows",
    "lower_half": "lower half of the predictions",
    "upper_half": "upper half",
    "width": "width over LightGBM's",
}

# Each unit as its powers of these.
BASES = ("kg", "m", "s", "K", "A", "mol")
MASS, LENGTH, TIME, SPEED, PURE = (1,), (0, 1), (0, 0, 1), (0, 1, -1), ()
UNITS = {
    **dict.fromkeys(["m", "m1", "m2", "w"], MASS),
    **dict.fromkeys(["h", "r", "length", "x", "y", "d", "r1", "r2"], LENGTH),
    **dict.fromkeys(["t", "tau", "age"], TIME),
    **dict.fromkeys(["v", "u", "speed", "light"], SPEED),
    **dict.fromkeys(["g", "a"], (0, 1, -2)),
    **dict.fromkeys(["temp", "t1", "t2"], (0, 0, 0, 1)),
    **dict.fromkeys(["vol", "v1", "v2"], (0, 3)),
    **dict.fromkeys(["e", "p"], (1, -1, -2)),
    **dict.fromkeys(["s", "k"], (0, -3, 0, 0, 0, 1)),
    **dict.fromkeys(["theta", "eps"], PURE),
    **dict.fromkeys("rho cement slag fly_ash water superplasticizer coarse_aggregate fine_aggregate".split(), (1, -3)),
    "n": (0, 0, 0, 0, 0, 1),
    "mu": (1, -1, -1),
    "force": (1, 1, -2),
    "inertia": (0, 4),
    "area": (0, 2),
    "q": (0, 0, 1, 0, 1),
    "b": (1, 0, -2, 0, -1),
    "capital": MASS,
    "labour": TIME,
    **{f"noise{i}": unit for i, unit in enumerate([MASS, LENGTH, TIME, SPEED, PURE])},
}


def monotonic(folder: Path, name: str, k: int) -> dict[str, Any]:
    x, x_test, y, y_test = split(folder, name, k)
    signs = dict.fromkeys(RISKS[name][0], 1) | dict.fromkeys(RISKS[name][1], -1)
    result = {}
    for kind, given in [("free", None), ("held", signs)]:
        model = FeatsmithClassifier(monotonic_cst=given, positive_class=RISKY[name], random_state=k).fit(x, y)
        risky = list(model.classes_).index(RISKY[name])
        risk = model.predict_proba(x_test)[:, risky]
        wrong = np.zeros(len(x_test), bool)
        for column, sign in signs.items():
            # A special value has no place in the order.
            cells = x_test[column]
            is_special = (cells < 0) & (name == "heloc")
            moved = model.predict_proba(
                x_test.assign(**{column: cells.where(is_special, cells + max(1, x[column].std() / 2))})
            )
            wrong |= sign * (moved[:, risky] - risk) < -1e-12
        auc = roc_auc_score(y_test == RISKY[name], risk)
        result |= {f"{kind}_auc": auc, f"{kind}_features": len(model.features_), f"{kind}_wrong": wrong.mean()}
    return result | {"loss": result["free_auc"] - result["held_auc"]}


def quantile_trees(x: pd.DataFrame, y: pd.Series[Any], x_test: pd.DataFrame, k: int) -> Any:
    """Conformalised quantile regression (Romano, Patterson and Candès 2019), calibrated on a quarter of the rows."""
    both = pd.concat([x, x_test])
    both = both.astype(dict.fromkeys(both.select_dtypes(exclude=["number", "bool"]), "category"))
    x_fit, x_held, y_fit, y_held = train_test_split(both[: len(x)], y, test_size=0.25, random_state=k)
    tails = [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]
    trees = [LGBMRegressor(objective="quantile", alpha=tail, verbose=-1).fit(x_fit, y_fit) for tail in tails]
    misses = np.maximum(trees[0].predict(x_held) - y_held, y_held - trees[1].predict(x_held))
    margin = np.quantile(misses, min(1, COVERAGE * (1 + 1 / len(misses))), method="higher")
    return np.column_stack([tree.predict(both[len(x) :]) for tree in trees]) + [-margin, margin]


def intervals(folder: Path, name: str, k: int) -> dict[str, Any]:
    x, x_test, y, y_test = split(folder, name, k)
    model, actual = FeatsmithRegressor(random_state=k).fit(x, y), y_test.to_numpy()
    own, rival = model.predict_interval(x_test, COVERAGE), quantile_trees(x, y, x_test, k)
    covers, rival_covers = ((bounds[:, 0] <= actual) & (actual <= bounds[:, 1]) for bounds in (own, rival))
    lower, upper = np.array_split(np.argsort(model.predict(x_test)), 2)
    shares = {"covered": covers, "lower_half": covers[lower], "upper_half": covers[upper], "lightgbm": rival_covers}
    return {key: rows.mean() for key, rows in shares.items()} | {"width": np.diff(own).mean() / np.diff(rival).mean()}


def dimension(node: ast.expr) -> Any:
    """The powers of a formula's unit, or None for a number. It raises ValueError where unlike units meet."""

    def shared(*nodes: ast.expr) -> Any:
        known = [powers for powers in map(dimension, nodes) if powers is not None]
        if any(not np.allclose(powers, known[0]) for powers in known):
            raise ValueError(ast.unparse(node))
        return next(iter(known), None)

    pure = np.zeros(len(BASES))
    match node:
        case ast.Name(name):
            return np.pad(np.array(UNITS[name], float), (0, len(BASES) - len(UNITS[name])))
        case ast.UnaryOp(_, operand) | ast.Call(ast.Name("hinge" | "abs"), [operand]):
            return dimension(operand)
        case ast.BinOp(left, ast.Add() | ast.Sub(), right) | ast.Call(ast.Name("min" | "max"), [left, right]):
            return shared(left, right)
        case ast.BinOp(left, ast.Pow(), right) if dimension(right) is None:
            return None if (own := dimension(left)) is None else own * ast.literal_eval(right)
        case ast.BinOp(left, ast.Mult() | ast.Div() as sign, right):
            a, b = (pure if own is None else own for own in map(dimension, (left, right)))
            return a + b if isinstance(sign, ast.Mult) else a - b
        case ast.Call(ast.Name("sqrt"), [operand]):
            return None if (own := dimension(operand)) is None else own / 2
        case ast.Compare(left, _, [right]):
            shared(left, right)
        case ast.Call(_, arguments):
            [dimension(argument) for argument in arguments]
        case ast.Constant():
            return None
    return pure


def breaks_units(formula: str) -> bool:
    try:
        dimension(ast.parse(formula.replace("^", "**").replace("and(", "all(").replace("not(", "no(")).body[0].value)
    except ValueError:
        return True
    return False


def units_of(names: list[str]) -> dict[str, str]:
    return {name: " ".join(f"{a}^{b}" for a, b in zip(BASES, UNITS[name], strict=False)) or "1" for name in names}


def units(folder: Path, name: str, k: int) -> dict[str, Any]:
    if name == "concrete":
        x, x_test, y, y_test = split(folder, name, k)
        model = FeatsmithRegressor(units=units_of(list(x)), random_state=k, **folds_for(name)).fit(x, y)
        formulas, score = [feature.formula for feature in model.features_], model.score(x_test, y_test)
    else:
        names = [*inspect.signature(LAWS[int(name) - 1]).parameters, *(f"noise{i}" for i in range(5))]
        result = recover(int(name), k, units=units_of(names))
        formulas, score = result["formulas"], result["right"]
    return {"score": float(score), "features": len(formulas), "broken": sum(map(breaks_units, formulas))}


def main() -> None:
    jobs = {
        "monotonic": (monotonic, list(RISKS)),
        "intervals": (intervals, SUITES["modern"]),
        "units": (units, ["concrete", *(str(number + 1) for number in range(len(LAWS)))]),
    }
    parser = command_line(__doc__)
    parser.add_argument("job", choices=list(jobs))
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--run", default="sign-off", help="the name under which results are kept")
    args = parser.parse_args()
    (measure, names), store = jobs[args.job], Store(args.run)
    keys = [{"job": args.job, "set": name, "split": k} for name in names for k in range(args.splits)]
    results = pd.DataFrame([store.get(key, partial(measure, args.data, key["set"], key["split"])) for key in keys])
    table = results.drop(columns=["job", "split"]).groupby("set", sort=False).mean()
    if args.job == "units":
        print(f"{results.broken.sum()} of {results.features.sum()} features break the units that were given.")
    else:
        show(with_summary(table[[name for name in HEADINGS if name in table]].rename(columns=HEADINGS), "mean"))


if __name__ == "__main__":
    main()
