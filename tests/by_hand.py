"""Reads a banded model's rating table as a person would, from its text alone."""

import re

import numpy as np
import pandas as pd


def holds(place, cells):
    """Whether each cell lies at this place of a table."""
    if pd.isna(place) or place in ("any other", "any"):
        return np.ones(len(cells), bool)
    if place == "missing":
        return cells.isna().to_numpy()
    if not pd.api.types.is_numeric_dtype(cells):
        return (cells == place).to_numpy()
    if place == "any number":
        return cells.notna().to_numpy()
    band = re.fullmatch(r"(?:(\S+) to )?< (\S+)|≥ (\S+)", str(place))
    if band is None:
        return (cells == float(place)).to_numpy()
    return cells.between(float(band[1] or band[3] or "-inf"), float(band[2] or "inf"), inclusive="left").to_numpy()


def lines_of(lines, X):
    """For each row, the one line of a feature that holds it, or else the line for any other."""
    columns = [word for word in re.findall(r"\w+", lines.formula.iloc[0]) if word in X]
    found = np.full(len(X), -1)
    for index, line in lines.iterrows():
        is_here = np.all(
            [holds(line[at], X[column]) for at, column in zip(["at", "at_2"], columns, strict=False)], axis=0
        )
        assert line["at"] == "any other" or (found[is_here] < 0).all()
        found[is_here & (found < 0)] = index
    assert (found >= 0).all()
    return found


def looked_up(table, X, field):
    """The base's value of a field, and each feature's, for each row."""
    of_features = [table[field][lines_of(lines, X)].to_numpy() for _, lines in table.iloc[1:].groupby("feature")]
    return np.array([np.full(len(X), table[field][0]), *of_features])


def factors_of(table, X):
    return looked_up(table, X, "factor").prod(axis=0)
