"""Weights, for a learner or a scorer that takes none."""

import numpy as np
from numpy.typing import NDArray

from ._columns import Floats


def rows_by_weight(weights: Floats, seed: int) -> NDArray[np.intp]:
    """As many rows as there are, ascending, in which each stands as often as its weight says, rounded up or down.

    This is systematic resampling. The rows are shuffled first, so that no pattern in their order biases the rounding.
    """
    rng = np.random.default_rng(seed)
    count = len(weights)
    order = rng.permutation(count)
    ends = np.cumsum(weights[order])
    points = (np.arange(count) + rng.random()) * (ends[-1] / count)
    return np.sort(order[np.searchsorted(ends[:-1], points, side="right")])
