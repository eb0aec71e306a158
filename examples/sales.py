"""Writes an invented table of daily sales in some shops, as CSV on standard output.

The shops differ in size, and each drifts by itself. Weekends and offers lift sales, and a higher price lowers them. The
last days have their prices and offers planned, but no sales yet.
"""

import argparse
import csv
import datetime
import math
import random
import sys

WEEKDAYS = [0.85, 0.85, 0.9, 0.95, 1.15, 1.4, 0.9]
FIRST_DAY = datetime.date(2024, 1, 1)


def shop_rows(shop: str, days: int, planned: int, rng: random.Random) -> list[dict]:
    size, drift, price, rows = rng.lognormvariate(5, 0.8), 0.0, 4.0, []
    for day in range(days + planned):
        date, offer = FIRST_DAY + datetime.timedelta(day), int(rng.random() < 0.1)
        drift = 0.99 * drift + rng.gauss(0, 0.03)
        price = round(rng.uniform(3.5, 4.5), 1) if rng.random() < 0.2 else price
        mean = size * math.exp(drift) * WEEKDAYS[date.weekday()] * (1 + 0.3 * offer) * (price / 4) ** -1.5
        sales = round(mean * rng.lognormvariate(0, 0.07)) if day < days else ""
        rows.append({"date": date, "shop": shop, "price": price, "offer": offer, "sales": sales})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shops", type=int, default=20)
    parser.add_argument("--days", type=int, default=600)
    parser.add_argument("--planned", type=int, default=31)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    shops = [
        shop_rows(f"shop {number}", arguments.days, arguments.planned, rng) for number in range(1, arguments.shops + 1)
    ]
    writer = csv.DictWriter(sys.stdout, list(shops[0][0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(row for day in zip(*shops, strict=True) for row in day)


if __name__ == "__main__":
    main()
