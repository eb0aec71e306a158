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
    "Related",
    "Report",
    "Validation",
    "__version__",
    "load",
]

if TYPE_CHECKING:
    from ._auto import FeatsmithClassifier, FeatsmithRegressor, FeatsmithTransformer
    from ._few import FEW
    from ._load import load
    from ._mfe import MFE
    from ._related import Related
    from ._results import Feature, Report
    from ._validating import Validation
else:
    _MODULES = {
        "FEW": "_few",
        "MFE": "_mfe",
        "FeatsmithClassifier": "_auto",
        "FeatsmithRegressor": "_auto",
        "FeatsmithTransformer": "_auto",
        "Feature": "_results",
        "Related": "_related",
        "Report": "_results",
        "Validation": "_validating",
        "load": "_load",
    }

    # The command starts through this package, and must not wait a second for scikit-learn to load.
    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = importlib.import_module(f".{_MODULES[name]}", __name__)
        return getattr(module, name)

    def __dir__() -> list[str]:
        return __all__
