"""The parameters that say something of each column, such as `monotonic_cst`, with every column under its name."""

from typing import Any

import numpy as np

from . import _checks as check
from ._inputs import Inputs


def directions(inputs: Inputs, parameter: str, given: Any) -> dict[str, int]:
    """For each column that is named, 1 if the prediction must not fall with it, and -1 if it must not rise."""
    signs = _by_column(inputs, parameter, given)
    for name, sign in signs.items():
        if isinstance(sign, bool | np.bool_) or not np.isscalar(sign) or sign not in (-1, 0, 1):
            raise ValueError(f"{parameter} must hold 1, -1 or 0 for each column, but has {sign!r} for `{name}`")
    return {name: int(sign) for name, sign in signs.items()}


def interactions(inputs: Inputs, parameter: str, given: Any) -> str | list[list[str]] | None:
    """The name of a rule, or the groups of columns that may meet in one feature."""
    if given is None:
        return None
    if isinstance(given, str):
        return check.choice(parameter, given, ("no_interactions", "pairwise"))
    if not check.is_list(given) or not all(check.is_list(group) for group in given):
        raise ValueError(f"{parameter} must be 'no_interactions', 'pairwise' or lists of columns, not {given!r}")
    return [sorted(inputs.select(parameter, list(group))) for group in given]


def coordinates(inputs: Inputs, parameter: str, given: Any) -> list[str] | None:
    """The latitude and the longitude, or no columns."""
    if given is None:
        return None
    if not check.is_list(given):
        raise ValueError(f'{parameter} must be two columns, such as ["lat", "long"], not {given!r}')
    return [str(inputs.select_one(parameter, column)) for column in given]


def text_features(inputs: Inputs, parameter: str, given: Any) -> dict[str, str | None] | None:
    """The columns to split into tokens, each with its kind if that is given."""
    if given is None:
        return None
    if not hasattr(given, "items"):
        return dict.fromkeys(inputs.select(parameter, given))
    kinds = ("words", "tags", "prefixes")
    by_column = _by_column(inputs, parameter, given).items()
    return {name: kind and check.choice(f"kind of text for `{name}`:", kind, kinds) for name, kind in by_column}


def units(inputs: Inputs, parameter: str, given: Any) -> dict[str, str]:
    """The unit of each column that has one."""
    by_column = _by_column(inputs, parameter, given)
    return {name: check.text(f"the unit of `{name}`", unit) for name, unit in by_column.items() if unit is not None}


def special_values(inputs: Inputs, parameter: str, given: Any) -> dict[str, list[float]]:
    """The special values of each column that is named."""
    if given is not None and not hasattr(given, "items"):
        raise ValueError(f'{parameter} must be a dictionary such as {{"income": [-9, -8]}}, not {given!r}')
    lists = {}
    for name, values in _by_column(inputs, parameter, given).items():
        lists[name] = [check.number(f"each special value of `{name}`", value) for value in check.listed(values)]
    return lists


def _by_column(inputs: Inputs, parameter: str, given: Any) -> dict[str, Any]:
    """Reads a mapping from names or positions, or one value for each column."""
    if given is None:
        return {}
    if hasattr(given, "items"):
        return {str(inputs.select_one(parameter, column)): value for column, value in given.items()}
    names = inputs.names()
    values = check.listed(given)
    if not check.is_list(given) or len(values) != len(names):
        raise ValueError(
            f"{parameter} must be a dictionary by column, or hold a value for each of {len(names)} columns"
        )
    return dict(zip(names, values, strict=True))
