"""The command on files that other programs wrote, and its agreement with the Python package."""

import datetime
import decimal
import io
import json
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from featsmith import FeatsmithRegressor

FORMULAS = ["cost * area", 'city == "Köln"', "month(sold) * garden", "hour(sold)", "rate"]
NO_SEARCH = ["--target", "price", "--effort", "0", "--json", *(part for f in FORMULAS for part in ("--fixed", f))]


@pytest.fixture(scope="module")
def houses():
    rng, rows = np.random.default_rng(0), 60
    frame = pd.DataFrame(
        {
            "cost": rng.uniform(500, 4000, rows).round(2),
            "area": rng.integers(800, 9000, rows),
            "rate": np.where(rng.random(rows) < 0.1, np.nan, rng.random(rows).round(3)),
            "city": rng.choice(np.array(["Köln", "New York", "=1+1", None]), rows),
            "garden": rng.random(rows) < 0.5,
            "sold": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 10**6, rows), unit="min"),
        }
    )
    price = frame.cost * frame.area / 1000 + 900 * (frame.city == "Köln") + 80 * frame.sold.dt.month * frame.garden
    return frame.assign(price=(price + rng.normal(0, 50, rows)).round(2))


@pytest.fixture(scope="module")
def clean(houses, command, tmp_path_factory):
    """The clean CSV's model file, the result of its fit, and its predictions."""
    folder = tmp_path_factory.mktemp("clean")
    houses.to_csv(folder / "houses.csv", index=False)
    fitted = command("fit", folder / "houses.csv", *NO_SEARCH, "--out", folder / "model.json").stdout
    return folder / "model.json", fitted, command("predict", folder / "model.json", folder / "houses.csv").stdout


def write_workbook(frame, path):
    with pd.ExcelWriter(path, engine="openpyxl") as workbook:
        pd.DataFrame({"Notes": ["Prices are in euros."]}).to_excel(workbook, sheet_name="About", index=False)
        frame.to_excel(workbook, sheet_name="Houses", index=False, startrow=2, startcol=1)
        for cell in workbook.sheets["Houses"]["E"]:
            cell.data_type = "s"
        workbook.sheets["Houses"]["A1"] = "Houses sold in 2021"


def write_typed_parquet(frame, path):
    cents = [decimal.Decimal(str(cost)) for cost in frame.cost]
    typed = frame.assign(cost=cents).astype({"area": "UInt16", "city": "category", "garden": "boolean"})
    typed.set_axis(frame.index[::-1].to_list()).to_parquet(path, compression="zstd", row_group_size=7)


WRITERS = {
    "workbook": write_workbook,
    "parquet": lambda frame, path: frame.to_parquet(path),
    "typed parquet": write_typed_parquet,
    "int96 parquet": lambda frame, path: frame.to_parquet(path, use_deprecated_int96_timestamps=True),
    "dates as text": lambda frame, path: frame.astype({"sold": str}).to_parquet(path, compression="gzip"),
}


@pytest.mark.parametrize("form", WRITERS)
def test_each_format_gives_the_model_of_the_clean_csv(form, houses, clean, command, tmp_path):
    model, fitted, predictions = clean
    path = tmp_path / ("houses.xlsx" if form == "workbook" else "houses.parquet")
    WRITERS[form](houses, path)
    assert command("fit", path, *NO_SEARCH).stdout == fitted
    with path.open("rb") as piped:
        assert command("predict", model, "-", stdin=piped).stdout == predictions


def test_a_sheet_is_picked_by_name_and_a_stray_word_by_its_row(houses, command, tmp_path):
    stray = houses.astype({"area": object})
    stray.loc[9, "area"] = "ask"
    write_workbook(stray, tmp_path / "houses.xlsx")
    inspect = ["inspect", tmp_path / "houses.xlsx", "--json", "--sheet"]
    assert json.loads(command(*inspect, "About").stdout)["rows"] == 1
    assert "did you mean `Houses`" in command(*inspect, "House", status=1).stderr
    assert "line 13 (data row 10), column `area`" in command(*inspect, "Houses", status=1).stderr


def test_a_workbook_that_expands_without_bound_is_refused(command, tmp_path):
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", b" " * (34 << 20))
    assert "past the limit" in command("inspect", tmp_path / "bomb.xlsx", status=1).stderr


def test_parquet_passes_through_with_its_values(houses, clean, command, tmp_path):
    extra = {
        "big": pa.array([2**62 + 1, None]),
        "unsigned": pa.array([2**64 - 1, 1], pa.uint64()),
        "day": pa.array([datetime.date(1960, 1, 2), None]),
        "moment": pa.array([datetime.datetime(1969, 12, 31, 23, 59, 59, 500000), None]),
        "text": pa.array(["=1+1", "007"]),
    }
    table = pa.table({**{name: pa.array(houses[name][:2]) for name in houses}, **extra})
    pq.write_table(table.append_column("tags", pa.array([[1.5], []])), tmp_path / "in.parquet")
    run = command("transform", clean[0], tmp_path / "in.parquet", "--out", tmp_path / "out.parquet")
    assert "`tags` holds nested values" in run.stderr
    assert pq.read_table(tmp_path / "out.parquet").select(table.column_names).to_pydict() == table.to_pydict()


def test_csv_becomes_typed_parquet_without_losing_codes(houses, clean, command, tmp_path):
    coded = houses.assign(zip=[f"{row:05}" for row in range(len(houses))])
    command("transform", clean[0], "-", "--out", tmp_path / "out.parquet", input=coded.to_csv(index=False))
    written = pq.read_table(tmp_path / "out.parquet")
    assert written.select(list(coded)).to_pydict() == pa.Table.from_pandas(coded).to_pydict()
    np.testing.assert_array_equal(written["f1_cost_area"], houses.cost * houses.area)


@pytest.mark.filterwarnings("ignore:The 'float_precision' argument")
def test_the_command_and_python_give_one_model(houses, command, tmp_path):
    # Numbers of 17 digits show any difference in rounding.
    houses.assign(cost=houses.cost / 7).to_csv(tmp_path / "houses.csv", index=False)
    frame = pd.read_csv(tmp_path / "houses.csv", float_precision="round_trip", parse_dates=["sold"])
    model = FeatsmithRegressor(effort=0.1, random_state=0).fit(frame.drop(columns="price"), frame.price)
    model.save(tmp_path / "python.json")
    command("fit", "houses.csv", "--target", "price", "--effort", "0.1", "--out", "command.json", cwd=tmp_path)
    for saved in ["python.json", "command.json"]:
        printed = command("predict", saved, "houses.csv", cwd=tmp_path).stdout
        predictions = pd.read_csv(io.StringIO(printed), float_precision="round_trip").prediction
        np.testing.assert_array_equal(predictions, model.predict(frame.drop(columns="price")))
