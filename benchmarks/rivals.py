"""The learners that `race.py` sets against featsmith. Each is fitted on one thread, under the task's own loss."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from aplr import APLRRegressor
from catboost import CatBoostClassifier, CatBoostRegressor
from common import encoder, with_categories
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from lightgbm import LGBMClassifier, LGBMRegressor, early_stopping
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, TweedieRegressor
from sklearn.metrics import log_loss, mean_tweedie_deviance
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer

# The losses of a number, by their Tweedie power.
LOSSES = {1: "poisson", 1.5: "tweedie", 2: "gamma"}


@dataclass
class Task:
    """Training rows, and the rows to predict. `power` is that of the Tweedie loss, or None for classes."""

    x: pd.DataFrame
    y: pd.Series[Any]
    new: pd.DataFrame
    power: float | None
    weights: pd.Series[Any] | None = None

    def typed(self) -> Task:
        """The same with categories that both tables share."""
        both = with_categories(pd.concat([self.x, self.new]))
        return replace(self, x=both[: len(self.x)], new=both[len(self.x) :])

    def tuning(self) -> tuple[Task, Any, Any]:
        """The task of predicting the last fifth of the training rows, with their targets and weights."""
        cut = len(self.x) * 4 // 5
        early, late = (None, None) if self.weights is None else (self.weights[:cut], self.weights[cut:])
        return Task(self.x[:cut], self.y[:cut], self.x[cut:], self.power, early), self.y[cut:], late

    def solved_by(self, model: Any, **arguments: Any) -> Any:
        """Fit the model, and return its predictions or probabilities."""
        model.fit(self.x, self.y, sample_weight=self.weights, **arguments)
        return model.predict_proba(self.new) if self.power is None else model.predict(self.new)

    def loss(self, truth: Any, predictions: Any, weights: Any) -> float:
        if self.power is None:
            return float(log_loss(truth, predictions, labels=np.unique(self.y)))
        return float(mean_tweedie_deviance(truth, predictions, sample_weight=weights, power=self.power))


def trees(task: Task, **settings: Any) -> Any:
    if task.power is None:
        return LGBMClassifier(n_jobs=1, verbose=-1, **settings)
    return LGBMRegressor(n_jobs=1, verbose=-1, objective=LOSSES.get(task.power, "regression"), **settings)


def lightgbm(task: Task) -> Any:
    return task.typed().solved_by(trees(task))


def lightgbm_tuned(task: Task) -> Any:
    """Take the best of three sizes of tree by early stopping, and refit it to all rows."""
    task, tried = task.typed(), []
    part, truth, weights = task.tuning()
    for leaves in (6, 31, 127):
        settings = {"num_leaves": leaves, "learning_rate": 0.03, "colsample_bytree": 0.7}
        model = trees(task, n_estimators=3000, **settings)
        watched = {"eval_set": [(part.new, truth)], "eval_sample_weight": None if weights is None else [weights]}
        predictions = part.solved_by(model, callbacks=[early_stopping(50, verbose=False)], **watched)
        tried.append((task.loss(truth, predictions, weights), settings | {"n_estimators": model.best_iteration_}))
    return task.solved_by(trees(task, **min(tried, key=lambda one: one[0])[1]))


def as_text(task: Task) -> tuple[Task, list[str]]:
    """The task with a word for each missing level, and the columns of text."""
    names = list(task.x.select_dtypes(exclude="number").columns)

    def spelled(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(**{name: rows[name].astype(object).fillna("missing").astype(str) for name in names})

    return replace(task, x=spelled(task.x), new=spelled(task.new)), names


def catboost(task: Task) -> Any:
    task, names = as_text(task)
    settings = {"thread_count": 1, "verbose": False, "allow_writing_files": False, "cat_features": names}
    if task.power is None:
        return task.solved_by(CatBoostClassifier(**settings))
    # It has no Gamma loss, and its Tweedie loss diverges on targets far from 1.
    loss = {0: "RMSE", 1: "Poisson"}.get(task.power, f"Tweedie:variance_power={min(task.power, 1.99)}")
    unit = np.average(task.y, weights=task.weights) if task.power else 1
    return unit * replace(task, y=task.y / unit).solved_by(CatBoostRegressor(loss_function=loss, **settings))


def ebm(task: Task, **settings: Any) -> Any:
    settings |= {"n_jobs": 1, "random_state": 0}
    if task.power is None:
        return as_text(task)[0].solved_by(ExplainableBoostingClassifier(**settings))
    loss = f"{LOSSES[task.power]}_deviance" if task.power else "rmse"
    return as_text(task)[0].solved_by(ExplainableBoostingRegressor(objective=loss, **settings))


def ebm_one_bag(task: Task) -> Any:
    return ebm(task, outer_bags=1)


def encoded(task: Task, encoding: Any) -> Task:
    return replace(task, x=encoding.fit_transform(task.x), new=encoding.transform(task.new))


def aplr(task: Task) -> Any:
    """With two folds. It is only run on numbers."""
    loss = {"loss_function": LOSSES[task.power], "link_function": "log"} if task.power else {}
    task, unit = encoded(task, encoder()), task.y.mean()
    model = APLRRegressor(cv_folds=2, n_jobs=1, **loss)
    weights = np.ones(len(task.y)) if task.weights is None else task.weights.to_numpy()
    model.fit(task.x, task.y.to_numpy() / unit, sample_weight=weights)
    return unit * model.predict(task.new)


def spline_glm(task: Task) -> Any:
    """A ridge GLM on quadratic splines and one-hot levels, with the best of four strengths."""
    splines = SplineTransformer(n_knots=8, degree=2, knots="quantile", extrapolation="constant")
    encoding = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), splines), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=200),
    )
    task = encoded(task, encoding)
    part, truth, weights = task.tuning()

    def model(ridge: float) -> Any:
        if task.power is None:
            return LogisticRegression(C=1 / ridge, solver="newton-cholesky")
        if task.power == 0:
            return Ridge(ridge)
        # The deviance grows with the target's unit.
        alpha = ridge * np.average(task.y, weights=task.weights) ** (2 - task.power) / len(task.y)
        return TweedieRegressor(power=task.power, alpha=alpha, link="log", solver="newton-cholesky")

    best = min((0.3, 3, 30, 300), key=lambda ridge: task.loss(truth, part.solved_by(model(ridge)), weights))
    return task.solved_by(model(best))


RIVALS: dict[str, Callable[[Task], Any]] = {
    rival.__name__: rival for rival in (lightgbm, catboost, lightgbm_tuned, spline_glm, ebm_one_bag, aplr, ebm)
}
