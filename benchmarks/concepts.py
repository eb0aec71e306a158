"""Concepts whose Boolean columns matter only together. Columns are numbered from 1, as in the paper."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int64]
Truths = NDArray[np.bool_]

CUBE = np.array(list(product([0, 1], repeat=12)))
# The raised dots of the letters a to z.
LETTERS = (
    "1 12 14 145 15 124 1245 125 24 245 13 123 134 1345 135 1234 12345 1235 234 2345 136 1236 2456 1346 13456 1356"
)


@dataclass(frozen=True)
class Task:
    """Training and test rows, and the sets of columns (from 0) that the concept is made of."""

    x_train: Rows
    y_train: Rows
    x_test: Rows
    y_test: Rows
    subsets: list[frozenset[int]]


def ones(i: int, j: int) -> Rows:
    """Count the ones in columns i to j of every row."""
    return CUBE[:, i - 1 : j].sum(axis=1)


def odd(i: int, j: int) -> Truths:
    """Return the parity of columns i to j."""
    return ones(i, j) % 2 == 1


def few(i: int, j: int) -> Truths:
    """Tell where columns i to j hold fewer than three ones."""
    return ones(i, j) < 3


def middling(i: int, j: int) -> Truths:
    """Tell where columns i to j hold two or three ones."""
    return np.isin(ones(i, j), [2, 3])


def on_cube(labels: Truths, subsets: list[frozenset[int]], seed: int, rows: int = 205) -> Task:
    """Train on some of the 4,096 rows, by default 5%, and test on the others."""
    train, test = np.split(np.random.default_rng(seed).permutation(len(CUBE)), [rows])
    return Task(CUBE[train], labels[train].astype(int), CUBE[test], labels[test].astype(int), subsets)


def runs(*ends: tuple[int, int]) -> list[frozenset[int]]:
    """Turn ranges of columns from 1 into sets from 0."""
    return [frozenset(range(i - 1, j)) for i, j in ends]


def conjunction(factor: Callable[[int, int], Truths], *ends: tuple[int, int]) -> Callable[[int], Task]:
    """Return the maker of the task in which the factor must hold on each range of columns."""
    return partial(on_cube, np.all([factor(i, j) for i, j in ends], axis=0), runs(*ends))


NINE: dict[str, Callable[[int], Task]] = {
    "P(1,4) P(3,6)": conjunction(odd, (1, 4), (3, 6)),
    "P(1,6) P(3,8)": conjunction(odd, (1, 6), (3, 8)),
    "P(1,6) P(7,12)": conjunction(odd, (1, 6), (7, 12)),
    "P(1,4) P(3,6) P(5,8)": conjunction(odd, (1, 4), (3, 6), (5, 8)),
    "P(1,4) P(5,8) P(9,12)": conjunction(odd, (1, 4), (5, 8), (9, 12)),
    "L(1,5) L(3,7)": conjunction(few, (1, 5), (3, 7)),
    "M(1,6) M(7,12)": conjunction(middling, (1, 6), (7, 12)),
    "M(1,4) M(5,8) M(9,12)": conjunction(middling, (1, 4), (5, 8), (9, 12)),
    "P(3,4) (P(7,8) or P(11,12))": partial(
        on_cube, odd(3, 4) & (odd(7, 8) | odd(11, 12)), runs((3, 4), (7, 8), (11, 12))
    ),
}


def random_tables(seed: int, *, conjoined: bool, disjoint: bool, rows: int = 205) -> Task:
    """Return the AND or the OR of three 4-column tables whose cells are coin flips."""
    rng = np.random.default_rng([seed, conjoined, disjoint])
    subsets = np.split(rng.permutation(12), 3) if disjoint else [rng.permutation(12)[:4] for _ in range(3)]
    factors = [rng.integers(2, size=16)[CUBE[:, subset] @ [8, 4, 2, 1]] for subset in subsets]
    labels = (np.all if conjoined else np.any)(factors, axis=0)
    return on_cube(labels, [frozenset(subset.tolist()) for subset in subsets], seed, rows)


def braille(seed: int) -> Task:
    """Return three cells of six dots, positive when all are letters, as 40% are: 500 rows to train, 4,000 to test."""
    is_letter = np.isin(np.arange(64), [sum(1 << int(dot) - 1 for dot in letter) for letter in LETTERS.split()])
    share = 0.4 ** (1 / 3)
    chances = np.where(is_letter, share / is_letter.sum(), (1 - share) / (~is_letter).sum())
    cells = np.random.default_rng(seed).choice(64, size=(4500, 3), p=chances)
    x, y = (cells[:, :, None] >> np.arange(6) & 1).reshape(-1, 18), is_letter[cells].all(axis=1).astype(int)
    return Task(x[:500], y[:500], x[500:], y[500:], runs((1, 6), (7, 12), (13, 18)))
