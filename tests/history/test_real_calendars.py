"""Pauses, launches, holidays, short pasts and changes of the clocks."""

import warnings

import calendars
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from featsmith import FeatsmithClassifier, FeatsmithRegressor

pytestmark = pytest.mark.filterwarnings("ignore:.*(clamped|training r|lack their history|unseen)")

WEEK = np.array([1, 1, 1, 1, 1.2, 1.5, 0.6])


def shops(days, sizes, shape=1.0, noise=0.05, **inputs):
    rng = np.random.default_rng(0)
    parts = []
    for number, size in enumerate(sizes):
        sales = size * shape * rng.lognormal(0, noise, len(days))
        parts.append(pd.DataFrame({"date": days, "shop": f"s{number}", **inputs, "sales": sales}))
    return pd.concat(parts, ignore_index=True)


def fit(rows, **settings):
    settings = {"time": "date", "series": "shop" if "shop" in rows else None, "random_state": 0} | settings
    return FeatsmithRegressor(**settings).fit(rows.drop(columns="sales"), rows.sales)


def predict(model, rows, history):
    return model.predict(rows.drop(columns="sales"), history=history)


def formulas(model):
    return [feature.formula for feature in model.features_]


def percentage_error(forecasts, rows):
    return np.abs(forecasts - rows.sales).sum() / rows.sales.abs().sum()


def errors_in_summary(model):
    lines = model.summary().split("Held-out weighted percentage error\n")[1].split("\n\n")[0].splitlines()
    return {line.split("  ")[1]: float(line.split("%")[0].split()[-1]) for line in lines}


def test_forecasts_stay_near_the_naive_ones_or_beat_them():
    ratios, coverages = [], []
    for seed in range(18):
        drawn = calendars.draw(seed)
        rows, early = drawn.rows, drawn.rows[~drawn.is_late]
        model = FeatsmithRegressor(time="at", series="key", horizon=drawn.horizon, random_state=0)
        model.fit(early.drop(columns="y"), early.y)
        late = rows[drawn.is_late & drawn.naive.notna().all(axis=1)]
        forecasts = model.predict(late.drop(columns="y"), history=rows)
        lower, upper = model.predict_interval(late.drop(columns="y"), history=rows).T
        best_naive = drawn.naive.loc[late.index].sub(late.y, axis=0).abs().mean().min()
        ratios.append(np.abs(forecasts - late.y).mean() / best_naive)
        coverages.append(late.y.between(lower, upper).mean())
        assert forecasts.min() >= 0 or rows.y.min() < 0
    assert max(ratios) < 1.4 and np.median(ratios) < 0.95
    assert 0.87 < np.mean(coverages) < 0.97


@pytest.fixture(scope="module")
def daily():
    days = pd.date_range("2022-01-01", periods=300)
    rows = shops(days, np.geomspace(20, 2000, 8), WEEK[days.day_of_week])
    return rows, fit(rows[rows.date < days[245]], horizon="1d")


def test_a_series_resumes_at_its_own_size(daily):
    rows, model = daily
    known = rows[~rows.date.between("2022-09-03", "2022-10-12")]
    reopened = known[known.date == "2022-10-13"]
    np.testing.assert_allclose(predict(model, reopened, known), reopened.sales, rtol=0.2)


def test_a_new_series_has_its_own_size_from_its_second_day(daily):
    rows, model = daily
    new = rows[(rows.shop == "s7") & (rows.date >= "2022-10-03")].assign(shop="new", sales=lambda new: 30 * new.sales)
    np.testing.assert_allclose(predict(model, new[1:], new), new.sales[1:], rtol=0.3)


def test_a_series_that_has_stopped_selling_is_forecast_at_nothing(daily):
    rows, _ = daily
    rows = rows.assign(sales=rows.sales.mask((rows.shop == "s5") & (rows.date > "2022-05-01"), 0))
    late = rows[rows.date >= "2022-09-03"]
    forecasts = predict(fit(rows[rows.date < "2022-09-03"], horizon="1d"), late, rows)
    assert forecasts[late.shop == "s5"].max() < 1
    assert percentage_error(forecasts, late) < 0.06


@pytest.mark.parametrize("loss", ["squared", "poisson", "tweedie"])
def test_a_day_on_which_the_shops_are_always_shut_stays_at_nothing_and_spoils_no_interval(loss):
    days = pd.date_range("2022-01-03", periods=196)
    rows = shops(days, [50, 100, 150, 200], WEEK[days.day_of_week] * (days.day_of_week < 6))
    found = fit(rows, horizon="7d", loss=loss).forecast(rows)
    is_sunday = found.date.dt.day_of_week == 6
    assert found.prediction[is_sunday].max() < 3
    assert (found.lower > 0.7 * found.prediction)[~is_sunday].all()


@pytest.mark.parametrize("seed", range(3))
def test_items_that_seldom_sell_keep_their_own_sizes(seed):
    rng = np.random.default_rng(seed)
    rows = shops(pd.date_range("2022-01-03", periods=200), 3.0 ** np.arange(1, 7))
    rows["sales"] *= rng.random(len(rows)) < 0.1
    found = fit(rows, horizon="7d").forecast(rows).groupby("shop").prediction.mean()
    assert (found / rows.groupby("shop").sales.mean()).between(0.3, 3).all()


def test_keys_that_only_read_as_one_number_stay_apart():
    rows = shops(pd.date_range("2022-01-03", periods=100), [10, 100]).replace({"s0": "1.1", "s1": "1.10"})
    found = fit(rows, horizon="1d").forecast(rows)
    np.testing.assert_allclose(found.prediction, [10, 100], rtol=0.1)


def test_a_monday_reads_the_friday_before_it():
    days = pd.bdate_range("2022-01-03", periods=400)
    rows = shops(days, [10, 100, 1000], np.exp(np.random.default_rng(1).normal(0, 0.05, 400).cumsum()), noise=0.001)
    monday = days[350]
    past, asked = rows[rows.date < monday], rows[rows.date == monday]
    model = fit(past, horizon="1d")
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*horizon")
        np.testing.assert_allclose(predict(model, asked, past), past.sales[past.date == days[349]], rtol=0.02)


def test_rows_beyond_the_horizon_get_a_wider_interval_and_a_warning():
    rng, days = np.random.default_rng(0), pd.date_range("2020-01-03", periods=88, freq="7D")
    rows = shops(days, [0] * 20).assign(sales=500 + rng.normal(0, 9, (20, 88)).cumsum(axis=1).ravel())
    past, late = rows[rows.date <= days[79]], rows[rows.date > days[79]]
    model = fit(past, horizon="1w")
    with pytest.warns(UserWarning, match="140 of 160 rows lie more than the model's horizon of 1w"):
        forecasts = predict(model, late, past)
        lower, upper = model.predict_interval(late.drop(columns="sales"), history=past).T
    np.testing.assert_allclose(forecasts, past.sales[past.date == days[79]].repeat(8), atol=10)
    widths = (upper - lower).reshape(20, 8).mean(axis=0)
    np.testing.assert_allclose(widths / widths[0], np.sqrt(np.arange(1, 9)), rtol=0.1)
    assert late.sales.between(lower, upper).mean() > 0.8


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("cells", [(1, 0), ("yes", "no"), ("Easter", None), None])
def test_a_holiday_that_was_seen_five_times_earns_its_feature(cells, count):
    """It has a mark with these cells, or else a fixed date."""
    days = pd.date_range("2017-01-01", "2022-12-31")
    if cells:
        is_holiday = np.isin(np.arange(len(days)), [100, 480, 820, 1230, 1570, 1950])
    else:
        is_holiday = (days.month == 12) & (days.day == 25)
    inputs = {"holiday": np.where(is_holiday, *cells)} if cells else {}
    shape = WEEK[days.day_of_week] * np.where(is_holiday, 0.05, 1)
    rows = shops(days, 200 * np.arange(1, count + 1), shape, **inputs)
    sixth = days[is_holiday][5]
    model, asked = fit(rows[rows.date < sixth], horizon="7d"), rows[rows.date == sixth]
    np.testing.assert_allclose(predict(model, asked, rows), asked.sales, rtol=0.5)
    assert any(("holiday" if cells else 'on_date("12-25")') in formula for formula in formulas(model))


def test_a_mark_acts_on_the_days_before_and_after():
    days = pd.date_range("2020-01-01", periods=1000)
    fair = (np.random.default_rng(1).random(1000) < 0.02) * 1
    rows = shops(
        days, [50, 500], (1 - 0.5 * fair) * (1 + 0.6 * np.roll(fair, -1)) * (1 - 0.2 * np.roll(fair, 1)), fair=fair
    )
    model = fit(rows[rows.date < days[800]], horizon="7d")
    assert {"fair", 'before(fair, "1d")', 'after(fair, "1d")'} <= set(formulas(model))
    late = rows[rows.date >= days[800]]
    assert percentage_error(predict(model, late, rows), late) < 0.05


def test_a_record_of_yesterday_is_not_read_from_tomorrow():
    rng = np.random.default_rng(0)
    rows = shops(pd.date_range("2020-01-01", periods=600), [100] * 4, noise=0.3)
    rows["sold_out_yesterday"] = 1 * (rows.groupby("shop").sales.shift() > 140 + rng.normal(size=2400))
    assert not any("before(" in formula for formula in formulas(fit(rows, horizon="1d")))


def test_an_input_that_is_only_read_in_the_past_need_not_be_known_ahead(command, tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=400), "visits": rng.normal(size=400)})
    rows["sales"] = rows.visits.shift(fill_value=0) + rng.normal(0, 0.1, 400)
    past, tomorrow = rows[:-1], rows[-1:]
    model = fit(past, horizon="1d")
    assert formulas(model) == ['lag(visits, "1d")']
    expected = predict(model, tomorrow, past)
    np.testing.assert_array_equal(model.predict(tomorrow[["date"]], history=past), expected)
    np.testing.assert_array_equal(model.forecast(past).prediction, expected)
    model.save(tmp_path / "model.json")
    past.to_csv(tmp_path / "past.csv", index=False)
    tomorrow[["date"]].to_csv(tmp_path / "new.csv", index=False)
    printed = command("predict", "model.json", "new.csv", "--history", "past.csv", cwd=tmp_path).stdout
    assert float(printed.split()[1]) == pytest.approx(expected[0])


@pytest.mark.parametrize("drift", [0, 0.01])
def test_a_peak_that_was_seen_once_comes_again(drift):
    days = pd.date_range("2010-02-05", periods=100, freq="7D")
    peak = {42: 1.45, 43: 1.05, 44: 1.2, 45: 1.3, 46: 1.7, 47: 0.9}
    rows = shops(days, np.linspace(3e5, 2e6, 45), np.array([peak.get(week % 52, 1) for week in range(100)]), 0.04)
    rows["sales"] *= np.exp(np.random.default_rng(1).normal(0, drift, (45, 100)).cumsum(axis=1).ravel())
    past, late = rows[rows.date <= days[91]], rows[rows.date > days[91]]
    model = fit(past, horizon="8w")
    last_year = rows.groupby("shop").sales.shift(52)[late.index]
    assert percentage_error(predict(model, late, past), late) < 1.3 * percentage_error(last_year, late)
    assert late.sales.between(*model.predict_interval(late.drop(columns="sales"), history=past).T).mean() > 0.85
    assert "last season" in errors_in_summary(model)


def test_the_week_after_the_clocks_change_is_as_good_as_any():
    hours = pd.date_range("2023-01-02", "2023-04-03", freq="h", tz="Europe/Berlin")
    pattern = np.random.default_rng(1).lognormal(0, 0.5, 168)[hours.day_of_week * 24 + hours.hour]
    rows = shops(hours, [10, 30], pattern)
    week = rows.date.dt.isocalendar().week
    model = fit(rows[week <= 10], horizon="1d")
    before, after = (percentage_error(predict(model, rows[week == n], rows), rows[week == n]) for n in (11, 13))
    assert after < 1.3 * before < 0.1


@pytest.mark.parametrize("known", [450, 600])
def test_a_trend_goes_through_zero(known):
    rows = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=900)})
    rows["sales"] = 500 - np.arange(900) + np.random.default_rng(0).normal(0, 3, 900)
    model, late = fit(rows[:known]), rows[known:]
    assert np.abs(predict(model, late, rows) - late.sales).mean() < rows.sales.diff().abs().mean()
    assert late.sales.between(*model.predict_interval(late[["date"]], history=rows).T).mean() > 0.85


@pytest.mark.parametrize("seed", range(6))
def test_no_model_ships_that_loses_to_a_naive_forecast(seed):
    rows = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=300)})
    rows["sales"] = np.random.default_rng(seed).normal(size=300).cumsum()
    model = fit(rows)
    assert "scores better" not in model.summary()
    errors = errors_in_summary(model)
    assert errors["this model"] <= 1.02 * errors["last value"]


def test_the_summary_leads_with_the_percentage_errors_of_the_later_half(daily):
    rows, model = daily
    assert model.summary().split("\n\n")[1].startswith("Held-out weighted percentage error")
    # The first week is only history.
    tested = rows[rows.date.between("2022-05-07", "2022-09-02")]
    errors = errors_in_summary(model)
    for title, days in {"last value": 1, "last season": 7}.items():
        naive = rows.groupby("shop").sales.shift(days)[tested.index]
        assert errors[title] == pytest.approx(100 * percentage_error(naive, tested), rel=0.02)
    assert errors["this model"] < 0.8 * errors["last season"]


def test_the_report_leads_with_them_and_draws_the_worst_series(daily, tmp_path):
    rows, _ = daily
    noise = np.random.default_rng(1).lognormal(0, 0.3 * (rows.shop == "s6"))
    fit(rows.assign(sales=rows.sales * noise), horizon="1d").report(tmp_path / "report.html")
    lead = (tmp_path / "report.html").read_text(encoding="utf-8").split('id="verdict"')[0]
    assert "Weighted percentage error" in lead and lead.count("<svg") == 3
    assert "“s6” is off by 2" in lead.split("The worst series")[1].split("The next worst")[0]


def test_a_series_drift_is_not_learned_by_heart_at_a_long_horizon():
    days = pd.date_range("2024-01-01", periods=600)
    rows = shops(days, np.geomspace(50, 500, 20), WEEK[days.day_of_week])
    rows["sales"] *= np.exp(np.random.default_rng(1).normal(0, 0.02, (20, 600)).cumsum(axis=1).ravel())
    assert not any(
        "shop" in feature.columns and "yearday" in feature.formula for feature in fit(rows, horizon="1mo").features_
    )


def test_monthly_rows_have_no_weekday():
    months = pd.date_range("2000-01-01", periods=240, freq="MS")
    model = fit(shops(months, np.arange(1, 30), 1 + 0.2 * (months.day_of_week == 0)))
    assert not any("weekday" in formula for formula in formulas(model))


@pytest.mark.parametrize(("horizon", "reads_labels"), [(None, False), ("1d", True)])
def test_the_labels_of_irregular_events_are_only_read_with_a_horizon(horizon, reads_labels):
    rng = np.random.default_rng(0)
    cards, days = rng.integers(200, size=4000), rng.uniform(0, 200, 4000)
    X = pd.DataFrame({"at": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D").round("s"), "card": cards})
    y = pd.Series(np.abs(days - rng.uniform(0, 600, 200)[cards]) < 30, name="fraud")
    model = FeatsmithClassifier(time="at", series="card", horizon=horizon, random_state=0).fit(X, y)
    assert any("fraud" in formula for formula in formulas(model)) == reads_labels


def test_the_start_of_a_month_is_no_millisecond(daily):
    with pytest.raises(ValueError, match="`MS`.*months, which are `mo`"):
        fit(daily[0], horizon="3MS")


@pytest.mark.parametrize("kind", ["category", "str", "float"])
def test_on_dask_a_history_serves_its_series_whatever_the_type_of_their_key(kind):
    rows = shops(pd.date_range("2021-01-01", periods=60), np.arange(1, 7)).assign(shop=np.repeat(range(6), 60))
    model = fit(rows, effort=0, fixed_features=['lag(sales, "1d")'])
    is_late = rows.date == rows.date.max()
    late, past = rows.loc[is_late, ["date", "shop"]], rows[~is_late]
    found = model.predict(dd.from_pandas(late, npartitions=3).astype({"shop": kind}), history=past)
    np.testing.assert_array_equal(found.compute(scheduler="synchronous"), model.predict(late, history=past))
