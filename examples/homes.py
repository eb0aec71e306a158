"""Writes an invented table of homes and their monthly energy use, as CSV on standard output.

The rule behind it is in `energy_use`, so that the features which a search finds can be held against the truth.
"""

import argparse
import csv
import random
import sys

COLUMNS = ["home_id", "floor_area", "ceiling_height", "insulation_cm", "outdoor_temp", "heating", "residents", "floor"]
HEAT_PER_KWH = {"gas": 0.9, "electric": 1.0, "heat pump": 3.0}


def energy_use(home: dict) -> float:
    """Heat leaks in step with the volume and the cold, less through thick walls. The floor plays no part."""
    volume = home["floor_area"] * home["ceiling_height"]
    cold = max(0.0, 16 - home["outdoor_temp"])
    heat = 4 * volume * cold / home["insulation_cm"]
    return heat / HEAT_PER_KWH[home["heating"]] + 60 * home["residents"]


def random_home(number: int, rng: random.Random) -> dict:
    home = {
        "home_id": f"H{number:05}",
        "floor_area": round(rng.uniform(35, 180)),
        "ceiling_height": round(rng.uniform(2.3, 3.6), 1),
        "insulation_cm": round(rng.uniform(6, 24)),
        "outdoor_temp": round(rng.uniform(-8, 24), 1),
        "heating": rng.choice(list(HEAT_PER_KWH)),
        "residents": rng.randint(1, 5),
        "floor": rng.randint(0, 8),
    }
    home["energy_kwh"] = round(max(0.0, energy_use(home) + rng.gauss(0, 40)))
    for column in ("ceiling_height", "residents"):
        if rng.random() < 0.04:
            home[column] = None
    return home


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    writer = csv.DictWriter(sys.stdout, [*COLUMNS, "energy_kwh"], lineterminator="\n")
    writer.writeheader()
    writer.writerows(random_home(number, rng) for number in range(1, arguments.rows + 1))


if __name__ == "__main__":
    main()
