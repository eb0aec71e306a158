"""Writes an invented table of loans and whether each defaulted, as CSV on standard output.

The rule behind it is in `log_odds`, so that the features which a search finds can be held against the truth.
"""

import argparse
import csv
import math
import random
import sys

PURPOSES = {"car": -0.3, "home": -0.5, "holiday": 0.3, "refinancing": 0.5}


def log_odds(loan: dict) -> float:
    """Debt counts against income. Those who compare two or three offers are safer, which a lender may not reward."""
    burden = 3 * min(loan["debt"] / loan["income"], 1.0)
    inquiries = 0.2 * loan["inquiries"] - (0.8 if loan["inquiries"] in (2, 3) else 0)
    record = 0.6 * min(loan["late_payments"], 3) - 0.4 * math.log(1 + loan["years_employed"])
    return -2.2 + burden + inquiries + record + PURPOSES[loan["purpose"]] - 0.02 * (loan["age"] - 40)


def random_loan(number: int, rng: random.Random) -> dict:
    income = round(rng.lognormvariate(10.7, 0.5), -2)
    loan = {
        "loan_id": f"L{number:05}",
        "income": round(income),
        "debt": round(income * rng.lognormvariate(-1.3, 0.7), -1),
        "inquiries": min(8, int(rng.expovariate(0.45))),
        "late_payments": int(rng.expovariate(1.1)),
        "years_employed": int(rng.expovariate(0.15)),
        "age": rng.randint(21, 70),
        "purpose": rng.choice(list(PURPOSES)),
    }
    return loan | {"outcome": "default" if rng.random() < 1 / (1 + math.exp(-log_odds(loan))) else "repaid"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=12000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    loans = [random_loan(number, rng) for number in range(1, arguments.rows + 1)]
    writer = csv.DictWriter(sys.stdout, list(loans[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(loans)


if __name__ == "__main__":
    main()
