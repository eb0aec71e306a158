"""Measure the engine against the machine's limits. Each figure is a ratio within one run, on an idle machine.

python benchmarks/speed.py DATA interpreter threads transform one_row classes
python benchmarks/speed.py DATA stages      # needs: maturin develop --release --features featsmith/ablation
"""

from __future__ import annotations

import json
import os
import tempfile
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import SUITES, command_line, many_classes, run_example, show, split, timed, with_categories
from lightgbm import LGBMRegressor
from threadpoolctl import threadpool_limits

from featsmith import FeatsmithClassifier, FeatsmithRegressor

SETS = ["concrete", "crime", "abalone", "537_houses"]
OPERATORS = {
    "arithmetic": ["({} + {})", "({} - {})", "({} * {})", "({} / {})"],
    "with functions": ["({} + {})", "({} - {})", "({} * {})", "({} / {})", "sin({})", "cos({})", "exp({})"],
}


def best(job: Callable[[], Any], repeats: int = 3) -> float:
    """Return the least wall time of a job."""
    return min(timeit.repeat(job, number=1, repeat=repeats))


def random_tree(rng: np.random.Generator, operators: list[str], depth: int, may_be_constant: bool = False) -> str:
    if depth == 0 or (depth < 3 and rng.random() < 0.25):
        return f"{rng.uniform(0.5, 2):.3f}" if may_be_constant and rng.random() < 0.4 else f"X{rng.integers(1, 11)}"
    operator = str(rng.choice(operators))
    return operator.format(*(random_tree(rng, operators, depth - 1, i == 1) for i in range(operator.count("{}"))))


def interpreter(_: Path) -> pd.DataFrame:
    """Evaluate 300 random trees of depth 3 here and in Operon, both in f32."""
    import pyoperon as operon

    rng, rows = np.random.default_rng(0), []
    for (name, operators), length in ((pair, length) for pair in OPERATORS.items() for length in (1000, 10_000)):
        x, texts = rng.uniform(0.5, 1.5, (length, 10)), [random_tree(rng, operators, 3) for _ in range(300)]
        columns = "\n".join(" ".join(map(str, column)) for column in x.T.tolist())
        ours, *firsts = map(float, run_example("evaluate", columns + "\n\n" + "\n".join(texts)).split())
        # Operon only borrows the array.
        narrow = np.asfortranarray(x, np.float32)
        data, span = operon.Dataset(narrow), operon.Range(0, length)
        trees = [operon.InfixParser.Parse(text, {v.Name: v.Hash for v in data.Variables}) for text in texts]
        table, out = operon.DispatchTable(), np.zeros(len(trees) * length, np.float32)
        together = best(partial(operon.EvaluateTrees, trees, data, span, out, 1), 10)
        apart = sum(best(partial(operon.Evaluate, table, tree, data, span), 10) for tree in trees)
        nodes, theirs = length * sum(tree.Length for tree in trees) / 1e9, min(together, apart)
        rows.append(
            {"trees": name, "rows": length, "agree": np.isclose(out[::length], firsts, 1e-3, 1e-5).mean()}
            | {"our Gnodes/s": nodes / ours, "Operon's": nodes / theirs, "times faster": theirs / ours}
        )
    return pd.DataFrame(rows)


def threads(data: Path) -> pd.DataFrame:
    """Time a fit on one thread and on two. Two separate fits at once show what the machine itself allows."""
    rows = []
    for name in SUITES["modern"] + SUITES["modern-classes"]:
        x, _, y, _ = split(data, name, 0)
        estimator = FeatsmithRegressor if name in SUITES["modern"] else FeatsmithClassifier

        def fit(jobs: int, x: Any = x, y: Any = y, estimator: Any = estimator) -> None:
            estimator(n_jobs=jobs, random_state=0).fit(x, y)

        with ThreadPoolExecutor(2) as pool:
            jobs = [partial(fit, 1), partial(fit, 2), lambda: list(pool.map(fit, [1, 1]))]
            one, two, pair = np.min([[best(job, 1) for job in jobs] for _ in range(2)], axis=0)
        rows.append({"set": name, "one": one, "two": two, "times faster": one / two, "machine": 2 * one / pair})
    headings = {"times faster": "two threads, times as fast", "machine": "two separate fits at once"}
    table = pd.DataFrame(rows)[list(headings)].rename(columns=headings)
    return table.agg(["min", "median", "max"]).rename_axis("over the modern suites")


def transform(data: Path) -> pd.DataFrame:
    """Compute a default model's features for a million rows, by `transform` and by its exported NumPy code."""
    rows = []
    for name in ["concrete", "abalone", "537_houses"]:
        x, _, y, _ = split(data, name, 0)
        model = FeatsmithRegressor(output="features", random_state=0).fit(x, y)
        x, exported = x.sample(10**6, replace=True, random_state=0, ignore_index=True), {}
        exec(model.export("python"), exported)
        theirs = best(partial(exported["transform"], x))
        one, two = (best(partial(model.set_params(n_jobs=jobs).transform, x)) for jobs in (1, 2))
        rows.append(
            {"set": name, "NumPy seconds": theirs, "times faster": theirs / one, "on two threads": theirs / two}
        )
    return pd.DataFrame(rows)


def one_row(data: Path) -> pd.DataFrame:
    """Predict one row of a pandas frame, on house prices and with a column of 100,000 levels."""
    rng, rows = np.random.default_rng(0), []
    shops, sizes = rng.integers(100_000, size=600_000), rng.uniform(1, 2, 600_000)
    sales = rng.normal(size=100_000)[shops] + sizes**2 + rng.normal(0, 0.3, len(shops))
    tables = {
        "house_sales": split(data, "house_sales", 0)[::2],
        "100,000 levels": (pd.DataFrame({"shop": np.char.add("s", shops.astype(str)), "size": sizes}), sales),
    }
    for name, (x, y) in tables.items():
        x, models = with_categories(x), [FeatsmithRegressor(n_jobs=1), LGBMRegressor(n_jobs=1, verbose=-1)]
        ours, theirs = (1e3 * best(partial(model.fit(x, y).predict, x[:1]), 200) for model in models)
        rows.append({"table": name, "our ms": ours, "LightGBM's": theirs, "times as long": ours / theirs})
    return pd.DataFrame(rows)


def classes(_: Path) -> pd.DataFrame:
    """Fit 10 and 100 classes of 5,000 rows and 10 columns."""
    model = FeatsmithClassifier(n_jobs=1, random_state=0)
    few, many = (timed(partial(model.fit, *many_classes(5000, count)))[1] for count in (10, 100))
    return pd.DataFrame([{"10 classes": few, "100 classes": many, "times as long": many / few}])


def stages(data: Path) -> pd.DataFrame:
    """Give each stage's percentage of a fit on one thread."""
    os.environ["FEATSMITH_STAGES"] = "1"
    columns = {}
    for name in SETS:
        x, _, y, _ = split(data, name, 0)
        model, seconds = timed(partial(FeatsmithRegressor(n_jobs=1, random_state=0).fit, x, y))
        with tempfile.TemporaryDirectory() as folder:
            model.save(path := Path(folder, "model.json"))
            notes = [note["text"] for note in json.loads(path.read_text())["evidence"]["notes"]]
        if not (clock := next((json.loads(note) for note in notes if note.startswith("{")), None)):
            raise SystemExit("the stages need a build with the `ablation` feature, and a run of their own")
        clock["other"] += seconds - sum(clock.values())
        columns[name] = {stage: 100 * spent / seconds for stage, spent in clock.items()} | {"seconds": seconds}
    return pd.DataFrame(columns).rename_axis("stage")


def main() -> None:
    studies = {study.__name__: study for study in (interpreter, threads, transform, one_row, classes, stages)}
    parser = command_line(__doc__)
    parser.add_argument("studies", nargs="+", choices=studies)
    args = parser.parse_args()
    with threadpool_limits(1):
        for study in args.studies:
            show(studies[study](args.data), 2)


if __name__ == "__main__":
    main()
