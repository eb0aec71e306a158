"""A small HINT (Zupan et al. 1999): function decomposition by graph colouring, as a baseline for MFE."""

from __future__ import annotations

from collections import Counter, defaultdict
from itertools import combinations

import numpy as np
from concepts import Rows
from sklearn.naive_bayes import CategoricalNB

Values = tuple[int, ...]
Pairs = dict[Values, list[tuple[int, int]]]


def near_pairs(x: Rows) -> Pairs:
    """Group the pairs of rows that differ in at most three columns by those columns."""
    differs = x[:, None, :] != x[None, :, :]
    pairs: Pairs = defaultdict(list)
    for a, b in np.argwhere(np.triu(differs.sum(axis=2) <= 3)).tolist():
        pairs[tuple(np.flatnonzero(differs[a, b]).tolist())].append((a, b))
    return pairs


def colouring(x: Rows, y: Rows, bound: Values, pairs: Pairs) -> tuple[dict[Values, int], int]:
    """Colour the bound set's value tuples, and count the pairs of rows that agree within a colour.

    Two tuples conflict if the same values of the other columns give them different classes.
    """
    tuples = list(map(tuple, x[:, bound].tolist()))
    conflicts: dict[Values, set[Values]] = {values: set() for values in tuples}
    agreements: dict[Values, Counter[Values]] = {values: Counter() for values in conflicts}
    for columns in (part for size in range(1, len(bound) + 1) for part in combinations(bound, size)):
        for a, b in pairs.get(columns, ()):
            for own, other in (tuples[a], tuples[b]), (tuples[b], tuples[a]):
                if y[a] == y[b]:
                    agreements[own][other] += 1
                else:
                    conflicts[own].add(other)
    colours: dict[Values, int] = {}
    agreed = 0
    for values in sorted(conflicts, key=lambda values: -len(conflicts[values])):
        free = set(colours.values()) - {colours.get(other) for other in conflicts[values]}
        votes = {c: sum(n for other, n in agreements[values].items() if colours.get(other) == c) for c in sorted(free)}
        colours[values] = max(votes, key=votes.__getitem__, default=len(set(colours.values())))
        agreed += votes.get(colours[values], 0)
    return colours, agreed


def replaced(x: Rows, bound: Values, colours: dict[Values, int]) -> Rows:
    """Put the colour in the place of the bound set. Naive Bayes colours the tuples that training never saw."""
    bayes = CategoricalNB(min_categories=x.max() + 1).fit(list(colours), list(colours.values()))
    guesses = zip(map(tuple, x[:, bound].tolist()), bayes.predict(x[:, bound]), strict=True)
    return np.column_stack([np.delete(x, bound, axis=1), [colours.get(values, guess) for values, guess in guesses]])


def predict(x_train: Rows, y_train: Rows, x_test: Rows) -> Rows:
    """Replace the set of two or three columns that needs the fewest colours, for as long as that saves any."""
    x, known = np.vstack([x_train, x_test]), len(x_train)
    while x.shape[1] > 2:
        pairs = near_pairs(x[:known])
        bounds = [bound for size in (2, 3) if size < x.shape[1] for bound in combinations(range(x.shape[1]), size)]
        options = [(bound, *colouring(x[:known], y_train, bound, pairs)) for bound in bounds]
        bound, colours, _ = min(options, key=lambda option: (max(option[1].values()), -option[2]))
        if max(colours.values()) + 1 == len(colours) > 1:
            break
        x = replaced(x, bound, colours)
    root, majority = dict(zip(map(tuple, x[:known].tolist()), y_train, strict=True)), np.bincount(y_train).argmax()
    return np.array([root.get(tuple(row), majority) for row in x[known:].tolist()])
