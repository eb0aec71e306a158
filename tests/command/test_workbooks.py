"""Workbooks with merged cells, formulas and times."""

import io
import json
import zipfile

import openpyxl
import pandas as pd
import pytest


def inspect(command, path, *flags):
    run = command("inspect", path, "--json", *flags)
    return {column["name"]: column for column in json.loads(run.stdout)["columns"]}, run.stderr


def write_ods(path, rows):
    """Each row is the XML of its cells."""
    table = "".join(
        row if row.startswith("<table:table-row") else f"<table:table-row>{row}</table:table-row>" for row in rows
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<office:body><table:table table:name="s">{table}</table:table></office:body>')


def text(value, more=""):
    return f'<table:table-cell office:value-type="string" {more}><text:p>{value}</text:p></table:table-cell>'


def test_merged_cells_are_filled_down(command, tmp_path):
    frame = pd.DataFrame({"region": list("NNNSSE"), "k": range(6), "y": [1.5, None, 3, 4, 5, 7]})
    frame.set_index(["region", "k"]).to_excel(tmp_path / "merged.xlsx", startrow=1)
    workbook = openpyxl.load_workbook(tmp_path / "merged.xlsx")
    workbook.active["A1"] = "A title across the table"
    workbook.active.merge_cells("A1:C1")
    workbook.save(tmp_path / "merged.xlsx")
    assert "filled 2 merged cells down" in inspect(command, tmp_path / "merged.xlsx")[1]
    command("fit", "merged.xlsx", "--target=y", "--effort=0", "--fixed=k", "--out=model.json", cwd=tmp_path)
    copied = command("transform", "model.json", "merged.xlsx", cwd=tmp_path).stdout
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(copied))[list(frame)], frame)


def test_formulas_without_a_stored_value_are_named(command, tmp_path):
    workbook = openpyxl.Workbook()
    for row in [["a", "b"], [1, "=A2*2"], [2, "=A3*2"], [3, "=A4*2"]]:
        workbook.active.append(row)
    workbook.save(tmp_path / "formulas.xlsx")
    said = "3 formulas without a stored value as missing, from B2"
    assert said in inspect(command, tmp_path / "formulas.xlsx")[1]
    assert said in command("fit", tmp_path / "formulas.xlsx", "--target", "b", status=1).stderr

    with zipfile.ZipFile(tmp_path / "formulas.xlsx") as old, zipfile.ZipFile(tmp_path / "zeros.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</f><v />", b"</f><v>0</v>").replace(b"<v></v>", b"<v>0</v>"))
    assert "from B2, has 0 or nothing as its value" in inspect(command, tmp_path / "zeros.xlsx")[1]


def test_ods_has_times_merges_and_formulas(command, tmp_path):
    def time(value):
        return f'<table:table-cell office:value-type="time" office:time-value="{value}"/>'

    gap, formula = "<table:covered-table-cell/>", '<table:table-cell table:formula="of:=1+1"/>'
    rows = [
        text("start") + text("region") + text("sum"),
        time("PT09H05M00S") + text("N", 'table:number-rows-spanned="2"') + formula,
        time("PT23H59M30S") + gap,
        time("PT12H00M00S") + text("S"),
    ]
    write_ods(tmp_path / "times.ods", rows)
    columns, said = inspect(command, tmp_path / "times.ods")
    assert columns["start"]["range"] == ["1970-01-01T09:05:00", "1970-01-01T23:59:30"]
    assert columns["region"]["missing"] == 0 and "from C2" in said


@pytest.mark.parametrize("repeats", [(1_000_000, 90), (3000, 1)])
def test_ods_that_repeats_without_bound_is_refused(repeats, command, tmp_path):
    cell = text("x" * (1 if repeats[1] > 1 else 200_000), f'table:number-columns-repeated="{repeats[1]}"')
    write_ods(
        tmp_path / "bomb.ods", [f'<table:table-row table:number-rows-repeated="{repeats[0]}">{cell}</table:table-row>']
    )
    assert "past the limit" in command("inspect", tmp_path / "bomb.ods", status=1).stderr
