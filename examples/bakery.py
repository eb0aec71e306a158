"""Writes an invented bakery's records into the current folder, for the tutorial.

`sales.csv` is last year as a spreadsheet would save it, with all the untidiness of one. `bakery.db` is a SQLite
database whose table `plan` holds days to come. The rule behind the sales is in `loaves_sold`.
"""

import contextlib
import csv
import datetime
import random
import sqlite3

LOAVES_PER_PASSER_BY = {"Station": 0.09, "Market": 0.15, "Harbour": 0.06}
COLUMNS = ["Record ID", "Date", "Shop", "Footfall", "Price", "Rival price", "Temp (°C)"]


def loaves_sold(shop: str, footfall: int, price: float, rival_price: float, temperature: float) -> float:
    """A share of those who pass by, greater where the rival is dearer. Heat spoils the appetite."""
    return LOAVES_PER_PASSER_BY[shop] * footfall * rival_price / price - 6 * max(0.0, temperature - 22)


def records(first_day: datetime.date, days: int, rng: random.Random) -> list[tuple]:
    """The date, the shop, its footfall, the two prices and the temperature, for each shop on each day."""
    return [
        (
            first_day + datetime.timedelta(days=day),
            shop,
            rng.randint(1500, 4000),
            round(rng.uniform(2.4, 4.2), 2),
            round(rng.uniform(2.6, 4.0), 2),
            round(rng.uniform(-2, 34), 1),
        )
        for day in range(days)
        for shop in LOAVES_PER_PASSER_BY
    ]


def write_spreadsheet(rng: random.Random) -> None:
    with open("sales.csv", "w", encoding="cp1252", newline="") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerows([["Daily bread sales, 2024"], [], [*COLUMNS, "Loaves"]])
        for number, (day, *record) in enumerate(records(datetime.date(2024, 1, 1), 366, rng), 1):
            shop, footfall, price, rival_price, temperature = record
            loaves = max(0, round(loaves_sold(*record) + rng.gauss(0, 12)))
            writer.writerow(
                [
                    f"R-{number:04}",
                    f"{day:%d.%m.%Y}",
                    rng.choices([shop, shop.upper(), f"{shop} "], [18, 1, 1])[0],
                    footfall,
                    f"{price:.2f} €".replace(".", ","),
                    f"{rival_price:.2f} €".replace(".", ","),
                    "n/a" if rng.random() < 0.02 else str(temperature).replace(".", ","),
                    "" if rng.random() < 0.01 else loaves,
                ]
            )


def write_database(rng: random.Random) -> None:
    rows = [(day.isoformat(), *record) for day, *record in records(datetime.date(2025, 1, 6), 2, rng)]
    types = ["TEXT", "TEXT", "INTEGER", "REAL", "REAL", "REAL"]
    columns = ", ".join(f'"{name}" {kind}' for name, kind in zip(COLUMNS[1:], types, strict=True))
    with contextlib.closing(sqlite3.connect("bakery.db")) as database, database:
        database.execute("DROP TABLE IF EXISTS plan")
        database.execute(f"CREATE TABLE plan ({columns})")
        database.executemany("INSERT INTO plan VALUES (?, ?, ?, ?, ?, ?)", rows)


if __name__ == "__main__":
    generator = random.Random(0)
    write_spreadsheet(generator)
    write_database(generator)
