"""What the benchmark runners share: the data sets, their splits, and a store that lets a run resume, and its tables."""

from __future__ import annotations

import argparse
import json
import resource
import subprocess
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

RUNS = Path(__file__).parent / "runs"

SUITES = {
    "real": """crime enc enh housing tower 1028_SWD 201_pol 218_house_8L 4544_GeographicalOriginalofMusic 503_wind
        522_pm10 537_houses 547_no2 573_cpu_act 666_rmftsa_ladata abalone airfoil bike_sharing concrete diamonds
        power_plant wine_quality_red wine_quality_white yacht""".split(),
    "synthetic": """uball5d 225_puma8NH 529_pollen 586_fri_c3_1000_25 588_fri_c4_1000_100 595_fri_c0_1000_10
        627_fri_c2_500_10""".split(),
    "wide": ["uji_lat", "uji_long"],
    "classification": """adult german_credit hypothyroid magic pendigits phoneme satimage segment spambase telco_churn
        titanic vehicle yeast""".split(),
    "modern": """gas_turbine_nox house_sales medical_charges miami_housing motor_premium protein used_corolla
        west_roxbury""".split(),
    "modern-classes": """accident_severity bank_marketing coupon credit_default fetal_health heloc hotel_cancellation
        mammography online_shoppers polish_bankruptcy""".split(),
    "several-classes": "fetal_health hypothyroid pendigits satimage segment vehicle yeast".split(),
}
# The sets in which a fit finds entities. A random split parts those, so its test rows are no new entities.
WITH_ENTITIES = ["airfoil", "concrete", "coupon", "housing"]


def command_line(description: str | None, *, reads_data: bool = True) -> argparse.ArgumentParser:
    """Return a runner's parser, and silence the warnings of its fits."""
    warnings.simplefilter("ignore")
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    if reads_data:
        parser.add_argument("data", type=Path, help="the folder with the data sets")
    return parser


def show(table: pd.DataFrame, digits: int = 3) -> None:
    """Print a table in Markdown, with any named index as its first columns."""

    def texts(column: pd.Series[Any]) -> pd.Series[str]:
        is_count = pd.api.types.is_numeric_dtype(column) and (column.dropna().astype(float) % 1 == 0).all()
        return column.astype(object).map(lambda cell: cell_text(cell, 0 if is_count else digits))

    table = table.reset_index(drop=not any(table.index.names))
    print(table.apply(texts).to_markdown(index=False, disable_numparse=True), end="\n\n", flush=True)


def cell_text(cell: Any, digits: int) -> str:
    """Return a cell of a table. A number has so many decimals, or fewer if it is large."""
    if pd.isna(cell):
        return ""
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    if isinstance(cell, str):
        return cell
    most = digits if abs(cell) < 1 else 2 if abs(cell) < 10 else 1 if abs(cell) < 100 else 0
    return f"{cell:,.{min(digits, most)}f}"


def with_summary(table: pd.DataFrame, *statistics: str) -> pd.DataFrame:
    """Return the table with a last row for each of these statistics, such as `mean`."""
    return pd.concat([table, table.agg(list(statistics))]).rename_axis(table.index.name)


def folds_for(name: str) -> dict[str, Any]:
    """Return the arguments that tell a fit that a set's test rows are a random draw, where it would not assume so."""
    return {"cv": "shuffled"} if name in WITH_ENTITIES else {}


def has_classes(name: str) -> bool:
    """Tell whether a set of the suites above has classes."""
    return name in SUITES["classification"] + SUITES["modern-classes"]


@cache
def load(folder: Path, name: str) -> tuple[pd.DataFrame, pd.Series[Any]]:
    """Read `NAME.csv.gz` from anywhere under the folder. Its column `target` is the label."""
    path = next(Path(folder).rglob(f"{name}.csv.gz"), None)
    if path is None:
        raise SystemExit(f"there is no {name}.csv.gz under {folder}")
    table = pd.read_csv(path, float_precision="round_trip")
    return table.drop(columns="target"), table["target"]


def split(folder: Path, name: str, k: int) -> list[Any]:
    """Return X_train, X_test, y_train, y_test of split k: 70/30, or 1,024 training rows for uball5d."""
    size = {"train_size": 1024} if name == "uball5d" else {"test_size": 0.3}
    return list(train_test_split(*load(folder, name), random_state=k, **size))


def many_classes(rows: int, count: int) -> tuple[Any, Any]:
    """Return ten columns around a centre for each of so many classes, and the labels."""
    rng, labels = np.random.default_rng(0), np.arange(rows) % count
    return rng.normal(0, 1.5, (count, 10))[labels] + rng.normal(size=(rows, 10)), labels


def encoder(scale: bool = True) -> Any:
    """Return median filling, scaling and one-hot encoding."""
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(with_mean=scale, with_std=scale))
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )


def with_categories(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table as LightGBM takes it: with categories for text, and plain names."""
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number").columns, "category"))
    return table.set_axis([f"x{i}" for i in range(table.shape[1])], axis=1)


def cpu_seconds() -> float:
    """Return the CPU time of all threads and finished child processes, which a busy machine disturbs least."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def timed(job: Callable[[], Any]) -> tuple[Any, float]:
    """Return the job's result and its CPU seconds."""
    start = cpu_seconds()
    return job(), cpu_seconds() - start


def run_example(name: str, text: str) -> str:
    """Build and run one of the engine's examples on the given input, and return its output."""
    command = ["cargo", "run", "--release", "--quiet", "--features", "featsmith/ablation", "--example", name]
    return subprocess.run(
        command, input=text, stdout=subprocess.PIPE, text=True, check=True, cwd=RUNS.parents[1]
    ).stdout


class Store:
    """Results by key in a JSON Lines file under `benchmarks/runs`. Delete the file to measure anew."""

    def __init__(self, name: str) -> None:
        RUNS.mkdir(exist_ok=True)
        self.path = RUNS / f"{name}.jsonl"
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        # A run that was killed may have left half a line.
        records = [json.loads(line) for line in lines if line.endswith("}}")]
        self.results = {json.dumps(record["key"], sort_keys=True): record["result"] for record in records}

    def get(self, key: dict[str, Any], measure: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """Return the key's fields with its result, measuring it only if the file lacks it."""
        name = json.dumps(key, sort_keys=True)
        if name not in self.results:
            self.results[name] = measure()
            with self.path.open("a") as file:
                file.write("\n" + json.dumps({"key": key, "result": self.results[name]}))
        return key | self.results[name]
