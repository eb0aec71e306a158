"""Race the default search against other builders of formulas, on the real and synthetic suites, on one thread.

python benchmarks/builders.py DATA --old-python PATH

autofeat and OpenFE need scikit-learn 1.5, so they run in the Python that `--old-python` names.
Operon runs by the wall clock, so leave it a core.
"""

from __future__ import annotations

import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from builder_peers import PEERS
from common import SUITES, Store, command_line, folds_for, load, show, split

NEEDS_OLD_PYTHON = ("autofeat", "openfe")
# The most rows and columns of a set on which a slow peer runs.
LIMITS = {"polynomial": (10**5, 50), "openfe": (7000, 14), "autofeat": (5000, 13)}


def sets_for(data: Path, peer: str) -> list[tuple[str, str]]:
    """Return the suite and name of each set that the peer runs on."""
    rows, columns = LIMITS.get(peer, (10**9, 10**9))
    pairs = [(suite, name) for suite in ("real", "synthetic") for name in SUITES[suite]]
    shapes = [load(data, name)[0].shape for _, name in pairs]
    return [pair for pair, shape in zip(pairs, shapes, strict=True) if shape[0] <= rows and shape[1] <= columns]


def run_peer(python: str, data: Path, peer: str, name: str) -> dict[str, Any]:
    """Measure a peer in a process of its own."""
    command = [python, str(Path(__file__).with_name("builder_peers.py")), str(data), peer, name, "0"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{peer} failed on {name}:\n{done.stderr[-2000:]}")
    return dict(json.loads(done.stdout.splitlines()[-1]))


def run_own(data: Path, name: str) -> dict[str, Any]:
    """Measure the default search. Its size counts nodes and table cells."""
    from suites import evaluate

    from featsmith import FeatsmithRegressor

    result = evaluate(FeatsmithRegressor(n_jobs=1, random_state=0, **folds_for(name)), split(data, name, 0))
    return {"score": result["score"], "seconds": result["seconds"], "size": result["nodes"] + result["cells"]}


def results(data: Path, tools: list[str], old_python: str) -> pd.DataFrame:
    """Return one row for each tool and set. An R² below 0 counts as 0."""
    rows = []
    for tool in tools:
        store = Store(f"builders-{tool}")
        for suite, name in sets_for(data, tool):
            key = {"suite": suite, "set": name, "tool": tool}
            python = old_python if tool in NEEDS_OLD_PYTHON else sys.executable
            job = partial(run_own, data, name) if tool == "featsmith" else partial(run_peer, python, data, tool, name)
            rows.append(store.get(key, job))
    # One wild prediction should not decide a mean.
    return pd.DataFrame(rows).assign(score=lambda table: table.score.clip(lower=0))


def duels(table: pd.DataFrame) -> pd.DataFrame:
    """Set the default beside each peer, on the sets that the peer ran on."""
    own = table[table.tool == "featsmith"].set_index("set")[["score", "seconds", "size"]]
    both = table[table.tool != "featsmith"].join(own, on="set", rsuffix="_own")

    def duel(rows: pd.DataFrame) -> dict[str, Any]:
        worst = rows.loc[(rows.score_own - rows.score).idxmin()]
        return {
            "sets": len(rows),
            "its R²": rows.score.mean(),
            "our R²": rows.score_own.mean(),
            "we lead on": int((rows.score_own > rows.score).sum()),
            "its seconds": rows.seconds.median(),
            "its time over ours": (rows.seconds / rows.seconds_own).median(),
            "its size": rows["size"].median(),
            "our size": rows.size_own.median(),
            "our worst set": f"`{worst.set}` {worst.score_own - worst.score:+.3f}",
        }

    parts = both.groupby("tool", sort=False)
    return pd.DataFrame.from_dict({tool: duel(rows) for tool, rows in parts}, orient="index").rename_axis("peer")


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--tools", nargs="+", choices=["featsmith", *PEERS], default=["featsmith", *PEERS])
    parser.add_argument("--old-python", default=sys.executable, help="a Python with autofeat and OpenFE")
    args = parser.parse_args()
    table = results(args.data, args.tools, args.old_python)
    if "featsmith" in args.tools and len(args.tools) > 1:
        show(duels(table))


if __name__ == "__main__":
    main()
