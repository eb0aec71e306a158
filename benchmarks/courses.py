"""The suites of `race.py`: how featsmith is measured on each, and the columns that its rivals get."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import history
import losses
import pandas as pd
import related
import text
from common import SUITES, folds_for, has_classes, split, timed
from rivals import Task
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import d2_tweedie_score, log_loss, r2_score
from sklearn.pipeline import make_pipeline
from suites import evaluate

from featsmith import FeatsmithClassifier, FeatsmithRegressor

# The components that stand for a column of text.
COMPONENTS = 30


@dataclass
class Heat:
    """One split of a set as the rivals get it, what scores their predictions, and the seconds of making its columns."""

    task: Task
    score: Callable[[Any], float]
    seconds: float = 0.0


@dataclass
class Course:
    """A suite. Both functions take the data folder, a set's name and a split."""

    sets: list[str]
    measure: str
    own: Callable[[Path, str, int], dict[str, Any]]
    heat: Callable[[Path, str, int], Heat]
    splits: int = 1

    @property
    def is_error(self) -> bool:
        return self.measure in ("Log loss", "Error over the last value's")


def supervised(parts: list[Any], are_classes: bool, seconds: float = 0.0) -> Heat:
    x, new, y, truth = parts
    score = partial(log_loss, truth, labels=sorted(set(y))) if are_classes else partial(r2_score, truth)
    return Heat(Task(x, y, new, None if are_classes else 0), score, seconds)


def in_all(result: dict[str, Any]) -> dict[str, Any]:
    """With the seconds of fitting and predicting together, as a rival's are."""
    return result | {"seconds": result["seconds"] + result["seconds_predicting"]}


def own_table(data: Path, name: str, k: int) -> dict[str, Any]:
    estimator = FeatsmithClassifier if has_classes(name) else FeatsmithRegressor
    result = evaluate(estimator(n_jobs=1, random_state=k, **folds_for(name)), split(data, name, k))
    return in_all(result) | {"score": result.get("log_loss", result["score"])}


def table_heat(data: Path, name: str, k: int) -> Heat:
    return supervised(split(data, name, k), has_classes(name))


def own_glm(data: Path, name: str, k: int) -> dict[str, Any]:
    result = losses.deviance(data, name, k)
    return in_all(result) | {"score": result["d2"]}


def glm_heat(data: Path, name: str, k: int) -> Heat:
    """Rates, weighted by their exposure."""
    x, new, y, truth = split(data, name, k)
    _, power, exposure = losses.GLM[name]
    weights, later = (rows.pop(exposure) if exposure else pd.Series(1.0, rows.index) for rows in (x, new))
    score = partial(d2_tweedie_score, truth / later, sample_weight=later, power=power)
    return Heat(Task(x, y / weights, new, power, weights), score)


def last_values_error(rows: history.Dated) -> float:
    return rows.error(rows.by_series.shift(rows.steps)[rows.is_tested])


def own_history(data: Path, name: str, k: int) -> dict[str, Any]:
    rows = history.Dated(data, name)
    result = rows.own(k)
    return in_all(result) | {"score": result["score"] / last_values_error(rows)}


def history_heat(data: Path, name: str, _: int) -> Heat:
    """Hand-made lags. Series of different size are divided by their recent mean."""
    rows = history.Dated(data, name)
    table, level = rows.hand_made(is_scaled=rows.series is not None)
    train, test = rows.is_early & (rows.y / level).notna(), rows.is_tested
    task = Task(table[train], (rows.y / level)[train], table[test], 0)
    return Heat(task, lambda predictions: rows.error(predictions * level[test]) / last_values_error(rows))


@lru_cache(1)
def related_heat(data: Path, name: str, _: int) -> Heat:
    """The aggregates of featuretools."""
    task = related.Task(data, name)
    table, seconds = timed(lambda: related.deep_features(task))
    train = task.is_trained
    return supervised([table[train], table[~train], task.y[train], task.y[~train]], task.has_classes, seconds)


def own_text(data: Path, name: str, k: int) -> dict[str, Any]:
    x, new, y, truth = split(data, name, k)
    score, seconds = timed(lambda: text.score(text.estimator(name, k).fit(x, y), new, truth))
    return {"score": score, "seconds": seconds}


@lru_cache(1)
def text_heat(data: Path, name: str, k: int) -> Heat:
    """Each column of text, and beside it the leading components of the TF-IDF of its runs of characters."""
    x, new, y, truth = split(data, name, k)

    def add_components() -> None:
        for column in text.SETS[name]:
            counts = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4))
            encoder = make_pipeline(counts, TruncatedSVD(COMPONENTS, random_state=0))
            names = [f"{column}_{number}" for number in range(COMPONENTS)]
            x[names] = encoder.fit_transform(x[column].fillna("").astype(str))
            new[names] = encoder.transform(new[column].fillna("").astype(str))

    _, seconds = timed(add_components)
    return supervised([x, new, y, truth], name in text.WITH_CLASSES, seconds)


def without(names: Any, others: list[str]) -> list[str]:
    return [name for name in names if name not in others]


COURSES = {
    "modern": Course(SUITES["modern"], "R²", own_table, table_heat, splits=3),
    "modern-classes": Course(SUITES["modern-classes"], "Log loss", own_table, table_heat, splits=3),
    "glm": Course(list(losses.GLM), "Deviance explained", own_glm, glm_heat),
    "history": Course(list(history.SETS), "Error over the last value's", own_history, history_heat),
    "related": Course(without(related.TASKS, related.WITH_CLASSES), "R²", related.own, related_heat),
    "related-classes": Course(related.WITH_CLASSES, "Log loss", related.own, related_heat),
    "text": Course(without(text.SETS, text.WITH_CLASSES), "R²", own_text, text_heat),
    "text-classes": Course(text.WITH_CLASSES, "Log loss", own_text, text_heat),
}
