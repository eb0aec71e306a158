"""Checks of parameters, which also turn NumPy's scalars into what JSON takes. The engine checks their ranges."""

import difflib
import json
import math
import numbers
import os
import secrets
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _featsmith as engine


def whole(name: str, value: Any) -> int:
    """A count."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not 0 <= int(value) < 2**64:
        raise ValueError(f"{name} must be a whole number that is not negative, not {value!r}")
    return int(value)


def number(name: str, value: Any) -> float:
    """A finite number."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    """True or false."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def text(name: str, value: Any) -> str:
    """A string."""
    if not isinstance(value, str):
        raise ValueError(f"{name} must be a string, not {value!r}")
    return value


def each(check: Callable[[str, Any], Any], estimator: Any, *names: str) -> dict[str, Any]:
    """Several parameters of one kind."""
    return {name: check(name, getattr(estimator, name)) for name in names}


def choice(name: str, value: Any, choices: Sequence[str]) -> str:
    """One of `choices`."""
    if text(name, value) not in choices:
        raise ValueError(f"unknown {name} `{value}` (choose from {', '.join(choices)}){suggestion(value, choices)}")
    return str(value)


def folds(cv: Any) -> dict[str, Any]:
    """The engine's options for `cv`. A splitter's own folds go with the rows."""
    if isinstance(cv, str) and cv != "shuffled":
        raise ValueError(f'cv must be a number of folds, "shuffled", a splitter or a list of splits, not {cv!r}')
    return {"cv": whole("cv", cv) if isinstance(cv, numbers.Number) else 5, "shuffled": isinstance(cv, str)}


def gives_splits(cv: Any) -> bool:
    """Whether `cv` is a splitter or a list of splits. Otherwise the engine makes the folds."""
    return not isinstance(cv, numbers.Number | str | None)


def suggestion(typed: str, known: Sequence[str]) -> str:
    """A question that names the nearest of `known`, or nothing if none is near."""
    return "".join(f"; did you mean `{near}`?" for near in difflib.get_close_matches(typed.lower(), known, n=1))


def formulas(name: str, value: Any, attribute: str = "formula") -> list[str]:
    """One formula or several, each as text or as a `Feature` of an earlier fit, which stands for its `attribute`."""
    if value is None:
        return []
    items = value if np.iterable(value) and not isinstance(value, str) else [value]
    return [text(f"each of {name}", getattr(item, attribute, item)) for item in items]


def operators(value: Any) -> list[str]:
    """Presets and operators, in a list or parted by commas."""
    if isinstance(value, str) or not np.iterable(value):
        return text("operators", value).replace(",", " ").split()
    return [text("each of operators", item) for item in value]


def objective(estimator: Any) -> dict[str, Any]:
    """The loss of a regression, its parameters and its link."""
    names = {
        "loss": choice("loss", estimator.loss, engine.LOSSES),
        "link": choice("link", estimator.link, engine.LINKS),
    }
    return names | each(number, estimator, "power", "quantile")


def explanation(by: Any) -> str:
    """An explanation, as the engine names that output."""
    return json.dumps({"explanation": choice("by", by, ("feature", "column"))})


def reasons(count: Any, toward: Any) -> str:
    """Reasons, as the engine names that output."""
    direction = choice("toward", toward, ("higher", "lower"))
    return json.dumps({"reasons": {"count": whole("the number of reasons", count), "toward": direction}})


def interval(coverage: Any) -> str:
    """An interval, as the engine names that output."""
    return json.dumps({"interval": number("the coverage", coverage)})


def seed(random_state: Any) -> int:
    """The seed of a fit. NumPy's global generator is left alone."""
    if random_state is None:
        return secrets.randbits(32)
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**32, dtype=np.int64))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**32))
    return whole("random_state", random_state)


def threads(n_jobs: Any) -> int:
    """The threads to use. joblib sets OMP_NUM_THREADS in its workers, so that nested fits do not crowd the cores."""
    if n_jobs is None:
        cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        return min(engine.cores(), int(cap)) if cap.isdecimal() and int(cap) > 0 else engine.cores()
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")
    return int(n_jobs) if int(n_jobs) > 0 else max(1, engine.cores() + 1 + int(n_jobs))
