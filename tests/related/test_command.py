"""The command finds the links of its files, and gives the model that Python does."""

import io
import json

import numpy as np
import pandas as pd
import pytest
import shops


@pytest.fixture(scope="module")
def folder(shop, tmp_path_factory):
    main, orders, y = shop
    folder = tmp_path_factory.mktemp("shop")
    main.assign(y=y).to_csv(folder / "customers.csv", index=False)
    orders.to_csv(folder / "orders.csv.gz", index=False)
    orders.rename(columns={"customer": "buyer"}).assign(paid=orders.placed).to_parquet(folder / "latest.parquet")
    return folder


@pytest.fixture(scope="module")
def run(command, folder):
    return lambda line, **keywords: command(*line.split(), cwd=folder, **keywords)


@pytest.fixture(scope="module")
def fitted(run):
    return run("fit customers.csv --target y --cutoff date --related orders.csv.gz --seed 0 --out model.json")


def test_a_fit_prints_the_links_that_it_found(fitted):
    assert (
        "`orders` joins the main table on `customer`, with several rows for a key, and is dated by `placed`"
        in " ".join((fitted.stdout + fitted.stderr).split())
    )
    assert shops.PLANTED in fitted.stdout


def test_predict_equals_python(fitted, run, model, shop):
    found = pd.read_csv(io.StringIO(run("predict model.json customers.csv --related orders.csv.gz").stdout))
    np.testing.assert_allclose(found.prediction, model.predict(shop[0]))


@pytest.mark.parametrize("job", ["transform", "score", "predict --explain", "predict --interval 0.9 --reasons 1"])
def test_each_job_needs_the_tables_and_takes_them(job, fitted, run):
    name, _, flags = job.partition(" ")
    line = f"{name} model.json customers.csv {flags}"
    assert "pass `orders` with --related NAME=FILE" in run(line, status=2).stderr
    assert run(f"{line} --related orders.csv.gz").stdout


def test_refit_adds_an_aggregate(fitted, run):
    line = "refit model.json customers.csv --related orders.csv.gz --add orders.count() --out edited.json"
    assert "orders.count()" in run(line).stdout


def test_show_says_which_tables_columns_and_spans_are_needed(fitted, run):
    assert "for the 90d before each row's `date`" in " ".join(run("show model.json").stdout.split())
    [needs] = json.loads(run("show model.json --json").stdout)["related"]
    assert (needs["name"], needs["columns"]) == ("orders", ["customer", "placed", "amount", "status"])


def test_what_cannot_be_found_is_asked_for_by_its_flag(run):
    line = "fit customers.csv --target y --cutoff date --related orders=latest.parquet --test customers.csv"
    assert "--join orders.COL" in run(line, status=2).stderr
    line += " --join orders.buyer=customer"
    assert "--table-time orders.COL" in run(line, status=2).stderr
    assert shops.PLANTED in run(f"{line} --table-time orders.placed").stdout


def test_no_output_overwrites_a_related_file(fitted, run, folder):
    before = (folder / "orders.csv.gz").read_bytes()
    run("predict model.json customers.csv --related orders.csv.gz --out orders.csv.gz", status=2)
    assert (folder / "orders.csv.gz").read_bytes() == before
