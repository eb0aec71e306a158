"""Measure features of words, tags and codes: their scores, what they find in unrelated text, and what they cost.

python benchmarks/text.py DATA sets
python benchmarks/text.py DATA unrelated
python benchmarks/text.py DATA ablation
python benchmarks/text.py DATA scale

Times are CPU seconds on one thread.
"""

from __future__ import annotations

import json
import multiprocessing
import os
import resource
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from common import Store, command_line, has_classes, show, split, timed
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import log_loss, r2_score

from featsmith import FeatsmithClassifier, FeatsmithRegressor

# Each set's columns of text.
SETS = {
    "board_games": ["domains", "mechanics"],
    "clothing_reviews": ["title"],
    "hospital_icd": ["medical_specialty", "diag_1", "diag_2", "diag_3"],
    "salaries": ["division", "employee_position_title"],
    "vehicles": ["model"],
}
WITH_CLASSES = ["clothing_reviews", "hospital_icd"]
# Sets whose columns of text are mostly plain categories.
WITH_CATEGORIES = ["accident_severity", "adult", "bank_marketing", "coupon", "used_corolla", "west_roxbury"]
# Without this part, every column of text is split.
GUESS = "the guess of which columns to split"
# Changes to `Config` in search/auto/config.rs.
VARIANTS: dict[str, dict[str, Any]] = {
    "nothing": {},
    "the least nats of a token": {"token_nats": 0},
    "choosing clear tokens again": {"token_choices": 1},
    GUESS: {},
}


def estimator(name: str, k: int, **options: Any) -> Any:
    kind = FeatsmithClassifier if name in WITH_CLASSES or has_classes(name) else FeatsmithRegressor
    return kind(n_jobs=1, random_state=k, **options)


def score(model: Any, x: pd.DataFrame, y: Any) -> float:
    if hasattr(model, "classes_"):
        return float(log_loss(y, model.predict_proba(x)))
    return float(r2_score(y, model.predict(x)))


def sums(model: Any) -> dict[str, int]:
    """The tokens of each sum."""
    return {one.formula: len(one.tables[0]["cells"]) for one in model.features_ if one.kind == "tokens"}


def sets(data: Path, name: str, k: int) -> dict[str, Any]:
    """The test R² or log loss with tokens and without, beside the reported one."""
    x, new, y, truth = split(data, name, k)
    model, seconds = timed(lambda: estimator(name, k).fit(x, y))
    plain, plain_seconds = timed(lambda: estimator(name, k, text_features=[]).fit(x, y))
    copies = pd.concat([x.assign(target=y), new.assign(target=truth)]).duplicated()
    is_fresh = ~copies.to_numpy()[len(x) :]
    return {
        "test": score(model, new, truth),
        "fresh": score(model, new[is_fresh], truth[is_fresh]),
        "as_random_draw": score(estimator(name, k, cv="shuffled").fit(x, y), new, truth),
        "reported": -model.scores_["neg_log_loss"] if name in WITH_CLASSES else model.scores_["r2"],
        "without": score(plain, new, truth),
        "seconds": seconds,
        "seconds_without": plain_seconds,
        "features": len(model.features_),
        "tokens": max(sums(model).values(), default=0),
    }


def unrelated(data: Path, name: str, k: int) -> dict[str, Any]:
    """The sums that read a column of text whose rows were shuffled."""
    x, _, y, _ = split(data, name, k)
    x = x.assign(**{column: np.random.default_rng(k).permutation(x[column]) for column in SETS[name]})
    found = [formula for formula in sums(estimator(name, k).fit(x, y)) if formula[:-1].partition("(")[2] in SETS[name]]
    return {"found": " ".join(found)}


def ablated(data: Path, name: str, k: int, variant: str) -> dict[str, Any]:
    """Fit without one part. The score is R², or the negative log loss."""
    x, new, y, truth = split(data, name, k)
    options = {"text_features": list(x.select_dtypes(exclude=["number", "bool"]))} if variant == GUESS else {}
    with mock.patch.dict(os.environ, FEATSMITH_CONFIG=json.dumps(VARIANTS[variant])):
        model, seconds = timed(lambda: estimator(name, k, **options).fit(x, y))
    sign = -1 if hasattr(model, "classes_") else 1
    return {"score": sign * score(model, new, truth), "tokens": sum(sums(model).values()), "seconds": seconds}


def show_ablation(table: pd.DataFrame) -> None:
    table["sets"] = np.where(table.name.isin(SETS), "of text", "of categories")
    means = table.groupby(["sets", "variant"], sort=False)[["score", "tokens", "seconds"]].mean()
    show(means.round({"tokens": 0}).rename_axis(["sets", "left out"]), 4)


def long_fit(rows: int, words: int) -> dict[str, Any]:
    """Fit texts drawn by Zipf's law from 30,000 words, of which one in ten has an effect."""
    rng = np.random.default_rng(0)
    size = 30_000
    chances = 1 / np.arange(3, size + 3)
    vocabulary = np.array(["".join(rng.choice(list("aeioubdgklmnprst"), 6)) for _ in range(size)], dtype=object)
    effects = rng.normal(0, 0.3, size) * (rng.random(size) < 0.1)
    drawn = rng.choice(size, (rows, words), p=chances / chances.sum()).astype(np.int16)
    x = pd.DataFrame(rng.normal(size=(rows, 5)), columns=list("abcde"))
    y = x.a + np.abs(x.b) + [effects[np.unique(row)].sum() for row in drawn] + rng.normal(size=rows)
    texts = [" ".join(vocabulary[row]) for row in drawn]
    _, without = timed(lambda: FeatsmithRegressor(n_jobs=1, random_state=0).fit(x, y))
    model, seconds = timed(lambda: FeatsmithRegressor(n_jobs=1, random_state=0).fit(x.assign(text=texts), y))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    _, tfidf = timed(lambda: TfidfVectorizer().fit_transform(texts))
    return {"added": seconds - without, "tfidf": tfidf, "peak_mb": peak, "r2": model.scores_["r2"]}


def scale(rows: int, words: int) -> dict[str, Any]:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(long_fit, (rows, words))


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("part", choices=["sets", "unrelated", "ablation", "scale"])
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--run", default="text", help="the name under which results are kept")
    args = parser.parse_args()
    store = Store(f"{args.run}-{args.part}")
    if args.part == "scale":
        measure: Any = scale
        keys: list[dict[str, Any]] = [{"rows": r, "words": w} for r, w in [(10_000, 50), (100_000, 5), (100_000, 50)]]
    elif args.part == "ablation":
        measure = partial(ablated, args.data)
        fits = [{"name": name, "k": k} for name in [*SETS, *WITH_CATEGORIES] for k in range(args.splits)]
        keys = [fit | {"variant": variant} for fit in fits for variant in VARIANTS]
    else:
        measure = partial(sets if args.part == "sets" else unrelated, args.data)
        keys = [{"name": name, "k": k} for name in SETS for k in range(args.splits)]
    table = pd.DataFrame(store.get(key, partial(measure, **key)) for key in keys)
    if args.part == "unrelated":
        print(
            f"With the rows of the texts shuffled, {(table.found != '').sum()} of {len(table)} fits have a sum of them."
        )
    elif args.part == "ablation":
        show_ablation(table)
    elif args.part == "scale":
        headings = {"added": "seconds that the text adds", "tfidf": "TF-IDF's seconds", "peak_mb": "peak MB"}
        show(table.drop(columns="r2").rename(columns=headings))
    else:
        headings = {
            "test": "featsmith",
            "fresh": "on rows that are no copies",
            "reported": "as it reports",
            "without": "without tokens",
            "as_random_draw": 'with `cv="shuffled"`',
        }
        by_set = table.groupby("name", sort=False)
        means = by_set[list(headings)].mean().rename(columns=headings).rename_axis("set")
        means.insert(0, "measure", ["Log loss" if name in WITH_CLASSES else "R²" for name in means.index])
        show(means.assign(**{"most tokens of a column": by_set.tokens.max()}))


if __name__ == "__main__":
    main()
