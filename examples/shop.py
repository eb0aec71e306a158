"""Writes the invented tables of a shop: `customers.csv`, `orders.csv`, `products.csv` and `today.csv`.

Each customer is looked at on the first day of some quarters, and `left` says whether they ordered nothing in the 90
days after. Customers differ in how often they order. One may leave at any time, and most often does so soon after a
late delivery, or on the basic plan. Buyers of pet food mostly stay. `today.csv` has the customers of the last day.
"""

import argparse
import csv
import datetime
import random
from pathlib import Path

DEPARTMENTS = ["books", "garden", "kitchen", "pet food", "toys"]
FIRST_DAY = datetime.date(2023, 1, 1)
TODAY = datetime.date(2025, 7, 1)
QUARTERS = [datetime.date(2024, month, 1) for month in (1, 4, 7, 10)] + [datetime.date(2025, 1, 1)]
QUARTER = datetime.timedelta(90)


def products(rng: random.Random) -> list[dict]:
    rows = []
    for number in range(1, 201):
        price = round(rng.lognormvariate(3, 0.6), 2)
        rows.append({"product": f"P{number:03}", "department": rng.choice(DEPARTMENTS), "price": price})
    return rows


def orders_of(customer: int, plan: str, catalogue: list[dict], rng: random.Random) -> list[dict]:
    day = FIRST_DAY + datetime.timedelta(rng.randrange(700))
    days_between = rng.lognormvariate(3, 0.5)
    has_pet = rng.random() < 0.3
    choices = [product for product in catalogue if has_pet or product["department"] != "pet food"]
    daily_risk = (0.0012 if plan == "basic" else 0.0005) * (0.3 if has_pet else 1)
    annoyed_until, next_order, rows = day, day, []
    while day < TODAY and rng.random() > daily_risk * (12 if day < annoyed_until else 1):
        if day == next_order:
            status = "late" if rng.random() < 0.08 else "on time"
            product, quantity = rng.choice(choices)["product"], rng.randint(1, 4)
            rows.append({"customer": customer, "placed": day, "product": product, "quantity": quantity})
            rows[-1]["delivery"] = status
            annoyed_until = day + datetime.timedelta(60) if status == "late" else annoyed_until
            next_order = day + datetime.timedelta(1 + int(rng.expovariate(1 / days_between)))
        day += datetime.timedelta(1)
    return rows


def ordered_from(start: datetime.date, orders: list[dict]) -> bool:
    """Whether one of the orders lies in the 90 days from `start`."""
    return any(start <= order["placed"] < start + QUARTER for order in orders)


def write(path: Path, rows: list[dict]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--customers", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", type=Path, default=Path())
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    tables = {"products": products(rng), "orders": [], "customers": [], "today": []}
    for customer in range(1, arguments.customers + 1):
        plan = rng.choice(["basic", "plus"])
        orders = orders_of(customer, plan, tables["products"], rng)
        tables["orders"] += orders
        for date in QUARTERS:
            if ordered_from(date - QUARTER, orders):
                left = int(not ordered_from(date, orders))
                tables["customers"].append({"customer": customer, "date": date, "plan": plan, "left": left})
        if ordered_from(TODAY - QUARTER, orders):
            tables["today"].append({"customer": customer, "date": TODAY, "plan": plan})
    for name, rows in tables.items():
        write(arguments.folder / f"{name}.csv", rows)


if __name__ == "__main__":
    main()
