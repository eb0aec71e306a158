"""The parts of a prediction, and the reasons among them."""

import io
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import logit, softmax

import featsmith
from featsmith import FeatsmithClassifier, FeatsmithRegressor

FEATURES = ["curve(debt / income)", "curve(trend)", "calls", "lookup(shop)", "debt * flag"]
REST = ["base", "offset", "clip"]


def fixed(kind, X, y, **options):
    return kind(fixed_features=FEATURES, effort=0, cv=2, random_state=0, **options).fit(X, y)


def odd(X):
    return X.assign(calls=X.calls * np.resize([1, 50, -50], len(X)), debt=X.debt.mask(X.index % 7 == 0))


@pytest.mark.parametrize("by", ["feature", "column"])
@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_a_row_sums_to_its_linear_predictor(shops, loss, by):
    X, y = shops(400)
    X = X.assign(years=np.linspace(0.1, 2, len(X)), known=np.cos(X.index))
    model = fixed(FeatsmithRegressor, X, np.abs(y) * X.years, loss=loss, exposure="years", offset="known")
    parts, predictions = model.explain(odd(X), by=by), model.predict(odd(X))
    expected = np.log(predictions) if loss == "poisson" else predictions / X.years
    np.testing.assert_allclose(parts.sum(axis=1), expected, rtol=0, atol=1e-9)
    np.testing.assert_allclose(parts.offset, X.known + (np.log(X.years) if loss == "poisson" else 0))
    names = list(X.columns[:6]) if by == "column" else [feature.name for feature in model.features_]
    assert list(parts) == names + REST


def test_the_part_of_a_feature_is_centred_on_its_mean(shops):
    X, y = shops(400)
    model = fixed(FeatsmithRegressor, X, y)
    parts, by_column = model.explain(X), model.explain(X, by="column")
    values = model.set_params(output="features").transform(X)
    expected = (values - values.mean(axis=0)) * [feature.coef for feature in model.features_]
    np.testing.assert_allclose(parts.iloc[:, :-3], expected, atol=1e-12)
    part = {feature.formula: parts[feature.name] for feature in model.features_}
    np.testing.assert_allclose(by_column.trend, part["curve(trend)"])


def test_the_clamp_has_its_own_column():
    X = pd.DataFrame({"a": np.linspace(0, 1, 200), "b": np.linspace(0, 1, 200) + np.resize([0, 0.05], 200)})
    model = FeatsmithRegressor(fixed_features=["a", "b"], effort=0).fit(X, X.a - X.b)
    apart = X.assign(b=1 - X.b)
    assert model.explain(apart)["clip"].abs().max() > 0.5
    np.testing.assert_allclose(model.explain(apart).sum(axis=1), model.predict(apart), atol=1e-12)


def test_classes_sum_to_their_log_odds(shops):
    X, y = shops(400)
    two = fixed(FeatsmithClassifier, X, y > y.median())
    np.testing.assert_allclose(two.explain(X).sum(axis=1), logit(two.predict_proba(X)[:, 1]), atol=1e-9)
    # The engine sorts these as numbers, and scikit-learn as text.
    several = fixed(FeatsmithClassifier, X, pd.qcut(y, 3, labels=["2", "10", "3"]).astype(str))
    parts = several.explain(X, by="column")
    assert list(parts)[5:10] == ["shop_10", "base_10", "offset_10", "clip_10", "debt_2"]
    sums = parts.to_numpy().reshape(len(X), 3, -1).sum(axis=2)
    np.testing.assert_allclose(softmax(sums, axis=1), several.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize("toward", ["higher", "lower"])
@pytest.mark.parametrize("positive", [True, False])
def test_reasons_are_the_greatest_parts_that_go_that_way(shops, toward, positive):
    X, y = shops(300)
    model = fixed(FeatsmithClassifier, X, y > y.median(), positive_class=positive)
    parts, sign = model.explain(X, by="column").drop(columns=REST), 1 if toward == "higher" else -1
    reasons = model.reasons(X, n=8, toward=toward)
    for (_, row), (_, found) in zip(parts.iterrows(), reasons.iterrows(), strict=True):
        expected = row[sign * row > 0].sort_values(ascending=sign < 0, kind="stable")
        assert found.iloc[::2].dropna().tolist() == expected.index.tolist()
        assert found.iloc[1::2].dropna().tolist() == pytest.approx(expected.tolist())
    assert list(model.reasons(X)) == [f"reason_{i}{end}" for i in (1, 2, 3) for end in ("", "_effect")]


def test_the_result_is_of_the_inputs_kind(searched, shops):
    X, y = shops(50)
    X.index += 100
    for method in (searched.explain, searched.reasons):
        expected = method(X)
        assert expected.index.equals(X.index)
        pd.testing.assert_frame_equal(
            method(pl.from_pandas(X)).to_pandas().set_axis(X.index), expected, check_dtype=False
        )
        lazy = method(dd.from_pandas(X, npartitions=3)).compute()
        pd.testing.assert_frame_equal(lazy.astype(expected.dtypes), expected)
    np.testing.assert_array_equal(
        searched.predict_interval(dd.from_pandas(X, 2)).compute(), searched.predict_interval(X)
    )
    numbers = X[["debt", "calls"]].to_numpy()
    model = FeatsmithRegressor(fixed_features=["x0", "x1"], effort=0).fit(numbers, y)
    assert model.explain(numbers).shape == (50, 5) and set(model.reasons(numbers, 1)[:, 0]) == {"x0", "x1", None}
    np.testing.assert_array_equal(model.explain(da.from_array(numbers, 20)).compute(), model.explain(numbers))


def test_a_model_of_format_1_is_explained_too():
    folder = Path(__file__).parents[1] / "formats"
    model = featsmith.load(folder / "1/linear.json")
    X = pd.read_csv(folder / "rows.csv", parse_dates=["day"])[list(model.feature_names_in_)]
    np.testing.assert_allclose(model.explain(X).sum(axis=1), model.predict(X), atol=1e-9)
    assert model.effects()[1]["std_error"] is None
    with pytest.raises(ValueError, match="refit measures them"):
        model.predict_interval(X)


def test_bad_arguments_are_refused(searched, shops):
    X = shops(5)[0]
    with pytest.raises(ValueError, match="unknown by `columns`"):
        searched.explain(X, by="columns")
    for arguments in [(0,), (-1,), (1.5,), (10**9,), (3, "up")]:
        with pytest.raises(ValueError, match="reasons|toward"):
            searched.reasons(X, *arguments)


def test_the_command_writes_the_same_columns(searched, shops, command, tmp_path):
    X = shops(40, seed=5)[0]
    X.to_csv(tmp_path / "new.csv", index=False)
    searched.save(tmp_path / "model.json")
    line = ["predict", "model.json", "new.csv", "--interval=0.8", "--explain", "--by=column", "--reasons=5"]
    bounds = pd.DataFrame(searched.predict_interval(X, 0.8), columns=["lower", "upper"])
    parts = [bounds, searched.explain(X, "column"), searched.reasons(X, 5, "lower")]
    expected = pd.concat([pd.Series(searched.predict(X), name="prediction"), *parts], axis=1)
    command(*line, "--toward=lower", "--out=out.parquet", cwd=tmp_path)
    text = command(*line, "--toward=lower", cwd=tmp_path).stdout
    for found in (pd.read_csv(io.StringIO(text)), pd.read_parquet(tmp_path / "out.parquet")):
        pd.testing.assert_frame_equal(found.fillna(np.nan), expected.fillna(np.nan), check_dtype=False)


def test_an_export_refuses_a_setting_that_it_would_ignore():
    x = pd.DataFrame({"a": np.arange(30.0)})
    model = FeatsmithRegressor(effort=0, fixed_features=["a"]).fit(x, x.a)
    for settings in {"by": "column"}, {"toward": "lower"}:
        with pytest.raises(ValueError, match="needs"):
            model.export("sql", **settings)
