"""Tables with words, tags and codes whose effects are known."""

import numpy as np
import pandas as pd

FILLERS = [f"{first}{second}{third}" for first in "bdgklm" for second in "aeiou" for third in ("n", "st", "rk")]
TAGS = ["Dice Rolling", "Trading", "Voting", "Memory", "Auction", "<b>Bold</b>", "=1+1", "Größe"]


def comments(rows, seed=0):
    """`Broken` takes off 2 and `très bon` adds 1.5, but `bon` alone does nothing. Some rows name a person."""
    rng = np.random.default_rng(seed)
    parts = [list(rng.choice(FILLERS, 5)) for _ in range(rows)]
    effects = np.zeros(rows)
    for phrase, effect in [("BROKEN,", -2), ("Très bon!", 1.5), ("bon", 0), ("très", 0)]:
        for row in np.flatnonzero(rng.random(rows) < 0.15):
            parts[row].insert(rng.integers(5), f"({phrase})")
            effects[row] += effect
    for row in range(9):
        parts[row].append("Wolfeschlegel")
        effects[row] += 8
    return [" ".join(words) for words in parts], effects


def tags(rows, seed=0):
    """`Trading` adds 1, and `=1+1` takes off 1.5."""
    rng = np.random.default_rng(seed + 1)
    lists = [[tag for tag in TAGS if rng.random() < 0.3] for _ in range(rows)]
    return lists, np.array([("Trading" in tags) - 1.5 * ("=1+1" in tags) for tags in lists])


def codes(rows, seed=0):
    """Those that start with `K` have 1 more, and those with `K3` 2 more again."""
    rng = np.random.default_rng(seed + 2)
    texts = [f"{rng.choice(list('AEKZ'))}{rng.integers(10, 50)}.{rng.integers(8)}" for _ in range(rows)]
    return texts, np.array([text.startswith("K") + 2.0 * text.startswith("K3") for text in texts])


def draw(rows, seed=0):
    """All three beside a number, with noise of 0.5."""
    rng = np.random.default_rng(seed + 3)
    (comment, a), (lists, b), (code, c) = comments(rows, seed), tags(rows, seed), codes(rows, seed)
    X = pd.DataFrame({"comment": comment, "tags": [", ".join(tags) or None for tags in lists], "diagnosis": code})
    X["size"] = rng.normal(size=rows)
    return X, pd.Series(a + b + c + X["size"] + rng.normal(0, 0.5, rows), name="y")
