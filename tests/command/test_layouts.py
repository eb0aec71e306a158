"""Tables with more than one row of header, with other tables around them, or on one of several sheets."""

import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

from featsmith import FeatsmithRegressor


def rows(pattern, count=12):
    """Lines in which `{a}` and `{b}` are numbers and `{i}` counts from 1."""
    return "".join(pattern.format(i=i, a=i * 1.5 + 0.25, b=i * 7 % 11) + "\n" for i in range(1, count + 1))


HEADERS = {
    "repeats told apart below": (
        ",Quay,Quay,Quay\nday,level,level,level\n,,flag,source\n" + rows("2021-03-{i:02},{a},{b},1"),
        ["day", "level", "level_flag", "level_source"],
    ),
    "four rows": (
        ",Quay,Quay,Quay,Quay,Quay\nday,wind (m/s),wind (m/s),wind (m/s),wind (m/s),wind (m/s)\n"
        + ",,,from,from,\n,,flag,,flag,run\n"
        + rows("2021-03-{i:02},{a},8,north,8,1"),
        ["day", *(f"wind (m/s){part}" for part in ["", "_flag", "_from", "_from_flag", "_run"])],
    ),
    "groups above": (
        "Staff\n,North,,South,,\ntown,men,women,men,women,area\n" + rows("t{i},{a},{b},{b},{a},{i}"),
        ["town", "North_men", "North_women", "South_men", "South_women", "area"],
    ),
    "years above": (
        ",2019,,2020,\ntown,men,women,men,women\n" + rows("t{i},{a},{b},{b},{a}"),
        ["town", "2019_men", "2019_women", "2020_men", "2020_women"],
    ),
    "years below": (
        "town,sales,,cost,\n,2019,2020,2019,2020\n" + rows("t{i},{a},{b},{b},{a}"),
        ["town", "sales_2019", "sales_2020", "cost_2019", "cost_2020"],
    ),
    "one group": (
        "town,sales,,rent\n,spring,fall,\n" + rows("t{i},{a},{b},{a}"),
        ["town", "sales_spring", "sales_fall", "rent"],
    ),
    "units that tell repeats apart": (
        "wait,heat,heat\ns,°C,°F\n" + rows("{i},{a},{b}"),
        ["wait", "heat_°C", "heat_°F"],
    ),
    "units under names": (
        "Rents;;;;\n;;index;change;share\n;;2010=100;in %;in %\n" + rows("2020;m{b};{a};{b};{a}"),
        ["Unnamed: 0", "Unnamed: 1", "index", "change", "share"],
    ),
    "units beside names": (
        ",,depth,heat\nsite,run,m,°C\n" + rows("s{b},{i},{a},{b}"),
        ["site", "run", "depth", "heat"],
    ),
    "groups over distinct names": (
        "Who,,What,\nage,town,cost,rent\n" + rows("{i},t{b},{a},{b}"),
        ["age", "town", "cost", "rent"],
    ),
    "named levels": (
        "Field,open,open\nTicker,AB,CD\nDate,,\n" + rows("2021-03-{i:02},{a},{b}"),
        ["Date", "open_AB", "open_CD"],
    ),
    "R": ('"cost" "town" "rent"\n' + rows('"{i}" {a} "t {b}" {b}'), ["Unnamed: 0", "cost", "town", "rent"]),
    "R with words": ("town kind\n" + rows("{i} t{b} k{b}"), ["Unnamed: 0", "town", "kind"]),
    "R with commas": ("cost,rent\n" + rows("car {i},{a},{b}"), ["Unnamed: 0", "cost", "rent"]),
    "a title one cell short": ("Rents,2020\ntown,cost,rent\n" + rows("t{i},{a},{b}"), ["town", "cost", "rent"]),
}


@pytest.mark.parametrize("form", HEADERS)
def test_each_header_gives_the_same_names_whichever_are_asked_for(inspected, form):
    text, names = HEADERS[form]
    for flags in [[], *(["--ignore", name] for name in names)]:
        table = inspected(text, *flags)
        assert (list(table.columns), table.rows) == (names, 12), flags


def test_names_that_no_other_row_tells_apart_are_refused(inspected):
    assert "two columns are named `a`" in inspected("Sales\na,a,y\n" + rows("{a},{b},{i}"), status=1).said


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
@pytest.mark.parametrize("lower", [["mean", "max", "sum"], [2019, 2020, 2019]])
def test_a_frame_with_two_levels_of_names_predicts_as_in_python(command, tmp_path, ending, lower):
    rng = np.random.default_rng(0)
    columns = pd.MultiIndex.from_arrays([["price", "price", "stock"], lower])
    X = pd.DataFrame(rng.normal(size=(20, 3)), pd.Index([f"t{row}" for row in range(20)], name="town"), columns)
    names = [f"{upper}_{label}" for upper, label in columns]
    model = FeatsmithRegressor(effort=0, fixed_features=names).fit(X, X @ [1, 2, 3] + rng.normal(size=20))
    model.save(tmp_path / "model.json")
    (X.to_csv if ending == "csv" else X.to_excel)(path := tmp_path / f"rows.{ending}")
    printed = pd.read_csv(io.StringIO(command("predict", tmp_path / "model.json", path, "--keep", "town").stdout))
    assert printed.town.tolist() == X.index.tolist()
    np.testing.assert_allclose(printed.prediction, model.predict(X))


@pytest.mark.parametrize(
    "between", ["\n", "\n# Part two\n", "Part two\n", "Total,9\n,\nPart two,\n", "\nSource: us\n\n"]
)
@pytest.mark.parametrize("count", [14, 1500])
def test_one_of_several_tables_is_read(inspected, between, count):
    text = "town,visits\n" + rows("t{i},{b}", count) + between + "town,calls,mails\n" + rows("t{i},{a},{b}", 11)
    first, second = inspected(text), inspected(text, "--ignore", "mails")
    assert (list(first.columns), first.rows) == (["town", "visits"], count)
    assert (list(second.columns), second.rows) == (["town", "calls", "mails"], 11)
    line = text.splitlines().index("town,calls,mails") + 1
    assert f"--header-row {line} " in first.said
    assert inspected(text, "--header-row", str(line)).rows == 11


@pytest.mark.parametrize(
    "second",
    ["\nusers,visits\n5,6\n", "\nCalls\n\nday,calls\n\n1,2\n2,3\n", "# Browsers\nbrowser,users\nLynx,2\nLinks,3\n"],
)
def test_a_small_table_under_the_data_is_left_out(inspected, second):
    table = inspected("day,visits\n" + rows("d{i},{b}") + second)
    assert table.rows == 12 and "another table" in table.said


def test_a_remark_on_each_row_does_not_move_the_names(inspected):
    table = inspected("day,flow,n\n" + rows("{i},{a},{b},ok"), status=1)
    assert "line 2" in table.said


def test_a_short_table_above_the_data_is_a_preamble(inspected):
    table = inspected("key,value\nheight,3\nwidth,4\n\nday,flow\n" + rows("{i},{a}"))
    assert (list(table.columns), table.rows) == (["day", "flow"], 12)


def test_tables_with_the_same_names_are_one_unless_titles_part_them(inspected):
    part = "town,2019,2020\n" + rows("t{i},{a},{b}")
    assert inspected(f"{part}\n{part}").rows == 24
    titled = f"Births\n{part}\nDeaths\n{part}"
    assert "line 17 starts another table" in inspected(titled, status=1).said
    assert inspected(titled, "--header-row", "2").rows == 12


def test_a_stray_word_after_an_empty_line_starts_no_table(inspected):
    text = "town,visits\n" + rows("t{i},{b}") + "\nOslo,tbd\n" + rows("u{i},{b}")
    assert '"tbd"' in inspected(text, status=1).said


def test_a_row_without_numbers_after_a_comment_starts_no_table(inspected):
    assert (
        inspected(
            "town,visits,side\n" + rows("t{i},{b},east") + "# Checked\nOslo,,north\n" + rows("u{i},{b},west")
        ).rows
        == 25
    )


@pytest.mark.parametrize("pattern", ["{i:4} {a:7} {b:3}", "{i},{a},{b}", "{i},{a}*,---"])
def test_a_remark_after_late_rows_is_left_out(inspected, pattern):
    header, separator = (" day    flow   n\n", "  ") if " " in pattern else ("day,flow,n\n", ",")
    plain = rows(pattern, 130).splitlines()
    remarked = [line + f"{separator}Not final" * (row > 125) for row, line in enumerate(plain)]
    table = inspected(header + "\n".join(remarked))
    assert table.columns == inspected(header + "\n".join(plain)).columns
    assert "4 rows, from line 128" in table.said


@pytest.mark.parametrize("last", ["Smith, John,5", "Ann,1,234", "Ann,1,NA"])
def test_a_separator_within_a_cell_is_no_remark(inspected, last):
    assert "3 cells" in inspected("name,n\n" + rows("t{i},{b}") + last, status=1).said


def test_averages_under_totals_are_left_out(inspected):
    assert inspected("town,n\n" + rows("t{i},{b}") + "Total,62\nMean,5.2\nMax,10\n").rows == 12


PREFACES = {
    "labels": [["Axis", "Label"], ["Area", "East"], ["Area", "West"], *(["Year", f"in {year}"] for year in range(60))],
    "columns": [["Year", "The calendar year"], ["East", "Its rate"], ["West", "Its rate"]],
    "numbered": [["No", "Name", "Digits"], [1, "Year", 4], [2, "East", 2], [3, "West", 2]],
}


@pytest.mark.parametrize("preface", PREFACES)
def test_a_sheet_that_describes_the_data_gives_way_to_it(inspected, command, tmp_path, preface):
    book = openpyxl.Workbook()
    for row in PREFACES[preface]:
        book.active.append(row)
    for title, count in [("Rates", 15), ("More rates", 400)]:
        sheet = book.create_sheet(title)
        for row in [["Year", "East", "West"], *([1600 + row, row % 7 / 4, row % 5 / 8] for row in range(count))]:
            sheet.append(row)
    book.save(path := tmp_path / "rates.xlsx")
    assert inspected(path).sheet == "Rates"
    fitted = command("fit", path, "--target=West", "--effort=0", "--fixed=East", "--json").stdout
    assert json.loads(fitted)["rows"] == 15
