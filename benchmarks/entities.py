"""Score on new entities with the discount for entities, and without it.

python benchmarks/entities.py DATA
"""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from common import Store, command_line, has_classes, load, show
from sklearn.model_selection import GroupShuffleSplit
from text import score

from featsmith import FeatsmithClassifier, FeatsmithRegressor

# The columns in which the rows of one entity agree.
ENTITIES = {
    "airfoil": ["angle_of_attack", "chord_length", "velocity", "displacement_thickness"],
    "concrete": ["fly_ash", "coarse_aggregate", "fine_aggregate"],
    "coupon": ["Occupation", "Gender", "MaritalStatus", "Has_children", "Age", "Education", "Income"],
    "vehicles": ["make", "year", "fuel", "drive", "cyl", "displ"],
    "house_sales": ["zipcode"],
}
# A place is no entity unless the user says so, by giving it as `groups`.
GIVEN_AS_GROUPS = ["house_sales"]


def scores(data: Path, name: str, k: int) -> dict[str, Any]:
    """Return the test scores of split k, which keeps each entity whole."""
    x, y = load(data, name)
    entities = x.groupby(ENTITIES[name], dropna=False).ngroup()
    train, test = next(GroupShuffleSplit(1, test_size=0.3, random_state=k).split(x, y, entities))
    groups = None
    if name in GIVEN_AS_GROUPS:
        x = x.drop(columns=ENTITIES[name])
        groups = entities.iloc[train]

    estimator = partial(FeatsmithClassifier if has_classes(name) else FeatsmithRegressor, n_jobs=1, random_state=k)
    discounted = estimator().fit(x.iloc[train], y.iloc[train], groups=groups)
    shuffled = estimator(cv="shuffled").fit(x.iloc[train], y.iloc[train])
    tested = x.iloc[test], y.iloc[test]
    return {"by entities": score(discounted, *tested), 'with `cv="shuffled"`': score(shuffled, *tested)}


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--splits", type=int, default=8)
    args = parser.parse_args()
    store = Store("entities")
    rows = []
    for name in ENTITIES:
        measure = "Log loss" if has_classes(name) else "R²"
        for k in range(args.splits):
            rows.append(
                store.get({"set": name, "split": k}, partial(scores, args.data, name, k)) | {"measure": measure}
            )
    show(pd.DataFrame(rows).drop(columns="split").groupby(["set", "measure"], sort=False).mean())


if __name__ == "__main__":
    main()
