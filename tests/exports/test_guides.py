"""The commands of the guides in docs, run as they stand."""

import io
import os
import re
import shlex
import sqlite3
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from by_hand import factors_of

import featsmith

ROOT = Path(__file__).parents[2]


def follow(guide, tmp_path, **variables):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / guide).read_text(encoding="utf-8"), re.DOTALL)
    python = shlex.quote(sys.executable)
    script = f'set -e\npython() {{ {python} "$@"; }}\nfeatsmith() {{ python -m featsmith "$@"; }}\n' + "".join(blocks)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    environment = {**os.environ, **variables, "PYTHONPATH": str(Path(featsmith.__file__).parents[1])}
    process = subprocess.run(["sh", "-c", script], cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
    assert process.returncode == 0, process.stderr
    return process


def test_the_tutorial_leads_from_a_messy_file_to_sql(tmp_path):
    process = follow("tutorial.md", tmp_path)
    assert "The export expects plain numbers, dates and nulls" in process.stderr
    assert "<svg" in (tmp_path / "report.html").read_text(encoding="utf-8")

    model = featsmith.load(tmp_path / "model.json")
    assert model.baseline_score_ < 0.92 < 0.97 < model.validation_score_
    plan = pd.read_sql("SELECT * FROM plan", sqlite3.connect(tmp_path / "bakery.db"))
    expected = model.predict(plan.assign(**{"Record ID": "new"})[list(model.feature_names_in_)])
    printed = pd.read_csv(io.StringIO("\n".join(process.stdout.splitlines()[-len(plan) :])), sep=" ", header=None)
    np.testing.assert_array_equal(printed[2], np.round(expected))


def test_the_guide_to_claims_ends_in_the_tariff_that_made_them(tmp_path):
    follow("claims.md", tmp_path)
    table = pd.read_excel(tmp_path / "tariff.xlsx")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "tariff.csv").factor, table.factor)
    assert not table.formula.str.contains("colour").any()
    areas = table[table.formula == "lookup(area)"].set_index("at").factor
    np.testing.assert_allclose(areas[["city", "town", "country"]] / areas.suburb, [1.4, 0.9, 0.7], rtol=0.1)
    years = table[table.feature.str.endswith("claim_free_years") & (table["at"] != "missing")]
    assert years.effect.is_monotonic_decreasing and years.effect.iloc[-1] < years.effect.iloc[0]
    policies = pd.read_csv(tmp_path / "next_year.csv").drop(columns="claims")
    expected = featsmith.load(tmp_path / "tariff.json").predict(policies)
    np.testing.assert_allclose(factors_of(table, policies) * policies.years, expected)
    assert "The model holds" in (tmp_path / "validation.html").read_text(encoding="utf-8")


def test_the_guide_to_credit_ends_in_a_scorecard_with_the_same_reasons_in_sql(tmp_path):
    follow("credit.md", tmp_path)
    first, model = (featsmith.load(tmp_path / name) for name in ("risk.json", "signed.json"))
    assert {one.name for one in first.features_} - {one.name for one in model.features_} == {"f6_age"}
    assert "The model holds" in (tmp_path / "validation.html").read_text(encoding="utf-8")
    applicants = pd.read_csv(tmp_path / "applicants.csv").drop(columns="outcome")
    found = pd.read_sql("SELECT * FROM decisions", sqlite3.connect(tmp_path / "lender.db"))
    np.testing.assert_allclose(found.proba_default, model.predict_proba(applicants)[:, 0])
    assert found.points.tolist() == model.predict_points(applicants).tolist()
    assert found.reason_1.tolist() == model.reasons(applicants).reason_1.tolist()
    risks = [model.predict_proba(applicants.assign(inquiries=count))[:, 0] for count in range(9)]
    assert np.diff(risks, axis=0).min() >= 0


def test_the_guide_to_forecasts_ends_in_next_months_sales_in_a_file_and_in_sql(tmp_path):
    follow("forecast.md", tmp_path)
    model, sales = featsmith.load(tmp_path / "forecast.json"), pd.read_csv(tmp_path / "sales.csv")
    found = pd.read_sql("SELECT * FROM forecast", sqlite3.connect(tmp_path / "shops.db"))
    plan = found.merge(sales)
    assert len(plan) == sales.sales.isna().sum() == 620
    ranges = pd.read_csv(tmp_path / "next_month.csv").merge(found, on=["shop", "date"])
    np.testing.assert_allclose(ranges.prediction_x, ranges.prediction_y)
    assert len(ranges) == 620 and ranges.prediction_x.between(ranges.lower, ranges.upper).all()
    np.testing.assert_allclose(plan.prediction, model.predict(plan[list(model.feature_names_in_)], history=sales))
    assert {"offer", "curve(weekday(date))"} <= {feature.formula for feature in model.features_}


def test_the_guide_to_churn_ends_in_the_same_scores_in_duckdb_and_postgresql(tmp_path, postgresql):
    postgresql.connection.execute("CREATE SCHEMA guide")
    server = {"PGHOST": postgresql.connection.info.host, "PGPORT": "5432", "PGUSER": "tester", "PGDATABASE": "postgres"}
    follow("churn.md", tmp_path, **server, PGOPTIONS="-c search_path=guide")
    scores = pd.read_csv(tmp_path / "scores.csv")
    with duckdb.connect(tmp_path / "shop.duckdb") as database:
        np.testing.assert_allclose(database.sql("FROM churn ORDER BY customer").df().proba_1, scores.proba_1)
    np.testing.assert_allclose(postgresql.query("SELECT * FROM guide.churn ORDER BY customer").proba_1, scores.proba_1)
    model = featsmith.load(tmp_path / "churn.json")
    formulas = " ".join(feature.formula for feature in model.features_)
    assert all(cause in formulas for cause in ("orders.days_since_last()", '"late"', '"pet food"', "plan"))
    assert len(model.features_) <= 8
