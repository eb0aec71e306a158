"""Recover twenty known laws from 1,000 noisy rows with five irrelevant columns.

python benchmarks/laws.py

A law comes back right when the model has at most three features, all closed forms, and on fresh rows with clipping off
stays within 2% of the law plus the noise, also far outside the training range, where a mere approximation would not.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import Store, command_line

from featsmith import FeatsmithRegressor

LAWS: list[Callable[..., Any]] = [
    lambda m, v: m * v**2 / 2,
    lambda w, h: w / h**2,
    lambda n, temp, vol: n * temp / vol,
    lambda m1, m2, r: m1 * m2 / r**2,
    lambda length, g: 2 * np.pi * np.sqrt(length / g),
    lambda rho, v, length, mu: rho * v * length / mu,
    lambda force, length, e, inertia: force * length**3 / (3 * e * inertia),
    lambda q, v, b, theta: q * v * b * np.sin(theta),
    lambda eps, area, temp: eps * area * temp**4,
    lambda p, r, mu, length: p * r**4 / (8 * mu * length),
    lambda m, g, h, v: m * g * h + m * v**2 / 2,
    lambda u, t, a: u * t + a * t**2 / 2,
    lambda x, y: np.sqrt(x**2 + y**2),
    lambda r1, r2: r1 * r2 / (r1 + r2),
    lambda n, t, tau: n * np.exp(-t / tau),
    lambda n, temp, v1, v2: n * temp * np.log(v2 / v1),
    lambda v, s, k: v * s / (k + s),
    lambda a, t1, t2, d: a * (t2 - t1) / d,
    lambda capital, labour: 1.5 * capital**0.3 * labour**0.7,
    lambda m, speed, light: m / np.sqrt(1 - speed**2 / light**2),
]
RANGES = {"speed": (1, 2), "light": (3, 10)}


def recover(number: int, seed: int, **options: Any) -> dict[str, Any]:
    law, rng = LAWS[number - 1], np.random.default_rng(seed)
    names = list(inspect.signature(law).parameters)

    def draw(stretch: float) -> tuple[pd.DataFrame, Any]:
        ranges = {name: RANGES.get(name, (1, 5)) for name in names + [f"noise{i}" for i in range(5)]}
        x = pd.DataFrame(
            {n: rng.uniform(a, b * (1 if n == "speed" else stretch), 1000) for n, (a, b) in ranges.items()}
        )
        return x, law(*(x[name] for name in names))

    x, y = draw(1)
    noise = 0.01 * y.std()
    model = FeatsmithRegressor(clip=False, n_jobs=1, random_state=seed, **options).fit(
        x, y + rng.normal(0, noise, len(y))
    )
    x, y = draw(2)
    close = bool((abs(model.predict(x) - y) <= 0.02 * abs(y) + noise).all())
    closed = len(model.features_) <= 3 and not any(feature.tables for feature in model.features_)
    return {"right": close and closed, "formulas": [feature.formula for feature in model.features_]}


def main() -> None:
    parser = command_line(__doc__, reads_data=False)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--run", default="laws", help="the name under which results are kept")
    args = parser.parse_args()
    store = Store(args.run)
    keys = [{"law": number, "seed": seed} for seed in range(args.seeds) for number in range(1, len(LAWS) + 1)]
    results = [store.get(key, partial(recover, key["law"], key["seed"])) for key in keys]
    print(f"The law comes back in {sum(result['right'] for result in results)} of {len(results)} fits.\n")
    for result in results:
        if not result["right"]:
            print(f"- Law {result['law']}, seed {result['seed']}: `{'; '.join(result['formulas'])}`")


if __name__ == "__main__":
    main()
