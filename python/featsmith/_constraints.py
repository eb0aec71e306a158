"""`monotonic_cst`, `interaction_cst`, `units` and `special_values`, with every column under its name."""

from typing import Any

import numpy as np

from . import _parameters as check
from ._inputs import Inputs


def constraints(estimator: Any, inputs: Inputs) -> dict[str, Any]:
    """The three parameters as the engine's options hold them."""
    signs = _by_column("monotonic_cst", estimator.monotonic_cst, inputs)
    for name, sign in signs.items():
        if isinstance(sign, bool | np.bool_) or not np.isscalar(sign) or sign not in (-1, 0, 1):
            raise ValueError(f"monotonic_cst must hold 1, -1 or 0 for each column, but has {sign!r} for `{name}`")
    units = _by_column("units", estimator.units, inputs)
    return {
        "monotonic_cst": {name: int(sign) for name, sign in signs.items()},
        "interaction_cst": _interactions(estimator.interaction_cst, inputs),
        "units": {name: check.text(f"the unit of `{name}`", unit) for name, unit in units.items() if unit is not None},
    }


def special_values(given: Any, inputs: Inputs) -> dict[str, list[float]]:
    """The special values of each column that is named."""
    if given is not None and not hasattr(given, "items"):
        raise ValueError(f'special_values must be a dictionary such as {{"income": [-9, -8]}}, not {given!r}')
    lists = {}
    for name, values in _by_column("special_values", given, inputs).items():
        if isinstance(values, str) or not np.iterable(values):
            values = [values]
        lists[name] = [check.number(f"each special value of `{name}`", value) for value in values]
    return lists


def _by_column(parameter: str, given: Any, inputs: Inputs) -> dict[str, Any]:
    """Reads a mapping from names or positions, or one value for each column."""
    if given is None:
        return {}
    if hasattr(given, "items"):
        return {str(inputs.one(parameter, column)): value for column, value in given.items()}
    names = inputs.names()
    if isinstance(given, str) or not np.iterable(given) or len(values := list(given)) != len(names):
        raise ValueError(
            f"{parameter} must be a dictionary by column, or hold a value for each of {len(names)} columns"
        )
    return dict(zip(names, values, strict=True))


def _interactions(given: Any, inputs: Inputs) -> Any:
    if given is None:
        return None
    if isinstance(given, str):
        return check.choice("interaction_cst", given, ("no_interactions", "pairwise"))
    if not np.iterable(given) or any(isinstance(group, str) or not np.iterable(group) for group in given):
        raise ValueError(f"interaction_cst must be 'no_interactions', 'pairwise' or lists of columns, not {given!r}")
    return [sorted(inputs.select("interaction_cst", list(group))) for group in given]
