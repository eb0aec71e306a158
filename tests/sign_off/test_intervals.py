"""Prediction intervals, on rows that the fit never saw."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.model_selection import KFold, TimeSeriesSplit

import featsmith
from featsmith import FeatsmithRegressor


def covered(model, X, y, coverage=0.9):
    lower, upper = model.predict_interval(X, coverage).T
    return (lower <= np.asarray(y)) & (np.asarray(y) <= upper)


def uniform(rows=13_000):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.uniform(0, 1, (rows, 3)), columns=list("abc")), rng


def fitted(X, y, rows=3000, **options):
    return FeatsmithRegressor(effort=0.3, random_state=0, **options).fit(X[:rows], y[:rows]), X[rows:], y[rows:]


@pytest.mark.parametrize("coverage", [0.5, 0.77, 0.9, 0.98])
def test_normal_noise_gives_its_own_quantiles(searched, shops, coverage):
    X, y = shops(5000, seed=9)
    assert covered(searched, X, y, coverage).mean() == pytest.approx(coverage, abs=0.035)
    expected = 2 * 0.3 * norm.ppf((1 + coverage) / 2)
    assert np.diff(searched.predict_interval(X, coverage)).mean() == pytest.approx(expected, rel=0.12)


@pytest.mark.parametrize("noisy", ["a", "b"])
def test_they_widen_where_errors_grow_even_along_a_column_that_the_prediction_ignores(noisy):
    X, rng = uniform()
    model, X, y = fitted(X, 10 * X.a - 5 + rng.normal(0, 0.2 + 2 * X[noisy]))
    fifths = (5 * X[noisy]).astype(int)
    assert pd.Series(covered(model, X, y), X.index).groupby(fifths).mean().between(0.85, 0.95).all()
    widths = np.diff(model.predict_interval(X))[:, 0]
    assert widths[fifths == 4].mean() > 3 * widths[fifths == 0].mean()


@pytest.mark.parametrize("seed", range(6))
def test_a_flag_that_only_some_rows_show_to_matter_leaves_the_coverage_alone(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.normal(size=6000), "year": rng.choice([2020, 2021], 6000)})
    y = 3 * X.a + rng.normal(0, 1 + 0.4 * (X.year - 2020))
    model = FeatsmithRegressor(fixed_features=["a"], effort=0, random_state=seed).fit(X[:800], y[:800])
    assert covered(model, X[800:], y[800:]).mean() == pytest.approx(0.9, abs=0.035)


def test_they_follow_a_skew_and_stay_above_zero():
    X, rng = uniform()
    model, X, y = fitted(X, np.exp(3 * X.a) * rng.exponential(size=len(X)), loss="gamma")
    (lower, upper), predictions = model.predict_interval(X).T, model.predict(X)
    assert lower.min() >= 0 and np.all(upper - predictions > 1.3 * (predictions - lower))
    assert [(y < lower).mean(), (y > upper).mean()] == pytest.approx([0.05, 0.05], abs=0.02)


def test_they_stop_at_a_floor_and_a_ceiling():
    X, rng = uniform()
    model, X, y = fitted(X, np.clip(140 * X.a - 10 + rng.normal(0, 10, len(X)), 5, 100))
    bounds = model.predict_interval(X)
    assert (bounds.min(), bounds.max()) == (5, 100) and 0.88 < covered(model, X, y).mean() < 0.95


def test_counts_are_totals_that_may_always_be_zero():
    X, rng = uniform()
    X["years"] = rng.choice([0, 0.5, 40], len(X))
    model, X, y = fitted(X, pd.Series(rng.poisson(X.years * (0.5 + X.a))), loss="poisson", exposure="years")
    assert np.all(model.predict_interval(X[X.years < 1])[:, 0] == 0)
    assert covered(model, X, y)[X.years == 40].mean() == pytest.approx(0.9, abs=0.03)


def test_a_new_group_is_covered_whatever_the_folds():
    rng = np.random.default_rng(0)
    groups = np.arange(6000) // 12
    X = pd.DataFrame({"site": [f"s{group}" for group in groups], "a": rng.normal(size=len(groups))})
    y = X.a + rng.normal(size=500)[groups] + rng.normal(0, 0.2, len(X))
    model = FeatsmithRegressor(fixed_features=["a", "lookup(site)"], effort=0, random_state=0)
    # The folds of groups have already met new sites, and shuffled ones have not.
    for cv, given in (5, groups[:3000]), (KFold(shuffle=True, random_state=0), None):
        model.set_params(cv=cv).fit(X[:3000], y[:3000], groups=given)
        assert covered(model, X[3000:], y[3000:]).mean() == pytest.approx(0.9, abs=0.045)


def test_order_gives_the_errors_of_later_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"t": np.arange(2000.0)})
    y = 3 * np.sin(X.t / 100) + rng.normal(0, 0.2, len(X))
    shuffled, ordered = (
        FeatsmithRegressor(fixed_features=["curve(t)"], effort=0, cv=cv, random_state=0).fit(X, y)
        for cv in (KFold(shuffle=True, random_state=0), TimeSeriesSplit())
    )
    assert np.diff(ordered.predict_interval(X)).mean() > 3 * np.diff(shuffled.predict_interval(X)).mean()


def houses(rows=9000):
    rng = np.random.default_rng(0)
    area = rng.lognormal(0, 0.4, rows)
    X = pd.DataFrame({"area": area, "rooms": area + rng.normal(0, 0.1, rows), "garden": 1.0 * (rng.random(rows) < 0.3)})
    town = rng.integers(0, 40, rows)
    X["town"] = [f"t{code}" for code in town]
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), unit="D")
    trend = (X.day - X.day.min()).dt.days / 300
    return X, 3 * X.area + 3 * X.rooms + 2 * X.garden + np.sin(7.0 * town) + trend + rng.normal(0, 0.2, rows)


def house_model(X, y, **options):
    features = ["curve(area)", "rooms", "garden", "lookup(town)", 'curve(days(day, "2020-01-01"))']
    return FeatsmithRegressor(fixed_features=features, effort=0, random_state=0, **options).fit(X[:3000], y[:3000])


@pytest.mark.parametrize("link", ["identity", "log"])
def test_they_widen_by_what_an_empty_cell_or_a_new_level_hides(link):
    X, y = houses()
    y = np.exp(y / 8) if link == "log" else y
    model, X, y = house_model(X, y, link=link), X[3000:], y[3000:]
    assert covered(model, X, y).mean() == pytest.approx(0.9, abs=0.02)
    for cells in {"area": np.nan}, {"garden": np.nan}, {"day": pd.NaT}, {"town": None}, {"town": "new"}:
        for coverage in 0.7, 0.9:
            assert covered(model, X.assign(**cells), y, coverage).mean() == pytest.approx(coverage, abs=0.05), cells
    # One correlation serves all pairs of columns, and these two are all but the same.
    assert 0.79 < covered(model, X.assign(area=np.nan, rooms=np.nan), y).mean() < 0.97


@pytest.mark.parametrize("gaps", [0.002, 0.02, 0.3])
def test_gaps_that_training_had_are_not_counted_twice(gaps):
    X, y = houses()
    X["area"] = X.area.mask(np.random.default_rng(1).random(len(X)) < gaps)
    model, X, y = house_model(X, y), X[3000:], y[3000:]
    assert covered(model, X, y).mean() == pytest.approx(0.9, abs=0.025)
    assert covered(model, X.assign(area=np.nan), y).mean() == pytest.approx(0.9, abs=0.06)


@pytest.mark.parametrize("rows", [0, 5])
def test_they_widen_for_a_special_value_that_training_hardly_had(rows):
    X, y = houses()
    model = house_model(X.assign(area=X.area.mask(X.index < rows, -9)), y, special_values={"area": [-9]})
    assert covered(model, X[3000:].assign(area=-9.0), y[3000:]).mean() == pytest.approx(0.9, abs=0.05)


def test_they_widen_for_a_new_code_that_is_held_as_a_number():
    rng = np.random.default_rng(0)
    place = rng.integers(0, 25, 4000)
    X, y = pd.DataFrame({"zip": 10_000 + 37 * place}), 3 * np.sin(7.0 * place) + rng.normal(0, 0.3, len(place))
    model = FeatsmithRegressor(fixed_features=["lookup(zip)"], effort=0, random_state=0).fit(X[:2000], y[:2000])
    for new in X[2000:], X[2000:] + 1:
        assert covered(model, new, y[2000:]).mean() == pytest.approx(0.9, abs=0.04)


def test_a_level_that_a_refit_kept_is_not_new(tmp_path):
    X, y = houses()
    is_kept = (X.town == "t7").to_numpy()
    house_model(X, y).refit(X[~is_kept], y[~is_kept]).save(tmp_path / "model.json")
    model = featsmith.load(tmp_path / "model.json")
    kept, new = (np.diff(model.predict_interval(X[is_kept].assign(town=town))).mean() for town in ("t7", "new"))
    assert new > 2 * kept


def test_a_common_gap_that_hides_nothing_does_not_widen():
    X, y = houses()
    has_none = np.random.default_rng(1).random(len(X)) < 0.2
    X, y = X.assign(area=X.area.mask(has_none)), y - 3 * X.area * has_none
    widths = np.diff(house_model(X, y).predict_interval(X))[:, 0]
    assert widths[has_none].mean() == pytest.approx(widths[~has_none].mean(), rel=0.15)


def test_a_greater_coverage_holds_a_smaller_one_on_unknown_rows():
    X, y = houses(3000)
    model, X = house_model(X, y), X[:300].assign(garden=np.nan, town="new")
    bounds = np.array([model.predict_interval(X, coverage) for coverage in np.arange(0.1, 0.99, 0.04)])
    assert np.all(np.diff(bounds[:, :, 0], axis=0) <= 0) and np.all(np.diff(bounds[:, :, 1], axis=0) >= 0)


@pytest.mark.parametrize("kind", ["counts", "mixed counts", "amounts", "offset"])
def test_they_grow_with_an_exposure_far_beyond_training(kind):
    X, rng = uniform(7000)
    years = np.where(X.index < 4000, rng.uniform(0.2, 1, len(X)), rng.uniform(10, 12, len(X)))
    rates = 20 * np.exp(X.a) * (rng.gamma(10, 0.1, len(X)) if kind == "mixed counts" else 1)
    y, options = rng.poisson(years * rates), {"loss": "poisson", "exposure": "size"}
    if kind == "amounts":
        y, options = years * (X.a - 0.5 + rng.normal(size=len(X))), {"exposure": "size"}
    if kind == "offset":
        years, options = np.log(years), {"loss": "poisson", "offset": "size"}
    model, X, y = fitted(X.assign(size=years), pd.Series(y), rows=4000, **options)
    assert covered(model, X, y).mean() > 0.87
    spread = np.std(y - model.predict(X))
    assert np.diff(model.predict_interval(X)).mean() < 2 * 3.29 * spread


def test_they_grow_with_a_series_far_greater_than_those_of_training():
    rng, days = np.random.default_rng(0), pd.date_range("2021-03-01", periods=200)

    def sales(size):
        means = np.where(days.day_of_week > 4, 1.5 * size, size)
        return pd.DataFrame({"day": days, "shop": f"s{size}", "sold": rng.gamma(20, means / 20)})

    old, new = pd.concat(map(sales, range(10, 100, 10)), ignore_index=True), sales(2000)
    model = FeatsmithRegressor(time="day", series="shop", effort=0.3, random_state=0).fit(
        old[["day", "shop"]], old.sold
    )
    lower, upper = model.predict_interval(new[["day", "shop"]][70:], history=new).T
    assert 0.82 < new.sold[70:].between(lower, upper).mean() < 0.99


def test_what_cannot_be_vouched_for_is_refused(searched, shops):
    X, y = shops(30)
    for coverage in (0, 1, 90, float("nan"), "0.9"):
        with pytest.raises(ValueError, match="coverage"):
            searched.predict_interval(X, coverage)
    with pytest.raises(ValueError, match="30 held-out rows .* at most 0.9354"):
        searched.refit(X, y).predict_interval(X, 0.95)
    for smaller in (searched.with_size(2), searched.with_size(99, X, y)):
        with pytest.raises(ValueError, match="refit measures them"):
            smaller.predict_interval(X)
