"""What `transform` and `predict` give, and the settings that change it after the fit."""

import html
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone, config_context
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from featsmith import FEW, MFE, FeatsmithClassifier, FeatsmithRegressor, FeatsmithTransformer


def test_append_keeps_the_input_with_its_dtypes_and_index(X, y, fixed):
    X = X.astype({"k": "category", "c": "Float32"}).set_axis(np.arange(200) // 2)
    model = clone(fixed("a / b").set_output(transform="pandas")).fit(X, y)
    pd.testing.assert_frame_equal(model.transform(X), X.assign(f1_a_b=X.a / X.b))
    with config_context(transform_output="polars"):
        frame = pl.from_pandas(X)
        assert fixed("a / b").fit_transform(frame, y).equals(frame.with_columns(f1_a_b=pl.col("a") / pl.col("b")))
    assert_array_equal(fixed("a / b").fit_transform(X, y), X.assign(f=X.a / X.b).to_numpy(dtype=object))


def test_the_learner_matrix_is_finite_encoded_and_scaled(X, y, fixed):
    X.loc[:9, "a"] = np.nan
    model = fixed("a / b", estimator="knn", output="learner", cls=FeatsmithTransformer)
    matrix = model.fit_transform(X, y)
    assert matrix.shape == (200, len(model.get_feature_names_out()))
    assert_allclose(matrix.mean(axis=0), 0, atol=1e-12)


def test_names_are_plain_and_unique(X, y, fixed):
    X = X.set_axis(["unit price", "温度", "f1_unit_price", "k"], axis=1)
    model = fixed("`unit price` / `温度`", "square(`unit price`)").fit(X, y)
    names = model.get_feature_names_out().tolist()
    assert names[:4] == X.columns.tolist()
    assert len(set(names)) == 6
    assert all(re.fullmatch(r"\w+", name) for name in names[4:])


def test_without_features_the_raw_columns_come_back(X, y, fixed):
    X = X.drop(columns="k")
    for output in ("append", "features"):
        assert_array_equal(fixed(output=output).fit_transform(X, y), X)


def test_the_features_and_the_formula_give_the_prediction(X, y, fixed):
    model = fixed("a / b", 'k == "u"', output="features").fit(X, y)
    reference = LinearRegression().fit(model.transform(X), y)
    assert_allclose([feature.coef for feature in model.features_], reference.coef_, rtol=1e-3)
    first = model.features_[0]
    assert (first.name, first.formula, first.columns, first.complexity) == ("f1_a_b", "a / b", ["a", "b"], 3)
    assert sum(feature.importance for feature in model.features_) == pytest.approx(1)
    assert_allclose(fixed(model.formula_, output="features").fit_transform(X, y)[:, 0], model.predict(X))
    assert_array_equal(fixed(*model.features_).fit(X, y).predict(X), model.predict(X))
    assert "a / b" in model.summary()
    assert not hasattr(fixed("a / b", estimator="tree").fit(X, y), "formula_")


def test_to_sympy_gives_the_formula(X, y, fixed):
    expression = fixed("a / b").fit(X, y).features_[0].to_sympy()
    assert float(expression.subs({symbol: {"a": 3, "b": 2}[symbol.name] for symbol in expression.free_symbols})) == 1.5


def test_clipping_warns_and_can_be_switched_off(X, y, fixed):
    model = fixed("a / b", 'k == "u"').fit(X, y)
    far = X[:4].assign(a=[1.5, 1.5, 100, 200], b=1.0, k="v")
    with pytest.warns(UserWarning, match="2 of 4 rows") as caught:
        clamped = model.predict(far)
    assert [warning.filename for warning in caught] == [__file__]
    assert clamped[2] == clamped[3] < 12
    assert_allclose(model.set_params(clip=False).predict(far), 4 * far.a, rtol=0.01)


@pytest.mark.parametrize("learner", [None, "tree", LogisticRegression()])
def test_the_threshold_applies_to_the_positive_class(X, labels, fixed, learner):
    model = fixed("a / b", cls=FeatsmithClassifier, estimator=learner, threshold=0.9).fit(X, labels)
    no, yes = model.predict_proba(X).T
    assert_array_equal(model.predict(X), np.where(yes >= 0.9, "yes", "no"))
    assert_array_equal(model.set_params(positive_class="no").predict(X), np.where(no >= 0.9, "no", "yes"))
    with pytest.raises(ValueError, match="between 0 and 1"):
        model.set_params(threshold=2).predict(X)


def test_poisson_predictions_are_positive(X, fixed, rng):
    counts = rng.poisson(np.exp(8 * (X.a - 1.7)))
    assert fixed("a").fit(X, counts).predict(X).min() < 0
    for learner in (None, Ridge()):
        assert fixed("a", loss="poisson", estimator=learner).fit(X, counts).predict(X).min() > 0


def test_with_size_gives_a_new_smaller_estimator(X, y):
    model = FeatsmithRegressor(effort=0.2, random_state=0).fit(X, y)
    size, before = len(model.features_), model.predict(X)
    smaller = model.with_size(1)
    assert size > len(smaller.features_) == 1
    assert smaller.features_[0].name in [feature.name for feature in model.features_]
    assert 0.5 < smaller.score(X, y) < model.score(X, y)
    assert_array_equal(model.predict(X), before)
    assert_array_equal(model.with_size(size + 1).predict(X), before)


@pytest.mark.parametrize("learner", ["knn", KNeighborsRegressor()])
def test_with_size_needs_data_for_other_learners(X, y, learner):
    model = FeatsmithRegressor(learner, effort=0.2, random_state=0).fit(X, y)
    with pytest.raises(ValueError, match="pass X and y"):
        model.with_size(1)
    smaller = model.with_size(1, X, y)
    assert len(smaller.features_) == 1
    assert 0.5 < smaller.score(X, y) != model.score(X, y)


@pytest.mark.parametrize("size", [1, 99])
def test_with_size_on_other_rows_drops_the_scores(X, y, size):
    model = FeatsmithRegressor(effort=0.2, random_state=0).fit(X, y)
    assert model.with_size(size, X, y).validation_score_ == model.with_size(size).validation_score_ > 0.5
    for rows, target in [(X[:120], y[:120]), (X, y + X.c)]:
        other = model.with_size(size, rows, target)
        assert np.isnan([other.validation_score_, other.baseline_score_]).all() and not other.scores_
        assert f"{len(rows)} rows" in other.summary() and "other rows" in other.summary()
        assert "stopped" not in other.summary() + other.report().html


def test_fit_transform_cross_fits_lookups_of_categories(rng):
    shop = rng.integers(0, 150, 900)
    X = pd.DataFrame({"shop": [f"s{i}" for i in shop], "a": rng.normal(size=900)})
    y = rng.normal(size=150)[shop] + rng.normal(size=900)
    model = FeatsmithTransformer(effort=0.2, output="features", random_state=0)
    own, later = model.fit_transform(X, y), model.transform(X)
    assert model.features_[0].tables[0]["columns"] == ["shop"]
    assert 0.3 < abs(np.corrcoef(own[:, 0], y)[0, 1]) < abs(np.corrcoef(later[:, 0], y)[0, 1])


def test_pipeline_and_grid_search_over_wrapped_learners(X):
    y = X.a / X.b
    features = FeatsmithTransformer(effort=0.1, max_features=1, output="features", cv=2, random_state=0)
    grid = {"featsmithtransformer__estimator": [Ridge(), KNeighborsRegressor()]}
    search = GridSearchCV(make_pipeline(features, Ridge()), grid, cv=2, error_score="raise").fit(X, y)
    assert search.best_score_ > 0.7
    assert search.best_estimator_[0].transform(X).ndim == 2
    nested = GridSearchCV(FEW(Ridge(), generations=2, cv=2, random_state=0), {"ml__alpha": [1e-3, 1e6]}, cv=2)
    assert nested.fit(X, y).best_params_ == {"ml__alpha": 1e-3}


def test_the_transformer_follows_its_task(X, labels, fixed):
    stars = (X.a * 4).round().astype(int)
    cases = [({}, labels, "accuracy"), ({}, stars, "accuracy"), ({}, X.a, "r2")]
    cases += [({"task": "regression"}, stars, "r2"), ({"estimator": Ridge()}, stars, "r2")]
    for parameters, target, metric in cases:
        assert fixed("a", cls=FeatsmithTransformer, **parameters).fit(X, target).metric_ == metric
    assert not hasattr(FeatsmithTransformer(), "predict")


def test_few_follows_classification(X, y, labels):
    assert not hasattr(FEW(), "predict_proba")
    model = FEW(classification=True, generations=3, random_state=0).fit(X, labels)
    assert model.score(X, labels) == np.mean(model.predict(X) == labels) > 0.9
    assert model.print_model() == model.summary()
    tracked = FEW(generations=3, track_diversity=True, random_state=0).fit(X, y)
    assert tracked.history_[-1]["generation"] == 3
    assert 0 <= tracked.history_[-1]["diversity"] <= 1


def test_mfe_tables_count_their_rows(rng):
    X = pd.DataFrame(rng.integers(0, 2, (200, 4)), columns=list("pqrs"))
    (table,) = MFE(generations=10, random_state=0).fit(X, X.p ^ X.r).features_[0].tables
    assert table["columns"] == ["p", "r"]
    assert sorted(cell["rows"] for cell in table["cells"]) == sorted(X.value_counts(["p", "r"]))


def test_the_report_is_written_and_shows_in_a_sandboxed_frame(X, y, fixed, tmp_path):
    report = fixed("a / b").fit(X, y).report(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == report.html
    frame = re.fullmatch(r'<iframe sandbox="" [^<>]*srcdoc="([^"<>]*)"[^<>]*></iframe>', report._repr_html_())
    assert html.unescape(frame[1]) == report.html


def test_exports_are_text_or_bytes_and_say_what_they_leave_out(X, y, fixed):
    model = fixed("a / b").fit(X, y)
    assert "homes" in model.export("sql", dialect="duckdb", table="homes")
    assert isinstance(model.export("onnx"), bytes)
    with pytest.raises(ValueError, match="did you mean `polars`"):
        model.export("polar")
    with pytest.warns(UserWarning, match="features"):
        fixed("a / b", estimator=Ridge()).fit(X, y).export("python")


def test_verbose_reports_on_standard_error_and_silence_is_the_default(X, y, fixed, capfd):
    fixed("a / b").fit(X, y)
    assert capfd.readouterr() == ("", "")
    fixed("a / b", estimator=Ridge(), verbose=1).fit(X, y)
    out, err = capfd.readouterr()
    assert out == ""
    assert "scoring the raw columns" in err
    assert "a / b" in err
