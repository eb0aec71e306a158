"""Checks of parameters, which also turn NumPy's scalars into what JSON takes. The engine checks their ranges."""

import datetime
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

# From a parameter's name and value to the value that the engine takes.
Check = Callable[[str, Any], Any]

# The values of the parameter `output`.
OUTPUTS = ("append", "features", "learner")
_DEFAULT_FOLDS = 5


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


def is_list(value: Any) -> bool:
    """Whether it holds several values, as a list or an array does and a string does not."""
    return np.iterable(value) and not isinstance(value, str)


def listed(value: Any) -> list[Any]:
    """One value or several, as a list."""
    return list(value) if is_list(value) else [value]


def optional(check: Check) -> Check:
    """A check that also lets None through."""
    return lambda name, value: None if value is None else check(name, value)


def one_of(choices: Sequence[str]) -> Check:
    """A check for one of `choices`."""
    return lambda name, value: choice(name, value, choices)


def choice(name: str, value: Any, choices: Sequence[str]) -> str:
    """One of `choices`."""
    if text(name, value) not in choices:
        raise ValueError(f"unknown {name} `{value}` (choose from {', '.join(choices)}){suggestion(value, choices)}")
    return str(value)


def folds(cv: Any) -> dict[str, Any]:
    """The engine's options for `cv`. A splitter's own folds go with the rows."""
    if isinstance(cv, str) and cv != "shuffled":
        raise ValueError(f'cv must be a number of folds, "shuffled", a splitter or a list of splits, not {cv!r}')
    count = whole("cv", cv) if isinstance(cv, numbers.Number) else _DEFAULT_FOLDS
    return {"cv": count, "shuffled": isinstance(cv, str)}


def is_shuffled(cv: Any) -> bool:
    """Whether `cv`, which must be valid, says that new rows are a random draw like those of the fit."""
    return bool(folds(cv)["shuffled"])


def gives_splits(cv: Any) -> bool:
    """Whether `cv` is a splitter or a list of splits. Otherwise the engine makes the folds."""
    return not isinstance(cv, numbers.Number | str | None)


def suggestion(typed: str, known: Sequence[str]) -> str:
    """A question that names the nearest of `known`, or nothing if none is near."""
    nearest = difflib.get_close_matches(typed.lower(), known, n=1)
    return f"; did you mean `{nearest[0]}`?" if nearest else ""


def formulas(name: str, value: Any, attribute: str = "formula") -> list[str]:
    """One formula or several, each as text or as a `Feature` of an earlier fit, which stands for its `attribute`."""
    if value is None:
        return []
    return [text(f"each of {name}", getattr(item, attribute, item)) for item in listed(value)]


def operators(name: str, value: Any) -> list[str]:
    """Presets and operators, in a list or parted by commas."""
    if not is_list(value):
        return text(name, value).replace(",", " ").split()
    return [text(f"each of {name}", item) for item in value]


def native_learner(name: str, value: Any) -> str | None:
    """The name of a native learner, or None for the default and for a scikit-learn learner."""
    return choice("learner", value, engine.LEARNERS) if isinstance(value, str) else None


def count_or_multiple(name: str, value: Any) -> str:
    """A count, or a multiple such as `3x`, as text."""
    return value if isinstance(value, str) else str(whole(name, value))


def time_limit(name: str, value: Any) -> float | None:
    """Seconds, or None for no limit."""
    return None if value in (None, math.inf) else number(name, value)


def horizon(name: str, value: Any) -> str | None:
    """A length of time, as text."""
    if isinstance(value, np.timedelta64) and np.datetime_data(value.dtype)[0] in ("M", "Y"):
        months = value.astype("m8[M]").astype(int)
        return f"{months}mo"
    if isinstance(value, datetime.timedelta | np.timedelta64):
        milliseconds = round(np.timedelta64(value) / np.timedelta64(1, "ms"))
        return f"{milliseconds}ms"
    if not isinstance(value, str | None):
        raise ValueError(f'{name} must be a length of time such as "1d", "24h" or "1mo", not {value!r}')
    return value


def explanation(by: Any) -> str:
    """An explanation, as the engine names that output."""
    return json.dumps({"explanation": choice("by", by, ("feature", "column"))})


def reasons(count: Any, toward: Any, position: int | None) -> str:
    """Reasons for the class at this position, as the engine names that output."""
    direction = choice("toward", toward, ("higher", "lower"))
    wanted = {"count": whole("the number of reasons", count), "toward": direction, "class": position}
    return json.dumps({"reasons": wanted})


def points(scale: Any) -> tuple[float, float, float] | None:
    """The scale of a scorecard, if there is one."""
    if scale is None:
        return None
    if not isinstance(scale, tuple | list) or len(scale) != 3:
        raise ValueError(f"points must be three numbers, such as (600, 50, 20), not {scale!r}")
    score, odds, to_double = (number("each of points", value) for value in scale)
    return score, odds, to_double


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
        if cap.isdecimal() and int(cap) > 0:
            return min(engine.cores(), int(cap))
        return engine.cores()
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")
    count = int(n_jobs)
    if count > 0:
        return count
    # As in joblib, -1 is every core, and -2 all but one.
    return max(1, engine.cores() + 1 + count)
