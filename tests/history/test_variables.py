"""History variables against their definition, and what they may never read."""

import json

import numpy as np
import pandas as pd
import pytest

from featsmith import FeatsmithRegressor, FeatsmithTransformer

pytestmark = pytest.mark.filterwarnings("ignore:.*(lack their history|clamped|training rows|scores better)")

DAY, HOUR = pd.Timedelta(days=1), pd.Timedelta(hours=1)
STATISTICS = {"mean": np.mean, "sum": np.sum, "min": np.min, "max": np.max, "std": np.std}
WINDOWS = [f'window_{statistic}({column}, "5d")' for statistic in STATISTICS for column in ("y", "x")]
FORMULAS = ['lag(y, "3d")', 'lag(x, "7d")', *WINDOWS, 'window_count("4d")', "since_previous()"]


def random_rows(rng, is_regular):
    """Unsorted rows of three series, with gaps, missing cells and rows at one time."""
    hours = 24 * rng.integers(90, size=300) if is_regular else rng.integers(90 * 24, size=300)
    rows = pd.DataFrame({"at": pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h")})
    rows = rows.assign(key=rng.choice(["a", "b", "c"], 300), x=rng.normal(size=300), y=rng.normal(size=300))
    return rows.assign(x=rows.x.mask(rng.random(300) < 0.1), y=rows.y.mask(rng.random(300) < 0.1))


def by_definition(rows, formula, horizon):
    """The rows are regular if all lie at midnight, and their one season is then the week."""
    name, arguments = formula.rstrip(")").split("(")
    times, keys = ((rows["at"] - rows["at"].min()) / HOUR).to_numpy(), rows.key.to_numpy(str)
    cells = rows.get(arguments[:1], pd.Series(1.0, rows.index)).to_numpy()

    def value(time, key):
        ages = (time - times) / 24
        is_known = (keys == key) & (ages >= horizon) & ~np.isnan(cells)
        latest = min(ages[is_known], default=np.nan)
        if name == "since_previous":
            return latest
        days = int(arguments.split('"')[1].rstrip("d"))
        if name == "lag":
            same_weekday = ages[is_known & (ages % 7 == 0) & (days % 7 == 0)]
            windows = [ages == days, ages == min(same_weekday, default=np.nan), ages == latest]
        else:
            windows = [ages < horizon + days, ages < latest + days - 1e-9]
        if name in ("window_count", "window_sum"):
            return cells[is_known & windows[0]].sum()
        window = next((cells[is_known & window] for window in windows if (is_known & window).any()), [np.nan])
        return STATISTICS.get(name.removeprefix("window_"), np.mean)(window)

    return pd.Series(map(value, times, keys), rows.index, float)


def transformer(formulas, **settings):
    settings = {"time": "at", "series": "key", "output": "features", "clip": False, "random_state": 0} | settings
    return FeatsmithTransformer(fixed_features=formulas, effort=0, **settings).set_output(transform="pandas")


def by_formula(model, table):
    return table.set_axis([feature.formula for feature in model.features_], axis=1)


@pytest.mark.parametrize("is_regular", [True, False])
@pytest.mark.parametrize("horizon", [1, 3])
def test_variables_equal_their_definition(is_regular, horizon):
    rows = random_rows(np.random.default_rng(horizon), is_regular)
    formulas = FORMULAS if is_regular else FORMULAS[2:]
    model = transformer(formulas, horizon=f"{horizon}d")
    fitted = by_formula(model, model.fit_transform(rows.drop(columns="y"), rows.y))
    recalled = by_formula(model, model.transform(rows.drop(columns="y"), history=rows))
    pd.testing.assert_frame_equal(fitted, recalled)
    for formula in formulas:
        expected = by_definition(rows, formula, horizon)
        assert expected.notna().sum() > 100
        np.testing.assert_allclose(fitted[formula][expected.notna()], expected.dropna(), atol=1e-12, err_msg=formula)
        assert fitted[formula][expected.isna()].nunique() <= 1


@pytest.mark.parametrize("seed", range(8))
def test_no_variable_reads_a_target_within_the_horizon_nor_a_later_row(seed):
    rng = np.random.default_rng(seed)
    rows, horizon = random_rows(rng, is_regular=seed % 2 == 0), int(rng.integers(1, 4))
    now = rows["at"].sort_values().iloc[rng.integers(100, 250)]
    is_recent, is_later = rows["at"] > now - horizon * DAY, rows["at"] > now
    changed = rows.assign(y=rows.y.mask(is_recent, rng.normal(1e9, 1, 300)), x=rows.x.mask(is_later, -1e9))
    changed = pd.concat([changed[~is_later | (rng.random(300) < 0.7)], changed[is_later].rename(lambda row: row + 300)])

    def in_fit(table):
        model = transformer(FORMULAS[2 * (seed % 2) :], horizon=f"{horizon}d")
        return model, by_formula(model, model.fit_transform(table.drop(columns="y"), table.y))

    (model, before), (_, after) = in_fit(rows), in_fit(changed)
    early = rows.index[~is_later]
    recalled = by_formula(model, model.transform(changed.drop(columns="y"), history=changed))
    pd.testing.assert_frame_equal(recalled.loc[early], before.loc[early], check_exact=True)
    for formula in before:
        # A series without a past gets a typical training value, which is a fitted constant.
        known = early[by_definition(rows, formula, horizon)[early].notna()]
        np.testing.assert_array_equal(after.loc[known, formula], before.loc[known, formula])
    assert not recalled.loc[rows.index[is_later].intersection(recalled.index)].equals(before[is_later])


def test_a_found_model_reads_nothing_within_its_horizon(past, sales):
    model = FeatsmithRegressor(time="date", series="shop", horizon="1w", random_state=0)
    model.fit(past.drop(columns="sales"), past.sales)
    week = sales[sales.date.between("2023-12-01", "2023-12-07")].drop(columns="sales")
    np.testing.assert_array_equal(model.predict(week, history=sales), model.predict(week, history=past))


def test_validation_finds_nothing_in_noise_that_only_a_leak_could_predict():
    rng = np.random.default_rng(0)
    days = pd.DataFrame({"at": pd.date_range("2020-01-01", periods=1500)})
    # Neighbours share their noise, but rows a horizon apart share none.
    y = pd.Series(rng.normal(size=1506)).rolling(7).mean().dropna().to_numpy()
    near, far = (FeatsmithRegressor(time="at", horizon=span, random_state=0).fit(days, y) for span in ("1d", "7d"))
    assert near.validation_score_ > 0.6
    assert far.validation_score_ < 0.03


def test_a_lag_within_the_horizon_is_refused():
    rows = random_rows(np.random.default_rng(0), is_regular=True)
    with pytest.raises(ValueError, match="not yet known a horizon of 3d ahead"):
        transformer(['lag(y, "2d")'], horizon="3d").fit(rows.drop(columns="y"), rows.y)


@pytest.mark.parametrize(("step", "lag"), [("h", "1h"), ("D", "1d"), ("W", "1w"), ("ME", "1mo"), ("QS", "3mo")])
def test_the_last_step_is_found_across_daylight_saving_and_uneven_months(step, lag):
    rows = pd.DataFrame({"at": pd.date_range("2023-10-01", periods=900 if step == "h" else 400, freq=step, tz="CET")})
    y = pd.Series(np.random.default_rng(0).normal(size=len(rows)), name="y")
    found = transformer([f'lag(y, "{lag}")'], series=None).fit_transform(rows, y)
    np.testing.assert_array_equal(found.iloc[1:, 0], y[:-1])


def test_the_past_of_a_class_is_its_share():
    rows = random_rows(np.random.default_rng(0), is_regular=True).dropna(subset="y")
    labels = pd.cut(rows.y, [-9, -0.5, 0.5, 9], labels=["low", "mid", "high"]).astype(str)
    found = transformer(['window_mean(y == "high", "9d")'], horizon="1d").fit_transform(rows.drop(columns="y"), labels)
    expected = by_definition(rows.assign(y=1.0 * (labels == "high")), 'window_mean(y, "9d")', 1)
    np.testing.assert_allclose(found.iloc[:, 0][expected.notna()], expected.dropna())


def test_the_past_of_an_input_that_seldom_changes_is_offered():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"at": pd.date_range("2020-01-01 01:00", periods=24 * 500, freq="h")})
    closed = (rng.random(502) < 0.1) * 1.0
    days = (rows["at"] - pd.Timestamp("2020-01-01")).dt.days
    y = closed[days] + rng.normal(0, 0.2, len(rows))
    model = FeatsmithRegressor(time="at", horizon="1d", random_state=0).fit(rows.assign(closed=closed[days + 1]), y)
    assert model.features_[0].formula.startswith('lag(closed, "1d")')


def rows_with_an_echo(days):
    """Noise that repeats itself after 17 days, on these days alone."""
    y = np.random.default_rng(0).normal(size=1200)
    for day in days:
        y[day] += 0.9 * y[day - 17]
    return pd.DataFrame({"at": pd.date_range("2020-01-01", periods=1200)}), pd.Series(y, name="y")


@pytest.mark.parametrize(("days", "is_taken"), [(range(17, 600), False), (range(620, 1200), True)])
def test_a_lag_that_ever_mattered_is_tried_and_one_that_still_does_is_taken(days, is_taken, tmp_path):
    model = FeatsmithRegressor(time="at", random_state=0).fit(*rows_with_an_echo(days))
    model.save(tmp_path / "model.json")
    history = json.loads((tmp_path / "model.json").read_text())["schema"]["history"]
    assert 'lag(y, "17d")' in [variable["name"] for variable in history["variables"]]
    assert any('lag(y, "17d")' in feature.formula for feature in model.features_) == is_taken
    assert "requests" not in history


def test_a_horizon_may_be_numpys_months():
    x, y = pd.DataFrame({"at": pd.date_range("2015", periods=90, freq="MS")}), np.arange(90.0)
    settings = {"time": "at", "effort": 0, "fixed_features": ['lag(target, "2mo")']}
    assert FeatsmithRegressor(horizon=np.timedelta64(2, "M"), **settings).fit(x, y).features_
    with pytest.raises(ValueError, match="horizon"):
        FeatsmithRegressor(horizon=np.timedelta64(1, "Y"), **settings).fit(x, y)
