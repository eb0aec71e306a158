"""Seeded tables with every kind of link, and their aggregates by a plain loop."""

import operator
import statistics
from typing import NamedTuple

import numpy as np
import pandas as pd

from featsmith import FeatsmithRegressor, Related

START = pd.Timestamp("2022-01-01")
DAY = pd.Timedelta(days=1)
# Each table's key, time and parent. Tags are many to many, and a return may be dated before its order.
LINKS = {
    "people": ({"customer": "id"}, "joined", None),
    "orders": (["customer", "region"], "placed", None),
    "products": ("product", False, "orders"),
    "returns": ("order", "sent", "orders"),
    "tags": ("product", False, "orders"),
    "the notes": ("customer", False, None),
}
COMPARISONS = {"==": operator.eq, "!=": operator.ne, ">": operator.gt, "<=": operator.le}


def draw(seed, rows=150):
    """The main table and the others, unsorted, with empty cells, tied times and rows exactly on a cutoff."""
    rng = np.random.default_rng(seed)

    def dates(count, step=1):
        return pd.Series(START + pd.to_timedelta(rng.integers(0, 60 // step, count) * step, "D"))

    def gaps(cells):
        return pd.Series(cells).mask(rng.random(len(cells)) < 0.08)

    def keys(count):
        return {"customer": gaps(rng.integers(0, 30, count)), "region": gaps(rng.choice(["east", "it's"], count))}

    main = pd.DataFrame({**keys(rows), "date": dates(rows, 5) + 10 * DAY, "x": rng.normal(size=rows)})
    people = {"id": range(27), "joined": gaps(dates(27) - 25 * DAY), "born": gaps(dates(27) - 9000 * DAY)}
    people |= {"tier": gaps(rng.choice(["gold", "tin"], 27)), "income": gaps(rng.normal(50, 9, 27))}
    orders = {"order": rng.permutation(700), **keys(700), "placed": gaps(dates(700))}
    orders |= {"amount": gaps(rng.normal(20, 9, 700).round(1)), "status": gaps(rng.choice(["late", "ok", "o'k"], 700))}
    orders |= {"product": gaps(rng.choice([f"p{number}" for number in range(12)], 700)), "paid": rng.random(700) < 0.5}
    products = {"product": [f"p{number}" for number in range(11)], "price": gaps(rng.uniform(1, 9, 11).round(2))}
    tables = {
        "people": people,
        "orders": orders,
        "products": products | {"department": np.resize(["toys", "food"], 11)},
        "returns": {"order": rng.integers(0, 700, 500), "sent": gaps(dates(500)), "refund": gaps(rng.random(500))},
        "tags": {"product": rng.choice(products["product"], 25), "weight": rng.random(25)},
        "the notes": {"customer": rng.integers(0, 30, 80), "the length": gaps(rng.normal(size=80))},
    }
    return main, {name: pd.DataFrame(columns) for name, columns in tables.items()}


def related(tables):
    return {name: Related(table, *LINKS[name]) for name, table in tables.items()}


def quoted(name):
    return f"`{name}`" if " " in name else name


class Aggregate(NamedTuple):
    """A column is `table.column`. A condition is a column, a sign and a value; a share has one for its column."""

    table: str
    statistic: str
    column: str | tuple | None = None
    days: int | None = None
    condition: tuple | None = None

    def __str__(self):
        def text(part):
            if isinstance(part, tuple):
                return f"{text(part[0])} {part[1]} " + (f'"{part[2]}"' if isinstance(part[2], str) else str(part[2]))
            return ".".join(map(quoted, part.removeprefix(f"{self.table}.").split(".")))

        if self.statistic == "cell":
            return f"{self.table}.{text(self.column)}"
        parts = [self.column and text(self.column), self.days and f'"{self.days}d"']
        parts.append(self.condition and text(self.condition))
        return f"{quoted(self.table)}.{self.statistic}({', '.join(filter(None, parts))})"


LATE = ("orders.status", "==", "late")
TOYS = ("products.department", "==", "toys")
OF_NUMBERS = ["sum", "mean", "min", "max", "std", "last", "trend", "distinct"]
AGGREGATES = [
    Aggregate("people", "cell", "people.income"),
    Aggregate("people", "days_since", "people.born"),
    Aggregate("people", "days_since_first"),
    Aggregate("orders", "count"),
    Aggregate("orders", "count", None, 10, ("orders.status", "!=", "o'k")),
    Aggregate("orders", "days_since_last", None, None, TOYS),
    Aggregate("orders", "days_since_first", None, None, ("orders.amount", ">", 20)),
    Aggregate("orders", "share", LATE, 20),
    Aggregate("orders", "share", ("products.price", "<=", 5), None, LATE),
    Aggregate("orders", "distinct", "orders.status", 15),
    Aggregate("orders", "mean", "orders.paid"),
    Aggregate("orders", "sum", "products.price", 30, LATE),
    *(Aggregate("orders", statistic, "orders.amount", 20, TOYS) for statistic in OF_NUMBERS),
    *(Aggregate("returns", statistic, "returns.refund", 25) for statistic in OF_NUMBERS),
    Aggregate("returns", "count", None, None, LATE),
    Aggregate("returns", "days_since_last"),
    Aggregate("tags", "sum", "tags.weight", 20),
    Aggregate("the notes", "count"),
    Aggregate("the notes", "max", "the notes.the length"),
]


def joined(row, name, tables, cutoff):
    """The row beside each row of a table that has its key and lies before the cutoff."""
    on, time, parent = LINKS[name]
    pairs = on.items() if isinstance(on, dict) else [(key, key) for key in np.atleast_1d(on)]
    keys = {own: row.get(f"{parent or 'main'}.{key}") for key, own in pairs}
    for other in tables[name]:
        if all(other.get(own) == key and key is not None for own, key in keys.items()):
            cells = {f"{name}.{column}": cell for column, cell in other.items()}
            if not time:
                yield row | cells
            elif other.get(time, cutoff) < cutoff:
                yield row | cells | {"age": (cutoff - other[time]) / DAY}


def visible(row, tables):
    """For each table, the rows that one main row may see."""
    cutoff = row["date"]
    seen = {None: [{f"main.{column}": cell for column, cell in row.items()}]}
    for name, (_, _, parent) in LINKS.items():
        seen[name] = [child for row in seen[parent] for child in joined(row, name, tables, cutoff)]
        if name == "products":
            seen["orders"] = [next(joined(order, name, tables, cutoff), order) for order in seen["orders"]]
    return seen


def summary(aggregate, rows, cutoff):
    def meets(row, condition):
        return condition[0] in row and COMPARISONS[condition[1]](row[condition[0]], condition[2])

    rows = [row for row in rows if aggregate.days is None or row["age"] <= aggregate.days]
    rows = [row for row in rows if aggregate.condition is None or meets(row, aggregate.condition)]
    rows = [row for row in rows if not isinstance(aggregate.column, str) or aggregate.column in row]
    if not rows:
        return 0 if aggregate.statistic in ("count", "sum", "distinct") else np.nan
    ages = [row.get("age") for row in rows]
    values = [row.get(aggregate.column) for row in rows]
    return {
        "cell": lambda: values[0],
        "days_since": lambda: (cutoff - values[0]) / DAY,
        "count": lambda: len(rows),
        "days_since_last": lambda: min(ages),
        "days_since_first": lambda: max(ages),
        "share": lambda: statistics.fmean(meets(row, aggregate.column) for row in rows),
        "distinct": lambda: len(set(values)),
        "sum": lambda: sum(values),
        "mean": lambda: statistics.fmean(values),
        "min": lambda: min(values),
        "max": lambda: max(values),
        "std": lambda: statistics.pstdev(values),
        "last": lambda: statistics.fmean(value for value, age in zip(values, ages, strict=True) if age == min(ages)),
        "trend": lambda: -statistics.linear_regression(ages, values).slope if len(set(ages)) > 1 else np.nan,
    }[aggregate.statistic]()


def by_a_loop(main, tables):
    """Each of `AGGREGATES` on each main row."""

    def records(table):
        return [{name: cell for name, cell in row.items() if pd.notna(cell)} for row in table.to_dict("records")]

    tables = {name: records(table) for name, table in tables.items()}
    values = []
    for row in records(main):
        seen = visible(row, tables)
        values.append({str(one): summary(one, seen[one.table], row["date"]) for one in AGGREGATES})
    return pd.DataFrame(values)


def with_every_aggregate(main, tables, more=(), **settings):
    """A model whose features are `AGGREGATES`."""
    formulas = [*map(str, AGGREGATES), *more]
    settings |= {"effort": 0, "fixed_features": formulas, "max_features": 60, "output": "features", "clip": False}
    model = FeatsmithRegressor(related=related(tables), cutoff="date", random_state=0, **settings)
    return model.fit(main, np.random.default_rng(0).normal(size=len(main)))


def planted(seed, customers=1500, orders_each=40):
    """Customers, their orders, and a target that the sum of their late orders over 90 days explains by half."""
    rng, count = np.random.default_rng(seed), orders_each * customers
    main = pd.DataFrame({"customer": range(customers), "date": START + rng.integers(12, 24, customers) * 30 * DAY})
    main["age"] = rng.integers(18, 80, customers)
    orders = pd.DataFrame({"customer": rng.integers(0, customers, count)})
    orders["placed"] = START + pd.to_timedelta(rng.integers(0, 730 * 24, count), "h")
    orders["amount"] = rng.lognormal(3, 0.7, count).round(2)
    orders["status"] = rng.choice(["late", "early", "on time", "lost"], count)
    ages = main.date.to_numpy()[orders.customer] - orders.placed
    counted = orders[(ages > 0 * DAY) & (ages <= 90 * DAY) & (orders.status == "late")]
    sums = counted.groupby("customer").amount.sum().reindex(main.customer, fill_value=0).to_numpy()
    return main, orders, sums / sums.std() + rng.normal(size=customers)


PLANTED = 'orders.sum(amount, "90d", status == "late")'
