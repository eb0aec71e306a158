"""Small tables and quick estimators for the tests of the Python package."""

import numpy as np
import pandas as pd
import pytest

from featsmith import FEW, MFE, FeatsmithClassifier, FeatsmithRegressor, FeatsmithTransformer

QUICK = {
    "regressor": (FeatsmithRegressor, {"effort": 0.1}),
    "classifier": (FeatsmithClassifier, {"effort": 0.1}),
    "transformer": (FeatsmithTransformer, {"effort": 0.1}),
    "few": (FEW, {"generations": 5}),
    "mfe": (MFE, {"generations": 5, "population_size": 20}),
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def X(rng):
    """Three numbers between 1 and 2, and a category."""
    return pd.DataFrame(rng.uniform(1, 2, (200, 3)), columns=["a", "b", "c"]).assign(k=rng.choice(["u", "v", "w"], 200))


@pytest.fixture
def y(X, rng):
    return (4 * X.a / X.b + (X.k == "u") + rng.normal(0, 0.02, len(X))).rename("target")


@pytest.fixture
def labels(y):
    return pd.Series(np.where(y > y.median(), "yes", "no"), name="target")


@pytest.fixture(params=QUICK)
def estimator(request):
    """Each of the five estimators, with a short search."""
    cls, parameters = QUICK[request.param]
    return cls(**parameters, cv=3, random_state=0)


@pytest.fixture
def target(estimator, y, labels):
    """The target that suits `estimator`."""
    return labels if isinstance(estimator, FeatsmithClassifier | MFE) else y


@pytest.fixture
def fixed():
    """Makes an estimator that fits the given formulas and does not search."""

    def make(*formulas, cls=FeatsmithRegressor, **parameters):
        return cls(**{"effort": 0, "random_state": 0, "fixed_features": list(formulas), **parameters})

    return make
