"""Measure the search in related tables: its scores, what it finds in noise and in planted tables, and what it costs.

python benchmarks/related.py DATA tasks
python benchmarks/related.py DATA shuffled
python benchmarks/related.py DATA planted
python benchmarks/related.py DATA scale

A task is a folder under DATA with `task.json`, `main.csv.gz` and a file for each related table. Times are CPU seconds
on one thread, from tables in memory to predictions.
"""

from __future__ import annotations

import json
import multiprocessing
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
from common import Store, command_line, show, timed
from sklearn.metrics import log_loss, r2_score

from featsmith import FeatsmithClassifier, FeatsmithRegressor, Related

TASKS = ["f1_position", "icu_death", "retail_churn", "solubility", "stack_return", "student_fail"]
WITH_CLASSES = ["icu_death", "retail_churn", "stack_return", "student_fail"]
DEPARTMENTS = ["books", "food", "garden", "games", "music", "shoes", "tools", "toys"]
FIRST_DAY = pd.Timestamp("2023-01-01")


class Task:
    """The tables of one task, and its own split."""

    def __init__(self, data: Path, name: str) -> None:
        folder = next(data.rglob(f"{name}/task.json")).parent
        about = json.loads((folder / "task.json").read_text())
        self.links, self.cutoff = about["tables"], about["time"]
        self.has_classes = about["kind"] == "classification"
        self.tables = {}
        for table, link in {**self.links, "main": {"time": self.cutoff}}.items():
            dates = [link["time"]] if link["time"] else []
            self.tables[table] = pd.read_csv(folder / f"{table}.csv.gz", parse_dates=dates, date_format="ISO8601")
        self.x = self.tables.pop("main")
        self.y = self.x.pop("target")
        self.is_trained = self.x.pop("split") == "train"

    def estimator(self, seed: int) -> Any:
        related = {}
        for name, link in self.links.items():
            parent = None if link["parent"] == "main" else link["parent"]
            related[name] = Related(self.tables[name], link["on"], link["time"] or False, parent)
        estimator = FeatsmithClassifier if self.has_classes else FeatsmithRegressor
        return estimator(related=related, cutoff=self.cutoff, random_state=seed, n_jobs=1)

    def score(self, model: Any, x: pd.DataFrame) -> float:
        """Fit the training rows, and return the log loss or the R² of the others."""
        model.fit(x[self.is_trained], self.y[self.is_trained])
        tested, truth = x[~self.is_trained], self.y[~self.is_trained]
        if self.has_classes:
            return float(log_loss(truth, model.predict_proba(tested)))
        return float(r2_score(truth, model.predict(tested)))


def own(data: Path, name: str, seed: int) -> dict[str, Any]:
    task = Task(data, name)
    model = task.estimator(seed)
    score, seconds = timed(lambda: task.score(model, task.x))
    return {"score": score, "features": len(model.features_), "seconds": seconds}


def shuffled(data: Path, name: str, seed: int) -> dict[str, Any]:
    task = Task(data, name)
    y = np.random.default_rng(seed).permutation(task.y[task.is_trained])
    return {"features": len(task.estimator(seed).fit(task.x[task.is_trained], y).features_)}


def deep_features(task: Task) -> pd.DataFrame:
    """The main table's inputs, and what featuretools makes of the others at its defaults."""
    import featuretools

    frames = {name: table.assign(row=range(len(table))) for name, table in task.tables.items()}
    keys = list(dict.fromkeys(key for link in task.links.values() if link["parent"] == "main" for key in link["on"]))
    frames["main"] = task.x[keys].drop_duplicates()
    frames["main"]["row"] = range(len(frames["main"]))
    # featuretools joins on one column, which is the index of the table that has each key once.
    relationships = []
    for name, link in task.links.items():
        sides = [(link["parent"], list(link["on"])), (name, list(link["on"].values()))]
        is_lookup = not frames[name].duplicated(sides[1][1]).any()
        (one, one_keys), (many, many_keys) = sides[::-1] if is_lookup else sides
        rows = frames[many][many_keys].merge(frames[one][[*one_keys, "row"]], "left", None, many_keys, one_keys).row
        frames[many][f"row_of_{one}"] = rows.fillna(-1).astype(int).to_numpy()
        relationships.append((one, "row", many, f"row_of_{one}"))
    asked = task.x[keys].merge(frames["main"], "left").row

    entities = featuretools.EntitySet()
    all_keys = {key for link in task.links.values() for key in [*link["on"], *link["on"].values()]}
    for name, frame in frames.items():
        time = task.links.get(name, {}).get("time")
        entities.add_dataframe(frame.drop(columns=all_keys & set(frame)), name, "row", time_index=time)
    entities.add_relationships(relationships)
    # featuretools counts the rows at a cutoff too.
    times = task.x[task.cutoff] - pd.Timedelta(seconds=1) if task.cutoff else FIRST_DAY
    cutoffs = pd.DataFrame({"instance_id": asked, "time": times})
    made, _ = featuretools.dfs(entityset=entities, target_dataframe_name="main", cutoff_time=cutoffs)
    made = made.astype({name: float for name in made if pd.api.types.is_numeric_dtype(made[name])})
    return pd.concat([task.x.drop(columns=[*keys, task.cutoff], errors="ignore"), made.reset_index(drop=True)], axis=1)


def shop(customers: int, orders: int, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Customers with a cutoff each, and two years of their orders."""
    cutoffs = FIRST_DAY + pd.to_timedelta(rng.integers(13, 25, customers) * 30, "D")
    main = pd.DataFrame({"customer": np.arange(customers), "date": cutoffs, "age": rng.integers(18, 80, customers)})
    activity = rng.lognormal(0, 0.5, customers)
    columns = {
        "customer": rng.choice(customers, orders, p=activity / activity.sum()),
        "placed": FIRST_DAY + pd.to_timedelta(rng.integers(0, 730 * 86400, orders), "s"),
        "amount": rng.lognormal(3, 0.7, orders).round(2),
        "items": rng.integers(1, 20, orders),
        "department": pd.Categorical.from_codes(rng.integers(0, len(DEPARTMENTS), orders), DEPARTMENTS),
    }
    return main, pd.DataFrame(columns)


def plant(main: pd.DataFrame, orders: pd.DataFrame, rng: np.random.Generator) -> tuple[str, Any]:
    """Draw an aggregate with a window and a condition. Return it, and a target of which it explains half."""
    statistic = rng.choice(["count", "sum", "mean"])
    days = rng.choice([30, 90, 180])
    department = rng.choice(DEPARTMENTS)
    rows = orders[orders.department == department]
    ages = main.date.to_numpy()[rows.customer] - rows.placed
    rows = rows[(ages > pd.Timedelta(0)) & (ages <= pd.Timedelta(days=days))]
    values = rows.groupby("customer").amount.agg(statistic).reindex(main.customer)
    values = values.fillna(values.mean() if statistic == "mean" else 0).to_numpy()
    subject = "" if statistic == "count" else "amount, "
    formula = f'orders.{statistic}({subject}"{days}d", department == "{department}")'
    return formula, values / values.std() + rng.normal(size=len(main))


def fit_shop(main: pd.DataFrame, orders: pd.DataFrame, y: Any) -> Any:
    related = {"orders": Related(orders, on="customer", time="placed")}
    return FeatsmithRegressor(related=related, cutoff="date", random_state=0, n_jobs=1).fit(main, y)


def planted(seed: int) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    main, orders = shop(3000, 150_000, rng)
    formula, y = plant(main, orders, rng)
    found = [feature.formula for feature in fit_shop(main, orders, y).features_]
    is_alone = len(found) == 1 and formula in found[0] and found[0].count("orders.") == 1
    return {"planted": formula, "alone": is_alone, "else": "" if is_alone else "; ".join(found)}


def twenty_aggregates(main: pd.DataFrame, orders: pd.DataFrame) -> None:
    terms = []
    for days in (30, 90, 180, 365):
        for term in ("count(*)", "sum(amount)", "avg(amount)", "max(amount)", "sum(items)"):
            department = DEPARTMENTS[len(terms) % len(DEPARTMENTS)]
            terms.append(f"{term} FILTER (placed >= date - INTERVAL {days} DAY AND department = '{department}')")
    database = duckdb.connect(config={"threads": 1})
    database.execute("SET enable_progress_bar = false")
    database.register("customers", main)
    database.register("orders", orders)
    pairs = "customers LEFT JOIN orders ON orders.customer = customers.customer AND placed < date"
    database.sql(f"SELECT customers.customer, {', '.join(terms)} FROM {pairs} GROUP BY ALL").df()


def megabytes(field: str) -> float:
    """One of Linux's figures for this process's memory."""
    lines = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(lines[field].split()[0]) / 1024


def long_fit(path: Path) -> dict[str, Any]:
    main, orders, y = pd.read_pickle(path)
    tables = sum(table.memory_usage(deep=True).sum() for table in (main, orders)) / 2**20
    before = megabytes("VmRSS")
    model, seconds = timed(lambda: fit_shop(main, orders, y))
    result = {"seconds": seconds, "tables MB": tables, "added MB": megabytes("VmHWM") - before}
    return result | {"features": len(model.features_), "duckdb": timed(lambda: twenty_aggregates(main, orders))[1]}


def scale(customers: int) -> dict[str, Any]:
    """Fit a target with four planted aggregates, in a process that has held nothing but its tables."""
    rng = np.random.default_rng(0)
    main, orders = shop(customers, 100 * customers, rng)
    plants = np.random.default_rng(1).spawn(4)
    y = sum(plant(main, orders, rng)[1] for rng in plants)
    with tempfile.TemporaryDirectory() as folder, multiprocessing.get_context("spawn").Pool(1) as pool:
        pd.to_pickle((main, orders, y), Path(folder, "tables"))
        del orders
        return pool.apply(long_fit, (Path(folder, "tables"),))


def main() -> None:
    of_tasks = {"tasks": own, "shuffled": shuffled}
    parser = command_line(__doc__)
    parser.add_argument("what", choices=[*of_tasks, "planted", "scale"])
    parser.add_argument("--sets", nargs="+", default=TASKS, choices=TASKS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--customers", type=int, nargs="+", default=[10_000, 100_000], help="for `scale`")
    parser.add_argument("--run", default="related", help="the name under which results are kept")
    arguments = parser.parse_args()
    store = Store(f"{arguments.run}-{arguments.what}")
    if arguments.what == "scale":
        results = [store.get({"customers": count}, partial(scale, count)) for count in arguments.customers]
        show(pd.DataFrame(results).rename(columns={"duckdb": "DuckDB's seconds"}))
    elif arguments.what == "planted":
        results = [store.get({"seed": seed}, partial(planted, seed)) for seed in range(arguments.seeds)]
        others = [result for result in results if not result["alone"]]
        print(f"Of {len(results)} planted aggregates, {len(results) - len(others)} come back alone.\n")
        print(*(f"- `{result['planted']}` gives `{result['else']}`" for result in others), sep="\n")
    else:
        cases = [{"name": name, "seed": seed} for name in arguments.sets for seed in range(arguments.seeds)]
        results = [store.get(case, partial(of_tasks[arguments.what], arguments.data, **case)) for case in cases]
        table = pd.DataFrame(results).drop(columns="seed")
        if arguments.what == "shuffled":
            print(f"With the target shuffled, {(table.features > 0).sum()} of {len(table)} fits return a feature.")
            return
        means = table.groupby("name").mean().rename_axis("task")
        means.insert(0, "measure", ["Log loss" if name in WITH_CLASSES else "R²" for name in means.index])
        show(means)


if __name__ == "__main__":
    main()
