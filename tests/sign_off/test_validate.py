"""Each figure of `validate` against an independent computation, and what its verdict flags."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from by_hand import holds
from numpy.testing import assert_allclose
from scipy.stats import ks_2samp
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import d2_tweedie_score, log_loss, r2_score, roc_auc_score

import featsmith
from featsmith import FeatsmithClassifier, FeatsmithRegressor

FORMATS = Path(__file__).parents[1] / "formats"


def loans(shops, rows, seed):
    X, y = shops(rows, seed)
    return X, pd.Series(np.where(y + np.random.default_rng(seed).logistic(size=rows) > 4, "bad", "good"), name="loan")


def claims(shops, rows, seed):
    X, y = shops(rows, seed)
    rng = np.random.default_rng(seed)
    X["years"] = rng.uniform(0.1, 1, rows)
    return X, rng.poisson(np.exp(y / 3 - 1) * X.years)


@pytest.fixture(scope="module")
def risk(shops):
    return FeatsmithClassifier(positive_class="bad", random_state=0).fit(*loans(shops, 4000, 0))


@pytest.fixture(scope="module")
def frequency(shops):
    return FeatsmithRegressor(loss="poisson", exposure="years", random_state=0).fit(*claims(shops, 4000, 0))


def lines(validation, column):
    table = pd.DataFrame(validation.actual_vs_expected)
    return table[table.column == column]


@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_scores_of_two_classes_are_scikit_learns(risk, shops, is_weighted):
    X, y = loans(shops, 3000, 1)
    weights = np.random.default_rng(0).integers(1, 4, len(y)) if is_weighted else np.ones(len(y), int)
    scores = risk.validate(X, y, sample_weight=weights if is_weighted else None).scores
    chances = risk.predict_proba(X)
    area = roc_auc_score(y == "bad", chances[:, 0], sample_weight=weights)
    repeated, is_bad = np.repeat(chances[:, 0], weights), np.repeat(y == "bad", weights)
    assert set(scores) == {*risk.scores_, "gini", "ks"}
    assert scores["roc_auc"] == pytest.approx(area) and scores["gini"] == pytest.approx(2 * area - 1)
    assert scores["ks"] == pytest.approx(ks_2samp(repeated[is_bad], repeated[~is_bad]).statistic)
    assert scores["neg_log_loss"] == pytest.approx(-log_loss(y, chances, sample_weight=weights))


def test_the_gini_of_a_rate_is_the_area_under_its_lorenz_curve(frequency, shops):
    X, y = claims(shops, 3000, 1)
    rates = frequency.predict(X) / X.years

    def area(order):
        ranked = pd.DataFrame({"years": X.years, "claims": y}).groupby(order.to_numpy()).sum()
        shares = np.vstack([[0, 0], ranked.cumsum() / ranked.sum()])
        return 0.5 - np.trapezoid(shares[:, 1], shares[:, 0])

    scores = frequency.validate(X, y).scores
    assert scores["gini"] == pytest.approx(area(rates) / area(y / X.years), abs=1e-6)
    assert scores["d2"] == pytest.approx(d2_tweedie_score(y / X.years, rates, sample_weight=X.years, power=1))


def test_actual_and_expected_are_the_totals_of_each_band(risk, shops):
    X, y = loans(shops, 3000, 1)
    X.loc[:99, "income"] = np.nan
    chance = risk.predict_proba(X)[:, 0]
    validation = risk.validate(X, y, by=["shop"])
    for column in ["income", "calls", "shop"]:
        assert lines(validation, column).rows.sum() == len(X)
        for line in lines(validation, column).itertuples():
            rows = holds(line.band, X[column])
            expected = [
                rows.sum(),
                (y[rows] == "bad").sum(),
                chance[rows].sum(),
                np.sqrt((chance * (1 - chance))[rows].sum()),
            ]
            assert_allclose([line.rows, line.actual, line.expected, line.noise], expected)
    assert "missing" in lines(validation, "income").band.tolist()
    tenths = pd.DataFrame({"actual": y == "bad", "expected": chance}).groupby(pd.qcut(chance, 10, labels=False)).sum()
    assert_allclose(lines(validation, "prediction")[["actual", "expected"]], tenths, atol=1)


def test_stability_is_the_population_stability_index(risk, shops):
    old, new = shops(4000, 0)[0], shops(3000, 1)[0]
    new["trend"] += 0.5
    new.loc[:999, "shop"] = "east"
    validation = risk.validate(new, loans(shops, 3000, 1)[1])
    for column in ["trend", "shop", "calls"]:
        bands = lines(validation, column).band
        before, now = (np.array([holds(band, X[column]).mean() for band in bands]) for X in (old, new))
        assert validation.stability[column] == pytest.approx(((now - before) * np.log(now / before)).sum(), abs=1e-3)
    assert risk.validate(new).stability == validation.stability
    assert risk.validate(old).stability["prediction"] < 1e-4 < 0.03 < validation.stability["prediction"]


def test_segments_are_scored_apart_even_by_a_column_that_is_no_input(risk, shops):
    X, y = loans(shops, 3000, 1)
    branch = np.resize(["old", "new", "web"], len(X))
    segments = risk.validate(X.assign(branch=branch), y, by=["branch"]).segments
    assert len(segments) == 3
    for segment in segments:
        rows = branch == segment["band"]
        assert segment["score"] == pytest.approx(roc_auc_score(y[rows] == "bad", risk.predict_proba(X[rows])[:, 0]))


def test_the_comparison_has_the_other_models_scores_the_double_lift_and_the_moves(searched, shops):
    X, y = shops(2000, 1)
    y += 10
    model = searched.refit(shops(1500)[0], shops(1500)[1] + 10)
    new, old = model.predict(X), 11 + 0.4 * X.calls + 0.1 * X.debt
    validation = model.validate(X, y, compare=old)
    assert validation.comparison == model.validate(X.assign(old=old), y, compare="old").comparison
    assert validation.comparison["scores"]["r2"] == pytest.approx(r2_score(y, old))
    totals = (
        pd.DataFrame({"actual": y, "expected": new, "compared": old})
        .groupby(pd.qcut(new / old, 10, labels=False))
        .sum()
    )
    assert_allclose(pd.DataFrame(validation.comparison["double_lift"])[totals.columns], totals)
    counts, _ = np.histogram(new / old - 1, [-9, -0.5, -0.25, -0.1, -0.05, 0.05, 0.1, 0.25, 0.5, 9])
    assert_allclose([move["share"] for move in validation.comparison["moves"]], counts / len(X))
    assert "clearly better than the model in use" in validation.verdict
    assert not model.validate(X, y, compare=y).passed


@pytest.mark.parametrize("rows", [60, 500, 5000])
def test_a_fresh_sample_passes(risk, frequency, shops, rows):
    for seed in range(1, 6):
        for validation in (risk.validate(*loans(shops, rows, seed)), frequency.validate(*claims(shops, rows, seed))):
            assert validation.passed and not validation.unstable, validation.verdict


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("income", lambda cells: cells * np.nan),
        ("income", lambda cells: cells * 1000),
        ("trend", lambda cells: cells + 0.6),
        ("calls", lambda cells: cells + 1),
        ("shop", lambda cells: cells + " side"),
    ],
)
def test_a_column_that_is_emptied_rescaled_or_shifted_is_flagged(risk, shops, column, change):
    X = shops(1000, 1)[0]
    validation = risk.validate(X.assign(**{column: change(X[column])}))
    assert set(validation.unstable) - {"prediction"} == {column}
    assert not validation.passed and f"`{column}` has moved" in validation.verdict


def test_a_segment_that_has_turned_is_named(frequency, shops):
    X, y = claims(shops, 6000, 1)
    validation = frequency.validate(X, y * np.where(X.shop == "south", 2, 1))
    assert not validation.passed and "Where `shop` is south" in validation.verdict


def test_any_learner_and_several_classes(shops):
    (X, y), (new, truth) = shops(1500), shops(1500, 1)
    wrapped = FeatsmithRegressor(HistGradientBoostingRegressor(max_iter=40), effort=0, random_state=0).fit(X, y)
    validation = wrapped.validate(new, truth)
    assert validation.scores["r2"] == pytest.approx(wrapped.score(new, truth)) and not validation.unstable

    labels, truth = (np.array(["z", "a", "m"])[np.digitize(values, [2, 3])] for values in (y, truth))
    model = FeatsmithClassifier(random_state=0).fit(X, labels)
    chances = model.predict_proba(new)
    validation = model.validate(new, truth, compare=chances)
    assert validation.scores["gini"] == pytest.approx(2 * roc_auc_score(truth, chances, multi_class="ovr") - 1)
    assert validation.comparison["scores"] == pytest.approx(validation.scores)


@pytest.mark.parametrize("version", [1, 2])
def test_a_model_of_an_older_format_says_what_it_lacks(version):
    model = featsmith.load(FORMATS / str(version) / "softmax.json")
    X = pd.read_csv(FORMATS / "rows.csv", parse_dates=["day"])
    validation = model.validate(X, model.predict(X))
    assert validation.stability == {} and validation.scores["accuracy"] == 1
    assert lines(validation, "shop").rows.sum() == len(X)
    assert "lacks the distributions of its training rows" in str(validation)


def test_bad_input_is_named(risk, shops):
    X, y = loans(shops, 100, 1)
    for arguments, message in [
        ({"by": ["branch"]}, "no column `branch`"),
        ({"compare": "shop"}, "compare must hold numbers"),
        ({"compare": np.ones(5) / 2}, "100"),
        ({"compare": np.full(100, 7.0)}, "probabilit"),
    ]:
        with pytest.raises(ValueError, match=message):
            risk.validate(X, y, **arguments)


def test_the_command_gives_the_same_figures_and_page(risk, shops, command, tmp_path):
    X, y = loans(shops, 3000, 1)
    X["in use"] = 1 / (1 + np.exp(2 - 0.3 * X.calls))
    X["branch"] = np.resize(["<b>old</b>", "new"], len(X))
    risk.save(tmp_path / "risk.json")
    X.assign(loan=y).to_csv(tmp_path / "new.csv", index=False)
    asked = ["--compare", "in use", "--by", "branch", "--report", "page.html"]
    record = json.loads(command("validate", "risk.json", "new.csv", *asked, "--json", cwd=tmp_path).stdout)
    expected = featsmith.load(tmp_path / "risk.json").validate(X, y, compare="in use", by=["branch"])
    assert record["verdict"] == expected.verdict
    assert record["scores"] == pytest.approx(expected.scores)
    assert record["stability"] == pytest.approx(expected.stability)
    pd.testing.assert_frame_equal(pd.DataFrame(record["actual_vs_expected"]), pd.DataFrame(expected.actual_vs_expected))
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "The model holds on these rows" in page and "<b>old" not in page


def test_a_test_file_puts_the_evidence_into_the_fits_report(shops, command, tmp_path):
    for name, (X, y) in {"old.csv": shops(600), "new.csv": shops(600, 1)}.items():
        X.assign(y=y, trend=X.trend + 2 * (name == "new.csv")).to_csv(tmp_path / name, index=False)
    command("fit", "old.csv", "--target", "y", "--test", "new.csv", "--report", "fit.html", cwd=tmp_path)
    assert "<code>trend</code> has moved" in (tmp_path / "fit.html").read_text(encoding="utf-8")
