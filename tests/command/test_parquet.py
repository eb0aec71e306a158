"""Parquet is read as pyarrow reads it, and what is copied from it stays as it was."""

import csv
import datetime
import io
import json
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from featsmith import FeatsmithRegressor

LAST = datetime.datetime(9999, 12, 31, 23, 59, 59, 999000)
NOON = datetime.datetime(2024, 7, 1, 12, tzinfo=datetime.timezone.utc)
ODD = {
    "key": pa.array([Decimal(1234567890123456789), Decimal(1234567890123456790), None], pa.decimal128(38, 0)),
    "wide": pa.array([Decimal("19.99"), Decimal("-1.5"), None], pa.decimal256(76, 38)),
    "text": pa.array(["", "NA", "US"]),
    "level": pa.array(["b", None, "a"]).dictionary_encode(),
    "truth": pa.array([True, None, False]).dictionary_encode(),
    "code": pa.array([10, 10, None]).dictionary_encode(),
    "end": pa.array([LAST, datetime.datetime(1, 1, 1), None]),
    "nano": pa.array([1_700_000_000_123_456_789, -1, None], pa.timestamp("ns")),
    "zoned": pa.array([NOON, None, NOON], pa.timestamp("s", "Asia/Kolkata")),
    "day": pa.array([LAST.date(), None, NOON.date()]),
    "clock": pa.array([datetime.time(9, 30), datetime.time(0, 0, 1, 5), None]),
    "wait": pa.array([5000, -1500, None], pa.duration("ms")),
    "single": pa.array([0.1, None, 3], pa.float32()),
    "bytes": pa.array([b"\xff\0", b"ab", None]),
    "uuid": pa.array([uuid.UUID(int=7).bytes, None, None], pa.uuid()),
    "list": pa.array([[1, None], [], None]),
    "record": pa.array([{"x": 1}, None, {"x": None}]),
    "nothing": pa.nulls(3),
    "a": pa.array([1.0, 1.5, 2.0]),
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A model file that predicts its column `a`."""
    path, rows = tmp_path_factory.mktemp("model") / "model.json", pd.DataFrame({"a": np.linspace(0, 5000, 30)})
    with pytest.warns(UserWarning, match="gives the target away"):
        FeatsmithRegressor(effort=0, fixed_features=["a"]).fit(rows, rows.a).save(path)
    return path


def columns(command, path, *flags):
    return {
        column["name"]: column for column in json.loads(command("inspect", path, "--json", *flags).stdout)["columns"]
    }


def test_values_are_those_of_pyarrow(command, tmp_path):
    pq.write_table(pa.table(ODD), tmp_path / "odd.parquet")
    read = columns(command, tmp_path / "odd.parquet", "--categorical", "key")
    assert (read["wide"]["range"], read["wait"]["range"]) == ([-1.5, 19.99], [-1.5, 5])
    assert read["key"]["levels"] == ["1234567890123456789", "1234567890123456790"]
    assert (read["text"]["levels"], read["uuid"]["levels"]) == (["NA", "US"], [str(uuid.UUID(int=7))])
    assert read["day"]["range"] == ["2024-07-01", "9999-12-31"]


@pytest.mark.parametrize("int96", [False, True])
def test_columns_are_copied_to_parquet_unchanged(int96, model, command, tmp_path):
    table = pa.table(ODD).select(["end", "a"] if int96 else list(ODD))
    pq.write_table(table, tmp_path / "in.parquet", row_group_size=2, use_deprecated_int96_timestamps=int96)
    command("transform", model, tmp_path / "in.parquet", "--out", tmp_path / "out.parquet")
    expected = table if int96 else pq.read_table(tmp_path / "in.parquet")
    written = pq.read_table(tmp_path / "out.parquet").select(table.column_names)
    assert written.schema.types == expected.schema.types
    assert written.drop_columns([] if int96 else "level") == expected.drop_columns([] if int96 else "level")
    assert int96 or written["level"].to_pylist() == ODD["level"].to_pylist()


def test_columns_are_copied_to_csv_with_all_their_digits(model, command, tmp_path):
    pq.write_table(pa.table(ODD), tmp_path / "in.parquet")
    first = next(csv.DictReader(io.StringIO(command("transform", model, tmp_path / "in.parquet").stdout)))
    assert (first["key"], Decimal(first["wide"]), first["clock"]) == (
        "1234567890123456789",
        Decimal("19.99"),
        "09:30:00",
    )
    assert (datetime.datetime.fromisoformat(first["end"]), pd.Timestamp(first["zoned"])) == (LAST, NOON)
    assert pd.Timestamp(first["nano"]).value == ODD["nano"][0].value


def test_kept_columns_stay_with_their_rows_over_many_batches(model, command, tmp_path):
    frame = pl.DataFrame({"a": np.arange(5000.0), "tags": [[row] for row in range(5000)]})
    frame.with_columns(name=pl.col("a").cast(str).cast(pl.Categorical)).write_parquet(tmp_path / "in.parquet")
    command("predict", model, "in.parquet", "--keep", "tags", "--keep", "name", "--out", "out.parquet", cwd=tmp_path)
    written = pl.read_parquet(tmp_path / "out.parquet")
    assert written["tags"].equals(frame["tags"]) and written["name"].cast(str).cast(float).equals(frame["a"])
    np.testing.assert_allclose(written["prediction"], frame["a"], atol=5)


def test_a_folder_of_parts_is_one_table_in_order(model, command, tmp_path):
    dd = pytest.importorskip("dask.dataframe")
    dd.from_pandas(pd.DataFrame({"a": np.arange(24.0)}), 12).to_parquet(tmp_path / "parts")
    (tmp_path / "parts" / "_SUCCESS").touch()
    assert list(columns(command, tmp_path / "parts")) == ["a"]
    kept = pd.read_csv(io.StringIO(command("predict", model, tmp_path / "parts", "--keep", "a").stdout))
    assert kept.a.tolist() == list(range(24))
    part = tmp_path / "parts" / "part.3.parquet"
    assert "would overwrite" in command("predict", model, tmp_path / "parts", "--out", part, status=2).stderr
    pd.DataFrame({"b": [1.0]}).to_parquet(part)
    assert "part.3.parquet, column `b`" in command("inspect", tmp_path / "parts", status=1).stderr


def test_folders_named_for_values_give_columns(model, command, tmp_path):
    table = pa.table({"a": [1.0, 2.0, 3.0], "year": [2020, 2020, 2021], "city": ["São/Paulo", None, "Rome"]})
    pq.write_to_dataset(table, tmp_path / "sales", partition_cols=["year", "city"])
    command("transform", model, tmp_path / "sales", "--out", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").select(table.column_names).sort_by("a") == table


def test_parts_may_differ_in_order_and_in_type(model, command, tmp_path):
    (tmp_path / "parts").mkdir()
    pq.write_table(pa.table({"a": [1], "note": pa.nulls(1)}), tmp_path / "parts" / "0")
    pq.write_table(pa.table({"note": ["x"], "a": [2.5]}), tmp_path / "parts" / "1")
    command("transform", model, tmp_path / "parts", "--out", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet", columns=["a", "note"]).to_pydict() == {
        "a": [1, 2.5],
        "note": [None, "x"],
    }


def test_a_page_that_states_a_huge_size_is_refused(command, tmp_path):
    pq.write_table(pa.table({"a": range(100)}), tmp_path / "in.parquet")
    content = (tmp_path / "in.parquet").read_bytes()
    # The first page's header has its type in two bytes, and then its unpacked size in three.
    (tmp_path / "in.parquet").write_bytes(content[:7] + b"\xfe\xff\xff\xff\x0f" + content[9:])
    assert "impossible size" in command("inspect", tmp_path / "in.parquet", status=1).stderr


def test_zones_and_durations_predict_as_in_python(command, tmp_path):
    rng = np.random.default_rng(0)
    at = pd.Timestamp("2023-01-01", tz="America/Chicago") + pd.to_timedelta(rng.integers(0, 8760, 80), "h")
    frame = pd.DataFrame({"at": at.as_unit("s"), "wait": pd.to_timedelta(rng.integers(0, 9000, 80), "ms")})
    y = at.hour + frame.wait.dt.total_seconds() + rng.normal(size=80)
    python = FeatsmithRegressor(effort=0, fixed_features=["hour(at)", "wait"]).fit(frame, y)
    python.save(tmp_path / "python.json")
    frame.assign(y=y).to_parquet(tmp_path / "own.parquet")
    fixed = ["--effort=0", "--fixed=hour(at)", "--fixed=wait"]
    command("fit", "own.parquet", "--target=y", *fixed, "--out=command.json", cwd=tmp_path)

    moved = frame.assign(at=at.tz_convert("Asia/Tokyo"))
    moved.to_parquet(tmp_path / "moved.parquet")
    text = moved.assign(at=moved["at"].map(pd.Timestamp.isoformat), wait=frame.wait.dt.total_seconds())
    text.to_csv(tmp_path / "moved.csv", index=False)
    text.to_json(tmp_path / "moved.jsonl", orient="records", lines=True)
    runs = [("python", name) for name in ["own.parquet", "moved.parquet", "moved.csv", "moved.jsonl"]]
    for model, name in [*runs, ("command", "moved.parquet")]:
        printed = command("predict", f"{model}.json", name, cwd=tmp_path).stdout
        np.testing.assert_allclose(np.array(printed.split()[1:], float), python.predict(frame), rtol=1e-9)


def test_times_from_csv_lose_neither_offset_nor_digits(model, command, tmp_path):
    content = "a,at,end\n1,2024-01-01T09:00+02:00,9999-12-31 23:59:59.999999\n"
    command("transform", model, "-", "--out", tmp_path / "out.parquet", input=content)
    written = pq.read_table(tmp_path / "out.parquet").to_pylist()[0]
    assert (written["at"], written["end"]) == ("2024-01-01T09:00+02:00", datetime.datetime.max)


def test_a_schema_that_nests_without_bound_is_refused(command, tmp_path):
    # In Thrift's compact form: a list of 16,384 nodes, of which each but the last has the next for its child.
    root, group, leaf = b"\x48\x01r\x15\x02\0", b"\x35\0\x18\x01g\x15\x02\0", b"\x15\x02\x25\0\x18\x01a\0"
    footer = b"\x15\x02\x19\xfc\x80\x80\x01" + root + group * 16_382 + leaf + b"\x16\0\x19\x0c\0"
    (tmp_path / "deep.parquet").write_bytes(b"PAR1" + footer + len(footer).to_bytes(4, "little") + b"PAR1")
    assert "nest deeper than the limit" in command("inspect", tmp_path / "deep.parquet", status=1).stderr


@pytest.mark.parametrize("kind", ["duration", "zone"])
def test_a_model_of_format_1_reads_times_as_the_command_gave_them_to_it(command, tmp_path, kind):
    """It got the stored count of a duration, and a zoned time in UTC."""
    counts = np.arange(1, 41) * 3_600_001
    stored, read, formula = {
        "duration": (pa.duration("ms"), pa.int64(), "t"),
        "zone": (pa.timestamp("ms", "Asia/Tokyo"), pa.timestamp("ms"), "hour(t)"),
    }[kind]
    X = pa.table({"t": pa.array(counts, read)})
    fitted = FeatsmithRegressor(effort=0, fixed_features=[formula]).fit(X, counts % 24)
    fitted.save(model := tmp_path / "model.json")
    model.write_text(json.dumps(json.loads(model.read_text()) | {"format": 1}))
    pq.write_table(pa.table({"t": pa.array(counts, stored)}), data := tmp_path / "data.parquet")
    printed = command("predict", model, data)
    np.testing.assert_allclose(np.array(printed.stdout.split()[1:], float), fitted.predict(X))
    assert "keeps no time zone or unit" in printed.stderr


@pytest.mark.parametrize(
    ("marker", "name"),
    [
        ("_delta_log/0.json", "Delta Lake"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
        ("snapshot/snapshot-1", "Paimon"),
        ("data/year=2020/ducklake-1.parquet", "DuckLake"),
    ],
)
def test_a_table_that_keeps_removed_rows_is_refused_by_name(inspected, tmp_path, marker, name):
    table = tmp_path / "lake" / "sales"
    (part := table / "data" / "year=2020").mkdir(parents=True)
    pq.write_table(pa.table({"a": [1]}), part / "0.parquet")
    (table / marker).parent.mkdir(exist_ok=True)
    (table / marker).touch()
    for folder in (table.parent, table, part):
        assert f"{name} table" in inspected(folder, status=1).said
