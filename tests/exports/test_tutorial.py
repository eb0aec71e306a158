"""The commands of docs/tutorial.md, run as they stand."""

import io
import os
import re
import shlex
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import featsmith

ROOT = Path(__file__).parents[2]


def test_the_tutorial_leads_from_a_messy_file_to_sql(tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(encoding="utf-8"), re.DOTALL)
    python = shlex.quote(sys.executable)
    script = f'set -e\npython() {{ {python} "$@"; }}\nfeatsmith() {{ python -m featsmith "$@"; }}\n' + "".join(blocks)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    environment = {**os.environ, "PYTHONPATH": str(Path(featsmith.__file__).parents[1])}
    process = subprocess.run(["sh", "-c", script], cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
    assert process.returncode == 0, process.stderr
    assert "The export expects plain numbers, dates and nulls" in process.stderr
    assert "<svg" in (tmp_path / "report.html").read_text(encoding="utf-8")

    model = featsmith.load(tmp_path / "model.json")
    assert model.baseline_score_ < 0.92 < 0.97 < model.validation_score_
    plan = pd.read_sql("SELECT * FROM plan", sqlite3.connect(tmp_path / "bakery.db"))
    expected = model.predict(plan.assign(**{"Record ID": "new"})[list(model.feature_names_in_)])
    printed = pd.read_csv(io.StringIO("\n".join(process.stdout.splitlines()[-len(plan) :])), sep=" ", header=None)
    np.testing.assert_array_equal(printed[2], np.round(expected))
