"""The experiment of Shafti & Pérez (2007), reconstructed: nine concepts and Braille.

python benchmarks/mfe_paper.py
python benchmarks/mfe_paper.py --seeds 5 --methods mdl auto

C4.5's trees and rules are Weka's J48 and PART, which need `java` and Debian's package `weka`.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import hint
import numpy as np
import pandas as pd
from common import Store, command_line, show, timed
from concepts import NINE, Rows, Task, braille
from scipy.stats import wilcoxon

from featsmith import MFE, FeatsmithClassifier

TASKS: dict[str, Callable[[int], Task]] = NINE | {"Braille": braille}
FITNESSES = ["mdl", "entropy", "error"]
WEKA = {"j48": "weka.classifiers.trees.J48", "part": "weka.classifiers.rules.PART"}
METHODS = ["majority", *WEKA, "hint", *FITNESSES, "auto"]
CLAIMS = [("mdl", "entropy"), ("mdl", "error"), ("entropy", "j48"), ("entropy", "part"), ("entropy", "hint")]


def write_arff(path: Path, x: Rows, y: Rows) -> Path:
    """Write Boolean columns and the class in Weka's format."""
    attributes = "".join(f"@attribute c{i} {{0,1}}\n" for i in range(x.shape[1] + 1))
    np.savetxt(path, np.column_stack([x, y]), "%d", ",", header=f"@relation r\n{attributes}@data", comments="")
    return path


@cache
def weka(method: str, jar: Path, seeds: int) -> dict[tuple[str, int], float]:
    """Return the test accuracy of every task and seed, from one start of Java."""
    keys = [(name, seed) for name in TASKS for seed in range(seeds)]
    with tempfile.TemporaryDirectory() as folder:
        lines = []
        for i, task in enumerate(TASKS[name](seed) for name, seed in keys):
            train = write_arff(Path(folder, f"train{i}.arff"), task.x_train, task.y_train)
            test = write_arff(Path(folder, f"test{i}.arff"), task.x_test, task.y_test)
            lines.append(f"-v\t-o\t-t\t{train}\t-T\t{test}\n")
        Path(folder, "calls").write_text("".join(lines))
        command = [
            "java",
            "-cp",
            str(jar),
            str(Path(__file__).with_name("Repeat.java")),
            WEKA[method],
            f"{folder}/calls",
        ]
        output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    percents = re.findall(r"^Correctly Classified Instances\s+\d+\s+([\d.]+)", output, re.MULTILINE)
    return {key: float(percent) / 100 for key, percent in zip(keys, percents, strict=True)}


def has_true_subsets(name: str, task: Task, model: MFE) -> bool:
    """Tell whether each of the concept's subsets has its table. Among parities, a product stands for a factor."""
    found = {frozenset(int(column[1:]) for column in feature.columns) for feature in model.features_}
    if re.fullmatch(r"(P\(\d+,\d+\) ?)+", name):
        for subset in list(found):
            found |= {subset ^ other for other in found}
    return found >= set(task.subsets)


def measure(method: str, name: str, seed: int, arguments: argparse.Namespace) -> dict[str, Any]:
    """Fit one method to one task."""
    task = TASKS[name](seed)
    if method in WEKA:
        return {"accuracy": weka(method, arguments.weka, arguments.seeds)[name, seed]}
    if method == "majority":
        return {"accuracy": float(np.mean(task.y_test == np.bincount(task.y_train).argmax()))}
    if method == "hint":
        return {"accuracy": float(np.mean(hint.predict(task.x_train, task.y_train, task.x_test) == task.y_test))}
    model = FeatsmithClassifier() if method == "auto" else MFE(fitness=method)
    _, seconds = timed(lambda: model.set_params(random_state=seed, n_jobs=1).fit(task.x_train, task.y_train))
    result = {"accuracy": model.score(task.x_test, task.y_test), "seconds": seconds}
    if isinstance(model, MFE):
        best = next(point["generation"] for point in model.history_ if point["score"] == model.history_[-1]["score"])
        result |= {"generations": best, "to_true_subsets": best if has_true_subsets(name, task, model) else None}
    return result


def compare(results: pd.DataFrame, field: str, first: str, second: str) -> dict[str, Any]:
    """Describe the paired differences of two methods, with Wilcoxon's two-sided signed-rank test."""
    pairs = (
        results.pivot(index=["task", "seed"], columns="method", values=field)[[first, second]].dropna().astype(float)
    )
    gaps = pairs[first] - pairs[second]
    return {
        "measure": field.replace("_", " "),
        "pair": f"{first}, {second}",
        "runs": len(gaps),
        "first": pairs[first].mean(),
        "second": pairs[second].mean(),
        "p": f"{wilcoxon(gaps).pvalue:.0e}" if gaps.any() else "",
    }


def report(results: pd.DataFrame) -> None:
    """Print the accuracies, and the tests of the abstract's claims."""
    nine, braille = results[results.task != "Braille"], results[results.task == "Braille"]
    both = pd.concat([nine, nine.assign(task="mean of the nine"), braille])
    show(both.pivot_table("accuracy", "task", "method", sort=False))
    claims = [("accuracy", *pair) for pair in CLAIMS]
    claims += [(field, "mdl", "entropy") for field in ("generations", "to_true_subsets")]
    rows = []
    for title, part in ("the nine", nine), ("Braille", braille):
        rows += [{"on": title} | compare(part, *claim) for claim in claims if set(claim[1:]) <= set(part.method)]
    show(pd.DataFrame(rows))


def main() -> None:
    """Measure what the store lacks, and report."""
    parser = command_line(__doc__, reads_data=False)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--weka", type=Path, default=Path("/usr/share/java/weka.jar"))
    arguments = parser.parse_args()
    records = []
    for method in arguments.methods:
        store = Store(f"mfe_paper_{method}")
        for seed in range(arguments.seeds):
            for name in TASKS:
                key = {"method": method, "task": name, "seed": seed}
                records.append(store.get(key, partial(measure, method, name, seed, arguments)))
    report(pd.DataFrame(records))


if __name__ == "__main__":
    main()
