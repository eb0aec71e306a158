"""Cells and columns that could be read or copied wrongly without a word."""

import json
import os
import threading

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from featsmith import FeatsmithRegressor


@pytest.fixture
def run(command, tmp_path):
    """Runs the command in a folder with `m.json`, a model of y = 2x + Y that also knows the category `tags`."""
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"x": rng.uniform(1, 2, 60), "Y": rng.uniform(1, 2, 60), "tags": ["1,2", "1,2,3", "a"] * 20})
    model = FeatsmithRegressor(effort=0, fixed_features=["x", "Y"]).fit(x, (2 * x.x + x.Y).rename("y"))
    model.save(tmp_path / "m.json")

    def run(line, text, **more):
        (tmp_path / "in.csv").write_text(text, encoding="utf-8")
        return command(*line.split(), cwd=tmp_path, **more)

    return run


@pytest.mark.parametrize(
    ("cells", "flags", "expected"),
    [
        (["52.52", "13.4"], "--decimal comma", None),
        (["04/25/2020", "04/26/2020"], "--date-order dmy", None),
        (["None", "-"], "", None),
        (["+4420794612", "+4420794613"], "", None),
        (["01.1", "02.5"], "", None),
        (["21:05", "9:30"], "", None),
        (["1.5K", "2M"], "", None),
        (["1.5*", "2.5"], "", None),
        (["2018-01", "2018-02"], "", None),
        (["Jan 2018", "Feb 2018"], "", None),
        (["26:00:00", "1:00:00"], "", None),
        (["7", "-9.5"], "--missing -9.5", [7, -9.5]),
    ],
)
def test_a_column_copied_to_parquet_loses_nothing(run, tmp_path, cells, flags, expected):
    text = "x,Y,k\n" + "".join(f"1,2,{cell}\n" for cell in cells)
    run(f"predict m.json in.csv --keep k --keep x --keep k --out o.parquet {flags}", text)
    assert pq.read_table(tmp_path / "o.parquet")["k"].to_pylist() == (expected or cells)


def test_an_input_does_not_stand_in_for_the_target(run):
    assert "`y`" in run("score m.json in.csv", "x,Y\n1,2\n2,1\n", status=1).stderr


def test_the_weights_of_a_score_may_be_an_input(run):
    scored = run("score m.json in.csv --weight x --json", "x,Y,y\n1,2,4\n2,1,5\n2,2,6\n")
    assert json.loads(scored.stdout)["scores"]["r2"] == pytest.approx(1)


def test_a_category_does_not_settle_the_decimal_mark(run):
    predicted = run("predict m.json in.csv", 'x,Y,tags\n1.234,1,"1,2"\n').stdout.split()[-1]
    assert float(predicted) == pytest.approx(2 * 1.234 + 1)


def test_codes_keep_their_leading_zeros(run):
    text = "x,y\n" + "".join(f"{i % 3},{['01', '001', '02'][i % 3]}\n" for i in range(60))
    run("fit in.csv --target y --task classification --out c.json", text)
    lines = run("predict c.json in.csv", "x\n0\n1\n2\n").stdout.split()
    assert [line.split(",")[0] for line in lines[1:]] == ["01", "001", "02"]


@pytest.mark.parametrize("flag", ["--ignore", "--categorical"])
def test_a_column_that_is_no_number_need_not_follow_the_stated_mark(run, flag):
    assert "lat" in run(f"inspect in.csv --decimal comma {flag} lat", "x;lat\n1,5;52.52\n2,5;13.4\n").stdout


def test_a_total_among_the_rows_is_named(inspected):
    text = "k,v\n" + "a,1\nb,2\n" * 10 + "Total,30\na,1.5\n"
    assert "line 22 begins with a word for totals" in inspected(text).said


def test_a_compression_that_is_not_written_is_refused(run):
    assert ".zst" in run("predict m.json in.csv --out o.csv.zst", "x,Y\n1,2\n", status=2).stderr


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize(
    ("line", "word"), [("fit in.csv --target y --effort 0", '"format"'), ("predict m.json in.csv", "prediction")]
)
def test_output_can_go_to_a_named_pipe(run, tmp_path, line, word):
    os.mkfifo(tmp_path / "pipe")
    heard = []
    reader = threading.Thread(target=lambda: heard.append((tmp_path / "pipe").read_text()), daemon=True)
    reader.start()
    run(f"{line} --out pipe", "x,Y,y\n" + "".join(f"{i},{i % 3},{i}\n" for i in range(20)), timeout=60)
    reader.join()
    assert word in heard[0]
