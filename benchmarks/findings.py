"""List what a default fit finds in each set: entities, periods, special values, and wrong or wild targets.

python benchmarks/findings.py DATA
"""

from __future__ import annotations

import json
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from common import Store, command_line, show, split

from featsmith import FeatsmithClassifier, FeatsmithRegressor

# Words of a note, and what that note has found.
FINDINGS = {
    "entities": "entities",
    "the errors drift": "a drift",
    "special": "special values",
    "left out of": "wrong targets",
}


def findings(data: Path, name: str, has_classes: bool) -> dict[str, Any]:
    """Fit split 0 with no setting, and return the notes with the reported score and the test score."""
    x, x_test, y, y_test = split(data, name, 0)
    is_known = y.notna()
    estimator = FeatsmithClassifier if has_classes else FeatsmithRegressor
    model = estimator(n_jobs=1, random_state=0).fit(x[is_known], y[is_known])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.json"
        model.save(path)
        notes = [note["text"] for note in json.loads(path.read_text())["evidence"]["notes"]]
    test_score = model.score(x_test[y_test.notna()], y_test.dropna())
    return {"notes": notes, "validation": model.validation_score_, "test": test_score}


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--only", nargs="+", metavar="SET")
    parser.add_argument("--run", default="findings", help="the name under which results are kept")
    args = parser.parse_args()
    store, tasks = Store(args.run), pd.read_csv(args.data / "index.csv", index_col="name").task
    rows = []
    for name in args.only or tasks.index:
        result = store.get({"set": name}, partial(findings, args.data, name, tasks[name] == "classification"))
        found = [finding for words, finding in FINDINGS.items() if any(words in note for note in result["notes"])]
        if found:
            scores = {"reported": result["validation"], "on the test rows": result["test"]}
            rows.append({"set": name, "found": ", ".join(found)} | scores)
    show(pd.DataFrame(rows))
    print(f"The other {len(args.only or tasks) - len(rows)} sets have none of these.")


if __name__ == "__main__":
    main()
