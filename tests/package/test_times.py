"""Time zones, dates written as whole numbers, and times of day."""

import datetime
import io
import json
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import featsmith

PARTS = ["hour(t)", "weekday(t)", "month(t)", 'days(t, "2023-01-01")']
HOME = "America/Chicago"
# Every 17 hours of a year, and both readings of the hour that the end of daylight saving repeats.
INSTANTS = pd.Series(
    [
        *pd.date_range("2023-01-01 12:00", "2023-12-31", freq="17h", tz="UTC"),
        *pd.to_datetime(["2023-11-05 06:30Z", "2023-11-05 07:30Z", None]),
    ]
)
LOCAL = INSTANTS.dt.tz_convert(HOME)


def frame(cells):
    return pd.DataFrame({"t": cells})


def iso(times):
    return times.map(pd.Timestamp.isoformat, na_action="ignore")


def known(clocks):
    """What `PARTS` are, by pandas' own calendar."""
    clocks = clocks.dt.tz_localize(None)
    days = (clocks - pd.Timestamp("2023-01-01")) / pd.Timedelta(days=1)
    parts = pd.concat([clocks.dt.hour, clocks.dt.day_of_week + 1, clocks.dt.month, days], axis=1, keys=PARTS)
    return parts.fillna(parts.median())


def assert_reads(model, X, clocks):
    """The model's features are the parts of these wall clocks, on the rows that have one."""
    found = np.asarray(model.transform(X))
    expected = known(clocks).to_numpy()[:, [names(PARTS).index(name) for name in names(formulas(model))]]
    assert_allclose(found[clocks.notna()], expected[clocks.notna()], atol=1e-9)


def formulas(model):
    return [feature.formula for feature in model.features_]


def names(texts):
    return [text.partition("(")[0] for text in texts]


@pytest.fixture
def fit(fixed, rng):
    return lambda X, parts=PARTS, **options: fixed(*parts, output="features", clip=False, cv=2, **options).fit(
        X, rng.normal(size=len(X))
    )


def column_of(model, folder):
    model.save(folder / "model.json")
    return json.loads((folder / "model.json").read_text())["schema"]["columns"][0]


CONTAINERS = {
    "pandas": frame,
    "dateutil": lambda times: frame(times.dt.tz_convert(f"dateutil/{times.dt.tz}")),
    "objects": lambda times: frame(times.astype(object)),
    "categorical objects": lambda times: frame(times.astype(object)).astype({"t": "category"}),
    "pandas on arrow": lambda times: pa.table({"t": times}).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda times: pl.from_arrow(pa.table({"t": times})),
    "arrow": lambda times: pa.table({"t": times}),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_the_same_instants_in_any_zone_read_on_the_training_clock(container, fit, tmp_path):
    make = CONTAINERS[container]
    # One season, so that the other's offset can only come from the zone's name.
    fit(make(LOCAL[:60]), [PARTS[0], PARTS[1], PARTS[3]]).save(tmp_path / "model.json")
    model = featsmith.load(tmp_path / "model.json").set_params(output="features")
    for zone in (HOME, "UTC", "Asia/Kathmandu"):
        assert_reads(model, make(INSTANTS.dt.tz_convert(zone)), LOCAL)
    assert_reads(model, frame(iso(INSTANTS.dt.tz_convert("Europe/Paris"))), LOCAL)


def test_each_object_may_have_its_own_zone_or_none(fit):
    zones = ["UTC", "Asia/Tokyo", datetime.timezone(datetime.timedelta(hours=-3), "CET")]
    cells = [time if pd.isna(time) else time.tz_convert(zones[row % 3]) for row, time in enumerate(INSTANTS)]
    cells[0] = LOCAL[0].tz_localize(None)
    assert_reads(fit(frame(LOCAL)), frame(pd.Series(cells, dtype=object)), LOCAL)


def test_without_a_zone_on_either_side_the_wall_clock_counts(fit):
    naive = LOCAL.dt.tz_localize(None)
    assert_reads(fit(frame(LOCAL)), frame(naive), LOCAL)
    assert_reads(fit(frame(naive)), frame(LOCAL), LOCAL)
    assert_reads(fit(frame(naive)), frame(iso(LOCAL)), LOCAL)


@pytest.mark.parametrize("spell", [iso, lambda times: times], ids=["text", "pandas"])
def test_one_offset_is_a_zone(spell, fit):
    fixed_offset = INSTANTS.dt.tz_convert(datetime.timezone(datetime.timedelta(hours=1), "CET"))
    assert_reads(fit(frame(spell(fixed_offset))), frame(LOCAL), fixed_offset)


def test_text_with_several_offsets_stays_on_its_own_clocks(fit, tmp_path):
    model = fit(frame(iso(LOCAL)))
    assert column_of(model, tmp_path)["zone"] == {"local": [-6 * 3600, -5 * 3600]}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert_reads(model, frame(LOCAL), LOCAL)
    for cells in (INSTANTS, iso(INSTANTS)):
        with pytest.warns(UserWarning, match=r"`t` in another time zone than training \(UTC-06:00, UTC-05:00\)"):
            assert_reads(model, frame(cells), INSTANTS)


def test_times_that_are_levels_are_converted_too(fit):
    X = frame(LOCAL[np.arange(40) % 4])
    model = fit(X, ['t == "2023-01-01T06:00:00"'], categorical_features=["t"])
    for cells in (X.t.dt.tz_convert("Asia/Tokyo"), iso(X.t.dt.tz_convert("UTC"))):
        assert model.transform(frame(cells)).ravel().tolist() == [1, 0, 0, 0] * 10


@pytest.mark.parametrize("cells", [LOCAL, LOCAL.dt.strftime("%Y%m%d%H").astype(float)], ids=["zoned", "digits"])
def test_dask_partitions_read_as_the_whole_frame_does(cells, fixed):
    X, y = frame(cells), known(LOCAL)["hour(t)"].rename("y")
    model = fixed("hour(t)", cv=2).fit(dd.from_pandas(X, 3), dd.from_pandas(y, 3))
    later = dd.from_pandas(frame(iso(INSTANTS)), 2) if cells is LOCAL else dd.from_pandas(X, 2)
    assert_allclose(model.predict(later).compute(), y, atol=0.05)


def predicted(command, *arguments):
    return pd.read_csv(io.StringIO(command("predict", *arguments).stdout)).prediction


def fitted_by_command(command, X, y, folder, formula):
    X.assign(y=y).to_csv(folder / "train.csv", index=False)
    options = ["--target", "y", "--task", "regression", "--effort", "0", "--fixed", formula]
    command("fit", folder / "train.csv", *options, "--out", folder / "model.json")
    return folder / "model.json"


def test_the_command_converts_the_offsets_of_text(command, tmp_path):
    india = INSTANTS.dropna().dt.tz_convert("Asia/Kolkata")
    path = fitted_by_command(command, frame(india), india.dt.hour, tmp_path, "hour(t)")
    frame(LOCAL.dropna().dt.strftime("%d %b %Y %I:%M %p %z")).to_csv(tmp_path / "later.csv", index=False)
    assert_allclose(predicted(command, path, tmp_path / "later.csv"), india.dt.hour, atol=0.05)
    assert_allclose(featsmith.load(path).predict(frame(LOCAL.dropna())), india.dt.hour, atol=0.05)


@pytest.mark.parametrize("dtype", ["Int64", "float64", "string"])
@pytest.mark.parametrize("pattern", ["%Y%m", "%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"])
def test_whole_numbers_that_are_plainly_dates_are_dates(pattern, dtype, fit):
    digits = (LOCAL.dt.tz_localize(None) + pd.Timedelta(days=90, seconds=754)).dt.strftime(pattern)
    X, clocks = frame(digits.astype(float).astype("Int64").astype(dtype)), pd.to_datetime(digits, format=pattern)
    model = fit(X, PARTS[1:] if len(pattern) <= 6 else PARTS)
    for later in (X, frame(digits.astype(float)), frame(clocks), frame(iso(clocks))):
        assert_reads(model, later, clocks)


@pytest.fixture
def digits(rng):
    """Dates as whole numbers, and whether each is on a weekend."""
    days = pd.Series(pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 700, 300), unit="D"))
    return frame(days.dt.strftime("%Y%m%d").astype(int)), (days.dt.day_of_week >= 5) * 1.0


def test_the_search_finds_the_weekend_in_such_dates(digits):
    X, weekend = digits
    model = featsmith.FeatsmithRegressor(effort=0.1, cv=2, random_state=0, n_jobs=1).fit(X[:200], weekend[:200])
    assert model.score(X[200:], weekend[200:]) > 0.95


def test_zero_is_no_date_and_an_impossible_date_is_refused(digits, fit):
    model = fit(digits[0].where(digits[0].index.to_series() > 5, 0, axis=0), ["is_missing(t)", "month(t)"])
    gaps = model.transform(frame([0, 20210314, None]))[:, formulas(model).index("is_missing(t)")]
    assert gaps.tolist() == [1, 0, 1]
    with pytest.raises(ValueError, match='row 2, column `t`: expected a time such as 20210314, found "20210230"'):
        model.transform(frame([20210314, 20210230]))


def test_the_user_may_keep_such_a_column_as_it_is(digits, fit, tmp_path):
    X = digits[0].assign(other=digits[0].t)
    model = fit(X, ["t / 100", "month(other)"])
    assert_allclose(model.transform(X)[:, formulas(model).index("month(other)")], X.t // 100 % 100)
    assert_allclose(model.transform(X).max(axis=1), X.t / 100)
    assert column_of(fit(X, ["month(other)"], categorical_features=["t"]), tmp_path)["kind"] == "number"
    assert column_of(fit(X.astype({"t": str}).astype({"t": "category"}), ["other"]), tmp_path)["kind"] == "category"


def test_amounts_and_ids_are_no_dates(digits, fit, rng, tmp_path):
    others = {
        "price": rng.integers(19_000_000, 21_000_000, 300),
        "serial": 20210101 + np.arange(300),
        "order_id": np.sort(digits[0].t) * 1_000_000 + np.arange(300) // 60 * 100 + np.arange(300) % 60,
    }
    for name, cells in others.items():
        X = pd.DataFrame({name: cells, "a": rng.random(300)})
        assert column_of(fit(X, ["a"]), tmp_path)["kind"] == "number", name


def test_the_command_reads_such_dates_as_python_does(digits, command, tmp_path):
    X, weekend = digits
    path = fitted_by_command(command, X, weekend, tmp_path, "weekday(t) > 5")
    frame(["20210313", "2021-03-14", "20210315"]).to_csv(tmp_path / "later.csv", index=False)
    assert_allclose(predicted(command, path, tmp_path / "later.csv"), [1, 1, 0], atol=0.01)
    assert_allclose(featsmith.load(path).predict(X), weekend, atol=0.01)


def test_python_takes_times_of_day_as_the_command_does(command, fit, tmp_path):
    clocks = LOCAL.dropna()
    path = fitted_by_command(command, frame(clocks.dt.strftime("%H:%M")), clocks.dt.hour, tmp_path, "hour(t)")
    by_command, by_python = featsmith.load(path), fit(frame(clocks.dt.time), ["hour(t)"])
    texts = [frame(clocks.dt.strftime(pattern)) for pattern in ("%H:%M:%S", "%I:%M %p")]
    for X in (*texts, frame(clocks.dt.time), pl.DataFrame({"t": clocks.dt.time.tolist()})):
        assert_allclose(by_command.predict(X), clocks.dt.hour, atol=0.05)
        assert_allclose(by_python.transform(X).ravel(), clocks.dt.hour)


def test_a_formula_may_still_take_times_of_day_for_levels(fit):
    X = frame(["09:00", "17:30"] * 20)
    assert fit(X, ['t == "09:00"']).transform(X).ravel().tolist() == [1, 0] * 20


def test_a_time_of_day_is_no_date(fit):
    with pytest.raises(ValueError, match='expected a date, found "13:00"'):
        fit(frame(LOCAL)).transform(frame(["13:00"]))
