"""Finds a few readable formulas that make a learner more accurate on a table.

>>> from featsmith import FeatsmithRegressor
>>> model = FeatsmithRegressor(random_state=0).fit(X, y)  # doctest: +SKIP
>>> print(model.summary())  # doctest: +SKIP
"""

import importlib
from typing import TYPE_CHECKING

from ._featsmith import __version__

__all__ = [
    "FEW",
    "MFE",
    "FeatsmithClassifier",
    "FeatsmithRegressor",
    "FeatsmithTransformer",
    "Feature",
    "Report",
    "__version__",
    "load",
]

if TYPE_CHECKING:
    from ._auto import FeatsmithClassifier, FeatsmithRegressor, FeatsmithTransformer
    from ._few import FEW
    from ._load import load
    from ._mfe import MFE
    from ._results import Feature, Report
else:
    _HOMES = {"FEW": "_few", "MFE": "_mfe", "Feature": "_results", "Report": "_results", "load": "_load"}

    # The command starts through this package, and must not wait a second for scikit-learn to load.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f".{_HOMES.get(name, '_auto')}", __name__), name)

    def __dir__():
        return __all__
