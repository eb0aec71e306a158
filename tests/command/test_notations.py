"""Numbers and times that are written in other ways than plainly."""

import datetime
import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from featsmith import FeatsmithRegressor


def column(cells, name="v"):
    return f"{name};row\n" + "".join(f"{cell};{row}.5\n" for row, cell in enumerate(cells))


def predictions(command, model, path):
    return pd.read_csv(io.StringIO(command("predict", model, path).stdout)).prediction


MANY = range(1, 31)
RANGES = {
    "abbreviated": (["610.66K", "1.38M", "2.5B", "950"], [950, 2.5e9]),
    "with decimal commas": (["-1,5k", "1,25 M", "7"], [-1500, 1.25e6]),
    "money": (["$85K", "$900", "$1.2m"], [900, 1.2e6]),
    "thousands alone": ([f"{count}K" for count in MANY], [1000, 30_000]),
    "kelvins": ([f"{count} K" for count in MANY], [1, 30]),
    "metres": ([f"{count}m" for count in MANY], [1, 30]),
    "two lengths": ([*(f"{count} cm" for count in MANY), "2 m", "5mm"], [0.5, 200]),
    "footnotes": (["51.2#", "3.5*", "7.25"], [3.5, 51.2]),
    "provisional years": (["2018", "2019*", "2020*"], [2018, 2020]),
    "credits": (["120", "35-", "8"], [-35, 120]),
    "durations of pandas": (["-1 days +23:59:30", "1 days 01:00:00.500000"], [-30, 90_000.5]),
    "durations of Python": (["0:00:45", "2 days, 3:00:00"], [45, 183_600]),
    "durations of ISO 8601": (["PT1M30S", "P1DT2H0M0S"], [90, 93_600]),
    "long clocks": (["26:30:00", "01:00:00"], [3600, 95_400]),
    "months": (["2018-11", "", "2019-02"], ["2018-11-01", "2019-02-01"]),
    "months with a gap": (["2018-11", "..", "2019-02"], ["2018-11-01", "2019-02-01"]),
    "named months": (["Nov 2018", "February 2019"], ["2018-11-01", "2019-02-01"]),
    "months otherwise": (["2018M11", "12/2018", "2019/02"], ["2018-11-01", "2019-02-01"]),
    "quarters": (["2018Q4", "2019Q2"], ["2018-10-01", "2019-04-01"]),
    "quarters otherwise": (["Q4 2018", "2019-Q2"], ["2018-10-01", "2019-04-01"]),
    "weeks": (["2020-W53", "2019-W01"], ["2018-12-31", "2020-12-28"]),
    "day counts among dates": (["2024-01-30", "45322", "45323.5", "31.01.2024"], ["2024-01-30", "2024-02-01T12:00:00"]),
    "births": ([f"25/03/{year % 100:02}" for year in range(1940, 2005, 4)], ["1940-03-25", "2004-03-25"]),
    "recent years": (["25/03/98", "25/03/31"], ["1998-03-25", "2031-03-25"]),
}


@pytest.mark.parametrize("form", RANGES)
def test_each_notation_gives_its_values(inspected, form):
    cells, expected = RANGES[form]
    assert inspected(column(cells)).columns["v"]["range"] == expected


LEVELS = {
    "screens": ["4K", "8K", "4K"],
    "terms": ["3M", "6M", "12M"],
    "flats": [f"{count}{letter}" for count in range(1, 12) for letter in "AB"],
    "grades": [*"1234561234", "2-"],
    "stars": ["3", "4*", "5*"],
    "open spans": [*map(str, range(1990, 2001)), "1998-"],
    "seasons": ["2008-09", "2009-10", "2010-11"],
    "thirteen periods": [f"2018-{period:02}" for period in range(1, 14)],
    "articles": ["4711-01", "4711-02"],
    "bands": ["<18", "18-65", ">65"],
}


@pytest.mark.parametrize("form", LEVELS)
def test_labels_that_look_alike_stay_levels(inspected, form):
    assert set(inspected(column(LEVELS[form])).columns["v"]["levels"]) == set(LEVELS[form])


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["45%", "50%", "55", "60%"], "line 4 (data row 3), column `v`: 55 has no %"),
        (["1.5", "<0.5", "2.25", "<0.5", "3.5"], '--missing "<0.5"'),
        (["2018-01", "2018-02", "tbd"], 'expected a date, found "tbd"'),
        (["2024-01-30", "2024-01-31", "2024"], 'expected a date, found "2024"'),
    ],
)
def test_a_cell_with_no_right_reading_is_refused(inspected, cells, cause):
    assert cause in inspected(column(cells), status=1).said


@pytest.mark.parametrize(
    ("cells", "formula", "new", "plain"),
    [
        ([f"{count * 45}.5K" for count in MANY], "v", "1.2M", "1200000"),
        ([f"{count}:30:00" for count in MANY], "v", "2:00:00", "7200"),
        ([f"25/03/{year}" for year in range(50, 80)], 'days(v, "1950-01-01")', "26/03/55", "1955-03-26"),
        ([f"2024-01-{day:02}" for day in MANY], 'days(v, "2024-01-01")', "45300", "2024-01-09"),
    ],
)
def test_a_model_remembers_the_notation_for_a_single_row(command, tmp_path, cells, formula, new, plain):
    command(
        "fit",
        "-",
        "--target=row",
        "--effort=0",
        f"--fixed={formula}",
        "--out=m.json",
        input=column(cells),
        cwd=tmp_path,
    )
    printed = [command("predict", "m.json", "-", input=f"v\n{cell}\n", cwd=tmp_path).stdout for cell in (new, plain)]
    assert printed[0] == printed[1]


def test_day_counts_are_dates_only_under_the_name_of_a_date(inspected):
    counts = [45_322, 45_291]
    assert inspected(column(counts, "Order Date")).columns["Order Date"]["range"] == ["2023-12-31", "2024-01-31"]
    for name in ["salary", "paid_to_date"]:
        assert inspected(column(counts, name)).columns[name]["range"] == sorted(counts)
    assert inspected(column([59_000, 59_001], "date")).columns["date"]["kind"] == "number"


FREQUENCIES = ["Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-WED", "D", "B", "h", "min", "s"]


@pytest.mark.filterwarnings("ignore:.*(BDay|PeriodDtype\\[B\\])")
def test_periods_in_parquet_are_their_starts(inspected, tmp_path):
    frame = pd.DataFrame({name: pd.PeriodIndex(["1965-02-03", None, "2018-11-07"], freq=name) for name in FREQUENCIES})
    frame.assign(row=range(3)).to_parquet(tmp_path / "periods.parquet")
    columns = inspected(tmp_path / "periods.parquet").columns
    for name in FREQUENCIES:
        assert list(map(pd.Timestamp, columns[name]["range"])) == frame[name].dt.start_time.dropna().tolist(), name


@pytest.mark.parametrize("frequency", ["M", "Q", "W"])
def test_periods_predict_as_their_starts_in_python_and_from_each_file(command, tmp_path, frequency):
    periods = pd.DataFrame({"t": pd.period_range("2015-01", periods=40, freq=frequency), "other": 1.5})
    starts = periods.assign(t=periods.t.dt.start_time)
    y = np.random.default_rng(0).normal(starts.t.dt.month)
    model = FeatsmithRegressor(effort=0, fixed_features=["month(t)", 'days(t, "2015-01-01")'])
    expected = model.fit(starts, y).predict(starts)
    for X in (periods.astype({"t": str}), periods):
        np.testing.assert_allclose(model.fit(X, y).predict(X), expected)
    model.save(tmp_path / "m.json")
    periods.to_parquet(tmp_path / "t.parquet")
    periods.to_excel(tmp_path / "t.xlsx")
    periods.to_csv(tmp_path / "t.csv")
    for name in ["t.parquet", "t.xlsx", "t.csv"]:
        np.testing.assert_allclose(predictions(command, tmp_path / "m.json", tmp_path / name), expected)


def test_durations_predict_alike_from_each_file_that_pandas_writes(command, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"wait": pd.to_timedelta(rng.integers(-(10**7), 3 * 10**8, 30), "ms"), "other": 1.5})
    y = rng.normal(X.wait.dt.total_seconds() / 1e5)
    model = FeatsmithRegressor(effort=0, fixed_features=["wait"]).fit(X, y)
    model.save(tmp_path / "python.json")
    X.assign(y=y).to_parquet(tmp_path / "t.parquet")
    X.to_excel(tmp_path / "t.xlsx")
    X.to_csv(tmp_path / "t.csv")
    command("fit", "t.parquet", "--target=y", "--effort=0", "--fixed=wait", "--out=command.json", cwd=tmp_path)
    for saved, name in [("python", "t.csv"), ("python", "t.xlsx"), ("command", "t.xlsx")]:
        np.testing.assert_allclose(predictions(command, tmp_path / f"{saved}.json", tmp_path / name), model.predict(X))


def test_months_may_be_the_time_of_a_history(command):
    text = column(pd.period_range("2015-01", periods=30, freq="M"))
    fitted = command(
        "fit", "-", "--target=row", "--time=v", "--effort=0", '--fixed=lag(row, "1mo")', "--json", input=text
    )
    assert [feature["formula"] for feature in json.loads(fitted.stdout)["features"]] == ['lag(row, "1mo")']


def test_a_model_that_knows_periods_as_numbers_or_levels_keeps_them_so(command, tmp_path):
    periods = pd.DataFrame({"t": pd.period_range("2015-01", periods=10, freq="M").repeat(3)})
    y = np.random.default_rng(0).normal(periods.t.dt.month)
    ordinals = periods.astype("int64")
    numbered = FeatsmithRegressor(effort=0, fixed_features=["t"]).fit(ordinals, y)
    numbered.save(tmp_path / "m.json")
    periods.to_parquet(tmp_path / "t.parquet")
    np.testing.assert_allclose(
        predictions(command, tmp_path / "m.json", tmp_path / "t.parquet"), numbered.predict(ordinals)
    )
    levelled = FeatsmithRegressor(effort=0, fixed_features=["lookup(t)"], categorical_features=["t"])
    np.testing.assert_array_equal(
        levelled.fit(periods.astype(str), y).predict(periods), levelled.predict(periods.astype(str))
    )


@pytest.mark.parametrize("is_mac", [False, True])
def test_a_workbook_has_early_dates_durations_and_times_of_day(inspected, tmp_path, is_mac):
    book = openpyxl.Workbook()
    if is_mac:
        book.epoch = CALENDAR_MAC_1904
    book.active.append(["early", "wait", "clock"])
    early = [datetime.datetime(1851, 5, 1, 6), book.epoch + datetime.timedelta(hours=12)]
    for day, hours in zip(early, [2.5, 30], strict=True):
        book.active.append([day, datetime.timedelta(hours=hours), datetime.time(9, 5)])
    book.save(tmp_path / "times.xlsx")
    columns = inspected(tmp_path / "times.xlsx").columns
    assert columns["early"]["range"] == [day.isoformat() for day in early]
    assert (columns["wait"]["range"], columns["clock"]["range"][0]) == ([9000, 108_000], "1970-01-01T09:05:00")


def test_long_codes_keep_their_digits_and_long_amounts_stay_numbers(inspected, tmp_path):
    codes, stamps = 2**62 + np.arange(40) % 4, 10**18 + np.arange(40) % 4 * 10**9
    frame = pd.DataFrame({"code": codes, "stamp": stamps, "reading": 2**62 + np.arange(40) * 10**9})
    frame.to_parquet(tmp_path / "codes.parquet")
    for content in (frame.to_csv(index=False), tmp_path / "codes.parquet"):
        columns = inspected(content).columns
        assert columns["code"]["levels"] == [str(code) for code in codes[:4]]
        assert columns["stamp"]["kind"] == columns["reading"]["kind"] == "number"


@pytest.mark.parametrize(
    ("values", "repeats", "task"),
    [
        (range(71, 80), 4, "regression"),
        (range(71, 76), 12, "regression"),
        (range(9), 4, "regression"),
        (range(3), 6, "classification"),
        ([200, 301, 404, 500], 8, "classification"),
        (range(71, 76), 40, "classification"),
    ],
)
def test_a_few_whole_numbers_are_classes_only_if_they_repeat_enough(command, values, repeats, task):
    fitted = command("fit", "-", "--target=v", "--effort=0", "--fixed=row", "--json", input=column([*values] * repeats))
    assert json.loads(fitted.stdout)["task"] == task


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("cp932", "東京"),
        ("MS936", "北京"),
        ("windows-949", "서울"),
        ("cp950", "臺北"),
        ("euc_jp", "東京"),
        ("iso8859_2", "Łódź"),
        ("mac_roman", "Köln"),
        ("latin_1", "£"),
        ("utf_8_sig", "Köln"),
        ("utf_16_be", "Köln"),
    ],
)
def test_encodings_go_by_their_names_in_python_and_windows(inspected, encoding, word):
    content = column([word] * 2).encode(encoding.replace("windows-", "cp"))
    assert inspected(content, "--encoding", encoding).columns["v"]["levels"] == [word]


@pytest.mark.parametrize("encoding", ["utf_16_le", "utf_16_be"])
def test_utf16_without_its_mark_asks_for_the_flag(inspected, encoding):
    assert "--encoding utf-16le" in inspected(column("ab").encode(encoding), status=1).said
