"""Writes an invented table of motor policies and their claims, as CSV on standard output.

The rule behind it is in `yearly_rate`, so that the rating table of a fit can be held against the truth.
"""

import argparse
import csv
import math
import random
import sys

AREAS = {"city": 1.4, "suburb": 1.0, "town": 0.9, "country": 0.7}


def yearly_rate(policy: dict) -> float:
    """The young claim most, and each year without a claim takes off a twentieth. The colour plays no part."""
    youth = 1 + 1.5 * math.exp(-(policy["driver_age"] - 18) / 6)
    return 0.16 * youth * 0.95 ** policy["claim_free_years"] * (policy["power_kw"] / 80) ** 0.5 * AREAS[policy["area"]]


def random_policy(number: int, rng: random.Random) -> dict:
    age = round(rng.triangular(18, 85, 35))
    policy = {
        "policy_id": f"P{number:06}",
        "years": 1.0 if rng.random() < 0.6 else round(rng.uniform(0.05, 1), 2),
        "driver_age": age,
        "claim_free_years": rng.randint(0, min(15, age - 18)),
        "power_kw": round(rng.lognormvariate(4.4, 0.35)),
        "area": rng.choice(list(AREAS)),
        "colour": rng.choice(["black", "blue", "red", "silver", "white"]),
        "claims": 0,
    }
    waited = 0.0
    while (waited := waited + rng.expovariate(yearly_rate(policy))) < policy["years"]:
        policy["claims"] += 1
    return policy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=40000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    policies = [random_policy(number, rng) for number in range(1, arguments.rows + 1)]
    writer = csv.DictWriter(sys.stdout, list(policies[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(policies)


if __name__ == "__main__":
    main()
